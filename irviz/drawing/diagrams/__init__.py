"""Diagrams of what ops do to a tensor's dimensions, and of what steps did to that."""

from irviz.drawing.diagrams.ops import chain_diagram, op_diagrams
from irviz.drawing.diagrams.picture import draw_diagrams
from irviz.drawing.diagrams.steps import step_diagrams

__all__ = ["chain_diagram", "draw_diagrams", "op_diagrams", "step_diagrams"]
