"""Showing a step's IR to the engine, to have it verified and put in custom syntax."""

import importlib.util
from collections.abc import Iterable
from itertools import chain, repeat

from irviz.engines.embedded import client
from irviz.engines.external import reprinting
from irviz.errors import IrvizError
from irviz.ir import Module, Op, Problem
from irviz.progress import Progress
from irviz.text import printer
from irviz.text.alignment import align
from irviz.text.reader import read_module
from irviz.trace import Trace

Reprint = tuple[str | None, list[Problem]]

# Checking a step costs about 25 µs an op, so this much work takes about a second.
_AFFORDABLE_OPS = 40_000


def affordable_steps(trace: Trace) -> int:
    """How many of this trace's steps can be shown to the engine without anyone waiting for it."""
    size, largest = 0, 0
    for step in trace.steps:
        size += len(step.changes.inserted) - len(step.changes.erased)
        largest = max(largest, size)
    text_size = len(trace.source.text) // 200  # a large constant costs as much as many ops
    return _AFFORDABLE_OPS // (len(trace.history.ops.initial) + largest + text_size)


def has_verifier(trace: Trace) -> bool:
    """Whether the trace's compiler can be asked. A tool that a saved trace names is never run."""
    if trace.recipe and trace.recipe.tool:
        return trace.exact and not trace.stored
    return trace.exact and trace.engine.startswith("iree-base-compiler")


def reprint(trace: Trace, texts: list[str], custom: bool, progress: Progress | None = None) -> list[Reprint]:
    """Have the trace's own compiler read these texts. With none to ask, there is no text and no problem."""
    if not has_verifier(trace):
        return [(None, [])] * len(texts)
    if trace.recipe and trace.recipe.tool:
        return reprinting.reprint(trace.recipe, texts, progress or Progress())
    try:
        return client.reprint(texts, custom, progress)
    except client.CompilerGone:
        # Half-rewritten IR can crash a verifier; that tells nothing about the other texts.
        if len(texts) > 1 and importlib.util.find_spec("iree"):
            return [reprint(trace, [text], custom, progress)[0] for text in texts]
        return [(None, [])] * len(texts)


def verify(trace: Trace, step: int) -> list[Problem]:
    """The verifier's complaints about the IR after a step. Their lines are those of its generic text."""
    return reprint(trace, [printer.generic_text(trace.at(step))], custom=False)[0][1]


def respell(trace: Trace, step: int, progress: Progress | None = None) -> None:
    """Fill `trace.spellings` for the ops of this step that have no text."""
    _respell_steps(trace, [step], progress)


def _respell_steps(trace: Trace, steps: Iterable[int], progress: Progress | None = None) -> None:
    modules = [trace.at(step) for step in steps]
    texts = [printer.generic_text(module, progress=progress) for module in modules]
    for module, (text, _) in zip(modules, reprint(trace, texts, True, progress), strict=True):
        if text:
            for id, pieces in _spellings(module, text, {}, progress).items():
                if trace.written_text(module.op(id), module.step) is None:
                    trace.spellings[id, trace.version(id, module.step)] = pieces


def spell_out(trace: Trace, progress: Progress | None = None) -> None:
    """Fetch custom syntax for as many steps as is quick, so that a saved trace reads well anywhere."""
    steps = [step.number for step in trace.steps if _has_unspelled_ops(trace, trace.at(step.number))]
    if trace.exact and (most := affordable_steps(trace)):
        _respell_steps(trace, steps[: most - 1] + steps[most - 1 :][-1:], progress)


def _has_unspelled_ops(trace: Trace, module: Module) -> bool:
    ops = trace.history.deltas[module.step - 1].ops.values()
    return any(op and trace.spelling(op, module.step) is None for op in ops)


def print_step(
    trace: Trace, step: int, top: Op | None = None, generic: bool = False
) -> tuple[str, list[Problem]]:
    """The IR after a step, as MLIR that the engine reads back, and the verifier's complaints if any."""
    module = trace.at(step)
    if not trace.exact:
        return _as_written(module, top), []
    names = printer.unique_names(module)
    whole = printer.generic_text(module)
    custom, problems = reprint(trace, [whole], custom=True)[0]
    if custom and not generic:
        spellings = _spellings(module, custom, names)

        def text(op: Op | None) -> str:
            return printer.module_text(module, op, lambda each: spellings.get(each.id), names)

        # The reader has to guess at custom syntax, so let the engine confirm that nothing was lost.
        if reprint(trace, [text(None)], custom=True)[0][0] == custom:
            return text(top), []
    return printer.generic_text(module, top) if top else whole, problems


def _as_written(module: Module, top: Op | None) -> str:
    aliases = "".join(f"{name} = {value}\n" for name, value in module.history.aliases.items())
    return aliases + printer.module_text(module, top, lambda op: op.text, {})


def _spellings(
    module: Module, custom: str, names: dict[int, str], progress: Progress | None = None
) -> dict[int, printer.Pieces]:
    """Each op's part of the engine's print, under the module's names rather than the engine's."""
    try:
        printed = Module(read_module(custom, progress=progress)[0])
    except IrvizError:
        return {}
    check = (progress or Progress()).check
    pairs = align(printed, module, progress)
    ours = {
        theirs.id: names.get(id) or value.name
        for id, theirs in pairs.values.items()
        if (value := module.find_value(id))
    }
    ours.update((theirs.id, names.get(id) or module.block(id).label) for id, theirs in pairs.blocks.items())
    spellings: dict[int, printer.Pieces] = dict.fromkeys(pairs.implied, ())
    for id, op in pairs.ops.items():
        check()
        values = [*filter(None, map(printed.find_value, op.operands)), *op.results]
        renames = {value.name: ours.get(value.id, "") for value in values}
        renames.update((printed.block(block).label, ours.get(block, "")) for block in op.successors)
        # Sibling regions may reuse names, so the text before a region binds that region's arguments first.
        bound = [
            {
                value.name: ours.get(value.id, "")
                for block in region[:1]
                for value in printed.block(block).arguments
            }
            for region in op.regions
        ]
        renames.update(entry for arguments in bound for entry in arguments.items())
        if op.text is not None and all(renames.values()):
            spellings[id] = tuple(
                printer.rename_values((piece,), renames | arguments)[0]
                for piece, arguments in zip(op.text, chain(bound, repeat({})), strict=False)
            )
    return spellings
