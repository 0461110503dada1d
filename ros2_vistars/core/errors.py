"""The one family of exceptions. Each message is one line that names the cause and the fix."""


class VistarsError(Exception):
    """A problem that the user can mend. Entry points print it with no traceback."""


class SettingError(VistarsError):
    """An unknown setting, a value out of range, or a bad config or calibration file."""


class RecordingError(VistarsError):
    """A recording or message that is missing, damaged, or not what was asked for."""


class RouteError(VistarsError):
    """A route that is missing or damaged, or that this camera cannot repeat."""


class OutputError(VistarsError):
    """A result that cannot be written, or that would overwrite an earlier one."""


class SetupError(VistarsError):
    """Something that this machine lacks, such as rclpy or Gazebo."""
