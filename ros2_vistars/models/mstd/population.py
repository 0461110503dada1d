"""A sheet of heading cells, and their recurrent competition (Browning, Grossberg, Mingolla 2009).

Neighbours excite each other faster than linearly, and every cell divides every other's activity.
The paper integrates that shunting network through time; here it takes one step for each flow field.
"""

from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.jit import inlined, kernel
from ros2_vistars.models.mstd.settings import MstdSettings
from ros2_vistars.models.mstd.templates import SCORING, directions

_NEIGHBOUR_SD_RAD = 0.15  # the reach of the excitation
_RESTING_GAIN = 0.02  # of a cell that gets no feedback
_SILENT = 1e-6  # a cell with less than this share of the activity excites no others


class Matches(NamedTuple):
    """How the templates that were tried fit one flow field."""

    directions: Doubles  # (templates, 3)
    scores: Doubles  # (templates, 4): the misfit, then the template's own rotation vector
    winner: int  # after the competition


def spaced_rad(widest_deg: float, step_deg: float) -> Doubles:
    """Return evenly spaced angles that include zero."""
    count = widest_deg // step_deg
    return np.radians(step_deg * np.arange(-count, count + 1))


class Population:
    """Cells that each prefer one heading. `activity` is (elevations, azimuths), and sums to 1."""

    def __init__(self, settings: MstdSettings) -> None:
        self._settings, self._score = settings, SCORING[settings.scoring]
        self.azimuth_rad = spaced_rad(settings.widest_azimuth_deg, settings.azimuth_step_deg)
        self.elevation_rad = spaced_rad(settings.widest_elevation_deg, settings.elevation_step_deg)
        self.activity = np.zeros((len(self.elevation_rad), len(self.azimuth_rad)), np.float32)
        self._all = directions(self.azimuth_rad, self.elevation_rad)
        self._level = directions(self.azimuth_rad, np.zeros(1))
        self._excitation = tuple(
            np.exp(-0.5 * ((angles - angles[:, None]) / _NEIGHBOUR_SD_RAD) ** 2).astype(np.float32)
            for angles in (self.elevation_rad, self.azimuth_rad)
        )

    def respond(
        self, cells: Floats, axes: Doubles, turn_sd_rad: Doubles, level_only: bool = False
    ) -> Matches:
        """Match the templates with a table of flow, and let the cells compete.

        The rows of `axes` are the sheet's right, down and ahead, in optical axes. A wheeled robot
        travels along the floor, so for one only the level row of cells need be tried.
        """
        lattice = (self._level if level_only else self._all).dot(axes)
        scores = self._score(cells, lattice, turn_sd_rad)
        settings = self._settings
        self.activity, winner = _compete(
            self.activity, scores, self._excitation, settings.sharpness, settings.recurrence
        )
        return Matches(lattice, scores, winner)

    def peak(self, matches: Matches, axes: Doubles) -> Doubles:
        """Return the best direction between the winner and its neighbours."""
        misfit = matches.scores[:, 0].reshape(-1, len(self.azimuth_rad))
        row, column = divmod(matches.winner, len(self.azimuth_rad))
        azimuth = _least(self.azimuth_rad, misfit[row], column)
        elevation = _least(self.elevation_rad, misfit[:, column], row) if len(misfit) > 1 else 0.0
        return np.asarray(directions(np.array([azimuth]), np.array([elevation]))[0] @ axes)


def _least(angles_rad: Doubles, misfit: Doubles, index: int) -> float:
    """Return where a parabola through a sample and its neighbours is lowest."""
    if not 0 < index < len(misfit) - 1:
        return float(angles_rad[index])
    before, here, after = misfit[index - 1 : index + 2].tolist()
    shift = (before - after) / max(2 * (before - 2 * here + after), abs(before - after), 1e-12)
    return float(angles_rad[index] + shift * (angles_rad[1] - angles_rad[0]))


@inlined
def _add_feedback(
    before: Floats, excitation: tuple[Floats, ...], line: Floats, out: Floats
) -> None:
    """Spread the squared activity across, and then up and down."""
    vertical, horizontal = excitation
    rows, columns = before.shape
    for row in range(rows):
        for j in range(columns):
            line[j] = 0.0
        is_active = False
        for column in range(columns):
            square = before[row, column] * before[row, column]
            if square > _SILENT**2:
                is_active = True
                for j in range(columns):
                    line[j] += square * horizontal[column, j]
        for i in range(rows if is_active else 0):
            for j in range(columns):
                out[i, j] += vertical[row, i] * line[j]


@kernel
def _compete(
    before: Floats, scores: Doubles, excitation: tuple[Floats, ...], sharpness: float, gain: float
) -> tuple[Floats, int]:
    """Return the next activity and the winning template. Scores may cover only the middle row."""
    feedback, activity = np.zeros_like(before), np.zeros_like(before)
    if gain:
        _add_feedback(before, excitation, np.empty(before.shape[1], np.float32), feedback)
    cells, feedback_of = activity.reshape(-1), feedback.reshape(-1)
    first, strongest, least = (before.size - len(scores)) // 2, 1e-12, np.inf
    for k in range(before.size):
        strongest = max(strongest, feedback_of[k])
    for k in range(len(scores)):
        least = min(least, scores[k, 0])
    total, winner = 0.0, 0
    for k in range(len(scores)):
        match = (least / scores[k, 0]) ** sharpness
        cells[first + k] = match * (_RESTING_GAIN + gain * feedback_of[first + k] / strongest)
        total += cells[first + k]
        winner = k if cells[first + k] > cells[first + winner] else winner
    for k in range(len(scores)):  # there is no total if the flow was not finite
        cells[first + k] = cells[first + k] / total if total > 0 else 0.0
    return activity, winner
