"""Horizontal places: nodes and lanes are joined into straight chains, and the chains packed side by side.

Chains form a tree, each hanging on the chain that it flows into. They are packed from the leaves inward,
each as near to its parent as their outlines allow and on the side of the port that it feeds, so that
operands arrive in order and side branches nest without crossing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

NODE_MARGIN = 10.0
LANE_MARGIN = 4.0
LONG_TAIL = 1
"""In rows, beyond the first."""

Outline = dict[int, dict[int, tuple[float, float]]]
"""The left and right limits of what is in each row, for each set of moments."""


class Hop(NamedTuple):
    """An edge's hop from one row to the next, seen from one end."""

    other: "Piece"
    offset: float
    """Where it meets the piece that is fed, or leaves the piece that feeds, from that piece's axis."""
    depth: int = 0


@dataclass(eq=False, slots=True)
class Piece:
    """A node, or a lane: the straight part of a long edge."""

    top: int
    bottom: int
    when: int
    left: float = 0.0
    right: float = 0.0
    is_lane: bool = False
    leaves: bool = False
    """A lane that goes on beyond the last row."""
    leaves_right: bool = False
    sources: list[Hop] = field(default_factory=list)
    targets: list[Hop] = field(default_factory=list)
    x: float = 0.0


@dataclass(eq=False, slots=True)
class _Chain:
    pieces: list[Piece]
    children: list["_Chain"] = field(default_factory=list)
    offset: float = 0.0
    """From the parent's axis: at first where it would like to be, then where it is."""
    on_left: bool = False
    goes_around: bool = False
    """A lane that is placed by what it passes, not by what it feeds."""

    @property
    def is_alone(self) -> bool:
        first = self.pieces[0]
        return len(self.pieces) == 1 and not (first.is_lane or first.sources or first.targets)

    def nearness(self) -> tuple[float, ...]:
        """Chains that end sooner, at a nearer port, or that began later, lie inside the others."""
        ends = self.pieces[-1]
        return self.is_alone, ends.bottom, not ends.targets, abs(self.offset), -self.pieces[0].top


def pack(pieces: list[Piece]) -> None:
    """Set each piece's x. Of pieces that could swap places, those listed first go further out."""
    if not pieces:
        return
    spine = _hang(list(_chains(pieces)))
    parents_first = _family(spine)
    outlines: dict[_Chain, Outline] = {}
    for chain in reversed(parents_first):
        outline = outlines[chain] = _outline(chain)
        for child in sorted(chain.children, key=_Chain.nearness):
            _put_beside(outline, outlines.pop(child), child)
    for chain in parents_first:
        for piece in chain.pieces:
            piece.x = chain.offset
        for child in chain.children:
            child.offset += chain.offset


def _chains(pieces: list[Piece]) -> Iterator[_Chain]:
    """Each piece continues its deepest source, unless a rival with more ahead of it does."""
    follower: dict[Piece, Piece] = {}
    ahead: dict[Piece, float] = {}
    for piece in sorted(pieces, key=lambda piece: -piece.top):
        own = 0.5 * piece.leaves if piece.is_lane else 1
        ahead[piece] = own + (ahead[follower[piece]] if piece in follower else 0)
        on_axis = [link for link in piece.sources if link.offset == 0]
        if on_axis:
            source = max(on_axis, key=lambda link: link.depth).other
            if source.bottom == piece.top - 1 and ahead[piece] > ahead.get(follower.get(source, source), -1):
                follower[source] = piece
    followers = set(follower.values())
    for head in pieces:
        if head not in followers:
            members = [head]
            while members[-1] in follower:
                members.append(follower[members[-1]])
            yield _Chain(members)


def _hang(chains: list[_Chain]) -> _Chain:
    """Hang each chain on the one it flows into, else on one it comes from, else on the spine."""
    spine = max(chains, key=lambda chain: sum(not piece.is_lane for piece in chain.pieces))
    above = {lower: upper for chain in chains for upper, lower in pairwise(chain.pieces)}
    branches = [part for chain in reversed(chains) if chain is not spine for part in _parts(chain, above)]
    chain_of = {piece: chain for chain in (spine, *branches) for piece in chain.pieces}
    loose = []
    for chain in branches:
        if join := _join(chain):
            chain.offset, chain.on_left = join.offset, join.offset < 0
            parent = chain_of[join.other]
            # A stand-in can take its rival's place only if its own inputs don't hold it back.
            while parent is not spine and (fed := _stands_in_at(parent, above)):
                parent = chain_of[fed]
            parent.children.append(chain)
        else:
            # Side inputs mostly arrive on the right, so dead ends and ways out find more room on the left.
            chain.on_left = not (chain.is_alone or chain.pieces[-1].leaves_right)
            loose.append(chain)

    hung = set(_family(spine))
    for chain in sorted(loose, key=lambda chain: chain.pieces[0].top):
        links = (link for piece in chain.pieces if not piece.leaves for link in piece.sources)
        sources = (chain_of[link.other] for link in links)
        next((source for source in sources if source in hung), spine).children.append(chain)
        hung.update(_family(chain))
    return spine


def _join(chain: _Chain) -> Hop | None:
    """The link by which the chain flows into another: of several, one on its axis, else the furthest."""
    last = chain.pieces[-1]
    links = [link for link in last.targets if link.other.top == last.bottom + 1 and not chain.goes_around]
    return max(links, key=lambda link: (link.offset == 0, abs(link.offset)), default=None)


def _stands_in_at(chain: _Chain, above: dict[Piece, Piece]) -> Piece | None:
    """The piece that the chain feeds, if a rival chain runs through the same port at other moments."""
    join = _join(chain)
    rival = above.get(join.other) if join and join.offset == 0 else None
    return join.other if join and rival and not rival.when & chain.pieces[-1].when else None


def _parts(chain: _Chain, above: dict[Piece, Piece]) -> list[_Chain]:
    """A lane must lie outside all that it passes. Cut loose, it needn't drag its nodes out there too."""
    head, tail = chain.pieces[0], chain.pieces[-1]
    if head is tail:
        return [chain]
    if tail.is_lane and tail.bottom - tail.top > LONG_TAIL and (tail.leaves or chain.pieces[-2].targets):
        return [_Chain([tail]), _Chain(chain.pieces[:-1])]
    if head.is_lane and _stands_in_at(chain, above):
        return [_Chain([head], goes_around=True), _Chain(chain.pieces[1:])]
    return [chain]


def _family(chain: _Chain) -> list[_Chain]:
    """The chain and all that hangs on it, parents first."""
    found = [chain]
    for member in found:
        found += member.children
    return found


def _outline(chain: _Chain) -> Outline:
    outline: Outline = {}
    for piece in chain.pieces:
        margin = LANE_MARGIN if piece.is_lane else NODE_MARGIN
        limits = piece.left - margin, piece.right + margin
        for row in range(piece.top, piece.bottom + 1):
            outline[row] = {piece.when: limits}
    return outline


def _put_beside(outline: Outline, addition: Outline, chain: _Chain) -> None:
    """Move the chain outward until it clears the outline, then take it into the outline."""
    offset = chain.offset
    for row, added in addition.items():
        for when, (left, right) in outline.get(row, {}).items():
            for added_when, (added_left, added_right) in added.items():
                if when & added_when and chain.on_left:
                    offset = min(offset, left - added_right)
                elif when & added_when:
                    offset = max(offset, right - added_left)
    chain.offset = offset
    for row, added in addition.items():
        limits = outline.setdefault(row, {})
        for when, (left, right) in added.items():
            left, right = left + offset, right + offset
            old_left, old_right = limits.get(when, (left, right))
            limits[when] = min(left, old_left), max(right, old_right)
