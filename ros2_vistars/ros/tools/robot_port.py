"""The robot's end of the topics, for a recording or a simulator to stand behind."""

import time
from collections.abc import Callable
from importlib.util import find_spec

import cv2
import numpy as np
from geometry_msgs.msg import TransformStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, Imu, PointCloud2
from std_msgs.msg import Header

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.records import Events, Frame, Gyro, Odometry, Sensed
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.ros import names
from ros2_vistars.ros.convert import (
    BASE_FRAME,
    to_header,
    to_image,
    to_pose_message,
    to_time,
)
from ros2_vistars.ros.inbox import Inbox, qos
from ros2_vistars.ros.sensors.event_cloud import to_cloud
from ros2_vistars.ros.session import Session
from ros2_vistars.sim.world import World

_CAMERA_FRAME = "camera"


class SensorPublisher:
    """Publishes a camera, odometry, a gyro and the clock."""

    def __init__(self, node: Node, sensor: str = "frames") -> None:
        self._clock = node.create_publisher(Clock, names.CLOCK, qos())
        self._odometry = node.create_publisher(OdometryMessage, names.ODOMETRY, qos(50))
        self._imu = node.create_publisher(Imu, names.IMU, qos(50))
        self._info = node.create_publisher(CameraInfo, names.CAMERA_INFO, qos())
        kind, topic = (PointCloud2, names.EVENTS) if sensor == "events" else (Image, names.IMAGE)
        self._camera = node.create_publisher(kind, topic, qos(5))

    @property
    def watched(self) -> bool:
        """Whether anyone subscribes to the camera."""
        return bool(self._camera.get_subscription_count())

    def publish(self, sensed: Sensed) -> None:
        """Publish one step all at once, the frame last."""
        self.tick(sensed.frame.stamp_s)
        for reading in readings(sensed):
            self.send(reading)

    def tick(self, stamp_s: float) -> None:
        """Publish the time."""
        self._clock.publish(Clock(clock=to_time(stamp_s)))

    def send(self, reading: Odometry | Gyro | Frame | Events) -> None:
        """Publish one reading."""
        if isinstance(reading, Odometry):
            self._odometry.publish(odometry_message(reading))
        elif isinstance(reading, Gyro):
            imu = Imu(header=to_header(reading.stamp_s, BASE_FRAME))
            imu.angular_velocity.z = float(reading.yaw_rad_s)
            imu.orientation_covariance[0] = imu.linear_acceleration_covariance[0] = -1.0
            self._imu.publish(imu)
        else:
            header = to_header(reading.stamp_s, _CAMERA_FRAME)
            self._info.publish(info_message(reading.lens, header))
            self._camera.publish(camera_message(reading, header))


class CmdVelSubscriber:
    """Subscribes to `cmd_vel` and, like a Burger, holds the last command for ever."""

    def __init__(self, node: Node, stamped: bool = True) -> None:
        self.inbox = Inbox(node, TwistStamped if stamped else Twist, names.CMD_VEL, qos(10))
        self._command = STOP

    def command(self) -> Command:
        """Return the command in force."""
        for command in self.inbox.take_commands():
            self._command = command
        return self._command


def readings(sensed: Sensed) -> list[Odometry | Gyro | Frame | Events]:
    """Return a step's readings in the order of their stamps, and then its frame."""
    motion: list[Odometry | Gyro] = [*sensed.odometry, *sensed.gyro]
    return [*sorted(motion, key=lambda reading: reading.stamp_s), sensed.frame]


def camera_message(frame: Frame | Events, header: Header) -> Image | PointCloud2:
    """Return a frame as an Image, or a window as a cloud that is stamped at its start."""
    if isinstance(frame, Frame):
        if frame.colour is None:
            return to_image(frame.image, "mono8", header)
        return to_image(_full_colour(frame.image, frame.colour), "bgr8", header)
    start_us = frame.end_us - round(frame.span_s * 1e6)
    return to_cloud(frame.spikes, start_us, frame.stamp_s - frame.span_s, header.frame_id)


def _full_colour(grey: Bytes, colour: Bytes) -> Bytes:
    """Return BGR at the grey picture's size, and with its detail."""
    if colour.shape[:2] == grey.shape:
        return colour
    ycrcb = cv2.resize(cv2.cvtColor(colour, cv2.COLOR_BGR2YCrCb), grey.shape[::-1])
    ycrcb[..., 0] = grey
    return np.asarray(cv2.cvtColor(ycrcb, cv2.COLOR_YCrCb2BGR), np.uint8)


def odometry_message(odometry: Odometry) -> OdometryMessage:
    """Return a pose as an Odometry message, with no twist."""
    message = OdometryMessage(header=to_header(odometry.stamp_s, "odom"), child_frame_id=BASE_FRAME)
    message.pose.pose = to_pose_message(odometry.pose)
    return message


def info_message(lens: Lens | None, header: Header) -> CameraInfo:
    """Return a lens as a CameraInfo, which is all zero for an uncalibrated camera."""
    info = CameraInfo(header=header)
    if lens:
        info.width, info.height, info.distortion_model = lens.width, lens.height, lens.model
        info.d = [float(term) for term in lens.distortion]
        info.k[[0, 2, 4, 5, 8]] = info.p[[0, 2, 5, 6, 10]] = lens.fx, lens.cx, lens.fy, lens.cy, 1
        info.r[[0, 4, 8]] = 1
    return info


def _tf_sender(node: Node) -> Callable[[Odometry], None]:
    """Return what publishes odometry on TF, as a real base does, where `tf2_msgs` is installed."""
    if not find_spec("tf2_msgs"):
        return lambda _: None
    from tf2_msgs.msg import TFMessage

    publisher = node.create_publisher(TFMessage, names.TF, qos(50))

    def send(odometry: Odometry) -> None:
        message = odometry_message(odometry)
        stamped = TransformStamped(header=message.header, child_frame_id=message.child_frame_id)
        pose, transform = message.pose.pose, stamped.transform
        transform.translation.x, transform.translation.y = pose.position.x, pose.position.y
        transform.rotation = pose.orientation
        publisher.publish(TFMessage(transforms=[stamped]))

    return send


def serve(session: Session, world: World, sensor: str = "frames") -> None:
    """Run a world on the topics until the session ends: in real time, or as near as it can."""
    node = session.node("vistars_sim")
    sensors, wheels = SensorPublisher(node, sensor), CmdVelSubscriber(node)
    send_tf = _tf_sender(node)
    due_s = time.monotonic()
    while session.alive:
        before_s = world.truth.time_s
        sensed = world.step(wheels.command())
        sensors.publish(sensed)
        for odometry in sensed.odometry:
            send_tf(odometry)
        due_s = max(due_s + world.truth.time_s - before_s, time.monotonic())
        session.wait(timeout_s=due_s - time.monotonic())
