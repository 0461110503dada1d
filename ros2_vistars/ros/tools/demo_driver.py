"""A real `vistars run` and its guard, reached over DDS, as the driver of a simulated world."""

import os
import subprocess
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ros2_vistars.config import Config
from ros2_vistars.core.errors import SetupError
from ros2_vistars.core.records import Events, Order, Sensed, State, Status, Task
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.pipeline import PARTS, WIRING, Step
from ros2_vistars.ros import names
from ros2_vistars.ros.children import end_process, vistars
from ros2_vistars.ros.convert import to_header, to_quaternion
from ros2_vistars.ros.inbox import Inbox, qos
from ros2_vistars.ros.nodes.exchange import RecordInboxes
from ros2_vistars.ros.nodes.step_buffer import StepBuffer
from ros2_vistars.ros.session import Session, open_session
from ros2_vistars.ros.tools.private import go_private
from ros2_vistars.ros.tools.robot_port import CmdVelSubscriber, SensorPublisher
from ros2_vistars.sim.world import World

# The world waits for each answer, so a busy machine is no fault.
_LOCKSTEP = {"guard.timeout_s": 5.0, "mission.resume_within_s": 60.0}
_RECORDS = tuple(wire.gives for wire in WIRING)
_COMPILE_S = 1800.0  # the longest wait for a first start, even on a slow computer
_ANSWER_S = 30.0  # and for any later answer
_NO_ANSWER = "the nodes do not answer: their last status, above, says why"


class RosDriver:
    """Publishes each step's sensors, and returns what the guard then puts on `cmd_vel`."""

    last: Step

    def __init__(
        self, session: Session, stack: "subprocess.Popen[bytes]", config: Config, sensor: str
    ) -> None:
        self._session, self._stack, self._robot = session, stack, config.robot
        self._node = node = session.node("vistars_demo")
        self._sensors, self._wheels = SensorPublisher(node, sensor), CmdVelSubscriber(node)
        self._goals = node.create_publisher(PoseStamped, names.GOAL, qos())
        self._marks = node.create_publisher(String, names.MARK, qos())
        self._statuses = Inbox(node, String, names.STATUS, qos(latched=True))
        self._records = RecordInboxes(node)
        self._records.want(set(_RECORDS))
        self._steps = StepBuffer()
        self._status = ""
        self._serial = 0

    def settle(self, world: World) -> None:
        """Show the nodes a still robot until they are idle."""
        self._wait(lambda: self._sensors.watched, _COMPILE_S)
        deadline_s = time.monotonic() + _ANSWER_S
        while time.monotonic() < deadline_s:
            answered = self._exchange(world.step(STOP), Order(), patience_s=0.5)
            idle = self._wait(lambda: self._status.startswith(State.IDLE.value), 0.1)
            if answered and idle and self._goals.get_subscription_count():
                return
        raise SetupError(_NO_ANSWER)

    def step(self, sensed: Sensed, order: Order) -> tuple[Command, Status]:
        """Return the command on `cmd_vel` after this frame, and the mission's status."""
        is_new, self._serial = order.serial != self._serial, order.serial
        if is_new and order.task not in (Task.GOAL, Task.VISIT):
            self.call(f"vistars/{order.task.value}")
        elif is_new:
            goal = PoseStamped(header=to_header(0.0, order.place or "odom"))
            goal.pose.position.x, goal.pose.position.y = map(float, order.goal_m)
            goal.pose.orientation.w = 0.0  # no heading
            if order.yaw_rad is not None:
                goal.pose.orientation = to_quaternion(order.yaw_rad)
            self._goals.publish(goal)
            if order.place:  # or this frame could still be answered with the last `arrived`
                self._hear(State.DRIVING.value)
        if not self._exchange(sensed, order, _ANSWER_S):
            raise SetupError(_NO_ANSWER)
        if request := self.last.steering.request:
            passed_on = self._robot.within_wheel_limit(request)
            self._wait(lambda: self._wheels.command() == passed_on, 2.0)
        self.last = replace(self.last, command=self._wheels.command())
        return self.last.command, self.last.intent.status

    def call(self, service: str) -> str:
        """Call one of the stack's services, and return its answer."""
        client = self._node.create_client(Trigger, service)
        self._wait(client.service_is_ready, _ANSWER_S)
        answer = client.call_async(Trigger.Request())

        def answered() -> bool:
            self._session.wait()
            return bool(answer.done())

        if not self._wait(answered, _ANSWER_S):
            raise SetupError(_NO_ANSWER)
        if not answer.result().success:
            raise SetupError(answer.result().message)
        return str(answer.result().message)

    def mark(self, name: str) -> None:
        """Name the spot where the robot stands."""
        self._wait(lambda: bool(self._marks.get_subscription_count()), _ANSWER_S)
        self._marks.publish(String(data=name))
        self._hear(f"marked {name}")

    def _hear(self, words: str) -> None:
        if not self._wait(lambda: words in self._status, _ANSWER_S):
            raise SetupError(_NO_ANSWER)

    def _exchange(self, sensed: Sensed, order: Order, patience_s: float) -> bool:
        # A live window ends at its last event, and a still camera's may come early.
        early_s = sensed.frame.span_s / 2 if isinstance(sensed.frame, Events) else 1e-6

        def answered() -> bool:
            claimed = self._steps.claim("driver", _RECORDS)
            if claimed is None or abs(claimed.key.stamp_s - sensed.frame.stamp_s) > early_s:
                return False
            self.last = Step(sensed=sensed, order=order, **claimed.records)
            return True

        self._sensors.publish(sensed)
        return self._wait(answered, patience_s)

    def _wait(self, done: Callable[[], bool], patience_s: float) -> bool:
        deadline_s = time.monotonic() + patience_s
        inboxes = [self._statuses, self._wheels.inbox, *self._records.inboxes.values()]
        while not done():
            if not self._session.alive:
                raise KeyboardInterrupt
            if self._stack.poll() is not None:
                raise SetupError(f"`vistars run` ended with status {self._stack.returncode}")
            if time.monotonic() >= deadline_s:
                return False
            self._session.wait(inboxes, 0.05)
            self._wheels.command()
            for message in self._statuses.take():
                self._status = message.data
            for delivery in self._records.take():
                self._steps.put(*delivery)
        return True


@contextmanager
def ros_driver(
    config: Config, sensor: str = "frames", kernels: Collection[str] = PARTS
) -> Iterator[RosDriver]:
    """Start the nodes on a graph of their own, with these parts' kernels, and end them after."""
    go_private()
    space = f"/demo_{os.getpid()}"
    ros_args = ["--ros-args", "-r", f"__ns:={space}", "-r", f"{names.CLOCK}:={space}/clock"]
    command = [
        *vistars("run", config.updated(_LOCKSTEP)),
        *("--kernels", *kernels),
        "--sim-time",
        "--sensor",
        sensor,
        *ros_args,
    ]
    with open_session(ros_args) as session:
        stack = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
        try:
            yield RosDriver(session, stack, config, sensor)
        finally:
            end_process(stack)
