import array
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_vistars.core.errors import RecordingError
from ros2_vistars.io.images import ImageDecoder, to_grey

HEIGHT, WIDTH = 48, 64
Y, X = np.mgrid[:HEIGHT, :WIDTH]
RGB = np.stack([250 - X, 60 + 2 * Y, 10 + X], axis=-1).astype(np.uint8)
GREY = (RGB @ [0.299, 0.587, 0.114]).round().astype(np.uint8)
CHROMA, ALPHA = np.full_like(GREY, 77), np.full_like(GREY, 255)


def mosaic(pattern):
    channel = np.array(["rgb".index(letter) for letter in pattern]).reshape(2, 2)
    return RGB[Y, X, channel[Y % 2, X % 2]]


COLOURS = {
    "mono": GREY,
    "rgb": RGB,
    "bgr": RGB[..., ::-1],
    "rgba": np.dstack([RGB, ALPHA]),
    "bgra": np.dstack([RGB[..., ::-1], ALPHA]),
    **{f"bayer_{pattern}": mosaic(pattern) for pattern in ("rggb", "bggr", "gbrg", "grbg")},
}
EIGHT_BIT = {
    **{f"{name}8": pixels for name, pixels in COLOURS.items()},
    **dict.fromkeys(("yuv422", "uyvy"), np.dstack([CHROMA, GREY])),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), np.dstack([GREY, CHROMA])),
    "nv21": np.vstack([GREY, CHROMA[: HEIGHT // 2]]),
    "nv24": np.vstack([GREY, CHROMA, CHROMA]),
    "8UC3": RGB[..., ::-1],
}


def image(encoding, pixels, padding=0, extra=0, **changes):
    rows = np.frombuffer(pixels.tobytes(), np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    fields = {
        "height": HEIGHT,
        "width": WIDTH,
        "encoding": encoding,
        "step": rows.shape[1],
        "is_bigendian": pixels.dtype.byteorder == ">",
        "data": array.array("B", rows.tobytes() + b"\xff" * extra),
    }
    return SimpleNamespace(**{**fields, **changes})


def compressed(content, kind="jpeg"):
    return SimpleNamespace(format=kind, data=array.array("B", bytes(content)))


def assert_grey(found, tolerance=2):
    assert found.shape == GREY.shape and found.dtype == np.uint8
    assert found.flags.c_contiguous and found.flags.writeable
    assert np.abs(found.astype(int) - GREY)[1:-1, 1:-1].max() <= tolerance


@pytest.mark.parametrize("encoding", EIGHT_BIT)
@pytest.mark.parametrize(("padding", "extra"), [(0, 0), (7, 0), (32, 999)])
def test_eight_bit_encodings(encoding, padding, extra):
    assert_grey(to_grey(image(encoding, EIGHT_BIT[encoding], padding, extra)))


@pytest.mark.parametrize("name", COLOURS)
@pytest.mark.parametrize(("order", "bits", "padding"), [("<", 16, 0), (">", 12, 3), ("<", 10, 6)])
def test_sixteen_bit_encodings(name, order, bits, padding):
    pixels = (COLOURS[name] / 255 * (2**bits - 1)).round().astype(f"{order}u2")
    if name.endswith("a"):
        pixels[..., 3] = 65535
    assert_grey(to_grey(image(f"{name}16", pixels, padding)))


def test_a_planar_step_that_counts_the_chroma():
    assert_grey(to_grey(image("nv21", EIGHT_BIT["nv21"], step=WIDTH * 3 // 2)))


DIM = np.full((HEIGHT, WIDTH), 800)


def levels(*frames):
    decoder = ImageDecoder()
    return [decoder.from_message(image("mono16", f.astype("<u2"))).grey[9, 9] for f in frames]


def test_a_dark_twelve_bit_frame_is_not_stretched():
    lamp = np.where((X > 40) & (Y > 30), 4000, DIM)
    assert levels(lamp, lamp, DIM, lamp) == [50, 50, 50, 50]


@pytest.mark.parametrize("hot", [(X == 20) & (Y == 20), X + Y == 0, Y == 20, X == 24])
def test_hot_pixels_leave_a_ten_bit_series_alone(hot):
    flawed = np.where(hot, 65535, DIM)
    assert levels(DIM, flawed, flawed, DIM) == [199] * 4


def test_one_corrupt_frame_leaves_a_ten_bit_series_alone():
    assert levels(DIM, np.full_like(DIM, 65535), DIM)[::2] == [199, 199]


def assert_colour(picture, tolerance):
    found = cv2.resize(picture.colour, (WIDTH, HEIGHT)).astype(int)
    assert np.abs(found - RGB[..., ::-1])[2:-2, 2:-2].max() <= tolerance


@pytest.mark.parametrize("name", list(COLOURS)[1:])
def test_a_colour_camera_gives_bgr(name):
    assert_colour(ImageDecoder().from_message(image(f"{name}8", COLOURS[name], 5)), 2)
    words = (COLOURS[name] * np.uint16(257)).astype("<u2")
    assert_colour(ImageDecoder().from_message(image(f"{name}16", words)), 2)


@pytest.mark.parametrize("encoding", ["yuyv", "uyvy", "nv12", "nv21", "nv24"])
def test_a_yuv_camera_gives_bgr(encoding):
    luma, red, blue = cv2.split(cv2.cvtColor(RGB, cv2.COLOR_RGB2YCrCb))
    chroma = np.where(X % 2, red, blue)
    pixels = {
        "yuyv": np.dstack([luma, chroma]),
        "uyvy": np.dstack([chroma, luma]),
        "nv12": np.vstack([luma, chroma[::2]]),
        "nv21": np.vstack([luma, np.where(X % 2, blue, red)[::2]]),
        "nv24": np.vstack([luma, np.dstack([blue, red]).reshape(-1, WIDTH)]),
    }[encoding]
    # OpenCV takes packed YUV to have video's range, 16 to 235.
    tolerance = 25 if pixels.ndim == 3 else 5
    assert_colour(ImageDecoder().from_message(image(encoding, pixels)), tolerance)


@pytest.mark.parametrize("bgr", [RGB, RGB[..., ::-1], np.dstack([GREY] * 3)], ids=range(3))
def test_yuv_in_the_other_byte_order_is_a_fault(bgr):
    luma, red, blue = cv2.split(cv2.cvtColor(bgr.copy(), cv2.COLOR_BGR2YCrCb))
    yuyv = np.dstack([luma, np.where(X % 2, red, blue)])
    for pixels, right, wrong in (
        (yuyv, "yuyv", "yuv422"),
        (yuyv[..., ::-1], "uyvy", "yuv422_yuy2"),
    ):
        assert ImageDecoder().from_message(image(right, pixels)).fault is None
        fault = ImageDecoder().from_message(image(wrong, pixels)).fault
        assert f"{wrong}, but its bytes are in {right.upper()}" in str(fault)


def test_a_grey_camera_gives_no_colour():
    for message in (image("mono8", GREY), compressed(cv2.imencode(".jpg", GREY)[1])):
        assert ImageDecoder().from_message(message).colour is None


def test_a_large_jpeg_is_decoded_no_larger_than_is_needed():
    message = compressed(cv2.imencode(".jpg", cv2.resize(RGB[..., ::-1], (640, 480)))[1])
    picture = ImageDecoder(enough_pixels=150 * 100).from_message(message)
    assert picture.grey.shape == (120, 160)
    assert_colour(picture, 6)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".ppm"])
def test_compressed(suffix):
    assert_grey(to_grey(compressed(cv2.imencode(suffix, RGB[..., ::-1])[1])))


def huge(suffix):
    content = cv2.imencode(suffix, GREY)[1].tobytes()
    if suffix == ".png":
        return content[:16] + struct.pack(">II", 30_000, 30_000) + content[24:]
    return content.replace(struct.pack(">HH", HEIGHT, WIDTH), struct.pack(">HH", 30_000, 30_000))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (compressed(b""), "empty"),
        (compressed(b"\xff\xd8\xff\xe0"), "damaged"),
        (compressed(cv2.imencode(".png", GREY)[1][:90]), "cut short"),
        (compressed(huge(".png")), "30000x30000"),
        (compressed(huge(".jpg")), "30000x30000"),
        (compressed(b"P5\n# big\n30000 30000\n255\n"), "30000x30000"),
        (compressed(b"1234", "32FC1; compressedDepth"), "depth"),
        (image("16UC1", GREY.astype("<u2")), "depth"),
        (image("rgb8", RGB[:9]), "too short"),
        (image("rgb8", GREY), "too short for 64 rgb8"),
        (image("h264", GREY), "'h264'"),
        (image("mono8", GREY, width=0), "0x48"),
    ],
)
def test_bad_images_name_their_cause(message, cause):
    with pytest.raises(RecordingError, match=cause):
        to_grey(message)


@given(st.sampled_from(list(EIGHT_BIT)), st.integers(32, 70), st.integers(0, 300))
def test_any_layout_is_decoded_or_refused(encoding, width, step):
    try:
        grey = to_grey(image(encoding, EIGHT_BIT[encoding], width=width, step=step))
    except RecordingError as error:
        assert "too short" in str(error)
    else:
        assert grey.shape == (HEIGHT, width)
