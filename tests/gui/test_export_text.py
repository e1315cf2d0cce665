"""What the export dialog copies draws the picture that it shows."""

import io
import shlex
import sys
from pathlib import Path

import pytest
from PySide6.QtGui import QGuiApplication

from irviz.cli import main
from irviz.extensions.cache import Cache
from irviz.extensions.directives import parse
from irviz.gui.dialogs.export import ExportDialog
from tests.gui.driving import run_command, settle
from tests.support import SAMPLES


@pytest.fixture
def exporting(window, qtbot, tmp_path, monkeypatch):
    """Makes choices in the dialog. Returns a function that copies from it, and the picture that it saves."""
    monkeypatch.chdir(tmp_path)

    def exporting(**choices):
        run_command(window, "Export a picture…")
        dialog = next(each for each in window.findChildren(ExportDialog) if each.isVisible())
        dialog.finished.disconnect()
        for name, value in choices.items():
            field = getattr(dialog.form, name)
            assert not field.isHidden()
            if hasattr(field, "findData"):
                assert field.findData(value) >= 0
                field.setCurrentIndex(field.findData(value))
            else:
                field.click() if value is True else field.setText(value)
        with qtbot.waitSignal(dialog.exported, timeout=30_000):
            dialog.save(path := tmp_path / f"shown.{dialog.form.format.currentData()}")

        def copy(syntax):
            with qtbot.waitSignal(dialog.exported, timeout=30_000) as said:
                dialog.copy_as[syntax].trigger()
            assert "lacks" not in said.args[0]
            return QGuiApplication.clipboard().text()

        return copy, path.read_text()

    yield exporting
    QGuiApplication.clipboard().clear()


def drawn_by(command):
    words = shlex.split(command)
    assert words[0] == "irviz" and main(words[1:]) == 0
    return Path(words[-1]).read_text()


def test_the_command_and_the_directives_name_the_step_by_its_pattern(open_tab, exporting):
    open_tab("concat", step=3)
    choices = {"preset": "paper", "title": "It's $one `concat`", "plain": True, "ir": True, "theme": "auto"}
    copy, shown = exporting(**choices)
    command = copy("command")
    assert "--module 1 -p canonicalize --step ConsecutiveConcatOptimization:2 --width paper" in command
    assert drawn_by(command) == shown

    directive, fence = (copy(syntax).splitlines() for syntax in ("sphinx", "mkdocs"))
    assert (directive[0], fence[0], fence[-1]) == (".. irviz:: concat.mlir", "```irviz concat.mlir", "```")
    assert [line[3:] for line in directive[1:]] == fence[1:-1]
    request = parse(SAMPLES / "page.md", 1, ["concat.mlir", *fence[1:-1]])
    words = [f"--{name}={values[0]}" if values else f"--{name}" for name, values in request.options.items()]
    assert (
        drawn_by(shlex.join(["irviz", "export", str(SAMPLES / request.file), *words, "-o", "b.svg"])) == shown
    )


def test_slices_and_folds_are_named_by_their_ops(open_tab, exporting, window, qtbot):
    tab = open_tab("transformer", step=1)
    ops = {op.results[0].name: op.id for op in tab.session.ir.walk() if op.results}
    tab.session.change_view(kind="context")
    tab.session.select(ops["%scores"])
    tab.session.change_view(unfolded=frozenset([ops["%normalized"]]))
    settle(qtbot, window)
    copy, shown = exporting(subject="selection", slice="users")
    command = copy("command")
    assert "--select %scores --slice users --open %normalized" in command and drawn_by(command) == shown

    tab.finder.show_related("producers", isolate=True)
    settle(qtbot, window)
    copy, shown = exporting()
    command = copy("command")
    assert "--select %scores --slice producers" in command and drawn_by(command) == shown


def test_an_unsaved_edit_goes_into_the_command(open_tab, exporting, window, qtbot, monkeypatch):
    tab = open_tab("func.func @saved() {\n  return\n}\n")
    tab.editing.edit(text := "func.func @edited() {\n  return\n}\n")
    qtbot.waitUntil(lambda: not tab.editing.pending)
    settle(qtbot, window)
    copy, shown = exporting()
    command = copy("command")
    line, _, rest = command.partition(" <<'MLIR'\n")
    assert rest == f"{text}MLIR"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert "@edited" in shown and drawn_by(line) == shown


def test_a_files_own_text_stays_inside_the_directive(open_tab, exporting, window, qtbot):
    tab = open_tab("func.func private @saved()\n")
    tab.editing.edit("// a\u2028.. raw:: html\nfunc.func private @edited()\n")
    qtbot.waitUntil(lambda: not tab.editing.pending)
    settle(qtbot, window)
    copy, _ = exporting()
    assert "   .. raw:: html" in copy("sphinx").splitlines()


def test_the_input_is_drawn_as_the_compiler_read_it(open_tab, exporting):
    open_tab("pack")
    copy, shown = exporting()
    command = copy("command")
    assert "--step parsed" in command and drawn_by(command) == shown
    # Only the compiler knows that a transpose has a body.
    assert drawn_by(shlex.join(["irviz", "export", str(SAMPLES / "pack.mlir"), "-o", "a.svg"])) != shown


def test_the_directive_for_a_failed_conversion_expects_its_error(open_tab, exporting, tmp_path):
    open_tab("failed-conversion", step=1)
    copy, _ = exporting()
    lines = copy("mkdocs").splitlines()[1:-1]
    assert ":expect-error: failed to legalize operation 'tosa.exp'" in lines
    request = parse(SAMPLES / "page.md", 1, ["failed-conversion.mlir", *lines])
    assert "Erased: tosa.add" in Cache(tmp_path).picture(request).alt


def test_one_step_is_exported_as_a_page(open_tab, exporting):
    open_tab("concat", step=3)
    copy, shown = exporting(format="html")
    assert shown.lower().startswith("<!doctype html>")
    assert drawn_by(copy("command")) == shown
