"""The passes that a file asks for, in lit's RUN lines or in a crash reproducer.

A RUN line is data. It is cut into words and never given to a shell, and only passes and their options are
taken from it. Those go to MLIR's pipeline parser alone, so a tool's flag that is mistaken for a pass can
only be reported as an unknown pass.
"""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from irviz.text.patterns import regex

_RUN = re.compile(r"^[ \t]*//+[ \t]*RUN:(.*)", re.MULTILINE)
_REPRODUCER = regex(r'mlir_reproducer\s*:\s*\{[^{}]*?\bpipeline\s*:\s*"((?:[^"\\\n]|\\.)*+)"')
_OLD_REPRODUCER = re.compile(r"// configuration: (.*)")
_LIT_CONDITION = re.compile(r"%if\s.{0,200}?%\{|%else\s*%\{|%\}")
_WRAPPER = re.compile(r"not|env|--crash|\w+=.*")
_OPT_TOOL = re.compile(r"(?:.*[-_/])?opt(?:-\d+)?(?:\.exe)?")
_FLAG = re.compile(r"--?([A-Za-z][\w.-]*)(?:=(.*))?")
_PASS_OPTIONS = re.compile(r"\s*[A-Za-z][\w-]*(?:[=\s].*)?")

_PIPELINE_FLAGS = {"p", "pass-pipeline", "pipeline", "passes"}
_FLAGS_WITH_VALUES = {*_PIPELINE_FLAGS, "patterns", "max-steps"}
# A file may stop its own run early, but not lift the limit on a runaway beyond what memory holds.
_STEP_LIMIT = re.compile(r"[0-9]{1,5}")
_TOOL_FLAG = re.compile(
    r"""[oOI]\d? | help.* | version | color | stats | time-passes | threads | march | mcpu | maccel | mtriple
    | mlir-(print|elide|disable|enable|pass|timing|debug|diagnostic|pretty|output|generate|use|very)(-.*)?
    | allow-unregistered-dialects? | no-implicit-module | split-input-file | output-split-marker
    | verify-(diagnostics|each|roundtrip|region-info) | debug | debug-only | run-reproducer | irdl-file
    | (emit|elide-resource-data-from)-bytecode.* | load(-.*-plugin)? | dump-pass-pipeline | show-dialects
    | log-(mlir-)?actions-.* | profile-actions-to | remarks?-(format|policy|filter.*|output-file)
    | print-(op-generic|debuginfo|ir-(after|before|module).*) | pass-(timing|statistics).*
    | list-passes | iree-(load-)?plugin | iree-gpu-test-target | iree-[a-z]+-(local-)?target(-.*)?
    | iree(-[a-z]+){1,2}-(enable|disable|use|experimental)-.*""",
    re.VERBOSE,
)
_LEAVES_PASSES_ALONE = re.compile(r"o|mlir-.*|allow-unreg.*|split-input-file|verify-.*|print-.*|debug.*")


class Request(NamedTuple):
    """What one RUN line or reproducer would run on the file."""

    line: int
    pipeline: str
    patterns: tuple[str, ...] = ()
    """The `--patterns` of an `irviz` command, as written and not yet vetted."""
    left_out: tuple[str, ...] = ()
    """The tool's own flags that might have changed the result."""
    max_steps: int | None = None


def find_requests(text: str) -> list[Request]:
    """A reproducer's pipeline, then that of each RUN line which runs passes on this file."""
    requests = list(_reproducers(text))
    for line, command in _commands(text):
        for stages in _shell_pipelines(command):
            request = _request(line, stages)
            if request.pipeline or request.patterns:
                requests.append(request)
    return requests


def _reproducers(text: str) -> Iterator[Request]:
    if old := _OLD_REPRODUCER.match(text):
        for stages in _shell_pipelines(f"mlir-opt %s {old[1]}"):
            if (request := _request(1, stages)).pipeline:
                yield request
    if (section := text.find("{-#")) >= 0 and (found := _REPRODUCER.search(text, section)):
        pipeline = re.sub(r"\\([0-9A-Fa-f]{2}|.)", _unescape, found[1])
        yield Request(text.count("\n", 0, found.start(1)) + 1, pipeline)


def _unescape(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if len(escape[1]) == 2 else escape[1]


def _commands(text: str) -> Iterator[tuple[int, str]]:
    """Each RUN command with its continuation lines joined, and the line where it starts."""
    if "RUN:" not in text:
        return
    line, counted, first = 1, 0, 0
    parts: list[str] = []
    for found in _RUN.finditer(text):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        first = first if parts else line
        part = found[1].strip()
        parts.append(part.removesuffix("\\"))
        if not part.endswith("\\"):
            yield first, " ".join(parts)
            parts = []
    if parts:
        yield first, " ".join(parts)


def _shell_pipelines(command: str) -> list[list[list[str]]]:
    """The words of each stage of each `a | b` in a command. Nothing for unbalanced quotes."""
    lexer = shlex.shlex(_LIT_CONDITION.sub(" ; ", command), posix=True, punctuation_chars="|;&<>")
    lexer.whitespace_split = True
    pipelines: list[list[list[str]]] = [[[]]]
    try:
        for word in lexer:
            if word in (";", "&", "&&", "||"):
                pipelines.append([[]])
            elif word in ("|", "|&"):
                pipelines[-1].append([])
            elif pipelines[-1][-1] or not _WRAPPER.fullmatch(word):
                pipelines[-1][-1].append(word)
    except ValueError:
        return []
    return pipelines


def _request(line: int, stages: list[list[str]]) -> Request:
    """The passes of the leading `*-opt` stages, provided that the first one reads this file."""
    passes: list[str] = []
    patterns: list[str] = []
    left_out: list[str] = []
    max_steps = None
    for words in stages if "%s" in stages[0] else ():
        is_irviz = words[:1] == ["irviz"]
        if not (is_irviz or (words and _OPT_TOOL.fullmatch(words[0]))):
            break
        flags = list(_flags(words[1:]))
        whole = [value.strip() for name, value in flags if name in _PIPELINE_FLAGS and value.strip()]
        passes += whole
        if is_irviz:
            patterns += [value for name, value in flags if name == "patterns" and value]
            if _STEP_LIMIT.fullmatch(limit := dict(flags).get("max-steps", "")):
                max_steps = int(limit)
            break
        for name, value in flags:
            # MLIR refuses a pass flag beside --pass-pipeline, so there every other flag is the tool's.
            if not whole and _is_pass(name, value):
                passes.append(f"{name}{{{value}}}" if value else name)
            elif name not in _PIPELINE_FLAGS and not _LEAVES_PASSES_ALONE.fullmatch(name):
                left_out.append(f"--{name}")
    if len(passes) > 1:
        passes = [re.sub(r"^builtin\.module\((.*)\)$", r"\1", each) for each in passes]
    return Request(line, ",".join(filter(None, passes)), tuple(patterns), tuple(left_out), max_steps)


def _flags(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each flag's name and value. Other words are files, redirections or the values of a tool's flags."""
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if flag := _FLAG.fullmatch(word):
            takes_next = flag[2] is None and flag[1] in _FLAGS_WITH_VALUES
            yield flag[1], following if takes_next else flag[2] or ""


def _is_pass(name: str, value: str) -> bool:
    """A pass's value is a list of named options, so `--index-bits=64` and `--fast=true` are no passes."""
    if name in _PIPELINE_FLAGS or _TOOL_FLAG.fullmatch(name) or value in ("true", "false"):
        return False
    return not value.strip() or bool(_PASS_OPTIONS.fullmatch(value))
