"""From `canonicalize,tosa-to-linalg` to a pipeline with each pass nested where it must be."""

import re
from typing import Any

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from irviz.engines.pipeline_text import elements


class PipelineError(Exception):
    pass


def resolve(pipeline: str) -> str:
    """The full `builtin.module(…)` text. Needs a current context."""
    return f"builtin.module({','.join(map(_nested, elements(pipeline)))})"


def _nested(element: str) -> str:
    try:
        return element if _runs_on_modules(element) else f"any({element})"
    except ValueError as error:
        anchor = re.search(
            r"restricted to '([\w.]+)' on a PassManager intended to run on 'builtin.module'", str(error)
        )
        if not anchor:
            raise PipelineError(_tidy(str(error), element)) from error
    try:
        PassManager.parse(f"builtin.module({anchor[1]}({element}))")
    except ValueError as error:
        raise PipelineError(_tidy(str(error), element)) from error
    return f"{anchor[1]}({element})"


def _runs_on_modules(element: str) -> bool:
    """A pass on an interface objects only when it is scheduled, so schedule it behind one that fails."""

    def stop(_op: Any, this: Any) -> None:
        this.signal_pass_failure()

    manager = PassManager("builtin.module")
    manager.add(stop)
    manager.add(element)
    try:
        with ir.Location.unknown():
            manager.run(ir.Module.create().operation)
    except ir.MLIRError as error:
        return "on a PassManager intended to run on 'builtin.module'" not in str(error)
    return True


def _tidy(message: str, element: str) -> str:
    if unknown := re.search(r"'(.*)' does not refer to a registered pass", message):
        return f"unknown pass '{unknown[1]}'"
    reason = re.sub(r"^.*?(?:error|<Pass-Options-Parser>): ", "", message.strip().partition("\n")[0])
    return f"cannot read the pipeline at '{element}': {reason}"
