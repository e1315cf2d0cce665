"""The casts of a conversion's projection, which stand for replaced values whose type has changed."""

from itertools import count

from irviz.build.current_ir import CurrentIR
from irviz.ir import Op, traits

FIRST_CAST_ID = 1 << 40
"""Far above any id that a recorder gives."""


class Casts:
    """A cast takes over the id of the value that it stands for, so that the value's users don't change."""

    def __init__(self, ir: CurrentIR) -> None:
        self._ir = ir
        self._ids = count(FIRST_CAST_ID)
        self._of_value: dict[int, int] = {}
        self.anchors: dict[int, int] = {}
        """For each cast, the op or block that it follows."""
        self._anchored: dict[int, set[int]] = {}
        self._unplaced: set[int] = set()

    def add(self, value: int, type: int, inputs: list[int], after: int) -> None:
        id = self._of_value[value] = self._of_value.get(value) or next(self._ids)
        result = self._ir.reader.cast_result(value, type, id)
        self._ir.set_op(Op(id, traits.CONVERSION_CAST, operands=tuple(inputs), results=(result,)))
        self._anchor(id, after)

    def remove(self, value: int) -> None:
        id = self._of_value.pop(value)
        del self.anchors[id]
        self._ir.order.remove(id)

    def swap_blocks(self, one: int, other: int) -> None:
        for id, anchor in list(self.anchors.items()):
            if anchor in (one, other):
                self._anchor(id, one + other - anchor)

    def place(self) -> None:
        """Put the new casts in their places, and those whose anchors have moved."""
        if not self.anchors:
            self._anchored.clear()
            return
        order = self._ir.order
        for op in self._anchored.keys() & order.placed.keys():
            self._unplaced |= self._anchored[op]
        for id in sorted(self._unplaced & self.anchors.keys(), reverse=True):
            anchor = self.anchors[id]
            block = anchor if anchor in self._ir.blocks else order.block_of.get(anchor)
            following = order.next.get(anchor, 0)
            if block and following != id:
                order.place(id, block, following)
        self._unplaced.clear()

    def _anchor(self, id: int, anchor: int) -> None:
        self.anchors[id] = anchor
        self._anchored.setdefault(anchor, set()).add(id)
        self._unplaced.add(id)
