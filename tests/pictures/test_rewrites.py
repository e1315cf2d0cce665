"""What must hold for every picture in the rewrite view, checked on random programs and on the corpus."""

import pytest

from irviz.drawing.captions import op_face
from irviz.drawing.context_picture import draw_graph
from irviz.drawing.rewrite_drawer import RewriteDrawer
from irviz.drawing.rewrite_hits import Hit, describe, places
from irviz.drawing.rewrite_picture import chosen_changes, draw_rewrite
from irviz.drawing.rewrite_sides import HEADING, arrange, lay_out_change
from irviz.drawing.shapes import Label, Line
from irviz.drawing.view import View
from irviz.engines.recording import record
from irviz.errors import Cancelled, UsageError
from irviz.export.figures import Figure, draw
from irviz.graph.differences import differences, dropped_attributes
from irviz.graph.rewrite import WHOLE, Change, find_rewrite
from irviz.inputs.opening import open_paths, open_text
from irviz.progress import Progress
from irviz.trace import Recipe
from tests.pictures import geometry
from tests.pictures.programs import (
    BUFFERIZE,
    FUSE,
    chains,
    named,
    random_trace,
    read,
    recorded,
    residual_model,
)
from tests.support import CORPUS, SAMPLES, needs_corpus


def drawn_ops(layout, module):
    """With all that is in a folded op that comes or goes."""
    items = [card.item for card in layout.cards if card.item and not card.is_frame]
    folded = [item.op for item in items if item.kind == "op" and item.role in WHOLE]
    return {id for id, _ in places(layout, module)} | {op.id for each in folded for op in module.walk(each)}


def assert_complete_and_readable(trace, first, last, view):
    rewrite = find_rewrite(trace, first, last)
    inserted, erased, modified, moved = trace.changes(first, last)
    unseen = [{*erased, *modified, *moved}, {*inserted, *modified, *moved} - rewrite.erased_later.keys()]
    for change in rewrite.changes:
        sides = lay_out_change(rewrite, change, view).sides
        for ids, side, module in zip(unseen, sides, (rewrite.before, rewrite.after), strict=True):
            ids -= drawn_ops(side, module)
            solid = [card for card in side.cards if not card.is_frame]
            assert geometry.overlaps([(c.x, c.y, c.x + c.width, c.y + c.height) for c in solid]) == []
        is_stacked, share, zooms = arrange(sides, 800, 500)
        for side, part, zoom in zip(sides, (share, 1 - share), zooms, strict=True):
            assert side.width * zoom <= 800 * (1 if is_stacked else part)
            assert side.height * zoom + HEADING <= 500 * (part if is_stacked else 1)
    assert unseen == [set(), set()], (first, last)


@pytest.mark.parametrize("seed", range(20, 26))
@pytest.mark.parametrize("view", [View(), View(rings=2, chips=False)], ids=["plain", "wide"])
def test_every_changed_op_of_a_random_program_is_drawn(seed, view):
    trace, _ = random_trace(seed, 30, 30)
    for span in (*((step, step + 1) for step in range(30)), (3, 9), (0, 30)):
        assert_complete_and_readable(trace, *span, view)


@needs_corpus
def test_every_changed_op_of_control_flow_is_drawn():
    count = 0
    for module in open_paths([str(CORPUS / "llvm/SCF/canonicalize.mlir")]).traces:
        trace = record(module, Recipe("canonicalize,convert-scf-to-cf,canonicalize"))
        for step in range(len(trace.steps)):
            assert_complete_and_readable(trace, step, step + 1, View())
            count += 1
    assert count > 200


def test_a_step_reads_as_few_records_in_a_large_model_as_in_a_small_one(monkeypatch):
    """Every layer folds an addition of the one shared zero."""

    def reads(layers):
        trace, calls = recorded(residual_model(layers)), []
        step = [each.number for each in trace.steps.summaries() if each.kind == "fold"][layers // 2]
        for query in ("op", "link"):
            ask = getattr(trace.history, query)
            monkeypatch.setattr(trace.history, query, lambda *key, ask=ask: calls.append(key) or ask(*key))
        rewrite = find_rewrite(trace, step - 1, step)
        lay_out_change(rewrite, rewrite.changes[0], View(rings=1))
        return len(calls)

    assert 0 < reads(400) <= reads(20)


def test_an_unused_call_that_is_later_inlined_is_not_dead():
    trace = recorded(
        """func.func @f(%m: memref<i32>, %x: i32) -> i32 {
          %r = func.call @g(%m, %x) : (memref<i32>, i32) -> i32
          %z = arith.subi %r, %r : i32
          return %z : i32
        }
        func.func private @g(%m: memref<i32>, %x: i32) -> i32 {
          %o = memref.atomic_rmw addi %x, %m[] : (i32, memref<i32>) -> i32
          return %o : i32
        }""",
        "func.func(canonicalize),inline",
    )
    assert "memref.atomic_rmw" in [op.name for op in trace.at(len(trace.steps)).walk()]
    roles = find_rewrite(trace, 0, 1).roles
    assert [role for id, role in roles.items() if trace.op_near(id, 1).name == "func.call"] == ["unused"]


def test_an_unused_op_whose_body_is_later_moved_out_is_not_dead():
    trace = recorded(
        """func.func @f(%m: memref<i32>, %x: i32) -> i32 {
          %r = scf.execute_region -> i32 {
            memref.store %x, %m[] : memref<i32>
            scf.yield %x : i32
          }
          %z = arith.subi %r, %r : i32
          return %z : i32
        }""",
        "canonicalize{top-down=false}",
    )
    region = next(op for op in trace.at(0).walk() if op.name == "scf.execute_region")
    assert trace.erased_at(region.id) > 1 and find_rewrite(trace, 0, 1).roles[region.id] == "unused"


def only_op(text):
    module = open_text(f'%x = "t.in"() : () -> f32\n%a = {text}', "t.mlir").traces[0].at(0)
    return module, list(module.walk())[-1]


@pytest.mark.parametrize(
    ("old", "new", "dropped"),
    [
        ('"a.add"(%x) <{fastmath = #arith.fastmath<nnan>}>', '"b.add"(%x)', ["fastmath"]),
        ('"a.add"(%x) <{fastmath = #arith.fastmath<none>}>', '"b.add"(%x)', []),
        ('"a.add"(%x) <{fastmath = #a.fastmath<nnan>}>', '"b.add"(%x) <{fastmathFlags = #b.f<nnan>}>', []),
        ('"a.masked"(%x) <{alignment = 64 : i64, axis = 1}>', '"a.load"(%x)', ["alignment"]),
        ('"t.a"(%x) {lowering_config = 3}', '"t.b"(%x)', ["lowering_config"]),
        ("t.a %x {lowering_config = #t.config<1>, axis = 1}", "t.b %x", ["lowering_config"]),
    ],
)
def test_what_another_kind_of_op_drops(old, new, dropped):
    (_, was), (_, now) = (only_op(f"{text} : (f32) -> f32") for text in (old, new))
    assert [each.name for each in dropped_attributes(was, [now], exact=False)] == dropped


@pytest.mark.parametrize(("flag", "names"), [("overflow<nsw>", ["k", "text"]), ("", ["k"])])
def test_one_difference_hides_no_other(flag, names):
    old, new = only_op(f"t.add %x {flag} {{k = 1}} : f32"), only_op("t.add %x {k = 2} : f32")
    assert [each.name for each in differences(*old, *new)] == names


def test_another_operands_type_and_spacing_are_no_change_of_text():
    head = "func.func @f(%a: tensor<?x?xi32>, %b: tensor<?x2xi32>) {"
    texts = "t.use %a: tensor<?x?xi32>", "t.use %b : tensor<?x2xi32>"
    modules = [open_text(f"{head}\n  {text}\n}}", "a.mlir").traces[0].at(0) for text in texts]
    old, new = ((module, next(op for op in module.walk() if op.name == "t.use")) for module in modules)
    assert [each.kind for each in differences(*old, *new)] == ["operand"]


def items(side, name):
    found = (card.item for card in side.cards if card.item and card.item.kind == "op")
    return [item for item in found if item.op.name == name]


@pytest.mark.parametrize("pipeline", [FUSE, f"{FUSE},{BUFFERIZE}"], ids=["fused", "then bufferized"])
@pytest.mark.parametrize("length", [5, 20])
def test_a_span_shows_each_op_with_what_it_became(pipeline, length):
    trace = recorded(chains(4, length), pipeline)
    rewrite = find_rewrite(trace, 0, len(trace.steps))
    fused = [op.id for op in rewrite.after.walk() if op.name == "linalg.generic"]
    assert len(fused) == 4
    for chain, heir in enumerate(fused):
        for link in range(length):
            change = rewrite.changes[rewrite.change_of[named(trace, f"%c{chain}_{link}")]]
            before, after = lay_out_change(rewrite, change, View()).sides
            assert [item.id for item in items(after, "linalg.generic")] == [heir]
            assert {item.results[0].name[:3] for item in items(before, "linalg.generic")} == {f"%c{chain}"}
            assert "→" in rewrite.title(change)
            assert rewrite.title(change).endswith("(part)") == (heir not in change.ops)


def test_a_ring_brings_in_a_changed_neighbour_on_both_sides():
    trace = recorded(chains(1, 7), BUFFERIZE)
    rewrite = find_rewrite(trace, 0, 1)
    change = rewrite.changes[rewrite.change_of[named(trace, "%c0_3")]]
    for rings in range(3):
        before, after = lay_out_change(rewrite, change, View(rings=rings)).sides
        old, new = ({item.op.location for item in items(side, "linalg.generic")} for side in (before, after))
        assert old == new and len(old) >= 1 + 2 * rings


def test_a_wired_value_is_marked_if_it_has_more_users():
    trace = recorded(chains(1, 7), BUFFERIZE)
    rewrite = find_rewrite(trace, 0, 1)
    change = rewrite.changes[rewrite.change_of[named(trace, "%c0_3")]]
    _, after = lay_out_change(rewrite, change, View()).sides
    (buffer,) = items(after, "memref.alloc")
    assert sorted(link.kind for link in after.links if link.value == buffer.results[0].id) == ["stub", "use"]


def test_a_change_has_the_same_number_within_a_function():
    trace = recorded(chains(1, 6) + chains(1, 6, "g"), BUFFERIZE)
    rewrite, scope = find_rewrite(trace, 0, 1), named(trace, "@g")
    chosen = chosen_changes(rewrite, scope, None)
    assert len(chosen) == 7 < max(chosen) and all(
        rewrite.changes[number - 1] == each for number, each in chosen.items()
    )
    with pytest.raises(UsageError, match="no change 3 in that function"):
        chosen_changes(rewrite, scope, range(3, 4))


def test_a_producer_in_another_change_is_not_marked_but_names_that_change():
    trace = recorded(chains(1, 7), BUFFERIZE)
    rewrite = find_rewrite(trace, 0, 1)
    number, previous = (rewrite.change_of[named(trace, name)] for name in ("%c0_3", "%c0_2"))
    for side in lay_out_change(rewrite, rewrite.changes[number], View()).sides:
        (item,) = [card.item for card in side.cards if card.item.kind == "value"]
        assert (item.role, item.remarks) == (None, [f"see change {previous + 1}"])


def words(side):
    shapes = RewriteDrawer(View()).draw(side)
    return "".join(shape.text for shape in shapes if isinstance(shape, Label))


def test_a_fused_card_and_its_tooltip_name_every_op_of_the_body():
    trace = recorded(chains(1, 12), FUSE)
    rewrite = find_rewrite(trace, 0, len(trace.steps))
    shown = lay_out_change(rewrite, rewrite.changes[0], View())
    (card,) = [card for card in shown.sides[1].cards if card.item.role == "added"]
    body = "2 exp, 2 sin, 2 cos, 2 tanh, 2 log, 2 sqrt"
    assert " ".join(card.face.notes) == body
    assert body in describe(shown.excerpt, rewrite.after, Hit(card.item.id, 0, card)).splitlines()


def trace_between(tmp_path, old, new):
    paths = [tmp_path / "old.mlir", tmp_path / "new.mlir"]
    for path, text in zip(paths, (old, new), strict=True):
        path.write_text(text)
    return open_paths([*map(str, paths)]).traces[0]


def difference_of(tmp_path, old, new):
    """The only change between two texts."""
    rewrite = find_rewrite(trace_between(tmp_path, old, new), 0, 1)
    (change,) = rewrite.changes
    return lay_out_change(rewrite, change, View())


def test_captured_values_do_not_look_like_operands(tmp_path):
    text = """func.func @f(%x: f32, %y: f32) {{
      %one = arith.constant 1.0 : f32
      %two = arith.constant 2.0 : f32
      "t.holder"(%x, %one) ({{ "t.use"(%y, %two) : (f32, f32) -> () }}) {{a = {}}} : (f32, f32) -> () loc("h")
      return
    }}"""
    shown = difference_of(tmp_path, text.format(1), text.format(2))
    after = shown.sides[1]
    (card,) = [card for card in after.cards if card.item.kind == "op"]
    assert {each.chip.text: 0 < each.y < card.height for each in card.chips} == {"1.0": False, "2.0": True}
    wires = {link.ends[0].results[0].name: link.kind for link in after.links}
    assert wires == {"%x": "use", "%y": "capture"} and "captures" in words(after)
    trace = shown.excerpt.rewrite.trace
    assert "captured" in [getattr(each, "text", "") for each in draw_rewrite(trace, 0, 1, View()).shapes]
    in_context = draw_graph(trace, 1, View(folded=frozenset([card.item.id]))).shapes
    assert "captures" in [getattr(each, "text", "") for each in in_context]
    assert sum(isinstance(each, Line) and each.dashed for each in in_context) == 1


@pytest.mark.parametrize(
    ("old", "new", "seen"),
    [
        ("[1 : i32, 2 : i32]", "[1 : i8, 3 : i32]", "1 : i8"),
        (f'"{"a" * 3000}old"', f'"{"a" * 3000}new"', "aanew"),
        (
            "(tensor<1x224x224x3xf32>) -> tensor<9xf32>",
            "(memref<1x224x224x3xf32>) -> memref<9xf32>",
            "ref<9xf32>",
        ),
    ],
    ids=["an item's type", "a late difference", "two differences"],
)
def test_old_beside_new_keeps_the_difference(tmp_path, old, new, seen):
    text = '"t.op"() {{a = {}}} : () -> () loc("op")'
    assert seen in words(difference_of(tmp_path, text.format(old), text.format(new)).sides[1]).replace(
        "  ", ""
    )


def test_a_cast_of_only_the_layout_says_so():
    module = read(
        "func.func @f(%m: memref<4xf32>) {\n"
        "%a = memref.cast %m : memref<4xf32> to memref<4xf32, strided<[?]>>\n"
        "%b = memref.cast %a : memref<4xf32, strided<[?]>> to memref<4xf32>\nreturn\n}"
    ).at(0)
    there, back = (op_face(module, op, False) for op in module.walk() if op.name == "memref.cast")
    assert (there.results, back.notes) == ((("%a", "memref 4 f32 strides [?]"),), ("drops strides [?]",))


def test_a_changed_op_is_drawn_however_deep_it_lies(tmp_path):
    opening = '"t.nest"() ({\n' * 12
    closing = "".join(f'}}) {{a = N}} : () -> () loc("n{depth}")\n' for depth in range(12))
    text = f'{opening}"t.op"() {{a = N}} : () -> () loc("op")\n{closing}'
    trace = trace_between(tmp_path, text.replace("N", "1"), text.replace("N", "2"))
    assert len(trace.step(1).changes.modified) >= 12
    assert_complete_and_readable(trace, 0, 1, View())


def test_the_changes_in_a_large_new_loop_are_placed_in_it(tmp_path):
    body = "".join(f"%v{n + 1} = arith.addi %v{n}, %v0 : index\n" for n in range(100))
    text = "func.func @f(%n: index) {{\n{}return\n}}"
    trace = trace_between(
        tmp_path, text.format(""), text.format(f"scf.for %v0 = %n to %n step %n {{\n{body}}}\n")
    )
    rewrite = find_rewrite(trace, 0, 1)
    places = {lay_out_change(rewrite, change, View()).crumbs[-1][0] for change in rewrite.changes}
    assert places & set(trace.step(1).changes.inserted)


def test_an_export_of_many_changes_can_be_cancelled_between_them():
    class StopsAtAChange(Progress):
        def checking(self, items):
            for item in super().checking(items):
                if isinstance(item, tuple) and isinstance(item[-1], Change):
                    self.cancel()
                yield item

    trace = recorded(chains(1, 7), BUFFERIZE)
    with pytest.raises(Cancelled):
        draw(Figure(trace, 0, 1, View()), StopsAtAChange())


def test_a_lowered_loop_reads_large_with_its_blocks_in_two_columns():
    trace = record(open_paths([str(SAMPLES / "loops.mlir")]).traces[0], Recipe("convert-scf-to-cf"))
    rewrite = find_rewrite(trace, 0, 1)
    sides = lay_out_change(rewrite, rewrite.changes[0], View()).sides
    assert min(arrange(sides, 830, 510).zooms) >= 0.7
    plates = [(c.x, c.y, c.x + c.width, c.y + c.height) for c in sides[1].cards if c.item is None]
    assert len(plates) == 4 and geometry.overlaps(plates) == []
    assert sum(link.kind == "jump" for link in sides[1].links) == 4
