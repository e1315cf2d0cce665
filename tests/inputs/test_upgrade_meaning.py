"""Upgrades against MLIR 19: what it reads in the old text is what today's compilers read in the new."""

import os
import random
import re
import shutil
import subprocess

import numpy as np
import pytest
from iree.compiler import ir

from irviz.upgrades import NEWEST, RELEASED, disambiguate, upgrade
from tests.inputs import old_ops
from tests.support import BIN

OLD = "mlir-opt-19"
TOOLS = {NEWEST: BIN / "iree-opt", RELEASED: "mlir-opt-22"}
GENERIC = "--mlir-print-op-generic"

pytestmark = pytest.mark.skipif(
    not (shutil.which(OLD) and shutil.which(TOOLS[RELEASED])) and os.environ.get("CI") != "true",
    reason="needs mlir-19-tools and mlir-22-tools",
)


def printed(tool, texts, *flags):
    """What the tool prints for each text; empty for one that it refuses."""
    command = [tool, "--split-input-file", "--allow-unregistered-dialect", "--mlir-print-local-scope", *flags]
    command += ["--mlir-print-elementsattrs-with-hex-if-larger=-1", "--mlir-disable-threading"]
    done = subprocess.run(command, input="\n// -----\n".join(texts), capture_output=True, text=True)
    parts = [part.strip() for part in done.stdout.split("// -----")]
    assert len(parts) == len(texts), done.stderr[-2000:]
    return parts


def spellings(texts):
    """Those that MLIR 19 accepts: respelled at random, and some as it prints them itself."""
    rng = random.Random(7)
    texts = [text for text, print in zip(texts, printed(OLD, texts), strict=True) if print]
    varied = [old_ops.respelled(text, rng) for text in texts]
    prints = printed(OLD, varied)
    assert all(prints)
    return varied + prints[::3]


def upgraded(texts, version, *flags):
    """For each text: what its upgrade is to the compiler of that version, or None if it was left alone."""
    results = [upgrade(text, version=version) for text in texts]
    prints = printed(TOOLS[version], [new for new, _ in results], GENERIC, *flags)
    firsts = printed(TOOLS[version], [disambiguate(text, 1, "")[0] for text in texts], GENERIC, *flags)
    for text, (new, notes), print, first in zip(texts, results, prints, firsts, strict=True):
        assert first in ("", print), f"accepted as written, with another meaning:\n{text}"
        assert new.count("\n") == text.count("\n")
        left = [note for note in notes if note.severity == "warning"]
        if left:
            assert "was not upgraded: " in left[0].message
            assert text.split("\n")[left[0].line - 1] == new.split("\n")[left[0].line - 1]
        assert bool(print) != bool(left), f"{text}\n{new}\n{notes}"
        yield print or None


@pytest.fixture
def context():
    with ir.Context() as context:
        context.allow_unregistered_dialects = True
        yield context


def facts(generic):
    """The last TOSA op's name, and its attributes, operands and result as plain data."""
    # Under another dialect's name, the ops of any version parse.
    text = re.sub(r'("old\..*?) <\{(.*)\}>', r"\1 {\2}", generic.replace("tosa.", "old."))
    module = ir.Module.parse(text.replace("} {", ", "))
    op = list(module.body.operations[0].regions[0].blocks[0].operations)[-2]
    settings = {name: plain(op.attributes[name]) for name in op.attributes}
    for name, number in re.findall(r"(\w+) = (-?\d+)", settings.pop("quantization_info", "")):
        settings[name] = int(number)
    types = [str(value.type.element_type) for value in (op.operands[0], op.result)]
    return op.name.removeprefix("old."), settings, list(map(origin, op.operands)), types


def plain(attribute):
    if isinstance(attribute, ir.BoolAttr | ir.FloatAttr | ir.StringAttr):
        return attribute.value
    text = str(attribute)
    if isinstance(attribute, ir.IntegerAttr):
        return int(text.split()[0])
    if text.startswith("array"):
        return list(attribute)
    if text.startswith("dense"):
        shape = attribute.type.shape
        numbers = [float(each) for each in re.findall(r"[-\d.e+]+", text[6 : text.index(">")])]
        return numbers * int(np.prod(shape)) if attribute.is_splat else numbers
    return text


def origin(value):
    """A constant's numbers, or the argument that a value is, under any reshape."""
    while isinstance(value.owner, ir.Operation | ir.OpView) and value.owner.name == "old.reshape":
        sizes = [-1 if size < 0 else size for size in value.type.shape]
        assert origin(value.owner.operands[1]) == sizes
        value = value.owner.operands[0]
        old = [-1 if size < 0 else size for size in value.type.shape]
        assert sizes == [1] * (len(sizes) - len(old)) + old
    if isinstance(value.owner, ir.Block):
        return value.get_name()
    return plain(next(iter(value.owner.attributes[name] for name in value.owner.attributes)))


def expected(name, settings, operands, types):
    """Today's op for one of MLIR 19, by TOSA's specification."""
    moved = {
        "reshape": "new_shape", "tile": "multiples", "slice": "start size", "resize": "scale offset border",
        "mul": "shift", "rescale": "multiplier shift input_zp output_zp", "matmul": "a_zp b_zp",
        "negate": "input_zp output_zp", "avg_pool2d": "input_zp output_zp",
        "pad": "input_zp" * (len(operands) == 2),
    }.get(name, "input_zp weight_zp" * ("conv" in name))  # fmt: skip
    for key in moved.split():
        operands.append(np.ravel(settings.pop(key, 0)).tolist())
    if "conv" in name:
        settings.pop("out_shape", None)
        settings["acc_type"] = "i32" if types[1].startswith("!quant.uniform<i32") else types[1]
    elif name == "transpose":
        settings["perms"] = operands.pop()
    elif name == "resize":
        settings["mode"] = f"#old.resize_mode<{settings['mode']}>"
    elif name == "rescale":
        settings["rounding_mode"] = (
            f"#old.rounding_mode<{['SINGLE', 'DOUBLE'][settings.pop('double_round')]}_ROUND>"
        )
        for side, type in zip(("input", "output"), types, strict=True):
            settings[f"{side}_unsigned"] = type.startswith(("ui", "!quant.uniform<u"))
    return {"int_div": "intdiv", "reduce_prod": "reduce_product"}.get(name, name), settings, operands, types


@pytest.mark.parametrize("family", [old_ops.rescales, old_ops.sums, old_ops.layouts])
def test_tosa_keeps_its_numbers_and_types(family, context):
    texts = spellings(list(map(old_ops.module, family())))
    olds = printed(OLD, texts, GENERIC)
    texts, olds = texts + olds[::7], olds + olds[::7]
    news = list(upgraded(texts, NEWEST))
    assert sum(map(bool, news)) > len(texts) / 3
    assert list(map(bool, upgraded(texts[::5], RELEASED))) == list(map(bool, news[::5]))
    for old, new in zip(olds, news, strict=True):
        if new:
            name, settings, operands, types = facts(new)
            for default in {"local_bound": False, "nan_mode": "#old.nan_mode<PROPAGATE>"}.items():
                settings = {key: value for key, value in settings.items() if (key, value) != default}
            wanted = expected(*facts(old))
            wanted[1].pop("local_bound", None)
            assert (name, settings, operands, types) == wanted, old


def test_a_clamp_has_the_bounds_that_mlir_19_lowers_it_to(context):
    texts = spellings(list(map(old_ops.module, old_ops.clamps())))
    olds = printed(OLD, texts, GENERIC)
    # MLIR 19 lowers no quantised type, so those are lowered as the integers that store them.
    stored = [old.replace("!quant.uniform<u8:f32, 5.000000e-01:200>", "ui8") for old in olds]
    stored = [old.replace("!quant.uniform<i8:f32, 5.000000e-01:3>", "i8") for old in stored]
    lowered = printed(OLD, stored, "--pass-pipeline=builtin.module(func.func(tosa-to-linalg))")
    for old, loops, new in zip(stored, lowered, upgraded(texts, NEWEST), strict=True):
        bounds = [
            plain(ir.Attribute.parse(each)) for each in re.findall(r"constant (.* : [ifb]+\d+)\n", loops)
        ]
        bounds = [bound % 256 for bound in bounds] if "xui8" in old else bounds
        assert [facts(new)[1][name] for name in ("min_val", "max_val")] == bounds, old


@pytest.mark.parametrize("version", TOOLS)
def test_named_linalg_ops_keep_their_loops_and_bodies(version):
    texts = spellings(list(map(old_ops.module, old_ops.linalg())))
    flag = "--linalg-generalize-named-ops"
    olds = printed(TOOLS[version], printed(OLD, texts, flag), GENERIC)
    for text, old, new in zip(texts, olds, upgraded(texts, version, flag), strict=True):
        assert new and new.replace(" {mine}", "") == old, text


@pytest.mark.parametrize("version", TOOLS)
def test_other_ops_and_packed_booleans_are_the_same_in_generic_form(version):
    texts = spellings([*map(old_ops.module, old_ops.others()), *old_ops.globals_(), *old_ops.booleans()])
    renamed = {
        "tensor.pack": "linalg.pack", "tensor.unpack": "linalg.unpack", "vector.splat": "vector.broadcast",
        "to_memref": "to_buffer",
    }  # fmt: skip
    olds = [
        re.sub("|".join(renamed), lambda name: renamed[name[0]], old) for old in printed(OLD, texts, GENERIC)
    ]
    olds = printed(TOOLS[version], olds, GENERIC)
    for text, old, new in zip(texts, olds, upgraded(texts, version), strict=True):
        # The newest parser of linalg.unpack adds this to any text.
        assert new and new.replace(" {operandSegmentSizes = array<i32: 1, 1, 0, 0>}", "") == old, text


def test_the_newest_syntax_is_respelled_for_mlir_22():
    families = old_ops.clamps, old_ops.rescales, old_ops.sums, old_ops.layouts
    texts = [upgrade(old_ops.module(body))[0] for family in families for body in list(family())[::3]]
    texts += [upgrade(old_ops.module(body))[0] for body in old_ops.linalg() if "matmul" not in body]
    newest = list(filter(None, printed(TOOLS[NEWEST], texts)))
    mask = old_ops.module('%0 = arith.constant dense<"0x010000010100"> : tensor<2x3xi1>')
    assert len(newest) > 200
    again = printed(TOOLS[NEWEST], list(upgraded([*newest, mask], RELEASED)))
    assert again == newest + printed(TOOLS[NEWEST], [mask])
