"""What to run."""

from dataclasses import dataclass

DEFAULT_PIPELINE = "canonicalize"
DEFAULT_TIMEOUT = 60.0


@dataclass(frozen=True)
class Recipe:
    """All that is needed to make a recording again. Recipes read from files are shown, never run unasked."""

    pipeline: str = ""
    """`canonicalize,cse` or `builtin.module(…)`. With no patterns either, the default pipeline runs."""
    patterns: tuple[str, ...] = ()
    """Upstream pattern sets, or paths of PDL, transform or Python files. They run before the pipeline."""
    tool: str = ""
    """An `*-opt` to use instead of the embedded compiler."""
    tool_arguments: tuple[str, ...] = ()
    llvm: str = ""
    """The LLVM installation to build the recorder plugin against, when it is not beside the tool."""
    disabled: tuple[str, ...] = ()
    """Patterns that may not apply."""
    skipped: tuple[int, ...] = ()
    """Pattern steps to leave out, each numbered as in the run that skips those before it in this list."""
    max_steps: int | None = None
    """Stop after this many steps. By default only a runaway is stopped, at a limit that suits the module."""
    timeout: float = DEFAULT_TIMEOUT
    """Seconds that the compiler may stay silent before it counts as hung."""
