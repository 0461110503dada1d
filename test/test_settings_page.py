import runpy
from pathlib import Path

from ros2_vistars.config import Config

DOCS = Path(__file__).parents[1] / "docs"


def test_the_page_is_current():
    page = runpy.run_path(str(DOCS / "settings_page.py"))["current_page"]()
    assert all(f"`{name}`" in page for name, _, _ in Config().entries())
    on_disk = (DOCS / "settings.md").read_text(encoding="utf-8")
    assert on_disk == page, "run `python docs/settings_page.py`"


def test_the_picture_of_the_nodes_is_current():
    picture = runpy.run_path(str(DOCS / "node_graph.py"))["picture"]()
    on_disk = (DOCS / "nodes.svg").read_text(encoding="utf-8")
    assert on_disk == picture, "run `python docs/node_graph.py`"
