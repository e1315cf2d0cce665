"""The inspector's diagrams of chains, of several steps together, and of broadcasts."""

from irviz.cli import main
from irviz.drawing.shapes import Label
from irviz.gui.state.opening import Start
from tests.gui.driving import settle
from tests.support import SAMPLES


def shown(qtbot, tab, title):
    """The text of the diagram with this title, once it is there."""
    panel = tab.inspector.tensors
    qtbot.waitUntil(lambda: title in [each.title for each in panel.drawings])
    [drawing] = (each for each in panel.drawings if each.title == title)
    return " ".join(shape.text for shape in drawing.shapes if isinstance(shape, Label))


def select(tab, name):
    tab.session.select(next(op.id for op in tab.session.trace.at(0).walk() if op.name == name))


def part(sample, number):
    first, *others = (SAMPLES / sample).read_text().split("// -----")
    return first.splitlines()[0] + others[number - 2]


def test_compared_steps_show_the_whole_chain(open_tab, qtbot):
    tab = open_tab(part("pack.mlir", 4))
    tab.session.go_to(len(tab.session.trace.steps), 0)
    text = shown(qtbot, tab, "Layout in these steps")
    assert "3 ops" in text and "Same layout" in text


def test_a_comparisons_diagrams_name_its_sides(window, qtbot, tmp_path):
    (tmp_path / "in.mlir").write_text(part("pack.mlir", 4))
    old, new = (str(tmp_path / name) for name in ("old.irtrace", "new.irtrace"))
    assert not main(["steps", f"{tmp_path}/in.mlir", "-p", "cse", "-o", old])
    assert not main(["steps", f"{tmp_path}/in.mlir", "-o", new])
    window.open_paths([old, new])
    settle(qtbot, window)
    text = shown(qtbot, window.tab, "Layout in the two results")
    assert "− old.irtrace" in text and "+ new.irtrace" in text


def test_two_saved_traces_open_at_the_module_or_function_that_is_named(window, qtbot, tmp_path):
    old, new = (str(tmp_path / name) for name in ("old.irtrace", "new.irtrace"))
    body = "(%a: i32) -> i32 { %r = arith.subi %a, %a : i32 return %r : i32 }"
    (tmp_path / "in.mlir").write_text("\n// -----\n".join(f"func.func @{name}{body}" for name in "fgh"))
    for path, pipeline in ((old, "cse"), (new, "canonicalize")):
        assert not main(["steps", f"{tmp_path}/in.mlir", "-p", pipeline, "-o", path])
    for start, numbers in ((None, [1, 2, 3]), (Start(module=2), [2]), (Start(function="h"), [3])):
        window.open_paths([old, new], start)
        settle(qtbot, window)
        assert [number for number, _ in window.tab.session.document.shown] == numbers


def test_an_op_shows_its_chain_and_why_it_stays(open_tab, qtbot):
    tab = open_tab(part("pack.mlir", 6))
    select(tab, "linalg.pack")
    assert "a tile dimension was transposed" in shown(qtbot, tab, "Chain")


def test_a_lowered_broadcast_is_shown_before_and_after(open_tab, qtbot):
    tab = open_tab(part("tosa-to-linalg.mlir", 2))
    tab.session.go_to(1)
    select(tab, "tosa.add")
    assert "%bias[d0 or 0, 0]" in shown(qtbot, tab, "Broadcast")
    assert "linalg.generic" in shown(qtbot, tab, "Broadcast in this step")
