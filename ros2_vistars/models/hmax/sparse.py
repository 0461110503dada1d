"""Sparse HMAX (after Zhang et al. 2014): both S layers' filters are learnt by sparse coding."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.exceptions import ConvergenceWarning

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.models.hmax import layers
from ros2_vistars.models.hmax.layers import CHANNELS, S1_PX
from ros2_vistars.models.hmax.model import Hmax
from ros2_vistars.models.hmax.units import log_level, unit_length

_MOST_ATOMS = 96  # of the S2 dictionary, since each costs time in every look
_SEEN_AT_PX = 40  # pictures are shrunk to this side to learn the S1 filters


class SparseHmax(Hmax):
    """Learns its dictionaries from the target's pictures, with no labels."""

    _enough = 0.66

    def _filters(self, pictures: Sequence[Bytes]) -> Floats:
        levels = np.array([log_level(picture, _SEEN_AT_PX, _SEEN_AT_PX) for picture in pictures])
        fields = np.lib.stride_tricks.sliding_window_view(levels, (S1_PX, S1_PX), axis=(1, 2))
        samples = unit_length(fields[:, ::2, ::2].reshape(-1, S1_PX * S1_PX))
        atoms = _dictionary(samples, unit_length(layers.gabors().reshape(CHANNELS // 2, -1)), False)
        return (2 * atoms / np.abs(atoms).sum(axis=1, keepdims=True)).reshape(-1, S1_PX, S1_PX)

    def _prototypes(self, views: Sequence[Floats], parts: Floats) -> Floats:
        fields = np.concatenate(
            [layers.patches(view).reshape(-1, parts.shape[1]) for view in views]
        )
        start = parts[np.linspace(0, len(parts) - 1, min(len(parts), _MOST_ATOMS)).astype(int)]
        return _dictionary(unit_length(fields), unit_length(start), True)


def _dictionary(samples: Floats, start: Floats, positive: bool) -> Floats:
    """Return atoms, a few of which add up to each sample."""
    learner = MiniBatchDictionaryLearning(
        len(start),
        alpha=0.4,
        max_iter=3,
        batch_size=256,
        fit_algorithm="cd",
        dict_init=start,
        positive_code=positive,
        random_state=0,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return unit_length(learner.fit(samples).components_)
