"""The pictures of a target, from the folder that `target.pictures` names."""

from pathlib import Path

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.errors import RecordingError, SettingError
from ros2_vistars.io.folders import files_in
from ros2_vistars.io.image_folder import IMAGE_ENDINGS
from ros2_vistars.io.images import read_grey

MOST_PICTURES = 32  # each costs time at every look
_SHORTEST_SIDE_PX = 16  # a smaller picture holds too little to recognise
_KEPT_SIDE_PX = 480  # larger pictures are shrunk, since the robot's view has no more detail
_FAINTEST_GREY = 3.0  # the least standard deviation of a picture that is not blank


def read_pictures(folder: str) -> tuple[Bytes, ...]:
    """Return every picture in a folder, in grey. One that is unreadable or blank refuses all."""
    if not folder:
        raise SettingError("target.pictures is not set: name a folder of pictures of the object")
    path = Path(folder).expanduser()
    if not path.is_dir():
        raise SettingError(f"target.pictures is {path}, which is not a folder: name one")
    files = files_in(path, IMAGE_ENDINGS)
    if not 1 <= len(files) <= MOST_PICTURES:
        raise RecordingError(
            f"{path} holds {len(files)} PNG, JPEG or PGM pictures: give it 1 to {MOST_PICTURES}"
        )
    return tuple(map(_read, files))


def _read(file: Path) -> Bytes:
    image = read_grey(file)
    height, width = image.shape
    scale = min(_KEPT_SIDE_PX / max(height, width), 1.0)
    if scale * min(height, width) < _SHORTEST_SIDE_PX:
        raise RecordingError(f"{file} is {width}x{height}, too small or thin: crop it less closely")
    image = np.asarray(
        cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8
    )
    thumbnail = cv2.resize(image, (48, 48), interpolation=cv2.INTER_AREA)  # noise averages out
    if thumbnail.std() < _FAINTEST_GREY:
        raise RecordingError(f"{file} is blank: remove it, or take it again in better light")
    return image
