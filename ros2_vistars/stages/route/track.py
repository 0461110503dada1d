"""One hypothesis of where the robot is: a pose on a route, which a look at the view corrects."""

import math
import statistics
from typing import NamedTuple

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.route import PATH_STEP_M, Burst, RoutePath
from ros2_vistars.core.route_graph import Junction, Spot
from ros2_vistars.models.mushroom_body import Response
from ros2_vistars.models.mushroom_body.circuit import SKYLINE
from ros2_vistars.stages.route import evidence
from ros2_vistars.stages.route.atlas import NEAR_M, Atlas
from ros2_vistars.stages.route.fix import find_tilt, locate
from ros2_vistars.stages.route.pose_filter import PoseFilter
from ros2_vistars.stages.route.retina import raised

# The distance clock ticks once in this much travel or turning, and a track looks at each tick.
TICK_M = 0.05
TICK_RAD = 0.12  # a turn that counts as one tick of the distance clock
STANDING_LOOKS = 8  # each scans a staggered grid, so a later one may yet find the taught view

_TICKS_PER_VIEW = 5.0  # views this far apart are independent evidence
_PEAK_SIGMA = Pose(0.02, 0.02, 0.02)  # of the peak that a fine scan finds
_TILTS_KEPT = 25  # recent measurements of the camera's tilt


class Look(NamedTuple):
    """What one view showed a track."""

    compartment: int
    eye: Pose  # the camera, as seen from the compartment's viewpoint
    burst: Burst
    response: Response
    nats: float  # for the track, as if the view were independent of earlier ones
    is_fix: bool  # it corrected the pose


def ticks_of(step: Pose) -> float:
    """Return how far a step of odometry advances the distance clock."""
    return math.hypot(step.x_m / TICK_M, step.yaw_rad / TICK_RAD)


def progress(
    path: RoutePath, pose: Pose, along_m: float, aside_m: float, onwards: bool
) -> tuple[float, float]:
    """Return the distance along and the distance from a path, given what they just were.

    Only points close by count, so that a crossing or a loop's end is no short cut. A robot that
    drives `onwards` along the path is looked for ahead, and on the leg that it faces along.
    """
    ahead = 12 + round(4 * min(aside_m, 0.6) / PATH_STEP_M)
    at = int(along_m / PATH_STEP_M)
    first, last = max(at - (4 if onwards else ahead), 0), min(at + ahead, len(path.points_m) - 1)
    x_m, y_m, yaw_rad = map(float, pose)
    return _nearest_leg(path.points_m, min(first, last - 1), last, x_m, y_m, yaw_rad, onwards)


class Track:
    """A pose filter on one route, with the network's memory of the bursts that it has seen."""

    def __init__(self, atlas: Atlas, spot: Spot, sigma: Pose) -> None:
        self.atlas, self.route, self.along_m = atlas, spot.route, spot.along_m
        self.aside_m = 0.0  # from the path
        self.filter = PoseFilter(spot.pose, sigma, atlas.graph.routes[spot.route].by_frames)
        self.is_led = False  # a journey sets `along_m`, and the track leaves it alone
        self.ticks = math.inf  # of the distance clock, since the last look
        self.last: Look | None = None
        self.standing_looks = 0  # that are still due
        self.tilt_rows = 0.0  # that the camera has gained since teaching
        self._tilts: list[float] = []
        self._axons = atlas.new_axons()
        self._looks = 0
        self._standing_nats = 0.0
        self.advance(Pose())
        self.compartment = atlas.nearest(self.spot)
        self.start_afresh()

    @property
    def pose(self) -> Pose:
        """The robot's pose in the route's frame."""
        return self.filter.pose

    @property
    def spot(self) -> Spot:
        """The robot's pose, with its route and its distance along it."""
        return Spot(self.route, self.along_m, self.filter.pose)

    @property
    def faces_taught_view(self) -> bool:
        """Whether the present view overlaps enough with that of `compartment` for a look."""
        x_m, y_m, yaw_rad = self.atlas.table.poses[self.compartment].tolist()
        turn_rad = abs(wrap(self.pose.yaw_rad - yaw_rad))
        is_near = self.pose.distance_m(x_m, y_m) < NEAR_M
        return is_near and turn_rad < self.atlas.graph.field.half_width_rad

    def start_afresh(self) -> None:
        """Look at once, and count the view as new evidence even if the robot has not moved."""
        self.ticks, self.standing_looks = math.inf, STANDING_LOOKS

    def advance(self, step: Pose) -> None:
        """Follow one step of odometry."""
        self.ticks += ticks_of(step)
        self.filter.predict(step, is_taught=self.ticks < 2)
        if not self.is_led:
            path = self.atlas.graph.routes[self.route].path
            self.along_m, self.aside_m = progress(
                path, self.pose, self.along_m, self.aside_m, False
            )

    def cross(self, junction: Junction) -> None:
        """Move to the other side of a junction."""
        self.route, self.along_m, _ = junction.there
        self.filter.pose = junction.across(self.pose)
        self.filter.is_rough = self.atlas.graph.routes[self.route].by_frames
        sigma_m = junction.sigma_m
        self.filter.widen(Pose(sigma_m, sigma_m, junction.sigma_rad))
        self.ticks = max(self.ticks, 1.0)

    def look(self, contrast: Floats, is_known: bool) -> float:
        """Correct the pose by one view, and return the evidence that it adds, in nats."""
        atlas, index = self.atlas, self.compartment
        taught, usual = atlas.compartment(index), atlas.usual(index)
        eye = self.pose.then(Pose(atlas.camera.mount.forward_m)).since(atlas.viewpoint(index))
        tilt_rows = find_tilt(atlas.scanner, contrast, taught, eye)
        tilts = [*self._tilts[1 - _TILTS_KEPT :], tilt_rows] if tilt_rows else self._tilts
        contrast = raised(contrast, statistics.median(tilts or [0.0]))
        fix = locate(atlas.scanner, contrast, taught, eye, self.filter.covariance, self._looks)
        ticks, self.ticks, self._looks = self.ticks, 0.0, self._looks + 1
        gone_m = min(ticks, _TICKS_PER_VIEW) * TICK_M
        if self.last and atlas.graph.mushroom.order:
            self._axons.remember(self.last.burst, gone_m)
        burst = atlas.cells.fire(atlas.scanner.as_taught(contrast, taught, fix.likeliest))
        response = self._axons.respond(burst, atlas.synapses(index))
        nats, is_fix = (
            evidence.look_evidence(response, usual, is_known),
            evidence.is_credible(response, usual),
        )
        self.last = Look(index, fix.likeliest, burst, response, nats, is_fix)
        if evidence.lobe_evidence(response, usual)[SKYLINE] > 0 and tilts:
            self._tilts, self.tilt_rows = tilts, statistics.median(tilts)
        if fix.is_coarse and evidence.is_decisive(response, usual):
            self.filter.measure(fix.likeliest.since(eye), _PEAK_SIGMA)
        elif is_fix:
            self.filter.correct(fix.mean, fix.spread)
        elif nats < 0:
            self.filter.distrust(gone_m)
        overlap = 1 - min(abs(fix.likeliest.yaw_rad) / (2 * atlas.graph.field.half_width_rad), 1.0)
        return self._news(nats * overlap if nats < 0 else nats, ticks)

    def _news(self, nats: float, ticks: float) -> float:
        """Discount a look by how much of its view has been counted already."""
        if ticks < 1:  # the same view again: only the best of its scans counts
            self.standing_looks -= 1
            news = max(nats - self._standing_nats, 0.0)
            self._standing_nats += news
            return news
        self.standing_looks = (STANDING_LOOKS - 1) * math.isinf(ticks)
        self._standing_nats = nats
        return nats * min(ticks / _TICKS_PER_VIEW, 1.0)


@kernel
def _nearest_leg(
    points_m: Floats, first: int, last: int, x: float, y: float, yaw: float, onwards: bool
) -> tuple[float, float]:
    along_m, aside_m, least = 0.0, 0.0, math.inf
    for i in range(first, last):
        leg = complex(points_m[i + 1, 0] - points_m[i, 0], points_m[i + 1, 1] - points_m[i, 1])
        back = leg.conjugate() / (abs(leg) + 1e-9)
        here = complex(x - points_m[i, 0], y - points_m[i, 1]) * (back if abs(leg) else 1)
        gone_m = min(max(here.real, 0.0), abs(leg))
        against = min((back * complex(math.cos(yaw), math.sin(yaw))).real, 0.0)
        cost = abs(here - gone_m) - 0.05 * against * onwards
        if cost < least:
            along_m, aside_m, least = i * PATH_STEP_M + gone_m, abs(here - gone_m), cost
    return along_m, aside_m
