"""What a report remembers of a run of any length, in bounded memory."""

import math
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import State, Task
from ros2_vistars.core.route import Burst, RoutePath
from ros2_vistars.pipeline import Step
from ros2_vistars.viz.explain import LANE_M, Reasons, reasons
from ros2_vistars.viz.snapshot import Snapshot

MAX_MOMENTS = 300  # frames with pictures, at about 15 kB each
MAX_SAMPLES = 2_000  # points of a plot: more than a screen has pixels across
MAX_BURSTS = 400  # columns of the Kenyon cells' raster
_MAX_POINTS = 600  # of each kind, in one moment
_FARTHEST_AIM_M = 1.0  # an aim that is only a direction is drawn this far away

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
    frame: int


class Moment(NamedTuple):
    """One frame of the playable view. Its points are in the same frame as the pose."""

    sample: Sample
    snapshot: Snapshot
    obstacles_m: Doubles  # (points, 2)
    movers_m: Doubles  # (movers, 2)
    planned_m: Doubles  # (points, 2)
    aim_m: Doubles  # (1, 2), or empty while the robot is not driving
    reasons: Reasons


class ClosestPass(NamedTuple):
    """The frame at which the robot was nearest to something."""

    frame: int
    distance_m: float
    is_true: bool  # a simulator's clearance; if not, from the axle to what was remembered


class _Seen(NamedTuple):
    frame: int
    t_s: float
    step: Step
    true_pose: Pose | None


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
        self._moments: _Thinned[Moment] = _Thinned(MAX_MOMENTS - 1)  # and the closest pass
        self._last: _Seen | None = None
        self._closest: _Seen | None = None
        self.closest_pass: ClosestPass | None = None
        self.has_odometry = False
        self.route: RoutePath | None = None
        self.bursts: _Thinned[tuple[float, Burst]] = _Thinned(MAX_BURSTS)
        self._burst_count = 0

    def add(self, step: Step, true_pose: Pose | None, clearance_m: float | None = None) -> None:
        """Take the next step. Time runs on where a looping recording's stamps go back."""
        last, t_s = self._last, 0.0
        if last:
            t_s = last.t_s + max(0.0, step.view.stamp_s - last.step.view.stamp_s)
        seen = self._last = _Seen(self.steps, t_s, step, true_pose)
        self._samples.offer(self.steps, lambda: _sample(seen))
        self._moments.offer(self.steps, lambda: _moment(seen))
        self.steps += 1
        self.route = step.cue.path or self.route
        self.has_odometry |= step.view.pose is not None
        distance_m = _nearest_m(step) if clearance_m is None else clearance_m
        if distance_m < (self.closest_pass.distance_m if self.closest_pass else math.inf):
            self._closest = seen
            self.closest_pass = ClosestPass(seen.frame, distance_m, clearance_m is not None)
        if burst := step.cue.spikes:
            self.bursts.offer(self._burst_count, lambda: (t_s, burst))
            self._burst_count += 1

    def samples(self) -> list[Sample]:
        """Return the kept samples, the last step's among them."""
        last = [self._last] if self._last and self._last.frame % self._samples.stride else []
        return [*self._samples.items, *map(_sample, last)]

    def moments(self) -> list[Moment]:
        """Return the kept moments, with those of the closest pass and of the last step."""
        by_frame = {moment.sample.frame: moment for moment in self._moments.items}
        by_frame |= {seen.frame: _moment(seen) for seen in (self._closest, self._last) if seen}
        return [by_frame[frame] for frame in sorted(by_frame)]


def _nearest_m(step: Step) -> float:
    if step.view.pose is None:
        return math.inf
    around = step.surroundings
    still_m = np.hypot(*(around.obstacles_m - around.pose[:2]).T).min(initial=math.inf)
    moving_m = (around.pose.distance_m(m.x_m, m.y_m) - m.radius_m for m in around.movers)
    return max(min([float(still_m), *moving_m]), 0.0)


def _sample(seen: _Seen) -> Sample:
    step, motion = seen.step, seen.step.motion
    linear_m_s, angular_rad_s = step.steering.request or (math.nan, math.nan)
    return Sample(
        seen.t_s,
        motion.azimuth_rad,
        motion.elevation_rad,
        _ttc_s(step),
        linear_m_s,
        angular_rad_s,
        float(motion.mount.rotation()[2] @ motion.rotation_rad_s),
        step.cue.familiarity,
        step.cue.progress,
        seen.true_pose or _believed(step) or Pose(math.nan, math.nan, math.nan),
        step.intent.status.state,
        seen.frame,
    )


def _ttc_s(step: Step) -> float:
    """Return the time to contact, or infinity if the path was seen to be clear."""
    scan = step.segments.scan
    if not math.isnan(step.segments.ttc_s) or step.view.fault or not len(scan.free_m):
        return step.segments.ttc_s
    sees_floor = scan.free_m[abs(scan.bearing_rad).argmin()] > 0
    is_blocked = (abs(scan.obstacle_m * np.sin(scan.bearing_rad)) < LANE_M).any()
    return math.inf if sees_floor and not is_blocked else math.nan


def _believed(step: Step) -> Pose | None:
    """On a route, the path is drawn in the route's frame."""
    if step.order.task not in (Task.REPEAT, Task.VISIT):
        return step.view.pose
    return step.cue.pose if math.isfinite(step.cue.progress) else None


def _moment(seen: _Seen) -> Moment:
    step, sample = seen.step, _sample(seen)
    around, intent = step.surroundings, step.intent
    reach_m = intent.reach_m if math.isfinite(intent.reach_m) else _FARTHEST_AIM_M
    aim_m = reach_m * math.cos(intent.bearing_rad), reach_m * math.sin(intent.bearing_rad)
    believed_m: tuple[Any, ...] = (
        around.obstacles_m,
        [(mover.x_m, mover.y_m) for mover in around.movers],
        [] if intent.path_m is None else intent.path_m,
        [around.pose.to_world(*aim_m)] if intent.status.state.moves else [],
    )
    obstacles_m, movers_m, planned_m, aims_m = (
        _moved(np.asarray(points[:: len(points) // _MAX_POINTS + 1]), around.pose, sample.pose)
        for points in believed_m
    )
    return Moment(
        sample, Snapshot.of(step), obstacles_m, movers_m, planned_m, aims_m, reasons(step)
    )


def _moved(points_m: Floats, believed: Pose, shown: Pose) -> Doubles:
    """Place points round the pose that is shown as they lay round the pose that was believed."""
    turn_rad = shown.yaw_rad - believed.yaw_rad
    cos, sin = math.cos(turn_rad), math.sin(turn_rad)
    moved = (points_m.reshape(-1, 2) - believed[:2]) @ [[cos, sin], [-sin, cos]] + shown[:2]
    return moved[np.isfinite(moved).all(axis=1)]
