"""Growing a trace from a module's events of version 1, which don't say where a step ends."""

from enum import Enum, auto
from itertools import count

from irviz.build import events
from irviz.build.actions import OUTCOMES, OpenAction, with_reason
from irviz.build.builder import FACTS, TraceBuilder
from irviz.build.casts import FIRST_CAST_ID
from irviz.build.events import Event
from irviz.build.pattern_names import readable
from irviz.build.step_writer import StepWriter
from irviz.build.version1.conversion import Conversion, replacements
from irviz.build.version1.projection import Projection
from irviz.ir import Problem, traits
from irviz.store.database import Store
from irviz.trace import Trace
from irviz.trace.steps import END_OF_CONVERSION

_NOTIFICATIONS = frozenset({"inserted", "modified", "replaced", "erased", "block-erased"})


class Version1Builder(TraceBuilder):
    def __init__(self, store: Store, written: Trace, input_name: str) -> None:
        super().__init__(store, written, input_name=input_name)
        self._root = 0
        self._folds = Folds(self.steps)
        self._conversion: Conversion | None = None
        self._has_committed = False
        self._replaced: list[tuple[int, int]] = []
        self._cast_ids = count(FIRST_CAST_ID)

    def is_logging_directly(self) -> bool:
        return False

    def hear(self, event: Event) -> None:
        match event:
            case events.HEADER, _, engine, missing:
                self.header.engine = engine
                self.header.problems += [Problem(each, severity="warning") for each in missing]
            case events.HEADER, *_:
                raise ValueError("the header has the wrong fields")
            case "resources", text:
                self.writer.set_resources(text)
            case "diagnostic", severity, message, location:
                self.ending.hear_diagnostic(severity, message, location)
            case _ if self._conversion:
                self._hear_conversion(event, self._conversion)
            case _ if self.started:
                self._hear_rewriting(event)
            case "walk", op:
                self._root = op
            case kind, *_ if kind in FACTS:
                self.first_facts.append(event)
            case ("walked",):
                self.start(self._root)

    def running_attempt(self) -> tuple[str, int] | None:
        if self._conversion and (rewrite := self._conversion.running):
            return rewrite.pattern, rewrite.root
        return super().running_attempt()

    def _hear_rewriting(self, event: Event) -> None:
        kind, steps, attempt = event[0], self.steps, self.actions.attempt
        if kind in FACTS:
            steps.ir.apply(event)
        elif kind == "end":
            self._end_action(self.actions.open.pop(), event[1], event[2])
        elif kind in _NOTIFICATIONS and not attempt:
            self._folds.notify(event)
        elif kind == "replaced":
            self._replaced += replacements(steps.ir, event[1], event[2])
        elif kind == "erased":
            steps.ir.order.remove(event[1])
        elif kind == "block-erased":
            steps.ir.remove_block(event[1])
        elif kind == "reason" and attempt:
            attempt.reason = with_reason(attempt.reason, self.reader.texts[event[1]])
        elif kind == "walk":
            self._folds.before_walk()
        elif kind in ("try", "pass", "iteration", "conversion"):
            if attempt:  # a pattern that runs a driver of its own
                self._add_pattern_step(attempt, even_if_empty=False)
            else:
                self._folds.close()
            self.actions.begin(event)
            self._conversion = Conversion() if kind == "conversion" else None

    def _add_pattern_step(self, attempt: OpenAction, even_if_empty: bool) -> None:
        self.steps.add("pattern", attempt.name, attempt.op, self._replaced, even_if_empty=even_if_empty)
        self._replaced = []

    def _end_action(self, action: OpenAction, outcome: int, nanoseconds: int) -> None:
        writer, steps = self.writer, self.steps
        if action.kind == "try":
            after_step = writer.step_count
            if outcome == events.SUCCEEDED:
                self._add_pattern_step(action, even_if_empty=after_step == action.first_step)
            else:
                self._replaced = []
                steps.add("other", f"{action.name} changed the IR, then failed", action.op)
            self.actions.log(action, after_step, OUTCOMES[outcome], nanoseconds)
            return
        if action.kind == "conversion":
            self._settle(action)
        elif action.kind == "pass" and not self._folds.is_open and writer.step_count == action.first_step:
            steps.add("pass", action.name, action.op)
        self._folds.close()
        self.actions.end(action, events.UNKNOWN, 0)

    def _hear_conversion(self, event: Event, conversion: Conversion) -> None:
        kind = event[0]
        if kind == "try":
            self.actions.open.append(OpenAction("converting"))
            conversion.begin(readable(self.reader.texts[event[1]]), event[2])
        elif kind in ("pass", "iteration", "conversion"):
            self.actions.open.append(OpenAction("nested"))
        elif kind == "reason":
            if rewrite := conversion.running:
                rewrite.reason = with_reason(rewrite.reason, self.reader.texts[event[1]])
        elif kind == "end" and self.actions.open[-1].kind != "conversion":
            if self.actions.open.pop().kind == "converting":
                conversion.end(event[1], event[2])
        elif kind in ("walk", "end"):  # no walk comes if it changed nothing
            self._conversion = None
            self._play(conversion).undo()
            self._has_committed = conversion.committed
            self._hear_rewriting(event)
        else:
            conversion.hear(event)

    def _play(self, conversion: Conversion) -> Projection:
        projection = Projection(conversion, self.steps, self._cast_ids)
        projection.play()
        return projection

    def _settle(self, conversion: OpenAction) -> None:
        """Step from the last projection to the live IR. A failed conversion undoes it all without a word."""
        if self.steps.add("other", END_OF_CONVERSION) and not self._has_committed:
            first = conversion.first_step
            self.steps.name_if_rolled_back(first, self.writer.read().history.op_count(first))

    def keep_unfinished_work(self) -> None:
        if self._conversion:
            self._play(self._conversion)
        elif self.actions.attempt:
            super().keep_unfinished_work()
        else:
            self._folds.close()


class _Open(Enum):
    NOTHING = auto()
    CONSTANTS = auto()
    MOVING = auto()
    FOLD = auto()
    IN_PLACE = auto()
    ERASING = auto()


class Folds:
    def __init__(self, steps: StepWriter) -> None:
        self._steps = steps
        self._ir = steps.ir
        self._open = _Open.NOTHING
        self._root = 0
        self._emptied = 0
        """The op that has just lost a block."""
        self._replaced: list[tuple[int, int]] = []

    @property
    def is_open(self) -> bool:
        return self._open is not _Open.NOTHING

    def notify(self, event: Event) -> None:
        kind, subject = event[0], event[1]
        if kind == "inserted":
            now = _Open.MOVING if subject in self._steps.writer.state.ops else _Open.CONSTANTS
            if self._open not in (now, _Open.FOLD):
                self._begin(now, 0)
        elif kind == "replaced":
            if self._open is not _Open.CONSTANTS:
                self.close()
            self._open, self._root = _Open.FOLD, subject
            self._replaced = replacements(self._ir, subject, event[2])
        elif kind == "modified":
            if self._open is not _Open.FOLD:
                self._begin(_Open.IN_PLACE, subject)
        elif kind == "erased":
            self._erase(subject)
        else:
            if self._open not in (_Open.FOLD, _Open.ERASING):
                self._begin(_Open.ERASING, 0)
            self._emptied = self._ir.owner.get(subject, 0)
            self._ir.remove_block(subject)

    def before_walk(self) -> None:
        """What a walk finds belongs to a fold that is half done, but not to one that is complete."""
        if self._open is _Open.IN_PLACE and self._ir.is_touched:
            self.close()

    def close(self) -> None:
        """Make a step of whatever has happened."""
        if self._open is _Open.NOTHING and not self._ir.is_touched:  # as before nearly every attempt
            return
        open_, self._open = self._open, _Open.NOTHING
        if open_ is _Open.FOLD:
            self._steps.add("fold", "fold", self._root, self._replaced)
        elif open_ is _Open.IN_PLACE and self._steps.has_lost_block_argument(self._root):
            self._steps.add("other", "", self._root)
        elif open_ is _Open.IN_PLACE:
            self._steps.add("fold", "fold in place", self._root)
        elif open_ is _Open.ERASING:
            whole_block = self._emptied and self._emptied != self._root
            self._steps.add("dead", "dead block in" if whole_block else "dead", self._emptied or self._root)
        else:
            self._steps.add("other", "")
        self._emptied = 0

    def _begin(self, open_: _Open, root: int) -> None:
        self.close()
        self._open, self._root = open_, root

    def _erase(self, op: int) -> None:
        ir = self._ir
        if self._open is _Open.FOLD:
            ir.order.remove(op)
            if op == self._root:
                self.close()
            return
        parent = ir.ops.get(ir.parent_op(op))
        is_last = ir.order.next.get(op) not in ir.order.block_of
        # A module has no terminator, so its last op can be dead by itself.
        inside_out = is_last and parent is not None and parent.name != traits.MODULE
        if self._open is not _Open.ERASING or not (inside_out or op == self._emptied):
            self._begin(_Open.ERASING, op)
        self._root, self._emptied = op, 0
        ir.order.remove(op)
        if not inside_out:
            self.close()
