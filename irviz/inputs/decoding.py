"""From a file as it was really saved to plain text."""

import errno
import gzip
import io
import json
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from irviz.errors import IrvizError
from irviz.progress import Progress
from irviz.text.brackets import STRING
from irviz.text.lit import NEXT_CODE_BLOCK
from irviz.text.regex import regex

MAX_BYTES = 2 * 1024**3
_CHUNK = 16 * 1024**2
PIECE = 1024**2
STDIN = "<stdin>"
GZIP = b"\x1f\x8b"
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\(B)")
_NO_BREAK_SPACE = regex(rf'({STRING}|"[^\n]*+)|\xa0')
_FENCE = re.compile(r"^ {0,3}(?:```|~~~)[`~]*[ \t]*(\w*).*$", re.MULTILINE)
_NOT_NEWLINE = re.compile(r"[^\n]+")


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        advice = "print it with --mlir-elide-elementsattrs-if-larger=16, or open a part of it"
        raise IrvizError(f"this is more than the 2 GiB of text that irviz opens; {advice}", name)


@contextmanager
def opened(given: str, progress: Progress) -> Iterator[IO[bytes]]:
    """A file, or standard input for `-`, without any gzip compression. It can be read more than once."""
    name = STDIN if given == "-" else given
    with ExitStack() as stack:
        with reading(name):
            if given == "-" and sys.stdin is None:
                raise IrvizError("there is no standard input to read")
            file: IO[bytes] = (
                sys.stdin.buffer if given == "-" else stack.enter_context(Path(given).open("rb"))
            )
            if given == "-" or not Path(given).is_file():
                file = _within_limit(file, name, progress)
            is_packed = start_of(file, len(GZIP)) == GZIP
        yield cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")) if is_packed else file


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise IrvizError(f"this gzip file is damaged: {error}", name) from error
    except (OSError, ValueError) as error:
        if getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):  # of a temporary copy
            raise
        raise IrvizError(f"cannot read this file: {getattr(error, 'strerror', '') or error}", name) from error


def start_of(file: IO[bytes], size: int) -> bytes:
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start


def read_whole(file: IO[bytes], name: str, progress: Progress) -> bytes:
    with reading(name):
        # Measured before it is kept, so that a small gzip file cannot fill the memory only to be refused.
        while isinstance(file, gzip.GzipFile) and file.read(_CHUNK):
            progress.check()
            check_size(file.tell(), name)
        check_size(file.seek(0, os.SEEK_END), name)
        file.seek(0)
        return file.read()


@contextmanager
def temporary_copy(file: IO[bytes], name: str, progress: Progress) -> Iterator[Path]:
    """For another process to read, whether the input is a file, a pipe or compressed."""
    with tempfile.NamedTemporaryFile(prefix="irviz-") as copy:
        with reading(name):
            while piece := file.read(PIECE):
                progress.check()
                copy.write(piece)
                if isinstance(file, gzip.GzipFile):  # a small one could fill the disk
                    check_size(copy.tell(), name)
            copy.flush()
        yield Path(copy.name)


def piece_from(words: bytes, file: IO[bytes], name: str, progress: Progress) -> bytes:
    """From the first line that has these words; empty if none does."""
    with reading(name):
        file.seek(0)
        while piece := file.read(PIECE) + file.readline(PIECE):
            progress.check()
            check_size(file.tell(), name)
            if (found := piece.find(words)) >= 0:
                return piece[piece.rfind(b"\n", 0, found) + 1 :] + file.read(PIECE)
    return b""


def log_pieces(file: IO[bytes], name: str, progress: Progress) -> Iterator[str]:
    """What `decode` and `tidy` make of a log, some whole lines at a time. The size limit is for each dump."""
    dump_size = 0
    with reading(name):
        text = io.TextIOWrapper(file, encoding_of(start_of(file, 4)), errors="replace", newline="\n")
        try:
            while piece := text.read(PIECE) + text.readline(MAX_BYTES):
                progress.check()
                dump_size = len(piece) + dump_size * ("IR Dump " not in piece)
                check_size(dump_size, name)
                yield tidy(piece)
        finally:
            text.detach()


def encoding_of(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    return json.detect_encoding(data)


def decode(data: bytes) -> str:
    """Bytes that fit no character become U+FFFD."""
    return data.decode(encoding_of(data), errors="replace")


def tidy(text: str) -> str:
    """The text with plain newlines and spaces, and without a byte order mark or a terminal's colours."""
    text = text.removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if "\r" in text:  # alone or doubled, which is rare and slower to mend
        text = re.sub(r"\r++\n?", lambda ends: "\n" if ends[0][-1] == "\n" else "\n" * len(ends[0]), text)
    if "\x1b" in text:
        text = _TERMINAL_CODE.sub("", text)
    if "\xa0" in text:  # Web pages and chat programs put these for spaces.
        text = _NO_BREAK_SPACE.sub(lambda found: found[1] or " ", text)
    return text


def unfence(text: str) -> str:
    """The code in a Markdown text, each block a module and every line in its place; other text as it is."""
    fences = list(_FENCE.finditer(text)) if "```" in text or "~~~" in text else []
    ends = [fence.start() for fence in fences[1::2]] + [len(text)]
    blocks = [(fence[1].lower(), fence.end(), end) for fence, end in zip(fences[::2], ends, strict=False)]
    blocks = [block for block in blocks if block[0] == "mlir"] or blocks
    blocks = [block for block in blocks if text[block[1] : block[2]].strip()]
    if not blocks:
        return text
    parts, position = [], 0
    for _, start, end in blocks:
        parts += [
            _NOT_NEWLINE.sub("", text[position:start]),
            NEXT_CODE_BLOCK if position else "",
            text[start:end],
        ]
        position = end
    return "".join(parts)


def _within_limit(pipe: IO[bytes], name: str, progress: Progress) -> IO[bytes]:
    """A pipe may never end."""
    copy = tempfile.SpooledTemporaryFile(_CHUNK)  # noqa: SIM115 - the caller reads it
    while chunk := pipe.read(_CHUNK):
        progress.check()
        copy.write(chunk)
        check_size(copy.tell(), name)
    return copy
