"""A driver for iniVation's cameras: events, frames and the IMU on standard topics."""

import time

from rclpy.duration import Duration
from sensor_msgs.msg import Image, Imu, PointCloud2

from ros2_vistars.io.events.clock import SensorClock
from ros2_vistars.io.events.inivation import Capture, Inertial
from ros2_vistars.ros import names
from ros2_vistars.ros.convert import to_header, to_image
from ros2_vistars.ros.inbox import qos
from ros2_vistars.ros.sensors.event_cloud import to_cloud
from ros2_vistars.ros.session import Session

_FRAME = "camera_optical"  # so that nothing takes the IMU for the body's
_POLL_S = 0.002  # the sleep when the camera has no new events
_LONGEST_PAUSE_S = 3.0  # the longest wait between packets, or for the last to be received


class InivationNode:
    """Stamps all three streams by the camera's own clock, tied to ROS's."""

    def __init__(self, session: Session, with_frames: bool) -> None:
        self._session = session
        node = session.node("vistars_camera")
        self._events = node.create_publisher(PointCloud2, names.EVENTS, qos(100))
        self._imu = node.create_publisher(Imu, names.CAMERA_IMU, qos(200))
        self._image = node.create_publisher(Image, names.IMAGE, qos(10)) if with_frames else None
        self._clock = SensorClock()
        self._frames_s = self._inertial_s = 0.0  # how far each stream has been read

    def await_viewer(self) -> None:
        """Wait until the events have a subscriber."""
        while self._session.alive and not self._events.get_subscription_count():
            self._session.wait()
            time.sleep(0.05)

    def serve(self, capture: Capture, paced: bool) -> int:
        """Publish until the camera or the session ends, and return the number of events.

        A file must be `paced`, since it would give all that it has at once.
        """
        count, due_s, last_s = 0, time.monotonic(), None
        while self._session.alive and capture.running:
            self._session.wait()
            packet = capture.next_events()
            if packet is None or not len(packet.spikes.x):
                time.sleep(_POLL_S)
                continue
            start_us, end_s = int(packet.spikes.t_us[0]), int(packet.spikes.t_us[-1]) / 1e6
            if paced:
                due_s += min(max(end_s - (last_s or end_s), 0.0), _LONGEST_PAUSE_S)
                time.sleep(max(due_s - time.monotonic(), 0.0))
            self._session.now()
            self._clock.see(packet._replace(stamp_s=self._session.ros_time_s(), own_clock=True))
            start_s = start_us / 1e6 + self._clock.offset_s
            self._events.publish(to_cloud(packet.spikes, start_us, start_s, _FRAME))
            self._catch_up(capture, end_s)
            count, last_s = count + len(packet.spikes.x), end_s
        if self._session.alive:
            self._events.wait_for_all_acked(Duration(seconds=_LONGEST_PAUSE_S))
        return count

    def _catch_up(self, capture: Capture, until_s: float) -> None:
        while self._frames_s < until_s and (frame := capture.next_frame()):
            self._frames_s = frame.stamp_s
            if self._image:
                header = to_header(frame.stamp_s + self._clock.offset_s, _FRAME)
                self._image.publish(to_image(frame.image, "mono8", header))
        while self._inertial_s < until_s and (samples := capture.next_inertial()):
            self._inertial_s = samples[-1].stamp_s
            for sample in samples if self._imu.get_subscription_count() else ():
                self._imu.publish(self._imu_message(sample))

    def _imu_message(self, sample: Inertial) -> Imu:
        imu = Imu(header=to_header(sample.stamp_s + self._clock.offset_s, _FRAME))
        turn, push = imu.angular_velocity, imu.linear_acceleration
        turn.x, turn.y, turn.z = sample.rotation_rad_s
        push.x, push.y, push.z = sample.acceleration_m_s2
        imu.orientation_covariance[0] = -1.0
        return imu
