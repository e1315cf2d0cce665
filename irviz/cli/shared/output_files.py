"""What a command writes with `-o`: checking the place before the work, and saving traces there."""

import errno
import os
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from irviz.cli.shared.printing import terminal_progress
from irviz.errors import Cancelled, IrvizError, UsageError
from irviz.files import is_read_only
from irviz.trace import Trace


def check_output(
    path: str | os.PathLike[str], inputs: Iterable[str] = (), makes_folders: bool = False
) -> None:
    """Raise now if writing `path` later would fail, or would destroy an input. Changes nothing."""
    name = os.fspath(path)
    if name in ("", "-"):
        raise UsageError(f"this output needs a file's name, not {name!r}")
    for input in inputs:
        with suppress(OSError):  # one of the two does not exist
            if Path(input).samefile(name):
                raise UsageError("this is an input, and would be lost; give the output another name", input)
    try:
        if Path(name).is_dir() or name.endswith(os.sep):
            raise OSError(errno.EISDIR, "it names a folder")
        if is_read_only(name):
            raise OSError(errno.EACCES, "it is read-only")
        if not Path(name).exists():
            folders = Path(os.path.realpath(name)).parents
            folder = next(each for each in folders if each.exists() or not makes_folders)
            tempfile.NamedTemporaryFile(dir=folder, prefix=".irviz-").close()
    except OSError as error:
        raise IrvizError(f"cannot write this file: {error.strerror}", name) from error


def save_traces(traces: Sequence[Trace], path: str | os.PathLike[str]) -> None:
    """Call this before printing, since whoever reads the output may stop at any line.

    If no pass ran, this raises and leaves the file as it was.
    """
    from irviz.analysis.run_outcome import never_ran
    from irviz.engines.custom_syntax import spell_out
    from irviz.store import saving

    if all(map(never_ran, traces)):
        raise IrvizError("no pass ran, so this file was not written", os.fspath(path))
    with terminal_progress() as progress, suppress(Cancelled):  # then generic form will do
        for trace in traces:
            spell_out(trace, progress)
    saving.save(traces, path)
