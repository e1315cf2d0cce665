"""Figures to files, in the format that the file's name asks for."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from irviz.drawing.shapes import Drawing
from irviz.drawing.sheet import titled
from irviz.errors import IrvizError, UsageError
from irviz.export import limits
from irviz.export.figures import Figure, description, draw, one_below_another, smallest_label
from irviz.export.options import Options
from irviz.export.svg import to_svg
from irviz.export.transparency import without_background
from irviz.files import replacing
from irviz.progress import Progress
from irviz.system_libraries import INSTALL_COMMAND
from irviz.trace import Trace

FORMATS = {
    "svg": "SVG picture",
    "png": "PNG image",
    "pdf": "PDF page",
    "dot": "Graphviz graph",
    "gif": "GIF animation",
    "html": "HTML page",
}
SEQUENCE_FORMATS = ("gif", "html")
"""One file holds all the steps. Any other format makes a numbered file for each."""

FilePath = str | os.PathLike[str]


def format_of(path: FilePath) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if (format := {"gv": "dot", "htm": "html"}.get(suffix, suffix)) not in FORMATS:
        endings = ", ".join(f".{name}" for name in FORMATS)
        raise UsageError(f"cannot tell the format from this name; end it with one of {endings}", str(path))
    return format


def write_figures(
    figures: Sequence[Figure],
    path: FilePath,
    options: Options,
    progress: Progress | None = None,
    format: str | None = None,
) -> list[Path]:
    """Write the files and return their paths, making any missing folders.

    No old file is replaced until every new one is complete.
    """
    progress, format = progress or Progress(), format or format_of(path)
    files = {Path(path): figures}
    if is_numbered(len(figures), format, options):
        files = {numbered(Path(path), figure.trace, figure.last): [figure] for figure in figures}
    with ExitStack() as unfinished:
        for target, contents in files.items():
            progress.report(f"writing {target.name}")
            data = encode(contents, format, options, progress)
            with suppress(OSError):  # writing the file then fails, and says why
                target.parent.mkdir(parents=True, exist_ok=True)
            unfinished.enter_context(replacing(target)).write_bytes(data)
        progress.check()
    return list(files)


def is_numbered(count: int, format: str, options: Options) -> bool:
    """Whether so many figures make a file each, rather than one together."""
    return count > 1 and not options.stack and format not in SEQUENCE_FORMATS


def numbered(path: Path, trace: Trace, step: int) -> Path:
    """`a.svg` becomes `a-09.svg` for step 9 of 10 or more, so that the names sort in order."""
    digits = len(str(len(trace.steps)))
    return path.parent / f"{path.stem}-{step:0{digits}}{path.suffix}"


def check_options(format: str, options: Options) -> None:
    """Raise if this format would pass over one of the options."""
    if options.stack and format in ("dot", *SEQUENCE_FORMATS):
        raise UsageError(f"steps can be stacked in SVG, PNG and PDF, not in {format.upper()}")
    if options.scale and format in ("dot", "html"):
        raise UsageError(f"a scale applies to SVG, PNG, PDF and GIF, not to {format.upper()}")
    if options.transparent and format == "html":
        raise UsageError("an HTML page has a background of its own, and can't be transparent")


def encode(figures: Sequence[Figure], format: str, options: Options, progress: Progress) -> bytes:
    """The contents of one file. Each format's module is loaded only when it is asked for."""
    check_options(format, options)
    if format == "html":
        from irviz.export.page import to_page

        return to_page(figures, progress).encode()
    if format == "dot":
        from irviz.export.dot import to_dot

        if figures[0].diagram is not None:
            raise UsageError("DOT holds graphs only; export a dimension diagram as SVG, PNG or PDF")
        return to_dot(figures[0], options.transparent, progress).encode()
    if format == "gif":
        with _loading_qt():
            from irviz.export.gif import to_gif

        return to_gif(figures, options, progress)
    return encode_drawing(compose(figures, options, progress), format, options.scale)


def compose(figures: Sequence[Figure], options: Options, progress: Progress) -> Drawing:
    """The one drawing that a still picture of these figures shows."""
    view, drawings = figures[0].view, []
    for figure in figures:
        progress.check()
        if figures[1:] and view.title:  # the title is that of all together
            figure = figure._replace(view=replace(figure.view, title=None))
        drawings.append(draw(figure, progress))
    drawing = titled(one_below_another(drawings, view.theme.border), view) if figures[1:] else drawings[0]
    if view.width and (advice := limits.legibility(smallest_label(drawing), view.width)):
        options.warn(advice)
    alt = " ".join(map(description, figures)) if options.alt is None else options.alt
    drawing = drawing._replace(description=alt)
    return without_background(drawing) if options.transparent else drawing


def encode_drawing(drawing: Drawing, format: str, scale: float | None) -> bytes:
    if format == "svg":
        return to_svg(drawing, scale or 1.0).encode()
    with _loading_qt():
        from irviz.export.rendering import to_image, to_pdf, to_png

    if format == "png":
        return to_png(to_image(drawing, scale))
    if format == "pdf":
        return to_pdf(drawing, scale)
    raise UsageError(f"a single drawing can be written as SVG, PNG or PDF, not as {format.upper()}")


@contextmanager
def _loading_qt() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise IrvizError(
            f"PNG, PDF and GIF are painted by Qt, which cannot load ({error}). Export as SVG, or on Debian "
            f"or Ubuntu: {INSTALL_COMMAND}"
        ) from error
