"""The plot of Experiment 1: the MBON's potential and rate while the run is replayed."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.viz.chart import Chart, charts_svg

_SMOOTHED_BURSTS = 12  # the rate of a single burst is too coarse to read


class Panel(NamedTuple):
    """One replay."""

    title: str
    time_s: Doubles
    learnt_s: tuple[float, float]
    potential: Doubles  # the mean of each burst, in units of threshold
    rates_hz: Doubles  # (bursts, 2): the MBON's, and its unlearnt control's


def mbon_figure(panels: Sequence[Panel]) -> str:
    """Return the figure as SVG, with a row for each panel. The learnt stretch is shaded."""
    charts = []
    for panel in panels:
        rate_hz, control_hz = cv2.blur(panel.rates_hz, (1, _SMOOTHED_BURSTS)).T
        for what, curves in (
            ("potential, of threshold", {"MBON": panel.potential}),
            ("rate, Hz", {"MBON": rate_hz, "unlearnt": control_hz}),
        ):
            title = f"{panel.title}: {what}"
            charts.append(Chart(title, "time, s", panel.time_s, curves, shaded=panel.learnt_s))
    return charts_svg(charts)
