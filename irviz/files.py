"""Where irviz's own files are, and how it writes the user's."""

import atexit
import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Literal

from platformdirs import PlatformDirs

from irviz.errors import IrvizError

_unfinished: set[Path] = set()


def bundled(folder: str) -> Path:
    """`docs`, `resources` or `samples`: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def user_path(kind: Literal["config", "cache", "state"], name: str) -> Path:
    """Where irviz keeps a file or a folder of this name for the user. It need not exist."""
    folders = PlatformDirs("irviz")
    if kind == "cache":
        return folders.user_cache_path / name
    if kind == "state":
        return folders.user_state_path / name
    places = [folders.user_config_path / name]
    if sys.platform == "darwin":  # what earlier versions wrote there is used where it is
        xdg = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        places += [Path.home() / "Library/Preferences/irviz" / name, Path(xdg, "irviz", name)]
    return next(filter(os.path.exists, places), places[0])


def recordings_folder() -> Path:
    """Where recordings are while they are made."""
    return user_path("state", "recordings")


def unsaved_folder() -> Path:
    """Where edits and recordings are kept that the user had no chance to save."""
    return user_path("config", "unsaved")


def unsaved_stem(name: str) -> str:
    return Path(name).stem.strip("<>")[:60]


def unsaved_path(name: str, suffix: str) -> Path:
    """A new name in `unsaved_folder` for work on the input of this name."""
    return unsaved_folder() / f"{unsaved_stem(name)}-{os.urandom(3).hex()}{suffix}"


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="irviz-") as folder:
        yield Path(folder)


def make_private_folder(folder: Path) -> None:
    """For what irviz stores by itself, which names or copies the user's files."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if folder.stat().st_uid == os.geteuid():
            folder.chmod(0o700)
    except OSError as error:
        raise IrvizError(f"cannot make this folder: {error.strerror}", str(folder)) from error


def is_read_only(path: str | os.PathLike[str]) -> bool:
    """True also for root, if the file is marked so."""
    return os.access(path, os.F_OK) and not (os.access(path, os.W_OK) and Path(path).stat().st_mode & 0o222)


@contextmanager
def replacing(path: str | os.PathLike[str], *, private: bool = False) -> Iterator[Path]:
    """A scratch path whose contents go to `path` on success. A failed write leaves the old file whole.

    An old file keeps its owner, permissions and links. A new one that is `private` is for its owner alone.
    """
    try:
        if Path(path).exists() and not Path(path).is_file():
            yield Path(path)  # a device or a pipe is written in place, never replaced
            return
        if is_read_only(path):
            raise IrvizError("cannot write this file: it is read-only", str(path))
        target = Path(os.path.realpath(path))
        scratch = _new_scratch(target, private)
        try:
            yield scratch
            with scratch.open("rb") as written:
                os.fsync(written.fileno())
            if not target.exists():
                scratch.replace(target)
            elif not _rename_over(target, scratch):
                _copy_into(target, scratch)
        finally:
            _remove(scratch)
    except OSError as error:
        raise IrvizError(f"cannot write this file: {error.strerror or error}", str(path)) from error


def _new_scratch(target: Path, private: bool) -> Path:
    scratch = target.with_name(f".irviz-{os.urandom(8).hex()}{target.suffix}")
    try:
        scratch.touch(0o600 if private or target.exists() else 0o666, exist_ok=False)
    except PermissionError:
        if not target.exists():
            raise
        scratch = Path(tempfile.gettempdir(), scratch.name)  # the file can be written, though not its folder
        scratch.touch(0o600, exist_ok=False)
    _unfinished.add(scratch)
    return scratch


def _rename_over(target: Path, scratch: Path) -> bool:
    """False if the scratch file can't take the target's place with nothing changed but the contents."""
    old = target.stat()
    if old.st_nlink > 1:
        return False
    with suppress(OSError):
        os.chown(scratch, old.st_uid, old.st_gid)
        scratch.chmod(stat.S_IMODE(old.st_mode))
        if _attributes(scratch) == _attributes(target):
            scratch.replace(target)
            return True
    return False


def _attributes(path: Path) -> dict[str, bytes]:
    """The extended ones, which hold access control lists. Python reads them on Linux only."""
    names = os.listxattr(path) if hasattr(os, "listxattr") else []
    return {name: os.getxattr(path, name) for name in names}


def _copy_into(target: Path, scratch: Path) -> None:
    """This is not atomic, so the scratch file stays for as long as it is the only whole copy."""
    with target.open("r+b", buffering=0) as file:
        old, new = file.readall(), scratch.read_bytes()
        _unfinished.discard(scratch)
        try:
            _fill(file, new)
        except BaseException:
            try:
                _fill(file, old)
            except OSError as error:
                message = f"this file is only partly written: {error.strerror}. The whole is in {scratch}"
                raise IrvizError(message, str(target)) from error
            scratch.unlink()
            raise
        scratch.unlink()


def _fill(file: FileIO, data: bytes) -> None:
    written = file.seek(0)
    while written < len(data):
        written += file.write(memoryview(data)[written:])
    file.truncate()
    os.fsync(file.fileno())


def _remove(scratch: Path) -> None:
    if scratch in _unfinished:
        _unfinished.discard(scratch)
        scratch.unlink(missing_ok=True)


@atexit.register
def _remove_unfinished() -> None:
    """A thread that is still writing at exit never gets to do this."""
    for scratch in list(_unfinished):
        _remove(scratch)
