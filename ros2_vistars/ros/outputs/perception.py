"""Messages of what the stages see in one frame."""

import array
import dataclasses
import math
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Vector3, Vector3Stamped
from sensor_msgs.msg import Image, LaserScan
from std_msgs.msg import ColorRGBA, Float32, Header
from visualization_msgs.msg import Marker, MarkerArray

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.obstacles import Scan, Segments
from ros2_vistars.core.records import Cue, Flow, SelfMotion, Steering
from ros2_vistars.pipeline import Step
from ros2_vistars.ros.convert import to_image
from ros2_vistars.ros.outputs.navigation import Setup
from ros2_vistars.viz.from_above import draw_from_above
from ros2_vistars.viz.picture import draw_step

SCAN_RANGE_M = 5.0  # the scan's `range_max`
SCAN_CLEAR_M = 1.0  # a ray with no obstacle is infinite once the floor is seen clear this far
PICTURED = ("view", "flow", "motion", "segments", "surroundings", "cue", "intent", "steering")

_MARKER_HEIGHT_M = 0.2  # objects are drawn this high, since their height is not measured
_STILL, _MOVING = ColorRGBA(r=0.9, g=0.5, b=0.1, a=0.7), ColorRGBA(r=0.8, g=0.1, b=0.6, a=0.7)


def flow_image(header: Header, flow: Flow) -> Image:
    """Return the grid in working pixels a second, NaN where nothing was measured."""
    known = (flow.precision[..., 0] + flow.precision[..., 2] > 0) & (flow.span_s > 0)
    velocity = np.where(known[..., None], flow.flow_px / (flow.span_s or 1.0), np.nan)
    return to_image(velocity.astype("<f4"), "32FC2", header)


def expansion_image(header: Header, motion: SelfMotion) -> Image:
    """Return the grid in 1/s."""
    return to_image(motion.expansion.astype("<f4"), "32FC1", header)


def heading_vector(header: Header, motion: SelfMotion) -> Vector3Stamped:
    """Return the camera's direction of travel, as a unit vector in the robot's axes."""
    left, up = motion.azimuth_rad, motion.elevation_rad
    optical = (-math.sin(left) * math.cos(up), -math.sin(up), math.cos(left) * math.cos(up))
    x, y, z = map(float, motion.mount.rotation() @ optical)
    return Vector3Stamped(header=header, vector=Vector3(x=x, y=y, z=z))


def object_markers(header: Header, segments: Segments) -> MarkerArray:
    """Return a cylinder for each object whose range is known."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]  # with no namespace, it clears all
    for number, seen in enumerate(segments.objects):
        if not math.isfinite(seen.range_m):
            continue
        marker = Marker(header=header, ns="objects", id=number + 1, type=Marker.CYLINDER)
        width_m = max(float(2 * seen.range_m * math.sin(seen.width_rad / 2)), 0.02)
        marker.pose.position = Point(
            x=float(segments.scan.forward_m + seen.range_m * math.cos(seen.bearing_rad)),
            y=float(seen.range_m * math.sin(seen.bearing_rad)),
            z=_MARKER_HEIGHT_M / 2,
        )
        marker.scale = Vector3(x=width_m, y=width_m, z=_MARKER_HEIGHT_M)
        marker.color = _MOVING if seen.moving else _STILL
        markers.append(marker)
    return MarkerArray(markers=markers)


def camera_scan(header: Header, segments: Segments) -> LaserScan:
    """Return ranges from the axle, since a Burger has no frame for its camera."""
    scan = segments.scan
    ranges_m = np.full(len(scan.bearing_rad), np.nan, np.float32)
    clear = np.isnan(scan.obstacle_m) & (scan.free_m >= SCAN_CLEAR_M)
    ranges_m[_from_axle(scan, np.where(clear, SCAN_CLEAR_M, np.nan))[0]] = np.inf
    np.fmin.at(ranges_m, *_from_axle(scan, scan.obstacle_m))
    return _laser(header, scan.bearing_rad, ranges_m, SCAN_RANGE_M)


def field_scan(header: Header, steering: Steering) -> LaserScan:
    """Return the field as a shape 0.2 m to 1 m from the robot, and as it is in `intensities`."""
    total = steering.total
    finite = total[np.isfinite(total)]
    low, span = (finite.min(), np.ptp(finite)) if finite.size else (0.0, 0.0)
    message = _laser(header, steering.bearing_rad, 0.2 + 0.8 * (total - low) / (span or 1), 1.01)
    message.intensities = _floats(total)
    return message


def familiarity(_: Header, cue: Cue) -> Float32 | None:
    """Return the latest look's familiarity, while a route is repeated."""
    return Float32(data=float(cue.familiarity)) if math.isfinite(cue.familiarity) else None


def debug_image(header: Header, setup: Setup, *records: Any) -> Image:
    """Return the picture that the report shows, beside the view from above."""
    fields: dict[str, Any] = dict.fromkeys(field.name for field in dataclasses.fields(Step))
    step = Step(**fields | dict(zip(PICTURED, records, strict=True)))
    picture, radius_m = draw_step(step), setup.config.robot.radius_m
    above = draw_from_above(step.surroundings, step.intent, step.cue, radius_m, len(picture))
    return to_image(np.hstack([picture, above]), "bgr8", header)


def _from_axle(scan: Scan, range_m: Any) -> tuple[Any, Any]:
    """Return the ray and the range, as seen from the axle, of each finite range of the camera's."""
    finite = np.isfinite(range_m)
    bearing_rad, range_m = scan.bearing_rad[finite], range_m[finite]
    x, y = scan.forward_m + range_m * np.cos(bearing_rad), range_m * np.sin(bearing_rad)
    count = len(scan.bearing_rad)
    ray = np.interp(np.arctan2(y, x), scan.bearing_rad, np.arange(count))
    return np.rint(ray).astype(int), np.hypot(x, y).astype(np.float32)


def _laser(header: Header, bearing_rad: Floats, ranges_m: Any, range_max_m: float) -> LaserScan:
    first, last = float(bearing_rad[0]), float(bearing_rad[-1])
    message = LaserScan(header=header, angle_min=first, angle_max=last, range_max=range_max_m)
    message.angle_increment = (last - first) / max(len(bearing_rad) - 1, 1)
    message.ranges = _floats(ranges_m)
    return message


def _floats(values: Any) -> "array.array[float]":
    return array.array("f", np.asarray(values, np.float32).tobytes())
