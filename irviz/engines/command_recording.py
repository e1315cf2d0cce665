"""Recording every MLIR pipeline that a command runs, in its own process and in its children."""

import contextlib
import math
import os
import shlex
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from irviz.build.builder import TraceBuilder
from irviz.build.events import Event, EventFile
from irviz.engines import recorder
from irviz.engines.event_files import DAMAGE, Modules
from irviz.engines.final_checks import examine, unused_vetoes
from irviz.engines.following import NO_ROOM, arriving
from irviz.engines.recorder import Skip, try_of
from irviz.errors import IrvizError
from irviz.ir import Problem
from irviz.processes import CANCELLED, Process, signal_name
from irviz.progress import Progress
from irviz.store.database import NoRoom, Store
from irviz.store.writer import complete
from irviz.trace import Trace
from irviz.trace.trace import module_name

LOOP_SECONDS = 5.0
"""A driver may have a limit of its own, so a pass that goes round in a circle has this long to end."""

ModuleKey = tuple[str, int]
"""A module's name, and how many before it have that name. Threads begin modules in any order."""


def module_keys(traces: Sequence[Trace]) -> list[ModuleKey]:
    counters: defaultdict[str, Iterator[int]] = defaultdict(count)
    return [(name, next(counters[name])) for name in map(module_name, traces)]


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    disabled: tuple[str, ...] = ()
    skipped: tuple[int, ...] = ()
    """Steps of `module` to leave out, each numbered as in the run that skips those before it."""
    module: int = 1
    max_steps: int | None = None
    """For each module. Later rewrites are vetoed, and the command goes on."""
    verifies_all: bool = False
    module_key: ModuleKey | None = None
    """Names that module in place of its number, which can differ from run to run."""

    @property
    def shown(self) -> tuple[str, ...]:
        """Without `env` and what it sets, since a trace holds none of the environment."""
        return tuple(_without_env(self.words)) or ("env",)


def _without_env(words: Sequence[str]) -> Iterator[str]:
    rest = list(words)
    while rest:
        if Path(word := rest.pop(0)).name != "env":
            yield word
            continue
        while rest and (rest[0].startswith("-") or "=" in rest[0]):
            option = rest.pop(0)
            if option in ("-u", "--unset", "-C", "--chdir"):
                del rest[:1]
            elif option in ("-S", "--split-string") and rest:
                rest[:1] = rest[0].split()


Start = Callable[[Mapping[str, str], bool], contextlib.AbstractContextManager[Process]]
"""Starts the command with these variables added, and ends it afterwards. If the flag is set, it is a trial
that nobody is to see."""


class Recorded(NamedTuple):
    traces: list[Trace]
    status: int
    """The command's, as a shell gives it."""
    problems: list[Problem]
    """About the whole command; each trace has them too. If there is no trace, the first says why."""


def record_command(command: Command, start: Start, store: Store, progress: Progress) -> Recorded:
    """Cancelling stops the command, and keeps the steps so far."""
    if why := recorder.unbuilt():
        raise IrvizError(f"a command can't be recorded, because {why}")
    skipped: dict[Skip, str] = {}
    for number in command.skipped:  # only a run can tell which try makes a step
        progress.report(f"Running the command to find step {number:,}")
        unlimited = replace(command, max_steps=None)
        trial, builders = _run(unlimited, list(skipped), start, Store.temporary(), progress, is_trial=True)
        progress.check()
        index, key = _chosen(command, trial.traces)
        command, trace = replace(command, module_key=key), trial.traces[index]
        skip = Skip(try_of(trace, number), builders[index].input_hash)
        skipped[skip] = f"step {number:,} of {key[0]} ({trace.caption(number)})"
    recorded, builders = _run(command, list(skipped), start, store, progress, is_trial=False)
    if recorded.traces:
        recorded.problems.extend(_skip_outcome(*each, builders) for each in skipped.items())
        recorded.problems.extend(unused_vetoes(recorded.traces, command.disabled))
    disabled = [Problem(f"the pattern {name} was disabled", severity="note") for name in command.disabled]
    examining = Progress() if progress.cancelled else progress
    traces = (
        examine(trace.with_problems(recorded.problems + disabled), examining) for trace in recorded.traces
    )
    return recorded._replace(traces=[complete(store, trace) for trace in traces])


def _skip_outcome(skip: Skip, step: str, builders: list[TraceBuilder]) -> Problem:
    """The recorder knows a module by its input."""
    times = sum(skip.try_number in each.skipped and each.input_hash == skip.module for each in builders)
    if not times:
        return Problem(f"{step} was not skipped, because the module differs from one run to the next")
    if times > 1:
        return Problem(
            f"{step} is skipped in each of {times} modules with the same input", severity="warning"
        )
    return Problem(f"{step} is skipped", severity="note")


def _chosen(command: Command, traces: list[Trace]) -> tuple[int, ModuleKey]:
    """The module whose steps are to be skipped."""
    keys = module_keys(traces)
    key = command.module_key or next(iter(keys[command.module - 1 :]), None)
    if key not in keys:
        names = ", ".join(dict.fromkeys(name for name, _ in keys)) or "none"
        raise IrvizError(
            f"cannot skip a step of module {key[0] if key else command.module}; the modules are: {names}"
        )
    return keys.index(key), key


def _run(
    command: Command, skipped: list[Skip], start: Start, store: Store, progress: Progress, is_trial: bool
) -> tuple[Recorded, list[TraceBuilder]]:
    """There is a builder for each trace."""

    def prepare(builder: TraceBuilder) -> None:
        builder.steps.max_steps, builder.steps.stops_only_loops = command.max_steps, True
        builder.header.command = command.shown

    modules = Modules(Path(command.shown[0]).name, store, progress, prepare)
    with recorder.events_file() as path, path.open("r+b") as file:
        environment = {
            **recorder.settings(path, command.disabled, skipped, is_input_known=False),
            **recorder.preloading(path.parent),
            "IRVIZ_MAX_STEPS": "" if command.max_steps is None else str(command.max_steps),
            "IRVIZ_VERIFY_ALL": "1" * command.verifies_all,
        }
        events = EventFile(partial(os.pread, file.fileno()))
        with start(environment, is_trial) as process:
            stopped = _follow(events, modules, process, progress)
        status = process.wait()
        for stream, chunk in events.read(is_finished=True):
            _feed(events, modules, stream, chunk)
        traces = modules.finish(events, stopped or _exit_reason(status), succeeded=status == 0)
        has_room = _can_grow(file.fileno())
    problems = [
        Problem(f"Some passes are missing, because {why}", severity="warning") for why in modules.refusals
    ]
    if stopped:
        problems.append(Problem(f"the command {stopped}", severity="warning"))
    builders = [builder for _, builder in sorted(modules.builders.items()) if builder.started]
    if not has_room:
        problems.append(Problem(f"{NO_ROOM}, so steps or whole modules may be missing"))
    elif cut := [trace for trace, each in zip(traces, builders, strict=True) if each.has_given_up]:
        problems.append(Problem(f"{module_name(cut[0])} was not recorded to its end: {cut[0].error}"))
    if not traces and has_room:
        problems = [Problem(_why_nothing(modules, command, status))]
    return Recorded(traces, status if status >= 0 else 128 - status, problems), builders


def _can_grow(file: int) -> bool:
    """The recorder has no way to say that it could not begin a module."""
    try:
        os.posix_fallocate(file, os.fstat(file).st_size, 1 << 16)
    except OSError:
        return False
    return True


def _follow(events: EventFile, modules: Modules, process: Process, progress: Progress) -> str:
    """Until the command ends, or irviz has to end it. Then it returns why."""
    looping: dict[int, float] = {}  # for each stream that is no longer built, when its pass must have ended
    for stream, chunk in arriving(events, process.has_ended):
        if stream is None:
            with contextlib.suppress(NoRoom):  # the builders hear of it, and the command goes on
                modules.store.commit_if_due()
        elif (builder := _feed(events, modules, stream, chunk)) and builder.stopped:
            if stream not in looping and builder.steps.is_looping:
                looping[stream] = time.monotonic() + LOOP_SECONDS
            elif chunk or stream not in looping:  # another pass has begun, or there was no loop
                looping[stream] = math.inf
        if process.has_ended():
            break
        if progress.cancelled:
            return CANCELLED
        if stream in looping and time.monotonic() > looping[stream]:
            return "was stopped, because its rewrites go round in a circle"
    return ""


def _feed(events: EventFile, modules: Modules, stream: int, chunk: list[Event]) -> TraceBuilder | None:
    """Returns the stream's builder. Trouble with one module must cost neither the others nor the command."""
    try:
        modules.feed(stream, chunk)
    except DAMAGE as error:
        if builder := modules.builders.get(stream):
            builder.give_up(f"irviz could not follow the recorder ({error!r})")
    if (builder := modules.builders.get(stream)) and builder.stopped:
        events.skim(stream)
    return builder


def _exit_reason(status: int) -> str:
    return f"was ended by {signal_name(status)}" if status < 0 else "stopped"


def _why_nothing(modules: Modules, command: Command, status: int) -> str:
    if modules.refusals:
        return f"nothing was recorded, because {modules.refusals[0]}"
    if status:
        how = _exit_reason(status) if status < 0 else f"ended with status {status}"
        return f"no pass ran, so there is no trace: the command {how} before any was seen"
    cache = (
        "A compile cache may have held the result: for Triton set TRITON_ALWAYS_COMPILE=1, "
        "and for JAX unset JAX_COMPILATION_CACHE_DIR"
    )
    if modules.compilers:
        return f"no pass ran, though MLIR was in use. {cache}"
    return (
        f"no pass ran, and no MLIR was seen at work in {shlex.quote(command.shown[0])} or its children. "
        f"{cache}. Or the compiler is a binary without symbols, is linked statically, or runs in a "
        "container or with a cleared environment; then give irviz the log of its --mlir-print-ir-after-all"
    )
