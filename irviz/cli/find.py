"""`irviz find`."""

import argparse
import os
import shlex
import sys
from collections.abc import Sequence

from irviz.analysis.find import (
    COLUMNS,
    Match,
    brief,
    described,
    filled_columns,
    parse_query,
    sorted_matches,
    summary,
)
from irviz.analysis.run_outcome import ending
from irviz.cli.shared import options
from irviz.cli.shared.loading import LoadedInput, step_number
from irviz.cli.shared.printing import print_table, shown, warn
from irviz.errors import UsageError
from irviz.search.ops import search
from irviz.trace.lineage import lineage_caveat

DESCRIBED = 500
"""Describing an op fetches its records and its ancestors', which costs far more than finding it."""
_DETAILS = "their types, passes and origins, and a line if a step made them"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    parser.add_argument(
        "query", metavar="QUERY",
        help="one argument, such as 'op:memref.copy', 'shape:? is:made' or 'attr:my.tag is:dropped'",
    )  # fmt: skip
    options.add_step(parser, None)
    parser.add_argument(
        "--sort", choices=COLUMNS, default="appears", help="the column to sort by (default: %(default)s)"
    )
    parser.add_argument(
        "--limit", metavar="N|all", type=_limit,
        help=f"list only the first N ops; by default {DESCRIBED}, and JSON has the others in brief",
    )  # fmt: skip
    options.add_json(parser)
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    if stray := [each for each in arguments.inputs[1:] if ":" in each and not os.access(each, os.F_OK)]:
        whole = shlex.quote(" ".join([*stray, arguments.query]))
        raise UsageError(f"there is no file {stray[0]}; give a query as one argument, as in {whole}")
    input = LoadedInput(arguments)
    query = parse_query(arguments.query, arguments.function)
    limit = arguments.limit or DESCRIBED
    for part in input.recorded():
        trace, step = part.trace, arguments.step
        if step is not None:
            is_short = input.parts[1:] and step != "last" and int(step) > len(trace.steps)
            step = step_number(trace, "last" if is_short else step)
        results = search(trace, query)
        found = [each for each in results.found if step is None or each.matches_at(step)]
        wanted = found[:limit] if arguments.sort == "appears" else found
        matches = sorted_matches(described(trace, wanted, step), arguments.sort)
        if arguments.json:
            listed = matches[:limit] if arguments.limit else [*matches, *map(brief, found[len(matches) :])]
            input.add_json(
                part, count=len(found), described=min(len(matches), len(listed)), ranges=results.ranges,
                matches=listed, error=trace.error,
            )  # fmt: skip
            if len(listed) > len(matches):
                message = f"only the first {limit} of {len(found):,} matches have {_DETAILS}; add --limit all"
                warn(message, input.name)
            continue
        input.print_heading(part)
        _print_table(matches[:limit])
        caveat = lineage_caveat(trace) * bool(matches)
        print(*filter(None, (summary(trace, results, step, limit), caveat, ending(trace))), sep="\n")
    return input.finish()


def _limit(text: str) -> int:
    return sys.maxsize if text == "all" else options.positive(text)


def _print_table(matches: Sequence[Match]) -> None:
    columns = [COLUMNS[name] for name in filled_columns(matches)]
    rows = [[shown(column.text(each)) for column in columns] for each in matches]
    if columns:
        numbers = [index for index, column in enumerate(columns) if column.is_number]
        print_table([[column.title.lower() for column in columns], *rows], numbers)
