"""The real lens, its mount on the robot, and the ideal camera that the stages look through.

Optical axes are x right, y down, z forward. A pixel's centre has whole coordinates.
"""

import functools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.pose import Pose

LENS_MODELS = ("plumb_bob", "rational_polynomial", "equidistant")

_FOCAL_RANGE = 200  # a focal length is within this factor of the image's side: 0.3 to 179 deg
_MOST_DISTORTION = 1e6  # rational models can have terms in the thousands


@dataclass(frozen=True)
class Lens:
    """A calibration, as ROS's CameraInfo gives it."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.model not in LENS_MODELS:
            raise SettingError(
                f"the lens model is {self.model!r}: calibrate with one of {', '.join(LENS_MODELS)}"
            )
        if not all(abs(term) < _MOST_DISTORTION for term in self.distortion):
            raise SettingError(f"no lens distorts by {self.distortion}: calibrate the camera again")
        focused = all(
            side / _FOCAL_RANGE < focal < side * _FOCAL_RANGE
            for focal, side in ((self.fx, self.width), (self.fy, self.height))
        )
        if not (focused and 0 < self.cx < self.width - 1 and 0 < self.cy < self.height - 1):
            raise SettingError(
                f"a focal length of {self.fx:g} px and a centre at ({self.cx:g}, {self.cy:g}) do "
                f"not fit a {self.width}x{self.height} image: calibrate the camera again"
            )

    @classmethod
    def ideal(cls, width: int, height: int, hfov_deg: float, fisheye: bool = False) -> "Lens":
        """Return a centred pinhole, or an equidistant fisheye, with this field of view."""
        half_rad = math.radians(hfov_deg) / 2
        focal = width / 2 / (half_rad if fisheye else math.tan(half_rad))
        model = "equidistant" if fisheye else "plumb_bob"
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, model)

    def resized(self, width: int, height: int) -> "Lens":
        """Return the same lens for the same picture, scaled to another resolution."""
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return replace(
            self, width=width, height=height, fx=self.fx * sx, fy=self.fy * sy, cx=cx, cy=cy
        )

    def project(self, rays: Doubles) -> Doubles:
        """Return the pixels (..., 2) at which rays (..., 2), given as x/z and y/z, land."""
        x, y = rays[..., 0], rays[..., 1]
        r2 = x * x + y * y
        terms = (*self.distortion, *[0.0] * 8)
        if self.model == "equidistant":
            k1, k2, k3, k4 = terms[:4]
            radius = np.maximum(np.sqrt(r2), 1e-12)
            angle = np.arctan(radius)
            a2 = angle * angle
            scale = angle * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4)))) / radius
            x, y = x * scale, y * scale
        else:
            k1, k2, p1, p2, k3, k4, k5, k6 = terms[:8]
            scale = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
            x, y = (
                x * scale + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
                y * scale + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
            )
        return np.stack([self.fx * x + self.cx, self.fy * y + self.cy], axis=-1)


class Mount(NamedTuple):
    """Where the camera sits: pitch is positive down, yaw left, and roll right side down.

    Several stages ask the same at every step, so the arrays that it returns are shared.
    """

    height_m: float
    forward_m: float
    pitch_rad: float = 0.0
    roll_rad: float = 0.0
    yaw_rad: float = 0.0

    @functools.lru_cache(maxsize=4)  # noqa: B019
    def rotation(self) -> Doubles:
        """Return the 3x3 matrix that takes a vector from optical axes to the body's."""
        cp, sp = math.cos(self.pitch_rad), math.sin(self.pitch_rad)
        cr, sr = math.cos(self.roll_rad), math.sin(self.roll_rad)
        cy, sy = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return np.array(
            [
                [sy * cr - cy * sp * sr, -cy * sp * cr - sy * sr, cy * cp],
                [-cy * cr - sy * sp * sr, cy * sr - sy * sp * cr, sy * cp],
                [-cp * sr, -cp * cr, -sp],
            ]
        )

    @functools.lru_cache(maxsize=4)  # noqa: B019
    def floor(self) -> Doubles:
        """Return the floor's plane: its dot product with a ray (x, y, 1) is 1 / depth."""
        return self.rotation()[2] / -self.height_m

    @functools.lru_cache(maxsize=4)  # noqa: B019
    def carried(self, step: Pose) -> tuple[Doubles, Doubles]:
        """Return the camera's rotation vector and its travel, in its final axes, over a step."""
        before = step.to_body(self.forward_m, 0.0)
        in_body = [[0.0, 0.0, step.yaw_rad], [self.forward_m - before[0], -before[1], 0.0]]
        optical = np.array(in_body).dot(self.rotation())
        return optical[0], optical[1]


@dataclass(frozen=True)
class Camera:
    """The upright pinhole of the working image, and the lens that it was resampled from."""

    width: int
    height: int
    focal_px: float
    cx: float
    cy: float
    mount: Mount
    lens: Lens
    upside_down: bool = False

    @functools.cached_property
    def pinhole(self) -> tuple[float, ...]:
        """Width, height, focal length, cx and cy, as kernels take them."""
        return tuple(map(float, (self.width, self.height, self.focal_px, self.cx, self.cy)))

    def rays(self, xy: Doubles) -> Doubles:
        """Return working pixels (..., 2) as x/z and y/z."""
        return (xy - (self.cx, self.cy)) / self.focal_px

    def to_source(self, xy: Doubles) -> Doubles:
        """Return working pixels (..., 2) as pixels of the camera's own image."""
        return self.lens.project(-self.rays(xy) if self.upside_down else self.rays(xy))
