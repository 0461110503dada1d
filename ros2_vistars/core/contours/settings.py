"""The `contours.*` settings, and finding a detector by its name."""

import pkgutil
from dataclasses import dataclass

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.settings import Settings, setting

STEPS = "steps"  # segmentation's own search along each ray, which draws no map
# Each is a function from a grey image and the faintest step in grey that counts, to a mask.
DETECTORS = {
    "roberts": "ros2_vistars.core.contours.operators:roberts",
    "sobel": "ros2_vistars.core.contours.operators:sobel",
    "log": "ros2_vistars.core.contours.operators:laplacian_of_gaussian",
    "canny": "ros2_vistars.core.contours.operators:canny",
    "inhibition": "ros2_vistars.core.contours.inhibition:surround_inhibition",
    "hexagonal": "ros2_vistars.core.contours.hexagonal:hexagonal",
}


@dataclass(frozen=True)
class ContoursSettings(Settings):
    """Which contours bound blank surfaces, and whether routes are learnt from them."""

    method: str = setting(STEPS, "The contour detector.", choices=(STEPS, *DETECTORS))
    faintest: float = setting(10.0, "The least step in grey level, for all but `steps`.", (1, 128))
    for_routes: bool = setting(False, "Teach routes from the contours, not the picture.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.for_routes and self.method == STEPS:
            raise SettingError(
                f"contours.for_routes needs a contours.method: use one of {', '.join(DETECTORS)}"
            )


def contour_map(image: Bytes, method: str, faintest: float) -> Bytes:
    """Return 255 on the contours of a grey image, and 0 elsewhere."""
    drawn: Bytes = pkgutil.resolve_name(DETECTORS[method])(image, faintest).astype("uint8") * 255
    return drawn
