"""Fields read from a message's bytes, against rclpy's own reading of them."""

import numpy as np
from geometry_msgs.msg import Point, Quaternion, Vector3
from hypothesis import given
from hypothesis import strategies as st
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Imu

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
