"""Nav2's actions and TF, with their real types."""

import math
import os
from itertools import groupby
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import TransformStamped, Vector3, Vector3Stamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from ros.harness import PATIENT, Robot, until
from ros.message_packages import provide
from ros.mixes import wrong_results

from ros2_vistars.core.pose import Pose
from ros2_vistars.io.messages import to_pose
from ros2_vistars.ros.convert import to_header, to_quaternion
from ros2_vistars.ros.inbox import qos

SUCCEEDED = GoalStatus.STATUS_SUCCEEDED


@pytest.fixture(scope="module")
def robot():
    with patch.dict(os.environ), Robot() as robot:
        for package in ("nav2_msgs", "tf2_msgs"):
            os.environ.update(provide(package))
        robot.stack = robot.start("run", *PATIENT)
        robot.is_ready()
        yield robot


def result_of(handle, patience_s=40):
    answer = handle.get_result_async()
    until(answer.done, "a result", patience_s)
    return answer.result().status, answer.result().result


def navigate(robot, pose, on_feedback=None):
    from nav2_msgs.action import NavigateToPose

    return robot.act("navigate_to_pose", NavigateToPose, on_feedback, pose=pose)


def follow(robot, poses, on_feedback=None, **fields):
    from nav2_msgs.action import FollowWaypoints

    return robot.act("follow_waypoints", FollowWaypoints, on_feedback, poses=poses, **fields)


def test_a_goal_gives_feedback_and_then_succeeds(robot):
    heard = []
    status, result = result_of(navigate(robot, robot.pose(0.3), heard.append))
    assert (status, result.error_code) == (SUCCEEDED, 0)
    first, last = heard[0].feedback, heard[-1].feedback
    assert 0.31 > first.distance_remaining > last.distance_remaining
    assert last.current_pose.header.frame_id == "odom"


def test_each_goal_gets_its_own_result_among_cancels_and_preemptions(robot):
    assert wrong_results(robot, seed=0, count=20) == []


def test_waypoints_are_visited_in_order_and_in_loops(robot):
    heard, poses = [], [robot.pose(0.0, yaw_rad=0.4), robot.pose(0.0, yaw_rad=0.0)]
    status, result = result_of(follow(robot, poses, heard.append, number_of_loops=1))
    visits = [index for index, _ in groupby(each.feedback.current_waypoint for each in heard)]
    assert (status, visits) == (SUCCEEDED, [0, 1, 0, 1])
    assert not result.missed_waypoints


@pytest.mark.parametrize(
    ("send", "reason"),
    [
        (lambda robot: navigate(robot, robot.pose(1, frame="mars")), "'mars'"),
        (lambda robot: navigate(robot, robot.pose(math.nan)), "not finite"),
        (lambda robot: follow(robot, []), "empty"),
        (lambda robot: follow(robot, [robot.pose(1), robot.pose(math.inf)]), "waypoint 1"),
    ],
)
def test_a_bad_goal_is_refused_with_its_reason_and_ends_the_drive(robot, send, reason):
    earlier = follow(robot, [robot.pose(5), robot.pose(6)])
    status, result = result_of(send(robot))
    assert status == GoalStatus.STATUS_ABORTED and reason in result.error_msg
    assert result_of(earlier)[0] == GoalStatus.STATUS_ABORTED
    robot.reaches("idle", reason)


def test_places_are_frames_for_both_actions(robot, tmp_path):
    file = Parameter("route.file", value=str(tmp_path / "flat.npz")).to_parameter_msg()
    assert robot.call("vistars/stop").success
    robot.call("vistars_route/set_parameters", SetParameters, parameters=[file])
    assert robot.call("vistars/teach").success
    home = robot.world.truth.pose
    assert result_of(navigate(robot, robot.pose(0.7)))[0] == SUCCEEDED
    assert robot.start("mark", "desk").child.wait(60) == 0
    desk = robot.world.truth.pose
    assert robot.call("vistars/stop").success

    status, result = result_of(follow(robot, [robot.pose(0.0, frame="home")]), patience_s=90)
    assert status == SUCCEEDED and not result.missed_waypoints
    assert robot.world.truth.pose.distance_m(*home[:2]) < 0.1
    assert result_of(navigate(robot, robot.pose(0.0, frame="desk")), patience_s=90)[0] == SUCCEEDED
    assert robot.world.truth.pose.distance_m(*desk[:2]) < 0.1


def placing(parent, child, pose, z_m=0.0):
    from tf2_msgs.msg import TFMessage

    stamped = TransformStamped(header=to_header(1.0, parent), child_frame_id=child)
    stamped.transform.translation = Vector3(x=pose.x_m, y=pose.y_m, z=z_m)
    stamped.transform.rotation = to_quaternion(pose.yaw_rad)
    return TFMessage(transforms=[stamped])


def test_our_map_is_published_until_a_localiser_takes_over_and_goals_follow_its(robot):
    from tf2_msgs.msg import TFMessage

    heard, here = robot.listen(TFMessage, "/tf"), robot.world.truth.odometry
    ours = until(lambda: heard)[-1].transforms[0]
    assert (ours.header.frame_id, ours.child_frame_id) == ("map", "odom")
    ahead = (
        to_pose(
            SimpleNamespace(
                position=ours.transform.translation, orientation=ours.transform.rotation
            )
        )
        .then(here)
        .then(Pose(0.1))
    )
    assert result_of(navigate(robot, robot.pose(*ahead[:2], "map", ahead.yaw_rad)))[0] == SUCCEEDED

    localiser = robot.node.create_publisher(TFMessage, "/tf", 10)
    odom_in_map = [Pose(5.0, -2.0, 1.0)]
    robot.node.create_timer(0.1, lambda: localiser.publish(placing("map", "odom", odom_in_map[0])))
    until(lambda: all(each.transforms[0].header.stamp.sec == 1 for each in heard[-10:]))
    here = robot.world.truth.odometry
    goal = odom_in_map[0].then(here).then(Pose(5.0))
    handle = navigate(robot, robot.pose(*goal[:2], "map", goal.yaw_rad))
    robot.moves()
    odom_in_map[0] = goal.then(Pose().since(here.then(Pose(0.4))))  # it finds itself near the goal
    assert result_of(handle)[0] == SUCCEEDED
    assert odom_in_map[0].then(robot.world.truth.odometry).distance_m(*goal[:2]) < 0.06


def test_the_cameras_mount_comes_from_tf(robot):
    from tf2_msgs.msg import TFMessage

    headings = robot.listen(Vector3Stamped, "vistars/heading")
    statics = robot.node.create_publisher(TFMessage, "/tf_static", qos(latched=True))
    statics.publish(placing("base_footprint", "camera", Pose(0.07, 0.0, 0.3), z_m=0.1))
    robot.drives()  # the camera truly faces ahead, so it now seems to travel to the left
    until(lambda: headings and headings[-1].vector.y > 0.2, "a heading turned by the mount")


def test_a_goal_is_aborted_when_the_stack_ends(robot):
    answer = navigate(robot, robot.pose(5)).get_result_async()
    robot.moves()
    assert robot.stack.end() == 0
    until(answer.done, "a result")
    assert "shut down" in answer.result().result.error_msg
