"""The live stack, measured from outside: start-up, CPU, memory, latency, and how soon it stops.

Run it on a quiet machine: python benchmarks/live.py JOB [--count N]
"""

import argparse
import math
import os
import random
import signal
import statistics
import sys
import termios
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from geometry_msgs.msg import Vector3

from ros2_vistars.compiling.ahead import compile_parts
from ros2_vistars.config import Config
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import STOP
from ros2_vistars.pipeline import PARTS
from ros2_vistars.ros.tools.private import go_private
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import make_scene

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from ros.harness import EXTENDED, PATIENT, Process, Robot, process_stat, until
from ros.message_packages import provide
from ros.mixes import moves_when_halted, wrong_results

SEED, RATE_HZ = 3000, 30
SIZES = ((160, 120), (320, 240), (640, 480), (1280, 960))
Fault = Callable[[Robot, Process], None]


def _set(part: str, fault: str) -> Fault:
    return lambda robot, _: setattr(robot, part, fault)


def _signal(number: int, guard: bool = False) -> Fault:
    return lambda _, stack: os.kill(stack.child_pid() if guard else stack.pid, number)


FAULTS = {
    "camera silent": _set("camera", "silent"),
    "camera black": _set("camera", "black"),
    "camera frozen": _set("camera", "frozen"),
    "odometry silent": _set("odometry", "silent"),
    "odometry NaN": _set("odometry", "nan"),
    "clock paused": _set("clock", "paused"),
    "pipeline hung": _signal(signal.SIGSTOP),
    "pipeline killed": _signal(signal.SIGKILL),
    "SIGINT": _signal(signal.SIGINT),
    "SIGTERM": _signal(signal.SIGTERM),
    "guard killed": _signal(signal.SIGKILL, guard=True),
}
FATAL = ("pipeline killed", "SIGINT", "SIGTERM")


@contextmanager
def wandering(
    seed: int, compressed: bool = False, terminal: int | None = None
) -> Iterator[tuple[Robot, Process, float]]:
    """Yield a flawed robot that wanders in clutter, its stack, and the time it took to be idle."""
    rig = Rig.draw(seed, rate_hz=RATE_HZ)
    mount = [f"--set={name}={value}" for name, value in rig.told(Config()).overrides().items()]
    world = BuiltinWorld(make_scene("wander", seed), rig)
    with Robot(rate_hz=RATE_HZ, compressed=compressed, world=world) as robot:
        started_s = time.monotonic()
        stack = robot.start("run", "--sim-time", *mount, terminal=terminal)
        robot.is_ready()
        start_s = time.monotonic() - started_s
        set_off(robot)
        yield robot, stack, start_s


def set_off(robot: Robot) -> None:
    """Wait for any fault to clear, order the robot to wander, and wait until it does."""
    robot.call("vistars/stop")
    robot.is_ready()
    robot.call("vistars/wander")
    robot.reaches("driving")
    robot.moves()


def cpu_s(pid: int) -> float:
    """Return a process's user and system time."""
    return sum(map(int, process_stat(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def resident_mb(pid: int) -> float:
    """Return a process's resident memory."""
    return int(process_stat(pid)[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def dis_fast_s(robot: Robot) -> float:
    """Return the peer's time for the flow of one of this robot's frames, on one thread."""
    cv2.setNumThreads(1)
    peer, images = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST), []
    for _ in range(2):
        robot.lasts(1)
        images.append(cv2.resize(robot.frame.image, robot.size))
    started_s = time.thread_time()
    for _ in range(50):
        peer.calc(*images, None)
    return (time.thread_time() - started_s) / 50


def watch(robot: Robot, stack: Process, span_s: float) -> str:
    """Return what the two processes use over a span."""
    pids = {"pipeline": stack.pid, "guard": stack.child_pid()}
    before = {name: cpu_s(pid) for name, pid in pids.items()}
    robot.latencies_s.clear()
    time.sleep(span_s)
    return "; ".join(
        f"{name} {(cpu_s(pid) - before[name]) / span_s:.1%} of a core, {resident_mb(pid):.0f} MB"
        for name, pid in pids.items()
    )


def costs(seconds: int = 10) -> None:
    """Print the costs of a steady drive, for each size of frame, raw and as JPEG."""
    for compressed in (False, True):
        with wandering(SEED, compressed) as (robot, stack, start_s):
            print(f"warm start to idle: {start_s:.2f} s")
            for robot.size in SIZES:
                robot.lasts(RATE_HZ)
                used = watch(robot, stack, seconds)
                ratio = statistics.median(robot.latencies_s) / dis_fast_s(robot)
                kind = "{}x{} {}".format(*robot.size, "JPEG" if compressed else "mono8")
                print(f"{kind}: {used}; image to cmd_vel {ratio:.2f} x DIS fast", flush=True)


def first_start() -> None:
    """Print the time to `idle` with nothing compiled."""
    with TemporaryDirectory() as empty, Robot() as robot:
        os.environ["NUMBA_CACHE_DIR"], started_s = empty, time.monotonic()
        robot.start("run", *PATIENT)
        robot.is_ready()
        print(f"first start to idle: {time.monotonic() - started_s:.0f} s")


def soak(minutes: int = 20) -> None:
    """Print the costs of one long drive, minute by minute."""
    with wandering(SEED) as (robot, stack, _):
        for minute in range(1, minutes + 1):
            used = watch(robot, stack, 60)
            print(f"minute {minute}: {used}; {robot.status}; contact: {robot.touched}", flush=True)


def stop_s(robot: Robot, stack: Process, name: str, hold_s: float) -> float:
    """Hold a fault, and return the time to its first zero."""
    robot.moves()
    zeros, started_s = len(robot.zeros_s), time.monotonic()
    FAULTS[name](robot, stack)
    until(lambda: len(robot.zeros_s) > zeros, name)
    time.sleep(hold_s)
    if robot.command != STOP and name != "guard killed":
        sys.exit(f"the robot drove on during this fault: {name}")
    robot.camera, robot.odometry, robot.clock = "sound", "sound", "running"
    stack.child.send_signal(signal.SIGCONT)
    return robot.zeros_s[zeros] - started_s


def faults(count: int = 40) -> None:
    """Print how soon the robot stops for random faults at random moments, and any contacts."""
    rng, times_s, contacts = random.Random(SEED), defaultdict(list), 0
    names = rng.sample(list(FAULTS) * -(-count // len(FAULTS)), count)
    while names:
        with wandering(SEED + len(names)) as (robot, stack, _):
            while names:
                time.sleep(rng.uniform(1.0, 4.0))
                name = names.pop()
                times_s[name].append(stop_s(robot, stack, name, rng.uniform(0.3, 1.5)))
                contacts, robot.touched = contacts + robot.touched, False
                if name in FATAL:
                    break
                set_off(robot)
    for name, each_s in sorted(times_s.items()):
        print(f"{name}: {len(each_s)} times, zero after at most {max(each_s):.3f} s")
    print(f"contacts: {contacts}")


def stalled(count: int = 5) -> None:
    """Print how soon the robot stops when its guard is killed while the terminal is stalled."""
    (_, terminal), times_s = os.openpty(), []
    with wandering(SEED, terminal=terminal) as (robot, stack, _):
        termios.tcflow(terminal, termios.TCOOFF)  # as Ctrl-S does
        for _ in range(count):
            times_s.append(stop_s(robot, stack, "guard killed", 2.0))
            set_off(robot)
        termios.tcflow(terminal, termios.TCOON)
    print(f"{count} times, zero after at most {max(times_s):.3f} s")


def mixes(count: int = 200) -> None:
    """Print how many random mixes of orders moved the robot after a stop or a pause."""
    with Robot() as robot:
        robot.start("run", *PATIENT)
        robot.is_ready()
        moved = [seed for seed in range(7000, 7000 + count) if moves_when_halted(robot, seed)]
    print(f"{len(moved)} of {count} mixes moved the robot after the answer {moved or ''}")


def goals(count: int = 200) -> None:
    """Print how many goals of `navigate_to_pose` got a wrong result."""
    os.environ.update(provide("nav2_msgs"))
    with Robot() as robot:
        robot.start("run", *PATIENT)
        robot.is_ready()
        wrong = wrong_results(robot, 7000, count)
    print(f"{len(wrong)} of {count} goals got a wrong result {wrong or ''}")


def poses(count: int = 20) -> None:
    """Print the worst final error, in the goal's own frame, over random goals with a heading."""
    rng, errors = random.Random(7000), []
    with Robot() as robot:
        robot.start("run", *PATIENT)
        robot.is_ready()
        for _ in range(count):
            step = Pose(rng.uniform(0.1, 0.5), rng.uniform(-0.3, 0.3), rng.uniform(-3.1, 3.1))
            goal = robot.world.truth.odometry.then(step)
            robot.send_goal(goal.x_m, goal.y_m, "odom", goal.yaw_rad)
            robot.reaches("driving")
            robot.reaches("arrived")
            robot.falls_silent()
            errors.append(robot.world.truth.odometry.since(goal))
    worst_m = max(math.hypot(error.x_m, error.y_m) for error in errors)
    worst_deg = max(abs(math.degrees(error.yaw_rad)) for error in errors)
    print(f"{count} goals ended within {worst_m:.3f} m and {worst_deg:.1f} degrees")


def timer(seconds: int = 10) -> None:
    """Print how often a user's own 30 Hz timer and subscription are served during a drive."""
    with Robot(rate_hz=RATE_HZ) as robot:
        counts = robot.listen(Vector3, "counts")
        robot.start(program=EXTENDED)
        robot.is_ready()
        set_off(robot)
        before, frames = counts[-1], robot.frames
        time.sleep(seconds)
        ticks, messages = counts[-1].x - before.x, counts[-1].y - before.y
        print(
            f"timer: {ticks / seconds:.1f} Hz; {messages:.0f} of {robot.frames - frames} messages"
        )


def main() -> None:
    """Run one measurement."""
    jobs = {
        job.__name__: job
        for job in (costs, first_start, faults, stalled, soak, mixes, goals, poses, timer)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument(
        "--count", type=int, help="seconds for each cost, minutes of soak, or trials"
    )
    args = parser.parse_args()
    go_private()
    compile_parts([*PARTS, "simulator"])
    jobs[args.job](*filter(None, [args.count]))


if __name__ == "__main__":
    main()
