"""From an `export` call's keywords to figures and files."""

import operator
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict

from irviz import trace as core
from irviz.analysis.values import valuation
from irviz.api.ops import Op
from irviz.drawing.view import ColorBy, InputKind, ViewKind
from irviz.engines.custom_syntax import spell_spans
from irviz.errors import UsageError
from irviz.export.choosing import choose_figures
from irviz.export.figures import Figure
from irviz.export.request import OPTIONS, PARSED, WIDTHS, FilePath, Request, SliceKind, ThemeName, format_of
from irviz.export.writing import write_figures

Selector = Op | int | str
"""An op, the line on which one starts, a value such as `%scores`, or a search."""

_VALUES = "|".join([r"\d+-\d+", *WIDTHS, *(each for option in OPTIONS.values() for each in option.choices)])
_FLAG = re.compile(rf"""(?<!\w)'.*?'|".*?"|(?<!\S)--([a-z-]+)(?: ({_VALUES})\b)?""")
"""A flag with its value. Quoted text is the caller's own, and is matched only to pass over it."""


class ExportOptions(TypedDict, total=False):
    """The options of `irviz export`, with `_` for `-`."""

    function: str
    view: ViewKind
    rings: int
    change: int | str
    graph: bool
    combine: bool
    stack: bool
    select: Selector | Iterable[Selector]
    distance: int
    slice: SliceKind
    fold: Selector | Iterable[Selector]
    open: Selector | Iterable[Selector]
    diagram: bool
    values: InputKind
    input: FilePath | Iterable[FilePath]
    size: int | Iterable[int]
    seed: int
    width: int | Literal["docs", "paper", "slide"]
    title: str
    alt: str
    plain: bool
    ir: bool
    mlir_names: bool
    theme: ThemeName
    transparent: bool
    scale: float | None
    no_crop: bool
    merged: bool
    unfold: bool
    fold_repeats: bool
    no_chips: bool
    color_by: ColorBy
    seconds: float


@contextmanager
def _naming_keywords() -> Iterator[None]:
    """An export's errors name options as the command line spells them."""

    def keyword(flag: re.Match[str]) -> str:
        if not flag[1]:
            return flag[0]
        name = "steps" if flag[1] == "step" else flag[1].replace("-", "_")
        return f"`{name}={flag[2]!r}`" if flag[2] else f"`{name}`"

    try:
        yield
    except UsageError as error:
        raise UsageError(_FLAG.sub(keyword, error.message), error.file, error.line, error.column) from None


class Subject(NamedTuple):
    """A trace, and which of the input's modules it is."""

    trace: core.Trace
    module: int
    module_count: int
    scope: int | None = None
    """A graph's function, or 0 for its whole module. A step is drawn in the function that it changed."""

    @_naming_keywords()
    def figures(self, request: Request) -> list[Figure]:
        values_of = partial(valuation, request.value_options)
        return choose_figures(request, [(self.module, self.trace)], self.module_count, self.scope, values_of)

    @_naming_keywords()
    def request(self, step: str, options: ExportOptions, format: str = "svg") -> Request:
        if unknown := options.keys() - ExportOptions.__optional_keys__:
            raise TypeError(f"export has no option {unknown.pop()!r}")
        fields: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        for name, given in fields.items():
            if name in OPTIONS and OPTIONS[name].repeats:
                several = isinstance(given, Iterable) and not isinstance(given, str)
                as_text = self.query if OPTIONS[name].metavar == "OP" else str
                fields[name] = tuple(map(as_text, given if several else [given]))
        if step == "0" and ("values" in fields or "input" in fields):
            step = PARSED
        if fields.get("select") == ():
            raise UsageError("`select` is empty, so there is nothing to draw")
        if "change" in fields:
            fields["change"] = str(fields["change"])
        return Request(format=format, step=step, **fields)

    def export(self, path: FilePath, step: str, options: ExportOptions) -> list[Path]:
        request = self.request(step, options, format_of(path))
        figures = self.figures(request)
        if request.shows_text:
            spell_spans(figure[:3] for figure in figures)
        return write_figures(figures, path, request)

    def query(self, selector: Selector) -> str:
        """As `--select` takes it."""
        if isinstance(selector, str):
            return selector
        if not isinstance(selector, Op):
            if (line := operator.index(selector)) < 1:  # a search would read `-1` as all but `1`
                raise UsageError(f"lines are counted from 1, so there is no line {line}")
            return str(line)
        if selector._trace is not self.trace:
            raise UsageError(f"{selector!r} is of another trace")
        return f"id:{selector.id}"
