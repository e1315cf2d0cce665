"""`irviz export`."""

import argparse
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from irviz.analysis.values import valuation
from irviz.cli.shared import options
from irviz.cli.shared.loading import LoadedInput
from irviz.cli.shared.output_files import check_output
from irviz.cli.shared.printing import note, terminal_progress, warn
from irviz.errors import IrvizError, UsageError
from irviz.export import limits
from irviz.export.choosing import choose_figures
from irviz.export.figures import Figure
from irviz.export.request import FORMATS, OPTIONS, SEQUENCE_FORMATS, Option, Request, format_of
from irviz.export.writing import encode, write_figures

_EXAMPLES = """examples:
  irviz export model.mlir -o graph.svg                         the graph as written, with no compiler
  irviz export model.mlir --step 12 -o step.png                one step's before and after
  irviz export model.mlir --step 12 --view context -o f.png    the same step, in its function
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
    for name, option in OPTIONS.items():
        if name == "width":
            add = parser.add_argument_group("how it looks").add_argument
        help = option.help.replace("%", "%%")
        if option.is_switch:
            add(f"--{name}", action="store_true", help=help)
        elif option.repeats:
            add(f"--{name}", metavar=option.metavar, action="append", default=[], help=help)
        else:
            add(f"--{name}", metavar=option.metavar or None, choices=option.choices or None, help=help)
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    to_stdout, request = arguments.output == "-", _request(arguments)
    if not to_stdout:
        check_output(arguments.output, arguments.inputs + arguments.patterns, makes_folders=True)

    input = LoadedInput(arguments)
    request = replace(request, function=arguments.function)  # `FILE:LINE` may have chosen one
    figures = _figures(input, request)
    warn_of_input = partial(warn, file=input.name)
    if caution := limits.caution(len(figures)):
        warn_of_input(f"{caution}; choose fewer with --step, --module or --function")
    with terminal_progress() as progress:
        if request.shows_text:
            from irviz.engines.custom_syntax import spell_spans

            spell_spans((figure[:3] for figure in figures), progress)
        if not to_stdout:
            written = write_figures(figures, arguments.output, request, progress, warn_of_input)
        elif request.is_numbered(len(figures)):
            raise UsageError(f"{len(figures)} steps make {len(figures)} files; name them, or add --stack")
        else:
            written = []
            sys.stdout.buffer.write(encode(figures, request, progress, warn_of_input))
    if len(written) > 1:
        print(*written, sep="\n")
    return input.status


def _request(arguments: argparse.Namespace) -> Request:
    format = arguments.format or ("svg" if arguments.output == "-" else format_of(arguments.output))
    fields = {option.field: _value(option, getattr(arguments, option.field)) for option in OPTIONS.values()}
    if arguments.step is None and arguments.inputs[1:] and format not in SEQUENCE_FORMATS:
        fields["step"] = "last"  # a before and an after
    request = Request(format, arguments.function, **fields)
    if not request.wants_steps:
        options.refuse(arguments, options.RUN_OPTIONS + options.COMPILER_OPTIONS, request.why_no_steps)
    return request


def _value(option: Option, given: Any) -> Any:
    """What should be a number and is not stays text, which the request then refuses."""
    if isinstance(given, str):
        with suppress(ValueError):
            return option.convert(given)
    return tuple(given) if option.repeats else given


def _figures(input: LoadedInput, request: Request) -> list[Figure]:
    count = len(input.document.traces)
    values_of = partial(valuation, request.value_options)
    try:
        modules = input.recorded() if request.wants_steps else input.as_read()
        figures = choose_figures(request, modules, count, values_of=values_of)
    except UsageError as error:
        # After a failure, a missing step is the compiler's doing and not a wrong call.
        kind = IrvizError if input.status else UsageError
        raise kind(error.message, error.file and input.name) from None
    shown = dict.fromkeys(str(figure.module[0]) for figure in figures)
    if not request.is_of_input and not any(figure.last for figure in figures):
        note("there are no steps, so this shows the input", input.name)
    if len(shown) < len(input.parts) and not input.cancelled:
        is_of_all = request.format in SEQUENCE_FORMATS
        advice = "the others lack the steps or ops" if is_of_all else "--module chooses another"
        if request.names_steps:
            advice = "give --module, or another compiler may find the step's name in another"
        text = f"of {count} modules, this shows only module {', '.join(shown)}; {advice}"
        (warn if request.names_steps else note)(text, input.name)
    return figures
