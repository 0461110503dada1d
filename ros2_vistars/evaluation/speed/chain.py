"""CPU time of the chain and its parts, as ratios to peers timed on the same frames."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.records import Order, Sensed
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.episode import run_episode
from ros2_vistars.evaluation.perception.footage import frame_of
from ros2_vistars.evaluation.perception.heading_error import five_point
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.pipeline import Pipeline, warm_up
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import make_scene
from ros2_vistars.stages.flow.opencv import DisFlow
from ros2_vistars.stages.flow.stage import FlowStage
from ros2_vistars.stages.heading.stage import HeadingStage
from ros2_vistars.stages.ingest.settings import PI_CAMERA_HFOV_DEG

_SIZES = ((160, 120), (320, 240), (640, 480), (1280, 720))
_BATCH = 25  # frames that each side runs before the other's turn, so both meet the same machine


def study(setup: Setup) -> Iterator[Figure]:
    """Yield time ratios over whole drives, on a lens that needs undistorting."""
    warm_up(setup.config)
    for width, height in _SIZES:
        times_s: dict[str, list[float]] = defaultdict(list)
        suites = ("textured", "plain", "legs") if width == 320 else ("textured",)
        for suite, seed in zip(suites, setup.seeds, strict=False):
            rig = Rig.draw(seed, lens=Lens.ideal(width, height, PI_CAMERA_HFOV_DEG))
            _time_drive(rig.told(setup.config), _drive(setup.config, suite, seed, rig), times_s)
        mean_s = {name: float(np.mean(times)) for name, times in times_s.items()}
        size = f"{width}x{height}"
        yield Figure(f"Whole chain, {size}", "over DIS fast", mean_s["chain"] / mean_s["dis"], "x")
        if width == 320:
            median_s, slow_s = np.percentile(times_s["chain"], [50, 99])
            heading = (mean_s["flow"] + mean_s["heading"]) / mean_s["five_point"]
            yield Figure(
                f"Whole chain, {size}", "99th percentile over median", slow_s / median_s, "x"
            )
            yield Figure(f"Flow, {size}", "over DIS fast", mean_s["flow"] / mean_s["dis"], "x")
            yield Figure(f"Flow and heading, {size}", "over LK and five-point RANSAC", heading, "x")
            yield Figure(f"DIS fast, {size}", "on this machine", 1000 * mean_s["dis"], "ms")


def _drive(config: Config, suite: str, seed: int, rig: Rig) -> list[tuple[Sensed, Order]]:
    driver = PipelineDriver(rig.told(config))
    inputs: list[tuple[Sensed, Order]] = []

    def keep(_: object) -> None:
        if driver.last:
            inputs.append((driver.last.sensed, driver.last.order))

    run_episode(BuiltinWorld(make_scene(suite, seed), rig), driver, keep)
    return inputs


def _time_drive(
    config: Config, inputs: list[tuple[Sensed, Order]], times_s: dict[str, list[float]]
) -> None:
    def timed(name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        start_s = time.thread_time()
        result = function(*arguments)
        times_s[name].append(time.thread_time() - start_s)
        return result

    pipeline, dis = Pipeline(config), DisFlow()
    flow, heading, motion = FlowStage(config.flow), HeadingStage(config.heading), None
    for start in range(0, len(inputs) - _BATCH, _BATCH):
        batch = inputs[start : start + _BATCH]
        views = [timed("chain", pipeline.step, *each).view for each in batch]
        for view in views:
            motion = timed("heading", heading.step, timed("flow", flow.step, view, motion))
        frames = [frame_of(sensed) for sensed, _ in batch]
        for first, second in pairwise(frames):
            timed("dis", dis.dense, first.image, second.image)
        timed("five_point", five_point, frames[0], frames[1])
