"""How well the cells labelled as movers cover the real ones, in closed loop."""

from collections.abc import Iterator

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.obstacles import Label
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.episode import run_episode
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.oracle import Oracle
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import make_scene
from ros2_vistars.sim.world import Truth

_WITHIN_M = 1.5  # a farther mover covers too few cells to score


def study(setup: Setup) -> Iterator[Figure]:
    """Yield the mean intersection over union, in all frames that show a mover within 1.5 m."""
    overlaps = {seed: _overlaps(setup.config, seed) for seed in setup.seeds}
    for kind, parities in (("textured", {0}), ("plain", {1}), ("all", {0, 1})):
        pooled = [iou for seed, ious in overlaps.items() if seed % 2 in parities for iou in ious]
        if pooled:
            yield Figure(f"Mover masks, {kind}", "mean IoU", float(np.mean(pooled)), "")


def _overlaps(config: Config, seed: int) -> list[float]:
    scene, rig = make_scene("movers", seed), Rig.draw(seed)
    world, driver, oracle = (
        BuiltinWorld(scene, rig),
        PipelineDriver(rig.told(config)),
        Oracle(scene, rig),
    )
    overlaps = []

    def watch(truth: Truth) -> None:
        step, mover = driver.last, scene.movers[0]
        now, soon = mover.at(truth.time_s).pose, mover.at(truth.time_s + 0.1).pose
        if step is None or now == soon or truth.pose.distance_m(*now[:2]) > _WITHIN_M:
            return
        xy = step.view.camera.to_source(step.flow.xy.astype(float))
        true, found = (
            oracle.surfaces(world.exposure, xy).moving,
            step.segments.labels == Label.MOVER,
        )
        if true.any():
            overlaps.append((true & found).sum() / (true | found).sum())

    run_episode(world, driver, watch)
    return overlaps
