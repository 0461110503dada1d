"""The Bayes filter over where the robot is: at one of the compartments, or off every route."""

import numpy as np
from numpy.typing import ArrayLike

from ros2_vistars.core.arrays import Doubles

LEAST_OFF = 1e-6  # the robot may be carried off at any time, so no place is ever certain


class Belief:
    """A probability for each compartment. What they leave of 1 is for being off every route."""

    def __init__(self, compartments: int) -> None:
        self.mass = np.zeros(compartments)
        self.off = 1.0

    def weigh(self, which: ArrayLike, nats: ArrayLike) -> None:
        """Take a view's evidence for some compartments, against being off every route."""
        self.mass[np.asarray(which)] *= np.exp(nats)
        self._normalise()

    def carry(self, source: int, target: int) -> None:
        """Predict by odometry, which says at which compartment the robot has arrived."""
        moved, self.mass[source] = self.mass[source], 0.0
        self.mass[target] += moved

    def spread(self, steps: Doubles, leaving: float, joining: float) -> None:
        """Predict with no odometry, by the chance of each step from one compartment back onwards.

        The robot may also leave the routes, or join them anywhere.
        """
        count = len(self.mass)
        moved = np.convolve(self.mass, steps)
        moved[1] += moved[0]
        moved[count] += moved[count + 1 :].sum()
        self.mass = moved[1 : count + 1] * (1 - leaving) + (leaving + joining * self.off) / count
        self.off = (1 - joining) * self.off + leaving
        self._normalise()

    def assume(self, compartment: int, probability: float) -> None:
        """Give a compartment a probability, and share the rest among the others as before."""
        self.mass[compartment] = 0.0
        scale = (1 - probability) / (self.mass.sum() + self.off)
        self.mass *= scale
        self.mass[compartment], self.off = probability, self.off * scale

    def _normalise(self) -> None:
        total = self.mass.sum() + self.off
        self.mass /= total
        self.off = max(self.off / total, LEAST_OFF)
