"""Tracking movers in odometry's frame, in sight and for a while after."""

import math
from dataclasses import dataclass

from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Mover, SeenObject

_BELIEVED_S, _CERTAIN_S = 0.2, 0.7  # of sightings in which it moved
_GATE_M = 0.2


@dataclass
class _Track:
    """Positions and velocities are complex numbers, x + iy."""

    at: complex
    velocity: complex
    radius_m: float
    credit_s: float = 0.0
    unseen_s: float = 0.0


class MoverTracker:
    """An alpha-beta filter for each mover, fed with both its place and its flow's velocity."""

    def __init__(self, reach_m: float, coast_s: float) -> None:
        self._reach_m, self._coast_s = reach_m, coast_s
        self._tracks: list[_Track] = []

    def see(
        self, objects: tuple[SeenObject, ...], camera: Pose, step_s: float
    ) -> tuple[Mover, ...]:
        """Advance by one step, and return the movers that are believed."""
        for track in self._tracks:
            track.at += track.velocity * step_s
            track.unseen_s += step_s
        for seen in objects:
            if seen.range_m < self._reach_m and (seen.moving or self._tracks):
                self._take(seen, camera, step_s)
        self._tracks = [track for track in self._tracks if self._lasts(track)]
        return tuple(
            Mover(t.at.real, t.at.imag, t.velocity.real, t.velocity.imag, t.radius_m)
            for t in self._tracks
            if t.credit_s >= _BELIEVED_S
        )

    def _lasts(self, track: _Track) -> bool:
        believed = track.credit_s >= _BELIEVED_S
        return track.credit_s > 0 and track.unseen_s < (self._coast_s if believed else 0.25)

    def _take(self, seen: SeenObject, camera: Pose, step_s: float) -> None:
        radius_m = seen.range_m * math.tan(seen.width_rad / 2)
        centre_m = seen.range_m + min(radius_m, 0.15)
        facing = complex(math.cos(camera.yaw_rad), math.sin(camera.yaw_rad))
        towards = complex(math.cos(seen.bearing_rad), math.sin(seen.bearing_rad))
        at = complex(camera.x_m, camera.y_m) + facing * towards * centre_m
        velocity = facing * complex(*seen.velocity_m_s)
        track = min(self._tracks, key=lambda t: abs(t.at - at), default=None)
        if track is None or abs(track.at - at) > _GATE_M * (1 + seen.range_m):
            if seen.moving:
                self._tracks.append(_Track(at, velocity, radius_m, step_s))
            return
        if not seen.moving:
            track.credit_s -= step_s / 2 * (abs(track.at - at) < _GATE_M)
            return
        if track.unseen_s == 0:  # a second piece of the same thing
            return
        share = max(step_s / (track.credit_s + step_s), min(3 * step_s, 1.0))
        surprise = at - track.at
        track.at += share * surprise
        track.velocity += share * (velocity - track.velocity + 0.5 * surprise)
        track.radius_m += (
            share * (radius_m - track.radius_m) * (1.0 if radius_m > track.radius_m else 0.2)
        )
        track.credit_s, track.unseen_s = min(track.credit_s + step_s, _CERTAIN_S), 0.0
