"""The command line. Each command is a module with `add_arguments(parser)` and `run(arguments) -> int`."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from irviz.cli.shared import streams
from irviz.errors import Cancelled, IrvizError, UsageError, check_platform, explained, unforeseen
from irviz.files import recordings_folder
from irviz.progress import exit_on_termination
from irviz.version import __version__

# Only the one that is asked for is imported, so that each starts as fast as it can.
COMMANDS = {
    "ops": "list the operations as written, with no compiler",
    "layers": "list a model's repeated layers, and count its arithmetic",
    "steps": "list the steps that a pipeline takes, and save the trace",
    "record": "run any command, and record every MLIR pipeline in it",
    "print": "print the IR after a step",
    "export": "draw the graph, or a step's before and after",
    "find": "list the ops that match a query at any step, and when they come and go",
    "why": "list the patterns tried on an op, and why each failed",
    "blame": "print the IR, each op beside the step that made it",
    "bisect": "find the first step that fails the verifier, or your own test",
    "check": "find the first step that changes the numbers, by running the IR before and after each",
    "values": "print what each value holds after a step, on some input",
    "passes": "say what each pass did: its time, ops, patterns, arithmetic, allocations and copies",
    "patterns": "count each pattern's attempts, successes and time",
    "compare": "compare two compilers, two traces, or a run with and without a step or a pattern",
    "resume": "go on from a step with another pipeline, and list the new steps",
    "test": "run a lit file, and say which modules fail, where, and which step is behind it",
    "lit": "write a lit test for a step",
    "engines": "list the compilers found and what each can record; add or remove your own",
}

_FILE_WRITERS = ("print", "lit", "export")
_EXAMPLES = """examples:
  irviz model.mlir                               open the window and step through the file's own pipeline
  irviz steps model.mlir -p canonicalize,cse     list the rewrites
  irviz print model.mlir --step 12               the IR after the twelfth
  irviz export model.mlir --step 12 -o step.svg  its before and after
  irviz find model.mlir op:memref.copy           each copy, and the step that made it
  irviz why model.mlir --line 40                 why no pattern rewrote the op on line 40
  irviz steps test.mlir --opt mlir-opt-22        use your own compiler
  irviz record -o run.irtrace -- python job.py   record Triton, JAX, iree-compile or any other

`irviz COMMAND --help` describes a command."""


def main(argv: Sequence[str] | None = None) -> int:
    streams.set_up()
    try:
        try:
            if argv is not None:
                return _run(list(argv))
            exit_on_termination(_prepare_exit)
            return _run(sys.argv[1:])
        finally:
            sys.stdout.flush()
    except (KeyboardInterrupt, Cancelled):
        return 130
    except BrokenPipeError:  # as under `| head`
        return 141
    except Exception as error:
        if (expected := explained(error) or _damage(error, sys.argv if argv is None else argv)) is None:
            raise
        message, status = str(expected), 2 if isinstance(error, UsageError) else 1
    with suppress(OSError):
        sys.stderr.write(f"{message}\n")  # in this package, `print` may be the command's module
    return status


def _damage(error: Exception, words: Sequence[str]) -> IrvizError | None:
    """If the command has opened a saved trace."""
    from irviz.store.database import open_saved_traces

    for name in open_saved_traces():
        if any(word.startswith(name) or word == "-" for word in words):
            return unforeseen(error, name)
    return None


def _run(words: list[str]) -> int:
    if words == ["--version"]:
        sys.stdout.write(f"irviz {__version__}\n")
        return 0
    check_platform()
    if words and (meant := _mistyped_command(words[0])):
        raise UsageError(f"there is no command or file {words[0]!r}; try `irviz {meant}`")
    name = words.pop(0) if words and words[0] in COMMANDS else "window"
    if name in _FILE_WRITERS:
        streams.write_utf8()
    command = importlib.import_module(f"irviz.cli.{name}")
    parser = _parser(name)
    command.add_arguments(parser)
    end = words.index("--") if name == "record" and "--" in words else len(words)
    arguments = parser.parse_intermixed_args(words[:end])
    arguments.command = words[end + 1 :]
    if name != "record":  # whose standard error is the recorded command's
        _recover_recordings()
    status: int = command.run(arguments)
    return status


def _recover_recordings() -> None:
    if not any(recordings_folder().glob("running-*")):
        return
    from irviz.store.saving import recover

    try:
        for path in recover():
            sys.stderr.write(f"irviz: note: a recording was interrupted; its steps so far are in {path}\n")
    except IrvizError as error:
        sys.stderr.write(f"irviz: warning: an interrupted recording is not saved yet: {error.message}\n")


def _prepare_exit() -> None:
    from irviz.store.database import keep_unfinished_recordings

    keep_unfinished_recordings()
    streams.drop_output()  # whoever reads it may have stopped, and flushing would then never end


def _mistyped_command(word: str) -> str | None:
    """Otherwise `irviz step a.mlir` would open a window, to compare a file named `step` with another."""
    if word in COMMANDS or not word.isalpha() or os.access(word, os.F_OK):
        return None
    from difflib import get_close_matches

    return "--help" if word == "help" else next(iter(get_close_matches(word, COMMANDS, cutoff=0.7)), None)


def _parser(name: str) -> argparse.ArgumentParser:
    from irviz.cli.shared.options import Parser  # not for --version

    if name in COMMANDS:
        description = f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}."
        return Parser(f"irviz {name}", description=description, allow_abbrev=False)
    commands = "".join(f"  {command:<9}{summary}\n" for command, summary in COMMANDS.items())
    parser = Parser(
        "irviz",
        usage="irviz [INPUT…] [options]\n       irviz COMMAND INPUT [options]",
        description="A time-travel debugger for MLIR rewrites. With no command, it opens the window.",
        epilog=f"commands, which need no display:\n{commands}\n{_EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"irviz {__version__}")
    return parser
