import math
from dataclasses import replace

import numpy as np
import pytest

from ros2_vistars.core.looming import Looming
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import Command
from ros2_vistars.viz.explain import reasons


def cruising(step, speed_m_s=0.2, obstacles=(), push=0.0, chosen_rad=0.0, **intent):
    here, bearings_rad = step.surroundings.pose, step.steering.bearing_rad
    points_m = np.array([here.to_world(*point) for point in obstacles], np.float32).reshape(-1, 2)
    terms = {"goal": -abs(bearings_rad), "obstacles": -push * np.exp(-9 * bearings_rad**2)}
    command = Command(speed_m_s, 0.0)
    plain = {"bearing_rad": 0.0, "hold": False, "retreat": False, "remaining_m": math.inf}
    return replace(
        step,
        order=replace(step.order, goal_m=here.to_world(3, 0)),
        surroundings=replace(step.surroundings, obstacles_m=points_m, seen_ahead_m=2.0, movers=()),
        intent=replace(step.intent, **plain | intent),
        steering=replace(step.steering, terms=terms, chosen_rad=chosen_rad, request=command),
        command=command,
    )


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, "Heading straight, towards the goal."),
        ({"push": 1.0, "chosen_rad": -0.3}, "Turning right, to keep away from an obstacle."),
        ({"speed_m_s": 0.1, "obstacles": [(0.3, 0.05), (0.1, 0.5)]}, "obstacle is 0.30 m ahead."),
        ({"speed_m_s": 0.1, "remaining_m": 0.1}, "It goes slowly, because only 0.10 m are left."),
        (
            {"speed_m_s": 0.0, "hold": True},
            "not go forward, because it is looking before it goes on.",
        ),
        ({"speed_m_s": -0.05, "retreat": True}, "to find another way."),
    ],
)
def test_each_reason_is_put_in_words(drive, changes, words):
    assert reasons(cruising(drive[60][0], **changes)).sentences(0.2).endswith(words)


def test_the_brake_is_named(drive):
    step = replace(cruising(drive[60][0], 0.1), looming=Looming(1.0, speed_limit_m_s=0.1))
    assert reasons(step).sentences(0.2).endswith("the brake holds it back.")


def test_a_goal_in_odom_is_straight_ahead_however_far_the_map_has_turned(drive):
    step = cruising(drive[60][0], obstacles=[(1.0, 2.0)])
    turned = replace(step.surroundings, pose=step.surroundings.pose.then(Pose(yaw_rad=1.0)))
    assert reasons(replace(step, surroundings=turned)).course.endswith("towards the goal.")
