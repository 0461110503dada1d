"""Two ways from flow to self-motion: MSTd, and the least-squares focus that is its baseline."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.records import Flow
from ros2_vistars.stages.heading.cells import EX, EY, X, Y, corners, derotated
from ros2_vistars.stages.heading.refine import UNKNOWNS, line_of_travel, refine
from ros2_vistars.stages.heading.settings import HeadingSettings
from ros2_vistars.stages.heading.templates import TemplateSheet

_FEWEST_CORNERS = 10
_PARALLAX_GAIN = 2.2  # travel is believed once rotation alone fits this much worse


class Expected(NamedTuple):
    """What is believed before looking. With no odometry there is no `direction`."""

    turn_rad: Doubles
    turn_sd_rad: Doubles
    shear_sd: float
    direction: Doubles | None = None
    direction_sd_rad: float = 0.2
    near_sd: float = 1.0  # of travel over depth


@dataclass
class Fit:
    """Self-motion as offsets from `base_rad` and `axes[2]`; `refine` names the unknowns."""

    cells: Floats
    base_rad: Doubles
    axes: Doubles
    unknowns: Doubles
    covariance: Doubles
    travels: bool = True

    def __post_init__(self) -> None:
        self.turn_rad = self.base_rad + self.unknowns[:3]  # the rotation vector
        self.direction = line_of_travel(self.unknowns, self.axes)


class Estimator(Protocol):
    """A choice of `heading.method`."""

    def __call__(self, flow: Flow, expected: Expected) -> Fit | None:
        """Return the self-motion, or None if nothing can be said."""


def axes_about(direction: Doubles) -> Doubles:
    """Return three rows: right of a unit direction, below it, and itself."""
    x, y, z = direction.tolist()
    level = math.hypot(x, z) or 1.0
    return np.array(
        [[z / level, 0.0, -x / level], [-x * y / level, level, -z * y / level], [x, y, z]]
    )


class Mstd:
    """Chooses a template, coarse to fine, then settles between templates on all the cells."""

    def __init__(self, settings: HeadingSettings) -> None:
        self._sheet = TemplateSheet(settings)

    def __call__(self, flow: Flow, expected: Expected) -> Fit | None:
        """Return the self-motion. Odometry, where there is any, stands in for the coarse sheet."""
        base_rad, direction = expected.turn_rad, expected.direction
        cells = derotated(flow, base_rad)
        sample = corners(cells, *flow.xy.shape[:2])
        if direction is None:
            if sample.shape[1] < _FEWEST_CORNERS:
                return None
            direction = self._sheet.compete(sample, expected.turn_sd_rad)
        axes, spread = axes_about(direction), expected.direction_sd_rad
        start = self._sheet.choose(sample, axes, expected.turn_sd_rad, spread)
        mean, turn_rad = np.zeros(UNKNOWNS), start[:3].copy()
        sd = np.array([*expected.turn_sd_rad.tolist(), expected.shear_sd, spread, spread])
        if math.hypot(*turn_rad.tolist()) > 0.01:  # too large to treat as linear
            base_rad, mean[:3], start[:3] = base_rad + turn_rad, -turn_rad, 0.0
            cells = derotated(flow, base_rad)
        unknowns, covariance, misfit = refine(cells, axes, start, mean, sd, expected.near_sd)
        if expected.direction is None:
            spun, spun_covariance, spun_misfit = refine(cells, axes, unknowns, mean, sd, 1e-7)
            if spun_misfit < _PARALLAX_GAIN * misfit + 1 + flow.noise_misfit:
                return Fit(cells, base_rad, axes, spun, spun_covariance, travels=False)
        return Fit(cells, base_rad, axes, unknowns, covariance)


class LeastSquares:
    """The point nearest to every flow vector's line (18.3). It trusts odometry's rotation."""

    def __init__(self, settings: HeadingSettings) -> None:
        pass

    def __call__(self, flow: Flow, expected: Expected) -> Fit | None:
        """Return the focus of expansion as a direction."""
        base_rad = np.zeros(3) if expected.direction is None else expected.turn_rad
        cells = derotated(flow, base_rad)
        textured = corners(cells, *flow.xy.shape[:2])
        if textured.shape[1] < _FEWEST_CORNERS:
            return None
        x, y, u, v = textured[[X, Y, EX, EY]].astype(float)
        focus = np.linalg.lstsq(np.column_stack([v, -u]), x * v - y * u, rcond=None)[0]
        direction = np.append(focus, 1.0) / math.hypot(*focus, 1.0)
        if expected.direction is not None and direction @ expected.direction < 0:
            direction = -direction
        sd = [*np.minimum(expected.turn_sd_rad, 0.005), expected.shear_sd, 0.02, 0.02]
        return Fit(cells, base_rad, axes_about(direction), np.zeros(UNKNOWNS), np.diag(sd) ** 2)


ESTIMATORS: dict[str, Callable[[HeadingSettings], Estimator]] = {
    "mstd": Mstd,
    "least_squares": LeastSquares,
}
