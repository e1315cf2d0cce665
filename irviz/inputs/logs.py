"""Traces from a log's dumps, and from two files as a before and an after."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from irviz.build.logs.bodies import DumpBody
from irviz.build.logs.dump_targets import Targets, dumped_op
from irviz.build.logs.dumps import Dump
from irviz.build.logs.replay import Replay
from irviz.build.matching import Matcher
from irviz.errors import Cancelled, IrvizError
from irviz.ir import Module, Problem, State
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.store.writer import TraceWriter, complete
from irviz.text.printer import module_text
from irviz.text.reader import read_module
from irviz.trace import PassRun, Source, Trace

OnStart = Callable[[Trace], None]

_MODULE = re.compile(r'(?:builtin\.)?module\b|"builtin\.module"')
_SYMBOL = re.compile(r'(?:@|sym_name = )"?([\w$.-]+)')
_TOP_SYMBOL = re.compile(
    rf"^  (?:[\w.]+ ((?:\w+ |\"\w+\" )*)(?=@)|\"[\w.]+\"\(\).*?){_SYMBOL.pattern}", re.MULTILINE
)
_OP_NAME = re.compile(r'^ +(?:%[^=\n]*= )?"?(\w+\.[\w.]+)', re.MULTILINE)
_CUT_SHORT = "the reading of the log was cancelled before its end"
_ONE_SIDED = Problem(
    "if some passes were not dumped, the steps include their work; dumps both before and after would tell",
    severity="note",
)


def read_logs(
    runs: Iterable[Sequence[Dump]], crash: str, store: Store, progress: Progress, on_start: OnStart
) -> list[Problem]:
    """Hand over a trace for each module as soon as it has its step 0, and then add its steps.

    Returns the problems of the log as a whole.
    """
    earlier: list[Trace] = []
    latest: TraceWriter | None = None  # a writer holds its whole module

    def begin(writer: TraceWriter) -> None:
        nonlocal latest
        earlier.extend([latest.finish()] if latest else [])
        latest = writer
        on_start(writer.read())

    try:
        for dumps in runs:
            _read_log(dumps, crash, store, progress, begin)
    except Cancelled:
        # The window goes on showing what was read, and can save it.
        warning = Problem(f"later modules may be missing: {_CUT_SHORT}", severity="warning")
        earlier = [trace.with_problems([warning]) for trace in earlier]
        if latest:
            latest.header.error = latest.header.error or _CUT_SHORT
        raise
    except IrvizError as error:
        if not latest:
            raise
        return [Problem(f"the rest is left out: {error.message}", error.line, error.column)]
    finally:
        for trace in [*earlier, latest.finish()] if latest else ():
            complete(store, trace)
    return []


def _read_log(
    dumps: Sequence[Dump], crash: str, store: Store, progress: Progress, begin: Callable[[TraceWriter], None]
) -> None:
    replay: Replay | None = None
    seen = _Seen(dumps[0])
    is_one_sided = len(dumps) > 1 and {dump.when for dump in dumps} in ({"before"}, {"after"})
    for index, dump in enumerate(dumps):
        progress.report(f"Reading dump {index + 1} of {len(dumps)}")
        body = dump.read()
        is_module = bool(_MODULE.match(body.head)) and body.whole
        if replay and is_module and seen.starts_over(dump, body.text):
            replay.finish()
            replay = None
        if not replay and body.text:
            writer = _writer(store, _start(dumps[index:], body, progress), "dump log")
            writer.header.problems += [_ONE_SIDED] * is_one_sided
            begin(writer)
            replay, seen = Replay(writer, progress), _Seen(dump)
            seen.symbols = {op.symbol for op in writer.current.children(writer.current.root) if op.symbol}
        if is_module:
            seen.note(body.text)
        if replay:
            replay.add(dump, body, (dumps[later] for later in range(index + 1, len(dumps))))
    if not replay:
        message = "this log has dump headers, but no MLIR after any of them"
        raise IrvizError(message, dumps[0].file, dumps[0].line)
    replay.finish(crash)


def _writer(store: Store, input: Trace, engine: str) -> TraceWriter:
    writer = TraceWriter(store, replace(input, engine=engine))
    writer.start(State.of(input.at(0)))
    return writer


class _Seen:
    """What is known of the module being read, to tell where the log goes on to another."""

    def __init__(self, first: Dump) -> None:
        self.symbols: set[str] = set()
        self._first = first
        self._earliest = self._latest = ""

    def note(self, text: str) -> None:
        self.symbols |= _entry_points(text)
        self._earliest, self._latest = self._earliest or text, text

    def starts_over(self, dump: Dump, text: str) -> bool:
        """The first pass comes again: on other symbols, or on IR that has gone back to its first dialects."""
        if dump[:2] != self._first[:2]:
            return False
        if (holds := _entry_points(text)) and self.symbols and holds.isdisjoint(self.symbols):
            return True
        now, earliest, latest = (set(_OP_NAME.findall(each)) for each in (text, self._earliest, self._latest))
        return 2 * len(now & earliest) > len(now | earliest) and 2 * len(now & latest) < len(now | latest)


def _entry_points(module: str) -> set[str]:
    """Different kernels may hold the same private helpers."""
    symbols = _TOP_SYMBOL.findall(module)
    return {name for words, name in symbols if "private" not in words} or {name for _, name in symbols}


def read_pairs(
    befores: Sequence[Trace], afters: Sequence[Trace], store: Store, progress: Progress
) -> list[Trace]:
    return [before_and_after(*pair, store, progress) for pair in zip(befores, afters, strict=True)]


def before_and_after(before: Trace, after: Trace, store: Store, progress: Progress) -> Trace:
    """`before`, with the one step that leads to `after`; no step if only names and spacing differ."""
    writer, file = _writer(store, before, "two files"), after.source.file
    root = writer.current.root
    writer.passes.append(PassRun(file, root.title, 0))
    if difference := Matcher(writer.state, progress).compare(root, after.at(0), after.at(0).root):
        difference.add_to(writer, "pass", 0, file)
    writer.header.problems += [
        Problem(f"in {file}:{each.line}: {each.message}", severity=each.severity) for each in after.problems
    ]
    return complete(store, writer.read())


def _start(dumps: Sequence[Dump], body: DumpBody, progress: Progress) -> Trace:
    """Step 0: the first dump, or if that is of a function, the first dump of each."""
    first = dumps[0]
    trace = _read(first, body, progress) if _MODULE.match(body.head) else _assembled(dumps, body, progress)
    if first.when != "before":
        message = (
            f"step 0 is the IR after {first.pattern or first.pass_name}: the log does not show the input"
        )
        trace = trace.with_problems([Problem(message, first.line, 0, "note")])
    return trace


def _read(dump: Dump, body: DumpBody, progress: Progress) -> Trace:
    history, problems = read_module(body.text, body.line, progress)
    return Trace(history, Source(dump.file, body.text, body.line), problems)


def _assembled(dumps: Sequence[Dump], body: DumpBody, progress: Progress) -> Trace:
    """The functions that are dumped before any whole module, arranged as that module has them."""
    firsts: dict[str, tuple[Dump, DumpBody]] = {}
    whole: tuple[Dump, DumpBody] | None = None
    for dump in dumps:
        progress.check()
        each = dump.read()
        if _MODULE.match(each.head):
            whole = (dump, each) if each.whole else None
            break
        if (symbol := _SYMBOL.search(each.head)) and each.whole:
            firsts.setdefault(symbol[1], (dump, each))
    # Passes on functions change nothing around them, so a dump before the next pass has the rest as it was.
    if whole and whole[0].when == "before" and (trace := _within(whole, firsts, progress)):
        return trace
    listed = [name for _, name in _TOP_SYMBOL.findall(whole[1].text)] if whole else []
    base, *others = [firsts[name] for name in _in_order(list(firsts), listed)] or [(dumps[0], body)]
    trace = _read(*base, progress)
    if others:
        matcher = Matcher(state := State.of(trace.at(0)), progress)
        for _, other in others:
            module = Module(read_module(other.text, other.line, progress)[0])
            state.apply(matcher.insertion(module, dumped_op(module)).delta)
        trace = _as_input(trace, matcher.current)
    if whole and (unseen := [name for name in listed if name not in firsts]):
        names = ", ".join(f"@{name}" for name in unseen)
        message = f"the log first shows {names} after {whole[0].pass_name}, which need not have added that"
        trace = trace.with_problems([Problem(message, severity="note")])
    return trace


def _within(
    whole: tuple[Dump, DumpBody], firsts: dict[str, tuple[Dump, DumpBody]], progress: Progress
) -> Trace | None:
    """The module with each function put back as it first was. None if it is unclear which is which."""
    trace = _read(*whole, progress)
    matcher = Matcher(state := State.of(trace.at(0)), progress)
    targets = Targets(matcher.current)
    for _, body in firsts.values():
        module = Module(read_module(body.text, body.line, progress)[0])
        candidates = targets.candidates(matcher.current, module, dumped_op(module))
        if len(candidates) != 1:
            return None
        if difference := matcher.compare(candidates[0], module, dumped_op(module)):
            state.apply(difference.delta)
    return _as_input(trace, matcher.current) if firsts else None


def _in_order(names: list[str], listed: list[str]) -> list[str]:
    """The names as they are listed. One that is not listed stays behind the name before it."""
    places, place = {name: index for index, name in enumerate(listed)}, -1
    return sorted(names, key={name: (place := places.get(name, place)) for name in names}.__getitem__)


def _as_input(trace: Trace, module: Module) -> Trace:
    aliases = "".join(f"{name} = {definition}\n" for name, definition in trace.history.aliases.items())
    text = aliases + module_text(module, None, lambda op: op.text, {})
    return Trace(module.history, Source(trace.source.file, text, trace.source.line), trace.problems)
