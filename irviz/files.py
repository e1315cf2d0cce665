"""Where irviz's own files are, and how it writes the user's."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from irviz.errors import IrvizError


def bundled(folder: str) -> Path:
    """`resources` or `samples`: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path that becomes `path` on success, so that a failed write leaves the old file whole."""
    target = Path(path).resolve()
    scratch = target.with_name(f".irviz-{secrets.token_hex(4)}{target.suffix}")
    try:
        if Path(path).exists() and not Path(path).is_file():
            yield Path(path)  # a device or a pipe is written in place, never replaced
            return
        scratch.touch()
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise IrvizError(f"cannot write this file: {error.strerror or error}", str(path)) from error
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()
