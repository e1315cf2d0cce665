"""What Sphinx's directive and MkDocs's fence share: their syntax, and running them as `irviz export`."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from irviz import processes
from irviz.errors import IrvizError
from irviz.export.request import OPTIONS, WIDTHS
from irviz.files import bundled
from irviz.inputs.decoding import STDIN

FORMATS = ("svg", "png", "gif")
STYLE_SHEET = bundled("resources") / "irviz-figures.css"
_OF_PAGE = ("caption", "name", "format", "expect-error")
_OPTION = re.compile(r":([\w-]+):(?:\s+(.*))?")
_REPEATABLE = {"patterns", "opt-arg", "disable", "skip"}
_REPEATABLE |= {name for name, option in OPTIONS.items() if option.repeats}


@dataclass
class Directive:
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


def parse(page: Path, line: int, lines: Sequence[str]) -> Directive:
    """`lines` are the file's name, which may be empty, then the options, then the IR."""
    directive = Directive(page, line, lines[0].strip())
    rest, values = list(lines[1:]), None
    while rest:
        if option := _OPTION.fullmatch(rest[0].rstrip()):
            if option[1] in directive.options and option[1] not in _REPEATABLE:
                raise directive.error(f":{option[1]}: is given twice, but takes one value")
            values = directive.options.setdefault(option[1], [])
            values += filter(None, [option[2]])
        elif values is not None and rest[0][:1].isspace() and rest[0].strip():
            values.append(rest[0].strip())
        elif rest[0].strip():
            break
        else:
            values = None
        del rest[0]
    directive.ir = "\n".join(rest)
    if bool(directive.file) == bool(directive.ir):
        raise directive.error("a figure needs a file's name or inline IR" + ", not both" * bool(directive.ir))
    if refused := directive.options.keys() & {"output", "help"}:
        raise directive.error(f"a figure has no option :{refused.pop()}:")
    if "expect-error" in directive.options and not directive.option("expect-error"):
        raise directive.error(":expect-error: needs some words of the error")
    if directive.option("format") not in ("", *FORMATS):
        raise directive.error(f":format: must be one of {', '.join(FORMATS)}")
    return directive


def command_words(directive: Directive, format: str) -> list[str]:
    options = {"width": [str(WIDTHS["docs"])], "theme": ["auto"]} | directive.options
    if format != "svg" and options["theme"] == ["auto"]:
        del options["theme"]
    words = [f"--format={format}", "--output=-"]
    for name, lines in options.items():
        if name not in _OF_PAGE:
            values = lines if name in _REPEATABLE and lines else [" ".join(lines)]
            has_value = lines or (name in OPTIONS and not OPTIONS[name].is_switch)
            words += [f"--{name}={value}" for value in values] if has_value else [f"--{name}"]
    return [*words, f"./{directive.file}" if directive.file.startswith("-") else directive.file or "-"]


def export(directive: Directive, format: str) -> tuple[bytes, bytes]:
    """The picture and messages, from a process in the page's folder, which keeps Qt out of the build."""
    command, variables = processes.python_command("irviz")
    command += ["export", *command_words(directive, format)]
    with (
        tempfile.TemporaryFile() as stdout,
        processes.started(command, directive.ir, variables, stdout, folder=directive.page.parent) as child,
    ):
        done = child.output()
        stdout.seek(0)
        picture, messages = stdout.read(), done.stderr.encode()
    lines, expected = list(placed_messages(directive, messages)), directive.option("expect-error")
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


def placed_messages(directive: Directive, messages: bytes) -> Iterator[str]:
    """With the page's own lines for inline IR, and without argparse's usage."""
    text = re.sub(r"(?m)^usage: .*\n(?: .*\n)*", "", messages.decode(errors="replace"))
    for line in text.splitlines():
        if (place := re.match(rf"{STDIN}:(\d+)(?::\d+)?", line)) and (start := _line_before_ir(directive)):
            line = f"{directive.page}:{start + int(place[1])}{line[place.end() :]}"
        yield line


def _line_before_ir(directive: Directive) -> int:
    """Looked up, since Sphinx's parsers each count a body's lines their own way. 0 for a docstring."""
    text = directive.page.read_text("utf-8", "replace") if directive.page.is_file() else ""
    first = directive.ir.partition("\n")[0].strip()
    lines = enumerate(text.split("\n"))
    return next((n for n, line in lines if n >= directive.line and line.rstrip().endswith(first)), 0)


def is_warning(message: str) -> bool:
    return ": warning: " in message
