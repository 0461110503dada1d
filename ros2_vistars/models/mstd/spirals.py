"""MSTd's spiral templates, which read the curvature of the path from the floor's flow.

On a curve, the floor's radial flow is bent into a spiral whose shape depends on curvature and not
on speed. Each template is the floor's flow for one curvature, and the one most nearly parallel to
the measured flow wins.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.jit import kernel
from ros2_vistars.models.mstd.cells import EX, EY, PXX, PXY, PYY, X, Y
from ros2_vistars.models.mstd.fitting import Fit

# A template's spirality: 0 is radial, and a right angle is a turn on the spot.
_SPIRALITY_RAD = np.radians(np.arange(-88.0, 89.0, 2.0))
_COSINES, _SINES = np.cos(_SPIRALITY_RAD), np.sin(_SPIRALITY_RAD)
_FEWEST_CELLS = 12  # of floor, to read a curvature from
_INTEGRATION_S = 0.3  # over which the shake averages out
_RADIUS_HEIGHTS = 3.0  # a path of this radius bends the near floor's flow by about 45 degrees


class SpiralCells:
    """Reads the path's curvature. Shake bends each frame's flow, so it is integrated over time."""

    def __init__(self) -> None:
        self._spirality_rad = math.nan

    def step(self, fit: Fit, travel_m: float, mount: Mount, step_s: float) -> float:
        """Return the curvature in 1/m, positive to the left, or NaN if too little floor is seen."""
        inverse_depth = fit.growth * np.float32(1 / travel_m if travel_m else math.nan)
        direction = fit.direction * math.copysign(1.0, travel_m)
        bend = _curvature_per_m(fit.cells, inverse_depth, mount.floor(), direction, fit.base_rad)
        radius_m = _RADIUS_HEIGHTS * mount.height_m
        spirality_rad = math.atan(bend * radius_m)  # bounded, so one wild frame counts for little
        lag = math.exp(-step_s / _INTEGRATION_S) * (self._spirality_rad - spirality_rad)
        self._spirality_rad = spirality_rad + (lag if math.isfinite(lag) else 0.0)
        return math.tan(self._spirality_rad) / radius_m


@kernel
def _curvature_per_m(
    cells: Floats, inverse_depth: Floats, floor: Doubles, direction: Doubles, base_rad: Doubles
) -> float:
    """Return the path's curvature, positive to the left, or NaN if too little floor is seen.

    `cells` lack the rotation `base_rad`, which is put back so that the templates see it.
    """
    height_m = 1 / math.sqrt(floor[0] ** 2 + floor[1] ** 2 + floor[2] ** 2)
    up_x, up_y, up_z = -floor[0] * height_m, -floor[1] * height_m, -floor[2] * height_m
    turned = base_rad[0] * up_x + base_rad[1] * up_y + base_rad[2] * up_z
    radial2 = mixed = turn2 = on_radial = on_turn = 0.0
    count = 0
    for i in range(len(inverse_depth)):
        x, y = cells[X, i], cells[Y, i]
        on_floor = floor[0] * (x + cells[EX, i]) + floor[1] * (y + cells[EY, i]) + floor[2]
        if not abs(inverse_depth[i] - on_floor) < 0.1 * on_floor:
            continue
        count += 1
        dip = on_floor * height_m
        ru, rv = dip * (x * direction[2] - direction[0]), dip * (y * direction[2] - direction[1])
        tu = x * y * up_x - (1 + x * x) * up_y + y * up_z
        tv = (1 + y * y) * up_x - x * y * up_y - x * up_z
        u, v = cells[EX, i] + turned * tu, cells[EY, i] + turned * tv
        xx, xy, yy = cells[PXX, i], cells[PXY, i], cells[PYY, i]
        pru, prv, ptu, ptv = (
            xx * ru + xy * rv,
            xy * ru + yy * rv,
            xx * tu + xy * tv,
            xy * tu + yy * tv,
        )
        radial2, mixed, turn2 = (
            radial2 + pru * ru + prv * rv,
            mixed + pru * tu + prv * tv,
            turn2 + ptu * tu + ptv * tv,
        )
        on_radial, on_turn = on_radial + pru * u + prv * v, on_turn + ptu * u + ptv * v
    if count < _FEWEST_CELLS:
        return math.nan

    balance = math.sqrt(radial2 / turn2)  # gives the two patterns equal energy
    match = np.empty(len(_SPIRALITY_RAD))
    best = 1
    for k in range(len(match)):
        a, b = _COSINES[k], _SINES[k] * balance
        energy = a * a * radial2 + 2 * a * b * mixed + b * b * turn2
        match[k] = (a * on_radial + b * on_turn) / math.sqrt(energy)
        if 1 < k < len(match) - 1 and match[k] > match[best]:
            best = k
    before, peak, after = match[best - 1], match[best], match[best + 1]
    shift = min(max((before - after) / (2 * (before - 2 * peak + after)), -1.0), 1.0)
    spirality = _SPIRALITY_RAD[best] + shift * (_SPIRALITY_RAD[1] - _SPIRALITY_RAD[0])
    return math.tan(spirality) * balance / height_m
