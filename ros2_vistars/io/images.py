"""Image messages and files, straight to 8-bit grey."""

from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.io.image_size import check_header, check_size

MAX_FILE_BYTES = 600_000_000

# Channels, and OpenCV's way to grey. It names a Bayer pattern by its second row, ROS by its first.
_COLOURS = {
    "mono": (1, None),
    "rgb": (3, cv2.COLOR_RGB2GRAY),
    "bgr": (3, cv2.COLOR_BGR2GRAY),
    "rgba": (4, cv2.COLOR_RGBA2GRAY),
    "bgra": (4, cv2.COLOR_BGRA2GRAY),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2GRAY),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2GRAY),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2GRAY),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2GRAY),
}
# Bytes a channel, then as above.
_PACKED = {
    **{f"{name}{8 * size}": (size, *how) for name, how in _COLOURS.items() for size in (1, 2)},
    **dict.fromkeys(("yuv422", "uyvy"), (1, 2, cv2.COLOR_YUV2GRAY_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (1, 2, cv2.COLOR_YUV2GRAY_YUY2)),
    "8uc1": (1, *_COLOURS["mono"]),
    "8uc3": (1, *_COLOURS["bgr"]),
    "8uc4": (1, *_COLOURS["bgra"]),
}
# The whole buffer's size over that of the grey plane, which comes first.
_PLANAR = {"nv12": 1.5, "nv21": 1.5, "nv24": 3.0}
_DEPTH = ("16uc1", "16sc1", "32fc1", "64fc1")


def is_depth(message: Any) -> bool:
    """Whether an Image or CompressedImage holds distances, not light."""
    kind = (message.format if hasattr(message, "format") else message.encoding).lower()
    return bool(kind.startswith(_DEPTH) or "compresseddepth" in kind)


class GreyDecoder:
    """Decodes one camera's frames.

    A 16-bit image may use only 10, 12 or 14 bits. The decoder scales by the most that it has seen,
    so that a dark frame is not stretched, which would flicker.
    """

    def __init__(self) -> None:
        self._bits = 10

    def to_grey(self, message: Any) -> Bytes:
        """Return an Image or CompressedImage as a new, contiguous array."""
        if is_depth(message):
            raise RecordingError("the image holds depth, not light: choose the camera's own topic")
        if hasattr(message, "format"):
            return self.decode(bytes(message.data))
        check_size(message.width, message.height)
        encoding = message.encoding.lower()
        if encoding in _PLANAR:
            stride = min(message.step, int(len(message.data) / _PLANAR[encoding]) // message.height)
            return _rows(message, message.width, stride).copy()
        if encoding not in _PACKED:
            raise RecordingError(
                f"the image's encoding is {message.encoding!r}: set the camera to mono8, rgb8, "
                "bgr8, yuv422, nv21 or Bayer"
            )
        return self._unpack(message, *_PACKED[encoding])

    def decode(self, content: bytes) -> Bytes:
        """Return the picture in the bytes of a PNG, JPEG or PGM file."""
        if not content:
            raise RecordingError("the image is empty: check the camera's driver")
        check_header(content)
        flags = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH
        try:
            image = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
        except cv2.error:
            image = None
        if image is None or image.dtype not in (np.uint8, np.uint16):
            raise RecordingError(
                f"the image's {len(content)} bytes are too short, damaged, or not PNG, JPEG or "
                "PGM: copy or record it again"
            )
        check_size(image.shape[1], image.shape[0])
        return self._narrow(image) if image.dtype == np.uint16 else cast(Bytes, image)

    def read(self, path: Path) -> Bytes:
        """Return the picture in a file."""
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise RecordingError(f"it is over {MAX_FILE_BYTES // 10**6} MB: resize it")
            return self.decode(path.read_bytes())
        except OSError as error:
            raise RecordingError(f"cannot read {path} ({error.strerror}): check the path") from None
        except RecordingError as error:
            raise RecordingError(f"{path}: {error}") from None

    def _unpack(self, message: Any, size: int, channels: int, conversion: int | None) -> Bytes:
        rows = _rows(message, message.width * channels * size, message.step)
        if size == 2:
            words = np.ascontiguousarray(rows).view(">u2" if message.is_bigendian else "<u2")
            light = words.astype(np.uint16, copy=False).reshape(message.height, -1, channels)
            rows = self._narrow(
                np.ascontiguousarray(light[..., :3])
            )  # alpha has a range of its own
        if conversion is None:
            return rows.reshape(message.height, -1).copy()
        pixels = rows.reshape(message.height, message.width, -1)
        return cast(Bytes, cv2.cvtColor(pixels, conversion))

    def _narrow(self, image: NDArray[Any]) -> Bytes:
        used = int(image.max()).bit_length()
        self._bits = max(self._bits, used + used % 2)
        return cast(Bytes, cv2.convertScaleAbs(image, alpha=255 / (2**self._bits - 1)))


def to_grey(message: Any) -> Bytes:
    """Return one Image or CompressedImage in grey. For a stream, keep a `GreyDecoder`."""
    return GreyDecoder().to_grey(message)


def _rows(message: Any, row_bytes: int, step: int) -> Bytes:
    """Return a view of the message's rows, with their padding left out."""
    if 0 < message.step < row_bytes:
        raise RecordingError(
            f"the image's rows are {message.step} bytes apart, too short for {message.width} "
            f"{message.encoding} pixels: mend the publisher's encoding or step"
        )
    step = max(step, row_bytes)
    needed = step * (message.height - 1) + row_bytes
    if len(message.data) < needed:
        raise RecordingError(
            f"the image's data are too short, {len(message.data)} bytes where {message.width}x"
            f"{message.height} {message.encoding} needs {needed}: mend their publisher"
        )
    return np.ndarray((message.height, row_bytes), np.uint8, message.data, strides=(step, 1))
