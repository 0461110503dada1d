"""The robot's base: what it makes of a command, and what it reports of its motion."""

import math

import numpy as np

from ros2_vistars.core.pose import Pose, arc
from ros2_vistars.core.records import Gyro, Odometry
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.sim.rig import Rig

REPORT_HZ = 20.0  # of odometry and the gyro, as on a Burger


def wheel_speeds_m_s(command: Command, rig: Rig) -> tuple[float, float]:
    """Return how fast the left and right wheels must roll."""
    turning_m_s = command.angular_rad_s * rig.robot.wheel_separation_m / 2
    return command.linear_m_s - turning_m_s, command.linear_m_s + turning_m_s


def obeyed(command: Command, rig: Rig) -> Command:
    """Return the motion that a command gives: truncated, with each wheel held to its limit."""
    if not all(map(math.isfinite, command)):
        return STOP
    if step := rig.flaws.command_step:
        command = Command(*(math.trunc(round(speed / step, 6)) * step for speed in command))
    limit = rig.chassis.servo_limit_m_s
    left, right = (min(max(speed, -limit), limit) for speed in wheel_speeds_m_s(command, rig))
    return _motion(left, right, rig)


def slipping(wheels: Command, rig: Rig) -> Command:
    """Return the body's motion while the wheels slip."""
    (left, right), slip = wheel_speeds_m_s(wheels, rig), rig.flaws.slip
    return _motion(left * slip.left_grip, right * slip.right_grip, rig)


def _motion(left_m_s: float, right_m_s: float, rig: Rig) -> Command:
    return Command(
        (left_m_s + right_m_s) / 2, (right_m_s - left_m_s) / rig.robot.wheel_separation_m
    )


class Odometer:
    """Wheel odometry and a gyro, which report on a clock of their own."""

    def __init__(self, rig: Rig) -> None:
        self.pose = rig.flaws.odometry_start
        self._flaws = rig.flaws
        self._rng = np.random.default_rng([rig.seed, 3])
        self._reports = 0
        self._odometry: list[Odometry] = []
        self._gyro: list[Gyro] = []

    def roll(self, wheels: Command, true_turn_rad_s: float, start_s: float, end_s: float) -> None:
        """Count a stretch of steady motion. The wheels may turn while the body does not."""
        flaws = self._flaws
        while (stamp_s := flaws.odometry_phase_s + self._reports / REPORT_HZ) <= end_s + 1e-9:
            error_rad_s = self._rng.normal(flaws.gyro_bias_rad_s, flaws.gyro_noise_rad_s)
            error_rad_s += wheels.linear_m_s * flaws.shared_veer_rad_per_m
            if stamp_s >= flaws.starts.odometry_s:
                self._odometry.append(Odometry(stamp_s, self._after(wheels, stamp_s - start_s)))
            if stamp_s >= flaws.starts.gyro_s:
                self._gyro.append(Gyro(stamp_s, true_turn_rad_s + error_rad_s))
            self._reports += 1
        self.pose = self._after(wheels, end_s - start_s)

    def take(self) -> tuple[tuple[Odometry, ...], tuple[Gyro, ...]]:
        """Return the readings since the last call."""
        readings = tuple(self._odometry), tuple(self._gyro)
        self._odometry, self._gyro = [], []
        return readings

    def _after(self, wheels: Command, span_s: float) -> Pose:
        flaws = self._flaws
        length_m = wheels.linear_m_s * span_s * (1 + flaws.distance_error)
        turn_rad = wheels.angular_rad_s * span_s * (1 + flaws.turn_error)
        veer_rad = length_m * (flaws.veer_rad_per_m + flaws.shared_veer_rad_per_m)
        return self.pose.then(arc(length_m, turn_rad + veer_rad))
