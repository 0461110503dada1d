"""The steering stage: a field over bearing whose peak the robot follows (ViSTARS, section 18.6).

The goal and the present heading attract. Obstacles and movers repel.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.looming import Looming
from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.pose import wrap
from ros2_vistars.core.records import Intent, Steering
from ros2_vistars.core.robot import STOP, Command, RobotSettings
from ros2_vistars.stages.steering import obstacles
from ros2_vistars.stages.steering.movers import Encounter
from ros2_vistars.stages.steering.settings import SteeringSettings

_STEP_RAD = math.radians(2.0)
_BEARINGS_RAD = (np.arange(-90, 90) * _STEP_RAD).astype(np.float32)
_RAYS = np.stack([np.cos(_BEARINGS_RAD), np.sin(_BEARINGS_RAD)])
_NOTHING = np.zeros_like(_BEARINGS_RAD)
_NOTHING_LOOMS = Looming()
_FACING_RAD = 0.9  # with the peak farther round than this, the robot turns on the spot to look
_BRAKING_S = 0.9  # the speed is such that the room ahead would last this long
_SIDE_ROOM_M = 0.015  # kept between the body and anything that it drives past or up to
_ROOM_BEHIND_M = 0.03  # the same when it backs away
_YIELD_THREAT = 0.4  # it waits for a crossing mover whose push on its course is more than this


class SteeringStage:
    """Sums the field, and turns its peak into wheel speeds."""

    def __init__(self, settings: SteeringSettings, robot: RobotSettings) -> None:
        self._settings, self._robot = settings, robot
        self._heading = settings.heading_weight * _attraction(0.0)
        self._last: tuple[float, Command] | None = None

    def step(
        self, intent: Intent, around: Surroundings, looming: Looming = _NOTHING_LOOMS
    ) -> Steering:
        """Return the field and the request. A drive's end is one request to stop."""
        if not intent.status.state.moves:
            was_moving, self._last = self._last is not None, None
            return Steering(_BEARINGS_RAD, request=STOP if was_moving else None)
        settings, robot = self._settings, self._robot
        x_m, y_m, yaw_rad = map(float, around.pose)
        within_m = settings.lookahead_m + robot.radius_m
        solid_m = np.concatenate([around.obstacles_m, around.too_near_m])
        points_m = obstacles.near_by(solid_m, (x_m, y_m, yaw_rad), within_m)
        encounters = [Encounter(mover, around.pose, robot.radius_m) for mover in around.movers]
        passing = [each for each in encounters if each.passes_by()]
        oncoming = [each for each in encounters if each not in passing]

        terms = self._terms(intent, points_m, oncoming)
        chosen_rad = _peak_rad(sum(terms.values(), start=_NOTHING))
        ahead_m, behind_m = obstacles.room_m(points_m, robot.half_width_m + _SIDE_ROOM_M)
        if intent.retreat:
            wanted = Command(
                -settings.creep_m_s * (behind_m > robot.radius_m + _ROOM_BEHIND_M), 0.0
            )
        elif not oncoming and self._yields(passing, chosen_rad):
            wanted = STOP  # turning away would lose sight of it
        else:
            speed_m_s = min(self._speed_m_s(intent, around, ahead_m), looming.speed_limit_m_s)
            facing = max(1 - (chosen_rad / _FACING_RAD) ** 2, 0.0)
            wanted = Command(speed_m_s * facing, settings.turn_gain_per_s * chosen_rad)
        return Steering(_BEARINGS_RAD, terms, chosen_rad, self._smoothed(wanted, intent.stamp_s))

    def _terms(
        self, intent: Intent, points_m: Floats, oncoming: list[Encounter]
    ) -> dict[str, Floats]:
        settings = self._settings
        reach_m = min(settings.lookahead_m, intent.reach_m + 0.01)
        push = obstacles.repulsion(
            points_m, _RAYS, self._robot.radius_m, settings.margin_m, reach_m
        )
        movers = _NOTHING
        for each in oncoming:
            threat = each.threat(_BEARINGS_RAD, settings.speed_m_s, settings.turn_rad_s)
            movers = movers - (settings.mover_weight * threat).astype(np.float32)
        return {
            "goal": _attraction(float(intent.bearing_rad)),
            "heading": self._heading,
            "obstacles": -settings.obstacle_weight * push,
            "movers": movers,
        }

    def _speed_m_s(self, intent: Intent, around: Surroundings, ahead_m: float) -> float:
        """Be able to stop short of the goal, of any obstacle, and of floor not yet seen."""
        if intent.hold:
            return 0.0
        settings, radius_m = self._settings, self._robot.radius_m
        seen_m = around.seen_ahead_m - radius_m
        open_m_s = max(settings.creep_m_s, min(seen_m, intent.remaining_m) / _BRAKING_S)
        return max(
            min(settings.speed_m_s, open_m_s, (ahead_m - radius_m - _SIDE_ROOM_M) / _BRAKING_S), 0.0
        )

    def _yields(self, passing: list[Encounter], chosen_rad: float) -> bool:
        settings, course = self._settings, np.array([0.0, chosen_rad])
        threats = (each.threat(course, settings.speed_m_s, settings.turn_rad_s) for each in passing)
        return any(threat.max() > _YIELD_THREAT for threat in threats)

    def _smoothed(self, wanted: Command, stamp_s: float) -> Command:
        """Speed up and turn gently, since a late stamp spoils flow in proportion. Brake at once."""
        since_s, last = self._last or (stamp_s - 0.05, STOP)
        step_s = min(max(stamp_s - since_s, 0.0), 0.2)
        fastest_m_s = abs(last.linear_m_s) + self._settings.speed_m_s2 * step_s
        speed_m_s = min(max(wanted.linear_m_s, -fastest_m_s), fastest_m_s)
        change = self._settings.turn_rad_s2 * step_s
        low = max(last.angular_rad_s - change, -self._settings.turn_rad_s)
        high = min(last.angular_rad_s + change, self._settings.turn_rad_s)
        turn_rad_s = min(max(wanted.angular_rad_s, low), high)
        request = self._robot.within_wheel_limit(Command(speed_m_s, turn_rad_s))
        self._last = (stamp_s, Command(speed_m_s, turn_rad_s))
        return request


@kernel
def _attraction(bearing_rad: float) -> Floats:
    """Return a peak at a bearing that falls by about one for each radian away."""
    pull = np.empty_like(_BEARINGS_RAD)
    for i in range(len(pull)):
        away = math.pi - abs(abs(_BEARINGS_RAD[i] - bearing_rad) - math.pi)
        pull[i] = 1 - math.sqrt(away**2 + 0.1**2)
    return pull


def _peak_rad(field: Floats) -> float:
    """Return the bearing of the highest point, between samples."""
    best = int(field.argmax())
    before, peak, after = (float(field[(best + k) % len(field)]) for k in (-1, 0, 1))
    shift = (before - after) / (2 * (before - 2 * peak + after) - 1e-9)
    return wrap(float(_BEARINGS_RAD[best]) + shift * _STEP_RAD)
