"""What each part of the chain is worth: the same drives, with that part turned off."""

import statistics
from collections.abc import Mapping
from typing import NamedTuple

from ros2_vistars.evaluation.drives.summary import Score, markdown, scores
from ros2_vistars.evaluation.drives.trials import ABLATIONS, Trial
from ros2_vistars.evaluation.episode import Outcome

WHOLE = "vistars"


class Effect(NamedTuple):
    """One driver over all the suites, beside the whole chain."""

    driver: str
    settings: str
    drives: int
    failures: int
    contacts: int
    median_time_ratio: float | None
    median_clearance_m: float
    median_miss_m: float | None  # from the true goal, of the drives that arrived
    needed_in: str  # the suites whose failures at least double, beyond the 95 % intervals


def effects(outcomes: Mapping[Trial, Outcome]) -> list[Effect]:
    """Return a row for each driver. The outcomes must include the whole chain's."""
    pooled = scores(outcomes)
    whole = {score.suite: score for score in pooled if score.driver == WHOLE}
    rows = []
    for driver in dict.fromkeys(trial.driver for trial in outcomes):
        drives = [outcome for trial, outcome in outcomes.items() if trial.driver == driver]
        arrived = [drive for drive in drives if drive.time_ratio is not None]
        worse = (s.suite for s in pooled if s.driver == driver and _doubles(s, whole[s.suite]))
        rows.append(
            Effect(
                driver,
                " ".join(f"{name}={value}" for name, value in ABLATIONS.get(driver, {}).items()),
                len(drives),
                sum(not drive.success for drive in drives),
                sum(drive.contact for drive in drives),
                _median([drive.time_ratio for drive in arrived]),
                statistics.median(drive.clearance_m for drive in drives),
                _median([drive.miss_m for drive in arrived]),
                " ".join(worse),
            )
        )
    return rows


def effect_table(rows: list[Effect]) -> str:
    """Return the effects as Markdown."""
    header = ("driver", "settings", "failed", "contact", "time", "clearance", "miss", "needed in")
    return markdown(
        header,
        (
            (
                row.driver,
                row.settings,
                f"{row.failures}/{row.drives}",
                str(row.contacts),
                "" if row.median_time_ratio is None else f"{row.median_time_ratio:.2f} x",
                f"{row.median_clearance_m:.2f} m",
                "" if row.median_miss_m is None else f"{row.median_miss_m:.2f} m",
                row.needed_in,
            )
            for row in rows
        ),
    )


def _doubles(without: Score, whole: Score) -> bool:
    failures, usual = (1 - score.successes / score.drives for score in (without, whole))
    return failures >= 2 * usual and without.success_interval[1] < whole.success_interval[0]


def _median(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None
