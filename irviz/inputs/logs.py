"""Traces from a log's dumps, and from two files as a before and an after."""

import re
from collections.abc import Callable, Sequence

from irviz.engines.logs.dump_targets import dumped_op
from irviz.engines.logs.dumps import Body, Dump
from irviz.engines.logs.reading import append_state
from irviz.engines.logs.replay import Replay
from irviz.errors import IrvizError
from irviz.ir import Module, Problem
from irviz.progress import Progress
from irviz.text.printer import module_text
from irviz.text.reader import read_module
from irviz.trace import Source, Trace
from irviz.trace.matching import Matcher, snapshot

_MODULE = re.compile(r'(?:builtin\.)?module\b|"builtin\.module"')
_SYMBOL = re.compile(r'(?:@|sym_name = )"?([\w$.-]+)')
_TOP_SYMBOL = re.compile(
    rf"^  (?:[\w.]+ (?:\w+ |\"\w+\" )*(?=@)|\"[\w.]+\"\(\).*?){_SYMBOL.pattern}", re.MULTILINE
)


def read_log(
    dumps: Sequence[Dump], crash: str, progress: Progress, on_trace: Callable[[Trace], None]
) -> None:
    """Hand over a trace for each module of the log as soon as it has its step 0, and then add its steps."""
    replay: Replay | None = None
    first, symbols = dumps[0], set[str]()
    for index, dump in enumerate(dumps):
        progress.report(f"Reading dump {index + 1} of {len(dumps)}")
        body = dump.read()
        if replay and _MODULE.match(body.head) and body.whole:
            # With --split-input-file the pipeline starts over, on a module that holds other symbols.
            holds = set(_TOP_SYMBOL.findall(body.text))
            if dump[:2] == first[:2] and holds and symbols and holds.isdisjoint(symbols):
                replay.finish()
                replay, symbols = None, set()
            symbols |= holds
        if not replay and body.text:
            trace = _start(dumps[index:], body, progress)
            on_trace(trace)
            replay, first = Replay(trace, progress), dump
            symbols = {op.symbol for op in trace.at(0).children(trace.at(0).root) if op.symbol}
        if replay:
            replay.add(dump, body)
    if not replay:
        raise IrvizError("this log has dump headers, but no MLIR after any of them", first.file, first.line)
    replay.finish(crash)


def before_and_after(before: Trace, after: Trace, progress: Progress) -> Trace:
    """`before`, given the one step that leads to `after`; no step if only names and spacing differ."""
    file = after.source.file
    append_state(before, after.at(0), file, progress)
    before.engine = "two files"
    before.problems += [
        Problem(f"in {file}:{each.line}: {each.message}", severity=each.severity) for each in after.problems
    ]
    return before


def _start(dumps: Sequence[Dump], body: Body, progress: Progress) -> Trace:
    """Step 0: the first dump, joined by the first dump of every other function before any whole module."""
    first = dumps[0]
    history, problems = read_module(body.text, body.line, progress)
    trace = Trace(history, Source(first.file, body.text, body.line), problems)
    if others := [] if _MODULE.match(body.head) else _other_functions(dumps, progress):
        matcher = Matcher(trace, progress)
        for other in others:
            module = Module(read_module(other.text, other.line, progress)[0])
            matcher.append(matcher.insertion(module, dumped_op(module)), "other", 0, "")
        aliases = "".join(f"{name} = {definition}\n" for name, definition in history.aliases.items())
        text = aliases + module_text(matcher.current, None, lambda op: op.text, {})
        trace = Trace(snapshot(matcher.current), trace.source._replace(text=text), problems)
    trace.engine = "dump log"
    if first.when != "before":
        message = (
            f"step 0 is the IR after {first.pattern or first.pass_name}: the log does not show the input"
        )
        trace.problems.append(Problem(message, first.line, 0, "note"))
    return trace


def _other_functions(dumps: Sequence[Dump], progress: Progress) -> list[Body]:
    firsts: dict[str, Body] = {}
    for dump in dumps:
        progress.check()
        body = dump.read()
        if _MODULE.match(body.head):
            break
        if (symbol := _SYMBOL.search(body.head)) and body.whole:
            firsts.setdefault(symbol[1], body)
    return list(firsts.values())[1:]
