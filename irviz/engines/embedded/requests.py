"""What the child process can be asked to do. Arguments and results are plain JSON."""

import re
from contextlib import closing
from pathlib import Path
from typing import Any

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from irviz.engines import events
from irviz.engines.embedded import pipelines
from irviz.engines.embedded.contexts import ENGINE, describe, errors_of, new_context
from irviz.engines.embedded.mapped_file import MappedFile
from irviz.engines.embedded.user_patterns import Stage, pattern_stages
from irviz.engines.pattern_sources import PatternSource


def self_test(feature: str) -> str:
    """Why a feature of the recorder doesn't work here, or nothing."""
    try:
        from irviz.engines.embedded import selftest
    except (LookupError, ValueError, AttributeError, StopIteration) as error:
        return str(error) or "the compiler's library was not found"
    return "" if selftest.run(feature) else "its self-test failed"


def resolve(pipeline: str) -> dict[str, str]:
    with new_context():
        try:
            return {"pipeline": pipelines.resolve(pipeline)}
        except pipelines.PipelineError as error:
            return {"error": str(error)}


def reprint(texts: list[str], custom: bool) -> list[dict[str, Any]]:
    """Parse and verify each text; with `custom`, print it again in custom syntax with no aliases."""
    results: list[dict[str, Any]] = []
    context = new_context()
    for text in texts:
        # A context renames a resource that it has seen before.
        with new_context() if "dense_resource" in text else context:
            try:
                module = ir.Module.parse(text)
            except ir.MLIRError as error:
                results.append({"text": None, "diagnostics": errors_of(error)})
            else:
                printed = (
                    module.operation.get_asm(use_local_scope=True, assume_verified=True) if custom else ""
                )
                results.append({"text": printed, "diagnostics": []})
    return results


def read_bytecode(path: str) -> dict[str, Any]:
    with new_context():
        try:
            module = ir.Module.parse(Path(path).read_bytes())
        except ir.MLIRError as error:
            return {"error": next(iter(errors_of(error)))[1]}
        return {"text": module.operation.get_asm(enable_debug_info=True)}


def record(
    text: str,
    output: str,
    pipeline: str,
    patterns: list[list[Any]],
    disabled: list[str],
    skipped: list[tuple[str, int]],
    missing: dict[str, str],
    small_scope: int,
) -> dict[str, Any]:
    """Write a run's events to `output`. The reply says if the input was refused or the pipeline unusable."""
    from irviz.engines.embedded.recorder import Recorder
    from irviz.engines.embedded.stream import Stream
    from irviz.engines.embedded.vetoes import Vetoes

    with closing(MappedFile(Path(output))) as file, new_context() as context:
        stream = Stream(file.write)
        stream.emit(events.HEADER, events.VERSION, ENGINE, list(missing.values()))

        def report(diagnostic: Any) -> bool:
            stream.emit("diagnostic", *describe(diagnostic))
            return True

        context.attach_diagnostic_handler(report)
        module = None
        try:
            module = ir.Module.parse(text)
            sources = [PatternSource(*fields) for fields in patterns]
            stages = pattern_stages(sources, module, Path(output).parent)
            if pipeline:
                stages.append(Stage(PassManager.parse(_resolved(pipeline)), {}, {}))
            recorder = Recorder(module, stream, Vetoes(disabled, skipped), frozenset(missing), small_scope)
            recorder.start()
            for stage in stages:
                recorder.pass_names, recorder.pattern_names = stage.pass_names, stage.pattern_names
                stage.manager.run(module.operation)
            recorder.finish()
            if stream.mentions("dense_resource<"):
                _send_resources(module, stream)
        except pipelines.PipelineError as error:
            return {"error": str(error)}
        except ir.MLIRError as error:
            for diagnostic in errors_of(error):
                stream.emit("diagnostic", *diagnostic)
        finally:
            stream.flush()
        return {"refused": module is None}


def _resolved(pipeline: str) -> str:
    # In a context of its own: trying passes out loads dialects, which would change the real run.
    with new_context():
        return pipelines.resolve(pipeline)


def _send_resources(module: Any, stream: Any) -> None:
    printed = module.operation.get_asm(print_generic_op_form=True)
    if found := re.search(r"^\{-#\n.*", printed, re.MULTILINE | re.DOTALL):
        stream.emit("resources", found[0])
