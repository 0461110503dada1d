"""The choices of `heading.method`: from flow, and odometry if there is any, to a fit."""

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.records import Flow
from ros2_vistars.models.mstd import PUBLISHED, Mstd, MstdSettings
from ros2_vistars.models.mstd.cells import EX, EY, PXX, X, Y, corners, derotated
from ros2_vistars.models.mstd.fitting import Fit, Prior, refined, unrefined
from ros2_vistars.models.mstd.model import FEWEST_CORNERS, SAMPLE_BLOCKS
from ros2_vistars.models.mstd.templates import WORST_MISFIT
from ros2_vistars.stages.heading.settings import HeadingSettings
from ros2_vistars.stages.heading.slip import SeenTurn

_AHEAD = np.array([[0.0, 0.0, 1.0]])  # a lattice of one template
_BODY_TO_LEVEL = np.array([[0.0, -1.0, 0.0], [0.0, 0.0, -1.0], [1.0, 0.0, 0.0]])
_SHAKE = np.eye(3) * 0.005**2  # in rad^2: the error of a rotation that is taken from odometry
_FEWEST_FOR_TURN = 24  # corners, for vision to overrule the wheels
_EXPLAINED = 0.4  # of the worst misfit: above this, much of the view moves by itself
_RIVAL_MISFIT = 1.3  # a template within this factor of the best may be the true one
_RIVAL_CHI2 = 8.0  # and within this much more


class _Tables(NamedTuple):
    """One flow field, less one rotation."""

    flow: Flow
    turn_rad: Doubles
    cells: Floats
    sample: Floats


class Estimator:
    """MSTd: the population, on vision alone, and then a fit to all the flow."""

    def __init__(self, settings: HeadingSettings) -> None:
        self._has_templates, self._measures_rotation = settings.templates, settings.measure_rotation
        self._model = Mstd(self._model_settings(settings))
        self.population = self._model.population
        self._tables: _Tables | None = None

    def _model_settings(self, settings: HeadingSettings) -> MstdSettings:
        return MstdSettings(
            recurrence=settings.recurrence,
            fine_azimuth_step_deg=settings.azimuth_step_deg,
            fine_elevation_step_deg=settings.elevation_step_deg,
        )

    def unaided(self, flow: Flow, turn_rad: Doubles, mount: Mount) -> Fit | None:
        """Return the self-motion with no odometry. `turn_rad` is the rotation to start from."""
        axes = _level_axes(mount)
        if self._has_templates:
            return self._model.fit(flow, turn_rad, axes)
        cells, sample = self._derotated(flow, turn_rad)
        if sample.shape[1] < FEWEST_CORNERS:
            return None
        return refined(
            flow, cells, sample, Prior(turn_rad, self._model.turn_sd_rad, axes[2]), _AHEAD, True
        )

    def check_turn(self, flow: Flow, turn_rad: Doubles, mount: Mount) -> SeenTurn | None:
        """Return how the turn differs from the wheels' `turn_rad`, if the population can tell."""
        sample = self._derotated(flow, turn_rad)[1]
        if not self._has_templates or sample.shape[1] < FEWEST_CORNERS:
            return None
        axes = _level_axes(mount)
        matches = self.population.respond(sample, axes, self._model.turn_sd_rad, level_only=True)
        seen = _turn_range(matches.scores, matches.winner, axes[1], sample)
        return SeenTurn(*seen) if math.isfinite(seen[1]) else None

    def aided(self, flow: Flow, prior: Prior, mount: Mount) -> Fit | None:
        """Return the self-motion, given what odometry says of it."""
        return refined(flow, *self._derotated(flow, prior.turn_rad), prior, _AHEAD, False)

    def _derotated(self, flow: Flow, turn_rad: Doubles) -> tuple[Floats, Floats]:
        """Return all the cells and the sample. Unless the wheels slipped, one step asks twice."""
        last = self._tables
        if last is None or last.flow is not flow or last.turn_rad is not turn_rad:
            cells = derotated(flow, turn_rad)
            sample = corners(cells, flow.xy.shape, SAMPLE_BLOCKS)
            last = self._tables = _Tables(flow, turn_rad, cells, sample)
        return last.cells, last.sample


class InnerProduct(Estimator):
    """The published templates and scoring rule. They need the rotation to be given."""

    def _model_settings(self, settings: HeadingSettings) -> MstdSettings:
        return replace(
            PUBLISHED,
            recurrence=settings.recurrence,
            azimuth_step_deg=settings.azimuth_step_deg,
            elevation_step_deg=settings.elevation_step_deg,
        )

    def unaided(self, flow: Flow, turn_rad: Doubles, mount: Mount) -> Fit | None:
        """Return the winning template's heading, after a rotation of `turn_rad`."""
        return self._model.fit(flow, turn_rad, _level_axes(mount))

    def check_turn(self, flow: Flow, turn_rad: Doubles, mount: Mount) -> SeenTurn | None:
        """Return None: these templates do not measure rotation."""
        return None

    def aided(self, flow: Flow, prior: Prior, mount: Mount) -> Fit | None:
        """Return the winning template's heading, in the sense that the wheels give.

        The camera shakes far more than these templates tolerate, so the rotation is measured first.
        """
        turn_rad, covariance = prior.turn_rad, _SHAKE
        if self._measures_rotation and (fit := super().aided(flow, prior, mount)):
            turn_rad, covariance = fit.turn_rad, fit.covariance[:3, :3]
        if (winner := self.unaided(flow, turn_rad, mount)) is None:
            return None
        return unrefined(winner.cells, turn_rad, _along(winner.direction, prior), covariance)


class LeastSquares(InnerProduct):
    """The baseline: the point nearest to every flow vector's line (18.3)."""

    def unaided(self, flow: Flow, turn_rad: Doubles, mount: Mount) -> Fit | None:
        """Return the focus of expansion, as if the camera had not turned."""
        return self.aided(flow, Prior(np.zeros(3), self._model.turn_sd_rad, _AHEAD[0]), mount)

    def aided(self, flow: Flow, prior: Prior, mount: Mount) -> Fit | None:
        """Return the focus of expansion, after odometry's rotation."""
        cells, sample = self._derotated(flow, prior.turn_rad)
        if sample.shape[1] < FEWEST_CORNERS:
            return None
        x, y, u, v = sample[[X, Y, EX, EY]].astype(float)
        focus = np.linalg.lstsq(np.column_stack([v, -u]), x * v - y * u, rcond=None)[0]
        line = np.append(focus, 1.0) / math.hypot(*focus, 1.0)
        return unrefined(cells, prior.turn_rad, _along(line, prior), _SHAKE)


ESTIMATORS = {"mstd": Estimator, "inner_product": InnerProduct, "least_squares": LeastSquares}


@functools.lru_cache(maxsize=1)
def _level_axes(mount: Mount) -> Doubles:
    """Return the body's right, down and ahead, as rows in optical axes."""
    return np.asarray(_BODY_TO_LEVEL.dot(mount.rotation()))


def _along(line: Doubles, prior: Prior) -> Doubles:
    return line * math.copysign(1.0, line @ prior.direction)


@kernel
def _turn_range(
    scores: Doubles, winner: int, down: Doubles, sample: Floats
) -> tuple[float, float, float]:
    """Return the least, the winner's and the most turn to the left of the templates that fit."""
    count, best = 0, math.inf
    for precision in sample[PXX]:
        count += precision > 0
    for k in range(len(scores)):
        best = min(best, scores[k, 0])
    least, chosen, most = math.inf, math.nan, -math.inf
    if count >= _FEWEST_FOR_TURN and best < _EXPLAINED * WORST_MISFIT * count:
        for k in range(len(scores)):
            if k == winner or scores[k, 0] < _RIVAL_MISFIT * best + _RIVAL_CHI2:
                turn = -(scores[k, 1] * down[0] + scores[k, 2] * down[1] + scores[k, 3] * down[2])
                least, chosen, most = (
                    min(least, turn),
                    turn if k == winner else chosen,
                    max(most, turn),
                )
    return least, chosen, most
