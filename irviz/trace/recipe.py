"""What to run."""

from dataclasses import dataclass, field, replace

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
    """The LLVM build or installation with the tool's sources and utilities, if not beside it."""
    disabled: tuple[str, ...] = ()
    """Patterns that may not apply."""
    skipped: tuple[int, ...] = ()
    """Steps to leave out, each numbered as in the run that skips those before it in this list."""
    max_steps: int | None = None
    """Stop after this many steps. By default only a runaway is stopped, at a limit that suits the module."""
    timeout: float = DEFAULT_TIMEOUT
    """Seconds that the compiler may stay silent before it counts as hung."""
    from_file: bool = field(default=False, compare=False)
    """The input chose the pipeline, in a RUN line or a reproducer."""
    trusted: bool = False
    """The user has agreed that the input's own pipeline may use other files and start programs."""

    def without_consent(self) -> "Recipe":
        """For a saved trace, which can't speak for its user."""
        return replace(self, from_file=False, trusted=False)

    @property
    def confined(self) -> bool:
        """Whether the compiler must be kept from other files and programs. The default would run anyway."""
        is_default = self.pipeline == DEFAULT_PIPELINE and not self.patterns
        return self.from_file and not (self.trusted or is_default)
