"""Small recordings that tests make for themselves."""

import math

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

START_S = 1_700_000_000.0
CALIBRATION = """\
image_width: 160
image_height: 120
camera_name: camera
camera_matrix:
  rows: 3
  cols: 3
  data: [140.5, 0, 79.0, 0, 141.5, 60.0, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [0.01, -2e-3, 0, 0, 0]
"""


def approach(count, ttc_s=4.0, fps=10.0, size=(160, 120)):
    """Frames of a textured wall that the camera nears head on, `ttc_s` away at first."""
    noise = np.random.default_rng(0).integers(30, 226, (size[1] // 4, size[0] // 4), np.uint8)
    wall = cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)
    centre = ((size[0] - 1) / 2, (size[1] - 1) / 2)
    zooms = (ttc_s / (ttc_s - index / fps) for index in range(count))
    return [cv2.warpAffine(wall, cv2.getRotationMatrix2D(centre, 0, z), size) for z in zooms]


def write_folder(folder, frames, name="frame{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for index, frame in enumerate(frames):
        path = folder / name.format(index)
        path.write_bytes(cv2.imencode(path.suffix, frame)[1].tobytes())
    return folder


def write_video(path, frames, fps, codec="MJPG"):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), fps, frames[0].shape[::-1])
    for frame in frames:
        video.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    video.release()
    return path


class BagMaker:
    """Collects messages, which arrive in the order that they are added."""

    def __init__(self, ros1=False):
        self.ros1 = ros1
        self.store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
        if ros1:
            fields = "geometry_msgs/TransformStamped[] transforms"
            self.store.register(get_types_from_msg(fields, "tf2_msgs/msg/TFMessage"))
        self.messages = []
        self.arrival_s = 1000.0  # decades from the stamps

    def image(self, stamp_s, grey, topic="/camera/image_raw", encoding="mono8"):
        height, width = grey.shape
        data = np.frombuffer(grey.tobytes(), np.uint8)
        fields = (height, width, encoding, 0, width * grey.itemsize, data)
        self._add(topic, "sensor_msgs/msg/Image", stamp_s, *fields, frame="camera_optical")

    def compressed(self, stamp_s, content, topic="/camera/image_raw/compressed"):
        data = np.frombuffer(content, np.uint8)
        self._add(topic, "sensor_msgs/msg/CompressedImage", stamp_s, "jpeg", data)

    def info(self, stamp_s, focal_px, topic="/camera/camera_info"):
        k = np.array([focal_px, 0, 80, 0, focal_px, 60, 0, 0, 1.0]) * bool(focal_px)
        roi = self._new("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False)
        fields = (120, 160, "plumb_bob", np.zeros(5), k, np.zeros(9), np.zeros(12), 0, 0, roi)
        self._add(topic, "sensor_msgs/msg/CameraInfo", stamp_s, *fields)

    def odom(self, stamp_s, x_m, yaw_rad=0.0, topic="/odom"):
        pose = self._shape("Pose", self._shape("Point", x_m, 0.0, 0.0), self._turn(yaw_rad))
        twist = self._shape("Twist", self._up(0.0), self._up(0.0))
        fields = (
            "base_footprint",
            self._shape("PoseWithCovariance", pose, np.zeros(36)),
            self._shape("TwistWithCovariance", twist, np.zeros(36)),
        )
        self._add(topic, "nav_msgs/msg/Odometry", stamp_s, *fields)

    def imu(self, stamp_s, yaw_rad_s, topic="/imu", frame="imu_link"):
        nine = np.zeros(9)
        fields = (self._turn(0.0), nine, self._up(yaw_rad_s), nine, self._up(9.8), nine)
        self._add(topic, "sensor_msgs/msg/Imu", stamp_s, *fields, frame=frame)

    def tf(self, stamp_s, parent, child, xyz, rpy=(0.0, 0.0, 0.0), topic="/tf"):
        halves = [angle / 2 for angle in rpy]
        (cr, cp, cy), (sr, sp, sy) = map(math.cos, halves), map(math.sin, halves)
        turn = (
            sr * cp * cy - cr * sp * sy,
            cr * sp * cy + sr * cp * sy,
            cr * cp * sy - sr * sp * cy,
            cr * cp * cy + sr * sp * sy,
        )
        link = self._shape(
            "Transform", self._shape("Vector3", *xyz), self._shape("Quaternion", *turn)
        )
        self._add(topic, "geometry_msgs/msg/TransformStamped", stamp_s, child, link, frame=parent)
        _, arrival_ns, stamped = self.messages.pop()
        self.messages.append((topic, arrival_ns, self._new("tf2_msgs/msg/TFMessage", [stamped])))
        return self.messages[-1][2]

    def drive(self, frames):
        """Ten frames a second at 0.1 m/s. Odometry and camera_info come after their frame."""
        for index, frame in enumerate(frames):
            stamp_s = START_S + index / 10
            self.image(stamp_s, frame)
            self.info(stamp_s, 140.0)
            for after_s in (-0.03, 0.02):
                self.odom(stamp_s + after_s, 0.1 * (index / 10 + after_s))
                self.imu(stamp_s + after_s, 0.0)
            self.arrival_s += 0.1
        return self

    def write(self, path, storage="mcap", compression=None):
        if self.ros1:
            writer, serialize = rosbag1.Writer(path), self.store.serialize_ros1
            if compression:
                writer.set_compression(writer.CompressionFormat[compression])
        else:
            plugin = rosbag2.StoragePlugin[storage.upper()]
            writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
            serialize = self.store.serialize_cdr
            if compression:
                mode = rosbag2.CompressionMode[compression]
                writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        connections = {}
        with writer:
            for topic, arrival_ns, message in self.messages:
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                writer.write(connections[topic], arrival_ns, serialize(message, kind))
        return path

    def _add(self, topic, kind, stamp_s, *fields, frame=""):
        stamp = self._new("builtin_interfaces/msg/Time", *divmod(round(stamp_s * 1e9), 10**9))
        header = self._new("std_msgs/msg/Header", *[0] * self.ros1, stamp, frame)
        arrival_ns = round(self.arrival_s * 1e9) + len(self.messages)
        self.messages.append((topic, arrival_ns, self._new(kind, header, *fields)))

    def _new(self, kind, *fields):
        return self.store.types[kind](*fields)

    def _shape(self, name, *fields):
        return self._new(f"geometry_msgs/msg/{name}", *fields)

    def _up(self, z):
        return self._shape("Vector3", 0.0, 0.0, z)

    def _turn(self, yaw_rad):
        return self._shape("Quaternion", 0.0, 0.0, math.sin(yaw_rad / 2), math.cos(yaw_rad / 2))
