"""The MSTd model: a flow field in; population activity, heading and time to contact out."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.records import Flow
from ros2_vistars.models.flow_field import checked
from ros2_vistars.models.mstd.cells import corners, derotated
from ros2_vistars.models.mstd.fitting import Fit, Prior, refined, unrefined
from ros2_vistars.models.mstd.population import Population, spaced_rad
from ros2_vistars.models.mstd.settings import MstdSettings
from ros2_vistars.models.mstd.templates import angles_rad, directions

_TURN_SHARES = np.array([0.4, 1.0, 0.4])  # a camera pitches and rolls less than it yaws
FEWEST_CORNERS = 10  # vectors that know both directions; there are six unknowns
SAMPLE_BLOCKS = 128  # the residual is costly, so the templates see about this many vectors
_PRODUCT_BLOCKS = 1024  # and the inner product this many
_FINE_AZIMUTH_DEG = 4.0  # the fine sheet reaches this far to each side of the winner
_FINE_ELEVATION_DEG = 7.0  # and this far above and below it
_RECEPTIVE_FIELD_RAD = math.radians(15.0)  # round the heading, for the time to contact
_OPTICAL_AXES = np.eye(3)
_DEFAULT = MstdSettings()


class Response(NamedTuple):
    """What the model makes of one flow field. Anything unknown is NaN."""

    activity: Floats  # (elevations, azimuths) of the population, summing to 1
    azimuth_rad: float  # of the heading, from the optical axis, positive left
    elevation_rad: float  # positive up
    rotation_rad_s: Doubles  # (3,) the camera's own, in optical axes
    expansion: Floats  # 1/s for each flow vector, through the winning template (18.14)
    ttc_s: float  # to what lies within 15 degrees of the heading; infinite if it recedes


class Mstd:
    """Heading from optic flow alone. The activity carries over from one flow field to the next."""

    def __init__(self, settings: MstdSettings = _DEFAULT) -> None:
        self.settings, self.population = settings, Population(settings)
        self.turn_sd_rad = settings.turn_sd_rad * _TURN_SHARES
        self._fine = directions(
            spaced_rad(_FINE_AZIMUTH_DEG, settings.fine_azimuth_step_deg),
            spaced_rad(_FINE_ELEVATION_DEG, settings.fine_elevation_step_deg),
        )

    def respond(self, flow: Flow, rotation_rad_s: ArrayLike = (0.0, 0.0, 0.0)) -> Response:
        """Take one flow field. `rotation_rad_s` is the extraretinal signal, if there is one."""
        turn_rad = checked("rotation_rad_s", rotation_rad_s, (3,)) * flow.span_s
        fit, shape = self.fit(flow, turn_rad) if flow.span_s else None, flow.xy.shape[:2]
        activity, sense = self.population.activity, fit.sense() if fit else 0
        rotation = fit.turn_rad / flow.span_s if fit else np.full(3, math.nan)
        if fit is None or not sense:
            unknown = np.full(shape, math.nan, np.float32)
            return Response(activity, math.nan, math.nan, rotation, unknown, math.nan)
        count = math.prod(shape)
        expansion = fit.growth[:count] * np.float32(fit.direction[2] / flow.span_s)
        ttc_s = time_to_contact_s(flow, fit.direction, expansion, fit.growth_variance[:count])
        azimuth_rad, elevation_rad = angles_rad(sense * fit.direction)
        return Response(
            activity, azimuth_rad, elevation_rad, rotation, expansion.reshape(shape), ttc_s
        )

    def tuning_curves(self, flows: Iterable[Flow]) -> Floats:
        """Return each cell's activity (flows, elevations, azimuths), from rest each time."""
        return np.array([Mstd(self.settings).respond(flow).activity for flow in flows])

    def fit(self, flow: Flow, turn_rad: Doubles, axes: Doubles = _OPTICAL_AXES) -> Fit | None:
        """Return the whole fit, or None if too little is seen. `turn_rad` is the expected rotation.

        The rows of `axes` are the population's right, down and ahead, in optical axes.
        """
        cells, settings = derotated(flow, turn_rad), self.settings
        blocks = SAMPLE_BLOCKS if settings.scoring == "residual" else _PRODUCT_BLOCKS
        sample = corners(cells, flow.xy.shape, blocks)
        if sample.shape[1] < FEWEST_CORNERS:
            return None
        matches = self.population.respond(sample, axes, self.turn_sd_rad)
        if not settings.refine:
            if (turned_rad := matches.scores[matches.winner, 1:]).any():
                turn_rad = turn_rad + turned_rad
                cells = derotated(flow, turn_rad)
            return unrefined(cells, turn_rad, self.population.peak(matches, axes))
        prior = Prior(turn_rad, self.turn_sd_rad, matches.directions[matches.winner])
        return refined(flow, cells, sample, prior, self._fine, may_rest=True)


def time_to_contact_s(flow: Flow, direction: Doubles, expansion: Floats, variance: Floats) -> float:
    """Return one over the mean expansion round a unit heading: infinite if it recedes, or NaN."""
    expansion, variance = expansion.ravel(), variance.ravel()
    rays = flow.camera.rays(flow.xy.reshape(-1, 2).astype(float))
    cosines = np.abs(rays @ direction[:2] + direction[2]) / np.sqrt(1 + (rays * rays).sum(axis=1))
    ahead = (cosines > math.cos(_RECEPTIVE_FIELD_RAD)) & np.isfinite(expansion)
    if not ahead.any():
        return math.nan
    rate = np.average(expansion[ahead], weights=1 / variance[ahead])
    return float(1 / rate) if rate > 0 else math.inf
