"""`irviz why`."""

import argparse
import json
from collections.abc import Iterator
from itertools import groupby

from irviz.cli import options
from irviz.cli.answers import add_op_choice, chosen_ops, title
from irviz.cli.loading import Input
from irviz.debug.why import SEE_USERS, Explanation, Try, explain, failures, verdict, without_repeats
from irviz.errors import UsageError
from irviz.ir import Op
from irviz.trace import Attempt, Trace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    add_op_choice(parser, "which op; by default, the one that a pass failed on")
    options.add_json(parser)
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    input = Input(arguments)
    subjects = chosen_ops(input, arguments) or list(_failed_ops(input))
    if not subjects and not input.status:
        raise UsageError("no pass failed, so say which op you mean with --line", input.document.name)
    answers = [(op, explain(trace, op.id)) for trace, op in subjects]
    if arguments.json:
        print(json.dumps(_json(answers)))
    else:
        for op, explanation in answers:
            print("\n".join(_lines(op, explanation)))
    return input.status


def _failed_ops(input: Input) -> Iterator[tuple[Trace, Op]]:
    for _, trace in input.recorded():
        yield from ((trace, op) for each in failures(trace) if (op := trace.op_near(each.op, each.step)))


def _lines(op: Op, explanation: Explanation) -> Iterator[str]:
    yield title(op)
    for name, tries in groupby(without_repeats(explanation.tries), lambda each: each[0].pass_name):
        yield f"  {name}"
        for each, count in tries:
            yield f"    {each.attempt.pattern}: {each.verdict}" + f" ({count:,} times)" * (count > 1)
            for inner in each.nested:
                yield f"      {inner.pattern}, on the new {inner.op_name}: {verdict(inner)}"
    if explanation.failure:
        yield f"  {explanation.failure.message}"
    yield from (f"  {note}" for note in explanation.notes)
    if explanation.users:
        yield f"  {SEE_USERS} {'; '.join(map(title, explanation.users))}."


def _json(answers: list[tuple[Op, Explanation]]) -> dict[str, object]:
    return {
        "attempts": [_try_json(each) for _, explanation in answers for each in explanation.tries],
        "ops": [{"name": op.name, "line": op.line or None} for op, _ in answers],
        "notes": list(dict.fromkeys(note for _, explanation in answers for note in explanation.notes)),
    }


def _try_json(each: Try) -> dict[str, object]:
    nested = [_attempt_json(inner) for inner in each.nested]
    return _attempt_json(each.attempt) | {"pass": each.pass_name, "step": each.step or None, "nested": nested}


def _attempt_json(attempt: Attempt) -> dict[str, object]:
    return {
        "pattern": attempt.pattern,
        "op": attempt.op_name,
        "matched": attempt.outcome == "applied",
        "outcome": attempt.outcome,
        "reason": attempt.reason or None,
    }
