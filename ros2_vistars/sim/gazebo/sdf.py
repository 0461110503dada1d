"""A scene as a Gazebo world: one SDF file, with its meshes and textures beside it."""

import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.pose import Pose
from ros2_vistars.sim.gazebo.burger import burger_sdf, inertial_sdf
from ros2_vistars.sim.gazebo.meshes import MATERIAL, MATERIAL_FILE, floor_obj, solids_obj
from ros2_vistars.sim.render.textures import pattern_image
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Light, Material, Scene, Solid, Walker

PHYSICS_STEP_S = 0.005
GAMMA = 2.2
_AMBIENT, _LAMP = 1.9, 0.8  # what makes Ogre's balance of the two like the built-in renderer's


def write_world(scene: Scene, rig: Rig, folder: Path, free_running: bool = True) -> Path:
    """Write the scene and the robot into a folder, and return the world file.

    A free-running world keeps real time and takes commands on a topic. Its camera is an ideal
    pinhole at the rig's true mount: the rig's flaws are not in the file.
    """
    if rig.lens.model == "equidistant":
        raise SettingError(
            "our Gazebo Burger has a pinhole: use the built-in simulator for fisheyes"
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MATERIAL_FILE).write_text(MATERIAL)
    movers = "".join(_mover(m, f"mover_{index}", folder) for index, m in enumerate(scene.movers))
    path = folder / "world.sdf"
    path.write_text(f"""<?xml version="1.0"?>
<sdf version="1.9" xmlns:gz="https://gazebosim.org/schema">
<world name="vistars">
  <physics name="default" type="ignored">
    <max_step_size>{PHYSICS_STEP_S}</max_step_size>
    <real_time_factor>{int(free_running)}</real_time_factor>
  </physics>
  <plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
  <plugin filename="gz-sim-sensors-system" name="gz::sim::systems::Sensors">
    <render_engine>ogre2</render_engine>
  </plugin>{_FOR_THE_WINDOW if free_running else _NOTHING_ELSE}
  {_lights(scene.light)}{_room(scene, folder)}{movers}
  {burger_sdf(scene.start, rig, free_running)}
</world>
</sdf>
""")
    return path


_FOR_THE_WINDOW = """
  <plugin filename="gz-sim-scene-broadcaster-system" name="gz::sim::systems::SceneBroadcaster"/>
  <plugin filename="gz-sim-user-commands-system" name="gz::sim::systems::UserCommands"/>"""
_NOTHING_ELSE = """
  <gz:policies><include_server_config_plugins>false</include_server_config_plugins></gz:policies>"""


def _colour(grey: float) -> str:
    return f"{grey:.4f} {grey:.4f} {grey:.4f} 1"


def _lights(light: Light) -> str:
    text = f"""
  <scene>
    <ambient>{_colour(min(_AMBIENT * light.ambient, 1))}</ambient>
    <background>{_colour(0.22)}</background>
    <shadows>{str(light.shadows).lower()}</shadows><grid>false</grid>
  </scene>"""
    for name, lamp in zip(("sun", "fill"), light.lamps(), strict=True):
        strength = float(np.linalg.norm(lamp))
        x, y, z = -lamp / strength
        text += f"""
  <light name="{name}" type="directional">
    <cast_shadows>{str(light.shadows and name == "sun").lower()}</cast_shadows>
    <diffuse>{_colour(min(_LAMP * strength, 1))}</diffuse><specular>0 0 0 1</specular>
    <direction>{x} {y} {z}</direction>
  </light>"""
    return text


def _room(scene: Scene, folder: Path) -> str:
    groups: dict[tuple[Material, bool], list[Solid]] = {}
    # Near solids first, so that the depth test spares the renderer from shading those behind.
    for solid in sorted(scene.solids, key=lambda s: scene.start.distance_m(*s.pose[:2])):
        groups.setdefault((solid.material, solid.casts_shadow), []).append(solid)
    parts = [
        _visual(f"solids_{index}", solids_obj(solids), *looks, folder)
        for index, (looks, solids) in enumerate(groups.items())
    ]
    parts.append(_visual("floor", floor_obj(scene.floor.tile_m), scene.floor, False, folder))
    parts += [_collision(f"solids_{index}") for index in range(len(groups))]
    return f"""
  <model name="room">
    <static>true</static>
    <link name="room">
      <collision name="ground">
        <geometry><plane><normal>0 0 1</normal><size>100 100</size></plane></geometry>
      </collision>{"".join(parts)}
    </link>
  </model>"""


def _visual(name: str, obj: str, material: Material, casts_shadow: bool, folder: Path) -> str:
    (folder / f"{name}.obj").write_text(obj)
    grey, albedo_map = material.grey, ""
    if material.pattern != "plain":
        pattern = pattern_image(material.pattern, material.seed) / 127.5 - 1
        albedo = np.clip(grey * (1 + material.contrast * pattern), 0, 1)
        image = np.rint(255 * albedo[::-1] ** (1 / GAMMA)).astype(np.uint8)
        (folder / f"{name}.png").write_bytes(cv2.imencode(".png", np.dstack([image] * 3))[1].data)
        grey, albedo_map = 1.0, f"<albedo_map>{name}.png</albedo_map>"
    return f"""
      <visual name="{name}">
        <cast_shadows>{str(casts_shadow).lower()}</cast_shadows>
        <geometry><mesh><uri>{name}.obj</uri></mesh></geometry>
        <material>
          <ambient>{_colour(grey)}</ambient><diffuse>{_colour(grey)}</diffuse>
          <pbr><metal>{albedo_map}<metalness>0</metalness><roughness>1</roughness></metal></pbr>
        </material>
      </visual>"""


def _collision(name: str) -> str:
    """Return a visual's mesh as its collision, just clear of the ground."""
    return f"""
      <collision name="{name}_collision">
        <pose>0 0 0.001 0 0 0</pose><geometry><mesh><uri>{name}.obj</uri></mesh></geometry>
      </collision>"""


def _mover(mover: Walker, name: str, folder: Path) -> str:
    """Return a solid on a rail, along which a controller slides it at its speed."""
    x_m, y_m, yaw_rad = mover.solid.pose
    dx, dy = mover.end_m[0] - x_m, mover.end_m[1] - y_m
    heading_rad = math.atan2(dy, dx)
    solid = replace(mover.solid, pose=Pose(0.0, 0.0, yaw_rad - heading_rad))
    visual = _visual(name, solids_obj([solid]), solid.material, solid.casts_shadow, folder)
    return f"""
  <model name="{name}">
    <pose>{x_m} {y_m} 0 0 0 {heading_rad}</pose>
    <link name="body">{inertial_sdf(20.0, 1.0)}{visual}{_collision(name)}
    </link>
    <joint name="rail" type="prismatic">
      <parent>world</parent><child>body</child><axis><xyz>1 0 0</xyz></axis>
    </joint>
    <plugin filename="gz-sim-joint-position-controller-system"
            name="gz::sim::systems::JointPositionController">
      <joint_name>rail</joint_name><use_velocity_commands>true</use_velocity_commands>
      <cmd_max>{mover.speed_m_s}</cmd_max><initial_position>{math.hypot(dx, dy)}</initial_position>
    </plugin>
  </model>"""
