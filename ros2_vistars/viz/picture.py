"""One step as a picture: the view with flow, heading and objects, above the steering field."""

import math
from typing import cast

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.obstacles import Label
from ros2_vistars.pipeline import Step
from ros2_vistars.viz import canvas, palette
from ros2_vistars.viz.snapshot import Snapshot, caption

_VIEW_PIXELS = 400 * 300  # large enough for its labels to be read
_FIELD_HEIGHT_PX = 100  # of the steering field's plot
_TINTS = {
    Label.FLOOR: palette.FLOOR,
    Label.OBSTACLE: palette.OBSTACLE,
    Label.MOVER: palette.MOVER,
    Label.DROP: palette.DROP,
    Label.OWN_BODY: palette.MUTED,
}


def draw_step(step: Step) -> Bytes:
    """Return a BGR picture of one step."""
    return draw_snapshot(Snapshot.of(step))


def draw_snapshot(snapshot: Snapshot) -> Bytes:
    """Return a BGR picture, whose size depends only on the image's aspect."""
    view = _view(snapshot)
    return np.vstack([view, _field(snapshot, view.shape[1])])


def _view(snapshot: Snapshot) -> Bytes:
    height, width = snapshot.image.shape
    scale = math.sqrt(_VIEW_PIXELS / snapshot.image.size)
    size = round(width * scale), round(height * scale)
    view = _tinted(cv2.resize(snapshot.image, size), snapshot.labels)
    starts = snapshot.arrows[:, :2] * size
    canvas.lines(view, np.stack([starts, starts + snapshot.arrows[:, 4:] * size], 1), palette.FLOW)
    for seen, box in snapshot.objects:
        left, top, right, bottom = np.nan_to_num(box) * np.tile(size, 2)
        colour = palette.MOVER if seen.moving else palette.OBSTACLE
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        canvas.lines(view, [corners], colour, closed=True)
        canvas.text(view, caption(seen), left + 3, max(top, 22) + 13, palette.INK, backed=True)
    if snapshot.heading:
        centre = np.multiply(snapshot.heading, size)
        canvas.ring(view, centre, 9, palette.HEADING)
        canvas.dots(view, centre, palette.HEADING, 4)
    canvas.text(view, str(snapshot.status), 6, 15, palette.INK, backed=True)
    return view


def _tinted(grey: np.ndarray, labels: Bytes) -> Bytes:
    tints = np.zeros((256, 3), np.uint8)
    for label, colour in _TINTS.items():
        tints[label] = np.multiply(palette.bgr(colour), 0.4 if label == Label.FLOOR else 1.0)
    tint = cv2.resize(tints[labels], grey.shape[::-1])
    return cast(Bytes, cv2.addWeighted(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), 0.75, tint, 0.35, 0))


def _field(snapshot: Snapshot, width: int) -> Bytes:
    """Plot each term over bearing, with the robot's left on the left."""
    steering = snapshot.steering
    panel = canvas.blank(width, _FIELD_HEIGHT_PX)
    top, bottom = 22, _FIELD_HEIGHT_PX - 5

    def across(bearing_rad: float | np.ndarray) -> np.ndarray:
        return np.asarray(width * (0.5 - bearing_rad / math.tau))

    left, right = across(snapshot.half_fov_rad), across(-snapshot.half_fov_rad)
    in_view = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    canvas.polygon(panel, in_view, palette.RULE)
    x = 6 + canvas.text(panel, "steering:", 6, 15, palette.MUTED)
    if not steering.terms:
        return panel
    curves = {**steering.terms, "sum": steering.total}
    colours = {**palette.term_colours(list(steering.terms)), "sum": palette.INK}
    values = np.array(list(curves.values()))
    finite = np.append(values[np.isfinite(values)], 0.0)
    for name, curve in curves.items():
        heights = np.interp(curve, (finite.min(), finite.max() + 1e-6), (bottom, top + 2))
        points = np.stack([across(steering.bearing_rad), heights], axis=-1)
        canvas.lines(panel, [points], colours[name], 2 if name == "sum" else 1)
        x += 8 + canvas.text(panel, name, x + 8, 15, colours[name])
    if math.isfinite(steering.chosen_rad):
        chosen = across(steering.chosen_rad)
        canvas.lines(panel, np.array([[(chosen, top), (chosen, bottom)]]), palette.FLOW)
    return panel
