from tests.gui.driving import FOLDING, op_named, press, settle
from tests.pictures.test_layers import BLOCK, model


def titles(tab):
    layout = tab.graph.context.loader.scene.layout
    placed_nodes = (placed for band in layout.layouts for placed in band.groups)
    return [placed.card.faces[0].title for placed in placed_nodes]


def test_layers_fold_open_one_at_a_time_and_close(open_tab, window, qtbot):
    tab = open_tab(model(*[BLOCK] * 7))
    assert "560 FLOP" in tab.inspector.scope_text.toPlainText()
    tab.graph.setFocus()

    def after(*keys):
        press(*keys)
        settle(qtbot, window)
        return titles(tab)

    assert after("Shift+L") == ["7 × layer A"]
    assert tab.graph.bar.layers.isChecked()
    tab.session.select(op_named(tab, "%v14").id)
    assert after("Return") == ["2 × layer A", "4 × layer A"]
    assert after("X") == ["7 × layer A"]
    assert after("Shift+L") == []
    assert not tab.graph.bar.layers.isChecked()


def test_a_function_without_layers_says_so(open_tab, window, qtbot):
    tab = open_tab(FOLDING)
    tab.graph.setFocus()
    with qtbot.waitSignal(tab.session.said, check_params_cb=lambda said: "No layers repeat" in said):
        press("Shift+L")
    settle(qtbot, window)
    assert titles(tab) == []
