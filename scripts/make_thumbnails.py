"""Remake the welcome page's picture of each sample: one rewrite's before and after, in each theme."""

from irviz.drawing.rewrite_drawer import RewriteDrawer
from irviz.drawing.rewrite_sides import lay_out_change
from irviz.drawing.shapes import Drawing, Label, Shape, moved
from irviz.drawing.theme import DARK, LIGHT, Theme
from irviz.drawing.view import View
from irviz.engines.recording import record
from irviz.export.writing import encode_drawing
from irviz.graph.rewrite import find_rewrite
from irviz.gui.state.samples import THUMBNAIL_SIZE, samples
from irviz.inputs.opening import open_paths
from irviz.inputs.recipes import choose_recipe
from irviz.trace import Recipe, Trace

STEPS = {"transformer": 24, "wrong-pattern": 2}
"""Where a sample's first rewrite is not its clearest."""
GAP, MARGIN, ARROW_SIZE = 56, 12, 36
SHARPNESS = 2
"""Pixels for each of the page's, for dense screens."""


def main() -> None:
    for sample in samples():
        document = open_paths([str(sample.path)])
        trace = record(document.traces[0], choose_recipe(document, Recipe(trusted=True))[0])
        first = next(step.number for step in trace.steps if step.kind in ("pattern", "fold"))
        for theme in (LIGHT, DARK):
            drawing = draw(trace, STEPS.get(sample.path.stem, first), theme)
            scale = SHARPNESS * min(THUMBNAIL_SIZE[0] / drawing.width, THUMBNAIL_SIZE[1] / drawing.height)
            sample.thumbnail(theme.name).write_bytes(encode_drawing(drawing, "png", scale))


def draw(trace: Trace, step: int, theme: Theme) -> Drawing:
    rewrite, view = find_rewrite(trace, step - 1, step), View(theme=theme)
    before, after = lay_out_change(rewrite, rewrite.changes[0], view).sides
    height = max(before.height, after.height) + 2 * MARGIN
    arrow_x = MARGIN + before.width + (GAP - 0.6 * ARROW_SIZE) / 2
    shapes: list[Shape] = [Label(arrow_x, height / 2 + ARROW_SIZE / 4, "→", ARROW_SIZE, theme.muted)]
    for side, left in ((before, MARGIN), (after, MARGIN + before.width + GAP)):
        drawn = RewriteDrawer(view).draw(side)
        shapes += moved(drawn, left, (height - side.height) / 2)
    return Drawing(before.width + GAP + after.width + 2 * MARGIN, height, shapes)


if __name__ == "__main__":
    main()
