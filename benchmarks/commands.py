"""The command line, timed from outside, on short and long recordings of every size.

Run it on a quiet machine: python benchmarks/commands.py
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.records import Sensed
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.episode import run_episode
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import make_scene
from ros2_vistars.stages.flow.opencv import DisFlow

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from burger_bags import write_bag

SEED, SHORT, LONG = 3000, 200, 2000  # frames
SIZES = ((160, 120), (320, 240), (640, 480), (1280, 720))
CALIBRATION = """\
image_width: {0.width}
image_height: {0.height}
camera_matrix: {{data: [{0.fx}, 0, {0.cx}, 0, {0.fy}, {0.cy}, 0, 0, 1]}}
distortion_model: plumb_bob
distortion_coefficients: {{data: {1}}}
"""
# A child's peak memory starts from its parent's, so a small process of its own starts each.
METER = """
import os, sys
words = [sys.executable, "-m", "ros2_vistars", *sys.argv[1:]]
_, status, usage = os.wait4(os.posix_spawn(words[0], words, os.environ), 0)
print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
"""


class Cost(NamedTuple):
    """What one command took."""

    wall_s: float
    cpu_s: float
    peak_mb: float


def cost(*words: object) -> Cost:
    """Run `vistars` twice, and return the cheaper run's cost."""
    costs = []
    for _ in range(2):
        started_s = time.monotonic()
        ended = subprocess.run(
            [sys.executable, "-c", METER, *map(str, words)], capture_output=True, text=True
        )
        status, cpu_s, peak_mb = map(float, ended.stdout.split()[-3:])
        if status:
            sys.exit(ended.stderr)
        costs.append(Cost(time.monotonic() - started_s, cpu_s, peak_mb))
    return min(costs, key=lambda each: each.cpu_s)


def wandered(rig: Rig) -> list[Sensed]:
    """Return the senses of a robot that wanders in clutter."""
    scene = replace(make_scene("wander", SEED), time_limit_s=LONG / rig.rate_hz)
    driver, steps = PipelineDriver(rig.told(Config())), []
    run_episode(BuiltinWorld(scene, rig), driver, lambda _: steps.append(driver.last.sensed))
    return steps


def at_size(steps: Sequence[Sensed], lens: Lens, size: tuple[int, int]) -> tuple[list, Lens]:
    """Return the same drive and its lens, cropped to another shape and scaled."""
    rows = lens.width * size[1] // size[0]
    top = (lens.height - rows) // 2
    images = (cv2.resize(each.frame.image[top : top + rows], size) for each in steps)
    resized = [
        replace(each, frame=replace(each.frame, image=image))
        for each, image in zip(steps, images, strict=True)
    ]
    return resized, replace(lens, height=rows, cy=lens.cy - top).resized(*size)


def dis_fast_s(steps: Sequence[Sensed]) -> float:
    """Return the peer's mean CPU time for a pair of frames."""
    peer, started_s = DisFlow(), time.thread_time()
    for first, second in pairwise(steps[:SHORT]):
        peer.dense(first.frame.image, second.frame.image)
    return (time.thread_time() - started_s) / (SHORT - 1)


def measure(steps: list[Sensed], lens: Lens, settings: list[str], jpeg: bool) -> None:
    """Print each command's cost for a frame, as the difference of a long bag and a short one."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lens.yaml").write_text(CALIBRATION.format(lens, list(lens.distortion)))
        settings = [*settings, f"--set=camera.calibration={folder / 'lens.yaml'}"]
        bags = [write_bag(folder / str(n), steps[:n], jpeg=jpeg) for n in (SHORT, LONG)]
        out, route = ("--out", folder / "out", "--force"), ("--route", folder / "route.npz")
        jobs = {"replay --no-report": ("replay", *out, "--no-report")}
        if lens.width == 320 and not jpeg:
            jobs["replay"] = ("replay", *out)
            jobs["replay --no-report --maps"] = ("replay", *out, "--no-report", "--maps")
            jobs["teach"] = ("teach", *route, "--force")
            jobs["replay --no-report --route"] = ("replay", *out, "--no-report", *route)
            jobs["info"] = ("info",)
        for job, words in jobs.items():
            short, long = (cost(*words, bag, *settings) for bag in bags)
            frame_s = (long.cpu_s - short.cpu_s) / (LONG - SHORT)
            print(
                f"{job}, {lens.width}x{lens.height} {'JPEG' if jpeg else 'mono8'}: "
                f"{frame_s / dis_fast_s(steps):.2f} x DIS fast a frame; "
                f"{short.wall_s:.1f} s and {short.peak_mb:.0f} MB for {SHORT} frames, "
                f"{long.wall_s:.1f} s and {long.peak_mb:.0f} MB for {LONG}",
                flush=True,
            )


def main() -> None:
    """Run every measurement."""
    cv2.setNumThreads(1)
    print(f"--help: {np.median([cost('--help').wall_s for _ in range(5)]):.2f} s")
    rig = Rig.draw(SEED)
    settings = [f"--set={name}={value}" for name, value in rig.told(Config()).overrides().items()]
    steps = wandered(rig)
    for size in SIZES:
        for jpeg in (False, True):
            measure(*at_size(steps, rig.lens, size), settings, jpeg)


if __name__ == "__main__":
    main()
