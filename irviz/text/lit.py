"""What a lit test or a crash reproducer asks for: its passes, and where it is split into modules.

A RUN line is data. It is expanded as lit would, cut into words and never given to a shell, and only passes
and their options are taken from it. Those go to MLIR's pipeline parser alone, so a tool's flag that is
mistaken for a pass can only be reported as an unknown pass.
"""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from irviz.text.regex import regex
from irviz.text.strings import unquote

_DIRECTIVE = re.compile(r"//[ \t]*+(RUN:|DEFINE:|REDEFINE:|END\.)(.*)")
_DEFINITION = re.compile(r"(%\{[A-Za-z_][\w:-]*\})\s*=\s*(.*)")
_SUBSTITUTION = re.compile(r"%\{[A-Za-z_][\w:-]*\}")
_BRANCHING = re.compile(rf"%%|{_SUBSTITUTION.pattern}|%if\s([^%]*+)%\{{|%\}}(?:\s*+(%else)\s*+%\{{)?")
_THIS_FILE = re.compile(r"%/s\b|%\{/?s:real\}")
_FLAG = re.compile(r"--?([A-Za-z][\w.-]*)(?:=(.*))?", re.DOTALL)
_TAKES_VALUE = re.compile(
    r"o|p|pass-pipeline|pipeline|passes|patterns|max-steps|disable|input-file|check-prefix(es)?"
    r"|opt|opt-arg|function|input|size|seed"
    r"|comment-prefixes|implicit-check-not|dump-input(-context|-filter)?"
)
_WRAPPER = re.compile(r"not|env|--crash|\w+=.*")

# Definitions can refer to themselves, or double in size with each level.
_DEEPEST, _LONGEST = 20, 100_000

Stages = list[list[str]]
"""The words of each stage of `a | b`."""


class Flag(NamedTuple):
    name: str
    value: str | None = None

    def __str__(self) -> str:
        dashes = "-" if self.name.startswith("D") or not self.name[1:] else "--"
        return dashes + self.name + ("" if self.value is None else f"={self.value}")

    @property
    def is_on(self) -> bool:
        return self.value not in ("false", "0")


class RunCommand(NamedTuple):
    line: int
    stages: Stages
    """Empty if the line can't be read."""
    condition: str = ""
    """The `%if` that this reading of the line depends on, such as `asserts` or `not asserts`."""
    shell_word: str = ""
    """A word that `stages` leave out though it changes what success means, such as `not` or `||`."""


def run_commands(text: str) -> Iterator[RunCommand]:
    """Only the test suite knows its features, so a line with `%if` is read as if all held, then none."""
    definitions: dict[str, str] = {}
    for line, keyword, content in _directives(text) if "RUN:" in text else ():
        if keyword != "RUN:":
            if definition := _DEFINITION.fullmatch(content):
                definitions[definition[1]] = definition[2]
            continue
        expanded = _THIS_FILE.sub("%s", _expand(content, definitions))
        for chosen, condition in dict.fromkeys(_choose_branches(expanded, holds) for holds in (True, False)):
            pipelines, shell_word = _shell_pipelines(chosen)
            yield from (RunCommand(line, stages, condition, shell_word) for stages in pipelines)


def with_flags(words: list[str]) -> Iterator[Flag | str]:
    """A stage's words, with each flag and its value as one. The others are files and redirections."""
    rest = iter(words)
    for word in rest:
        if found := _FLAG.fullmatch(word):
            name, value = found.groups()
            yield Flag(name, next(rest, "") if value is None and _TAKES_VALUE.fullmatch(name) else value)
        else:
            yield word


def without_cat(stages: Stages) -> Stages:
    """`cat %s | opt` is `opt < %s`."""
    if stages[1:] and stages[0] in (["cat", "%s"], ["cat", "<", "%s"]):
        return [[*stages[1], "<", "%s"], *stages[2:]]
    return stages


def _shell_pipelines(command: str) -> tuple[list[Stages], str]:
    """Each `a | b` in a command, or a single empty one for unbalanced quotes; and its `shell_word`."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars="|;&<>")
    lexer.whitespace_split, lexer.commenters = True, ""
    pipelines: list[Stages] = [[[]]]
    shell_word = ""
    try:
        for word in lexer:
            if word in (";", "&", "||", "|&"):
                shell_word = shell_word or word
            if word in (";", "&", "&&", "||"):
                pipelines.append([[]])
            elif word in ("|", "|&"):
                pipelines[-1].append([])
            elif pipelines[-1][-1] or not _WRAPPER.fullmatch(word):
                pipelines[-1][-1].append(word)
            else:
                shell_word = shell_word or word
    except ValueError:
        return [[]], ""
    return pipelines, shell_word


def _directives(text: str) -> Iterator[tuple[int, str, str]]:
    """Each one's first line, its keyword, and its content with continuation lines joined."""
    line, counted = 1, 0
    first, keyword, parts = 0, "", list[str]()
    for found in _DIRECTIVE.finditer(text):
        if text[text.rfind("\n", 0, found.start()) + 1 : found.start()].strip("/ \t"):
            continue
        if found[1] == "END." and not found[2].strip():
            break
        line += text.count("\n", counted, found.start())
        counted = found.start()
        if not parts:
            first, keyword = line, found[1]
        part = found[2].strip()
        parts.append(part.removesuffix("\\").rstrip())
        if not part.endswith("\\"):
            yield first, keyword, " ".join(parts)
            parts = []
    if parts:
        yield first, keyword, " ".join(parts)


def _expand(command: str, definitions: dict[str, str]) -> str:
    """A name that has no definition, or no end of them, stays as it is."""
    expanded = command
    for _ in range(_DEEPEST):
        values = [definitions[name] for name in _SUBSTITUTION.findall(expanded) if name in definitions]
        if not values:
            return expanded
        if len(expanded) + sum(map(len, values)) > _LONGEST:
            break
        expanded = _SUBSTITUTION.sub(lambda name: definitions.get(name[0], name[0]), expanded)
    return command


def _choose_branches(command: str, holds: bool) -> tuple[str, str]:
    """The command with one branch of each `%if`, and the conditions that this assumes."""
    kept, position = [], 0
    conditions: dict[str, None] = {}
    skipping = [False]
    for found in _BRANCHING.finditer(command):
        if found[1] is None and not (found[0].startswith("%}") and skipping[1:]):
            continue
        if not skipping[-1]:
            kept.append(command[position : found.start()])
        position = found.end()
        if found[1] is not None:
            if not skipping[-1]:
                conditions[f"{'' if holds else 'not '}{found[1].strip()}"] = None
            skipping.append(skipping[-1] or not holds)
        else:
            skipping.pop()
            if found[2]:
                skipping.append(skipping[-1] or holds)
    return "".join([*kept, command[position:]]), " and ".join(conditions)


DEFAULT_MARKER = "// -----"

_REPRODUCER = regex(r'mlir_reproducer\s*:\s*\{[^{}]*?\bpipeline\s*:\s*"((?:[^"\\\n]|\\.)*+)"')
_OLD_REPRODUCER = re.compile(r"// configuration: (.*)")
_OPT_TOOL = re.compile(r"(?:.*[-_/]|%[{\w-]*)?opt(?:-\d+)?(?:\.exe)?\}?")
# What lit itself defines stands for a path. Any other name is the test suite's, and may stand for flags.
_SUITES_OWN = re.compile(r"%(?![/:]?[sSptT]\b)\{?[\w:-]+\}?")
_PASS_OPTIONS = re.compile(r"\s*[A-Za-z][\w-]*(?:[=\s].*)?")

_PIPELINE_FLAGS = {"p", "pass-pipeline", "pipeline", "passes"}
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


class PassRequest(NamedTuple):
    """What one RUN line or reproducer would run on the file."""

    line: int
    pipeline: str
    patterns: tuple[str, ...] = ()
    """The `--patterns` of an `irviz` command, as written and not yet vetted."""
    left_out: tuple[str, ...] = ()
    """The tool's own flags, and whatever else might have changed the result."""
    max_steps: int | None = None
    condition: str = ""
    """What a `%if` was taken to say, where that matters."""
    obstacle: str = ""
    """Why it has no pipeline for this file."""

    @property
    def runs(self) -> bool:
        return bool(self.pipeline or self.patterns)


def find_requests(text: str) -> list[PassRequest]:
    """A reproducer's pipeline, then that of each RUN line which runs passes, or what is in its way.

    If there are RUN lines and none runs a pass, the first says so.
    """
    script = list(run_commands(text))
    asking = [each for each in map(request_of, script) if each.runs or each.obstacle]
    readings = Counter(each.line for each in {each._replace(condition="") for each in asking})
    requests = list(_reproducers(text))
    requests += [each if readings[each.line] > 1 else each._replace(condition="") for each in asking]
    if script and not requests:
        return [
            PassRequest(script[0].line, "", obstacle="no RUN line gives this file to an *-opt with passes")
        ]
    return requests


def named_tool(text: str) -> tuple[int, str] | None:
    """The first `*-opt` that a RUN line starts, without its folder, and that line."""
    for command in run_commands(text):
        for words in command.stages:
            if takes_passes(words) and words[0] != "irviz":
                return command.line, words[0].rpartition("/")[2]
    return None


def split_marker(text: str) -> str | None:
    """Where the RUN lines split the file: empty for nowhere, None if they leave that to irviz.

    The first line that runs passes decides. If none does, any line can ask for splitting.
    """
    script = list(run_commands(text))
    deciding = next(([each] for each in script if request_of(each).runs), script)
    stages = [words for each in deciding for words in each.stages]
    for words in stages:
        for name, value in _flags(words[1:]):
            if name == "split-input-file" and value not in ("false", "0"):
                return DEFAULT_MARKER if value in ("", "true", "1") else value
    return "" if stages and not any(words[:1] == ["irviz"] for words in stages) else None


def _reproducers(text: str) -> Iterator[PassRequest]:
    if old := _OLD_REPRODUCER.match(text):
        for stages in _shell_pipelines(f"mlir-opt %s {old[1]}")[0]:
            if (request := request_of(RunCommand(1, stages))).pipeline:
                yield request
    if (section := text.find("{-#")) >= 0 and (found := _REPRODUCER.search(text, section)):
        yield PassRequest(text.count("\n", 0, found.start(1)) + 1, unquote(found[1]))


def request_of(command: RunCommand) -> PassRequest:
    """The passes of the leading `*-opt` stages, provided that they get this file as it is."""
    line, stages = command.line, without_cat([words for words in command.stages if words[:1] != ["tee"]])
    if not stages:
        return PassRequest(
            line, "", obstacle="" if command.stages else "this line has a quote that is not closed"
        )
    count = next((index for index, words in enumerate(stages) if not takes_passes(words)), len(stages))
    request = _passes_of(line, stages[:count])._replace(condition=command.condition)
    # Passes may hide behind a name that the test suite's configuration defines.
    hiding = [request.pipeline] if request.runs else [*stages[0][:1], *request.left_out]
    if undefined := _SUBSTITUTION.search(" ".join(hiding)):
        return PassRequest(
            line, "", obstacle=f"this line needs {undefined[0]}, which the file does not define"
        )
    if request.runs and "%s" not in stages[0]:
        return PassRequest(line, "", obstacle="this line runs its passes on another file")
    if later := _passes_of(line, [words for words in stages[count:] if takes_passes(words)]).pipeline:
        between = " ".join(stages[count][:1])
        if not request.runs:
            return PassRequest(line, "", obstacle=f"this line runs {later} on what {between} prints")
        return request._replace(left_out=(*request.left_out, f"the passes after {between}"))
    return request


def takes_passes(words: list[str]) -> bool:
    return bool(words) and (words[0] == "irviz" or bool(_OPT_TOOL.fullmatch(words[0])))


def _passes_of(line: int, stages: Stages) -> PassRequest:
    passes: list[str] = []
    patterns: list[str] = []
    left_out: list[str] = []
    max_steps = None
    for words in stages:
        left_out += filter(_SUITES_OWN.fullmatch, words[1:])
        flags = _flags(words[1:])
        whole = [value.strip() for name, value in flags if name in _PIPELINE_FLAGS and value.strip()]
        passes += whole
        if words[0] == "irviz":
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
    return PassRequest(line, ",".join(filter(None, passes)), tuple(patterns), tuple(left_out), max_steps)


def _flags(words: list[str]) -> list[tuple[str, str]]:
    return [(each.name, each.value or "") for each in with_flags(words) if isinstance(each, Flag)]


def _is_pass(name: str, value: str) -> bool:
    """A pass's value is a list of named options, so `--index-bits=64` and `--fast=true` are no passes."""
    if name in _PIPELINE_FLAGS or _TOOL_FLAG.fullmatch(name) or value in ("true", "false"):
        return False
    return not value.strip() or bool(_PASS_OPTIONS.fullmatch(value))


NEXT_CODE_BLOCK = f"{DEFAULT_MARKER} (next code block)"
"""Stands between the code blocks of a Markdown text, which are modules whatever their RUN lines say."""

_ONLY_COMMENTS = regex(r"(?:\s++|//[^\n]*+)*+")


def split_modules(text: str) -> list[tuple[int, str]]:
    """The first line and the text of each part that holds more than comments; always at least one part.

    A RUN line's marker counts anywhere, as in MLIR. Otherwise `// -----` must be alone on its line.
    """
    asked = split_marker(text)
    marker = DEFAULT_MARKER if asked is None else asked
    markers = [NEXT_CODE_BLOCK] * (NEXT_CODE_BLOCK in text) + [marker] * bool(marker)
    parts = []
    start, line = 0, 1
    for found in re.finditer(rf"({'|'.join(map(re.escape, markers))})(.*)\n?", text) if markers else ():
        line_start = text.rfind("\n", 0, found.start()) + 1
        before = text[line_start : found.start()].strip()
        if asked or not (before or found[2].strip()):
            parts.append((line, text[start : found.start() if before else line_start]))
            line += text.count("\n", start, found.end())
            start = found.end()
    parts.append((line, text[start:]))
    return [part for part in parts if not _ONLY_COMMENTS.fullmatch(part[1])] or parts[:1]
