"""Resampling any lens to an upright pinhole of the working size."""

import math
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles
from ros2_vistars.core.camera import Camera, Lens
from ros2_vistars.stages.ingest.resample import Resampler
from ros2_vistars.stages.ingest.settings import CameraSettings

_SHORTEST_SIDE_PX = 48  # the working image is never smaller, or flow would have too few cells
_ZOOM_STEP = 0.995  # between the focal lengths that are tried for the widest view
_COLOUR_SHRINK = 4  # cameras and codecs keep little fine detail in colour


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
        self._undistort = None
        if not _is_pinhole(small) or small.fx < shortest_px:
            camera = _widest(camera, shortest_px)
            source = camera.to_source(_pixels(camera))
            corner = np.array([small.width - 1, small.height - 1])
            self._undistort = Resampler(corner - source if settings.upside_down else source)
        self.camera = replace(camera, lens=lens)
        self._colour_maps: dict[tuple[int, ...], tuple[Any, Any]] = {}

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
        if self.camera.upside_down:
            pixels = cv2.flip(pixels, -1)
        upright = np.require(pixels, np.uint8, ["C", "W"])
        return self._undistort(upright) if self._undistort else upright

    def colour(self, bgr: Bytes) -> Bytes:
        """Return the working image in colour and small, from the camera's picture at any size."""
        if bgr.shape not in self._colour_maps:
            camera, lens = self.camera, self.camera.lens
            pixels = _pixels(camera).astype(np.float32)
            centres = cv2.resize(pixels, None, fx=1 / _COLOUR_SHRINK, fy=1 / _COLOUR_SHRINK)
            scale = (bgr.shape[1] / lens.width, bgr.shape[0] / lens.height)
            source = (camera.to_source(np.asarray(centres, float)) + 0.5) * scale - 0.5
            x, y = source.astype(np.float32).transpose(2, 0, 1).copy()
            self._colour_maps = {bgr.shape: cv2.convertMaps(x, y, cv2.CV_16SC2)}
        maps = self._colour_maps[bgr.shape]
        small = cv2.remap(bgr, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(small, np.uint8)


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
    centre, longest_px = (camera.cx, camera.cy), max(2 * camera.focal_px, shortest_px)
    zooms = _ZOOM_STEP ** np.arange(1 + int(math.log(shortest_px / longest_px, _ZOOM_STEP)))
    scale = camera.focal_px / (longest_px * zooms[:, None, None])
    source = camera.to_source(centre + (border - centre) * scale)
    reach = np.abs((source - (camera.lens.cx, camera.lens.cy)) @ (1, 1j))
    leaves = np.any((source < -0.5) | (source > corner), axis=(1, 2))
    fails = leaves[1:] | (np.diff(reach, axis=0) < 0).any(axis=1)
    return replace(camera, focal_px=float(longest_px * zooms[np.append(fails, True).argmax()]))
