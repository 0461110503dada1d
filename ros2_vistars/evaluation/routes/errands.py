"""The studies of a network of routes: errands round a flat, the way home, waking up, a patrol."""

import functools
import itertools
import logging
import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.records import Order, State, Task
from ros2_vistars.core.robot import STOP
from ros2_vistars.core.route_graph import END, HOME, RouteGraph, Spot
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.drives.trials import SIMULATORS
from ros2_vistars.evaluation.episode import Driver, Outcome, run_episode
from ros2_vistars.evaluation.routes.driving import OURS
from ros2_vistars.evaluation.routes.trials import TEACHING_HZ, lesson, teach
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.sim.event_world import fitted, sensing
from ros2_vistars.sim.flats import PLACES, Flat, make_flat, with_piece_moved
from ros2_vistars.sim.routes import BERTH_M, gap_m, relit, rig_for
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.world import Truth, World

ERRANDS = 10  # in each flat
WAKINGS = 5  # in each flat, on the network and again off it
PATROL_ROUNDS = 8  # the light and furniture change between them
ROUND_S = 900.0  # of driving round all the places in each, which makes two hours in all

_WITHIN_M = 0.08  # an errand that ends within this, and the angle below, is exact
_WITHIN_RAD = math.radians(5)
_WAKING_M = 0.4  # from the network, at most
_OFF_M = 0.7  # from the network, at least
_RIGHT_PLACE_M = 0.3  # a robot that wakes must place itself this well
_log = logging.getLogger(__name__)


class TaughtFlat(NamedTuple):
    """A flat, its routes, and where the robot truly stood when each place was marked."""

    flat: Flat
    graph: RouteGraph
    places: dict[str, Pose]


class Errand(NamedTuple):
    """How the drive to one place ended."""

    outcome: Outcome
    miss_m: float
    miss_rad: float

    @property
    def is_exact(self) -> bool:
        """Whether it arrived within 0.08 m and 5 degrees."""
        return self.outcome.success and self.miss_m < _WITHIN_M and self.miss_rad < _WITHIN_RAD


@functools.lru_cache(maxsize=32)
def taught_flat(seed: int, config: Config, simulator: str = "builtin") -> TaughtFlat:
    """Teach each tour by hand on a day of its own, and mark the places."""
    flat, graph = make_flat(seed), None
    places = {HOME: flat.places[HOME]}
    for day, tour in enumerate(flat.tours):
        rig = rig_for(seed, 10 + day, rate_hz=TEACHING_HZ)
        driver, scene = PipelineDriver(rig.told(config)), tour[0].course.scene
        with closing(SIMULATORS[simulator](replace(flat.scene, start=scene.start), rig)) as world:
            for course, name in tour:
                teach(world, course, driver, graph=graph)
                places[driver.pipeline.routes.mark(name)] = world.truth.pose
        graph = driver.pipeline.taught()
    assert graph is not None
    return TaughtFlat(flat, graph, places)


def visit(
    world: World,
    driver: Driver,
    order: Order,
    place: Pose,
    watch: Callable[[Truth], None] | None = None,
) -> Errand:
    """Carry out an order to visit a place whose true pose is known."""
    world.scene = replace(world.scene, goal_m=place[:2])
    outcome = run_episode(world, driver, watch, order)
    for _ in range(3):  # the robot comes to rest, and the route stage hears that it has arrived
        driver.step(world.step(STOP), order)
    pose = world.truth.pose
    errand = Errand(outcome, pose.distance_m(*place[:2]), abs(wrap(pose.yaw_rad - place.yaw_rad)))
    _log.info(
        "to %s: %s after %.1f m in %.0f s, %.1f cm and %.1f degrees off (%s)",
        *(order.place, outcome.ending, outcome.distance_m, outcome.time_s),
        *(100 * errand.miss_m, math.degrees(errand.miss_rad), outcome.reason),
    )
    return errand


def errands(setup: Setup) -> Iterator[Figure]:
    """Run random errands in each seed's flat, one after another, on a day with other light."""
    done: list[Errand] = []
    for seed in setup.seeds:
        flat, graph, places = taught_flat(seed, setup.config, setup.simulator)
        steps = np.random.default_rng([seed, 48]).integers(1, len(PLACES), ERRANDS).cumsum()
        with _Day(setup, seed, 1, relit(flat.scene, seed), graph) as day:
            done += [
                day.visit(name, places[name])
                for name in np.take(PLACES, steps, mode="wrap").tolist()
            ]
    yield from _counts("errands", done)


def way_home(setup: Setup) -> Iterator[Figure]:
    """Repeat each seed's route, come back along it, and then do both again."""
    trips: list[list[Errand]] = []
    for seed in setup.seeds:
        taught = lesson(seed, setup.config, setup.simulator, setup.route_m, setup.sensor, False)
        ends = {END: taught.end, HOME: taught.course.scene.start}
        scene = relit(taught.course.scene, seed)
        with _Day(
            setup, seed, 1, replace(scene, time_limit_s=2 * scene.time_limit_s), taught.route
        ) as day:
            trips.append([day.visit(name, ends[name]) for name in (END, HOME, END, HOME)])
    _, first, outward, second = zip(*trips, strict=True)  # the first trip began by looking round
    for what, returns in (("outward", outward), ("first return", first), ("second return", second)):
        yield from _counts(what, list(returns))
        near = sum(each.outcome.success and each.miss_m < 0.1 for each in returns)
        yield Figure(f"{what}: within 0.1 m", OURS, near, f"of {len(returns)}")
        ratios = [
            b.outcome.time_s / a.outcome.time_s for a, b in zip(outward, returns, strict=True)
        ]
        yield Figure(f"{what}: median time", OURS, float(np.median(ratios)), "x outward")


def waking(setup: Setup) -> Iterator[Figure]:
    """Switch the robot on near each flat's network, and away from it, and send it home."""
    endings: dict[bool, list[str]] = {True: [], False: []}
    for seed, is_near, day in itertools.product(setup.seeds, (True, False), range(WAKINGS)):
        flat, graph, _ = taught_flat(seed, setup.config, setup.simulator)
        start = _waking_pose(flat, np.random.default_rng([seed, 49, day]), is_near)
        with _Day(setup, seed, day, replace(relit(flat.scene, seed), start=start), graph) as robot:
            endings[is_near].append(robot.wake(flat))
        _log.info("flat %d, %s: %s", seed, "near" if is_near else "away", endings[is_near][-1])
    for is_near, ending in itertools.product(endings, ("found", "lost", "wrong place")):
        what = f"waking {'within 0.4 m of' if is_near else 'away from'} the network: {ending}"
        yield Figure(what, OURS, endings[is_near].count(ending), f"of {len(endings[is_near])}")


def patrol(setup: Setup) -> Iterator[Figure]:
    """Go round all the places again and again, as the light drifts and furniture is moved."""
    rounds: list[list[Errand]] = [[] for _ in range(PATROL_ROUNDS)]
    sizes = np.zeros(PATROL_ROUNDS)
    for seed in setup.seeds:
        flat, graph, places = taught_flat(seed, setup.config, setup.simulator)
        light, start = flat.scene.light, flat.scene.start
        pieces = np.random.default_rng([seed, 50]).permutation(len(flat.furniture))
        for day, moved in enumerate(np.array_split(pieces[: len(pieces) // 3], PATROL_ROUNDS)):
            for piece in moved.tolist():
                flat = with_piece_moved(flat, piece, seed)
            share = (day + 1) / PATROL_ROUNDS
            level, azimuth_rad = (
                light.level * (1 - 0.6 * share),
                light.azimuth_rad + math.pi * share,
            )
            evening = replace(light, level=level, azimuth_rad=azimuth_rad)
            with _Day(
                setup, seed, day, replace(flat.scene, light=evening, start=start), graph
            ) as robot:
                visits, until_s = (*PLACES[1:], HOME), robot.world.truth.time_s + ROUND_S
                while robot.world.truth.time_s < until_s:
                    rounds[day] += [robot.visit(name, places[name]) for name in visits]
                graph, start = robot.graph, robot.world.truth.pose
            sizes[day] += graph.memory_bytes / len(setup.seeds)
    done = list(itertools.chain(*rounds))
    yield Figure("patrol: driving time", OURS, sum(e.outcome.time_s for e in done) / 60, "min")
    yield from _counts("patrol", done)
    for day in (1, PATROL_ROUNDS - 1):
        miss_m = float(np.median([each.miss_m for each in rounds[day]]))
        yield Figure(f"patrol, round {day + 1}: median miss", OURS, 100 * miss_m, "cm")
        yield Figure(f"patrol, round {day + 1}: memory", OURS, sizes[day] / 1000, "kB")


class _Day:
    """A robot that has just been switched on, with a route file."""

    def __init__(self, setup: Setup, seed: int, day: int, scene: Scene, graph: RouteGraph) -> None:
        rig = fitted(rig_for(seed, day + 1, rate_hz=TEACHING_HZ), setup.sensor)
        self.world = sensing(SIMULATORS[setup.simulator](scene, rig), setup.sensor)
        self._driver, self.graph, self._serial = PipelineDriver(rig.told(setup.config)), graph, 0

    def __enter__(self) -> "_Day":
        return self

    def __exit__(self, *_: object) -> None:
        self.world.close()

    def visit(self, name: str, place: Pose) -> Errand:
        errand = visit(self.world, self._driver, self._order(name), place)
        self.graph = self._driver.pipeline.routes.graph or self.graph
        return errand

    def wake(self, flat: Flat) -> str:
        """Give an order, and judge the place from which the robot sets off, if it does."""
        order, command = self._order(HOME), STOP
        while self.world.truth.time_s < flat.scene.time_limit_s:
            command, status = self._driver.step(self.world.step(command), order)
            cue = self._driver.last.cue
            if status.state is State.LOST:
                break
            if cue.path and cue.pose and cue.turn_rad is None and status.state.moves:
                held = self._driver.pipeline.routes.spot
                assert held is not None
                return (
                    "found"
                    if _is_right(flat, self.graph, held, self.world.truth.pose)
                    else "wrong place"
                )
        return "lost"

    def _order(self, name: str) -> Order:
        self._serial += 1
        return Order(self._serial, Task.VISIT, route=self.graph, yaw_rad=0.0, place=name)


def _is_right(flat: Flat, graph: RouteGraph, spot: Spot, true: Pose) -> bool:
    """Compare with the pose that the tour's plan has at that share of its length."""
    planned = np.vstack([stage.course.poses() for stage in flat.tours[spot.route]])
    gone_m = np.linalg.norm(
        np.diff(planned[:, :2], axis=0, prepend=planned[:1, :2]), axis=1
    ).cumsum()
    share = spot.along_m / graph.routes[spot.route].length_m
    x_m, y_m = (np.interp(share * gone_m[-1], gone_m, each) for each in planned[:, :2].T)
    return abs(true.distance_m(x_m, y_m) - graph.aside_m(spot)) < _RIGHT_PLACE_M


def _waking_pose(flat: Flat, rng: np.random.Generator, is_near: bool) -> Pose:
    points_m = flat.poses()[:, :2]
    while True:
        reach_m = _WAKING_M * rng.random() if is_near else 1.2
        angle_rad, yaw_rad = rng.uniform(-math.pi, math.pi, 2).tolist()
        place_m = rng.choice(points_m) + reach_m * np.array(
            [[math.cos(angle_rad), math.sin(angle_rad)]]
        )
        is_clear = all(gap_m(solid, place_m) > BERTH_M / 2 for solid in flat.scene.solids)
        is_inside = any(
            (low < place_m).all() and (place_m < high).all() for low, high in flat.rooms
        )
        if (
            is_clear
            and is_inside
            and (is_near or np.linalg.norm(points_m - place_m, axis=1).min() > _OFF_M)
        ):
            return Pose(float(place_m[0, 0]), float(place_m[0, 1]), yaw_rad)


def _counts(what: str, done: list[Errand]) -> Iterator[Figure]:
    of = f"of {len(done)}"
    yield Figure(f"{what}: arrived", OURS, sum(each.outcome.success for each in done), of)
    yield Figure(f"{what}: within 0.08 m and 5 degrees", OURS, sum(e.is_exact for e in done), of)
    yield Figure(f"{what}: contact", OURS, sum(each.outcome.contact for each in done), of)
    yield Figure(
        f"{what}: median miss", OURS, 100 * float(np.median([e.miss_m for e in done])), "cm"
    )
