"""The graph on screen: one widget that draws only what is in view."""

from irviz.gui.canvas.pane import GraphPane

__all__ = ["GraphPane"]
