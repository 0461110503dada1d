"""Outcomes pooled by suite and driver, with confidence intervals."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ros2_vistars.evaluation.drives.trials import Trial
from ros2_vistars.evaluation.episode import Outcome

_Z_95 = statistics.NormalDist().inv_cdf(0.975)


def wilson(count: int, total: int) -> tuple[float, float]:
    """Return Wilson's 95 % interval for a share."""
    pad = _Z_95**2
    middle = (count + pad / 2) / (total + pad)
    half = _Z_95 * math.sqrt(count * (total - count) / total + pad / 4) / (total + pad)
    return max(middle - half, 0.0), min(middle + half, 1.0)


@dataclass(frozen=True)
class Score:
    """One driver on one suite."""

    suite: str
    driver: str
    drives: int
    successes: int
    success_interval: tuple[float, float]
    contacts: int
    contact_interval: tuple[float, float]
    median_time_ratio: float | None  # of the drives that arrived
    slow_time_ratio: float | None  # nine in ten of those took no longer
    time_s: float  # simulated, in all
    distance_m: float
    endings: dict[str, int]
    failed_seeds: list[int]


def scores(outcomes: Mapping[Trial, Outcome]) -> list[Score]:
    """Pool the drives of each suite and driver, in the order in which those first appear."""
    groups: dict[tuple[str, str], dict[int, Outcome]] = {}
    for trial, outcome in outcomes.items():
        groups.setdefault((trial.suite, trial.driver), {})[trial.seed] = outcome
    return [_score(*key, by_seed) for key, by_seed in groups.items()]


def _score(suite: str, driver: str, by_seed: dict[int, Outcome]) -> Score:
    drives = by_seed.values()
    successes, contacts = sum(d.success for d in drives), sum(d.contact for d in drives)
    ratios = [d.time_ratio for d in drives if d.time_ratio is not None]
    return Score(
        suite,
        driver,
        len(drives),
        successes,
        wilson(successes, len(drives)),
        contacts,
        wilson(contacts, len(drives)),
        statistics.median(ratios) if ratios else None,
        sorted(ratios)[math.ceil(0.9 * len(ratios)) - 1] if ratios else None,
        math.fsum(d.time_s for d in drives),
        math.fsum(d.distance_m for d in drives),
        dict(Counter(d.ending for d in drives)),
        sorted(seed for seed, d in by_seed.items() if not d.success),
    )


def table(rows: Sequence[Score]) -> str:
    """Return the scores as a Markdown table that also reads well in a terminal."""
    header = (
        "suite",
        "driver",
        "success (95 %)",
        "contact (95 %)",
        "time (9 in 10)",
        "driven",
        "failed seeds",
    )
    return markdown(header, map(_cells, rows))


def markdown(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    """Return a table whose columns line up."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _cells(score: Score) -> tuple[str, ...]:
    def share(count: int, interval: tuple[float, float]) -> str:
        return f"{count}/{score.drives} ({100 * interval[0]:.0f}-{100 * interval[1]:.0f} %)"

    failed, median, slow = score.failed_seeds, score.median_time_ratio, score.slow_time_ratio
    return (
        score.suite,
        score.driver,
        share(score.successes, score.success_interval),
        share(score.contacts, score.contact_interval),
        f"{median:.2f} x ({slow:.2f})" if median and slow else "",
        f"{score.distance_m:.0f} m, {score.time_s / 60:.0f} min",
        " ".join(map(str, failed[:5])) + " ..." * (len(failed) > 5),
    )
