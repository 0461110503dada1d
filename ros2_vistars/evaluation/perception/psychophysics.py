"""The experiments on heading that ViSTARS was compared with people on, run on dots."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.models import stimuli
from ros2_vistars.models.mstd import PUBLISHED, Mstd, MstdSettings

MODELS = {"published": PUBLISHED, "ours": MstdSettings()}
SCENES = {"a cloud of dots": stimuli.dot_cloud, "a ground plane": stimuli.ground_plane}

_WALKING_M_S = 1.9  # a brisk walk
_WIDEST_DEG = 15.0  # of the true headings
_NOISE_PX = 0.3  # in each vector
_SPAN_S = 1 / 15  # one frame of the display

# After Warren and Saunders (1995): a 10 degree square of dots before a wall of dots, whose focus is
# 6 degrees from the observer's. The times, speeds and numbers of dots are our choice.
_OBJECT_DEG = 10.0
_PATH_DEG = 6.0  # from the observer's focus to the object's
_WALL_TTC_S = 5.0  # at the start of a trial
_OBJECT_TTC_S = 10 / 3  # likewise
_TRIAL_S = 1.5  # after which the heading is read


def heading_error_deg(
    settings: MstdSettings,
    scene: Callable[..., stimuli.Dots],
    seeds: range,
    noise_px: float = _NOISE_PX,
    rotation_deg_s: float = 0.0,
) -> float:
    """Return the mean error in azimuth, with a rotation that the model is not told of."""
    errors_deg = []
    for seed in seeds:
        true_deg = np.random.default_rng([seed, 1]).uniform(-_WIDEST_DEG, _WIDEST_DEG)
        velocity = stimuli.heading(true_deg, speed_m_s=_WALKING_M_S)
        rotation = (0.0, math.radians(rotation_deg_s), 0.0)
        flow = stimuli.optic_flow(
            scene(seed=seed), velocity, rotation, _SPAN_S, noise_px, seed=seed
        )
        errors_deg.append(abs(math.degrees(Mstd(settings).respond(flow).azimuth_rad) - true_deg))
    return float(np.nan_to_num(errors_deg, nan=90.0).mean())


def object_bias_deg(
    settings: MstdSettings, seeds: range, opaque: bool, side_deg: float = 0.0
) -> float:
    """Return the mean bias towards an approaching object's own focus, at the end of a trial.

    The object starts `side_deg` from the observer's heading; at 0 it covers that.
    """
    own, biases_deg = stimuli.heading(0.0), []
    for seed in seeds:
        path_deg = _PATH_DEG * (-1) ** seed
        closing, model = stimuli.heading(path_deg), Mstd(settings)
        wall = stimuli.frontal_plane(300, _WALL_TTC_S, 40.0, seed=seed)
        square = stimuli.frontal_plane(25, _OBJECT_TTC_S, _OBJECT_DEG, side_deg, seed + 1)
        for time_s in np.arange(_SPAN_S, _TRIAL_S, _SPAN_S):
            near = square._replace(position_m=square.position_m - closing * time_s)
            far = wall._replace(position_m=wall.position_m - own * time_s)
            dots = near.moving(own - closing).in_front_of(far, opaque)
            response = model.respond(stimuli.optic_flow(dots, own, span_s=_SPAN_S))
        biases_deg.append(math.degrees(response.azimuth_rad) * math.copysign(1.0, path_deg))
    return float(np.mean(biases_deg))


def study(setup: Setup) -> Iterator[Figure]:
    """Yield the errors on dots, with and without rotation, and the bias from a moving object."""
    for method, settings in MODELS.items():
        for name, scene in SCENES.items():
            for rate in (0.0, 1.0, 5.0):
                error = heading_error_deg(settings, scene, setup.seeds, rotation_deg_s=rate)
                yield Figure(
                    f"Heading error on {name}, turning at {rate:g} deg/s", method, error, "deg"
                )
        fixed_eye = replace(
            settings, turn_sd_rad=1e-5
        )  # a wall alone cannot tell a turn from heading
        for name, opaque, side_deg in (
            ("transparent, over the focus", False, 0.0),
            ("opaque, over the focus", True, 0.0),
            ("opaque, 15 degrees aside", True, 15.0),
        ):
            bias = object_bias_deg(fixed_eye, setup.seeds, opaque, side_deg)
            yield Figure(f"Bias from an approaching object, {name}", method, bias, "deg")
