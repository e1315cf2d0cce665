"""Turning dumps into the passes and steps of one trace."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from irviz.build.logs.bodies import DumpBody
from irviz.build.logs.dump_targets import Targets, dumped_op
from irviz.build.logs.dumps import Dump
from irviz.build.matching import DumpDifference, Matcher
from irviz.ir import Module, Op, Problem, traits
from irviz.ir.symbols import is_function
from irviz.progress import Progress
from irviz.store.writer import TraceWriter
from irviz.text.reader import read_module
from irviz.trace import Finding, PassRun, unshown
from irviz.trace.steps import StepKind

NOT_DUMPED = "passes that were not dumped"
_MOST_PROBLEMS = 100
_SYMBOL = re.compile(r'@(?:"[^"]*"|[\w$.-]+)')


class Shown(NamedTuple):
    """What a dump shows."""

    op: Op
    """The op as the trace has it now, or as the dump has it if it is new."""
    difference: DumpDifference | None
    dump: Module | None = None


class Replay:
    def __init__(self, writer: TraceWriter, progress: Progress) -> None:
        self.writer, self._header = writer, writer.header
        self._progress = progress
        self._matcher = Matcher(writer.state, progress)
        self._targets = Targets(self._matcher.current)
        self._begun: dict[int | str, int] = {}
        """The runs that were not seen to end, oldest first: by their op, or by the header's words for it."""
        self._last_dump: dict[int, tuple[str, str]] = {}
        self._unchanged = _Unchanged()
        self._last: Dump | None = None
        self._enclosing: Dump | None = None
        """The coming dump of an op around the latest, once it has been looked for."""

    def add(self, dump: Dump, body: DumpBody, later: Iterable[Dump] = ()) -> None:
        """`later` are the dumps that follow, which may tell whose work this one shows."""
        if dump is self._enclosing:
            self._enclosing = None
        if not body.whole:
            self._report(dump, Problem("this dump is cut off, so it is left out", dump.line, 0, "warning"))
        elif body.text:
            if body.stray:
                message = (
                    "this line is left out of its dump. If the log was wrapped here, the dump is incomplete"
                )
                self._report(dump, Problem(message, body.stray, 0, "warning"))
            shown = self._look(dump, body)
            id = shown.difference.top if shown.difference else shown.op.id
            if dump.when == "before":
                self._begin(dump, shown, id)
            elif not self._credit_inliner(dump, shown, id, later):
                self._end(dump, shown, id)
            self._last_dump[id] = dump.when, dump.pass_name
            self._unchanged.remember(body.text, self._matcher.current, id)
        self._last = dump
        for error in dump.reported:
            message = f"{dump.pass_name} reported an error: {_plain(error)}"
            self._report(dump, Problem(message, dump.line, 0, "warning"))
        if dump.error:
            self._header.error = self._header.error or dump.error
            self._header.findings.append(Finding("failed", self.writer.step_count, dump.error))
        self.writer.note_change()
        self.writer.store.commit_if_due()

    def finish(self, crash: str = "") -> None:
        """Say how the log ended."""
        writer, header = self.writer, self._header
        last = writer.passes[-1].name if writer.passes else "its start"
        is_running = len(writer.passes) - 1 in self._begun.values()
        if crash:
            writer.fail("crash", f"the compiler crashed {'in' if is_running else 'after'} {last}: {crash}")
        elif self._last and self._last.when == "before" and self._last.reported and not header.error:
            writer.fail("failed", f"the log ends in {last}, with an error: {_plain(self._last.reported[0])}")
        elif is_running and not (writer.last_step and writer.last_step.kind == "pattern"):
            header.problems.append(unshown.of_last_pass(writer.passes[-1]))
            current = self._matcher.current
            begun = (current.find_op(key) for key in self._begun if isinstance(key, int))
            if sum(is_function(current, op) for op in begun if op) > 1:
                header.problems.append(unshown.OF_EACH_FUNCTION)

    def _look(self, dump: Dump, body: DumpBody) -> Shown:
        current = self._matcher.current
        # Most passes change nothing, and then the dump need not be read.
        known = self._unchanged.op_with(body.text)
        if known and self._last_dump.get(known) != (dump.when, dump.pass_name):
            return Shown(current.op(known), None)
        history, problems = read_module(body.text, body.line, self._progress)
        for problem in problems:
            self._report(dump, problem)
        module = Module(history)
        top = dumped_op(module)
        candidates = self._targets.candidates(current, module, top)
        if not candidates:
            return Shown(top, self._matcher.insertion(module, top), module)
        if candidates[1:]:
            self._note(
                f"the log does not say which {top.title} a dump shows, so the most similar is taken; "
                "--mlir-print-ir-module-scope leaves no doubt"
            )
        # Among namesakes, a pass visits each in turn, and the closest of the rest is the likeliest.
        waiting = [op for op in candidates if self._last_dump.get(op.id) != (dump.when, dump.pass_name)]
        options = [Shown(op, self._matcher.compare(op, module, top), module) for op in waiting or candidates]
        return min(options, key=lambda shown: len(shown.difference.delta.ops) if shown.difference else -1)

    def _begin(self, dump: Dump, shown: Shown, id: int) -> None:
        """What a dump before a pass shows is the work of passes begun earlier."""
        current = self._matcher.current
        op, difference = current.find_op(id), shown.difference
        keys: list[int | str] = []
        if dump.target:  # With module scope passes run one at a time, so the latest made the change.
            keys += list(self._begun)[-1:]
            if keys and op and difference and shown.dump:
                keys, difference = self._end_latest(keys[0], op, shown.dump, difference)
        elif op:
            keys += [id, *(each.id for each in current.ancestors(op))]
            if self._end_passes_inside(op, shown.dump) and shown.dump:
                difference = self._matcher.compare(op, shown.dump, dumped_op(shown.dump))
        if runs := [self._begun[key] for key in keys if key in self._begun]:
            self._step(difference, "pass", self._author(difference, runs[0], next(iter(runs[1:]), None)))
        elif difference:
            self._step(difference, "other", self._run(NOT_DUMPED, shown.op.title))
        self._begun.pop(dump.target or id, None)
        self._begun[dump.target or id] = self._run(dump.pass_name, dump.target or shown.op.title)

    def _end_latest(
        self, key: int | str, top: Op, dump: Module, difference: DumpDifference
    ) -> tuple[list[int | str], DumpDifference | None]:
        """A pass may change only its own op. Returns the passes around that op, and what is left for them."""
        current = self._matcher.current
        olds, news = ([op for op in each.walk() if op.symbol and op.title == key] for each in (current, dump))
        if len(olds) != 1 or len(news) != 1 or olds[0].id == top.id:
            return [key], difference
        around: list[int | str] = [
            name for op in current.ancestors(olds[0]) for name in (op.title, op.id) if name in self._begun
        ]
        around = sorted(around, key=self._begun.__getitem__)[-1:]
        own = self._matcher.compare(olds[0], dump, news[0])
        run = self._author(own, self._begun[key], self._begun[around[0]] if around else None)
        if not own or run != self._begun[key]:
            return around, difference
        self._step(own, "pass", run)
        return around, self._matcher.compare(top, dump, dumped_op(dump))

    def _end_passes_inside(self, op: Op, dump: Module | None) -> bool:
        """Give each function's change to the last pass begun on it. Says whether there was any."""
        current, steps = self._matcher.current, self.writer.step_count
        if is_function(current, op):
            return False
        begun = (current.find_op(key) for key in self._begun if isinstance(key, int))
        inner = [each for each in begun if each and op in current.ancestors(each)]
        dumped = {each.title: each for each in dump.walk() if each.symbol} if inner and dump else {}
        for each in inner:
            run, now = self._begun.pop(each.id), self._matcher.current.find_op(each.id)
            if now and dump and each.title in dumped:
                difference = self._matcher.compare(now, dump, dumped[each.title])
                self._step(difference, "pass", self._author(difference, run, self._begun.get(op.id)))
        return self.writer.step_count > steps

    def _author(self, difference: DumpDifference | None, run: int, outer: int | None) -> int:
        """`run`, or the inliner around it: that runs passes on a function and then inlines into it."""
        passes = self.writer.passes
        inlines = outer is not None and "inlin" in passes[outer].name.lower()
        if difference and outer is not None and inlines and _drops_a_call(self._matcher.current, difference):
            self._note(
                f"a step of {passes[outer].name} includes what {passes[run].name} did just before it: "
                "the log has no dump between them"
            )
            return outer
        return run

    def _credit_inliner(self, dump: Dump, shown: Shown, id: int, later: Iterable[Dump]) -> bool:
        """With no dumps before passes, inlining is first seen after a pass that the inliner runs."""
        current = self._matcher.current
        if dump.pattern or (dump.target or id) in self._begun or not shown.difference:
            return False
        if not _drops_a_call(current, shown.difference):
            return False
        named = (op for op in current.walk() if op.title == dump.target)
        function = next(named, None) if dump.target else current.find_op(id)
        if not (function and is_function(current, function)):
            return False
        around = {op.name: op for op in reversed(list(current.ancestors(function)))}
        outer = self._enclosing = self._enclosing or next(
            (each for each in later if _dumped_name(each) in around), None
        )
        if not (outer and outer.when == "after" and "inlin" in outer.pass_name.lower()):
            return False
        holder = around.get(_dumped_name(outer), current.root)
        key = outer.target or holder.id
        if (run := self._begun.get(key)) is None:
            run = self._run(outer.pass_name, outer.target or holder.title)
        self._begun[key] = self._step(shown.difference, "pass", run)
        self._note(
            f"a call that is gone after {dump.pass_name} is taken to be the work of {outer.pass_name}, whose "
            f"step includes what {dump.pass_name} did: the log has no dump between them"
        )
        return True

    def _end(self, dump: Dump, shown: Shown, id: int) -> None:
        run = self._begun.pop(dump.target or id, None)
        if run is None or self.writer.passes[run].name != dump.pass_name:
            run = self._run(dump.pass_name, dump.target or shown.op.title)
        root = self._changed_op_named(dump.root, shown.difference)
        run = self._step(shown.difference, "pattern" if dump.pattern else "pass", run, dump.pattern, root)
        if dump.pattern:
            self._begun[id] = run

    def _changed_op_named(self, name: str, difference: DumpDifference | None) -> int:
        """The likeliest root of a pattern: erased rather than changed, and outermost. 0 if none fits."""
        current, changed = self._matcher.current, difference.delta.ops if name and difference else {}
        named = [op for op in map(current.find_op, changed) if op and op.name == name]
        root = min(named, key=lambda op: (bool(changed[op.id]), len([*current.ancestors(op)])), default=None)
        return root.id if root else 0

    def _run(self, name: str, target: str) -> int:
        self.writer.passes.append(PassRun(name, target, self.writer.step_count))
        return len(self.writer.passes) - 1

    def _step(
        self, difference: DumpDifference | None, kind: StepKind, run: int, name: str = "", root: int = 0
    ) -> int:
        """Returns the step's run: a run that others have interrupted goes on as a new one."""
        if difference:
            pass_name, target = self.writer.passes[run][:2]
            if self.writer.last_step and self.writer.last_step.pass_run > run:
                run = self._run(pass_name, target)
            difference.add_to(self.writer, kind, run, name or pass_name, root)
            self._targets.note(filter(None, difference.delta.ops.values()))
            self._unchanged.forget(self._matcher.current, difference.top)
        return run

    def _note(self, message: str) -> None:
        if (note := Problem(message, severity="note")) not in self._header.problems:
            self._header.problems.append(note)

    def _report(self, dump: Dump, problem: Problem) -> None:
        if dump.file != self.writer.source.file:
            place = f"{dump.file}:{problem.line}"
            problem = Problem(f"in {place}: {problem.message}", severity=problem.severity)
        if len(self._header.problems) < _MOST_PROBLEMS and problem not in self._header.problems:
            self._header.problems.append(problem)


def _plain(error: str) -> str:
    return error.replace("error: ", "", 1).removeprefix("<unknown>:0: ")


def _dumped_name(dump: Dump) -> str:
    """The name of the op that the dump's pass ran on."""
    name = re.split(r'[ "]', (dump.target or dump.read().head).lstrip('"'), maxsplit=1)[0]
    return traits.MODULE if name == "module" else name


def _drops_a_call(before: Module, difference: DumpDifference) -> bool:
    """Whether a call goes, and nothing that comes in its place names the callee."""
    changed = difference.delta.ops
    calls = (op for op in map(before.find_op, changed) if op and op.name in traits.CALL)
    callees = {name for op in calls for name in _SYMBOL.findall("".join(op.text or ()))}
    # The inliner empties a callee that it has no more use for, so a definition doesn't count.
    users = (op for op in changed.values() if op and not op.symbol)
    return not callees <= {name for op in users for name in _SYMBOL.findall("".join(op.text or ()))}


class _Unchanged:
    """The last dump of each op, for as long as that op stays as it was."""

    def __init__(self) -> None:
        self._texts: dict[int, str] = {}
        self._ops: dict[str, int] = {}
        self._holders: set[int] = set()

    def op_with(self, text: str) -> int:
        return self._ops.get(text, 0)

    def remember(self, text: str, module: Module, id: int) -> None:
        self._ops.pop(self._texts.get(id, ""), None)
        self._texts[id], self._ops[text] = text, id
        self._holders.update(op.id for op in module.ancestors(module.op(id)))

    def forget(self, module: Module, changed: int) -> None:
        around = [changed, *(op.id for op in module.ancestors(module.op(changed)))]
        for id in list(self._texts) if changed in self._holders else around:
            self._ops.pop(self._texts.pop(id, ""), None)
