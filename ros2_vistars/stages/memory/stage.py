"""The memory stage. Obstacles leave a 62 degree view well before the robot has passed them."""

import math

from ros2_vistars.core.obstacles import Mover, Segments, Surroundings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import SelfMotion, View
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.memory.floor import SeenFloor
from ros2_vistars.stages.memory.movers import MoverTracker
from ros2_vistars.stages.memory.points import Look, PointMemory
from ros2_vistars.stages.memory.settings import MemorySettings

_NOMINAL_STEP_S = 0.05
_REACH_HEIGHTS = 14.0  # farther off, a pixel of floor spans too much range
_RECEDING = 0.75  # the cosine from the line of sight
_STALL_S = 0.25
_ADVANCING_M_S = 0.05


class MemoryStage:
    """Keeps obstacles, movers and seen floor in odometry's frame."""

    def __init__(self, settings: MemorySettings, robot: RobotSettings) -> None:
        self._settings, self._robot = settings, robot
        self._last: View | None = None
        self._forget()

    def _forget(self) -> None:
        self._points = PointMemory()
        self._floor = SeenFloor(self._robot.radius_m, self._robot.half_width_m)
        self._movers = MoverTracker(self._settings.reach_m, self._settings.coast_s)
        self._pose: Pose | None = None
        self._travelled_m = self._stalled_s = 0.0

    def step(self, view: View, motion: SelfMotion, segments: Segments) -> Surroundings:
        """Add one view to what is known."""
        last, self._last = self._last or view, view
        if view.epoch != last.epoch or (view.pose and not last.pose and not last.fault):
            self._forget()
        step_s = min(max(view.stamp_s - last.stamp_s, 0.0), 1.0)
        before = self._pose or view.pose or Pose()
        pose = self._pose = view.pose or _reckoned(before, motion, step_s)
        moved_m = pose.distance_m(before.x_m, before.y_m)
        self._travelled_m += moved_m

        self._stalled_s = self._stalled_s + step_s if motion.stalled else 0.0
        stalled = self._stalled_s >= _STALL_S and view.speed_m_s > 0
        if stalled:
            self._points.bump(pose, self._robot.radius_m / 2, self._robot.half_width_m)

        scan = segments.scan
        camera = pose.then(Pose(scan.forward_m))
        movers = self._movers.see(segments.objects, camera, step_s)
        self._points.erase([mover for mover in movers if not _recedes(mover, camera)])
        look = self._look(view, motion, camera, step_s, moved_m)
        obstacles_m = self._points.see(scan, look)
        ahead_m, behind_m = self._floor.see(scan, pose, self._travelled_m, look.advancing)
        hidden_m = self._floor.unseen(self._points.behind(pose), self._travelled_m)
        return Surroundings(pose, obstacles_m, movers, ahead_m, behind_m, stalled, hidden_m)

    def _look(
        self, view: View, motion: SelfMotion, at: Pose, step_s: float, moved_m: float
    ) -> Look:
        camera, pitch_rad = view.camera, motion.mount.pitch_rad
        up_rad = math.atan((camera.cy - 16) / camera.focal_px) - pitch_rad
        down_rad = math.atan((camera.height - 16 - camera.cy) / camera.focal_px) + pitch_rad
        return Look(
            float(at.x_m),
            float(at.y_m),
            float(at.yaw_rad),
            lowest_slope=-0.85 * math.tan(min(down_rad, 1.4)),
            highest_slope=0.85 * math.tan(up_rad),
            height_m=motion.mount.height_m,
            advancing=bool(view.speed_m_s > _ADVANCING_M_S or view.pose is None),
            reach_m=min(self._settings.reach_m, _REACH_HEIGHTS * motion.mount.height_m),
            weight=min(step_s / _NOMINAL_STEP_S, 1.5),
            fickle=not view.is_brightness,
            faded=0.75 * moved_m / self._settings.fade_m,
        )


def _recedes(mover: Mover, camera: Pose) -> bool:
    """So seems a low, still thing with a far wall above it. Its points must stay."""
    away, velocity = (mover.x_m - camera.x_m, mover.y_m - camera.y_m), (mover.vx_m_s, mover.vy_m_s)
    outward = away[0] * velocity[0] + away[1] * velocity[1]
    return outward > _RECEDING * math.hypot(*away) * math.hypot(*velocity)


def _reckoned(pose: Pose, motion: SelfMotion, step_s: float) -> Pose:
    """With no odometry, advance the pose by the image's own motion."""
    if not motion.span_s:
        return pose
    to_body, share = motion.mount.rotation(), step_s / motion.span_s
    ahead_m, left_m, _ = (to_body @ motion.travel_m * share).tolist()
    return pose.then(Pose(ahead_m, left_m, float(to_body[2] @ motion.turn_rad) * share))
