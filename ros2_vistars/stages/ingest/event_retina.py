"""What an event camera has lately seen, as images that the rest of the chain can use.

At 0.2 m/s one window holds a fraction of a pixel's motion, so events are summed into a leaky
image of log brightness. The leak removes the unknown first view, and the drift that unequal
thresholds cause. It runs with time, and also with each pixel's own events, so that it keeps up
with a turn. What is left moves with the scene, and can be matched like a frame.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.core import spikes as columns
from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.records import NEWS_SCALE, EventArray, Events, Trace
from ros2_vistars.stages.ingest.event_filter import Counts, EventFilter
from ros2_vistars.stages.ingest.rectify import Rectifier
from ros2_vistars.stages.ingest.settings import EventsSettings

_LEAK_S = 0.25  # the time in which a pixel's brightness estimate fades
_LEAK_PER_EVENT = 0.15  # it also fades by this share at each event, so that errors cannot add up
_BLUR_PX = 0.62  # of the working image
_GREY_PER_EVENT = 20.0  # grey levels in the contrast image
_SIGNAL_SIGMAS = 3.0  # by which neighbours must agree more than chance, to count as a scene
_EDGE_EVENTS = 0.3  # for each pixel: how many the image of edges holds
_EDGE_GREY = 90.0  # grey levels for each event in the image of edges
_LEAST_SHIFT_PX = 0.25  # a smaller turn is not worth the blur of resampling
_SETTLING_S = 0.35  # until the contrast image is old enough to measure flow on
_RUSH = 1.0  # events for each pixel in one window
_HALVES = 0.8  # events for each pixel in both halves together


class Sight(NamedTuple):
    """One window, as the parts of a `View`."""

    edges: Bytes
    trace: Trace
    tally: dict[str, int]
    has_signal: bool  # the window holds more than noise


class EventRetina:
    """Keeps one sensor's filters and images. Make a new one to start afresh."""

    def __init__(self, rectifier: Rectifier, settings: EventsSettings) -> None:
        camera, lens = rectifier.camera, rectifier.camera.lens
        shift = 0
        while (
            not (lens.width | lens.height) >> shift & 1 and lens.width >> shift + 1 > camera.width
        ):
            shift += 1
        self._rectify, self._settings = rectifier, settings
        self._filter = EventFilter(lens.width, lens.height, shift)
        self._pixels, self._bin = lens.width * lens.height, 4**shift
        self._scale = (lens.width >> shift) / camera.width
        self._level = np.zeros((lens.height >> shift, lens.width >> shift), np.float32)
        self._edges = np.zeros((camera.height, camera.width), np.float32)
        self._last = columns.room_for(0)
        self._seen_s = 0.0

    def step(self, events: Events, turn_rad_s: float | None) -> Sight:
        """Take the next window. The turn rate is odometry's, if there is any."""
        budget = max(round(self._settings.budget_mev_s * 1e6 * self._settings.window_s), 1)
        counts = self._filter(events.spikes, events.span_s, budget)
        has_signal = counts.surplus > _SIGNAL_SIGMAS
        self._integrate(counts, events.span_s)
        news = self._working(counts.supported, NEWS_SCALE * has_signal, 0.0)
        edges = self._add_edges(
            news, events.span_s * has_signal, (turn_rad_s or 0.0) * events.span_s
        )

        trace = Trace(self._contrast(self._level), news)
        self._seen_s += events.span_s * has_signal
        rushed = len(events.spikes.x) > _RUSH * self._pixels
        if turn_rad_s is None and has_signal and (rushed or self._seen_s < _SETTLING_S):
            trace = Trace(trace.contrast, news, *self._halves(events.spikes, budget))
        self._last = events.spikes
        return Sight(edges, trace, counts.tally | {"lost_packets": events.lost_packets}, has_signal)

    def _add_edges(self, news: Bytes, busy_s: float, turn_rad: float) -> Bytes:
        """Add news as of the window's middle. Edges fade only as new ones come."""
        fading = cv2.mean(news)[0] / NEWS_SCALE / _EDGE_EVENTS + busy_s / _LEAK_S
        self._edges = self._turned(self._edges, turn_rad / 2) * np.float32(math.exp(-fading))
        self._edges = self._turned(self._edges + news, turn_rad / 2)
        return np.asarray(cv2.convertScaleAbs(self._edges, alpha=_EDGE_GREY / NEWS_SCALE), np.uint8)

    def _turned(self, image: Floats, turn_rad: float) -> Floats:
        """Return an image as it would look after the robot had turned left."""
        camera = self._rectify.camera
        if abs(turn_rad) * camera.focal_px < _LEAST_SHIFT_PX:
            return image
        lens = np.array(
            [[camera.focal_px, 0, camera.cx], [0, camera.focal_px, camera.cy], [0, 0, 1]]
        )
        rotation = np.asarray(cv2.Rodrigues(-turn_rad * camera.mount.rotation()[2])[0], float)
        warp = lens @ rotation @ np.linalg.inv(lens)
        size, border = (camera.width, camera.height), cv2.BORDER_REPLICATE
        return np.asarray(cv2.warpPerspective(image, warp, size, borderMode=border), np.float32)

    def _integrate(self, counts: Counts, span_s: float) -> None:
        """Leak and add, as if the window's events were spread evenly over it."""
        fading = -span_s / _LEAK_S / 2
        half = cv2.addWeighted(counts.total, -_LEAK_PER_EVENT / 2, counts.total, 0.0, fading)
        cv2.exp(half, half)
        self._level *= half
        self._level += counts.net
        self._level *= half

    def _halves(self, spikes: EventArray, budget: int) -> tuple[tuple[Bytes, ...], float]:
        """Return the latest events as two images of equal spans, which need no past."""
        wanted = round(_HALVES * self._pixels)
        if len(spikes.x) < wanted:
            spikes = columns.joined([self._last, spikes])
        spikes = columns.part(spikes, slice(-wanted, None))
        first_us, last_us = int(spikes.t_us[0]), int(spikes.t_us[-1])
        if last_us <= first_us:
            return (), 0.0
        middle = int(np.searchsorted(spikes.t_us, first_us + (last_us - first_us) // 2))
        images = []
        for half in (slice(middle), slice(middle, None)):
            counts, _ = self._filter.count(columns.part(spikes, half), budget)
            images.append(self._contrast(self._filter.without_hot(counts) / self._bin))
        return tuple(images), (last_us - first_us) / 2e6

    def _contrast(self, level: Floats) -> Bytes:
        return self._working(level, _GREY_PER_EVENT, 128.0)

    def _working(self, image: Floats, gain: float, offset: float) -> Bytes:
        grey = cv2.addWeighted(image, gain, image, 0.0, offset, dtype=cv2.CV_8U)
        blurred = cv2.GaussianBlur(grey, (5, 5), _BLUR_PX * self._scale)
        return self._rectify(np.asarray(blurred, np.uint8))
