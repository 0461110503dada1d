import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_vistars.core.faults import Fault, FaultKind
from ros2_vistars.core.obstacles import Surroundings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Order, State, Status, Task, View
from ros2_vistars.core.results import Ending
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.mission.navigator import Navigator
from ros2_vistars.stages.mission.search import Searcher
from ros2_vistars.stages.mission.settings import MissionSettings
from ros2_vistars.stages.mission.stage import MissionStage

GOAL = Order(1, Task.GOAL, (3.0, 0.0))
BLACK = Fault(FaultKind.BLACK)
NOTHING = np.empty((0, 2), np.float32)


def fence(*corners):
    sides = [np.linspace(a, b, 100) for a, b in pairwise(corners)]
    return np.concatenate(sides).astype(np.float32)


class Mission:
    def __init__(self):
        self.stage, self.t = MissionStage(MissionSettings(), RobotSettings()), 0.0

    def run(self, seconds, order=GOAL, pose=Pose(), obstacles=NOTHING, behind_m=0.0, **view):  # noqa: B008
        intents = []
        for _ in range(round(seconds * 20)):
            self.t += 0.05
            around = Surroundings(pose, obstacles, (), 1.0, behind_m)
            intents.append(self.stage.step(order, View(self.t, None, None, pose, **view), around))
        return intents

    def state(self, *args, **kwargs):
        return self.run(*args, **kwargs)[-1].status.state


def test_it_idles_drives_and_stays_arrived():
    mission = Mission()
    assert mission.state(0.1, Order()) is State.IDLE
    assert mission.state(0.1) is State.DRIVING
    assert mission.state(0.1, pose=Pose(2.96)) is State.ARRIVED
    assert mission.state(0.1, pose=Pose(1.0)) is State.ARRIVED


@pytest.mark.parametrize(
    ("seconds", "during", "after"),
    [
        (0.05, State.DRIVING, State.DRIVING),
        (2.8, State.BLIND, State.DRIVING),
        (3.2, State.BLIND, State.IDLE),
    ],
)
def test_a_drive_resumes_only_after_a_short_fault(seconds, during, after):
    mission = Mission()
    mission.run(0.1)
    assert mission.state(seconds, fault=BLACK) is during
    assert mission.state(0.1) is after


def test_an_odometry_reset_ends_the_drive():
    mission = Mission()
    mission.run(0.1)
    assert mission.state(0.1, epoch=1) is State.FAULT


def test_a_goal_with_a_heading_ends_facing_that_way():
    mission, order = Mission(), Order(1, Task.GOAL, (0.0, 0.0), yaw_rad=3.0)
    turning = mission.run(0.1, order, Pose(0.03, 0.0, -3.0))[-1]
    assert turning.hold and turning.bearing_rad == pytest.approx(6.0 - math.tau)
    assert mission.state(0.1, order, Pose(0.03, 0.0, 2.99)) is State.ARRIVED


def test_a_pause_outlasts_faults_and_its_time_does_not_count():
    mission = Mission()
    mission.run(2)
    mission.stage.pause()
    assert {intent.status.state for intent in mission.run(60)} == {State.PAUSED}
    assert mission.state(10, fault=BLACK) is State.PAUSED
    mission.stage.watch(100.0, Fault(FaultKind.GUARD_SILENT))
    mission.stage.watch(0.1, None)
    mission.stage.resume()
    intents = mission.run(2, behind_m=1.0)
    assert all(each.status.state is State.DRIVING and not each.retreat for each in intents)
    assert intents[-1].stamp_s == mission.t and not mission.stage.take_results()


@pytest.mark.parametrize(("seconds", "after"), [(2.9, State.DRIVING), (3.1, State.IDLE)])
def test_a_fault_with_no_frames_at_all_is_timed_too(seconds, after):
    mission, silent = Mission(), Fault(FaultKind.NO_FRAMES, ("camera", "plug it in"))
    mission.run(0.1)
    mission.stage.watch(0.0, silent)
    assert mission.stage.status == silent.status
    mission.stage.watch(seconds, None)
    assert mission.state(0.1) is after
    assert ("plug it in" in mission.stage.status.reason) == (after is State.IDLE)


EVENTS = ("goal", "stop", "pause", "resume", "arrive", "blind", "jump", "drive")


@given(st.lists(st.sampled_from(EVENTS), max_size=30))
def test_each_order_gets_one_result_and_it_is_the_right_one(events):
    mission, order, epoch = Mission(), Order(), 0
    expected, is_open, paused = [], False, False
    for event in [*events, "stop"]:
        ending = {"goal": Ending.PREEMPTED, "stop": Ending.CANCELLED, "jump": Ending.FAILED}
        ending |= {} if paused else {"arrive": Ending.SUCCEEDED, "blind": Ending.FAILED}
        if is_open and event in ending:
            expected.append((order.serial, ending[event]))
            is_open = paused = False
        if event in ("goal", "stop"):
            order, is_open = Order(order.serial + 1, Task(event), (3.0, 0.0)), event == "goal"
        elif event in ("pause", "resume"):
            getattr(mission.stage, event)()
            paused = is_open and event == "pause"
        epoch += event == "jump"
        pose, fault = Pose(3.0 * (event == "arrive")), BLACK if event == "blind" else None
        mission.t += 4.0 * (event == "blind")
        state = mission.state(0.05, order, pose, epoch=epoch, fault=fault)
        assert state.moves == (is_open and not paused)
    assert [result[:2] for result in mission.stage.take_results()] == expected


@pytest.mark.parametrize(("behind_m", "backs"), [(1.0, True), (0.0, False)])
def test_a_penned_robot_ends_blocked_and_never_reverses_blind(behind_m, backs):
    pen = fence((0.3, 0.3), (0.3, -0.3), (-0.3, -0.3), (-0.3, 0.3), (0.3, 0.3))
    intents = Mission().run(20, obstacles=pen, behind_m=behind_m)
    assert intents[-1].status.state is State.BLOCKED
    assert any(intent.retreat for intent in intents) == backs


def search(obstacles_m, pose, goal_m):
    return Searcher(0.125, 0.2)(
        Surroundings(pose, obstacles_m, (), 0.0), np.zeros(len(obstacles_m), bool), goal_m
    )


def test_the_way_out_of_a_dead_end_leads_back():
    trap = fence((-1.0, 0.6), (0.5, 0.6), (0.5, -0.6), (-1.0, -0.6))
    way = search(trap, Pose(), (3.0, 0.0))
    assert way.waypoint_m[0] < -0.8
    assert way.barrier_m == math.inf


@pytest.mark.parametrize(("gap_m", "passable"), [(0.45, True), (0.15, False)])
def test_a_gap_is_a_way_only_if_the_robot_fits(gap_m, passable):
    half = gap_m / 2
    pen = fence((1, half), (1, 1), (-1, 1), (-1, -1), (1, -1), (1, -half))
    assert (search(pen, Pose(), (3.0, 0.0)).barrier_m == math.inf) == passable


def test_the_way_keeps_off_hidden_floor_but_crosses_it_if_it_must():
    def way(hidden_m):
        around = Surroundings(Pose(), NOTHING, (), 0.0, hidden_m=hidden_m)
        return Searcher(0.125, 0.2)(around, np.zeros(0, bool), (3.0, 0.0))

    patch = np.mgrid[1.0:2.0:0.1, -0.1:0.5:0.1].reshape(2, -1).T.astype(np.float32)
    assert way(patch).path_m[:, 1].min() < -0.2
    assert way(fence((1, 1), (1, -1), (-1, -1), (-1, 1), (1, 1))).barrier_m == math.inf


def test_a_barrier_that_it_has_stood_at_in_vain_is_not_tried_again():
    pen = fence((0.2, 1), (0.2, -1), (-1, -1), (-1, 1), (0.2, 1))
    unchecked = np.full(len(pen), np.inf, np.float32)
    around = Surroundings(Pose(), pen, (), 0.0, checked_ago_s=unchecked)
    navigator = Navigator(MissionSettings(), RobotSettings())
    intents = [
        navigator.toward((3.0, 0.0), t / 10, around, Status(State.DRIVING, "")) for t in range(70)
    ]
    assert intents[50].hold and not intents[-1].hold


@pytest.mark.parametrize(("behind_m", "backs"), [(1.0, True), (0.0, False)])
def test_a_startled_robot_backs_away_before_it_turns_if_it_knows_the_floor(behind_m, backs):
    around = Surroundings(Pose(), NOTHING, (), 1.0, behind_m, startled=True)
    navigator = Navigator(MissionSettings(), RobotSettings())
    assert navigator.toward((3.0, 0.0), 0.0, around, Status(State.DRIVING, "")).retreat == backs


def test_a_goal_a_kilometre_off_gives_its_bearing():
    x, y = search(NOTHING, Pose(500, -500), (1100.0, 300.0)).waypoint_m
    assert math.atan2(y + 500, x - 500) == pytest.approx(math.atan2(8, 6), abs=0.15)
