"""The bare circuits on a pair of images: one scale, with no filters, feedback or readout."""

import numpy as np
from numpy.typing import ArrayLike

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.errors import SettingError
from ros2_vistars.models.detectors import circuits
from ros2_vistars.models.detectors.tiles import MARGIN, PATCH, SIDE

CIRCUITS = ("gradient", "reichardt", "motion_energy", "barlow_levick")


def opponent_signals(
    circuit: str,
    delayed: ArrayLike,
    direct: ArrayLike,
    span_px: int = 1,
    *,
    off_weight: float = 1.0,
    crossed_weight: float = 1.0,
    third_order: float = 0.0,
    veto: float = 1.0,
) -> Floats:
    """Return (rows, columns, channels): the mean signal in each 8x8 patch of two contrast images.

    The channels are rightward and downward motion; `motion_energy` adds the two diagonals. The
    keywords are those of the `flow.*` settings.
    """
    first, second = np.asarray(delayed, np.float32), np.asarray(direct, np.float32)
    if circuit not in CIRCUITS:
        raise SettingError(f"circuit is {circuit!r}: use one of {', '.join(CIRCUITS)}")
    if first.shape != second.shape or first.ndim != 2 or min(first.shape) < SIDE:
        raise SettingError(
            f"the images have the shapes {first.shape} and {second.shape}: "
            f"give two grey ones of one size, at least {SIDE}x{SIDE}"
        )
    if span_px not in range(1, MARGIN + 1):
        raise SettingError(f"span_px is {span_px!r}: use a whole number from 1 to {MARGIN}")
    windows = [
        np.lib.stride_tricks.sliding_window_view(image, (SIDE, SIDE))[::PATCH, ::PATCH]
        for image in (first, second)
    ]
    weights = (float(off_weight), float(crossed_weight), float(third_order))
    extra = {"reichardt": (weights,), "barlow_levick": (float(veto),)}.get(circuit, ())
    stacks = (np.array(each.reshape(-1, SIDE), order="C") for each in windows)
    signals: Floats = getattr(circuits, circuit)(*stacks, int(span_px), *extra)
    return signals.reshape(*windows[0].shape[:2], -1)
