"""A run as a small looping GIF or WebP."""

from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ros2_vistars.core.errors import OutputError
from ros2_vistars.viz.history import Moment
from ros2_vistars.viz.picture import draw_snapshot
from ros2_vistars.viz.plan import Plan

MAX_BYTES = 1_500_000  # small enough for a README
_MOST_FRAMES = {".webp": 120, ".gif": 40}  # that fit in that size
_FAST_OCTREE = 2  # Ubuntu 22.04's Pillow has no `Image.Quantize`
_LONGEST_S = 12.0  # a longer run is sped up


def encode_animation(path: Path, moments: list[Moment], plan: Plan) -> bytes:
    """Return the bytes for `path`, with as many frames as fit in `MAX_BYTES`."""
    suffix = path.suffix.lower()
    if suffix not in _MOST_FRAMES:
        raise OutputError(
            f"cannot write an animation as {path.name}: end its name in .webp or .gif"
        )
    if not moments:
        raise OutputError(f"there is nothing to animate in {path.name}: no frame came")
    length_s = min(moments[-1].sample.t_s, _LONGEST_S)
    count = min(len(moments), _MOST_FRAMES[suffix])
    while True:
        chosen = np.linspace(0, len(moments) - 1, count).round().astype(int)
        content = _encode([_frame(moments[index], plan) for index in chosen], suffix, length_s)
        if len(content) <= MAX_BYTES or count == 1:
            return content
        count = max(1, int(0.95 * count * MAX_BYTES / len(content)))


def _frame(moment: Moment, plan: Plan) -> Image.Image:
    picture = draw_snapshot(moment.snapshot)
    if len(plan.path):
        side = len(picture)
        picture = np.hstack([picture, plan.draw(moment, side, side)])
    return Image.fromarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))


def _encode(frames: list[Image.Image], suffix: str, length_s: float) -> bytes:
    first, *rest = (frame.resize(frames[0].size) for frame in frames)
    if suffix == ".gif":
        first, *rest = (f.quantize(64, _FAST_OCTREE) for f in (first, *rest))
    each_ms = max(20, round(1000 * length_s / len(frames)))
    file = BytesIO()
    first.save(
        file, suffix[1:], save_all=True, append_images=rest, duration=each_ms, loop=0, quality=50
    )
    return file.getvalue()
