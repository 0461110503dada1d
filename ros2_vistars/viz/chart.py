"""Line charts, two to a row, drawn with matplotlib."""

import importlib.util
import io
import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_CHART_INCHES = (5.4, 2.6)  # two side by side fill a page's width
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, which can be searched and edited
    "svg.hashsalt": "vistars",  # the same figure gives the same bytes
    "text.parse_math": False,  # a method's name may hold a dollar sign
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}

_log = logging.getLogger(__name__)


class Chart(NamedTuple):
    """Curves over one axis. NaN leaves a gap."""

    title: str
    x_label: str
    x: ArrayLike
    curves: Mapping[str, ArrayLike]
    ceiling: float = np.inf  # higher values are drawn at the top
    shaded: tuple[float, float] | None = None  # a stretch of the axis


def can_draw() -> bool:
    """Return whether matplotlib is installed, and if not, say how to get it."""
    if importlib.util.find_spec("matplotlib") is None:
        _log.warning('no figure is drawn without matplotlib: pip install "ros2_vistars[plots]"')
        return False
    return True


def charts_svg(charts: Sequence[Chart]) -> str:
    """Return the figure as SVG."""
    import matplotlib
    from matplotlib.figure import Figure

    rows = max((len(charts) + 1) // 2, 1)
    with matplotlib.rc_context(_STYLE):
        figure = Figure((2 * _CHART_INCHES[0], rows * _CHART_INCHES[1]), layout="constrained")
        for place, chart in enumerate(charts, start=1):
            axes = figure.add_subplot(rows, 2, place, title=chart.title, xlabel=chart.x_label)
            lines = [
                axes.plot(chart.x, np.minimum(curve, chart.ceiling), linewidth=1)[0]
                for curve in chart.curves.values()
            ]
            if chart.shaded:
                axes.axvspan(*chart.shaded, color="0.9", zorder=0)
            axes.legend(lines, chart.curves, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()
