"""Functions and calls, told from their shape rather than from a list of dialects."""

import re

from irviz.errors import UsageError
from irviz.ir import traits
from irviz.ir.module import Module
from irviz.ir.records import Op

_REFERENCE = re.compile(r'@(?:"((?:[^"\\]|\\.)*)"|([\w$.-]+))')


def is_symbol(op: Op) -> bool:
    """A function or a global, as opposed to an op that computes and also has a name."""
    return not (op.operands or op.results) and op.symbol is not None


def is_symbol_table(op: Op) -> bool:
    return not op.parent or op.name in traits.SYMBOL_TABLE


def is_function(module: Module, op: Op) -> bool:
    """A symbol with a body that computes, as opposed to one that only holds other symbols."""
    if not any(op.regions) or op.name == traits.MODULE or op.symbol is None:
        return False
    if op.attribute("function_type") or module.blocks_of(op)[0].arguments:
        return True
    return not any(child.symbol for child in module.holders_in(op))


def functions(module: Module) -> list[Op]:
    """The functions with a body, in source order, at any depth of modules."""
    found: list[Op] = []
    pending = [module.root]
    while pending:
        op = pending.pop()
        if is_function(module, op):
            found.append(op)
        else:
            pending.extend(reversed(module.holders_in(op)))
    return found


def function_named(module: Module, name: str | None) -> Op | None:
    return next((op for op in functions(module) if op.symbol == name), None) if name else None


def function_name(given: object) -> str | None:
    """As a caller gave it, with or without its `@`."""
    if not (given is None or isinstance(given, str)):
        raise UsageError(f"`function` must be a name, such as 'main', not {given!r:.60}")
    return given and given.removeprefix("@")


def main_function(module: Module) -> Op | None:
    """The function that names a module: `@main`, else the first public one, else the first."""
    return min(functions(module), key=_rank, default=None)


def largest_function(module: Module) -> Op | None:
    """The one with the most ops at any depth, and of equals the main one."""
    # They are counted in step, so that a model's one huge function is not counted to its end.
    left = [(op, module.nested_ids(op)) for op in sorted(functions(module), key=_rank)]
    while len(left) > 1:
        left = [(op, ids) for op, ids in left if next(ids, 0)] or left[:1]
    return left[0][0] if left else None


def _rank(function: Op) -> tuple[bool, bool]:
    return function.symbol != "main", function.attribute("sym_visibility") == '"private"'


def enclosing_function(module: Module, op: Op) -> Op | None:
    """The outermost function that is, or holds, this op."""
    outermost_first = reversed([op, *module.ancestors(op)])
    return next((each for each in outermost_first if is_function(module, each)), None)


def referenced_symbols(op: Op) -> list[list[str]]:
    """Each symbol reference among the op's attributes, as a path: `@a::@b` is `["a", "b"]`."""
    return [
        [quoted or bare for quoted, bare in _REFERENCE.findall(value)]
        for _, value in op.properties + op.attributes
        if value.startswith("@")
    ]


def callee(module: Module, op: Op) -> Op | None:
    """The definition of the first symbol that this op refers to, from the nearest scope that has it."""
    for path in referenced_symbols(op):
        for scope in module.ancestors(op):
            target: Op | None = scope
            for name in path:
                target = target and next((c for c in module.children(target) if c.symbol == name), None)
            if target:
                return target
    return None
