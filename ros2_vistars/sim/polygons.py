"""Cutting convex polygons, whose corners are rows of 2 or 3 coordinates."""

import numpy as np

from ros2_vistars.core.arrays import Doubles


def clipped(corners: Doubles, beyond: Doubles) -> Doubles:
    """Return the part of a polygon before a cut. `beyond` is how far each corner is past it."""
    kept = []
    for end in range(len(corners)):
        start = end - 1
        if beyond[start] * beyond[end] < 0:
            share = beyond[start] / (beyond[start] - beyond[end])
            kept.append(corners[start] + share * (corners[end] - corners[start]))
        if beyond[end] <= 0:
            kept.append(corners[end])
    return np.reshape(kept, (-1, corners.shape[1]))


def without(outline: Doubles, holes: list[Doubles]) -> list[Doubles]:
    """Return convex pieces that cover a flat polygon but for the holes. All are anticlockwise."""
    pieces = [outline]
    for hole in holes:
        outside = []
        for rest in pieces:
            for start, end in zip(hole, np.roll(hole, -1, axis=0), strict=True):
                beyond = (rest - start) @ ((end - start)[::-1] * (1, -1))
                outside.append(clipped(rest, -beyond))
                rest = clipped(rest, beyond)
        pieces = [piece for piece in outside if len(piece) >= 3]
    return pieces
