"""Finding the headers of the very LLVM that a tool was built from."""

import re
from collections.abc import Iterator
from pathlib import Path

from irviz.engines.external.programs import Program
from irviz.errors import IrvizError

# A source header and a generated one, of each project: a build tree keeps them in four folders.
_NEEDED = (
    "mlir/IR/Action.h",
    "mlir/IR/BuiltinOps.h.inc",
    "llvm/ADT/StringRef.h",
    "llvm/Config/llvm-config.h",
)


class NoRecorder(IrvizError):
    """Why the recorder cannot be used with a tool, and what would help."""


def include_folders(program: Program) -> list[Path]:
    if not program.version:
        raise NoRecorder(f"{program.name} --version does not name its LLVM")
    other = ""
    for prefix in _prefixes(program):
        folders = _folders_of(prefix)
        if all(any((folder / header).is_file() for folder in folders) for header in _NEEDED):
            if (version := macro(folders, "llvm-config.h", "LLVM_VERSION_STRING")) == program.version:
                return folders
            other = other or f" ({prefix} has those of {version})"
    major = program.version.partition(".")[0]
    where = f"in {program.tool.llvm}" if program.tool.llvm else f"beside {program.name}"
    packages = "" if "git" in program.version else f"install libmlir-{major}-dev and llvm-{major}-dev, or "
    raise NoRecorder(
        f"the headers of MLIR {program.version} are not {where}{other}: "
        f"{packages}name its LLVM's build or install folder with --llvm DIR"
    )


def macro(folders: list[Path], header: str, name: str) -> str:
    """A value from one of LLVM's configuration headers."""
    texts = (_read(folder / "llvm" / "Config" / header) for folder in folders)
    return next(
        (found[1] for text in texts if (found := re.search(rf'#define {name} "?([^"\s]+)', text))), ""
    )


def _prefixes(program: Program) -> Iterator[Path]:
    if program.tool.llvm:
        yield Path(program.tool.llvm).expanduser().absolute()
        return
    real = Path(program.path).resolve()
    yield real.parent.parent
    for folder in real.parents[:4]:  # an out-of-tree project's build folder says which MLIR it used
        if found := re.search(
            r"^MLIR_DIR:\w+=(.+)/lib\w*/cmake/mlir/?$", _read(folder / "CMakeCache.txt"), re.M
        ):
            yield Path(found[1])
    yield Path(f"/usr/lib/llvm-{program.version.partition('.')[0]}")


def _folders_of(prefix: Path) -> list[Path]:
    """An installation has one folder of headers. A build tree's CMake files list several."""
    folders = [prefix / "include"]
    for config in ("mlir/MLIRConfig.cmake", "llvm/LLVMConfig.cmake"):
        for listed in re.findall(r'set\(\w+_INCLUDE_DIRS "([^"$]+)"\)', _read(prefix / "lib/cmake" / config)):
            folders += map(Path, listed.split(";"))
    return list(dict.fromkeys(folders))


def _read(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except (OSError, ValueError):
        return ""
