"""What the inspector says about a step, an op and a function, as HTML. Jobs call these."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from html import escape
from typing import TypeVar
from urllib.parse import quote

from irviz.graph.control import last_op
from irviz.graph.memory import dependences_at
from irviz.gui.panes.inspector.rich_text import (
    Pages,
    code,
    line_of,
    link,
    muted,
    op_link,
    paged,
    paged_lines,
    paragraphs,
    source_link,
    step_link,
    table,
    title,
)
from irviz.ir import Module, Op, Value, traits
from irviz.ir.symbols import functions
from irviz.progress import Progress
from irviz.tensors.arithmetic import arithmetic, arithmetic_text, may_compute, total
from irviz.tensors.computations import computation
from irviz.tensors.encodings import type_label
from irviz.text.wording import counted, elide
from irviz.trace import Changes, Finding, Trace
from irviz.trace.step_words import is_own_change, qualifiers

T = TypeVar("T")

FEW_ROWS, FEW_VALUES, FEW_CHANGES, FEW_USERS, FEW_FINDINGS = 12, 6, 4, 3, 3
"""How much of each list is shown until the user opens it."""
MOST_COUNTED_UNASKED = 10_000

_KINDS = {
    "pattern": "A pattern in",
    "fold": "A fold in",
    "dead": "Dead code removed by",
    "other": "A change in",
}
_MARKS = (("+", "added"), ("−", "erased"), ("~", "modified"), ("↕", "modified"))


def of_change(trace: Trace, span: tuple[int, int], changes: Changes, pages: Pages, _: Progress) -> str:
    first, last = span
    step, before, after = trace.steps.summary(last), trace.at(first), trace.at(last)
    if last - first > 1:
        lines = [f"<b>Steps {step_link(first + 1)} to {step_link(last)}</b>"]
    elif step.kind == "pass":
        lines = [f"<b>{escape(step.name)}</b>", muted("The whole pass")]
    elif is_own_change(trace, step):
        lines = [f"<b>{escape(step.name)}</b>", muted("The pass's own change, not a pattern's")]
    else:
        name = escape(step.name)
        if step.kind == "pattern" or (step.kind == "fold" and step.root_name):
            name = source_link(name, step.name * (step.kind == "pattern"), step.root_name)
        lines = [f"<b>{name}</b>", muted(f"{_KINDS[step.kind]} {trace.pass_name(step)}")]
        lines += [f"{muted('Left dead by step')} {step_link(step.cause)}"] if step.cause else []
    lines += [f"<b>{word.capitalize()}.</b> {muted(sentence)}" for word, sentence in qualifiers(step)]

    def finding(each: Finding) -> str:
        return f'<span class="erased">{escape(elide(each.message, 400))}</span>'

    def change(sign: str, id: int) -> tuple[str, str]:
        return sign, op_link(after.find_op(id) or before.op(id))

    findings = [each for each in trace.findings if first < each.step <= last]
    lines += paged_lines("findings", findings, FEW_FINDINGS, pages, finding)
    rows = []
    for (mark, color), name, ids in zip(_MARKS, changes._fields, changes, strict=True):
        rows += paged(name, ids, FEW_CHANGES, pages, partial(change, f'<b class="{color}">{mark}</b>'))
    return paragraphs(lines) + table(rows)


def of_op(trace: Trace, module: Module, op: Op, is_erased: bool, pages: Pages, _: Progress) -> str:
    erased = ' <span class="erased">erased&nbsp;here</span>' if is_erased else ""
    symbol = f" {code('@' + op.symbol)}" if op.symbol else ""
    place = line_of(op)
    if made := trace.created_at(op.id):
        place = muted("  made at ") + step_link(made, "step&nbsp;")
    arguments = module.blocks_of(op)[0].arguments if any(op.regions) else ()
    own_place = f'loc("{trace.source.file}":{op.line}:'
    locations = [op.location] if op.location and not op.location.startswith(own_place) else []
    return "".join(
        [
            f"<p><b>{code(op.name)}</b>{symbol}{place}{erased}</p>",
            _work(module, op),
            _list("Operands", op.operands, pages, partial(_operand, module)),
            _list("Results", op.results, pages, partial(_result, module, pages)),
            _list("Arguments", arguments, pages, partial(_result, module, pages)),
            _list("Attributes", op.properties + op.attributes, pages, _attribute),
            _list("Location", locations, pages, code),
        ]
    )


def of_memory(module: Module, op: Op, pages: Pages, progress: Progress) -> str:
    """The edges that producers and users follow, and that `irviz ops --memory` lists."""

    def access(id: int) -> str:
        return op_link(module.op(id)) + line_of(module.op(id))

    edges, parts = list(dependences_at(module, op, progress)), []
    for needs_overlap, condition in ((False, ""), (True, ", through a call or if buffers overlap")):
        alike = [each for each in edges if each.needs_overlap == needs_overlap]
        for name, ids in (
            ("May read what these wrote", [each.write for each in alike if each.read == op.id]),
            ("What it writes may be read by", [each.read for each in alike if each.write == op.id]),
        ):
            parts.append(_list(name + condition, ids, pages, access, FEW_VALUES))
    return "".join(parts)


def of_scope(module: Module, scope: Op, pages: Pages, progress: Progress) -> str:
    """A function's inputs and outputs, or the whole module's functions. Then its ops by name."""
    inner = functions(module) if scope.id == module.root.id else []
    names = Counter(module.history.op_names(progress.checking(module.nested_ids(scope)), module.step))
    name = f"@{scope.symbol}" if scope.symbol else scope.name
    when = f"after step {module.step:,}" if module.step else "in the input"
    parts = [f"<p><b>{code(name, 80)}</b><br>{muted(counted(names.total(), 'op') + ' ' + when)}</p>"]

    def function(op: Op) -> tuple[str, str]:
        size = sum(1 for _ in progress.checking(module.nested_ids(op)))
        return f"{size:,}", link("function", op.id, code(f"@{op.symbol}", 60))

    parts.append(_total(module, scope, names, pages, progress))
    if inner:
        parts.append(title("Functions, with their ops"))
        parts.append(table(paged("functions", inner, FEW_ROWS, pages, function)))
    elif any(scope.regions):
        inputs, end = module.blocks_of(scope)[0].arguments, last_return(module, scope)
        parts.append(_list("Inputs", inputs, pages, partial(_typed, module), FEW_VALUES))
        parts.append(
            _list("Outputs", end.operands if end else (), pages, partial(_operand, module), FEW_VALUES)
        )
    if names:
        parts.append(title("Ops by name"))
        parts.append(table(paged("names", names.most_common(), FEW_ROWS, pages, _counted_name)))
    return "".join(parts)


def _work(module: Module, op: Op) -> str:
    kind, name = computation(module, op)
    count = arithmetic(module, op)
    work = "arithmetic not counted" if count is None else arithmetic_text(count) if count else ""
    words = filter(None, ("" if kind == "other" else kind, name, work))
    return f"<p>{muted(' · '.join(dict.fromkeys(words)))}</p>"


def _total(module: Module, scope: Op, names: Counter[str], pages: Pages, progress: Progress) -> str:
    """It fetches every op, so a large scope waits to be asked."""
    if not any(map(may_compute, names)):
        return ""
    if names.total() > MOST_COUNTED_UNASKED and "arithmetic" not in pages:
        return f"<p>{link('more', 'arithmetic/0', 'Count its arithmetic')}</p>"
    found = total(module, progress.checking(module.walk(scope)))
    if not any(found):
        return ""
    missing = paged("uncounted", found.uncounted_names, FEW_CHANGES, pages, _counted_name)
    return f"<p>{escape(found.text)}</p>" + (table(missing) if missing else "")


def _counted_name(counted: tuple[str, int]) -> tuple[str, str]:
    name, count = counted
    return f'<p align="right">{count:,}</p>', link("find", quote(name), code(name, 60))


def last_return(module: Module, function: Op) -> Op | None:
    ends = filter(None, (last_op(module, block) for block in reversed(function.blocks)))
    return next((op for op in ends if op.name in traits.TERMINATOR or op.name.endswith(".output")), None)


def _operand(module: Module, id: int) -> str:
    if (value := module.find_value(id)) is None:
        return '<span class="erased">undefined</span>'
    return _typed(module, value, is_link=module.find_op(value.owner) is not None)


def _result(module: Module, pages: Pages, value: Value) -> str:
    def user(id: int) -> str:
        return link("op", id, escape(module.op(id).name))

    users = paged_lines(
        f"users-{value.id}", module.history.users_at(value.id, module.step), FEW_USERS, pages, user
    )
    uses = f"{muted('→')} {', '.join(users)}" if users else muted("unused")
    return f"{_typed(module, value)} {uses}"


def _attribute(attribute: tuple[str, str]) -> str:
    return f"{code(attribute[0], 60)} {muted('=')} {code(attribute[1])}"


def _typed(module: Module, value: Value, is_link: bool = False) -> str:
    name = link("op", value.owner, code(value.name, 40)) if is_link else code(value.name, 40)
    type = code(type_label(module, value.type), 120) if value.type else muted("type unknown")
    return f"{name}&nbsp; {type}"


def _list(name: str, items: Sequence[T], pages: Pages, html: Callable[[T], str], few: int = FEW_ROWS) -> str:
    rows = paged_lines(name, items, few, pages, html)
    body = "".join(f'<p style="margin: 0 0 1px 18px; text-indent: -10px">{row}</p>' for row in rows)
    return body and title(name) + body
