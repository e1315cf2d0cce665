"""`irviz compare`."""

import argparse
from collections.abc import Iterator
from dataclasses import replace

from irviz.analysis.compare.one_module import RUN_NAMES, Comparison, compare
from irviz.analysis.compare.whole_file import Review, file_names, partners_of, review, side_names, title
from irviz.analysis.rerunning import own_recipe
from irviz.cli.shared import options
from irviz.cli.shared.loading import LoadedInput
from irviz.cli.shared.output_files import check_output
from irviz.cli.shared.printing import print_json, report, shown, terminal_progress
from irviz.engines.compilers import engine_for
from irviz.engines.recording import record
from irviz.errors import Cancelled, UsageError
from irviz.inputs.recipes import as_typed
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.trace import Recipe, Trace

_BLAME_COLUMN = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "--skip, --disable and --versus… change the second run; the first is without them. Two inputs, "
        "such as two saved traces, are the two runs. Their modules and functions are matched by name."
    )
    options.add_input(parser)
    add = parser.add_argument_group("the second run").add_argument
    add("--versus", metavar="PIPELINE", help="its pipeline")
    add("--versus-opt", metavar="TOOL", help="its *-opt")
    add("--versus-opt-arg", metavar="ARG", action="append", default=[], help="in place of --opt-arg")
    add("--versus-llvm", metavar="DIR", default="", help="where that tool's LLVM and its programs are")
    parser.add_argument("-o", "--output", metavar="OUT.html", help="also write the differences as a page")
    options.add_json(parser)
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    reruns = arguments.skip or arguments.disable or arguments.versus
    if arguments.inputs[1:] and (arguments.versus_opt or not reruns):
        found, status = _of_two_inputs(arguments)
    else:
        found, status = _of_one_input(arguments)
    if arguments.output:
        from irviz.export.page.review import write_review

        with terminal_progress() as progress:
            write_review(
                arguments.output, found.name, found.names, found.summary(), found.differences(), progress
            )
    if arguments.json:
        modules = [each.report(number) for number, each in found.modules]
        print_json({"modules": modules, "sides": found.names, "summary": found.summary()})
    else:
        print("\n".join(map(shown, _lines(found))))
    return status


def _check(arguments: argparse.Namespace) -> None:
    if arguments.inputs[2:]:
        raise UsageError(f"compare takes one input or two, not {len(arguments.inputs)}")
    if arguments.versus is not None and not arguments.versus.strip():
        raise UsageError("--versus needs a pipeline, such as canonicalize,cse")
    if not arguments.versus_opt:
        reason = "is about the second compiler; name that with --versus-opt TOOL"
        options.refuse(arguments, ("--versus-opt-arg", "--versus-llvm"), reason)
    if not (
        arguments.inputs[1:]
        or arguments.skip
        or arguments.disable
        or arguments.versus
        or arguments.versus_opt
    ):
        raise UsageError(
            "say how the second run differs, with --versus-opt, --versus, --skip or --disable; "
            "or give two traces"
        )
    if arguments.output is not None:
        from irviz.export.page.review import check_name

        check_name(arguments.output)
        check_output(arguments.output, arguments.inputs, makes_folders=True)
    # Otherwise a misspelt tool would be a difference in every module.
    for tool, llvm in ((arguments.opt, arguments.llvm), (arguments.versus_opt, arguments.versus_llvm)):
        if tool and arguments.versus_opt:
            engine_for(Recipe(tool=tool, llvm=llvm), Progress())


def _of_one_input(arguments: argparse.Namespace) -> tuple[Review, int]:
    of_first = _changed(arguments, skip=[], disable=[])
    input = LoadedInput(of_first, runs_again=True, then=arguments.versus or "")
    modules, names, store = list[tuple[int, Comparison]](), RUN_NAMES, Store.temporary()
    for number, first in input.recorded():
        recipe = as_typed(input.document, _second_recipe(first, arguments))
        with terminal_progress() as progress:
            progress.report(f"Module {number:,} of {len(input.document.traces):,}")
            second = record(first, recipe, progress, store=store)
            progress.check()
            news = [each for each in second.problems if each not in first.problems]
            input.status |= report(news, second.source.file) | bool(second.error)
            names = side_names(first, second) if arguments.versus_opt else RUN_NAMES
            modules.append((number, compare(first, second, progress, of_first.function, names, store)))
    return Review(input.name, names, modules), input.status


def _of_two_inputs(arguments: argparse.Namespace) -> tuple[Review, int]:
    """A :LINE is of the first input. --module counts in the second, as the listing does."""
    (old, new), (line, other_line) = arguments.inputs, arguments.input_lines
    if other_line is not None or (line is not None and arguments.module):
        raise UsageError("of two inputs, give the first a :LINE, or count in the second with --module")
    if old == new == "-":
        raise UsageError("standard input can be only one of the two inputs")
    of_first = _changed(arguments, inputs=[old], input_lines=[line], module=None, skip=[], disable=[])
    first = LoadedInput(of_first)
    of_second = _changed(arguments, inputs=[new], input_lines=[None], function=of_first.function)
    of_second.pipeline = arguments.versus or arguments.pipeline
    if arguments.versus_opt:
        of_second.opt, of_second.llvm = arguments.versus_opt, arguments.versus_llvm
        of_second.opt_arg = arguments.versus_opt_arg or arguments.opt_arg
        of_second.stored += ("opt",)
    second = LoadedInput(of_second)
    if line is not None or arguments.module:
        partners = partners_of(first.document.traces, second.document.traces)
        if arguments.module:
            first.parts = [
                each for each in first.parts if each.number - 1 == partners.get(arguments.module - 1)
            ]
        else:
            second.parts = [
                each for each in second.parts if partners.get(each.number - 1) == of_first.module - 1
            ]
    sides = []
    for input in (first, second):
        sides.append(list(input.recorded()))
        if input.cancelled:  # the modules that were not run would seem to be missing
            raise Cancelled
    by_compiler = arguments.versus_opt and all(sides)
    names = side_names(sides[0][0].trace, sides[1][0].trace) if by_compiler else file_names(old, new)
    with terminal_progress() as progress:
        return review(sides[0], sides[1], names, progress, of_first.function), first.status | second.status


def _changed(arguments: argparse.Namespace, **changes: object) -> argparse.Namespace:
    return argparse.Namespace(**vars(arguments) | changes)


def _second_recipe(first: Trace, arguments: argparse.Namespace) -> Recipe:
    # A log or a saved trace can be set against a pipeline that the user names.
    named_here = arguments.versus and (first.stored or not first.recipe)
    recipe = options.asked_recipe(arguments) if named_here else own_recipe(first, trusted=False)
    recipe = replace(recipe, disabled=tuple(arguments.disable), skipped=tuple(arguments.skip))
    if arguments.versus_opt:
        flags = tuple(arguments.versus_opt_arg or arguments.opt_arg)
        recipe = replace(recipe, tool=arguments.versus_opt, tool_arguments=flags, llvm=arguments.versus_llvm)
    if not arguments.versus:
        return recipe
    # Patterns that the file chose stay, and stay confined.
    return replace(recipe, pipeline=arguments.versus, from_file=recipe.from_file and bool(recipe.patterns))


def _lines(found: Review) -> Iterator[str]:
    if len(found.modules) == 1:
        yield from _module_lines(found.modules[0][1])
        return
    yield from found.summary()
    for number, module in found.listed:
        yield from ("", title(number, module), *_module_lines(module))
    if found.listed:
        yield from ("", found.headline())


def _module_lines(module: Comparison) -> Iterator[str]:
    yield from module.summary()
    column = min(_BLAME_COLUMN, max((len(line.text) for line in module.diff if line.blame), default=0))
    for line in module.diff:
        yield f"{line.text:{column}}  // {module.blame_text(line)}" if line.blame else line.text
