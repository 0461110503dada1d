"""`vistars demo --task target`: photograph an object, then seek it among others in another room."""

from pathlib import Path

import cv2

from ros2_vistars.config import Config
from ros2_vistars.evaluation.drives.target_trials import seek
from ros2_vistars.evaluation.episode import Outcome
from ros2_vistars.io.output import replacing
from ros2_vistars.io.pictures import read_pictures
from ros2_vistars.ros.tools.demo_driver import ros_driver
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.targets import Opener, make_hunt, photograph
from ros2_vistars.viz.report import Report

PICTURES = tuple(f"target/{number}.png" for number in range(1, 6))


def photograph_and_seek(
    seed: int, config: Config, folder: Path, open_world: Opener
) -> tuple[Report, Scene, Outcome]:
    """Return the report, the scene and how it went. `target.pictures` replaces the photographs."""
    hunt, rig = make_hunt(seed), Rig.draw(seed)
    if not config.target.pictures:
        taken = photograph(hunt.target, seed, False, open_world)
        for name, picture in zip(PICTURES, taken, strict=True):
            with replacing(folder / name) as draft:
                draft.write_bytes(cv2.imencode(".png", picture)[1].data)
        config = config.updated({"target.pictures": str((folder / PICTURES[0]).resolve().parent)})
    pictures = read_pictures(config.target.pictures)
    report = Report(f"A pictured target among three distractors: room {seed}")
    told = rig.told(config).updated(config.overrides())
    with open_world(hunt.scene, rig) as world, ros_driver(told) as driver:
        driver.settle(world)
        outcome = seek(
            world,
            hunt,
            driver,
            pictures,
            lambda now: report.add(driver.last, now.pose, now.clearance_m),
        )
    return report, hunt.scene, outcome
