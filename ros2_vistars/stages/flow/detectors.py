"""The detectors as flow methods. They differ only in the circuit that gives the opponent signal.

A detector sees a pixel or two of motion. So it works on a pyramid, and its delayed input is
shifted by the flow that is expected, which leaves it only the surprise to measure.
"""

import functools
from abc import ABC, abstractmethod

import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Ints
from ros2_vistars.models.detectors import circuits, readout, tiles
from ros2_vistars.stages.flow.method import Vectors
from ros2_vistars.stages.flow.patch import PatchFlow, Pyramid
from ros2_vistars.stages.flow.settings import FlowSettings

_TREMOR_PX = np.eye(2, dtype=np.float32) / 2
_corners = functools.lru_cache(maxsize=16)(tiles.corners)


class Detector(PatchFlow, ABC):
    """The filters, the pyramid and the readout that all four share."""

    _steps = 0  # of Lucas-Kanade: the circuit alone moves a vector
    tunable: tuple[str, ...] = (
        "passes",
        "centre_px",
        "surround_px",
        "normalisation",
        "span_px",
        "slow_prior",
    )

    def __init__(self, settings: FlowSettings) -> None:
        self.settings = settings

    @abstractmethod
    def respond(self, delayed: Floats, direct: Floats) -> Floats:
        """Return the opponent signals (cells, channels) for two stacks of tiles."""

    def prepare(self, image: Bytes) -> Pyramid:
        """Return the pyramid, with each level's contrast."""
        pyramid = super().prepare(image)
        filters = (self.settings.centre_px, self.settings.surround_px, self.settings.normalisation)
        contrasts = [tiles.bordered(tiles.contrast(each, *filters)) for each in pyramid.levels]
        return pyramid._replace(contrasts=contrasts)

    def sense(
        self, reference: Floats, current: Floats, corners_px: Ints, guesses_px: Floats
    ) -> Floats:
        """Return the flow (cells, 2) between two bordered contrast images, at one scale."""
        found_px = np.zeros_like(guesses_px[0])
        direct = tiles.cut(current, corners_px, found_px)

        def response(image: Floats, shift_px: Floats) -> Floats:
            return self.respond(tiles.cut(image, corners_px, shift_px), direct)

        # A signal depends on the pattern as much as on speed. A known tremor tells them apart.
        resting = self.respond(direct, direct)
        gains = np.stack(
            [
                response(current, found_px - px) - response(current, found_px + px)
                for px in _TREMOR_PX
            ]
        )
        expected_px = tiles.best_guess(reference, corners_px, direct, guesses_px)
        for _ in range(self.settings.passes):
            signals = response(reference, expected_px + found_px) - resting
            found_px = readout.velocity(signals, gains, found_px, self.settings.slow_prior)
        return expected_px + found_px

    def _match(
        self, reference: Pyramid, current: Pyramid, level: int, tries: Floats, expected_px: Floats
    ) -> Vectors:
        """Let the circuit find the flow, and judge its precision as any other method's is."""
        corners_px = _corners(current.levels[level].shape, *expected_px.shape[:2])
        contrasts = (reference.contrasts[level], current.contrasts[level])
        flow_px = self.sense(*contrasts, corners_px, tries.reshape(len(tries), -1, 2))
        return super()._match(
            reference, current, level, flow_px.reshape(tries[:1].shape), expected_px
        )


class GradientFlow(Detector):
    """The gradient model. With the slow prior, it is the Bayesian estimator."""

    def respond(self, delayed: Floats, direct: Floats) -> Floats:
        """Return the signals along x and y."""
        return circuits.gradient(delayed, direct, self.settings.span_px)


class ReichardtFlow(Detector):
    """The fly's correlator."""

    tunable = (*Detector.tunable, "off_weight", "crossed_weight", "third_order")

    def respond(self, delayed: Floats, direct: Floats) -> Floats:
        """Return the signals along x and y."""
        own = self.settings
        weights = (own.off_weight, own.crossed_weight, own.third_order)
        return circuits.reichardt(delayed, direct, own.span_px, weights)


class MotionEnergyFlow(Detector):
    """V1's complex cells, which the readout pools as MT's pattern cells do."""

    def respond(self, delayed: Floats, direct: Floats) -> Floats:
        """Return the signals along x, y and the two diagonals."""
        return circuits.motion_energy(delayed, direct, self.settings.span_px)


class BarlowLevickFlow(Detector):
    """The rabbit's direction-selective ganglion cell."""

    tunable = (*Detector.tunable, "veto")

    def respond(self, delayed: Floats, direct: Floats) -> Floats:
        """Return the signals along x and y."""
        return circuits.barlow_levick(delayed, direct, self.settings.span_px, self.settings.veto)
