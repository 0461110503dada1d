"""An iniVation camera through dv-processing, or an `.aedat4` file that stands in for one."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ros2_vistars.core.errors import RecordingError, SetupError
from ros2_vistars.core.records import Frame
from ros2_vistars.core.spikes import from_columns
from ros2_vistars.io.events.aedat_file import check_whole
from ros2_vistars.io.events.packet import Packet, checked_size
from ros2_vistars.io.images import from_bgr

_FAILURES = (RuntimeError, ValueError, IndexError, MemoryError, OverflowError)  # C++'s, translated


class Inertial(NamedTuple):
    """One sample of the camera's own IMU, in its axes."""

    stamp_s: float
    rotation_rad_s: tuple[float, ...]
    acceleration_m_s2: tuple[float, ...]


class Capture:
    """Each `next_` method returns what has come, on the camera's clock, and never waits."""

    def __init__(self, source: Any) -> None:
        if not source.isEventStreamAvailable():
            raise RecordingError("it has no stream of events: record them too")
        self._source = source
        self.name = str(source.getCameraName())
        self._size = checked_size(*source.getEventResolution())

    @property
    def running(self) -> bool:
        """Whether the camera is still plugged in, or the file has more events."""
        return bool(self._source.isRunning("events"))

    def next_events(self) -> Packet | None:
        """Return the next events."""
        batch = self._call(self._source.getNextEventBatch)
        if batch is None:
            return None
        table = batch.numpy()
        columns = (table[name] for name in ("timestamp", "x", "y", "polarity"))
        return Packet(from_columns(*columns), self._size)

    def next_frame(self) -> Frame | None:
        """Return the next frame, from a camera that also takes them."""
        if not self._source.isFrameStreamAvailable():
            return None
        if (frame := self._call(self._source.getNextFrame)) is None:
            return None
        return from_bgr(np.array(frame.image, np.uint8)).to_frame(frame.timestamp / 1e6)

    def next_inertial(self) -> list[Inertial]:
        """Return the IMU's next samples."""
        has_imu = self._source.isImuStreamAvailable()
        return [
            Inertial(
                sample.timestamp / 1e6,
                tuple(map(float, sample.getAngularVelocities())),
                tuple(map(float, sample.getAccelerations())),
            )
            for sample in (self._call(self._source.getNextImuBatch) if has_imu else None) or ()
        ]

    def _call(self, read: Any) -> Any:
        try:
            return read()
        except _FAILURES as error:
            raise RecordingError(
                f"{self.name} cannot be read ({_gist(error)}): plug it in, or copy its file, again"
            ) from None


def open_camera(serial: str = "") -> Capture:
    """Open the camera with this serial number, or else the first that is found."""
    camera = _library().io.camera
    try:
        return Capture(camera.open(serial) if serial else camera.open())
    except _FAILURES as error:
        raise SetupError(
            f"no iniVation camera can be opened ({_gist(error)}): check its cable, its udev rule, "
            "and that no other program has it"
        ) from None


def open_file(path: Path) -> Capture:
    """Open a recording as if it were the camera."""
    check_whole(path)
    recording = _library().io.MonoCameraRecording
    try:
        return Capture(recording(str(path)))
    except _FAILURES as error:
        raise RecordingError(f"it is cut off or damaged ({_gist(error)}): copy it again") from None


def _library() -> Any:
    try:
        import dv_processing
    except ImportError:
        raise SetupError("iniVation's cameras need a library: pip install dv-processing") from None
    return dv_processing


def _gist(error: Exception) -> str:
    """Return one line of a message that may hold a whole stack trace."""
    lines = [line.strip() for line in str(error).split("Stacktrace")[0].splitlines()]
    return next((line for line in reversed(lines) if line), type(error).__name__)[:120].rstrip(".")
