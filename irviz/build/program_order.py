"""Program order as rings of links: each block links to its first op, and its last op links back to it."""

from collections.abc import Container, Iterator
from itertools import filterfalse, pairwise

from irviz.ir.sequences import longest_in_order


class ProgramOrder:
    def __init__(self) -> None:
        self.block_of: dict[int, int] = {}
        self.next: dict[int, int] = {}
        self.previous: dict[int, int] = {}
        self.relinked: set[int] = set()
        """Ops and blocks whose link may have changed since this was last cleared."""
        self.placed: dict[int, None] = {}
        """Ops that came, went or moved since this was last cleared."""

    def ops_in(self, block: int) -> Iterator[int]:
        op = self.next.get(block, block)
        while op != block:
            yield op
            op = self.next[op]

    def place(self, op: int, block: int, following: int) -> None:
        """Put an op before another, or at the block's end if that one isn't there."""
        if self.block_of.get(following) != block or following == op:
            following = block
        if self.next.get(op) == following:
            return
        self.remove(op)
        preceding = self.previous.get(following, block)
        self.next[preceding] = self.previous[following] = op
        self.previous[op], self.next[op] = preceding, following
        self.block_of[op] = block
        self.relinked.update((preceding, op))
        self.placed[op] = None

    def remove(self, op: int) -> None:
        if self.block_of.pop(op, None) is not None:
            preceding, following = self.previous.pop(op), self.next.pop(op)
            self.next[preceding], self.previous[following] = following, preceding
            if preceding == following:  # the block is empty, and may never be heard of again
                del self.next[preceding], self.previous[preceding]
            self.relinked.update((preceding, op))
            self.placed[op] = None

    def arrange(self, block: int, ops: list[int], kept: Container[int] = ()) -> None:
        """Make a block hold these ops, and any of `kept` that it has, by moving as few as possible."""
        current = list(self.ops_in(block))
        if current == ops:
            return
        if not current and self.block_of.keys().isdisjoint(ops):  # a new block of new ops
            self.next.update(pairwise([block, *ops, block]))
            self.previous.update(pairwise([block, *reversed(ops), block]))
            self.block_of.update(dict.fromkeys(ops, block))
            self.placed.update(dict.fromkeys(ops))
            self.relinked.update([block, *ops])
            return
        wanted = set(ops)
        for op in filterfalse(wanted.__contains__, current):
            if op not in kept:
                self.remove(op)
        position = dict(zip(current, range(len(current)), strict=True))
        still = longest_in_order(list(filter(position.__contains__, ops)), position)
        if len(still) == len(ops):
            return
        following = 0
        for op in reversed(ops):
            if op not in still:
                self.place(op, block, following)
            following = op
