"""Resampling any lens to an upright pinhole of the working size."""

import math
from dataclasses import replace

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles
from ros2_vistars.core.camera import Camera, Lens
from ros2_vistars.stages.ingest.settings import CameraSettings

_SHORTEST_SIDE_PX = 48


class Rectifier:
    """Shrinks, undistorts and rights the frames of one lens. An ideal lens skips the middle."""

    def __init__(self, lens: Lens, settings: CameraSettings) -> None:
        scale = min(1.0, math.sqrt(settings.working_pixels / (lens.width * lens.height)))
        scale = max(scale, _SHORTEST_SIDE_PX / min(lens.width, lens.height))
        small = lens.resized(round(lens.width * scale), round(lens.height * scale))
        cx, cy = small.cx, small.cy
        if settings.upside_down:
            cx, cy = small.width - 1 - cx, small.height - 1 - cy
        camera = Camera(
            small.width, small.height, small.fx, cx, cy, settings.mount, small, settings.upside_down
        )
        shortest_px = small.width / 2 / math.tan(math.radians(settings.working_fov_deg) / 2)
        self._maps = None
        if not _is_pinhole(small) or small.fx < shortest_px:
            camera = _widest(camera, shortest_px)
            source = camera.to_source(_pixels(camera)).astype(np.float32)
            self._maps = cv2.convertMaps(source[..., 0], source[..., 1], cv2.CV_16SC2)
        self.camera = replace(camera, lens=lens)

    def __call__(self, image: Bytes) -> Bytes:
        """Return the working image."""
        size = (self.camera.width, self.camera.height)
        pixels: cv2.typing.MatLike = image
        # Area averaging is quick only by a factor of two, so halve while that fits.
        while pixels.shape[1] >= 2 * size[0]:
            half = (pixels.shape[1] // 2, pixels.shape[0] // 2)
            pixels = cv2.resize(pixels, half, interpolation=cv2.INTER_AREA)
        if pixels.shape[::-1] != size:
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
        if self._maps is not None:
            pixels = cv2.remap(
                pixels, *self._maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
            )
        elif self.camera.upside_down:
            pixels = cv2.flip(pixels, -1)
        return np.require(pixels, np.uint8, ["C", "W"])


def _is_pinhole(lens: Lens) -> bool:
    square = abs(lens.fy / lens.fx - 1) * lens.height < 1
    return square and lens.model != "equidistant" and not any(lens.distortion)


def _pixels(camera: Camera) -> Doubles:
    return np.dstack(np.meshgrid(np.arange(camera.width), np.arange(camera.height))).astype(float)


def _widest(camera: Camera, shortest_px: float) -> Camera:
    """Zoom out until the view leaves the picture, or the lens's polynomial folds back."""
    pixels = _pixels(camera)
    border = np.concatenate([pixels[0, ::8], pixels[-1, ::8], pixels[::8, 0], pixels[::8, -1]])
    corner = (camera.width - 0.5, camera.height - 0.5)
    best = replace(camera, focal_px=max(2 * camera.focal_px, shortest_px))
    reach = np.zeros(len(border))
    while best.focal_px * 0.995 >= shortest_px:
        wider = replace(best, focal_px=best.focal_px * 0.995)
        source = wider.to_source(border)
        further = np.hypot(*(source - (camera.lens.cx, camera.lens.cy)).T)
        if (source < -0.5).any() or (source > corner).any() or (further < reach).any():
            break
        best, reach = wider, further
    return best
