"""The latest transform between any two TF frames, for bags and live topics alike, with no ROS."""

import logging
import math
from typing import Any

import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.pose import Pose

_BASE_FRAMES = ("base_footprint", "base_link")  # by preference: the first is on the floor
_BODY_TO_OPTICAL = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
_LOWEST_CAMERA_M = 0.02  # a lower one is a placeholder, such as a transform of zeros
_STEADY = 0.005  # metres or radians; a smaller change of the mount is a joint's jitter
_FARTHEST_M = 1e8  # beyond any map's coordinates
_MOST_FRAMES = 10_000  # bounds memory, if some node invents frames without end

_log = logging.getLogger(__name__)


def frame_name(frame_id: str) -> str:
    """Return a frame's name without the leading slash that ROS 1 allowed."""
    return frame_id.lstrip("/")


class TfTree:
    """Keeps each frame's latest link to its parent. It does not interpolate in time."""

    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Any]] = {}  # by child: its parent, and the Transform
        self._mounts: dict[str, Mount | None] = {}
        self._carriers: set[str] = set()  # the frames whose links place a camera on the base
        self._stale: set[str] = set()  # the cameras whose mounts may have changed

    def add(self, message: Any) -> None:
        """Take a TFMessage from /tf or /tf_static."""
        for stamped in message.transforms:
            child, parent = frame_name(stamped.child_frame_id), frame_name(stamped.header.frame_id)
            if child in self._links or len(self._links) < _MOST_FRAMES:
                if child in self._carriers or self.parent(child) != parent:
                    self._stale.update(self._mounts)
                self._links[child] = parent, stamped.transform

    def parent(self, frame: str) -> str | None:
        """Return the frame in which this one is placed, if anyone has published that."""
        link = self._links.get(frame_name(frame))
        return link[0] if link else None

    def lineage(self, frame: str) -> list[str]:
        """Return a frame, its parent, and so on up to the root."""
        frames = [frame_name(frame)]
        while (parent := self.parent(frames[-1])) is not None and parent not in frames:
            frames.append(parent)
        return frames

    def frames(self) -> list[str]:
        """Return every frame that a link names."""
        return sorted({*self._links, *(parent for parent, _ in self._links.values())})

    def matrix(self, target: str, source: str) -> Doubles | None:
        """Return the 4x4 matrix that takes points from `source` to `target`, if they are linked."""
        from_source, from_target = self.lineage(source), self.lineage(target)
        meeting = next((frame for frame in from_source if frame in from_target), None)
        if meeting is None:
            return None
        placed = []
        for frames in (from_target, from_source):
            placed.append(np.eye(4))
            for frame in frames[: frames.index(meeting)]:
                if (link := _matrix(self._links[frame][1])) is None:
                    return None
                placed[-1] = link @ placed[-1]
        return np.asarray(np.linalg.solve(*placed), np.float64)

    def pose(self, target: str, source: str) -> Pose | None:
        """Return where `source` stands on the floor of `target`, if they are linked."""
        if (matrix := self.matrix(target, source)) is None:
            return None
        return Pose(matrix.item(0, 3), matrix.item(1, 3), math.atan2(matrix[1, 0], matrix[0, 0]))

    def camera_mount(self, frame: str) -> Mount | None:
        """Return the mount of an image's frame. An upside-down camera has a roll near pi."""
        if frame not in self._mounts or frame in self._stale:
            self._stale.discard(frame)
            before, mount = self._mounts.get(frame), self._find_mount(frame)
            if not (before and mount and np.abs(np.subtract(mount, before)).max() < _STEADY):
                self._mounts[frame] = mount
        mount = self._mounts[frame]
        return mount if mount and mount.height_m >= _LOWEST_CAMERA_M else None

    def _find_mount(self, frame: str) -> Mount | None:
        lineage = set(self.lineage(frame))
        # Several robots may share a tree. This one's base carries the camera, or hangs from that.
        own = {each for each in lineage if each.rpartition("/")[2] in _BASE_FRAMES}
        carried = [each for each in self.frames() if own & {each, self.parent(each)}]
        bases = (b for name in _BASE_FRAMES for b in carried if b.rpartition("/")[2] == name)
        if (base := next(bases, None)) is None:
            return None
        self._carriers |= lineage ^ set(self.lineage(base))
        if (matrix := self.matrix(base, frame)) is None:
            return None
        mount = _mount(matrix)
        if mount.height_m < _LOWEST_CAMERA_M and not self._mounts.get(frame):
            _log.warning("TF puts %s on the floor: using the camera.* settings instead", frame)
        return mount


def _matrix(transform: Any) -> Doubles | None:
    """Return a geometry_msgs Transform as a matrix, unless its numbers are unsound."""
    q, shift = transform.rotation, transform.translation
    norm = math.hypot(q.x, q.y, q.z, q.w)
    if not (0.5 < norm < 2 and math.hypot(shift.x, shift.y, shift.z) < _FARTHEST_M):
        return None
    x, y, z, w = (part / norm for part in (q.x, q.y, q.z, q.w))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * (w * cross + cross @ cross)
    matrix[:3, 3] = shift.x, shift.y, shift.z
    return matrix


def _mount(matrix: Doubles) -> Mount:
    """Many drivers name the camera's link, whose z is up, instead of its optical frame."""
    axes = matrix[:3, :3]
    if abs(axes[2, 2]) > abs(axes[2, 1]) and axes[0, 0] > axes[0, 2]:
        axes = axes @ _BODY_TO_OPTICAL
    pitch_rad = math.atan2(-axes[2, 2], math.hypot(axes[0, 2], axes[1, 2]))
    roll_rad, yaw_rad = math.atan2(-axes[2, 0], -axes[2, 1]), math.atan2(axes[1, 2], axes[0, 2])
    numbers = (matrix[2, 3], matrix[0, 3], pitch_rad, roll_rad, yaw_rad)
    return Mount(*(round(float(number), 4) + 0.0 for number in numbers))
