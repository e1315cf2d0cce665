"""Adding irviz to a Linux desktop's menu of applications, which pip cannot do."""

import re
import sys
from pathlib import Path

from platformdirs import user_data_path

from irviz.errors import IrvizError
from irviz.files import bundled, replacing


def install_entry() -> Path:
    """Write the desktop entry for this installation and this user, and return where it is."""
    resources = bundled("resources")
    # The entry's format unescapes twice: once as a string, once as a command line.
    python = re.sub(r'["`$\\]', r"\\\g<0>", sys.executable).replace("\\", "\\\\").replace("%", "%%")
    text = (resources / "irviz.desktop").read_text(encoding="utf-8")
    text = text.replace("Exec=irviz", f'Exec="{python}" -m irviz')
    text = text.replace("Icon=irviz", f"Icon={resources / 'irviz.svg'}")
    folder = user_data_path() / "applications"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise IrvizError(f"cannot make this folder: {error.strerror}", str(folder)) from error
    with replacing(folder / "irviz.desktop") as scratch:
        scratch.write_text(text, encoding="utf-8")
    return folder / "irviz.desktop"
