"""Watching a context's actions: passes, greedy iterations, conversions and pattern attempts."""

import traceback
from time import perf_counter_ns
from typing import Any

from irviz.engines.embedded import abi, capi
from irviz.engines.embedded.contexts import abandon
from irviz.engines.embedded.memory import BYTES, set_word, word
from irviz.engines.embedded.observer import Observer, OpenConversion, Scope
from irviz.engines.embedded.scanner import SeenOp
from irviz.engines.embedded.stream import Stream
from irviz.engines.embedded.vetoes import Vetoes
from irviz.engines.events import APPLIED, FAILED, VETOED
from irviz.engines.naming import readable

_TRY, _END = b'["try",%d,%d]\n', b'["end",%d,%d]\n'


class Recorder:
    def __init__(
        self,
        module: Any,
        stream: Stream,
        vetoes: Vetoes | None = None,
        without: frozenset[str] = frozenset(),
        small_scope: int = 0,
    ) -> None:
        """`without` names the features that failed their self-test: `reasons` or `conversions`."""
        self.pass_names: dict[str, str] = {}
        """What to call a pass instead of its argument."""
        self.pattern_names: dict[int, str] = {}
        """The user's own patterns come without names, and are told apart by their benefits."""
        self._context = capi.address_of(module.context, "Context")
        self._stream = stream
        self._observer = Observer(module, stream, small_scope, "reasons" not in without)
        self._vetoes = vetoes or None
        self._without = without
        self._subject: tuple[int, bool, OpenConversion | None] = 0, False, None
        """Of `observer.last_attempt`: the op's id, whether the driver is greedy, and its conversion."""
        self._patterns: dict[tuple[int, ...], tuple[str, int]] = {}
        self._actions = {
            abi.PATTERN_ACTION: self._attempt,
            abi.PASS_ACTION: self._pass,
            abi.ITERATION_ACTION: self._iteration,
            abi.CONVERSION_ACTION: self._convert,
        }

    def start(self) -> None:
        self._observer.walk(force=True)
        self._stream.flush()
        self._handler = abi.register_handler(self._context, self._handle)

    def finish(self) -> None:
        self._observer.walk(force=True)

    def _handle(self, _storage: int, function_ref: int, action: int) -> None:
        try:
            if self._observer.touched:
                self._observer.read_touched()
            watch = self._actions.get(word(action))
            if not (watch and watch(function_ref, action)):
                abi.run(function_ref)
        except BaseException:  # ctypes would swallow it, and MLIR carry on with a rewrite skipped
            abandon(traceback.format_exc())

    # Each action returns whether it ran. One on other IR, such as a pass's own library, is not watched.

    def _pass(self, function_ref: int, action: int) -> bool:
        observer = self._observer
        op = abi.action_op(action)
        argument, name = abi.pass_names(abi.action_subject(action))
        if name.endswith("OpToOpPassAdaptor") or not observer.is_ours(op):
            return False
        if observer.scope.small or op not in observer.scanner.ops:
            observer.walk()
        title = self._stream.text(self.pass_names.get(argument) or argument or readable(name))
        self._run_in(op, function_ref, "pass", title, observer.identify(op))
        return True

    def _iteration(self, function_ref: int, action: int) -> bool:
        observer = self._observer
        op = abi.iteration_op(action)
        if not observer.is_ours(op):
            return False
        observer.listeners.listen(abi.iteration_driver(function_ref) + abi.GREEDY_LISTENER)
        if observer.scope.small or op not in observer.scanner.ops:
            observer.walk()
        self._run_in(
            observer.scope.op if observer.scope.small else op,
            function_ref,
            "iteration",
            abi.action_subject(action),
        )
        return True

    def _convert(self, function_ref: int, _action: int) -> bool:
        observer = self._observer
        if "conversions" in self._without:
            return False
        observer.walk()
        outer = observer.conversion
        conversion = observer.conversion = OpenConversion(observer.attempts)
        field = abi.conversion_listener_field(function_ref)
        old = observer.listeners.listen(field)
        self._run_as(function_ref, "conversion")
        set_word(field, old)
        observer.conversion = outer
        if outer or conversion.undid_facts:
            observer.scanner.distrust_orders()
        observer.walk(force=conversion.undid_facts)
        self._end()
        return True

    def _run_in(self, op: int, function_ref: int, *event: object) -> None:
        observer = self._observer
        outer = observer.scope
        if op != outer.op:
            observer.scope = Scope(op)
        observer.walk()
        self._run_as(function_ref, *event)
        observer.walk(force=observer.scope.small)
        self._end()
        observer.scope = outer

    def _run_as(self, function_ref: int, *event: object) -> None:
        observer = self._observer
        self._stream.emit(*event)
        self._stream.flush()
        outer, observer.in_attempt = observer.in_attempt, False
        observer.last_attempt = 0, 0
        abi.run(function_ref)
        observer.in_attempt, observer.last_attempt = outer, (0, 0)

    def _end(self, outcome: int = APPLIED) -> None:
        self._stream.send(_END % (outcome, 0))

    def _attempt(self, function_ref: int, action: int) -> bool:
        observer, stream = self._observer, self._stream
        root, rewriter, name, matched, run, closure = abi.attempt(function_ref, action)
        # A driver tries many patterns on an op in a row.
        is_as_before = (root, rewriter) == observer.last_attempt and not observer.scope.small
        if not (is_as_before or self._turn_to(root, rewriter)):
            return False
        op, greedy, conversion = self._subject
        known = None if self.pattern_names else self._patterns.get(name)
        pattern, pattern_text = known or self._new_pattern(name, action)
        stream.send(_TRY % (pattern_text, op))  # now, so that a crash finds its culprit
        if self._vetoes and self._vetoes.refuse(pattern, op):
            abi.veto(function_ref)
            self._end(VETOED)
            return True

        if conversion:
            mark = len(observer.scanner.born), len(conversion.pending), observer.changes
            conversion.pending.append(observer.scanner.ops[root])
        if not greedy:
            listener = observer.listeners.listen(rewriter + abi.REWRITER_LISTENER)
        outer = observer.in_attempt, observer.driver_holds_ops
        observer.in_attempt, observer.driver_holds_ops = True, greedy or conversion is not None
        observer.attempts += 1
        start = perf_counter_ns()
        run(closure)
        nanoseconds = perf_counter_ns() - start
        observer.attempts -= 1
        observer.in_attempt, observer.driver_holds_ops = outer
        if not greedy:
            set_word(rewriter + abi.REWRITER_LISTENER, listener)

        outcome = APPLIED if BYTES[matched] else FAILED
        if conversion:
            self._settle(conversion, outcome, rewriter, *mark)
        if observer.touched:
            observer.read_touched()
        if observer.scope.small:
            observer.walk()
        stream.send(_END % (outcome, nanoseconds))
        return True

    def _turn_to(self, root: int, rewriter: int) -> bool:
        """Find out what is being tried and by whom. False if that is not to be watched."""
        observer = self._observer
        converting = word(rewriter) == abi.CONVERSION_REWRITER
        if (converting and not observer.conversion) or not observer.is_ours(root):
            return False
        if observer.scope.small:
            observer.walk()
        greedy = not converting and self._listen_to_greedy_driver(rewriter)
        self._subject = observer.identify(root), greedy, observer.conversion if converting else None
        observer.last_attempt = root, rewriter
        return True

    def _listen_to_greedy_driver(self, rewriter: int) -> bool:
        """The multi-op driver has no iteration action, so an attempt is the first chance to listen to it."""
        if driver := abi.greedy_driver(rewriter):
            self._observer.listeners.listen(driver + abi.GREEDY_LISTENER)
        return bool(driver)

    def _settle(
        self, conversion: OpenConversion, outcome: int, rewriter: int, born: int, pending: int, changes: int
    ) -> None:
        """After a conversion's attempt. The numbers say how things stood before it."""
        observer = self._observer
        if outcome == FAILED:  # it was rolled back, and its new ops are freed
            observer.touched.clear()
            del conversion.pending[pending:]
            if observer.changes == changes and len(observer.scanner.born) == born:
                return
            observer.scanner.forget_since(born)
            conversion.undid_facts |= observer.changes != changes
        elif observer.attempts == conversion.depth:
            observer.read_touched()
            self._send_remappings(conversion, rewriter)
        observer.last_attempt = 0, 0

    def _new_pattern(self, name: tuple[int, ...], action: int) -> tuple[str, int]:
        if self.pattern_names and (
            own := self.pattern_names.get(abi.pattern_benefit(abi.action_subject(action)))
        ):
            return own, self._stream.text(own)
        text = readable(capi.string(*name))
        self._patterns[name] = text, self._stream.text(text)
        return self._patterns[name]

    def _send_remappings(self, conversion: OpenConversion, rewriter: int) -> None:
        """Ask now: at the commit, a value whose users were all converted is said to have no replacement."""
        scanner = self._observer.scanner
        for each in dict.fromkeys(conversion.pending):
            for address, id in (each.results if isinstance(each, SeenOp) else each.arguments).items():
                if scanner.known_value(address) != id:
                    continue  # without rollback, replaced ops are freed at once
                if (new := abi.remapped_value(rewriter, address)) != address:
                    self._stream.line(f'["remapped",{id},{scanner.value(new)}]')
        conversion.pending.clear()
        scanner.send()
