"""What a recogniser must do, and finding one by its name."""

import pkgutil
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.errors import SetupError
from ros2_vistars.stages.recognition.framing import framed
from ros2_vistars.stages.recognition.settings import RECOGNISERS


class Match(NamedTuple):
    """A place in the view that resembles the target."""

    likeness: float  # 1 is enough to be the target
    x_px: float  # of its middle
    y_px: float
    width_px: float
    height_px: float
    close: bool = False  # it was large enough to be told from things like it


class Recogniser(Protocol):
    """Its class is called with grey pictures, each of which the object fills."""

    def look(self, image: Bytes, horizon_px: float) -> list[Match]:
        """Return the likeliest few places, given the row of the horizon."""


def learn(name: str, pictures: Sequence[Bytes]) -> Recogniser:
    """Return the named recogniser of the object in the middle of these pictures."""
    try:
        kind = pkgutil.resolve_name(RECOGNISERS[name])
    except ImportError as error:
        raise SetupError(
            f"target.method {name} cannot be loaded ({error}): pip install scikit-learn"
        ) from None
    recogniser: Recogniser = kind(framed(pictures))
    return recogniser
