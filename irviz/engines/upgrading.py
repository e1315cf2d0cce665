"""Giving a compiler the input in a spelling that it takes, and that means the same."""

import re
from collections.abc import Iterator
from dataclasses import replace

from irviz.engines.engine import Engine, Refusal, Run
from irviz.engines.verification import is_generic
from irviz.ir import Module, Problem, State
from irviz.progress import Progress
from irviz.text.reader import read_module
from irviz.trace import Finding, Trace
from irviz.upgrades import ADDED, NEWEST, RELEASED, UPGRADED, disambiguate, upgrade

_REFUSED = "refused the input"
_BY_THE_VERIFIER = re.compile(r"'[\w.]+' op ")


def run_upgrading(engine: Engine, run: Run) -> Trace:
    """Try the text as written, and upgraded if that is refused.

    If every spelling is refused, the trace is the file's, with an `error` that says so.
    """
    written, compiler, version = run.written, engine.name, engine.version
    results: dict[str, Refusal] = {}
    refusals: list[tuple[Refusal, list[Problem]]] = []
    for text, notes in spellings(written, compiler, version):
        if text not in results:
            result = engine.record(run._replace(written=_input(written, text, notes), text=text))
            if isinstance(result, Trace):
                return result if version else result.with_problems(_boolean_reading(engine, result, run))
            results[text] = result
        refusals.append((results[text], notes))
    # An upgrade for another version may only add faults, so it must get further to be believed.
    refusal, notes = refusals[-1] if version else max(refusals, key=lambda each: _reach(*each))
    cause = refusal.objections[0]
    error = f"{compiler} {_REFUSED}: {cause.message}".partition("\n")[0]
    if left := [note for note in notes if note.severity == "warning" and note.line <= cause.line]:
        error += f". On line {left[-1].line}, {left[-1].message}"
    return replace(
        written,
        problems=[*written.problems, *notes, *refusal.objections],
        engine=refusal.engine,
        recipe=run.recipe,
        error=error + refusal.advice,
        findings=[Finding("failed", 0, error)],
    )


def spellings(
    written: Trace, compiler: str, version: int | None = None
) -> Iterator[tuple[str, list[Problem]]]:
    """The texts to try in turn, each with the notes on how it differs from the file."""
    source = written.source
    # A tool that the user names must give what it gives when run by hand.
    yield disambiguate(source.text, source.line, compiler) if version else (source.text, [])
    for each in (version,) if version else (RELEASED, NEWEST):
        yield upgrade(source.text, source.line, each, compiler)


def _boolean_reading(engine: Engine, trace: Trace, run: Run) -> list[Problem]:
    """How a tool read `i1` data of one byte, on which versions differ."""
    source, compiler = trace.source, engine.name
    doubts = disambiguate(source.text, source.line, compiler)[1]
    if not doubts or trace.error or upgrade_notes(trace):
        return []
    question = 'module attributes {irviz.byte = dense<"0x05"> : tensor<4xi1>} {}'
    answer = engine.reprint([question], True, run.recipe.timeout, Progress())[0][0] or ""
    if "[true, false, true, false]" in answer:
        reading = "reads one byte of hex data for i1 as up to eight elements, as MLIR 22 and earlier write it"
    elif "dense<true>" in answer:
        reading = (
            "takes one byte of hex data for i1 for every element; to MLIR 22 and earlier, it is up to eight"
        )
    else:
        reading = "was given one byte of hex data for i1 as written; how it reads that is unknown"
    return [Problem(f"{compiler} {reading}", doubts[0].line, 0, "note")]


def upgrade_notes(trace: Trace) -> list[Problem]:
    """How step 0 differs from the file. An upgrade that was refused too is not step 0."""
    if _REFUSED in (trace.error or ""):
        return []
    return [each for each in trace.problems if each.severity == "note" and each.message.startswith(UPGRADED)]


def _reach(refusal: Refusal, notes: list[Problem]) -> tuple[bool, int, bool]:
    cause = refusal.objections[0]
    explained = any(note.severity == "warning" and note.line == cause.line for note in notes)
    return _BY_THE_VERIFIER.match(cause.message) is not None, cause.line, explained


def _input(written: Trace, text: str, notes: list[Problem]) -> Trace:
    """Step 0 is wholly the text that the compiler reads, though each op keeps its place in the file."""
    if text == written.source.text:
        return written
    history = read_module(text, written.source.line)[0]
    originals = {value.name for op in written.at(0).walk() for value in op.results}
    ops = dict(history.ops)
    in_file = written.at(0).walk()
    for op in Module(history).walk():
        if op.results and op.results[0].name.startswith(ADDED) and op.results[0].name not in originals:
            ops[op.id] = op.replace(line=0, column=0, text=None)
        elif original := next(in_file, None):
            # Generic form that the user didn't write gives way to the compiler's own syntax.
            kept = None if is_generic(op) and not op.regions and op.text != original.text else op.text
            ops[op.id] = op.replace(line=original.line, column=original.column, text=kept)
    blocks, links = history.blocks, history.links
    history = State(history.root, ops, blocks, links, history.aliases, history.resources)
    return replace(written, history=history, problems=[*written.problems, *notes])
