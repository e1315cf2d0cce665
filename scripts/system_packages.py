"""Install what irviz needs from the system and pip cannot provide, or print the one command that does.

This runs before the virtual environment exists, as `python -m scripts.system_packages` in the checkout,
so it can use no other package.
"""

from __future__ import annotations  # so that an old Python gets as far as being told that it is too old

import ctypes
import importlib.util
import os
import shutil
import subprocess
import sys

from irviz.system_libraries import FONT_PACKAGES, LIBRARIES

OLDEST_PYTHON = (3, 11)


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
        missing += FONT_PACKAGES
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
