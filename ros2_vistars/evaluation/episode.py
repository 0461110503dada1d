"""The one episode runner: any driver in any world, scored from the world's truth."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from ros2_vistars.core.records import Order, Sensed, State, Status, Task
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.ways import CRUISE_M_S
from ros2_vistars.sim.world import Truth, World

ARRIVAL_M = 0.15  # a drive that says `arrived` farther from its goal has missed
_SLOWEST_WANDER_M_S = 0.05  # on average: standing still is no way to avoid contact
_RETRY_AFTER_S = 2.0  # from `blocked` to the next try, in a scene that allows one
_TRAJECTORY_STEP_S = 0.1  # 2 cm at full speed
_FINAL = (State.ARRIVED, State.BLOCKED, State.LOST)


class Driver(Protocol):
    """Whatever turns the sensors into commands."""

    def step(self, sensed: Sensed, order: Order) -> tuple[Command, Status]:
        """Return the command for the next frame period, and the driver's own account of itself."""


class TrajectoryPoint(NamedTuple):
    """Where the robot truly was, in the world's frame, and what its driver then said."""

    t_s: float
    x_m: float
    y_m: float
    yaw_rad: float
    clearance_m: float
    linear_m_s: float
    angular_rad_s: float
    state: str


@dataclass(frozen=True)
class Outcome:
    """How an episode ended."""

    ending: str  # arrived, blocked, lost, contact, fall, missed, timeout, wandered or stuck
    success: bool  # the ending is the one that the scene asks for
    reason: str  # the driver's last status
    time_s: float
    distance_m: float
    clearance_m: float  # the least on the way
    time_ratio: float | None  # against the straight or shortest way at 0.2 m/s, if it arrived
    miss_m: float | None  # from the true goal, which includes odometry's drift
    trajectory: Sequence[TrajectoryPoint] = field(default=(), repr=False)

    @property
    def contact(self) -> bool:
        """Whether the robot touched anything, or went over an edge."""
        return self.ending in ("contact", "fall")


def first_order(world: World) -> Order:
    """Return the scene's job, with the goal in odometry's frame as it stands now."""
    if world.scene.goal_m is None:
        return Order(1, Task.WANDER)
    truth = world.truth
    return Order(1, Task.GOAL, truth.odometry.to_world(*truth.pose.to_body(*world.scene.goal_m)))


def run_episode(
    world: World,
    driver: Driver,
    watch: Callable[[Truth], None] | None = None,
    order: Order | None = None,
) -> Outcome:
    """Drive until contact, the driver's own ending, or the time limit. The caller closes the world.

    `watch` is called after each of the driver's steps. The order is the scene's job, unless given.
    It is given once every sensor has started.
    """
    while world.truth.time_s < world.ready_s:
        driver.step(world.step(STOP), Order())
    scene, order, start = world.scene, order or first_order(world), world.truth
    command, ending, distance_m, clearance_m = STOP, "", 0.0, start.clearance_m
    retries, retry_s = scene.retries, math.inf
    trajectory: list[TrajectoryPoint] = []
    while not ending:
        before = world.truth
        command, status = driver.step(world.step(command), order)
        truth = world.truth
        distance_m += truth.pose.distance_m(before.pose.x_m, before.pose.y_m)
        clearance_m = min(clearance_m, 0.0 if truth.contact else truth.clearance_m)
        if len(trajectory) * _TRAJECTORY_STEP_S <= truth.time_s - start.time_s:
            trajectory.append(_point(truth, start.time_s, command, status))
        if watch:
            watch(truth)
        if status.state is State.BLOCKED and retries and retry_s == math.inf:
            world.cue()
            retries, retry_s = retries - 1, truth.time_s + _RETRY_AFTER_S
        if retry_s < math.inf and not truth.contact:
            if truth.time_s >= retry_s:
                order, retry_s = replace(order, serial=order.serial + 1), math.inf
            continue
        ending = _ending(
            truth,
            status,
            _miss_m(truth, order, scene),
            order,
            truth.time_s - start.time_s >= scene.time_limit_s,
        )
    time_s = truth.time_s - start.time_s
    if ending == "wandered" and distance_m < _SLOWEST_WANDER_M_S * time_s:
        ending = "stuck"
    wanted, time_ratio, miss_m = "wandered", None, None
    if scene.goal_m is not None:
        wanted, miss_m = (
            "blocked" if scene.shut else "arrived",
            truth.pose.distance_m(*scene.goal_m),
        )
        if ending == "blocked" and miss_m > scene.stop_within_m:
            ending = "missed"
        if ending == "arrived":
            way_m = scene.shortest_m or start.pose.distance_m(*scene.goal_m)
            time_ratio = time_s * CRUISE_M_S / max(way_m, ARRIVAL_M)
    if (last := _point(truth, start.time_s, command, status)) != trajectory[-1]:
        trajectory.append(last)
    measures = (time_s, distance_m, clearance_m, time_ratio, miss_m)
    return Outcome(ending, ending == wanted, str(status), *measures, trajectory)


def _point(truth: Truth, start_s: float, command: Command, status: Status) -> TrajectoryPoint:
    numbers = (truth.time_s - start_s, *truth.pose, truth.clearance_m, *command)
    return TrajectoryPoint._make([*(round(float(n), 4) for n in numbers), status.state.value])


def _miss_m(truth: Truth, order: Order, scene: Scene) -> float:
    """A goal is judged by odometry, as it was given, and a route's end by where it truly is."""
    if order.task is Task.SEEK:
        return 0.0  # which thing it stopped at is for the caller to judge
    if order.task in (Task.REPEAT, Task.VISIT) and scene.goal_m:
        return truth.pose.distance_m(*scene.goal_m)
    return truth.odometry.distance_m(*order.goal_m)


def _ending(truth: Truth, status: Status, miss_m: float, order: Order, out_of_time: bool) -> str:
    """Name the ending, if this is one."""
    if truth.contact:
        return "fall" if truth.fell else "contact"
    if status.state is State.ARRIVED and miss_m > ARRIVAL_M:
        return "missed"
    if status.state in _FINAL:
        return status.state.value
    if out_of_time:
        return "wandered" if order.task is Task.WANDER else "timeout"
    return ""
