"""The wheel, installed in a new environment, does the main job away from the checkout."""

import importlib.util
import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from PIL import Image

from tests.support import ROOT


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in paths}


def install_wheel(run, folder):
    """Returns the new environment's site-packages."""
    offline = ["--no-isolation"] if importlib.util.find_spec("hatchling") else []
    run(sys.executable, "-m", "build", *offline, "--outdir", "dist", ROOT)  # by way of the sdist
    [wheel] = (folder / "dist").glob("*.whl")
    venv.create(folder / "env", symlinks=True)
    python = folder / "env" / "bin" / "python"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
        "--no-compile",
        wheel,
    )
    # The dependencies are borrowed to save a long download. The checkout is not: Python reads no .pth file
    # in a folder that a .pth file adds.
    packages = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return packages


def test_the_installed_wheel_does_the_main_job(tmp_path):
    def run(*command):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    package = install_wheel(run, tmp_path) / "irviz"
    irviz, python = tmp_path / "env" / "bin" / "irviz", tmp_path / "env" / "bin" / "python"
    assert Path(run(python, "-c", "import irviz; print(irviz.__file__)").strip()).parent == package
    for folder in ("samples", "resources"):
        assert files_in(package / folder) == files_in(ROOT / folder)
    assert files_in(package) >= files_in(ROOT / "irviz")

    sample = package / "samples" / "concat.mlir"
    [module] = json.loads(run(irviz, "steps", sample, "--module", "1", "--json", "-o", "a.irtrace"))[
        "modules"
    ]
    assert module["steps"][0]["name"] == "ConsecutiveConcatOptimization"
    run(irviz, "export", "a.irtrace", "-o", "steps.html")
    assert (tmp_path / "steps.html").read_text().count("<svg") == len(module["steps"])
    run(irviz, sample, "--step", "1", "--screenshot", "window.png")
    assert len(Image.open(tmp_path / "window.png").getcolors(1 << 24)) > 100


def test_the_version_is_told_without_qt_or_mlir():
    command = [sys.executable, "-X", "importtime", "-m", "irviz", "--version"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert done.stdout.startswith("irviz 0.")
    assert "irviz" in imported
    assert not imported & {"PySide6", "iree", "numpy", "networkx", "pygraphviz", "PIL"}
