"""The peers of the mushroom body: odometry alone, image correlation, Perfect Memory and SeqSLAM.

Those that drive get our rectified view, our taught path and our controller, so that only the way
of finding the robot on the route differs. They do not look for obstacles.
"""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Ints
from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.records import Cue, Order, Sensed, State, Status, View
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.core.route import Compartments
from ros2_vistars.core.route_graph import RouteGraph, Spot
from ros2_vistars.stages.ingest.stage import IngestStage
from ros2_vistars.stages.mission.stage import MissionStage
from ros2_vistars.stages.route.atlas import Atlas
from ros2_vistars.stages.route.track import Track, progress
from ros2_vistars.stages.steering.stage import SteeringStage

_SIZE, _PATCH, _SHIFT = (115, 44), (9, 9), 35
# The best of a small search on the tuning seeds.
TURN_GAIN_PER_S = 1.0  # the rate at which a measured error in heading is corrected
ALONG_GAIN_PER_S = 0.3  # and one in the distance along the route
_NOISE_CORRELATION = 0.1  # a snapshot that correlates less than this gets no weight
_WINDOW = 4  # snapshots to each side of the expected one that are compared
_SEQUENCE, _SPEEDS, _NEIGHBOURS = 10, np.arange(0.4, 2.61, 0.2), 150


def patch_normalised(image: Bytes, size: tuple[int, int] = _SIZE) -> Floats:
    """Return a small image with each pixel in deviations from the mean of its patch."""
    small = cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    centred = small - cv2.blur(small, _PATCH)
    deviation = np.sqrt(np.abs(cv2.blur(centred * centred, _PATCH))) + 0.5
    return np.clip(centred / deviation, -1, 1).astype(np.float32)


def _match(view: View, image: Floats, snapshot: Floats) -> tuple[float, float]:
    """Return the best correlation over sideways shifts, and the turn to the left that it means."""
    padded = cv2.copyMakeBorder(image, 0, 0, _SHIFT, _SHIFT, cv2.BORDER_CONSTANT)
    scores = cv2.matchTemplate(padded, snapshot, cv2.TM_CCOEFF_NORMED)[0]
    shift_px = (int(scores.argmax()) - _SHIFT) * view.camera.width / _SIZE[0]
    return float(scores.max()), math.atan(shift_px / view.camera.focal_px)


Correct = Callable[[Compartments, Sequence[Floats], Track, View, float], Pose]


def by_odometry(_: Compartments, __: Sequence[Floats], track: Track, *___: object) -> Pose:
    """Correct nothing."""
    return track.pose


def by_correlation(
    taught: Compartments, snapshots: Sequence[Floats], track: Track, view: View, step_s: float
) -> Pose:
    """Nudge heading by the shift of the snapshots on either side, and progress by their match.

    This is the method of Dall'Osto, Fischer and Milford (2021).
    """
    image, nearest = patch_normalised(view.image), track.atlas.nearest(track.spot)
    near = range(max(nearest - 2, 0), min(nearest + 3, len(snapshots)))
    matches = np.array([_match(view, image, snapshots[index]) for index in near])
    steps = np.array([Pose(*taught.poses[i].tolist()).since(track.pose) for i in near])
    weights = np.maximum(matches[:, 0] - _NOISE_CORRELATION, 0.0)
    closeness = np.maximum(1 - np.hypot(steps[:, 0] / 0.22, steps[:, 2] / 0.5), 0.0) * (weights > 0)
    turn_rad = closeness @ (matches[:, 1] + steps[:, 2]) / max(closeness.sum(), 1e-6)
    weights *= np.maximum(1 - np.abs(steps[:, 0]) / 0.5, 0.0) > 0
    ahead_m = weights**2 @ steps[:, 0] / max(weights @ weights, 1e-6)
    nudge = Pose(ALONG_GAIN_PER_S * step_s * ahead_m, 0.0, TURN_GAIN_PER_S * step_s * turn_rad)
    return track.pose.then(nudge)


def by_perfect_memory(
    taught: Compartments, snapshots: Sequence[Floats], track: Track, view: View, step_s: float
) -> Pose:
    """Take the heading of the best-matching snapshot near by, and its place if that is another."""
    image, nearest = patch_normalised(view.image), track.atlas.nearest(track.spot)
    near = range(max(nearest - _WINDOW, 0), min(nearest + _WINDOW + 1, len(snapshots)))
    (_, turn_rad), best = max((_match(view, image, snapshots[index]), index) for index in near)
    x_m, y_m, yaw_rad = taught.poses[best].tolist()
    place = track.pose[:2] if abs(best - nearest) <= 1 else (x_m, y_m)
    return Pose(place[0], place[1], wrap(yaw_rad + turn_rad))


CORRECTIONS: dict[str, Correct] = {
    "odometry": by_odometry,
    "image correlation": by_correlation,
    "Perfect Memory": by_perfect_memory,
}


class SnapshotDriver:
    """Repeats a route by odometry and one of `CORRECTIONS`, with a snapshot a compartment."""

    def __init__(
        self, config: Config, graph: RouteGraph, snapshots: Sequence[Floats], correct: Correct
    ) -> None:
        self._graph, self._snapshots, self._correct = graph, snapshots, correct
        self._ingest, self._robot = IngestStage(config.camera, config.events), config.robot
        self._mission = MissionStage(config.mission, config.robot)
        self._steering = SteeringStage(config.steering, config.robot)
        self._track: Track | None = None
        self._last: View | None = None

    def step(self, sensed: Sensed, order: Order) -> tuple[Command, Status]:
        """Return the next command."""
        view, route = self._ingest.step(sensed), self._graph.routes[0]
        if view.pose is None:
            return STOP, Status(State.STARTING, "waiting for odometry")
        if self._track is None:
            self._track = Track(
                Atlas(self._graph, view.camera), Spot(0, 0.0, Pose()), Pose(1, 1, 1)
            )
            self._track.is_led = True
        track = self._track
        last, self._last = self._last or view, view
        track.advance(view.pose.since(last.pose or view.pose))
        track.along_m, track.aside_m = progress(
            route.path, track.pose, track.along_m, track.aside_m, True
        )
        if not view.fault:
            step_s = view.stamp_s - last.stamp_s
            track.filter.pose = self._correct(route.outward, self._snapshots, track, view, step_s)
        cue = Cue(
            Status(State.REPEATING, "on the way"),
            pose=track.pose,
            along_m=track.along_m,
            path=route.path,
        )
        around = Surroundings(view.pose, np.empty((0, 2), np.float32), (), math.inf)
        intent = self._mission.step(order, view, around, cue)
        request = self._steering.step(intent, around).request or STOP
        return self._robot.within_wheel_limit(request), intent.status


def differences(taught: Sequence[Bytes], seen: Sequence[Bytes]) -> Doubles:
    """Return the mean absolute difference (seen, taught) of patch-normalised images."""
    stored, met = (np.array([patch_normalised(i, (40, 40)) for i in s]) for s in (taught, seen))
    return np.array([np.abs(stored - image).mean(axis=(1, 2)) for image in met], float)


def seqslam(difference: Doubles, length: int = _SEQUENCE) -> Ints:
    """Return each frame's place by the best straight line through its past differences.

    This is Milford and Wyeth (2012), with speeds from 0.4 to 2.6 of the taught one.
    """
    centred = difference - cv2.blur(difference, (2 * _NEIGHBOURS + 1, 1))
    enhanced = centred / np.sqrt(cv2.blur(centred**2, (2 * _NEIGHBOURS + 1, 1)) + 1e-12)
    frames, places = (np.arange(count) for count in difference.shape)
    costs = [
        sum(
            enhanced[np.maximum(frames - back, 0)][:, np.maximum(places - round(speed * back), 0)]
            for back in range(length)
        )
        for speed in _SPEEDS
    ]
    return np.min(costs, axis=0).argmin(axis=1).astype(np.int32)
