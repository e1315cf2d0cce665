"""A stored module as a `Trace`, which grows as its writer commits."""

from functools import lru_cache, partial
from threading import Lock

from msgspec import structs

from irviz.store.database import Store
from irviz.store.history import StoredHistory
from irviz.store.pages import EarlierPages, Pages, Totals
from irviz.store.steps import StoredAttempts, StoredSteps
from irviz.trace import PassRun, Source, Trace
from irviz.trace.steps import Verdict

_CACHED_STRINGS = 20_000
_refreshing = Lock()


class StoredTrace(Trace):
    def __reduce__(self) -> tuple[object, ...]:
        from irviz.store.pickling import whole

        return whole(self) if pages_of(self) else (Trace, tuple(vars(self).values()))


def pages_of(trace: Trace) -> Pages | None:
    """None for a trace that is in memory."""
    return trace.history.pages if isinstance(trace.history, StoredHistory) else None


def read_traces(store: Store) -> list[Trace]:
    return [read_trace(store, id) for (id,) in store.query("SELECT id FROM module ORDER BY id")]


def read_trace(store: Store, module: int) -> Trace:
    """With all that has been committed. While a module's trace is in use, this grows it and returns it."""
    with _refreshing:
        if trace := store.traces.get(module):
            assert isinstance(trace, Trace)
            _refresh(trace)
            return trace
        pages = Pages(store, module, Totals())
        strings = lru_cache(_CACHED_STRINGS)(pages.string)
        passes: list[PassRun] = []
        trace = store.traces[module] = StoredTrace(
            StoredHistory(pages, strings),
            Source("", ""),
            steps=StoredSteps(pages, strings, passes),
            passes=passes,
            attempts=StoredAttempts(pages, strings, passes),
        )
        _refresh(trace)
        return trace


def refresh(store: Store) -> None:
    """Grow the traces that are in use."""
    for module in list(store.traces):
        read_trace(store, module)


def _refresh(trace: Trace) -> None:
    """Another thread may be reading, so what is referred to is added before what refers to it."""
    pages = pages_of(trace)
    assert pages and isinstance(trace.passes, list)
    header, totals = pages.latest()
    if totals.batches == pages.totals.batches > 0:
        return
    # The pages of a module that grows are read again after each commit.
    earlier = None if totals.is_finished else pages.earlier or EarlierPages()
    fresh, new = Pages(pages.store, pages.module, totals, earlier), (pages.totals.batches, totals.batches)
    _add_passes(trace.passes, fresh, new)
    for _, step, outcome, reason, op in fresh.scan("verdict", *new):
        trace.verdicts[step] = Verdict(outcome, fresh.string(reason), op)
    if any(
        not 0 <= each.step <= totals.steps or each.pass_run >= len(trace.passes) for each in header.findings
    ):
        raise pages.damaged("a finding has no step or no pass")
    if totals.text != pages.totals.text:
        vars(trace)["source"] = Source(totals.file, partial(pages.string, totals.text), totals.line)
    trace.history.root = totals.root
    pages.become(fresh)
    if pages.store.origin:
        header.recipe, header.stored = header.recipe and header.recipe.without_consent(), True
    vars(trace).update(structs.asdict(header))


def _add_passes(passes: list[PassRun], pages: Pages, batches: tuple[int, int]) -> None:
    for _, name, target, after_step, parent in pages.scan("pass", *batches):
        if after_step > pages.totals.steps or not -1 <= parent < len(passes):
            raise pages.damaged("a pass has no step or no parent")
        passes.append(PassRun(pages.string(name), pages.string(target), after_step, parent))
    try:
        for _, run, nanoseconds in pages.scan("duration", *batches):
            passes[run] = passes[run]._replace(nanoseconds=nanoseconds)
        for _, run, driver in pages.scan("driver", *batches):
            passes[run] = passes[run]._replace(drivers=(*passes[run].drivers, driver))
    except IndexError:
        raise pages.damaged("a duration or a driver has no pass") from None
