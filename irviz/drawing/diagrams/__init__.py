"""Diagrams of what an op does to a tensor's dimensions, and of what a step did to that."""

from irviz.drawing.diagrams.ops import draw_diagram, op_diagrams
from irviz.drawing.diagrams.steps import draw_step_diagram, step_diagrams

__all__ = ["draw_diagram", "draw_step_diagram", "op_diagrams", "step_diagrams"]
