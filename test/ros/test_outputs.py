import math
from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped

from ros2_vistars.config import Config
from ros2_vistars.core.errors import VistarsError
from ros2_vistars.core.looming import Looming
from ros2_vistars.core.obstacles import Scan, SeenObject, Segments, Surroundings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Cue, Intent, State, Status
from ros2_vistars.core.route import RoutePath
from ros2_vistars.io.messages import to_pose
from ros2_vistars.io.tf_tree import TfTree
from ros2_vistars.ros.convert import to_header, to_time
from ros2_vistars.ros.nodes.goals import GoalFrames, to_goal
from ros2_vistars.ros.outputs import navigation
from ros2_vistars.ros.outputs.perception import camera_scan, object_markers
from ros2_vistars.viz import palette
from ros2_vistars.viz.from_above import draw_from_above

HEADER = to_header(1.0, "base_footprint")
SETUP = navigation.Setup(Config(), "base_footprint", "odom")


def segments(objects=()):
    bearing_rad = np.linspace(-0.5, 0.5, 101, dtype=np.float32)
    obstacle_m, free_m = np.full(101, np.nan, np.float32), np.zeros(101, np.float32)
    obstacle_m[90], free_m[10:20], free_m[40:50] = 0.5, 1.5, 0.4
    scan = Scan(0.1, bearing_rad, obstacle_m, free_m, 0 * free_m, np.zeros(101, np.uint8))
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
    near = SeenObject(0.0, 0.2, 1.0, 5.0, (0, 0, 1, 1))
    clear, marker = object_markers(
        HEADER, segments((near._replace(range_m=math.nan), near))
    ).markers
    assert (clear.action, clear.ns) == (clear.DELETEALL, "")
    assert (marker.pose.position.x, marker.scale.x) == pytest.approx((1.1, 0.2), abs=0.001)


def test_a_route_is_placed_where_odometry_has_the_robot_and_is_thinned():
    path = RoutePath(np.column_stack([np.arange(1001) * 0.04, np.zeros(1001)]))
    cue, view = Cue(pose=Pose(1.0), path=path), SimpleNamespace(pose=Pose(5.0, 5.0, math.pi / 2))
    message = navigation.route(HEADER, SETUP, view, cue)
    first, last = (to_pose(message.poses[index].pose) for index in (0, -1))
    assert (*first, *last) == pytest.approx((5, 4, math.pi / 2, 5, 44, math.pi / 2))
    assert message.header.frame_id == "odom" and len(message.poses) <= 200
    assert not navigation.route(HEADER, SETUP, view, Cue()).poses


@pytest.mark.parametrize(
    ("obstacle_m", "brake_m_s", "limit_m_s"),
    [((1.0, 3.0), math.inf, 0.2), ((1.0, 2.15), math.inf, 0.0), ((1.3, 2.15), 0.05, 0.05)],
)
def test_a_planner_is_limited_by_memory_and_by_time_to_contact(obstacle_m, brake_m_s, limit_m_s):
    around = Surroundings(Pose(1.0, 2.0, math.pi / 2), np.array([obstacle_m]), (), 0.0)
    records = SimpleNamespace(fault=None), Looming(speed_limit_m_s=brake_m_s), around
    limit = navigation.speed_limit(HEADER, SETUP, *records, Intent(Status(State.IDLE, ""), 0.0))
    assert limit.data == pytest.approx(limit_m_s)
    blind = Intent(Status(State.BLIND, ""), 0.0)
    assert navigation.speed_limit(HEADER, SETUP, *records, blind) is None


def test_the_view_from_above_has_the_robots_left_on_the_left_and_its_front_at_the_top():
    around = Surroundings(Pose(1.0, 2.0, math.pi / 2), np.array([(0.0, 4.0)]), (), 0.0)
    picture = draw_from_above(around, Intent(Status(State.IDLE, ""), 0.0), Cue(), 0.125, 400)
    rows, columns = np.nonzero((picture[30:] == palette.bgr(palette.OBSTACLE)).all(axis=-1))
    assert (columns.mean(), rows.mean() + 30) == pytest.approx((200 - 100, 288 - 200), abs=1)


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
