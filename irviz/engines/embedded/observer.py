"""Keeping the stream in step with the live IR, by listening to rewriters and by walking."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from irviz.engines.embedded import abi, capi, structure
from irviz.engines.embedded.scanner import Scanner, SeenBlock, SeenOp
from irviz.engines.embedded.stream import Stream


@dataclass
class Scope:
    """The op that a pass or a driver works on."""

    op: int
    small: bool = False


@dataclass
class OpenConversion:
    depth: int
    """How many attempts were running when it began."""
    pending: list[SeenOp | SeenBlock] = field(default_factory=list)
    """Ops and blocks whose values the running attempt may have replaced."""
    undid_facts: bool = False
    """A failed attempt sent facts, which the builder drops."""


class Observer:
    """The recorder keeps the public fields up to date with what the compiler is doing."""

    def __init__(self, module: Any, stream: Stream, small_scope: int, with_reasons: bool) -> None:
        """A scope of up to `small_scope` ops is walked at every boundary, a larger one around drivers."""
        self._root = capi.address_of(module.operation, "Operation")
        self._stream = stream
        self._small_scope = small_scope
        self._walked: dict[int, tuple[bytes, bool]] = {}
        """Each scope's fingerprint at its last walk, and whether it was small. Any event outdates them."""
        self.scanner = Scanner(stream)
        self.scope = Scope(self._root)
        self.conversion: OpenConversion | None = None
        self.attempts = 0
        """How many are running, one within another."""
        self.in_attempt = False
        """The innermost action is an attempt."""
        self.driver_holds_ops = False
        self.touched: dict[int, str] = {}
        """Ops still to be read, with the notification to send for each."""
        self.changes = 0
        self.last_attempt = 0, 0
        """The last attempt's root and rewriter, for as long as nothing has changed since."""
        callbacks: dict[str, Callable[[int, int, int], None]] = {
            "OperationInserted": self._inserted,
            "OperationModified": self._modified,
            "OperationReplaced": self._replaced,
            "OperationReplacedWithOp": self._replaced_with_op,
            "OperationErased": self._erased,
            "BlockInserted": self._block_inserted,
            "BlockErased": self._block_erased,
        }
        if with_reasons:
            callbacks["MatchFailure"] = self._reason
        self.listeners = abi.Listeners(callbacks)

    def is_ours(self, op: int) -> bool:
        return bool(op) and capi.op_is_ancestor(self._root, op)

    def identify(self, op: int) -> int:
        known = self.scanner.ops.get(op)
        if (seen := self.scanner.op(op)) is not known:
            self._note_change()
            self.scanner.send()
        return seen.id

    def _note_change(self) -> None:
        self.changes += 1
        self.last_attempt = 0, 0
        self._walked.clear()

    def walk(self, force: bool = False, skipped: int = 0) -> None:
        """Send what changed in the current scope, unless a conversion has the IR half done."""
        if self.conversion:
            return
        scope = self.scope
        fingerprint = abi.fingerprint(scope.op, True)
        last, scope.small = self._walked.get(scope.op, (b"", False))
        if force or fingerprint != last:
            scope.small = (
                self.scanner.walk(scope.op, skipped, thorough=force or scope.small) <= self._small_scope
            )
            self.last_attempt = 0, 0
            self._walked[scope.op] = b"" if skipped else fingerprint, scope.small

    def read_touched(self) -> None:
        scanner = self.scanner
        for op, notification in self.touched.items():
            known, seen = scanner.ops.get(op), scanner.op(op)
            if notification:
                self._stream.line(f'["{notification}",{seen.id}]')
            if seen is known:
                scanner.note(seen, inserted=notification == "inserted")
        self.touched.clear()
        self._note_change()
        scanner.send()

    def _touch(self, op: int, notification: str) -> None:
        """Patterns finish an op after announcing it, so read it at the attempt's end if that is safe.

        It is safe while the driver itself holds the op: on the greedy worklist, or among a conversion's
        pending rewrites. A conversion does drop a failed fold's constants early, so leaves are read now.
        """
        if not self.is_ours(op):
            self.touched.pop(op, None)
            return
        if self.scope.small and not (self.in_attempt or self.conversion):
            if notification == "modified":  # a fold may have changed more than it says
                self._stream.line(f'["modified",{self.scanner.op(op).id}]')
                self.walk()
                self._stream.flush()
                return
            if op not in self.scanner.ops:
                self.walk(skipped=op)
        if notification == "inserted" or not self.touched.get(op):
            self.touched[op] = notification
        if not (self.in_attempt and self.driver_holds_ops):
            self.read_touched()
            self._stream.flush()
        elif self.conversion and structure.is_leaf(op):
            others, self.touched = self.touched, {op: self.touched.pop(op)}
            self.read_touched()
            self.touched = others

    @property
    def _committing(self) -> bool:
        """A conversion is replaying its rewrites: the IR is in pieces, and only the events' order counts."""
        return self.conversion is not None and self.attempts == self.conversion.depth

    # The listener's callbacks. Each op is alive for the length of the call.

    def _inserted(self, op: int, previous_block: int, _position: int) -> None:
        if self._committing:
            if known := self.scanner.ops.get(op):
                self._stream.line(f'["inserted",{known.id}]')
            elif self.is_ours(op) and not capi.operand_count(op):  # a fold's constant
                self._stream.line(f'["inserted",{self.identify(op)}]')
            return
        if self.conversion and (block := self.scanner.blocks.get(previous_block)):
            self.conversion.pending.append(block)
        self._touch(op, "inserted")

    def _modified(self, op: int, _second: int, _third: int) -> None:
        if not self._committing:
            self._touch(op, "modified")

    def _replaced_with_op(self, op: int, replacement: int, _third: int) -> None:
        self._send_replaced(op, structure.results(replacement))

    def _replaced(self, op: int, values: int, count: int) -> None:
        self._send_replaced(op, abi.value_range(values, count))

    def _send_replaced(self, op: int, values: list[int]) -> None:
        scanner = self.scanner
        if self._committing:
            if known := scanner.ops.get(op):
                self._stream.line(f'["replaced",{known.id},{list(map(scanner.known_value, values))}]')
        elif self.is_ours(op):
            for new in self.touched:  # met in the order they were made, they are numbered in that order
                scanner.op(new)
            # No walk first: what a fold did silently before this is part of the fold.
            self._stream.line(f'["replaced",{scanner.op(op).id},{list(map(scanner.value, values))}]')
            scanner.send()

    def _erased(self, op: int, _second: int, _third: int) -> None:
        self.touched.pop(op, None)
        if self.scope.small and not self.in_attempt:
            self.walk()
        if known := self.scanner.ops.get(op):
            self._stream.line(f'["erased",{known.id}]')
            self._note_change()
            self.scanner.forget(known)
            if not (self.in_attempt or self._committing):
                self._stream.flush()

    def _block_inserted(self, block: int, _region: int, _position: int) -> None:
        if not self._committing:
            self._touch(capi.block_parent(block), "")

    def _block_erased(self, block: int, _second: int, _third: int) -> None:
        if known := self.scanner.blocks.get(block):
            self._stream.line(f'["block-erased",{known.id}]')
            self.scanner.forget(known)

    def _reason(self, location: int, callback: int, closure: int) -> None:
        if self.in_attempt:
            self._stream.line(
                f'["reason",{self._stream.text(abi.failure_reason(location, callback, closure))}]'
            )
