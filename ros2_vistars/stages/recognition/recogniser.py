"""What a recogniser must do, and finding one by its name."""

import pkgutil
from collections.abc import Sequence
from typing import Protocol

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.errors import SetupError
from ros2_vistars.models.hmax import Match
from ros2_vistars.stages.recognition.framing import framed
from ros2_vistars.stages.recognition.settings import RECOGNISERS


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
