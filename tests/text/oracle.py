"""Scoring the reader against real MLIR: its ops, def-use edges and result types.

MLIR's side comes from a `*-opt`'s generic output, which is regular enough to be read here line by line,
with no help from the reader. An op is known on both sides by the line and column of its name.
"""

import codecs
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass, field

from irviz.ir import Module
from irviz.text.reader import read_module
from tests.support import BIN

TOOLS = [str(BIN / "iree-opt"), *filter(None, map(shutil.which, ["mlir-opt-22", "mlir-opt-19", "mlir-opt"]))]
RENAMINGS = ("as written", "dialects renamed", "ops renamed")

STRING = r'"(?:[^"\\]|\\.)*"'
OP_LINE = re.compile(r'\s*(?:(%.*?) = )?"([^"]+)"\(([^)]*)\)')
RESULTS = re.compile(r"(?:%[^=]*=\s*)?")


@dataclass
class RealOp:
    name: str
    parent: "RealOp | None"
    uses: list
    results: list
    place: tuple = ()
    types: list = field(default_factory=list)
    scopes: tuple = ()


def split_outside_brackets(text, separator):
    parts, depth, start = [], 0, 0
    for found in re.finditer(rf"{STRING}|{separator}|->|>=|[()\[\]{{}}<>]", text):
        if found[0] == separator and not depth:
            parts.append(text[start : found.start()])
            start = found.end()
        depth += (found[0] in "([{<") - (found[0] in ")]}>")
    return [*parts, text[start:]] if text else []


def finish(op, line):
    line, _, location = line.rpartition(" loc(")
    if place := re.search(r":(\d+):(\d+)\)$", location):
        op.place = int(place[1]), int(place[2])
    line = line.lstrip(" })") if line.lstrip().startswith("})") else line
    results = split_outside_brackets(split_outside_brackets(line, " : ")[-1], " -> ")[-1]
    op.types = split_outside_brackets(results[1:-1], ", ") if results[0] == "(" else [results]


def whole_lines(output):
    """MLIR keeps the line breaks inside an attribute of a dialect that it doesn't know."""
    pending = ""
    for line in output.split("{-#")[0].splitlines():
        pending += (
            line.strip() if pending.endswith(("<", "[")) or line.strip()[:1] in ">]" else " " + line.strip()
        )
        end = r":( +//.*)?$" if pending.lstrip().startswith("^") else r"(\(\{|^ *\}, \{| loc\(.*\))$"
        if re.search(end, line):
            yield pending
            pending = ""


def parse_generic(output):
    """The ops in order. Each one's scopes map a name to its op and its place among results or arguments."""
    ops, open_ops, scopes = [], [], [{}]
    for line in whole_lines(output):
        stripped = line.strip()
        if found := OP_LINE.match(line):
            names = []
            for name, count in re.findall(r"(%[^\s,:]+)(?::(\d+))?", found[1] or ""):
                names += [f"{name}#{index}" for index in range(int(count))] if count else [name]
            uses = re.findall(r"%[^\s,]+", found[3])
            op = RealOp(found[2], open_ops[-1] if open_ops else None, uses, names, scopes=tuple(scopes))
            scopes[-1].update({name: (op, "result", index) for index, name in enumerate(names)})
            ops.append(op)
            if stripped.endswith("({"):
                open_ops.append(op)
                scopes.append({})
            else:
                finish(op, line)
        elif stripped.startswith("^"):
            for name in re.findall(r"(%[^\s,:]+): ", stripped):
                scopes[-1][name] = (
                    open_ops[-1],
                    "argument",
                    len([v for v in scopes[-1].values() if v[1] != "result"]),
                )
        elif stripped == "}, {":
            scopes[-1] = {}
        elif stripped.startswith("})"):
            scopes.pop()
            finish(open_ops.pop(), line)
    return ops


def without_locations(text):
    """Blank out comments, and each `loc(…)` that is no attribute, so that MLIR says where ops are written."""
    inside = rf'{STRING}|[^()"]'
    location = rf"(?<![=\[,(] )(?<=[\s)>])loc\((?:{inside}|\((?:{inside})*\))*\)"
    return re.sub(
        rf"({STRING})|(?<!\S)//.*|{location}", lambda found: found[1] or re.sub(".", " ", found[0]), text
    )


def real_ops(modules):
    """For each module that some installed tool parses: its index, and its ops as that tool sees them."""
    parsed = {}
    for tool in TOOLS:
        # A marker op tells whose output this is, and on which line the tool thinks that the module starts.
        chunks = [
            f'"irviz.module{index}"() : () -> ()\n{without_locations(text)}\n'
            for index, text in enumerate(modules)
            if index not in parsed
        ]
        if not chunks:
            break
        flags = ["--mlir-print-op-generic", "--mlir-print-debuginfo", "--mlir-print-local-scope"]
        command = [tool, "--allow-unregistered-dialect", "--split-input-file", *flags]
        done = subprocess.run(
            command,
            input="// -----\n".join(chunks),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
        )
        for output in re.split(r"(?m)^// -----$", done.stdout):
            if len(ops := parse_generic(output)) > 1 and ops[1].name.startswith("irviz.module"):
                for op in ops[2:]:
                    op.place = op.place and (op.place[0] - ops[1].place[0], op.place[1])
                parsed[int(ops[1].name.removeprefix("irviz.module"))] = ops[2:]
    return parsed


def written_ops(text, ops):
    """Leave out the ops that MLIR's parsers add: terminators and hidden bodies."""
    lines = text.split("\n")
    written = {}
    for op in ops:
        if op.place and op.place not in written and 0 < op.place[0] <= len(lines):
            spelled = re.match(r'"?([\w$.]*)', lines[op.place[0] - 1][op.place[1] - 1 :])[1]
            if spelled in (op.name, op.name.partition(".")[2]):
                written[op.place] = op
    return written


def rename(text, written, renaming):
    """Replace names by others of the same length, so that every op stays in its place."""
    lines = text.split("\n")
    for (line, column), op in written.items():
        before, rest = lines[line - 1][: column - 1], lines[line - 1][column - 1 :]
        if rest.lstrip('"').startswith(op.name) and renaming != "as written" and op.name != "builtin.module":
            old = op.name if renaming == "ops renamed" else op.name.partition(".")[0]
            lines[line - 1] = before + rest.replace(old, codecs.encode(old, "rot13"), 1)
    return "\n".join(lines)


def name_place(op):
    lead = RESULTS.match(op.text[0])[0]
    return op.line + lead.count("\n"), op.column + len(lead.rpartition("\n")[2])


def read_edges(module, op):
    for value in map(module.find_value, op.operands):
        if value is None:
            yield None
        elif definition := module.find_op(value.owner):
            yield name_place(definition), "result", definition.results.index(value)
        else:
            owner = module.op(module.block(value.owner).parent)
            region = next(region for region in owner.regions if value.owner in region)
            arguments = [argument for block in region for argument in module.block(block).arguments]
            yield name_place(owner), "argument", arguments.index(value)


def real_edges(op):
    for name in op.uses:
        definition, kind, index = next(scope[name] for scope in reversed(op.scopes) if name in scope)
        yield definition.place, kind, index


def score(text, ops, renaming="as written"):
    """Counts of what is right and wrong, and a line about each thing that is not right."""
    written = written_ops(text, ops)
    history, problems = read_module(rename(text, written, renaming))
    module = Module(history)
    read = {name_place(op): op for op in module.walk() if op.line}
    counts = Counter(modules=1, problems=len(problems))
    misses = [f"problem: {problem}" for problem in problems]
    lines = text.split("\n")

    def miss(kind, place, detail="", number=1):
        counts[kind] += number
        misses.append(f"{kind}: {detail} in: {lines[place[0] - 1].strip()[:200]}")

    for place in read.keys() - written.keys():
        miss("extra ops", place)
    for place, real in written.items():
        op = read.get(place)
        expected = Counter(real_edges(real))
        counts.update(ops=1, edges=expected.total(), types=len(real.types))
        if op is None or (renaming == "as written" and op.name != real.name):
            miss("missed ops", place, real.name)
        found = Counter(read_edges(module, op) if op else ())
        if expected - found:
            miss("missed edges", place, expected - found, (expected - found).total())
        if found - expected:
            miss("extra edges", place, found - expected, (found - expected).total())
        types = dict(enumerate(value.type for value in op.results)) if op else {}
        for index, real_type in enumerate(real.types):
            if types.get(index) is None:
                miss("unknown types", place, real_type)
            elif types[index] != real_type:
                miss("wrong types", place, f"{types[index]} for {real_type}")
    return counts, misses
