"""What the neighbouring rays and the earlier looks say of each range on each ray.

Earlier answers are carried along by the robot's motion. A real obstacle, or the edge of a drop,
stays at its place on the floor and so builds up. A reflection or a bad match does not.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.lanes import WIDTH, load, store
from ros2_vistars.core.obstacles import Kind
from ros2_vistars.core.pose import Pose
from ros2_vistars.stages.segmentation import features as first
from ros2_vistars.stages.segmentation.evidence import Evidence
from ros2_vistars.stages.segmentation.lines import MARGIN, PADDED, pool
from ros2_vistars.stages.segmentation.polar import FEET, FOOT_DIPS, RAYS

_KINDS = len(Kind)
_MEMORY_S = 1.2  # what is carried fades by a factor of e in this time
_MEMORY_HEIGHTS = 0.8  # or in this much travel, in camera heights
_NEAR_RAYS = 2  # each probability is pooled over this many rays to each side
_FAR_RAYS = 8  # and again over this many
_ALONG_FEET = 5  # how many ranges before and behind are summed
# Beside each kind's probability and a count of the looks, these features are carried.
_CARRIED = np.array(first.LASTING, np.int32)
_PASSED_ON = np.array(first.FOR_CONTEXT)
_RANGES = 1 / FOOT_DIPS
_FEET_PER_HEIGHT = (1 / np.gradient(_RANGES)).astype(np.float32)
_POOLED_CARRIED = 3 * _KINDS + WIDTH  # where that feature is; those along the ray follow
_FILLED = _POOLED_CARRIED + 5  # and then four that are filled in from the sides
_NEAR_HIGHLIGHT = _FILLED + 4 + len(_PASSED_ON)  # last, a highlight on each of two stretches
_HIGHLIGHTS = np.array(first.HIGHLIGHTS)
_HIGHLIGHT_RAYS = 3  # a highlight misleads this many rays to each side
_FAINT_HIGHLIGHT = np.float32(0.02)  # so small a share of clipped cells already counts for half
COUNT = _NEAR_HIGHLIGHT + len(_HIGHLIGHTS)


class Context:
    """Keeps the running average of earlier looks."""

    def __init__(self) -> None:
        self._carried = np.zeros(((len(FEET) + 3) * (RAYS + 3), WIDTH), np.float32)

    def describe(self, log_odds: Floats, look: Evidence) -> Floats:
        """Return the context (feet, COUNT, RAYS) of one look's own log-odds."""
        features, bearings, step = look.features, look.bearing_rad, look.step
        kept = math.exp(-abs(look.since_s) / _MEMORY_S - math.hypot(*step[:2]) / _MEMORY_HEIGHTS)
        odds = np.exp(np.minimum(log_odds, 20))
        back = tuple(map(float, Pose().since(step)))
        out, self._carried = _describe(
            log_odds, odds, features, self._carried, bearings, back, kept
        )
        standing = out[:, _KINDS + Kind.UPRIGHT] + out[:, _KINDS + Kind.OVERHANG]
        first.fill_surfaces(features, standing, out, _FILLED)
        return out


@kernel
def _describe(
    log_odds: Floats,
    odds: Floats,
    features: Floats,
    carried: Floats,
    bearings: Floats,
    back: tuple[float, ...],
    kept: float,
) -> tuple[Floats, Floats]:
    """`carried` has a row for each foot and ray, inside a border of zeros. `back` is the pose that
    the camera had when that was made, in its present frame."""
    feet, stride, one = len(FEET), RAYS + 3, np.float32(1)
    out = np.empty((feet, COUNT, RAYS), np.float32)
    renewed, fresh = np.zeros_like(carried), np.ones((RAYS, WIDTH), np.float32)
    old, places = np.empty_like(fresh), np.empty((2, RAYS), np.float32)
    free, totals = np.empty(RAYS, np.float32), np.zeros((feet + 1, RAYS), np.float32)
    lines = np.zeros((_KINDS + 1, PADDED), np.float32)  # each kind's probability, and all carried
    per_rad = one / (bearings[1] - bearings[0])
    turned_rays = np.float32(-back[2]) * per_rad
    cos, sin = np.cos(bearings), np.sin(bearings)
    along = (-back[0] * cos - back[1] * sin).astype(np.float32)
    across = (back[0] * sin - back[1] * cos).astype(np.float32)
    for foot in range(feet):
        for ray in range(RAYS):
            against = one
            for kind in range(_KINDS):
                against += odds[foot, kind, ray]
            free[ray] = one / against
            totals[foot + 1, ray] = totals[foot, ray] + one - one / against
            was = max(_RANGES[foot] + along[ray], np.float32(0.1))
            moved_feet = (
                (was - _RANGES[foot]) * _FEET_PER_HEIGHT[foot] * 2 / (one + was / _RANGES[foot])
            )
            places[0, ray] = min(max(foot + one + moved_feet, 0), feet + 1)
            places[1, ray] = min(
                max(ray + one + turned_rays + across[ray] / was * per_rad, 0), RAYS + 1
            )
        for kind in range(_KINDS):
            for ray in range(RAYS):
                out[foot, kind, ray] = max(log_odds[foot, kind, ray], np.float32(-12)) / 4
                fresh[ray, kind] = lines[kind, MARGIN + ray] = odds[foot, kind, ray] * free[ray]
        for ray in range(RAYS):
            for index, feature in enumerate(_CARRIED):
                fresh[ray, _KINDS + index] = features[foot, feature, ray]
        for ray in range(RAYS):
            row, column = int(places[0, ray]), int(places[1, ray])
            at, right, down = row * stride + column, places[1, ray] - column, places[0, ray] - row
            near, far = load(carried, at, 0), load(carried, at + stride, 0)
            near += (load(carried, at + 1, 0) - near) * right
            far += (load(carried, at + stride + 1, 0) - far) * right
            value = near + (far - near) * down
            store(old, ray, 0, value)
            value = value * kept + load(fresh, ray, 0) * (1 - kept)
            store(renewed, (foot + 1) * stride + ray + 1, 0, value)
        for ray in range(RAYS):
            for lane in range(WIDTH):
                out[foot, 3 * _KINDS + lane, ray] = old[ray, lane]
            lines[_KINDS, MARGIN + ray] = old[ray, 0] + old[ray, 1] + old[ray, 2] + old[ray, 3]
        of_foot = out[foot]
        for kind in range(_KINDS):
            pool(lines, kind, _NEAR_RAYS, of_foot, _KINDS + kind)
            pool(lines, kind, _FAR_RAYS, of_foot, 2 * _KINDS + kind)
        pool(lines, _KINDS, _NEAR_RAYS, of_foot, _POOLED_CARRIED)
        for index, feature in enumerate(_PASSED_ON):
            for ray in range(RAYS):
                of_foot[_FILLED + 4 + index, ray] = features[foot, feature, ray]
        for index, feature in enumerate(_HIGHLIGHTS):
            for ray in range(RAYS):
                lines[0, MARGIN + ray] = features[foot, feature, ray]
            pool(lines, 0, _HIGHLIGHT_RAYS, of_foot, _NEAR_HIGHLIGHT + index)
            for ray in range(RAYS):
                share = of_foot[_NEAR_HIGHLIGHT + index, ray]
                of_foot[_NEAR_HIGHLIGHT + index, ray] = share / (share + _FAINT_HIGHLIGHT)
    for foot in range(feet):
        edges = (foot - _ALONG_FEET, foot - 1, foot + 1, foot + 2)
        ends = (foot - 1, foot, foot + 2, foot + 1 + _ALONG_FEET)
        for index in range(4):
            start, end = min(max(edges[index], 0), feet), min(max(ends[index], 0), feet)
            for ray in range(RAYS):
                summed = totals[end, ray] - totals[start, ray]
                out[foot, _POOLED_CARRIED + 1 + index, ray] = summed / (summed + np.float32(0.5))
    return out, renewed
