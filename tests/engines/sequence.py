"""The oracle for a whole trace: its states, identities and attributions must be the witness's, in order."""

import difflib
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from irviz.build.pattern_names import readable
from irviz.engines.pattern_sources import INTERPRETER
from irviz.trace.steps import END_OF_CONVERSION, ROLLBACK
from tests.engines.witness import Checkpoint, printed

CAST = "builtin.unrealized_conversion_cast"
LARGEST_EXACT = 6000

_BEGINNINGS = ("pass", "iteration", "conversion", "transform", "attempt", "convert", "fold")
_ENDS = ("end", "in-place")


class Objection(AssertionError):
    """The trace is not what the compiler did."""


@dataclass
class Action:
    begin: Checkpoint
    steps_before: int
    pass_run: int
    stands: bool
    """It succeeded, and no rollback undid it."""
    has_returned: bool = False


def check_sequence(trace, checkpoints):
    _Comparison(trace, checkpoints).run()


class _Comparison:
    def __init__(self, trace, checkpoints):
        self.trace, self.checkpoints = trace, checkpoints
        self.state = lru_cache(8)(lambda number: printed(trace.at(number)))
        self.done = 0
        """How many steps are accounted for."""
        self.matched = None
        """The witness's state that is equal to that of step `done`."""
        self.is_lost = False
        """The trace is in a run of steps that don't claim to be exact."""
        self.ids, self.addresses = {}, {}
        self.actions, self.passes, self.attempts = [], [], []
        self.folded = 0
        """The op that the driver has just offered to its fold hook."""
        self.unexplained = set()
        """Ops that a greedy driver erased by itself, and no fold or dead step has lost yet."""

    def run(self):
        outcomes = _outcomes(self.checkpoints)
        self.require(self.checkpoints and self.is_at(0, self.checkpoints[0].state), "is not the input",
                     self.checkpoints[0].state if self.checkpoints else None, 0)  # fmt: skip
        for index, point in enumerate(self.checkpoints):
            if point.event == "return":
                self.follow_projection(point)
            elif point.state:
                self.follow(point)
            self.keep_actions(point, outcomes.get(index))
        self.require(self.done == len(self.trace.steps), "comes after the compiler's last change")
        self.check_logs()

    def require(self, holds, complaint, state=None, number=None):
        if holds:
            return
        number = self.done + 1 if number is None else number
        exists = number <= len(self.trace.steps)
        message = f"step {number} ({self.trace.caption(number) if exists else 'missing'}) {complaint}"
        if state:
            ours = self.state(min(number, len(self.trace.steps))).text
            lines = difflib.unified_diff(
                ours.split("\n"), state.text.split("\n"), "trace", "MLIR", lineterm=""
            )
            message += "".join(f"\n{line[:400]}" for line in islice(lines, 40)) or "\nonly in identities"
        raise Objection(message)

    # ---- States and identities

    def is_at(self, number, state):
        if number > len(self.trace.steps):
            return False
        ours = self.state(number)
        return ours.text == state.text and self.pair(ours.ops, state.ops)

    def pair(self, ids, addresses):
        """Whether these are the same ops, given all earlier pairs. If so, they are paired for good."""
        pairs = list(zip(ids, addresses, strict=True))
        if any(self.ids.get(at, id) != id or self.addresses.get(id, at) != at for id, at in pairs):
            return False
        self.addresses.update(pairs)
        self.ids.update(zip(addresses, ids, strict=True))
        return True

    def upcoming(self, ahead=1):
        return self.trace.step(self.done + ahead) if self.done + ahead <= len(self.trace.steps) else None

    def accept(self):
        step = self.upcoming()
        if self.actions:
            self.require(step.pass_run == self.actions[-1].pass_run, "is put down to the wrong pass")
        self.done += 1

    # ---- What the compiler is doing

    def innermost(self):
        return self.actions[-1].begin.event if self.actions else ""

    def keep_actions(self, point, succeeded):
        outer = self.actions[-1] if self.actions else None
        if point.event in _BEGINNINGS:
            pass_run = outer.pass_run if outer else -1
            if point.event == "pass" and not any(w in point.name for w in ("Adaptor", "preload-library")):
                self.passes.append(point)
                pass_run = len(self.passes) - 1
            is_undone = outer and outer.begin.event == "convert" and not outer.stands
            self.actions.append(Action(point, self.done, pass_run, succeeded and not is_undone))
            if point.event in ("attempt", "convert"):
                self.attempts.append(self.actions[-1])
            self.folded = point.op if point.event == "fold" else 0
        elif point.event in _ENDS:
            self.actions.pop()
        if point.event == "erase" and self.innermost() == "iteration" and point.op in self.ids:
            self.unexplained.add(self.ids[point.op])

    def must_be_shown(self, point):
        """Elsewhere the IR may be in the middle of one change: a builder's, or the erasure of nested ops."""
        if point.event == "fold":
            return self.innermost() == "iteration"
        if self.innermost() == "fold":
            return point.event == "in-place" and self.actions[-2].begin.event == "iteration"
        if point.event == "convert":  # where conversions are not announced, this one may have folded ops
            return False
        return point.event != "erase"

    def is_rewrite_claimed(self, point):
        """A pattern or a fold that says it succeeded makes a step, even if nothing changed."""
        if point.event not in _ENDS or not point.succeeded or self.actions[-1].steps_before != self.done:
            return False
        return self.innermost() == "attempt" or (point.event == "in-place" and self.must_be_shown(point))

    # ---- Live states

    def follow(self, point):
        if self.is_lost:
            return self.find_way_back(point)
        # A commit may only put real casts in the place of a projection's, which reads the same.
        is_commit = self.upcoming() and self.upcoming().name == END_OF_CONVERSION
        is_due = is_commit or self.is_rewrite_claimed(point)
        if not is_due and (point.state is self.matched or self.is_at(self.done, point.state)):
            self.matched = point.state
            return None
        if self.innermost() == "fold" and point.event == "end" and point.succeeded:
            return None  # the driver has yet to replace the op
        ahead = 1
        while self.upcoming(ahead) and not self.is_at(self.done + ahead, point.state):
            if not self.upcoming(ahead).exact:
                size = len(self.state(self.done).ops)
                self.require(size > LARGEST_EXACT, f"is not exact, in a module of {size} ops")
                self.is_lost = True
                return None
            if not self.may_be_unseen(self.upcoming(ahead)):
                break
            ahead += 1
        if not self.is_at(self.done + ahead, point.state):
            complaint = f"is not the IR at the witness's '{point.event}' within '{self.innermost()}'"
            return self.require(not self.must_be_shown(point), complaint, point.state, self.done + ahead)
        for _ in range(ahead - 1):
            self.explain_unseen(self.upcoming())
            self.accept()
        self.check_cause(self.upcoming(), point)
        self.accept()
        self.matched = point.state
        return None

    def find_way_back(self, point):
        later = (step for step in self.trace.steps[self.done :] if not step.exact)
        number = next(later).number
        while number <= len(self.trace.steps) and not self.trace.step(number).exact:
            number += 1
        if number > len(self.trace.steps):
            self.done, self.is_lost = number - 1, self.actions[1:] or point.event != "end"
        elif self.is_at(number, point.state):
            self.done, self.is_lost, self.matched = number, False, point.state

    def may_be_unseen(self, step):
        """The witness has no checkpoint just before an erasure, or within the simplification of regions."""
        if step.projected:
            return step.kind == "fold"
        return step.kind in ("other", "pass") and self.innermost() != "attempt"

    def explain_unseen(self, step):
        following = self.upcoming(2)
        if step.projected:
            self.check_projection(step)
        elif step.name == "block argument replaced":
            self.require(step.root in step.changes.modified, "leaves its root alone")
            self.require(self.innermost() == "iteration", "is outside the greedy driver")
        else:  # what follows is checked to be a plain removal or rewiring, which leaves this state no freedom
            is_determined = following.kind in ("dead", "fold") or following.name == "block argument replaced"
            self.require(is_determined, "shows IR that the witness never saw")
            self.check_silent_change(step)

    def check_cause(self, step, point):
        action = self.actions[-1]
        self.require(not step.projected or step.kind == "fold", "claims to be a projection")
        if action.begin.event == "attempt":
            self.check_attempt(step, action, point.succeeded or point.event != "end")
        elif step.kind == "fold":
            self.check_fold(step, point)
        elif step.kind == "dead":
            self.check_dead(step, point)
        else:
            self.require(point.event != "in-place" or not self.must_be_shown(point), "was a fold")
            self.check_silent_change(step)

    def check_attempt(self, step, action, succeeded):
        name = readable(action.begin.name) if action.begin.name else step.name
        expected = ("pattern", name) if succeeded else ("other", f"{name} changed the IR, then failed")
        self.require((step.kind, step.name) == expected, f"should be {expected}")
        self.require(step.root == self.ids.get(action.begin.op), "has the wrong root")

    def nest(self, step):
        before = self.trace.at(step.number - 1)
        self.require(before.find_op(step.root), "has no root")
        return {op.id for op in before.walk(before.op(step.root))}

    def check_fold(self, step, point):
        if point.event == "commit" or self.innermost() == "conversion" or step.projected:
            return
        nest, root = self.nest(step), self.trace.at(step.number - 1).op(step.root)
        is_merged_constant = (
            not root.operands and not step.changes.inserted and step.root in step.changes.erased
        )
        self.require(self.ids.get(self.folded) == step.root or is_merged_constant, "has the wrong root")
        if step.root in step.changes.erased:
            self.require(step.name == "fold", "replaces its root")
            is_alone = (point.event, self.ids.get(point.op)) == ("erase", step.root)
            self.require(is_alone or self.innermost() != "iteration", "holds more than its fold")
        else:
            self.require(step.name == "fold in place", "keeps its root")
        self.unexplained -= nest

    def check_dead(self, step, point):
        before, after = self.trace.at(step.number - 1), self.trace.at(step.number)
        nest, changes = self.nest(step), step.changes
        self.require(point.event == "erase", "ends where nothing was erased")
        if step.name == "dead":
            self.require(self.ids.get(point.op) == step.root, "has the wrong root")
            self.require(set(changes.erased) == nest, "does not remove just its root")
            self.require(not (changes.inserted or changes.modified or changes.moved), "changes other ops")
            self.require(self.ids.get(self.folded) != step.root or not step.replaced, "was a fold")
        else:
            self.require(step.name == "dead block in", "has an unknown name")
            lost = [
                id for region in before.op(step.root).regions for id in region if not after.find_block(id)
            ]
            self.require(lost and set(changes.erased) < nest, "removes no block of its root")
        self.unexplained -= set(changes.erased)

    def check_silent_change(self, step):
        action = self.actions[-1]
        self.require(step.kind in ("pass", "other"), f"is a {step.kind}, but none ran")
        hidden = self.unexplained.intersection(step.changes.erased)
        self.require(not hidden, "hides ops that the driver folded or found dead")
        before = self.trace.at(step.number - 1)
        self.require(self.state(step.number) != self.state(step.number - 1), "changes nothing")
        makers = [each.begin for each in self.actions if each.begin.event in ("pass", "transform")]
        if step.name.startswith("constants "):
            moved = (before.op(id) for id in (*step.changes.erased, *step.changes.moved))
            self.require(not (step.changes.inserted or any(op.operands for op in moved)), "is more than that")
        elif step.name == "locations changed":
            self.require(not any(step.changes), "is more than that")
        elif step.name in (END_OF_CONVERSION, ROLLBACK):
            self.require(self.trace.step(step.number - 1).projected, "follows no projection")
        elif step.name != "block argument replaced":
            names = (makers[-1].name, self.trace.passes[action.pass_run].name)
            self.require(step.name in names, f"should be named {makers[-1].name}")
        is_whole_pass = step.kind == "pass" and makers[-1].event == "pass"
        roots = [self.ids[makers[-1].op]] if is_whole_pass else [0, *step.changes.modified]
        self.require(step.root in roots, "has the wrong root")

    # ---- Conversions

    def follow_projection(self, point):
        """A conversion's pattern has returned, and its new ops are yet to be legalized."""
        action = self.actions[-1]
        action.has_returned = True
        if not all(each.has_returned for each in self.actions if each.begin.event == "convert"):
            return  # it ran inside another pattern, whose step it is part of
        if not action.stands:
            return
        while (step := self.upcoming()) and step.kind == "fold":
            self.check_projection(step)
            self.accept()
        self.require(step and step.projected, f"should be a projection of {action.begin.name}")
        self.check_projection(step)
        ours = [(op.id, op.name) for op in self.trace.at(step.number).walk() if op.name != CAST]
        theirs = [
            each for each in zip(point.state.ops, point.state.text.split(), strict=True) if each[1] != CAST
        ]
        names = [[name for _, name in each] for each in (ours, theirs)]
        self.require(names[0] == names[1], f"has other ops than those left:\n{names[0]}\n{names[1]}")
        self.require(
            self.pair([id for id, _ in ours], [at for at, _ in theirs]), "mistakes one op for another"
        )
        if action.begin.op not in self.ids:
            self.pair([step.root], [action.begin.op])
        self.check_attempt(step, action, succeeded=True)
        self.accept()
        self.matched = None

    def check_projection(self, step):
        fault = unusable_value(self.trace.at(step.number))
        # An input with graph regions has such uses from the start.
        self.require(not fault or unusable_value(self.trace.at(0)), f"has {fault}")

    # ---- Passes and attempts

    def check_logs(self):
        names = [run.name for run in self.trace.passes]
        if self.trace.recipe and self.trace.recipe.patterns:  # their pass is named after them
            names[0] = INTERPRETER
        if names != [point.name for point in self.passes]:
            raise Objection(f"the passes were {[point.name for point in self.passes]}, not {names}")
        if len(self.trace.attempts) != len(self.attempts):
            raise Objection(f"there were {len(self.attempts)} attempts, not {len(self.trace.attempts)}")
        for ours, action in zip(self.trace.attempts, self.attempts, strict=True):
            begin = action.begin
            name = readable(begin.name) if begin.name else ours.pattern
            theirs = name, self.ids.get(begin.op, ours.op), action.stands, action.pass_run
            if (ours.pattern, ours.op, ours.outcome == "applied", ours.pass_run) != theirs:
                raise Objection(f"{ours} should have the pattern, op, success and pass {theirs}")


def _outcomes(checkpoints):
    """Whether each action will succeed, by the index of its beginning."""
    outcomes, begun = {}, []
    for index, point in enumerate(checkpoints):
        if point.event in _BEGINNINGS:
            begun.append(index)
        elif point.event in _ENDS:
            outcomes[begun.pop()] = point.succeeded
    return outcomes


def unusable_value(module):
    """A use of a value that is undefined or does not dominate it, in words; or nothing."""
    ops = list(module.walk())
    position = {op.id: index for index, op in enumerate(ops)}
    for op in ops:
        for id in op.operands:
            if not (value := module.find_value(id)):
                return f"an undefined value in {op.name}"
            definer = module.find_op(value.owner)
            home = definer.parent if definer else value.owner
            holder = module.op(module.block(home).parent)
            region = next(each for each in holder.regions if home in each)
            user = next((each for each in (op, *module.ancestors(op)) if each.parent in region), None)
            if not user:
                return f"{value.name} used by {op.name} outside its region"
            if user.parent == home:
                is_late = definer and position[definer.id] >= position[user.id]
                if is_late and holder.name != "builtin.module":
                    return f"{value.name} used by {op.name} before its definition"
            elif user.parent in _reached(module, region[0], avoiding=home):
                return f"{value.name} used by {op.name} in a block that it does not dominate"
    return ""


def _reached(module, entry, avoiding):
    reached, pending = set(), [entry]
    while pending:
        if (block := pending.pop()) != avoiding and block not in reached:
            reached.add(block)
            pending += [successor for op in module.ops_in(block) for successor in op.successors]
    return reached
