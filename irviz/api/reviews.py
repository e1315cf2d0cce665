"""Two compilers, or two recordings, over all modules."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from irviz.analysis.compare import whole_file as analysis
from irviz.analysis.compare.one_module import ComparisonReport
from irviz.api.loading import listed, opened
from irviz.engines.compilers import engine_for
from irviz.engines.recording import record
from irviz.errors import UsageError
from irviz.export.request import FilePath
from irviz.inputs.document import Document
from irviz.inputs.recipes import choose_recipe
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.trace import Recipe, Trace


class Review:
    """How two runs differ over a whole file. Get one from `irviz.compare`."""

    def __init__(self, review: analysis.Review) -> None:
        self._review = review
        self.sides: tuple[str, str] = review.names
        self.summary: list[str] = review.summary()
        self.modules: list[ComparisonReport] = [each.report(number) for number, each in review.modules]
        self.differences: list[ComparisonReport] = [each.report(number) for number, each in review.listed]
        """The modules that `irviz compare` lists."""

    def export(self, path: FilePath) -> list[Path]:
        """Write the differences as an HTML page."""
        from irviz.export.page.review import write_review

        review = self._review
        write_review(path, review.name, review.names, self.summary, review.differences(), Progress())
        return [Path(path)]

    def __repr__(self) -> str:
        return f"<irviz.Review of {self.sides[0]} against {self.sides[1]}: {self.summary[0].rstrip('.')}>"


def compare(
    source: object,
    other: object = None,
    *,
    pipeline: str = "",
    opt: FilePath = "",
    versus_opt: FilePath = "",
    opt_args: Iterable[str] = (),
    trust: bool = False,
) -> Review:
    """Compare `opt` with `versus_opt` on `source`, or `source` with `other`, such as two saved traces.

    A compiler's failure raises nothing: it is in that module's `errors`.
    """
    if other is None and not versus_opt:
        raise UsageError("say what to compare with: `versus_opt`, or a second input")
    if opt_args and not (opt or versus_opt):
        raise UsageError("`opt_args` is about your own compiler; name that with `opt`")
    (first, module), progress = opened(source, None), Progress()
    second, other_module = (first, module) if other is None else opened(other, None)
    if other is not None and (module or other_module):
        raise UsageError("two inputs are compared as a whole, so neither can have a :LINE")
    sides = []
    for document, tool in ((first, opt), (second, versus_opt or opt)):
        asked = Recipe(pipeline.strip(), tool=os.fspath(tool), trusted=trust)
        sides.append(_runs(document, module, replace(asked, tool_arguments=listed(opt_args) if tool else ())))
    names = analysis.file_names(first.name, second.name)
    if versus_opt:
        names = analysis.side_names(sides[0][0][1], sides[1][0][1])
    return Review(analysis.review(sides[0], sides[1], names, progress))


def _runs(document: Document, module: int | None, asked: Recipe) -> list[tuple[int, Trace]]:
    parts = [each for each in enumerate(document.traces, 1) if module in (None, each[0])]
    if document.kind != "mlir" and not asked.pipeline:
        if asked.tool:
            raise UsageError(
                "this input comes with its steps; to run it again, give `pipeline`", document.name
            )
        return parts
    recipe, store = choose_recipe(document, asked)[0], Store.for_recording()
    engine_for(recipe, Progress())  # raises for a tool that is missing
    return [(number, record(trace, recipe, store=store)) for number, trace in parts]
