"""Tracking movers in odometry's frame, in sight and for a while after."""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

from ros2_vistars.core.obstacles import Mover, SeenObject
from ros2_vistars.core.pose import Pose

_BELIEVED_S, _CERTAIN_S = 0.25, 0.7  # of sightings in which flow showed it moving
_SLOWEST_M_S = 0.045
_GATE_M = 0.15
_USUAL_RADIUS_M = 0.12
_DEEPEST_M = 0.15  # from the face that is seen to the centre


class _Sighting(NamedTuple):
    """An object in odometry's frame. Positions and velocities are complex numbers, x + iy."""

    at: complex
    velocity: complex
    radius_m: float
    moving: bool


@dataclass(eq=False)
class _Track:
    at: complex
    velocity: complex
    radius_m: float
    credit_s: float
    unseen_s: float = 0.0

    def lasts(self, coast_s: float) -> bool:
        if self.credit_s < _BELIEVED_S:
            return self.unseen_s < 0.3
        return self.unseen_s < coast_s and abs(self.velocity) > _SLOWEST_M_S

    def correct(self, sighting: _Sighting, step_s: float) -> None:
        """Flow gives velocity when it can. Otherwise the change of place does."""
        share = max(step_s / (self.credit_s + step_s), min(3 * step_s, 1.0))
        if sighting.moving:
            self.velocity += share * (sighting.velocity - self.velocity)
            self.credit_s = min(self.credit_s + step_s, _CERTAIN_S)
        surprise = sighting.at - self.at
        if sighting.radius_m > 0.6 * self.radius_m:
            self.at += share * surprise
            self.velocity += min(1.5 * step_s, 0.5) * surprise
            self.radius_m += share / 2 * (sighting.radius_m - self.radius_m)
            self.unseen_s = 0.0
        elif sighting.moving:  # a part of it, whose middle is not the mover's
            self.at += share / 3 * surprise
            self.unseen_s = 0.0


class MoverTracker:
    """An alpha-beta filter for each mover. Only flow can start one."""

    def __init__(self, reach_m: float, coast_s: float) -> None:
        self._reach_m, self._coast_s = reach_m, coast_s
        self._tracks: list[_Track] = []

    def see(
        self, objects: tuple[SeenObject, ...], camera: Pose, step_s: float
    ) -> tuple[Mover, ...]:
        """Advance by one step, and return the movers that are believed."""
        if not self._tracks and not any(seen.moving for seen in objects):
            return ()
        for track in self._tracks:
            track.at += track.velocity * step_s
            track.unseen_s += step_s
        free = list(self._tracks)
        for seen in sorted(objects, key=lambda seen: (not seen.moving, -seen.width_rad)):
            if seen.range_m > self._reach_m:
                continue
            sighting = _placed(seen, camera)
            gate_m = _GATE_M * (1 + seen.range_m**2)
            near = [t for t in self._tracks if abs(t.at - sighting.at) < gate_m]
            best = max(near, key=lambda t: t.credit_s, default=None)
            if best is None and seen.moving:
                self._tracks.append(_Track(*sighting[:3], credit_s=step_s))
            elif best and best in free and (seen.moving or best.credit_s >= _BELIEVED_S):
                free.remove(best)
                best.correct(sighting, step_s)
        self._tracks = [track for track in self._tracks if track.lasts(self._coast_s)]
        return tuple(
            Mover(t.at.real, t.at.imag, t.velocity.real, t.velocity.imag, t.radius_m)
            for t in self._tracks
            if t.credit_s >= _BELIEVED_S
        )


def _placed(seen: SeenObject, camera: Pose) -> _Sighting:
    radius_m, bearing_rad = seen.range_m * math.tan(seen.width_rad / 2), seen.bearing_rad
    if not seen.whole and radius_m < _USUAL_RADIUS_M:  # the rest of it lies outside the view
        bearing_rad += math.copysign((_USUAL_RADIUS_M - radius_m) / seen.range_m, bearing_rad)
        radius_m = _USUAL_RADIUS_M
    facing = cmath.rect(1.0, camera.yaw_rad)
    centre = cmath.rect(seen.range_m + min(radius_m, _DEEPEST_M), bearing_rad)
    at = complex(camera.x_m, camera.y_m) + facing * centre
    return _Sighting(at, facing * complex(*seen.velocity_m_s), radius_m, seen.moving)
