"""`irviz blame`."""

import argparse
import contextlib
from collections.abc import Iterator

from irviz.analysis.blame import op_history, origins
from irviz.analysis.run_outcome import ending
from irviz.cli.shared import options
from irviz.cli.shared.loading import LoadedInput
from irviz.cli.shared.op_choice import add_op_choice, chosen_ops
from irviz.cli.shared.printing import note, print_json, title
from irviz.errors import IrvizError
from irviz.ir import Op
from irviz.text.wording import elide
from irviz.trace import Trace
from irviz.trace.lineage import Lineage, lineage_caveat

_WIDEST_NAME = 36


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_step(parser, default="last")
    add_op_choice(parser, "instead, tell one op's history, what it was made from and all that it became")
    options.add_json(parser)
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.line or arguments.value:
        options.refuse(
            arguments, ("--step",), "doesn't go with --line or --value, which tell an op's whole history"
        )
    input = LoadedInput(arguments)
    if subjects := chosen_ops(input, arguments):
        _warn_if_inferred(subjects[0][0])
        if arguments.json:
            print_json({"ops": [op_history(trace, op) for trace, op in subjects]})
        else:
            print("\n".join(line for trace, op in subjects for line in _history(trace, op)))
        return input.status
    for part, step, top in input.at_step():
        trace = part.trace
        _warn_if_inferred(trace)
        if arguments.json:
            ops = list(origins(trace, step, trace.at(step).walk(top)))
            input.add_json(part, step=step, ops=ops, error=trace.error)
        else:
            input.print_heading(part)
            print("\n".join(_annotated(trace, step, top)))
    return input.finish()


def _warn_if_inferred(trace: Trace) -> None:
    if caveat := lineage_caveat(trace):
        note(caveat, trace.source.file)


def _annotated(trace: Trace, step: int, top: Op | None) -> Iterator[str]:
    from irviz.engines.custom_syntax import fetch_syntax
    from irviz.text.printer import listing

    with contextlib.suppress(IrvizError):  # generic form will do
        fetch_syntax(trace, step)
    lineage, module = Lineage(trace), trace.at(step)
    lines = list(listing(module, top, lambda op: trace.spelling(op, step)))
    margins: dict[int, tuple[str, str, str]] = {}
    for id in dict.fromkeys(line.op for line in lines):
        made, origin = trace.created_at(id), lineage.input_line(id)
        is_pattern = made and trace.step(made).kind == "pattern"
        name = trace.step(made).name if is_pattern else trace.caption(made)
        margins[id] = str(made), elide(name, _WIDEST_NAME), f"line {origin}" if origin else ""
    widths = [max(map(len, column)) for column in zip(*margins.values(), strict=True)]
    for line in lines:
        made_at, name, origin_at = margins.pop(line.op, ("", "", ""))
        margin = f"{made_at:>{widths[0]}}  {name:<{widths[1]}}  {origin_at:<{widths[2]}}"
        yield f"{margin} | {'  ' * min(line.depth, 40)}{line.text}"


def _history(trace: Trace, op: Op) -> Iterator[str]:
    lineage, result = Lineage(trace), trace.at(len(trace.steps))
    told = [(step, f"{what}: {trace.caption(step)}") for step, what in lineage.life(op.id)]
    told += [(step, f"made from {title(source)}") for source, step in lineage.ancestors(op.id)]
    stays = ", which is still there" if ending(trace) else ", which is in the result"
    for heir, step in lineage.descendants(op.id):
        told.append((step, f"became {title(heir)}" + stays * bool(result.find_op(heir.id))))
    yield title(op)
    yield from (f"{step:>6}  {text}" for step, text in sorted(told, key=lambda each: each[0]))
    if not told:
        yield "  No step touched it."
    if stop := ending(trace):
        yield f"  {stop}"
