"""Several flow methods on the same frames, judged by sensors that none of them is given."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.core.records import Order, Sensed, State, View
from ros2_vistars.models.mstd.templates import directions
from ros2_vistars.pipeline import Pipeline
from ros2_vistars.stages.flow.dense import Pooled
from ros2_vistars.stages.flow.method import load_method
from ros2_vistars.stages.ingest.stage import IngestStage

_SLOWEST_M_S = 0.03  # a slower robot has no heading to compare with
_LONGEST_TTC_S = 15.0  # a farther thing hardly expands, so it is not scored
_SCAN_WITHIN_S = 0.3  # a laser scan counts for a frame that is this near in time
_KNOWN_PER_PX2 = 1.0  # the precision of a vector that is known to about a pixel


class Scores(NamedTuple):
    """One method on one frame. NaN is where there is no reference, or no answer."""

    heading_error_deg: float = math.nan  # no answer counts as 180
    ttc_error_percent: float = math.nan  # no answer counts as 100
    warp_error_grey: float = math.nan
    coverage_percent: float = math.nan
    flow_ms: float = math.nan
    chain_ms: float = math.nan
    heading_azimuth_rad: float = math.nan
    ttc_s: float = math.nan


SUMMED_UP = Scores._fields[:6]


class Row(NamedTuple):
    """One frame."""

    stamp_s: float
    scan_ttc_s: float
    scores: list[Scores]  # one for each method


class _Entrant:
    def __init__(self, config: Config) -> None:
        self._pipeline = Pipeline(config)
        self._dense = Pooled(load_method(config.flow.method, config.flow)).dense

    def score(
        self, sensed: Sensed, pair: tuple[Bytes, Bytes] | None, way: Doubles, ttc_s: float
    ) -> Scores:
        started_s = time.thread_time()
        step = self._pipeline.step(Sensed(sensed.frame), Order())
        stepped_s = time.thread_time()
        if pair is None:
            return Scores()
        flow_px = self._dense(*pair)
        flow_s = time.thread_time() - stepped_s
        motion, precision = step.motion, step.flow.precision
        found = directions(np.array([motion.azimuth_rad]), np.array([motion.elevation_rad]))[0]
        cosine = np.where(np.isfinite(found), found, -way) @ way
        timed_s = step.segments.ttc_s
        return Scores(
            float(np.degrees(np.arccos(np.clip(cosine, -1, 1)))),
            100 * abs((timed_s if math.isfinite(timed_s) else 0.0) / ttc_s - 1),
            warp_error(*pair, flow_px),
            100 * float(np.mean(precision[..., 0] + precision[..., 2] > _KNOWN_PER_PX2)),
            1000 * flow_s,
            1000 * (stepped_s - started_s),
            motion.azimuth_rad,
            timed_s,
        )


class Comparison:
    """Making one loads every method, so that a bad one is refused before any work."""

    def __init__(self, config: Config, methods: Sequence[str]) -> None:
        self._entrants = [_Entrant(config.updated({"flow.method": name})) for name in methods]
        self._ingest = IngestStage(config.camera, config.events)

    def rows(self, frames: Iterable[Sensed], ranges: Doubles) -> Iterator[Row]:
        """Score each frame. `ranges` has rows of a stamp and a range ahead of the axle."""
        before: View | None = None
        for sensed in frames:
            view = self._ingest.step(sensed)
            pair, way, ttc_s = None, np.full(3, math.nan), math.nan
            if before and _follows(view, before):
                pair, way, ttc_s = (
                    (before.image, view.image),
                    _way(view, before),
                    _ttc_s(view, ranges),
                )
            yield Row(
                view.stamp_s, ttc_s, [e.score(sensed, pair, way, ttc_s) for e in self._entrants]
            )
            before = view


def warp_error(first: Bytes, second: Bytes, flow_px: Floats) -> float:
    """Return the mean difference in grey that the flow leaves, apart from a change of exposure."""
    rows, columns = np.indices(first.shape)
    x, y = np.array([columns + flow_px[..., 0], rows + flow_px[..., 1]], np.float32)
    inside = (x >= 0) & (x <= first.shape[1] - 1) & (y >= 0) & (y <= first.shape[0] - 1)
    if not inside.any():
        return math.nan
    was, now = first[inside], cv2.remap(second.astype(np.float32), x, y, cv2.INTER_LINEAR)[inside]
    return float(np.abs(now * (was.mean() / max(now.mean(), 1e-6)) - was).mean())


def medians(table: Doubles) -> Doubles:
    """Return the medians over the frames of (frames, methods, scores), NaN where none is known."""
    return np.asarray(np.ma.median(np.ma.masked_invalid(table), axis=0).filled(math.nan))


def _follows(view: View, before: View) -> bool:
    sound = all(
        each.fault is None or each.fault.state is not State.BLIND for each in (view, before)
    )
    return sound and (view.camera, view.epoch) == (before.camera, before.epoch)


def _way(view: View, before: View) -> Doubles:
    """Return the camera's direction of travel by odometry, in optical axes."""
    if not (view.pose and before.pose and abs(view.speed_m_s) > _SLOWEST_M_S):
        return np.full(3, math.nan)
    _, travel_m = view.camera.mount.carried(view.pose.since(before.pose))
    return travel_m / (np.linalg.norm(travel_m) or math.nan)


def _ttc_s(view: View, ranges: Doubles) -> float:
    """Return the camera's time to contact by the nearest scan, and odometry's speed."""
    if not len(ranges) or view.speed_m_s < _SLOWEST_M_S:
        return math.nan
    stamp_s, range_m = ranges[np.abs(ranges[:, 0] - view.stamp_s).argmin()].tolist()
    since_s = view.stamp_s - stamp_s
    ttc_s = (range_m - view.camera.mount.forward_m) / view.speed_m_s - since_s
    return ttc_s if abs(since_s) < _SCAN_WITHIN_S and 0 < ttc_s < _LONGEST_TTC_S else math.nan
