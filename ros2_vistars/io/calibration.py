"""The YAML file that ROS's camera_calibration writes."""

from pathlib import Path

from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import SettingError
from ros2_vistars.io.messages import make_lens
from ros2_vistars.io.yaml_file import Entry, by_name, read_entries

_MATRIX = "camera_matrix.data"
_DISTORTION = "distortion_coefficients.data"


def read_calibration(path: Path | str) -> Lens:
    """Return the lens in a ROS calibration file."""
    path = Path(path)
    entries = by_name(read_entries(path), path)
    try:
        (width,) = _numbers(entries, "image_width", (1,))
        (height,) = _numbers(entries, "image_height", (1,))
        matrix = _numbers(entries, _MATRIX, (9,))
        distortion = _numbers(entries, _DISTORTION, (0, 4, 5, 8))
        model = entries["distortion_model"].value if "distortion_model" in entries else ""
        return make_lens(round(width), round(height), matrix, str(model), distortion)
    except SettingError as error:
        raise SettingError(f"{path}: {error}") from None


def is_calibration(path: Path) -> bool:
    """Whether a file is meant as a calibration, sound or not."""
    try:
        return any(entry.name == _MATRIX for entry in read_entries(path))
    except SettingError:
        return False


def _numbers(entries: dict[str, Entry], name: str, counts: tuple[int, ...]) -> list[float]:
    if name not in entries:
        raise SettingError(f"{name} is missing: give the YAML file that camera_calibration writes")
    _, value, line = entries[name]
    try:
        numbers = [float(item) for item in (value if isinstance(value, list) else [value])]
        if len(numbers) in counts and all(abs(number) < 1e9 for number in numbers):
            return numbers
    except ValueError:
        pass
    wanted = " or ".join(map(str, counts))
    raise SettingError(f"line {line}: {name} is {value!r}: give {wanted} plain number(s)")
