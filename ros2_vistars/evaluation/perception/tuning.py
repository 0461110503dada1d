"""Fitting a detector's parameters to pairs of pictures whose motion is known."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.optimize import minimize

from ros2_vistars.core.arrays import Bytes, Doubles
from ros2_vistars.core.noise import noise_level
from ros2_vistars.core.settings import Value
from ros2_vistars.evaluation.perception.flow_error import Pair, rendered_pairs
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.stages.flow.detectors import Detector
from ros2_vistars.stages.flow.method import load_method
from ros2_vistars.stages.flow.settings import DETECTORS, FlowSettings

# The bare circuit: neighbouring inputs, plain contrast, no prior and no feedback.
TEXTBOOK: dict[str, Any] = {
    "centre_px": 0.3,
    "surround_px": 12,
    "normalisation": 0.0,
    "span_px": 1,
    "slow_prior": 0.0,
    "passes": 1,
    "off_weight": 1.0,
    "crossed_weight": 1.0,
    "third_order": 0.0,
    "veto": 1.0,
}
TRIALS = 120  # sets of parameters that a search tries
_WORST_PX = 2.0  # a few wild vectors would otherwise decide the fit
_NEARBY_PX = (9, 9)  # the square in which a picture is judged to be blank
_FIRST_STEP = 0.3  # of each parameter's range
_SEARCHED = {"passes": (1, 4), "slow_prior": (0.0, 0.03)}  # more passes cost more than DIS medium


class Fit(NamedTuple):
    """The parameters that were found, and errors in pixels on pairs that the fit never saw."""

    parameters: dict[str, Value]
    held_out_px: dict[str, float]  # with `textbook`, `starting` and `tuned` parameters
    with_blanks_px: dict[str, float]  # the same, counting the pixels that show no motion too


def tune(
    start: FlowSettings,
    training: Sequence[Pair],
    held_out: Sequence[Pair],
    trials: int = TRIALS,
    tried: Callable[[], object] = lambda: None,
) -> Fit:
    """Search from `start` by Nelder and Mead's method. `tried` is called after each trial."""
    detector = load_method(start.method, start)
    assert isinstance(detector, Detector)
    training, telling = [without_blanks(p) for p in training], [without_blanks(p) for p in held_out]
    names, specs = detector.tunable, dict(FlowSettings.specs())
    low, high = np.array([_SEARCHED.get(name) or specs[name].limits for name in names]).T

    def parameters(place: Doubles) -> dict[str, Any]:
        values = zip(names, (low + place * (high - low)).tolist(), strict=True)
        return {
            n: round(v) if isinstance(specs[n].default, int) else round(v, 4) for n, v in values
        }

    def cost(place: Doubles) -> float:
        tried()
        return error_px(replace(start, **parameters(place)), training)

    first = ((np.array([getattr(start, name) for name in names]) - low) / (high - low)).clip(0, 1)
    strides = np.where(high - low == 1, 0.6, _FIRST_STEP) * np.where(first < 0.5, 1, -1)
    options = {"maxfev": trials, "initial_simplex": [first, *(first + np.diag(strides)).clip(0, 1)]}
    found = minimize(
        cost, first, method="Nelder-Mead", bounds=[(0, 1)] * len(names), options=options
    )
    choices = {"textbook": TEXTBOOK, "starting": {}, "tuned": parameters(found.x)}
    on_telling_px, on_all_px = (
        {name: error_px(replace(start, **each), pairs) for name, each in choices.items()}
        for pairs in (telling, held_out)
    )
    return Fit(choices["tuned"], on_telling_px, on_all_px)


def without_blanks(pair: Pair) -> Pair:
    """Drop the truth where the picture is blank: no parameter can change what is seen there."""
    first, second, true = pair
    smooth = cv2.GaussianBlur(first.astype(np.float32), (0, 0), 1.0)
    variance = cv2.blur(smooth * smooth, _NEARBY_PX) - cv2.blur(smooth, _NEARBY_PX) ** 2
    textured = variance > max(noise_level(first), 1.0) ** 2
    return first, second, np.where(textured[..., None], true, np.nan)


def error_px(settings: FlowSettings, pairs: Iterable[Pair]) -> float:
    """Return the mean end-point error, in which no pixel counts for more than 2."""
    method, errors = load_method(settings.method, settings), []
    for first, second, true in pairs:
        gap = method.dense(first, second)[::4, ::4] - true[::4, ::4]
        errors.append(np.minimum(np.linalg.norm(gap, axis=2), _WORST_PX).ravel())
    return float(np.nanmean(np.concatenate(errors)))


def set_in_motion(image: Bytes, seed: int) -> Pair:
    """Return a picture before and after a known step forward and turn, each with fresh noise."""
    rng, (height, width) = np.random.default_rng(seed), image.shape
    pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    outward = pixels - (width / 2, height / 2)
    growth = rng.uniform(0.0, 0.02) + rng.uniform(0.0, 0.15) * (outward[..., 1:] / height).clip(0)
    true = (growth * outward + rng.normal(0.0, (4.0, 1.0))).astype(np.float32)
    landed = pixels + true
    first = cv2.remap(
        image, landed[..., 0], landed[..., 1], cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT
    )
    true[((landed < 0) | (landed > pixels[-1, -1])).any(axis=2)] = np.nan
    noisy = rng.normal(np.array([first, image]), max(noise_level(image), 0.5))
    before, after = np.rint(noisy).clip(0, 255).astype(np.uint8)
    return before, after, true


def simulated(first_seed: int) -> tuple[list[Pair], list[Pair]]:
    """Return pairs from three drives to fit to, and from six others to hold out."""
    seeds = range(first_seed, first_seed + 9)
    return list(rendered_pairs(seeds[:3])), list(rendered_pairs(seeds[3:]))


def study(setup: Setup) -> Iterator[Figure]:
    """Tune each detector on simulated drives."""
    pairs = simulated(setup.seeds[0])
    for method in DETECTORS:
        fit = tune(replace(setup.config.flow, method=method), *pairs)
        for name, value in fit.held_out_px.items():
            yield Figure(f"Held-out error, {name} parameters", method, value, "px")
            yield Figure("The same, with blanks", method, fit.with_blanks_px[name], "px")
