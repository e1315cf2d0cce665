import json
import subprocess
import sys

import pytest

from irviz.cli import main
from irviz.engines.embedded import client
from tests.support import CASES, SAMPLES, iree_opt, irviz

CONCAT = SAMPLES / "concat.mlir"


@pytest.fixture
def run(capsys):
    def call(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as exit:
            status = exit.code
        return (status, *capsys.readouterr())

    return call


def test_ops_json_has_the_promised_keys(run):
    status, out, _ = run("ops", CASES / "several-functions.mlir", "--json")
    (module,) = json.loads(out)["modules"]
    root, _, _, function, call, product, _ = module["ops"]
    assert (status, module["line"], module["problems"]) == (0, 1, [])
    assert (root["name"], root["line"], root["parent"]) == ("builtin.module", None, None)
    assert (call["name"], call["line"], call["parent"]) == ("func.call", 6, function["id"])
    assert call["operands"] == [function["arguments"][0]["id"]]
    assert call["results"] == [{"id": product["operands"][0], "name": "%0", "type": "f32"}]


def test_a_broken_op_is_placed_and_the_rest_still_listed(run):
    status, out, err = run("ops", CASES / "one-broken-op.mlir")
    assert status == 1
    assert "math.sqrt" in out
    assert err.startswith(f"{CASES / 'one-broken-op.mlir'}:4:")


def test_steps_json_has_the_promised_keys(run):
    status, out, _ = run("steps", CONCAT, "--module", 1, "--json")
    (module,) = json.loads(out)["modules"]
    assert (status, module["error"], module["findings"]) == (0, None, [])
    assert module["engine"] == "iree-base-compiler 3.14.0"
    promised = {
        "index": 1,
        "kind": "pattern",
        "pass": "canonicalize",
        "name": "ConsecutiveConcatOptimization",
        "root": "tosa.concat",
        "inserted": ["tosa.concat"],
        "erased": ["tosa.concat"],
        "modified": ["tosa.concat"],
    }
    assert module["steps"][0].items() >= promised.items()


def test_function_narrows_the_listing_but_keeps_the_numbers(run, tmp_path):
    one = "func.func @NAME(%x: i32) {\n  %dead = arith.muli %x, %x : i32\n  return\n}\n"
    (tmp_path / "two.mlir").write_text(one.replace("NAME", "f") + one.replace("NAME", "g"))
    _, out, _ = run("steps", tmp_path / "two.mlir", "--function", "@g", "--json")
    assert [step["index"] for step in json.loads(out)["modules"][0]["steps"]] == [2]
    assert (
        run("print", tmp_path / "two.mlir", "--function", "g")[1] == "func.func @g(%x: i32) {\n  return\n}\n"
    )


@pytest.mark.parametrize("form", [[], ["--generic"]])
def test_print_gives_every_module_as_iree_opt_would(run, form):
    _, out, _ = run("print", CONCAT, "--step", "last", *form)
    expected = iree_opt(CONCAT.read_text(), "--split-input-file", "--canonicalize")
    assert iree_opt(out, "--split-input-file") == expected
    assert "%top" in out


def test_a_saved_trace_lists_and_prints_with_no_compiler(run, tmp_path, monkeypatch):
    _, listed, _ = run("steps", CONCAT, "-o", tmp_path / "t.irtrace")
    _, printed, _ = run("print", CONCAT, "--step", 1)

    def no_compiler(*_, **__):
        raise client.CompilerGone("is missing")

    monkeypatch.setattr(client, "ask", no_compiler)
    assert run("steps", tmp_path / "t.irtrace")[:2] == (0, listed)
    status, out, _ = run("print", tmp_path / "t.irtrace", "--step", 1)
    assert (status, iree_opt(out, "--split-input-file")) == (0, iree_opt(printed, "--split-input-file"))


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["steps", "missing.mlir"], 1, "missing.mlir: error: "),
        (["steps", CONCAT, "-p", "nope"], 1, "unknown pass 'nope'"),
        (["steps", CONCAT, "-o", "/no/such/folder/t.irtrace"], 1, "cannot write this file"),
        (["print", CONCAT, "--step", 99], 2, "there is no step 99: the last is 4"),
        (["print", CONCAT, "--step", "first"], 2, "expected a step's number or last"),
        (["ops", CONCAT, "--module", 9], 2, "there is no module 9"),
        (["ops", CONCAT, "--function", "nope"], 2, "@same_axis"),
        (["ops"], 2, "INPUT"),
    ],
)
def test_errors_are_told_once_with_the_right_status(run, arguments, status, words):
    actual, _, err = run(*arguments)
    assert (actual, err.rpartition("usage:")[2].count(words) >= 1, err.count("error:")) == (status, True, 1)


def test_standard_input():
    done = irviz("steps", "-", "--json", stdin=CONCAT.read_text())
    assert (done.returncode, len(json.loads(done.stdout)["modules"])) == (0, 4)


def test_python_files_in_the_current_folder_are_not_run(tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit('ran')")
    done = subprocess.run(
        [sys.executable, "-P", "-m", "irviz", "steps", CONCAT], cwd=tmp_path, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("arguments", [["--version"], ["ops", str(CONCAT)]])
def test_quick_commands_load_neither_qt_nor_mlir(arguments):
    program = f"import sys; from irviz.cli import main; main({arguments!r}); "
    program += "sys.exit(bool({'PySide6', 'iree'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


def test_an_unknown_pass_is_reported_once_for_all_modules(run):
    status, out, err = run("steps", CONCAT, "-p", "nosuch")
    assert (status, out, err.count("unknown pass 'nosuch'")) == (1, "", 1)


@pytest.mark.parametrize("command", [["steps"], ["lit", "--step", 1], ["export", "--format", "svg"]])
def test_the_output_never_replaces_the_input(run, tmp_path, command):
    (path := tmp_path / "mine.mlir").write_text(CONCAT.read_text())
    (link := tmp_path / "link.mlir").symlink_to(path)
    status, _, err = run(*command, path, "-o", link)
    assert (status, path.read_text()) == (2, CONCAT.read_text())
    assert "would be lost" in err


@pytest.mark.parametrize(("typed", "meant"), [("step", "steps"), ("exprot", "export"), ("help", "--help")])
def test_a_mistyped_command_opens_no_window(run, typed, meant):
    status, _, err = run(typed, CONCAT)
    assert status == 2
    assert f"try `irviz {meant}`" in err


def test_skipping_in_a_split_file_says_that_it_applies_to_every_module(run):
    assert "choose one with --module" in run("steps", CONCAT, "--skip", 1)[2]
    assert "choose one with --module" not in run("steps", CONCAT, "--skip", 1, "--module", 1)[2]


def test_a_modules_heading_names_the_function_that_was_asked_for(run, tmp_path):
    (path := tmp_path / "two.mlir").write_text(
        (CASES / "several-functions.mlir").read_text() + "// -----\nmodule {}"
    )
    assert run("steps", path, "--function", "main")[1].startswith("module 1 (@main), line 1")


@pytest.mark.parametrize("command", ["ops", "bisect"])
def test_a_heading_names_the_function_that_was_asked_for(run, tmp_path, command):
    module = "func.func @first() { return }\nfunc.func @second() { return }\n"
    (tmp_path / "two.mlir").write_text(f"{module}// -----\n{module}")
    _, out, _ = run(command, tmp_path / "two.mlir", "--function", "second")
    assert "module 1 (@second), line 1" in out


def test_values_says_that_a_failed_run_has_no_result(run):
    status, _, err = run(
        "values", CONCAT, "--module", 1, "--step", "last", "--patterns", "tensor.no_such_set"
    )
    assert status == 1
    assert "unknown pattern set 'tensor.no_such_set'" in err
    assert "the run did not finish, so this is the input, not the result" in err
