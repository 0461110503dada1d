"""The brake: a limit on speed that keeps the body's time to contact above a set time.

A robot that has stopped sees no flow, so the brake holds the surface that it last saw. The hold
then loosens, and the robot creeps until the flow shows whether the surface is still there.
"""

import math

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import RobotSettings

_SAME_SURFACE = 0.15  # ranges that differ by this share are one surface's
_CONFIRM_HEIGHTS = 0.4  # of travel, over which a surface must keep its place: one flow span
_CONFIRM_STEPS = 3  # and at least this many steps, however fast the robot is
_HOLD_S = 3.0  # for which a surface that is no longer seen is believed to stay
_LOOSEN_M_S = 0.02  # after the hold, the surface is allowed to have receded at this speed
_FORGET_S = 6.0  # after this long unseen, it is dropped


class Brake:
    """Remembers one surface, as a line across the path, for a few seconds.

    A wrong fit of the camera's motion, as in a sudden turn, raises the floor for a frame or two.
    A real surface comes nearer by just the distance travelled, so only that is braked for.
    """

    def __init__(self, brake_s: float, robot: RobotSettings) -> None:
        self._brake_s, self._robot = brake_s, robot
        self._pose = Pose()
        self._candidate_m = math.inf  # from the camera to the surface that is being confirmed
        self._confirmation = 0.0  # 1 is enough
        self._seen_from = Pose()
        self._ends_m = (0.0, 0.0, 0.0)  # from `_seen_from`: ahead, its right end and its left end
        self._age_s = math.inf

    def step(
        self, points: Doubles, range_m: float, pose: Pose, mount: Mount, step_s: float
    ) -> float:
        """Take one view's raised points and the nearest's range. Return the limit in m/s."""
        self._age_s += step_s
        travel_m, self._pose = float(self._pose.to_body(pose.x_m, pose.y_m)[0]), pose
        self._candidate_m -= travel_m
        weight = min(abs(travel_m) / (_CONFIRM_HEIGHTS * mount.height_m), 1 / _CONFIRM_STEPS)
        if abs(range_m - self._candidate_m) < _SAME_SURFACE * min(range_m, self._candidate_m):
            self._confirmation = min(self._confirmation + weight, 2.0)
            self._candidate_m += weight * (range_m - self._candidate_m)
            if self._confirmation >= 1:
                self._hold(points, range_m, mount)
        else:
            self._confirmation -= weight
            if self._confirmation <= 0:
                self._candidate_m, self._confirmation = range_m, 0.0
        if self._age_s > _FORGET_S:
            return math.inf
        gap_m = max(self._ahead_m(pose) - self._robot.radius_m, 0.0)
        return (gap_m + _LOOSEN_M_S * max(self._age_s - _HOLD_S, 0.0)) / self._brake_s

    def _hold(self, points: Doubles, range_m: float, mount: Mount) -> None:
        """Keep a surface that will soon need braking for. The range to a far one is too rough."""
        ahead_m, robot = range_m + mount.forward_m, self._robot
        if ahead_m < robot.radius_m + 2 * robot.wheel_limit_m_s * self._brake_s:
            left_m = points[abs(points[:, 0] * range_m - 1) < _SAME_SURFACE, 2]
            if len(left_m):
                self._ends_m = (ahead_m, float(left_m.min()), float(left_m.max()))
                self._seen_from, self._age_s = self._pose, 0.0

    def _ahead_m(self, pose: Pose) -> float:
        """Return the distance from the axle to the held surface, if that is still in the path."""
        ahead_m, *sides_m = self._ends_m
        origin = self._seen_from.since(pose)
        (x1, y1), (x2, y2) = (origin.to_world(ahead_m, side_m) for side_m in sides_m)
        half_m = self._robot.half_width_m
        if min(y1, y2) > half_m or max(y1, y2) < -half_m:
            return math.inf
        slope = (x2 - x1) / (y2 - y1) if y1 != y2 else 0.0  # only the part in the path counts
        x1, x2 = (x + slope * (min(max(y, -half_m), half_m) - y) for x, y in ((x1, y1), (x2, y2)))
        return min(x1, x2) if max(x1, x2) > 0 else math.inf
