"""Walking along an observation's rays, to find what it says of each cell of the grid."""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Ints, Mask
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.core.obstacles import LAYERS, Observation, Scan
from ros2_vistars.stages.memory import cells as c
from ros2_vistars.stages.memory.cells import CELL_M, OCCUPIED, index, log_odds

RANGE, BEARING = LAYERS, LAYERS + 1  # the columns that follow the evidence for a crossed cell

_STEP_M = 0.8 * CELL_M  # along a ray, so that no cell is stepped over
_SPREAD = 0.75  # the evidence for an obstacle starts at about this share of its range
_FOOT_MARGIN = 1.3  # floor must show this many times as far off as a cell, to clear it
_SEEN_OVER = -2.0  # the evidence against an upright below the view, if floor shows beyond it
_SEEN_PAST = -1.5  # and the least against one in view, if an advancing robot sees past it

# Replacing a rough range by a better one:
_BEHIND_RADII = 3.0  # a ray is followed this far behind its end, in robot radii
_CLOSER = 0.8  # a look from this share of the earlier range places an obstacle clearly better
_SUPERSEDED = 0.7  # the share of the earlier log-odds that each such ray leaves

# Things whose foot is below the view:
_TOO_NEAR_EVIDENCE = 0.4  # the least that shows one
_REMEMBERED = 0.6  # this share of the grid's log-odds of floor there is needed on top
_UNRANGED = 0.8  # where one goes if flow cannot range it, as a share of the nearest floor in view
_UNRANGED_EVIDENCE = 2.0  # the evidence that it is given there


class Look(NamedTuple):
    """Where and when an observation was made."""

    x_m: float  # of the camera
    y_m: float
    yaw_rad: float
    time_s: float  # since the grid was made
    travelled_m: float
    reach_m: float
    advances: bool  # so that flow can range a thing whose foot is below the view


class Rays(NamedTuple):
    """The arrays of a `Scan` and its `Observation`."""

    bearing_rad: Floats
    obstacle_m: Floats
    free_m: Floats
    range_m: Floats
    evidence: Floats
    blind_m: tuple[float, ...]
    roof_m: Floats
    kind: Bytes

    @classmethod
    def of(cls, scan: Scan, seen: Observation) -> "Rays":
        """Return one look's arrays."""
        roof_m = np.full_like(scan.free_m, np.inf) if seen.roof_m is None else seen.roof_m
        ends = (scan.bearing_rad, scan.obstacle_m, scan.free_m)
        return cls(*ends, seen.range_m, seen.evidence, seen.blind_m, roof_m, scan.kind)


@inlined
def _cell(look: Look, bearing_rad: float, along_m: float) -> int:
    angle_rad = look.yaw_rad + bearing_rad
    return index(look.x_m + along_m * math.cos(angle_rad), look.y_m + along_m * math.sin(angle_rad))


@kernel
def too_near(cells: Floats, rays: Rays, look: Look) -> Mask:
    """Return the rays that end at something whose foot is below the view.

    A view with nothing in it could be a blank wall, or a blank floor. So more evidence is needed
    where the grid has seen floor.
    """
    blind_m, is_near = rays.blind_m[0], np.zeros(len(rays.free_m), np.bool_)
    for ray, bearing_rad in enumerate(rays.bearing_rad):
        if rays.free_m[ray] < blind_m:
            at = _cell(look, bearing_rad, max(rays.free_m[ray], _UNRANGED * blind_m))
            needed = _TOO_NEAR_EVIDENCE + _REMEMBERED * max(-cells[at, 0], 0.0)
            for foot in range(np.searchsorted(rays.range_m, blind_m)):
                is_near[ray] |= log_odds(rays.evidence[foot].T, ray) > needed
    return is_near


@inlined
def _first_step(cells: Floats, rays: Rays, ray: int, look: Look) -> int:
    """Return the step along a ray from which its evidence counts.

    A thing whose foot is below the view has no exact range. If the grid already holds an obstacle
    that it could be, the look adds nothing in front of that. If not, it goes at its median range,
    or with no flow, nearly as far off as it can be, so that it shuts no way that is open.
    """
    first = int(rays.range_m[0] / _STEP_M)
    if rays.free_m[ray] >= rays.blind_m[0]:
        return first
    for step in range(first, int(_FOOT_MARGIN * rays.blind_m[0] / _STEP_M)):
        if log_odds(cells, _cell(look, rays.bearing_rad[ray], step * _STEP_M)) > OCCUPIED:
            return step
    nearest_m = 0.0 if look.advances else _UNRANGED * rays.blind_m[0]
    return max(first, int(max(rays.free_m[ray], nearest_m) / _STEP_M))


@kernel
def cross(
    cells: Floats, slots: Ints, rays: Rays, is_near: Mask, look: Look, radius_m: float
) -> tuple[Ints, Floats]:
    """Walk along each ray. Return the cells that were crossed, and a row of evidence for each.

    A cell that several rays cross takes the most that any of them saw. `slots` is room to work in.
    """
    range_m, evidence = rays.range_m, rays.evidence
    steps = int(min(look.reach_m, range_m[-1]) / _STEP_M)
    between_m = np.sqrt(range_m[1:] * range_m[:-1])
    nearest = np.searchsorted(between_m, (np.arange(steps + 1) - 0.5) * _STEP_M)
    crossed = np.empty(len(rays.bearing_rad) * steps + 1, np.int32)
    seen, found = np.empty((len(crossed), LAYERS + 2), np.float32), 0
    for ray, bearing_rad in enumerate(rays.bearing_rad):
        angle_rad, obstacle_m = look.yaw_rad + bearing_rad, rays.obstacle_m[ray]
        dx, dy = math.cos(angle_rad), math.sin(angle_rad)
        if rays.free_m[ray] < rays.blind_m[0] and not is_near[ray]:
            continue
        first = _first_step(cells, rays, ray, look)
        is_moved = is_near[ray] and rays.free_m[ray] < first * _STEP_M
        obstacle_m = first * _STEP_M if is_moved else obstacle_m
        for step in range(first, steps):
            along_m = step * _STEP_M
            at = index(look.x_m + along_m * dx, look.y_m + along_m * dy)
            if obstacle_m < along_m:
                if along_m > obstacle_m + _BEHIND_RADII * radius_m:
                    break
                if along_m < _CLOSER * cells[at, c.SEEN_FROM_M] < math.inf:
                    cells[at, 0] = min(cells[at, 0], _SUPERSEDED * cells[at, 0])
            slot = slots[at]
            if not (slot < found and crossed[slot] == at):
                slot, found = found, found + 1
                slots[at], crossed[slot] = slot, at
                seen[slot, RANGE], seen[slot, BEARING] = along_m, angle_rad
                for layer in range(LAYERS):
                    seen[slot, layer] = -math.inf
            # The evidence for a ray's end is spread over several ranges, but the thing is at one.
            is_beside = along_m > _SPREAD * obstacle_m and abs(along_m - obstacle_m) > CELL_M
            most = 0.0 if is_beside else math.inf
            wider = int(abs(along_m - obstacle_m) <= CELL_M)
            last = min(max(nearest[step + 1], nearest[step] + 1) + wider, len(range_m))
            for foot in range(max(nearest[step] - wider, 0), last):
                for layer in range(LAYERS):
                    seen[slot, layer] = max(
                        seen[slot, layer], min(evidence[foot, layer, ray], most)
                    )
            if is_moved and step <= first + 1:
                seen[slot, 0] = max(seen[slot, 0], _UNRANGED_EVIDENCE)
            if max(along_m, rays.blind_m[0]) * _FOOT_MARGIN < rays.free_m[ray]:
                if along_m < rays.blind_m[0]:
                    seen[slot, 0] = min(seen[slot, 0], _SEEN_OVER)
                elif look.advances and seen[slot, 0] <= 0:
                    seen[slot, 0] = min(seen[slot, 0], _SEEN_PAST)
    return crossed[:found], seen[:found]
