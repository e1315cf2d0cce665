"""Which functions must be run to judge a step, and finding each again after it."""

from collections.abc import Container, Iterator
from itertools import chain
from typing import NamedTuple

from irviz.evaluate import is_implemented
from irviz.ir import Module, Op, traits
from irviz.ir.symbols import enclosing_function, functions, referenced_symbols
from irviz.trace import Step, Trace

Path = tuple[str, ...]
"""A function's name, after those of the modules around it. Unlike its id, it outlives a conversion."""


class Changed(NamedTuple):
    to_run: list[Path]
    functions: set[Path]
    """All that the step changes, with the callers that are run in their place."""
    unjudged: str
    """Why the rest of the step can't be judged."""


def changed_functions(trace: Trace, step: Step, only: str | None, given_to: Container[Path]) -> Changed:
    """`only` is the function that the user chose, and `given_to` the one that has the user's inputs."""
    before, after = trace.at(step.number - 1), trace.at(step.number)
    found: dict[Path, None] = {}
    unjudged, symbols = "", set[str]()
    for module in (before, after):
        ops = filter(None, map(module.find_op, chain(*step.changes)))
        # One plain op stands for the others in its block.
        for op in {op.id if op.regions or op.symbol else -op.parent: op for op in ops}.values():
            if top := enclosing_function(module, op):
                found[path_of(module, top)] = None
            elif op.symbol:
                symbols.add(op.symbol)
                unjudged = _unjudged_symbol(before, after, op) or unjudged
            elif op.parent and not (only or module.holders_in(op)):
                unjudged = "the step changes ops that are in no function"
    # A pass may fit a private function to its callers, so they are run in its place.
    pending, seen = list(found), set(found)
    while pending:
        path = pending.pop()
        old, new = function_at(before, path), function_at(after, path)
        is_local = step.kind in ("pattern", "fold", "dead") and old and new and type_of(old) == type_of(new)
        if not old:
            del found[path]
        elif not is_local and old.attribute("sym_visibility") == '"private"':
            callers = _users_of(before, {path[-1]}) - {path}
            is_wanted = path[-1] == only or path in given_to
            is_covered = callers and not (callers & (seen - found.keys()) or is_wanted)
            if not new or (is_covered and _is_only_called(before, path[-1])):
                del found[path]
                found.update(dict.fromkeys(sorted(callers - seen)))
                pending += sorted(callers - seen)
                seen |= callers
    found.update(dict.fromkeys(sorted(_users_of(before, symbols)) if symbols else ()))
    return Changed(list(found), seen, unjudged)


def path_of(module: Module, function: Op) -> Path:
    _, *inner = reversed([function, *module.ancestors(function)])
    return tuple(_name(module, op) for op in inner) or (function.symbol or "",)


def _name(module: Module, op: Op) -> str:
    """Modules with no name are numbered, since each may have a function of the same name."""
    if op.symbol or not (parent := module.parent_op(op)):
        return op.symbol or ""
    return f"#{[each.id for each in module.holders_in(parent) if not each.symbol].index(op.id)}"


def function_at(module: Module, path: Path) -> Op | None:
    found = [module.root]
    if module.root.symbol == path[0] and module.root.attribute("function_type"):
        return module.root
    for name in path:
        found = [op for holder in found for op in module.holders_in(holder) if _name(module, op) == name]
    return next((op for op in found if any(op.regions)), None)


def _users_of(module: Module, symbols: set[str]) -> set[Path]:
    """The functions that refer to any of these symbols."""

    def names(top: Op) -> Iterator[str]:
        return (path[-1] for op in module.walk(top) for path in referenced_symbols(op) if path)

    return {path_of(module, top) for top in functions(module) if not symbols.isdisjoint(names(top))}


def _is_only_called(module: Module, name: str) -> bool:
    """If an unknown op launches a function, running the functions that refer to it doesn't run it."""
    users = (op for op in module.walk() if any(path[-1:] == [name] for path in referenced_symbols(op)))
    return all(op.name == "func.call" for op in users)


def _unjudged_symbol(before: Module, after: Module, op: Op) -> str:
    """Why no run would show what a step did to this symbol, which is no function; empty if one would."""
    if op.name in ("func.func", traits.MODULE):
        return ""
    is_used = bool(_users_of(after, {op.symbol or ""}))
    if not is_implemented(op.name):
        return f"the step changes @{op.symbol}, a {op.name}, which isn't implemented" if is_used else ""
    is_public = before.find_op(op.id) and op.attribute("sym_visibility") != '"private"'
    return f"the step changes or removes the public global @{op.symbol}" if is_public and not is_used else ""


def type_of(function: Op) -> str | None:
    return function.attribute("function_type")
