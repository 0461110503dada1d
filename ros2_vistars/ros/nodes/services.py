"""The user's goals, marks and services, and the requests of `vistars go` and `vistars mark`."""

import logging
from collections.abc import Callable
from functools import partial

from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ros2_vistars.core.errors import VistarsError
from ros2_vistars.core.guarding import Verb
from ros2_vistars.core.records import Order, State, Status, Task
from ros2_vistars.core.requests import CancelRequest, GoalRequest, MarkRequest, Progress
from ros2_vistars.core.results import Ending, Result
from ros2_vistars.io.pictures import read_pictures
from ros2_vistars.ros import codec, names
from ros2_vistars.ros.client import PROGRESS_QOS, REQUEST_QOS
from ros2_vistars.ros.inbox import Inbox, MatchedInbox
from ros2_vistars.ros.nodes.goals import to_goal
from ros2_vistars.ros.nodes.mission import MissionInterface

_LOG = logging.getLogger(__name__)
_TASKS = (Task.TEACH, Task.REPEAT, Task.WANDER, Task.SEEK)  # each has a service of its name


class Services:
    """Turns what users send into orders, in the order of its arrival."""

    def __init__(self, mission: MissionInterface) -> None:
        self._mission = mission
        self._goals = MatchedInbox(mission.side_node, (PoseStamped,), names.GOAL, depth=10)
        self._marks = MatchedInbox(mission.side_node, (String,), names.MARK, depth=10)
        self._requests = Inbox(mission.side_node, String, names.ORDERS, REQUEST_QOS)
        self._progress = mission.node.create_publisher(String, names.PROGRESS, PROGRESS_QOS)
        self._open_requests: dict[str, int] = {}  # each one's serial
        handlers: dict[str, Callable[[], str]] = {
            names.STOP: self._stop,
            names.PAUSE: self._pause,
            names.RESUME: self._resume,
            **{f"vistars/{task.value}": partial(self._start, task) for task in _TASKS},
        }
        for name, handler in handlers.items():
            mission.node.create_service(Trigger, name, partial(self._serve, name, handler))

    def take_goals(self) -> None:
        """Place each goal, and mark each place, that has arrived."""
        mission = self._mission
        for message in self._marks.take():
            self._mark(message.data)
        for message in self._goals.take():
            mission.go_to(to_goal(message))
        for request in codec.take_records(self._requests, GoalRequest, CancelRequest, MarkRequest):
            if isinstance(request, MarkRequest):
                self._finish(request, self._mark(str(request.name)))
            elif isinstance(request, CancelRequest):
                mission.cancel(self._open_requests.get(request.request_id, -1))
            elif (serial := mission.go_to(request.goal, partial(self._finish, request))) >= 0:
                self._open_requests[request.request_id] = serial

    def follow_up(self) -> None:
        """Follow the goals' publishers, and report progress. Call it a few times a second."""
        self._goals.match()
        self._marks.match()
        for request_id in self._open_requests:
            progress = Progress(request_id, self._mission.status, self._mission.remaining_m)
            self._progress.publish(codec.to_string(progress))

    def _mark(self, name: str) -> Result:
        try:
            ending, text = Ending.SUCCEEDED, self._mission.routes.mark(name)
        except VistarsError as error:
            ending, text = Ending.REFUSED, f"refused a mark, because {error}"
        _LOG.log(logging.WARNING if ending is Ending.REFUSED else logging.INFO, "%s", text)
        self._mission.remark(text)
        return Result(-1, ending, Status(State.IDLE, text))

    def _finish(self, request: GoalRequest | MarkRequest, result: Result) -> None:
        self._open_requests.pop(request.request_id, None)
        progress = Progress(request.request_id, result.status, ending=result.ending)
        self._progress.publish(codec.to_string(progress))

    def _serve(
        self, name: str, handler: Callable[[], str], _: Trigger.Request, response: Trigger.Response
    ) -> Trigger.Response:
        self._mission.catch_up()
        self.take_goals()  # they came first
        word = name.rpartition("/")[2]
        try:
            response.success, response.message = True, f"{word}: {handler()}"
        except VistarsError as error:
            response.success, response.message = False, f"{word}: {error}"
        return response

    def _stop(self) -> str:
        mission = self._mission
        mission.halt_wheels(Verb.STOP)
        self.take_goals()
        try:
            saved = mission.routes.save()
        except VistarsError as error:
            mission.stop(str(error))
            raise
        mission.stop(saved or "stopped")
        return saved or "accepted"

    def _pause(self) -> str:
        self._mission.halt_wheels(Verb.PAUSE)
        self.take_goals()
        self._mission.pause()
        return "accepted" if self._mission.executive.paused else "no drive is under way"

    def _resume(self) -> str:
        if not self._mission.resume():
            raise VistarsError("nothing is paused")
        return "accepted"

    def _start(self, task: Task) -> str:
        """Place a task's order. `repeat` and `seek` end teaching, and save the route first."""
        mission, routes, order, saved = self._mission, self._mission.routes, Order(task=task), ""
        if mission.status.state is State.STARTING:
            raise VistarsError(str(mission.status))
        try:
            if task is Task.SEEK:
                order = Order(task=task, pictures=read_pictures(mission.config.target.pictures))
            if task is Task.TEACH:
                routes.begin(mission.camera)
            elif task is Task.REPEAT:
                routes.load(mission.camera)
            elif task is Task.SEEK and routes.teaching:
                saved = routes.save()
        except VistarsError as error:
            if not routes.teaching:
                mission.stop(str(error))
            raise
        mission.place(order)
        return saved or "accepted"
