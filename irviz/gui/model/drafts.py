"""Copies of unsaved edits, which outlive a crash or a power cut."""

import secrets
from contextlib import suppress
from pathlib import Path

from irviz.errors import IrvizError
from irviz.files import replacing
from irviz.gui.model import settings


def kept(name: str | None = None) -> list[Path]:
    """All drafts, or those of the inputs with this name."""
    paths = sorted(_folder().glob("*.mlir"))
    return [path for path in paths if name is None or path.stem.rpartition("-")[0] == _stem(name)]


def is_draft(path: Path | None) -> bool:
    return path is not None and path.parent == _folder()


def new_path(name: str) -> Path:
    return _folder() / f"{_stem(name)}-{secrets.token_hex(3)}.mlir"


def keep(path: Path, text: str | None) -> None:
    """Write the draft, or with None remove it. The edit itself is safe in the window if this fails."""
    with suppress(OSError, IrvizError):
        if text is None:
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_text(text, "utf-8", "replace")


def _folder() -> Path:
    return settings.folder() / "unsaved"


def _stem(name: str) -> str:
    return Path(name).stem.strip("<>")[:60]
