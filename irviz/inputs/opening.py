"""From paths or text to a document. Each kind of input imports only the code that reads it."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Literal, TypeVar

from irviz.build.logs.dumps import Dump, Log, scan_log
from irviz.build.logs.lines import is_commented, repaired
from irviz.errors import Damaged, IrvizError, UsageError
from irviz.inputs import decoding, foreign
from irviz.inputs.document import Document
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.trace import Trace

T = TypeVar("T")
OnOpen = Callable[[Document], None]

_ZIP, _FORMAT_1 = b"PK\x03\x04", b"irtrace.json"
"""The name of a zip's first member follows a header of 30 bytes."""
_EVENTS = b'["irviz-events",'
_BYTECODE = b"ML\xefR"
_SQLITE = b"SQLite format 3\0"


def open_paths(
    paths: Sequence[str],
    progress: Progress | None = None,
    on_open: OnOpen | None = None,
    in_child: bool = False,
) -> Document:
    """Open a file, `-`, a folder of dumps, or two files as a before and an after.

    `on_open` gets the document as soon as it can be shown. A log's steps, and any later modules in it, are
    added after that. With `in_child`, steps are built in another process.
    """
    if len(paths) not in (1, 2):
        raise UsageError(f"open one input, or two as a before and an after, not {len(paths)}")
    if list(paths) == ["-", "-"]:
        raise UsageError("standard input can be only one of the two inputs")
    name, path = (decoding.STDIN, None) if paths[0] == "-" else (paths[0], Path(paths[0]))
    opener = _Opener(name, path, progress or Progress(), on_open, in_child)
    with _blaming(name):
        if len(paths) == 1:
            return opener.open_path(paths[0])
        return opener.open_pair(*(open_paths([each], progress, in_child=in_child) for each in paths))


def open_text(
    text: str,
    name: str,
    progress: Progress | None = None,
    on_open: OnOpen | None = None,
    in_child: bool = False,
) -> Document:
    """Open MLIR or a log that was pasted or edited. `name` is what messages call it."""
    decoding.check_size(len(text), name)
    with _blaming(name):
        return _Opener(name, None, progress or Progress(), on_open, in_child).open_text(text)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Put the user's name for the input on an error from code that doesn't know it."""
    try:
        yield
    except IrvizError as error:
        error.file = error.file or name
        raise


@dataclass
class _Opener:
    name: str
    path: Path | None
    progress: Progress
    on_open: OnOpen | None
    in_child: bool

    def open_path(self, given: str) -> Document:
        name, progress = self.name, self.progress
        if self.path and os.path.isdir(given):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
            from irviz.inputs.dump_folders import read_folder

            return self._open_growing(partial(read_folder, self.path))
        progress.report(f"Reading {name}")
        with decoding.opened(given, progress) as file:
            with decoding.reading(name):
                start = decoding.start_of(file, decoding.PIECE)
            if recorded := self._open_recorded(file, start):
                return recorded
            head, is_bytecode = start[: foreign.SNIFF_LENGTH], start.startswith(_BYTECODE)
            mistake = None if is_bytecode else foreign.describe_binary(head, decoding.decode(head), name)
            if not (is_bytecode or mistake) and (log := self._open_long_log(file, start)):
                return log
            data = decoding.read_whole(file, name, progress)
        if mistake:
            raise IrvizError(mistake, name)
        text = _bytecode_text(data) if is_bytecode else decoding.decode(data)
        del data
        return self.open_text(text, converted=is_bytecode or isinstance(file, gzip.GzipFile))

    def open_text(self, text: str, converted: bool = False) -> Document:
        from irviz.inputs.mlir_text import read_document

        self.progress.check()
        text = decoding.tidy(text)
        self.progress.check()
        if (code := decoding.unfence(text)) is not text:
            text, converted = code, True
        self.progress.check()
        pieces, warnings = repaired([text], text)
        log = scan_log(pieces, self.name)
        # A lone dump is usually a module that someone cut out of a log, to run other passes on it.
        if len(log.dumps) > 1 or (log.dumps and not _is_lone_module(text, log.dumps[0], self.name)):
            return self._open_log(log, warnings)
        return self._announced(read_document(text, self.name, self.path, converted, self.progress))

    def open_pair(self, before: Document, after: Document) -> Document:
        from irviz.inputs.logs import read_pairs

        for each in (before, after):
            if each.kind != "mlir":
                message = f"this is a {each.kind}, but a before and an after must be MLIR; open it alone"
                raise IrvizError(message, each.name)
        if len(before.traces) != len(after.traces):
            counts = f"{len(before.traces)} in this file and {len(after.traces)} in {after.name}"
            raise IrvizError(f"modules are compared in order, but there are {counts}", before.name)
        traces = self._build(partial(read_pairs, before.traces, after.traces))
        return self._announced(Document(self.name, "log", traces, self.path, problems=before.problems))

    def _open_recorded(self, file: IO[bytes], start: bytes) -> Document | None:
        """A saved trace of either format, or an events file. None for anything else."""
        kind: Literal["log", "trace"] = "trace"
        if start.startswith(_SQLITE):
            from irviz.store.saving import load

            with decoding.reading(self.name):
                traces = load(file, self.name, self.progress)
        elif start.startswith(_EVENTS):
            from irviz.engines.event_files import read_event_file

            kind, traces = "log", self._build_from_copy(read_event_file, file)
        elif start.startswith(_ZIP) and start[30:].startswith(_FORMAT_1):
            from irviz.store.format1 import read_format_1

            traces = self._build_from_copy(read_format_1, file)
        elif self.name.removesuffix(".gz").endswith(".irtrace") and _ends_in_signature(start):
            raise Damaged("it is cut short" if start else "the file is empty", self.name)
        else:
            return None
        return self._announced(Document(self.name, kind, traces, self.path))

    def _open_long_log(self, file: IO[bytes], start: bytes) -> Document | None:
        """Only one dump at a time is in memory. None for anything else, and for a log in Markdown."""
        if len(start) < decoding.PIECE:
            return None
        sample = decoding.tidy(decoding.decode(start)).rpartition("\n")[0]
        # Whether it was wrapped shows only in what follows a header.
        if "IR Dump " not in (half := sample[: len(sample) // 2]):
            later = decoding.piece_from(b"IR Dump ", file, self.name, self.progress).decode(errors="replace")
            sample = "\n".join(each.rpartition("\n")[0] for each in (half, decoding.tidy(later)))
        if not scan_log(repaired([sample], sample)[0], self.name).dumps:
            return None
        read = partial(decoding.log_pieces, file, self.name, self.progress)
        # MLIR may begin with a long comment that holds a log.
        if decoding.unfence(sample) is not sample or (
            is_commented(sample) and not all(map(is_commented, read()))
        ):
            return None
        with tempfile.NamedTemporaryFile(prefix="irviz-") as spool:
            pieces, warnings = repaired(read(), sample)
            log = scan_log(pieces, self.name, partial(_spooled, spool))
            return self._open_log(log, warnings) if len(log.dumps) > 1 else None

    def _open_log(self, log: Log, problems: Sequence[Problem]) -> Document:
        from irviz.inputs.logs import read_logs

        return self._open_growing(partial(read_logs, [log.dumps], log.crash), problems)

    def _open_growing(self, work: Callable[..., list[Problem]], problems: Sequence[Problem] = ()) -> Document:
        """`work` hands over each trace before its steps, and returns the problems of the input as a whole."""
        document = Document(self.name, "log", [], self.path, problems=list(problems))

        def add(trace: Trace) -> None:
            document.traces.append(trace)
            if len(document.traces) == 1:
                self._announced(document)

        document.problems += self._build(work, add)
        return document

    def _build_from_copy(self, read: Callable[..., list[Trace]], file: IO[bytes]) -> list[Trace]:
        with decoding.temporary_copy(file, self.name, self.progress) as copy:
            return self._build(partial(read, copy, self.name))

    def _build(self, work: Callable[..., T], on_start: Callable[[Trace], None] | None = None) -> T:
        from irviz.engines.builder_process import build_here, build_in_child
        from irviz.store.database import Store

        build = build_in_child if self.in_child else build_here
        return build(work, Store.temporary(), self.progress, on_start)

    def _announced(self, document: Document) -> Document:
        if self.on_open:
            self.on_open(document)
        return document


def _ends_in_signature(start: bytes) -> bool:
    """Is this a trace of either format, cut off before the bytes that identify it are complete?"""
    is_zip = _ZIP.startswith(start[: len(_ZIP)])
    return _SQLITE.startswith(start) or (is_zip and _FORMAT_1.startswith(start[30:]))


def _bytecode_text(data: bytes) -> str:
    from irviz.engines.embedded import client

    return str(client.ask("read_bytecode", data=data))


def _is_lone_module(text: str, dump: Dump, name: str) -> bool:
    header = text.partition("\n")[0]
    return name.endswith(".mlir") or text.split() == header.split() + dump.read().text.split()


def _spooled(spool: IO[bytes], text: str) -> Callable[[], str]:
    start = spool.tell()
    size = spool.write(zlib.compress(text.encode(), 1))
    spool.flush()
    return partial(_unspooled, spool.name, start, size)


def _unspooled(spool: str, start: int, size: int) -> str:
    with Path(spool).open("rb") as file:
        return zlib.decompress(os.pread(file.fileno(), size, start)).decode()
