"""`irviz export`."""

import argparse
import re
import sys
from collections.abc import Iterator
from typing import get_args

from irviz.cli import options
from irviz.cli.loading import Input, step_number
from irviz.cli.reporting import report, terminal_progress
from irviz.drawing.theme import THEMES
from irviz.drawing.view import ColorBy, View
from irviz.errors import IrvizError, UsageError
from irviz.export import limits
from irviz.export.figures import Figure, around, change_figure, steps_within, unfolded
from irviz.export.options import Options
from irviz.export.writing import FORMATS, SEQUENCE_FORMATS, encode, format_of, is_numbered, write_figures
from irviz.graph.search import search
from irviz.ir import Problem
from irviz.trace import Trace

_STEPS = re.compile(r"all|(\d{1,9}|last)(-(\d{1,9}|last))?", re.ASCII)

_EXAMPLES = """examples:
  irviz export model.mlir -o graph.svg                         the graph as written, with no compiler
  irviz export model.mlir --step 12 -o step.png                one step's before and after
  irviz export model.mlir --step 3-5 --stack -o figure.pdf     three steps in one picture
  irviz export model.mlir --select %scores -o near.svg         an op and its neighbours
  irviz export model.mlir --select 40 --diagram -o dims.svg    the dimensions of the op on line 40
  irviz export model.mlir -o review.html                       every step, in a page that works offline"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    options.add_input(parser)
    parser.add_argument("-o", "--output", metavar="OUT.ext", required=True, help="- for standard output")
    parser.add_argument("--format", choices=FORMATS, help="by default, the output's extension")

    add = parser.add_argument_group("what to draw").add_argument
    add("--step", metavar="N", type=_steps, help="a step, last, all, or a list such as 2-5,9; 0 is the input")
    add("--graph", action="store_true", help="only the graph after the step, not its before and after")
    add("--combine", action="store_true", help="one before and after for a whole range of steps")
    add("--stack", action="store_true", help="several steps in one picture, instead of numbered files")
    add("--select", metavar="OP", action="append", help="a line, %%value or search; draws its neighbourhood")
    add("--distance", metavar="N", type=int, default=1, help="edges from it: 1 by default, -1 for any")
    add("--diagram", action="store_true", help="the dimension diagram of the selected op, or of the step")

    add = parser.add_argument_group("how it looks").add_argument
    add("--theme", choices=THEMES, default="light")
    add("--transparent", action="store_true", help="leave out the background")
    add("--scale", metavar="X", type=float, help="pixels for each unit (default: 2 for PNG, else 1)")
    add("--no-crop", action="store_true", help="the whole function, not just what is near the change")
    add("--merged", action="store_true", help="before and after as one graph")
    add("--unfold", action="store_true", help="open every region, such as the bodies of linalg.generic")
    add("--no-chips", action="store_true", help="constants as nodes of their own")
    add("--color-by", choices=get_args(ColorBy), default="dialect")
    add("--seconds", metavar="S", type=float, default=Options.seconds, help="how long a GIF shows each step")
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    to_stdout = arguments.output == "-"
    format = arguments.format or ("svg" if to_stdout else format_of(arguments.output))
    look = Options(arguments.scale, arguments.transparent, arguments.stack, arguments.seconds)
    if arguments.step is None and format in SEQUENCE_FORMATS:
        arguments.step = ["all"]
    if arguments.diagram and not (arguments.select or arguments.step):
        raise UsageError("--diagram needs an op or a step: add --select or --step")

    input = Input(arguments)
    figures = _first_that_fits(input, arguments)
    if caution := limits.caution(len(figures)):
        advice = f"{caution}; choose fewer with --step or --function"
        report([Problem(advice, severity="warning")], input.document.name)
    with terminal_progress() as progress:
        if format == "html":
            from irviz.engines.respelling import spell_out

            spell_out(figures[0].trace, progress)
        if not to_stdout:
            written = write_figures(figures, arguments.output, look, progress, format)
        elif is_numbered(len(figures), format, look):
            raise UsageError(f"{len(figures)} steps make {len(figures)} files; name them, or add --stack")
        else:
            written = []
            sys.stdout.buffer.write(encode(figures, format, look, progress))
    if len(written) > 1:
        print(*written, sep="\n")
    return input.status


def _first_that_fits(input: Input, arguments: argparse.Namespace) -> list[Figure]:
    """The figures of the first module that has the steps, and the ops, that were asked for."""
    wants_steps = arguments.step not in (None, ["0"])
    unchanged, complaint, most_steps = None, None, -1
    for _, trace in input.recorded() if wants_steps else input.as_read():
        try:
            figures = list(_figures(input, trace, arguments))
        except UsageError as error:
            if len(trace.steps) > most_steps:
                complaint, most_steps = error, len(trace.steps)
            continue
        if figures[-1].last or not wants_steps:
            return figures
        unchanged = unchanged or figures
    if unchanged:
        report([Problem("there are no steps, so this shows the input", severity="note")], input.document.name)
        return unchanged
    message = complaint.message if complaint else "there is no module to draw"
    # After a failure, a missing step is the compiler's doing and not a wrong call.
    raise (IrvizError if input.status else UsageError)(message, input.document.name)


def _figures(input: Input, trace: Trace, arguments: argparse.Namespace) -> Iterator[Figure]:
    function = input.function(trace.at(0)) or input.function(trace.at(len(trace.steps)))
    view = View(
        scope=function.id if function else 0,
        chips=not arguments.no_chips,
        color_by=arguments.color_by,
        merged=arguments.merged,
        cropped=not arguments.no_crop,
        theme=THEMES[arguments.theme],
    )
    steps = _step_numbers(trace, arguments.step or ["0"], view.scope)
    spans = [(steps[0], steps[-1])] if arguments.combine else [(step, step) for step in steps]
    for first, last in spans:
        figure = change_figure(trace, max(first - 1, 0), last, view)
        if arguments.graph:
            figure = figure._replace(first=last)
        if arguments.unfold:
            figure = unfolded(figure)
        if arguments.select:
            yield _selected(figure, arguments)
        else:
            yield figure._replace(diagram=0) if arguments.diagram else figure


def _step_numbers(trace: Trace, items: list[str], scope: int) -> list[int]:
    """In order. With a function chosen, `last` and ranges keep to the steps that changed it."""
    chosen: set[int] = set()
    for item in items:
        if item.isdecimal():
            chosen.add(step_number(trace, item))
        elif item == "last":
            chosen.update(steps_within(trace, scope)[-1:])
        else:
            ends = ("1-last" if trace.steps else "0-0") if item == "all" else item
            first, last = sorted(step_number(trace, end) for end in ends.split("-"))
            chosen.update(step for step in (0, *steps_within(trace, scope)) if first <= step <= last)
    return sorted(chosen) or [0]


def _selected(figure: Figure, arguments: argparse.Namespace) -> Figure:
    found: dict[int, int] = {}
    for query in arguments.select:
        matches = {id: step for step in (figure.first, figure.last) for id in _matches(figure, step, query)}
        if not matches:
            raise UsageError(f"no op matches {query!r}" + (f" at step {figure.last}" if figure.last else ""))
        found |= matches
    if arguments.diagram:
        id, step = next(iter(found.items()))
        return figure._replace(first=step, last=step, diagram=id)
    return around(figure, found, arguments.distance)


def _matches(figure: Figure, step: int, query: str) -> Iterator[int]:
    module = figure.trace.at(step)
    if query.isdecimal():
        return (op.id for op in module.walk() if op.line == int(query))
    return search(module, query, figure.view.scope)


def _steps(text: str) -> list[str]:
    items = text.replace(" ", "").split(",")
    if not all(map(_STEPS.fullmatch, items)):
        raise argparse.ArgumentTypeError(f"expected a step, last, all, or a list such as 2-5,9, not {text!r}")
    return items
