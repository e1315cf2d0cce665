"""Nodes to panels: measure them, lay them out, and nest regions in frames.

The methods are generators that pause after each block, so that the window can spread the work over frames.
Their recursion is shallow: an op nested too deeply for a frame is given stretches of its own by the outline.
"""

from collections.abc import Container, Generator, Mapping, Sequence
from typing import TypeVar

from irviz.drawing import frames
from irviz.drawing.cards import FIRST_PORT, PORT_PITCH, Card, measure
from irviz.drawing.panel import End, Figure, Panel, Wire
from irviz.graph.lens import Lens
from irviz.graph.nodes import Body, Node, place_leaves
from irviz.layout import model
from irviz.layout.curves import smooth
from irviz.layout.layered import lay_out

T = TypeVar("T")
Work = Generator[None, None, T]
"""Work that can be done a little at a time."""

STUB = 11.0


def finish(work: Work[T]) -> T:
    """Do the work all at once."""
    while True:
        try:
            next(work)
        except StopIteration as done:
            result: T = done.value
            return result


class Composer:
    def __init__(self, lens: Lens, merged: bool) -> None:
        self._lens = lens
        self._merged = merged

    def panel(
        self, nodes: Sequence[Node], outer: Sequence[int] = (), leaving: Mapping[int, int] | None = None
    ) -> Work[Panel]:
        """Lay out nodes that can be wired to the `outer` values, and pass `leaving` ones on at the bottom."""
        sources = {
            value: (index, place * PORT_PITCH)
            for index, node in enumerate(nodes)
            if not (node.is_leaf and self._lens.chips)
            for value, place in node.outputs.items()
        }
        sources = dict.fromkeys(outer, (model.OUTSIDE, 0.0)) | sources
        cards: list[Card] = []
        insides: dict[int, Panel] = {}
        for index, node in enumerate(nodes):
            card = measure(self._lens, node, sources, self._merged)
            if node.kind == "frame":
                card, insides[index] = yield from self._frame(node, card, sources)
            cards.append(card)

        uses = [
            (port.input.value, index, port.x, port.input.when)
            for index, card in enumerate(cards)
            for port in card.ports
        ]
        uses += [(value, model.OUTSIDE, 0.0, when) for value, when in (leaving or {}).items()]
        edges = [
            model.Edge(value, *sources[value], target, x, self._room(when)) for value, target, x, when in uses
        ]
        layout = lay_out(list(map(self._box, nodes, cards)), edges, outer)
        yield

        panel = Panel(layout.left, layout.right, layout.height)
        for index, (node, card, (x, y)) in enumerate(zip(nodes, cards, layout.corners, strict=True)):
            panel.figures.append(Figure(node, card, x, y, index in insides))
            if index in insides:
                panel.include(insides[index], x, y)
        wired: dict[int, int] = {}
        for edge, route, (value, _, _, when) in zip(edges, layout.routes, uses, strict=True):
            source = self._source(value)
            if edge.source == model.OUTSIDE:
                _add_end(panel.entries, value, End(route[0][0], when, source))
            if edge.target == model.OUTSIDE:
                _add_end(panel.exits, value, End(route[-1][0], when, source))
                panel.wires.append(Wire(smooth(route), when, "pass", source))
            else:
                target = nodes[edge.target]
                goes_on = target.kind == "frame" and frames.is_captured(cards[edge.target], edge.target_x)
                panel.wires.append(Wire(smooth(route), when, "pass" if goes_on else "use", source, target.id))
            wired[value] = wired.get(value, 0) | when
        for node, card, (_, top), axis in zip(nodes, cards, layout.corners, layout.axes, strict=True):
            panel.wires += self._stubs(node, axis, top + card.height, wired)
        return panel

    def _frame(self, node: Node, header: Card, wired: Container[int]) -> Work[tuple[Card, Panel]]:
        captured = [input.value for input in node.inputs if input.slot < 0 and input.value in wired]
        regions = []
        for bodies in node.regions:
            if len(bodies) == 1:
                regions.append((yield from self._body(bodies[0], captured)))
            else:
                blocks = []
                for body in bodies:
                    blocks.append((yield from self._body(body, ())))
                regions.append(frames.control_flow(self._lens, bodies, blocks))
        return frames.frame(node, header, regions)

    def _body(self, body: Body, outer: Sequence[int]) -> Work[Panel]:
        return self.panel(place_leaves(self._lens, body.nodes), outer)

    def _box(self, node: Node, card: Card) -> model.Node:
        # An op without results acts through its effects, so only its place in the program ties it down.
        ordered = not node.outputs and node.kind != "argument"
        return model.Node(card.width, card.height, self._room(node.when), card.rise, FIRST_PORT, ordered)

    def _room(self, when: int) -> int:
        """When a thing takes up room. A merged graph still shows what the last step erased."""
        return when | when << 1 if self._merged else when

    def _source(self, value: int) -> int:
        span = self._lens.span
        owner = span.values(value)[-1][1].owner
        return owner if span.ops(owner) else value

    def _stubs(self, node: Node, x: float, y: float, wired: Mapping[int, int]) -> list[Wire]:
        """Short tails on the results whose users are all drawn elsewhere, so that they don't look dead."""
        stubs = []
        for value, place in node.outputs.items():
            unwired = node.when & ~wired.get(value, 0)
            if unwired and (when := self._lens.used(value, unwired, anywhere=True)):
                start = x + place * PORT_PITCH
                stubs.append(Wire(smooth([(start, y), (start, y + STUB)]), when, "stub", node.id))
        return stubs


def _add_end(ends: dict[int, End], value: int, end: End) -> None:
    ends[value] = end._replace(when=end.when | ends[value].when) if value in ends else end
