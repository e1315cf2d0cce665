"""What lies at a point of a side of the rewrite view, and what there is to say about it."""

from collections.abc import Iterator
from textwrap import fill
from typing import NamedTuple

from irviz.drawing import cards
from irviz.drawing.captions import op_notes, symbols, typed
from irviz.drawing.difference_rows import where_they_differ
from irviz.drawing.rewrite_layout import CardPlace, SideLayout
from irviz.graph.excerpt import Excerpt
from irviz.graph.ops import owning_op
from irviz.ir import Module, Op
from irviz.layout.curves import passes_near
from irviz.text.wording import elide

NEAR_WIRE = 5.0
MOST_LINES = 16
LONGEST_SETTING = 1000
LONGEST_LINE = 100


class Hit(NamedTuple):
    op: int = 0
    """The op that a click selects."""
    value: int = 0
    """Set if the point is on a value, rather than on its op."""
    card: CardPlace | None = None
    on_fold_mark: bool = False


def hit_test(layout: SideLayout, module: Module, x: float, y: float) -> Hit | None:
    """The innermost thing at a point. The empty inside of a frame counts as background."""
    for card in reversed(layout.cards):
        across, down, item = x - card.x, y - card.y, card.item
        for box in card.chips:
            if box.holds(across, down) and (value := module.find_value(box.chip.value)):
                return Hit(owning_op(module, value), value.id)
        if item is None or not (0 <= across <= card.width and 0 <= down <= card.height):
            continue
        if item.kind == "value":
            return Hit(owning_op(module, item.results[0]), item.id)
        for number, result in enumerate(item.results[: len(card.face.results)]):
            if 0 <= down - card.result_top(number) <= cards.LINE_HEIGHT:
                return Hit(item.id, result.id, card)
        if not card.is_frame or down <= cards.TITLE_HEIGHT:
            return Hit(
                item.op.id if item.op else 0, 0, card, card.folds and cards.is_on_fold_mark(across, down)
            )
    near = (link.value for link in layout.links if link.value and passes_near(link.curve, (x, y), NEAR_WIRE))
    return next((Hit(0, value) for value in near), None)


def places(layout: SideLayout, module: Module) -> Iterator[tuple[int, tuple[float, float, float, float]]]:
    """Each op that has a card or a chip, with its left, top, width and height, in reading order."""
    for card in sorted(layout.cards, key=lambda card: (card.y, card.x)):
        for chip, x, y, width, height in card.chips:
            if chip.is_leaf and (
                leaf := module.find_op(chip.op)
            ):  # a list's chip stands for its constants too
                for op in (leaf, *filter(None, map(module.defining_op, leaf.operands))):
                    yield op.id, (card.x + x, card.y + y, width, height)
        if (item := card.item) is not None:
            for id in [item.op.id] if item.op else item.members:
                yield id, (card.x, card.y, card.width, card.height)


def related(excerpt: Excerpt, hit: Hit) -> frozenset[int]:
    """The ops and values to light with it. One that is on both sides is its own counterpart."""
    own = {hit.value or (hit.card.item.id if hit.card and hit.card.item else 0)}
    if hit.value and hit.op and not hit.card:  # a chip stands for its op too
        own.add(hit.op if hit.op in excerpt.counterparts else 0)
    return frozenset(own.union(*(excerpt.counterparts.get(id, ()) for id in own)) - {0})


def describe(excerpt: Excerpt, module: Module, hit: Hit) -> str:
    """The names, types and differences in full, which a card may have cut short."""
    item = hit.card.item if hit.card else None
    if item and item.kind == "users":
        return f"{len(item.members):,} ops use this. Double-click to see them in context"
    if item and item.kind == "leaves":
        return "The step made these, and nothing uses them. Double-click to show them"
    op, value = module.find_op(hit.op), module.find_value(hit.value)
    if value and not (op and value.owner == op.id):
        return typed(value.name, value.type)
    lines = list(_about(excerpt, module, op)) if op else []
    for _, name, old, new in item.differences if item else ():
        was, now = where_they_differ(old or "none", new or "none", LONGEST_SETTING)
        lines.append(f"{name}: {was} → {now}")
    return "\n".join(fill(line, LONGEST_LINE, subsequent_indent="    ") for line in lines)


def _about(excerpt: Excerpt, module: Module, op: Op) -> Iterator[str]:
    rewrite = excerpt.rewrite
    yield op.name + (f", line {op.line}" if op.line else "")
    yield from (elide(symbol, LONGEST_SETTING) for symbol in symbols(op))
    yield from op_notes(module, op, True)
    yield from (typed(value.name, value.type) for value in op.results[:MOST_LINES])
    if step := rewrite.erased_later.get(op.id):
        yield f"Dead: nothing live uses it after this step, and step {step} erases it"
    elif (role := rewrite.roles.get(op.id)) == "unused":
        yield "Nothing uses it after this step, but the trace doesn't show it erased as dead"
    elif role:
        yield role.capitalize()
