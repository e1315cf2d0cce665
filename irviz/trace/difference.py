"""How two runs differ on one module, in the form in which an export takes it."""

from typing import NamedTuple

from irviz.trace.trace import Trace


class ModuleDifference(NamedTuple):
    number: int
    is_gone: bool
    """Only the first run has the module, and the number is from there."""
    title: str
    name: str
    """For a list."""
    results: Trace
    """One step from the first run's result to the second's, or none."""
    partings: list[tuple[int, Trace, int]]
    """A side, its run, and the step at which that parts from the other."""
    sentences: list[str]
    stops: list[str]
    """Why a run has no result."""
    blame: tuple[dict[int, str], dict[int, str]]
    """For each side, by op of the results."""
