"""MT's differential motion cells (18.10-18.13), and the five cues to an object (18.5-18.9).

A cell compares the motion at its centre with that in its surround. All of these equations are
rebuilt from the chapter's prose. Every map is (rows, columns), like the flow.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.records import Flow
from ros2_vistars.models.flow_field import checked, positive

SPEED_THRESHOLD = 0.25  # as a share of the surround's expansion
ANGLE_THRESHOLD_RAD = 0.5  # both thresholds are the chapter's (18.13)
_NEAREST_FOCUS_PX = 1.0  # nearer the focus, flow over distance is all noise
_SLOWEST_PX = 1e-3  # slower flow has no direction


class DifferentialMotion(NamedTuple):
    """The cells' responses. Each is zero where nothing is known."""

    expansion: Floats  # 1/s: how much faster than its surround each place expands (18.10, 18.12)
    angle_rad: Floats  # between its direction and its surround's (18.11)
    faster: np.ndarray  # the first passes its threshold: the near side of any edge in depth
    moving: np.ndarray  # both pass theirs (18.13), which a still thing's edge never does


class Cues(NamedTuple):
    """Each is a property of an object's flow, less that of its background's."""

    accretion_px: Doubles  # positive where background is uncovered (18.5)
    expansion: Doubles  # the divergence, for each span (18.6)
    acceleration_px: Doubles  # the change of speed since the previous span (18.7)
    spatial_curvature: Doubles  # 1/px (18.8)
    temporal_curvature: Doubles  # 1/px (18.9)


def centre_surround(
    values: Floats, weights: Floats, centre: int = 1, surround: int = 7
) -> tuple[Floats, Floats]:
    """Return the weighted means over two squares, whose sides are in cells. NaN has no weight."""
    if not (0 < centre < surround and centre % 2 == surround % 2 == 1):
        raise SettingError(
            f"centre is {centre!r} and surround is {surround!r}: "
            "use odd numbers, with the surround the larger"
        )
    weighted = values * weights
    sums = np.where(np.isfinite(weighted)[..., None], np.dstack([weighted, weights]), 0.0)
    means = []
    for side in (centre, surround):
        total = cv2.blur(sums.astype(float), (side, side), borderType=cv2.BORDER_CONSTANT)
        weight = np.where(total[..., 1] > 1e-9 * sums[..., 1].max(), total[..., 1], np.nan)
        means.append(np.asarray(total[..., 0] / weight, np.float32))
    return means[0], means[1]


def is_faster(centre: Floats, surround: Floats, threshold: float = SPEED_THRESHOLD) -> np.ndarray:
    """Return where the centre expands faster than its surround, by a share of the surround's."""
    return np.asarray(centre - surround > threshold * np.abs(surround))


def differential_motion(
    flow: Flow,
    focus_px: ArrayLike = (0.0, 0.0),
    centre: int = 1,
    surround: int = 7,
    speed_threshold: float = SPEED_THRESHOLD,
    angle_threshold_rad: float = ANGLE_THRESHOLD_RAD,
) -> DifferentialMotion:
    """Return the responses to a grid of flow with no rotation in it.

    `focus_px` is the focus of expansion, from the optical axis. The chapter's centre and surround
    are 5 and 49 pixels; the defaults are the same for the flow stage's cells of 8 pixels.
    """
    if min(flow.xy.shape[:2]) < 2:
        raise SettingError(f"the flow has the shape {flow.xy.shape}: give (rows, columns, 2)")
    camera, to_complex = flow.camera, np.array([1, 1j])
    focus = checked("focus_px", focus_px, (2,)) @ to_complex + complex(camera.cx, camera.cy)
    radius = (flow.xy - flow.flow_px) @ to_complex - focus
    known = (flow.precision[..., 0] + flow.precision[..., 2] > 0) & (
        abs(radius) > _NEAREST_FOCUS_PX
    )
    vectors, weights = flow.flow_px @ to_complex, known.astype(np.float32)
    polar = vectors / np.where(known, radius, 1.0) / positive("span_s", flow.span_s)

    inner, outer = centre_surround(np.abs(polar), weights, centre, surround)
    unit = np.exp(1j * np.angle(polar))
    weights = weights * (np.abs(vectors) > _SLOWEST_PX)
    cosines, sines = (
        centre_surround(part, weights, centre, surround) for part in (unit.real, unit.imag)
    )
    turned = (cosines[0] + 1j * sines[0]) * (cosines[1] - 1j * sines[1])
    angle_rad = np.nan_to_num(np.abs(np.angle(turned))).astype(np.float32)
    faster = is_faster(inner, outer, speed_threshold)
    moving = faster & (angle_rad > angle_threshold_rad)
    return DifferentialMotion(
        np.nan_to_num(np.maximum(inner - outer, 0)), angle_rad, faster, moving
    )


def segmentation_cues(
    object_px: ArrayLike, background_px: ArrayLike, normal_rad: ArrayLike, cell_px: float = 1.0
) -> Cues:
    """Return the five cues, from two flows that are each (2, rows, columns, 2): before, then now.

    `normal_rad` is the direction of the outward normal of the object's edge, 0 being right.
    """
    own, back = np.asarray(object_px, float), np.asarray(background_px, float)
    if own.shape != back.shape or own.ndim != 4 or own.shape[::3] != (2, 2) or min(own.shape) < 2:
        raise SettingError(
            f"the flows have the shapes {own.shape} and {back.shape}: "
            "give (2, rows, columns, 2) for both"
        )
    du, dv = np.moveaxis(back[1] - own[1], -1, 0)
    accretion_px = du * np.cos(normal_rad) + dv * np.sin(normal_rad)
    cell_px = positive("cell_px", cell_px)
    return Cues(accretion_px, *(_properties(own, cell_px) - _properties(back, cell_px)))


def _properties(flows_px: Doubles, cell_px: float) -> Doubles:
    """Return a flow's divergence, change of speed, and curvatures in space and in time."""
    (u, v), (ut, vt) = (
        np.moveaxis(flows_px[1], -1, 0),
        np.moveaxis(flows_px[1] - flows_px[0], -1, 0),
    )
    (uy, ux), (vy, vx) = np.gradient(u, cell_px), np.gradient(v, cell_px)
    speed = np.maximum(np.hypot(u, v), _SLOWEST_PX)
    spatial = (u * u * vx - v * v * uy + u * v * (vy - ux)) / speed**3
    return np.array([ux + vy, (u * ut + v * vt) / speed, spatial, (u * vt - v * ut) / speed**3])
