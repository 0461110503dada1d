import math
from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped

from ros2_vistars.core.errors import VistarsError
from ros2_vistars.core.obstacles import Scan, SeenObject, Segments
from ros2_vistars.core.pose import Pose
from ros2_vistars.io.tf_tree import TfTree
from ros2_vistars.ros.convert import to_header, to_time
from ros2_vistars.ros.nodes.goals import GoalFrames, to_goal
from ros2_vistars.ros.outputs.perception import camera_scan, object_markers

HEADER = to_header(1.0, "base_footprint")


def segments(objects=()):
    bearing_rad = np.linspace(-0.5, 0.5, 101, dtype=np.float32)
    obstacle_m, free_m = np.full(101, np.nan, np.float32), np.zeros(101, np.float32)
    obstacle_m[90], free_m[10:20], free_m[40:50] = 0.5, 1.5, 0.4
    scan = Scan(0.1, bearing_rad, obstacle_m, free_m, open_m=free_m + 2, rise_m=0 * free_m)
    return Segments(np.zeros((1, 1)), objects, scan, 1.0)


def test_the_scan_is_measured_from_the_axle_and_claims_only_what_was_seen():
    scan = camera_scan(HEADER, segments())
    ranges_m = np.array(scan.ranges)
    (ray,) = np.flatnonzero(np.isfinite(ranges_m))
    bearing_rad = scan.angle_min + ray * scan.angle_increment
    hit_m = ranges_m[ray] * np.array([math.cos(bearing_rad), math.sin(bearing_rad)])
    assert hit_m == pytest.approx([0.1 + 0.5 * math.cos(0.4), 0.5 * math.sin(0.4)], abs=0.004)
    assert np.isposinf(ranges_m[15:22]).all()
    assert np.isnan(ranges_m[25:80]).all()


def test_markers_replace_the_last_ones_and_skip_unknown_ranges():
    near = SeenObject(0.0, 0.2, 1.0, 5.0, (0, 0), (0, 0, 1, 1))
    clear, marker = object_markers(
        HEADER, segments((near._replace(range_m=math.nan), near))
    ).markers
    assert (clear.action, clear.ns) == (clear.DELETEALL, "")
    assert (marker.pose.position.x, marker.scale.x) == pytest.approx((1.1, 0.2), abs=0.001)


def test_a_stamp_rounds_up_into_the_next_second():
    stamp = to_time(4.9999999999)
    assert (stamp.sec, stamp.nanosec) == (5, 0)


def goal(frame, x_m=1.0):
    message = PoseStamped(header=to_header(0, frame))
    message.pose.position.x = x_m
    frames = {"world_frame": "tb1/odom", "base_frame": "tb1/base_footprint"}
    motion = SimpleNamespace(pose=Pose(2, 3, math.pi / 2), **frames)
    transforms = SimpleNamespace(tree=TfTree(), listen=lambda: None)
    ours = SimpleNamespace(name="tb1/map", is_ours=True, odom_in_map=Pose())
    order = GoalFrames(motion, transforms, ours).to_order(to_goal(message))
    return (*order.goal_m, order.yaw_rad)


@pytest.mark.parametrize("frame", ["odom", "/odom", "tb1/odom"])
def test_a_goal_in_odometrys_frame_is_taken_as_it_is(frame):
    assert goal(frame) == (1, 0, 0)


@pytest.mark.parametrize("frame", ["base_link", "tb1/base_link", "/tb1/base_footprint"])
def test_a_goal_in_the_robots_frame_is_fixed_where_the_robot_stands(frame):
    assert goal(frame) == pytest.approx((2, 4, math.pi / 2))


@pytest.mark.parametrize(
    ("frame", "x_m", "fix"),
    [
        ("mars", 1.0, "to tb1/odom or tb1/base_footprint"),
        ("", 1.0, "header.frame_id"),
        ("tb2/base_link", 1.0, "header.frame_id"),
        ("odom", math.inf, "not finite"),
        ("base_link", 1e300, "nearer"),
    ],
)
def test_other_goals_are_refused_with_the_fix(frame, x_m, fix):
    with pytest.raises(VistarsError, match=fix):
        goal(frame, x_m)
