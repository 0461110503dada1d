import pytest

from ros2_vistars.config import Config
from ros2_vistars.evaluation.drives.ablation import effects
from ros2_vistars.evaluation.drives.summary import scores, wilson
from ros2_vistars.evaluation.drives.trials import ABLATIONS, Trial
from ros2_vistars.evaluation.episode import Outcome


@pytest.mark.parametrize(
    ("count", "total", "interval"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0.0, 0.1611)), (1, 29, (0.0061, 0.1718))],
)
def test_wilson_matches_newcombes_examples(count, total, interval):
    assert wilson(count, total) == pytest.approx(interval, abs=1e-4)


def test_time_is_the_median_of_the_drives_that_arrived():
    outcomes = {
        Trial("plain", "vistars", seed): Outcome(ending, bool(ratio), "", 30, 5, 0.1, ratio, 0)
        for seed, (ending, ratio) in enumerate(
            [("arrived", 1.1), ("contact", None), ("arrived", 1.3)]
        )
    }
    (score,) = scores(outcomes)
    assert (score.successes, score.contacts, score.failed_seeds) == (2, 1, [1])
    assert score.median_time_ratio == pytest.approx(1.2)
    assert score.slow_time_ratio == 1.3


def test_a_part_is_needed_only_where_failures_double_beyond_chance():
    failures = {"vistars": {"legs": 1, "plain": 1}, "no-brake": {"legs": 12, "plain": 3}}
    outcomes = {
        Trial(suite, driver, seed): Outcome("blocked", seed >= count, "", 30, 5, 0.1, None, 0)
        for driver, counts in failures.items()
        for suite, count in counts.items()
        for seed in range(20)
    }
    whole, without = effects(outcomes)
    assert (whole.failures, whole.needed_in) == (2, "")
    assert (without.failures, without.needed_in) == (15, "legs")


@pytest.mark.parametrize("driver", ABLATIONS)
def test_each_ablation_changes_a_real_setting(driver):
    assert Config().updated(ABLATIONS[driver]) != Config()
