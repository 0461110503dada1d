"""The stimuli of heading and motion experiments: dots, planes, moving objects and gratings.

Space is in the camera's optical axes: x right, y down, z forward, in metres.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.records import Flow
from ros2_vistars.models.flow_field import checked, flow_field, positive
from ros2_vistars.models.mstd.templates import directions

_STILL = (0.0, 0.0, 0.0)
_EXACT_PX = 0.005  # the error that is claimed for flow with no noise


class Dots(NamedTuple):
    """Points and their own velocities, each (dots, 3) or (rows, columns, 3)."""

    position_m: Doubles
    velocity_m_s: Doubles

    def moving(self, velocity_m_s: ArrayLike) -> "Dots":
        """Return the same dots, all moving with this velocity."""
        velocity = checked("velocity_m_s", velocity_m_s, (3,))
        return Dots(self.position_m, np.zeros_like(self.position_m) + velocity)

    def in_front_of(self, background: "Dots", opaque: bool = True) -> "Dots":
        """Return both sets as one. An opaque object hides the dots within its bounding box.

        A background that is a grid stays one: each hidden cell takes the depth and velocity of the
        nearest of these dots.
        """
        own, behind = _rays(self.position_m).reshape(-1, 2), _rays(background.position_m)
        hidden = ((behind >= own.min(axis=0)) & (behind <= own.max(axis=0))).all(axis=-1) & opaque
        position_m, velocity_m_s = (each.reshape(-1, 3) for each in self)
        if hidden.ndim == 1:
            return Dots(
                np.concatenate([position_m, background.position_m[~hidden]]),
                np.concatenate([velocity_m_s, background.velocity_m_s[~hidden]]),
            )
        nearest = np.linalg.norm(behind[hidden][:, None] - own, axis=-1).argmin(axis=1)
        grid = Dots(background.position_m.copy(), background.velocity_m_s.copy())
        grid.position_m[hidden] = _at_depth(behind[hidden], position_m[nearest, 2]).position_m
        grid.velocity_m_s[hidden] = velocity_m_s[nearest]
        return grid


def heading(azimuth_deg: float, elevation_deg: float = 0.0, speed_m_s: float = 1.0) -> Doubles:
    """Return a velocity. Azimuth is positive to the left, and elevation upwards."""
    unit: Doubles = directions(np.radians([azimuth_deg]), np.radians([elevation_deg]))[0]
    return speed_m_s * unit


def dot_cloud(
    count: int = 300,
    near_m: float = 2.0,
    far_m: float = 20.0,
    fov_deg: float = 60.0,
    seed: int = 0,
) -> Dots:
    """Return dots spread evenly over a square view, at random depths."""
    rng = np.random.default_rng(seed)
    rays = _random_rays(rng, count, fov_deg)
    return _at_depth(rays, rng.uniform(positive("near_m", near_m), positive("far_m", far_m), count))


def ground_plane(
    count: int = 300,
    height_m: float = 1.6,
    far_m: float = 40.0,
    fov_deg: float = 60.0,
    seed: int = 0,
) -> Dots:
    """Return dots on the ground, spread evenly over the part of a square view that it fills."""
    rng = np.random.default_rng(seed)
    rays, horizon = _random_rays(rng, count, fov_deg), height_m / positive("far_m", far_m)
    bottom = math.tan(math.radians(fov_deg) / 2)
    if not 0 < horizon < bottom:
        raise SettingError(f"height_m is {height_m!r}: no ground within {far_m:g} m is in view")
    rays[:, 1] = rng.uniform(horizon, bottom, count)
    return _at_depth(rays, height_m / rays[:, 1])


def frontal_plane(
    count: int = 300,
    distance_m: float = 10.0,
    fov_deg: float = 60.0,
    azimuth_deg: float = 0.0,
    seed: int = 0,
) -> Dots:
    """Return dots on a square that faces the camera. A small one serves as an object."""
    rays = _random_rays(np.random.default_rng(seed), count, fov_deg)
    rays[:, 0] -= math.tan(math.radians(azimuth_deg))
    return _at_depth(rays, np.full(count, positive("distance_m", distance_m)))


def depth_grid(depth_m: ArrayLike, fov_deg: float = 60.0) -> Dots:
    """Return one dot for each cell of a map of depths (rows, columns), `fov_deg` wide."""
    depths = np.asarray(depth_m, float)
    if depths.ndim != 2 or not depths.size or not (np.isfinite(depths) & (depths > 0)).all():
        raise SettingError(
            f"depth_m has the shape {depths.shape}: give (rows, columns) of finite depths above 0"
        )
    rows, columns = np.indices(depths.shape)
    cells = np.dstack([columns, rows]) - np.subtract(depths.shape[::-1], 1) / 2
    return _at_depth(cells * (2 * _half_width(fov_deg) / depths.shape[1]), depths)


def optic_flow(
    dots: Dots,
    velocity_m_s: ArrayLike,
    rotation_rad_s: ArrayLike = _STILL,
    span_s: float = 1 / 15,
    noise_px: float = 0.0,
    focal_px: float = 300.0,
    seed: int = 0,
) -> Flow:
    """Return the exact flow that ends at this view, for a camera that moves and rotates."""
    span_s = positive("span_s", span_s)
    if not 0 <= noise_px < math.inf:
        raise SettingError(f"noise_px is {noise_px!r}: give a finite number, 0 or more")
    closing_m = (checked("velocity_m_s", velocity_m_s, (3,)) - dots.velocity_m_s) * span_s
    turn = cv2.Rodrigues(checked("rotation_rad_s", rotation_rad_s, (3,)) * span_s)[0]
    now_px = focal_px * _rays(dots.position_m)
    flow_px = now_px - focal_px * _rays((dots.position_m + closing_m) @ np.asarray(turn, float).T)
    flow_px += np.random.default_rng(seed).normal(0.0, noise_px, flow_px.shape)
    return flow_field(flow_px, focal_px, span_s, now_px - flow_px, max(noise_px, _EXACT_PX))


def grating(
    shape: tuple[int, int],
    wavelength_px: float,
    direction_deg: float = 0.0,
    shift_px: float = 0.0,
) -> Floats:
    """Return a sine grating from -1 to 1, moved `shift_px` along a direction (0 right, 90 down)."""
    y, x = np.indices(shape)
    angle_rad = math.radians(direction_deg)
    along_px = x * math.cos(angle_rad) + y * math.sin(angle_rad) - shift_px
    phase_rad = math.tau * along_px / positive("wavelength_px", wavelength_px)
    return np.asarray(np.sin(phase_rad), np.float32)


def _rays(position_m: Doubles) -> Doubles:
    return position_m[..., :2] / position_m[..., 2:]


def _half_width(fov_deg: float) -> float:
    if not 0 < fov_deg < 180:
        raise SettingError(f"fov_deg is {fov_deg!r}: use a number between 0 and 180")
    return math.tan(math.radians(fov_deg) / 2)


def _random_rays(rng: np.random.Generator, count: int, fov_deg: float) -> Doubles:
    if not (isinstance(count, int | np.integer) and count > 0):
        raise SettingError(f"count is {count!r}: use a whole number above 0")
    return rng.uniform(-1.0, 1.0, (count, 2)) * _half_width(fov_deg)


def _at_depth(rays: Doubles, depth_m: Doubles) -> Dots:
    position_m = np.concatenate([rays, np.ones_like(rays[..., :1])], axis=-1) * depth_m[..., None]
    return Dots(position_m, np.zeros_like(position_m))
