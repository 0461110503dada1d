"""One inference along each ray, from the robot outwards: where does the free floor end?

This is the stixel model (Pfeiffer and Franke 2011) for the nearest segment of each ray. The chance
that a ray ends at a range is the chance that it is free up to there, times the chance of an
obstacle there. One pass outwards gives both for every range.
"""

import math

import numpy as np

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.obstacles import LAYERS, NEAR_DROP, Kind
from ros2_vistars.stages.segmentation.polar import FOOT_DIPS, RAYS

RANGE_HEIGHTS = 1 / FOOT_DIPS  # the range of each foot, in camera heights
# Rows of the table of rays. Ranges are in camera heights. MOVING is a probability.
OBSTACLE, FREE, SIGMA, KIND, MOVING = range(5)

_KINDS = len(Kind)
_UPRIGHT, _OVERHANG, _DROP, _MOVER = map(int, Kind)
_LIKELY = math.log(0.08)  # log-odds above these are evidence of an obstacle
# Log-odds this far below each kind's prior are evidence of floor. Later kinds are easier to miss.
_UNLIKELY = (-0.3, -0.8, -1.2)
_WARY = np.float32(40)  # close to a known drop, another is this many times as likely
# There, a stairwell's blank side is likelier than a rug, so any new surface has these odds.
_STRANGE = np.float32(20)
_NARROWEST_DROP = 6  # rays; nine in ten false drops are narrower
_SUREST = np.float32(2.0)  # the most evidence that one look gives in that layer
_NEIGHBOURS = 2  # an obstacle's range may be spread over this many feet to each side
_PLACED = 0.45  # and so much of the probability must lie there, or the ray's end is unknown
_CLEAR = 0.7  # unless a ray that gets as far as some range is this likely to end there
_HIDDEN = 0.03  # and it has at least this chance of getting there
_LEAST_SIGMA = 0.02  # as a share of a range


def infer(log_odds: Floats, prior: Floats, unlike: Floats) -> tuple[Floats, Floats]:
    """Return the table (5, RAYS) and the evidence (feet, LAYERS, RAYS) for memory.

    `log_odds` is (feet, kinds, RAYS), against free floor. `prior` is the same with no evidence.
    `unlike` (feet, RAYS) is how surely the view there differs from the floor.
    """
    odds = np.exp(np.clip(log_odds, -20, 20))
    suspect = _discount_narrow_drops(odds, unlike)
    against_floor, against_all = _by_layer(odds)
    free, evidence = _walk_out(odds, np.log(against_floor), np.log(against_all), prior, suspect)
    return _ends(odds, free), evidence


@inlined
def _as_odds(chance: float) -> float:
    return (chance + 1e-6) / (1 - chance + 1e-4)  # never zero, nor infinite


@kernel
def _discount_narrow_drops(odds: Floats, unlike: Floats) -> Floats:
    """A lamp's reflection flows as a drop does, but over few rays. So a drop is made no likelier
    than the widest run of rays that it belongs to, which is a morphological opening.

    Return the odds (feet, RAYS) that each place is beyond an edge, if a known drop is close by.
    There, even a narrow sign of one counts.
    """
    free, passed = np.ones(RAYS, np.float32), np.zeros(RAYS, np.float32)
    suspect = np.empty((len(odds), RAYS), np.float32)
    for foot in range(len(odds)):
        for ray in range(RAYS):
            against = np.float32(1)
            for kind in range(_KINDS):
                against += odds[foot, kind, ray]
            free[ray] /= against
            passed[ray] += odds[foot, _DROP, ray] * free[ray]  # the chance of an edge
            suspect[foot, ray] = _WARY * passed[ray] + _STRANGE * unlike[foot, ray] ** 2
    opened = np.zeros(RAYS, np.float32)
    for first in range(RAYS - _NARROWEST_DROP + 1):
        least = passed[first : first + _NARROWEST_DROP].min()
        for ray in range(first, first + _NARROWEST_DROP):
            opened[ray] = max(opened[ray], least)
    for ray in range(RAYS):
        discount = _as_odds(opened[ray]) / _as_odds(passed[ray])
        for foot in range(len(odds)):
            odds[foot, _DROP, ray] *= discount
    return suspect


@kernel
def _by_layer(odds: Floats) -> tuple[Floats, Floats]:
    """Return the odds (feet, 3, RAYS) of each still kind: against floor, and against all else."""
    against_floor = np.empty((len(odds), NEAR_DROP, RAYS), np.float32)
    against_all = np.empty_like(against_floor)
    for foot in range(len(odds)):
        for ray in range(RAYS):
            standing = odds[foot, _UPRIGHT, ray] + odds[foot, _MOVER, ray]
            overhang, drop = odds[foot, _OVERHANG, ray], odds[foot, _DROP, ray]
            for kind, own in enumerate((standing, overhang, drop)):
                against_floor[foot, kind, ray] = own
                others = standing + overhang + drop - own
                against_all[foot, kind, ray] = own / (np.float32(1) + max(others, np.float32(0)))
    return against_floor, against_all


@kernel
def _walk_out(
    odds: Floats, against_floor: Floats, against_all: Floats, prior: Floats, suspect: Floats
) -> tuple[Floats, Floats]:
    """Return the chance (feet + 1, RAYS) of being free before each foot, and the evidence.

    Evidence counts as far as the ray is free up to it. The two `against` arrays are logarithms.
    """
    feet, nought = len(odds), np.float32(0)
    free, passed = np.ones((feet + 1, RAYS), np.float32), np.zeros(RAYS, np.float32)
    evidence = np.empty((feet, LAYERS, RAYS), np.float32)
    for foot in range(feet):
        for ray in range(RAYS):
            against = np.float32(1)
            for kind in range(_KINDS):
                against += odds[foot, kind, ray]
            free[foot + 1, ray] = free[foot, ray] / against
            passed[ray] += odds[foot, _DROP, ray] * free[foot + 1, ray]  # the chance of an edge
            wary = suspect[foot, ray]
            in_view = free[foot + 1, ray] + passed[ray]
            evidence[foot, NEAR_DROP, ray] = _SUREST * (wary - 1) / (wary + 1) * in_view * in_view
        for kind in range(NEAR_DROP):
            likely, unlikely = np.float32(_LIKELY), np.float32(prior[kind] + _UNLIKELY[kind])
            for ray in range(RAYS):
                for_it = max(against_all[foot, kind, ray] - likely, nought) * free[foot, ray]
                against_it = min(against_floor[foot, kind, ray] - unlikely, nought)
                evidence[foot, kind, ray] = for_it + against_it * free[foot + 1, ray] ** 2
    return free, evidence


@inlined
def _ending_near(free: Floats, foot: int) -> float:
    """Return the chance that a ray ends within `_NEIGHBOURS` of a foot."""
    return float(
        free[max(foot - _NEIGHBOURS, 0)] - free[min(foot + _NEIGHBOURS + 1, len(free) - 1)]
    )


@inlined
def _likeliest_foot(free: Floats, median: int) -> int:
    """Return where a ray ends, or -1. Vague doubt about the floor does not hide a clear end."""
    feet, likeliest = len(free) - 1, 0
    for foot in range(min(median + 1, feet)):
        if _ending_near(free, foot) > _ending_near(free, likeliest):
            likeliest = foot
    if median < feet and _ending_near(free, likeliest) > _PLACED:
        return likeliest
    for foot in range(median, feet - 1):
        if free[foot + 2] < (1 - _CLEAR) * free[foot] and free[foot] > _HIDDEN:
            return foot + 1
    return -1


@kernel
def _ends(odds: Floats, free: Floats) -> Floats:
    """Return the table. A ray is free up to the median of where it may end."""
    feet, by_ray = len(odds), free.T.copy()
    table, shares = np.full((5, RAYS), np.nan, np.float32), np.empty(_KINDS, np.float32)
    for ray, line in enumerate(by_ray):
        median = 0
        while median < feet and line[median + 1] > 0.5:
            median += 1
        table[FREE, ray], table[KIND, ray] = RANGE_HEIGHTS[max(median - 1, 0)] * (median > 0), 0
        likeliest = _likeliest_foot(line, median)
        if likeliest < 0:
            continue
        mean = square = 0.0
        mass, shares[:] = _ending_near(line, likeliest), 0.0
        for foot in range(max(likeliest - _NEIGHBOURS, 0), min(likeliest + _NEIGHBOURS + 1, feet)):
            ends = (line[foot] - line[foot + 1]) / mass
            mean += ends * RANGE_HEIGHTS[foot]
            square += ends * RANGE_HEIGHTS[foot] ** 2
            for kind in range(_KINDS):
                shares[kind] += odds[foot, kind, ray] * line[foot + 1]
        table[OBSTACLE, ray] = mean
        table[FREE, ray] = mean if likeliest <= median else table[FREE, ray]
        table[SIGMA, ray] = math.sqrt(max(square - mean**2, (_LEAST_SIGMA * mean) ** 2))
        table[KIND, ray], table[MOVING, ray] = shares.argmax(), shares[_MOVER] / mass
    return table
