from textwrap import indent

from irviz.analysis.op_lookup import ops_at_line
from irviz.analysis.source_locations import source_places
from irviz.inputs.opening import open_paths
from irviz.trace.lineage import Lineage
from tests.analysis.planted import CHAIN, log_of, op_at, pdl_renames, run, sample
from tests.support import SAMPLES


def twice_renamed(tmp_path):
    patterns = pdl_renames(tmp_path, first=("arith.muli", "arith.shli"), second=("arith.shli", "arith.shrui"))
    return run(CHAIN, patterns=patterns), patterns


def test_an_op_leads_back_to_its_input_line_and_forward_to_all_it_became(tmp_path):
    trace, _ = twice_renamed(tmp_path)
    lineage, original = Lineage(trace), op_at(trace, 3)
    (middle, made_at), (last, last_at) = lineage.descendants(original.id)
    assert (middle.name, made_at, last.name, last_at) == ("arith.shli", 1, "arith.shrui", 2)
    assert [(op.id, step) for op, step in lineage.ancestors(last.id)] == [(middle.id, 2), (original.id, 1)]
    assert lineage.input_line(last.id) == 3
    assert lineage.life(middle.id) == [(1, "created"), (2, "removed")]
    assert lineage.life(op_at(trace, 4).id) == [(1, "changed"), (2, "changed")]
    assert lineage.descendants(op_at(trace, 2).id) == []
    assert lineage.follow(original.id, 0, 2) == last.id
    assert lineage.follow(last.id, 2, 0) == original.id


def test_an_op_that_a_rollback_brings_back_is_still_the_inputs():
    trace = run(sample("failed-conversion"), "tosa-to-linalg")
    lineage, add = Lineage(trace), op_at(trace, 6)
    assert lineage.life(add.id) == [(1, "removed"), (3, "restored")]
    assert lineage.trace.created_at(add.id) == 0
    assert trace.at(1).op(lineage.follow(add.id, 0, 1)).name == "linalg.generic"


def test_what_a_whole_pass_makes_is_traced_by_its_location():
    text = """func.func @f(%m: memref<8xf32>, %v: f32) {
  affine.for %i = 0 to 2 {
    affine.store %v, %m[%i] : memref<8xf32>
  }
  return
}
"""
    trace = run(text, "affine-loop-unroll{unroll-factor=2}")
    stores = [op for op in trace.at(len(trace.steps)).walk() if op.name == "affine.store"]
    assert [Lineage(trace).input_line(op.id) for op in stores] == [3, 3]


def test_blame_puts_each_op_beside_the_step_that_made_it(cli, tmp_path):
    (tmp_path / "in.mlir").write_text(CHAIN)
    arguments = ("blame", tmp_path / "in.mlir", "--patterns", twice_renamed(tmp_path)[1])
    status, out, _ = cli(*arguments)
    assert status == 0
    assert [line.partition("|")[0].split() for line in out.splitlines() if "arith" in line] == [
        ["0", "input", "line", "2"],
        ["2", "second", "line", "3"],
        ["0", "input", "line", "4"],
    ]
    ops = cli(*arguments, "--step", 1, "--json")[1]["modules"][0]["ops"]
    assert [(op["name"], op["step"], op["by"], op["changed"]) for op in ops[3:5]] == [
        ("arith.shli", 1, "first", []),
        ("arith.subi", 0, None, [1]),
    ]
    (fate,) = cli(*arguments, "--line", 3, "--json")[1]["ops"]
    assert [(each["name"], each["in_result"]) for each in fate["became"]] == [
        ("arith.shli", False),
        ("arith.shrui", True),
    ]
    assert cli(*arguments, "--step", 3)[0] == 2


def test_blame_on_a_log_names_the_pass_and_says_what_is_inferred(cli, tmp_path):
    log = tmp_path / "passes.log"
    log.write_text(log_of(("First", CHAIN), ("Second", CHAIN.replace("muli", "shli"))))
    status, out, err = cli("blame", log)
    assert status == 0
    assert next(line for line in out.splitlines() if "shli" in line).split()[:2] == ["1", "second"]
    assert "inferred" in err


def test_a_line_inside_an_op_means_that_op_and_a_comment_means_none():
    module = open_paths([str(SAMPLES / "failed-conversion.mlir")]).traces[0].at(0)
    assert [[op.name for op in ops_at_line(module, line)] for line in (2, 5, 6, 99)] == [
        [],
        ["func.func"],
        ["tosa.add"],
        [],
    ]


def test_an_ops_source_is_the_file_its_location_names_if_that_exists(tmp_path):
    (tmp_path / "mödel.py").write_text("")
    (tmp_path / "in.mlir").write_text(
        '"t.a"() : () -> () loc(callsite("m\\C3\\B6del.py":7:3 at "gone.py":1:1))\n'
        '"t.b"() : () -> () loc("gone.py":9:1)\n'
    )
    trace = open_paths([str(tmp_path / "in.mlir")]).traces[0]
    assert source_places(trace, op_at(trace, 1), 1)[0] == (tmp_path / "mödel.py", 7, 3)
    assert source_places(trace, op_at(trace, 2), 2) == [(tmp_path / "in.mlir", 2, 1)]


def test_the_implied_body_of_a_named_op_is_listed_under_its_line_once_generalized(cli, tmp_path):
    (path := tmp_path / "matmul.mlir").write_text(
        """!t = tensor<4x4xf32>
func.func @f(%a: !t) -> !t {
  %r = linalg.matmul ins(%a, %a : !t, !t) outs(%a : !t) -> !t
  return %r : !t
}"""
    )
    command = "blame", path, "-p", "linalg-generalize-named-ops"
    (product,) = [line for line in cli(*command)[1].splitlines() if "= arith.mulf" in line]
    assert product.split()[:4] == ["0", "input", "line", "3"]
    assert "arith.mulf" not in cli(*command, "--step", 0)[1]


def test_an_op_put_beside_one_that_stays_comes_from_it_if_they_share_a_location(cli, tmp_path):
    before = """%0 = "t.make"() : () -> i32 loc("k.py":1:1)
"t.use"(%0) : (i32) -> () loc("k.py":2:1)
%1 = "t.other"() : () -> i32 loc("k.py":3:1)
"""
    after = """%0 = "t.make"() : () -> i32 loc("k.py":1:1)
%a = "t.after"(%0) : (i32) -> i32 loc("k.py":1:1)
%b = "t.unrelated"(%a) : (i32) -> i32 loc("k.py":9:1)
%c = "t.before"(%b) : (i32) -> i32 loc("k.py":2:1)
"t.use"(%c) : (i32) -> () loc("k.py":2:1)
%1 = "t.other"() : () -> i32 loc("k.py":3:1)
"""
    # The first change makes the ops that stay, so that their locations are none of the input's.
    dumps = [f"module {{\n{indent(text, '  ')}}}\n" for text in ('"t.seed"() : () -> ()\n', before, after)]
    (log := tmp_path / "passes.log").write_text(log_of(*zip(("A", "B", "C"), dumps, strict=True)))
    made = cli("find", log, "op:t.after|t.unrelated|t.before", "--json")[1]["modules"][0]["matches"]
    assert {each["name"]: each["made_from"] for each in made} == {
        "t.after": "t.make",
        "t.unrelated": None,
        "t.before": "t.use",
    }
