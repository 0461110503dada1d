"""Tracking movers with Kalman filters, in sight and for a while after.

Positions and velocities are complex numbers, x + iy. Both axes share one covariance.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ros2_vistars.core.obstacles import Mover, SeenObject
from ros2_vistars.core.pose import Pose

_SUSPECT = 0.3  # an object as likely to move as this starts a track, and adds nothing to one
_BELIEVED = 1.5  # log-odds of moving at which a track is reported
_CERTAIN = 5.0  # the log-odds stay under this, so that a wrong track is soon dropped
_LOOKS_PER_S = 6.0  # a second of looks is worth about this many independent ones
_UNSEEN_S = 0.35  # a track that is not yet believed is dropped after this long out of sight
_FIRST_SPEED_SD_M_S = 0.6  # people walk at up to about twice this
_ACCELERATION_M2_S3 = 0.01  # the variance that a velocity gains each second
_CENTRE_SD_M = 0.025  # an outline's middle wanders by this about the true centre
_CUT_OFF_RADII = 3.0  # the middle of a thing that runs out of the view may be this far off
_RANGE_SHARE = 0.1  # an error in range spoils the speed that flow gives by this share
_LARGEST_M = 0.4  # the radius of the widest thing that is taken for a mover
_GATE_SIGMAS = 3.0  # a sighting farther from a track's prediction is of something else
_SIZE_RATE_PER_S = 3.0  # how fast the measured radius is taken up


class _Sighting(NamedTuple):
    at: complex
    variance: float
    velocity: complex
    velocity_variance: float
    radius_m: float
    log_odds: float  # of moving, counted from `_SUSPECT`
    whole: bool


@dataclass(eq=False)
class _Track:
    at: complex
    radius_m: float
    at_variance: float
    velocity: complex = 0j
    covariance: float = 0.0  # of position with velocity
    velocity_variance: float = _FIRST_SPEED_SD_M_S**2
    log_odds: float = 0.0
    unseen_s: float = 0.0

    def predict(self, step_s: float) -> None:
        self.at += self.velocity * step_s
        self.at_variance += step_s * (2 * self.covariance + step_s * self.velocity_variance)
        self.covariance += step_s * self.velocity_variance
        self.velocity_variance += step_s * _ACCELERATION_M2_S3
        self.unseen_s += step_s

    def gate_m(self, sighting: _Sighting) -> float:
        return _GATE_SIGMAS * math.sqrt(self.at_variance + sighting.variance) + self.radius_m

    def correct(self, sighting: _Sighting, since_s: float) -> None:
        # A sighting of part of the mover has its middle elsewhere.
        variance = self.at_variance + sighting.variance + (self.radius_m - sighting.radius_m) ** 2
        self._update(sighting.at - self.at, self.at_variance, self.covariance, variance)
        variance = self.velocity_variance + sighting.velocity_variance
        surprise = sighting.velocity - self.velocity
        if abs(surprise) ** 2 < _GATE_SIGMAS**2 * variance < math.inf:
            self._update(surprise, self.covariance, self.velocity_variance, variance)
        if sighting.whole or sighting.radius_m > self.radius_m:
            self.radius_m += _SIZE_RATE_PER_S * since_s * (sighting.radius_m - self.radius_m)
        is_leaving = not sighting.whole and sighting.radius_m < self.radius_m < _LARGEST_M
        log_odds = max(sighting.log_odds, 0.0) if is_leaving else sighting.log_odds
        self.log_odds = min(self.log_odds + _LOOKS_PER_S * since_s * log_odds, _CERTAIN)
        self.unseen_s = 0.0

    def _update(
        self, surprise: complex, with_at: float, with_velocity: float, variance: float
    ) -> None:
        """Apply one measurement, given its covariances with the state and its total variance."""
        self.at += with_at / variance * surprise
        self.velocity += with_velocity / variance * surprise
        self.at_variance -= with_at**2 / variance
        self.covariance -= with_at * with_velocity / variance
        self.velocity_variance -= with_velocity**2 / variance


class MoverTracker:
    """A mover stands on the floor, lasts, and keeps a consistent velocity."""

    def __init__(self, coast_s: float, slowest_m_s: float) -> None:
        self._coast_s, self._slowest_m_s = coast_s, slowest_m_s
        self._tracks: list[_Track] = []

    def advance(self, step_s: float) -> None:
        """Move every track on, and drop those that have lapsed."""
        for track in self._tracks:
            track.predict(step_s)
        self._tracks = [
            track
            for track in self._tracks
            if track.log_odds > -_BELIEVED
            and track.unseen_s < (self._coast_s if self._is_believed(track) else _UNSEEN_S)
        ]

    def see(self, objects: Sequence[SeenObject], camera: Pose, since_s: float) -> None:
        """Correct the tracks by one look's objects. A mover's parts, such as legs, are joined."""
        parts: dict[_Track, list[_Sighting]] = {}
        for seen in sorted(objects, key=lambda seen: -seen.mover_probability * seen.width_rad):
            suspect = seen.mover_probability > _SUSPECT
            if not (suspect or self._tracks):
                continue
            sighting = _placed(seen, camera)
            near = [t for t in self._tracks if abs(t.at - sighting.at) < t.gate_m(sighting)]
            if suspect and not near:
                near = [_Track(sighting.at, sighting.radius_m, 4 * sighting.variance)]
                self._tracks += near
            track = max(near, key=lambda track: track.log_odds, default=None)
            if track and (suspect or track not in parts):
                parts.setdefault(track, []).append(sighting)
        for track, sightings in parts.items():
            track.correct(_joined(sightings), since_s)

    def movers(self) -> tuple[Mover, ...]:
        """Return the tracks that are believed."""
        return tuple(
            Mover(t.at.real, t.at.imag, t.velocity.real, t.velocity.imag, t.radius_m)
            for t in self._tracks
            if self._is_believed(t)
        )

    def _is_believed(self, track: _Track) -> bool:
        least2 = max(self._slowest_m_s**2, 4 * track.velocity_variance)
        is_likely = track.log_odds > _BELIEVED and track.radius_m < _LARGEST_M
        return is_likely and abs(track.velocity) ** 2 > least2


def _placed(seen: SeenObject, camera: Pose) -> _Sighting:
    """Take an object to be as deep as it is wide."""
    radius_m = seen.range_m * math.tan(seen.width_rad / 2)
    facing = cmath.rect(1.0, camera.yaw_rad)
    centre = cmath.rect(seen.range_m + radius_m * math.pi / 4, seen.bearing_rad)
    velocity, chance = complex(*seen.velocity_m_s), min(max(seen.mover_probability, 0.05), 0.95)
    return _Sighting(
        complex(camera.x_m, camera.y_m) + facing * centre,
        seen.range_sd_m**2
        + _CENTRE_SD_M**2
        + (0 if seen.whole else (_CUT_OFF_RADII * radius_m) ** 2),
        facing * velocity,
        max(seen.velocity_sd_m_s) ** 2 + (_RANGE_SHARE * abs(velocity)) ** 2 + 0.03**2,
        radius_m,
        math.log(chance / (1 - chance) * (1 - _SUSPECT) / _SUSPECT),
        seen.whole,
    )


def _joined(parts: list[_Sighting]) -> _Sighting:
    """Return the first part, widened to hold the others."""
    whole = parts[0]
    for part in parts[1:]:
        apart_m = abs(part.at - whole.at)
        grown_m = max(apart_m + part.radius_m - whole.radius_m, 0.0) / 2
        at = whole.at + (part.at - whole.at) * min(grown_m / (apart_m or 1.0), 1.0)
        whole = whole._replace(at=at, radius_m=whole.radius_m + grown_m)
    return whole
