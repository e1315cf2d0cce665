"""The step at which two runs part."""

import re
from collections.abc import Callable, Iterator
from itertools import zip_longest

from irviz.analysis.function_scope import ops_in, steps_in
from irviz.ir import Block, Op
from irviz.progress import Progress
from irviz.trace import StepSummary, Trace

_STRING_OR_NAME = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|[%^][\w$.-]+')


def parting_steps(
    one: Trace, other: Trace, function: str | None, same_ir: Callable[[int, int], bool], progress: Progress
) -> tuple[int, int] | None:
    """The step's number in each run, which for a run that has ended is one more than its last.

    Steps that make the same edits to the same IR need no further look. Other edits may still give the
    same IR, and the slower `same_ir` judges that, given a step of each run.
    """
    left, right = _Run(one, function), _Run(other, function)
    in_step = left.renumber(0) == right.renumber(0)
    for a, b in zip_longest(left.steps(), right.steps()):
        progress.check()
        numbers = a.number if a else len(one.steps) + 1, b.number if b else len(other.steps) + 1
        if not (a and b) or left.subject(a) != right.subject(b):
            return numbers
        if not (in_step and left.edits(a) == right.edits(b)):
            if in_step := left.renumber(a.number) == right.renumber(b.number):
                continue
            if not same_ir(*numbers):
                return numbers
            right.spell_as(left, b.number, a.number)
            in_step = left.renumber(a.number) == right.renumber(b.number)
    return None


def same_records(one: Trace, other: Trace, steps: tuple[int, int], function: str | None) -> bool:
    """Quick, and enough to know that the IR is the same. Two compilers may also spell the same IR apart."""
    if not (one.exact and other.exact):  # a dump's text may use aliases, which each dump defines anew
        return False
    return _Run(one, function).renumber(steps[0]) == _Run(other, function).renumber(steps[1])


class _Run:
    """Each run has ids of its own, so they are replaced by numbers given in the order they are met."""

    def __init__(self, trace: Trace, function: str | None) -> None:
        self._trace, self._function = trace, function
        self._numbers = {0: 0}
        self._spellings: dict[tuple[object, ...], tuple[object, ...]] = {}

    def spell_as(self, other: "_Run", step: int, other_step: int) -> None:
        """These steps leave the same IR, so what differs in their ops is only how each compiler spells it.

        Otherwise one op with a newer spelling would have the compilers print every step.
        """
        own, others = self._ops(step), other._ops(other_step)
        if len(own) == len(others):
            self._spellings.update(zip(map(self._form, own), map(other._form, others), strict=True))

    def renumber(self, step: int) -> list[object]:
        """Start afresh from the IR after this step. Returns that IR in the new numbers."""
        module, self._numbers = self._trace.at(step), {0: 0}
        return [(self._op(op), *map(self._block, module.blocks_of(op))) for op in self._ops(step)]

    def subject(self, step: StepSummary) -> tuple[object, ...]:
        root = self._trace.op_near(step.root, step.number)
        is_rewrite = step.kind in ("pattern", "fold", "dead")
        # The name of what a driver does between rewrites is irviz's own, so only the IR counts there.
        name = "" if step.kind == "other" else step.name
        return step.kind, name, root and is_rewrite and (root.name, self._numbers.get(root.id))

    def steps(self) -> Iterator[StepSummary]:
        """Versions of MLIR differ in when they put a constant back in its place, or merge locations."""
        return (step for step in steps_in(self._trace, self._function) if not self._is_idle(step))

    def _is_idle(self, step: StepSummary) -> bool:
        if step.kind != "other" or any(step.counts[:3]):
            return False
        history, number = self._trace.history, step.number
        links = history.touched(number - 1, number).links
        return all(history.link(id, number - 1) == history.link(id, number) for id in links)

    def edits(self, step: StepSummary) -> tuple[object, ...]:
        module, number = self._trace.at(step.number), self._number
        ops, blocks, links = module.history.touched(step.number - 1, step.number)
        return (
            {number(id): (op := module.find_op(id)) and self._op(op) for id in ops},
            {number(id): (block := module.find_block(id)) and self._block(block) for id in blocks},
            {number(id): number(module.history.link(id, step.number)) for id in links},
        )

    def _number(self, id: int) -> int:
        return self._numbers.setdefault(id, len(self._numbers))

    def _ops(self, step: int) -> list[Op]:
        return list(ops_in(self._trace.at(step), self._function))

    def _op(self, op: Op) -> tuple[object, ...]:
        ids = [(op.id, op.parent), op.operands, op.successors, *op.regions, [each.id for each in op.results]]
        form = self._form(op)
        return self._spellings.get(form, form), [list(map(self._number, each)) for each in ids]

    def _form(self, op: Op) -> tuple[object, ...]:
        # In a dump, much of what an op means is only in its text, such as a loop's bounds.
        text = () if self._trace.exact else (_STRING_OR_NAME.sub(r"\1", each) for each in op.text or ())
        return op.name, op.properties, op.attributes, tuple(text), tuple(each.type for each in op.results)

    def _block(self, block: Block) -> tuple[object, ...]:
        return self._number(block.id), *((self._number(each.id), each.type) for each in block.arguments)
