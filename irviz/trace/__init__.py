"""What a compiler did to a module: steps, attempts and findings, and the file that keeps them."""

from irviz.trace.attempts import Attempt
from irviz.trace.recipe import Recipe
from irviz.trace.steps import Changes, Finding, PassRun, Step
from irviz.trace.trace import Source, Trace

__all__ = ["Attempt", "Changes", "Finding", "PassRun", "Recipe", "Source", "Step", "Trace"]
