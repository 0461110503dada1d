"""The camera's flaws, which turn either simulator's clean picture into a frame."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.pose import Pose
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import LUMA

COARSE = 3  # a clean picture's colour has one sample for this many grey pixels each way
RGB_TO_YCRCB = np.array([LUMA, 0.713 * (np.eye(3)[0] - LUMA), 0.564 * (np.eye(3)[2] - LUMA)])

_CHROMA_STEP = 4  # the same for a frame's colour, as after a cheap camera's noise filter
_METERED_GREY = 118.0  # the mean grey level that the automatic exposure aims for
_METERING_S = 1.0  # its time constant
_HUNTING_S = 1.7  # the period of its swing about that level
_BRIGHTEST_METERED = 1.5  # the meter clips a lamp, as the picture does
_MOST_GAIN = 1500.0  # grey levels for unit light; in a dimmer room the picture is dark
_NUDGE_RAD = 1e-4  # the step of the finite differences
_BAND = 5  # rows that are taken to shake alike, which keeps the maps in the processor's cache


class Picture(NamedTuple):
    """A simulator's clean, linear picture."""

    grey: Floats
    chroma: Floats | None = None  # Cr and Cb about 0, `COARSE` times smaller each way


class Exposure(NamedTuple):
    """The truth about one frame, at the moment of its middle row."""

    time_s: float
    pose: Pose
    turn_rad_s: float = 0.0
    shake_rad: tuple[float, float, float] = (0.0, 0.0, 0.0)  # a rotation vector in body axes
    waited_s: float = 0.0  # how long the movers have waited for their cue

    @property
    def mover_s(self) -> float:
        """The time to give to `Scene.solids_at`."""
        return self.time_s - self.waited_s


class SimulatedCamera:
    """Blur, lens, shake, rolling shutter, exposure, flicker, noise, the robot's body and JPEG.

    `locate` says where rays (..., 3) in the body's axes lie in the clean picture, as (x, y).
    """

    def __init__(self, rig: Rig, locate: Callable[[Doubles], Doubles]) -> None:
        self._rig = rig
        self._rng = np.random.default_rng([rig.seed, 2])
        width, height = rig.lens.width, rig.lens.height
        self._maps = _maps(rig.body_rays(), locate)
        small = (width // _CHROMA_STEP, height // _CHROMA_STEP)
        centres = np.asarray(cv2.resize(rig.pixels(), small), float)
        self._chroma_maps = _maps(
            rig.body_rays(centres), lambda r: (locate(r) + 0.5) / COARSE - 0.5
        )
        self._row_delay_s = rig.row_delay_s(np.arange(height, dtype=float))
        self._pixels = width * height
        self._noise = self._rng.standard_normal(3 * self._pixels, np.float32) * rig.flaws.noise_grey
        self._chroma_noise = 128 + self._noise / 2
        self._hunting_phase_rad = self._rng.uniform(0, math.tau)
        self._metered = math.nan
        self._body = _own_body(rig)

    def shake_rad(self, driving: bool) -> tuple[float, float, float]:
        """Draw the next frame's shake."""
        roll, pitch, yaw = self._rng.normal(0.0, self._rig.flaws.shake_rad * driving, 3).tolist()
        return roll, pitch, yaw

    def develop(self, clean: Picture, exposure: Exposure) -> tuple[Bytes, Bytes | None]:
        """Return the grey frame that the camera delivers, and its colour in BGR at half size."""
        flaws = self._rig.flaws
        image = np.zeros((self._rig.lens.height, self._rig.lens.width), np.uint8)
        gains = self._row_gains(clean.grey, exposure.time_s)
        if self._rng.random() < flaws.black_share:
            return image, None if clean.chroma is None else np.dstack([image[::2, ::2]] * 3)
        roll, pitch, yaw = exposure.shake_rad
        yaws = yaw + exposure.turn_rad_s * self._row_delay_s
        grain = self._rng.integers(2 * self._pixels)
        grey = self._blurred(clean.grey, exposure.turn_rad_s * flaws.exposure_s)
        _resample(grey, self._maps, (roll, pitch), yaws, gains, self._noise[grain:], image)
        if self._body:
            top, cover, shade = self._body
            noise = self._noise[grain : grain + cover.size].reshape(cover.shape)
            body = cv2.convertScaleAbs(cv2.scaleAdd(shade, gains[-1] * self._metered, noise))
            image[top:] = cv2.blendLinear(body, image[top:], cover, 1 - cover)
        if flaws.jpeg_quality:
            packed = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, flaws.jpeg_quality))[1]
            image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE), np.uint8)
        if clean.chroma is None:
            return image, None
        rows, _, columns = self._chroma_maps.place.shape
        chroma = np.empty((2, rows, columns), np.uint8)
        yaws, gains = (each[_CHROMA_STEP // 2 :: _CHROMA_STEP].copy() for each in (yaws, gains))
        for channel, plane in enumerate(clean.chroma):
            noise = self._chroma_noise[grain + channel * chroma[0].size :]
            _resample(plane, self._chroma_maps, (roll, pitch), yaws, gains, noise, chroma[channel])
        return image, self._coloured(image, chroma)

    def _coloured(self, image: Bytes, chroma: Bytes) -> Bytes:
        if self._body:  # the robot is grey
            cover = self._body.cover[::-_CHROMA_STEP, ::_CHROMA_STEP]
            hidden = cover[::-1, : chroma.shape[2]] > 0.5
            chroma[:, -len(hidden) :][:, hidden] = 128
        half = (image.shape[1] // 2, image.shape[0] // 2)
        planes = [cv2.resize(plane, half) for plane in (image, *chroma)]
        return np.asarray(cv2.cvtColor(cv2.merge(planes), cv2.COLOR_YCrCb2BGR), np.uint8)

    def _blurred(self, grey: Floats, turn_rad: float) -> Floats:
        """Smear the clean picture over the angle that the camera turns while it is exposed."""
        bands, _, _, columns = self._maps.per_rad.shape
        per_rad = self._maps.per_rad[bands // 2, :, 2, columns // 2]
        size = [round(abs(px * turn_rad) / 2) * 2 + 1 for px in per_rad.tolist()]
        return grey if size == [1, 1] else np.asarray(cv2.blur(grey, size), np.float32)

    def _row_gains(self, grey: Floats, time_s: float) -> Doubles:
        """Meter the first frame. A hunting camera goes on metering, and swings about the result."""
        flaws = self._rig.flaws
        mean = max(float(np.minimum(grey[::12, ::12], _BRIGHTEST_METERED).mean()), 1e-3)
        if math.isnan(self._metered):
            self._metered = mean
        elif flaws.hunting:
            self._metered += (mean - self._metered) / max(_METERING_S * self._rig.rate_hz, 1.0)
        swing = math.sin(math.tau * time_s / _HUNTING_S + self._hunting_phase_rad)
        gain = min(_METERED_GREY / self._metered, _MOST_GAIN)
        gain *= 1 + flaws.hunting * (swing + 0.1 * self._rng.normal())
        if not flaws.flicker:
            return np.full(len(self._row_delay_s), gain)
        flicker = np.sin(math.tau * flaws.flicker_hz * (time_s + self._row_delay_s))
        return gain + gain * flaws.flicker * flicker


class _OwnBody(NamedTuple):
    """The part of the robot that the camera sees, in the rows from `top` down."""

    top: int
    cover: Floats
    shade: Floats  # as a share of the picture's mean


def _own_body(rig: Rig) -> _OwnBody | None:
    cover = rig.body_cover()
    if not cover.any():
        return None
    top = int(cover.any(axis=1).argmax())
    rng = np.random.default_rng([rig.seed, 5])
    panels = cv2.resize(rng.uniform(0.6, 1.4, (2, 9)), cover[top:].shape[::-1], interpolation=0)
    shade = rng.choice((0.25, 0.5, 1.3)) * cv2.GaussianBlur(panels, (0, 0), 2.0)
    return _OwnBody(top, cover[top:], shade.astype(np.float32))


class _Maps(NamedTuple):
    """Where each pixel's ray lands in a clean picture, and how that changes as the camera turns."""

    place: Floats  # (rows, x or y, columns)
    per_rad: Floats  # (bands of rows, x or y, roll or pitch or yaw, columns)


def _maps(rays: Doubles, locate: Callable[[Doubles], Doubles]) -> _Maps:
    bands = rays[np.arange(_BAND // 2, len(rays) + _BAND // 2, _BAND).clip(0, len(rays) - 1)]
    nudged = np.array([locate(bands + np.cross(axis, bands)) for axis in np.eye(3) * _NUDGE_RAD])
    per_rad = (nudged - locate(bands)) / _NUDGE_RAD
    return _Maps(
        np.ascontiguousarray(locate(rays).transpose(0, 2, 1), np.float32),
        np.ascontiguousarray(per_rad.transpose(1, 3, 0, 2), np.float32),
    )


@kernel
def _resample(
    clean: Floats,
    maps: _Maps,
    roll_and_pitch: tuple[float, float],
    yaws: Doubles,
    gains: Doubles,
    noise: Floats,
    image: Bytes,
) -> None:
    """Fill `image` from `clean`. Each row has its own yaw and gain."""
    rows, columns = image.shape
    roll, pitch = np.float32(roll_and_pitch[0]), np.float32(roll_and_pitch[1])
    flat, stride = clean.ravel(), np.uint32(clean.shape[1])
    whole, part = np.empty((2, columns), np.uint32), np.empty((2, columns), np.float32)
    corners, one = np.empty((4, columns), np.float32), np.uint32(1)
    for row in range(rows):
        yaw, gain = np.float32(yaws[row]), np.float32(gains[row])
        for axis in range(2):
            still, per_rad = maps.place[row, axis], maps.per_rad[row // _BAND, axis]
            last = np.float32(clean.shape[1 - axis] - 1.01)
            for x in range(columns):
                place = (
                    still[x] + roll * per_rad[0, x] + pitch * per_rad[1, x] + yaw * per_rad[2, x]
                )
                place = min(max(place, np.float32(0)), last)
                whole[axis, x] = np.int32(place)
                part[axis, x] = place - np.float32(np.int32(place))
        for x in range(columns):
            at = whole[1, x] * stride + whole[0, x]
            corners[0, x], corners[1, x] = flat[at], flat[at + one]
            corners[2, x], corners[3, x] = flat[at + stride], flat[at + stride + one]
        grain = noise[row * columns :]
        for x in range(columns):
            above = corners[0, x] + (corners[1, x] - corners[0, x]) * part[0, x]
            below = corners[2, x] + (corners[3, x] - corners[2, x]) * part[0, x]
            grey = (above + (below - above) * part[1, x]) * gain + grain[x] + np.float32(0.5)
            image[row, x] = np.int32(min(max(grey, np.float32(0)), np.float32(255)))
