"""Rewrites the tables of topics.md from the code: `python docs/topics_page.py`.

A test compares the names and types here with those of a running stack.
"""

from collections.abc import Iterable
from pathlib import Path

from ros2_vistars.ros import names
from ros2_vistars.ros.outputs.table import OUTPUTS

PAGE = Path(__file__).with_name("topics.md")
MARK = "<!-- `python docs/topics_page.py` writes everything below this line. -->\n"

Row = tuple[str, str, str]  # the name, its types and its meaning

# fmt: off
INPUTS = (
    (names.IMAGE, "Image", "The newest frame wins. Reliability follows the publisher's"),
    (f"{names.IMAGE}/compressed", "CompressedImage", "Taken if the raw topic delivers nothing"),
    (names.EVENTS, "EventPacket, EventArray, PointCloud2",
     "Taken if there are no frames; see [events.md](events.md)"),
    (names.CAMERA_INFO, "CameraInfo",
     "Follows a remapped image. `camera.calibration` and `camera.hfov_deg` override it. "
     "An image named `image_rect*` is not undistorted again"),
    (names.ODOMETRY, "Odometry", "Only the pose is used"),
    (names.IMU, "Imu", "Optional. Only the turn rate is used"),
    (names.GOAL, "PoseStamped", "Starts a drive to a [goal or a place](ros.md#goals)"),
    (names.MARK, "String",
     "Names the spot where the robot stands, while teaching or on a known route. "
     "The status gives the answer"),
    (names.TELEOP, "Twist, TwistStamped",
     "Wins while it is not zero, and [pauses](ros.md#stopping-and-pausing) any drive"),
    (names.PLANNER, "Twist, TwistStamped",
     "[Another planner's](nav2.md#nav2-drives-the-camera-guards) commands"),
    (names.TF, "TFMessage", "Optional: the frames of goals. Needs `tf2_msgs`"),
    (names.TF_STATIC, "TFMessage", "Optional: the camera's mount. Needs `tf2_msgs`"),
    (names.CLOCK, "Clock", "Only with `--sim-time`"),
)
STATE = (
    (names.CMD_VEL, "Twist, TwistStamped",
     "From the guard alone, in the type that the base subscribes to"),
    (names.STATUS, "String", "`state: reason`. It is latched, and repeated at over 2 Hz"),
    (names.REQUEST, "TwistStamped",
     "To the guard: one for each step of a drive, then one zero. Silence means stop"),
    (names.SHADOW, "TwistStamped",
     "In place of the request, in [shadow mode](robot.md#watch-it-in-shadow-mode)"),
    (names.TF, "TFMessage",
     "`map` to `odom`: odometry less the slip and drift that the camera sees. "
     "It stops for good once another node publishes a parent of `odom`. Needs `tf2_msgs`"),
    (names.ROSOUT, "Log", "Everything that the terminal shows"),
    (names.DIAGNOSTICS, "DiagnosticArray", "The status, and each stage's rate and time"),
)
SERVICES = (
    (names.STOP, "Trigger", "Ends any drive, and ends teaching once the route is saved"),
    (names.PAUSE, "Trigger", "Stands still, and keeps the order"),
    (names.RESUME, "Trigger", "Carries on after a pause or a takeover"),
    ("vistars/wander", "Trigger", "Drives with no goal"),
    ("vistars/teach", "Trigger", "Starts to learn a [route](routes.md)"),
    ("vistars/repeat", "Trigger", "Drives the taught route"),
    ("vistars/seek", "Trigger", "Looks for the pictured [target](targets.md)"),
    (names.NAVIGATE_TO_POSE, "NavigateToPose", "[Nav2's action](nav2.md). Needs `nav2_msgs`"),
    (names.FOLLOW_WAYPOINTS, "FollowWaypoints", "The same, for a list of goals"),
)
PRIVATE = (
    (names.ORDERS, "String", "From `vistars go`, `vistars mark` and the Python client"),
    (names.PROGRESS, "String", "The progress and the result of each of those"),
    (names.DIRECTIVES, "String", "To the guard: stop, pause, resume or drive"),
    (names.GUARD, "String", "The guard's heartbeat"),
    (names.FAULTS, "String", "The faults of stages in other processes"),
    (f"{names.RECORDS}/*", "UInt8MultiArray", "The stages' records, between processes"),
    ("*/_claims", "Float64", "When each stack started, so that a second one can leave"),
)
# fmt: on
TABLES = {
    "Inputs": INPUTS,
    "Commands and state": STATE,
    "What it sees and plans": [(each.topic, each.kind.__name__, each.doc) for each in OUTPUTS],
    "Services and actions": SERVICES,
    "Between its own processes": PRIVATE,
}


def current_page() -> str:
    """Return the page with its own introduction and fresh tables."""
    introduction = PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK
    return "\n".join([introduction, *(_table(title, rows) for title, rows in TABLES.items())])


def _table(title: str, rows: Iterable[Row]) -> str:
    lines = (f"| `{name}` | {kinds} | {meaning} |\n" for name, kinds, meaning in rows)
    return f"## {title}\n\n| Name | Type | Meaning |\n|---|---|---|\n{''.join(lines)}"


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
