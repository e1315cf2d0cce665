"""A reference for what ops mean, in numpy. It rewrites nothing, and shares no code with a compiler."""

from irviz.evaluate.errors import OverLimit, Undefined, Unknown
from irviz.evaluate.evaluator import Evaluator, Limits, Outcome, free_inputs
from irviz.evaluate.registry import is_implemented
from irviz.evaluate.values import Array, Opaque, parse_type

__all__ = [
    "Array",
    "Evaluator",
    "Limits",
    "Opaque",
    "Outcome",
    "OverLimit",
    "Undefined",
    "Unknown",
    "free_inputs",
    "is_implemented",
    "parse_type",
]
