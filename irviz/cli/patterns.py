"""`irviz patterns`."""

import argparse

from irviz.analysis.run_outcome import ending
from irviz.analysis.sources import Sources, sources_of
from irviz.analysis.statistics import pattern_records, why_no_patterns
from irviz.cli.shared import options
from irviz.cli.shared.loading import LoadedInput
from irviz.cli.shared.printing import note_all, shown, terminal_progress
from irviz.trace import Trace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_json(parser)
    options.add_sources(parser)
    options.add_recipe(parser)


def find_sources(trace: Trace, arguments: argparse.Namespace) -> Sources:
    """The modules of one input have one compiler, so any of them will do."""
    with terminal_progress() as progress:
        sources = sources_of(trace, arguments.source, progress)
    note_all(sources.problems, trace.source.file)
    return sources


def run(arguments: argparse.Namespace) -> int:
    input = LoadedInput(arguments)
    sources = None
    for part in input.recorded():
        records = pattern_records(part.trace, function=arguments.function)
        sources = sources or find_sources(part.trace, arguments)
        if arguments.json:
            patterns = [each.with_source(sources) for each in records]
            input.add_json(part, patterns=patterns, error=part.trace.error)
            continue
        input.print_heading(part)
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
    return input.finish()
