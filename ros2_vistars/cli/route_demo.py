"""`vistars demo --task route` and `errands`: teach by hand, restart the nodes, and drive."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from ros2_vistars.config import Config
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Order, Task
from ros2_vistars.core.route_graph import HOME
from ros2_vistars.evaluation.episode import Outcome
from ros2_vistars.evaluation.routes.errands import visit
from ros2_vistars.evaluation.routes.trials import TEACHING_HZ, repeat, teach
from ros2_vistars.io.route_file import read_route
from ros2_vistars.ros.tools.demo_driver import ros_driver
from ros2_vistars.sim.flats import make_flat
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.routes import another_day, make_course, obstructed, relit, rig_for
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.world import World
from ros2_vistars.viz.report import Report

_LENGTH_M = 7.0  # of the demo's route, which takes about half a minute to drive
_TOURS = 2  # of a flat's three: the first, and a branch from its kitchen
_ERRANDS = ("sofa", "desk", HOME)  # on the branch, on the first tour, and back along it
_WAKES_AT = 60  # of the tours' poses, 2 cm apart
_WAKES_ASIDE = Pose(0.0, 0.2, 2.0)

_OpenWorld = Callable[[Scene, Rig], AbstractContextManager[World]]


def teach_and_repeat(
    seed: int,
    config: Config,
    file: Path,
    open_world: _OpenWorld,
    sensor: str = "frames",
) -> tuple[Report, Scene, Outcome]:
    """Return the repeat's report, its scene and how it went. The route is left in `file`."""
    course, rig = make_course(seed, _LENGTH_M), rig_for(seed, 0, rate_hz=TEACHING_HZ)
    told = _told(rig, config, file, overwrite=True)
    with open_world(course.scene, rig) as world, ros_driver(told, sensor) as driver:
        driver.settle(world)
        taught_m = teach(world, course, driver)
        print(driver.call("vistars/stop"), flush=True)

    scene = obstructed(course, another_day(course, seed), seed, count=1)
    report = Report(f"A taught route, repeated round a new box: room {seed}", taught_m)
    with open_world(scene, rig_for(seed, 1)) as world, ros_driver(told, sensor) as driver:
        driver.settle(world)
        route = read_route(file)
        run = repeat(
            world,
            driver,
            route,
            taught_m,
            lambda now: report.add(driver.last, now.pose, now.clearance_m),
        )
    return report, scene, run.outcome


def teach_and_run_errands(
    seed: int, config: Config, file: Path, open_world: _OpenWorld, sensor: str = "frames"
) -> tuple[Report, Scene, Outcome]:
    """Teach a flat and mark its places, then wake up beside a route and go to three of them."""
    flat = make_flat(seed)
    places = {HOME: flat.places[HOME]}
    for day, tour in enumerate(flat.tours[:_TOURS]):
        rig = rig_for(seed, 10 + day, rate_hz=TEACHING_HZ)
        scene = replace(flat.scene, start=tour[0].course.scene.start)
        told = _told(rig, config, file, overwrite=day == 0)
        with open_world(scene, rig) as world, ros_driver(told, sensor) as driver:
            driver.settle(world)
            for course, name in tour:
                teach(world, course, driver)
                driver.mark(name)
                places[name] = world.truth.pose
            print(driver.call("vistars/stop"), flush=True)

    start = Pose(*flat.poses()[_WAKES_AT].tolist()).then(_WAKES_ASIDE)
    scene, outcomes = replace(relit(flat.scene, seed), start=start), list[Outcome]()
    report = Report(f"Errands to {', '.join(_ERRANDS)}: flat {seed}", flat.poses(_TOURS)[:, :2])
    rig = rig_for(seed, 1, rate_hz=TEACHING_HZ)
    with open_world(scene, rig) as world, ros_driver(told, sensor) as driver:
        driver.settle(world)
        for serial, name in enumerate(_ERRANDS, 1):
            errand = visit(
                world,
                driver,
                Order(serial, Task.VISIT, yaw_rad=0.0, place=name),
                places[name],
                lambda now: report.add(driver.last, now.pose, now.clearance_m),
            )
            outcomes.append(errand.outcome)
            if not errand.outcome.success:
                break
        scene = world.scene
    whole = replace(
        outcomes[-1],
        time_s=sum(each.time_s for each in outcomes),
        distance_m=sum(each.distance_m for each in outcomes),
        clearance_m=min(each.clearance_m for each in outcomes),
    )
    return report, scene, whole


def _told(rig: Rig, config: Config, file: Path, overwrite: bool) -> Config:
    keeping = {"route.file": str(file.resolve()), "route.overwrite": overwrite}
    return rig.told(config).updated({**config.overrides(), **keeping})
