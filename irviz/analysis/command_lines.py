"""The command line that records a trace again."""

import shlex
from dataclasses import replace

from irviz.inputs.document import Document
from irviz.inputs.recipes import Settings, as_words, choose_recipe, recipe_settings, suggestion_of
from irviz.trace import Trace


def run_settings(trace: Trace, document: Document | None) -> Settings:
    """What makes a command record this trace again. A log or a saved trace needs nothing."""
    if not (recipe := trace.recipe) or trace.stored:
        return []
    # A line that waits for a go-ahead would run unconfined if it were named with -p.
    unnamed = replace(recipe, pipeline="", patterns=())
    is_files_choice = document and recipe.confined and choose_recipe(document, unnamed)[0] == recipe
    settings = recipe_settings(unnamed if is_files_choice else recipe)
    if document and recipe.trusted and suggestion_of(document, recipe):
        settings.append(("trust", None))
    return settings


def reproducing_command(
    inputs: list[str], module: int | None, trace: Trace, step: int, document: Document | None = None
) -> str:
    """The command that prints the IR after this step."""
    words = ["irviz", "print", *(f"./{each}" if each[1:] and each[0] == "-" else each for each in inputs)]
    if module:
        words += ["--module", str(module)]
    return shlex.join([*words, *as_words(run_settings(trace, document)), "--step", str(step)])
