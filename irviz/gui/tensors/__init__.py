"""The inspector's view of shapes, layouts, loops and constants."""

from irviz.gui.tensors.panel import TensorPanel

__all__ = ["TensorPanel"]
