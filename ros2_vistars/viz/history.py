"""What a report remembers of a run of any length, in bounded memory."""

import math
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import State
from ros2_vistars.core.route import Burst, Route
from ros2_vistars.pipeline import Step
from ros2_vistars.viz.snapshot import Snapshot

MAX_MOMENTS = 300
MAX_SAMPLES = 2_000
MAX_BURSTS = 400
_MAX_OBSTACLES = 600

_Item = TypeVar("_Item")


class Sample(NamedTuple):
    """One point of the time plots and of the path. The pose is NaN where there is none."""

    t_s: float
    azimuth_rad: float
    elevation_rad: float
    ttc_s: float
    linear_m_s: float
    angular_rad_s: float
    yaw_rad_s: float  # as the image shows it
    familiarity: float
    progress: float
    pose: Pose
    state: State


class Moment(NamedTuple):
    """One frame of the playable view. Obstacles and movers are in the same frame as the pose."""

    sample: Sample
    snapshot: Snapshot
    obstacles_m: Doubles  # (points, 2)
    movers_m: Doubles  # (movers, 2)


class _Thinned(Generic[_Item]):
    """Evenly spaced items. Whenever there are too many, every other one goes."""

    def __init__(self, most: int) -> None:
        self.items: list[_Item] = []
        self.stride = 1
        self._most = most

    def offer(self, index: int, make: Callable[[], _Item]) -> None:
        if index % self.stride == 0:
            self.items.append(make())
        if len(self.items) >= self._most:
            self.items, self.stride = self.items[::2], self.stride * 2


class History:
    """Samples and moments from the first step to the last."""

    def __init__(self) -> None:
        self.steps = 0
        self._samples: _Thinned[Sample] = _Thinned(MAX_SAMPLES)
        self._moments: _Thinned[Moment] = _Thinned(MAX_MOMENTS)
        self._last: tuple[Step, Pose | None] | None = None
        self._t_s = 0.0
        self.route: Route | None = None
        self.bursts: _Thinned[tuple[float, Burst]] = _Thinned(MAX_BURSTS)
        self._burst_count = 0

    def add(self, step: Step, true_pose: Pose | None) -> None:
        """Take the next step. Time runs on where a looping recording's stamps go back."""
        if self._last:
            self._t_s += max(0.0, step.view.stamp_s - self._last[0].view.stamp_s)
        self._last = step, true_pose
        self._samples.offer(self.steps, self._sample)
        self._moments.offer(self.steps, self._moment)
        self.steps += 1
        self.route = step.order.route
        if burst := step.cue.spikes:
            self.bursts.offer(self._burst_count, lambda: (self._t_s, burst))
            self._burst_count += 1

    def samples(self) -> list[Sample]:
        """Return the kept samples, the last step's among them."""
        return self._to_the_end(self._samples, self._sample)

    def moments(self) -> list[Moment]:
        """Return the kept moments, the last step's among them."""
        return self._to_the_end(self._moments, self._moment)

    def _to_the_end(self, kept: _Thinned[_Item], make: Callable[[], _Item]) -> list[_Item]:
        return [*kept.items, make()] if (self.steps - 1) % kept.stride else kept.items

    def _sample(self) -> Sample:
        assert self._last
        step, true_pose = self._last
        motion = step.motion
        linear_m_s, angular_rad_s = step.steering.request or (math.nan, math.nan)
        return Sample(
            self._t_s,
            motion.azimuth_rad,
            motion.elevation_rad,
            step.segments.ttc_s,
            linear_m_s,
            angular_rad_s,
            float(motion.mount.rotation()[2] @ motion.rotation_rad_s),
            step.cue.familiarity,
            step.cue.progress,
            true_pose or self._believed(step) or Pose(math.nan, math.nan, math.nan),
            step.intent.status.state,
        )

    def _believed(self, step: Step) -> Pose | None:
        """On a route, the path is drawn in the route's frame."""
        if step.order.route is None:
            return step.view.pose
        return step.cue.pose if math.isfinite(step.cue.progress) else None

    def _moment(self) -> Moment:
        assert self._last
        step, sample = self._last[0], self._sample()
        around = step.surroundings
        obstacles_m = around.obstacles_m[:: len(around.obstacles_m) // _MAX_OBSTACLES + 1]
        movers_m = np.array([(mover.x_m, mover.y_m) for mover in around.movers], np.float32)
        placed = (_moved(points, around.pose, sample.pose) for points in (obstacles_m, movers_m))
        return Moment(sample, Snapshot.of(step), *placed)


def _moved(points_m: Floats, believed: Pose, shown: Pose) -> Doubles:
    """Place points round the pose that is shown as they lay round the pose that was believed."""
    turn_rad = shown.yaw_rad - believed.yaw_rad
    cos, sin = math.cos(turn_rad), math.sin(turn_rad)
    moved = (points_m.reshape(-1, 2) - believed[:2]) @ [[cos, sin], [-sin, cos]] + shown[:2]
    return moved[np.isfinite(moved).all(axis=1)]
