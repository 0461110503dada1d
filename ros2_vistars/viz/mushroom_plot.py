"""The plot of Experiment 1, as an SVG: the MBON's potential and rate while the run is replayed."""

import html
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.viz import palette

_WIDTH, _HEIGHT, _PLOT, _LEFT, _ROWS = 480, 230, 76, 50, 3
_SMOOTHED = 12  # bursts


class Panel(NamedTuple):
    """One replay."""

    title: str
    time_s: Doubles
    learnt_s: tuple[float, float]
    potential: Doubles  # the mean of each burst, in units of threshold
    rates_hz: Doubles  # (bursts, 2): the MBON's, and its unlearnt control's


def mbon_figure(panels: Sequence[Panel]) -> str:
    """Return the figure, three panels to a column. The learnt stretch is shaded."""
    groups = [
        f'<g transform="translate({i // _ROWS * _WIDTH} {i % _ROWS * _HEIGHT})">{_panel(each)}</g>'
        for i, each in enumerate(panels)
    ]
    width = -(-len(panels) // _ROWS) * _WIDTH
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {_ROWS * _HEIGHT}" '
        f'font-family="sans-serif" font-size="11"><rect width="100%" height="100%" '
        f'fill="{palette.PANEL}"/>{"".join(groups)}</svg>\n'
    )


def _panel(panel: Panel) -> str:
    per_s = (_WIDTH - _LEFT - 20) / panel.time_s.max()
    xs, (from_s, to_s) = _LEFT + panel.time_s * per_s, panel.learnt_s
    rates_hz = cv2.blur(panel.rates_hz, (1, _SMOOTHED))
    return "".join(
        [
            f'<rect x="{_LEFT + from_s * per_s:.0f}" y="26" width="{(to_s - from_s) * per_s:.0f}" '
            f'height="{2 * _PLOT + 30}" fill="{palette.RULE}"/>',
            _text(panel.title, _LEFT, 18, palette.INK),
            _plot("MBON potential, of threshold", xs, panel.potential[:, None], 40),
            _plot("MBON rate in Hz, and its control's", xs, rates_hz, _PLOT + 56),
            *(_text(f"{s} s", _LEFT + s * per_s - 8, _HEIGHT - 8) for s in range(0, 21, 5)),
        ]
    )


def _plot(title: str, xs: Doubles, curves: np.ndarray, top: int) -> str:
    high = max(float(curves.max()), 1e-9)
    parts = [_text(title, _LEFT + 4, top - 3), _text(f"{high:.3g}", 14, top + 8)]
    parts.append(_text("0", 34, top + _PLOT))
    for values, colour in zip(curves.T, (palette.PATH, palette.MUTED), strict=False):
        ys = top + _PLOT * (1 - values / high)
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}"/>')
    return "".join(parts)


def _text(words: str, x: float, y: float, colour: str = palette.MUTED) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}">{html.escape(words)}</text>'
