"""Watching a context's actions and rewriters, and writing what happens as events."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter_ns
from typing import Any

from irviz.engines.embedded import abi, capi
from irviz.engines.embedded.contexts import abandon
from irviz.engines.embedded.scanner import Scanner, SeenBlock, SeenOp
from irviz.engines.embedded.stream import Stream
from irviz.engines.embedded.vetoes import Vetoes
from irviz.engines.events import APPLIED, FAILED, VETOED
from irviz.engines.naming import readable


@dataclass
class _Scope:
    """The op that a pass or a driver works on."""

    op: int
    small: bool = False


@dataclass
class _Conversion:
    depth: int
    """How many attempts were running when it began."""
    pending: list[SeenOp | SeenBlock] = field(default_factory=list)
    """Ops and blocks whose values the running attempt may have replaced."""
    undid_facts: bool = False
    """A failed attempt sent facts, which the builder drops."""


class Recorder:
    def __init__(
        self,
        module: Any,
        stream: Stream,
        vetoes: Vetoes | None = None,
        without: frozenset[str] = frozenset(),
        small_scope: int = 0,
    ) -> None:
        """`without` names the features that failed their self-test: `reasons` or `conversions`.

        A scope of up to `small_scope` ops is walked at every boundary, a larger one only around drivers.
        """
        self.pass_names: dict[str, str] = {}
        """What to call a pass instead of its argument."""
        self.pattern_names: dict[int, str] = {}
        """The user's own patterns come without names, and are told apart by their benefits."""
        self._root = capi.address_of(module.operation, "Operation")
        self._context = capi.address_of(module.context, "Context")
        self._stream = stream
        self._scanner = Scanner(stream)
        self._vetoes = vetoes or None
        self._without = without
        self._small_scope = small_scope
        self._scope = _Scope(self._root)
        self._walked: dict[int, tuple[bytes, bool]] = {}
        """Each scope's fingerprint at its last walk, and whether it was small. Any event outdates them."""
        self._conversion: _Conversion | None = None
        self._attempts = 0
        self._changes = 0
        self._last_attempt, self._last_op, self._greedy = (0, 0), 0, False
        self._in_attempt = False
        self._driver_holds_ops = False
        self._touched: dict[int, str] = {}
        """Ops still to be read, with the notification to send for each."""
        self._patterns: dict[tuple[int, int], tuple[str, int]] = {}
        callbacks: dict[str, Callable[[int, int, int], None]] = {
            "OperationInserted": self._inserted,
            "OperationModified": self._modified,
            "OperationReplaced": self._replaced,
            "OperationReplacedWithOp": self._replaced_with_op,
            "OperationErased": self._erased,
            "BlockInserted": self._block_inserted,
            "BlockErased": self._block_erased,
        }
        if "reasons" not in without:
            callbacks["MatchFailure"] = self._reason
        self._listeners = abi.Listeners(callbacks)
        self._actions = {
            abi.PATTERN_ACTION: self._attempt,
            abi.PASS_ACTION: self._pass,
            abi.ITERATION_ACTION: self._iteration,
            abi.CONVERSION_ACTION: self._convert,
        }

    def start(self) -> None:
        self._walk(force=True)
        self._stream.flush()
        self._handler = abi.register_handler(self._context, self._handle)

    def finish(self) -> None:
        self._walk(force=True)

    def _handle(self, _storage: int, function_ref: int, action: int) -> None:
        try:
            if self._touched:
                self._read_touched()
            watch = self._actions.get(abi.word(action))
            if not (watch and watch(function_ref, action)):
                abi.run(function_ref)
        except BaseException:  # ctypes would swallow it, and MLIR carry on with a rewrite skipped
            abandon(traceback.format_exc())

    # Each action returns whether it ran. One on other IR, such as a pass's own library, is not watched.

    def _pass(self, function_ref: int, action: int) -> bool:
        op = abi.action_op(action)
        argument, name = abi.pass_names(abi.action_subject(action))
        if name.endswith("OpToOpPassAdaptor") or not self._is_ours(op):
            return False
        if self._scope.small or op not in self._scanner.ops:
            self._walk()
        title = self._stream.text(self.pass_names.get(argument) or argument or readable(name))
        self._run_in(op, function_ref, "pass", title, self._identify(op))
        return True

    def _iteration(self, function_ref: int, action: int) -> bool:
        op = abi.iteration_op(action)
        if not self._is_ours(op):
            return False
        self._listeners.listen(abi.iteration_driver(function_ref) + abi.GREEDY_LISTENER)
        if self._scope.small or op not in self._scanner.ops:
            self._walk()
        self._run_in(
            self._scope.op if self._scope.small else op, function_ref, "iteration", abi.action_subject(action)
        )
        return True

    def _convert(self, function_ref: int, _action: int) -> bool:
        if "conversions" in self._without:
            return False
        self._walk()
        outer = self._conversion
        conversion = self._conversion = _Conversion(self._attempts)
        field = abi.conversion_listener_field(function_ref)
        old = self._listeners.listen(field)
        self._run_as(function_ref, "conversion")
        abi.set_word(field, old)
        self._conversion = outer
        if outer or conversion.undid_facts:
            self._scanner.distrust_orders()
        self._walk(force=conversion.undid_facts)
        self._end()
        return True

    def _run_in(self, op: int, function_ref: int, *event: object) -> None:
        outer = self._scope
        if op != outer.op:
            self._scope = _Scope(op)
        self._walk()
        self._run_as(function_ref, *event)
        self._walk(force=self._scope.small)
        self._end()
        self._scope = outer

    def _run_as(self, function_ref: int, *event: object) -> None:
        self._stream.emit(*event)
        self._stream.flush()
        outer, self._in_attempt = self._in_attempt, False
        self._last_attempt = 0, 0
        abi.run(function_ref)
        self._in_attempt, self._last_attempt = outer, (0, 0)

    def _end(self, outcome: int = APPLIED, nanoseconds: int = 0) -> None:
        self._stream.send(f'["end",{outcome},{nanoseconds}]')

    def _attempt(self, function_ref: int, action: int) -> bool:
        root, rewriter, rewriter_class, name = abi.attempt(function_ref, action)
        converting = rewriter_class == abi.CONVERSION_REWRITER
        if converting and not self._conversion:
            return False
        if self._scope.small:
            self._walk()
        if (root, rewriter) != self._last_attempt:  # a driver tries many patterns on an op in a row
            if not self._is_ours(root):
                return False
            self._last_op = self._identify(root)
            self._last_attempt = root, rewriter
            self._greedy = self._listen_to_greedy_driver(rewriter)
        known = None if self.pattern_names else self._patterns.get(name)
        pattern, pattern_text = known or self._new_pattern(name, action)
        self._stream.send(f'["try",{pattern_text},{self._last_op}]')  # now, so that a crash finds its culprit
        if self._vetoes and self._vetoes.refuse(pattern, self._last_op):
            abi.veto(function_ref)
            self._end(VETOED)
            return True
        if converting and self._conversion:
            nanoseconds = self._run_converting(function_ref, rewriter, root, self._conversion)
        else:
            nanoseconds = self._run_attempt(function_ref, 0 if self._greedy else rewriter, self._greedy)
        if self._touched:
            self._read_touched()
        if self._scope.small:
            self._walk()
        self._end(APPLIED if abi.attempt_matched(function_ref) else FAILED, nanoseconds)
        return True

    def _listen_to_greedy_driver(self, rewriter: int) -> bool:
        """The multi-op driver has no iteration action, so an attempt is the first chance to listen to it."""
        listener = abi.word(rewriter + abi.REWRITER_LISTENER)
        greedy = bool(listener) and abi.word(listener) in abi.GREEDY_DRIVERS
        if greedy:
            self._listeners.listen(listener + abi.GREEDY_LISTENER)
        return greedy

    def _run_attempt(self, function_ref: int, rewriter: int, driver_holds_ops: bool) -> int:
        """Run it, listening meanwhile to `rewriter` if that is given. Returns the nanoseconds it took."""
        field = rewriter + abi.REWRITER_LISTENER
        listener = rewriter and self._listeners.listen(field)
        outer = self._in_attempt, self._driver_holds_ops
        self._in_attempt, self._driver_holds_ops = True, driver_holds_ops
        self._attempts += 1
        start = perf_counter_ns()
        abi.run(function_ref)
        nanoseconds = perf_counter_ns() - start
        self._attempts -= 1
        self._in_attempt, self._driver_holds_ops = outer
        if rewriter:
            abi.set_word(field, listener)
        return nanoseconds

    def _run_converting(self, function_ref: int, rewriter: int, root: int, conversion: _Conversion) -> int:
        born, pending, changes = len(self._scanner.born), len(conversion.pending), self._changes
        conversion.pending.append(self._scanner.ops[root])
        nanoseconds = self._run_attempt(function_ref, rewriter, driver_holds_ops=True)
        if not abi.attempt_matched(function_ref):  # it was rolled back, and its new ops are freed
            self._touched.clear()
            self._scanner.forget_since(born)
            del conversion.pending[pending:]
            conversion.undid_facts |= self._changes != changes
        elif self._attempts == conversion.depth:
            self._read_touched()
            self._send_remappings(conversion, rewriter)
        self._last_attempt = 0, 0
        return nanoseconds

    def _new_pattern(self, name: tuple[int, int], action: int) -> tuple[str, int]:
        if self.pattern_names and (
            own := self.pattern_names.get(abi.pattern_benefit(abi.action_subject(action)))
        ):
            return own, self._stream.text(own)
        text = readable(capi.string(*name))
        self._patterns[name] = text, self._stream.text(text)
        return self._patterns[name]

    def _send_remappings(self, conversion: _Conversion, rewriter: int) -> None:
        """Ask now: at the commit, a value whose users were all converted is said to have no replacement."""
        scanner = self._scanner
        for each in dict.fromkeys(conversion.pending):
            for address, id in (each.results if isinstance(each, SeenOp) else each.arguments).items():
                if scanner.known_value(address) != id:
                    continue  # without rollback, replaced ops are freed at once
                if (new := abi.remapped_value(rewriter, address)) != address:
                    self._stream.line(f'["remapped",{id},{scanner.value(new)}]')
        conversion.pending.clear()
        scanner.send()

    def _is_ours(self, op: int) -> bool:
        return bool(op) and capi.op_is_ancestor(self._root, op)

    def _identify(self, op: int) -> int:
        known = self._scanner.ops.get(op)
        if (seen := self._scanner.op(op)) is not known:
            self._note_change()
            self._scanner.send()
        return seen.id

    def _note_change(self) -> None:
        self._changes += 1
        self._last_attempt = 0, 0
        self._walked.clear()

    def _walk(self, force: bool = False, skipped: int = 0) -> None:
        """Send what changed in the current scope, unless a conversion has the IR half done."""
        if self._conversion:
            return
        scope = self._scope
        fingerprint = abi.fingerprint(scope.op, True)
        last, scope.small = self._walked.get(scope.op, (b"", False))
        if force or fingerprint != last:
            scope.small = (
                self._scanner.walk(scope.op, skipped, thorough=force or scope.small) <= self._small_scope
            )
            self._last_attempt = 0, 0
            self._walked[scope.op] = b"" if skipped else fingerprint, scope.small

    def _read_touched(self) -> None:
        scanner = self._scanner
        for op, notification in self._touched.items():
            if notification:
                self._stream.line(f'["{notification}",{scanner.op(op).id}]')
            (scanner.note_inserted if notification == "inserted" else scanner.note_modified)(op)
        self._touched.clear()
        self._note_change()
        scanner.send()

    def _touch(self, op: int, notification: str) -> None:
        """Patterns finish an op after announcing it, so read it at the attempt's end if that is safe.

        It is safe while the driver itself holds the op: on the greedy worklist, or among a conversion's
        pending rewrites. A conversion does drop a failed fold's constants early, so leaves are read now.
        """
        if not self._is_ours(op):
            self._touched.pop(op, None)
            return
        if self._scope.small and not (self._in_attempt or self._conversion):
            if notification == "modified":  # a fold may have changed more than it says
                self._stream.line(f'["modified",{self._scanner.op(op).id}]')
                self._walk()
                self._stream.flush()
                return
            if op not in self._scanner.ops:
                self._walk(skipped=op)
        if notification == "inserted" or not self._touched.get(op):
            self._touched[op] = notification
        if not (self._in_attempt and self._driver_holds_ops):
            self._read_touched()
            self._stream.flush()
        elif self._conversion and not (capi.operand_count(op) or capi.region_count(op)):
            others, self._touched = self._touched, {op: self._touched.pop(op)}
            self._read_touched()
            self._touched = others

    @property
    def _committing(self) -> bool:
        """A conversion is replaying its rewrites: the IR is in pieces, and only the events' order counts."""
        return self._conversion is not None and self._attempts == self._conversion.depth

    # The listener's callbacks. Each op is alive for the length of the call.

    def _inserted(self, op: int, previous_block: int, _position: int) -> None:
        if self._committing:
            if known := self._scanner.ops.get(op):
                self._stream.line(f'["inserted",{known.id}]')
            elif self._is_ours(op) and not capi.operand_count(op):  # a fold's constant
                self._stream.line(f'["inserted",{self._identify(op)}]')
            return
        if self._conversion and (block := self._scanner.blocks.get(previous_block)):
            self._conversion.pending.append(block)
        self._touch(op, "inserted")

    def _modified(self, op: int, _second: int, _third: int) -> None:
        if not self._committing:
            self._touch(op, "modified")

    def _replaced_with_op(self, op: int, replacement: int, _third: int) -> None:
        self._send_replaced(op, [capi.result(replacement, i) for i in range(capi.result_count(replacement))])

    def _replaced(self, op: int, values: int, count: int) -> None:
        self._send_replaced(op, abi.value_range(values, count))

    def _send_replaced(self, op: int, values: list[int]) -> None:
        scanner = self._scanner
        if self._committing:
            if known := scanner.ops.get(op):
                self._stream.emit("replaced", known.id, list(map(scanner.known_value, values)))
        elif self._is_ours(op):
            if self._scope.small and not self._in_attempt:
                self._walk()
            self._stream.emit("replaced", scanner.op(op).id, list(map(scanner.value, values)))
            scanner.send()

    def _erased(self, op: int, _second: int, _third: int) -> None:
        self._touched.pop(op, None)
        if self._scope.small and not self._in_attempt:
            self._walk()
        if known := self._scanner.ops.get(op):
            self._stream.line(f'["erased",{known.id}]')
            self._note_change()
            self._scanner.forget(known)
            if not (self._in_attempt or self._committing):
                self._stream.flush()

    def _block_inserted(self, block: int, _region: int, _position: int) -> None:
        if not self._committing:
            self._touch(capi.block_parent(block), "")

    def _block_erased(self, block: int, _second: int, _third: int) -> None:
        if known := self._scanner.blocks.get(block):
            self._stream.line(f'["block-erased",{known.id}]')
            self._scanner.forget(known)

    def _reason(self, location: int, callback: int, closure: int) -> None:
        if self._in_attempt:
            self._stream.line(
                f'["reason",{self._stream.text(abi.failure_reason(location, callback, closure))}]'
            )
