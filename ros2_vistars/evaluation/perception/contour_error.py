"""Contour detectors against true boundaries: in rendered rooms, and on a noisy figure."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Mask
from ros2_vistars.core.contours.settings import DETECTORS, contour_map
from ros2_vistars.core.robot import Command
from ros2_vistars.evaluation.perception.footage import film
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.sim.oracle import Oracle
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import make_scene

Labelled = tuple[Bytes, Mask]  # a picture and its true boundaries
RECALLS = (0.5, 0.6, 0.7)  # shares of the true boundary at which the detectors are compared
_THRESHOLDS = np.geomspace(2, 100, 18)  # in grey levels
_NEAR_PX = 2.0  # a mark this near to a boundary has found it
_STEP_GREY = 50.0  # between the test figure and its background


def study(setup: Setup) -> Iterator[Figure]:
    """Yield inhibition's share of Canny's texture edges, and each detector's figure of merit."""
    rooms = {suite: [room(suite, seed) for seed in setup.seeds] for suite in ("textured", "plain")}
    rooms["textured and plain"] = [*rooms["textured"], *rooms["plain"]]
    for suite, views in rooms.items():
        shares = texture_edges("inhibition", views) / texture_edges("canny", views)
        for recall, share in zip(RECALLS, shares.tolist(), strict=True):
            what = f"Texture edges at a recall of {recall}, {suite} boxes"
            yield Figure(what, "inhibition over canny", share, "x")
    for noise in (2.0, 10.0, 20.0):
        for method in DETECTORS:
            what = f"Pratt's figure of merit, noise of {noise:g} on a step of {_STEP_GREY:g}"
            yield Figure(what, method, best_merit(method, noise, setup.seeds[0]), "")


def room(suite: str, seed: int) -> Labelled:
    """Return a view from the start of a drive, with the outlines of its solids."""
    scene, rig = make_scene(suite, seed), Rig.draw(seed)
    shot = next(s for s in film(scene, rig, Command(0.0, 0.0), 3) if s.frame.image.any())
    return shot.frame.image, _boundaries(Oracle(scene, rig).surfaces(shot.exposure).solid)


def texture_edges(method: str, views: Sequence[Labelled]) -> Doubles:
    """Return how many pixels are marked away from any boundary, at each of `RECALLS`."""
    counts = np.zeros((len(_THRESHOLDS), 2))
    for image, true in views:
        off_boundary = _distance_px(true) > _NEAR_PX
        for row, threshold in zip(counts, _THRESHOLDS[::-1], strict=True):
            found = contour_map(image, method, threshold) > 0
            row += ((_distance_px(found)[true] <= _NEAR_PX).sum(), (found & off_boundary).sum())
    recall = counts[:, 0] / sum(true.sum() for _, true in views)
    return np.interp(RECALLS, recall, counts[:, 1], left=np.nan, right=np.nan)


def merit(found: Mask, true: Mask) -> float:
    """Return Pratt's figure of merit, from 0 to 1."""
    worth = 1 / (1 + _distance_px(true)[found] ** 2 / 9)
    return float(worth.sum() / max(found.sum(), true.sum()))


def best_merit(method: str, noise: float, seed: int) -> float:
    """Return the merit on a disc and a square, at the threshold that suited other noise best."""
    shapes = np.zeros((128, 192), np.uint8)
    cv2.circle(shapes, (50, 64), 36, (1,), cv2.FILLED)
    shapes[30:98, 110:170] = 1
    clean = cv2.GaussianBlur(100 + _STEP_GREY * shapes, (0, 0), 0.6)
    noisy = np.random.default_rng(seed).normal(clean, noise, (2, *clean.shape))
    practice, trial = np.rint(noisy).clip(0, 255).astype(np.uint8)

    def score(image: Bytes, threshold: float) -> float:
        return merit(contour_map(image, method, threshold) > 0, _boundaries(shapes))

    return score(trial, max(_THRESHOLDS, key=lambda threshold: score(practice, threshold)))


def _boundaries(labels: np.ndarray) -> Mask:
    across, down = (np.diff(labels, axis=a, prepend=labels.take([0], a)) != 0 for a in (1, 0))
    return np.asarray(across | down)


def _distance_px(mask: Mask) -> Floats:
    return np.asarray(cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5), np.float32)
