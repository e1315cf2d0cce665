"""The window opens where something happened, and says of which module it speaks."""

from textwrap import indent

import pytest

from irviz.gui.state.opening import Start
from tests.gui.driving import click_button, press, settle
from tests.support import CORPUS, iree_opt, irviz, needs_corpus

SAME = "func.func @same(%x: i32) -> i32 {\n  return %x : i32\n}\n"
BEFORE = "func.func @other(%x: i32) -> i32 {\n  %dead = arith.muli %x, %x : i32\n  return %x : i32\n}\n"
AFTER = SAME.replace("same", "other")


def split(*modules):
    return "// -----\n".join(modules)


@pytest.fixture
def open_pair(window, qtbot, tmp_path):
    def open_pair(before, after, **start):
        paths = [tmp_path / "before.mlir", tmp_path / "after.mlir"]
        for path, text in zip(paths, (before, after), strict=True):
            path.write_text(text)
        window.open_paths([*map(str, paths)], Start(**start))
        settle(qtbot, window)
        return window.tab

    return open_pair


def place(tab):
    return tab.session.module + 1, tab.session.step


def test_two_files_open_on_their_first_difference(open_pair):
    tab = open_pair(split(SAME, BEFORE, SAME, BEFORE), split(SAME, AFTER, SAME, AFTER))
    assert (place(tab), tab.session.notices["outcome"].text) == ((2, 1), "2 of 4 modules differ.")
    press("Alt+Down")
    assert tab.session.notices["outcome"].text == "Nothing differs in module 3 of 4. 2 of 4 modules differ."
    click_button(tab, "Next difference")
    assert place(tab) == (4, 1)
    click_button(tab, "First difference")
    assert place(tab) == (2, 1)


@pytest.mark.parametrize(
    ("start", "expected"), [({"module": 1}, (1, 0)), ({"function": "same"}, (1, 0)), ({"step": 0}, (2, 0))]
)
def test_what_the_user_asks_for_comes_first(open_pair, start, expected):
    assert place(open_pair(split(SAME, BEFORE), split(SAME, AFTER), **start)) == expected


def test_equal_files_say_so(open_pair):
    tab = open_pair(split(SAME, SAME), split(SAME, SAME))
    assert tab.session.notices["outcome"].text == "Nothing differs in any of the 2 modules."


def test_a_pipeline_that_changed_nothing_names_the_module(open_tab):
    assert (
        "changed nothing in module 1 of 2." in open_tab(split(SAME, BEFORE)).session.notices["outcome"].text
    )


def test_a_log_opens_on_its_first_module_with_steps(open_tab, tmp_path):
    dumps = [("Before", SAME), ("After", SAME), ("Before", BEFORE), ("After", AFTER)]
    header = "// -----// IR Dump {} CSE (cse) //----- //\nmodule {{\n"
    (log := tmp_path / "a.log").write_text(
        "".join(header.format(when) + indent(text, "  ") + "}\n" for when, text in dumps)
    )
    assert place(open_tab(log)) == (2, 0)


def test_a_saved_trace_opens_on_its_first_module_with_steps(open_tab, tmp_path):
    irviz("steps", "-", "-o", tmp_path / "a.irtrace", stdin=split(SAME, BEFORE))
    assert place(open_tab(tmp_path / "a.irtrace")) == (2, 0)


@needs_corpus
def test_a_lit_test_against_its_canonicalized_output(open_pair):
    text = (CORPUS / "llvm/Tensor/fold-into-pack-and-unpack.mlir").read_text()
    tab = open_pair(text, iree_opt(text, "--split-input-file", "--canonicalize"))
    assert any(tab.session.changes)
    assert "Nothing differs" not in tab.session.notices["outcome"].text
