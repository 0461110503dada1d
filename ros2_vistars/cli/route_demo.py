"""`vistars demo --task route`: teach by hand, restart the nodes, and repeat round a new box."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from ros2_vistars.config import Config
from ros2_vistars.evaluation.episode import Outcome
from ros2_vistars.evaluation.routes.trials import TEACHING_HZ, repeat, teach
from ros2_vistars.io.route_file import read_route
from ros2_vistars.ros.tools.demo_driver import ros_driver
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.routes import another_day, make_course, obstructed, rig_for
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.world import World
from ros2_vistars.viz.report import Report

_LENGTH_M = 7.0


def teach_and_repeat(
    seed: int,
    config: Config,
    file: Path,
    open_world: Callable[[Scene, Rig], AbstractContextManager[World]],
    sensor: str = "frames",
) -> tuple[Report, Scene, Outcome]:
    """Return the repeat's report, its scene and how it went. The route is left in `file`."""
    course, rig = make_course(seed, _LENGTH_M), rig_for(seed, 0, rate_hz=TEACHING_HZ)
    keeping = {"route.file": str(file.resolve()), "route.overwrite": True}
    told = rig.told(config).updated({**config.overrides(), **keeping})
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
