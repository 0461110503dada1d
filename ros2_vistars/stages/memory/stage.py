"""The memory stage. Obstacles leave a 62 degree view well before the robot has passed them."""

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.looming import Looming
from ros2_vistars.core.obstacles import Occupancy, Segments, Surroundings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import SelfMotion, View
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.memory.grid import Obstacles, OccupancyGrid
from ros2_vistars.stages.memory.hidden import HiddenSpace
from ros2_vistars.stages.memory.movers import MoverTracker
from ros2_vistars.stages.memory.rays import Look, Rays
from ros2_vistars.stages.memory.settings import MemorySettings

_REACH_HEIGHTS = 11.0  # farther off, a pixel of floor spans too much range
_ADVANCE_HEIGHTS = 0.1  # flow over less travel than this gives no range
_NOWHERE = np.empty((0, 2), np.float32)
_SATURATED_FEET = 4  # this many of the nearest ranges cannot be told from anything nearer
_STALL_S = 0.25  # the wheels must turn in vain for this long to count as a bump
_BRAKED_M_S = 0.02  # time to contact that allows less than this has found what the grid missed
_BRAKED_RADII = 1.4  # about this far ahead of the axle, in radii of the robot
_SLOWED = 0.6  # braking below this share of top speed is a surprise if the path was thought clear
_CLOSE_RADII = 2.8  # the path counts as clear if nothing is known this far ahead of the axle
_BRISK = 0.3  # of top speed; a slower robot has had time to see what is too near to range
_NEW_BODY = 0.005  # memory restarts if this share more of the view turns out to be the robot
_SETTING_OFF_RADII = 2.0  # but only within this much travel of the start
_MAP_PERIOD_S = 1.0  # between copies of the whole grid, which only people look at
_NEARBY = (96, 2)  # the side and the spacing, in cells, of the part that the search reads
_FADES = 2.0  # over `memory.fade_m`, log-odds decay through this many factors of e
_LONGEST_STEP_S = 1.0  # a longer gap between frames counts as this long


class MemoryStage:
    """Keeps one occupancy grid, and the tracks of movers, in the frame of the corrected pose."""

    def __init__(
        self, settings: MemorySettings, robot: RobotSettings, slowest_mover_m_s: float
    ) -> None:
        self._settings, self._robot, self._slowest_m_s = settings, robot, slowest_mover_m_s
        self._last: View | None = None

    def _start_afresh(self, pose: Pose) -> None:
        self._pose, self._grid = pose, OccupancyGrid(self._robot, pose)
        self._tracker = MoverTracker(self._settings.coast_s, self._slowest_m_s)
        self._obstacles = Obstacles(_NOWHERE, np.empty(0, np.float32), _NOWHERE)
        self._too_near_m = _NOWHERE  # what the latest look saw below the floor in view
        self._hidden, self._behind_m, self._roofed_m = HiddenSpace(), _NOWHERE, _NOWHERE
        self._nearby: Occupancy | None = None
        self._time_s = self._mapped_s = self._stalled_s = 0.0
        self._travelled_m = self._faded_at_m = self._body_share = 0.0

    def step(
        self, view: View, motion: SelfMotion, segments: Segments, looming: Looming
    ) -> Surroundings:
        """Add one view to what is known."""
        last, self._last = self._last, view
        if not last or view.epoch != last.epoch or (view.pose and not (last.pose or last.fault)):
            self._start_afresh(motion.pose or Pose())
        step_s = min(max(view.stamp_s - (last or view).stamp_s, 0.0), _LONGEST_STEP_S)
        pose = motion.pose or _reckoned(self._pose, motion, step_s)
        self._travelled_m += pose.distance_m(self._pose.x_m, self._pose.y_m)
        self._pose, self._time_s = pose, self._time_s + step_s
        self._grid.follow(pose)
        self._tracker.advance(step_s)

        self._stalled_s = self._stalled_s + step_s if motion.stalled else 0.0
        stalled = self._stalled_s >= _STALL_S and view.speed_m_s > 0
        known_m, top_m_s = self._obstacles.centres_m, self._robot.wheel_limit_m_s
        is_brisk = view.speed_m_s > _BRISK * top_m_s
        startled = looming.speed_limit_m_s < _SLOWED * top_m_s and not self._in_path(known_m)
        braked = startled or looming.speed_limit_m_s < _BRAKED_M_S
        if stalled or braked:
            ahead_m = self._robot.radius_m * (0.5 if stalled else _BRAKED_RADII)
            self._grid.bump(pose, ahead_m, self._time_s)
        if segments.observation:
            self._observe(segments, motion)
            if is_brisk and self._in_path(self._too_near_m):
                startled |= not self._in_path(known_m)
        if startled:
            self._hidden.doubt(pose, _BRAKED_RADII * self._robot.radius_m, self._travelled_m)
        if segments.observation or stalled or braked:
            faded = _FADES * (self._travelled_m - self._faded_at_m) / self._settings.fade_m
            self._obstacles = self._grid.obstacles(min(faded, 1.0), self._time_s)
            if len(self._roofed_m):
                doubtful_m = np.concatenate([self._obstacles.doubtful_m, self._roofed_m])
                self._obstacles = self._obstacles._replace(doubtful_m=doubtful_m)
            self._faded_at_m, self._nearby = self._travelled_m, self._grid.occupancy(*_NEARBY)

        occupancy = None
        if self._time_s >= self._mapped_s:
            occupancy, self._mapped_s = self._grid.occupancy(), self._time_s + _MAP_PERIOD_S
        (obstacles_m, checked_ago_s, doubtful_m), movers = self._obstacles, self._tracker.movers()
        ahead_m, behind_m = self._grid.track_m(pose, self._travelled_m)
        return Surroundings(
            pose,
            obstacles_m,
            movers,
            ahead_m,
            behind_m,
            stalled,
            self._too_near_m,
            checked_ago_s,
            doubtful_m,
            occupancy,
            self._nearby,
            self._behind_m,
            startled,
        )

    def _in_path(self, points_m: Floats) -> bool:
        """Say if any of the points (n, 2) is close ahead of the robot."""
        if not len(points_m):
            return False
        ahead_m, left_m = self._pose.to_body(*points_m.T)
        is_close = (ahead_m > 0) & (ahead_m < _CLOSE_RADII * self._robot.radius_m)
        return bool((is_close & (np.abs(left_m) < self._robot.half_width_m)).any())

    def _observe(self, segments: Segments, motion: SelfMotion) -> None:
        assert segments.observation is not None
        setting_off = self._travelled_m < _SETTING_OFF_RADII * self._robot.radius_m
        if setting_off and segments.observation.body_share > self._body_share + _NEW_BODY:
            self._grid, self._hidden = OccupancyGrid(self._robot, self._pose), HiddenSpace()
            self._body_share = segments.observation.body_share
        height_m, scan = motion.mount.height_m, segments.scan
        camera = self._pose.then(Pose(segments.scan.forward_m))
        reach_m = min(self._settings.reach_m, _REACH_HEIGHTS * height_m)
        advances = bool(abs(motion.travel_m[2]) > _ADVANCE_HEIGHTS * height_m)
        x_m, y_m, yaw_rad = map(float, camera)
        look = Look(x_m, y_m, yaw_rad, self._time_s, self._travelled_m, reach_m, advances)
        self._too_near_m, rays = _NOWHERE, Rays.of(scan, segments.observation)
        if (too_near := self._grid.add(rays, segments.observation.since_s, look)).any():
            range_m = scan.free_m[too_near]
            # What is put at the nearest ranges that were tested may be nearer still.
            range_m[range_m < rays.range_m[_SATURATED_FEET]] /= 2
            points = range_m * np.exp(1j * (yaw_rad + scan.bearing_rad[too_near]))
            points_m = np.column_stack([x_m + points.real, y_m + points.imag])
            self._too_near_m = points_m.astype(np.float32)
        self._behind_m, self._roofed_m = self._hidden.add(rays, look)
        self._tracker.see(segments.objects, camera, segments.observation.since_s)
        for mover in self._tracker.movers():
            self._grid.erase(mover)


def _reckoned(pose: Pose, motion: SelfMotion, step_s: float) -> Pose:
    """With no odometry, advance the pose by the image's own motion."""
    if not motion.span_s:
        return pose
    to_body, share = motion.mount.rotation(), step_s / motion.span_s
    ahead_m, left_m, _ = (to_body @ motion.travel_m * share).tolist()
    return pose.then(Pose(ahead_m, left_m, float(to_body[2] @ motion.turn_rad) * share))
