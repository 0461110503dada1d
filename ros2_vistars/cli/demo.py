"""`vistars demo`."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ros2_vistars.cli.world_options import add_world_options, chosen_venue, open_world
from ros2_vistars.config import Config
from ros2_vistars.core.errors import SettingError
from ros2_vistars.io.output import replacing, result_file, results_folder

if TYPE_CHECKING:
    from ros2_vistars.evaluation.episode import Outcome
    from ros2_vistars.sim.scene import Scene
    from ros2_vistars.viz.report import Report

_REPORT = "report.html"
_ROUTE = "route.npz"
_MAP = "places.svg"
_Drive = tuple["Report", "Scene", "Outcome", Path]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("--task", choices=_TASKS, default="goal")
    add_world_options(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="by default a new one in results/")
    parser.add_argument("--animation", type=Path, metavar="FILE", help="also write a .gif or .webp")
    parser.add_argument("--force", action="store_true", help="overwrite earlier results")


def run(args: argparse.Namespace, config: Config) -> int:
    """Drive one episode through the ROS nodes. The status is 0 only if it succeeds."""
    if args.animation:
        if args.animation.suffix.lower() not in (".gif", ".webp"):
            raise SettingError(f"--animation is {args.animation}: end it in .gif or .webp")
        result_file(args.animation, args.force)
    venue = chosen_venue(args)
    if args.task != "goal" and (venue.world or venue.start or venue.goal_m or venue.model):
        raise SettingError(f"--task {args.task} takes no --world, --model, --start or --goal")
    report, scene, outcome, folder = _TASKS[args.task](args, config)
    path = folder / _REPORT
    verdict = f"{outcome.ending} after {outcome.time_s:.1f} s and {outcome.distance_m:.1f} m"
    facts = {
        "simulator": args.simulator,
        "sensor": args.sensor,
        "last status, as the robot believes": outcome.reason,
        "true least clearance": f"{outcome.clearance_m:.2f} m",
        "true distance from the goal": f"{outcome.miss_m:.2f} m",
    }
    with replacing(path) as draft:
        report.write(draft, verdict, outcome.success, facts, scene.outlines(), scene.goal_m)
    if args.animation:
        with replacing(args.animation) as draft:
            report.write_animation(draft, scene.outlines(), scene.goal_m)
    print(f"{verdict}, {'with' if outcome.contact else 'no'} contact\nreport: {path}")
    return int(not outcome.success)


def _to_goal(args: argparse.Namespace, config: Config) -> _Drive:
    from ros2_vistars.evaluation.episode import run_episode
    from ros2_vistars.ros.tools.demo_driver import ros_driver
    from ros2_vistars.sim.rig import Rig
    from ros2_vistars.viz.report import Report

    venue = chosen_venue(args)
    scene = venue.scene(args.suite, args.seed, config.robot, harsh=False)
    rig = venue.rig(Rig.draw(args.seed, robot=config.robot), config.camera)
    if scene.goal_m is None:
        raise SettingError(f"the {args.suite} suite has no goal: choose another --suite")
    told = rig.told(config).updated(config.overrides())
    place = scene.name if args.world else f"{args.suite} room {args.seed}"
    report = Report(f"A drive to a goal: {place}")
    with open_world(args.simulator, args.sensor, scene, rig) as world:
        folder = results_folder(args.out, "demo", [_REPORT], args.force)
        with ros_driver(told, args.sensor, ("drive", "events")) as driver:
            driver.settle(world)
            outcome = run_episode(
                world, driver, lambda truth: report.add(driver.last, truth.pose, truth.clearance_m)
            )
    return report, scene, outcome, folder


def _along_route(args: argparse.Namespace, config: Config) -> _Drive:
    from ros2_vistars.cli.route_demo import teach_and_repeat

    folder = results_folder(args.out, "demo", [_REPORT, _ROUTE], args.force)
    opener = partial(open_world, args.simulator, args.sensor)
    return *teach_and_repeat(args.seed, config, folder / _ROUTE, opener, args.sensor), folder


def _on_errands(args: argparse.Namespace, config: Config) -> _Drive:
    from ros2_vistars.cli.route_demo import teach_and_run_errands
    from ros2_vistars.io.route_file import read_route
    from ros2_vistars.viz.route_map import svg_map

    folder = results_folder(args.out, "demo", [_REPORT, _ROUTE, _MAP], args.force)
    opener = partial(open_world, args.simulator, args.sensor)
    drive = teach_and_run_errands(args.seed, config, folder / _ROUTE, opener, args.sensor)
    with replacing(folder / _MAP) as draft:
        draft.write_text(svg_map(read_route(folder / _ROUTE)), encoding="utf-8")
    return *drive, folder


def _to_target(args: argparse.Namespace, config: Config) -> _Drive:
    from ros2_vistars.cli.target_demo import PICTURES, photograph_and_seek

    if args.sensor != "frames":
        raise SettingError("--task target needs --sensor frames: events show no pictures")
    files = [_REPORT, *(() if config.target.pictures else PICTURES)]
    folder = results_folder(args.out, "demo", files, args.force)
    opener = partial(open_world, args.simulator, args.sensor)
    return *photograph_and_seek(args.seed, config, folder, opener), folder


_TASKS = {"goal": _to_goal, "route": _along_route, "errands": _on_errands, "target": _to_target}
