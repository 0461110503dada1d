"""Finds a bag's camera, and the calibration, odometry and gyro that belong to it."""

import itertools
import logging
from collections.abc import Sequence
from typing import Any

from ros2_vistars.core.errors import RecordingError
from ros2_vistars.io.bags.storage import Bag, Topic
from ros2_vistars.io.images import is_depth, to_grey

IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
ODOMETRY = "nav_msgs/msg/Odometry"
IMU = "sensor_msgs/msg/Imu"

_USUAL_NAMES = {CAMERA_INFO: "camera_info", ODOMETRY: "odom", IMU: "imu"}
_OUR_OUTPUTS = ("vistars/debug_image", "vistars/flow", "vistars/expansion")
_TRIED_FRAMES = 100  # a camera may start with empty frames

_log = logging.getLogger(__name__)


class NoCameraError(RecordingError):
    """A sound bag that holds no camera."""


def find_camera(bag: Bag, name: str | None) -> Topic:
    """Return the topic that was named, or else the only camera."""
    images = _of_type(bag, *IMAGES)
    if name is not None:
        named = [topic for topic in images if topic.name.strip("/") == name.strip("/")]
        if not named:
            choice = f"give --topic one of {_names(images)}" if images else "it has no camera"
            raise RecordingError(f"{bag.path} has no images on {name}: {choice}")
        return _only_sound(bag, named)
    images = [topic for topic in images if not _base(topic).endswith(_OUR_OUTPUTS)]
    cameras = [topic for topic in images if not _holds_depth(bag, topic)]
    if not cameras:
        depth = f", only depth ({_names(images)})" if images else ""
        raise NoCameraError(
            f"{bag.path} has no camera{depth}: record an Image or CompressedImage topic, "
            "such as camera/image_raw"
        )
    return _only_sound(bag, cameras)


def find_partner(bag: Bag, camera: Topic, msgtype: str) -> Topic | None:
    """Return the topic of this type whose namespace is nearest to the camera's."""
    rivals = [topic for topic in _of_type(bag, *IMAGES) if not _base(topic).endswith(_OUR_OUTPUTS)]

    def rank(topic: Topic) -> tuple[int, bool, int]:
        usual = _parts(topic)[-1] == _USUAL_NAMES[msgtype]
        return _shared(topic, camera), usual, -len(_parts(topic))

    def is_anothers(topic: Topic) -> bool:
        return any(_shared(topic, rival) > _shared(topic, camera) for rival in rivals)

    candidates = [topic for topic in _of_type(bag, msgtype) if not is_anothers(topic)]
    if msgtype == IMU:
        candidates = [topic for topic in candidates if _is_body_gyro(_first(bag, topic))]
    best = [topic for topic in candidates if rank(topic) == max(map(rank, candidates))]
    if len({tuple(_parts(topic)[:-1]) for topic in best}) > 1:
        _log.warning("any of %s could belong to %s: using none", _names(best), camera.name)
        return None
    return best[0] if best else None


def _only_sound(bag: Bag, cameras: list[Topic]) -> Topic:
    faults = {topic: _fault(bag, topic) for topic in cameras}
    sound = [topic for topic in cameras if not faults[topic]]
    if not sound:
        topic = min(cameras, key=lambda topic: IMAGES.index(topic.msgtype))
        raise RecordingError(f"{bag.path}, {topic.name}: {faults[topic]}")
    if len(set(map(_base, sound))) > 1:
        raise RecordingError(f"{bag.path} has several cameras: give --topic one of {_names(sound)}")
    return max(sound, key=lambda topic: (topic.messages, topic.msgtype == IMAGES[0]))


def _fault(bag: Bag, topic: Topic) -> str:
    """Return why none of a topic's first frames can be decoded, or nothing if one can."""
    fault = "no frame can be read: copy or record the bag again"
    for raw in itertools.islice(bag.messages([topic]), _TRIED_FRAMES):
        try:
            to_grey(bag.parse(raw))
        except RecordingError as error:
            fault = str(error)
        else:
            return ""
    return fault


def _holds_depth(bag: Bag, topic: Topic) -> bool:
    if (message := _first(bag, topic)) is None:
        return False
    # Some drivers send millimetres as mono16.
    named_so = any("depth" in part for part in _parts(topic)[-2:])
    kind = getattr(message, "encoding", "") or getattr(message, "format", "")
    return is_depth(message) or (named_so and kind.startswith("mono16"))


def _is_body_gyro(imu: Any) -> bool:
    """A camera's own IMU has z forward, and a covariance of -1 means that there is no gyro."""
    if imu is None:
        return False
    return "optical" not in imu.header.frame_id and imu.angular_velocity_covariance[0] != -1


def _first(bag: Bag, topic: Topic) -> Any:
    try:
        return next(map(bag.parse, bag.messages([topic])), None)
    except RecordingError:
        return None


def _of_type(bag: Bag, *msgtypes: str) -> list[Topic]:
    return [topic for topic in bag.topics if topic.msgtype in msgtypes and topic.messages]


def _base(topic: Topic) -> str:
    """Return the name that a camera's raw and compressed topics share."""
    return topic.name.removesuffix("/compressed").removesuffix("/compressedDepth").strip("/")


def _parts(topic: Topic) -> list[str]:
    return _base(topic).split("/")


def _shared(first: Topic, second: Topic) -> int:
    """Return how many levels of namespace two topics share."""
    levels = zip(_parts(first)[:-1], _parts(second), strict=False)
    return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], levels)))


def _names(topics: Sequence[Topic]) -> str:
    return ", ".join(topic.name for topic in topics)
