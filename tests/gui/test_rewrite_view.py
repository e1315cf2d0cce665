"""A step as a rule, in a window of 1366×768."""

import random
from itertools import chain

import pytest
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtTest import QTest

from irviz.drawing.rewrite_drawer import RewriteDrawer
from irviz.drawing.shapes import Label
from irviz.export.figures import draw
from irviz.gui.dialogs.export import ExportDialog
from irviz.trace import Recipe
from tests.gui.driving import op_named, press, settle, wait_for_step
from tests.pictures.programs import BUFFERIZE, chains, named
from tests.support import CORPUS, SAMPLES, needs_corpus

LEFT = Qt.MouseButton.LeftButton
LEAST_ZOOM = 1 / 3
"""With the lower panes open, the graph has little room."""

FUSION = """\
func.func @f(%x: tensor<2x3x4xf32>) -> (tensor<24xf32>, tensor<6x4xf32>) {
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<2x3x4xf32> into tensor<6x4xf32>
  %flat = tensor.collapse_shape %rows [[0, 1]] {my.note = 7 : i32} : tensor<6x4xf32> into tensor<24xf32>
  return %flat, %rows : tensor<24xf32>, tensor<6x4xf32>
}
"""


def duplicates(count):
    """Each `%b` repeats an `%a`, and has a user of its own."""
    lines = [
        f"%a{n} = arith.addi %x{n}, %x{n} : i32\n%b{n} = arith.addi %x{n}, %x{n} : i32\n"
        f"%x{n + 1} = arith.muli %a{n}, %b{n} : i32\n"
        for n in range(count)
    ]
    return f"func.func @f(%x0: i32) -> i32 {{\n{''.join(lines)}return %x{count} : i32\n}}\n"


@pytest.fixture
def open_pair(window, qtbot, tmp_path):
    """Opens two texts as a before and an after."""

    def open_pair(*texts):
        paths = [tmp_path / name for name in ("old.mlir", "new.mlir")]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        window.open_paths([*map(str, paths)])
        settle(qtbot, window)
        window.tab.session.go_to(1)
        settle(qtbot, window)
        return window.tab

    return open_pair


def words(tab):
    """All the text of the before, and of the after."""
    drawer = RewriteDrawer(tab.session.view)
    sides = (drawer.draw(panel.layout) for panel in tab.graph.rewrite.panels)
    return ["|".join(shape.text for shape in side if isinstance(shape, Label)) for side in sides]


def cards(tab, side):
    items = (card.item for card in tab.graph.rewrite.panels[side].layout.cards if card.item)
    return [(item.op.name, item.role) for item in items if item.kind == "op"]


def place_of(tab, side, test, down=8):
    """A point near the top right of the only card that passes the test."""
    panel = tab.graph.rewrite.panels[side]
    (card,) = [card for card in panel.layout.cards if card.item and test(card.item)]
    return panel.to_screen(QRectF(card.x + card.width - 16, card.y + down, 0, 0)).topLeft().toPoint()


def assert_every_changed_op_is_seen(qtbot, window, step):
    """Goes through the step's changes by key. Returns the smallest zoom that it met."""
    tab = window.tab
    tab.session.go_to(step)
    graph, trace = tab.graph, tab.session.trace
    qtbot.waitUntil(lambda: graph.settled, timeout=60_000)
    inserted, erased, modified, moved = trace.step(step).changes
    unseen = {"Before": {*erased, *modified, *moved}, "After": {*inserted, *modified, *moved}}
    zooms = []
    press(*"[" * graph.loader.index)  # it starts in the function on show
    for index in range(graph.loader.count):
        assert graph.loader.index == index
        window.layout().activate()
        qtbot.wait(0)
        viewport = QRectF(graph.rewrite.visibleRegion().boundingRect())
        rewrite = graph.loader.rewrite
        for panel in graph.rewrite.panels:
            zooms.append(panel.zoom)
            area = panel.area & viewport
            seen = {id for id, box in panel.places() if area.contains(panel.to_screen(box))}
            assert seen == {id for id, _ in panel.places()}, (step, index)
            items = [card.item for card in panel.layout.cards if card.item and not card.is_frame]
            folded = [
                item.op for item in items if item.kind == "op" and item.role in ("added", "erased", "dead")
            ]
            unseen[panel.name] -= {*seen, *(op.id for op in chain(*map(panel.module.walk, folded)))}
        press("]")
    unseen["After"] -= rewrite.erased_later.keys()  # what the step left dead is shown in the before
    assert unseen == {"Before": set(), "After": set()}, (step, trace.caption(step))
    return min(zooms)


@pytest.mark.parametrize("sample", sorted(path.stem for path in SAMPLES.glob("*.mlir")))
def test_every_changed_op_of_every_step_is_on_screen(open_tab, window, qtbot, sample):
    tab, count = open_tab(sample), 0
    assert (window.width(), window.height()) == (1366, 768)
    for module in range(len(tab.session.document.traces)):
        tab.pipeline_runs.show_module(module)
        settle(qtbot, window)
        for step in range(1, len(tab.session.trace.steps) + 1):
            count += 1
            assert assert_every_changed_op_is_seen(qtbot, window, step) >= LEAST_ZOOM
    assert count


@needs_corpus
@pytest.mark.parametrize(
    ("model", "pipeline"),
    [
        (
            "imex/Models/Resnet-50/resnet-50-linalg.mlir",
            "canonicalize,cse,linalg-generalize-named-ops,linalg-fuse-elementwise-ops,"
            "one-shot-bufferize{bufferize-function-boundaries},convert-linalg-to-loops",
        ),
        ("buddy-mlir/BuddyLlama/llama_annotation.mlir", "canonicalize,cse"),
        ("sdxl-scripts/sdxl_fp16_unet.mlir", "torch-decompose-complex-ops"),
    ],
    ids=["resnet", "llama", "sdxl"],
)
def test_every_changed_op_of_a_models_steps_is_on_screen(open_tab, window, qtbot, model, pipeline):
    """One step of each pattern, and 40 more by chance. One of over 10,000 ops would take minutes."""
    trace = open_tab(CORPUS / model, recipe=Recipe(pipeline)).session.trace
    assert len(trace.steps) > 500 and not trace.error
    steps = [each for each in trace.steps.summaries() if sum(each.counts) <= 10_000]
    random.Random(1).shuffle(steps)
    for step in sorted(
        {each.number for each in (*steps[:40], *{each.caption: each for each in steps}.values())}
    ):
        assert_every_changed_op_is_seen(qtbot, window, step)


def test_a_fusion_does_not_look_like_a_copy(open_tab):
    tab = open_tab("pack", step=1)
    assert cards(tab, 0) == [("linalg.pack", "dead"), ("linalg.transpose", "erased")]
    assert cards(tab, 1) == [("linalg.pack", "added")]
    before, after = words(tab)
    assert "left dead, erased at step 3" in before
    assert all("%weights|48×128 f32" in side and "return" in side for side in (before, after))
    assert tab.graph.legend.accessibleDescription() == "+ added − erased × dead, erased later matched"


def test_a_ring_adds_neighbours_and_marks_the_dead_that_are_still_there(open_tab):
    tab = open_tab("concat", step=1)
    assert cards(tab, 1) == [("tosa.concat", "added")]
    press("E")
    assert [role for _, role in cards(tab, 1)].count("dead") == 1
    assert "dead, erased at step 2" in words(tab)[1]
    assert ("func.return", None) in cards(tab, 1)
    press("Shift+E")
    assert cards(tab, 1) == [("tosa.concat", "added")]


def test_each_ring_reaches_further_at_this_step_and_the_next(open_tab, window, qtbot):
    tab = open_tab("transformer", step=24)
    counts = []
    for _ in range(3):
        counts.append(len(cards(tab, 1)))
        press("E")
        settle(qtbot, window)
    assert counts[0] < counts[1] < counts[2]
    press("Right")
    settle(qtbot, window)
    assert tab.graph.rewrite.panels[1].module.step == tab.session.step > 24
    assert len(cards(tab, 1)) > counts[1]


def test_a_producer_with_other_users_stays_and_a_dropped_attribute_shows(open_tab):
    tab = open_tab(FUSION, step=1)
    name = "tensor.collapse_shape"
    assert cards(tab, 0) == [(name, None), (name, "erased")]
    assert cards(tab, 1) == [(name, None), (name, "added")]
    assert "stays: it has other users" in words(tab)[1]
    assert "drops my.note| 7" in words(tab)[1]


def test_a_flag_that_another_kind_of_op_loses_shows(open_tab):
    tab = open_tab(
        "func.func @f(%x: i32, %y: i32) -> i32 {\n%c = arith.constant -1 : i32\n"
        "%n = arith.muli %y, %c : i32\n"
        "%s = arith.addi %x, %n overflow<nsw> : i32\nreturn %s : i32\n}",
        step=1,
    )
    assert cards(tab, 1) == [("arith.subi", "added")]
    assert "overflowFlags |nsw| → |none" in words(tab)[1]


def test_an_op_that_is_never_erased_is_not_called_dead(open_pair):
    text = 'func.func @f(%x: i32) -> i32 {{\n%y = "t.read"(%x) : (i32) -> i32\nreturn {} : i32\n}}'
    tab = open_pair(text.format("%y"), text.format("%x"))
    assert ("t.read", "unused") in cards(tab, 1)
    assert "dead" not in "".join(words(tab))


def test_a_changed_op_shows_old_beside_new(open_pair):
    text = 'func.func @f(%x: i32, %y: i32) {{\n%r = "t.op"({}) {{{}}} : (i32) -> {} loc("op")\nreturn\n}}'
    tab = open_pair(text.format("%x", "a = 1, gone", "f32"), text.format("%y", "a = 2, b = 3", "f16"))
    after = words(tab)[1]
    for row in ("a |1| → |2", "drops gone", "adds b| 3", "%r |f32| → |f16", "operand 0 |%x| → |%y"):
        assert row in after


def test_a_card_that_is_cut_short_opens(open_pair):
    text = 'func.func @f() {{\n"t.op"() {{{}}} : () -> () loc("op")\nreturn\n}}'
    tab = open_pair(*(text.format(", ".join(f"a{n} = {value}" for n in range(9))) for value in (1, 2)))
    assert "and 4 more" in words(tab)[1]
    QTest.mouseDClick(tab.graph.rewrite, LEFT, pos=place_of(tab, 1, lambda item: item.kind == "op"))
    wait_for_step()
    assert words(tab)[1].count("|1| → |2") == 9


def test_hovering_lights_the_counterpart(open_tab):
    tab = open_tab("concat", step=1)
    canvas, step = tab.graph.rewrite, tab.session.trace.step(1)
    (new,), plain = step.changes.inserted, canvas.grab(canvas.panels[1].area.toRect()).toImage()
    QTest.mouseMove(canvas, place_of(tab, 0, lambda item: item.role == "erased"))
    assert canvas.lit == {step.root, new}
    assert canvas.grab(canvas.panels[1].area.toRect()).toImage() != plain
    QTest.mouseMove(canvas, place_of(tab, 1, lambda item: item.role == "added", down=28))
    assert canvas.lit == set(*step.replaced)
    QTest.mouseMove(canvas, (canvas.panels[0].area.topLeft() + QPointF(2, 2)).toPoint())
    assert canvas.grab(canvas.panels[1].area.toRect()).toImage() == plain


def test_the_mouse_selects_and_drags_one_side_and_the_keys_follow_wires(open_tab):
    tab = open_tab("pack", step=1)
    canvas = tab.graph.rewrite
    old, new = (place_of(tab, side, lambda item: item.role in ("dead", "added")) for side in (0, 1))
    QTest.mouseClick(canvas, LEFT, pos=old)
    assert tab.session.selection == op_named(tab, "%tiles").id
    assert "step 3 erases it" in canvas.tooltip_at(QPointF(old))
    press("Down")
    assert tab.session.selection == tab.session.trace.step(1).root
    QTest.mousePress(canvas, LEFT, pos=old)
    QTest.mouseMove(canvas, old + QPoint(20, 15))
    QTest.mouseRelease(canvas, LEFT, pos=old + QPoint(20, 15))
    moved = [place_of(tab, side, lambda item: item.role in ("dead", "added")) for side in (0, 1)]
    assert moved == [old + QPoint(20, 15), new]
    assert tab.session.selection == tab.session.trace.step(1).root


def test_a_wide_change_is_stacked_and_a_tall_one_is_side_by_side(open_tab, window):
    tab = open_tab("matmuls", step=1)
    for size, is_stacked in (((1100, 1000), True), ((1900, 600), False)):
        window.resize(*size)
        QTest.qWait(0)
        before, after = tab.graph.rewrite.panels
        assert (after.frame.top() >= before.frame.bottom()) == is_stacked


def test_a_key_switches_the_view_and_the_choice_lasts(open_tab, window, qtbot):
    tab = open_tab("concat")
    assert tab.graph.context.isVisible() and not tab.graph.bar.rewrite.isEnabled()
    press("Right")
    assert tab.graph.rewrite.hasFocus()
    press("R", "Right")
    assert tab.graph.context.hasFocus() and tab.graph.bar.context.isChecked()
    QTest.mouseClick(tab.graph.bar.rewrite, LEFT)
    assert tab.graph.rewrite.hasFocus()
    wait_for_step()
    assert tab.graph.loader.rewrite.last == tab.session.step


def test_the_buttons_zoom_fit_and_export(open_tab, window, qtbot):
    tab = open_tab("pack", step=1)
    bar, fitted = tab.graph.bar, tab.graph.rewrite.panels[0].zoom
    for button, direction in ((bar.zoom_in, 1), (bar.fit, 0), (bar.zoom_out, -1)):
        QTest.mouseClick(button, LEFT)
        assert tab.graph.rewrite.panels[0].zoom == pytest.approx(fitted * 1.25**direction)
    QTest.mouseClick(bar.export, LEFT)
    dialog = tab.findChild(ExportDialog)
    assert [figure.is_rewrite for figure in dialog.form.choice().figures()] == [True]
    dialog.reject()
    settle(qtbot, window)


def test_the_breadcrumb_names_the_ops_around_the_change(open_tab):
    tab = open_tab(
        "func.func @main(%n: index, %m: memref<?xindex>) {\nscf.for %i = %n to %n step %n {\n"
        "%a = arith.addi %i, %i : index\n%b = arith.addi %i, %i : index\n"
        "memref.store %a, %m[%b] : memref<?xindex>\n}\nreturn\n}",
        recipe=Recipe("cse"),
        step=1,
    )
    buttons = [each for each in tab.graph.bar.breadcrumb.buttons if each.isVisible()]
    assert [each.text() for each in buttons] == ["@main", "scf.for %i"]
    QTest.mouseClick(buttons[1], LEFT)
    assert tab.session.ir.op(tab.session.selection).name == "scf.for"


def test_untouched_loops_around_a_change_share_one_frame(open_pair):
    loops = "".join(f"scf.for %i{n} = %n to %n step %n {{\n" for n in range(12))
    moving = '%y = "t.moves"(%n) : (index) -> index loc("y")\n'
    text = f'func.func @f(%n: index) {{\nOUT{loops}IN"t.use"(%y) : (index) -> ()\n{"}" * 12}\nreturn\n}}'
    tab = open_pair(
        text.replace("OUT", "").replace("IN", moving), text.replace("OUT", moving).replace("IN", "")
    )
    assert [name for name, _ in cards(tab, 0)] == ["scf.for", "t.moves"]
    assert "11 levels down, in scf.for" in words(tab)[0]


def test_a_large_step_is_a_list_of_changes_that_each_show_one_place(open_tab, window, qtbot):
    tab = open_tab(duplicates(200), recipe=Recipe("cse"), step=1)
    changes = tab.graph.changes
    assert changes.isVisible() and changes.position.text() == "Change 1 of 200"
    press("]", "]", "[")
    QTest.mouseClick(changes.next, LEFT)
    wait_for_step()
    assert changes.rows.currentIndex().data() == "%b2: addi replaced"
    before, after = words(tab)
    assert all(name in before for name in ("%a2|", "%b2|", "%x3"))
    assert "%a2|" in after and "%x3" in after and "%b" not in after
    tab.session.select(op_named(tab, "%x150").id)
    wait_for_step()
    assert changes.position.text() == "Change 150 of 200"
    tab.session.select(0)
    assert_every_changed_op_is_seen(qtbot, window, 1)


def test_a_large_step_opens_in_the_function_on_show_and_exports_the_change_on_screen(open_tab, window, qtbot):
    tab = open_tab(chains(1, 6) + chains(1, 9, "g"), recipe=Recipe(BUFFERIZE), step=0)
    tab.session.change_view(scope=named(tab.session.trace, "@g"))
    tab.session.go_to(1)
    settle(qtbot, window)
    loader = tab.graph.loader
    assert loader.rewrite.title(loader.shown.excerpt.change) == "@g: func modified"
    for index in (loader.index + 2, 1):
        loader.go_to(index)
        settle(qtbot, window)
        QTest.mouseClick(tab.graph.bar.export, LEFT)
        dialog = next(each for each in tab.findChildren(ExportDialog) if each.isVisible())
        (figure,) = dialog.form.choice().figures()
        (line,) = [
            each.text for each in draw(figure).shapes if getattr(each, "text", "").startswith("change ")
        ]
        assert line.startswith(tab.graph.changes.position.text().lower())
        assert line.endswith(tab.graph.changes.rows.currentIndex().data())
        dialog.reject()
        settle(qtbot, window)


def test_many_users_share_a_card_that_opens_them_in_context(open_tab):
    uses = "".join(f'"t.use{n}"(%y) : (i32) -> ()\n' for n in range(70))
    tab = open_tab(f"func.func @f(%x: i32) {{\n%y = arith.andi %x, %x : i32\n{uses}return\n}}", step=1)
    assert all("70 users" in side for side in words(tab))
    QTest.mouseDClick(tab.graph.rewrite, LEFT, pos=place_of(tab, 1, lambda item: item.kind == "users"))
    assert tab.graph.context.isVisible()
    assert tab.session.highlighted == set(tab.session.changes.modified)


def test_unused_constants_share_a_card_that_opens(open_pair):
    spare = "".join(f"%c{n} = arith.constant {n} : i32\n" for n in range(5))
    text = 'func.func @f() {{\n{}"t.{}"() : () -> ()\nreturn\n}}'
    tab = open_pair(text.format("", "old"), text.format(spare, "new"))
    assert "5 unused ops" in words(tab)[1] and "%c3" not in words(tab)[1]
    QTest.mouseDClick(tab.graph.rewrite, LEFT, pos=place_of(tab, 1, lambda item: item.members))
    wait_for_step()
    assert cards(tab, 1).count(("arith.constant", "added")) == 5


def test_an_op_outside_the_rewrite_is_shown_in_context_until_the_next_step(open_tab):
    tab = open_tab("transformer", step=24)
    tab.session.select(next(op.id for op in tab.session.ir.walk() if op.name == "linalg.softmax"))
    assert tab.graph.context.isVisible()
    press("Right")
    assert tab.graph.rewrite.isVisible()


@pytest.fixture
def adding_zero(open_tab):
    """At step 1. Step n folds `%a{n}`, which adds zero to `%x{n}`."""
    lines = (
        f"%a{n} = arith.addi %x{n}, %z : i32\n%x{n + 1} = arith.muli %a{n}, %a{n} : i32\n"
        for n in range(1, 31)
    )
    body = f"%z = arith.constant 0 : i32\n{''.join(lines)}return %x31 : i32\n"
    text = f"func.func @f(%x1: i32) -> i32 {{\n{body}}}\n"
    return open_tab(text, recipe=Recipe("canonicalize"), step=1)


def test_an_op_that_is_chosen_with_a_step_is_looked_for_in_that_steps_picture(adding_zero, window, qtbot):
    tab = adding_zero
    op = named(tab.session.trace, "%x20")
    for step, is_in_rewrite in ((20, True), (5, False)):
        tab.session.go_to(step)
        tab.session.select(op)
        settle(qtbot, window)
        assert tab.graph.shows_rewrite == is_in_rewrite
        assert op in [each.op.id for _, each in tab.text.in_sight() if each.op]


def test_quick_steps_do_not_blank_the_picture_unless_it_falls_far_behind(adding_zero, window, qtbot):
    tab = adding_zero
    for step in (2, 3):
        tab.session.go_to(step)
        assert tab.graph.rewrite.shown.excerpt.rewrite.last == 1
    for step in range(4, 10):
        tab.session.go_to(step)
    assert tab.graph.rewrite.shown is None and tab.graph.rewrite.accessibleDescription() == ""
    settle(qtbot, window)
    assert tab.graph.rewrite.shown.excerpt.rewrite.last == 9


def seen_in_context(tab):
    """The ops whose nodes are wholly in view, before and after."""
    for viewport, step in zip(tab.graph.context.viewports, tab.session.span, strict=True):
        scene, area = tab.graph.context.loader.scene, tab.graph.context.camera_of(viewport).area
        spots = scene.spots_in(area, scene.layout.visibility.union.bit(step))
        yield {spot.placed.node.id for spot in spots if area.holds(scene.area_of(spot))}


def test_in_context_the_camera_goes_from_change_to_change(open_tab, window, qtbot):
    tab = open_tab(duplicates(60), recipe=Recipe("cse"), step=1)
    press("]")
    press("R")
    for index in range(1, 60, 7):
        settle(qtbot, window)
        assert not tab.graph.shows_rewrite and tab.graph.changes.isVisible()
        change = tab.graph.loader.rewrite.changes[index]
        before, after = seen_in_context(tab)
        assert tab.graph.loader.index == index and before >= set(change.ops) and after >= set(change.users)
        for _ in range(7):
            press("]")


def test_in_context_a_large_rule_is_wholly_in_view(open_tab, window, qtbot):
    tab = open_tab("tosa-to-linalg", module=2, step=1)
    press("Ctrl+J")
    press("R")
    settle(qtbot, window)
    module = tab.session.trace.at(1)
    made = {id for id in tab.session.changes.inserted if module.op(id).name in ("scf.if", "tensor.dim")}
    assert made and made <= list(seen_in_context(tab))[1]
