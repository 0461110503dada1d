"""Frames that are late, few or resized, and a clock that loops, on one robot of two."""

from collections import deque
from dataclasses import replace

import cv2
import pytest
from ros.harness import PATIENT, Robot

from ros2_vistars.core.robot import STOP


class Unruly(Robot):
    def __init__(self):
        self.late_frames, self.size, self._queue = 0, (320, 240), deque()
        super().__init__()

    def _show(self, frame):
        self._queue.append(replace(frame, image=cv2.resize(frame.image, self.size)))
        while len(self._queue) > self.late_frames:
            super()._show(self._queue.popleft())


@pytest.fixture(scope="module")
def robot():
    with Unruly() as robot:
        robot.start("run", *PATIENT)
        robot.is_ready()
        yield robot


def test_it_arrives_on_half_the_frames_at_a_new_resolution_and_moves_no_neighbour(robot):
    with Robot() as neighbour:
        neighbour.camera = "silent"
        goal_m = robot.world.truth.pose.to_world(0.5, 0.0)
        robot.send_goal(0.5)
        robot.moves()
        robot.camera, robot.size = "halved", (640, 480)
        robot.reaches("arrived")
        robot.stops()
        assert robot.world.truth.pose.distance_m(*goal_m) < 0.15
        assert not neighbour.commands and not neighbour.statuses
    robot.camera, robot.size = "sound", (320, 240)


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
