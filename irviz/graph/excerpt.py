"""What the rewrite view shows of one change: its two sides, and what on one stands for what on the other."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice, takewhile
from typing import NamedTuple

from irviz.graph.differences import differences, dropped_attributes, replacement_differences
from irviz.graph.excerpt_items import ExcerptSide, Item, SideBuilder
from irviz.graph.excerpt_ops import Choices, DrawnOps
from irviz.graph.ops import is_leaf, is_leaf_value, is_minor
from irviz.graph.queries import through_memory
from irviz.graph.rewrite import GONE, Change, Rewrite
from irviz.ir import Op, traits

MOST_NEIGHBORS = 8
"""A ring takes this many of a value's users, and of an op's producers."""


class Excerpt(NamedTuple):
    rewrite: Rewrite
    change: Change
    before: ExcerptSide
    after: ExcerptSide
    place: list[Op]
    """The ops around all that is shown, outermost first."""
    counterparts: dict[int, set[int]]
    """For an old op or value the new ones that stand for it, and the other way round."""

    @property
    def sides(self) -> tuple[ExcerptSide, ExcerptSide]:
        return self.before, self.after


def excerpt(rewrite: Rewrite, change: Change, choices: Choices) -> Excerpt:
    staying = _staying(rewrite, change)
    shown = dict.fromkeys((*change.ops, *staying, *change.shared))
    if rewrite.root not in rewrite.change_of:
        shown.update((op.id, None) for _, op in rewrite.versions(rewrite.root))
    if choices.rings:
        shown |= _rings(rewrite, [*shown, *change.users[:MOST_NEIGHBORS]], choices.rings)
    place = _common_place(rewrite, shown)
    successors = _successors(rewrite, change)
    drawn = [
        DrawnOps(rewrite, change, choices, each, shown, len(place))
        for each in (rewrite.before, rewrite.after)
    ]
    is_labelled = any(len(each.top_blocks) > 1 for each in drawn)
    old_side, new_side = map(SideBuilder, drawn)
    before, after = (each.build(place[-1].id if place else 0, is_labelled) for each in (old_side, new_side))
    for id, remark in staying.items():
        if remark and id in new_side.items:
            new_side.items[id].remarks.append(remark)
    for item in (side.items[id] for side in (old_side, new_side) for id in change.shared if id in side.items):
        item.remarks.append(f"the rest is in change {rewrite.change_of[item.id] + 1:,}")
    _note_differences(rewrite, change, successors, old_side.items, new_side.items)
    counterparts: dict[int, set[int]] = {}
    old_values = (value.id for item in old_side.items.values() for value in item.results)
    pairs = [(old, rewrite.replaced[old]) for old in old_values if old in rewrite.replaced]
    for old, new in chain(pairs, successors.items()):
        counterparts.setdefault(old, set()).add(new)
        counterparts.setdefault(new, set()).add(old)
    return Excerpt(rewrite, change, before, after, place, counterparts)


def _staying(rewrite: Rewrite, change: Change) -> dict[int, str]:
    """The untouched ops that the rule can't be read without, each with a remark.

    One is a producer that the new ops now go round, as a fusion does. Another is the twin that a duplicate is
    replaced with.
    """
    before, after, roles = rewrite.before, rewrite.after, rewrite.roles
    old_ops, new_ops = (
        [op for op in map(module.find_op, change.ops) if op and roles[op.id] in wanted]
        for module, wanted in ((before, (*GONE, "modified")), (after, ("added", "modified")))
    )
    old_inputs, new_inputs = ({value for op in ops for value in op.operands} for ops in (old_ops, new_ops))
    new_inputs.update(rewrite.replaced.get(value.id, 0) for op in old_ops for value in op.results)
    gained = {value for value in new_inputs - old_inputs if not is_leaf_value(after, value)}
    found = {}
    for op in filter(None, map(after.defining_op, sorted(old_inputs - new_inputs))):
        if op.id not in roles and gained.intersection(op.operands):
            found[op.id] = "stays: it has other users"
    for op in old_ops:
        for twin in (after.defining_op(rewrite.replaced.get(value.id, 0)) for value in op.results):
            if twin and twin.id not in roles and (twin.name, twin.operands) == (op.name, op.operands):
                found[twin.id] = ""
    return found


def _rings(rewrite: Rewrite, start: Iterable[int], count: int) -> dict[int, None]:
    """These ops, and those within so many edges of them on either side. Shared leaves lead nowhere.

    A changed op brings its whole change, or it would seem to have no counterpart.
    """
    found = dict.fromkeys(start)
    ring = list(found)
    for distance in range(count):
        reached: list[Op] = []
        for module, op in (version for id in ring for version in rewrite.versions(id)):
            producers = filter(None, map(module.defining_op, op.operands))
            reached += islice((each for each in producers if not is_leaf(module, each)), MOST_NEIGHBORS)
            reached += (each for ops in through_memory(module, op) for each in ops[:MOST_NEIGHBORS])
            for value in op.results if distance == 0 or not is_leaf(module, op) else ():
                reached += islice(module.iter_users(value.id), MOST_NEIGHBORS)
        ids = [op.id for op in reached if op.id not in found]
        for number in dict.fromkeys(rewrite.change_of[id] for id in ids if id in rewrite.roles):
            change = rewrite.changes[number]
            ids += (id for id in change.ops if not is_minor(*rewrite.first_version(id)))
            ids += change.shared
        ring = [id for id in dict.fromkeys(ids) if id not in found]
        found.update(dict.fromkeys(ring))
    return found


def _common_place(rewrite: Rewrite, ids: Iterable[int]) -> list[Op]:
    siblings = {(module.step, op.parent): (module, op) for id in ids for module, op in rewrite.versions(id)}
    nests = [list(module.ancestors(op))[::-1] for module, op in siblings.values()]
    shared = takewhile(lambda level: len({op.id for op in level}) == 1, zip(*nests, strict=False))
    return [level[0] for level in shared]


def _successors(rewrite: Rewrite, change: Change) -> dict[int, int]:
    """For each op that goes, the op that gives its value now, or else the only new op like it."""
    before, after, roles = rewrite.before, rewrite.after, rewrite.roles
    new_ops = [after.op(id) for id in change.ops if roles[id] == "added"]
    found = {}
    for op in (before.op(id) for id in change.ops if roles[id] in GONE):
        heirs = [after.defining_op(rewrite.replaced.get(value.id, 0)) for value in op.results]
        heir = next(filter(None, heirs), None)
        alike = [new for new in new_ops if new.name == op.name]
        if heir and not (heir.name in traits.CAST and heir in new_ops and len(alike) == 1):
            found[op.id] = heir.id
        elif len(alike) == 1:
            found[op.id] = alike[0].id
        elif op.id == rewrite.root and new_ops:
            found[op.id] = new_ops[-1].id
    return found


def _note_differences(
    rewrite: Rewrite,
    change: Change,
    successors: dict[int, int],
    old_items: dict[int, Item],
    new_items: dict[int, Item],
) -> None:
    """Old stands beside new on the op's card in the after, or in the before if there is none."""
    before, after, roles = rewrite.before, rewrite.after, rewrite.roles
    for id, item in new_items.items():
        if item.role == "modified" and item.op:
            item.differences = differences(before, before.op(id), after, item.op)
            if not item.differences and before.op(id).regions != item.op.regions:
                item.remarks.append("its blocks are replaced or reordered")
    new_ops = [after.op(id) for id in change.ops if roles[id] == "added"]
    merged = Counter(new for old, new in successors.items() if roles[old] == "erased")
    for old_id, new_id in successors.items():
        old, new = before.op(old_id), after.op(new_id)
        if roles.get(new_id) != "added" or not (card := new_items.get(new_id) or old_items.get(old_id)):
            continue
        # Of several ops that became one, only that whose value it gives is its earlier self.
        is_replaced = any(value.id in rewrite.replaced for value in old.results)
        is_compared = (
            roles[old_id] == "erased" and not is_leaf(before, old) and (is_replaced or merged[new_id] == 1)
        )
        found = replacement_differences(old, new) if is_compared else []
        found += dropped_attributes(old, new_ops, rewrite.trace.exact)
        card.differences = list(dict.fromkeys([*card.differences, *found]))
