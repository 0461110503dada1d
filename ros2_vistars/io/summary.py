"""What a recording holds, found without running the stages."""

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ros2_vistars.config import Config
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.records import Frame
from ros2_vistars.io.bags.event_source import EventBagSource, find_events
from ros2_vistars.io.bags.source import base_stamps_s
from ros2_vistars.io.bags.storage import Bag, Topic
from ros2_vistars.io.bags.topics import NoCameraError
from ros2_vistars.io.events.census import take_census
from ros2_vistars.io.recording import is_bag, open_bag, open_events, open_footage
from ros2_vistars.io.source import Source

Progress = Callable[[Iterable[float], int], Iterable[float]]

_DEFAULTS = Config()


@dataclass(frozen=True)
class Summary:
    """A recording in figures. With no camera, its frames and their size are 0."""

    kind: str
    frames: int = 0
    events: int = 0
    on_events: int = 0
    duration_s: float = 0.0
    width: int = 0
    height: int = 0
    uses: dict[str, str] = field(default_factory=dict)
    topics: tuple[Topic, ...] = ()
    outside_events: int = 0
    lost_packets: int = 0
    sum_x: int = 0
    sum_y: int = 0


def summarise(
    path: Path,
    topic: str | None = None,
    fps: float | None = None,
    progress: Progress = lambda stamps_s, _: stamps_s,
    config: Config = _DEFAULTS,
) -> Summary:
    """Read through a recording. `progress` may wrap its stamps, and is told how many to expect."""
    if is_bag(path):
        with ExitStack() as stack:
            return _of_bag(Bag(path, stack), topic, config, progress)
    if events := open_events(path, config):
        census = vars(take_census(events.packets()))
        return Summary("event file", events.pictures(), uses=events.facts, **census)
    kind = "image folder" if path.is_dir() else "video"
    return _of_camera(kind, open_footage(path, topic, fps), (), progress)


def _of_bag(bag: Bag, topic: str | None, config: Config, progress: Progress) -> Summary:
    kind, topics = "ROS 1 bag" if bag.is_ros1 else "ROS 2 bag", tuple(bag.topics)
    try:
        source = open_bag(bag, topic, config)
    except NoCameraError:
        return Summary(kind, duration_s=_span(base_stamps_s(bag))[1], topics=topics)
    if isinstance(source, EventBagSource):
        census = take_census(source.packets(), source.told_size())
        return Summary(kind, uses=source.facts, topics=topics, **vars(census))
    summary = _of_camera(kind, source, topics, progress)
    with suppress(RecordingError):  # events that cannot be read are still listed as a topic
        if topic is None and (beside := find_events(bag, None)):
            counted = _of_bag(bag, beside.name, config, progress)
            shared = {
                name: getattr(summary, name) for name in ("frames", "width", "height", "uses")
            }
            return replace(
                counted, duration_s=max(summary.duration_s, counted.duration_s), **shared
            )
    return summary


def _of_camera(kind: str, source: Source, topics: tuple[Topic, ...], progress: Progress) -> Summary:
    first = next(iter(source)).frame
    assert isinstance(first, Frame)
    height, width = first.image.shape
    frames, duration_s = _span(progress(source.stamps_s(), source.frames))
    return Summary(kind, frames, 0, 0, duration_s, width, height, source.facts, topics)


def _span(stamps_s: Iterable[float]) -> tuple[int, float]:
    """Return how many stamps there are, and the time from the earliest to the latest."""
    count, first_s, last_s = 0, math.inf, -math.inf
    for stamp_s in stamps_s:
        count, first_s, last_s = count + 1, min(first_s, stamp_s), max(last_s, stamp_s)
    return count, round(last_s - first_s, 6) if count else 0.0
