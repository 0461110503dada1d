"""How noisy a camera is, from one image."""

import numpy as np

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.jit import kernel

_NOISIEST = 6.0  # past this, even the smoothest blocks must be showing texture


@kernel
def noise_level(image: Bytes) -> float:
    """Return the standard deviation of the pixel noise, judged by the smoothest blocks."""
    histogram = np.zeros(256, np.int32)
    count = 0
    for top in range(2, image.shape[0] - 6, 14):
        for left in range(2, image.shape[1] - 10, 18):
            if not 8 < image[top, left] < 250:  # clipped pixels show no noise
                continue
            roughness = np.int32(0)
            for y in range(top, top + 4):
                for x in range(left, left + 8):
                    roughness += abs(np.int32(image[y, x]) - np.int32(image[y + 2, x + 2]))
            histogram[min(int(roughness) // 2, 255)] += 1
            count += 1
    level, seen = 0, histogram[0]
    while seen < count // 10:
        level += 1
        seen += histogram[level]
    return min(level / 16 * 1.05, _NOISIEST)  # the tenth centile of such a mean is about 0.95 sigma
