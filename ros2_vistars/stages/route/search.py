"""Finding the robot anywhere on the routes, from one turn on the spot.

The skyline changes little over a few steps, so a sweep of every compartment's skyline names the
likely ones. The floor changes within centimetres, so each of those is then tested by drawing its
view again from the panorama, for each step aside. A pose that fits is then weighed by all the
compartments round it, on every route that passes there.
"""

import math
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.route import CLUSTERS, DEPTHS, NEARNESS_PER_M
from ros2_vistars.core.route_graph import ON_ROUTE_M, Spot
from ros2_vistars.stages.route.atlas import Atlas
from ros2_vistars.stages.route.evidence import Witness, floor_fits, look_evidence, panorama_evidence
from ros2_vistars.stages.route.fix import BAND_M
from ros2_vistars.stages.route.panorama import Panorama
from ros2_vistars.stages.route.scan import SHIFT_BLOCK

_SWEEP_EVERY_RAD = 0.4  # each sweep covers turns of a third of the view to each side
_SWEPT_PER_FRAME = 1200  # compartments, which bounds the cost of one frame
_MOST_TESTED = 60  # compartments, the likeliest first
_FEWEST_TESTED = 15  # a look-alike of the true place is among these
_CONCLUSIVE_NATS = 16.0  # after those, so much evidence ends the search
_WITNESSES = 9  # compartments round a pose that fits
_WITNESS_REACH_M = 1.15  # along the route; at a dead end, only views from behind can tell
_FLOOR_REACH_M = 0.65  # from farther off, the floor that a compartment saw best is out of sight
_LOOKS_PER_FRAME = 5  # together they cost about as much as one test
_SETTLED_NATS = 4.5  # both lobes know the view, so its compartment needs no test of its own
_PROMISING_NATS = -1.0  # the floor alone fits
LONGEST_WAY_M = 15.0  # between two passes of one spot; drift over more would join any two
_FEWEST_SKYLINE_ROWS = 4  # a camera that looks down has no skyline, so its sweep takes the floor


def _grid(ahead: int, aside: int, step_m: tuple[float, float]) -> Doubles:
    steps = np.mgrid[-ahead : ahead + 1, -aside : aside + 1].reshape(2, -1).T
    return np.ascontiguousarray(steps * step_m)


_WIDE_M = _grid(6, 2, (0.024, 0.018))  # a band wide, and to halfway to the next compartment
_CLOSE_M = _grid(3, 3, (0.012, 0.012))


class Finding(NamedTuple):
    """A spot at which the robot may have stood."""

    spot: Spot  # with the heading that it had when it began to turn
    nats: float


@dataclass
class _Candidate:
    """One true pose of the robot, if it is right. Each route that passes there has a spot."""

    spots: list[Finding] = field(default_factory=list)  # each with its own view's evidence
    witnesses: dict[int, Witness] = field(default_factory=dict)  # by compartment


class _Look(NamedTuple):
    pose: Pose  # in the route's frame
    turn_rad: float  # how far the robot had turned when it had that heading
    nats: float
    witness: Witness


def search(atlas: Atlas, panorama: Panorama) -> Generator[None, None, list[list[Finding]]]:
    """Do one frame's work for each item, while the caller fills the panorama.

    Return the distinct poses that fit, each as its spots on the routes, the best seen first.
    """
    likeliest = yield from _sweep(atlas, panorama)
    candidates: list[_Candidate] = []
    weights: list[float] = []
    settled: set[int] = set()
    for rank, (index, yaw_rad, turn_rad) in enumerate(likeliest):
        if rank >= _FEWEST_TESTED and max(weights, default=0.0) > _CONCLUSIVE_NATS:
            break
        if index in settled:
            continue
        look = _test(atlas, panorama, index, yaw_rad, turn_rad)
        yield
        if look.nats < _PROMISING_NATS:
            continue
        spot = atlas.spot(index)._replace(pose=look.pose)
        looks, near = {index: look}, atlas.around(spot, _WITNESS_REACH_M)
        for other in [each for each in near if each != index][:_WITNESSES]:
            looks[other] = _look(atlas, panorama, other, look.pose, look.turn_rad)
            if len(looks) % _LOOKS_PER_FRAME == 0:
                yield
        witnesses = [each.witness for each in looks.values()]
        if not floor_fits(witnesses):
            continue
        first = spot._replace(pose=look.pose.then(Pose(yaw_rad=-look.turn_rad)))
        _add(atlas, candidates, Finding(first, look.nats), looks)
        weights = [_weight(atlas, each.witnesses.values()) for each in candidates]
        if _weight(atlas, witnesses) > _CONCLUSIVE_NATS / 2:
            settled.update(each for each, seen in looks.items() if seen.nats > _SETTLED_NATS)
    return [
        [Finding(spot, nats) for spot, _ in sorted(each.spots, key=lambda seen: -seen.nats)]
        for each, nats in zip(candidates, weights, strict=True)
    ]


def _add(
    atlas: Atlas, candidates: list[_Candidate], seen: Finding, looks: dict[int, _Look]
) -> None:
    """Add a spot and its witnesses to the candidate that it may be."""
    coincide = atlas.graph.may_coincide
    same = (c for c in candidates if coincide(c.spots[0].spot, seen.spot, LONGEST_WAY_M))
    if (candidate := next(same, None)) is None:
        candidates.append(candidate := _Candidate())
    candidate.spots.append(seen)
    for index, look in looks.items():
        known = candidate.witnesses.get(index, look.witness)
        candidate.witnesses[index] = max(known, look.witness, key=lambda w: w.shares.sum())


def _weight(atlas: Atlas, witnesses: Iterable[Witness]) -> float:
    return panorama_evidence(list(witnesses), 2 * atlas.graph.field.half_width_rad)


def _sweep(
    atlas: Atlas, panorama: Panorama
) -> Generator[None, None, list[tuple[int, float, float]]]:
    """Return the compartments whose skylines fit best, each with its yaw and the robot's turn."""
    scores = np.full(len(atlas), -math.inf)
    turns_rad, yaws_rad = np.zeros((2, len(atlas)))
    rows = _sweep_rows(atlas)
    for turn_rad in np.arange(0.0, math.tau - _SWEEP_EVERY_RAD / 2, _SWEEP_EVERY_RAD).tolist():
        while panorama.covered_rad < turn_rad and not panorama.is_whole:
            yield
        contrast = panorama.view(min(turn_rad, panorama.covered_rad))
        for first in range(0, len(atlas), _SWEPT_PER_FRAME):
            which = np.arange(first, min(first + _SWEPT_PER_FRAME, len(atlas)), dtype=np.int32)
            score, yaw_rad = atlas.scanner.sweep(contrast, atlas.table.kinds, which, rows)
            better = score > scores[which]
            scores[which[better]], yaws_rad[which[better]] = score[better], yaw_rad[better]
            turns_rad[which[better]] = min(turn_rad, panorama.covered_rad)
            yield
    while not panorama.is_whole:
        yield
    best = np.argsort(-scores)[:_MOST_TESTED].tolist()
    return [(index, float(yaws_rad[index]), float(turns_rad[index])) for index in best]


def _sweep_rows(atlas: Atlas) -> int:
    """Return how many rows of clusters, from the top, name places in a sweep."""
    rows = atlas.scanner.skyline_rows
    return rows if rows >= _FEWEST_SKYLINE_ROWS else CLUSTERS[0]


def _test(atlas: Atlas, panorama: Panorama, index: int, yaw_rad: float, turn_rad: float) -> _Look:
    taught, viewpoint = atlas.compartment(index), atlas.viewpoint(index)
    skyline = taught.nearness[: max(_sweep_rows(atlas) * DEPTHS[0] // CLUSTERS[0], 1)]
    parallax_per_m = float(skyline.mean()) * NEARNESS_PER_M  # the sweep took this for a turn
    behind_m, bands = atlas.spot(index).pose.since(viewpoint).x_m, int(ON_ROUTE_M / BAND_M - 0.5)
    guesses = (
        Pose(behind_m, left_m, yaw_rad - parallax_per_m * left_m)
        for left_m in (BAND_M * np.arange(-bands, bands + 1)).tolist()
    )
    _, axle = max(_fit(atlas, panorama, index, guess, turn_rad, _WIDE_M) for guess in guesses)
    return _look(atlas, panorama, index, viewpoint.then(axle), turn_rad)


def _fit(
    atlas: Atlas, panorama: Panorama, index: int, axle: Pose, turn_rad: float, offsets_m: Doubles
) -> tuple[float, Pose]:
    """Return the highest drive near a guess at the robot's pose, and the pose there."""
    taught, shifts = atlas.compartment(index), 2 * SHIFT_BLOCK
    drawn, _ = panorama.as_taught(taught, axle, turn_rad)
    drive = atlas.scanner.around(drawn, taught, Pose(), offsets_m, shifts)
    offset, shift = divmod(int(drive.argmax()), shifts)
    x_m, y_m = offsets_m[offset].tolist()
    error = Pose(x_m, y_m, (shift - shifts // 2) * atlas.scanner.column_rad)
    return float(drive.max()), error.then(axle)


def _look(atlas: Atlas, panorama: Panorama, index: int, pose: Pose, turn_rad: float) -> _Look:
    viewpoint = atlas.viewpoint(index)
    _, axle = _fit(atlas, panorama, index, pose.since(viewpoint), turn_rad, _CLOSE_M)
    drawn, turn_rad = panorama.as_taught(atlas.compartment(index), axle, turn_rad)
    response = atlas.new_axons().respond(atlas.cells.fire(drawn), atlas.synapses(index))
    usual = atlas.usual(index)
    witness = Witness.of(response, usual, abs(axle.y_m), turn_rad - axle.yaw_rad)
    if math.hypot(axle.x_m, axle.y_m) > _FLOOR_REACH_M:
        witness = witness._replace(telling=witness.telling * (1.0, 0.0))
    return _Look(viewpoint.then(axle), turn_rad, look_evidence(response, usual), witness)
