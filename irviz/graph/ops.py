"""Small questions about one op, which both views ask."""

from itertools import islice

from irviz.ir import Module, Op, Value, traits


def is_leaf(module: Module, op: Op) -> bool:
    """Does the op give one value that nothing computed, such as a constant or a list of constants?"""
    if len(op.results) != 1 or op.regions:
        return False
    if op.name in traits.LIST:
        return all(each and each.name in traits.CONSTANT for each in map(module.defining_op, op.operands))
    return not op.operands and op.name in traits.LEAF


def is_leaf_value(module: Module, value: int) -> bool:
    return (op := module.defining_op(value)) is not None and is_leaf(module, op)


def is_minor(module: Module, op: Op) -> bool:
    """A leaf or a declaration. Where it stands says nothing of where it matters."""
    return is_leaf(module, op) or (op.symbol is not None and not any(op.regions))


def entry_arguments(module: Module, op: Op) -> list[Value]:
    """Of the first block of each region."""
    return [value for region in op.regions if region for value in module.block(region[0]).arguments]


def defined_by(module: Module, op: Op) -> list[Value]:
    """Its results, and the arguments of all its blocks."""
    return [*op.results, *(value for block in module.blocks_of(op) for value in block.arguments)]


def outer_operands(module: Module, op: Op) -> list[int]:
    """The op's operands, then the values that its regions use from outside it."""
    if not op.regions or op.symbol is not None:
        return list(op.operands)
    nested = list(module.walk(op))
    own = {value.id for each in nested for value in defined_by(module, each)}
    captured = dict.fromkeys(value for each in nested[1:] for value in each.operands if value not in own)
    return [*op.operands, *captured]


def holds_at_most(module: Module, id: int, count: int) -> bool:
    """Of the ops nested in one, or for 0 in the root. It costs no more than `count` to tell."""
    op = module.find_op(id or module.history.root)
    return op is None or not any(islice(module.nested_ids(op), count, None))


def owning_op(module: Module, value: Value) -> int:
    """The op whose result it is, or that holds the block whose argument it is."""
    block = module.find_block(value.owner)
    return block.parent if block else value.owner


def region_title(op: Op, number: int) -> str:
    titles = ("then", "else") if op.name in traits.IF else ("before", "after") * (op.name == "scf.while")
    return titles[number] if number < len(titles) else f"region {number}"
