import numpy as np
import pytest

from irviz.drawing.value_grids import MOST_COLUMNS, MOST_ROWS, POISON, grid_of
from irviz.evaluate import Array, parse_type
from irviz.evaluate.trace_values import Computed, changed_elements, compared

I8, I32, F32 = (parse_type(name).element for name in ("i8", "i32", "f32"))


@pytest.mark.parametrize("seed", range(40))
def test_a_grid_is_small_and_says_when_it_leaves_elements_out(seed):
    random = np.random.default_rng(seed)
    shape = (*random.choice([1, 2, 3, 4, 7, 13], random.integers(0, 5)), random.integers(2, 14))
    count = int(np.prod(shape))
    cells = grid_of(Computed(Array.of(np.arange(count).reshape(shape), I32))).cells
    shown = [int(cell.text) for cell in cells if cell.tone == "plain"]
    assert len(set(shown)) == len(shown) > 1
    assert (len(shown) < count) == any(cell.tone == "muted" for cell in cells)
    assert len({cell.x for cell in cells}) <= MOST_COLUMNS + 1
    assert len({cell.y for cell in cells}) <= MOST_ROWS + 2


def test_poison_may_become_anything_and_nans_are_equal():
    before = Array.of([np.nan, 1, 2, 3], F32, [False, True, False, False])
    after = Array.of([np.nan, 9, 2.5, 3], F32, [False, False, False, True])
    cells = grid_of(Computed(after, changed=changed_elements(before, after))).cells
    assert [(each.text, each.tone) for each in cells] == [
        ("nan", "plain"),
        ("9", "plain"),
        ("2.5", "differs"),
        (POISON, "differs"),
    ]
    sentence, difference = compared(Computed(before), Computed(after))
    assert sentence == "2 of 4 elements differ. At [2], 2 became 2.5"
    assert difference.data[~difference.mask].tolist() == [0, 0.5]


def test_a_difference_does_not_wrap():
    _, difference = compared(Computed(Array.of([-128, 0], I8)), Computed(Array.of([127, 0], I8)))
    assert difference.data.tolist() == [255, 0]


def test_a_difference_among_the_elements_left_out_is_named():
    grid = grid_of(Computed(Array.of(np.arange(100), I32), changed=np.arange(100) == 50))
    assert grid.beside == "differs"


def test_equal_elements_are_one_number_unless_that_would_hide_something():
    zeros = Array.of([0, 0], F32)
    assert grid_of(Computed(zeros)).beside == "= all 0"
    assert [each.text for each in grid_of(Computed(Array.of([0, -0.0], F32))).cells] == ["0", "-0"]
    cells = grid_of(Computed(zeros, changed=np.array([False, True]))).cells
    assert [each.tone for each in cells] == ["plain", "differs"]
