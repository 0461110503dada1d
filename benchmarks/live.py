"""The live stack, measured from outside: start-up, CPU, memory, latency, and how soon it stops.

Run it on a quiet machine: python benchmarks/live.py [--repeats N] [--sim-time]
"""

import argparse
import os
import signal
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2

from ros2_vistars.ros.private import go_private

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from ros.harness import Process, Robot, process_stat, until

RATE_HZ = 30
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


def cpu_s(pid: int) -> float:
    """Return a process's user and system time."""
    return sum(map(int, process_stat(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def peak_mb(pid: int) -> float:
    """Return a process's peak resident memory."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def dis_fast_ms(robot: Robot) -> float:
    """Return the peer's time for the flow of one of this robot's frames, on one thread."""
    cv2.setNumThreads(1)
    first = robot.frame.image
    robot.lasts(1)
    second, peer = robot.frame.image, cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    started_s = time.thread_time()
    for _ in range(100):
        peer.calc(first, second, None)
    return (time.thread_time() - started_s) * 10


def measure_running(words: list[str]) -> None:
    """Print the costs of a steady drive."""
    with Robot(rate_hz=RATE_HZ) as robot:
        started_s = time.monotonic()
        stack = robot.start(*words)
        robot.is_ready()
        print(f"warm start to idle: {time.monotonic() - started_s:.2f} s")
        robot.drives()
        pids = {"pipeline": stack.pid, "guard": stack.child_pid()}
        before = {name: cpu_s(pid) for name, pid in pids.items()}
        robot.latencies_s.clear()
        time.sleep(15)
        for name, pid in pids.items():
            share = (cpu_s(pid) - before[name]) / 15
            print(f"{name}: {share:.1%} of a core at {RATE_HZ} Hz, {peak_mb(pid):.0f} MB")
        median_ms, peer_ms = 1e3 * statistics.median(robot.latencies_s), dis_fast_ms(robot)
        print(f"image to cmd_vel: median {median_ms:.1f} ms, {median_ms / peer_ms:.1f} x DIS fast")


def stop_times_s(words: list[str], name: str, repeats: int) -> list[float]:
    """Return the times from one fault to the first zero on `cmd_vel`."""
    times_s: list[float] = []
    while len(times_s) < repeats:
        with Robot(rate_hz=RATE_HZ) as robot:
            stack = robot.start(*words)
            robot.is_ready()
            for _ in range(1 if name in FATAL else repeats):
                robot.drives()
                robot.lasts(RATE_HZ)
                robot.moves()
                zeros, started_s = len(robot.zeros_s), time.monotonic()
                FAULTS[name](robot, stack)
                until(lambda: len(robot.zeros_s) > zeros, name)  # noqa: B023
                times_s.append(robot.zeros_s[zeros] - started_s)
                robot.camera, robot.odometry, robot.clock = "sound", "sound", "running"
                stack.child.send_signal(signal.SIGCONT)
    return times_s


def main() -> None:
    """Run every measurement."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="of each fault")
    parser.add_argument("--sim-time", action="store_true", help="follow /clock")
    args = parser.parse_args()
    words = ["run", *["--sim-time"] * args.sim_time]
    go_private()
    with Robot() as robot:  # compiles the kernels, if they are not cached
        robot.start(*words)
        robot.is_ready()
    measure_running(words)
    for name in FAULTS if args.repeats else ():
        if args.sim_time or name != "clock paused":
            times_s = stop_times_s(words, name, args.repeats)
            print(
                f"{name}: zero after {statistics.median(times_s):.3f} s, {max(times_s):.3f} at most"
            )


if __name__ == "__main__":
    main()
