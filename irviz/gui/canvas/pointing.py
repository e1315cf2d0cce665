"""What is under the pointer."""

from typing import NamedTuple

from irviz.drawing import cards
from irviz.drawing.captions import Chip
from irviz.graph.names import folded_name
from irviz.graph.nodes import Node
from irviz.gui.canvas.scene import Area, Scene

MOST_DESCRIBED_RESULTS = 12


class Hit(NamedTuple):
    node: Node
    op: int
    """The op that a click selects: the node's, a chip's, or the owner of an argument or a block."""
    chip: Chip | None = None
    on_fold_mark: bool = False


def hit_test(scene: Scene, shown: int, x: float, y: float) -> Hit | None:
    """The innermost thing at a point of the scene. The empty inside of a frame counts as background."""
    for band, (node, card, left, top, is_ground) in reversed(list(scene.spots_in(Area(x, y, x, y), shown))):
        across, down = x - left, y - scene.tops[band] - top
        for chip, chip_x, chip_y, width, height in card.chips:
            if chip.when & shown and 0 <= across - chip_x <= width and 0 <= down - chip_y <= height:
                return Hit(node, chip.op or node.id, chip)
        in_title = 0 <= down <= cards.TITLE_HEIGHT
        if in_title or (down >= 0 and not is_ground):
            on_fold_mark = in_title and across < cards.PADDING + cards.FOLD_MARK_WIDTH and node.folds
            return Hit(node, _op_of(scene, node, shown), None, on_fold_mark)
    return None


def describe(scene: Scene, shown: int, hit: Hit) -> str:
    """The names and types in full, which a node may have cut short."""
    node, lens = hit.node, scene.sheet.lens
    module = lens.span.module((hit.chip or node).when & shown)
    if hit.chip and not hit.chip.op:
        return " : ".join(filter(None, (hit.chip.text, hit.chip.type)))
    if node.kind == "group" and not hit.chip:
        return f"{folded_name(node.versions[0][1].location, lens.folded_names)}\n{len(node.members)} ops"
    if node.kind == "argument" and (argument := module.find_value(node.id)):
        return " : ".join(filter(None, (argument.name, argument.type)))
    if (op := module.find_op(hit.op)) is None:
        return ""
    results = [
        " : ".join(filter(None, (value.name, value.type))) for value in op.results[:MOST_DESCRIBED_RESULTS]
    ]
    return "\n".join(filter(None, (op.name, *results, f"line {op.line}" if op.line else "")))


def _op_of(scene: Scene, node: Node, shown: int) -> int:
    module = scene.sheet.lens.span.module(node.when & shown)
    argument = module.find_value(node.id) if node.kind == "argument" else None
    block = module.find_block(argument.owner if argument else node.id)
    return block.parent if block else node.id
