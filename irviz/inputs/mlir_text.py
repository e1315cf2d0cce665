"""From MLIR text to a document, with a trace of no steps for each module."""

import re
from itertools import islice
from pathlib import Path

from irviz.errors import IrvizError
from irviz.inputs import foreign
from irviz.inputs.document import Document
from irviz.inputs.suggestions import suggest
from irviz.ir import Problem
from irviz.progress import Progress
from irviz.tensors.constants.search import constant_problems
from irviz.text.lit import split_modules
from irviz.text.reader import read_module
from irviz.trace import Source, Trace

_MOST_WARNINGS = 10


def read_document(text: str, name: str, path: Path | None, converted: bool, progress: Progress) -> Document:
    if message := foreign.describe_text(text):
        raise IrvizError(message, name)
    traces = [_read(Source(name, part, line), progress) for line, part in split_modules(text)]
    document = Document(name, "mlir", traces, path, text, converted, suggest(text, path and path.parent))
    if not text or text.isspace():
        document.problems.append(Problem("the input is empty", severity="warning"))
    if (damaged := text.find("\ufffd")) >= 0:
        message = "bytes that are not UTF-8 are read as \ufffd, here and perhaps further on"
        document.problems.append(Problem(message, text.count("\n", 0, damaged) + 1, 0, "warning"))
    return document


def _read(source: Source, progress: Progress) -> Trace:
    history, problems = read_module(source.text, source.line, progress)
    trace = Trace(history, source, problems)
    return trace.with_problems(constant_problems(trace.at(0)) + _altered_names(trace))


def _altered_names(trace: Trace) -> list[Problem]:
    """A name is kept as text, so one with an escape such as `\\FF` can't be written back."""
    if not re.search(r"\\[89A-Fa-f][0-9A-Fa-f]", trace.source.text):
        return []
    message = "a name here has bytes that are not UTF-8. irviz shows, prints and saves each as \ufffd"
    altered = (
        Problem(message, op.line, op.column, "warning")
        for op in trace.at(0).walk()
        if any("\ufffd" in name for name in (op.name, *dict(op.properties + op.attributes)))
    )
    return list(islice(altered, _MOST_WARNINGS))
