"""The route stage (mushroom body): it teaches, or leads the robot along routes, as ordered.

Under any other order it only keeps track of the robot on the order's routes, if it has any.
"""

from dataclasses import replace

from ros2_vistars.core.contours.operators import weighted
from ros2_vistars.core.contours.settings import ContoursSettings, contour_map
from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.mushroom import MushroomSettings
from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Cue, Intent, Order, SelfMotion, State, Status, Task, View
from ros2_vistars.core.route_graph import END, HOME, Place, RouteGraph, Spot, checked_name
from ros2_vistars.models.mushroom_body.circuit import draw_wiring
from ros2_vistars.stages.route.frames import FrameReader
from ros2_vistars.stages.route.guide import Guide
from ros2_vistars.stages.route.joiner import Joiner
from ros2_vistars.stages.route.localiser import SURE, Localiser
from ros2_vistars.stages.route.retina import field_of, is_blind
from ros2_vistars.stages.route.settings import RouteSettings
from ros2_vistars.stages.route.teacher import Teacher

_ROUTE_TASKS = (Task.TEACH, Task.REPEAT, Task.VISIT)
_NO_CUE = Cue()
_NO_GRAPH = Cue(Status(State.FAULT, "there is no route to follow: teach one first"))
_WAITING = Cue(Status(State.TEACHING, "waiting for a picture"))
FULL = Status(State.TEACHING, "the route is as long as one can be: stop, and teach the rest apart")


class RouteStage:
    """Turns views into routes, or routes and views into a cue.

    `graph` is the one that was opened, or that an order brought, with all that has been taught,
    marked or learnt since. An order that brings it again carries on from what the stage knows.
    """

    def __init__(
        self,
        settings: RouteSettings,
        edges: ContoursSettings | None = None,
        mushroom: MushroomSettings | None = None,
    ) -> None:
        self._settings, self._mushroom = settings, mushroom or MushroomSettings()
        self._contours = (edges.method, edges.faintest) if edges and edges.for_routes else None
        self.graph: RouteGraph | None = None
        self._given: RouteGraph | None = None
        self._serial: int | None = None
        self._epoch = 0
        self._is_teaching = False
        self._teacher: Teacher | None = None
        self._joiner: Joiner | None = None
        self._localiser: Localiser | None = None
        self._guide: Guide | None = None
        self._reader: FrameReader | None = None
        self._refusal: Cue | None = None
        self._known_spot: tuple[Spot, Pose] | None = None  # where teaching ended, and odometry then
        self._early_marks: list[str] = []  # that came before the first picture of a teaching
        self._has_arrived = False
        self.is_driving = False  # under any order, so that slow work on the file can wait

    def step(
        self,
        order: Order,
        view: View,
        motion: SelfMotion,
        around: Surroundings,
        before: Intent | None = None,
    ) -> Cue:
        """Return the cue for one view."""
        state = before.status.state if before else State.IDLE
        self.is_driving = state.moves
        if self._guide and state is State.ARRIVED and not self._has_arrived:
            self._arrive(self._guide.learnt())
        if order.serial != self._serial:
            self._start(order)
        pose = motion.pose if view.pose and motion.pose else around.pose
        if view.epoch != self._epoch:
            self._epoch, self._localiser, self._guide, self._reader = view.epoch, None, None, None
            if self._teacher and self._joiner:
                self._teacher.resume(pose)
                self._joiner.localiser = None
        is_driven = order.task in (Task.REPEAT, Task.VISIT)
        if self._refusal or not (self._is_teaching or self.graph):
            return self._refusal or (_NO_GRAPH if is_driven else _NO_CUE)
        view = _drawn(view, self.graph.contours if self.graph else self._contours)
        try:
            if self._is_teaching:
                return self._teach(view, motion, pose)
            if is_driven:
                return self._follow(order, view, motion, pose, before)
            if view.pose:
                self._localise(view).step(view, pose)
        except RouteError as error:
            is_fault = is_driven or self._is_teaching
            self._refusal = Cue(Status(State.FAULT, str(error))) if is_fault else _NO_CUE
        return self._refusal or _NO_CUE

    @property
    def spot(self) -> Spot | None:
        """Where the robot is on `graph`, if that is known for sure."""
        localiser = self._localiser
        return (
            localiser.held.spot
            if localiser and localiser.held and localiser.probability > SURE
            else None
        )

    def open(self, graph: RouteGraph | None) -> None:
        """Start afresh with these routes, or with none, for orders that bring no graph."""
        self.graph, self._given, self._known_spot = graph, None, None
        self._localiser = self._guide = self._reader = self._refusal = None

    def begin_teaching(self) -> None:
        """Begin a new route, to be added to `graph`. An order to teach does this too."""
        self._teacher, self._joiner, self._early_marks, self._is_teaching = None, None, [], True

    def taught(self) -> RouteGraph:
        """Return the graph with the route that was taught last, which is kept until the next."""
        if self._joiner is None:
            raise RouteError("nothing was taught: no usable picture came")
        return self._joiner.graph()

    def finish_teaching(self) -> RouteGraph:
        """End the teaching and return `graph`, which now holds the new route."""
        self._is_teaching = False
        graph, teacher = self.taught(), self._teacher
        assert teacher is not None
        self.graph, self._localiser = graph, None
        self._known_spot = None if teacher.by_frames else (teacher.spot, teacher.odometry)
        return graph

    def mark(self, name: str) -> str:
        """Name the spot where the robot stands, and return the name as it is stored."""
        if self._is_teaching and self._teacher:
            return self._teacher.mark(name)
        early = tuple(Place(each, Spot(0, 0.0, Pose())) for each in self._early_marks)
        name = checked_name(name, (*(self.graph.places if self.graph else ()), *early))
        if self._is_teaching:
            self._early_marks.append(name)
            return name
        if self.graph is None or self.spot is None:
            raise RouteError(
                f"no known route reaches {name}: drive a little way along one, or teach one to here"
            )
        self.graph = self.graph.with_place(name, self.spot)
        return name

    def _arrive(self, learnt: RouteGraph) -> None:
        """Keep what the journey has taught, and any place that was marked on the way."""
        assert self.graph is not None
        self._has_arrived = True
        if learnt.routes is not self.graph.routes:
            self.graph = replace(self.graph, routes=learnt.routes)

    def _start(self, order: Order) -> None:
        self._serial, self._refusal, self._guide = order.serial, None, None
        self._has_arrived = False
        is_new = order.route is not None and order.route not in (self._given, self.graph)
        if is_new or (self._given and not order.route and order.task in _ROUTE_TASKS):
            self.open(order.route)
            self._given, self._is_teaching = order.route, False
        if order.task is not Task.TEACH and not order.teaching:
            self._is_teaching = False
        elif not self._is_teaching:
            self.begin_teaching()
        if self._localiser:
            self._localiser.release()

    def _localise(self, view: View) -> Localiser:
        assert self.graph is not None
        if self._localiser is None:
            self._localiser = Localiser(self.graph, view)
            if self._known_spot:
                self._localiser.place(*self._known_spot)
                self._known_spot = None
        elif self._localiser.atlas.graph is not self.graph and not self._guide:
            self._localiser.adopt(self.graph, view)
        return self._localiser

    def _teach(self, view: View, motion: SelfMotion, pose: Pose) -> Cue:
        teacher, joiner = self._teacher, self._joiner
        if teacher and teacher.by_frames and view.pose:  # odometry has only now begun
            teacher = None
        if teacher is None or joiner is None:
            if view.pose and is_blind(view):
                return _WAITING
            teacher, joiner = self._teacher, self._joiner = self._begin_route(view, pose)
        if teacher.is_full:
            return Cue(FULL, along_m=teacher.along_m)
        usable = teacher.by_frames or (view.pose is not None and not is_blind(view))
        burst = teacher.see(view, motion, pose) if usable else None
        if usable and not teacher.by_frames:
            joiner.step(view, pose)
        apart = "" if joiner.is_joined else ", and not yet joined to a known route"
        status = Status(State.TEACHING, f"{teacher.along_m:.1f} m so far{apart}")
        return Cue(status, along_m=teacher.along_m, spikes=burst)

    def _begin_route(self, view: View, pose: Pose) -> tuple[Teacher, Joiner]:
        localiser = self._localise(view) if self.graph else None
        if localiser and localiser.probability < SURE:
            localiser.expect([localiser.atlas.graph.spots[name] for name in (END, HOME)])
        base = self.graph or RouteGraph(
            field_of(view.camera),
            self._mushroom,
            draw_wiring(self._mushroom),
            routes=(),
            contours=self._contours,
        )
        self._localiser = None  # the joiner's will soon hold a route that `graph` does not
        teacher = Teacher(self._settings, base, view, pose)
        while self._early_marks:
            teacher.mark(self._early_marks.pop(0))
        return teacher, Joiner(teacher, localiser)

    def _follow(
        self, order: Order, view: View, motion: SelfMotion, pose: Pose, before: Intent | None
    ) -> Cue:
        localiser = self._localise(view)
        if view.pose is None and self._guide is None:
            self._reader = self._reader or FrameReader(localiser)
            return self._reader.step(view)
        if self._guide is None:
            self._guide, self._reader = Guide(self._settings, localiser, order, view), None
            before = None
        return self._guide.step(view, motion, pose, before)


def _drawn(view: View, contours: tuple[str, float] | None) -> View:
    """Return the view that the mushroom body is shown. Events are contours already."""
    if contours is None or not view.is_brightness:
        return view
    return replace(view, image=weighted(view.image, contour_map(view.image, *contours)))
