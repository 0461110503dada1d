"""Fit the weights with which segmentation turns its features into likelihoods.

    python fitting/fit_likelihoods.py frames --worlds HOUSE.world WAREHOUSE.world TURTLEBOT3.world
    python fitting/fit_likelihoods.py events --drives 690 --epochs 12

Each simulates short drives, labels every range on every ray from the simulator's truth, minimises
the cross-entropy, and rewrites `ros2_vistars/stages/segmentation/SENSOR.npz`. No real footage and
no scene of the benchmark's suites is used. Run it again after any change to the features, and first
delete that folder's `__pycache__`: numba's cache misses a changed constant in another file.
"""

import argparse
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import flaws
import numpy as np
import worlds
from looks import Look, in_room
from tqdm import tqdm

from ros2_vistars.config import Config
from ros2_vistars.core.obstacles import Kind
from ros2_vistars.stages.segmentation import likelihood, polar
from ros2_vistars.stages.segmentation.context import Context
from ros2_vistars.stages.segmentation.evidence import EvidenceGatherer
from ros2_vistars.stages.segmentation.likelihood import Network

FIRST_SEED = 100_000  # far from any that the benchmark uses
ROOMS_PER_WORLD_DRIVE = 360  # so that about a sixth of the looks are of three worlds
LOCAL_UNITS = (32, 16)
CONTEXT_UNITS = (24, 12)
# How common each class is in real rooms, against these, which are crowded with the rarer hazards.
AS_COMMON = np.array([0.8, 0.45, 0.35, 0.7, 1.0])
# Events often show nothing at all, and the prior then decides. It must not fill an open room.
EVENTS_RARER = 0.4
# On events a leg is faint and covers few rays, but to miss it is as bad as to miss a wall.
NARROW_RAYS = 4
NARROW_WORTH = 6.0
WEIGHT_DECAY = 0.1
FREE = len(Kind)  # the class after the kinds of obstacle
KEPT_OBSTACLES = 0.1  # neighbouring rays and looks say much the same, so a share is enough
KEPT_FLOOR = 0.005  # and far less of the floor, except where the last fit found it hard

Drive = tuple[Iterable[Look], int]  # with its seed


class Samples(NamedTuple):
    """Ranges on rays that are free up to there."""

    features: np.ndarray
    label: np.ndarray  # a `Kind`, or FREE
    weight: np.ndarray  # how many like it were left out


def samples(
    looks: Iterable[Look], seed: int, local: Network | None, in_context: bool = False
) -> Iterator[Samples]:
    """Yield a weighted choice of each look's ranges. An obstacle is taken to fill two of them."""
    config, rng, context = Config(), np.random.default_rng(seed), Context()
    gatherer = EvidenceGatherer(config.segmentation, config.robot, config.contours)
    mismatch = flaws.Mismatches(seed)
    for look in looks:
        seen = gatherer.gather(look.view, look.flow, mismatch(look.flow, look.motion))
        features, past = seen.features, np.arange(len(polar.FEET))[:, None] - look.foot
        chance = np.full(past.shape, 4 * KEPT_FLOOR)
        if local:
            log_odds = likelihood.log_odds(features, local)
            chance = np.minimum(KEPT_FLOOR + np.exp(log_odds.clip(max=9)).sum(1), KEPT_OBSTACLES)
        if in_context:
            features = context.describe(log_odds, seen)
        worth = np.ones(past.shape)
        if not look.view.is_brightness:
            beside = np.minimum(np.roll(look.foot, NARROW_RAYS), np.roll(look.foot, -NARROW_RAYS))
            worth[(past >= 0) & (beside > look.foot + 3)] = NARROW_WORTH
        chance = np.where(past < 0, chance, KEPT_OBSTACLES * worth * (past < 2))
        feet, rays = np.nonzero(rng.random(past.shape) < chance)
        label = np.where(past[feet, rays] < 0, FREE, look.kind[rays]).astype(np.uint8)
        weight = (AS_COMMON[label] * (worth / (chance + 1e-9))[feet, rays]).astype(np.float32)
        yield Samples(features[feet, :, rays].astype(np.float16), label, weight)


def prior(data: Samples) -> np.ndarray:
    """Return the log-odds of each kind before any evidence."""
    totals = np.bincount(data.label, data.weight, FREE + 1)
    return np.log(totals[:FREE] / totals[FREE]).astype(np.float32)


def fit(data: Samples, hidden_units: tuple[int, int], epochs: int) -> Network:
    """Minimise the weighted cross-entropy with Adam. The log-odds of free floor are fixed at 0."""
    rng, batch = np.random.default_rng(0), 1024
    mean = data.features[::50].mean(axis=0, dtype=np.float32)
    spread = data.features[::50].astype(np.float32).std(axis=0) + 0.05
    sizes = (len(mean), *hidden_units, FREE)
    layers = [
        (rng.normal(size=(inputs + 1, outputs)) / np.sqrt(inputs)).astype(np.float32)
        for inputs, outputs in itertools.pairwise(sizes)
    ]
    layers[-1][-1] = prior(data)
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
    steps = epochs * (len(data.label) // batch)
    for step in tqdm(range(steps), "fitting", disable=None):
        chosen = rng.integers(len(data.label), size=batch)
        values = [(data.features[chosen] - mean) / spread]
        for layer in layers:
            sums = values[-1] @ layer[:-1] + layer[-1]
            values.append(sums if layer is layers[-1] else np.maximum(sums, 0))
        odds = np.exp(values.pop().clip(max=30))
        error = odds / (1 + odds.sum(axis=1, keepdims=True))
        error -= np.eye(FREE + 1, FREE, dtype=np.float32)[data.label[chosen]]
        error *= data.weight[chosen, None] / batch
        rate = 0.004 * min((step + 1) / 200, 1 - step / steps)
        for layer, (first, second) in zip(layers[::-1], moments[::-1], strict=True):
            inputs = values.pop()
            gradient = np.vstack([inputs.T @ error, error.sum(axis=0)])
            error = error @ layer[:-1].T * (inputs > 0) if values else error
            first += 0.1 * (gradient - first)
            second += 0.005 * (gradient**2 - second)
            layer[:-1] *= 1 - WEIGHT_DECAY * rate
            layer -= rate * first / (np.sqrt(second) + 1e-6)
    layers[0][:-1] /= spread[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return Network(*(np.ascontiguousarray(layer.T) for layer in layers))


def save(sensor: str, weights: likelihood.Weights) -> None:
    """Write the weights where the package reads them."""
    if sensor == "events":
        weights.in_context.last[:, -1] += np.log(EVENTS_RARER)
        weights.prior[:] += np.log(EVENTS_RARER)
    path = Path(likelihood.__file__).with_name(f"{sensor}.npz")
    np.savez(path, *weights.local, *weights.in_context, weights.prior)


def joined(parts: Iterable[Samples]) -> Samples:
    """Return all the samples as one."""
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def drives(sensor: str, count: int, sdf_worlds: list[Path], first: int) -> Iterator[Drive]:
    """Yield `count` drives through random rooms, and a few through each world."""
    for seed in tqdm(range(first, first + count), "driving", disable=None):
        yield in_room(seed, sensor), seed
    for index, world in enumerate(sdf_worlds * (count // ROOMS_PER_WORLD_DRIVE)):
        yield from ((looks, first + index) for looks in worlds.in_world(world, first + index))


def main() -> None:
    """Fit roughly, to learn which floor is hard; then the local network; then its context."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sensor", choices=("frames", "events"))
    parser.add_argument("--drives", type=int, default=3300)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--worlds", type=Path, nargs="*", default=[], help="SDF worlds, for frames")
    args = parser.parse_args()
    cv2.setNumThreads(1)

    def gathered(count: int, first: int, local: Network | None, in_context: bool) -> Samples:
        chosen = drives(args.sensor, count, args.worlds, first)
        return joined(part for each in chosen for part in samples(*each, local, in_context))

    rough = fit(gathered(args.drives // 10, FIRST_SEED, None, False), LOCAL_UNITS, args.epochs)
    local = fit(gathered(args.drives, FIRST_SEED, rough, False), LOCAL_UNITS, args.epochs)
    data = gathered(args.drives // 3, FIRST_SEED + args.drives, local, True)  # drives not yet seen
    save(args.sensor, likelihood.Weights(local, fit(data, CONTEXT_UNITS, args.epochs), prior(data)))


if __name__ == "__main__":
    main()
