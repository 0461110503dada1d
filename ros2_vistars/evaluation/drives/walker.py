"""Paths round one obstacle at a walker's scale, against Fajen and Warren's (2003) model of people.

Their obstacle term and its three constants are second-hand here, not read from the paper.
"""

import math
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.pose import Pose, arc
from ros2_vistars.core.records import Intent, State, Status
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.stages.steering.stage import SteeringStage

_Point = tuple[float, float]
_STEP_S = 0.02  # of the integration
_GOAL_M = (9.0, 0.0)  # straight ahead, well beyond the obstacle

# Fitted on obstacles 3, 4 and 5 m away, 2 and 6 degrees off the line to the goal.
WALKER = {
    "robot.radius_m": 0.17,
    "robot.wheel_separation_m": 0.02,
    "robot.wheel_limit_m_s": 3.0,
    "steering.speed_m_s": 1.0,
    "steering.creep_m_s": 1.0,
    "steering.lookahead_m": 5.4,
    "steering.margin_m": 1.55,
    "steering.turn_gain_per_s": 1.6,
    "steering.obstacle_weight": 0.72,
    "steering.heading_weight": 0.06,
}
_HELD_OUT = tuple(product((3.5, 4.5), (1.0, -4.0, 8.0)))  # range in m, bearing in degrees


def study(setup: Setup) -> Iterator[Figure]:
    """Yield the RMS gap between the two paths, for obstacles that were held out."""
    gaps_m = [gap_m(setup.config.updated(WALKER), *place) for place in _HELD_OUT]
    for method, value in (("mean", np.mean(gaps_m)), ("worst", np.max(gaps_m))):
        yield Figure("Gap from Fajen and Warren's path, RMS", method, 100 * float(value), "cm")


def paths_m(config: Config, obstacle_m: _Point) -> tuple[Doubles, Doubles]:
    """Return the steering field's path to the goal and the model's, each as (points, 2)."""
    return _walk(_field(config, obstacle_m)), _walk(_person(obstacle_m))


def gap_m(config: Config, range_m: float, bearing_deg: float) -> float:
    """Return the RMS sideways gap between those two paths."""
    ours, theirs = paths_m(config, Pose(yaw_rad=math.radians(bearing_deg)).to_world(range_m, 0.0))
    return float(np.sqrt(np.mean((np.interp(theirs[:, 0], *ours.T) - theirs[:, 1]) ** 2)))


def _polar(pose: Pose, point_m: _Point) -> tuple[float, float]:
    ahead_m, left_m = pose.to_body(*point_m)
    return math.atan2(left_m, ahead_m), math.hypot(ahead_m, left_m)


def _walk(control: Callable[[Pose, Command, float], Command]) -> Doubles:
    poses, command = [Pose()], Command(1.0, 0.0)
    while poses[-1].distance_m(*_GOAL_M) > 0.3 and len(poses) < 1000:
        command = control(poses[-1], command, len(poses) * _STEP_S)
        poses.append(poses[-1].then(arc(command[0] * _STEP_S, command[1] * _STEP_S)))
    return np.array(poses)[:, :2]


def _person(obstacle_m: _Point) -> Callable[[Pose, Command, float], Command]:
    def control(pose: Pose, last: Command, _: float) -> Command:
        (goal_rad, goal_m), (away_rad, away_m) = _polar(pose, _GOAL_M), _polar(pose, obstacle_m)
        pull = 7.5 * goal_rad * (math.exp(-0.4 * goal_m) + 0.4)
        push = 198 * away_rad * math.exp(-6.5 * abs(away_rad) - 0.8 * away_m)
        turn_rad_s = last.angular_rad_s
        return Command(1.0, turn_rad_s + (pull - push - 3.25 * turn_rad_s) * _STEP_S)

    return control


def _field(config: Config, obstacle_m: _Point) -> Callable[[Pose, Command, float], Command]:
    stage, points_m = (
        SteeringStage(config.steering, config.robot),
        np.array([obstacle_m], np.float32),
    )

    def control(pose: Pose, _: Command, time_s: float) -> Command:
        intent = Intent(Status(State.DRIVING, "walking"), time_s, *_polar(pose, _GOAL_M))
        return stage.step(intent, Surroundings(pose, points_m, (), math.inf)).request or STOP

    return control
