"""A docs build's pictures, each drawn again only when something that decides it has changed."""

import ast
import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from importlib import metadata
from itertools import product
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from irviz import processes, version
from irviz.engines import pass_catalog
from irviz.engines.external import programs
from irviz.errors import IrvizError, explained
from irviz.export.writing import write_files
from irviz.extensions.directives import Directive, command_words, export, placed_messages
from irviz.files import bundled
from irviz.trace import Recipe

_PATH = re.compile(r"""[^\s"'=,;{}()<>|]+""")
_LINE_WITH_PIPELINE = re.compile(rb"(?:RUN|pipeline):.*")
_KNOWN_MODULES = (sys.stdlib_module_names | {"iree"}) - {"importlib", "runpy"}
"""Their code changes only with Python or the embedded compiler, and they load none of the user's."""


class Picture(NamedTuple):
    path: Path
    alt: str
    messages: list[str]
    """The warnings and notes of the export, kept with it so that every build tells them."""


class Cache:
    """Pictures, each named by a hash of all that decides it. Make one for each build."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tools: dict[Recipe, object] = {}

    def picture(self, directive: Directive, format: str = "") -> Picture:
        """Raises with the figure's place. A failure is never cached."""
        format = format or directive.option("format") or "svg"
        try:
            path = self.path(directive, format)
            log = path.with_suffix(".log")
            if not (path.is_file() and log.is_file()) or _imports_unknown_code(directive):
                data, said = export(directive, format)
                write_files([(path, data), (log, said)])
            alt = directive.option("alt") or _description(directive, path)
            return Picture(path, alt, list(placed_messages(directive, log.read_bytes())))
        except (IrvizError, OSError) as error:
            cause = explained(error) or directive.error(str(error))
            raise directive.error(f"{cause.file}: " * bool(cause.file) + cause.message) from error

    def path(self, directive: Directive, format: str) -> Path:
        files = _hash_files(inputs(directive))
        asked = command_words(directive, format), directive.ir, directive.option("expect-error")
        facts = asked, files, self._tool(directive), self._irviz
        return self._folder / f"irviz-{hashlib.sha256(repr(facts).encode()).hexdigest()[:20]}.{format}"

    @cached_property
    def _irviz(self) -> object:
        """The code itself, since a checkout changes without a new version; and the embedded compiler."""
        code = [*Path(version.__file__).parent.rglob("*.py"), *bundled("resources").rglob("*")]
        return _hash_files(code), metadata.version("iree-base-compiler")

    def _tool(self, directive: Directive) -> object:
        if not (name := directive.option("opt")):
            return None
        folder, llvm = directive.page.parent, directive.option("llvm")
        recipe = Recipe(
            tool=str(folder / os.path.expanduser(name)) if os.sep in name else name,  # noqa: PTH111
            llvm=llvm and str(folder / os.path.expanduser(llvm)),  # noqa: PTH111
        )
        if recipe not in self._tools:
            tool = programs.tool_of(recipe)
            plugins = _hash_files(_files_named(tool.arguments, [folder]))
            self._tools[recipe] = tool.arguments, plugins, _build_of(programs.path_of(tool))
        return self._tools[recipe]


def inputs(directive: Directive) -> list[Path]:
    """The input's files, and those that the options or the input's own pipeline name, such as patterns."""
    folder = directive.page.parent
    source = folder / directive.file
    found = [*source.rglob("*")] if directive.file and source.is_dir() else [source]
    text = source.read_bytes() if os.path.isfile(source) else directive.ir.encode()  # noqa: PTH113
    own = os.fsdecode(b"\n".join(_LINE_WITH_PIPELINE.findall(text)))
    own = re.sub("%[Sp]", lambda _: os.path.dirname(directive.file) or ".", own)  # noqa: PTH120
    values = [each for name, lines in directive.options.items() if name != "opt" for each in lines]
    found += _files_named([*values, own], [folder, source.parent if directive.file else folder])
    return list(filter(os.path.isfile, dict.fromkeys(found)))


def _files_named(texts: Sequence[str], folders: Sequence[Path]) -> Iterator[Path]:
    """By a whole text or a word of it. A folder stands for its MLIR files, as a transform library's does."""
    for name, folder in product(filter(None, [*texts, *_PATH.findall("\n".join(texts))]), folders):
        # Path.is_file and is_dir raise for a word that is too long to be a name.
        if os.path.isfile(path := folder / name):  # noqa: PTH113
            yield path
        elif os.path.isdir(path):  # noqa: PTH112
            yield from path.glob("*.mlir")


def _imports_unknown_code(directive: Directive) -> bool:
    """Only running a Python pattern file shows where its imports come from, so its figure isn't reused."""
    modules = []
    for name in directive.options.get("patterns", ()):
        if name.endswith(".py"):
            for node in ast.walk(ast.parse((directive.page.parent / name).read_bytes())):
                if isinstance(node, ast.Import):
                    modules += [each.name for each in node.names]
                elif isinstance(node, ast.ImportFrom):
                    modules.append(node.module or "")
    return any(each.partition(".")[0] not in _KNOWN_MODULES for each in modules)


def _hash_files(paths: Iterable[Path]) -> list[tuple[str, str]]:
    """Without their folders, so that the cache stays good when the project moves."""
    hashes = []
    for path in filter(Path.is_file, sorted(paths)):
        with path.open("rb") as file:
            hashes.append((path.name, hashlib.file_digest(file, "sha256").hexdigest()))
    return hashes


def _build_of(program: str) -> object:
    """Passes may be in a shared library, and a script that wraps a compiler shows it only by its version."""
    code = [program, *pass_catalog.libraries_of(program)]
    files = [(each.st_size, each.st_mtime_ns) for each in map(os.stat, code)]
    return files, re.sub(r".*Host CPU.*", "", processes.ask([program, "--version"]).stdout)


def _description(directive: Directive, picture: Path) -> str:
    """An `<img>` hides the text inside its SVG from screen readers."""
    own = ""
    if picture.suffix == ".svg":
        svg = ElementTree.parse(picture)
        own = svg.findtext("{*}desc") or svg.findtext("{*}title") or ""
    return own or directive.option("title") or directive.option("caption") or "A figure of MLIR"
