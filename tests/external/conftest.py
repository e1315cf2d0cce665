import fcntl
import os
import subprocess
from pathlib import Path

import pytest

from irviz.engines.external import plugin, programs
from irviz.engines.external.settings import Tool
from irviz.progress import Progress
from tests.external.support import HERE, OPT_22


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A folder for what is compiled, shared by all the workers of one run. IRVIZ_TEST_CACHE outlasts it."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    folder = Path(os.environ.get("IRVIZ_TEST_CACHE") or shared / "built")
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(autouse=True)
def own_folders(built, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(built))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


def compile_once(source, target, flags):
    newest = max(file.stat().st_mtime for file in (source, *plugin.sources().iterdir()))
    with target.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists() or target.stat().st_mtime < newest:
            subprocess.run(["c++", "-w", source, *flags, "-o", target], check=True)
    return target


@pytest.fixture(scope="session")
def toy_passes(built):
    """The arguments that give mlir-opt-22 the passes of toy_passes.cpp."""
    flags = plugin.compile_flags(programs.locate(Tool(OPT_22), Progress()))
    library = compile_once(HERE / "toy_passes.cpp", built / "toy_passes.so", flags)
    return (f"--load-pass-plugin={library}",)


@pytest.fixture(scope="session")
def toy_compiler(built):
    """toy_compiler.cpp, built as docs/own-compiler.md says."""
    llvm = "/usr/lib/llvm-22"
    flags = ["-std=c++17", f"-I{plugin.sources()}", f"-I{llvm}/include", f"-L{llvm}/lib", "-lMLIR", "-lLLVM"]
    return compile_once(HERE / "toy_compiler.cpp", built / "toy-compiler", [*flags, f"-Wl,-rpath,{llvm}/lib"])
