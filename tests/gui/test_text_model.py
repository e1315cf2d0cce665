"""The text pane's rows against the printer's plain listing, on real recordings."""

import random
from functools import cache
from unittest.mock import Mock

import pytest

from irviz.drawing.theme import LIGHT
from irviz.engines.custom_syntax import fetch_syntax
from irviz.engines.recording import record
from irviz.gui.panes.text.layout import wrapped
from irviz.gui.panes.text.syntax import colored_spans, differing_spans
from irviz.inputs.opening import open_paths, open_text
from irviz.inputs.recipes import choose_recipe
from irviz.ir import Delta
from irviz.text.outline import diff, entry, outline
from irviz.text.printer import listing
from irviz.trace import Recipe
from irviz.trace.entry_texts import EntryTexts
from tests.support import CASES, CORPUS, SAMPLES, corpus_files, needs_corpus, writer_of

pytestmark = pytest.mark.usefixtures("no_leaked_processes")
RECORDED = pytest.mark.parametrize("sample", ["loops", "transformer", "tosa-to-linalg"])


@cache
def recorded(sample):
    document = open_paths([str(SAMPLES / f"{sample}.mlir")])
    trace = record(document.traces[0], choose_recipe(document, Recipe())[0])
    assert trace.steps
    return trace


def assert_same_as_the_listing(trace, step):
    texts = EntryTexts(trace, step)
    entries = outline(trace.at(step)).entries.tolist()
    ours = [(texts[each].op.id, texts[each].depth, line) for each in entries for line in texts[each].lines]
    assert ours == [
        tuple(line) for line in listing(trace.at(step), None, lambda op: trace.spelling(op, step))
    ]


@RECORDED
def test_entries_read_as_the_printers_listing(sample):
    trace = recorded(sample)
    for step in (0, len(trace.steps) // 2, len(trace.steps)):
        assert_same_as_the_listing(trace, step)
        fetch_syntax(trace, step)
        assert_same_as_the_listing(trace, step)


@pytest.mark.parametrize("case", sorted(CASES.glob("*.mlir")), ids=lambda path: path.name)
def test_unrecorded_files_read_as_the_printers_listing(case):
    for trace in open_paths([str(case)]).traces:
        assert_same_as_the_listing(trace, 0)


@needs_corpus
@pytest.mark.parametrize("name", corpus_files())
def test_every_corpus_file_has_a_line_for_each_of_the_printers(name):
    for trace in open_paths([str(CORPUS / name)]).traces:
        texts = EntryTexts(trace, 0)
        entries = outline(trace.at(0)).entries.tolist()
        ours = {texts[each].op.id for each in entries if texts[each].lines}
        assert ours == {line.op for line in listing(trace.at(0))}


@RECORDED
def test_an_outline_made_from_another_steps_equals_one_made_afresh(sample):
    trace, chance = recorded(sample), random.Random(1)
    known = outline(trace.at(0))
    steps = range(len(trace.steps) + 1)
    for step in [*steps, *reversed(steps), *chance.choices(steps, k=20)]:
        known = outline(trace.at(step), known)
        assert known.entries.tolist() == outline(trace.at(step)).entries.tolist()


@RECORDED
def test_a_diff_holds_both_sides_in_order(sample):
    trace, chance = recorded(sample), random.Random(2)
    for _ in range(30):
        before, after = (outline(trace.at(step)) for step in chance.choices(range(len(trace.steps) + 1), k=2))
        found, entries, signs = diff(before, after.module, chance.sample(before.entries.tolist(), 2))
        assert entries[signs <= 0].tolist() == before.entries.tolist()
        assert entries[signs >= 0].tolist() == found.entries.tolist() == after.entries.tolist()


def with_step(trace, delta):
    writer = writer_of(trace)
    writer.add_step(delta, "other", 0, "edit")
    return writer.read()


def test_moving_one_op_past_many_marks_only_that_op():
    trace = open_text('"test.op"() : () -> ()\n' * 9, "ops").traces[0]
    first, second, *_, last = trace.at(0).children(trace.at(0).root)
    links = {first.parent: second.id, last.id: first.id, first.id: None}
    trace = with_step(trace, Delta({}, {}, links))
    _, entries, signs = diff(outline(trace.at(0)), trace.at(1), ())
    assert entries[signs != 0].tolist() == [entry(first.id)] * 2


def test_a_step_visits_only_what_it_changed():
    trace = open_text('"test.op"() : () -> ()\n' * 2000, "ops").traces[0]
    kept, erased, following = list(trace.at(0).children(trace.at(0).root))[1000:1003]
    trace = with_step(trace, Delta({erased.id: None}, {}, {kept.id: following.id, erased.id: None}))
    visits = Mock()
    diff(outline(trace.at(0)), trace.at(1), (), visits)
    assert 0 < visits.check.call_count < 10


def test_ids_need_not_be_small():
    trace = open_text('"test.op"() : () -> ()', "op").traces[0]
    (old,) = trace.at(0).children(trace.at(0).root)
    new = old.replace(id=1 << 40)
    trace = with_step(trace, Delta({new.id: new}, {}, {old.id: new.id}))
    _, entries, signs = diff(outline(trace.at(0)), trace.at(1), ())
    assert entries[signs != 0].tolist() == [entry(new.id)]


def test_nesting_a_thousand_deep_has_text():
    text = '"test.nest"() ({\n' * 998 + '"test.leaf"() : () -> ()\n' + "}) : () -> ()\n" * 998
    assert_same_as_the_listing(open_text(text, "deep").traces[0], 0)


def test_wrapping_loses_no_character_and_fits():
    chance = random.Random(3)
    for _ in range(100):
        text = "".join(chance.choices("ab  \n", weights=(20, 20, 2, 2, 0.3), k=300))
        lines = wrapped(text, 4, 50)
        assert "".join("".join(text[start:end] for _, start, end in lines).split()) == "".join(text.split())
        assert all(column + end - start <= 50 for column, start, end in lines)


def test_only_the_changed_word_is_marked():
    after = "%sum = arith.addi %x, %y : i32"
    spans = differing_spans(after, "%sum = arith.addi %same, %y : i32")
    assert [after[start:end] for start, end in spans] == ["%x"]


def test_value_names_are_coloured_but_not_in_strings_or_comments():
    text = '%a = x.y %b#1 {s = "%c"} // %d'
    assert [(start, end) for start, end, color in colored_spans(text, LIGHT) if color == LIGHT.hues[0]] == [
        (0, 2),
        (9, 13),
    ]


def test_in_long_ops_all_between_the_first_and_the_last_difference_is_marked():
    same, middle = "x " * 300, "y " * 100
    text = f"{same}a {middle}b {same}"
    ((start, end),) = differing_spans(text, f"{same}c {middle}d {same}")
    assert text[start:end] == f"a {middle}b"
