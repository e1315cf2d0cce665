"""A recipe as the command line that runs it."""

import shlex
from dataclasses import replace

from irviz.inputs.document import Document
from irviz.inputs.recipes import choose_recipe, suggestion_of
from irviz.trace import Recipe, Trace
from irviz.trace.recipe import DEFAULT_TIMEOUT

Settings = list[tuple[str, str | None]]
"""Long options without their dashes, and their values; None for a switch."""


def recipe_settings(recipe: Recipe) -> Settings:
    options: list[tuple[str, object]] = [
        *(("patterns", each) for each in recipe.patterns),
        ("pipeline", recipe.pipeline or None),
        ("opt", recipe.tool or None),
        *(("opt-arg", each) for each in recipe.tool_arguments),
        ("llvm", recipe.llvm or None),
        *(("disable", each) for each in recipe.disabled),
        *(("skip", each) for each in recipe.skipped),
        ("max-steps", recipe.max_steps),
        ("timeout", recipe.timeout if recipe.timeout != DEFAULT_TIMEOUT else None),
    ]
    return [(name, str(value)) for name, value in options if value is not None]


def run_settings(trace: Trace, document: Document | None) -> Settings:
    """What makes a command record this trace again. A log or a saved trace needs nothing."""
    if not (recipe := trace.recipe) or trace.stored:
        return []
    # A line that waits for a go-ahead would run unconfined if it were named with -p.
    unnamed = replace(recipe, pipeline="", patterns=())
    is_files_choice = document and recipe.confined and choose_recipe(document, unnamed)[0] == recipe
    settings = recipe_settings(unnamed if is_files_choice else recipe)
    return (
        [*settings, ("trust", None)]
        if document and recipe.trusted and suggestion_of(document, recipe)
        else settings
    )


def as_words(settings: Settings) -> list[str]:
    words: list[str] = []
    for name, value in settings:
        flag = "-p" if name == "pipeline" else f"--{name}"
        words += [flag] if value is None else [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    return words


def recipe_arguments(recipe: Recipe) -> list[str]:
    return as_words(recipe_settings(recipe))


def reproducing_command(
    inputs: list[str], module: int | None, trace: Trace, step: int, document: Document | None = None
) -> str:
    """The command that prints the IR after this step."""
    words = ["irviz", "print", *(f"./{each}" if each[1:] and each[0] == "-" else each for each in inputs)]
    if module:
        words += ["--module", str(module)]
    return shlex.join([*words, *as_words(run_settings(trace, document)), "--step", str(step)])
