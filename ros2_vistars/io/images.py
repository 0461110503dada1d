"""Image messages and files, decoded to 8-bit grey and, from a colour camera, to BGR."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.camera import Lens, Mount
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.faults import Fault, FaultKind
from ros2_vistars.core.records import Frame
from ros2_vistars.io.image_size import check_header, check_size

MAX_FILE_BYTES = 600_000_000  # the largest picture allowed, at 16 bits and uncompressed

_COLOUR_WIDTH_PX = 320  # wider pictures are shrunk before their colour is converted, to save time
_FEWEST_BITS = 10  # no camera that sends 16-bit words uses fewer of them
_SAME_LEVEL = 3.0  # grey levels; the even and odd columns of a picture differ by less on average
_FEWEST_JPEG_PIXELS = 128 * 96  # a reduced JPEG stays well above the smallest size that is read
_JPEG_REDUCTIONS = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
}


class _Layout(NamedTuple):
    """How an encoding stores a pixel, and OpenCV's conversions from it."""

    channels: int
    to_grey: int | None = None
    to_bgr: int | None = None
    channel_bytes: int = 1


# OpenCV names a Bayer pattern by its second row, ROS by its first.
_COLOURS = {
    "mono": _Layout(1),
    "rgb": _Layout(3, cv2.COLOR_RGB2GRAY, cv2.COLOR_RGB2BGR),
    "bgr": _Layout(3, cv2.COLOR_BGR2GRAY),
    "rgba": _Layout(4, cv2.COLOR_RGBA2GRAY, cv2.COLOR_RGBA2BGR),
    "bgra": _Layout(4, cv2.COLOR_BGRA2GRAY, cv2.COLOR_BGRA2BGR),
    "bayer_rggb": _Layout(1, cv2.COLOR_BayerBG2GRAY, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": _Layout(1, cv2.COLOR_BayerRG2GRAY, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": _Layout(1, cv2.COLOR_BayerGR2GRAY, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": _Layout(1, cv2.COLOR_BayerGB2GRAY, cv2.COLOR_BayerGB2BGR),
}
_UYVY = _Layout(2, cv2.COLOR_YUV2GRAY_UYVY, cv2.COLOR_YUV2BGR_UYVY)
_YUYV = _Layout(2, cv2.COLOR_YUV2GRAY_YUY2, cv2.COLOR_YUV2BGR_YUY2)
_PACKED = {
    **{f"{name}8": layout for name, layout in _COLOURS.items()},
    **{f"{name}16": layout._replace(channel_bytes=2) for name, layout in _COLOURS.items()},
    **dict.fromkeys(("yuv422", "uyvy"), _UYVY),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), _YUYV),
    "8uc1": _COLOURS["mono"],
    "8uc3": _COLOURS["bgr"],
    "8uc4": _COLOURS["bgra"],
}
# A grey plane, then one of chroma pairs: each pair covers a square of this many pixels a side.
_PLANAR = {"nv12": 2, "nv21": 2, "nv24": 1}
_DEPTH = ("16uc1", "16sc1", "32fc1", "64fc1")


class Picture(NamedTuple):
    """One decoded image, in new, contiguous arrays."""

    grey: Bytes
    colour: Bytes | None = None  # BGR, perhaps smaller than `grey`; None from a grey camera
    fault: Fault | None = None

    def to_frame(
        self, stamp_s: float, lens: Lens | None = None, mount: Mount | None = None
    ) -> Frame:
        """Return the picture as the record that the pipeline takes."""
        return Frame(stamp_s, self.grey, lens, self.colour, mount, self.fault)


def from_bgr(image: Bytes) -> Picture:
    """Return the picture in an array as OpenCV reads it: BGR, or grey."""
    if image.ndim == 2:
        return Picture(image)
    return Picture(_converted(image, cv2.COLOR_BGR2GRAY), image)


def is_depth(message: Any) -> bool:
    """Whether an Image or CompressedImage holds distances, not light."""
    kind = (message.format if hasattr(message, "format") else message.encoding).lower()
    return bool(kind.startswith(_DEPTH) or "compresseddepth" in kind)


class ImageDecoder:
    """Decodes one camera's frames.

    A 16-bit image may use only 10, 12 or 14 bits. The decoder scales by the most that it has seen,
    so that a dark frame is not stretched, which would flicker.

    With `enough_pixels`, a JPEG is decoded at a half, a quarter or an eighth of its size if that
    leaves so many pixels, which is much quicker.
    """

    def __init__(self, enough_pixels: int | None = None) -> None:
        self._enough_pixels = enough_pixels
        self._frames_by_bits: Counter[int] = Counter()

    def from_message(self, message: Any) -> Picture:
        """Return the picture in an Image or CompressedImage."""
        if is_depth(message):
            raise RecordingError("the image holds depth, not light: choose the camera's own topic")
        if hasattr(message, "format"):
            return self.from_bytes(bytes(message.data))
        check_size(message.width, message.height)
        encoding = message.encoding.lower()
        if encoding in _PLANAR:
            return _from_planes(message, encoding)
        if encoding not in _PACKED:
            raise RecordingError(
                f"the image's encoding is {message.encoding!r}: set the camera to mono8, rgb8, "
                "bgr8, yuv422, nv21 or Bayer"
            )
        return self._unpack(message, _PACKED[encoding])

    def from_bytes(self, content: bytes) -> Picture:
        """Return the picture in the bytes of a PNG, JPEG or PGM file."""
        if not content:
            raise RecordingError("the image is empty: check the camera's driver")
        flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | self._reduction(check_header(content))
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
        return from_bgr(self._narrow(image) if image.dtype == np.uint16 else cast(Bytes, image))

    def from_file(self, path: Path) -> Picture:
        """Return the picture in a file."""
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise RecordingError(f"it is over {MAX_FILE_BYTES // 10**6} MB: resize it")
            return self.from_bytes(path.read_bytes())
        except OSError as error:
            raise RecordingError(f"cannot read {path} ({error.strerror}): check the path") from None
        except RecordingError as error:
            raise RecordingError(f"{path}: {error}") from None

    def _reduction(self, jpeg_pixels: int | None) -> int:
        """Return OpenCV's flag for the smallest size of a JPEG that is large enough."""
        if jpeg_pixels and self._enough_pixels:
            for factor, flag in _JPEG_REDUCTIONS.items():
                if jpeg_pixels >= factor**2 * max(self._enough_pixels, _FEWEST_JPEG_PIXELS):
                    return flag
        return 0

    def _unpack(self, message: Any, layout: _Layout) -> Picture:
        rows = _rows(message, message.width * layout.channels * layout.channel_bytes, message.step)
        shape = (message.height, message.width, -1)
        if layout.channel_bytes == 2:
            words = np.ascontiguousarray(rows).view(">u2" if message.is_bigendian else "<u2")
            light = words.astype(np.uint16, copy=False).reshape(shape)
            # Alpha is left out, since it has a range of its own.
            rows = self._narrow(np.ascontiguousarray(light[..., :3]))
        if layout.to_grey is None:
            return Picture(rows.reshape(message.height, -1).copy())
        pixels = rows.reshape(shape)
        fault = _wrong_byte_order(pixels, message.encoding) if layout.channels == 2 else None
        return Picture(_converted(pixels, layout.to_grey), _colour(pixels, layout), fault)

    def _narrow(self, image: NDArray[Any]) -> Bytes:
        """Scale 16 bits to 8. Hot pixels, hot rows and one corrupt frame leave the scale alone."""
        used = int(cv2.medianBlur(np.ascontiguousarray(image[::4, ::4]), 3).max()).bit_length()
        bits = max(used + used % 2, _FEWEST_BITS)
        self._frames_by_bits[bits] += 1
        bits = max(bits, *(seen * (frames > 1) for seen, frames in self._frames_by_bits.items()))
        return cast(Bytes, cv2.convertScaleAbs(image, alpha=255 / (2**bits - 1)))


def to_grey(message: Any) -> Bytes:
    """Return one Image or CompressedImage in grey. For a stream, keep an `ImageDecoder`."""
    return ImageDecoder().from_message(message).grey


def read_grey(path: Path) -> Bytes:
    """Return one picture file in grey."""
    return ImageDecoder().from_file(path).grey


def _converted(pixels: Bytes, conversion: int | None) -> Bytes:
    return pixels if conversion is None else cast(Bytes, cv2.cvtColor(pixels, conversion))


def _shrunk(pixels: Bytes, width: int = _COLOUR_WIDTH_PX) -> Bytes:
    """Return a copy that is at most `width` wide."""
    scale = min(width / pixels.shape[1], 1.0)
    size = (round(pixels.shape[1] * scale), max(round(pixels.shape[0] * scale), 1))
    return cast(Bytes, cv2.resize(pixels, size))


def _colour(pixels: Bytes, layout: _Layout) -> Bytes:
    if layout.channels == 1:  # a Bayer mosaic cannot be shrunk first
        return _converted(pixels, layout.to_bgr)
    if layout.channels == 2:  # two neighbours share their chroma, so they are shrunk as one
        height, width = pixels.shape[:2]
        pairs = _shrunk(pixels[:, : width // 2 * 2].reshape(height, -1, 4), _COLOUR_WIDTH_PX // 2)
        return _converted(pairs.reshape(len(pairs), -1, 2), layout.to_bgr)
    return _converted(_shrunk(pixels), layout.to_bgr)


def _wrong_byte_order(pixels: Bytes, encoding: str) -> Fault | None:
    """Notice YUYV that is called UYVY, or the reverse, whose grey picture would be the chroma.

    The two brightnesses of a pair of pixels have the same mean, and vary more than its U and V.
    """
    is_uyvy = _PACKED[encoding.lower()] is _UYVY
    pairs = pixels[::8, : pixels.shape[1] // 2 * 2].reshape(len(pixels[::8]), -1, 4)
    means, deviations = (each.ravel() for each in cv2.meanStdDev(pairs))
    luma, chroma = slice(is_uyvy, None, 2), slice(1 - is_uyvy, None, 2)
    chroma_varies_more = min(deviations[chroma]) > 2 * max(deviations[luma]) + _SAME_LEVEL
    luma_is_uneven = np.ptp(means[luma]) > 2 * _SAME_LEVEL
    if np.ptp(means[chroma]) < _SAME_LEVEL and (chroma_varies_more or luma_is_uneven):
        return Fault(FaultKind.WRONG_BYTE_ORDER, (encoding, "YUYV" if is_uyvy else "UYVY"))
    return None


def _from_planes(message: Any, encoding: str) -> Picture:
    side = _PLANAR[encoding]
    # Some drivers give a step that counts the chroma too.
    stride = min(message.step, int(len(message.data) / (1 + 2 / side**2)) // message.height)
    grey = _rows(message, message.width, stride).copy()
    stride = max(stride, message.width)
    start, chroma_stride = stride * message.height, 2 * stride // side
    shape = (message.height // side, message.width // side, 2)
    if len(message.data) < start + shape[0] * chroma_stride:
        return Picture(grey)
    chroma = _shrunk(np.ndarray(shape, np.uint8, message.data, start, (chroma_stride, 2, 1)))
    luma = cv2.resize(grey, chroma.shape[1::-1])
    first, second = cv2.split(chroma)
    red, blue = (first, second) if encoding == "nv21" else (second, first)
    return Picture(grey, _converted(cast(Bytes, cv2.merge([luma, red, blue])), cv2.COLOR_YCrCb2BGR))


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
