"""What must hold for every graph, checked on random programs and on the corpus."""

import random
from dataclasses import replace

import pytest

from irviz.drawing.drawer import SideDrawer
from irviz.drawing.scope_layout import LayoutBuilder
from irviz.drawing.view import View
from irviz.errors import Cancelled
from irviz.graph.marks import Marks
from irviz.graph.nodes import MEMORY_SLOT
from irviz.graph.queries import through_memory
from irviz.graph.union import steps_to_unite
from irviz.inputs.opening import open_paths
from irviz.ir.history import KINDS, OP
from irviz.progress import Progress
from tests.pictures import geometry
from tests.pictures.buffer_programs import BufferProgram
from tests.pictures.programs import RandomProgram, random_trace, read, recorded
from tests.support import CASES, CORPUS, SAMPLES, corpus_files, needs_corpus


def assert_readable(builder, first, last, side):
    drawer = SideDrawer(builder.visibility.union, Marks(builder.trace, first, last), builder.view, side)
    placed_nodes, wires = geometry.page(builder.result(), drawer.shown)
    boxes = list(geometry.solid_boxes(placed_nodes, drawer.shown))
    labels = list(geometry.label_boxes(drawer.draw_band(placed_nodes, ())))
    assert geometry.overlaps(boxes) == []
    assert geometry.overlaps(labels) == []
    assert geometry.pierced(boxes + labels, [wire.curve for wire in wires]) == set()


def assert_faithful(builder, step):
    """Every op is drawn, and every operand is one chip, or one wire that really comes from its definition."""
    bit, module, visibility = builder.visibility.union.bit(step), builder.trace.at(step), builder.visibility
    placed_nodes, wires = geometry.page(builder.result(), bit)
    origin = geometry.wire_follower(placed_nodes, wires)
    drawn = {box.chip.op for placed in placed_nodes for box in placed.card.chips if box.chip.step_mask & bit}
    for node, card, x, y, _ in placed_nodes:
        drawn.add(node.id)
        for (_, mask, value), port_x in card.ports if node.kind == "argument" else ():
            assert not mask & bit or value in origin((x + port_x, y), value).outputs
        if node.kind in ("op", "frame", "opening"):
            operands = module.op(node.id).operands
            ports = [port for port in card.ports if port.input.step_mask & bit]
            chips = [box for box in card.chips if box.chip.step_mask & bit and box.chip.kind != "memory"]
            for (slot, _, value), port_x in ports:
                assert not 0 <= slot < MEMORY_SLOT or value == operands[slot]
                assert value in origin((x + port_x, y), value).outputs
            writes = {write.id for write in through_memory(module, module.op(node.id))[0]}
            if not (node.folds or node.more_writes):
                named = {box.chip.op for box in card.chips if box.chip.step_mask & bit and box not in chips}
                assert writes == named | {value for (slot, _, value), _ in ports if slot >= MEMORY_SLOT}
            ports = [port for port in ports if port.input.slot < MEMORY_SLOT]
            in_order = sorted((port for port in ports if port.input.slot >= 0), key=lambda port: port.x)
            assert [port.input.slot for port in in_order] == sorted({port.input.slot for port in in_order})
            assert node.folds or len(ports) + len(chips) == len(operands)
    for op in module.walk(module.op(builder.view.scope or module.root.id)):
        is_shown = op.parent and all(map(visibility.is_open, module.ancestors(op)))
        if is_shown and op.id not in drawn:
            # It is a constant in a list that is itself a chip.
            assert visibility.is_leaf_op(op) and all(
                map(visibility.is_leaf_op, module.users(op.results[0].id))
            )


@pytest.mark.parametrize("seed", range(15))
def test_random_steps_are_readable_and_faithful(seed):
    chance = random.Random(seed)
    trace, function = random_trace(seed, size=chance.choice([8, 20, 40]), steps=6)
    view = View(scope=chance.choice([0, function]), chips=seed % 3 > 0)
    steps = chance.choice([(0, 6), (3, 4), tuple(range(7))])
    builder = geometry.built(trace, steps, view)
    for step in (steps[0], steps[len(steps) // 2], steps[-1]):
        assert_readable(builder, step, step, "after")
        assert_faithful(builder, step)
    assert_readable(geometry.built(trace, steps, replace(view, merged=True)), *steps[:2], "both")


@pytest.mark.parametrize("seed", range(2))
def test_long_blocks_are_readable_and_faithful_across_their_bands(seed):
    trace, function = random_trace(seed, size=290, steps=32)
    builder = geometry.built(
        trace, steps_to_unite(trace, function, 9, 10), View(scope=function, chips=seed == 0)
    )
    assert len(builder.bands) > 3 and len(builder.steps) == 33
    assert_readable(builder, 9, 10, "after")
    for step in (0, 32):
        assert_faithful(builder, step)


@pytest.mark.parametrize("seed", range(2))
def test_a_layout_is_the_same_however_it_was_reached(seed):
    program = RandomProgram(seed, size=300)
    for number in range(70):
        program.step(edits=60 if number == 40 else 1)
    trace, view, builder, reused = program.trace, View(scope=program.function, chips=seed == 0), None, 0
    for first, last in [(0, 0), (1, 1), (1, 2), (33, 34), (64, 65), (66, 66), (66, 68), (67, 67), (3, 70)]:
        steps = steps_to_unite(trace, view.scope, first, last)
        earlier, builder = builder, geometry.built(trace, steps, view, builder)
        reused += len({*map(id, builder.bands)} & {*map(id, earlier.bands if earlier else ())})
        pictures = []
        for each in (builder, geometry.built(trace, steps, view)):
            drawer = SideDrawer(each.visibility.union, Marks(trace, first, last), view, "after")
            pictures.append(list(drawer.draw_band(*geometry.page(each.result(), drawer.shown))))
        assert pictures[0] == pictures[1]
    assert reused > 3


def test_a_layout_is_the_same_when_it_is_interrupted():
    class Impatient(Progress):
        checks = 0

        def check(self):
            self.checks += 1
            if self.checks == allowed:
                raise Cancelled

    trace, function = random_trace(0, size=300, steps=40)
    steps, view = steps_to_unite(trace, function, 35, 36), View(scope=function)
    builder = LayoutBuilder(trace, steps, view, Progress())
    for allowed in (1, 2, 3):
        with pytest.raises(Cancelled):
            builder.lay_out(allowed, Impatient())
    for index in reversed(range(len(builder.bands))):
        builder.lay_out(index, Progress())
    drawer = SideDrawer(builder.visibility.union, Marks(trace, 35, 36), view, "both")
    layouts = builder.result(), geometry.laid_out(trace, steps, view)
    pictures = [list(drawer.draw_band(*geometry.page(each, drawer.shown))) for each in layouts]
    assert pictures[0] == pictures[1]


def check_file(path):
    for trace in open_paths([str(path)]).traces:
        builder = geometry.built(trace, (0,), View())
        assert_readable(builder, 0, 0, "after")
        assert_faithful(builder, 0)


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.mlir")), ids=lambda path: path.name)
def test_samples_are_readable_and_faithful(path):
    check_file(path)


@pytest.mark.parametrize("seed", range(4))
def test_memory_edges_and_carried_values_are_readable_and_faithful(seed):
    texts = [BufferProgram(seed, size=60 if seed == 3 else 10).text]
    texts += [
        (CASES / name).read_text() for name in ("through-memory.mlir", "carried-values.mlir")[seed : seed + 1]
    ]
    for text in texts:
        builder = geometry.built(read(text), (0,), View(width=500 * (seed == 2)))
        assert_readable(builder, 0, 0, "after")
        assert_faithful(builder, 0)


def test_memory_edges_follow_the_steps_however_the_layout_was_reached():
    trace, view, builder = recorded(BufferProgram(5, size=16).text), View(), None
    assert len(trace.steps) > 20
    for steps in (tuple(range(17)), (16, 17), (17, 18), (3, len(trace.steps))):
        builder = geometry.built(trace, steps, view, builder)
        for step in {*steps[::4], steps[-1]}:
            assert_faithful(builder, step)


@needs_corpus
@pytest.mark.parametrize("name", corpus_files())
def test_corpus_is_readable_and_faithful(name):
    check_file(CORPUS / name)


@pytest.mark.parametrize("seed", range(2))
def test_bands_that_are_cut_by_ids_are_faithful_too(seed, monkeypatch):
    monkeypatch.setattr("irviz.graph.union.LARGE_MODULE", 100)
    trace, function = random_trace(seed, size=290, steps=32)
    builder = geometry.built(trace, steps_to_unite(trace, function, 9, 10), View(scope=function))
    assert len(builder.bands) > 3 and not builder.bands[-1].start.by_dataflow
    assert_readable(builder, 9, 10, "after")
    assert_faithful(builder, 32)


@pytest.mark.parametrize("seed", range(4))
def test_a_stored_outline_is_the_same_whichever_step_was_read_before(seed):
    trace, _ = random_trace(seed, size=60, steps=40)
    for step in random.Random(seed).sample(range(41), 41):
        starts = [entry // KINDS for entry in trace.history.outline(step) if entry % KINDS == OP]
        assert starts == [op.id for op in trace.at(step).walk()]
