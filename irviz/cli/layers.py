"""`irviz layers`."""

import argparse
from collections.abc import Iterator
from itertools import groupby

from irviz.cli.shared import options
from irviz.cli.shared.loading import LoadedInput, step_number
from irviz.cli.shared.printing import shown
from irviz.graph.layer_runs import LayerRun, layer_runs
from irviz.tensors.arithmetic import Total, total


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_step(parser, default="0")
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    input = LoadedInput(arguments)
    for part in input.as_read():
        module = part.trace.at(step_number(part.trace, arguments.step))
        top = input.function(module) if arguments.function else module.root
        runs = layer_runs(module, top.id) if top else []
        whole = total(module, module.walk(top) if top else ())
        if arguments.json:
            uncounted = {"uncounted": whole.uncounted, "uncounted_ops": dict(whole.uncounted_names)}
            input.add_json(part, layers=runs, arithmetic=whole.arithmetic, **uncounted)
            continue
        input.print_heading(part)
        print("\n".join(_lines(runs)) or "no layers repeat")
        names = ", ".join(f"{count:,} {shown(name)}" for name, count in whole.uncounted_names)
        print(f"in all {whole.text}" + f": {names}" * bool(names))
    return input.finish()


def _lines(runs: list[LayerRun]) -> Iterator[str]:
    for function, alike in groupby(runs, lambda each: each.function):
        yield f"{'line':>6}  {f'@{shown(function)}' if function else 'module':<24} {'ops each':>8}  in all"
        for each in alike:
            title = "  " * each.depth + (f"{each.count:,} × {shown(each.name)}" if each.name else "other ops")
            work = Total(each.arithmetic, each.uncounted).text
            row = (
                f"{each.first_line or '':>6}  {title:<24} {each.ops:>8,}  {work:<32} {shown(each.landmarks)}"
            )
            yield row.rstrip()
