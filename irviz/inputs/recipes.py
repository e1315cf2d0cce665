"""Deciding what to run on a document, and giving that as a command line."""

import shlex
from dataclasses import replace

from irviz.inputs.document import Document, Suggestion
from irviz.ir import Problem
from irviz.trace.recipe import DEFAULT_PIPELINE, DEFAULT_TIMEOUT, Recipe

Settings = list[tuple[str, str | None]]
"""Long options without their dashes, and their values; None for a switch."""


def choose_recipe(document: Document, asked: Recipe) -> tuple[Recipe, list[Problem]]:
    """What the user asked for, else the file's first harmless suggestion, else the default; with notes."""
    if asked.pipeline or asked.patterns:
        return as_typed(document, asked), []
    chosen: Recipe | None = None
    notes: list[Problem] = []
    for suggestion in document.suggestions:
        recipe, note = suggestion.recipe, suggestion.note
        waits = suggestion.needs_consent and not asked.trusted
        if asked.tool and suggestion.as_written:
            recipe, note = suggestion.as_written, note if suggestion.needs_consent else ""
        runs, arguments = recipe.pipeline or recipe.patterns, shlex.join(recipe_arguments(recipe))
        if waits:
            note = f"this line was not run: {note}. To run it, pass {arguments}, or --trust"
        elif chosen and runs:
            note = f"to run this line instead, pass {arguments}"
        elif runs:
            chosen = recipe
            if notes and notes[-1].severity == "warning":  # or its answer is taken for that line's
                message = f"{notes[-1].message}. Running {arguments} instead"
                notes[-1] = notes[-1]._replace(message=message)
            if recipe.max_steps is not None and asked.max_steps is None:
                note = "; ".join(filter(None, [note, f"this line stops the run at step {recipe.max_steps}"]))
        if note:
            notes.append(Problem(note, suggestion.line, 0, "warning" if waits else "note"))
    if notes and not chosen:
        message = f"{notes[-1].message}. Running {DEFAULT_PIPELINE} instead"
        notes[-1] = notes[-1]._replace(message=message, severity="warning")
    chosen = chosen or Recipe(DEFAULT_PIPELINE)
    max_steps = chosen.max_steps if asked.max_steps is None else asked.max_steps
    recipe = replace(asked, pipeline=chosen.pipeline, patterns=chosen.patterns, max_steps=max_steps)
    return replace(recipe, from_file=chosen.from_file), notes


def as_typed(document: Document, recipe: Recipe) -> Recipe:
    """A pipeline copied from the file is still the file's, so it stays confined.

    To name a line that waits for a go-ahead is to give that go-ahead, as its warning says.
    """
    suggestion = suggestion_of(document, recipe)
    if suggestion and (recipe.trusted or not suggestion.needs_consent):
        return replace(recipe, from_file=True)
    return recipe


def suggestion_of(document: Document, recipe: Recipe) -> Suggestion | None:
    """The file's line that runs the same passes and patterns."""

    def work(recipe: Recipe) -> tuple[str, tuple[str, ...]]:
        return "".join(recipe.pipeline.split()), recipe.patterns

    for each in document.suggestions:
        if work(recipe) in (work(each.recipe), work(each.as_written or each.recipe)):
            return each
    return None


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


def as_words(settings: Settings) -> list[str]:
    words: list[str] = []
    for name, value in settings:
        flag = "-p" if name == "pipeline" else f"--{name}"
        words += [flag] if value is None else [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    return words


def recipe_arguments(recipe: Recipe) -> list[str]:
    return as_words(recipe_settings(recipe))
