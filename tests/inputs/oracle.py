"""Real MLIR as the judge of what a text means."""

import subprocess

from iree.compiler import ir

from irviz.text.printer import module_text
from tests.support import BIN


def meaning(text):
    """The IR in generic form with MLIR's own numbering. Raises if MLIR refuses it."""
    with ir.Context(load_on_create_dialects=[]) as context:
        context.enable_multithreading(False)
        context.allow_unregistered_dialects = True
        return ir.Module.parse(text).operation.get_asm(print_generic_op_form=True, use_local_scope=True)


def accepted(text):
    try:
        meaning(text)
    except ir.MLIRError:
        return False
    return True


def text_at(trace, step):
    """A step in its ops' own words, as the text pane shows it."""
    aliases = "".join(f"{name} = {definition}\n" for name, definition in trace.history.aliases.items())
    return aliases + module_text(trace.at(step), None, lambda op: op.text, {})


def meanings(trace):
    return [meaning(text_at(trace, step)) for step in range(len(trace.steps) + 1)]


def run_opt(text, pipeline, *flags, tool=BIN / "iree-opt"):
    """The finished process: its log is `.stderr`."""
    command = [tool, f"--pass-pipeline=builtin.module({pipeline})", "--mlir-disable-threading", *flags]
    command.append("--allow-unregistered-dialect")
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=300)
