"""A Burger seen from outside: plain rclpy, the public topics, and faults to switch on."""

import array
import itertools
import math
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from dataclasses import replace
from pathlib import Path

import cv2
import rclpy
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from ros.action_client import LockedActionClient
from ros.twists import to_command, to_twist
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import STOP
from ros2_vistars.ros.convert import to_header, to_image, to_pose_message, to_time
from ros2_vistars.ros.inbox import qos
from ros2_vistars.ros.tools.robot_port import info_message, odometry_message
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import make_scene

VISTARS = (sys.executable, "-m", "ros2_vistars")
# Tests claim no timings. These keep a busy machine from looking like a fault.
PATIENT = ("--set", "guard.timeout_s=1", "--set", "mission.resume_within_s=60")
COMPILE_S = 240
_SERIAL = itertools.count()

EXTENDED = (sys.executable, str(Path(__file__).with_name("extended.py")))


def until(condition, what="the condition", patience_s=40):
    deadline_s = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, f"gave up on {what() if callable(what) else what}"
        time.sleep(0.005)
    return result


def process_stat(pid):
    """Return the fields of /proc/PID/stat from the state on, which is Z once it has gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return ["Z", ""]


def running(pid):
    return process_stat(pid)[0] != "Z"


def child_of(pid):
    for stat in Path("/proc").glob("[0-9]*/stat"):
        state, parent = process_stat(stat.parent.name)[:2]
        if parent == str(pid) and state != "Z":
            return int(stat.parent.name)
    return None


class Process:
    """A child in a session of its own, with its output kept."""

    def __init__(self, *words, terminal=None):
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.child = subprocess.Popen(
            words, stdout=terminal or self._log, stderr=subprocess.STDOUT, start_new_session=True
        )
        self.pid = self.child.pid

    @property
    def output(self):
        self._log.seek(0)
        return self._log.read()

    def child_pid(self):
        """Return the pid of this process's child, if it has one now: for `run`, the guard."""
        return child_of(self.pid)

    def end(self, number=signal.SIGTERM):
        self.child.send_signal(signal.SIGCONT)
        self.child.send_signal(number)
        try:
            return self.child.wait(40)
        except subprocess.TimeoutExpired:
            os.killpg(self.pid, signal.SIGKILL)
            raise


class Robot:
    """A simulated Burger, by default on an open floor, in real time and a namespace of its own."""

    def __init__(
        self,
        stamped=True,
        base=True,
        reliable=True,
        compressed=False,
        rate_hz=20,
        space=None,
        world=None,
        remaps=None,
    ):
        self.space = space or f"/test_{os.getpid()}_{next(_SERIAL)}"
        self.camera = "sound"  # or silent, black, frozen, stuck, damaged, uncalibrated, halved
        self.odometry = "sound"  # or silent, nan, moved
        self.clock = "running"
        self.offset_s = 1000.0  # of the stamps
        self.pace = 1.0  # against real time
        self.late_frames, self.size, self._queue = 0, None, deque()
        self.commands, self.statuses = [], []
        self.command, self.frames, self.touched = STOP, 0, False
        self.zeros_s, self.latencies_s, self._shown_s = [], [], 0.0  # for benchmarks/live.py
        self._children, self.frame, self._clients, self._teleop = [], None, {}, None
        self._rate_hz, self._compressed, self._stamped = rate_hz, compressed, stamped
        scene = replace(make_scene("textured", 0), solids=())
        rig = Rig(flaws=replace(Rig().flaws, odometry_start=scene.start._replace(yaw_rad=3.0)))
        self.world = world or BuiltinWorld(scene, replace(rig, rate_hz=rate_hz))
        self.world.step(STOP)

        self._context = rclpy.Context()
        rules = [word for pair in (remaps or {}).items() for word in ("-r", ":=".join(pair))]
        rclpy.init(
            args=["--ros-args", *rules],
            context=self._context,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = node = rclpy.create_node("robot", namespace=self.space, context=self._context)
        sensor = qos(5, reliable)
        kind, topic = (CompressedImage, "/compressed") if compressed else (Image, "")
        self._image = node.create_publisher(kind, f"camera/image_raw{topic}", sensor)
        self._info = node.create_publisher(CameraInfo, "camera/camera_info", sensor)
        self._odometry = node.create_publisher(Odometry, "odom", sensor)
        self._clock = node.create_publisher(Clock, "/clock", 1)
        self._goals = node.create_publisher(PoseStamped, "goal_pose", sensor)
        node.create_subscription(
            String, "vistars/status", lambda m: self.statuses.append(m.data), qos(50, latched=True)
        )
        if base:
            self.start_base()
        self._closing = False
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(node)
        self._threads = [threading.Thread(target=job) for job in (self._spin, self._sense)]
        for thread in self._threads:
            thread.start()

    def start_base(self):
        kind = TwistStamped if self._stamped else Twist
        self.node.create_subscription(kind, "cmd_vel", self._obey, 100)

    def start(self, *words, ros=(), program=VISTARS, terminal=None):
        words = (*program, *words, "--ros-args", "-r", f"__ns:={self.space}", *ros)
        self._children.append(Process(*words, terminal=terminal))
        return self._children[-1]

    def close(self):
        for process in self._children:
            process.end()
        self._closing = True
        for thread in self._threads:
            thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def status(self):
        return self.statuses[-1] if self.statuses else ""

    def reaches(self, state, words="", patience_s=40):
        """Wait for a status that is newer than this call."""
        seen = len(self.statuses)
        until(
            lambda: any(s.startswith(state) and words in s for s in self.statuses[seen:]),
            lambda: f"{state} {words!r} at {self.status!r}: {[c.output for c in self._children]}",
            patience_s,
        )

    def is_ready(self):
        self.reaches("idle", patience_s=COMPILE_S)

    def moves(self):
        until(lambda: self.command != STOP, lambda: f"moving, at {self.status!r}")

    def stops(self):
        until(lambda: self.command == STOP, lambda: f"stopping, at {self.status!r}")

    def lasts(self, frames):
        goal = self.frames + frames
        until(lambda: self.frames >= goal, "frames")

    def falls_silent(self):
        """Wait until `cmd_vel` has been quiet for ten frames, after a zero."""

        def quiet():
            count = len(self.commands)
            self.lasts(10)
            return len(self.commands) == count and self.command == STOP

        until(quiet, "silence")

    def send_goal(self, x_m, y_m=0.0, frame="base_link", yaw_rad=0.0):
        until(self._goals.get_subscription_count, "a subscriber to goal_pose")
        self._goals.publish(self.pose(x_m, y_m, frame, yaw_rad))

    def pose(self, x_m, y_m=0.0, frame="base_link", yaw_rad=0.0):
        return PoseStamped(
            header=to_header(0, frame), pose=to_pose_message(Pose(x_m, y_m, yaw_rad))
        )

    def act(self, name, kind, on_feedback=None, **fields):
        """Send an action's goal, and return its handle."""
        if name not in self._clients:
            self._clients[name] = LockedActionClient(self.node, kind, name)
        until(self._clients[name].server_is_ready, name)
        answer = self._clients[name].send_goal_async(kind.Goal(**fields), on_feedback)
        until(answer.done, f"an answer from {name}")
        return answer.result()

    def drives(self):
        self.send_goal(10)
        self.reaches("driving")
        self.moves()

    def call(self, name, kind=Trigger, **fields):
        future = self.client(name, kind).call_async(kind.Request(**fields))
        until(future.done, f"an answer from {name}")
        return future.result()

    def client(self, name, kind=Trigger):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        until(self._clients[name].service_is_ready, name)
        return self._clients[name]

    def teleop(self, command):
        """Send one command, as a person's key does."""
        self._teleop = self._teleop or self.node.create_publisher(Twist, "cmd_vel_teleop", 10)
        until(self._teleop.get_subscription_count, "a subscriber to cmd_vel_teleop")
        self._teleop.publish(to_twist(command))

    def listen(self, kind, topic):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, 10)
        return heard

    def pack(self, image, header):
        return to_image(image, "mono8", header)

    def _obey(self, message):
        now_s, self.command = time.monotonic(), to_command(message)
        self.commands.append(self.command)
        if self.command == STOP:
            self.zeros_s.append(now_s)
        else:
            self.latencies_s.append(now_s - self._shown_s)

    def _spin(self):
        while not self._closing:
            self._executor.spin_once(0.05)

    def _sense(self):
        due_s = time.monotonic()
        while not self._closing:
            sensed = self.world.step(self.command)
            self.touched |= self.world.truth.contact
            due_s = max(due_s + 1 / self._rate_hz / self.pace, time.monotonic())
            time.sleep(max(0.0, due_s - time.monotonic()))
            if self.clock == "running":
                self._clock.publish(Clock(clock=to_time(sensed.frame.stamp_s + self.offset_s)))
            for reading in sensed.odometry if self.odometry != "silent" else ():
                stamp_s = reading.stamp_s + self.offset_s
                message = odometry_message(reading._replace(stamp_s=stamp_s))
                message.twist.twist.angular.z = 126.0  # as a Burger's does, now and then
                if self.odometry == "nan":
                    message.pose.pose.position.x = math.nan
                if self.odometry == "moved":
                    message.pose.pose.position.x += 3.0
                self._odometry.publish(message)
            self._queue.append(sensed.frame)
            while len(self._queue) > self.late_frames:
                self._show(self._queue.popleft())
            self.frames += 1

    def _show(self, frame):
        fault = self.camera
        if fault == "silent" or (fault == "halved" and self.frames % 2):
            return
        if fault == "frozen":
            frame = replace(frame, image=self.frame.image)
        self.frame = frame = self.frame if fault == "stuck" else frame
        image = frame.image * 0 if fault == "black" else frame.image
        image = cv2.resize(image, self.size) if self.size else image
        header = to_header(frame.stamp_s + self.offset_s, "camera")
        self._info.publish(info_message(None if fault == "uncalibrated" else frame.lens, header))
        if self._compressed:
            data = array.array("B", cv2.imencode(".jpg", image)[1].tobytes())
            message = CompressedImage(header=header, format="jpeg", data=data)
        else:
            message = self.pack(image, header)
        if fault == "damaged":
            message.data = array.array("B")
        self._shown_s = time.monotonic()
        self._image.publish(message)
