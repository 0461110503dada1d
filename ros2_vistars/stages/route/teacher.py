"""Teaching: a new route's path and compartments, and the graph with that route added."""

from dataclasses import replace

import numpy as np

from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import SelfMotion, View
from ros2_vistars.core.route import MOST_COMPARTMENTS, PATH_STEP_M, Burst, Route, RoutePath
from ros2_vistars.core.route_graph import Place, RouteGraph, Spot, checked_name
from ros2_vistars.stages.route.recorder import Recorder
from ros2_vistars.stages.route.settings import RouteSettings

FRAME_M = 0.1  # what one frame counts for on the distance clock, with no odometry

_MARK_APART = 0.25  # spacings; a place that is farther from the last compartment gets its own


class Teacher:
    """Learns one route. Stops cost nothing, and backing up unlearns what is backed over."""

    def __init__(self, settings: RouteSettings, base: RouteGraph, view: View, origin: Pose) -> None:
        self.base, self.by_frames = base, view.pose is None
        self._settings, self._origin, self._camera = settings, origin, view.camera
        self._recorder = Recorder(settings, base, view.camera)
        self._room = MOST_COMPARTMENTS - base.compartments
        self._path = [(0.0, 0.0)]
        self._places = list(base.places)
        self._kept_m = 0.0  # backing up does not unlearn the way to a marked place
        self._pose, self._view, self._due, self._duration_s = Pose(), view, 0.0, 0.0

    @property
    def along_m(self) -> float:
        """The length of the path so far."""
        return (len(self._path) - 1) * PATH_STEP_M + self._pose.distance_m(*self._path[-1])

    @property
    def spot(self) -> Spot:
        """Where the robot is on the new route."""
        return Spot(len(self.base.routes), self.along_m, self._pose)

    @property
    def odometry(self) -> Pose:
        """What odometry read there."""
        return self._origin.then(self._pose)

    @property
    def is_full(self) -> bool:
        """Whether the graph has reached its limit, and so learns no more."""
        return len(self._recorder.recorded) >= self._room

    def resume(self, pose: Pose) -> None:
        """Carry on from where the robot last was, though its odometry has jumped to this pose."""
        self._origin = pose.then(Pose().since(self._pose))

    def see(self, view: View, motion: SelfMotion, pose: Pose) -> Burst | None:
        """Take one view, and return its burst if it began a compartment."""
        self._duration_s += max(view.stamp_s - self._view.stamp_s, 0.0)
        self._view = view
        self._walk(pose.since(self._origin))
        self._due = self._recorder.see(view, motion, self._pose)
        return self._record() if self._due >= 1 or self.by_frames else None

    def mark(self, name: str) -> str:
        """Name the spot where the robot stands, and return the name as it is stored."""
        name = checked_name(name, tuple(self._places))
        self._places.append(Place(name, self.spot))
        self._kept_m = self.along_m
        self.learn_this_view()
        return name

    def learn_this_view(self) -> None:
        """Give the present view a compartment, unless it has one, since drives will end here."""
        if self._due > _MARK_APART and not self.is_full:
            self._record()

    def graph(self, behind_m: float = 0.0) -> RouteGraph:
        """Return the graph with the new route, less any compartments of its last `behind_m`."""
        length_m = self.along_m
        recorded = self._recorder.recorded
        if behind_m:
            recorded = [each for each in recorded if each.along_m < length_m - behind_m]
        if len(recorded) < 2:
            raise RouteError("the route is too short to keep: drive farther while teaching")
        outward = self._recorder.compartments(recorded)
        route = Route(
            self._camera,
            RoutePath(np.array([*self._path, self._pose[:2]], np.float32), self._pose.yaw_rad),
            replace(outward, along_m=np.minimum(outward.along_m, np.float32(length_m))),
            spacing_m=FRAME_M if self.by_frames else self._settings.spacing_m,
            by_frames=self.by_frames,
            duration_s=self._duration_s,
        )
        return replace(self.base, routes=(*self.base.routes, route), places=tuple(self._places))

    def _record(self) -> Burst:
        along_m = max([self.along_m, *(last.along_m for last in self._recorder.recorded[-1:])])
        self._due = 0.0
        return self._recorder.record(self._view, self._pose, along_m)

    def _walk(self, pose: Pose) -> None:
        backing, self._pose = pose.since(self._pose).x_m < 0, pose
        recorded = self._recorder.recorded
        while backing and self._has_backed_over_last_point():
            self._path.pop()
            while not self.by_frames and len(recorded) > 1 and recorded[-1].along_m > self.along_m:
                del recorded[-1]
        while (gap_m := pose.distance_m(*self._path[-1])) >= PATH_STEP_M:
            (x_m, y_m), share = self._path[-1], PATH_STEP_M / gap_m
            self._path.append((x_m + share * (pose.x_m - x_m), y_m + share * (pose.y_m - y_m)))

    def _has_backed_over_last_point(self) -> bool:
        is_free = (len(self._path) - 2) * PATH_STEP_M >= self._kept_m
        return is_free and self._pose.distance_m(*self._path[-2]) < PATH_STEP_M
