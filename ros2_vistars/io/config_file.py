"""Settings from a YAML file and from `--set`. Importing it loads neither numba nor OpenCV."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from ros2_vistars.config import Config
from ros2_vistars.core.camera import Mount
from ros2_vistars.core.errors import SettingError
from ros2_vistars.io.yaml_file import by_name, read_entries

_PATH_SETTINGS = (
    "route.file",
    "target.pictures",
    "camera.calibration",
)
_ROS_WRAPPER = "ros__parameters"
_YAML_SWITCHES = {"yes": "true", "on": "true", "no": "false", "off": "false"}


def load_config(path: Path | None, assignments: Sequence[str] = ()) -> Config:
    """Return the defaults, changed by the file and then by each `section.key=value`."""
    changes = _read_file(path) if path else {}
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise SettingError(f"--set {assignment!r} has no value: write --set section.key=value")
        changes[name.removesuffix(":")] = _tidy(name, value, Path())
    config = Config().updated(changes)
    if config.camera.takes_mount_from_tf and any(f"camera.{n}" in changes for n in Mount._fields):
        return config.updated({"camera.mount_from_tf": False})  # the given mount is the default one
    return config


def _read_file(path: Path) -> dict[str, object]:
    sections = {field.name for field in dataclasses.fields(Config)}
    unwrapped = [
        entry._replace(name=entry.name.rpartition(_ROS_WRAPPER)[2].lstrip("."))
        for entry in read_entries(path)
    ]
    changes: dict[str, object] = {}
    for name, value, line in by_name(unwrapped, path).values():
        if name == "use_sim_time" or (not value and name in ("", *sections)):
            continue
        if name in sections:
            raise SettingError(
                f"{path}, line {line}: {name} is a section: put indented `key: value` lines in it"
            )
        changes[name] = _tidy(name, value, path.parent) if isinstance(value, str) else value
    return changes


def _tidy(name: str, value: str, folder: Path) -> str:
    """Anchor a path at `folder`, and spell YAML's other words for a switch as true or false."""
    if name in _PATH_SETTINGS and value:
        return os.path.abspath(folder / os.path.expanduser(value.removeprefix("file://")))
    switches = [known for known, default, _ in Config().entries() if isinstance(default, bool)]
    return _YAML_SWITCHES.get(value.lower(), value) if name in switches else value
