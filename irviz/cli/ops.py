"""`irviz ops`."""

import argparse
import json
import sys
from collections.abc import Iterator

from irviz.cli import options
from irviz.cli.loading import Input, heading
from irviz.ir import Module, Op, Value
from irviz.tensors.facts import facts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    input = Input(arguments)
    modules = []
    for part in input.as_read():
        module = part.trace.at(0)
        top = input.function(module)
        ops = module.walk(top) if top or not arguments.function else iter(())
        if arguments.json:
            problems = [problem._asdict() for problem in part.trace.problems]
            modules.append(
                {
                    "line": part.trace.source.line,
                    "problems": problems,
                    "ops": [_json(module, op) for op in ops],
                }
            )
        else:
            if len(input.document.traces) > 1:
                print(f"// {heading(part)}")
            sys.stdout.writelines(_lines(module, ops))
    if arguments.json:
        print(json.dumps({"modules": modules}, check_circular=False))
    return input.status


def _json(module: Module, op: Op) -> dict[str, object]:
    blocks = module.blocks_of(op) if op.regions else ()
    entry: dict[str, object] = {
        "id": op.id,
        "name": op.name,
        "line": op.line or None,
        "parent": module.block(op.parent).parent if op.parent else None,
        "operands": [id or None for id in op.operands],
        "arguments": [_value(value) for block in blocks for value in block.arguments],
        "results": list(map(_value, op.results)),
    }
    if found := facts(module, op):
        entry["facts"] = found
    return entry


def _value(value: Value) -> dict[str, object]:
    return {"id": value.id, "name": value.name, "type": value.type}


def _lines(module: Module, ops: Iterator[Op]) -> Iterator[str]:
    depths: dict[int, int] = {}
    for op in ops:
        depth = depths.get(op.parent, 0)
        text = op.name
        if op.regions:
            depths.update((block, depth + 1) for region in op.regions for block in region)
        if not op.results and (symbol := op.symbol):
            text += f" @{symbol}"
        if op.operands:
            text += " " + ", ".join(
                [value.name if value else "?" for value in map(module.find_value, op.operands)]
            )
        if op.results:
            names = ", ".join([value.name for value in op.results])
            text = f"{names} = {text} : {', '.join([value.type or '?' for value in op.results])}"
        yield f"{op.line or '':>6}  {'  ' * min(depth, 40)}{text}\n"
