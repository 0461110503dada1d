"""The `camera.*` and `events.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.camera import Mount
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.settings import Settings, setting

PI_CAMERA_HFOV_DEG = 62.2  # version 2, on its whole sensor
_WIDEST_PINHOLE_DEG = 170.0  # at 180 degrees a pinhole's focal length is zero


@dataclass(frozen=True)
class CameraSettings(Settings):
    """The camera and its mount. A stock Burger has no camera frame in TF, so measure yours."""

    calibration: str = setting("", "A ROS calibration YAML. It overrides `camera_info`.")
    hfov_deg: float = setting(
        0.0,
        "Horizontal field of view, for a camera with no calibration file. "
        "It overrides `camera_info`; 0 leaves it unset.",
        (0.0, 220.0),
    )
    fisheye: bool = setting(False, "Read `hfov_deg` as an equidistant fisheye's.")
    height_m: float = setting(0.1, "Height of the lens above the floor.", (0.02, 5.0))
    forward_m: float = setting(0.04, "Distance of the lens ahead of the axle.", (-1.0, 3.0))
    pitch_rad: float = setting(0.0, "Tilt; positive looks down.", (-0.5, 0.9))
    roll_rad: float = setting(0.0, "Roll; positive lowers the right side.", (-0.3, 0.3))
    yaw_rad: float = setting(0.0, "Pan; positive looks left.", (-0.5, 0.5))
    mount_from_tf: bool = setting(
        True, "Take the mount from TF, if it has the image's frame and none of the five is set."
    )
    upside_down: bool = setting(False, "The camera is mounted upside down.")
    delay_s: float = setting(0.0, "How long after its exposure a frame is stamped.", (-1.0, 1.0))
    working_pixels: int = setting(
        76_800, "Larger frames are shrunk to about this many pixels.", (4_800, 2_100_000)
    )
    working_fov_deg: float = setting(
        110.0, "Wider lenses are cropped to this field of view.", (30.0, 140.0)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.hfov_deg < 5:
            raise SettingError(f"camera.hfov_deg is {self.hfov_deg:g}: give degrees, not radians")
        if self.hfov_deg > _WIDEST_PINHOLE_DEG and not self.fisheye:
            raise SettingError(
                f"camera.hfov_deg is {self.hfov_deg:g}, too wide for a pinhole: "
                "set camera.fisheye=true"
            )

    @property
    def mount(self) -> Mount:
        """The mount as the user measured it."""
        return Mount(self.height_m, self.forward_m, self.pitch_rad, self.roll_rad, self.yaw_rad)

    @property
    def takes_mount_from_tf(self) -> bool:
        """Whether the user has left the mount to TF."""
        return self.mount_from_tf and self.mount == CameraSettings().mount


@dataclass(frozen=True)
class EventsSettings(Settings):
    """An event camera. Its lens and mount are the `camera.*` settings."""

    window_s: float = setting(0.05, "The chain takes one step for each such span.", (0.005, 0.1))
    budget_mev_s: float = setting(
        8.0, "Past this many million events a second, some are shed.", (0.01, 1000.0)
    )
    working_pixels: int = setting(
        43_200, "Events are pooled into about this many pixels.", (4_800, 1_000_000)
    )
    width: int = setting(0, "Of the sensor, where nothing else says; 0 finds it out.", (0, 4096))
    height: int = setting(0, "Of the sensor, likewise.", (0, 4096))
    time_unit: str = setting(
        "auto", "Of the times in a text file.", choices=("auto", "s", "ms", "us", "ns")
    )
    columns: str = setting("", "Their order in a text file with no header, such as `x y p t`.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.width) != bool(self.height):
            raise SettingError("only one of events.width and events.height is set: set both")
        if self.columns and sorted(filter(str.isalpha, self.columns.lower())) != list("ptxy"):
            raise SettingError(
                f"events.columns is {self.columns!r}: give t, x, y and p, in the file's order"
            )
