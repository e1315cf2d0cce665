"""Finding, remembering and offering tools; pass by pass; and tools that misbehave."""

import json
import os
import shutil
import threading
import time
from pathlib import Path

import pytest

from irviz.engines.embedded import client
from irviz.engines.external import headers, listing, settings
from irviz.engines.external.offers import offer
from irviz.engines.external.pipelines import pass_names
from irviz.engines.external.programs import Program
from irviz.engines.external.settings import Tool
from irviz.engines.recording import record
from irviz.engines.respelling import print_step
from irviz.errors import IrvizError
from irviz.progress import Progress
from irviz.trace import Recipe
from tests.external.support import OPT_22, captions, needs_22, read, recorded, script
from tests.external.test_recorder import ARITHMETIC, EMPTY_SLICE, TOSA
from tests.support import BIN, iree_opt, irviz

IREE_OPT = BIN / "iree-opt"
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


def test_any_opt_steps_pass_by_pass():
    trace = recorded(
        ARITHMETIC + TOSA.replace("@f", "@g"), IREE_OPT, "symbol-dce,canonicalize,tosa-to-linalg"
    )
    assert [run.name for run in trace.passes] == [
        "symbol-dce",
        "canonicalize",
        "tosa-to-linalg",
        "tosa-to-linalg",
    ]
    assert captions(trace) == ["canonicalize", "tosa-to-linalg"]
    assert trace.problems[0].message.startswith("Steps are whole passes, because the headers of MLIR")
    assert "%unused = arith.muli" in print_step(trace, 0)[0]
    expected = iree_opt(trace.source.text, "--pass-pipeline=builtin.module(canonicalize,any(tosa-to-linalg))")
    assert iree_opt(print_step(trace, 2)[0]) == expected


def test_pass_by_pass_with_patterns_and_a_limit():
    trace = recorded(EMPTY_SLICE, IREE_OPT, "cse", patterns=("tensor.fold_tensor_empty",))
    assert [run.name for run in trace.passes] == ["tensor.fold_tensor_empty", "cse"]
    assert captions(trace) == ["tensor.fold_tensor_empty"]
    trace = recorded(ARITHMETIC, IREE_OPT, "cse,canonicalize", max_steps=1)
    assert captions(trace) == ["cse"] and trace.findings[0].kind == "limit"
    assert "can't be disabled" in recorded(ARITHMETIC, IREE_OPT, disabled=("X",)).error


def test_the_embedded_compiler_falls_back_to_its_own_opt(monkeypatch):
    monkeypatch.setattr(client, "_missing", {"rewrites": "Steps are whole passes, because of this test"})
    trace = record(read(ARITHMETIC), Recipe("canonicalize"))
    assert captions(trace) == ["canonicalize"] and trace.recipe.tool == ""
    assert [each.message for each in trace.problems] == ["Steps are whole passes, because of this test"]
    assert iree_opt(print_step(trace, 1)[0]) == iree_opt(ARITHMETIC, "--canonicalize")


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
    assert (own["command"], own["arguments"], own["records"]) == (f"{tmp_path}/own-opt", ["--mine"], "passes")
    assert not (tmp_path / "ran").exists()

    trace = recorded(ARITHMETIC, "own-opt")
    assert captions(trace) == ["canonicalize"] and trace.recipe.tool_arguments == ("--mine",)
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
        assert record(trace, offer(trace, recipe).recipe(recipe)).error is None
    for text, recipe in [(TOSA, Recipe("no-such-pass")), ("func.return", Recipe("cse"))]:
        trace = record(read(text), recipe)
        assert trace.error and offer(trace, recipe) is None


@needs_22
@pytest.mark.parametrize(
    ("compiler", "why"),
    [
        (None, "no C++ compiler"),
        ("exit 1", "does not compile"),
        ("exit 0", "cannot load the recorder plugin"),
    ],
)
def test_without_a_plugin_steps_are_passes(tmp_path, monkeypatch, compiler, why):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CXX", str(script(tmp_path, "cxx", compiler) if compiler else tmp_path / "none"))
    trace = recorded(ARITHMETIC, OPT_22)
    assert captions(trace) == ["canonicalize"] and why in trace.problems[0].message
    assert listing.describe(Tool(OPT_22)).records == "passes"


@needs_22
def test_a_cancelled_build_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CXX", str(script(tmp_path, "cxx", f"echo $$ > {tmp_path}/pid; exec sleep 600")))
    progress = cancel_once_it_exists(tmp_path / "pid")
    assert "cancelled" in recorded(ARITHMETIC, OPT_22, progress=progress).error
    assert is_gone(tmp_path / "pid") and not list(tmp_path.rglob("*.so"))


def test_headers_are_found_through_a_build_tree(tmp_path):
    files = {
        "mine/build/CMakeCache.txt": f"MLIR_DIR:PATH={tmp_path}/build/lib/cmake/mlir\n",
        "build/lib/cmake/mlir/MLIRConfig.cmake": f'set(MLIR_INCLUDE_DIRS "{tmp_path}/mlir;{tmp_path}/made")',
        "build/lib/cmake/llvm/LLVMConfig.cmake": f'set(LLVM_INCLUDE_DIRS "{tmp_path}/llvm")',
        "build/include/llvm/Config/llvm-config.h": '#define LLVM_VERSION_STRING "77.0.0git"',
        **dict.fromkeys(
            ["mlir/mlir/IR/Action.h", "made/mlir/IR/BuiltinOps.h.inc", "llvm/llvm/ADT/StringRef.h"], ""
        ),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    program = Program(Tool("my-opt"), f"{tmp_path}/mine/build/bin/my-opt", "77.0.0git")
    assert headers.include_folders(program) == [
        tmp_path / name for name in ("build/include", "mlir", "made", "llvm")
    ]
    with pytest.raises(
        headers.NoRecorder, match=r"has those of 77\.0\.0git.*install libmlir-78-dev and llvm-78-dev"
    ):
        headers.include_folders(program._replace(version="78.1.0"))
