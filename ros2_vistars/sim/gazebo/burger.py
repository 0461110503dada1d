"""Our own Burger, or the robot of the `robot.*` settings, with a camera, in SDF.

It needs no mesh and no download.
"""

import math

from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.pose import Pose
from ros2_vistars.sim.base import REPORT_HZ
from ros2_vistars.sim.chassis import WHEEL_RADIUS_M, Box, Chassis
from ros2_vistars.sim.rig import Rig

# Gazebo's names for what a bridge carries.
IMAGE_TOPIC = "/camera/image_raw"
CAMERA_INFO_TOPIC = "/camera/camera_info"
ODOMETRY_TOPIC = "/odom"
IMU_TOPIC = "/imu"
COMMAND_TOPIC = "/cmd_vel"
TRUE_POSE_TOPIC = "/true_pose"

# The chassis collides this far inside its real shape, so that a touch is scored before it bounces.
_SKIN_M = 0.003
_DROP_M = 0.02  # a user's model starts this high, so that it is clear of the floor


def burger_sdf(start: Pose, rig: Rig, free_running: bool) -> str:
    """Return the model. Only a free-running one has a drive, odometry and an IMU of Gazebo's."""
    if rig.model and free_running:
        raise SettingError("a world is written only with our own robot: leave out --model")
    # A user's model is dropped from a little height, since its wheels may reach below its origin.
    parts, z_m = (rig.model.sdf, _DROP_M) if rig.model else (_our_parts(rig, free_running), 0.0)
    return f"""
  <model name="burger">
    <pose>{start.x_m} {start.y_m} {z_m} 0 0 {start.yaw_rad}</pose>{parts}
    <plugin filename="gz-sim-odometry-publisher-system" name="gz::sim::systems::OdometryPublisher">
      <odom_topic>{TRUE_POSE_TOPIC}</odom_topic>
      <odom_publish_frequency>{REPORT_HZ if free_running else 1000}</odom_publish_frequency>
    </plugin>
  </model>"""


def _our_parts(rig: Rig, free_running: bool) -> str:
    chassis = rig.chassis
    body = "".join(_body(nth, box, chassis.height_m) for nth, box in enumerate(chassis.body))
    wheels = _wheel("left", 1, chassis) + _wheel("right", -1, chassis)
    return f"""
    <link name="base_link">
      {inertial_sdf(0.9, 0.003, f"{-0.4 * chassis.caster_m} 0 0.04")}{body}
      <collision name="caster">
        <pose>{-chassis.caster_m} 0 0.005 0 0 0</pose>
        <geometry><sphere><radius>0.005</radius></sphere></geometry>
        <surface><friction><ode><mu>0</mu><mu2>0</mu2></ode></friction></surface>
      </collision>{_camera(rig)}{_IMU * free_running}
    </link>{wheels}{_drive(chassis) * free_running}"""


def inertial_sdf(mass_kg: float, inertia_kg_m2: float, centre_m: str = "0 0 0") -> str:
    """Return the inertia of a ball."""
    moments = "".join(f"<{axis}>{inertia_kg_m2}</{axis}>" for axis in ("ixx", "iyy", "izz"))
    return (
        f"<inertial><pose>{centre_m} 0 0 0</pose><mass>{mass_kg}</mass>"
        f"<inertia>{moments}</inertia></inertial>"
    )


def _body(nth: int, box: Box, height_m: float) -> str:
    size = (
        f"{2 * (box.half_length_m - _SKIN_M)} {2 * (box.half_width_m - _SKIN_M)} {height_m - 0.02}"
    )
    shape = f"""<pose>{box.ahead_m} 0 {height_m / 2 + 0.01 - _SKIN_M} 0 0 0</pose>
        <geometry><box><size>{size}</size></box></geometry>"""
    return f"""
      <collision name="body_{nth}">{shape}</collision>
      <visual name="body_{nth}">{shape}{_UNSEEN}</visual>"""


def _camera(rig: Rig) -> str:
    mount, lens = rig.mount, rig.lens
    angles = f"{mount.roll_rad} {mount.pitch_rad} {mount.yaw_rad}"
    return f"""
      <sensor name="camera" type="camera">
        <pose>{mount.forward_m} 0 {mount.height_m} {angles}</pose>
        <topic>{IMAGE_TOPIC}</topic>
        <update_rate>{rig.rate_hz}</update_rate>
        <camera>
          <camera_info_topic>{CAMERA_INFO_TOPIC}</camera_info_topic>
          <horizontal_fov>{2 * math.atan(lens.width / 2 / lens.fx)}</horizontal_fov>
          <image><width>{lens.width}</width><height>{lens.height}</height><format>R8G8B8</format></image>
          <clip><near>0.01</near><far>60</far></clip>
          <visibility_mask>1</visibility_mask>
        </camera>
      </sensor>"""


def _wheel(side: str, sign: int, chassis: Chassis) -> str:
    def disc(width_m: float) -> str:
        return (
            f"<pose>0 0 0 {math.pi / 2} 0 0</pose><geometry><cylinder><radius>{WHEEL_RADIUS_M}"
            f"</radius><length>{width_m}</length></cylinder></geometry>"
        )

    return f"""
    <link name="{side}_wheel">
      <pose>0 {sign * chassis.separation_m / 2} {WHEEL_RADIUS_M} 0 0 0</pose>
      {inertial_sdf(0.03, 0.00002)}
      <collision name="tread">{disc(0.002)}</collision>
      <visual name="tyre">{disc(0.018)}{_UNSEEN}</visual>
    </link>
    <joint name="{side}_axle" type="revolute">
      <parent>base_link</parent><child>{side}_wheel</child>
      <axis>
        <xyz>0 1 0</xyz>
        <limit><velocity>{chassis.servo_limit_m_s / WHEEL_RADIUS_M}</velocity></limit>
      </axis>
    </joint>"""


# Drawn in Gazebo's window, but not for the robot's camera, which may sit inside the chassis box.
_UNSEEN = """
        <visibility_flags>2</visibility_flags><cast_shadows>false</cast_shadows>
        <material><ambient>0.1 0.1 0.1 1</ambient><diffuse>0.1 0.1 0.1 1</diffuse></material>"""

_IMU = f"""
      <sensor name="imu" type="imu">
        <topic>{IMU_TOPIC}</topic><update_rate>{REPORT_HZ}</update_rate>
      </sensor>"""


def _drive(chassis: Chassis) -> str:
    return f"""
    <plugin filename="gz-sim-imu-system" name="gz::sim::systems::Imu"/>
    <plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">
      <left_joint>left_axle</left_joint><right_joint>right_axle</right_joint>
      <wheel_separation>{chassis.separation_m}</wheel_separation>
      <wheel_radius>{WHEEL_RADIUS_M}</wheel_radius>
      <topic>{COMMAND_TOPIC}</topic><odom_topic>{ODOMETRY_TOPIC}</odom_topic>
      <odom_publish_frequency>{REPORT_HZ}</odom_publish_frequency>
      <frame_id>odom</frame_id><child_frame_id>base_footprint</child_frame_id>
    </plugin>"""
