"""What MkDocs adds to pages that are written to be read in the repository.

The README becomes the home page, files outside `docs/` that a page links to are copied in, and
each module that api.md lists gets its generated reference.
"""

import logging
import posixpath
import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]

_PAGES = {"README.md": "index.md", "CHANGELOG.md": "CHANGELOG.md"}  # from the root, as pages
_LINK = re.compile(r"(?<=\]\()(?![a-z]+:|#)([^)#\s]+)")
_MODULE = re.compile(r"^\| \[`(ros2_vistars[\w.]*)`\]", re.MULTILINE)

_log = logging.getLogger("mkdocs.hooks")


def on_files(files: Files, config: Any) -> Files:
    """Add the pages and the linked files that lie outside `docs/`."""
    sources = [*_PAGES, *(f"docs/{page.src_uri}" for page in files.documentation_pages())]
    linked = {
        _from_root(source, link)
        for source in sources
        for link in _LINK.findall((ROOT / source).read_text(encoding="utf-8"))
    }
    for path in sorted({*_PAGES, *linked}):
        if not path.startswith("docs/") and (ROOT / path).is_file():
            files.append(File.generated(config, _in_site(path), abs_src_path=str(ROOT / path)))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """Point each link at the file's place in the site."""
    name = page.file.src_uri
    source = Path(page.file.abs_src_path).relative_to(ROOT).as_posix()

    def relink(link: re.Match[str]) -> str:
        return posixpath.relpath(
            _in_site(_from_root(source, link[0])), posixpath.dirname(name) or "."
        )

    markdown = _LINK.sub(relink, markdown)
    if name == "api.md":
        markdown += "".join(f"\n::: {module}\n" for module in _MODULE.findall(markdown))
    if name == "ros.md":
        _check_topics()
    return markdown


def _from_root(source: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), link))


def _in_site(path: str) -> str:
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return _PAGES.get(path, f"repository/{path}")


def _check_topics() -> None:
    """Warn of a public topic, service or action that no page names."""
    public = (ROOT / "ros2_vistars/ros/names.py").read_text().partition("# Between our own")[0]
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    for name in re.findall(r'^[A-Z_]+ = "(.+)"', public, re.MULTILINE):
        if name not in manual:
            _log.warning("the manual never mentions %s", name)
