"""Rewrites the tables of settings.md from the settings classes: `python docs/settings_page.py`."""

import inspect
import itertools
from pathlib import Path

from ros2_vistars.config import Config
from ros2_vistars.core.settings import Spec

PAGE = Path(__file__).with_name("settings.md")
MARK = "<!-- `python docs/settings_page.py` writes everything below this line. -->\n"


def current_page() -> str:
    """Return the page with its own introduction and fresh tables."""
    config = Config()
    lines = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK]
    for section, entries in itertools.groupby(config.entries(), lambda e: e[0].split(".")[0]):
        lines += [f"## {section}", "", str(inspect.getdoc(getattr(config, section))), ""]
        lines += ["| Setting | Default | Values | Meaning |", "|---|---|---|---|"]
        lines += [*(_row(name, spec) for name, _, spec in entries), ""]
    return "\n".join(lines)


def _row(name: str, spec: Spec) -> str:
    default, values = str(spec.default), "text"
    if isinstance(spec.default, bool):
        default, values = default.lower(), "`true`, `false`"
    elif spec.choices:
        values = ", ".join(f"`{choice}`" for choice in spec.choices)
    elif not isinstance(spec.default, str):
        values = "{:.10g} to {:.10g}".format(*spec.limits) if spec.limits else "a number"
    cells = (f"`{name}`", f"`{default}`" if default else "unset", values, spec.doc)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
