"""What a recording holds, found without running the stages."""

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from ros2_vistars.io.bags.source import BagSource, base_stamps_s
from ros2_vistars.io.bags.storage import Bag, Topic
from ros2_vistars.io.bags.topics import NoCameraError
from ros2_vistars.io.recording import is_bag, open_footage
from ros2_vistars.io.source import Source

Progress = Callable[[Iterable[float], int], Iterable[float]]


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


def summarise(
    path: Path,
    topic: str | None = None,
    fps: float | None = None,
    progress: Progress = lambda stamps_s, _: stamps_s,
) -> Summary:
    """Read through a recording. `progress` may wrap its stamps, and is told how many to expect."""
    if not is_bag(path):
        kind = "image folder" if path.is_dir() else "video"
        return _of_camera(kind, open_footage(path, topic, fps), (), progress)
    with ExitStack() as stack:
        bag = Bag(path, stack)
        kind = "ROS 1 bag" if bag.is_ros1 else "ROS 2 bag"
        try:
            return _of_camera(kind, BagSource(bag, topic), tuple(bag.topics), progress)
        except NoCameraError:
            return Summary(kind, duration_s=_span(base_stamps_s(bag))[1], topics=tuple(bag.topics))


def _of_camera(kind: str, source: Source, topics: tuple[Topic, ...], progress: Progress) -> Summary:
    height, width = next(iter(source)).frame.image.shape
    frames, duration_s = _span(progress(source.stamps_s(), source.frames))
    return Summary(kind, frames, 0, 0, duration_s, width, height, source.facts, topics)


def _span(stamps_s: Iterable[float]) -> tuple[int, float]:
    """Return how many stamps there are, and the time from the earliest to the latest."""
    count, first_s, last_s = 0, math.inf, -math.inf
    for stamp_s in stamps_s:
        count, first_s, last_s = count + 1, min(first_s, stamp_s), max(last_s, stamp_s)
    return count, round(last_s - first_s, 6) if count else 0.0
