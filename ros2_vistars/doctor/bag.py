"""Examining a bag."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from ros2_vistars.config import Config
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.records import Sensed
from ros2_vistars.doctor.examination import examine
from ros2_vistars.doctor.findings import Finding, fault, fault_of, ok, skipped, warning
from ros2_vistars.doctor.timing import Stream
from ros2_vistars.io.bags import topics
from ros2_vistars.io.bags.storage import Bag, Topic
from ros2_vistars.io.bags.transforms import TF_TYPES
from ros2_vistars.io.images import to_grey
from ros2_vistars.io.messages import stamp_s, to_odometry
from ros2_vistars.io.recording import open_bag

Progress = Callable[[Iterable[Sensed], int], Iterable[Sensed]]

_EXPECTED = {
    "image_raw": topics.IMAGES[0],
    "camera_info": topics.CAMERA_INFO,
    "odom": topics.ODOMETRY,
    "imu": topics.IMU,
}
_RARE = 0.02  # of the messages; a drive coasts over the odd bad one


def examine_bag(
    path: Path, topic: str | None, config: Config, progress: Progress
) -> Iterator[Finding]:
    """Yield a finding for each check that a bag allows."""
    with ExitStack() as stack:
        bag = Bag(path, stack)
        yield from _types(bag)
        try:
            source = open_bag(bag, topic, config)
        except RecordingError as error:
            yield fault_of("camera", error)
            return
        facts = source.facts
        camera = Stream("camera", facts.get("camera") or facts["events"])
        odometry = Stream("odometry", facts.get("odometry", ""))
        yield ok("topics", ", ".join(facts.values()))
        if "events" in facts:
            yield skipped("camera rate", "a still event camera is rightly silent")
        else:
            yield from _read(bag, camera, topics.IMAGES, "encoding", _encoding)
        if tf := [t for t in bag.topics if t.name == odometry.topic and t.msgtype in TF_TYPES]:
            for raw in bag.messages(tf):
                with suppress(RecordingError):  # the source warns of those
                    for arrival in source.readings(raw):
                        odometry.add(arrival.record.stamp_s, arrival.at_s)
        elif odometry.topic:
            yield from _read(bag, odometry, (topics.ODOMETRY,), "odometry", _frame)
        else:
            yield fault("odometry", "the bag has no odometry", "start the base, and record odom")
        # Recorders lose the last second of a topic now and then.
        end_s = max(camera.arrivals_s[-1:] + odometry.arrivals_s[-1:], default=0.0) - 1.0
        yield from examine(camera, odometry, progress(source, source.frames), end_s, config)
        yield skipped("QoS and cmd_vel", "only a live robot shows them")


def _types(bag: Bag) -> Iterator[Finding]:
    for topic in bag.topics:
        wanted = _EXPECTED.get(topic.name.rpartition("/")[2], topic.msgtype)
        if topic.msgtype != wanted:
            judge = warning if wanted == topics.IMU else fault
            yield judge("types", f"{topic.name} is a {topic.msgtype}", f"publish {wanted} there")


def _read(
    bag: Bag, stream: Stream, kinds: tuple[str, ...], check: str, describe: Callable[[Any], str]
) -> Iterator[Finding]:
    """Fill a stream with its sound messages, and report on the others."""
    chosen: list[Topic] = [t for t in bag.topics if t.name == stream.topic and t.msgtype in kinds]
    descriptions, spoilt, first = set(), 0, ""
    for raw in bag.messages(chosen):
        try:
            message = bag.parse(raw)
            descriptions.add(describe(message))
            stream.add(stamp_s(message.header), raw.arrival_ns * 1e-9)
        except RecordingError as error:
            spoilt, first = spoilt + 1, first or str(error)
    if not spoilt:
        yield ok(check, ", ".join(sorted(descriptions)[:5]))
        return
    _, _, seen, fix = fault_of(check, first)
    total = spoilt + len(stream.stamps_s)
    judge = fault if spoilt > _RARE * total else warning
    yield judge(check, f"{seen}, in {spoilt} of {total} messages", fix)


def _encoding(image: Any) -> str:
    to_grey(image)
    return str(image.format if hasattr(image, "format") else image.encoding)


def _frame(message: Any) -> str:
    if not to_odometry(message).is_sound:
        raise RecordingError("its pose is not finite, or is absurdly large: restart the base")
    return f"of {message.child_frame_id or 'the base'}"
