import io
from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageSequence

from irviz.drawing.animation import Animation, without_dead_steps
from irviz.drawing.shapes import Box
from irviz.drawing.theme import LIGHT
from irviz.drawing.view import View
from irviz.engines.recording import record
from irviz.export.choosing import choose_figures
from irviz.export.figures import Figure, draw
from irviz.export.request import Request
from irviz.export.writing import encode
from irviz.progress import Progress
from irviz.text.lit import split_modules
from irviz.trace import Recipe
from tests.export.helpers import concat_trace, read, recorded
from tests.support import SAMPLES


def exported(trace, format="gif", **options):
    request = Request(format, **options)
    figures = choose_figures(request, [(1, trace)])
    return Image.open(io.BytesIO(encode(figures, request, Progress())))


def frames(gif):
    return [
        (np.asarray(each.convert("RGBA"), int), each.info["duration"]) for each in ImageSequence.Iterator(gif)
    ]


def scenes(trace):
    spans = without_dead_steps(trace, [(step.number - 1, step.number) for step in trace.steps])
    return list(Animation(trace, spans, View(), 1000, Progress()).scenes())


def cards(scene):
    boxes = (shape for shape in scene.shapes if isinstance(shape, Box))
    return {box.op: box for box in boxes if box.kind.startswith("op ")}


def count_of(frame, color):
    return (np.abs(frame[..., :3] - list(bytes.fromhex(color[1:]))).max(axis=2) < 12).sum()


@cache
def late_deaths():
    """Both folds come first, and the ops that they leave dead are erased afterwards."""
    text = split_modules((SAMPLES / "pack.mlir").read_text())[3][1]
    return record(read(text), Recipe(patterns=("tensor.fold_into_pack_and_unpack",)))


@pytest.mark.parametrize("trace", [concat_trace, late_deaths])
def test_scenes_run_from_the_input_to_the_result_in_one_layout(trace):
    trace = trace()
    rewrites = [step for step in trace.steps if step.kind != "dead"]
    assert len(rewrites) == 2 < len(trace.steps)
    shown = scenes(trace)
    assert [scene.kind for scene in shown] == ["start", *["before", "between", "after"] * 2, "end"]
    assert [scene.title for scene in shown[1:-1:3]] == [trace.caption(step.number) for step in rewrites]
    for scene, step in (shown[0], 0), (shown[-1], len(trace.steps)):
        ops = list(trace.at(step).walk())[2:]
        assert set(cards(scene)) == {op.id for op in ops if op.operands and op.name != "linalg.yield"}
    places = {(id, card[:4]) for scene in shown for id, card in cards(scene).items()}
    assert len(places) == len(dict(places))
    for before, between, after in zip(shown[1::3], shown[2::3], shown[3::3], strict=False):
        old, new = cards(before), cards(after)
        assert {id for id, card in old.items() if "erased" in card.kind} == old.keys() - new.keys()
        assert {id for id, card in new.items() if "added" in card.kind} == new.keys() - old.keys() != set()
        assert cards(between).keys() == old.keys() & new.keys()
    assert cards(shown[3]).keys() == cards(shown[4]).keys()
    assert len(cards(shown[3])) == len(cards(shown[0])) - 1


@pytest.mark.parametrize("transparent", [False, True])
def test_what_goes_fades_out_before_what_comes_fades_in(transparent):
    gif = exported(concat_trace(), step="1-2", seconds=1, transparent=transparent, width=340)
    shown = frames(gif)
    assert (gif.width, gif.info["loop"]) == (340, 0)
    assert [duration for _, duration in shown] == [1000, 450, 50, 50, 50, 50, 50, 550, 2000]
    for color, held in (LIGHT.erased, 1), (LIGHT.added, 7):
        counts = [count_of(frame, color) for frame, _ in shown]
        assert counts.pop(held) > max(counts) + 300  # the others have it only in the legend
    changes = [np.abs(frame - shown[4][0]).sum() for frame, _ in shown[1:8]]
    assert changes[0] > changes[1] > changes[2] > 0 < changes[4] < changes[5] < changes[6]
    assert {frame[0, 0, 3] for frame, _ in shown} == {0 if transparent else 255}


def test_ops_that_are_dead_in_the_input_are_not_put_down_to_a_rewrite():
    trace = recorded(
        """func.func @f(%x: i32) -> i32 {
          %zero = arith.constant 0 : i32
          %unread = arith.muli %x, %x : i32
          %same = arith.addi %x, %zero : i32
          return %same : i32
        }"""
    )
    [unread] = (op.id for op in trace.at(0).walk() if op.name == "arith.muli")
    assert [unread in cards(scene) for scene in scenes(trace)] == [True, False, False, False, False]


def test_a_long_graph_moves_to_each_rewrite():
    lines = [f"%v{at + 1} = arith.muli %v{at}, %v{at} : i32" for at in range(24)]
    for at in 0, 23:
        lines[at] = f"%v{at + 1} = arith.addi %v{at}, %zero : i32"
    body = "\n".join(["%zero = arith.constant 0 : i32", *lines, "return %v24 : i32"])
    trace = recorded(f"func.func @f(%v0: i32) -> i32 {{\n{body}\n}}")
    gif = exported(trace, seconds=0.2, scale=0.5)
    start, first, _, second, _, _ = [count_of(frame, LIGHT.erased) for frame, _ in frames(gif)]
    assert gif.height < 600 and min(first, second) > start + 50


def test_other_views_are_slides_of_the_still_pictures_without_the_dead_steps():
    shown = frames(exported(concat_trace(), view="rewrite", seconds=0.5))
    assert [duration for _, duration in shown] == [500, 1000]
    still = exported(concat_trace(), "png", step="3", scale=1)
    expected = Image.new("RGBA", shown[1][0].shape[1::-1], LIGHT.background)
    expected.paste(still)
    difference = np.abs(shown[1][0] - np.asarray(expected, int))
    assert difference.max() < 90 and difference.mean() < 0.2


@cache
def lowered_loop():
    text = split_modules((SAMPLES / "loops.mlir").read_text())[0][1]
    return record(read(text), Recipe("convert-scf-to-cf"))


def test_a_lowering_to_branches_leaves_no_room_for_the_loop_that_it_erases():
    trace = lowered_loop()
    shown = scenes(trace)
    alone = draw(Figure(trace, 2, 2, View(width=1000)))
    assert max(card.y for card in cards(shown[-1]).values()) < alone.height
    for before, after in zip(shown[1::3], shown[3::3], strict=False):
        old, new = cards(before), cards(after)
        assert {id for id, card in new.items() if "added" in card.kind} == new.keys() - old.keys() != set()


@pytest.mark.parametrize("step", [1, 2])
def test_so_does_its_still_picture_in_context(step):
    trace, view = lowered_loop(), View(kind="context")
    change = draw(Figure(trace, step - 1, step, view))
    # A caption and the legend of marks are all that it adds.
    assert change.height < draw(Figure(trace, step, step, view)).height + 160
    marked = {each.op for each in change.shapes if isinstance(each, Box) and "moved" in each.kind} - {0}
    assert marked == set(trace.step(step).changes.moved)
    blocks = [each for each in change.shapes if isinstance(each, Box) and each.kind == "block added"]
    assert len(blocks) == 2  # the bodies keep their own blocks
    assert "left-out" not in {shape.kind for shape in change.shapes}


def test_a_long_name_in_a_narrow_title_breaks_between_its_words():
    words = [
        each.text
        for each in draw(Figure(late_deaths(), 0, 1, View(width=340))).shapes
        if each.kind == "title"
    ]
    assert words[:2] == ["linalg::FoldProducerUnPackWith", "ConsumerLinalgTransposeOp on"]


def test_combined_steps_of_a_conversion_are_marked_as_projected():
    drawing = draw(Figure(lowered_loop(), 0, 2, View(kind="context", plain=True)))
    assert [each.text for each in drawing.shapes if each.kind == "subtitle"] == ["projected"]
