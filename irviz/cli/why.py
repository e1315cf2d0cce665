"""`irviz why`."""

import argparse
from collections.abc import Iterator
from itertools import groupby
from types import SimpleNamespace
from typing import TYPE_CHECKING

from irviz.analysis.op_lookup import ops_at_line
from irviz.analysis.run_outcome import breakdown
from irviz.analysis.sources import Sources
from irviz.analysis.why.attempts import (
    SEE_USERS,
    Answer,
    Explanation,
    Try,
    about_failure,
    about_op,
    more_users_note,
    rows_of,
    verdict,
    why_report,
)
from irviz.analysis.why.op_facts import OpFacts, ValueFacts
from irviz.cli.patterns import find_sources
from irviz.cli.shared import options
from irviz.cli.shared.loading import ChosenModule, LoadedInput
from irviz.cli.shared.op_choice import add_op_choice, chosen_ops
from irviz.cli.shared.printing import print_json, shown, terminal_progress, title
from irviz.errors import UsageError
from irviz.ir import Op
from irviz.tensors.shapes import short_type
from irviz.trace import Attempt, Trace

if TYPE_CHECKING:
    from irviz.analysis.why.pass_search import OtherPasses


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    add_op_choice(parser, "which op; by default, the one that a pass failed on")
    add = parser.add_argument_group("looking further").add_argument
    add(
        "--other-passes", action="store_true",
        help="try each pass and pattern set on the op's function, and list those that rewrite the op",
    )  # fmt: skip
    add("--only", metavar="NAMES", help="with --other-passes: only those named like this, as in 'tosa-*'")
    options.add_json(parser)
    options.add_sources(parser)
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.other_passes:
        options.refuse(arguments, ("--only",), "chooses among the passes that --other-passes tries")
    input = LoadedInput(arguments, runs_again=arguments.other_passes)
    line = arguments.input_lines[0]
    if line and not arguments.value and any(ops_at_line(trace.at(0), line) for _, trace in input.parts):
        arguments.line = arguments.line or line
    answers = [about_op(*each) for each in chosen_ops(input, arguments)]
    if not answers:
        answers = [each for part in input.recorded() for each in _about_failure(part, input, arguments)]
    if not answers:
        raise UsageError("no pass failed, so say which op you mean with --line", input.name)
    if arguments.other_passes and not any(answer.op for answer in answers):
        raise UsageError("the failure names no op, so say which you mean with --line", input.name)
    sources = find_sources(answers[0].trace, arguments)
    searches: list[OtherPasses] = []
    for trace, op, explanation in answers:
        if not arguments.json:
            print("\n".join(_lines(trace, op, explanation, sources) if op else explanation.notes), flush=True)
            is_unmatched = any(each.cause == "no pattern for it" for each in explanation.untried)
            if is_unmatched and not arguments.other_passes:
                print("  To look for a pass that rewrites it, add --other-passes.")
        if op and arguments.other_passes and not input.cancelled:
            from irviz.analysis.why.pass_search import other_passes

            with terminal_progress() as progress:
                only, compiler = arguments.only or "*", options.asked_recipe(arguments)
                searches.append(other_passes(trace, op.id, progress, only=only, compiler=compiler))
            input.cancelled = progress.cancelled
            input.status |= progress.cancelled
            if not arguments.json:
                print("\n".join(_search_lines(searches[-1])))
    if arguments.json:
        asked = {"other_passes": searches} if arguments.other_passes else {}
        print_json(SimpleNamespace(**vars(why_report(answers, sources)), **asked))
    return input.status


def _about_failure(part: ChosenModule, input: LoadedInput, arguments: argparse.Namespace) -> list[Answer]:
    answers = about_failure(part.trace, arguments.function)
    for notes in (answer.explanation.notes for answer in answers if not answer.op):
        if heading := input.heading(part):
            notes[0] = f"{heading}: {notes[0]}"
        if breakdown(part.trace):
            notes.append("--line lists the patterns tried on an op; `irviz lit` writes a reproducer.")
    return answers


def _lines(trace: Trace, op: Op, explanation: Explanation, sources: Sources) -> Iterator[str]:
    yield title(op)
    yield from (f"  {line}" for line in _tries(trace, explanation.tries, sources))
    if explanation.failure:
        yield f"  {explanation.failure.message}"
    yield from (f"  {note}" for note in explanation.notes)
    if explanation.folds and (fold := sources.fold(op.name)).places:
        yield f"  Its fold, which applied at step {explanation.folds[0]:,}: {shown(str(fold))}"
    yield from (f"  {each.subject}: {each.cause} ({each.evidence})" for each in explanation.untried)
    if explanation.users:
        yield f"  {SEE_USERS}"
    for user, tries in explanation.users:
        yield f"  On its user {title(user)}"
        yield from (f"    {line}" for line in _tries(trace, tries, sources))
    if explanation.more_users:
        yield f"  {more_users_note(explanation.more_users)}"


def _tries(trace: Trace, tries: list[Try], sources: Sources) -> Iterator[str]:
    def place(attempt: Attempt, indent: str) -> list[str]:
        found = sources.nearest(attempt.pattern, attempt.op_name, attempt.reason)
        return [indent + shown(str(found))] if found.places else []

    for name, rows in groupby(rows_of(trace, tries), lambda row: row.first.pass_name):
        yield name
        for each, count, facts in rows:
            yield f"  {each.attempt.pattern}: {each.verdict}" + f" ({count:,} times)" * (count > 1)
            yield from place(each.attempt, "    ")
            for inner in each.nested:
                yield f"    {inner.pattern}, on the new {inner.op_name}: {verdict(inner)}"
                yield from place(inner, "      ")
            if facts:
                yield from (f"    {line}" for line in _facts(facts))


def _facts(facts: OpFacts) -> Iterator[str]:
    def line(role: str, value: ValueFacts, *origin: str) -> str:
        words = ", ".join(filter(None, (*origin, value.usage, value.variability)))
        return f"  {role} {value.name} ({shown(short_type(value.type))}): {words}"

    yield f"{facts.heading}:"
    yield from (line("operand", each, shown(each.origin)) for each in facts.operands)
    yield from (line("result", each) for each in facts.results)
    if facts.remark:
        yield f"  {facts.remark}"


def _search_lines(found: "OtherPasses") -> Iterator[str]:
    yield f"  {found.heading}"
    yield from (f"    {each.option}: {each.account}" for each in found.rewriters)
    yield from (f"  {caveat}" for caveat in found.caveats)
    if found.caveats:
        yield "  --json names them."
