"""Drives to a pictured target, scored by what the robot truly stopped at."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.records import Order, Task
from ros2_vistars.core.robot import Command
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.episode import Driver, Outcome, run_episode
from ros2_vistars.evaluation.perception.footage import film
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Solid
from ros2_vistars.sim.targets import Hunt, make_hunt, photograph
from ros2_vistars.sim.world import Truth, World
from ros2_vistars.stages.flow.opencv import DisFlow
from ros2_vistars.stages.recognition.recogniser import learn
from ros2_vistars.stages.recognition.settings import RECOGNISERS

REACHED_M = 0.5  # from the axle to the thing's side


def seek(
    world: World,
    hunt: Hunt,
    driver: Driver,
    pictures: tuple[Bytes, ...],
    watch: Callable[[Truth], None] | None = None,
) -> Outcome:
    """Run one search. Stopping at a distractor ends as `mistaken`, and nowhere as `missed`."""
    outcome = run_episode(world, driver, watch, Order(1, Task.SEEK, pictures=pictures))

    def gap_m(solid: Solid) -> float:
        outline = solid.outline().astype(np.float32)
        return -cv2.pointPolygonTest(outline, world.truth.pose[:2], True)

    ending = outcome.ending
    if ending == "arrived" and (
        hunt.target not in hunt.scene.solids or gap_m(hunt.target) > REACHED_M
    ):
        ending = "mistaken" if min(map(gap_m, hunt.distractors)) < REACHED_M else "missed"
    return replace(outcome, ending=ending, success=ending == "arrived", miss_m=gap_m(hunt.target))


def seek_in_room(config: Config, seed: int, present: bool = True) -> Outcome:
    """Run one search in this process. Half of the seeds' pictures are cropped."""
    hunt, rig = make_hunt(seed, present), Rig.draw(seed)
    pictures = tuple(photograph(hunt.target, seed, cropped=seed % 4 < 2))
    return seek(BuiltinWorld(hunt.scene, rig), hunt, PipelineDriver(rig.told(config)), pictures)


def present(setup: Setup) -> Iterator[Figure]:
    """Count the endings for `target.method`."""
    return _endings(setup, True)


def absent(setup: Setup) -> Iterator[Figure]:
    """Count them in rooms that hold only the distractors."""
    return _endings(setup, False)


def _endings(setup: Setup, is_there: bool) -> Iterator[Figure]:
    outcomes = [seek_in_room(setup.config, seed, is_there) for seed in setup.seeds]
    what, method = f"Target {'present' if is_there else 'absent'}", setup.config.target.method
    for ending, count in Counter(each.ending for each in outcomes).most_common():
        yield Figure(f"{what}: {ending}", method, count, f"of {len(outcomes)}")
    if arrivals := [(each.time_s, each.miss_m or math.nan) for each in outcomes if each.success]:
        time_s, gap_m = np.median(arrivals, axis=0).tolist()
        yield Figure(f"{what}: median time to arrive", method, time_s, "s")
        yield Figure(f"{what}: median distance from the axle", method, gap_m, "m")


def cost(setup: Setup) -> Iterator[Figure]:
    """Time a look against DIS medium, frame by frame, while the robot turns round."""
    dis = DisFlow(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    for method in RECOGNISERS:
        spent_s = np.zeros(2)
        for seed in setup.seeds:
            hunt, rig = make_hunt(seed), Rig.draw(seed, rate_hz=2.0)
            recogniser = learn(method, photograph(hunt.target, seed, cropped=False))
            images = [shot.frame.image for shot in film(hunt.scene, rig, Command(0.0, 1.0), 13)]
            horizon_px = rig.lens.cy - rig.lens.fy * math.tan(rig.mount.pitch_rad)
            recogniser.look(images[0], horizon_px)
            for before, image in pairwise(images):
                start_s = time.thread_time()
                recogniser.look(image, horizon_px)
                looked_s = time.thread_time()
                dis.dense(before, image)
                spent_s += (looked_s - start_s, time.thread_time() - looked_s)
        yield Figure("One look at 320x240, over DIS medium", method, spent_s[0] / spent_s[1], "x")
