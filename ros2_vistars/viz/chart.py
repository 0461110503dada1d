"""Line charts, two to a row, as one SVG."""

import html
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ros2_vistars.viz import palette

_WIDTH, _HEIGHT, _LEFT, _TOP, _PLOT = 520, 220, 52, 30, (330, 150)
_COLOURS = (
    *(palette.PATH, palette.HEADING, palette.OBSTACLE, palette.FLOOR),
    *(palette.MOVER, palette.FLOW, palette.INK, palette.MUTED),
)
_MOST_POINTS = 600


class Chart(NamedTuple):
    """Curves over one axis. NaN leaves a gap."""

    title: str
    x_label: str
    x: ArrayLike
    curves: Mapping[str, ArrayLike]
    ceiling: float = np.inf  # higher values are drawn at the top


def charts_svg(charts: Sequence[Chart]) -> str:
    """Return the figure."""
    groups = "".join(
        f'<g transform="translate({i % 2 * _WIDTH} {i // 2 * _HEIGHT})">{_chart(each)}</g>\n'
        for i, each in enumerate(charts)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" font-family="sans-serif" font-size="11" '
        f'viewBox="0 0 {2 * _WIDTH} {(len(charts) + 1) // 2 * _HEIGHT}">'
        f'<rect width="100%" height="100%" fill="{palette.PANEL}"/>\n{groups}</svg>\n'
    )


def _chart(chart: Chart) -> str:
    (width, height), x = _PLOT, np.asarray(chart.x, float)
    curves = np.minimum(np.array(list(chart.curves.values()), float), chart.ceiling)
    known = np.append(curves[np.isfinite(curves)], 0.0)
    low, high = known.min(), known.max()
    parts = [
        f'<rect x="{_LEFT}" y="{_TOP}" width="{width}" height="{height}" fill="none" '
        f'stroke="{palette.RULE}"/>',
        _text(chart.title, _LEFT, _TOP - 10, palette.INK),
        _text(f"{high:.3g}", 10, _TOP + 8),
        _text(f"{low:.3g}", 10, _TOP + height),
        _text(f"{x.min():.3g}", _LEFT, _TOP + height + 14),
        _text(chart.x_label, _LEFT + 90, _TOP + height + 14),
        _text(f"{x.max():.3g}", _LEFT + width - 16, _TOP + height + 14),
    ]
    kept = slice(None, None, len(x) // _MOST_POINTS + 1)
    xs = _LEFT + width * (x - x.min()) / max(np.ptp(x), 1e-9)
    for index, (name, curve) in enumerate(zip(chart.curves, curves, strict=True)):
        colour = _COLOURS[index % len(_COLOURS)]
        ys = _TOP + height * (high - curve) / max(high - low, 1e-9)
        parts.append(f'<path d="{_path(xs[kept], ys[kept])}" fill="none" stroke="{colour}"/>')
        parts.append(_text(name, _LEFT + width + 8, _TOP + 10 + 14 * index, colour))
    return "".join(parts)


def _path(xs: np.ndarray, ys: np.ndarray) -> str:
    known = np.isfinite(ys)
    joined = np.append(False, known[:-1])
    points = zip(xs[known], ys[known], joined[known], strict=True)
    return "".join(f"{'L' if on else 'M'}{x:.1f} {y:.1f}" for x, y, on in points)


def _text(words: str, x: float, y: float, colour: str = palette.MUTED) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}">{html.escape(words)}</text>'
