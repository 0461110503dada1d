"""Drives as tidy tables: one row for each drive, and one for each instant of each drive."""

from collections.abc import Iterator, Mapping
from typing import Any

from ros2_vistars.evaluation.drives.trials import Trial
from ros2_vistars.evaluation.episode import Outcome, TrajectoryPoint


def drive_rows(outcomes: Mapping[Trial, Outcome]) -> Iterator[dict[str, Any]]:
    """Yield each drive without its trajectory."""
    for trial, outcome in outcomes.items():
        fields = {name: value for name, value in vars(outcome).items() if name != "trajectory"}
        yield trial._asdict() | fields


def trajectory_rows(outcomes: Mapping[Trial, Outcome]) -> Iterator[dict[str, Any]]:
    """Yield each point of each trajectory, with the columns that name its drive."""
    for trial, outcome in outcomes.items():
        for point in outcome.trajectory:
            yield trial._asdict() | TrajectoryPoint._make(point)._asdict()
