"""Dense flow for an image pair, and a dense method's flow pooled into the grid."""

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.errors import RecordingError, SettingError
from ros2_vistars.core.noise import noise_level
from ros2_vistars.stages.flow import matching
from ros2_vistars.stages.flow.method import FlowMethod, Vectors, load_method
from ros2_vistars.stages.flow.settings import FlowSettings

SHORTEST_SIDE_PX = 16  # a smaller image has no room for a patch to move


def dense_flow(first: Bytes, second: Bytes, settings: FlowSettings) -> Floats:
    """Return how far each pixel of the grey image `first` moves, as (height, width, 2)."""
    if first.ndim != 2 or first.shape != second.shape or min(first.shape) < SHORTEST_SIDE_PX:
        raise RecordingError(
            f"the images' shapes are {first.shape} and {second.shape}: "
            f"give two grey images of one size, at least {SHORTEST_SIDE_PX} px a side"
        )
    return _checked(load_method(settings.method, settings), first, second)


def _checked(method: FlowMethod, first: Bytes, second: Bytes) -> Floats:
    name = f"{type(method).__module__}:{type(method).__name__}"
    try:
        flow_px = np.asarray(method.dense(first, second), np.float32)
    except Exception as error:  # a user's method can raise anything
        raise SettingError(
            f"flow.method {name} failed ({type(error).__name__}: {error}): mend its dense()"
        ) from error
    if flow_px.shape != (*first.shape, 2):
        raise SettingError(
            f"flow.method {name} returned the shape {flow_px.shape}: return {(*first.shape, 2)}"
        )
    return flow_px


class Pooled:
    """Gives any dense method a grid, with precision from the texture and from how well it fits."""

    def __init__(self, method: FlowMethod) -> None:
        self._method = method

    def dense(self, first: Bytes, second: Bytes) -> Floats:
        """Return the method's own flow."""
        return _checked(self._method, first, second)

    def prepare(self, image: Bytes) -> tuple[Bytes, Floats]:
        """Keep the image beside its logarithm."""
        return image, matching.log_image(image)

    def measure(
        self, reference: tuple[Bytes, Floats], current: tuple[Bytes, Floats], guesses_px: Floats
    ) -> Vectors:
        """Average the flow in each cell. The method finds its own way, so guesses go unused."""
        rows, columns = guesses_px.shape[1:3]
        back_px = self.dense(current[0], reference[0])
        pooled_px = -cv2.resize(back_px, (columns, rows), interpolation=cv2.INTER_AREA)
        flow_px = np.asarray(pooled_px, np.float32)
        noise = noise_level(current[0])
        return Vectors(*matching.match(reference[1], current[1], noise, flow_px[None], flow_px, 0))
