"""The topics. All but the clock and the diagnostics are relative, so a namespace moves them."""

IMAGE = "camera/image_raw"
CAMERA_INFO = "camera/camera_info"
EVENTS = "events"
CAMERA_IMU = "camera/imu"
ODOMETRY = "odom"
IMU = "imu"
GOAL = "goal_pose"
TELEOP = "cmd_vel_teleop"
CLOCK = "/clock"

CMD_VEL = "cmd_vel"
STATUS = "vistars/status"
REQUEST = "vistars/cmd_vel_request"
SHADOW = "vistars/cmd_vel_shadow"
DIAGNOSTICS = "/diagnostics"

# Between our own processes.
GUARD = "vistars/guard"
GUARD_READY = "ready"  # its heartbeat's text; any other says why it cannot reach the wheels
TROUBLE = "vistars/trouble"
RECORDS = "vistars/records"
