"""How far the robot truly ends from a goal in the corrected frame, when odometry is wrong."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.records import Order, Task
from ros2_vistars.core.robot import STOP
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.decor import Decor
from ros2_vistars.sim.rig import Flaws, Rig, Slip
from ros2_vistars.sim.scene import Scene

_SLIPS = ((0.0, 1.0), (1.0, 0.0), (0.0, 0.0), (0.4, 0.4))  # each wheel's grip, seed by seed
_SLIP_START_S = 5.0  # about 1 m into the drive
_SLIP_SPAN_S = 1.5  # as on a loose rug
_VEER_RAD_PER_M = 0.03  # which ends 0.37 m aside after 5 m
_LONGEST_S_PER_M = 15.0  # three times as long as a drive at full speed
_METHODS = {
    "corrected": ({}, True),
    "corrected, with no gyro": ({}, False),
    "odometry alone": ({"heading.correct_pose": False}, True),
}


def slip(setup: Setup) -> Iterator[Figure]:
    """Yield the miss after 5 m, in which one wheel or both slip for 1.5 s."""

    def spoil(flaws: Flaws, seed: int) -> Flaws:
        return replace(flaws, slip=Slip(_SLIP_START_S, _SLIP_SPAN_S, *_SLIPS[seed % len(_SLIPS)]))

    return _figures(setup, "a slip", (5.0,), spoil)


def veer(setup: Setup) -> Iterator[Figure]:
    """Yield the miss after 5 m, with the wheels and the gyro both veering."""

    def spoil(flaws: Flaws, seed: int) -> Flaws:
        veer_rad_per_m = _VEER_RAD_PER_M * (-1) ** seed
        return replace(flaws, veer_rad_per_m=0.0, shared_veer_rad_per_m=veer_rad_per_m)

    return _figures(setup, "a shared veer", (5.0,), spoil)


def round_trip(setup: Setup) -> Iterator[Figure]:
    """Yield the miss after 15 m out and 15 m back, with the usual flaws."""
    return _figures(setup, "a 30 m round trip", (15.0, 0.0), lambda flaws, _: flaws)


def _figures(
    setup: Setup, what: str, goals_m: Sequence[float], spoil: Callable[[Flaws, int], Flaws]
) -> Iterator[Figure]:
    for method, (changes, has_gyro) in _METHODS.items():
        misses_m = []
        for seed in setup.seeds:
            rig = Rig.draw(seed)
            rig = replace(rig, flaws=spoil(rig.flaws, seed))
            misses_m.append(miss_m(setup.config.updated(changes), rig, goals_m, has_gyro))
        yield Figure(f"Median miss after {what}", method, float(np.median(misses_m)), "m")
        yield Figure(f"Worst miss after {what}", method, max(misses_m), "m")


def miss_m(config: Config, rig: Rig, goals_m: Sequence[float], has_gyro: bool = True) -> float:
    """Drive to points straight along a hall, and return the true distance from the last."""
    world = BuiltinWorld(_hall(max(goals_m), rig.seed), rig)
    driver, start, command = PipelineDriver(rig.told(config)), world.truth.odometry, STOP
    for serial, goal_m in enumerate(goals_m, 1):
        order = Order(serial, Task.GOAL, start.to_world(goal_m, 0.0), in_map=True)
        limit_s = world.truth.time_s + _LONGEST_S_PER_M * max(goals_m)
        while world.truth.time_s < limit_s:
            sensed = world.step(command)
            command, _ = driver.step(sensed if has_gyro else replace(sensed, gyro=()), order)
            if not driver.pipeline.executive.driving:
                break
    return world.truth.pose.distance_m(goals_m[-1], 0.0)


def _hall(length_m: float, seed: int) -> Scene:
    """Return a textured hall 6 m wide, with a box near the way every 2.5 m."""
    rng = np.random.default_rng([seed, 47])
    decor = Decor(rng, textured=True)
    places_m = [(x_m, rng.uniform(-1.0, 1.0)) for x_m in np.arange(2.5, length_m - 1, 2.5).tolist()]
    solids = [solid for place_m in places_m for solid in decor.box(place_m)]
    return decor.room((-2.5, -3.0), (length_m + 2.5, 3.0), solids, None)
