"""`irviz test`."""

import argparse
import sys
from collections import Counter

from irviz.analysis.lit.lit_file import LitFile
from irviz.analysis.lit.report import Failure, TestReport
from irviz.analysis.lit.running import run_tests, with_steps
from irviz.analysis.lit.updating import update_checks
from irviz.cli.shared import options
from irviz.cli.shared.loading import LoadedInput
from irviz.cli.shared.output_files import check_output
from irviz.cli.shared.printing import note_all, print_json, report, shown, terminal_progress
from irviz.errors import UsageError

_LONGEST_LINE = 400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 0 only if every module passes. No RUN line is given to a shell."
    options.add_input(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--diff", action="store_true", help="preview an update of the failing CHECK lines, as a patch")
    add("--update", action="store_true", help="print that patch, and apply it to the file")
    add("--json", action="store_true", help="print JSON")
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    document = LoadedInput(arguments).document
    path = document.path if document.path and document.path.is_file() and not document.converted else None
    if arguments.update:
        if not path:
            raise UsageError("--update needs a file of plain MLIR text; use --diff", document.name)
        check_output(path)
    with terminal_progress() as progress:
        file = LitFile(document, options.asked_recipe(arguments), progress)
        results = run_tests(file, arguments.module, arguments.function)
        update = update_checks(file, results) if arguments.diff or arguments.update else None
        if not update:
            results = with_steps(file, results)
    report(results.notes, document.name)
    verdict = results.summary
    if update:
        notes = [verdict[0].lower() + verdict[1:], *update.warnings, *update.left]
        if path and update.edits and not sys.stdout.isatty():
            sys.stdout.buffer.write(update.patch(path))
        else:
            print(update.diff, end="")
        sys.stdout.flush()
        if is_written := bool(arguments.update and update.edits):
            assert path
            update.write(path)
            notes.append("the file has been updated")
        note_all(notes, document.name)
        is_mended = is_written and not (update.left or any(each.unknown for each in results.modules))
        return int(not (results.passed or is_mended))
    if arguments.json:
        print_json({"compiler": results.compiler, "filecheck": results.filecheck, "modules": results.modules})
    else:
        _list(results, document.name)
        print(f"{verdict}.")
        if any(each.can_update for result in results.modules for each in result.failures):
            print("To preview an update of the failing CHECK lines, add --diff.")
    return int(not results.passed)


def _list(results: TestReport, name: str) -> None:
    for result in results.modules:
        for failure in result.failures:
            function = f" (@{shown(failure.function)})" if failure.function else ""
            print(
                f"{name}:{failure.line}: module {result.module}{function} fails RUN line {failure.run_line}"
            )
            for title, text in _rows(failure):
                for line in text.split("\n") if text else ():
                    clipped = line[:_LONGEST_LINE] + "…" * bool(line[_LONGEST_LINE:])
                    print(f"  {title:<9} {shown(clipped.expandtabs())}")
    unknown = Counter(each for result in results.modules for each in result.unknown)
    for each, count in unknown.items():
        first = next(result.module for result in results.modules if each in result.unknown)
        which = f"module {first}" + f" and {count - 1:,} more" * (count > 1)
        print(f"{name}:{each.run_line}: unknown for {which}: {shown(each.reason)}")


def _rows(failure: Failure) -> list[tuple[str, str]]:
    origin = ""
    if failure.step is not None:
        origin = f"step {failure.step}, {failure.step_name}" if failure.step else "the input, unchanged"
    return [
        ("error", failure.message),
        ("expected", failure.expected),
        ("came", failure.came),
        ("from", origin),
    ]
