"""The `irviz` directive. Add `irviz.extensions.sphinx` to `extensions` in conf.py."""

import os
from pathlib import Path
from weakref import WeakKeyDictionary

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import ExtensionMetadata

from irviz.errors import IrvizError
from irviz.extensions.cache import Cache
from irviz.extensions.directives import STYLE_SHEET, is_warning, parse
from irviz.version import __version__

_FAILED = "irviz-failed"
_log = logging.getLogger(__name__)
_builds: WeakKeyDictionary[BuildEnvironment, tuple[Cache, bool]] = WeakKeyDictionary()
"""Each build's cache, and whether it makes LaTeX. Sphinx would pickle whatever the environment held."""


class Figure(SphinxDirective):
    # With no `option_spec`, the options arrive unparsed. Docutils would only warn of a wrong one.
    optional_arguments = 1
    final_argument_whitespace = True
    has_content = True

    def run(self) -> list[nodes.Node]:
        # Sphinx can't tell that a compiler has changed, so the cache is asked at every build.
        self.env.note_reread()
        source, line = self.get_source_info()
        page = Path(source or self.env.doc2path(self.env.docname)).absolute()
        head = "".join(self.arguments).splitlines()
        head = head if head and not head[0].startswith(":") else ["", *head]
        cache, is_latex = _builds[self.env]
        try:
            directive = parse(page, line or 0, [*head, "", *self.content])
            is_pdf = is_latex and directive.option("format") != "png"
            picture = cache.picture(directive, "pdf" if is_pdf else "")
        except IrvizError as error:
            _log.error("%s", error.message, location=f"{page}:{line}")
            return [nodes.literal_block(text=error.message, classes=[_FAILED], language="text")]
        for message in picture.messages:
            _log.log("WARNING" if is_warning(message) else "INFO", "%s", message, location=f"{page}:{line}")
        uri = "/" + os.path.relpath(picture.path, self.env.srcdir)
        figure = nodes.figure("", nodes.image(uri=uri, alt=picture.alt, classes=["irviz"]))
        if caption := directive.option("caption"):
            words, messages = self.state.inline_text(caption, self.lineno)
            figure += [nodes.caption(caption, "", *words), *messages]
        self.set_source_info(figure)
        if name := directive.option("name"):
            self.options["name"] = name
            self.add_name(figure)
        return [figure]


def _add_style_sheet(app: Sphinx, config: Config) -> None:
    config.html_static_path = [*config.html_static_path, str(STYLE_SHEET)]
    app.add_css_file(STYLE_SHEET.name)


def _begin(app: Sphinx, env: BuildEnvironment, _: list[str]) -> None:
    folder = Path(app.confdir, app.config.irviz_cache) if app.config.irviz_cache else app.doctreedir / "irviz"
    _builds[env] = Cache(Path(folder)), app.builder.format == "latex"


def _fail_on_errors(app: Sphinx, doctree: nodes.document, _: str) -> None:
    """Sphinx goes on after an error, and a parallel build reads in processes that can't set its status."""
    if any(_FAILED in node["classes"] for node in doctree.findall(nodes.literal_block)):
        app.statuscode = 1


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_directive("irviz", Figure)
    app.add_config_value("irviz_cache", "", "env", str)
    app.connect("config-inited", _add_style_sheet)
    app.connect("env-before-read-docs", _begin)
    app.connect("doctree-resolved", _fail_on_errors)
    return {"version": __version__, "parallel_read_safe": True, "parallel_write_safe": True}
