"""What the directive and the fence share: their syntax, and running `irviz export` through a cache."""

import ast
import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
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
from irviz.export.request import OPTIONS, WIDTHS
from irviz.files import bundled, replacing
from irviz.inputs.decoding import STDIN
from irviz.trace import Recipe

FORMATS = ("svg", "png", "gif")
STYLE_SHEET = bundled("resources") / "irviz-figures.css"
_OF_PAGE = ("caption", "name", "format", "expect-error")
_OPTION = re.compile(r":([\w-]+):(?:\s+(.*))?")
_REPEATABLE = {name for name, each in OPTIONS.items() if each.repeats} | {
    "patterns",
    "opt-arg",
    "disable",
    "skip",
}
_PATH = re.compile(r"""[^\s"'=,;{}()<>|]+""")
_LINE_WITH_PIPELINE = re.compile(rb"(?:RUN|pipeline):.*")
_KNOWN_MODULES = (sys.stdlib_module_names | {"iree"}) - {"importlib", "runpy"}
"""Their code changes only with Python or the embedded compiler, and they load none of the user's."""


@dataclass
class Request:
    """One directive or fence."""

    page: Path
    line: int
    file: str = ""
    """Relative to the page, as every path in the options is."""
    options: dict[str, list[str]] = field(default_factory=dict)
    """The lines of each option's value; none for a flag."""
    ir: str = ""

    def option(self, name: str) -> str:
        return " ".join(self.options.get(name, ()))

    def error(self, message: str) -> IrvizError:
        return IrvizError(message, str(self.page), self.line)


class Picture(NamedTuple):
    path: Path
    alt: str
    messages: list[str]
    """The warnings and notes of the export, kept with it so that every build tells them."""


def is_warning(message: str) -> bool:
    return ": warning: " in message


def parse(page: Path, line: int, lines: Sequence[str]) -> Request:
    """`lines` are the file's name, which may be empty, then the options, then the IR."""
    request = Request(page, line, lines[0].strip())
    rest, values = list(lines[1:]), None
    while rest:
        if option := _OPTION.fullmatch(rest[0].rstrip()):
            if option[1] in request.options and option[1] not in _REPEATABLE:
                raise request.error(f":{option[1]}: is given twice, but takes one value")
            values = request.options.setdefault(option[1], [])
            values += filter(None, [option[2]])
        elif values is not None and rest[0][:1].isspace() and rest[0].strip():
            values.append(rest[0].strip())
        elif rest[0].strip():
            break
        else:
            values = None
        del rest[0]
    request.ir = "\n".join(rest)
    if bool(request.file) == bool(request.ir):
        raise request.error("a figure needs a file's name or inline IR" + ", not both" * bool(request.ir))
    if refused := request.options.keys() & {"output", "help"}:
        raise request.error(f"a figure has no option :{refused.pop()}:")
    if "expect-error" in request.options and not request.option("expect-error"):
        raise request.error(":expect-error: needs some words of the error")
    if request.option("format") not in ("", *FORMATS):
        raise request.error(f":format: must be one of {', '.join(FORMATS)}")
    return request


class Cache:
    """Pictures, each named by a hash of all that decides it. Make one for each build."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tools: dict[Recipe, object] = {}

    def picture(self, request: Request, format: str = "") -> Picture:
        """Raises with the figure's place. A failure is never cached."""
        format = format or request.option("format") or "svg"
        try:
            path = self.path(request, format)
            log = path.with_suffix(".log")
            if not (path.is_file() and log.is_file()) or _imports_unknown_code(request):
                data, said = _export(request, _words(request, format))
                self._folder.mkdir(parents=True, exist_ok=True)
                for target, contents in ((log, said), (path, data)):
                    with replacing(target) as scratch:
                        scratch.write_bytes(contents)
            alt = request.option("alt") or _description(request, path)
            return Picture(path, alt, list(_placed(request, log.read_bytes())))
        except (IrvizError, OSError) as error:
            cause = explained(error) or request.error(str(error))
            raise request.error(f"{cause.file}: " * bool(cause.file) + cause.message) from error

    def path(self, request: Request, format: str) -> Path:
        files = _hash_files(inputs(request))
        asked = _words(request, format), request.ir, request.option("expect-error")
        facts = asked, files, self._tool(request), self._irviz
        return self._folder / f"irviz-{hashlib.sha256(repr(facts).encode()).hexdigest()[:20]}.{format}"

    @cached_property
    def _irviz(self) -> object:
        """The code itself, since a checkout changes without a new version; and the embedded compiler."""
        code = [*Path(version.__file__).parent.rglob("*.py"), *bundled("resources").rglob("*")]
        return _hash_files(code), metadata.version("iree-base-compiler")

    def _tool(self, request: Request) -> object:
        if not (name := request.option("opt")):
            return None
        folder, llvm = request.page.parent, request.option("llvm")
        recipe = Recipe(
            tool=str(folder / os.path.expanduser(name)) if os.sep in name else name,  # noqa: PTH111
            llvm=llvm and str(folder / os.path.expanduser(llvm)),  # noqa: PTH111
        )
        if recipe not in self._tools:
            tool = programs.tool_of(recipe)
            plugins = _hash_files(_files_named(tool.arguments, [folder]))
            self._tools[recipe] = tool.arguments, plugins, _build_of(programs.path_of(tool))
        return self._tools[recipe]


def inputs(request: Request) -> list[Path]:
    """The input's files, and those that the options or the input's own pipeline name, such as patterns."""
    folder = request.page.parent
    source = folder / request.file
    found = [*source.rglob("*")] if request.file and source.is_dir() else [source]
    text = source.read_bytes() if os.path.isfile(source) else request.ir.encode()  # noqa: PTH113
    own = os.fsdecode(b"\n".join(_LINE_WITH_PIPELINE.findall(text)))
    own = re.sub("%[Sp]", lambda _: os.path.dirname(request.file) or ".", own)  # noqa: PTH120
    values = [each for name, lines in request.options.items() if name != "opt" for each in lines]
    found += _files_named([*values, own], [folder, source.parent if request.file else folder])
    return list(filter(os.path.isfile, dict.fromkeys(found)))


def _files_named(texts: Sequence[str], folders: Sequence[Path]) -> Iterator[Path]:
    """By a whole text or a word of it. A folder stands for its MLIR files, as a transform library's does."""
    for name, folder in product(filter(None, [*texts, *_PATH.findall("\n".join(texts))]), folders):
        # Path.is_file and is_dir raise for a word that is too long to be a name.
        if os.path.isfile(path := folder / name):  # noqa: PTH113
            yield path
        elif os.path.isdir(path):  # noqa: PTH112
            yield from path.glob("*.mlir")


def _imports_unknown_code(request: Request) -> bool:
    """Only running a Python pattern file shows where its imports come from, so its figure isn't reused."""
    modules = []
    for name in request.options.get("patterns", ()):
        if name.endswith(".py"):
            for node in ast.walk(ast.parse((request.page.parent / name).read_bytes())):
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


def _words(request: Request, format: str) -> list[str]:
    options = {"width": [str(WIDTHS["docs"])], "theme": ["auto"]} | request.options
    if format != "svg" and options["theme"] == ["auto"]:
        del options["theme"]
    words = [f"--format={format}", "--output=-"]
    for name, lines in options.items():
        if name not in _OF_PAGE:
            values = lines if name in _REPEATABLE and lines else [" ".join(lines)]
            has_value = lines or (name in OPTIONS and not OPTIONS[name].is_switch)
            words += [f"--{name}={value}" for value in values] if has_value else [f"--{name}"]
    return [*words, f"./{request.file}" if request.file.startswith("-") else request.file or "-"]


def _export(request: Request, words: list[str]) -> tuple[bytes, bytes]:
    """In a process of its own, which has the page's folder and keeps Qt out of the build."""
    command, variables = processes.python_command("irviz")
    command += ["export", *words]
    with (
        tempfile.TemporaryFile() as stdout,
        processes.started(command, request.ir, variables, stdout, folder=request.page.parent) as child,
    ):
        done = child.output()
        stdout.seek(0)
        picture, messages = stdout.read(), done.stderr.encode()
    lines, expected = list(_placed(request, messages)), request.option("expect-error")
    said = "\n".join(f"  {each}" for each in lines)
    # After the compiler's error, the command still draws the steps that came before it.
    if expected and picture and done.status in (0, 1):
        if not any(expected in each.partition("error: ")[2] for each in lines):
            raise IrvizError(
                f"this figure expects an error that says {expected!r}, but has none\n{said}".strip()
            )
    elif done.status:
        raise IrvizError(f"this figure failed:\n{said or f'  irviz {done.exit_reason}'}")
    return picture, messages


def _placed(request: Request, messages: bytes) -> Iterator[str]:
    """With the page's own lines for inline IR, and without argparse's usage."""
    text = re.sub(r"(?m)^usage: .*\n(?: .*\n)*", "", messages.decode(errors="replace"))
    for line in text.splitlines():
        if (place := re.match(rf"{STDIN}:(\d+)(?::\d+)?", line)) and (start := _line_before_ir(request)):
            line = f"{request.page}:{start + int(place[1])}{line[place.end() :]}"
        yield line


def _line_before_ir(request: Request) -> int:
    """Looked up, since Sphinx's parsers each count a body's lines their own way. 0 for a docstring."""
    text = request.page.read_text("utf-8", "replace") if request.page.is_file() else ""
    first = request.ir.partition("\n")[0].strip()
    lines = enumerate(text.split("\n"))
    return next((n for n, line in lines if n >= request.line and line.rstrip().endswith(first)), 0)


def _description(request: Request, picture: Path) -> str:
    """An `<img>` hides the text inside its SVG from screen readers."""
    own = ""
    if picture.suffix == ".svg":
        svg = ElementTree.parse(picture)
        own = svg.findtext("{*}desc") or svg.findtext("{*}title") or ""
    return own or request.option("title") or request.option("caption") or "A figure of MLIR"
