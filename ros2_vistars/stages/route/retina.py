"""From a view to the network's input: local contrast, on a small level cylinder.

On a cylinder a turn of the robot is a sideways shift. Grey levels and event counts come out
alike, since only their local contrast is kept. Above the floor it is the contrast of edge strength,
with no polarity: light from another side turns a dark face on a bright one the other way round.
"""

import math

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.camera import Camera
from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.records import State, View
from ros2_vistars.core.route import Field
from ros2_vistars.core.route_graph import RouteGraph
from ros2_vistars.models.mushroom_body.circuit import COLUMNS, ROWS

_STEEPEST_SLOPE = 0.42  # steeper floor is gone within a compartment's length
_FLOOR_SLOPE = -0.07  # sight lines that dip more than this mostly meet the floor
_FAINTEST_CONTRAST = 0.02  # in log brightness; fainter shading is noise, and is not amplified
_FEWEST_EDGES = 1.5  # the mean grey of an event image that shows anything
_LEAST_SHARED = 0.5  # of the taught field, which another camera must see
_HEIGHT_RATIO = 1.5  # by which another camera's height may differ


def is_blind(view: View) -> bool:
    """Say if the picture is black or frozen. Other faults leave it fit to learn or recognise."""
    if not view.is_brightness and cv2.mean(view.image)[0] < _FEWEST_EDGES:  # it has not moved yet
        return True
    return view.fault is not None and view.fault.state is State.BLIND


def field_of(camera: Camera) -> Field:
    """Return the field that suits a camera."""
    pitch_rad = camera.mount.pitch_rad
    half_rad = math.atan(camera.width / 2 / camera.focal_px)
    top_rad = math.atan(camera.cy / camera.focal_px) - pitch_rad
    bottom_rad = -math.atan((camera.height - camera.cy) / camera.focal_px) - pitch_rad
    top, bottom = (0.92 * math.tan(min(max(a, -1.2), 1.2)) for a in (top_rad, bottom_rad))
    bottom = max(bottom, min(-_STEEPEST_SLOPE, (top + bottom) / 2))
    return Field(half_rad, min(top, 0.8), bottom)


def sight_lines(field: Field, rows: Doubles, columns: Doubles) -> tuple[Doubles, Doubles]:
    """Return the azimuth, positive to the left, and the slope of retinal pixels."""
    azimuth_rad = field.half_width_rad * (1 - (2 * columns + 1) / COLUMNS)
    slope = field.top_slope + (field.bottom_slope - field.top_slope) * (rows + 0.5) / ROWS
    return azimuth_rad, slope


def floor_row(field: Field) -> int:
    """Return the first row that is mostly floor. Things that stand show in those above it."""
    share = (field.top_slope - _FLOOR_SLOPE) / (field.top_slope - field.bottom_slope)
    return min(max(round(share * ROWS), 0), ROWS)


def locate(camera: Camera, field: Field, shape: tuple[int, int]) -> tuple[Floats, Floats]:
    """Return, for a grid over the field, its pixels in the view and their depth for unit range."""
    rows, columns = np.indices(shape) + 0.5
    azimuth_rad, slope = sight_lines(
        field, rows * ROWS / shape[0] - 0.5, columns * COLUMNS / shape[1] - 0.5
    )
    rays = np.dstack([np.cos(azimuth_rad), np.sin(azimuth_rad), slope]) @ camera.mount.rotation()
    depth = np.maximum(rays[..., 2:], 1e-3)
    pixels = rays[..., :2] / depth * camera.focal_px + (camera.cx, camera.cy)
    return pixels.astype(np.float32), depth[..., 0].astype(np.float32)


class Retina:
    """Resamples the views of one camera onto one field."""

    def __init__(self, camera: Camera, field: Field) -> None:
        self.camera = camera
        pixels, _ = locate(camera, field, (2 * ROWS, 2 * COLUMNS))
        x, y = pixels[::2, ::2, 0], pixels[::2, ::2, 1]
        inside = (x > -1) & (y > -1) & (x < camera.width) & (y < camera.height)
        self.covered = inside.astype(np.float32)
        self._is_floor = np.arange(ROWS)[:, None] >= floor_row(field)
        across_px = camera.focal_px * field.half_width_rad / COLUMNS
        self._halvings = max(round(math.log2(across_px)), 0)
        small = (pixels + 0.5) / 2**self._halvings - 0.5
        self._whole, self._part = cv2.convertMaps(small[..., 0], small[..., 1], cv2.CV_16SC2)

    @classmethod
    def for_graph(cls, camera: Camera, graph: RouteGraph) -> "Retina":
        """Return the retina through which this camera sees a graph's routes, if it can."""
        retina = cls(camera, graph.field)
        for taught in {route.camera for route in graph.routes} - {camera}:
            shared = retina.covered.mean() / max(cls(taught, graph.field).covered.mean(), 1e-6)
            if shared < _LEAST_SHARED:
                raise RouteError(
                    f"this camera sees only {shared:.0%} of what the camera of {graph.name} saw: "
                    "use that lens and tilt, or teach the route again"
                )
            now_m, then_m = camera.mount.height_m, taught.mount.height_m
            if not 1 / _HEIGHT_RATIO <= now_m / then_m <= _HEIGHT_RATIO:
                raise RouteError(
                    f"this camera is {now_m:.2f} m high and that of {graph.name} was "
                    f"{then_m:.2f} m: check camera.height_m, or teach the route again"
                )
        return retina

    def __call__(self, image: Bytes, is_brightness: bool = True) -> Floats:
        """Return the contrast (ROWS, COLUMNS): about 1 in size, and near 0 where it is blank."""
        return self.contrast(self.light(image), is_brightness) * self.covered

    def light(self, image: Bytes) -> Floats:
        """Return the image on the cylinder, at twice the retina's resolution."""
        light: cv2.typing.MatLike = image.astype(np.float32)
        for _ in range(self._halvings):
            light = cv2.resize(light, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        light = cv2.remap(
            light, self._whole, self._part, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        return np.asarray(light, np.float32)

    def contrast(self, fine: Floats, is_brightness: bool = True) -> Floats:
        """Return the contrast of such an image."""
        light = cv2.resize(fine, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
        level = np.log(light / np.float32(light.mean() + 1e-3) + np.float32(0.25))
        smooth = _blurred(level, 1.0)
        slopes = (cv2.Sobel(smooth, cv2.CV_32F, *way, scale=0.25) for way in ((1, 0), (0, 1)))
        edges = _blurred(np.hypot(*slopes), 0.7)
        shading = smooth - _blurred(level, 4.0)
        band = np.where(self._is_floor | (not is_brightness), shading, edges - _blurred(edges, 4.0))
        spread = np.sqrt(_blurred(band * band, 4.0) + np.float32(_FAINTEST_CONTRAST**2))
        return band / spread


def raised(contrast: Floats, rows: float) -> Floats:
    """Return a retinal image moved up by some rows."""
    shift = np.array([[1.0, 0.0, 0.0], [0.0, 1.0, -rows]])
    return np.asarray(cv2.warpAffine(contrast, shift, (COLUMNS, ROWS)), np.float32)


def zoomed(contrast: Floats, field: Field, factor: float) -> Floats:
    """Return a retinal image grown about the point straight ahead, as it is by an approach."""
    row = ROWS * field.top_slope / (field.top_slope - field.bottom_slope) - 0.5
    shift = (1 - factor) * np.array([[(COLUMNS - 1) / 2], [row]])
    matrix = np.hstack([factor * np.eye(2), shift])
    return np.asarray(cv2.warpAffine(contrast, matrix, (COLUMNS, ROWS)), np.float32)


def _blurred(image: Floats, columns: float) -> Floats:
    blurred = cv2.GaussianBlur(image, (0, 0), columns, sigmaY=0.6 * columns)
    return np.asarray(blurred, np.float32)
