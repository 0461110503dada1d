"""MSTv: grouping rays into objects, and fitting each object's own motion.

An object is a run of rays whose feet join up. Its feet give its depth, whether or not it moves.
Its flow then gives the camera's travel relative to it, which is the robot's own if it is still.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Ints
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.stages.segmentation.labels import DIP, FLOOR, SIDE
from ros2_vistars.stages.segmentation.rays import CONTOUR_SD, FOOT, FOOT_SD

# Columns of the table of objects. AHEAD and LEFT are the camera's travel relative to the object.
FIRST, LAST, FOOT_DIP, FOOT_DOUBT, TOP_DIP, AHEAD, LEFT, AHEAD_VAR, LEFT_VAR, SUPPORT, GAIN = range(
    11
)
_COLUMNS = 11
_MISFIT = 6.0


@inlined
def _joins(table: Floats, ray: int, other: int) -> bool:
    gap = abs(table[FOOT, ray] - table[FOOT, other])
    return gap < 0.1 * table[FOOT, ray] + 1.1 * (table[FOOT_SD, ray] + table[FOOT_SD, other])


@kernel
def group(table: Floats) -> Doubles:
    """Return the table of objects, with their rays and feet. A gap of two rays is bridged."""
    count = table.shape[1]
    objects = np.zeros((count, _COLUMNS))
    found, ray = 0, 0
    while ray < count:
        if not table[FOOT, ray] > 0:
            ray += 1
            continue
        first = last = ray
        weights = dips = 0.0
        while ray < count and ray <= last + 3:
            if ray == first or _joins(table, ray, last):
                last = ray
                weights += table[FOOT_SD, ray] ** -2
                dips += table[FOOT, ray] * table[FOOT_SD, ray] ** -2
            ray += 1
        objects[found, FIRST], objects[found, LAST] = first, last
        objects[found, FOOT_DIP] = dips / weights
        objects[found, FOOT_DOUBT] = math.sqrt((last - first + 1) / weights) * weights / dips
        found, ray = found + (last > first), last + 1
    return objects[:found]


@inlined
def _misfit(cell: Doubles, ahead_m: float, left_m: float) -> float:
    """Return a cell's chi-square, from its quadratic form in the relative travel."""
    pull = cell[3] * ahead_m + cell[4] * left_m
    return (
        cell[5]
        - 2 * pull
        + cell[0] * ahead_m**2
        + 2 * cell[1] * ahead_m * left_m
        + cell[2] * left_m**2
    )


@inlined
def _settle(forms: Doubles, still: tuple[float, float], out: Doubles) -> None:
    """Fit one object's relative travel, robustly, from rest if its cells say nothing."""
    ahead_m, left_m = still
    prior = 1 / (0.01 + 4 * still[0] ** 2)
    for tolerance in (300 * _MISFIT, 30 * _MISFIT, 4 * _MISFIT, _MISFIT, _MISFIT):
        aa, al, ll, ahead, left = prior, 0.0, prior, prior * still[0], prior * still[1]
        for cell in forms:
            weight = cell[6] / (1 + _misfit(cell, ahead_m, left_m) / tolerance) ** 2
            aa, al, ll = aa + weight * cell[0], al + weight * cell[1], ll + weight * cell[2]
            ahead, left = ahead + weight * cell[3], left + weight * cell[4]
        det = aa * ll - al * al
        ahead_m, left_m = (ll * ahead - al * left) / det, (aa * left - al * ahead) / det
    out[AHEAD], out[LEFT], out[AHEAD_VAR], out[LEFT_VAR] = ahead_m, left_m, ll / det, aa / det
    out[TOP_DIP], weights = out[FOOT_DIP], 1.0
    for cell in forms:
        weights += cell[6]
    for cell in forms:
        fits = _misfit(cell, ahead_m, left_m) < _MISFIT
        out[SUPPORT] += fits * cell[6] / weights
        out[GAIN] += cell[6] * (int(fits) - int(_misfit(cell, still[0], still[1]) < 2 * _MISFIT))
        if fits:
            out[TOP_DIP] = min(out[TOP_DIP], cell[7])


@kernel
def fit(
    objects: Doubles,
    flow: tuple[Floats, Floats, Floats],
    cells: tuple[Bytes, Floats, Ints],
    table: Floats,
    pinhole: tuple[float, ...],
    to_body: Doubles,
    still: tuple[float, float],
    height_m: float,
) -> None:
    """Fill in each object's relative travel. `still` is the camera's own, ahead and left."""
    xy, parallax_px, precision = flow
    labels, places, rays = cells
    _, _, focal, cx, cy = pinhole
    m = to_body
    # A cell's chi-square as a quadratic form in (ahead, left): its matrix (3), its linear (2) and
    # constant terms, then the cell's weight and its dip.
    forms = np.empty((labels.size, 8))
    for out in objects:
        first, last, count = int(out[FIRST]), int(out[LAST]), 0
        for row in range(labels.shape[0]):
            for column in range(labels.shape[1]):
                ray = rays[row, column]
                if not first - 2 <= ray <= last + 1:
                    continue
                ray = min(max(ray, first), last)
                exact = table[FOOT_SD, ray] < 1.01 * CONTOUR_SD and _joins(
                    table, ray, min(ray + 1, last)
                )
                foot = table[FOOT, ray] if exact else out[FOOT_DIP]
                dip = places[DIP, row, column]
                xx, xy_, yy = (
                    precision[row, column, 0],
                    precision[row, column, 1],
                    precision[row, column, 2],
                )
                beneath = dip > foot + (0.01 if exact else 0.0)
                if (
                    xx + yy == 0
                    or beneath
                    or dip < -foot
                    or (labels[row, column] == FLOOR and not exact)
                ):
                    continue
                u, v = parallax_px[row, column, 0], parallax_px[row, column, 1]
                x, y = (xy[row, column, 0] - cx) / focal, (xy[row, column, 1] - cy) / focal
                ahead = m[0, 0] * x + m[0, 1] * y + m[0, 2]
                near = (
                    focal * foot / height_m * ahead / math.sqrt(1 - places[SIDE, row, column] ** 2)
                )
                x, y = x - u / focal, y - v / focal
                au, av = near * (x * m[0, 2] - m[0, 0]), near * (y * m[0, 2] - m[0, 1])
                lu, lv = near * (x * m[1, 2] - m[1, 0]), near * (y * m[1, 2] - m[1, 1])
                trust = 1 / (1 + (xx + yy) / 2 * (0.04**2 + 0.04**2 * (u * u + v * v)))
                xx, xy_, yy = xx * trust, xy_ * trust, yy * trust
                pau, pav = xx * au + xy_ * av, xy_ * au + yy * av
                plu, plv = xx * lu + xy_ * lv, xy_ * lu + yy * lv
                form = forms[count]
                form[0], form[1], form[2] = (
                    pau * au + pav * av,
                    pau * lu + pav * lv,
                    plu * lu + plv * lv,
                )
                form[3], form[4] = pau * u + pav * v, plu * u + plv * v
                form[5] = xx * u * u + 2 * xy_ * u * v + yy * v * v
                # Its foot mixes with the floor, and it may not be as high as the camera.
                form[6], form[7] = (1.0 if 0.1 * foot < dip < 0.85 * foot else 0.3), dip
                count += 1
        _settle(forms[:count], still, out)
