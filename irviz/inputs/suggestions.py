"""Vetting what a file asks to have run."""

import re
from dataclasses import replace
from pathlib import Path

from irviz.inputs.document import Suggestion
from irviz.text.patterns import regex
from irviz.text.run_lines import Request, find_requests
from irviz.trace import Recipe

# Upstream test passes that do nothing but apply one pattern set. Release builds have only the set.
WRAPPED_SETS = {
    "test-linalg-transform-patterns{test-fold-into-pack-and-unpack}": "tensor.fold_into_pack_and_unpack",
    "test-linalg-transform-patterns{test-decompose-pad-tensor}": "linalg.decompose_pad",
    "test-linalg-transform-patterns{test-erase-unnecessary-inputs}": "linalg.erase_unnecessary_inputs",
    "test-linalg-transform-patterns{test-erase-unused-operands-and-results}": (
        "linalg.erase_unused_operands_and_results"
    ),
    "test-linalg-transform-patterns{test-swap-extract-slice-with-fill-pattern}": (
        "linalg.swap_extract_slice_with_fill"
    ),
    "test-tensor-transform-patterns{test-fold-into-pack-and-unpack}": "tensor.fold_into_pack_and_unpack",
    "test-tensor-transform-patterns{test-reassociative-reshape-folding}": (
        "tensor.reassociative_reshape_folding"
    ),
    "test-tensor-transform-patterns{test-fold-consecutive-insert-extract-slice}": (
        "tensor.merge_consecutive_insert_extract_slice"
    ),
    "test-tensor-transform-patterns{test-drop-redundant-insert-slice-rank-expansion}": (
        "tensor.drop_redundant_insert_slice_rank_expansion"
    ),
    "test-fold-arith-extf-into-vector-contract-patterns": "vector.fold_arith_extension",
    "test-vector-scan-lowering": "vector.lower_scan",
}

_FIRST_PASS = regex(r"((?:[\w.]+\(\s*)*+)([\w-]+(?:\{[^{}]*\})?)\s*,?\s*(.*)")
_PATTERN_SET = re.compile(r"canonicalization|[a-z]+\.[a-z0-9]+(?:_[a-z0-9]+)+")
_PATTERN_FILE = re.compile(r"(?:%[Sp]/)?((?:[\w-]+/)*[\w-][\w.-]*\.(?:mlir|pdl))")

# A reproducer spells out every option, and those that are off or empty name nothing.
_OPTION = re.compile(r"(?<![\w-])([\w-]++)\s*=(?!(?:false)?(?:\}|\s++[\w-]++=))")
_PATH_OPTION = re.compile(
    r"path|(?<!pro)file|librar|plugin|command|tool|substitutions|link-module|folder|director"
    r"|(?:^|-)(?:dirs?|libs?|l|opts|cmd|prefix|output|to|from)$",
    re.IGNORECASE,
)
_PATH_VALUE = re.compile(r"[/\\%~$`]|\.(?:mlir|mlirbc|txt|json|ya?ml|so|bc|o|py|dot|irpa)\b")
_PASS_WITH_FILES = re.compile(
    r"(?<![\w-])(?=[\w-]*?(?:dump|snapshot|with-tool|plugin|to-binary))[\w-]++(?!=)"
)
# A transform script can start any pass with any options. A quoted op name can hide behind escapes.
_SCRIPT_RUNS_PASSES = re.compile(r'apply_registered_pass|"[\w.]*+\\[0-9A-Fa-f]{2}[\w.\\]*+"\s*[(/]')


def suggest(text: str, folder: Path | None = None) -> list[Suggestion]:
    """The distinct recipes that the text asks for. `folder` is where its file is."""
    requests = find_requests(text)
    interprets = any("transform" in request.pipeline for request in requests)
    script_runs_passes = interprets and bool(_SCRIPT_RUNS_PASSES.search(text))
    distinct: dict[Recipe, Suggestion] = {}
    for request in requests:
        suggestion = _vet(request, folder, script_runs_passes)
        if suggestion.recipe != Recipe() or suggestion.note:
            distinct.setdefault(suggestion.recipe, suggestion)
    return list(distinct.values())


def _vet(request: Request, folder: Path | None, script_runs_passes: bool) -> Suggestion:
    notes = [f"left out the tool's own {', '.join(request.left_out)}"] if request.left_out else []
    risks = [risk] if (risk := _risk(request.pipeline, script_runs_passes)) else []
    patterns = []
    for written in request.patterns:
        if _PATTERN_SET.fullmatch(written):
            patterns.append(written)
        elif folder and (file := _PATTERN_FILE.fullmatch(written)):
            patterns.append(str(folder / file[1]))
            risks.append(f"it loads patterns from {file[1]}")
        else:
            notes.append(f"left out --patterns {written}, which is loaded only when you name it yourself")
    recipe, as_written = Recipe(request.pipeline, tuple(patterns), max_steps=request.max_steps), None
    # Pattern sets run before the pipeline, so one can stand in for the first pass only.
    if (first := _FIRST_PASS.fullmatch(request.pipeline)) and first[2] in WRAPPED_SETS:
        rest = first[1] + first[3] if first[3].strip(") ") else ""
        recipe, as_written = (
            replace(recipe, pipeline=rest, patterns=(*patterns, WRAPPED_SETS[first[2]])),
            recipe,
        )
        notes.append(f"using the pattern set {recipe.patterns[-1]}, which the test pass {first[2]} wraps")
    return Suggestion(recipe, request.line, "; ".join(risks + notes), bool(risks), as_written)


def _risk(pipeline: str, script_runs_passes: bool) -> str:
    """Why running this might touch other files or programs; empty if nothing suggests so."""
    for option in _OPTION.findall(pipeline):
        if _PATH_OPTION.search(option):
            return f"its option {option} may name a path or a program"
    if _PATH_VALUE.search(pipeline):
        return "one of its options names a path"
    if found := _PASS_WITH_FILES.search(pipeline):
        return f"{found[0]} may write files or start a program"
    if script_runs_passes and "transform" in pipeline:
        return "the file's transform script starts passes with options of its own"
    return ""
