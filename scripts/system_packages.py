"""Install what irviz needs from the system and pip cannot provide, or print the one command that does.

This runs before the virtual environment exists, so it uses the standard library alone.
"""

from __future__ import annotations  # so that an old Python gets as far as being told that it is too old

import ctypes
import importlib.util
import os
import shutil
import subprocess
import sys

OLDEST_PYTHON = (3, 11)

# What Qt's wheel links against on Linux, and the Debian or Ubuntu package that holds each.
LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libbrotlidec.so.1": "libbrotli1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libwayland-client.so.0": "libwayland-client0",
    "libwayland-cursor.so.0": "libwayland-cursor0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-render.so.0": "libxcb-render0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-shm.so.0": "libxcb-shm0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-util.so.1": "libxcb-util1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}


def main() -> int:
    if sys.version_info < OLDEST_PYTHON:
        print("irviz needs Python 3.11 or newer. Name one: make run PYTHON=python3.11", file=sys.stderr)
        return 1
    missing = missing_packages() if sys.platform == "linux" else []
    if not missing or install(missing):
        return 0
    print(advice(missing), file=sys.stderr)
    return 1


def missing_packages() -> list[str]:
    missing = [package for library, package in LIBRARIES.items() if not loads(library)]
    if not has_monospace_font():
        missing += ["fontconfig", "fonts-dejavu-core"]
    if importlib.util.find_spec("ensurepip") is None:
        missing.append(f"python{sys.version_info.major}.{sys.version_info.minor}-venv")
    return missing


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def has_monospace_font() -> bool:
    lister = shutil.which("fc-list")
    return bool(lister and subprocess.run([lister, ":spacing=mono"], capture_output=True).stdout)


def install(packages: list[str]) -> bool:
    """Use apt as root, or through a sudo that asks for no password."""
    as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    if not shutil.which("apt-get") or (as_root and not shutil.which("sudo")):
        return False
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    # One unreachable source fails the update, yet the others may well have the packages.
    subprocess.run([*apt, "update"])
    return subprocess.run([*apt, "install", "--no-install-recommends", *packages]).returncode == 0


def advice(packages: list[str]) -> str:
    names = " ".join(packages)
    if shutil.which("apt-get"):
        command = f"sudo apt-get update && sudo apt-get install {names}"
        return f"irviz needs some system packages. Run this, then try again:\n\n    {command}\n"
    return f"irviz needs your distribution's equivalents of these Debian packages:\n\n    {names}\n"


if __name__ == "__main__":
    sys.exit(main())
