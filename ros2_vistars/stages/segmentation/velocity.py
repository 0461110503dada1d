"""MSTv: fitting one object's own motion to its flow.

An object's foot gives its range, whether or not it moves. Its flow then gives the camera's travel
relative to it, which is the robot's own travel if the object stands still.
"""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.records import Flow, SelfMotion
from ros2_vistars.stages.segmentation.flow_cells import DIP, RAY

_FITS_CHI2 = 6.0  # a cell with a smaller misfit moves with the object
_TOLERANCES = (300.0, 30.0, 4.0, 1.0, 1.0)  # the robust fit narrows through these multiples of it
_FLOW_SD = 0.04  # the least error of a flow vector: in pixels, and as a share of its length
_SHARED_ERROR = 4.0  # neighbouring cells err together, so the fit is less sure than it seems
_LEAST_SUPPORT = 0.35  # with a smaller share of the cells agreeing, the flow was mismatched
_LEAST_CELLS = 3  # must agree, for two unknowns
# A cell's chi-square is a quadratic form in the relative travel (ahead, left). These are the
# columns for its matrix, its linear terms and its constant.
_AA, _AL, _LL, _A, _L, _CONSTANT = range(6)


class Velocity(NamedTuple):
    """Over the floor, in the robot's axes: forward and left."""

    m_s: tuple[float, float] = (0.0, 0.0)
    sd_m_s: tuple[float, float] = (math.inf, math.inf)

    @property
    def is_known(self) -> bool:
        """Whether flow showed it."""
        return math.isfinite(self.sd_m_s[0])


def fit_velocity(
    flow: Flow, motion: SelfMotion, cells: Floats, rays: tuple[int, int], range_m: float
) -> Velocity:
    """Return the velocity of what stands at a range, from the first of `rays` to the last."""
    to_body, height_m, span_s = motion.mount.rotation(), motion.mount.height_m, motion.span_s
    own_ahead_m, own_left_m, _ = to_body.dot(motion.travel_m).tolist()
    vectors = (flow.xy, motion.parallax_px, flow.precision)
    forms = _forms(vectors, cells, rays, flow.camera.pinhole, to_body, range_m, height_m / range_m)
    ahead_m, left_m, ahead_variance, left_variance, agreeing = _fit(forms, own_ahead_m, own_left_m)
    if not span_s or agreeing < max(_LEAST_CELLS, _LEAST_SUPPORT * len(forms)):
        return Velocity()
    shake_variance = float(motion.turn_covariance[1, 1]) * range_m**2 + motion.travel_sd_m**2
    return Velocity(
        ((own_ahead_m - ahead_m) / span_s, (own_left_m - left_m) / span_s),
        (
            math.sqrt(_SHARED_ERROR * ahead_variance + motion.travel_sd_m**2) / span_s,
            math.sqrt(_SHARED_ERROR * left_variance + shake_variance) / span_s,
        ),
    )


def warm_up_velocity() -> None:
    """Compile or load the kernels that only a mover needs."""
    grid, cells = np.zeros((1, 1, 3), np.float32), np.zeros((7, 0), np.float32)
    pinhole = (1.0, 1.0, 1.0, 0.0, 0.0)
    _fit(_forms((grid, grid, grid), cells, (0, 0), pinhole, np.eye(3), 1.0, 1.0), 0.0, 0.0)


@kernel
def _forms(
    vectors: tuple[Floats, Floats, Floats],
    cells: Floats,
    rays: tuple[int, int],
    pinhole: tuple[float, ...],
    m: Doubles,
    range_m: float,
    foot_dip: float,
) -> Doubles:
    """Return each cell's quadratic form (cells, 6), up to twice the camera's height."""
    xy, parallax_px, precision = vectors
    _, _, focal, cx, cy = pinhole
    forms, count = np.empty((cells.shape[1], 6)), 0
    for i in range(cells.shape[1]):
        row, column = divmod(i, xy.shape[1])
        xx, cross, yy = (
            precision[row, column, 0],
            precision[row, column, 1],
            precision[row, column, 2],
        )
        inside = rays[0] - 1 < cells[RAY, i] < rays[1] + 1
        if not (inside and -foot_dip < cells[DIP, i] < 0.85 * foot_dip and xx + yy > 0):
            continue
        u, v = parallax_px[row, column, 0], parallax_px[row, column, 1]
        x, y = (xy[row, column, 0] - cx) / focal, (xy[row, column, 1] - cy) / focal
        level = math.hypot(m[0, 0] * x + m[0, 1] * y + m[0, 2], m[1, 0] * x + m[1, 1] * y + m[1, 2])
        px_per_m = focal * level / range_m
        x, y = x - u / focal, y - v / focal
        au, av = px_per_m * (x * m[0, 2] - m[0, 0]), px_per_m * (y * m[0, 2] - m[0, 1])
        lu, lv = px_per_m * (x * m[1, 2] - m[1, 0]), px_per_m * (y * m[1, 2] - m[1, 1])
        trust = 1 / (1 + (xx + yy) / 2 * _FLOW_SD**2 * (1 + u * u + v * v))
        xx, cross, yy = xx * trust, cross * trust, yy * trust
        pau, pav = xx * au + cross * av, cross * au + yy * av
        plu, plv = xx * lu + cross * lv, cross * lu + yy * lv
        forms[count, _AA], forms[count, _AL] = pau * au + pav * av, pau * lu + pav * lv
        forms[count, _LL] = plu * lu + plv * lv
        forms[count, _A], forms[count, _L] = pau * u + pav * v, plu * u + plv * v
        forms[count, _CONSTANT] = xx * u * u + 2 * cross * u * v + yy * v * v
        count += 1
    return forms[:count]


@inlined
def _misfit(form: Doubles, ahead_m: float, left_m: float) -> float:
    square = form[_AA] * ahead_m**2 + 2 * form[_AL] * ahead_m * left_m + form[_LL] * left_m**2
    return square - 2 * (form[_A] * ahead_m + form[_L] * left_m) + form[_CONSTANT]


@kernel
def _fit(forms: Doubles, own_ahead_m: float, own_left_m: float) -> tuple[float, ...]:
    """Return the relative travel ahead and left, their variances, and the cells that agree."""
    ahead_m, left_m = own_ahead_m, own_left_m
    prior = 1 / (0.01 + 4 * own_ahead_m**2)
    for tolerance in _TOLERANCES:
        aa, al, ll, a, left = prior, 0.0, prior, prior * own_ahead_m, prior * own_left_m
        for form in forms:
            weight = 1 / (1 + _misfit(form, ahead_m, left_m) / (tolerance * _FITS_CHI2)) ** 2
            aa, al, ll = aa + weight * form[_AA], al + weight * form[_AL], ll + weight * form[_LL]
            a, left = a + weight * form[_A], left + weight * form[_L]
        det = aa * ll - al * al
        ahead_m, left_m = (ll * a - al * left) / det, (aa * left - al * a) / det
    agreeing = 0.0
    for form in forms:
        agreeing += _misfit(form, ahead_m, left_m) < _FITS_CHI2
    return ahead_m, left_m, ll / det, aa / det, agreeing
