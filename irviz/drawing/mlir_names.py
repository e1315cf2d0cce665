"""A card's notes as MLIR's own attributes, such as `inner_tiles = [8, 32]`, for a figure beside prose."""

import re
from collections.abc import Iterable, Iterator
from textwrap import wrap

from irviz.drawing.captions import Face, symbols
from irviz.drawing.difference_rows import abbreviated
from irviz.ir import Module, Op, traits
from irviz.tensors.attributes import attribute, bracketed, mixed_sizes, written
from irviz.tensors.indexing.loops import loop_nest
from irviz.tensors.layouts.chains import Stage
from irviz.tensors.notes import node_notes
from irviz.text.wording import elide
from irviz.trace.paths import without_folders_in_locations

MOST_SETTINGS = 6
LONGEST_SETTING = 120

_UNSAID = "sym_name", "function_type", "arg_attrs", "res_attrs"
"""The card says these already."""
_CLAUSE = re.compile(
    r"(?<![\w%@#.])(?:([a-z_]\w*)\s*=\s*(?![\s%])|(low|high|output_shape|dimension)\s*[(\[])"
)
_SHORT_GROUP = re.compile(r"(?:\b\w{1,24} = )?[(\[][^()\[\]]{1,20}[)\]]")
_ENUM = re.compile(r"#\w+(?:\.\w+<|<\w+ )(\w+)>")


def wrap_code(text: str, columns: int, indent: str, hanging: str) -> list[str]:
    """A short list or tuple stays on one line, with its name."""

    def unbroken(group: re.Match[str]) -> str:
        return group[0].replace(" ", "\0") if len(group[0]) + len(indent + hanging) < columns else group[0]

    joined = _SHORT_GROUP.sub(unbroken, text)
    lines = wrap(
        joined, columns, initial_indent=indent, subsequent_indent=indent + hanging, break_on_hyphens=False
    )
    return [line.replace("\0", " ") for line in lines]


def with_mlir_names(module: Module, op: Op, face: Face) -> Face:
    """An op without such attributes keeps its notes, as a constant keeps its value."""
    if op.name in traits.CONSTANT or not (notes := settings(module, op)):
        return face
    if not node_notes(module, op):
        return face.replace(notes=(*face.notes, *notes))
    nest = loop_nest(module, op) if op.name == "linalg.generic" else None
    return face.replace(notes=tuple(filter(None, [*symbols(op), *notes, nest and nest.body])))


def named_stages(module: Module, stages: Iterable[Stage]) -> tuple[Stage, ...]:
    """For a dimension diagram. A `linalg.generic` keeps its notes, since the ribbons show its maps."""
    return tuple(
        Stage(op, moved._replace(notes=tuple(settings(module, op)) or moved.notes))
        if moved.notes and op.name != "linalg.generic"
        else Stage(op, moved)
        for op, moved in stages
    )


def settings(module: Module, op: Op) -> list[str]:
    """Each as `name = value`."""
    found = dict(_settings(module, op))
    notes = [elide(f"{name} = {text}" if text else name, LONGEST_SETTING) for name, text in found.items()]
    if len(notes) > MOST_SETTINGS:
        notes[MOST_SETTINGS - 1 :] = [f"and {len(notes) - MOST_SETTINGS + 1} more attributes"]
    return notes


def _settings(module: Module, op: Op) -> Iterator[tuple[str, str]]:
    """Named as custom syntax names them. A file that no compiler has read has them only in its text."""
    pairs = dict(op.properties + op.attributes)
    if not op.properties:
        pairs = dict(_written_settings(module, op)) | pairs
    lists = [name.removeprefix("static_") for name in pairs if name.startswith("static_")]
    lists.sort(key=lambda name: name == "high")  # their values follow in the order of the operands
    sizes = dict(zip(lists, mixed_sizes(module, op, *lists) or (), strict=False))
    for name, text in pairs.items():
        if name.removeprefix("static_") in sizes or name in traits.BOOKKEEPING:
            continue
        if name == "predicate" and (notes := node_notes(module, op)):
            yield name, notes[0]
        elif not (name in _UNSAID or text.startswith("@") or text.endswith("<none>")):
            text = without_folders_in_locations(text[: 8 * LONGEST_SETTING])
            yield name, abbreviated(_ENUM.sub(r"\1", text), keeps_types=False)
    yield from ((name, f"[{', '.join(map(str, each))}]") for name, each in sizes.items())


def _written_settings(module: Module, op: Op) -> Iterator[tuple[str, str]]:
    for found in _CLAUSE.finditer(written(module, op)):
        yield (name := found[1] or found[2]), attribute(module, op, name) or ""
    if op.name in ("arith.cmpi", "arith.cmpf"):
        yield "predicate", ""
    if op.name.endswith(("_slice", ".subview")) and len(lists := bracketed(module, op)) == 3:
        yield from zip(("offsets", "sizes", "strides"), lists, strict=True)
