import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_page_is_current():
    page = runpy.run_path(str(DOCS / "topics_page.py"))["current_page"]()
    on_disk = (DOCS / "topics.md").read_text(encoding="utf-8")
    assert on_disk == page, "run `python docs/topics_page.py`"
