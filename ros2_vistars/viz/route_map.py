"""Drawings of a route graph: an SVG that holds no script, and a sketch for a terminal."""

from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from ros2_vistars.core.pose import Pose
from ros2_vistars.core.route_graph import RouteGraph, Spot

_SIZE_PX = 800  # the width of the drawing
_MARGIN_PX = 70  # round the routes, for the places' names
_COLUMNS = 60  # of the map that is printed as text
_ROWS = 18  # each is twice as high as a column is wide
_APART_M = 1.5  # between groups of routes that are not joined
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's


def svg_map(graph: RouteGraph) -> str:
    """Return the routes, numbered at their middles, with their junctions and places."""
    frames = _frames(graph)
    lines = _lines(graph, frames)
    points = np.concatenate(lines)
    corner = complex(points.real.min(), points.imag.max())
    px_per_m = (_SIZE_PX - 2 * _MARGIN_PX) / max(np.ptp(points.real), np.ptp(points.imag), 1.0)
    height_px = round(np.ptp(points.imag) * px_per_m) + 2 * _MARGIN_PX

    def pixel(point: complex) -> dict[str, str]:
        at = (point - corner).conjugate() * px_per_m + _MARGIN_PX * (1 + 1j)
        return {"x": f"{at.real:.1f}", "y": f"{at.imag:.1f}"}

    def dot(route: int, pose: Pose, radius: int, fill: str) -> dict[str, str]:
        at = pixel(complex(*frames[route].then(pose)[:2]))
        SubElement(svg, "circle", cx=at["x"], cy=at["y"], r=str(radius), fill=fill, stroke="#222")
        return at

    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {_SIZE_PX} {height_px}")
    svg.attrib |= {"font-family": "sans-serif", "font-size": "15", "text-anchor": "middle"}
    SubElement(svg, "rect", width="100%", height="100%", fill="white")
    for index, line in enumerate(lines):
        colour = _COLOURS[index % len(_COLOURS)]
        drawn = " ".join("{x},{y}".format(**pixel(point)) for point in line.tolist())
        SubElement(svg, "polyline", {"stroke-width": "3"}, points=drawn, fill="none", stroke=colour)
        label = SubElement(svg, "text", pixel(line[len(line) // 2]), dy="22", fill=colour)
        label.text = f"route {index + 1}"
    for junction in graph.junctions:
        dot(junction.here.route, junction.here.pose, 3, "white")
    for name, (route, _, pose) in _labelled(graph).items():
        SubElement(svg, "text", dot(route, pose, 6, "#222"), dy="-12").text = name
    key = SubElement(svg, "text", {"text-anchor": "start"}, x="10", y=str(height_px - 12))
    key.text = f"● place   ○ junction   {graph.length_m:.1f} m of routes, as odometry measured them"
    return tostring(svg, encoding="unicode")


def text_map(graph: RouteGraph) -> list[str]:
    """Return lines in which a route is the last digit of its number, and a place is a star."""
    frames = _frames(graph)
    lines = _lines(graph, frames)
    points = np.concatenate(lines)
    column_m = max(np.ptp(points.real) / _COLUMNS, np.ptp(points.imag) / (2 * _ROWS), 0.05)

    def cell(point: complex) -> tuple[int, int]:
        column = round((point.real - left_m) / column_m)
        return round((top_m - point.imag) / (2 * column_m)), max(column, 0)

    left_m, top_m = points.real.min(), points.imag.max()
    cells = {cell(point): str(i + 1)[-1] for i, line in enumerate(lines) for point in line.tolist()}
    names: dict[int, list[tuple[int, str]]] = {}
    for name, (route, _, pose) in _labelled(graph).items():
        row, column = cell(complex(*frames[route].then(pose)[:2]))
        cells[row, column] = "*"
        names.setdefault(row, []).append((column, name))
    rows, columns = zip(*cells, strict=True)
    return [
        "".join(cells.get((row, column), " ") for column in range(max(columns) + 4))
        + ", ".join(name for _, name in sorted(names.get(row, [])))
        for row in range(min(rows), max(rows) + 1)
    ]


def _labelled(graph: RouteGraph) -> dict[str, Spot]:
    """Return the marked places, or the two ends if there are none."""
    return dict(graph.places) or graph.spots


def _lines(graph: RouteGraph, frames: dict[int, Pose]) -> list[np.ndarray]:
    return [_in_frame(frames[i], graph.routes[i].path.points_m @ (1, 1j)) for i in sorted(frames)]


def _in_frame(frame: Pose, points: np.ndarray) -> np.ndarray:
    return complex(*frame[:2]) + points * np.exp(1j * frame.yaw_rad)


def _frames(graph: RouteGraph) -> dict[int, Pose]:
    """Return each route's frame in the drawing. Groups that are not joined stand side by side."""
    frames: dict[int, Pose] = {}
    right_m = 0.0
    for first in range(len(graph.routes)):
        if first not in frames:
            group = graph.frames(first)
            xs_m = np.concatenate(_lines(graph, group)).real
            frames |= {i: Pose(right_m - xs_m.min()).then(frame) for i, frame in group.items()}
            right_m += np.ptp(xs_m) + _APART_M
    return frames
