import re
import subprocess
import sys
from html import escape
from io import BytesIO
from itertools import groupby, pairwise
from pathlib import Path

import pytest
from PIL import Image

from irviz.cli import main
from irviz.engines.custom_syntax import spell_spans
from irviz.engines.recording import record
from irviz.export.choosing import choose_figures
from irviz.export.request import Request
from irviz.export.writing import write_figures
from irviz.text.printer import listing
from irviz.trace import Recipe
from tests.export.browser import open_browser, page_data, page_text
from tests.export.helpers import HOSTILE_MLIR, HOSTILE_NAME, concat_trace, needs_chromium, read, recorded
from tests.support import SAMPLES

pytestmark = needs_chromium

LOOPS = """
func.func private @twice(%v: f32) -> f32 {
  %sum = arith.addf %v, %v : f32
  return %sum : f32
}
func.func @f(%m: memref<4x8xf32>, %t: tensor<4xf32>) -> tensor<4xf32> {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 8 {
      %x = affine.load %m[%i, 0] : memref<4x8xf32>
      %y = func.call @twice(%x) : (f32) -> f32
      affine.store %y, %m[%i, %j] : memref<4x8xf32>
    }
  }
  %u = arith.mulf %t, %t : tensor<4xf32>
  return %u : tensor<4xf32>
}
"""
LOWERING = (
    "inline,convert-elementwise-to-linalg,one-shot-bufferize{bufferize-function-boundaries},"
    "convert-linalg-to-loops,lower-affine,loop-invariant-code-motion,convert-scf-to-cf,cse,canonicalize"
)


def export(trace, path, **options):
    request = Request(format="html", **options)
    figures = choose_figures(request, [(1, trace)])
    spell_spans(figure[:3] for figure in figures)
    return write_figures(figures, path, request)[0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture(scope="module")
def browser(folder):
    with open_browser(folder / "profile") as browser:
        yield browser


@pytest.fixture(scope="module")
def concat(folder):
    return export(concat_trace(), folder / "concat.html")


@pytest.fixture(scope="module")
def lowering(folder):
    trace = record(read(LOOPS), Recipe(LOWERING))
    assert not trace.error
    return trace, export(trace, folder / "lowering.html")


def address(browser):
    return browser.run("document.querySelector('[aria-current]').dataset.address")


def test_keys_clicks_and_addresses_choose_the_step(browser, concat):
    browser.open(concat)
    visited = [address(browser)]
    for key in ("ArrowRight", "ArrowUp", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowLeft", "Home", "End"):
        browser.press(key)
        visited.append(browser.run("location.hash"))
    assert [each.removeprefix("#step-") for each in visited] == [
        *"1323",
        "#result",
        "#result",
        *"30",
        "#result",
    ]
    browser.click("#dead")
    browser.click("#previous")
    assert (address(browser), browser.text("output")) == ("#step-4", "4 of 4")
    browser.click("[data-address='#step-1']")
    assert "step 1 · canonicalize" in browser.text("#caption")
    browser.open(concat, "#step-2")
    assert address(browser) == "#step-2" and "Left dead by step 1" in browser.text("aside")
    browser.run("location.hash = '#step-12'")
    browser.wait_for("document.body.innerText.includes('This page has no #step-12')")
    requests = [
        each["params"] for each in browser.events if each.get("method") == "Network.requestWillBeSent"
    ]
    assert [each["request"]["url"].partition("?")[0] for each in requests] == [concat.as_uri()]


def test_changes_are_marked_within_lines(browser, concat, lowering):
    browser.open(concat, "#step-1")
    assert "%body = tosa.concat %head, %lower" in browser.text("del")
    assert browser.texts("del mark")[1] == "%head"
    assert browser.texts("ins mark")[1] == "%top, %upper"
    browser.open(lowering[1], "#step-9")
    whole = browser.texts(".line")
    browser.click("#only-changes")
    assert len(browser.texts(".line")) < len(whole)
    while browser.texts(".gap"):
        browser.click(".gap")
    assert browser.texts(".line") == whole


def test_a_long_text_is_coloured_once_only_its_changes_are_shown(browser, tmp_path):
    live = "%v{1} = arith.addi %v{0}, %v0 : i32\n"
    dead = "%dead{1} = arith.muli %v{0}, %v0 : i32\n"
    body = "".join((live + dead * (n < 100)).format(n, n + 1) for n in range(200))
    trace = record(read(f"func.func @f(%v0: i32) -> i32 {{\n{body}return %v200 : i32\n}}"), Recipe("cse"))
    path = export(trace, tmp_path / "a.html", step="all", combine=True)
    path.write_text(path.read_text().replace("LARGE_TEXT = 20000", "LARGE_TEXT = 250"))
    browser.open(path)
    assert browser.texts("div.line") and not browser.texts("div.line:has(span)")
    browser.click("#only-changes")
    assert browser.texts("div.line:has(span)") == browser.texts("div.line") != []


def test_the_text_is_the_whole_ir_on_both_sides_of_every_step(browser, lowering, tmp_path):
    trace, page = lowering

    def shown(but):
        return browser.run(f"""[...document.querySelectorAll(".line:not({but})")]
            .map((line) => [Number(line.style.getPropertyValue("--depth")), line.textContent])""")

    def expected(step):
        lines = listing(trace.at(step), spelling=lambda op: trace.spelling(op, step))
        return [[line.depth, line.text] for line in lines]

    browser.open(page, "#step-0")
    for step in range(1, len(trace.steps) + 1):
        browser.press("ArrowDown")
        assert shown("del") == expected(step)
        assert [text for _, text in shown("ins")] == [text for _, text in expected(step - 1)]

    def compiled(text, *flags):
        command = [Path(sys.executable).with_name("iree-opt"), *flags]
        return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout

    browser.press("End")
    result = "\n".join(browser.texts(".line"))
    assert compiled(result) == compiled(LOOPS, f"--pass-pipeline=builtin.module({LOWERING})")
    browser.open(export(trace, tmp_path / "some.html", step="5-12", combine=True))
    assert shown("del") == expected(12)
    assert [text for _, text in shown("ins")] == [text for _, text in expected(4)]


@pytest.mark.parametrize("is_conversion", [False, True])
def test_an_ops_details_are_stored_when_they_change_and_only_then(lowering, tmp_path, is_conversion):
    trace, page = lowering
    if is_conversion:  # a cast takes over each converted value, and the users stay as they were
        trace = record(read(LOOPS.replace("f32", "f64")), Recipe("iree-input-conversion-demote-f64-to-f32"))
        page = export(trace, tmp_path / "conversion.html")
    data = page_data(page.read_text())
    ops = data["modules"][0]["ir"]["ops"]
    for module in map(trace.at, range(len(trace.steps) + 1)):
        for op in module.walk():
            stored = [each for step, each in ops[str(op.id)] if step <= module.step][-1]
            values = [
                data["values"][index] for index in stored.get("operands", []) + stored.get("results", [])
            ]
            assert [(each["name"], data["types"][each["type"]][0]) for each in values] == [
                (each.name, each.type) for each in (*map(module.find_value, op.operands), *op.results)
            ]
            for each in values:
                owner = module.find_value(each["id"]).owner
                assert each["op"] == (owner if module.find_op(owner) else module.block(owner).parent)
    assert all(a != b for versions in ops.values() for (_, a), (_, b) in pairwise(versions))
    assert len(set(data["strings"])) == len(data["strings"])


def test_ops_of_a_large_module_are_spelled_alone_as_the_compiler_spells_them_in_place():
    # A long comment makes the module count as too large to be shown to the compiler whole.
    alone = record(read(LOOPS + "//" + "." * 8_000_000), Recipe(LOWERING))
    in_place, steps = record(read(LOOPS), Recipe(LOWERING)), range(1, len(alone.steps) + 1)
    spell_spans((alone, step - 1, step) for step in steps)
    spell_spans((in_place, step - 1, step) for step in steps)
    assert alone.spellings.items() < in_place.spellings.items()
    names = {alone.op_near(id, step).name for id, step in alone.spellings}
    assert {"scf.for", "linalg.generic", "memref.load", "arith.mulf", "func.return"} <= names


def test_an_op_is_chosen_in_the_picture_or_the_text(browser, concat):
    browser.open(concat, "#step-1")
    browser.click("#picture text", "%head")
    assert "erased at step 2" in browser.text("aside section:first-child")
    assert browser.text(".line.selected").startswith("%head = tosa.concat %top, %upper")
    browser.click("ins", "%top, %upper, %lower")
    assert "made at step 1" in browser.text("aside") and len(browser.texts("#picture .selected")) == 1
    assert {"%top", "%upper", "%lower"} < set(browser.texts("aside section:first-child svg text"))
    browser.click(".line", "%head =")
    browser.click("aside button", "step 2")
    assert address(browser) == "#step-2" and browser.text("del.selected").startswith("%head")


def test_the_list_groups_steps_and_is_searched_as_the_windows_is(browser, lowering):
    trace, page = lowering
    steps = list(trace.steps.summaries())
    browser.open(page)
    passes = [name for name, _ in groupby(map(trace.pass_name, steps))]
    headings = browser.texts(".row.pass .name")
    assert [name for name, _ in groupby(headings)] == passes

    def found(query):
        browser.press("/")
        browser.type(query)
        browser.click("h1")
        visited = []
        browser.press("Home")
        for _ in range(int(browser.text("#found").split()[0])):
            browser.press("ArrowDown")
            visited.append(int(address(browser).removeprefix("#step-")))
        return visited

    lowered = [step.number for step in steps if trace.pass_name(step) == "lower-affine"]
    assert found("pass:lower-affine") == lowered
    assert found("step:3-5|9 -step:4") == [3, 5, 9]
    loops = [step.number for step in steps if step.kind == "pattern" and step.root_name == "affine.for"]
    assert found("kind:pattern AFFINE.FOR -pass:inline") == loops and len(loops) == 2
    browser.press("/")
    browser.type("pas:inline")
    assert 'no field "pas"' in browser.text("#found")


def test_a_split_file_has_every_module_with_its_input_and_result(browser, tmp_path, capsys):
    source = SAMPLES / "concat.mlir"
    assert main(["export", str(source), "-o", str(tmp_path / "a.html")]) == 0
    functions = re.findall(r"func.func (@\w+)", source.read_text())
    browser.open(tmp_path / "a.html", "#module-3-step-1")
    assert browser.texts(".row.module .name") == [
        f"Module {n} · {name}" for n, name in enumerate(functions, 1)
    ]
    for place in ("step-1", "step-0", "result"):
        browser.click(f"[data-address='#module-3-{place}']")
        assert functions[2] in browser.text("#picture") and functions[2] in browser.text("#text")
        assert bool(browser.texts("ins, del")) == (place == "step-1")


def test_it_follows_light_and_dark_unless_a_theme_is_chosen(browser, concat, tmp_path):
    def brightness(scheme):
        browser.prefer(scheme)
        image = Image.open(BytesIO(browser.screenshot())).convert("L")
        card = browser.run("getComputedStyle(document.querySelector('[data-op]')).fill")
        return image.resize((1, 1)).getpixel((0, 0)) > 128, int(re.findall(r"\d+", card)[0]) > 128

    browser.open(concat, size=(640, 480))
    assert (brightness("light"), brightness("dark")) == ((True, True), (False, False))
    browser.open(export(concat_trace(), tmp_path / "dark.html", theme="dark"), size=(640, 480))
    assert brightness("light") == (False, False)


def test_it_steps_in_a_notebooks_frame_and_leaves_the_notebook_alone(browser, concat, tmp_path):
    tell = 'setInterval(() => parent.postMessage(document.querySelector("output").value, "*"), 10)'
    page = escape(f"{concat.read_text()}<script>{tell}</script>")
    (notebook := tmp_path / "notebook.html").write_text(
        '<meta charset="utf-8"><script>onmessage = ({data}) => (window.position = data)</script>'
        f'<iframe sandbox="allow-scripts" width="800" height="560" srcdoc="{page}">'
        '</iframe><p style="height: 3000px">'
    )
    browser.open(notebook, size=(900, 300))
    browser.wait_for("window.position === '1 of 4'")
    browser.run("document.querySelector('iframe').focus()")
    browser.press("ArrowRight")
    browser.wait_for("window.position === '3 of 4'")
    browser.press("End")
    browser.wait_for("window.position === '4 of 4'")
    assert browser.run("[location.hash, scrollY]") == ["", 0]


def test_markup_in_names_stays_text(browser, tmp_path):
    trace = recorded(HOSTILE_MLIR, "private/<img src=x>&amp;$title.mlir")
    page = export(trace, tmp_path / "steps.html")
    browser.open(page)
    browser.click("ins", "odd")
    assert browser.text("h1") == "<img src=x>&amp;$title.mlir"
    assert HOSTILE_NAME in browser.text("#picture")
    assert "</template><img src=x>" in browser.text("#text")
    assert "odd.<i>&lt;" in browser.text("aside") and "</template><img src=x>" in browser.text("aside")
    assert browser.texts("img, i") == []
    assert "private" not in page_text(page.read_text())


def test_a_file_with_an_error_says_so_and_shows_the_rest(browser, tmp_path):
    (tmp_path / "a.mlir").write_text("func.func @f() {\n %y = arith.negf %missing : f32\n return\n}")
    assert main(["export", str(tmp_path / "a.mlir"), "--step", "0", "-o", str(tmp_path / "a.html")]) == 1
    browser.open(tmp_path / "a.html")
    browser.click(".line", "negf")
    assert re.search("Line 2.*%missing", browser.text("#caption")) and "undefined" in browser.text("aside")


def test_a_run_that_failed_has_no_result(browser, tmp_path):
    assert main(["export", str(SAMPLES / "failed-conversion.mlir"), "-o", str(tmp_path / "a.html")]) == 1
    browser.open(tmp_path / "a.html", "#result")
    assert browser.text("#caption h2") == "Where it stopped"
    assert "failed to legalize" in browser.text("#caption .error")
