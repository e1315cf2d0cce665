"""`irviz patterns`."""

import argparse

from irviz.analysis.run_outcome import ending
from irviz.analysis.statistics import pattern_records, why_no_patterns
from irviz.cli import options
from irviz.cli.answers import find_sources, print_json
from irviz.cli.loading import LoadedInput, heading
from irviz.cli.reporting import shown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_json(parser)
    options.add_sources(parser)
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    input = LoadedInput(arguments)
    modules, sources = [], None
    for part in input.recorded():
        records = pattern_records(part.trace, function=arguments.function)
        sources = sources or find_sources(part.trace, arguments)
        if arguments.json:
            patterns = [each.with_source(sources) for each in records]
            modules.append({"line": part.trace.source.line, "patterns": patterns, "error": part.trace.error})
            continue
        if len(input.document.traces) > 1:
            print(heading(part, arguments.function))
        if records:
            print(f"{'attempts':>9} {'applied':>8} {'ms':>9}  pattern")
        else:
            print(why_no_patterns(part.trace))
        for each in records:
            attempts = "?" if each.attempts is None else f"{each.attempts:,}"
            time = "?" if each.seconds is None else f"{each.seconds * 1000:.2f}"
            place = sources.pattern(each.name, each.op)
            print(f"{attempts:>9} {each.applied:>8,} {time:>9}  {each.name}  {shown(str(place))}".rstrip())
        if stop := ending(part.trace):
            print(stop)
    if arguments.json:
        print_json({"modules": modules})
    return input.status
