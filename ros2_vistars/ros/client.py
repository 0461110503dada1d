"""Giving a running stack goals from Python. It needs no `nav2_msgs`."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rclpy.duration import Duration
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ros2_vistars.core.errors import SetupError, VistarsError
from ros2_vistars.core.records import State
from ros2_vistars.core.requests import CancelRequest, Goal, GoalRequest, MarkRequest, Progress
from ros2_vistars.ros import codec, names
from ros2_vistars.ros.inbox import Inbox, qos
from ros2_vistars.ros.session import DISCOVERY_S, Session, open_session

REQUEST_QOS = qos(20)
PROGRESS_QOS = qos(50, latched=True)  # so that a client hears an ending from before it was found

OnProgress = Callable[[Progress], None]

_TICK_S = 0.05  # between checks for an answer or a signal
_SILENCE_S = 10.0  # the stack reports five times a second
_CANCEL_S = 2.0  # the longest wait for the stack to acknowledge a cancel
_PASSING_FAULT_S = DISCOVERY_S + 1.0  # a fault may only mean that a sensor has not been found yet
_FAULTY = (State.FAULT.value, State.BLIND.value)


class Client:
    """Sends one goal at a time, and waits for that goal's own result."""

    def __init__(self, session: Session, patience_s: float = 30.0) -> None:
        """A goal waits for up to `patience_s` for a stack that is absent or starting."""
        self._session, self._patience_s = session, patience_s
        node = session.node(f"vistars_client_{secrets.token_hex(4)}", with_services=False)
        self._node = node
        self._requests = node.create_publisher(String, names.ORDERS, REQUEST_QOS)
        self._progress = Inbox(node, String, names.PROGRESS, PROGRESS_QOS)
        self._statuses = Inbox(node, String, names.STATUS, qos(latched=True))
        self._status = ""

    def go(
        self,
        x_m: float,
        y_m: float,
        yaw_rad: float | None = None,
        frame: str = "odom",
        on_progress: OnProgress | None = None,
    ) -> Progress:
        """Drive to a goal, and return how that ended. Ctrl-C cancels the drive."""
        self._await_stack()
        request = GoalRequest(secrets.token_hex(8), Goal(frame, x_m, y_m, yaw_rad))
        self._requests.publish(codec.to_string(request))
        try:
            return self._follow(request.request_id, on_progress)
        except BaseException:
            self._requests.publish(codec.to_string(CancelRequest(request.request_id)))
            self._requests.wait_for_all_acked(Duration(seconds=_CANCEL_S))
            raise

    def visit(self, place: str, on_progress: OnProgress | None = None) -> Progress:
        """Drive along the routes to a place, and end facing as the robot did when it was marked."""
        return self.go(0.0, 0.0, 0.0, place, on_progress)

    def mark(self, name: str) -> Progress:
        """Name the spot where the robot stands. The result's reason says what was done."""
        self._await_stack()
        request = MarkRequest(secrets.token_hex(8), name)
        self._requests.publish(codec.to_string(request))
        return self._follow(request.request_id, None)

    def call(self, service: str) -> str:
        """Call `teach`, `stop` or another of the stack's services, and return its answer."""
        self._await_stack(0.0 if service in ("stop", "pause") else _PASSING_FAULT_S)
        client = self._node.create_client(Trigger, f"vistars/{service}")
        answer, until_s = None, time.monotonic() + self._patience_s
        while not (answer and answer.done()):
            if time.monotonic() > until_s:
                raise SetupError(f"{client.srv_name} does not answer: check its name")
            if answer is None and client.service_is_ready():
                answer = client.call_async(Trigger.Request())
            self._wait()
        self._node.destroy_client(client)
        if not answer.result().success:
            raise VistarsError(answer.result().message)
        return str(answer.result().message)

    def _await_stack(self, fault_s: float = _PASSING_FAULT_S) -> None:
        """Wait until the stack has started, and for up to `fault_s` until a fault has cleared.

        While its sensors come up one by one, a stack can show a fault and then `starting` again.
        """
        until_s = time.monotonic() + self._patience_s
        started_s = time.monotonic()
        while True:
            self._wait()
            self._status = next((message.data for message in self._statuses.take()), self._status)
            state, now_s = self._status.partition(":")[0], time.monotonic()
            if state in ("", State.STARTING.value) or not self._requests.get_subscription_count():
                if now_s > until_s:
                    raise SetupError(self._why_not_ready())
                started_s = now_s
            elif state not in _FAULTY or now_s - started_s >= fault_s:
                return

    def _why_not_ready(self) -> str:
        if self._status.startswith(State.STARTING.value):
            return f"the stack is still {self._status}"
        return (
            f"nothing publishes {self._statuses.name}: start `vistars run`, "
            "in this namespace and ROS_DOMAIN_ID"
        )

    def _follow(self, request_id: str, on_progress: OnProgress | None) -> Progress:
        heard_s = time.monotonic()
        while time.monotonic() - heard_s < _SILENCE_S:
            self._wait()
            for progress in codec.take_records(self._progress, Progress):
                if progress.request_id != request_id:
                    continue
                if progress.ending:
                    return Progress(*progress)
                heard_s = time.monotonic()
                if on_progress:
                    on_progress(progress)
        raise SetupError("the stack has stopped answering: see its log, and check the link")

    def _wait(self) -> None:
        self._session.wait((self._progress,), _TICK_S)
        if not self._session.alive:
            raise KeyboardInterrupt


@contextmanager
def connect(ros_args: Sequence[str] = (), patience_s: float = 30.0) -> Iterator[Client]:
    """Yield a client. `ros_args` may give a namespace: `["--ros-args", "-r", "__ns:=/tb1"]`."""
    with open_session(ros_args) as session:
        yield Client(session, patience_s)
