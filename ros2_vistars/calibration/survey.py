"""What a drive leaves for calibration: matches between pairs of frames, and odometry's track.

Pairs are chosen by how far the picture has moved, since odometry's timing is yet to be found.
"""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ros2_vistars.calibration.track import Track
from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.camera import Camera
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.records import Frame, Sensed
from ros2_vistars.io.calibration import read_calibration
from ros2_vistars.stages.flow.method import Vectors
from ros2_vistars.stages.flow.patch import PatchFlow, Pyramid
from ros2_vistars.stages.ingest.optics import choose_lens, with_mount
from ros2_vistars.stages.ingest.rectify import Rectifier
from ros2_vistars.stages.ingest.settings import CameraSettings

_MOST_PAIRS = 6000  # five minutes at 20 Hz
_WORKING_PIXELS = 320 * 240  # the size for which the limits below were chosen
_BLOCKS = (10, 13)  # each gives its best match
_WIDEST_PX = 24.0  # the most that a pair's quicker patches move
_LONGEST_S = 0.35  # between the two frames of a pair
_SHARP_PER_PX2 = 4.0  # the precision of a match that is known to half a pixel
_FEWEST_SHARP = 12  # matches, for a pair to be kept
_NO_GUESS = np.zeros((0, 1, 1, 2), np.float32)


class Pair(NamedTuple):
    """Matches between two frames, in working pixels from the centre, as the camera gave them."""

    before_s: float
    after_s: float
    before_px: Floats  # (matches, 2)
    after_px: Floats
    whitening: Floats  # (matches, 2, 2): turns an error in pixels into deviations
    shift_px: float  # typical, to the right
    growth: float  # of the picture, as a share
    moved_px: float  # by its quicker patches


class _Seen(NamedTuple):
    stamp_s: float
    pyramid: Pyramid
    travelled_px: float


class Survey:
    """Give it each frame in turn. It keeps to the first run of the clock, and the first size."""

    def __init__(self, settings: CameraSettings) -> None:
        self.settings = settings
        self.pairs: list[Pair] = []
        self.track = Track()
        self.frames = 0
        self.calibrated = bool(settings.calibration)  # whether `camera.lens` is more than a guess
        self._file_lens = read_calibration(Path(settings.calibration)) if self.calibrated else None
        self._matcher = PatchFlow()
        self._rectifier: Rectifier | None = None
        self._seen: deque[_Seen] = deque(maxlen=32)
        blank = self._matcher.prepare(np.zeros((48, 48), np.uint8))
        self._matcher.measure(blank, blank, _NO_GUESS)  # so that no live frame waits for numba

    @property
    def camera(self) -> Camera:
        """The working pinhole, as the settings or camera_info describe the lens."""
        assert self._rectifier
        return self._rectifier.camera

    @property
    def full(self) -> bool:
        """Whether further frames are passed over."""
        return len(self.pairs) >= _MOST_PAIRS

    def add(self, sensed: Sensed) -> None:
        """Take one frame with its readings. Windows of events are passed over."""
        frame = sensed.frame
        if not isinstance(frame, Frame) or self.full:
            return
        self.track.add(sensed)
        if self._rectifier is None:
            self._rectifier = self._first_rectifier(frame)
        lens = self.camera.lens
        is_later = not self._seen or frame.stamp_s > self._seen[-1].stamp_s
        if is_later and frame.image.shape == (lens.height, lens.width):
            self.frames += 1
            self._match(frame.stamp_s, self._matcher.prepare(self._rectifier(frame.image)))

    def _first_rectifier(self, frame: Frame) -> Rectifier:
        height, width = frame.image.shape
        chosen = choose_lens(self.settings, self._file_lens or frame.lens, width, height)
        self.calibrated = chosen.is_calibrated
        with suppress(SettingError):  # ingest reports a mount that is out of range
            self.settings = with_mount(self.settings, frame.mount)
        plain = replace(self.settings, upside_down=False, working_pixels=_WORKING_PIXELS)
        return Rectifier(chosen.lens.resized(width, height), plain)

    def _match(self, stamp_s: float, pyramid: Pyramid) -> None:
        travelled_px = 0.0
        if self._seen and stamp_s - self._seen[-1].stamp_s < 2 * _LONGEST_S:
            last = self._seen[-1]
            vectors = self._matcher.measure(last.pyramid, pyramid, _NO_GUESS)
            pair = self._pair(last.stamp_s, stamp_s, vectors)
            travelled_px = last.travelled_px + (pair.moved_px if pair else 2 * _WIDEST_PX)
            first = self._reference(stamp_s, travelled_px)
            if first is not last:
                stretch = np.float32((stamp_s - first.stamp_s) / (stamp_s - last.stamp_s))
                guesses_px = (vectors.flow_px * stretch)[None]
                vectors = self._matcher.measure(first.pyramid, pyramid, guesses_px)
                pair = self._pair(first.stamp_s, stamp_s, vectors)
            if pair:
                self.pairs.append(pair)
        self._seen.append(_Seen(stamp_s, pyramid, travelled_px))

    def _reference(self, stamp_s: float, travelled_px: float) -> _Seen:
        for seen in self._seen:
            if (
                stamp_s - seen.stamp_s < _LONGEST_S
                and travelled_px < seen.travelled_px + _WIDEST_PX
            ):
                return seen
        return self._seen[-1]

    def _pair(self, before_s: float, after_s: float, vectors: Vectors) -> Pair | None:
        xy, flow_px, precision = _best_of_each_block(vectors)
        sharp = precision[:, 0] + precision[:, 2] > _SHARP_PER_PX2
        if sharp.sum() < _FEWEST_SHARP:
            return None
        after_px = xy - np.array([self.camera.cx, self.camera.cy], np.float32)
        length_px = np.hypot(*flow_px.T)
        shift_px = np.median(flow_px[sharp], axis=0)
        outward_px = after_px[sharp] - after_px[sharp].mean(axis=0)
        spreading = ((flow_px[sharp] - shift_px) * outward_px).sum(axis=1)
        growth = np.median(spreading / ((outward_px**2).sum(axis=1) + 1))
        gist = map(float, (shift_px[0], growth, np.percentile(length_px[sharp], 85)))
        whitening = _whitening(precision, 0.05 + 0.005 * length_px)
        return Pair(before_s, after_s, after_px - flow_px, after_px, whitening, *gist)


def _best_of_each_block(vectors: Vectors) -> list[Floats]:
    shape = vectors.xy.shape[:2]
    rows, columns = np.indices(shape).reshape(2, -1)
    block = rows * _BLOCKS[0] // shape[0] * _BLOCKS[1] + columns * _BLOCKS[1] // shape[1]
    xx, xy, yy = vectors.precision.reshape(-1, 3).T
    merit = (xx * yy - xy * xy) / (xx + yy + 1e-6) + 0.01 * (xx + yy)
    order = np.lexsort((-merit, block))
    best = order[np.unique(block[order], return_index=True)[1]]
    return [np.nan_to_num(grid.reshape(len(block), -1)[best]) for grid in vectors]


def _whitening(precision: Floats, least_sd_px: Doubles) -> Floats:
    strengths, axes = np.linalg.eigh(precision[:, [0, 1, 1, 2]].reshape(-1, 2, 2))
    strengths = np.maximum(strengths, 0)
    scale = np.sqrt(strengths / (1 + strengths * least_sd_px[:, None] ** 2))
    return np.asarray(scale[..., None] * axes.transpose(0, 2, 1), np.float32)
