"""The Python API, which users reach as `irviz.open`, `irviz.record` and so on."""

from irviz.api.loading import open, record
from irviz.api.objects import Graph, Step, Trace

__all__ = ["Graph", "Step", "Trace", "open", "record"]
