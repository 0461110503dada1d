"""The base's odometry and gyro, gathered between frames."""

from collections import deque

from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.node import Node
from sensor_msgs.msg import Imu

from ros2_vistars.core.faults import Fault, FaultKind
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Events, Frame, Gyro, Odometry, Sensed
from ros2_vistars.ros import cdr, names
from ros2_vistars.ros.convert import BASE_FRAME
from ros2_vistars.ros.inbox import Inbox, qos
from ros2_vistars.stages.guard.settings import GuardSettings
from ros2_vistars.stages.guard.watchdog import Instant, Watchdog

_READINGS_KEPT = 200  # of each sensor, until the next frame takes them
_OTHER_CLOCK_S = 3.25  # from here on, the ingest stage says that the two clocks disagree


class MotionFeed:
    """Also knows the robot's latest pose, and what odometry calls its two frames."""

    def __init__(self, node: Node, settings: GuardSettings, with_gyro: bool) -> None:
        profile = qos(_READINGS_KEPT, reliable=False)
        self._odometry_inbox = Inbox(node, OdometryMessage, names.ODOMETRY, profile)
        self._gyro_inbox = Inbox(node, Imu, names.IMU, profile) if with_gyro else None
        self._odometry: deque[Odometry] = deque(maxlen=_READINGS_KEPT)
        self._gyro: deque[Gyro] = deque(maxlen=_READINGS_KEPT)
        self._watchdog = Watchdog(settings)
        self._spoilt = False
        self._late_s, self._latest_s = 0.0, 2 * settings.timeout_s
        self.pose: Pose | None = None
        self.stamp_s: float | None = None  # of `pose`
        self.world_frame = "odom"
        self.base_frame = BASE_FRAME

    def listen(self, now: Instant) -> None:
        """Gather what has arrived. A reading that is not finite counts as none."""
        before = self.pose
        for data in self._odometry_inbox.take_raw():
            odometry, world_frame, base_frame = cdr.odometry(data)
            self._spoilt = not odometry.is_sound
            if not self._spoilt:
                self._odometry.append(odometry)
                self.stamp_s, self.pose = odometry
                self.world_frame = world_frame.lstrip("/") or self.world_frame
                self.base_frame = base_frame.lstrip("/") or self.base_frame
        if self.pose is not before:
            self._watchdog.hear(now)
        readings = map(cdr.gyro, self._gyro_inbox.take_raw() if self._gyro_inbox else ())
        self._gyro.extend(gyro for gyro in readings if gyro.is_sound)

    def around(self, frame: Frame | Events, delay_s: float = 0.0) -> Sensed:
        """Return a frame with the readings since the last, and note how late it is."""
        if isinstance(frame, Frame) and self.stamp_s is not None:
            self._late_s = self.stamp_s - (frame.stamp_s - delay_s)
        sensed = Sensed(frame, tuple(self._odometry), tuple(self._gyro))
        self._odometry.clear()
        self._gyro.clear()
        return sensed

    def fault(self, now: Instant) -> Fault | None:
        """Return why there is no odometry, or why the frames cannot keep up with it."""
        if not self._watchdog.stale(now):
            is_late = self._latest_s < self._late_s < _OTHER_CLOCK_S
            return Fault(FaultKind.FRAMES_LATE, (self._late_s,)) if is_late else None
        topic = (self._odometry_inbox.name,)
        if self._spoilt:
            return Fault(FaultKind.ODOMETRY_NOT_FINITE, topic)
        return Fault(FaultKind.NO_ODOMETRY, topic, awaited=not self._watchdog.ever_heard)
