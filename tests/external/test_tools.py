"""Finding, remembering and offering tools; pass by pass; and tools that misbehave."""

import json
import os
import shutil
import threading
import time
from pathlib import Path

import pytest

from irviz.engines import compilers
from irviz.engines.custom_syntax import print_step
from irviz.engines.external import settings
from irviz.engines.external.settings import Tool
from irviz.engines.pipeline_text import pass_names
from irviz.engines.recording import record
from irviz.engines.tool_offers import offer
from irviz.errors import IrvizError
from irviz.progress import Progress
from irviz.trace import Recipe
from tests.external.support import (
    IREE_OPT,
    OPT_22,
    captions,
    needs_22,
    new_name,
    read,
    recorded,
    script,
    with_variables,
)
from tests.external.test_recorder import ARITHMETIC, EMPTY_SLICE, TOSA
from tests.support import CASES, iree_opt, irviz

ANSWERS_QUESTIONS = """case "$*" in *op-generic) echo '"builtin.module"'; exit;; --version) exit;; esac\n"""


def is_gone(pid_file):
    status = Path(f"/proc/{pid_file.read_text().strip()}/stat")
    for _ in range(200):
        try:
            if status.read_text().rpartition(") ")[2].startswith("Z"):
                return True
        except OSError:
            return True
        time.sleep(0.02)
    return False


@pytest.fixture
def unreadable_opt(monkeypatch):
    """An opt whose MLIR the recorder can't read."""
    monkeypatch.setenv("IRVIZ_WITHOUT", "reading")
    return new_name(IREE_OPT)


def test_any_opt_steps_pass_by_pass(unreadable_opt):
    trace = recorded(
        ARITHMETIC + TOSA.replace("@f", "@g"), unreadable_opt, "symbol-dce,canonicalize,tosa-to-linalg"
    )
    assert [run.name for run in trace.passes] == [
        "symbol-dce",
        "canonicalize",
        "tosa-to-linalg",
        "tosa-to-linalg",
    ]
    assert captions(trace) == ["canonicalize", "tosa-to-linalg"]
    assert trace.problems[0].message.startswith("Steps are whole passes, because the MLIR in ")
    assert compilers.describe(Tool(str(unreadable_opt))).records == "passes"
    assert "%unused = arith.muli" in print_step(trace, 0)[0]
    expected = iree_opt(trace.source.text, "--pass-pipeline=builtin.module(canonicalize,any(tosa-to-linalg))")
    assert iree_opt(print_step(trace, 2)[0]) == expected


def test_pass_by_pass_with_patterns_and_a_limit(unreadable_opt):
    trace = recorded(EMPTY_SLICE, unreadable_opt, "cse", patterns=("tensor.fold_tensor_empty",))
    assert [run.name for run in trace.passes] == ["tensor.fold_tensor_empty", "cse"]
    assert captions(trace) == ["tensor.fold_tensor_empty"]
    trace = recorded(ARITHMETIC, unreadable_opt, "cse,canonicalize", max_steps=1)
    assert captions(trace) == ["cse"] and trace.findings[0].kind == "limit"
    assert "can't be disabled" in recorded(ARITHMETIC, unreadable_opt, disabled=("X",)).error


def test_the_embedded_compiler_falls_back_to_its_own_opt():
    options = {"stdin": ARITHMETIC, "env": with_variables(IRVIZ_WITHOUT="reading")}
    done = irviz("steps", "-", "--json", "-o", "t.irtrace", **options)
    [module] = json.loads(done.stdout)["modules"]
    assert [(step["kind"], step["name"]) for step in module["steps"]] == [("pass", "canonicalize")]
    assert "warning: Steps are whole passes, because the MLIR in " in done.stderr
    assert iree_opt(irviz("print", "t.irtrace").stdout) == iree_opt(ARITHMETIC, "--canonicalize")


@pytest.mark.parametrize(
    ("pipeline", "error"),
    [
        ("canonicalise", "unknown pass 'canonicalise' in iree-opt; did you mean 'canonicalize'?"),
        ("cse{a=1}", "iree-opt cannot read the pipeline: no such option a"),
        ("func.func(cse", "iree-opt cannot read the pipeline: encountered unbalanced parentheses"),
        ("builtin.module(builtin.module(affine-loop-tile))", "iree-opt cannot run the pipeline"),
    ],
)
def test_a_bad_pipeline(pipeline, error):
    assert recorded(TOSA, IREE_OPT, pipeline).error.startswith(error)


def test_a_refused_input_has_its_place_in_the_file(tmp_path):
    (tmp_path / "in.mlir").write_text("module {}\n// -----\n\nfunc.return\n")
    done = irviz("steps", "in.mlir", "--opt", IREE_OPT, cwd=tmp_path)
    assert done.returncode == 1 and "in.mlir:4:1: error: 'func.return' op expects parent op" in done.stderr


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("echo hello", "is not an MLIR *-opt. Asked to print an empty module, it printed something else"),
        ("echo 'bad flag' >&2; exit 3", "it stopped with status 3: bad flag"),
        ("head -c 9999 /dev/urandom; head -c 9999 /dev/urandom >&2", "is not an MLIR *-opt"),
        ("yes", "printed more than 16 MiB and has been stopped"),
        ("kill -SEGV $$", "given an empty module, crashed (SIGSEGV)"),
        (ANSWERS_QUESTIONS + "echo '}{ rubbish'", "printed no IR around its passes"),
        (
            ANSWERS_QUESTIONS + "echo oops >&2; exit 2",
            "before its first pass, bad-opt stopped with status 2: oops",
        ),
    ],
)
def test_a_tool_that_misbehaves(tmp_path, body, error):
    trace = recorded(TOSA, script(tmp_path, "bad-opt", body))
    assert error in trace.error and trace.error.isprintable()
    assert trace.at(0).root and not trace.steps


def test_a_tool_that_is_not_there(tmp_path):
    (tmp_path / "text").write_text("hello")
    (tmp_path / "data").write_text("hello")
    (tmp_path / "data").chmod(0o755)
    assert "cannot find no-such-opt on PATH" in recorded(TOSA, "no-such-opt").error
    assert "--opt-arg" in recorded(TOSA, "my-opt --flag").error
    assert "there is no such file" in recorded(TOSA, tmp_path / "gone").error
    assert "it is not a program" in recorded(TOSA, tmp_path / "text").error
    assert "Exec format error" in recorded(TOSA, tmp_path / "data").error


@pytest.mark.parametrize("start", ["", ANSWERS_QUESTIONS])
def test_a_hung_tool_leaves_no_process(tmp_path, start):
    tool = script(tmp_path, "slow-opt", f"{start}sleep 600 & echo $! > {tmp_path}/pid; wait")
    assert "1.5 s and has been stopped" in recorded(TOSA, tool, timeout=1.5).error
    assert is_gone(tmp_path / "pid")


def cancel_once_it_exists(file):
    progress = Progress()

    def watch():
        deadline = time.monotonic() + 60
        while not (file.exists() and file.read_text()) and time.monotonic() < deadline:
            time.sleep(0.01)
        progress.cancel()

    threading.Thread(target=watch).start()
    return progress


def test_cancelling_leaves_no_process(tmp_path):
    tool = script(tmp_path, "slow-opt", f"{ANSWERS_QUESTIONS}echo $$ > {tmp_path}/pid; exec sleep 600")
    assert "cancelled" in recorded(TOSA, tool, progress=cancel_once_it_exists(tmp_path / "pid")).error
    assert is_gone(tmp_path / "pid")


def test_arguments_pass_through_no_shell(tmp_path):
    tool = script(tmp_path, "my own-opt", f'printf "%s\\n" "$@" > {tmp_path}/arguments; exit 1')
    arguments = (f"$(touch {tmp_path}/ran)", "a b; c", "*")
    recorded(TOSA, tool, tool_arguments=arguments)
    assert set(arguments) < set((tmp_path / "arguments").read_text().splitlines())
    assert not (tmp_path / "ran").exists()


def test_remembering_a_tool_with_its_arguments(tmp_path):
    script(tmp_path, "own-opt", f'[ "$3" = --mine ] && shift 3 && exec {IREE_OPT} "$@"')
    (tmp_path / "bin").mkdir()
    script(tmp_path / "bin", "wasm-opt", "exit 1")
    script(tmp_path, "here-opt", f": > {tmp_path}/ran")
    options = {"cwd": tmp_path, "env": {**os.environ, "PATH": f".::{tmp_path}/bin"}}

    assert irviz("engines", "--add", "./own-opt", **options).returncode == 1
    assert settings.remembered() == []
    added = irviz("engines", "--add", "./own-opt", "--opt-arg=--mine", "--json", **options)
    embedded, own = json.loads(added.stdout)["engines"]
    assert (embedded["command"], embedded["records"]) == (None, "rewrites")
    assert (own["command"], own["arguments"], own["records"]) == (
        f"{tmp_path}/own-opt",
        ["--mine"],
        "rewrites",
    )
    assert not (tmp_path / "ran").exists()

    trace = recorded(ARITHMETIC, "own-opt")
    assert "AddIAddConstant on arith.addi" in captions(trace) and trace.recipe.tool_arguments == ("--mine",)
    assert "own-opt" not in irviz("engines", "--remove", "own-opt", **options).stdout
    with pytest.raises(IrvizError, match="not among the remembered"):
        settings.forget("own-opt")


@pytest.mark.parametrize("text", ["{", "[]", '{"version": 1, "tools": [{"command": 3}]}', '{"version": 2}'])
def test_unusable_settings_are_never_overwritten(text):
    settings.remember(Tool("first-opt"))
    settings.settings_file().write_text(text)
    with pytest.raises(IrvizError, match=r"damaged|newer irviz"):
        settings.remember(Tool("second-opt"))
    assert settings.settings_file().read_text() == text


def test_pass_names():
    pipeline = "builtin.module(cse, func.func(a-b{x=1 y={p,q}}, any(c)),d{z=cse})"
    assert pass_names(pipeline) == {"cse", "a-b", "c", "d"}


@needs_22
def test_a_tool_is_offered_for_what_the_embedded_compiler_refuses(tmp_path, monkeypatch):
    (tmp_path / OPT_22).symlink_to(shutil.which(OPT_22))
    monkeypatch.setenv("PATH", str(tmp_path))
    irdl = "irdl.dialect @d {\n}\n"
    for text, recipe in [(TOSA, Recipe("tosa-to-linalg-named")), (irdl, Recipe("cse"))]:
        trace = record(read(text), recipe)
        assert trace.error.endswith("mlir-opt-22 accepts this: pass --opt mlir-opt-22")
        assert record(trace, offer(trace, recipe).tool.running(recipe)).error is None
    for text, recipe in [(TOSA, Recipe("no-such-pass")), ("func.return", Recipe("cse"))]:
        trace = record(read(text), recipe)
        assert trace.error and offer(trace, recipe) is None


@needs_22
@pytest.mark.parametrize(
    ("start", "why"),
    [
        ("unset LD_PRELOAD", "the recorder found no MLIR in own-opt"),
        ('[ -n "$LD_PRELOAD" ] && kill -SEGV $$', "with the recorder in it, own-opt crashed (SIGSEGV)"),
    ],
)
def test_where_the_recorder_cannot_go_steps_are_passes(tmp_path, start, why):
    tool = script(tmp_path, "own-opt", f'{start}\nexec {OPT_22} "$@"')
    trace = recorded(ARITHMETIC, tool)
    assert captions(trace) == ["canonicalize"] and why in trace.problems[0].message
    assert compilers.describe(Tool(str(tool))).records == "passes"


@needs_22
def test_llvm_says_where_the_tool_and_its_utilities_are(tmp_path):
    (tools := tmp_path / "llvm" / "bin").mkdir(parents=True)
    (tools / "own-opt").symlink_to(shutil.which(OPT_22))
    script(tools, "llvm-symbolizer", "while read -r frame; do echo Source.cpp:7; done")
    arguments = "steps", CASES / "crash-in-pass.mlir", "-p", "remove-dead-values", "--opt", "own-opt"
    assert "cannot find own-opt on PATH" in irviz(*arguments).stderr
    assert "Source.cpp:7" in irviz(*arguments, "--llvm", "llvm").stderr
    assert "--llvm names gone, which is no folder" in irviz(*arguments, "--llvm", "gone").stderr
