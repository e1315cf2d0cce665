"""Finding the dumps of IR in a compiler's log. Only the headers are read at once."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, NamedTuple

from irviz.engines.naming import readable

_MENTION = re.compile(r"IR Dump (Before|After) (.*)")
_OPENING = re.compile(r"(?:(?!//|; ).)*?(?:// -----// |(?:// )?\*\*\* )")
_CLOSING = re.compile(r" //-----(?: //)?| \*\*\*")
_TARGET = re.compile(r" \('([^']*)' operation(?:: (@.*))?\)")
_PASS_ARGUMENT = re.compile(r" \(([\w.-]*)\)$|: ([\w.-]+)(?:\{.*)?$")
# What a CI server or LLVM's debug logging puts before every line.
_LINE_PREFIX = re.compile(r"^(?:\[[^\]\n]*\] ?|\d{4}-\d\d-\d\dT[\d:.]+Z? )+", re.MULTILINE)

_PATTERN_EVENT = re.compile(
    r"""^(?:\[[^\]\n]*\]\ )?(?P<indent>\ *+)(?:
        \*\ Pattern\ (?P<name>.*?)\ ?:\ '(?P<root>[\w.]*)
      | Trying\ to\ match\ "(?P<tried>.*)"
      | (?P<done>\}\ ->\ (?i:success)\ :\ pattern\ applied)
    )""",
    re.MULTILINE | re.VERBOSE,
)
_UNINDENTED = re.compile(r"^\S.*", re.MULTILINE)
_ALIAS = re.compile(r"[#!][\w$.-]+ = ")
_OP = re.compile(r'(?:%[^=]* = )?(?:"[\w$.]+"\(|(?:module|func|\w+\.[\w$.]+)(?= .*@| .*\{$| \{))')
_OPENS_REGION = re.compile(r"\{ *(?://.*)?$")
_ERROR = re.compile(r"^.{0,500}?\berror: .{0,300}", re.MULTILINE)
_CRASH = re.compile(
    r"LLVM ERROR: .{0,300}|Assertion [`'].{0,300}failed|UNREACHABLE executed.{0,300}"
    r"|Segmentation fault|PLEASE submit a bug report|Stack dump:"
)


class Body(NamedTuple):
    text: str
    """The IR alone, with blank lines where other output was mixed in; empty if there is none."""
    line: int
    whole: bool
    """False when the log ends, or the next dump starts, in the middle of the IR."""
    head: str = ""
    """The line that starts the dumped op."""


class Dump(NamedTuple):
    when: Literal["before", "after", "pattern"]
    pass_name: str
    file: str
    line: int
    read: Callable[[], Body]
    target: str = ""
    """What the pass ran on, where the header says: `func.func @main`."""
    pattern: str = ""
    root: str = ""
    """The name of the op that the pattern was applied to, where the log says."""
    error: str = ""
    """Why the pass failed, if it did."""


def index_log(text: str, file: str) -> list[Dump]:
    """The dumps in a log, in any of MLIR's header styles; none if the text is no log."""
    headers = list(_headers(text))
    ends = [start for start, _ in headers[1:]] + [len(text)]
    patterns = _PatternLog(text)
    dumps = []
    line, previous = 1, 0
    for (start, header), end in zip(headers, ends, strict=False):
        line += text.count("\n", previous, start)
        read = partial(_body, text, start, header.end() + 1, end, line + 1)
        if header[2].startswith("Pattern Application"):
            pattern, root = patterns.applied(previous, start)
            dumps.append(Dump("pattern", "", file, line, read, pattern=pattern, root=root))
        else:
            name, target, failed = _describe(header[2])
            error = (
                ": ".join([f"{name} failed", *_ERROR.findall(text, previous, start)[:1]]) if failed else ""
            )
            when: Literal["before", "after"] = "before" if header[1] == "Before" else "after"
            dumps.append(Dump(when, name, file, line, read, target, error=error))
        previous = start
    return _name_passes_of_patterns(dumps)


def crash_in(text: str) -> str:
    """What a log says after its last dump about a crash, if anything."""
    found = _CRASH.search(text, max(0, text.rfind("IR Dump ")))
    return found[0] if found else ""


def _headers(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each header, with the start of its line. A CHECK line or a string that quotes one is none."""
    for found in _MENTION.finditer(text):
        start = text.rfind("\n", 0, found.start()) + 1
        opening = text[start : found.start()]
        if (
            len(opening) < 1000
            and '"' not in opening
            and _OPENING.fullmatch(opening)
            and _CLOSING.search(found[2])
        ):
            yield start, found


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

    def __init__(self, text: str) -> None:
        self._text = text
        self._open: dict[int, str] = {}
        self._roots: dict[str, str] = {}

    def applied(self, start: int, end: int) -> tuple[str, str]:
        """The last pattern to succeed in this stretch of the log, and the name of its root."""
        innermost, applied, tried = 0, "", ""
        for event in _PATTERN_EVENT.finditer(self._text, start, end):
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


def _body(log: str, header: int, start: int, end: int, line: int) -> Body:
    """The dumped op with its aliases. MLIR indents all within it, so other output stands out."""
    text = log[start:end]
    if _LINE_PREFIX.match(log, header):
        text = _LINE_PREFIX.sub("", text)
    elif indent := re.match(r" +", log[header:start]):
        text = re.sub(rf"(?m)^{indent[0]}", "", text)
    parts: list[str] = []
    head, position, inside, resources = "", 0, False, False
    for found in _UNINDENTED.finditer(text):
        content = found[0].rstrip()
        between = text[position : found.start()]
        parts.append(between if inside or resources else "\n" * between.count("\n"))
        position = found.end()
        if inside:
            keep = content[0] in "^}"
            inside = content[0] != "}" or bool(_OPENS_REGION.search(content))
        elif not head and _OP.match(content):
            head, keep, inside = content, True, bool(_OPENS_REGION.search(content))
        elif head and (resources or content == "{-#"):
            keep, resources = True, content != "#-}"
        elif not (keep := bool(_ALIAS.match(content))) and head:
            break
        parts.append(content if keep else "")
    if inside:
        parts.append(text[position:])
    cut_short = inside or (not head and bool(_ALIAS.match(text))) or (head != "" and "\n" not in text)
    return Body("".join(parts).rstrip() + "\n" if head else "", line, not cut_short, head)
