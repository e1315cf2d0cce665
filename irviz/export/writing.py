"""Figures as the bytes of some format, and as files."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from irviz.drawing.shapes import Drawing
from irviz.errors import IrvizError
from irviz.export.figures import Figure, Warn, compose
from irviz.export.request import FilePath, Request
from irviz.export.svg import to_svg
from irviz.files import replacing
from irviz.progress import Progress
from irviz.system_libraries import INSTALL_COMMAND
from irviz.trace import Trace


def write_figures(
    figures: Sequence[Figure],
    path: FilePath,
    request: Request,
    progress: Progress | None = None,
    warn: Warn = warnings.warn,
) -> list[Path]:
    """As one file, or as a numbered file for each. Returns their paths."""
    progress, files = progress or Progress(), {Path(path): figures}
    if request.is_numbered(len(figures)):
        files = {numbered(Path(path), figure.trace, figure.last): [figure] for figure in figures}

    def contents() -> Iterator[tuple[Path, bytes]]:
        for target, own in files.items():
            progress.report(f"writing {target.name}")
            yield target, encode(own, request, progress, warn)
        progress.check()

    write_files(contents())
    return list(files)


def write_files(contents: Iterable[tuple[Path, bytes]]) -> None:
    """Missing folders are made. No old file is replaced until every new one is complete."""
    with ExitStack() as unfinished:
        for path, data in contents:
            with suppress(OSError):  # writing the file then fails, and says why
                path.parent.mkdir(parents=True, exist_ok=True)
            unfinished.enter_context(replacing(path)).write_bytes(data)


def numbered(path: Path, trace: Trace, step: int) -> Path:
    """`a.svg` becomes `a-09.svg` for step 9 of 10 or more, so that the names sort in order."""
    digits = len(str(len(trace.steps)))
    return path.parent / f"{path.stem}-{step:0{digits}}{path.suffix}"


def encode(
    figures: Sequence[Figure], request: Request, progress: Progress, warn: Warn = warnings.warn
) -> bytes:
    """The contents of one file. Each format's module is loaded only when it is asked for."""
    if request.format == "html":
        from irviz.export.page.steps import to_page

        return to_page(figures, progress).encode()
    if request.format == "dot":
        from irviz.export.dot import to_dot

        return to_dot(figures[0], request.transparent, progress).encode()
    if request.format == "gif":
        with _loading_qt():
            from irviz.export.gif import to_gif

        return to_gif(figures, request, progress)
    return encode_drawing(compose(figures, request, progress, warn), request.format, request.scale)


def encode_drawing(drawing: Drawing, format: str, scale: float | None) -> bytes:
    """As SVG, PNG or PDF."""
    if format == "svg":
        return to_svg(drawing, scale or 1.0).encode()
    with _loading_qt():
        from irviz.export.png_and_pdf import to_image, to_pdf, to_png

    return to_png(to_image(drawing, scale)) if format == "png" else to_pdf(drawing, scale)


@contextmanager
def _loading_qt() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise IrvizError(
            f"PNG, PDF and GIF are painted by Qt, which cannot load ({error}). Export as SVG, or on Debian "
            f"or Ubuntu: {INSTALL_COMMAND}"
        ) from error
