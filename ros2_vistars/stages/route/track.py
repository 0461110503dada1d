"""One belief about where the robot is on a route.

Odometry carries it, as a Kalman filter over the pose and odometry's own scale and veer. Every few
centimetres a scan corrects it, and a burst of the network says how far it can be trusted.
"""

import cmath
import math
import statistics

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.route import PATH_STEP_M, Burst, Route
from ros2_vistars.stages.route.circuit import TRACE_SPAN_M
from ros2_vistars.stages.route.fix import find_nod, locate
from ros2_vistars.stages.route.network import Axons, KenyonCells, Response
from ros2_vistars.stages.route.retina import raised
from ros2_vistars.stages.route.scan import Scanner

TICK_M, TICK_RAD = 0.05, 0.12
CREDIBLE = 0.15  # a less familiar view corrects nothing

_NOD_LOOKS = 25
_METRES_PER_RAD = 0.4  # how a difference of heading weighs against one of place
_UNFAMILIAR_NOISE = np.array([2e-3, 2e-3, 1e-3])  # a metre: the filter may have been misled


def ticks_of(step: Pose) -> float:
    """Return how far a step of odometry advances the distance clock."""
    return math.hypot(step.x_m / TICK_M, step.yaw_rad / TICK_RAD)


class Track:
    """A pose in the route's frame, its doubt, and the network's latest response there."""

    def __init__(self, route: Route, pose: Pose, along_m: float, doubt: Pose) -> None:
        self._route, self.pose, self.along_m = route, pose, along_m
        self.aside_m = 0.0  # from the path
        self._scale, self._veer_per_m = 1.0, 0.0
        self._covariance = np.diag([*doubt, 0.03, 0.02]) ** 2  # of the pose, in its own axes
        self._axons = Axons(route.field)
        self.looks = 0
        self._nods: list[float] = []
        self.ticks = math.inf  # of the distance clock, since the last look
        self.compartment = self.nearest_compartment()
        self.burst: Burst | None = None
        self.response: Response | None = None

    def advance(self, step: Pose) -> None:
        """Follow one step of odometry."""
        length_m, turn_rad = step.x_m, step.yaw_rad
        self.ticks += ticks_of(step)
        step = Pose(length_m * self._scale, step.y_m, turn_rad + self._veer_per_m * length_m)
        self.pose = self.pose.then(step)
        cos, sin = math.cos(step.yaw_rad), math.sin(step.yaw_rad)
        change = np.eye(5)
        change[:2, :2] = (cos, sin), (-sin, cos)
        change[0, 3] = change[1, 2] = change[2, 4] = length_m
        far, turned = abs(length_m) * (16 if self._route.by_frames else 1), abs(turn_rad)
        noise = (3e-4 * far + 2e-5 * turned, 1e-4 * far + 2e-5 * turned, 3e-4 * far + 1e-3 * turned)
        self._covariance = change @ self._covariance @ change.T
        self._covariance.flat[::6] += (*noise, 1e-5 * far, 1e-5 * far)
        self._find_progress()

    def look(
        self, contrast: Floats, scanner: Scanner, cells: KenyonCells, eye_m: float, bar: float = 1.0
    ) -> Response:
        """Correct the pose by one view, from a camera this far ahead of the axle."""
        route, self.compartment = self._route, self.nearest_compartment()
        taught = Pose(*route.poses[self.compartment].tolist())
        eye = self.pose.then(Pose(eye_m)).since(taught.then(Pose(route.camera.mount.forward_m)))
        contrast = self._levelled(contrast, scanner, eye)
        fix = locate(scanner, contrast, self.compartment, eye, self._covariance[:3, :3], self.looks)
        self.looks += 1
        gap_m, self.ticks = min(self.ticks * TICK_M, TRACE_SPAN_M), 0.0
        if self.burst:
            self._axons.remember(self.burst, gap_m)
        self.burst = cells.fire(scanner.as_taught(contrast, self.compartment, fix.likeliest))
        self.response = self._axons.respond(self.burst, route.synapses[self.compartment])
        if self.response.familiarity > bar * CREDIBLE:
            self._correct(fix.mean, fix.spread)
        elif self.response.is_telling:
            self._covariance.flat[:18:6] += gap_m * _UNFAMILIAR_NOISE
        return self.response

    def _levelled(self, contrast: Floats, scanner: Scanner, eye: Pose) -> Floats:
        """Take out the tilt that the camera has gained since teaching, as the skyline shows it."""
        if nod := find_nod(scanner, contrast, self.compartment, eye):
            self._nods = [*self._nods[1 - _NOD_LOOKS :], nod]
        return raised(contrast, statistics.median(self._nods or [0.0]))

    def _correct(self, mean: Doubles, spread: Doubles) -> None:
        prior = self._covariance[:3, :3]
        gain = self._covariance[:, :3] @ np.linalg.inv(prior)
        *step, scale, veer_per_m = (gain @ mean).tolist()
        self.pose = self.pose.then(Pose(*step))
        self._scale = min(max(self._scale + scale, 0.5), 2.0)
        self._veer_per_m = min(max(self._veer_per_m + veer_per_m, -0.15), 0.15)
        self._covariance += gain @ (spread - prior) @ gain.T

    def _find_progress(self) -> None:
        """Take the nearest point close by, so that a crossing or a loop's end is no short cut."""
        first = max(int(self.along_m / PATH_STEP_M) - 4, 0)
        count = 16 + round(4 * min(self.aside_m, 0.6) / PATH_STEP_M)
        points = self._route.path_m[first : first + count].astype(float) @ (1, 1j)
        if len(points) < 2:
            return
        legs = np.diff(points)
        lengths_m = np.abs(legs) + 1e-9
        ways = legs / lengths_m
        here = (complex(*self.pose[:2]) - points[:-1]) * ways.conj()
        gone_m = here.real.clip(0, lengths_m)
        against = np.minimum((ways * cmath.rect(1.0, -self.pose.yaw_rad)).real, 0.0)
        leg = int((np.abs(here - gone_m) - 0.05 * against).argmin())
        self.aside_m = float(abs(here[leg] - gone_m[leg]))
        self.along_m = (first + leg) * PATH_STEP_M + float(gone_m[leg])

    def nearest_compartment(self) -> int:
        """Return the compartment close by whose view should be most like the present one."""
        first, last = np.searchsorted(self._route.along_m, (self.along_m - 0.6, self.along_m + 0.6))
        first = max(first - 1, 0)
        gaps = self._route.poses[first : last + 1] - np.array(self.pose, np.float32)
        turns_rad = (gaps[:, 2] + math.pi) % math.tau - math.pi
        costs = gaps[:, 0] ** 2 + gaps[:, 1] ** 2 + (_METRES_PER_RAD * turns_rad) ** 2
        return int(first + costs.argmin())
