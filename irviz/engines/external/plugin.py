"""Building the recorder plugin for a tool's LLVM, once, and checking that the tool can load it."""

import contextlib
import fcntl
import hashlib
import os
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from irviz.engines.external import processes
from irviz.engines.external.headers import NoRecorder, include_folders, macro
from irviz.engines.external.programs import Program, probe
from irviz.errors import IrvizError
from irviz.files import bundled, replacing
from irviz.progress import Progress

_BUILD_SECONDS = 900.0


class Recorder(NamedTuple):
    flags: tuple[str, ...]
    """What makes the tool load it."""
    missing: tuple[str, ...]
    """What it cannot record there, in sentences."""


_loaded: dict[tuple[Program, Path], Recorder] = {}
_failed_builds: dict[Path, str] = {}


def sources() -> Path:
    return bundled("resources") / "recorder"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "irviz", "recorder")


def ready_recorder(program: Program, progress: Progress) -> Recorder | None:
    """None if the plugin has yet to be built. Raises `NoRecorder` if it cannot be, or does not load."""
    if program.built_in_recorder is not None:
        return Recorder((), program.built_in_recorder)
    library = _library(program)
    if os.path.exists(library):  # noqa: PTH110 - an unreadable cache is no error here
        return _load(program, library, progress)
    if library in _failed_builds:
        raise NoRecorder(_failed_builds[library])
    _compiler()
    return None


def recorder_for(program: Program, progress: Progress) -> Recorder:
    """Builds the plugin on first use. Raises `NoRecorder`."""
    if recorder := ready_recorder(program, progress):
        return recorder
    library = _library(program)
    try:
        with _only_builder(library, progress):
            if not library.exists():
                _build(program, library, progress)
    except OSError as error:
        _failed_builds[library] = f"cannot write to {library.parent}: {error.strerror}"
    except IrvizError as error:
        _failed_builds[library] = error.message
    if library in _failed_builds:
        raise NoRecorder(_failed_builds[library])
    return _load(program, library, progress)


def compile_flags(program: Program) -> list[str]:
    """For any plugin of this tool. Without RTTI it fits an LLVM that was built with or without."""
    folders = include_folders(program)
    flags = ["-std=c++17", "-shared", "-fPIC", "-fno-rtti", "-fno-exceptions"]
    if macro(folders, "abi-breaking.h", "LLVM_ENABLE_ABI_BREAKING_CHECKS") != "1":
        flags.append("-DNDEBUG")
    if sys.platform == "darwin":
        flags += ["-undefined", "dynamic_lookup"]
    return [*flags, *(f"-I{folder}" for folder in folders)]


def _library(program: Program) -> Path:
    digest = hashlib.sha256(repr(compile_flags(program)).encode())
    for source in sorted(sources().iterdir()):
        digest.update(source.read_bytes())
    if "git" in program.version:  # one version name covers half a year of headers
        headers = (file for folder in include_folders(program) for file in folder.glob("mlir/IR/*.h"))
        digest.update(repr(max(file.stat().st_mtime_ns for file in headers)).encode())
    return cache_folder() / f"mlir-{program.version}-{digest.hexdigest()[:12]}.so"


def _compiler() -> list[str]:
    named = [shlex.split(os.environ["CXX"])] if os.environ.get("CXX", "").strip() else []
    for command in named or [["c++"], ["g++"], ["clang++"]]:
        if shutil.which(command[0]):
            return command
    wanted = f"CXX names {named[0][0]}, which is missing" if named else "install g++ or clang++, or set CXX"
    raise NoRecorder(f"there is no C++ compiler to build the recorder with: {wanted}")


@contextlib.contextmanager
def _only_builder(library: Path, progress: Progress) -> Iterator[None]:
    """Another window or test may be building the same plugin; then wait for that."""
    library.parent.mkdir(parents=True, exist_ok=True)
    with library.with_suffix(".lock").open("w") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                progress.report("Waiting for another irviz to build the recorder")
                time.sleep(0.1)
        yield


def _build(program: Program, library: Path, progress: Progress) -> None:
    with replacing(library) as scratch:
        source = str(sources() / "plugin.cpp")
        command = [*_compiler(), "-O1", "-w", *compile_flags(program), source, "-o", str(scratch)]
        # A compiler that is cancelled leaves its own scratch files behind.
        with (
            tempfile.TemporaryDirectory(prefix="irviz-") as folder,
            processes.started(command, "", {"TMPDIR": folder}) as child,
        ):
            start = time.monotonic()
            while not processes.has_ended(child, 0.05):
                if (seconds := time.monotonic() - start) > _BUILD_SECONDS:
                    break
                progress.report(f"Building the recorder for MLIR {program.version}, once: {seconds:.0f} s")
            output = processes.output_of(child, None)
        if not output.succeeded:
            log = library.with_suffix(".log")
            log.write_text(f"{shlex.join(command)}\n{output.stderr}")
            raise NoRecorder(f"the recorder does not compile against MLIR {program.version}: see {log}")


def _load(program: Program, library: Path, progress: Progress) -> Recorder:
    if (program, library) not in _loaded:
        flags = (f"--load-dialect-plugin={library}",)
        output, missing = probe(program, flags, progress)
        if missing is None or not output.succeeded:
            why = output.account if output.interrupted else output.stderr.strip().partition("\n")[0][:200]
            raise NoRecorder(
                f"{program.name} cannot load the recorder plugin{f' ({why})' if why else ''}: "
                f"compile {sources() / 'irviz.h'} into it instead"
            )
        _loaded[program, library] = Recorder(flags, missing)
    return _loaded[program, library]
