"""The `irviz` fence. Add `irviz` to `plugins` in mkdocs.yml."""

import re
from pathlib import Path

from mkdocs.config import Config, config_options
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.livereload import LiveReloadServer
from mkdocs.plugins import BasePlugin, get_plugin_logger
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

from irviz.errors import IrvizError
from irviz.extensions.cache import Cache, inputs
from irviz.extensions.directives import STYLE_SHEET, Directive, is_warning, parse

_FENCE = re.compile(
    r"^(?P<margin>[ \t>]*)(?P<marks>(?P<mark>[`~])(?P=mark){2,}+)(?P<info>[^`\n]*)\n"
    r"(?P<body>.*?)(?:^(?P=margin)(?P<end>(?P=marks)(?P=mark)*)[ \t]*$|\Z)",
    re.MULTILINE | re.DOTALL,
)
"""Of any language, so that an `irviz` fence which another one quotes is left alone."""
_FOLDER = "assets/irviz"
_log = get_plugin_logger("irviz")


class Settings(Config):
    cache = config_options.Type(str, default=".cache/irviz")


class Plugin(BasePlugin[Settings]):
    def on_pre_build(self, *, config: MkDocsConfig) -> None:
        self._cache = Cache(Path(config.config_file_path or "").absolute().parent / self.config.cache)
        self._inputs: set[Path] = set()

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> None:
        sheet = File.generated(config, f"{_FOLDER}/{STYLE_SHEET.name}", abs_src_path=str(STYLE_SHEET))
        files.append(sheet)
        config.extra_css.insert(0, sheet.src_uri)

    def on_page_markdown(self, markdown: str, /, *, page: Page, config: MkDocsConfig, files: Files) -> str:
        path = Path(page.file.abs_src_path or Path(config.docs_dir, page.file.src_uri))
        front_matter = page.file.content_string.count("\n") - markdown.count("\n")

        def replaced(fence: re.Match[str]) -> str:
            language, _, file = fence["info"].strip().partition(" ")
            if language != "irviz":
                return fence[0]
            line = front_matter + markdown.count("\n", 0, fence.start()) + 1
            if not fence["end"]:
                raise IrvizError("this fence is never closed", str(path), line)
            body = [each[len(fence["margin"]) :] for each in fence["body"].split("\n")[:-1]]
            directive = parse(path, line, [file, *body])
            return fence["margin"] + self._html(directive, page, config, files)

        try:
            return _FENCE.sub(replaced, markdown)
        except IrvizError as error:
            raise PluginError(str(error)) from error

    def on_serve(self, server: LiveReloadServer, /, *, config: MkDocsConfig, builder: object) -> None:
        for path in self._inputs:
            server.watch(str(path))

    def _html(self, directive: Directive, page: Page, config: MkDocsConfig, files: Files) -> str:
        picture = self._cache.picture(directive)
        self._inputs.update(inputs(directive))
        for message in picture.messages:
            log = _log.warning if is_warning(message) else _log.info
            log("%s:%d: %s", directive.page, directive.line, message)
        file = File.generated(config, f"{_FOLDER}/{picture.path.name}", abs_src_path=str(picture.path))
        if file.src_uri not in files.src_uris:
            files.append(file)
        name, caption = _escape(directive.option("name")), _escape(directive.option("caption"))
        return (
            "<figure" + f' id="{name}"' * bool(name) + ">"
            f'<img class="irviz" src="{file.url_relative_to(page.file)}" alt="{_escape(picture.alt)}">'
            + f"<figcaption>{caption}</figcaption>" * bool(caption)
            + "</figure>"
        )


def _escape(text: str) -> str:
    """Of Markdown's marks too, which are still read in the HTML of an indented or quoted fence."""
    return re.sub(r"""[][&<>"'`*_\\{}$~^=+:|\n]""", lambda mark: f"&#{ord(mark[0])};", text)
