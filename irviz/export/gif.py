"""Figures as a looping GIF. Qt paints the frames, and Pillow encodes the part of each that changes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from irviz.drawing.animation import Animation, Scene, without_dead_steps
from irviz.drawing.legend import color_legend, role_legend
from irviz.drawing.picture_layout import MARGIN, SMALLEST_ZOOM
from irviz.drawing.shapes import ADVANCE, Box, Drawing, Label, Line, Point, Shape, moved, stacked
from irviz.drawing.view import View
from irviz.export import limits
from irviz.export.figures import Figure, draw, without_background
from irviz.export.png_and_pdf import to_image, to_rgba
from irviz.export.request import SECONDS, Request
from irviz.graph.marks import MARKS
from irviz.progress import Progress
from irviz.text.wording import elide

CLEAR = 255
"""The palette entry that is kept for transparent pixels."""
EXACT_COLORS = 96
LARGEST_WHOLE, WINDOW = 1600.0, (1200.0, 1000.0)
"""A graph with a longer side than the first is seen through a window, which moves to each rewrite."""
SPARE = 60.0
"""Kept in sight around a rewrite, for the frames and wires about it."""
NARROWEST = 600.0
HEADING, TITLE_SIZE, SUBTITLE_SIZE = 60.0, 14, 11
FADE_FRAMES, PAN_FRAMES, MOTION_MILLISECONDS = 2, 6, 50
HOLDS = {"start": 1.0, "before": 0.45, "between": 0.0, "after": 0.55, "end": 2.0}
"""How long each kind of scene stays, as a share of the time for one rewrite."""

Frame = tuple[Image.Image, float]
"""A picture, and for how many milliseconds it is shown."""


def to_gif(figures: Sequence[Figure], request: Request, progress: Progress) -> bytes:
    """Steps in their context are animated. Any other pictures follow each other as they are."""
    view = figures[0].view
    is_animated = view.kind == "context" and not (view.merged or view.ir)
    is_animated &= all(each.diagram is None and (each.is_change or not each.last) for each in figures)
    frames = (_animated if is_animated else _slides)(figures, request, progress)
    return b"".join(_encoded(frames, view.theme.background, request))


def _slides(figures: Sequence[Figure], request: Request, progress: Progress) -> Iterator[Frame]:
    """They share their top left corner, so that captions hold still. The last stays twice as long."""
    live = [
        each
        for each in figures
        if each.last - each.first > 1 or not each.last or each.trace.steps.summary(each.last).kind != "dead"
    ] or figures
    drawings, size, scale = [], Drawing(0, 0, []), 1.0
    milliseconds = 1000 * (request.seconds or SECONDS)
    for number, figure in enumerate(live, 1):
        progress.report(f"drawing frame {number} of {len(live)}")
        drawings.append(draw(figure, progress))
        size = Drawing(max(size.width, drawings[-1].width), max(size.height, drawings[-1].height), [])
        scale = limits.gif_scale(size, len(live), request.scale)
    for number, drawing in enumerate(drawings, 1):
        progress.report(f"painting frame {number} of {len(live)}")
        picture = _painted(drawing._replace(width=size.width, height=size.height), scale, request.transparent)
        yield picture, milliseconds * (2 if number == len(live) else 1)


class _Canvas(NamedTuple):
    """A heading, the window onto the graph, and a legend."""

    width: float
    window_height: float
    legend: Drawing
    view: View
    scale: float
    transparent: bool

    def corner(self, graph: Drawing, scene: Scene, old: Point | None) -> Point:
        """The point of the graph at the window's top left. It moves only if a card is out of sight."""
        for cards in ([*scene.changed, *scene.also], scene.changed):
            across = [(card.x, card.x + card.width) for card in cards]
            down = [(card.y, card.y + card.height) for card in cards]
            x, y = old or (None, None)
            corner = (
                _start(graph.width, self.width, across, x, 0),
                _start(graph.height, self.window_height, down, y, MARGIN),
            )
            if self.shows(cards, corner):
                break
        return corner

    def shows(self, cards: Sequence[Box], corner: Point) -> bool:
        return all(
            0 <= card.x - corner[0] <= self.width - card.width
            and 0 <= card.y - corner[1] <= self.window_height - card.height
            for card in cards
        )

    def paint(self, scene: Scene, corner: Point, module: str) -> Image.Image:
        theme, (x, y), width, height = self.view.theme, corner, self.width, self.window_height
        is_cut = scene.kind in ("before", "after") and not self.shows(scene.changed, corner)
        words = [scene.doubts, "partly out of sight" * is_cut]
        words = words if self.view.plain else [module, scene.subtitle, *words]
        title = scene.title if self.view.title is None else self.view.title
        subtitle = " · ".join(filter(None, [scene.title if self.view.title else "", *words]))
        room, rule = (width - 2 * MARGIN) / ADVANCE, HEADING - 2
        size = min(TITLE_SIZE, max(SUBTITLE_SIZE, int(room / max(len(title), 1))))
        heading: list[Shape] = [
            Label(MARGIN, 28, elide(title, int(room / size)), size, theme.text, True),
            Label(MARGIN, 46, elide(subtitle, int(room / SUBTITLE_SIZE)), SUBTITLE_SIZE, theme.muted),
            Box(MARGIN, rule, width - 2 * MARGIN, 2, theme.tint(theme.border, 0.6)),
            Box(MARGIN, rule, (width - 2 * MARGIN) * scene.done, 2, theme.accent),
            *moved(self.legend.shapes, 0, HEADING + height + 6),
        ]
        whole = Drawing(width, HEADING + height + self.legend.height, heading, theme.background)
        seen = moved((shape for shape in scene.shapes if _reaches(shape, y, y + height)), -x, -y)
        picture, graph = (
            _painted(each, self.scale, self.transparent)
            for each in (whole, Drawing(width, height, seen, theme.background))
        )
        picture.paste(graph, (0, round(HEADING * self.scale)))
        return picture


def _start(
    length: float, window: float, wanted: Sequence[tuple[float, float]], old: float | None, lead: float
) -> float:
    """Along one axis, with `lead` kept clear before the graph. A graph that fits is centred."""
    if lead + length <= window:
        return round((length - lead - window) / 2)
    if not wanted:
        return -lead if old is None else old
    low, high = min(start for start, _ in wanted) - SPARE, max(end for _, end in wanted) + SPARE
    if old is not None and old <= low and high <= old + window:
        return old
    return round(min(max(-lead, min(low, (low + high - window) / 2)), length - window))


def _reaches(shape: Shape, top: float, bottom: float) -> bool:
    if isinstance(shape, Line):
        heights = [y for _, y in shape.points]
    else:
        heights = [shape.y, shape.y + shape.height if isinstance(shape, Box) else shape.y]
    return any(y > top - MARGIN for y in heights) and any(y < bottom + MARGIN for y in heights)


def _animated(figures: Sequence[Figure], request: Request, progress: Progress) -> Iterator[Frame]:
    """Each module in turn, from its input to its result."""
    animations, count = {}, 0
    for (number, modules), group in groupby(figures, lambda figure: figure.module):
        progress.report("laying out the graph")
        own = list(group)
        trace, views = own[0].trace, [each.view for each in own]
        view = replace(
            views[0],
            scope=views[0].scope if len({each.scope for each in views}) == 1 else 0,
            unfolded=frozenset().union(*(each.unfolded for each in views)),
            only=frozenset().union(*(each.only or () for each in views)) or None,
        )
        spans = without_dead_steps(trace, [(each.first, each.last) for each in own])
        room = (view.width / SMALLEST_ZOOM or WINDOW[0]) - 2 * MARGIN
        animations[f"module {number}" * (modules > 1)] = Animation(trace, spans, view, room, progress)
        count += len(spans)
    canvas = _canvas(list(animations.values()), figures[0].view, request, count)
    milliseconds = 1000 * (request.seconds or SECONDS)
    moves = milliseconds >= 10 * MOTION_MILLISECONDS
    made = 0
    for module, animation in animations.items():
        corner: Point | None = None
        shown: tuple[Scene, Image.Image] | None = None
        for scene in animation.scenes():
            made += scene.kind == "before"
            progress.report(f"painting rewrite {max(made, 1)} of {count}")
            old, corner = corner, canvas.corner(animation.start, scene, corner)
            if shown and old and old != corner and moves:
                for point in _path(old, corner):
                    shown = shown[0], canvas.paint(shown[0]._replace(changed=()), point, module)
                    yield shown[1], MOTION_MILLISECONDS
            picture = canvas.paint(scene, corner, module)
            # What goes fades out, and then what comes fades in.
            if shown and moves and scene.kind in ("between", "after"):
                for at in range(1, FADE_FRAMES + 1):
                    yield Image.blend(shown[1], picture, at / (FADE_FRAMES + 1)), MOTION_MILLISECONDS
            if HOLDS[scene.kind] or moves:
                yield picture, milliseconds * HOLDS[scene.kind] or MOTION_MILLISECONDS
            shown = scene, picture


def _path(start: Point, end: Point) -> Iterator[Point]:
    """Slow at both ends."""
    for at in range(1, PAN_FRAMES + 1):
        share = 3 * (at / PAN_FRAMES) ** 2 - 2 * (at / PAN_FRAMES) ** 3
        yield round(start[0] + (end[0] - start[0]) * share), round(start[1] + (end[1] - start[1]) * share)


def _canvas(animations: Sequence[Animation], view: View, request: Request, count: int) -> _Canvas:
    width = max(each.start.width for each in animations)
    height = max(each.start.height for each in animations) + MARGIN
    if max(width, height) > LARGEST_WHOLE:
        width, height = min(width, WINDOW[0]), min(height, WINDOW[1])
    rows = [
        role_legend(MARKS[:3], True, view.theme, room=(view.width or WINDOW[0]) - 2 * MARGIN),
        *color_legend(animations[0].layout, view),
    ]
    legend = stacked(rows)
    zoom, around = 1.0, HEADING + legend.height
    if view.width:
        fitting = min(view.width / max(width, legend.width), (view.height or 1e9) / (height + around))
        zoom = max(SMALLEST_ZOOM, min(fitting, 2.0 if view.height else 1.0))
        width, height = view.width / zoom, view.height / zoom - around if view.height else height
    else:
        width = max(width, legend.width, NARROWEST)
    scale = limits.gif_scale(Drawing(width * zoom, (height + around) * zoom, []), count, request.scale)
    return _Canvas(width, height, legend, view, scale * zoom, request.transparent)


def _painted(drawing: Drawing, scale: float, transparent: bool) -> Image.Image:
    image = to_image(without_background(drawing) if transparent else drawing, scale)
    return Image.frombytes("RGBA", (image.width(), image.height()), to_rgba(image))


def _encoded(frames: Iterable[Frame], background: str, request: Request) -> Iterator[bytes]:
    """One frame at a time, since Pillow's own writer keeps them all in memory."""
    previous, transparent = None, request.transparent
    info = {"loop": 0, "comment": (request.alt or "").encode(errors="replace")}
    for picture, milliseconds in frames:
        # GIF has no partial transparency, so soft edges are always blended with the background.
        flat = Image.alpha_composite(Image.new("RGBA", picture.size, background), picture)
        colors = np.asarray(flat).view(np.uint32)[..., 0]
        is_drawn = np.asarray(picture.getchannel("A")) > 0
        left, top, right, bottom = 0, 0, *flat.size
        if previous is not None and not transparent:
            is_drawn = colors != previous
            left, top, right, bottom = Image.fromarray(is_drawn).getbbox() or (0, 0, 1, 1)
        part = _in_palette(colors[top:bottom, left:right], is_drawn[top:bottom, left:right])
        if previous is None:
            yield from GifImagePlugin.getheader(part.copy(), info=info)[0]
        # A frame with no background must be cleared away, or it would show through the next one.
        yield from GifImagePlugin.getdata(
            part,
            (left, top),
            duration=max(20, round(milliseconds / 10) * 10),
            disposal=2 if transparent else 1,
            transparency=CLEAR,
            include_color_table=True,
        )
        previous = colors
    yield b";"


def _in_palette(colors: NDArray[np.uint32], is_drawn: NDArray[np.bool_]) -> Image.Image:
    """The commonest colours stay exact. The others count once each, or a small badge would lose its hue."""
    distinct, places, counts = np.unique(colors[is_drawn], return_inverse=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    rgb = distinct[order].view(np.uint8).reshape(-1, 4)[:, :3]
    entries, palette = np.arange(len(rgb)), rgb.tobytes()
    if len(rgb) > CLEAR:
        rare = Image.fromarray(rgb[None, EXACT_COLORS:]).quantize(
            CLEAR - EXACT_COLORS, dither=Image.Dither.NONE
        )
        entries[EXACT_COLORS:] = np.asarray(rare)[0] + EXACT_COLORS
        palette = rgb[:EXACT_COLORS].tobytes() + bytes(rare.getpalette() or ())
    pixels = np.full(colors.shape, CLEAR, np.uint8)
    pixels[is_drawn] = entries[np.argsort(order)][places]
    image = Image.fromarray(pixels)
    image.putpalette(palette[: 3 * CLEAR].ljust(3 * 256, b"\0"))
    return image
