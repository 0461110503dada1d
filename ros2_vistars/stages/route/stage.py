"""The route stage (mushroom body): it teaches or repeats as ordered, and otherwise does nothing."""

from dataclasses import replace

from ros2_vistars.core.contours.operators import weighted
from ros2_vistars.core.contours.settings import ContoursSettings, contour_map
from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.records import Cue, Intent, Order, SelfMotion, State, Status, Task, View
from ros2_vistars.core.route import Route
from ros2_vistars.stages.route.follower import Follower
from ros2_vistars.stages.route.frames import FrameFollower
from ros2_vistars.stages.route.retina import is_blind
from ros2_vistars.stages.route.settings import RouteSettings
from ros2_vistars.stages.route.teacher import Teacher

_NO_CUE = Cue()
_SETTING_OUT = Cue(Status(State.REPEATING, "looking for the route"))
_WAITING = Cue(Status(State.TEACHING, "waiting for a picture"))
FULL = Status(State.TEACHING, "the route is as long as one can be: stop, and teach the rest apart")


def _drawn(view: View, contours: tuple[str, float] | None) -> View:
    """Return the view that the mushroom body is shown. Events are contours already."""
    if contours is None or not view.is_brightness:
        return view
    return replace(view, image=weighted(view.image, contour_map(view.image, *contours)))


class RouteStage:
    """Turns views into a route, or a route and views into a cue."""

    def __init__(self, settings: RouteSettings, edges: ContoursSettings | None = None) -> None:
        self._contours = (edges.method, edges.faintest) if edges and edges.for_routes else None
        self._settings = settings
        self._serial: int | None = None
        self._epoch = 0
        self._teacher: Teacher | None = None
        self._follower: Follower | FrameFollower | None = None
        self._refusal: Cue | None = None

    def step(
        self,
        order: Order,
        view: View,
        motion: SelfMotion,
        around: Surroundings,
        before: Intent | None = None,
    ) -> Cue:
        """Return the cue for one view."""
        if order.serial != self._serial:
            self._start(order)
        jumped, self._epoch = view.epoch != self._epoch, view.epoch
        if order.task is Task.TEACH:
            return self._teach(_drawn(view, self._contours), motion, around, jumped)
        if order.task is Task.REPEAT and order.route:
            if before and before.detour and isinstance(self._follower, Follower):
                self._follower.allow_for_detour(before.rejoined_m)
            return self._refusal or self._repeat(
                order.route, _drawn(view, order.route.contours), jumped
            )
        return _NO_CUE

    def taught(self) -> Route:
        """Return what the latest teaching has learnt. It is kept until teaching starts again."""
        if self._teacher is None:
            raise RouteError("nothing was taught: no usable picture came")
        return replace(self._teacher.route(), contours=self._contours)

    def forget(self) -> None:
        """Drop what was taught."""
        self._teacher = None

    def _start(self, order: Order) -> None:
        """A repeat that is ordered again, with the very same record, keeps its place."""
        self._serial, self._refusal = order.serial, None
        if self._follower and self._follower.route is not order.route:
            self._follower = None
        if order.task is Task.TEACH:
            self.forget()

    def _teach(self, view: View, motion: SelfMotion, around: Surroundings, jumped: bool) -> Cue:
        teacher = self._teacher
        if teacher and teacher.by_frames and view.pose:  # odometry has only now begun
            teacher = None
        if teacher is None and not (view.pose and is_blind(view)):
            teacher = self._teacher = Teacher(self._settings, view, around.pose)
        if teacher is None:
            return _WAITING
        if teacher.is_full:
            return Cue(FULL, along_m=teacher.along_m)
        if jumped:
            teacher.resume(around.pose)
        usable = teacher.by_frames or (view.pose is not None and not is_blind(view))
        burst = teacher.see(view, motion, around.pose) if usable else None
        status = Status(State.TEACHING, f"{teacher.along_m:.1f} m so far")
        return Cue(status, along_m=teacher.along_m, spikes=burst)

    def _repeat(self, route: Route, view: View, jumped: bool) -> Cue:
        follower = self._follower
        try:
            if view.pose and (jumped or not isinstance(follower, Follower)):
                self._follower = Follower(self._settings, route, view)
                return _SETTING_OUT  # building it was work enough for one frame
            self._follower = follower = follower or FrameFollower(route, view)
            return follower.step(view)
        except RouteError as error:
            self._refusal = Cue(Status(State.FAULT, str(error)))
            return self._refusal
