"""Someone else's differential-drive robot with a camera, in place of our Burger."""

import math
from pathlib import Path
from xml.etree import ElementTree

from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import SettingError
from ros2_vistars.sim.gazebo.burger import CAMERA_INFO_TOPIC, IMAGE_TOPIC
from ros2_vistars.sim.imported.flatten import model_file, numbers, parse
from ros2_vistars.sim.imported.resources import Resources
from ros2_vistars.sim.rig import RobotModel

_CAMERAS = ("camera", "wideanglecamera")
_WIDE_ANGLE_INFO_DEG = 60.0  # what Gazebo's `camera_info` says of any wide-angle camera


def read_robot(path: Path, rate_hz: float) -> RobotModel:
    """Return a model's links and joints. Of its sensors and plugins, only one camera is kept."""
    path = model_file(path)
    model = parse(path).find("model")
    if model is None or (drive := model.find("plugin/left_joint/..")) is None:
        raise SettingError(f"{path} is not a <model> with a DiffDrive plugin: give a robot's SDF")
    if not (cameras := [s for s in model.iterfind("link/sensor") if s.get("type") in _CAMERAS]):
        raise SettingError(f"{path} has no camera: add a <sensor> of type camera to a link")
    for side in ("left", "right"):
        for joint in model.iterfind("joint"):
            if joint.get("name") == drive.findtext(f"{side}_joint", "").strip():
                joint.set("name", f"{side}_axle")
    resources = Resources(path)
    for link in model.iterfind("link"):
        for part in list(link):
            unused = part.tag == "sensor" and part is not cameras[0]
            if unused or (resources.resolve(part, path) and part.find("geometry/mesh") is not None):
                link.remove(part)

    sensor = cameras[0]
    for child, text in (
        ("topic", IMAGE_TOPIC),
        ("update_rate", str(rate_hz)),
        ("camera/camera_info_topic", CAMERA_INFO_TOPIC),
        ("camera/image/format", "R8G8B8"),
    ):
        _element(sensor, child).text = text
    (width,), (height,), (hfov_rad,) = (
        numbers(sensor, f"camera/{child}", default)
        for child, default in (
            ("image/width", "320"),
            ("image/height", "240"),
            ("horizontal_fov", "1.047"),
        )
    )
    hfov_deg = math.degrees(hfov_rad) if sensor.get("type") == "camera" else _WIDE_ANGLE_INFO_DEG
    kept = (child for child in model if child.tag in ("link", "joint", "frame"))
    return RobotModel(
        "".join(ElementTree.tostring(child, "unicode") for child in kept),
        Lens.ideal(int(width), int(height), hfov_deg),
        float(numbers(drive, "wheel_radius", "0.2")[0]),
    )


def _element(parent: ElementTree.Element, path: str) -> ElementTree.Element:
    """Return a descendant, which is added if it is not there."""
    for tag in path.split("/"):
        found = parent.find(tag)
        parent = ElementTree.SubElement(parent, tag) if found is None else found
    return parent
