# The window's fixtures are imported here, so that the other tests of this folder need no Qt.
# ruff: noqa: F811
import random
import shutil
import subprocess

import pytest
from PySide6.QtCore import QUrl

import irviz
from irviz.analysis.compare.whole_file import partners_of
from irviz.cli import main
from irviz.gui.dialogs import questions
from irviz.inputs.opening import open_text
from tests.analysis.planted import CHAIN, pdl_renames
from tests.export.browser import open_browser, page_data
from tests.export.helpers import needs_chromium
from tests.gui.conftest import no_leaked_processes, open_tab, window  # noqa: F401
from tests.gui.driving import click_button, press, run_command, settle
from tests.support import BIN

OLD, NEW = "mlir-opt-19", "mlir-opt-22"
needs_both = pytest.mark.skipif(not (shutil.which(OLD) and shutil.which(NEW)), reason="needs MLIR 19 and 22")

CONCAT = """func.func @concat(%a: tensor<?x12xi32>, %b: tensor<?x?xi32>) -> tensor<?x12xi32> {
  %0 = tensor.concat dim(0) %a, %b : (tensor<?x12xi32>, tensor<?x?xi32>) -> tensor<?x12xi32>
  return %0 : tensor<?x12xi32>
}
"""
CRASHES_19 = """func.func @resource() -> i64 {
  %c0 = arith.constant 0 : index
  %cst = arith.constant dense_resource<__elided__> : tensor<1xi64>
  %0 = tensor.extract %cst[%c0] : tensor<1xi64>
  return %0 : i64
}
"""
PRINTED_APART = """func.func @printed(%a: memref<4xf32>) -> tensor<4xf32> {
  %0 = "bufferization.to_tensor"(%a) : (memref<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
"""


def adding(name, operand=0):
    return f"""func.func @{name}(%a: i32) -> i32 {{
  %c = arith.constant {operand} : i32
  %0 = arith.addi %a, %c : i32
  return %0 : i32
}}
"""


def split(*modules):
    return "// -----\n".join(modules)


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """The new run has a module more, a function more, a module less, and doesn't rewrite two."""
    folder = tmp_path_factory.mktemp("review")
    texts = {
        "old": split(adding("kept", 1), adding("folded"), adding("gone", 1), adding("last")),
        "new": split(
            adding("added", 1), adding("folded"), adding("extra") + adding("kept", 1), adding("last")
        ),
    }
    for (name, text), pipeline in zip(texts.items(), ("canonicalize", "cse"), strict=True):
        (folder / f"{name}.mlir").write_text(text)
        assert not main(["steps", f"{folder}/{name}.mlir", "-p", pipeline, "-o", f"{folder}/{name}.irtrace"])
    return folder / "old.irtrace", folder / "new.irtrace"


@needs_both
def test_two_compilers_differ_where_their_own_outputs_do_but_for_printing(cli, tmp_path):
    modules = [adding("same"), CRASHES_19, CONCAT, PRINTED_APART]
    (tmp_path / "in.mlir").write_text(split(*modules))
    status, answer, _ = cli("compare", tmp_path / "in.mlir", "--opt", OLD, "--versus-opt", NEW, "--json")
    for text, module in zip(modules, answer["modules"], strict=True):
        old, new = (
            subprocess.run([tool, "--canonicalize"], input=text, text=True, capture_output=True).stdout
            for tool in (OLD, NEW)
        )
        assert (old != new) == (module["verdict"] == "differs" or module["printed_differently"])
    same, crash, concat, printed = answer["modules"]
    assert (status, answer["summary"][0]) == (1, "2 of 4 modules differ.")
    assert f"{OLD} crashed (1): @resource." in answer["summary"]
    assert (same["parting"], same["patterns"], crash["errors"][1]) == (None, {}, None)
    assert (printed["same_result"], printed["printed_differently"], printed["diff"]) == (True, True, [])
    assert (concat["function"], concat["patterns"]) == ("concat", {"InferConcatOperandTypes": [0, 1]})
    assert concat["parting_names"] == [None, "InferConcatOperandTypes"]
    (cast,) = (each for each in concat["blame"] if "tensor.cast" in concat["diff"][each["index"]])
    assert (cast["run"], cast["step"], cast["what"]) == (1, 1, "created")


@needs_both
def test_saved_traces_name_their_compilers_and_blame_is_short(cli, tmp_path):
    (tmp_path / "in.mlir").write_text("""func.func @f(%t: tensor<5xf32>) -> tensor<?xf32> {
      %c10 = arith.constant 10 : index
      %0 = tensor.extract_slice %t[0] [%c10] [1] : tensor<5xf32> to tensor<?xf32>
      return %0 : tensor<?xf32>
    }""")
    old, new = tmp_path / "old.irtrace", tmp_path / "new.irtrace"
    for tool, path in ((OLD, old), (NEW, new)):
        cli("steps", tmp_path / "in.mlir", "--opt", tool, "-o", path)
    assert cli("compare", old, new, "--json")[1]["summary"][1].startswith(f"old.irtrace ran on {OLD} (LLVM")
    text = cli("compare", old, new)[1]
    assert "// created by step 1, OpWithOffsetSizesAndStridesConstantArgumentFolder<…>\n" in text
    assert "Folder<tensor::ExtractSliceOp" in text


@needs_both
def test_an_op_with_a_newer_spelling_neither_parts_the_runs_nor_hides_a_later_step(cli, tmp_path):
    (tmp_path / "in.mlir").write_text(CONCAT + PRINTED_APART + adding("f"))
    arguments = "compare", tmp_path / "in.mlir", "--opt", OLD, "--versus-opt", NEW, "--json"
    (module,) = cli(*arguments)[1]["modules"]
    assert (module["functions"], module["parting_names"][1]) == (["concat"], "InferConcatOperandTypes")
    assert not [line for line in module["diff"] if line[0] in "+-" and "to_tensor" in line]


@pytest.mark.parametrize(
    ("old", "new", "verdict"), [("0A", "0a", "same"), ("0A", "0B", "differs"), ("x = 1", "x = 2", "differs")]
)
def test_resources_and_the_module_around_matched_functions_count(cli, tmp_path, old, new, verdict):
    text = "module attributes {my.x = 1} {\n" + CRASHES_19.replace("__elided__", "weights") + "// more\n}\n"
    text += '{-# dialect_resources: { builtin: { weights: "0x080000000A00000000000000" } } #-}\n'
    (tmp_path / "old.mlir").write_text(text)
    (tmp_path / "new.mlir").write_text(text.replace(old, new).replace("// more\n", adding("added")))
    answer = cli("compare", tmp_path / "old.mlir", tmp_path / "new.mlir", "-p", "cse", "--json")[1]
    assert answer["modules"][0]["verdict"] == verdict


def test_every_function_of_the_name_is_compared(cli, tmp_path):
    for number in (1, 2):
        text = f"module @a {{\n{adding('f')}}}\nmodule @b {{\n{adding('f', number)}}}\n"
        (tmp_path / f"{number}.mlir").write_text(text)
    arguments = "compare", tmp_path / "1.mlir", tmp_path / "2.mlir", "-p", "cse", "--function", "f", "--json"
    assert cli(*arguments)[1]["modules"][0]["verdict"] == "differs"


def test_modules_and_functions_are_matched_by_name(cli, traces):
    status, answer, _ = cli("compare", *traces, "--json")
    found = [(each["module"], each["verdict"], each["unmatched"]) for each in answer["modules"]]
    assert (status, answer["sides"]) == (0, ["old.irtrace", "new.irtrace"])
    assert found == [
        (1, "only_second", [[], ["added"]]),
        (2, "differs", [[], []]),
        (3, "same", [[], ["extra"]]),
        (4, "differs", [[], []]),
        (3, "only_first", [["gone"], []]),
    ]
    (chosen,) = cli("compare", *traces, "--module", 3, "--json")[1]["modules"]
    assert chosen == answer["modules"][2]
    assert [each.verdict for each in irviz.compare(*traces).modules] == [each[1] for each in found]


def test_a_line_that_its_own_run_left_is_blamed_on_the_other_run(cli, traces):
    lines = cli("compare", *traces)[1].splitlines()
    assert lines[0] == "2 of 3 modules differ."
    assert "Only old.irtrace applied fold arith.addi." in lines
    line = next(each for each in lines if each.startswith("+") and "= arith.addi" in each)
    assert line.endswith("// removed in old.irtrace by step 1, fold arith.addi")


def test_the_users_own_spelling_in_a_saved_trace_is_not_taken_for_a_compilers(cli, traces):
    arguments = "compare", traces[0], traces[0].with_suffix(".mlir"), "--module", 1, "--json"
    arguments += "--versus-opt", BIN / "iree-opt"
    (module,) = cli(*arguments)[1]["modules"]
    assert (module["verdict"], module["printed_differently"]) == ("same", False)


def test_a_step_that_both_runs_take_is_not_blamed(cli, tmp_path):
    (tmp_path / "in.mlir").write_text(CHAIN)
    patterns = pdl_renames(tmp_path, one=("arith.subi", "arith.shrui"), two=("arith.shrui", "arith.shli"))
    (module,) = cli("compare", tmp_path / "in.mlir", "--patterns", patterns, "--skip", 2, "--json")[1][
        "modules"
    ]
    blamed = [
        (each["run"], each["by"], each["what"])
        for each in module["blame"]
        if "arith" in module["diff"][each["index"]]
    ]
    assert blamed == [(0, "two", "created"), (0, "two", "removed")]


def test_an_added_function_does_not_make_the_runs_part_but_an_edit_is_told(cli, tmp_path):
    old, new = tmp_path / "old.mlir", tmp_path / "new.mlir"
    old.write_text(split(adding("f") + adding("g"), adding("edited", 1), adding("untouched")))
    new.write_text(split(adding("g") + adding("new") + adding("f"), adding("edited", 2), adding("untouched")))
    grown, edited, _ = cli("compare", old, new, "--json")[1]["modules"]
    assert (grown["verdict"], grown["parting"], grown["patterns"]) == ("same", None, {})
    assert edited["verdict"] == "differs"
    out = cli("compare", old, new)[1]
    assert (out.count("The inputs differ already."), "untouched" in out) == (1, False)


def test_matching_survives_shuffling_and_repeated_names():
    chance = random.Random(0)
    texts = [adding(chance.choice("fgh"), number) for number in range(20)]
    first = open_text(split(*texts), "a").traces
    for _ in range(5):
        order = chance.sample(range(20), 15)
        second = open_text(split(*(texts[index] for index in order)), "b").traces
        assert partners_of(first, second) == dict(enumerate(order))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--versus-opt", "no-such-opt"), "no-such-opt"),
        (("--versus", "cse", "--versus-opt-arg=-x"), "--versus-opt TOOL"),
        (("--versus", "cse", "-o", "a.svg"), ".html"),
    ],
)
def test_a_wrong_call_runs_nothing(cli, traces, arguments, message):
    status, out, err = cli("compare", traces[0].with_suffix(".mlir"), *arguments)
    assert (bool(status), out, message in err) == (True, "", True)


@needs_chromium
def test_the_page_goes_from_one_difference_to_the_next(cli, traces, tmp_path):
    cli("compare", *traces, "-o", page := tmp_path / "review.html")
    assert str(traces[0].parent) not in str(page_data(page.read_text()))
    with open_browser(tmp_path / "profile") as browser:
        browser.open(page)
        assert browser.text("#caption h2") == "2 of 3 modules differ."
        browser.press("ArrowRight")
        browser.press("ArrowRight")
        assert browser.text("#caption h2").startswith("module 2 (@folded)")
        assert browser.texts("#sides span") == ["− old.irtrace", "+ new.irtrace"]
        assert "fold arith.addi" in browser.run("document.querySelector('del').dataset.blame")
        browser.press("ArrowDown")
        assert browser.text("#caption h2") == "fold arith.addi"
        assert not [each for each in browser.events if each.get("method") == "Runtime.exceptionThrown"]


def test_the_window_goes_from_one_difference_to_the_next(window, qtbot, traces, tmp_path, monkeypatch):
    window.open_paths(list(map(str, traces)))
    settle(qtbot, window)
    tab = window.tab
    assert "Only new.irtrace has this module" in tab.session.notices["outcome"].text
    click_button(tab, "Next difference")
    settle(qtbot, window)
    assert (tab.session.step, tab.session.view.sides) == (1, ("old.irtrace", "new.irtrace"))
    assert "removed in old.irtrace by step 1, fold arith.addi" in tab.differences_pane.toPlainText()
    press("F7", "F7")
    settle(qtbot, window)
    assert tab.session.notices["outcome"].text.startswith("4 of 5: @last")
    monkeypatch.setattr(questions, "ask_where_to_save", lambda *_: tmp_path / "review.html")
    run_command(window, "Save the differences as a page…")
    settle(qtbot, window)
    assert len(page_data((tmp_path / "review.html").read_text())["modules"]) == 6
    tab.differences_pane.anchorClicked.emit(QUrl("step:0/1"))
    settle(qtbot, window)
    assert window.tab.session.trace.caption(window.tab.session.step) == "fold arith.addi"


def test_the_window_compares_with_another_compiler(open_tab, window, qtbot, monkeypatch):
    open_tab(adding("f"))
    monkeypatch.setattr(questions, "ask_text", lambda *_: str(BIN / "iree-opt"))
    run_command(window, "Compare with another compiler…")
    settle(qtbot, window)
    assert window.tab.session.view.sides == ("The embedded compiler", "iree-opt")
    assert window.tab.session.notices["outcome"].text == "0 of 1 module differs."
