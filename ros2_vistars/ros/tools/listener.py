"""The live camera and odometry, for commands that run no stages."""

from rclpy.node import Node

from ros2_vistars.config import Config
from ros2_vistars.core.faults import Fault
from ros2_vistars.core.records import Sensed
from ros2_vistars.ros.sensors.camera import CameraFeed
from ros2_vistars.ros.sensors.motion import MotionFeed
from ros2_vistars.ros.sensors.transforms import TransformFeed
from ros2_vistars.ros.session import Period, Session

_TICK_S = 0.01  # the longest wait for a frame, before the other sensors are read


class SensorListener:
    """Hears the robot just as `vistars run` does."""

    def __init__(self, session: Session, node: Node, config: Config, sensor: str = "auto") -> None:
        self._session = session
        self._transforms = TransformFeed(node)
        self.camera = CameraFeed(node, config, self._transforms.tree, sensor=sensor)
        self.motion = MotionFeed(node, config.guard, with_gyro=True)
        self._housekeeping = Period(0.2)
        self.now = session.now()

    def wait(self) -> Sensed | None:
        """Wait a moment, and return a frame with its readings if one has come."""
        self._session.wait(self.camera.inboxes, _TICK_S)
        self.now = now = self._session.now()
        if self._housekeeping.due(now):
            self._transforms.listen()
            self.camera.match(now)
        frame = self.camera.take(now, self.motion.stamp_s or self._session.ros_time_s())
        self.motion.listen(now)
        return self.motion.around(frame) if frame else None

    def fault(self) -> Fault | None:
        """Return why a sensor is silent, if one is."""
        return self.camera.fault(self.now) or self.motion.fault(self.now)
