"""Why the robot is turning, slowing or standing at one step, in words.

The reasons are read from the step's records: the planned path, the steering field's terms, and
the distances that limit speed.
"""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.pose import wrap
from ros2_vistars.core.records import State, Task
from ros2_vistars.pipeline import Step

_NOTICEABLE_RAD = 0.09  # a smaller difference of bearing is not worth a sentence
_SHARP_RAD = 0.4  # a turn that takes a good share of the wheels' speed
_NEAR_M = 0.4  # a limit that is farther away does not slow a robot at 0.2 m/s
_SOON_S = 3.0  # a longer time to contact is no reason to slow down
LANE_M = 0.12  # half the width of the strip in which an obstacle is ahead
_FULL_SPEED = 0.8  # of the run's highest speed
_STANDING_M_S = 1e-3  # a slower robot does not go forward
_AIMS = {
    Task.GOAL: "the goal",
    Task.REPEAT: "the route",
    Task.SEEK: "the next place to look at",
    Task.WANDER: "open floor",
}
_REPELLERS = {"obstacles": "an obstacle", "movers": "something that moves"}


class Reasons(NamedTuple):
    """The parts of an explanation. Whether the robot is slow is known only once the run is over."""

    course: str
    speed_m_s: float = math.nan
    why_slow: str = ""

    def sentences(self, top_speed_m_s: float) -> str:
        """Return the explanation, given the highest speed of the run."""
        if not self.speed_m_s < max(_FULL_SPEED * top_speed_m_s, _STANDING_M_S):
            return self.course
        pace = "It goes slowly" if self.speed_m_s > _STANDING_M_S else "It does not go forward"
        return f"{self.course} {pace}, because {self.why_slow}."


def reasons(step: Step) -> Reasons:
    """Return what can be said of one step."""
    status = step.intent.status
    if step.view.pose is None and not step.view.fault:
        return Reasons("There is no odometry, so the robot could not be steered.")
    if status.state is State.TEACHING:
        return Reasons("A person is driving, and the robot is learning the route.")
    if not status.state.moves:
        return Reasons(f"Stopped: {status.reason}.")
    if step.intent.retreat:
        return Reasons("Backing away over floor that it has just crossed, to find another way.")
    return Reasons(_course(step), step.command.linear_m_s, _why_slow(step))


def _course(step: Step) -> str:
    chosen_rad, aim_rad = step.steering.chosen_rad, step.intent.bearing_rad
    aim = _AIMS.get(step.order.task, "its aim point")
    going = "Heading straight"
    if abs(chosen_rad) > _NOTICEABLE_RAD:
        going = f"Turning {_side(chosen_rad)}"
    if abs(wrap(chosen_rad - aim_rad)) > _NOTICEABLE_RAD and (repeller := _repeller(step)):
        return f"{going}, to keep away from {repeller}."
    if step.cue.turn_rad is not None:
        return f"{going}, to look for a familiar view."
    if step.intent.detour:
        return f"{going}, on a detour round something that blocks the route."
    if step.order.task is Task.GOAL:
        robot_at = step.motion.pose if step.order.in_map else step.view.pose  # in the goal's frame
        forward_m, left_m = (robot_at or step.surroundings.pose).to_body(*step.order.goal_m)
        off_rad = wrap(aim_rad - math.atan2(left_m, forward_m))
        if abs(off_rad) > _NOTICEABLE_RAD and len(step.surroundings.obstacles_m):
            return (
                f"{going} along the planned path, which passes {_side(off_rad)} of an obstacle "
                "on the direct way to the goal."
            )
    return f"{going}, towards {aim}."


def _repeller(step: Step) -> str:
    """Name the term that most favours the chosen bearing over the aim, if any does."""
    steering = step.steering
    bearings_rad = [steering.chosen_rad, step.intent.bearing_rad]
    gains = {
        name: -float(np.diff(np.interp(bearings_rad, steering.bearing_rad, term))[0])
        for name, term in steering.terms.items()
        if name in _REPELLERS
    }
    strongest = max(gains, key=gains.__getitem__, default="")
    return _REPELLERS[strongest] if gains.get(strongest, 0.0) > _NOTICEABLE_RAD / 2 else ""


def _why_slow(step: Step) -> str:
    intent, around, request = step.intent, step.surroundings, step.steering.request
    if request and step.command.linear_m_s < _FULL_SPEED * request.linear_m_s:
        return "the guard limits its speed or its acceleration"
    if request and step.looming.speed_limit_m_s * _FULL_SPEED <= request.linear_m_s:
        return "something looms in its path, and the brake holds it back"
    if intent.hold:
        return "it is looking before it goes on"
    if abs(step.steering.chosen_rad) > _SHARP_RAD:
        return "it must first face the way that it will go"
    ahead_m = _obstacle_ahead_m(step)
    limits_m = {
        f"an obstacle is {ahead_m:.2f} m ahead": ahead_m,
        f"it has seen free floor for only {around.seen_ahead_m:.2f} m": around.seen_ahead_m,
        f"only {intent.remaining_m:.2f} m are left": intent.remaining_m,
    }
    nearest = min(limits_m, key=limits_m.__getitem__)
    if limits_m[nearest] < _NEAR_M:
        return nearest
    if around.movers:
        return "it is giving way to something that moves"
    if step.segments.ttc_s < _SOON_S:
        return f"contact is {step.segments.ttc_s:.1f} s away"
    return "it is turning, or gathering speed"


def _obstacle_ahead_m(step: Step) -> float:
    pose = step.surroundings.pose
    cos, sin = math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
    forward_m, left_m = ((step.surroundings.obstacles_m - pose[:2]) @ [[cos, -sin], [sin, cos]]).T
    return float(forward_m[(forward_m > 0) & (abs(left_m) < LANE_M)].min(initial=math.inf))


def _side(bearing_rad: float) -> str:
    return "left" if bearing_rad > 0 else "right"
