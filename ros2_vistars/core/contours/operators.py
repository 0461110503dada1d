"""The four classical operators. Each is scaled so that a clean step of `faintest` just passes."""

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats, Mask

SIGMA_PX = 1.4  # the blur before a derivative, as is usual for Canny's operator
_PEAK_SLOPE = 0.25  # of a unit step, once blurred
_FIXED_POINT = 16  # OpenCV's Canny takes whole numbers


def roberts(image: Bytes, faintest: float) -> Mask:
    """Roberts's cross: the two diagonal differences."""
    cross = np.array([[1, 0], [0, -1]], np.float32)
    a, b = (cv2.filter2D(image, cv2.CV_32F, each) for each in (cross, cross[::-1].copy()))
    return np.asarray(a * a + b * b > 2 * faintest**2)


def sobel(image: Bytes, faintest: float) -> Mask:
    """Sobel's 3x3 gradient."""
    return np.asarray(np.hypot(*_sobel(image, 1 / 4)) > faintest)


def laplacian_of_gaussian(image: Bytes, faintest: float) -> Mask:
    """Marr and Hildreth's zero crossings, where the slope is steep enough."""
    sign = cv2.Laplacian(_blurred(image), cv2.CV_32F, ksize=3) > 0
    crossing = np.zeros_like(sign)
    crossing[:, 1:] |= sign[:, 1:] != sign[:, :-1]
    crossing[1:] |= sign[1:] != sign[:-1]
    return np.asarray(crossing & (np.hypot(*steps(image)) > faintest))


def canny(image: Bytes, faintest: float) -> Mask:
    """Canny's ridges, followed down to half of the threshold."""
    return ridges(steps(image), faintest / 2, faintest)


def weighted(image: Bytes, contours: Bytes) -> Bytes:
    """Return a contour map with each contour as bright as twice its step."""
    return np.minimum(2 * np.hypot(*steps(image)), contours).astype(np.uint8)


def steps(image: Bytes) -> tuple[Floats, Floats]:
    """Return the smoothed gradient, as the height of the step that would give it."""
    return _sobel(_blurred(image), 1 / (8 * _PEAK_SLOPE))


def ridges(gradient: tuple[Floats, Floats], low: float, high: float) -> Mask:
    """Return the crests of a gradient that stay above `low`, and somewhere pass `high`."""
    dx, dy = (np.rint(each * _FIXED_POINT).astype(np.int16) for each in gradient)
    return np.asarray(
        cv2.Canny(dx, dy, low * _FIXED_POINT, high * _FIXED_POINT, L2gradient=True) > 0
    )


def _blurred(image: Bytes) -> Floats:
    return np.asarray(cv2.GaussianBlur(image.astype(np.float32), (0, 0), SIGMA_PX), np.float32)


def _sobel(image: Bytes | Floats, scale: float) -> tuple[Floats, Floats]:
    dx, dy = (cv2.Sobel(image, cv2.CV_32F, *way, scale=scale) for way in ((1, 0), (0, 1)))
    return np.asarray(dx, np.float32), np.asarray(dy, np.float32)
