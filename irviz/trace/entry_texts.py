"""The lines of one entry of an outline: the printer's listing, in any order and a piece at a time."""

from collections.abc import Callable
from typing import NamedTuple

from irviz.ir import Op
from irviz.ir.history import BLOCK, BLOCK_END, KINDS, OP
from irviz.text.printer import block_label, op_text, written_regions
from irviz.trace.trace import Trace

LONGEST_PIECE = 900


class EntryText(NamedTuple):
    op: Op
    depth: int
    lines: list[str]
    """Empty for what the surrounding syntax leaves unsaid."""
    is_generic: bool


class _Written(NamedTuple):
    pieces: tuple[str, ...]
    regions: tuple[tuple[int, ...], ...]
    """Those between the pieces."""
    is_custom: bool
    depth: int


def shortened(piece: str) -> str:
    """The end is kept, since that is where the types are."""
    return piece if len(piece) <= LONGEST_PIECE else f"{piece[: LONGEST_PIECE - 300]} … {piece[-200:]}"


class EntryTexts:
    def __init__(self, trace: Trace, step: int, shorten: Callable[[str], str] = shortened) -> None:
        self.module = trace.at(step)
        self.lacks_spelling = False
        """Some op has been given in generic form for want of the engine's custom syntax."""
        self._trace, self._shorten = trace, shorten
        self._written: dict[int, _Written] = {}

    def __getitem__(self, entry: int) -> EntryText:
        id, kind = divmod(entry, KINDS)
        block = self.module.block(id) if kind in (BLOCK, BLOCK_END) else None
        op = self.module.op(block.parent if block else id)
        pieces, regions, is_custom, depth = self._write(op)
        filled = [index for index, region in enumerate(regions) if region]
        shown: tuple[str, ...] = ()
        if kind == OP:
            shown = pieces[: filled[0] + 1] if filled else pieces
        elif block is None:
            shown = pieces[filled[-1] + 1 :] if filled else ()
        elif kind == BLOCK and pieces:
            for previous, index in zip([None, *filled], filled, strict=False):
                if id in regions[index]:
                    opens_region = regions[index][0] == id
                    shown = pieces[previous + 1 : index + 1] if opens_region and previous is not None else ()
                    is_entry = opens_region and (is_custom or any(self.module.ops_in(id)))
                    label = block_label(block, (pieces[index],) if is_custom else (), is_entry)
                    shown += (label,) if label else ()
        lines = [line for piece in shown for line in self._shorten(piece).split("\n")]
        # The engine's spelling is in generic form too, if the op does not verify.
        is_generic = not is_custom or any(f'"{op.name}"(' in piece for piece in pieces[:1])
        return EntryText(op, max(0, depth), lines, is_generic)

    def nesting(self, op: Op) -> tuple[int, bool, bool]:
        """All that the text of the ops inside this one depends on."""
        _, regions, is_custom, depth = self._write(op)
        return depth, is_custom, bool(regions)

    def _write(self, op: Op) -> _Written:
        chain = [op]
        while chain[-1].id not in self._written and (parent := self.module.parent_op(chain[-1])):
            chain.append(parent)
        outer = None
        for each in reversed(chain):
            outer = self._written[each.id] = self._written.get(each.id) or self._write_inside(each, outer)
        return self._written[op.id]

    def _write_inside(self, op: Op, outer: _Written | None) -> _Written:
        if outer and not any(op.parent in region for region in outer.regions):
            return _Written((), (), True, outer.depth)
        depth = outer.depth + 1 if outer else 0
        spelling = self._trace.spelling(op, self.module.step)
        self.lacks_spelling |= spelling is None
        if spelling == () and outer is None:
            return _Written((), op.regions, True, -1)
        if spelling == () and outer and outer.is_custom:
            return _Written((), (), True, depth)
        pieces = op_text(self.module, op, spelling or None)
        return _Written(pieces, written_regions(op, pieces) or (), pieces is spelling, depth)
