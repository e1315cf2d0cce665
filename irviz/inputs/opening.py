"""From paths or text to a document."""

from collections.abc import Callable, Sequence
from pathlib import Path

from irviz.errors import IrvizError
from irviz.inputs import decoding, foreign
from irviz.inputs.document import Document
from irviz.inputs.suggestions import suggest
from irviz.progress import Progress
from irviz.text.reader import read_module
from irviz.text.splitting import split_modules
from irviz.trace import Source, Trace

OnOpen = Callable[[Document], None]


def open_paths(
    paths: Sequence[str], progress: Progress | None = None, on_open: OnOpen | None = None
) -> Document:
    progress = progress or Progress()
    name = "<stdin>" if paths[0] == "-" else paths[0]
    data = decoding.unpack(decoding.read_bytes(paths[0], progress), name, progress)
    return open_text(decoding.decode(data), name, progress, on_open)


def open_text(
    text: str, name: str, progress: Progress | None = None, on_open: OnOpen | None = None
) -> Document:
    text = decoding.unfence(decoding.tidy(text))
    if message := foreign.describe_text(text):
        raise IrvizError(message, name)
    traces = []
    for line, part in split_modules(text):
        history, problems = read_module(part, line, progress)
        traces.append(Trace(history, Source(name, part, line), problems))
    path = Path(name) if Path(name).is_file() else None
    document = Document(name, "mlir", traces, path, text, suggest(text, path and path.parent))
    if on_open:
        on_open(document)
    return document
