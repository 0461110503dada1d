"""The robot's host, in a network namespace of its own, which makes a laptop's and a cable to it."""

import os
import subprocess
import time
from contextlib import contextmanager

from ros.harness import PATIENT, VISTARS, Process, Robot, until


@contextmanager
def laptop():
    """Yield the words that run a command on the other host."""
    host = Process("unshare", "-n", "sleep", "900")
    try:
        until(lambda: os.readlink(f"/proc/{host.pid}/ns/net") != os.readlink("/proc/self/ns/net"))
        there = ("nsenter", "-t", str(host.pid), "-n")
        ip("link add cable type veth peer name cable netns", host.pid)
        for number, where in enumerate([(), there], 1):
            ip("link set lo up", where=where)
            ip(f"address add 192.0.2.{number}/30 dev cable", where=where)
            ip("link set cable up", where=where)
            ip("route add 224.0.0.0/4 dev cable", where=where)
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"  # which is just the cable
        os.environ.pop("ROS_LOCALHOST_ONLY", None)
        yield there
    finally:
        host.end()


def ip(words, *more, where=()):
    subprocess.run([*where, "ip", *words.split(), *map(str, more)], check=True)


def main():
    with laptop() as there, Robot(compressed=True) as robot:
        robot.offset_s = time.time() + 10  # the robot's clock is 10 s ahead of the laptop's
        robot.start("guard", *PATIENT)
        robot.start("run", "--nodes", "stages", *PATIENT, program=(*there, *VISTARS))
        robot.is_ready()
        robot.drives()
        ip("link set cable down", where=there)
        robot.falls_silent()
        ip("link set cable up", where=there)
        ip("route add 224.0.0.0/4 dev cable", where=there)
        robot.moves()
        print("stopped on a cut link, and drove on")


if __name__ == "__main__":
    main()
