import math
from dataclasses import replace

import pytest

from ros2_vistars.config import Config
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import State, Status
from ros2_vistars.core.robot import STOP
from ros2_vistars.evaluation.drives.baselines import BalanceDriver, BlindDriver
from ros2_vistars.evaluation.drives.trials import Conditions, Trial, run_trial
from ros2_vistars.evaluation.episode import run_episode
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Cue, Door, Material, Scene, wall

OPEN = Scene((), Material(), goal_m=(1.0, 2.0), start=Pose(1.0, 1.0, 1.5), time_limit_s=1.0)


class Claims:
    def __init__(self, state):
        self.state = state

    def step(self, sensed, order):
        return STOP, Status(self.state, "so it says")


@pytest.mark.parametrize(
    ("scene", "state", "ending", "success"),
    [
        (OPEN, State.ARRIVED, "missed", False),
        (OPEN, State.DRIVING, "timeout", False),
        (OPEN, State.BLOCKED, "blocked", False),
        (replace(OPEN, shut=True), State.BLOCKED, "blocked", True),
        (replace(OPEN, shut=True, stop_within_m=0.5), State.BLOCKED, "missed", False),
        (replace(OPEN, goal_m=None), State.DRIVING, "stuck", False),
    ],
)
def test_a_drivers_claim_is_checked(scene, state, ending, success):
    outcome = run_episode(BuiltinWorld(scene, Rig()), Claims(state))
    assert (outcome.ending, outcome.success) == (ending, success)


def test_wandering_succeeds_by_lasting_and_covering_ground():
    outcome = run_episode(BuiltinWorld(replace(OPEN, goal_m=None), Rig()), BlindDriver(Config()))
    assert outcome.success
    assert outcome.distance_m == pytest.approx(0.19)


def test_drift_is_reported_but_is_not_a_failure():
    rig = Rig.draw(0)
    rig = replace(rig, flaws=replace(rig.flaws, veer_rad_per_m=0.6))
    truths = []
    world = BuiltinWorld(replace(OPEN, time_limit_s=20.0), rig)
    outcome = run_episode(world, BlindDriver(Config()), truths.append)
    assert outcome.success
    assert outcome.miss_m > 0.15
    assert outcome.time_ratio == pytest.approx(1, abs=0.1)
    assert len(truths) == round(outcome.time_s * 20)


def test_flow_balance_turns_away_from_the_nearer_wall():
    bricks = Material(0.5, "bricks", 0.6)
    walls = tuple(wall((-1, y), (6, y), 1.0, bricks) for y in (0.3, -1.5))
    rig = Rig.draw(1)
    world = BuiltinWorld(Scene(walls, bricks, (5.0, 0.0), time_limit_s=5.0), rig)
    run_episode(world, BalanceDriver(rig.told(Config())))
    assert world.truth.pose.y_m < -0.05


@pytest.mark.parametrize("suite", ["plain", "movers"])
def test_the_blind_hit_what_a_range_scan_avoids(suite):
    blind, ranged = (run_trial(Trial(suite, name, 1), Conditions()) for name in ("blind", "range"))
    assert blind.contact
    assert blind.clearance_m == 0
    assert ranged.success


def test_a_wheel_over_an_edge_is_a_fall():
    outcome = run_trial(Trial("drops", "blind", 1), Conditions())
    assert (outcome.ending, outcome.success) == ("fall", False)


def test_a_door_opens_after_blocked_and_the_goal_is_given_again():
    class Patient(BlindDriver):
        def step(self, sensed, order):
            if order.serial == 1:
                return STOP, Status(State.BLOCKED, "the door is shut")
            return super().step(sensed, order)

    door = Door(wall((0.3, -0.4), (0.3, 0.4), 1.0, Material()), -math.pi / 2)
    scene = Scene((), Material(), (0.6, 0.0), movers=(door,), cue=Cue(), retries=1)
    assert run_episode(BuiltinWorld(scene, Rig()), Patient(Config())).ending == "arrived"
    assert run_episode(BuiltinWorld(scene, Rig()), BlindDriver(Config())).ending == "contact"
    assert run_episode(BuiltinWorld(scene, Rig()), Claims(State.BLOCKED)).ending == "blocked"
