"""Nav2's actions and TF, with their real types."""

import math
import os
from itertools import groupby
from unittest.mock import patch

import pytest
from action_msgs.msg import GoalStatus
from ros.harness import PATIENT, Robot, until
from ros.message_packages import provide
from ros.mixes import wrong_results


@pytest.fixture(scope="module")
def robot():
    with patch.dict(os.environ, provide("nav2_msgs")), Robot() as robot:
        robot.stack = robot.start("run", *PATIENT)
        robot.is_ready()
        yield robot


def result_of(handle):
    answer = handle.get_result_async()
    until(answer.done, "a result")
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
    assert (status, result.error_code) == (GoalStatus.STATUS_SUCCEEDED, 0)
    first, last = heard[0].feedback, heard[-1].feedback
    assert 0.31 > first.distance_remaining > last.distance_remaining
    assert last.current_pose.header.frame_id == "odom"


def test_each_goal_gets_its_own_result_among_cancels_and_preemptions(robot):
    assert wrong_results(robot, seed=0, count=20) == []


def test_waypoints_are_visited_in_order_and_in_loops(robot):
    heard, poses = [], [robot.pose(0.0, yaw_rad=0.4), robot.pose(0.0, yaw_rad=0.0)]
    status, result = result_of(follow(robot, poses, heard.append, number_of_loops=1))
    visits = [index for index, _ in groupby(each.feedback.current_waypoint for each in heard)]
    assert (status, visits) == (GoalStatus.STATUS_SUCCEEDED, [0, 1, 0, 1])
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


def test_a_goal_is_aborted_when_the_stack_ends(robot):
    answer = navigate(robot, robot.pose(5)).get_result_async()
    robot.moves()
    assert robot.stack.end() == 0
    until(answer.done, "a result")
    assert "shut down" in answer.result().result.error_msg
