"""What the window and the pictures say of a step or a trace that can't be taken as it looks."""

import pytest

import irviz
from irviz.store import saving
from tests.export.browser import page_data
from tests.gui.driving import FOLDING, settle
from tests.support import load, with_steps


@pytest.fixture
def inexact_second_step(tmp_path):
    path = tmp_path / "run.irtrace"
    irviz.record(FOLDING).save(path)
    (trace,) = load(path)
    saving.save([with_steps(trace, [step._replace(exact=step.number != 2) for step in trace.steps])], path)
    return path


def test_an_inexact_step_is_marked_in_the_list_and_above_its_graph(
    open_tab, window, qtbot, inexact_second_step
):
    tab = open_tab(inexact_second_step)
    for step, expected in ((1, []), (2, ["After"]), (3, ["Before"])):
        tab.session.go_to(step)
        settle(qtbot, window)
        assert [panel.name for panel in tab.graph.rewrite.panels if not panel.is_exact] == expected
        tab.graph.choose_view("context")
        settle(qtbot, window)
        marked = [each for each in tab.graph.context.viewports if not each.is_exact]
        assert [each.name for each in marked] == expected
        assert all("vouch" in tab.graph.context.tooltip_at(each.frame.topLeft()) for each in marked)
        tab.graph.choose_view("rewrite")
        row = tab.steps.list.row(tab.steps.list.current)
        assert ("vouch" in tab.steps.list.describe(row)) == (step == 2)
        assert ("inexact" in tab.transport.caption.line) == (step == 2)


def test_an_inexact_step_is_marked_in_the_api_and_the_exports(inexact_second_step, tmp_path):
    trace = irviz.open(inexact_second_step)
    assert [step.number for step in trace.steps if not step.exact] == [2]
    for step in trace.steps[:3]:
        step.export(tmp_path / "step.svg")
        assert ("inexact" in (tmp_path / "step.svg").read_text()) == (step.number == 2)
    trace.export(tmp_path / "page.html")
    (module,) = page_data((tmp_path / "page.html").read_text())["modules"]
    assert [frame["after"] for frame in module["frames"] if "inexact" in str(frame.get("qualifiers"))] == [2]


def test_folds_can_be_skipped_but_not_merged_constants(open_tab, window):
    tab = open_tab(
        FOLDING.replace("%one =", "%nil = arith.constant 0 : i32\n%one =").replace("%also, %y", "%also, %nil")
    )
    offers = {}
    for step in tab.session.trace.steps:
        tab.session.go_to(step.number)
        titles = [each.declared.title for each in window.commands.available()]
        offers[step.name] = [title for title in titles if title.endswith("run again")]
    assert offers["fold"] == ["Skip this step and run again"]
    assert offers["constants merged"] == offers["dead"] == []
