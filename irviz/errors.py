"""The errors that irviz expects, and shows to the user without a traceback."""

import errno
import sys

_NO_MEMORY = "there is not enough memory; close other programs, or open a smaller part of the input"
_TEMPORARY_ADVICE = "free some space, or set TMPDIR to another folder"


class IrvizError(Exception):
    """Something wrong with the input, the compiler or the request, with its place where there is one."""

    def __init__(self, message: str, file: str = "", line: int = 0, column: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line
        self.column = column

    @property
    def with_file(self) -> str:
        """The message after the file's name, for where a whole diagnostic would be out of place."""
        return f"{self.file}: {self.message}" if self.file else self.message

    def __str__(self) -> str:
        return diagnostic("error", self.message, self.file, self.line, self.column)


class UsageError(IrvizError):
    """A wrong call, such as a step that the trace doesn't have."""


class Damaged(IrvizError):
    """A stored trace holds something that irviz did not write."""

    def __init__(self, cause: object, file: str = "") -> None:
        super().__init__(f"this trace is damaged: {cause}", file)

    def __reduce__(self) -> tuple[object, ...]:
        return IrvizError, (self.message, self.file)


class Cancelled(Exception):
    """The user stopped a piece of long work."""


def diagnostic(severity: str, message: str, file: str = "", line: int = 0, column: int = 0) -> str:
    """`file:line:column: severity: message`, as compilers write it and editors read it."""
    place = ":".join(str(part) for part in (file, line, line and column) if part)
    return f"{place or 'irviz'}: {severity}: {message}"


def check_platform() -> None:
    if sys.platform == "win32":
        raise IrvizError("Windows is not supported; install and run irviz inside WSL")


def explained(error: BaseException) -> IrvizError | None:
    """What to tell the user, if the input or the machine is at fault. None for a bug in irviz."""
    # A library that doesn't fit in memory looks like one that is missing.
    if _is_lack_of_memory(error) or (
        isinstance(error.__cause__, ImportError) and _is_lack_of_memory(error.__cause__)
    ):
        return IrvizError(_NO_MEMORY)
    if isinstance(error, IrvizError):
        return error
    if not isinstance(error, OSError):
        return None
    if "No usable temporary directory" in str(error):
        return IrvizError(f"no temporary folder can be written to; {_TEMPORARY_ADVICE}")
    import tempfile

    folder, file = tempfile.tempdir, str(error.filename or "")
    # Whatever writes any other file names it, or reports its own failure.
    is_full = not file and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if is_full or file == folder or file.startswith((f"{folder}/irviz-", f"{folder}/tmp")):
        where = f" in {folder}" if folder else ""
        return IrvizError(f"cannot write a temporary file{where}: {error.strerror}; {_TEMPORARY_ADVICE}")
    return IrvizError(error.strerror or str(error), file)


def unforeseen(error: BaseException, saved_trace: str) -> IrvizError:
    """A saved trace's rows can contradict each other in more ways than reading them could check."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    cause = f"{error!r:.200} in {frame.filename}:{frame.lineno}"
    return IrvizError(f"this trace is damaged, or irviz has a bug: {cause}", saved_trace)


def _is_lack_of_memory(error: BaseException | None) -> bool:
    if isinstance(error, ImportError):  # the loader's words, which a library may wrap in its own
        return "failed to map segment" in str(error) or _is_lack_of_memory(error.__cause__)
    if isinstance(error, RuntimeError):
        return str(error) == "can't start new thread"
    return isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
