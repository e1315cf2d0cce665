"""The ways in which a run ends without results."""

from irviz.ir import Op


class Stopped(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
        self.op: Op | None = None
        """The innermost op that was running."""

    def __str__(self) -> str:
        return f"{self.op.name}: {self.reason}" if self.op else self.reason


class Undefined(Stopped):
    """The program has undefined behaviour on this input."""


class OutOfRange(Undefined):
    """An index overflows or exceeds an outer bound. MLIR rewrites as if none did, so it proves no fault."""


class Unknown(Stopped):
    """The evaluator can't say what the program does."""


class OverLimit(Unknown):
    """The run needs more time, work or memory than it was given."""
