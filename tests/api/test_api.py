import re
import subprocess
import sys
from xml.etree import ElementTree

import networkx
import pytest

import irviz
from tests.support import ROOT, SAMPLES, iree_opt

CONCAT = SAMPLES / "concat.mlir"
ADD_ZERO = """func.func @f(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %sum = arith.addi %x, %zero : i32
  return %sum : i32
}"""


@pytest.fixture(scope="module")
def trace():
    return irviz.record(CONCAT)


def python(code, **options):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=120, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def op_names(graph):
    return [node["name"] for node in graph.to_networkx().nodes.values() if node["kind"] == "op"]


def test_importing_loads_nothing_heavy_and_svg_needs_no_qt():
    code = f"""
import sys, irviz
def loaded(*names): print([name for name in names if name in sys.modules])
loaded("PySide6", "iree", "numpy", "networkx", "pygraphviz", "irviz.ir")
irviz.record({str(CONCAT)!r}).steps[0]._repr_svg_()
loaded("PySide6", "iree")
"""
    assert python(code).split() == ["[]", "[]"]


def test_a_program_that_paints_on_worker_threads_exits_cleanly(tmp_path):
    code = f"""
import irviz, sys
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)  # so that a race shows
graph = irviz.open({ADD_ZERO!r}).graph()
with ThreadPoolExecutor(3) as pool:
    list(pool.map(graph.export, ["a.png", "b.pdf", "c.png"]))
graph.export("d.png")
"""
    python(code, cwd=tmp_path)
    assert len({path.read_bytes() for path in tmp_path.glob("*.png")}) == 1


def test_only_the_documented_names_are_public():
    manual = (ROOT / "docs" / "api.md").read_text()
    objects = irviz, irviz.Trace, irviz.Step, irviz.Graph, irviz.Op, irviz.Value
    public = {name for each in objects for name in dir(each) if not name.startswith("_")}
    assert {name for name in public if not re.search(rf"`[\w.]*\b{name}\b", manual)} == set()
    assert not hasattr(irviz, "no_such_name")


def test_the_manuals_examples_run(tmp_path, monkeypatch, capsys):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "api.md").read_text(), re.DOTALL)
    (tmp_path / "samples").symlink_to(SAMPLES)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples), {})
    assert "1 ConsecutiveConcatOptimization" in capsys.readouterr().out
    assert (tmp_path / "review.html").exists() and (tmp_path / "figures/pack.pdf").exists()


def test_a_source_is_text_a_path_or_a_path_as_text(tmp_path):
    path = tmp_path / "100% {odd}.mlir"
    path.write_text(ADD_ZERO)
    for source in (ADD_ZERO, ADD_ZERO.replace("\n", " "), path, str(path)):
        opened = irviz.open(source)
        assert op_names(opened.graph()) == ["func.func", "arith.constant", "arith.addi", "func.return"]
        assert opened.steps == ()


def test_a_module_from_real_bindings_is_recorded_and_left_unchanged():
    code = f"""
import irviz
from iree.compiler import ir
module = ir.Module.parse({ADD_ZERO!r}, ir.Context())
for source in (module, module.body.operations[0]):
    print(irviz.record(source, "canonicalize").steps[0].root, "addi" in str(module))
"""
    assert python(code).split() == ["arith.addi", "True"] * 2


def test_any_object_that_prints_as_mlir_is_a_module():
    class ModuleOp:
        def __str__(self):
            return ADD_ZERO

    assert "arith.addi" in op_names(irviz.open(ModuleOp()).graph())


def test_steps_say_what_changed(trace):
    assert [step.kind for step in trace.steps] == ["pattern", "dead"] * 2
    first = trace.steps[0]
    assert (first.number, first.name, first.pass_name) == (1, "ConsecutiveConcatOptimization", "canonicalize")
    assert (first.root, first.inserted, first.erased) == ("tosa.concat", ["tosa.concat"], ["tosa.concat"])
    assert repr(trace.steps[-1]) == "<irviz.Step 4: dead tosa.concat (−1)>"


def test_the_result_is_what_iree_opt_gives(trace):
    expected = iree_opt(CONCAT.read_text().partition("// -----")[0], "--canonicalize")
    assert expected and iree_opt(trace.graph(-1).to_mlir()) == expected


def test_networkx_graphs_keep_their_ids_across_steps(trace):
    before, after = (graph.to_networkx() for graph in (trace.steps[1].before, trace.steps[1].after))
    assert isinstance(before, networkx.MultiDiGraph)
    [erased] = set(before) - set(after)
    assert before.nodes[erased]["results"] == {"%head": "tensor<3x8xf32>"}
    assert before.nodes[erased]["attributes"] == {"axis": "0 : i32"}
    assert [name for *_, name in before.in_edges(erased, data="name")] == ["%top", "%upper"]


def test_one_module_and_one_function():
    graph = irviz.open(CONCAT, module=4).graph(function="@trivial")
    assert op_names(graph) == ["tosa.concat", "tosa.concat", "tosa.abs", "func.return"]


def test_options_reach_the_compiler():
    assert irviz.record(CONCAT, disable="ConsecutiveConcatOptimization").steps == ()
    packed = irviz.record(SAMPLES / "pack.mlir", patterns="tensor.fold_into_pack_and_unpack")
    assert "linalg.transpose" not in op_names(packed.graph(-1))


def test_jupyter_is_shown_what_export_writes(trace, tmp_path):
    for shown in (trace.steps[0], trace.graph()):
        shown.export(tmp_path / "a.svg")
        assert shown._repr_svg_() == (tmp_path / "a.svg").read_text()
        assert ElementTree.fromstring(shown._repr_svg_()).findall(".//{*}text")


def test_a_slice_of_steps_makes_numbered_files(trace, tmp_path):
    assert [path.name for path in trace.export(tmp_path / "a.svg", trace.steps[1:3])] == [
        "a-2.svg",
        "a-3.svg",
    ]


def test_a_saved_trace_opens_with_its_steps(trace, tmp_path):
    trace.save(tmp_path / "a.irtrace")
    assert repr(irviz.open(tmp_path / "a.irtrace").steps) == repr(trace.steps)


def test_a_step_that_a_saved_trace_lacks_is_no_sign_of_damage(trace, tmp_path):
    trace.save(tmp_path / "a.irtrace")
    with pytest.raises(IndexError, match="there is no step 5: the last is 4"):
        irviz.open(tmp_path / "a.irtrace").graph(5)


def test_a_saved_trace_keeps_what_was_wrong_with_its_file(tmp_path):
    (tmp_path / "a.mlir").write_bytes(f"// caf\xe9\n{ADD_ZERO}".encode("latin-1"))
    trace = irviz.open(tmp_path / "a.mlir")
    trace.save(tmp_path / "a.irtrace")
    assert irviz.open(tmp_path / "a.irtrace").problems == trace.problems != []


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda _: irviz.open("missing.mlir"), irviz.IrvizError, "missing.mlir"),
        (lambda _: irviz.open(7), TypeError, "not int"),
        (lambda _: irviz.open(CONCAT, module=0), irviz.IrvizError, "no module 0"),
        (lambda _: irviz.record(ADD_ZERO, "no-such-pass"), irviz.IrvizError, "no-such-pass"),
        (lambda _: irviz.record(ADD_ZERO.replace("0 : i32", "0 : i8")), irviz.IrvizError, "<text>:3:"),
        (lambda _: irviz.run_test(CONCAT, timeout=0), irviz.IrvizError, "`timeout` is a positive number"),
        (lambda trace: trace.graph(5), IndexError, "the last is 4"),
        (lambda trace: trace.graph(function="g"), irviz.IrvizError, "no function @g"),
        (lambda trace: trace.export("a.svg", [1, 2]), irviz.IrvizError, "this trace's"),
        (lambda trace: trace.export("a.svg", theme="blue"), irviz.IrvizError, "light, dark"),
    ],
)
def test_mistakes_are_explained(trace, call, error, message):
    with pytest.raises(error, match=message):
        call(trace)


def test_the_first_module_of_a_split_file_does_not_pass_for_the_whole(trace, tmp_path):
    assert (trace.module, trace.module_count) == (1, 4)
    assert "this is module 1 of 4" in trace.problems[-1]
    assert irviz.open(CONCAT, module=1).problems == []
    assert "module 1 of 4" in trace.export(tmp_path / "a.html")[0].read_text()
    with pytest.raises(irviz.IrvizError, match="not to HTML"):
        trace.export(tmp_path / "a.html", scale=2)
