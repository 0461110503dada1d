"""One `vistars run`, judged through the public topics alone."""

import math
import os
import runpy
import signal
import time
from fnmatch import fnmatch

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped, Vector3Stamped
from nav_msgs.msg import OccupancyGrid, Path
from rcl_interfaces.msg import Log
from rcl_interfaces.srv import DescribeParameters, GetParameters, SetParameters
from rclpy.parameter import Parameter
from ros.harness import PATIENT, Robot, running, until
from ros.mixes import moves_when_halted
from ros.twists import to_twist
from sensor_msgs.msg import Image, LaserScan
from visualization_msgs.msg import MarkerArray

from ros2_vistars.core.pose import wrap
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.io.messages import to_pose
from ros2_vistars.pipeline import WIRING
from ros2_vistars.ros.inbox import qos


@pytest.fixture(scope="module")
def shared():
    with Robot() as robot:
        robot.stack = robot.start("run", *PATIENT, ros=("-p", "camera.forward_m:=0"))
        robot.is_ready()
        yield robot


@pytest.fixture
def robot(shared):
    yield shared
    shared.camera = shared.odometry = "sound"
    assert shared.call("vistars/stop").success
    shared.is_ready()
    shared.stops()


def set_parameter(robot, node, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return robot.call(f"{node}/set_parameters", SetParameters, parameters=parameters).results[0]


def test_starting_never_moves_the_robot_and_the_guard_falls_silent(robot):
    assert robot.statuses[0].startswith("starting")
    until(lambda: robot.commands)
    robot.falls_silent()
    assert set(robot.commands) == {STOP}


def test_each_stage_is_a_node_and_only_the_guard_publishes_cmd_vel(robot):
    nodes = {f"vistars_{wire.name}" for wire in WIRING}
    until(lambda: nodes <= set(robot.node.get_node_names()))
    publishers = robot.node.get_publishers_info_by_topic("cmd_vel")
    assert [info.node_name for info in publishers] == ["vistars_guard"]


def test_the_topics_page_lists_what_the_nodes_have(robot, pytestconfig):
    tables = runpy.run_path(pytestconfig.rootpath / "docs/topics_page.py")["TABLES"]
    listed = [(name, kinds.split(", ")) for rows in tables.values() for name, kinds, _ in rows]
    node, found = robot.node, set()
    until(lambda: "vistars_guard" in node.get_node_names())
    for name in (each for each in node.get_node_names() if each.startswith("vistars_")):
        for kind in ("publisher", "subscriber", "service"):
            ask = getattr(node, f"get_{kind}_names_and_types_by_node")
            found |= {
                (topic.removeprefix(f"{robot.space}/"), kinds[0].rpartition("/")[2])
                for topic, kinds in ask(name, robot.space)
                if "parameter" not in topic and "/_action/" not in topic
            }
    unlisted = {
        (topic, kind)
        for topic, kind in found
        if not any(fnmatch(topic, name) and kind in kinds for name, kinds in listed)
    }
    assert len(found) > 40 and not unlisted


def test_the_plan_leads_from_the_robot_to_its_goal_over_the_map_and_is_then_cleared(robot):
    plans, maps = robot.listen(Path, "vistars/plan"), robot.listen(OccupancyGrid, "vistars/map")
    goal_m = robot.world.truth.odometry.to_world(3.0, 0.5)
    robot.send_goal(*goal_m, frame="odom")
    until(lambda: plans and plans[-1].poses, "a plan")
    first, *_, last = (each.pose.position for each in plans[-1].poses)
    assert robot.world.truth.odometry.distance_m(first.x, first.y) < 0.3
    assert math.dist((last.x, last.y), goal_m) < 0.15

    def seen_free_ahead():
        info, percent = maps[-1].info, np.array(maps[-1].data)
        ahead_m = to_pose(info.origin).to_body(*robot.world.truth.odometry.to_world(0.4, 0.0))
        column, row = (int(each / info.resolution) for each in ahead_m)
        return 0 <= percent.reshape(info.height, info.width)[row, column] < 50

    until(lambda: maps and seen_free_ahead(), "free floor on the map")
    assert plans[-1].header.frame_id == maps[-1].header.frame_id == "odom"
    robot.call("vistars/stop")
    until(lambda: not plans[-1].poses, "an empty plan")


def test_it_drives_to_a_goal_in_odometrys_frame_and_faces_its_way(robot):
    goal_m = robot.world.truth.odometry.to_world(0.3, -0.05)
    yaw_rad = robot.world.truth.odometry.yaw_rad + 0.6
    robot.send_goal(*goal_m, frame="odom", yaw_rad=yaw_rad)
    robot.reaches("arrived")
    robot.falls_silent()
    assert robot.world.truth.odometry.distance_m(*goal_m) < 0.06
    assert abs(wrap(robot.world.truth.odometry.yaw_rad - yaw_rad)) < math.radians(3)
    assert all(abs(v) + 0.08 * abs(w) <= 0.2 + 1e-9 for v, w in robot.commands)


def test_every_output_is_published_while_it_wanders(robot):
    kinds = {
        "flow": Image,
        "expansion": Image,
        "debug_image": Image,
        "heading": Vector3Stamped,
        "objects": MarkerArray,
        "scan": LaserScan,
        "steering_field": LaserScan,
        "cmd_vel_request": TwistStamped,
        "map": OccupancyGrid,
        "plan": Path,
        "route": Path,
    }
    heard = {name: robot.listen(kind, f"vistars/{name}") for name, kind in kinds.items()}
    diagnostics = robot.listen(DiagnosticArray, "/diagnostics")
    assert robot.call("vistars/wander").success
    until(lambda: all(heard.values()) and diagnostics)
    until(lambda: heard["heading"][-1].vector.x > 0.95, "a heading that points ahead")
    until(lambda: np.isfinite(np.frombuffer(heard["flow"][-1].data, "<f4")).any(), "some flow")
    images = [heard[name][-1] for name in ("flow", "expansion", "debug_image")]
    assert [image.encoding for image in images] == ["32FC2", "32FC1", "bgr8"]
    assert heard["scan"][-1].header.frame_id == "base_footprint"
    assert len(diagnostics[-1].status) == len(WIRING) + 1


@pytest.mark.parametrize(
    ("part", "fault", "state", "words"),
    [
        ("camera", "silent", "blind", "no frames"),
        ("camera", "black", "blind", "black"),
        ("camera", "frozen", "blind", "frozen"),
        ("camera", "stuck", "blind", "one stamp"),
        ("camera", "damaged", "blind", "no frames"),
        ("odometry", "silent", "fault", "no odometry"),
        ("odometry", "nan", "fault", "not finite"),
    ],
)
def test_a_fault_stops_the_drive_with_its_reason_until_it_clears(robot, part, fault, state, words):
    robot.drives()
    setattr(robot, part, fault)
    robot.reaches(state, words)
    robot.stops()
    setattr(robot, part, "sound")
    robot.reaches("driving")
    robot.moves()


def test_a_jump_in_odometry_ends_the_drive(robot):
    robot.drives()
    robot.odometry = "moved"
    robot.reaches("fault", "jumped")
    robot.falls_silent()


@pytest.mark.parametrize(
    ("x_m", "frame", "fix"), [(1, "mars", "odom"), (math.nan, "odom", "finite")]
)
def test_a_bad_goal_is_refused_and_leaves_the_robot_still(robot, x_m, frame, fix):
    robot.drives()
    robot.send_goal(x_m, frame=frame)
    robot.reaches("idle", fix)
    robot.stops()


def test_parameters_are_described_and_take_their_overrides(robot):
    names = ["camera.height_m", "camera.forward_m"]
    described = robot.call("vistars_ingest/describe_parameters", DescribeParameters, names=names)
    height = described.descriptors[0]
    assert "floor" in height.description and height.floating_point_range[0].to_value == 5
    values = robot.call("vistars_ingest/get_parameters", GetParameters, names=names).values
    assert [value.double_value for value in values] == [0.1, 0.0]


@pytest.mark.parametrize(
    ("node", "name", "value", "reason"),
    [
        ("vistars_ingest", "camera.height_m", 9, "from 0.02 to 5"),
        ("vistars_ingest", "camera.calibration", "missing.yaml", "missing.yaml"),
        ("vistars_flow", "flow.method", "nothing", "flow.method"),
        ("vistars_guard", "guard.timeout_s", 2.0, "restart"),
        ("vistars_steering", "robot.radius_m", 0.2, "restart"),
    ],
)
def test_a_change_that_cannot_be_applied_is_refused(robot, node, name, value, reason):
    result = set_parameter(robot, node, name, value)
    assert not result.successful and reason in result.reason


def test_speed_may_change_in_mid_drive_and_other_settings_only_at_rest(robot):
    robot.drives()
    assert set_parameter(robot, "vistars_steering", "steering.speed_m_s", 0.05).successful
    robot.lasts(5)
    robot.commands.clear()
    robot.lasts(5)
    assert 0 < max(robot.commands).linear_m_s <= 0.05 and robot.status.startswith("driving")
    assert set_parameter(robot, "vistars_steering", "steering.speed_m_s", 0.2).successful
    refused = set_parameter(robot, "vistars_mission", "mission.arrive_within_m", 2.0)
    assert not refused.successful and "vistars/stop" in refused.reason
    robot.call("vistars/stop")
    for within_m in (2.0, 0.06):
        assert set_parameter(
            robot, "vistars_mission", "mission.arrive_within_m", within_m
        ).successful
        robot.is_ready()
        robot.send_goal(1.5)
        robot.reaches("arrived" if within_m > 1.5 else "driving")


def test_a_takeover_pauses_the_drive_until_it_is_resumed(robot):
    for key in (Command(-0.05, 0.0), STOP):
        assert robot.call("vistars/stop").success  # or the key could overtake the next goal
        robot.falls_silent()
        robot.drives()
        robot.teleop(key)
        robot.reaches("paused", "teleop")
        robot.falls_silent()
        robot.lasts(12)
        time.sleep(1.1)  # a zero is a stop key after a second of silence, by the guard's own clock
        assert robot.command == STOP and robot.status.startswith("paused")
        assert robot.call("vistars/resume").success
        robot.moves()
    assert not robot.call("vistars/resume").success


def test_no_mix_of_orders_moves_the_robot_after_a_stop_or_a_pause(robot):
    assert [moves_when_halted(robot, seed) for seed in range(8)] == [0] * 8


def test_go_exits_with_its_own_goals_result(robot):
    arriving = robot.start("go", "0.15", "0", "--frame", "base_link")
    assert arriving.child.wait(60) == 0 and "arrived" in arriving.output
    refused = robot.start("go", "1", "-1", "--frame", "mars")
    assert refused.child.wait(60) == 1 and "its frame is 'mars'" in refused.output
    preempted = robot.start("go", "50", "0")
    robot.reaches("driving", "(50.00, 0.00)")
    interrupted = robot.start("go", "60", "0")
    assert preempted.child.wait(60) == 1 and "preempted" in preempted.output
    assert interrupted.end(signal.SIGINT) == 130
    robot.reaches("idle", "cancelled")


def test_another_planner_drives_only_while_the_camera_sees_and_until_a_stop(robot):
    planner, wanted = robot.node.create_publisher(Twist, "cmd_vel_planner", 1), Command(0.06, 0.1)
    timer = robot.node.create_timer(0.05, lambda: planner.publish(to_twist(wanted)))
    until(lambda: robot.command == wanted, "the planner's command")
    robot.camera = "black"
    robot.stops()
    robot.camera = "sound"
    robot.moves()
    assert robot.call("vistars/stop").success
    robot.reaches("idle", "planner is held")
    robot.falls_silent()
    assert robot.call("vistars/resume").success
    robot.moves()
    timer.cancel()


def test_a_second_stack_refuses_and_leaves_the_drive_alone(robot):
    robot.drives()
    robot.lasts(5)
    robot.commands.clear()
    second = robot.start("run", *PATIENT)
    assert second.child.wait(60) == 1 and "another vistars stack" in second.output
    assert STOP not in robot.commands and robot.stack.child.poll() is None


def test_the_log_goes_to_rosout(robot):
    lines = []
    robot.node.create_subscription(Log, "/rosout", lines.append, qos(100, latched=True))
    until(lambda: any(line.msg.startswith("idle") and "mission" in line.name for line in lines))


def test_a_hung_pipeline_stops_the_robot(robot):
    robot.drives()
    os.kill(robot.stack.pid, signal.SIGSTOP)
    try:
        robot.stops()
    finally:
        os.kill(robot.stack.pid, signal.SIGCONT)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_hung_guard_is_replaced_by_one_that_sends_zeros(robot, blow):
    robot.drives()
    guard = robot.stack.child_pid()
    os.kill(guard, blow)
    robot.camera = "silent"
    robot.stops()
    until(lambda: robot.stack.child_pid() not in (guard, None))
    assert not running(guard)
    robot.falls_silent()
