"""What `--patterns` can name: upstream sets, and the user's PDL, transform and Python files."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from irviz.errors import IrvizError

SET_PREFIX = "transform.apply_patterns."
PRELOAD, INTERPRETER = "transform-preload-library", "transform-interpreter"
"""The passes that apply sets and scripts."""
_FILE_SUFFIXES = (".mlir", ".py", ".pdll")


class PatternSource(NamedTuple):
    kind: Literal["set", "pdl", "transform", "python"]
    name: str
    """The set's name, or the file's path as the user gave it."""
    text: str = ""


def pattern_source(name: str) -> PatternSource:
    path = Path(name)
    if re.fullmatch(r"[\w.]+", name) and path.suffix not in _FILE_SUFFIXES and not path.is_file():
        return PatternSource("set", name.removeprefix(SET_PREFIX))
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise IrvizError(f"cannot read these patterns: {reason}", name) from error
    if path.suffix == ".py":
        return PatternSource("python", name, text)
    code = re.sub(r"//.*", "", text)
    if "transform.named_sequence" in code:
        return PatternSource("transform", name, text)
    if "pdl.pattern" in code:
        return PatternSource("pdl", name, text)
    advice = "; compile it with `mlir-pdll -x=mlir`" if path.suffix == ".pdll" else ""
    raise IrvizError(f"this holds neither a `pdl.pattern` nor a `transform.named_sequence`{advice}", name)


def transform_script(sources: list[PatternSource]) -> PatternSource | None:
    """The script that applies all the sets, or the user's own."""
    sets = [source.name for source in sources if source.kind == "set"]
    scripts = [PatternSource("transform", ", ".join(sets), set_script(sets))] if sets else []
    scripts += [source for source in sources if source.kind == "transform"]
    if len(scripts) > 1:
        raise IrvizError("give pattern sets or one transform script, not several at once")
    return next(iter(scripts), None)


def script_passes(script: PatternSource, library: Path) -> list[str]:
    """The two that apply it. It is written to `library`, so that it stays out of the user's module."""
    library.write_text(script.text, encoding="utf-8")
    return [f'{PRELOAD}{{transform-library-paths="{library}"}}', INTERPRETER]


def set_script(names: list[str]) -> str:
    """A transform script that applies these upstream sets together, greedily."""
    sets = "".join(f"      {SET_PREFIX}{name}\n" for name in names)
    return (
        "module attributes {transform.with_named_sequence} {\n"
        "  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {\n"
        f"    transform.apply_patterns to %root {{\n{sets}    }} : !transform.any_op\n"
        "    transform.yield\n  }\n}\n"
    )
