"""`irviz compare`."""

import argparse
import json
from dataclasses import replace

from irviz.cli import options
from irviz.cli.loading import Input, heading
from irviz.cli.reporting import report, terminal_progress
from irviz.debug.what_if import compare, own_recipe
from irviz.engines.recording import record
from irviz.errors import UsageError
from irviz.trace import Recipe

_NAMES = ("The first run", "The second run")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "--skip, --disable and --versus change the second run; the first is without them."
    options.add_input(parser)
    parser.add_argument("--versus", metavar="PIPELINE", help="the second run's pipeline")
    options.add_json(parser)
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    if not (arguments.skip or arguments.disable or arguments.versus):
        raise UsageError("say how the second run differs, with --skip, --disable or --versus")
    input = Input(argparse.Namespace(**vars(arguments) | {"skip": [], "disable": []}))
    modules = []
    for part in input.recorded():
        first = part.trace
        # A log or a saved trace can be set against a pipeline that the user names.
        named_here = arguments.versus and (first.stored or not first.recipe)
        recipe = Recipe(timeout=arguments.timeout) if named_here else own_recipe(first, trusted=False)
        recipe = replace(recipe, disabled=tuple(arguments.disable), skipped=tuple(arguments.skip))
        recipe = replace(recipe, pipeline=arguments.versus or recipe.pipeline)
        with terminal_progress() as progress:
            second = record(first, recipe, progress)
            progress.check()
            news = [each for each in second.problems if each not in first.problems]
            input.status |= report(news, second.source.file)
            if second.error and not second.passes:
                continue
            comparison = compare(first, second, progress)
        diff = comparison.diff()
        if arguments.json:
            steps = [len(first.steps), len(second.steps)]
            same = not comparison.results.steps
            modules.append({"parting": comparison.parting, "steps": steps, "same_result": same, "diff": diff})
        else:
            if len(input.document.traces) > 1:
                print(heading(part))
            print("\n".join([*comparison.summary(_NAMES), *diff]))
    if arguments.json:
        print(json.dumps({"modules": modules}))
    return input.status
