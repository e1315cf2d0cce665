"""The dumps in a folder, as MLIR, IREE and TensorFlow name them."""

import re
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from irviz.build.logs.bodies import DumpBody, whole_file
from irviz.build.logs.dumps import Dump, index_log
from irviz.errors import IrvizError
from irviz.inputs.decoding import decode, opened, read_whole, tidy
from irviz.inputs.logs import OnStart, read_logs
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.store.database import Store

_SUFFIX = re.compile(r"\.mlir(?:\.gz)?$")
# `0_1_cse`: each number counts the dumps of one enclosing op, outermost first.
_TREE = re.compile(r"((?:\d{1,9}[_-])+)(.*)")
# IREE's `model.6.flow`, and TensorFlow's `graph.0014.bridge_phase2.before_LegalizeTF`.
_SERIES = re.compile(r"(.*)\.(\d{1,9})\.(?:[^.]*\.)?([^.]+)")
# TensorFlow Lite's `0000001a.main.CSEPass_before`, in a folder for each pipeline that is named by its time.
_LITE = re.compile(r"([0-9a-f]{8})\.(?:.*\.)?([^.]+_(?:before|after))")
_OLD_BRIDGE = re.compile(r"(mlir_bridge_.*_(?:before|after))(?:_\d+)?")
_WHEN = re.compile(r"(before|after)_(.+)|(?:mlir_bridge_)?(.+)_(before|after)")
# TensorFlow Lite also dumps its first pass's input once more, and around what merely runs nested passes.
_REDUNDANT = re.compile(r"(?:.*\.)?before_all|.*OpToOpPassAdaptor_\w+")


class _Place(NamedTuple):
    series: str
    """Files are ordered among those of one series, which is one run of a compiler."""
    order: tuple[object, ...]
    title: str


def read_folder(folder: Path, store: Store, progress: Progress, on_start: OnStart) -> list[Problem]:
    """As `read_logs`."""
    runs, notes = _index(folder, progress)
    return notes + read_logs(runs, "", store, progress, on_start)


def _index(folder: Path, progress: Progress) -> tuple[list[list[Dump]], list[Problem]]:
    """The dumps of each run that wrote to the folder, and a note of the MLIR files that belong to none."""
    progress.report(f"Listing {folder}")
    series: dict[str, list[tuple[tuple[object, ...], int, Path, str]]] = {}
    others = []
    for path in sorted(folder.rglob("*.mlir*")):
        progress.check()
        name = _SUFFIX.sub("", path.name)
        if name == path.name or _REDUNDANT.fullmatch(name) or not path.is_file():
            continue
        if place := _place(path, name):
            series.setdefault(place.series, []).append(
                (place.order, path.stat().st_mtime_ns, path, place.title)
            )
        else:
            others.append(path.name)
    if not series:
        example = "the 0_canonicalize.mlir that --mlir-print-ir-tree-dir writes"
        raise IrvizError(f"this folder has no dumps, such as {example}", str(folder))
    runs = [[_dump(path, title, progress) for *_, path, title in sorted(files)] for files in series.values()]
    listed = ", ".join(others)
    note = Problem(f"left out, since their names give them no place in a run: {listed}", severity="note")
    notes = [note] if others else []
    for name, files in series.items():
        notes += _doubts_on_order([(order, time) for order, time, *_ in files], is_tree=name == "tree")
    return runs, list(dict.fromkeys(notes))


def _doubts_on_order(places: list[tuple[tuple[object, ...], int]], is_tree: bool) -> list[Problem]:
    """Files of one number are ordered by their times, and then by their names."""
    orders = [order for order, _ in places]
    # A dump of the op around the functions has a shorter number, and lists them in order.
    if len(set(orders)) == len(orders) or (is_tree and len(set(map(len, orders))) > 1):
        return []
    what = "functions" if is_tree else "dumps"
    if len(set(places)) < len(places):
        message = f"neither the files' numbers nor their times order the {what}, so they go by name"
        return [Problem(message, severity="warning")]
    return [Problem(f"the order of the {what} is taken from the files' times", severity="note")]


def _place(path: Path, name: str) -> _Place | None:
    if found := _LITE.fullmatch(name):
        # A pass and the first that it runs have one number. The outer one's dump is the larger.
        order = path.parent, found[1], found[2].endswith("after"), -path.stat().st_size
        return _Place("lite", order, found[2])
    if found := _SERIES.fullmatch(name):
        return _Place(str(path.parent / found[1]), (int(found[2]),), found[3])
    if found := _TREE.fullmatch(name):
        return _Place("tree", tuple(map(int, re.findall(r"\d+", found[1]))), found[2])
    return _Place("bridge", (), found[1]) if (found := _OLD_BRIDGE.fullmatch(name)) else None


def _dump(path: Path, title: str, progress: Progress) -> Dump:
    read = partial(_read, path, progress)
    if headers := index_log(_text(path, progress), str(path)):
        return headers[0]._replace(read=read)
    timed = _WHEN.fullmatch(title)
    when: Literal["before", "after"] = "before" if timed and "before" in (timed[1], timed[4]) else "after"
    return Dump(when, (timed[2] or timed[3]) if timed else title, str(path), 1, read)


def _text(path: Path, progress: Progress) -> str:
    with opened(str(path), progress) as file:
        return tidy(decode(read_whole(file, str(path), progress)))


def _read(path: Path, progress: Progress) -> DumpBody:
    text = _text(path, progress)
    dumps = index_log(text, str(path))
    return dumps[0].read() if dumps else whole_file(text)
