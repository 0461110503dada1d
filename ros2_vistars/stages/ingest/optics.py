"""Which lens and which mount apply: the user's settings, or what came with the frame."""

import math
from dataclasses import replace
from typing import NamedTuple

from ros2_vistars.core.camera import Lens, Mount
from ros2_vistars.core.pose import wrap
from ros2_vistars.stages.ingest.settings import PI_CAMERA_HFOV_DEG, CameraSettings

FIELD_OF_VIEW, GUESS = "camera.hfov_deg", "a guess"


class ChosenLens(NamedTuple):
    """A lens at the resolution that it was described for, and where it came from."""

    lens: Lens
    source: str  # the calibration's file, `FIELD_OF_VIEW`, "camera_info" or `GUESS`

    @property
    def is_calibrated(self) -> bool:
        """Whether its centre and distortion were measured."""
        return self.source not in (FIELD_OF_VIEW, GUESS)


def choose_lens(
    settings: CameraSettings, given: Lens | None, width: int, height: int
) -> ChosenLens:
    """Return the first that there is of the file's, `hfov_deg`, camera_info's and the Pi camera's.

    `given` is the frame's own lens. Whoever makes frames puts the file's there, if one is set.
    """
    if given and (settings.calibration or not settings.hfov_deg):
        return ChosenLens(given, settings.calibration or "camera_info")
    lens = Lens.ideal(width, height, settings.hfov_deg or PI_CAMERA_HFOV_DEG, settings.fisheye)
    return ChosenLens(lens, FIELD_OF_VIEW if settings.hfov_deg else GUESS)


def with_mount(settings: CameraSettings, from_tf: Mount | None) -> CameraSettings:
    """Return the settings with TF's mount, unless they give their own. It must be in range."""
    if from_tf is None or not settings.takes_mount_from_tf:
        return settings
    is_inverted = abs(from_tf.roll_rad) > math.pi / 2
    upright = from_tf._replace(roll_rad=wrap(from_tf.roll_rad - math.pi * is_inverted))
    return replace(settings, **upright._asdict(), upside_down=settings.upside_down or is_inverted)
