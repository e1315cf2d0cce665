"""Finding the dumps of IR in a compiler's log. Only the headers are read at once."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Literal, NamedTuple

from irviz.build.logs.bodies import DumpBody, body_in
from irviz.build.logs.lines import prefix_of
from irviz.build.pattern_names import readable

_MENTION = re.compile(r"IR Dump (Before|After) (.*)")
_OPENING = re.compile(r"((?:(?!//|; ).)*?)(?:// -----// |(?:// )?\*\*\* )")
_CLOSING = re.compile(r" //-----(?: //)?| \*\*\*")
_TARGET = re.compile(r" \('([^']*)' operation(?:: (@.*))?\)")
_PASS_ARGUMENT = re.compile(r" \(([\w.-]*)\)$|: ([\w.-]+)(?:\{.*)?$")

_PATTERN_EVENT = re.compile(
    r"""^(?:\[[^\]\n]*\]\ )?(?P<indent>\ *+)(?:
        \*\ Pattern\ (?P<name>.*?)\ ?:\ '(?P<root>[\w.]*)
      | Trying\ to\ match\ "(?P<tried>.*)"
      | (?P<done>\}\ ->\ (?i:success)\ :\ pattern\ applied)
    )""",
    re.MULTILINE | re.VERBOSE,
)
# An indented line, or a string, is part of a dump.
_BEFORE_ERROR = re.compile(r'(?:loc\(.*\): |[^\s"][^"]*\s)?')
_CRASH = re.compile(
    r"LLVM ERROR: .{0,300}|Assertion [`'].{0,300}failed|UNREACHABLE executed.{0,300}"
    r"|Segmentation fault|PLEASE submit a bug report|Stack dump:"
)
_FURTHEST_BACK = 1000


class Dump(NamedTuple):
    when: Literal["before", "after", "pattern"]
    pass_name: str
    file: str
    line: int
    read: Callable[[], DumpBody]
    target: str = ""
    """What the pass ran on, where the header says: `func.func @main`."""
    pattern: str = ""
    root: str = ""
    """The name of the op that the pattern was applied to, where the log says."""
    error: str = ""
    """Why the pass failed, if it did."""
    reported: tuple[str, ...] = ()
    """Errors that the pass printed, without the log saying that it failed."""


class Log(NamedTuple):
    dumps: list[Dump]
    crash: str
    """What it says after its last dump about a crash, if anything."""


Keeper = Callable[[str], Callable[[], str]]
"""Puts a text somewhere, and returns a function that fetches it."""


def index_log(text: str, file: str) -> list[Dump]:
    """The dumps in a log, in any of MLIR's header styles; none if the text is no log."""
    return scan_log([text], file).dumps


def scan_log(pieces: Iterable[str], file: str, keep: Keeper = lambda text: partial(str, text)) -> Log:
    """Each piece is some whole lines."""
    sections = _sections(pieces)
    previous = _Between(next(sections).text, None)
    patterns = _PatternLog()
    dumps: list[Dump] = []
    line = previous.lines.count("\n")
    for opening, header, text in sections:
        line += 1
        stretch = _Between(text, prefix_of(opening, text[:4000].split("\n")[:20] if opening else []))
        previous = previous if dumps else previous._replace(prefix=stretch.prefix)
        read = partial(_body, keep(text), stretch.prefix, line + 1)
        if header[1].startswith("Pattern Application"):
            pattern, root = patterns.applied(previous.text())
            dumps.append(Dump("pattern", "", file, line, read, pattern=pattern, root=root))
        else:
            name, target, failed = _describe(header[1])
            when: Literal["before", "after"] = "before" if header[0] == "Before" else "after"
            dumps.append(Dump(when, name, file, line, read, target, error=f"{name} failed" * failed))
        # Before a first pattern there is all that the compiler's front end printed.
        _blame(dumps, previous.errors() if dumps[1:] or not dumps[0].pattern else ())
        previous, line = stretch, line + text.count("\n")
    if dumps and (errors := previous.errors()):
        _blame_last(dumps, errors)
    crash = _CRASH.search(previous.lines) if dumps else None
    return Log(_name_passes_of_patterns(dumps), crash[0] if crash else "")


class _Section(NamedTuple):
    opening: str
    """What stands before the header on its line."""
    header: tuple[str, str]
    """`Before` or `After`, and the rest."""
    text: str
    """The lines up to the next header."""


def _sections(pieces: Iterable[str]) -> Iterator[_Section]:
    """The first is what precedes all headers."""
    opening, header = "", ("", "")
    parts: list[str] = []
    for piece in pieces:
        position = 0
        for start, next_opening, found in _headers(piece):
            yield _Section(opening, header, "".join([*parts, piece[position:start]]))
            opening, header, parts, position = next_opening, (found[1], found[2]), [], found.end() + 1
        parts.append(piece[position:])
    yield _Section(opening, header, "".join(parts))


def _body(fetch: Callable[[], str], prefix: re.Pattern[str] | None, line: int) -> DumpBody:
    return body_in(_Between(fetch(), prefix).text(), line)


class _Between(NamedTuple):
    """The lines between two headers."""

    lines: str
    prefix: re.Pattern[str] | None

    def text(self) -> str:
        return self.prefix.sub("", self.lines) if self.prefix else self.lines

    def errors(self) -> tuple[str, ...]:
        if "error: " not in self.lines:
            return ()
        lines = (line[:1000].partition("error: ") for line in self.text().split("\n"))
        return tuple("".join(parts) for parts in lines if parts[1] and _BEFORE_ERROR.fullmatch(parts[0]))


def _blame(dumps: list[Dump], errors: tuple[str, ...]) -> None:
    """Give the errors just before the newest dump to the pass that was running."""
    if not errors:
        return
    if dumps[-1].error:
        dumps[-1] = dumps[-1]._replace(error=f"{dumps[-1].error}: {errors[0]}")
    elif dumps[-1].when != "before":
        dumps[-1] = dumps[-1]._replace(reported=errors)
    elif (running := _running(dumps, len(dumps) - 1)) is not None:
        dumps[running] = dumps[running]._replace(reported=dumps[running].reported + errors)


def _blame_last(dumps: list[Dump], errors: tuple[str, ...]) -> None:
    """With threads, a pass's errors are held back until after its dump."""
    failed = next((index for index, dump in enumerate(dumps) if dump.error), None)
    if failed is None:
        if (running := _running(dumps, len(dumps))) is not None:
            dumps[running] = dumps[running]._replace(reported=dumps[running].reported + errors)
    elif dumps[failed].error.endswith(" failed"):
        dumps[failed] = dumps[failed]._replace(error=f"{dumps[failed].error}: {errors[0]}")


def _running(dumps: list[Dump], count: int) -> int | None:
    """Among the first `count` dumps, the latest that begins a pass which none of them ends."""
    ended: Counter[str] = Counter()
    for index in reversed(range(max(0, count - _FURTHEST_BACK), count)):
        when, name = dumps[index][:2]
        if when == "before" and not ended[name]:
            return index
        ended[name] += 1 if when == "after" else -1
    return None


def _headers(text: str) -> Iterator[tuple[int, str, re.Match[str]]]:
    """The start of each header's line, its prefix, and the header. A CHECK line or a string holds none."""
    for found in _MENTION.finditer(text):
        start = text.rfind("\n", 0, found.start()) + 1
        before = text[start : found.start()]
        if (
            len(before) < 1000
            and '"' not in before
            and (opening := _OPENING.fullmatch(before))
            and _CLOSING.search(found[2])
        ):
            yield start, opening[1], found


def _describe(title: str) -> tuple[str, str, bool]:
    """A header's pass, its target, and whether it failed."""
    target = _TARGET.search(title)
    title = _CLOSING.split(_TARGET.sub("", title))[0]
    argument = _PASS_ARGUMENT.search(title)
    name = title[: argument.start()] if argument else title
    name, failed = name.removesuffix(" Failed"), name.endswith(" Failed") or title.endswith(" Failed")
    name = (argument and (argument[1] or argument[2])) or readable(name)
    return name, " ".join(filter(None, target.groups())) if target else "", failed


class _PatternLog:
    """Follows `--debug` output, where one pattern's attempts nest inside another's by indentation."""

    def __init__(self) -> None:
        self._open: dict[int, str] = {}
        self._roots: dict[str, str] = {}

    def applied(self, text: str) -> tuple[str, str]:
        """The last pattern to succeed in this stretch of the log, and the name of its root."""
        innermost, applied, tried = 0, "", ""
        for event in _PATTERN_EVENT.finditer(text):
            if event["done"]:
                applied = self._open.get(len(event["indent"]), "")
            elif event["tried"] is not None:
                self._open[innermost] = tried = event["tried"]
                applied = ""
            else:
                innermost = len(event["indent"])
                self._open[innermost] = tried = event["name"]
                self._roots[tried] = event["root"]
                applied = ""
        return readable(applied or tried), self._roots.get(applied or tried, "")


def _name_passes_of_patterns(dumps: list[Dump]) -> list[Dump]:
    """A pattern belongs to the pass that has just begun, or else to the next one that ends."""
    for order, marker in ((range(len(dumps)), "before"), (reversed(range(len(dumps))), "after")):
        name = ""
        for index in order:
            dump = dumps[index]
            if dump.when != "pattern":
                name = dump.pass_name if dump.when == marker else ""
            elif not dump.pass_name:
                dumps[index] = dump._replace(pass_name=name or ("patterns" if marker == "after" else ""))
    return dumps
