"""From a winning template to self-motion: the steps that the model and the heading stage share."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.records import Flow
from ros2_vistars.models.mstd.cells import derotated
from ros2_vistars.models.mstd.refine import UNKNOWNS, read, refine
from ros2_vistars.models.mstd.templates import axes_about, residual

_LINEAR_RAD = 0.01  # a larger rotation is taken out of the flow exactly, not to first order
_PARALLAX_GAIN = 2.2  # travel is believed once rotation alone fits this much worse
_AT_REST = 1e-7  # a spread of travel over depth that allows no travel
_SURE_SIGMAS = 3.0  # growth this far from zero is not noise
_FEWEST_SURE = 8  # cells that must agree on the sense of travel, beyond those that disagree
_UNFITTED_HEADING_SD_RAD = 0.02  # of a heading that is read from the templates alone


class Prior(NamedTuple):
    """What is believed before the fit. Rotations are vectors over the flow's span."""

    turn_rad: Doubles
    turn_sd_rad: Doubles
    direction: Doubles  # a unit vector
    direction_sd_rad: float = 0.2
    shear_sd: float = 3e-4  # that a rolling shutter adds
    growth_sd: float = 1.0  # of travel over depth


@dataclass
class Fit:
    """Self-motion as offsets from `base_rad` and `axes[2]`; `refine` names the unknowns."""

    cells: Floats
    base_rad: Doubles
    axes: Doubles
    unknowns: Doubles
    covariance: Doubles
    travels: bool = True  # false if rotation alone explains the flow

    def __post_init__(self) -> None:
        # The rotation vector, and the line of travel, which may point forwards or backwards.
        self.turn_rad, self.direction, self.maps = read(
            self.cells, self.base_rad, self.axes, self.unknowns, self.covariance
        )
        # Each is (cells,). Growth is the distance travelled along `direction`, over the depth.
        self.growth, self.growth_variance = self.maps[0], self.maps[1]

    def sure_growth(self) -> Floats:
        """Return the growth of the cells that clearly show some."""
        return self.growth[self.growth * self.growth > _SURE_SIGMAS**2 * self.growth_variance]

    def sense(self) -> int:
        """Return 1 for travel along `direction`, -1 for against it, and 0 if none is seen.

        Everything is in front of the camera, so real growth has one sign. Noise has both alike.
        """
        sure = self.sure_growth()
        majority = 2 * np.count_nonzero(sure > 0) - len(sure)
        if not self.travels or abs(majority) < _FEWEST_SURE + len(sure) / 4:
            return 0
        return 1 if majority > 0 else -1


def unrefined(
    cells: Floats, turn_rad: Doubles, direction: Doubles, turn_covariance: Doubles | float = 0.0
) -> Fit:
    """Return the fit that takes a rotation and a heading as they are."""
    covariance = np.zeros((UNKNOWNS, UNKNOWNS))
    covariance[:3, :3] = turn_covariance
    covariance[4, 4] = covariance[5, 5] = _UNFITTED_HEADING_SD_RAD**2
    return Fit(cells, turn_rad, axes_about(direction), np.zeros(UNKNOWNS), covariance)


def refined(
    flow: Flow, cells: Floats, sample: Floats, prior: Prior, lattice: Doubles, may_rest: bool
) -> Fit:
    """Start from the best template of a small `lattice` round the prior, and fit all the cells.

    Both tables lack the prior's rotation. If the camera `may_rest`, rotation alone is tried too.
    """
    base_rad, axes, spread = prior.turn_rad, axes_about(prior.direction), prior.direction_sd_rad
    scores = residual(sample, lattice.dot(axes), prior.turn_sd_rad)
    best = (scores[:, 0] - 2 * lattice[:, 2] / spread**2).argmin() if len(lattice) > 1 else 0
    turn_rad, offsets = scores[best].tolist()[1:], lattice[best].tolist()[:2]
    start, mean = np.array([*turn_rad, 0.0, *offsets]), np.zeros(UNKNOWNS)
    sd = np.array([*prior.turn_sd_rad.tolist(), prior.shear_sd, spread, spread])
    if math.hypot(*turn_rad) > _LINEAR_RAD:
        base_rad, mean[:3], start[:3] = base_rad + start[:3], -start[:3], 0.0
        cells = derotated(flow, base_rad)
    unknowns, covariance, misfit = refine(cells, axes, start, mean, sd, prior.growth_sd)
    if may_rest:
        turned, turned_covariance, turned_misfit = refine(cells, axes, unknowns, mean, sd, _AT_REST)
        if turned_misfit < _PARALLAX_GAIN * misfit + 1 + flow.noise_misfit:
            return Fit(cells, base_rad, axes, turned, turned_covariance, travels=False)
    return Fit(cells, base_rad, axes, unknowns, covariance)
