"""MLIR contexts set up as `iree-opt` sets up its own, and their diagnostics as plain data."""

from typing import Any

from iree.compiler import ir

Diagnostic = tuple[str, str, str]
"""Severity, message and location."""

_SEVERITIES = {"ERROR": "error", "WARNING": "warning"}


def new_context() -> Any:
    # The default loads all of IREE's dialects, whose patterns change what `canonicalize` does.
    context = ir.Context(load_on_create_dialects=[])
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = True
    return context


def describe(diagnostic: Any) -> Diagnostic:
    notes = [f"note: {note.message}" for note in diagnostic.notes if not note.message.startswith("see ")]
    message = "\n".join([diagnostic.message.strip(), *notes])
    return _SEVERITIES.get(diagnostic.severity.name, "note"), message, str(diagnostic.location)


def errors_of(error: Any) -> list[Diagnostic]:
    """What an `MLIRError` holds."""
    return list(map(describe, error.error_diagnostics)) or [("error", "the compiler gave no reason", "")]
