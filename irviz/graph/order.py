"""One program order for all the ops that a block holds at any step of a span."""

from irviz.graph.span import Span
from irviz.ir import History

END = 0


def united_order(span: Span, block: int) -> list[int]:
    """The ids in order, with new ops near the ops that they replace."""
    span.seen.add(block)
    order = _order(span.history, block, span.steps[0])
    if len(span.steps) == 2:
        later = _order(span.history, block, span.steps[1])
        return order if later == order else _merged(order, later)
    return _with_arrivals(order, span, block) if len(span.steps) > 2 else order


def _order(history: History, block: int, step: int) -> list[int]:
    order, link = [], history.links.get
    id = link(block, step) if history.blocks.get(block, step) else END
    while id:
        order.append(id)
        id = link(id, step)
    return order


def _merged(old: list[int], new: list[int]) -> list[int]:
    """The new order, with each stretch of erased ops dealt evenly among the ops that took its place."""
    survivors = set(old).intersection(new)
    erased_before: dict[int, list[int]] = {}
    gap: list[int] = []
    for id in [*old, END]:
        if id != END and id not in survivors:
            gap.append(id)
        elif gap:
            erased_before[id], gap = gap, []

    merged: list[int] = []
    for id in [*new, END]:
        if id != END and id not in survivors:
            gap.append(id)
            continue
        if gap or id in erased_before:
            sides = erased_before.get(id, []), gap
            shares = [(place / len(side), each) for side in sides for place, each in enumerate(side)]
            merged += [each for _, each in sorted(shares, key=lambda share: share[0])]
            gap = []
        merged.append(id)
    return merged[:-1]


def _with_arrivals(order: list[int], span: Span, block: int) -> list[int]:
    """Put each op that arrives during the span just before the op that first follows it."""
    history = span.history
    arrivals = [
        (step, id)
        for step in span.steps[1:]
        for id, op in history.deltas[step - 1].ops.items()
        if op and op.parent == block
    ]
    if not arrivals:
        return order
    previous = dict(zip([*order, END], [END, *order], strict=True))
    for step, id in arrivals:
        newcomers = []
        while id not in previous:
            newcomers.append(id)
            id = history.links.get(id, step) or END
        for newcomer in newcomers:
            previous[newcomer], previous[id] = previous[id], newcomer
    backward, id = [], previous[END]
    while id:
        backward.append(id)
        id = previous[id]
    return backward[::-1]
