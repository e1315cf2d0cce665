"""What to export and how it should look: the options that the command, dialog, API and docs builds share."""

# ruff: noqa: RUF009 (`_option` returns a `field`)

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from irviz.drawing.rewrite_picture import EVERY_CHANGE
from irviz.drawing.view import MOST_RINGS, ColorBy, InputKind, ViewKind
from irviz.errors import UsageError

FilePath = str | os.PathLike[str]
ThemeName = Literal["light", "dark", "auto"]
SliceKind = Literal["producers", "users", "between"]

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
AUTO_FORMATS = ("svg", "html")
"""These can follow the theme of the page that shows them."""
WIDTHS = {"docs": 700, "paper": 340, "slide": 1280}
"""In pixels: a docs page's column, one of a paper's two columns, and a 16:9 slide."""
PARSED = "parsed"
"""As a step: the input as the compiler read it, with the bodies and attributes that its text implies."""
NARROWEST, WIDEST = 240, 10_000
SECONDS = 1.5
"""How long a GIF shows each step, unless it is told."""

_OF_CONTEXT = ("merged", "no_crop", "select", "color_by", "fold_repeats")
"""Only the context view has these, so they choose it."""
_OF_REWRITE = ("rings", "change")
_NUMBERS = re.compile(r"(\d{1,9}|last)(?:-(\d{1,9}|last))?", re.ASCII)
_NAME = re.compile(r"[A-Za-z_(].*")


def format_of(path: FilePath) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if (format := {"gv": "dot", "htm": "html"}.get(suffix, suffix)) not in FORMATS:
        endings = ", ".join(f".{name}" for name in FORMATS)
        raise UsageError(f"cannot tell the format from this name; end it with one of {endings}", str(path))
    return format


class Option(NamedTuple):
    """How a field of `Request` is written as text."""

    help: str
    metavar: str = ""
    """Empty for a switch, and for one with choices."""
    choices: tuple[str, ...] = ()
    convert: Callable[[str], Any] = str
    repeats: bool = False
    field: str = ""

    @property
    def is_switch(self) -> bool:
        return not (self.metavar or self.choices)


def _option(help: str, metavar: str = "", default: Any = None, **others: Any) -> Any:
    option = Option(help, metavar, **others)
    return field(default=False if option.is_switch else default, metadata={"option": option})


@dataclass(frozen=True)
class Request:
    """Each field is the option of `irviz export` of that name, with `_` for `-`. None means not given.

    Making one raises UsageError if a value is wrong, or if an option would have no effect.
    """

    format: str = "svg"
    function: str | None = None

    step: str | None = _option(
        "a step, last, all, 2-5,9, a pattern's NAME[:K], or the input: 0 as written, or parsed", "N"
    )
    view: ViewKind | None = _option(
        "a step as a rule (rewrite, the default), or in context", choices=get_args(ViewKind)
    )
    rings: int | None = _option("rings of neighbours around a rewrite", "N", convert=int)
    change: str | None = _option("of a large step's changes: one, a range, or all", "N")
    graph: bool = _option("only the graph after the step, not its before and after")
    combine: bool = _option("one before and after for a whole range of steps")
    stack: bool = _option("several steps in one picture, instead of numbered files")
    select: tuple[str, ...] = _option(
        "a line, %value or search; draws its neighbourhood", "OP", (), repeats=True
    )
    distance: int | None = _option("edges from it: 1 by default, -1 for any", "N", convert=int)
    slice: SliceKind | None = _option(
        "instead, all that it depends on, all that depends on it, or the paths between two",
        choices=get_args(SliceKind),
    )
    diagram: bool = _option("dimension diagrams: of the selected ops, the steps, or the graph")
    values: InputKind | None = _option(
        "what each wire holds, on inputs that count, seeded ones, edge values, or the one that check finds",
        choices=get_args(InputKind),
    )
    input: tuple[str, ...] = _option(
        "an argument, for the values: FILE.npy, a number or a list", "[NAME=]VALUE", (), repeats=True
    )
    size: tuple[str, ...] = _option("the size of the next ? in the arguments", "N", (), repeats=True)
    seed: int | None = _option("of the seeded values", "N", convert=int)

    width: int | str | None = _option(f"lay out for this many pixels, or for {', '.join(WIDTHS)}", "N")
    title: str | None = _option("the caption; '' for none", "TEXT")
    alt: str | None = _option("what the picture says to a screen reader", "TEXT")
    plain: bool = _option("leave out fold triangles, the function's frame and counts")
    ir: bool = _option("the IR as text, beside the graph")
    mlir_names: bool = _option("attributes by their MLIR names")
    theme: ThemeName | None = _option(
        "auto follows the page (default: auto for HTML, else light)", choices=get_args(ThemeName)
    )
    transparent: bool = _option("leave out the background")
    scale: float | None = _option("pixels for each unit (default: 2 for PNG, else 1)", "X", convert=float)
    no_crop: bool = _option("the whole function, not just what is near the change")
    merged: bool = _option("before and after as one graph")
    unfold: bool = _option("open every region, such as the bodies of linalg.generic")
    open: tuple[str, ...] = _option(
        "open this op's regions, and the layer that it is folded in", "OP", (), repeats=True
    )
    fold: tuple[str, ...] = _option("fold this op's regions", "OP", (), repeats=True)
    fold_repeats: bool = _option("each run of repeated layers as one box, with a count")
    no_chips: bool = _option("constants as nodes of their own")
    color_by: ColorBy | None = _option("what a node's colour means", choices=get_args(ColorBy))
    seconds: float | None = _option("how long a GIF shows each step", "S", convert=float)

    def __post_init__(self) -> None:
        self._check_values()
        self._refuse_what_has_no_effect()
        self._refuse_what_the_format_lacks()

    def with_option(self, name: str, value: Any) -> "Request":
        return replace(self, **{name: value})

    def without_implied(self) -> "Request":
        """Without a view or a theme that the other options choose anyway."""
        bare = replace(self, view=None, theme=None)
        return replace(
            self,
            view=None if bare.view_kind == self.view_kind else self.view,
            theme=None if bare.theme_name == self.theme_name else self.theme,
        )

    def texts(self) -> Iterator[tuple[str, str | None]]:
        """The options that were given, as `("no-crop", None)` or `("rings", "2")`."""
        for name, option in OPTIONS.items():
            if self._is_given(option.field):
                value = getattr(self, option.field)
                for each in value if option.repeats else [value]:
                    yield name, None if option.is_switch else str(each)

    @property
    def spans(self) -> list[tuple[str, str]]:
        """The first and last step of each item in `step`: a number, `last`, or a name."""
        if self.step is None:
            step = "all" if self.format in SEQUENCE_FORMATS else PARSED if self.input_kind else "0"
            return [(step, step)]
        return [_span(item.strip(), self.step) for item in _split(self.step)]

    @property
    def wants_steps(self) -> bool:
        """If not, only the input is drawn, and no compiler needs to run."""
        return any(end.strip("0") for span in self.spans for end in span)

    @property
    def is_of_input(self) -> bool:
        return not self.wants_steps or self.spans == [(PARSED, PARSED)]

    @property
    def names_steps(self) -> bool:
        return not all(
            end.isdecimal() or end in ("all", "last", PARSED) for span in self.spans for end in span
        )

    @property
    def shows_text(self) -> bool:
        """If so, fetch the traces' custom syntax first, or ops that the compiler made are in generic form."""
        return self.ir or self.format == "html"

    @property
    def input_kind(self) -> InputKind | None:
        """What fills the arguments that aren't given. None if no values are shown."""
        return self.values or ("counting" if self.input else None)

    @property
    def value_options(self) -> tuple[str, tuple[str, ...], tuple[int, ...], int, str | None]:
        """The fields of an `InputChoice`."""
        return self.input_kind or "", self.input, tuple(map(int, self.size)), self.seed or 0, self.function

    @property
    def view_kind(self) -> ViewKind:
        is_animated = self.format == "gif" and not any(map(self._is_given, (*_OF_REWRITE, "ir")))
        return self.view or ("context" if is_animated or any(map(self._is_given, _OF_CONTEXT)) else "rewrite")

    @property
    def theme_name(self) -> ThemeName:
        return self.theme or ("auto" if self.format == "html" else "light")

    @property
    def changes(self) -> range | None:
        if self.change is None or self.change == "all":
            return EVERY_CHANGE if self.change else None
        ends = [int(end) for end in self.change.split("-")]
        return range(min(ends), max(ends) + 1)

    @property
    def pixels(self) -> int:
        """The width to lay out for; 0 for any."""
        return WIDTHS.get(str(self.width)) or int(self.width or 0)

    def is_numbered(self, count: int) -> bool:
        """Whether so many figures make a file each, rather than one together."""
        return count > 1 and not self.stack and self.format not in SEQUENCE_FORMATS

    def _is_given(self, name: str) -> bool:
        return bool(getattr(self, name) != getattr(Request, name))

    def _check_values(self) -> None:
        def expect(name: str, is_right: object, wanted: str) -> None:
            if self._is_given(name) and not is_right:
                raise UsageError(f"{_flag(name)} expects {wanted}, not {getattr(self, name)!r}")

        expect("format", self.format in FORMATS, f"one of {', '.join(FORMATS)}")
        for option in OPTIONS.values():
            value = getattr(self, key := option.field)
            if option.choices:
                expect(key, value in option.choices, f"one of {', '.join(option.choices)}")
            elif option.repeats:
                is_texts = isinstance(value, tuple) and all(isinstance(each, str) for each in value)
                expect(key, is_texts, "a tuple of texts")
            elif option.convert is not str:
                expect(key, isinstance(value, int if option.convert is int else int | float), "a number")
            elif not option.is_switch and key != "width":
                expect(key, isinstance(value, str), "text")
        expect("size", all(re.fullmatch("[0-9]{1,9}", each) for each in self.size), "numbers from 0")
        expect("seed", (self.seed or 0) >= 0, "a number from 0")
        expect("rings", self.rings in range(MOST_RINGS + 1), f"a number from 0 to {MOST_RINGS}")
        is_change = re.fullmatch(r"all|[1-9]\d{0,8}(-[1-9]\d{0,8})?", self.change or "", re.ASCII)
        expect("change", is_change, "a number from 1, a range such as 13-24, or all")
        is_number = re.fullmatch(r"\d{1,9}", str(self.width), re.ASCII) and NARROWEST <= self.pixels <= WIDEST
        wanted = f"{', '.join(WIDTHS)}, or a number from {NARROWEST} to {WIDEST}"
        expect("width", is_number or str(self.width) in WIDTHS, wanted)
        expect("scale", 0 < (self.scale or 0) < math.inf, "a positive number")
        expect("seconds", 0.02 <= (self.seconds or 0) <= 300, "a number from 0.02 to 300")

    def _refuse(self, names: Iterable[str], reason: str) -> None:
        if name := next(filter(self._is_given, names), None):
            raise UsageError(f"{_flag(name)} {reason}")

    def _refuse_what_has_no_effect(self) -> None:
        refuse, of_views, spans = self._refuse, ("view", *_OF_REWRITE), set(self.spans)
        if self.is_of_input:
            refuse((*of_views, "combine", "stack", "merged", "no_crop"), self.why_no_steps)
        elif len(spans) == 1 and len(set(span := spans.pop())) == 1 and span[0] != "all":
            refuse(("stack", "combine"), "needs several steps, such as --step 3-5")
        if self.diagram:
            of_graphs = (*of_views, "distance", "no_crop", "merged", "unfold", "no_chips", "color_by")
            refuse(
                (*of_graphs, "open", "fold", "ir", "values", "input"),
                "is about graphs, and doesn't go with --diagram",
            )
        if not self.input_kind:
            refuse(("size", "seed"), "needs --values")
        elif not self.wants_steps:
            refuse(("values", "input"), f"needs the IR as a compiler read it: --step {PARSED}, not 0")
        if not self.select:
            refuse(("distance", "slice"), "needs --select")
        else:
            refuse(("no_crop",), "doesn't go with --select; --distance says how much is drawn")
        if self.fold_repeats:
            refuse(("select", "diagram"), "doesn't go with --fold-repeats, which draws the whole function")
        if self.slice:
            refuse(("distance",), "doesn't go with --slice, which follows edges to their end")
        if self.slice == "between" and len(self.select) != 2:
            raise UsageError("--slice between needs two ops, each named by --select")
        if self.graph:
            refuse((*of_views, "merged"), "doesn't go with --graph, which draws no before")
            refuse(("no_crop",), "doesn't go with --graph, which is never cropped")
        if self.view_kind == "rewrite":
            refuse(_OF_CONTEXT, "is for the context view, and doesn't go with --view rewrite")
        else:
            chooser = next(map(_flag, filter(self._is_given, _OF_CONTEXT)), "--view context")
            refuse(_OF_REWRITE, f"is for the rewrite view, and doesn't go with {chooser}")
        if self.combine:
            refuse(("stack",), "doesn't go with --combine, which makes one picture")
        if self.stack and self.width == "slide":
            raise UsageError("--stack doesn't go with --width slide; without it, each step is a slide")

    def _refuse_what_the_format_lacks(self) -> None:
        refuse, format = self._refuse, self.format.upper()
        if self.format == "dot":
            of_layout = ("width", "alt", "plain", "ir", "mlir_names")
            refuse(
                ("merged", "color_by", "fold_repeats", "values", "input", *of_layout), "has no effect on DOT"
            )
            if self.diagram:
                raise UsageError("DOT holds graphs only; export a dimension diagram as SVG, PNG or PDF")
        if self.format == "html":
            refuse(("alt", "ir"), "has no effect on an HTML page, which has the IR as text")
            if self.transparent:
                raise UsageError("an HTML page has a background of its own, and can't be transparent")
        if self.format != "gif":
            refuse(("seconds",), "is for a GIF")
        if self.stack and self.format in ("dot", *SEQUENCE_FORMATS):
            raise UsageError(f"steps can be stacked in SVG, PNG and PDF, not in {format}")
        if self.scale and self.format in ("dot", "html"):
            raise UsageError(f"a scale applies to SVG, PNG, PDF and GIF, not to {format}")
        if self.theme == "auto" and self.format not in AUTO_FORMATS:
            raise UsageError(f"--theme {self.theme} is for SVG and HTML, not for {format}")

    @property
    def why_no_steps(self) -> str:
        """What follows the name of an option that needs steps, when none are wanted."""
        if self.step is None:
            return "needs --step; without it, the input is drawn as written"
        if self.step == PARSED:
            return "has no effect on the input, which has no before and after"
        return "has no effect on step 0, which is the input as written"


OPTIONS: dict[str, Option] = {
    each.name.replace("_", "-"): each.metadata["option"]._replace(field=each.name)
    for each in fields(Request)
    if each.metadata
}
"""By their long names, without the dashes in front."""


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _split(text: str) -> list[str]:
    """At commas, but for those between a C++ template's arguments."""
    items = [""]
    for part in text.split(","):
        if items[-1].count("<") > items[-1].count(">"):
            items[-1] += f",{part}"
        else:
            items.append(part)
    return items[1:]


def _span(item: str, whole: str) -> tuple[str, str]:
    if numbers := _NUMBERS.fullmatch(item.replace(" ", "")):
        return numbers[1], numbers[2] or numbers[1]
    ends = [end.strip() for end in item.split("..")]
    if len(ends) > 2 or not all(_NAME.fullmatch(end) or re.fullmatch("[0-9]{1,9}", end) for end in ends):
        wanted = "a step, last, all, a list such as 2-5,9, or a pattern's name"
        raise UsageError(f"--step expects {wanted}, not {whole!r}")
    return ends[0], ends[-1]
