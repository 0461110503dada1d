"""A `RouteStore` that is in another process, because the route node runs alone."""

import secrets
from typing import Any

from rclpy.node import Node
from std_msgs.msg import UInt8MultiArray

from ros2_vistars.core.camera import Camera
from ros2_vistars.core.errors import RouteError, VistarsError
from ros2_vistars.ros import codec, names
from ros2_vistars.ros.inbox import Inbox, qos
from ros2_vistars.ros.nodes.exchange import to_bytes
from ros2_vistars.ros.nodes.route_store import RouteStore
from ros2_vistars.ros.session import Session

_CALLS = f"{names.RECORDS}/route_calls"
_ANSWERS = f"{names.RECORDS}/route_answers"
_METHODS = ("begin", "save", "load", "find", "mark")
_ANSWER_S = 20.0  # writing a long route to an SD card takes seconds
_NO_ANSWER = "the route node does not answer: check that it runs (--nodes), and the link"


class RouteStoreServer:
    """Beside the route stage, it carries out the mission node's calls."""

    def __init__(self, node: Node, store: RouteStore) -> None:
        self._store = store
        self.calls = Inbox(node, UInt8MultiArray, _CALLS, qos(10))
        self._answers = node.create_publisher(UInt8MultiArray, _ANSWERS, qos(10))

    def serve(self) -> None:
        """Answer the calls that have arrived."""
        methods = {name: getattr(self._store, name) for name in _METHODS}
        for message in self.calls.take():
            number, name, arguments = codec.decode(message.data)
            try:
                value, problem = methods[name](*arguments), ""
            except VistarsError as error:
                value, problem = None, str(error)
            self._answers.publish(to_bytes((number, value, problem, self._store.teaching)))


class RemoteRouteStore:
    """Beside the mission stage, it has a `RouteStore`'s methods."""

    def __init__(self, session: Session) -> None:
        self._session = session
        node = session.side_node("vistars_route_link")
        self._calls = node.create_publisher(UInt8MultiArray, _CALLS, qos(10))
        self._answers = Inbox(node, UInt8MultiArray, _ANSWERS, qos(10))
        self._unsaved = False  # a stop must not wait for the route node unless it has to
        self.teaching = False

    def begin(self, camera: Camera | None = None) -> None:
        """Start teaching."""
        self._call("begin", camera)
        self._unsaved = True

    def save(self) -> str:
        """End any teaching, write the route, and say what was done."""
        self.teaching = False
        saved = str(self._call("save")) if self._unsaved else ""
        self._unsaved = False
        return saved

    def load(self, camera: Camera | None) -> None:
        """Make ready for an order to repeat."""
        self._call("load", camera)

    def find(self, name: str) -> str:
        """Make ready to visit a place, and return its stored name, or "" if there is no file."""
        return str(self._call("find", name))

    def mark(self, name: str) -> str:
        """Name the spot where the robot stands, and say what was done."""
        return str(self._call("mark", name))

    def _call(self, name: str, *arguments: Any) -> Any:
        if not self._calls.get_subscription_count():
            raise RouteError(_NO_ANSWER)
        number, answers = secrets.randbits(48), {}

        def answered() -> bool:
            for message in self._answers.take():
                answered_number, *answer = codec.decode(message.data)
                answers[answered_number] = answer
            return number in answers

        self._calls.publish(to_bytes((number, name, arguments)))
        self._session.wait_aside(answered, _ANSWER_S)
        if not answered():
            raise RouteError(_NO_ANSWER)
        value, problem, self.teaching = answers[number]
        if problem:
            raise RouteError(problem)
        return value
