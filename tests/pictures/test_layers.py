"""Repeated layers, as the command lists them and as pictures fold them."""

import json
import random
from itertools import count

import irviz
from irviz.cli import main
from irviz.drawing.context_picture import draw_graph
from irviz.drawing.view import View
from irviz.graph.layer_runs import layer_runs
from irviz.inputs.opening import open_text
from tests.text.reading import read

TYPE = "tensor<4x4xf32>"
BLOCK = "add mul tanh sub"


def model(*layers):
    """Each layer is a chain of ops with a weight of its own, and then a residual add."""
    names, lines, last = (f"%v{number}" for number in count()), [], "%x"
    for layer in layers:
        start, weight = last, next(names)
        lines.append(f"{weight} = arith.constant dense<{len(lines) + 2}.0> : {TYPE}")
        for word in layer.split():
            op = {"tanh": f"math.tanh {last}", "twice": f"arith.mulf {last}, {last}"}.get(word)
            lines.append(f"{(new := next(names))} = {op or f'arith.{word}f {last}, {weight}'} : {TYPE}")
            last = new
        lines.append(f"{(new := next(names))} = arith.addf {last}, {start} : {TYPE}")
        last = new
    body = "\n".join(lines)
    return f"func.func @f(%x: {TYPE}) -> {TYPE} {{\n{body}\nreturn {last} : {TYPE}\n}}\n"


def outline(text):
    return [(run.depth, run.name, run.count, run.ops) for run in layer_runs(read(text))]


def test_layers_are_found_by_structure_whatever_their_weights():
    text = model("div div tanh div", *[BLOCK] * 5, "tanh tanh div tanh", *[BLOCK] * 3)
    assert outline(text) == [(0, None, 1, 5), (0, "layer A", 5, 5), (0, None, 1, 5), (0, "layer A", 3, 5)]
    assert outline(model(BLOCK, "div tanh")) == []


def test_a_layer_that_is_wired_differently_is_not_counted_with_the_rest():
    text = model(*[BLOCK] * 3, BLOCK.replace("mul", "twice"), *[BLOCK] * 4)
    assert [run[1:3] for run in outline(text)] == [("layer A", 3), (None, 1), ("layer A", 4)]


def test_a_layer_that_takes_other_types_is_not_counted_with_the_rest():
    text, op = model(*[BLOCK] * 5), f"arith.addf %x, %v0 : {TYPE}"
    narrower = text.replace(op, f'"arith.addf"(%x, %narrow) : ({TYPE}, tensor<1xf32>) -> {TYPE}')
    narrower = narrower.replace("@f(", "@f(%narrow: tensor<1xf32>, ")
    assert [run.count for each in (text, narrower) for run in layer_runs(read(each)) if run.name] == [5, 4]


def test_layers_nest():
    stage = ["div div tanh div", *[BLOCK] * 6]
    assert outline(model(*stage * 3)) == [(0, "layer A", 3, 35), (1, None, 1, 5), (1, "layer B", 6, 5)]


def test_every_run_really_repeats_and_boxes_never_overlap():
    rng, found = random.Random(17), 0
    for _ in range(40):
        kinds = [" ".join(rng.choices(["mul", "sub", "tanh", "div"], k=rng.randint(1, 6))) for _ in range(3)]
        module = read(model(*(kind for kind in rng.choices(kinds, k=5) for _ in range(rng.randint(1, 8)))))
        ops, end = [op for op in module.walk() if op.operands], 0
        for run in (run for run in layer_runs(module) if not run.depth):
            names = [op.name for op in ops if run.first_line <= op.line <= run.last_line]
            assert names == names[: run.ops] * run.count
            assert run.arithmetic == 16 * len(names)
            assert run.first_line > end
            end, found = run.last_line, found + bool(run.name)
    assert found > 40


def test_a_step_unfolds_only_the_layer_that_it_changes(tmp_path):
    text = model(*[BLOCK] * 12).replace("dense<32.0>", "dense<1.0>")
    trace, picture = irviz.record(text), tmp_path / "step.svg"
    next(step for step in trace.steps if step.root == "arith.mulf").export(picture, fold_repeats=True)
    assert all(each in picture.read_text() for each in ("5 × layer A", "6 × layer A", ">mulf<"))


def test_a_return_of_every_layers_buffer_does_not_widen_the_picture():
    def width(count):
        type, lines = "memref<4xf32>", []
        for i in range(count):
            lines += [f"%b{i} = memref.alloc() : {type}", f"memref.copy %x, %b{i} : {type} to {type}"]
        lines += [
            f"%s{i} = arith.addf %y, %y : f32" if i % 2 else f"%s{i} = math.exp %y : f32" for i in range(3)
        ]
        names, types = ", ".join(f"%b{i}" for i in range(count)), ", ".join([type] * count)
        text = f"func.func @f(%x: {type}, %y: f32) -> ({types}) {{\n" + "\n".join(lines)
        trace = open_text(f"{text}\nreturn {names} : {types}\n}}", "f.mlir").traces[0]
        return draw_graph(trace, 0, View(fold_repeats=True)).width

    assert width(30) == width(60)


def test_the_command_the_export_and_the_api_agree(tmp_path, capsys):
    path, picture = tmp_path / "model.mlir", tmp_path / "model.svg"
    path.write_text(model(*[BLOCK] * 7))
    assert main(["layers", str(path)]) == 0
    assert {"7 × layer A", "in all 560 FLOP"} <= {
        each.strip() for each in capsys.readouterr().out.replace("\n", "  ").split("  ")
    }
    assert main(["layers", str(path), "--json"]) == 0
    [module] = json.loads(capsys.readouterr().out)["modules"]
    assert module["layers"] == [vars(run) for run in irviz.open(path).graph().layers()]
    assert (module["arithmetic"], module["uncounted"]) == (7 * 5 * 16, 0)

    assert main(["export", str(path), "--fold-repeats", "-o", str(picture)]) == 0
    assert "7 × layer A" in picture.read_text()
    assert ">tanh<" not in picture.read_text()
    assert main(["export", str(path), "--fold-repeats", "--open", "%v14", "-o", str(picture)]) == 0
    assert all(each in picture.read_text() for each in ("2 × layer A", ">tanh<", "4 × layer A"))
