"""Fields read from a message's bytes, against rclpy's own reading of them."""

import numpy as np
from geometry_msgs.msg import Point, Quaternion, Vector3
from hypothesis import given
from hypothesis import strategies as st
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message
from ros.twists import to_twist
from sensor_msgs.msg import CompressedImage, Image, Imu

from ros2_vistars.core.robot import Command
from ros2_vistars.io.messages import to_gyro, to_odometry
from ros2_vistars.ros import cdr
from ros2_vistars.ros.convert import to_header

FRAMES = st.text("ab/é", max_size=18)


@given(st.floats(-1e9, 2e9), FRAMES, FRAMES, st.integers(0, 99))
def test_odometry_and_the_gyro_are_read_whatever_their_frames(stamp_s, frame, child, seed):
    x, y, z, *q = np.random.default_rng(seed).normal(size=7).tolist()
    odometry = Odometry(header=to_header(stamp_s, frame), child_frame_id=child)
    odometry.pose.pose.position = Point(x=x, y=y, z=z)
    odometry.pose.pose.orientation = Quaternion(**dict(zip("xyzw", q, strict=True)))
    assert cdr.odometry(serialize_message(odometry)) == (to_odometry(odometry), frame, child)
    imu = Imu(header=odometry.header, angular_velocity=Vector3(x=x, y=y, z=z))
    assert cdr.gyro(serialize_message(imu)) == to_gyro(imu)
    assert cdr.frame_id(serialize_message(imu)) == frame


@given(st.floats(-1e9, 2e9), FRAMES, st.floats(-9, 9), st.floats(-9, 9), st.booleans())
def test_a_command_is_written_and_read_as_rclpy_does(stamp_s, frame, linear, angular, stamped):
    command = Command(linear, angular)
    message = to_twist(command, to_header(stamp_s, frame) if stamped else None)
    written = cdr.twist(command, (stamp_s, frame) if stamped else None)
    assert deserialize_message(written, type(message)) == message
    assert cdr.command(serialize_message(message), stamped) == command


@given(FRAMES, FRAMES, st.binary(max_size=9))
def test_both_kinds_of_image_are_read(frame, encoding, data):
    header, fields = to_header(2.5, frame), {"height": 3, "width": 4, "is_bigendian": 1, "step": 5}
    raw = serialize_message(Image(header=header, encoding=encoding, data=data, **fields))
    assert cdr.image(raw, False) == cdr.RawImage(2.5, frame, encoding=encoding, data=data, **fields)
    packed = serialize_message(CompressedImage(header=header, format=encoding, data=data))
    assert cdr.image(packed, True) == (2.5, frame, encoding, data)
