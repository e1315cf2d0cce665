"""`irviz ops`."""

import argparse
import json
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain
from json.encoder import encode_basestring_ascii as _string
from typing import NamedTuple

from irviz.analysis.op_lookup import ops_at_line
from irviz.cli.shared import options
from irviz.cli.shared.loading import LoadedInput, step_number
from irviz.cli.shared.printing import note, shown
from irviz.errors import UsageError
from irviz.ir import Module, Op, Value
from irviz.ir.records import is_named
from irviz.tensors.arithmetic import arithmetic, arithmetic_text
from irviz.tensors.computations import computation
from irviz.tensors.encodings import type_label
from irviz.tensors.facts import facts, facts_key
from irviz.tensors.op_kinds import plain_name
from irviz.tensors.shapes import short_type
from irviz.trace import Trace

MOST_LISTED = 6

_Writes = dict[int, list[tuple[int, bool]]]
"""For each op, the writes that it may read, and whether that takes two buffers to overlap."""


class _Card(NamedTuple):
    kind: str
    computes: str
    notes: list[str]
    results: list[str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_step(parser, default="0")
    options.add_json(parser)
    parser.add_argument(
        "--cards", action="store_true", help="add what each op's card says, and its arithmetic"
    )
    group = parser.add_argument_group("following the dataflow; OP is a %value or a line")
    group.add_argument("--memory", action="store_true", help="say which writes each read of a buffer may see")
    add = group.add_mutually_exclusive_group().add_argument
    add("--producers", metavar="OP", type=_place, help="only what it depends on")
    add("--users", metavar="OP", type=_place, help="only what depends on it")
    add("--between", metavar="OP", type=_place, nargs=2, help="only the paths between two")


def _place(text: str) -> str:
    return text if text.isdecimal() else options.value_name(text)


def run(arguments: argparse.Namespace) -> int:
    input = LoadedInput(arguments)
    places = arguments.between or list(filter(None, [arguments.producers, arguments.users]))
    if not options.given(arguments, "--step") and any(part.trace.steps for part in input.parts):
        note("these are the ops before the first step; --step lists those of a later one", input.name)
    modules, missing = [], ""
    for part in input.as_read():
        module = part.trace.at(step_number(part.trace, arguments.step))
        top = input.function(module)
        ops = module.walk(top) if top or not arguments.function else iter(())
        inputs: list[Value] | None = None
        copy = _loaded(module) if arguments.memory or places else None
        if copy and places:
            ends = [_find(part.trace, copy, top, place) for place in places]
            if not all(ends):
                missing = missing or places[ends.index(0)]
                continue
            ops, inputs = _slice(copy, arguments, ends)
        writes = _writes_seen(copy) if copy else {}
        if arguments.json:
            modules.append(_module_json(part.trace, module, ops, writes, inputs, arguments.cards))
        else:
            modules.append("")
            if heading := input.heading(part):
                print(f"// {heading}")
            lines = _lines(module, ops, writes, arguments.cards)
            print("".join(chain(_input_lines(module, inputs or ()), lines)), end="")
    if missing and not modules:
        what = f"there is no op on line {missing}" if missing.isdecimal() else f"nothing defines {missing}"
        raise UsageError(what + f" at step {arguments.step}" * (arguments.step != "0"), input.name)
    if arguments.json:
        print(f'{{"modules": [{", ".join(modules)}]}}')
    return input.status


def _loaded(module: Module) -> Module:
    """Once, for the several walks that follow the dataflow."""
    from irviz.graph.memory import loaded

    return loaded(module)


def _find(trace: Trace, module: Module, top: Op | None, place: str) -> int:
    """The id of an op, or of a value that no op alone stands for; 0 if there is none."""
    if place.isdecimal():
        ops = (module.find_op(op.id) for op in ops_at_line(trace.at(0), int(place)))
        return next((op.id for op in ops if op), 0)
    found: list[tuple[int, Op]] = []
    for op in module.walk(top):
        arguments = [value for block in module.blocks_of(op) for value in block.arguments]
        found += [(value.id, op) for value in arguments if value.name == place]
        if "#" in place:
            found += [(value.id, op) for value in op.results if value.name == place]
        elif any(is_named(value.name, place) for value in op.results):
            found.append((op.id, op))
    if found[1:]:
        lines = ", ".join([str(op.line) for _, op in found if op.line][:MOST_LISTED])
        advice = f"give a line ({lines}) or --function" if lines else "choose one with --function"
        raise UsageError(f"{len(found):,} values are named {place}; {advice}", trace.source.file)
    return found[0][0] if found else 0


def _slice(
    module: Module, arguments: argparse.Namespace, ends: list[int]
) -> tuple[Iterator[Op], list[Value]]:
    """Its ops with the functions around them, and the functions' arguments that are in it."""
    from irviz.graph import queries

    if arguments.between:
        ids = queries.paths(module, ends[0], ends[1])
        if not ids:
            note("neither depends on the other", arguments.inputs[0])
    else:
        ids = (queries.producers if arguments.producers else queries.users)(module, ends[0])
    inputs = [
        value for value in ids.arguments if module.op(module.block(value.owner).parent).symbol is not None
    ]
    siblings = {op.parent: op for op in map(module.op, ids)}
    ids.update(each.id for op in siblings.values() for each in module.ancestors(op))
    return (op for op in module.walk() if op.id in ids), inputs


def _writes_seen(module: Module) -> _Writes:
    from irviz.graph.memory import dependences

    found: _Writes = {}
    for write, read, _, needs_overlap in dependences(module, module.root):
        found.setdefault(read, []).append((write, needs_overlap))
    return found


def _module_json(
    trace: Trace, module: Module, ops: Iterator[Op], writes: _Writes, inputs: list[Value] | None, cards: bool
) -> str:
    problems = json.dumps([problem._asdict() for problem in trace.problems])
    entries = ", ".join(_ops_json(module, ops, writes, cards))
    used = "" if inputs is None else f', "inputs": [{", ".join(map(_value_json, inputs))}]'
    return f'{{"line": {trace.source.line}, "problems": {problems}, "ops": [{entries}]{used}}}'


def _ops_json(module: Module, ops: Iterator[Op], writes: _Writes, cards: bool) -> Iterator[str]:
    """Written as text, with shared facts encoded once: `json.dumps` makes a model's command 25% slower."""
    parents = {0: "null"}
    known_facts: dict[Hashable, str] = {}
    for op in ops:
        if op.parent not in parents:
            parents[op.parent] = str(module.block(op.parent).parent)
        if (facts_entry := known_facts.get(key := facts_key(module, op))) is None:
            found = facts(module, op)
            facts_entry = known_facts[key] = f', "facts": {json.dumps(found)}' if found else ""
        if op.id in writes:
            seen = [{"op": id, "needs_overlap": needs_overlap} for id, needs_overlap in writes[op.id]]
            facts_entry += f', "memory": {json.dumps(seen)}'
        if cards:
            facts_entry += f', "card": {json.dumps(_card(module, op)._asdict())}'
        operands = ", ".join([str(id or "null") for id in op.operands]) if op.operands else ""
        arguments = _arguments_json(module, op) if op.regions else ""
        yield (
            f'{{"id": {op.id}, "name": {_string(op.name)}, "line": {op.line or "null"}, '
            f'"parent": {parents[op.parent]}, "operands": [{operands}], "arguments": [{arguments}], '
            f'"results": [{", ".join(map(_value_json, op.results))}]{facts_entry}}}'
        )


def _card(module: Module, op: Op) -> _Card:
    from irviz.drawing.captions import op_notes

    kind, name = computation(module, op)
    results = [type_label(module, value.type) for value in op.results]
    return _Card(kind, name or plain_name(op.name), op_notes(module, op, True), results)


def _card_text(module: Module, op: Op) -> str:
    card, count = _card(module, op), arithmetic(module, op)
    work = "not counted" if count is None else arithmetic_text(count) if count else ""
    encoded = (
        label
        for label, value in zip(card.results, op.results, strict=True)
        if label != short_type(value.type)
    )
    name = card.computes * (card.computes != plain_name(op.name))
    return shown("; ".join(filter(None, dict.fromkeys((card.kind, name, *card.notes, *encoded, work)))))


def _arguments_json(module: Module, op: Op) -> str:
    return ", ".join([_value_json(value) for block in module.blocks_of(op) for value in block.arguments])


def _value_json(value: Value) -> str:
    type = "null" if value.type is None else _string(value.type)
    return f'{{"id": {value.id}, "name": {_string(value.name)}, "type": {type}}}'


def _input_lines(module: Module, inputs: Iterable[Value]) -> Iterator[str]:
    for value in inputs:
        function = module.op(module.block(value.owner).parent)
        text = f"{value.name} : {value.type or '?'}  // argument of @{function.symbol}"
        yield f"{function.line or '':>6}  {text}\n"


def _writes_text(module: Module, writes: list[tuple[int, bool]]) -> str:
    parts = []
    for needs_overlap, words in ((False, "may read from"), (True, "if buffers overlap, from")):
        if ops := [module.op(id) for id, each in writes if each == needs_overlap]:
            names = [shown(op.name) + f" (line {op.line})" * bool(op.line) for op in ops[-MOST_LISTED:]]
            more = f" and {len(ops) - MOST_LISTED:,} more" * (len(ops) > MOST_LISTED)
            parts.append(f"{words} {', '.join(names)}{more}")
    return "; ".join(parts)


def _lines(module: Module, ops: Iterator[Op], writes: _Writes, cards: bool) -> Iterator[str]:
    depths: dict[int, int] = {}
    for op in ops:
        depth = depths.get(op.parent, 0)
        text = shown(op.name)
        if op.regions:
            depths.update((block, depth + 1) for block in op.blocks)
        if not op.results and (symbol := op.symbol):
            text += f" @{symbol}"
        if op.operands:
            text += " " + ", ".join(
                [value.name if value else "?" for value in map(module.find_value, op.operands)]
            )
        if op.results:
            names = ", ".join([value.name for value in op.results])
            text = f"{names} = {text} : {', '.join([value.type or '?' for value in op.results])}"
        if cards and (said := _card_text(module, op)):
            text += f"  // {said}"
        if op.id in writes:
            text += f"  // {_writes_text(module, writes[op.id])}"
        yield f"{op.line or '':>6}  {'  ' * min(depth, 40)}{text}\n"
