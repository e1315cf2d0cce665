"""Real Sphinx and MkDocs builds. Each figure that is drawn costs a process, so most need no compiler."""

import io
import re
import shutil
import textwrap
import tomllib
from html import unescape
from importlib import metadata

import mkdocs.commands.build
import mkdocs.config
import mkdocs.exceptions
import pytest
from mkdocs.config.defaults import MkDocsConfig
from PIL import Image
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

import irviz.version
from irviz.engines.external import settings
from irviz.extensions.cache import Cache
from irviz.extensions.directives import parse
from tests.export.helpers import chromium, needs_chromium, svg_texts
from tests.support import ROOT, SAMPLES

ADD_ZERO = """func.func @f(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %sum = arith.addi %x, %zero : i32
  return %sum : i32
}
"""
MANUAL = (ROOT / "docs" / "docs-builds.md").read_text()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def sphinx(folder, builder="html", **options):
    """The exit status and the warnings."""
    (folder / "conf.py").write_text(re.search(r"`(extensions = .*?)`", MANUAL)[1])
    warnings, out = io.StringIO(), folder / "out"
    with docutils_namespace():
        app = Sphinx(folder / "docs", folder, out, folder / "trees", builder, {}, None, warnings, **options)
        app.build()
    return app.statuscode, warnings.getvalue()


@pytest.fixture
def build_mkdocs(tmp_path, monkeypatch):
    # An editable install keeps the entry points that it was made with, so take today's.
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    plugins = dict(MkDocsConfig.plugins.installed_plugins)
    plugins["irviz"] = metadata.EntryPoint("irviz", declared["mkdocs.plugins"]["irviz"], "mkdocs.plugins")
    monkeypatch.setattr(MkDocsConfig.plugins, "installed_plugins", plugins)

    def build():
        config = "site_name: a\nsite_dir: out\nplugins: [irviz]\nmarkdown_extensions: [admonition]"
        (tmp_path / "mkdocs.yml").write_text(config)
        mkdocs.commands.build.build(mkdocs.config.load_config(str(tmp_path / "mkdocs.yml"), strict=True))

    return build


def figures(page):
    """The alt text and the file of each."""
    images = (dict(re.findall(r'(\w+)="([^"]*)"', tag)) for tag in re.findall("<img.*?>", page.read_text()))
    return [(unescape(each["alt"]), page.parent / each["src"]) for each in images if "irviz" in each["class"]]


def words(picture):
    return " ".join(svg_texts(picture.read_text()))


def stamps(folder):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob("*.svg")}


def test_sphinx_draws_the_manuals_examples_once_and_again_when_an_input_changes(tmp_path):
    examples = "\n".join(re.findall(r"```rst\n(.*?)```", MANUAL, re.DOTALL))
    concat = (SAMPLES / "concat.mlir").read_text().partition("// -----")[0]
    index = "A\n=\n\n.. toctree::\n\n   guide/b"
    write(tmp_path / "docs", {"index.rst": index, "guide/b.rst": f"B\n=\n\n{examples}"})
    write(tmp_path / "docs", {"guide/concat.mlir": concat})
    page = tmp_path / "out/guide/b.html"
    assert sphinx(tmp_path) == (0, "")
    (alt, from_file), (_, inline) = figures(page)
    assert "ConsecutiveConcatOptimization" in alt and "%upper" in words(from_file)
    assert "addi" in words(inline) and "light-dark(" in inline.read_text()
    assert "Two concats become one." in page.read_text()

    drawn = stamps(tmp_path / "trees/irviz")
    write(tmp_path / "docs", {"guide/concat.mlir": concat.replace("%upper", "%renamed")})
    assert sphinx(tmp_path) == (0, "")
    assert "%renamed" in words(figures(page)[0][1])
    now = stamps(tmp_path / "trees/irviz")
    assert (len(drawn), len(now)) == (2, 3) and drawn.items() < now.items()


def test_sphinx_fails_at_each_failing_figures_place_in_every_build(tmp_path):
    broken = textwrap.indent(ADD_ZERO.replace("%x, %zero", "%x, %missing"), "   ")
    page = f"A\n=\n\n.. irviz::\n   :width: 500\n\n{broken}\n.. irviz::\n   :step: 1\n"
    write(tmp_path / "docs", {"index.rst": page})
    for processes in (2, 1):
        status, errors = sphinx(tmp_path, parallel=processes)
        assert status == 1
        assert re.search(r"index.rst:4: ERROR: this figure failed:\n.*index.rst:9: error: .*%missing", errors)
        assert "index.rst:13: ERROR: a figure needs a file's name or inline IR" in errors


@needs_chromium
def test_a_figure_follows_its_page_and_not_a_readers_dark_system(tmp_path):
    write(tmp_path / "docs", {"index.rst": "A\n=\n\n.. irviz:: a.mlir", "a.mlir": ADD_ZERO})
    assert sphinx(tmp_path) == (0, "")
    page = tmp_path / "out/index.html"
    head, image = re.search(r"(.*</head>).*(<img[^>]*irviz[^>]*>)", page.read_text(), re.DOTALL).groups()
    grounds = "", 'data-theme="dark"', 'style="color-scheme: dark"', 'style="color-scheme: light dark"'
    copies = (
        f'<div style="position: fixed; left: 0; top: {50 * n}px"><div {ground}>{image}</div></div>'
        for n, ground in enumerate(grounds)
    )
    page.write_text(head + "".join(copies))
    chromium(page, f"--screenshot={tmp_path / 'page.png'}", "--blink-settings=preferredColorScheme=0")
    shot = Image.open(tmp_path / "page.png").convert("L")
    assert [shot.getpixel((2, 50 * n + 2)) < 128 for n in range(4)] == [False, True, True, True]


def test_latex_gets_a_pdf_with_its_label(tmp_path):
    page = "A\n=\n\n.. irviz:: a.mlir\n   :name: sum\n   :caption: A *sum*\n\nSee :ref:`sum`."
    write(tmp_path / "docs", {"index.rst": page, "a.mlir": ADD_ZERO})
    assert sphinx(tmp_path, "latex") == (0, "")
    [pdf], [tex] = (list((tmp_path / "out").glob(name)) for name in ("irviz-*.pdf", "*.tex"))
    assert pdf.read_bytes().startswith(b"%PDF") and pdf.stem in tex.read_text()
    assert r"\caption{A \sphinxstyleemphasis{sum}}" in tex.read_text()


def test_mkdocs_draws_fences_once_and_leaves_quoted_ones(tmp_path, build_mkdocs):
    quoted, example = re.search(r"````markdown\n(.*?)````", MANUAL, re.DOTALL).group(0, 1)
    options = ':alt: "<b>"\n  & [c](o) `x`\n:caption: *a*\n:select: %sum\n  %zero\n:plain:\n:title:'
    inline = textwrap.indent(f"~~~irviz\n{options}\n\n// a\u2028comment\n{ADD_ZERO}~~~", "    ")
    write(tmp_path / "docs", {"guide/b.md": f"{quoted}\n\n{example}\n!!! note\n\n{inline}\n"})
    shutil.copy(SAMPLES / "concat.mlir", tmp_path / "docs/guide")
    build_mkdocs()
    page = tmp_path / "out/guide/b/index.html"
    (_, from_file), (alt, selected) = figures(page)
    assert "ConsecutiveConcatOptimization" in words(from_file)
    assert alt == '"<b>" & [c](o) `x`' and "addi" in words(selected)
    assert "<figcaption>*a*</figcaption>" in unescape(page.read_text())
    assert "```irviz concat.mlir" in page.read_text()
    assert (page.parent / re.search(r'href="([^"]*irviz-figures.css)"', page.read_text())[1]).exists()
    drawn = stamps(tmp_path / ".cache/irviz")
    build_mkdocs()
    assert len(drawn) == 2 and stamps(tmp_path / ".cache/irviz") == drawn and from_file.exists()


@pytest.mark.parametrize(
    ("fence", "cause"),
    [
        (f"```irviz\n:step: FoldZero\n\n{ADD_ZERO}```", "FoldZero was never applied"),
        ("```irviz a.mlir\n:stpe: 1\n```", "--stpe"),
        ("```irviz a.mlir\n:output: a.mlir\n```", "no option :output:"),
        ("```irviz a.mlir\n:step: 1\n:step: 2\n```", "given twice"),
        ("```irviz a.mlir\n:step: 1\n:opt: no-such-opt\n```", "cannot find no-such-opt"),
        ("```irviz a.mlir\n", "never closed"),
    ],
    ids=range(6),
)
def test_mkdocs_fails_at_a_failing_figures_place(tmp_path, build_mkdocs, caplog, fence, cause):
    write(tmp_path / "docs", {"index.md": f"---\ntitle: A\n---\n\n# A\n\n{fence}", "a.mlir": ADD_ZERO})
    with pytest.raises(mkdocs.exceptions.Abort):
        build_mkdocs()
    assert re.search(rf"index.md:7: error: .*{cause}", caplog.text, re.DOTALL)


def test_the_cache_notices_patterns_tools_and_irviz_but_not_the_figures_place(tmp_path, monkeypatch):
    source = f"// RUN: mlir-opt %s --preload=paths=%S/lib.mlir,%S/libs\n{ADD_ZERO}"
    tool = f'#!/bin/sh\necho "LLVM version $(cat {tmp_path}/version)"\n'
    write(
        tmp_path, {"ir/a.mlir": source, "ir/lib.mlir": "", "my rules.py": "", "my-opt": tool, "version": "1"}
    )
    write(tmp_path, {"irviz/version.py": "", "ir/libs/b.mlir": "", "plugin.so": ""})
    plugin = f"--load-pass-plugin={tmp_path / 'plugin.so'}"
    monkeypatch.setattr(settings, "recall", lambda name: settings.Tool(name, (plugin,)))
    (tmp_path / "my-opt").chmod(0o755)
    monkeypatch.setattr(irviz.version, "__file__", str(tmp_path / "irviz/version.py"))

    def name(line=1, step=1):
        lines = ["ir/a.mlir", f":step: {step}", ":patterns: my rules.py", ":opt: ./my-opt"]
        return Cache(tmp_path).path(parse(tmp_path / "page.md", line, lines), "svg")

    names = [name(), name(step=2)]
    assert name(line=50) == names[0]
    watched = "ir/a.mlir ir/lib.mlir ir/libs/b.mlir my-opt plugin.so version irviz/version.py"
    for file in (*watched.split(), "my rules.py"):
        write(tmp_path, {file: (tmp_path / file).read_text() + "#"})
        names.append(name())
    monkeypatch.setattr(metadata, "version", lambda _: "99")
    assert len({*names, name()}) == 11


def test_a_cached_figures_warning_fails_every_strict_build(tmp_path, build_mkdocs, caplog):
    source = f"// RUN: mlir-opt %s --transform-preload-library=transform-library-paths=b.mlir\n{ADD_ZERO}"
    write(tmp_path / "docs", {"index.md": "```irviz a.mlir\n:step: 1\n```", "a.mlir": source})
    for _ in range(2):
        caplog.clear()
        with pytest.raises(mkdocs.exceptions.Abort, match="1 warnings in strict mode"):
            build_mkdocs()
        assert re.search("index.md:1: a.mlir:1: warning: ", caplog.text)


def test_patterns_that_import_the_users_own_module_are_run_at_every_build(tmp_path):
    rules = f"""import sys
sys.path.insert(0, {str(tmp_path)!r})
import helper
def populate(patterns): pass
"""
    write(tmp_path, {"a.mlir": ADD_ZERO, "rules.py": rules, "helper.py": ""})
    request = parse(tmp_path / "page.md", 1, ["a.mlir", ":patterns: rules.py", ":step: 1"])
    assert "addi" in words(Cache(tmp_path).picture(request).path)
    write(tmp_path, {"helper.py": "raise ValueError('edited')"})
    with pytest.raises(irviz.IrvizError, match="edited"):
        Cache(tmp_path).picture(request)

    write(tmp_path, {"rules.py": "import re\nfrom iree.compiler import ir\ndef populate(patterns): ir, re"})
    for kept in (path := Cache(tmp_path).path(request, "png"), path.with_suffix(".log")):
        kept.touch()
    assert Cache(tmp_path).picture(request, "png").path.read_bytes() == b""


@pytest.mark.parametrize("ir", [ADD_ZERO, ADD_ZERO.replace("%x, %zero", "%x, %missing")])
def test_a_figure_fails_when_the_error_that_it_expects_does_not_come(tmp_path, ir):
    request = parse(tmp_path / "a.md", 1, ["", ":expect-error: failed to legalize", "", *ir.split("\n")])
    with pytest.raises(irviz.IrvizError, match="expects an error that says 'failed to legalize'"):
        Cache(tmp_path).picture(request)
