"""Lower baselines: driving blind, and balancing left and right flow as a bee does."""

import math
from collections import deque

import cv2
import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.records import Order, Sensed, State, Status, Task, View
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.stages.flow.opencv import DisFlow
from ros2_vistars.stages.ingest.stage import IngestStage

_ARRIVED_M = 0.1  # well within the distance that the benchmark counts as arrival
# The best of a small search on the tuning seeds of `textured`, `plain` and `legs`.
_BALANCE_GAIN_RAD_S = 2.0
_BALANCE_GOAL_GAIN_PER_S = 0.4  # the turn rate for each radian to the goal
_SPAN_FRAMES = 4  # flow is measured over this many frames, so that it stands out from noise
_QUIET_PX = 1.0  # less flow than this on both sides gives little turn


class BlindDriver:
    """Makes straight for the goal by odometry, or straight on if there is none."""

    _goal_gain_per_s = 1.0

    def __init__(self, config: Config) -> None:
        self._config = config
        self._pose: Pose | None = None

    def step(self, sensed: Sensed, order: Order) -> tuple[Command, Status]:
        """Return the next command."""
        if sensed.odometry:
            self._pose = sensed.odometry[-1].pose
        if self._pose is None:
            return STOP, Status(State.STARTING, "waiting for odometry")
        bearing_rad = 0.0
        if order.task is Task.GOAL:
            forward_m, left_m = self._pose.to_body(*order.goal_m)
            if math.hypot(forward_m, left_m) < _ARRIVED_M:
                return STOP, Status(State.ARRIVED, "at the goal")
            bearing_rad = math.atan2(left_m, forward_m)
        linear_m_s = self._config.steering.speed_m_s * max(math.cos(bearing_rad), 0.0)
        command = Command(
            linear_m_s, self._goal_gain_per_s * bearing_rad + self._swerve_rad_s(sensed)
        )
        return self._config.robot.within_wheel_limit(command), Status(State.DRIVING, "on the way")

    def _swerve_rad_s(self, sensed: Sensed) -> float:
        return 0.0


class BalanceDriver(BlindDriver):
    """Also turns away from the side with more flow (Duchon and Warren 1994), measured by DIS.

    To be fair it gets our rectified view and a reference about 4 cm back with the turn taken out,
    and it ignores the floor, whose flow is the same on both sides.
    """

    _goal_gain_per_s = _BALANCE_GOAL_GAIN_PER_S

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._ingest, self._dis = IngestStage(config.camera), DisFlow()
        self._views: deque[View] = deque(maxlen=_SPAN_FRAMES + 1)

    def _swerve_rad_s(self, sensed: Sensed) -> float:
        view = self._ingest.step(sensed)
        if view.fault or view.pose is None:
            return 0.0
        self._views.append(view)
        camera, earlier = view.camera, self._views[0]
        turn_rad = wrap(view.pose.yaw_rad - (earlier.pose or view.pose).yaw_rad)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size, turning = (camera.width, camera.height), _turning(view, turn_rad)
        derotated = cv2.warpPerspective(
            earlier.image, turning, size, view.image.copy(), flags, cv2.BORDER_TRANSPARENT
        )
        flow_px = self._dis.dense(view.image, np.asarray(derotated, np.uint8))
        horizon = camera.cy - camera.focal_px * math.tan(camera.mount.pitch_rad)
        band = flow_px[: int(max(horizon, 0) + 0.1 * camera.height) : 4, ::4]
        left, right = (float(side.mean()) for side in np.array_split(np.hypot(*band.T), 2))
        return _BALANCE_GAIN_RAD_S * (right - left) / (right + left + _QUIET_PX)


def _turning(view: View, turn_rad: float) -> Doubles:
    """Return the homography from this view's pixels to those of the view before a turn."""
    camera, to_body = view.camera, view.camera.mount.rotation()
    pinhole = np.array(
        [[camera.focal_px, 0, camera.cx], [0, camera.focal_px, camera.cy], [0, 0, 1]]
    )
    return pinhole @ cv2.Rodrigues(to_body[2] * turn_rad)[0] @ np.linalg.inv(pinhole)
