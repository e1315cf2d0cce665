"""Dataflow through memory, loops, branches and calls. A line's comment is its name in a test."""

import json
import re

import pytest

from irviz.cli import main
from irviz.drawing.captions import op_notes
from irviz.drawing.rewrite_layout import lay_out_side
from irviz.drawing.view import View
from irviz.graph import queries
from irviz.graph.dataflow import dataflow
from irviz.graph.excerpt import excerpt
from irviz.graph.excerpt_ops import Choices
from irviz.graph.memory import dependences, dependences_at, may_access
from irviz.graph.rewrite import find_rewrite
from irviz.progress import Progress
from tests.pictures import geometry
from tests.pictures.buffer_programs import BufferProgram
from tests.pictures.programs import read, recorded
from tests.support import CASES, iree_opt

THROUGH_MEMORY = CASES / "through-memory.mlir"
LOOPS = CASES / "carried-values.mlir"


class Program:
    def __init__(self, text, module=None):
        self.module = module or read(text).at(0)
        found = (re.search(r"// (\w+)$", each) for each in text.splitlines())
        self._names = {number: name[1] for number, name in enumerate(found, 1) if name}
        ops = reversed(list(self.module.walk()))
        self.ids = {self._names[line(op)]: op.id for op in ops if line(op) in self._names}

    def names(self, ids):
        return {name for name, id in self.ids.items() if id in ids}

    def edges(self, needs_overlap=False):
        pairs = memory_edges(self.module, needs_overlap)
        return {f"{self._names[write]}>{self._names[reader]}" for write, reader in pairs}

    def producers(self, name):
        return self.names(queries.producers(self.module, self.ids[name])) - {name}

    def users(self, name):
        return self.names(queries.users(self.module, self.ids[name])) - {name}


def memory_edges(module, needs_overlap):
    edges = dataflow(module, memory=True).edges(data=True)
    return {
        (line(module.op(write)), line(module.op(reader)))
        for write, reader, edge in edges
        if edge["kind"] == "memory" and edge["needs_overlap"] == needs_overlap
    }


def line(op):
    return int(op.location.split(":")[1]) if op.location.count(":") == 2 else op.line


def generic(text):
    return read(iree_opt(text, "--mlir-print-op-generic", "--mlir-print-debuginfo")).at(0)


def both_forms(text):
    """As irviz reads the custom syntax, and as MLIR holds it."""
    return Program(text), Program(text, generic(text))


@pytest.fixture(scope="module")
def loops():
    return both_forms(LOOPS.read_text())


@pytest.mark.parametrize("seed", range(24))
def test_no_dependence_of_a_real_run_is_missed(seed):
    program = BufferProgram(seed)
    module = read(program.text).at(0)
    same, overlapping = memory_edges(module, False), memory_edges(module, True)
    for run in range(12):
        assert program.run(run, share_arguments=False) <= same
        assert program.run(run, share_arguments=True) <= same | overlapping
    if seed < 10:  # what the picture finds from one op is what the whole function has
        ops = [op for op in module.walk() if op.line <= len(program.lines)]
        near = {(write.line, op.line) for op in ops for write in queries.through_memory(module, op)[0]}
        assert near == {pair for pair in same if pair[1] <= len(program.lines)}
    if seed < 3:  # and so is what the inspector lists
        edges = set(dependences(module, module.root))
        for op in ops:
            listed = set(dependences_at(module, op)) if may_access(module, op) else set()
            assert listed == {each for each in edges if op.id in (each.write, each.read)}


def test_mlir_accepts_the_random_programs_and_its_form_has_the_same_edges():
    text = BufferProgram(0, size=60).text
    assert memory_edges(generic(text), False) == memory_edges(read(text).at(0), False) != set()


def test_only_a_whole_write_hides_earlier_ones():
    text = """
    #id = affine_map<(i, j) -> (i, j)>
    #diagonal = affine_map<(i) -> (i, i)>
    !m = memref<4x4xf32>
    func.func @f(%v: f32, %i: index, %a: !m, %b: !m) {
      %m = memref.alloc() : !m
      memref.store %v, %m[%i, %i] : !m  // hidden
      linalg.fill ins(%v : f32) outs(%m : !m)  // fill
      linalg.matmul ins(%a, %a : !m, !m) outs(%m : !m)  // matmul
      linalg.generic {indexing_maps = [#diagonal], iterator_types = ["parallel"]} outs(%m : !m) {  // diagonal
      ^bb0(%out: f32):
        linalg.yield %v : f32
      }
      %d = memref.dim %m, %i : !m
      memref.copy %m, %b : !m to !m  // copy
      linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]}  // all
          ins(%a : !m) outs(%m : !m) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      }
      %x = memref.load %m[%i, %i] : !m  // load
      memref.dealloc %m : !m
      return
    }"""
    for program in both_forms(text):
        assert program.edges() == {"fill>matmul", "matmul>copy", "diagonal>copy", "all>load"}
        assert program.edges(needs_overlap=True) == {"copy>all"}


def test_unknown_ops_handles_globals_and_stored_pointers():
    program = Program("""
    memref.global @state : memref<f32>
    memref.global constant @weights : memref<f32> = dense<1.0>
    func.func @handles(%v: f32) {
      %m = memref.alloc() : memref<f32>
      %handle = "my.wrap"(%m) : (memref<f32>) -> !my.handle  // wrap
      "my.send"(%handle) : (!my.handle) -> ()  // send
      %x = memref.load %m[] : memref<f32>  // load
      return
    }
    func.func @set(%v: f32) {
      %g = memref.get_global @state : memref<f32>
      memref.store %v, %g[] : memref<f32>  // set
      %again = memref.get_global @state : memref<f32>
      %x = memref.load %again[] : memref<f32>  // again
      return
    }
    func.func @get(%v: f32) {
      func.call @set(%v) : (f32) -> ()  // call
      %g = memref.get_global @state : memref<f32>
      %x = memref.load %g[] : memref<f32>  // get
      %w = memref.get_global @weights : memref<f32>
      %y = memref.load %w[] : memref<f32>
      return
    }
    llvm.func @pointers(%n: i32) {
      %slot = llvm.alloca %n x !llvm.ptr : (i32) -> !llvm.ptr
      %p = llvm.alloca %n x i32 : (i32) -> !llvm.ptr
      llvm.store %p, %slot : !llvm.ptr, !llvm.ptr  // keep
      %q = llvm.load %slot : !llvm.ptr -> !llvm.ptr  // fetch
      llvm.store %n, %q : i32, !llvm.ptr  // indirect
      %x = llvm.load %p : !llvm.ptr -> i32  // direct
      llvm.return
    }""")
    assert program.edges() == {"wrap>send", "wrap>load", "send>load", "set>again", "keep>fetch"}
    assert program.edges(needs_overlap=True) == {"call>get", "indirect>direct"}
    assert program.producers("get") == {"call", "set"}
    assert program.names(
        {op.id for op in queries.through_memory(program.module, program.module.op(program.ids["again"]))[0]}
    ) == {"set"}


def test_an_unknown_op_is_not_trusted_for_its_name():
    program = Program("""
    func.func @f(%v: f32) {
      %m = memref.alloc() : memref<f32>
      "my.loop"(%m) ({  // loop
      ^bb0(%inner: memref<f32>):
        memref.store %v, %inner[] : memref<f32>  // inner
      }) : (memref<f32>) -> ()
      %x = memref.load %m[] : memref<f32>  // load
      %pool = memref.alloc() : memref<f32>
      %part = "my.alloc"(%pool) : (memref<f32>) -> memref<f32>  // alloc
      memref.store %v, %part[] : memref<f32>  // part
      %y = memref.load %pool[] : memref<f32>  // pool
    }""")
    assert program.edges() >= {"loop>load", "inner>load", "alloc>pool", "part>pool"}


def test_branches_carry_values_and_buffers():
    text = """
    func.func @f(%c: i1, %v: f32) -> f32 {
      %m = memref.alloc() : memref<f32>
      %first = arith.negf %v : f32  // first
      %spare = arith.mulf %v, %v : f32  // spare
      cf.br ^loop(%first, %spare, %m : f32, f32, memref<f32>)  // enter
    ^loop(%x: f32, %y: f32, %buffer: memref<f32>):
      %old = memref.load %buffer[] : memref<f32>  // load
      %next = arith.addf %x, %old : f32  // add
      cf.cond_br %c, ^again, ^exit(%next : f32)  // choose
    ^exit(%result: f32):
      memref.store %y, %m[] : memref<f32>  // late
      return %result : f32  // return
    ^again:
      memref.store %next, %m[] : memref<f32>  // store
      cf.br ^loop(%next, %y, %m : f32, f32, memref<f32>)  // back
    }"""
    for program in both_forms(text):
        assert program.edges() == {"store>load"}
        assert program.producers("return") == {"first", "enter", "load", "add", "choose", "store", "back"}
        assert program.users("spare") == {"enter", "back", "late"}


def test_calls_are_followed_in_and_out_but_not_from_one_to_another():
    program = Program("""
    func.func @square(%x: f32, %log: memref<f32>) -> f32 {
      %y = arith.mulf %x, %x : f32  // square
      memref.store %y, %log[] : memref<f32>  // log
      return %y : f32  // return
    }
    func.func @main(%v: f32) {
      %m = memref.alloc() : memref<f32>
      %n = memref.alloc() : memref<f32>
      %a = arith.negf %v : f32  // a
      %b = math.exp %v : f32  // b
      %p = call @square(%a, %m) : (f32, memref<f32>) -> f32  // one
      %q = call @square(%b, %n) : (f32, memref<f32>) -> f32  // other
      %r = memref.load %m[] : memref<f32>  // load
      return
    }""")
    assert program.edges() == {"one>load"}
    assert program.producers("load") == {"a", "one", "square", "log"}
    assert program.users("a") == {"one", "square", "log", "return", "load"}
    assert program.producers("square") == {"a", "b", "one", "other"}
    between = queries.paths(program.module, program.ids["load"], program.ids["a"])
    assert program.names(between) == {"a", "one", "square", "log", "load"}


def test_each_carried_value_is_followed_alone(loops):
    for program in loops:
        assert program.edges() == {"store>load", "bounded>then", "bounded>last", "else>last"}
        assert program.producers("product") == {"one", "for", "multiply", "yield"}
        assert program.users("start") == {"for", "add", "store", "load", "yield", "sum"}
        assert program.producers("doubled") == {"while", "compare", "condition", "twice", "again"}
        assert program.producers("gathered") == {"forall", "slice", "insert"}
        assert program.users("element") >= {"reduce", "parallel", "bounded", "if", "last"}


def test_loops_show_their_bounds_and_accesses_their_buffers(loops):
    expected = {
        "for": ["% = 0 to % step 2", "% → % → % → %#0", "% → % → % → %#1"],
        "forall": ["% = 0 to 8 step 2", "% = 1 to % step 1", "% → % → %"],
        "normalized": ["% = 0 to % step 1"],
        "parallel": ["% = 0 to % step 1"],
        "affine": ["% = 0 to % step 4"],
        "counted": ["% = 0 to 8 step 1", "% → % → % → %"],
        "mapped": ["% = % to min(% + 4, %) step 1"],
        "grid": ["% = 0 to 8 step 2", "% = 0 to % step 1"],
    }
    for program in loops:
        notes = {
            name: op_notes(program.module, program.module.op(program.ids[name]), False) for name in expected
        }
        assert {
            name: [re.sub(r"%\w+", "%", each) for each in found] for name, found in notes.items()
        } == expected
    module = loops[0].module
    assert op_notes(module, module.op(loops[0].ids["mapped"]), False) == ["%k = %j to min(%j + 4, %n) step 1"]
    assert op_notes(module, module.op(loops[0].ids["for"]), False)[1] == "%start → %sum → %s → %r#0"
    module = read(THROUGH_MEMORY.read_text()).at(0)
    notes = {op.line: op_notes(module, op, False)[-1] for op in module.walk() if op.line in (6, 7, 10, 12)}
    assert notes == {6: "%in → %tmp", 7: "to %other", 10: "from %half in %tmp", 12: "to %res"}


def test_a_neighborhood_crosses_memory_and_loops_but_not_a_long_return(loops):
    program = loops[0]
    near = program.names(queries.neighborhood(program.module, [program.ids["add"]]))
    assert near == {"add", "load", "store", "yield", "for"}
    assert "store" in program.names(queries.neighborhood(program.module, [program.ids["load"]]))
    names = [f"%r{number}" for number in range(189)]
    lines = [f"{name} = my.op %x : f32" for name in names]
    module = read("\n".join(["func.func @f(%x: f32) {", *lines, f"my.return {', '.join(names)}", "}"])).at(0)
    first, *_, end = (op.id for op in module.walk() if op.dialect == "my")
    assert queries.neighborhood(module, [first], 3) == {first, end}
    assert len(queries.neighborhood(module, [end])) == 190


def test_the_last_op_of_a_body_does_not_decide_its_loop():
    program = Program("""
    func.func @f(%v: f32, %t: tensor<f32>) {
      %m = memref.alloc() : memref<f32>
      %w = arith.negf %v : f32  // start
      affine.for %i = 0 to 2 {
        %x = tensor.extract %t[] : tensor<f32>  // unrelated
        affine.store %w, %m[] : memref<f32>  // store
      }
    }""")
    assert program.users("start") == {"store"}


def test_no_wire_leaves_a_slice_for_a_read_that_it_leaves_out():
    trace = read(THROUGH_MEMORY.read_text())
    only = frozenset(op.id for op in trace.at(0).walk() if op.line in (6, 12))
    _, wires = geometry.page(geometry.laid_out(trace, (0,), View(only=only)), 1)
    assert [wire.kind for wire in wires if wire.is_memory] == ["stub", "stub"]


def test_loops_may_nest_a_thousand_deep():
    opening = [f"affine.for %i{depth} = 0 to 2 {{" for depth in range(990)]
    accesses = [
        "%x = affine.load %m[] : memref<f32>  // load",
        "affine.store %x, %m[] : memref<f32>  // store",
    ]
    program = Program("\n".join(["func.func @f(%m: memref<f32>) {", *opening, *accesses, "}" * 991]))
    assert program.edges() == {"store>load"}
    assert program.producers("load") == {"store"}


def test_the_command_line_lists_slices(capsys):
    def listed(*options):
        assert main(["ops", str(THROUGH_MEMORY), "--json", *options]) == 0
        (module,) = json.loads(capsys.readouterr().out)["modules"]
        return module, [op["line"] for op in module["ops"]][2:]

    module, lines = listed("--producers", "%out")
    assert lines == [3, 4, 6, 8, 9, 10, 11, 12, 14]
    assert [value["name"] for value in module["inputs"]] == ["%in"]
    assert module["ops"][-1]["memory"] == [{"op": module["ops"][-2]["id"], "needs_overlap": False}]
    assert listed("--users", "v")[1] == [7]
    assert listed("--between", "%out", "6")[1] == [6, 9, 10, 11, 12, 14]
    assert main(["ops", str(THROUGH_MEMORY), "--memory"]) == 0
    assert "affine.load %half, %i : f32  // may read from memref.copy (line 6)\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("place", "message"),
    [("%nowhere", "nothing defines %nowhere"), ("999", "no op on line 999"), ("%r", "4 values are named %r")],
)
def test_a_slice_needs_one_op(place, message, capsys):
    assert main(["ops", str(LOOPS), "--users", place]) == 2
    assert message in capsys.readouterr().err


def test_exports_tell_memory_edges_from_uses(tmp_path):
    def exported(path, name):
        assert main(["export", str(path), "--step", "0", "-o", str(tmp_path / name)]) == 0
        return (tmp_path / name).read_text(encoding="utf-8")

    edges = [each for each in exported(THROUGH_MEMORY, "a.dot").splitlines() if "style=dashed" in each]
    assert [re.search(r'label="(.*?)"', each)[1] for each in edges] == ["%half", "%res"]
    picture = exported(THROUGH_MEMORY, "a.svg")
    assert picture.count('class="ir-arrowhead ir-memory"') == 2
    assert ">through memory<" in picture and "next iteration" not in picture
    picture = exported(LOOPS, "b.svg")
    assert picture.count('class="ir-arrowhead ir-carry"') == 3
    assert ">to the next iteration<" in picture


def test_the_rewrite_view_has_the_memory_edges_between_its_ops():
    before = """func.func @f(%v: f32) -> f32 {
      %m = memref.alloc() : memref<f32>
      affine.store %v, %m[] : memref<f32>
      %x = affine.load %m[] : memref<f32>
      return %x : f32
    }"""
    trace = recorded(before, "affine-scalrep")
    rewrite = find_rewrite(trace, 0, len(trace.steps), Progress())
    shown = excerpt(rewrite, rewrite.changes[0], Choices(rings=2))
    edges = [
        [[item.op.name for item in link.ends] for link in lay_out_side(side).links if link.kind == "memory"]
        for side in (shown.before, shown.after)
    ]
    assert edges == [[["affine.store", "affine.load"]], []]


def test_an_op_that_has_a_name_still_reads_and_writes():
    for program in both_forms("""
func.func @f(%v: f32, %i: index) {
  %m = "my.buffer"(%i) {sym_name = "tile"} : (index) -> memref<4xf32>
  memref.store %v, %m[%i] : memref<4xf32> // store
  "my.dma"(%m) {sym_name = "send"} : (memref<4xf32>) -> () // dma
  "my.launch"(%i) ({
    %r = memref.load %m[%i] : memref<4xf32> // load
    "my.end"() : () -> ()
  }) {sym_name = "herd"} : (index) -> ()
  return
}"""):
        assert program.edges() == {"store>dma", "store>load", "dma>load"}
        assert program.producers("load") == {"store", "dma"}
        writes, _ = queries.through_memory(program.module, program.module.op(program.ids["load"]))
        assert program.names({op.id for op in writes}) == {"store", "dma"}
