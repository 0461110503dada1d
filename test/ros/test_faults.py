"""Frames that are late, few, resized or padded, a looping clock, a starved CPU, a second robot."""

import array
import signal
import time

import numpy as np
import pytest
from geometry_msgs.msg import Vector3Stamped
from ros.harness import PATIENT, Robot, until
from sensor_msgs.msg import Image

from ros2_vistars.core.robot import STOP


@pytest.fixture(scope="module")
def robot():
    with Robot() as robot:
        robot.stack = robot.start("run", *PATIENT)
        robot.headings = robot.listen(Vector3Stamped, "vistars/heading")
        robot.is_ready()
        yield robot


def test_it_arrives_on_half_the_frames_at_a_new_resolution(robot):
    goal_m = robot.world.truth.pose.to_world(0.5, 0.0)
    robot.send_goal(0.5)
    robot.moves()
    robot.camera, robot.size = "halved", (640, 480)
    robot.reaches("arrived")
    robot.stops()
    assert robot.world.truth.pose.distance_m(*goal_m) < 0.15
    robot.camera, robot.size = "sound", None


def test_two_robots_in_two_namespaces_keep_to_their_own_orders(robot):
    with Robot() as other:
        other.start("run", *PATIENT)
        other.is_ready()
        robot.drives()
        other.lasts(10)
        assert {*other.commands} <= {STOP} and other.status.startswith("idle")
        other.drives()
        assert robot.call("vistars/stop").success
        robot.falls_silent()
        other.moves()
        assert other.status.startswith("driving")


def test_it_arrives_on_a_tenth_of_a_core(robot):
    goal_m = robot.world.truth.pose.to_world(0.5, 0.0)
    robot.send_goal(0.5)
    robot.reaches("driving")
    for _ in range(300):
        for number, span_s in ((signal.SIGSTOP, 0.18), (signal.SIGCONT, 0.02)):
            robot.stack.child.send_signal(number)
            time.sleep(span_s)
        if robot.status.startswith("arrived"):
            break
    robot.stops()
    assert robot.status.startswith("arrived")
    assert robot.world.truth.pose.distance_m(*goal_m) < 0.15


# Each encoding's bytes for a grey image, and what follows its rows.
ENCODINGS = {
    "mono16": (lambda grey: grey.astype("<u2") * 257, 0),
    "bgra8": (lambda grey: np.dstack([grey] * 4), 0),
    "rgb8": (lambda grey: np.dstack([grey] * 3), 0),
    "yuv422": (lambda grey: np.dstack([np.full_like(grey, 128), grey]), 0),
    "nv21": (lambda grey: grey, 120),
    "bayer_rggb8": (lambda grey: grey, 3),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_it_sees_its_way_in_any_encoding_with_padded_rows(robot, monkeypatch, encoding):
    def pack(grey, header):
        pixels, spare_rows = ENCODINGS[encoding]
        rows = np.pad(pixels(grey).view(np.uint8).reshape(240, -1), ((0, spare_rows), (0, 24)))
        shape = {"height": 240, "width": 320, "step": rows.shape[1]}
        return Image(
            header=header, encoding=encoding, data=array.array("B", rows.tobytes()), **shape
        )

    monkeypatch.setattr(robot, "pack", pack)
    robot.drives()
    robot.lasts(12)
    robot.headings.clear()
    until(lambda: robot.headings and robot.headings[-1].vector.x > 0.99, "a heading")
    assert robot.status.startswith("driving")


def test_late_frames_stop_the_drive_until_they_catch_up(robot):
    robot.drives()
    robot.late_frames = 50  # past twice the patient timeout
    robot.reaches("fault", "late")
    robot.lasts(10)
    assert robot.command == STOP
    robot.late_frames = 0
    robot.reaches("driving")
    robot.moves()


def test_a_looping_clock_ends_the_drive_and_the_next_one_starts(robot):
    robot.drives()
    robot.offset_s -= 100
    robot.reaches("fault", "jumped")
    robot.stops()
    robot.drives()
