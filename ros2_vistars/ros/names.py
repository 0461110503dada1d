"""The topics, services and actions. All but ROS's own are relative, so a namespace moves them."""

IMAGE = "camera/image_raw"
CAMERA_INFO = "camera/camera_info"
EVENTS = "events"
CAMERA_IMU = "camera/imu"
ODOMETRY = "odom"
IMU = "imu"
GOAL = "goal_pose"
TELEOP = "cmd_vel_teleop"
PLANNER = "cmd_vel_planner"
MARK = "vistars/mark"

CMD_VEL = "cmd_vel"
STATUS = "vistars/status"
REQUEST = "vistars/cmd_vel_request"
SHADOW = "vistars/cmd_vel_shadow"
SPEED_LIMIT = "vistars/speed_limit"

STOP = "vistars/stop"
PAUSE = "vistars/pause"
RESUME = "vistars/resume"
NAVIGATE_TO_POSE = "navigate_to_pose"
FOLLOW_WAYPOINTS = "follow_waypoints"

CLOCK = "/clock"
DIAGNOSTICS = "/diagnostics"
ROSOUT = "/rosout"
TF = "/tf"
TF_STATIC = "/tf_static"

# Between our own processes. Each carries one record, as text or as bytes (see codec.py).
GUARD = "vistars/guard"
DIRECTIVES = "vistars/guard_directives"
ORDERS = "vistars/orders"
PROGRESS = "vistars/progress"
FAULTS = "vistars/faults"
RECORDS = "vistars/records"


def camera_info_beside(topic: str) -> str:
    """Return the `camera_info` that goes with an image topic, as image_transport names it."""
    return f"{topic.removesuffix('/compressed').rpartition('/')[0]}/camera_info"
