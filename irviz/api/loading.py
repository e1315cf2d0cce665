"""From text, a path, a module object or a command to a trace."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from irviz import trace as core
from irviz.analysis.lit.lit_file import LitFile
from irviz.analysis.lit.report import TestReport
from irviz.analysis.lit.running import run_tests, with_steps
from irviz.api.objects import Recording, Trace
from irviz.engines import recording
from irviz.engines.command_recording import Command
from irviz.engines.tool_offers import stand_in
from irviz.errors import IrvizError, UsageError
from irviz.export.request import FilePath
from irviz.inputs.command_launch import Launch, run_command, split_command
from irviz.inputs.document import Document
from irviz.inputs.lines import choose_module, holder_of, split_line
from irviz.inputs.opening import open_paths, open_text
from irviz.inputs.recipes import choose_recipe
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.trace.recipe import DEFAULT_TIMEOUT, Recipe

_SIGN_OF_MLIR = re.compile(r'[\n{%"]')


def open(source: object, *, module: int | None = None) -> Trace:
    """Read an input without running anything. MLIR has no steps; a dump log or a saved trace has its own.

    `source` is MLIR text, a path, `FILE:LINE`, or a module from any MLIR bindings. `module` picks a part of
    a file that is split by `// -----`, from 1; without it, `problems` says that this is only the first.
    """
    document, module = opened(source, module)
    return _viewed(_part(document, module), document, module)


def record(
    source: object,
    pipeline: str = "",
    *,
    patterns: FilePath | Iterable[FilePath] = (),
    module: int | None = None,
    opt: FilePath = "",
    opt_args: Iterable[str] = (),
    llvm: FilePath = "",
    disable: str | Iterable[str] = (),
    skip: int | Iterable[int] = (),
    max_steps: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    trust: bool = False,
) -> Trace:
    """Run a compiler on `source`, in a child process, and keep every step.

    The arguments mean what the command line's options of the same names do. Raises IrvizError if the
    compiler fails before its first step; after that, the trace keeps the steps and has an `error`.
    """
    _check_limit(max_steps)
    skipped = tuple(skip) if isinstance(skip, Iterable) else (skip,)
    if min(skipped, default=1) < 1:
        raise UsageError("`skip` counts steps from 1")
    asked = _compiler(opt, opt_args, llvm, timeout, trust)
    document, module = opened(source, module)
    asked = replace(asked, pipeline=pipeline.strip(), patterns=listed(patterns))
    asked = replace(asked, disabled=listed(disable), skipped=skipped, max_steps=max_steps)
    recipe, notes = choose_recipe(document, asked)
    if standing := stand_in(document.text, recipe):
        notes.append(standing.note)
    trace = recording.record(_part(document, module), recipe)
    if trace.error and not trace.steps:
        placed = (each for each in trace.problems if each.severity == "error" and each.line)
        if cause := next(placed, None):
            raise IrvizError(cause.message, trace.source.file, cause.line, cause.column)
        raise IrvizError(trace.error, trace.source.file)
    return _viewed(trace, document, module, notes)


def record_command(
    command: str | Iterable[FilePath],
    *,
    cwd: FilePath = ".",
    env: Mapping[str, str] | None = None,
    disable: str | Iterable[str] = (),
    max_steps: int | None = None,
    verify_all: bool = False,
) -> Recording:
    """Run a command, with no shell and no input, and keep every MLIR pipeline in it and in its children.

    `command` is a list of words, or a line to split as a shell would. `env` adds variables, which no trace
    keeps. Raises IrvizError if the command can't be started; if no pass ran, `problems` says why.
    """
    _check_limit(max_steps)
    words, variables = split_command(command) if isinstance(command, str) else (listed(command), {})
    asked = Command(words, listed(disable), max_steps=max_steps, verifies_all=verify_all)
    launch = Launch(asked, os.fspath(cwd), {**(env or {}), **variables})
    return Recording(run_command(launch, Progress(), Store.for_recording()))


def run_test(
    source: FilePath,
    *,
    module: int | None = None,
    opt: FilePath = "",
    opt_args: Iterable[str] = (),
    llvm: FilePath = "",
    timeout: float = DEFAULT_TIMEOUT,
    trust: bool = False,
) -> TestReport:
    """Run the RUN lines of a path, a `FILE:LINE` or a text, as `irviz test` does.

    The report's `passed` is true only if every module passes. Its fields are the command's JSON keys.
    """
    asked = _compiler(opt, opt_args, llvm, timeout, trust)
    document, module = opened(source, module)
    file = LitFile(document, asked, Progress())
    line = _split_line(source)[1]
    report = run_tests(file, module, None if line is None else holder_of(document, line).function)
    return with_steps(file, report)


def _compiler(opt: FilePath, opt_args: Iterable[str], llvm: FilePath, timeout: float, trust: bool) -> Recipe:
    if (opt_args or llvm) and not opt:
        raise UsageError("`opt_args` and `llvm` are about your own compiler; name that with `opt`")
    if not 0 < timeout < math.inf:
        raise UsageError("`timeout` is a positive number of seconds")
    return Recipe("", (), os.fspath(opt), listed(opt_args), os.fspath(llvm), timeout=timeout, trusted=trust)


def _check_limit(max_steps: int | None) -> None:
    if max_steps is not None and max_steps < 0:
        raise UsageError(f"max_steps must not be negative, but is {max_steps}")


def _viewed(
    trace: core.Trace, document: Document, module: int | None, notes: Iterable[Problem] = ()
) -> Trace:
    notes, count = list(notes), len(document.traces)
    if module is None and count > 1:
        notes.append(Problem(f"this is module 1 of {count}; `module=` chooses another", severity="note"))
    return Trace(trace, (module or 1, count), document.problems, notes)


def opened(source: object, module: int | None) -> tuple[Document, int | None]:
    """`FILE:LINE` chooses the module."""
    path, line = _split_line(source)
    document = _document(source) if line is None else open_paths([path])
    return document, choose_module(document, module, line)[0]


def _split_line(source: object) -> tuple[str, int | None]:
    return split_line(os.fspath(source)) if isinstance(source, str | os.PathLike) else ("", None)


def _document(source: object) -> Document:
    if isinstance(source, os.PathLike):
        return open_paths([os.fspath(source)])
    if isinstance(source, str):
        # Path.exists raises for a string that is too long to be a name, as text is.
        is_path = not _SIGN_OF_MLIR.search(source) or os.path.exists(source)  # noqa: PTH110
        return open_paths([source]) if source and is_path else open_text(source, "<text>")
    return open_text(_printed(source), "<module>")


def _printed(source: object) -> str:
    """Each project's bindings have classes of their own, so a module is known by what it can do."""
    if print_operation := getattr(getattr(source, "operation", source), "get_asm", None):
        # Generic form needs no knowledge of the dialects, and changes least between versions of MLIR.
        return str(print_operation(print_generic_op_form=True, enable_debug_info=True))
    if isinstance(source, bytes | bytearray) or type(source).__str__ is object.__str__:
        raise TypeError(f"expected MLIR text, a path or an MLIR module, not {type(source).__name__}")
    return str(source)


def _part(document: Document, module: int | None) -> core.Trace:
    return document.traces[(module or 1) - 1]


def listed(names: FilePath | Iterable[FilePath]) -> tuple[str, ...]:
    return tuple(os.fspath(name) for name in ([names] if isinstance(names, str | os.PathLike) else names))
