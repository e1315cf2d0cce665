"""Passes that apply `--patterns`: upstream sets and transform scripts, PDL, and Python."""

import contextlib
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from iree.compiler import ir, rewrite
from iree.compiler.passmanager import PassManager

from irviz.engines.embedded.attaching import Namer, pdl_namer, python_namer
from irviz.engines.embedded.contexts import errors_of
from irviz.engines.pattern_sources import PatternSource, script_passes, transform_script
from irviz.engines.pipeline_text import whole
from irviz.errors import IrvizError


class PatternStage(NamedTuple):
    """A pass manager to run, and the names that its patterns can't give themselves."""

    manager: Any
    namer: Namer | None = None
    keep_alive: object = None


def pattern_stages(sources: list[PatternSource], module: Any, folder: Path) -> list[PatternStage]:
    """One stage for all the upstream sets together, then one for each file. Needs a current context."""
    stages = [_transform_stage(script, module, folder)] if (script := transform_script(sources)) else []
    for source in sources:
        if source.kind in ("pdl", "python"):
            stages.append((_pdl_stage if source.kind == "pdl" else _python_stage)(source))
    return stages


def _parse(source: PatternSource) -> Any:
    try:
        return ir.Module.parse(source.text)
    except ir.MLIRError as error:
        _, message, location = errors_of(error)[0]
        place = location.removeprefix('loc("-"').removesuffix(")") if location.startswith('loc("-"') else ""
        raise IrvizError(f"{source.name}{place}: {message}") from error


def _transform_stage(source: PatternSource, module: Any, folder: Path) -> PatternStage:
    _parse(source)
    preload, interpreter = script_passes(source, folder / "library.mlir")
    PassManager.parse(whole([preload])).run(module.operation)
    return PatternStage(PassManager.parse(whole([interpreter])))


def _greedy_stage(source: PatternSource, patterns: Any, namer: Namer, keep_alive: object) -> PatternStage:
    def apply(op: Any, _pass: Any) -> None:
        try:
            rewrite.apply_patterns_and_fold_greedily(op, patterns)
        except RuntimeError as error:
            if "converge" not in str(error):  # the recording shows that, as it does for any other driver
                raise

    manager = PassManager("builtin.module")
    manager.add(apply, name="patterns", argument=Path(source.name).name)
    return PatternStage(manager, namer, keep_alive)


def _pdl_stage(source: PatternSource) -> PatternStage:
    module = _parse(source)
    names = {}
    for number, pattern in enumerate(_ops_called("pdl.pattern", module), 1):
        _load_created_dialects(pattern)
        attributes = pattern.attributes
        name = attributes["sym_name"].value if "sym_name" in attributes else f"pattern {number}"
        names[f"p{number}"], attributes["sym_name"] = name, ir.StringAttr.get(f"p{number}")
    frozen = rewrite.PDLModule(module).freeze()
    # Freezing has compiled the module in place, each pattern's rewrite to a function of its name.
    functions = (each.attributes["sym_name"].value for each in _ops_called("pdl_interp.func", module))
    return _greedy_stage(
        source, frozen, pdl_namer([names[each] for each in functions if each in names]), module
    )


def _ops_called(name: str, top: Any) -> list[Any]:
    found = []

    def collect(op: Any) -> Any:
        if op.name == name:
            found.append(op)
        return ir.WalkResult.ADVANCE

    top.operation.walk(collect)
    return found


def _load_created_dialects(pattern: Any) -> None:
    """A pass would declare the dialects whose ops it creates; a PDL module can't."""
    for op in _ops_called("pdl.operation", pattern):
        if "opName" in op.attributes:
            with contextlib.suppress(IndexError):  # an unregistered dialect
                op.context.dialects[op.attributes["opName"].value.partition(".")[0]]


class _PatternList:
    """Stands in for a `RewritePatternSet`, to learn each pattern's name."""

    def __init__(self) -> None:
        self.added: list[tuple[Any, Callable[..., Any], int]] = []

    def add(self, root: Any, fn: Callable[..., Any], benefit: int = 1) -> None:
        self.added.append((root, fn, benefit))


def _python_stage(source: PatternSource) -> PatternStage:
    namespace: dict[str, Any] = {"__name__": "irviz_patterns", "__file__": source.name}
    listed, patterns, names = _PatternList(), rewrite.RewritePatternSet(), {}
    try:
        exec(compile(source.text, source.name, "exec"), namespace)
        if "populate" not in namespace:
            raise IrvizError(
                f"{source.name}: define `populate(patterns)`, which calls `patterns.add(root, fn)`"
            )
        namespace["populate"](listed)
        for root, function, benefit in listed.added:
            wrapper = _reporting(function, source.name)
            names[wrapper] = getattr(function, "__name__", type(function).__name__)
            patterns.add(root, wrapper, benefit)
    except IrvizError:
        raise
    except (Exception, SystemExit) as error:
        raise IrvizError(_describe(error, source.name)) from error
    return _greedy_stage(source, patterns.freeze(), python_namer(names), (namespace, names))


def _reporting(pattern: Callable[..., Any], file: str) -> Callable[..., Any]:
    def run(op: Any, rewriter: Any) -> Any:
        try:
            with op.location:
                return pattern(op, rewriter)
        except Exception as error:
            # The exception can't cross MLIR's frames, and the IR may be half rewritten.
            print(_describe(error, file), file=sys.stderr, flush=True)
            os._exit(1)

    return run


def _describe(error: BaseException, file: str) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else None
    return f"{file}{f':{line}' if line else ''}: {type(error).__name__}: {error}"
