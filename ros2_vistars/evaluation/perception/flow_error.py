"""End-point error of dense flow, on Middlebury's pairs and on rendered drives."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.robot import Command
from ros2_vistars.evaluation.perception.footage import film
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.io.flo import read_flo
from ros2_vistars.sim.oracle import Oracle
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import make_scene
from ros2_vistars.stages.flow.method import load_method

Pair = tuple[Bytes, Bytes, Floats | Doubles]  # the truth is NaN where it is unknown
_LARGEST_PX = 40.0  # larger true flow is not scored


def study(setup: Setup) -> Iterator[Figure]:
    """Yield the mean error of the configured method, and of OpenCV's two."""
    sets = {"rendered drives, up to 40 px": list(rendered_pairs(setup.seeds))}
    if folder := setup.data("flow/middlebury"):
        sets["Middlebury"] = [
            (
                _grey(pair / "frame10.png"),
                _grey(pair / "frame11.png"),
                _known(read_flo(pair / "flow10.flo")),
            )
            for pair in sorted(folder.iterdir())
        ]
    for what, pairs in sets.items():
        for name in dict.fromkeys([setup.config.flow.method, "dis", "farneback"]):
            method = load_method(name, setup.config.flow)
            errors = [
                np.nanmean(np.linalg.norm(method.dense(a, b) - true, axis=2))
                for a, b, true in pairs
            ]
            yield Figure(f"Flow error, {what}", name, float(np.mean(errors)), "px")


def _grey(path: Path) -> Bytes:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), np.uint8)


def _known(flow_px: Floats) -> Floats:
    return np.where(np.abs(flow_px) < 1e9, flow_px, np.float32(np.nan))


def rendered_pairs(seeds: Iterable[int]) -> Iterator[Pair]:
    """Yield pairs one to four frames apart. Pixels that leave the view do not count."""
    for seed in seeds:
        scene, rig = make_scene(("textured", "legs")[seed % 2], seed), Rig.draw(seed)
        shots = list(film(scene, rig, Command(0.16, 0.25 * (seed % 5 - 2)), 12))
        for first, second in ((shots[3], shots[4]), (shots[5], shots[7]), (shots[7], shots[11])):
            true = Oracle(scene, rig).flow(first.exposure, second.exposure)
            landed = rig.pixels() + true
            inside = ((landed >= 0) & (landed <= rig.pixels()[-1, -1])).all(axis=2)
            true[~(inside & (np.linalg.norm(true, axis=2) <= _LARGEST_PX))] = np.nan
            images = first.frame.image, second.frame.image
            if all(image.any() for image in images):
                yield (*images, true)
