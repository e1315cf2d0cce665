"""The dumps in a folder written by `--mlir-print-ir-tree-dir`."""

import re
from functools import partial
from pathlib import Path

from irviz.engines.logs.dumps import Body, Dump, index_log
from irviz.errors import IrvizError
from irviz.inputs.decoding import decode, read_bytes, tidy, unpack
from irviz.progress import Progress

# Each number counts the dumps of one enclosing op, outermost first, so together they order the files.
_NUMBERED = re.compile(r"((?:\d{1,9}[_-])+)(.*?)\.mlir(?:\.gz)?")


def index_folder(folder: Path, progress: Progress) -> list[Dump]:
    progress.report(f"Listing {folder}")
    files = []
    for path in folder.rglob("*.mlir*"):
        progress.check()
        if (name := _NUMBERED.fullmatch(path.name)) and path.is_file():
            files.append(([int(number) for number in re.findall(r"\d+", name[1])], path, name[2]))
    if not files:
        message = (
            "this folder has no dumps, such as the 0_canonicalize.mlir that --mlir-print-ir-tree-dir writes"
        )
        raise IrvizError(message, str(folder))
    dumps = []
    for _, path, pass_name in sorted(files):
        read = partial(_read, path, progress)
        headers = index_log(_text(path, progress), str(path))
        dumps.append(
            headers[0]._replace(read=read) if headers else Dump("after", pass_name, str(path), 1, read)
        )
    return dumps


def _text(path: Path, progress: Progress) -> str:
    return tidy(decode(unpack(read_bytes(str(path), progress), str(path), progress)))


def _read(path: Path, progress: Progress) -> Body:
    text = _text(path, progress)
    dumps = index_log(text, str(path))
    return dumps[0].read() if dumps else Body(text, 1, True, "module")
