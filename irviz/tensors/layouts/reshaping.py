"""Reshapes, broadcasts and reductions: ops that change how many dimensions there are."""

from collections.abc import Sequence

from irviz.tensors.layouts.rearrangement import (
    DimensionLink,
    Rearrangement,
    ShapedOp,
    note,
    numbers,
    regroup,
    reshape_links,
)
from irviz.text.brackets import list_items


def reassociate(op: ShapedOp) -> Rearrangement:
    groups = [
        numbers(group) for group in list_items(op.op.attribute("reassociation") or op.unnamed_lists()[0])
    ]
    if not groups:
        return reshape(op)
    if "expand" in op.op.name:
        return op.made("reshape", [regroup((dim,), group) for dim, group in enumerate(groups)])
    return op.made("reshape", [regroup(group, (dim,)) for dim, group in enumerate(groups)])


def reshape(op: ShapedOp) -> Rearrangement:
    return op.made("reshape", reshape_links(op.source_dims, op.result_dims))


def broadcast_trailing(op: ShapedOp) -> Rearrangement:
    return _broadcast_to(op, range(len(op.result_dims) - len(op.source_dims), len(op.result_dims)))


def broadcast_in_dim(op: ShapedOp) -> Rearrangement:
    targets = op.integers("broadcast_dimensions", "dims")
    return _broadcast_to(op, targets, note("dims", targets))


def linalg_broadcast(op: ShapedOp) -> Rearrangement:
    added = op.integers("dimensions")
    return _broadcast_to(
        op, [dim for dim in range(len(op.result_dims)) if dim not in added], note("adds", added)
    )


def reduce(op: ShapedOp) -> Rearrangement:
    names = "dimensions", "reduction_dims", "axis"
    if not op.result_dims or (op.op.dialect == "torch" and _names_no_dimension(op)):
        axes = list(range(len(op.source_dims)))
    elif op.op.dialect == "vector" and not op.has(*names):
        axes = numbers(op.unnamed_lists()[0])
    else:
        axes = op.axes(*names, operand=1)
    keeps_rank = len(op.result_dims) == len(op.source_dims)
    targets = iter(range(len(op.source_dims)))
    links = [
        DimensionLink(
            (dim,),
            (next(targets),) if keeps_rank or dim not in axes else (),
            "reduce" if dim in axes else "keep",
        )
        for dim in range(len(op.source_dims))
    ]
    return op.made("reduce", links, f"axis {axes[0]}" if len(axes) == 1 else note("axes", axes))


def _names_no_dimension(op: ShapedOp) -> bool:
    """PyTorch then reduces every one."""
    return op.module.operand_types(op.op)[1] == "!torch.none" or op.operand_sizes(1) == ()


def _broadcast_to(op: ShapedOp, targets: Sequence[int], *notes: str) -> Rearrangement:
    """`targets` says where each of the source's dimensions goes. A 1 may be stretched there."""
    links = [
        DimensionLink((source,), (target,), "broadcast" if size == 1 != op.result_dims[target] else "keep")
        for source, (target, size) in enumerate(zip(targets, op.source_dims, strict=True))
    ]
    links += [
        DimensionLink((), (target,), "broadcast")
        for target in range(len(op.result_dims))
        if target not in targets
    ]
    return op.made("broadcast", links, *notes)
