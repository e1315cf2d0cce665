"""Reading the `file:line:column: error: …` lines that a tool prints."""

import re

from irviz.ir import Problem

INPUT_NAME = "<stdin>"

# In MLIR 19, a part of a split input has line numbers of its own.
_DIAGNOSTIC = re.compile(
    rf"^(?:within split at {INPUT_NAME}:(?P<start>\d+) offset |(?P<file>\S.*?))"
    r":(?P<line>\d+)(?::(?P<column>\d+))?"
    r": (?P<severity>error|warning|remark): (?P<message>.*)",
    re.MULTILINE,
)


def problems_in(stderr: str) -> list[Problem]:
    problems = []
    for found in _DIAGNOSTIC.finditer(stderr):
        severity = found["severity"].replace("remark", "note")
        if found["start"] or found["file"] == INPUT_NAME:
            line = int(found["line"]) + int(found["start"] or 1) - 1
            problems.append(Problem(found["message"], line, int(found["column"] or 0), severity))
        else:
            place = "" if found["file"] == "<unknown>" else f" (at {found['file']}:{found['line']})"
            problems.append(Problem(found["message"] + place, severity=severity))
    return problems


def errors_in(stderr: str) -> list[Problem]:
    return [problem for problem in problems_in(stderr) if problem.severity == "error"]
