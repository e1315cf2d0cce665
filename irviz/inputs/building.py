"""The inputs whose steps have to be built before they can be read. Any of this can run in a child process.

Each function hands over its traces one by one, and returns the problems of the input as a whole.
"""

from collections.abc import Sequence
from pathlib import Path

from irviz.build.logs.dumps import Log
from irviz.engines.event_files import read_event_file
from irviz.inputs.dump_folders import index_folder
from irviz.inputs.logs import OnStart, before_and_after, read_logs
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.store.format1 import read_format_1
from irviz.trace import Trace


def from_log(log: Log, store: Store, progress: Progress, on_start: OnStart) -> list[Problem]:
    return read_logs([log.dumps], log.crash, store, progress, on_start)


def from_folder(path: Path, store: Store, progress: Progress, on_start: OnStart) -> list[Problem]:
    runs, notes = index_folder(path, progress)
    return notes + read_logs(runs, "", store, progress, on_start)


def from_events(path: Path, name: str, store: Store, progress: Progress, on_start: OnStart) -> list[Problem]:
    return _hand_over(read_event_file(path, name, store, progress), on_start)


def from_format_1(
    path: Path, name: str, store: Store, progress: Progress, on_start: OnStart
) -> list[Problem]:
    return _hand_over(read_format_1(path, name, store, progress), on_start)


def from_pairs(
    pairs: Sequence[tuple[Trace, Trace]], store: Store, progress: Progress, on_start: OnStart
) -> list[Problem]:
    return _hand_over([before_and_after(*pair, store, progress) for pair in pairs], on_start)


def _hand_over(traces: list[Trace], on_start: OnStart) -> list[Problem]:
    for trace in traces:
        on_start(trace)
    return []
