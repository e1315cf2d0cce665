"""The child process. It answers requests until its input closes.

A request is the pickled name of a function here, with its arguments. A reply is a line of JSON, since this
process runs the user's patterns and pipelines, and the parent must not unpickle what they write.
"""

import contextlib
import json
import os
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from irviz import seccomp
from irviz.engines.embedded.attaching import Attachment
from irviz.engines.embedded.contexts import Diagnostic, describe, errors_of, new_context
from irviz.engines.embedded.user_patterns import PatternStage, pattern_stages
from irviz.engines.pattern_sources import PatternSource
from irviz.engines.pipeline_text import UNKNOWN_PASS, elements, nested, whole
from irviz.errors import IrvizError


def serve() -> None:
    # Passes and the user's patterns print what they like, so replies get a descriptor of their own.
    with os.fdopen(0, "rb") as requests, os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)
        while requests.peek():
            name, arguments = pickle.load(requests)
            try:
                reply = {"result": _REQUESTS[name](**arguments)}
            except IrvizError as error:
                reply = {"error": error.message}
            except ir.MLIRError as error:
                reply = {"error": errors_of(error)[0][1]}
            print(json.dumps(reply), file=replies, flush=True)


def confine(channel: int) -> None:
    if not seccomp.install(channel, reads=False):
        sys.stdin.read()  # the parent has been told why, and ends this process


def try_recorder(library: str, settings: dict[str, str]) -> str:
    """Have the recorder say in its file how it fits. Returns why it could not be loaded, if so."""
    with new_context(), ir.Location.unknown():
        try:
            Attachment(library, ir.Module.create(), settings, names_patterns=False)
        except OSError as error:
            return f"irviz's recorder could not be loaded: {error}"
    return ""


def reprint(texts: list[str], custom: bool) -> list[tuple[str | None, list[Diagnostic]]]:
    """Parse and verify each text; with `custom`, print it again in custom syntax with no aliases."""
    results: list[tuple[str | None, list[Diagnostic]]] = []
    context = new_context()
    for text in texts:
        # A context renames a resource that it has seen before.
        with new_context() if "dense_resource" in text else context:
            try:
                top = ir.Module.parse(text).operation
            except ir.MLIRError as error:
                results.append((None, errors_of(error)))
            else:
                printed = top.get_asm(use_local_scope=True, assume_verified=True) if custom else ""
                results.append((printed, []))
    return results


def read_bytecode(data: bytes) -> str:
    with new_context():
        try:
            return str(ir.Module.parse(data).operation.get_asm(enable_debug_info=True))
        except ir.MLIRError as error:
            cause = errors_of(error)[0][1]
            raise IrvizError(f"the embedded compiler cannot read this bytecode: {cause}") from error


def record(
    text: str,
    pipeline: str,
    patterns: list[PatternSource],
    library: str,
    settings: dict[str, str],
    working_folder: str,
) -> tuple[bool, list[Diagnostic]]:
    """Run with the recorder attached.

    Returns whether the input was refused, and the diagnostics that came before the recorder could hear them.
    """
    os.chdir(working_folder)
    heard: list[Diagnostic] = []

    def hear(diagnostic: Any) -> bool:
        heard.append(describe(diagnostic))
        return True

    with new_context() as context:
        context.attach_diagnostic_handler(hear)
        try:
            module = ir.Module.parse(text)
        except ir.MLIRError as error:
            return True, heard + errors_of(error)
        stages = pattern_stages(patterns, module, Path(settings["IRVIZ_EVENTS"]).parent)
        if pipeline:
            stages.append(PatternStage(PassManager.parse(resolve(pipeline))))
        early = list(heard)
        attachment = Attachment(library, module, settings, any(stage.namer for stage in stages))
        with contextlib.suppress(ir.MLIRError):  # the recorder has heard the errors, and which pass failed
            for stage in stages:
                attachment.namer = stage.namer
                stage.manager.run(module.operation)
        return False, early


def resolve(pipeline: str) -> str:
    """From `canonicalize,tosa-to-linalg` to `builtin.module(…)`, with each pass nested where it must be."""
    # In a context of its own: trying passes out loads dialects, which would change the real run.
    with new_context():
        return whole(map(_placed, elements(pipeline)))


def _placed(element: str) -> str:
    placed = nested(element, _complaint(element))
    try:
        PassManager.parse(whole([placed]))
    except ValueError as error:
        if unknown := UNKNOWN_PASS.search(str(error)):
            raise IrvizError(f"unknown pass '{unknown[1]}'") from error
        reason = re.sub(r"^.*?(?:error|<Pass-Options-Parser>): ", "", str(error).strip().partition("\n")[0])
        raise IrvizError(f"cannot read the pipeline at '{element}': {reason}") from error
    return placed


def _complaint(element: str) -> str:
    """A pass on an interface objects only when it is scheduled, so schedule it behind one that fails."""

    def stop(_op: Any, this: Any) -> None:
        this.signal_pass_failure()

    manager = PassManager("builtin.module")
    manager.add(stop)
    try:
        manager.add(element)
        with ir.Location.unknown():
            manager.run(ir.Module.create().operation)
    except (ValueError, ir.MLIRError) as error:
        return str(error)
    return ""


_REQUESTS: dict[str, Callable[..., object]] = {
    each.__name__: each for each in (confine, try_recorder, reprint, read_bytecode, record, resolve)
}

if __name__ == "__main__":
    serve()
