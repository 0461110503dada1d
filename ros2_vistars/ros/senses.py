"""The live camera and odometry, for commands that run no stages."""

import time

from rclpy.node import Node

from ros2_vistars.config import Config
from ros2_vistars.core.records import Sensed, Status
from ros2_vistars.ros.camera_feed import CameraFeed
from ros2_vistars.ros.motion_feed import MotionFeed
from ros2_vistars.ros.session import Every, Session

_TICK_S = 0.01


class Senses:
    """Hears the robot just as `vistars run` does."""

    def __init__(self, session: Session, node: Node, config: Config, sensor: str = "auto") -> None:
        self._session = session
        self.camera = CameraFeed(node, config, sensor=sensor)
        self.motion = MotionFeed(node, config.guard, with_gyro=True)
        self._chores = Every(0.2)
        self.now = session.now()

    def wait(self) -> Sensed | None:
        """Wait a moment, and return a frame with its readings if one has come."""
        if self.camera.inboxes:
            self._session.wait(self.camera.inboxes, _TICK_S)
        else:
            time.sleep(_TICK_S)
        self.now = now = self._session.now()
        if self._chores.due(now):
            self.camera.match(now)
        frame = self.camera.take(now, self.motion.stamp_s or self._session.ros_time_s())
        self.motion.listen(now)
        return self.motion.around(frame) if frame else None

    def trouble(self) -> Status | None:
        """Return why a sensor is silent, if one is."""
        return self.camera.trouble(self.now) or self.motion.trouble(self.now)
