"""Remake the pictures that docs/pictures/commands.toml lists: all of them, or those named as arguments."""

import os
import shlex
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PICTURES = ROOT / "docs" / "pictures"


def main(names: list[str]) -> int:
    commands: dict[str, str] = tomllib.loads((PICTURES / "commands.toml").read_text("utf-8"))
    if unknown := [name for name in names if name not in commands]:
        print(f"commands.toml has no row for {', '.join(unknown)}", file=sys.stderr)
        return 2
    failed = [name for name in names or commands if not make(name, commands[name])]
    if failed:
        print(f"not remade: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


def make(name: str, command: str) -> bool:
    words = shlex.split(command)
    words += ["-o" if words[0] == "export" else "--screenshot", str(PICTURES.relative_to(ROOT) / name)]
    print("irviz", shlex.join(words), flush=True)
    # With empty settings and no display, a screenshot doesn't depend on whose desktop made it.
    with tempfile.TemporaryDirectory() as settings:
        environment = {**os.environ, "XDG_CONFIG_HOME": settings, "QT_QPA_PLATFORM": "offscreen"}
        done = subprocess.run([sys.executable, "-m", "irviz", *words], cwd=ROOT, env=environment)
    return done.returncode == 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
