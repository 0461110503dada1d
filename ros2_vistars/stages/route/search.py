"""Finding the robot anywhere on the routes, from one turn on the spot.

The skyline changes little over a few steps, so a sweep of every compartment's skyline names the
likely ones. The floor changes within centimetres, so each of those is then tested by drawing its
view again from the panorama, for each step aside. Its neighbours must agree.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.route import CLUSTERS, DEPTHS, NEARNESS_PER_M
from ros2_vistars.core.route_graph import ON_ROUTE_M, Spot
from ros2_vistars.stages.route.atlas import Atlas
from ros2_vistars.stages.route.evidence import look_evidence
from ros2_vistars.stages.route.fix import BAND_M
from ros2_vistars.stages.route.panorama import Panorama
from ros2_vistars.stages.route.scan import SHIFT_BLOCK

_SWEEP_EVERY_RAD = 0.4  # each sweep covers turns of a third of the view to each side
_SWEPT_PER_FRAME = 1200
_TESTED = 60  # compartments
_WITNESSES = 4  # neighbouring compartments
_WITNESS_WEIGHT = 0.5  # they see much of the same floor, so they are not independent
_PROMISING_NATS = 1.0
_FEWEST_SKYLINE_ROWS = 4  # a camera that looks down has no skyline, so its sweep takes the floor


def _grid(ahead: int, aside: int, step_m: tuple[float, float]) -> Doubles:
    steps = np.mgrid[-ahead : ahead + 1, -aside : aside + 1].reshape(2, -1).T
    return np.ascontiguousarray(steps * step_m)


_WIDE_M = _grid(6, 2, (0.024, 0.018))  # a band wide, and to halfway to the next compartment
_CLOSE_M = _grid(3, 3, (0.012, 0.012))


class Finding(NamedTuple):
    """A spot at which the robot may have stood."""

    spot: Spot
    turn_rad: float  # how far it had turned when it had the spot's heading
    nats: float


def search(atlas: Atlas, panorama: Panorama) -> Iterator[Finding | None]:
    """Do one frame's work for each item. The caller fills the panorama meanwhile."""
    scores = np.full(len(atlas), -math.inf)
    turns_rad, yaws_rad = np.zeros((2, len(atlas)))
    rows = sweep_rows(atlas)
    for turn_rad in np.arange(0.0, math.tau - _SWEEP_EVERY_RAD / 2, _SWEEP_EVERY_RAD).tolist():
        while panorama.covered_rad < turn_rad and not panorama.is_whole:
            yield None
        contrast = panorama.view(min(turn_rad, panorama.covered_rad))
        for first in range(0, len(atlas), _SWEPT_PER_FRAME):
            which = np.arange(first, min(first + _SWEPT_PER_FRAME, len(atlas)), dtype=np.int32)
            score, yaw_rad = atlas.scanner.sweep(contrast, atlas.table.kinds, which, rows)
            better = score > scores[which]
            scores[which[better]], yaws_rad[which[better]] = score[better], yaw_rad[better]
            turns_rad[which[better]] = min(turn_rad, panorama.covered_rad)
            yield None
    while not panorama.is_whole:
        yield None
    for index in np.argsort(-scores)[:_TESTED].tolist():
        yield _test(atlas, panorama, index, float(yaws_rad[index]), float(turns_rad[index]))


def sweep_rows(atlas: Atlas) -> int:
    """Return how many rows of clusters, from the top, name places in a sweep."""
    rows = atlas.scanner.skyline_rows
    return rows if rows >= _FEWEST_SKYLINE_ROWS else CLUSTERS[0]


def _test(
    atlas: Atlas, panorama: Panorama, index: int, yaw_rad: float, turn_rad: float
) -> Finding | None:
    taught, viewpoint = atlas.compartment(index), atlas.viewpoint(index)
    skyline = taught.nearness[: max(sweep_rows(atlas) * DEPTHS[0] // CLUSTERS[0], 1)]
    parallax_per_m = float(skyline.mean()) * NEARNESS_PER_M  # the sweep took this for a turn
    behind_m, bands = atlas.spot(index).pose.since(viewpoint).x_m, int(ON_ROUTE_M / BAND_M - 0.5)
    guesses = (
        Pose(behind_m, left_m, yaw_rad - parallax_per_m * left_m)
        for left_m in (BAND_M * np.arange(-bands, bands + 1)).tolist()
    )
    _, axle = max(_fit(atlas, panorama, index, guess, turn_rad, _WIDE_M) for guess in guesses)
    found = _look(atlas, panorama, index, viewpoint.then(axle), turn_rad)
    if found.nats < _PROMISING_NATS:
        return None
    witnesses = [other for other in atlas.around(found.spot) if other != index][:_WITNESSES]
    pose, turn_rad = found.spot.pose, found.turn_rad
    nats = sum(_look(atlas, panorama, other, pose, turn_rad).nats for other in witnesses)
    return found._replace(nats=found.nats + _WITNESS_WEIGHT * nats)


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


def _look(atlas: Atlas, panorama: Panorama, index: int, pose: Pose, turn_rad: float) -> Finding:
    viewpoint = atlas.viewpoint(index)
    _, axle = _fit(atlas, panorama, index, pose.since(viewpoint), turn_rad, _CLOSE_M)
    drawn, turn_rad = panorama.as_taught(atlas.compartment(index), axle, turn_rad)
    response = atlas.new_axons().respond(atlas.cells.fire(drawn), atlas.synapses(index))
    spot = atlas.spot(index)._replace(pose=viewpoint.then(axle))
    return Finding(spot, turn_rad, look_evidence(response, atlas.usual(index)))
