"""Which of the compiler's passes and pattern sets rewrite an op: each is run alone on the op's function.

The user chose none of them, so each is confined as a file's own pipeline is.
"""

import os
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from irviz import processes
from irviz.analysis.rerunning import as_input, last_valid_step, smallest_inputs
from irviz.analysis.run_outcome import failure_word, stopped_at_limit
from irviz.confinement import Access, NeedsTrust, why_trust_is_needed
from irviz.engines import pass_catalog
from irviz.engines.compilers import engine_for
from irviz.engines.embedded import client
from irviz.engines.engine import Engine, Refusal, Run
from irviz.engines.external.programs import Program, locate, tool_of
from irviz.engines.upgrading import spellings
from irviz.errors import Cancelled, IrvizError, UsageError
from irviz.ir import Module, Op
from irviz.ir.symbols import enclosing_function
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.trace import Recipe, Trace
from irviz.trace.recipe import DEFAULT_TIMEOUT

Kind = Literal["pass", "pattern set"]
Gap = Literal["needs trust", "would not start", "cancelled", "failed", "crashed", "timed out"]

SILENT_SECONDS = 10.0
"""Unless the user set a timeout. Among hundreds of passes some hang."""
_MOST_WORKERS = 4
_NOT_TRIED: dict[Gap, str] = {
    "needs trust": "would use other files or programs",
    "would not start": "would not start",
    "cancelled": "left when the search was cancelled",
}
_UNFINISHED: dict[Gap, str] = {"failed": "failed", "crashed": "crashed", "timed out": "did not end"}


@dataclass(frozen=True)
class Rewriter:
    name: str
    kind: Kind
    by: str
    """The step that rewrites the op."""
    result: list[str]
    """The names of the ops whose results replace others in that step."""
    error: str | None
    """Why the run did not finish, after that."""

    @property
    def option(self) -> str:
        return f"-p {self.name}" if self.kind == "pass" else f"--patterns {self.name}"

    @property
    def account(self) -> str:
        made = ", ".join(self.result[:4]) + ", …" * bool(self.result[4:])
        return self.by + f" → {made}" * bool(made) + f"; then {self.error}" * bool(self.error)


@dataclass(frozen=True)
class Unanswered:
    name: str
    kind: Kind
    cause: Gap
    reason: str


@dataclass(frozen=True)
class OtherPasses:
    compiler: str
    function: str | None
    step: int
    """They ran on the IR after this step."""
    tried: int
    rewriters: list[Rewriter]
    unfinished: list[Unanswered]
    """Tried, but ended badly without having rewritten the op."""
    not_tried: list[Unanswered]

    @property
    def heading(self) -> str:
        where = f"@{self.function}" if self.function else "the module"
        when = f" after step {self.step:,}" if self.step else ""
        count = len(self.rewriters)
        return (
            f"Tried {self.tried:,} of {self.compiler}'s passes and pattern sets on {where}{when}. "
            f"{f'{count:,}' if count else 'None'} rewrite{'s' * (count < 2)} this op{':' if count else '.'}"
        )

    @property
    def caveats(self) -> list[str]:
        def tally(gaps: list[Unanswered], words: dict[Gap, str]) -> str:
            counts = Counter(each.cause for each in gaps)
            return ", ".join(f"{count:,} {words[cause]}" for cause, count in counts.items())

        short, left = self.unfinished, self.not_tried
        return [
            *[f"Of those tried, {len(short):,} stopped short: {tally(short, _UNFINISHED)}."] * bool(short),
            *[f"{len(left):,} not tried: {tally(left, _NOT_TRIED)}."] * bool(left),
        ]


class _Place(NamedTuple):
    """Finds an op again in printed IR, from which other functions may be missing."""

    name: str
    symbols: tuple[str | None, ...]
    position: int = 0

    def peers(self, module: Module) -> list[int]:
        named = (op for op in module.walk() if op.name == self.name)
        return [op.id for op in named if _symbols(module, op) == self.symbols]


def _symbols(module: Module, op: Op) -> tuple[str | None, ...]:
    return tuple(filter(None, (each.symbol for each in (op, *module.ancestors(op)))))


def other_passes(
    trace: Trace,
    id: int,
    progress: Progress | None = None,
    *,
    only: str = "*",
    compiler: Recipe | None = None,
    on_found: Callable[[OtherPasses], None] | None = None,
) -> OtherPasses:
    """On the last valid IR that has the op. Cancelling returns what is known by then.

    The tool is `compiler`'s, else the trace's own unless a file named that. `only` is a shell pattern.
    """
    progress = progress or Progress()
    own = compiler or Recipe()
    if trace.recipe and not (trace.stored or own.tool):
        own = trace.recipe
    timeout = SILENT_SECONDS if own.timeout == DEFAULT_TIMEOUT else own.timeout
    base = Recipe("", (), own.tool, own.tool_arguments, own.llvm, timeout=timeout, from_file=True)
    engine = engine_for(base, progress)
    progress.report("Printing the function")
    step = last_valid_step(trace, (trace.erased_at(id) or len(trace.steps) + 1) - 1, progress)
    module = trace.at(step)
    if not (op := module.find_op(id)):
        raise IrvizError("no IR that has this op passes the verifier", trace.source.file)
    place = _Place(op.name, _symbols(module, op))
    place = place._replace(position=place.peers(module).index(id))
    written = _accepted(engine, next(smallest_inputs(trace, step, step, [id])), own.timeout, progress)
    program = locate(tool_of(base), progress) if base.tool else None
    candidates = _candidates(program, op, only)
    function = enclosing_function(module, op)
    found = OtherPasses(engine.name, function.symbol if function else None, step, 0, [], [], [])

    def attempt(candidate: tuple[str, Kind]) -> Rewriter | Unanswered | None:
        name, kind = candidate
        # Most passes change nothing, which a tool tells in a third of the time that recording takes.
        if (
            unchanged
            and kind == "pass"
            and _printed(program, written, timeout, quiet, f"--{name}") == unchanged
        ):
            return None
        return _attempt(engine, written, base, place, name, kind, quiet)

    quiet, unchanged = _Quiet(progress), _printed(program, written, timeout, progress)
    pool = ThreadPoolExecutor(min(_MOST_WORKERS, len(os.sched_getaffinity(0))))
    try:
        for done, answer in enumerate(pool.map(attempt, candidates), 1):
            found = _with(found, answer)
            count = len(found.rewriters)
            progress.show(f"Trying passes and pattern sets: {done:,} of {len(candidates):,}, {count:,} found")
            if on_found and isinstance(answer, Rewriter):
                on_found(found)
    finally:
        quiet.cancel()
        pool.shutdown(cancel_futures=True)
        client.shut_down()  # a pass may have changed anything in those processes
    return replace(found, rewriters=sorted(found.rewriters, key=lambda each: bool(each.error)))


class _Quiet(Progress):
    """Is cancelled with another, and keeps each run's own messages from it."""

    def __init__(self, outer: Progress) -> None:
        self._outer = outer
        super().__init__()

    @property
    def cancelled(self) -> bool:
        return self._cancelled or self._outer.cancelled

    @cancelled.setter
    def cancelled(self, value: bool) -> None:
        self._cancelled = value


def _with(found: OtherPasses, answer: Rewriter | Unanswered | None) -> OtherPasses:
    if isinstance(answer, Unanswered) and answer.cause in _NOT_TRIED:
        return replace(found, not_tried=[*found.not_tried, answer])
    found = replace(found, tried=found.tried + 1)
    if isinstance(answer, Unanswered):
        return replace(found, unfinished=[*found.unfinished, answer])
    return replace(found, rewriters=[*found.rewriters, answer]) if answer else found


def _accepted(engine: Engine, text: str, timeout: float, progress: Progress) -> Trace:
    """The text as an input, in a spelling that the compiler takes."""
    complaints = []
    for spelling, _ in spellings(as_input(text, "function"), engine.name, engine.version):
        printed, problems = engine.reprint([spelling], True, timeout, progress)[0]
        if printed is not None:
            return as_input(spelling, "function")
        complaints += [each.message for each in problems]
    raise IrvizError(f"{engine.name} refused the function: {next(iter(complaints), 'it gave no reason')}")


def _printed(program: Program | None, written: Trace, timeout: float, progress: Progress, *flags: str) -> str:
    """Empty if there is no tool, or anything goes wrong."""
    if not program or progress.cancelled:
        return ""
    try:
        output = processes.run(
            program.command(*flags), written.source.text, timeout, progress, access=Access()
        )
    except IrvizError:
        return ""
    return output.stdout if output.succeeded else ""


def _candidates(program: Program | None, op: Op, only: str) -> list[tuple[str, Kind]]:
    """Those named after the op's dialect come first, for a user who doesn't wait for the end."""
    path, arguments = (program.path, program.tool.arguments) if program else ("", ())
    passes = pass_catalog.passes(path, arguments)
    if not passes:
        raise IrvizError(f"the --help of {path or 'the embedded compiler'} lists no passes")
    names: dict[Kind, list[str]] = {
        "pass": list(dict.fromkeys(each.name for each in passes)),
        "pattern set": pass_catalog.pattern_sets(path) or pass_catalog.pattern_sets(),
    }
    chosen = [(name, kind) for kind in names for name in names[kind] if fnmatchcase(name, only)]
    if not chosen:
        raise UsageError(f"no pass or pattern set has a name like '{only}'")
    return sorted(chosen, key=lambda each: op.dialect not in each[0])


def _attempt(
    engine: Engine, written: Trace, base: Recipe, place: _Place, name: str, kind: Kind, progress: Progress
) -> Rewriter | Unanswered | None:
    """None if it ran to its end and left the op alone."""
    recipe = replace(base, pipeline=name) if kind == "pass" else replace(base, patterns=(name,))
    try:
        progress.check()
        ran = engine.record(Run(written, written.source.text, recipe, [], Store.temporary(), progress))
        progress.check()
    except Cancelled:
        return Unanswered(name, kind, "cancelled", "the search was cancelled")
    except NeedsTrust as error:
        reason = why_trust_is_needed(error.message).replace("the file's pipeline", "it")
        return Unanswered(name, kind, "needs trust", reason)
    except IrvizError as error:
        return Unanswered(name, kind, "would not start", error.message)
    if isinstance(ran, Refusal):
        return Unanswered(name, kind, "would not start", ran.objections[0].message)
    if not (ids := place.peers(ran.at(0))[place.position :]):
        return Unanswered(name, kind, "would not start", "the compiler's copy of the function lacks the op")
    if number := _rewriting_step(ran, ids[0]):
        made = [ran.at(number).defining_op(value) for _, value in ran.step(number).replaced]
        result = dict.fromkeys(op.name for op in made if op)
        return Rewriter(name, kind, ran.caption(number), list(result), ran.error)
    if not ran.error:
        return None
    how = "was stopped" if stopped_at_limit(ran) else failure_word(ran)
    return Unanswered(name, kind, "timed out" if how == "was stopped" else how, ran.error)


def _rewriting_step(trace: Trace, id: int) -> int:
    """0 if the op only gets other operands, is copied, or is dropped with its parent or as unused."""
    for step in map(trace.step, trace.steps.about(id)):
        before, after = trace.at(step.number - 1), trace.at(step.number)
        old, new = before.find_op(id), after.find_op(id)
        if not old:
            continue
        if step.kind in ("pattern", "fold") and step.root == id and any(step.changes):
            return step.number
        if new:
            if _form(new) != _form(old):
                return step.number
        elif step.kind == "dead":  # a pattern on its user has absorbed it, or it never had one
            was_used = any(trace.at(0).users(value.id) for value in old.results)
            return trace.steps.summary(step.number).cause if was_used and step.root == id else 0
        else:
            parent = before.parent_op(old)
            is_copied = any(_form(after.op(each)) == _form(old) for each in step.changes.inserted)
            is_unused = old.results and not any(before.users(value.id) for value in old.results)
            is_orphan = parent and not after.find_op(parent.id)
            is_dropped = (is_unused or is_orphan) and not step.changes.inserted
            return 0 if is_copied or is_dropped else step.number
    return 0


def _form(op: Op) -> tuple[object, ...]:
    return op.name, op.properties, [value.type for value in op.results], len(op.operands)
