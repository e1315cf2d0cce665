"""What each RUN line tests: `*-opt` stages on this file, and FileCheck on what they print; or `irviz check`.

Anything else in a line is an obstacle, which leaves its result unknown. No word of a line is ever a program
to start: the caller picks the compiler and FileCheck.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from irviz.text.lit import (
    Flag,
    PassRequest,
    RunCommand,
    request_of,
    run_commands,
    takes_passes,
    with_flags,
    without_cat,
)

_FILECHECK = re.compile(r"(?:.*/|%\{?)?filecheck(?:-\d+)?\}?", re.IGNORECASE)
_SUBSTITUTION = re.compile(r"%(?:\{[\w:-]+\}|[A-Za-z_]\w*)")
_ONLY_REPORTS = re.compile(r"dump-input.*|vv?|color")
_MATCHING = re.compile(
    r"check-prefix(es)?|comment-prefixes|implicit-check-not|D\w+|match-full-lines|strict-whitespace"
    r"|enable-var-scope|ignore-case|allow-(empty|unused-prefixes|deprecated-dag-overlap)"
)


class RunTest(NamedTuple):
    line: int
    stages: tuple[tuple[Flag, ...], ...] = ()
    """The flags of each compiler in the pipe, but for its input and output."""
    checking: tuple[Flag, ...] | None = None
    """FileCheck's flags that decide what matches. None if the compiler need only succeed."""
    request: PassRequest = PassRequest(0, "")
    """The same passes, as irviz records them."""
    irviz_command: str = ""
    """`print` or `check`, if that is the one stage, as in tests that irviz writes."""
    obstacle: str = ""


class _Obstacle(Exception):
    pass


class _Stage(NamedTuple):
    flags: tuple[Flag, ...]
    files: list[str]
    input: str
    output: str


def find_tests(text: str) -> list[RunTest]:
    """A command whose `%t` a later one reads is part of that one."""
    tests: list[RunTest] = []
    written: dict[str, tuple[RunTest, RunCommand]] = {}
    for command in run_commands(text):
        try:
            test, whole, source, output = _test(command, written)
        except _Obstacle as obstacle:
            tests.append(RunTest(command.line, obstacle=str(obstacle)))
            written.clear()  # it may have changed them
            continue
        if source in written:
            tests = [each for each in tests if each is not written[source][0]]
        if output:
            written[output] = test, whole
        tests.append(test)
    return list(dict.fromkeys(tests))


def _test(
    command: RunCommand, written: dict[str, tuple[RunTest, RunCommand]]
) -> tuple[RunTest, RunCommand, str, str]:
    """Also the command with the stages that wrote its input, and the files that it reads and writes."""
    if not command.stages:
        raise _Obstacle("it has a quote that is not closed")
    if command.condition:
        raise _Obstacle(f"only the test suite knows whether {command.condition.removeprefix('not ')} holds")
    if command.shell_word:
        raise _Obstacle(f"irviz does not run a line with `{command.shell_word}`")
    stages = without_cat(command.stages)
    is_checked = bool(stages[-1] and _FILECHECK.fullmatch(stages[-1][0]))
    compilers = stages[: len(stages) - is_checked]
    own = [["irviz", "print"]] if is_checked else [["irviz", "print"], ["irviz", "check"]]
    by_irviz = compilers[0][1] if len(compilers) == 1 and compilers[0][:2] in own else ""
    for words in compilers:
        if not (by_irviz or (takes_passes(words) and words[0] != "irviz")):
            program = " ".join(words[: 1 + (words[:1] == ["irviz"])]) or "an empty command"
            raise _Obstacle(f"it runs {program}, and irviz runs only an *-opt and FileCheck")
    parsed = [_stage(words[1 + bool(by_irviz) :]) for words in compilers]
    inputs = [[*each.files, *filter(None, [each.input])] for each in parsed]
    checking = None
    if is_checked:
        parsed.append(checker := _stage(stages[-1][1:]))
        if checker.files != ["%s"]:
            raise _Obstacle("its CHECK lines are not this file's")
        checking = tuple(_matching(checker.flags))
        inputs.append([checker.input] if checker.input else [])
    if any(inputs[1:]) or any(each.output for each in parsed[:-1]):
        raise _Obstacle("a program in the middle of its pipe reads or writes a file")
    source, flags = " ".join(inputs[0]), tuple(each.flags for each in parsed[: len(compilers)])
    if source in written and not written[source][0].irviz_command:
        earlier, writer = written[source]
        flags, compilers = earlier.stages + flags, writer.stages + compilers
    elif source != "%s" or not compilers:
        raise _Obstacle(f"it reads {source or 'nothing'}, which is not this file or an *-opt's print of it")
    whole = RunCommand(command.line, compilers)
    test = RunTest(command.line, flags, checking, request_of(whole), by_irviz)
    return test, whole, source, "" if is_checked else parsed[-1].output


def _stage(words: list[str]) -> _Stage:
    flags, files, ends = list[Flag](), list[str](), {"<": "", ">": ""}
    rest = with_flags(words)
    for word in rest:
        if isinstance(word, Flag) and word.name in ("o", "input-file"):
            ends[">" if word.name == "o" else "<"] = "" if word.value == "-" else word.value or ""
        elif isinstance(word, Flag):
            _refuse_substitutions(re.sub(r"%%|%[Sp]\b", "", word.value or ""))
            flags.append(word)
        elif word in ends and files[-1:] != ["2"]:
            ends[word] = str(next(rest, ""))
        elif word and not word.strip("<>&"):
            raise _Obstacle("it redirects the compiler's messages")
        elif word != "-":
            _refuse_substitutions(re.sub(r"%[sSpt]\b", "", word))
            files.append(word)
    return _Stage(tuple(flags), files, ends["<"], ends[">"])


def _refuse_substitutions(text: str) -> None:
    if found := _SUBSTITUTION.search(text):
        raise _Obstacle(f"it needs {found[0]}, which only the test suite knows")


def _matching(flags: tuple[Flag, ...]) -> Iterator[Flag]:
    for name, value in flags:
        if _MATCHING.fullmatch(name):
            yield Flag(name, value and value.replace("%%", "%"))
        elif not _ONLY_REPORTS.fullmatch(name):
            raise _Obstacle(f"irviz does not know FileCheck's {Flag(name)}")


class Directive(NamedTuple):
    """A CHECK line."""

    prefix: str
    kind: str
    """`NEXT`, `LABEL` and so on; empty for a plain one."""
    is_literal: bool
    start: int
    """Where its prefix begins in the line."""
    pattern_start: int


def directives(lines: dict[int, str], checking: tuple[Flag, ...]) -> dict[int, Directive]:
    """By line. They tell whose lines are whose, and only FileCheck says what matches."""

    def named(flag: str, default: str) -> str:
        values = ",".join(value or "" for name, value in checking if name.startswith(flag)) or default
        return "|".join(map(re.escape, values.split(",")))

    directive = re.compile(
        rf"(?<![\w-])(?:(?:{named('comment-prefix', 'COM,RUN')}):|({named('check-prefix', 'CHECK')})"
        r"(?:-(NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-\d+))?(\{LITERAL\})?:[ \t]*)"
    )
    return {
        number: Directive(found[1], found[2] or "", bool(found[3]), found.start(), found.end())
        for number, line in lines.items()
        if (found := directive.search(line)) and found[1] is not None
    }
