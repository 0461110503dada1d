"""A scene as a Gazebo world: one SDF file, with its meshes and textures beside it."""

import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.pose import Pose
from ros2_vistars.sim.gazebo.burger import burger_sdf, inertial_sdf
from ros2_vistars.sim.gazebo.meshes import MATERIAL, MATERIAL_FILE, flat_obj, solids_obj
from ros2_vistars.sim.render.floor import SUN_GAIN
from ros2_vistars.sim.render.textures import pattern_image
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Door, Light, Material, Scene, Solid, Walker, patch

PHYSICS_STEP_S = 0.005  # a frame's period must be a multiple of this
GAMMA = 2.2  # of Gazebo's textures and pictures
_FLOOR_M = 100.0  # the side of the ground plane
_LAYER_M = 0.0003  # between the floor and each thing that lies on it, so that they do not flicker
_AMBIENT = 1.9  # this gain on the ambient light, and the next on the lamps,
_LAMP = 0.8  # make Gazebo shade a face as the built-in renderer does


def write_world(scene: Scene, rig: Rig, folder: Path, free_running: bool = True) -> Path:
    """Write the scene and the robot into a folder, and return the world file.

    A free-running world keeps real time and takes commands on a topic. Its camera is an ideal
    pinhole at the rig's true mount: the rig's flaws are not in the file.
    """
    if rig.lens.model == "equidistant" and not rig.model:
        raise SettingError(
            "our Gazebo Burger has a pinhole: use the built-in simulator for fisheyes"
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MATERIAL_FILE).write_text(MATERIAL)
    movers = "".join(_mover(m, index, folder, free_running) for index, m in enumerate(scene.movers))
    path = folder / "world.sdf"
    path.write_text(
        f"""<?xml version="1.0"?>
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
  {scene.sdf or _lights(scene.light) + _room(scene, folder, free_running)}{movers}
  {burger_sdf(scene.start, rig, free_running)}
</world>
</sdf>
""",
        encoding="utf-8",
    )
    return path


_FOR_THE_WINDOW = """
  <plugin filename="gz-sim-scene-broadcaster-system" name="gz::sim::systems::SceneBroadcaster"/>
  <plugin filename="gz-sim-user-commands-system" name="gz::sim::systems::UserCommands"/>"""
_NOTHING_ELSE = """
  <gz:policies><include_server_config_plugins>false</include_server_config_plugins></gz:policies>"""


def _colour(grey: float | Doubles) -> str:
    return " ".join(f"{value:.4f}" for value in np.clip(grey * np.ones(3), 0, 1)) + " 1"


def _lights(light: Light) -> str:
    text = f"""
  <scene>
    <ambient>{_colour(_AMBIENT * light.ambient)}</ambient>
    <background>{_colour(0.22)}</background>
    <shadows>{str(light.shadows).lower()}</shadows><grid>false</grid>
  </scene>"""
    for name, lamp in zip(("sun", "fill"), light.lamps(), strict=True):
        strength = float(np.linalg.norm(lamp))
        x, y, z = -lamp / strength
        text += f"""
  <light name="{name}" type="directional">
    <cast_shadows>{str(light.shadows and name == "sun").lower()}</cast_shadows>
    <diffuse>{_colour(_LAMP * strength)}</diffuse><specular>0 0 0 1</specular>
    <direction>{x} {y} {z}</direction>
  </light>"""
    return text


def _room(scene: Scene, folder: Path, free_running: bool) -> str:
    groups: dict[tuple[Material, bool], list[Solid]] = {}
    # Near solids first, so that the depth test spares the renderer from shading those behind.
    for solid in sorted(scene.solids, key=lambda s: scene.start.distance_m(*s.pose[:2])):
        groups.setdefault((solid.material, solid.casts_shadow), []).append(solid)
    parts = [
        _visual(f"solids_{index}", solids_obj(solids), *looks, folder)
        for index, (looks, solids) in enumerate(groups.items())
    ]
    parts += [_collision(f"solids_{index}") for index in range(len(groups))]
    sunlit = replace(scene.floor, grey=(1 + SUN_GAIN) * scene.floor.grey)
    layers = [
        patch(Pose(), _FLOOR_M, _FLOOR_M, scene.floor),
        *(replace(each, material=sunlit) for each in scene.sun_patches),
        *reversed(scene.rugs),
    ]
    for index, layer in enumerate(layers):
        obj = flat_obj([layer], scene.holes, index * _LAYER_M)
        if "\nf " in obj:  # a rug may lie wholly over a hole
            parts.append(_visual(f"floor_{index}", obj, layer.material, False, folder))
    ground = _collision("floor_0", lift_m=0.0) if scene.holes and free_running else _GROUND
    return f"""
  <model name="room">
    <static>true</static>
    <link name="room">{ground}{"".join(parts)}
    </link>
  </model>"""


_GROUND = f"""
      <collision name="ground">
        <geometry><plane><normal>0 0 1</normal><size>{_FLOOR_M} {_FLOOR_M}</size></plane></geometry>
      </collision>"""


def _visual(name: str, obj: str, material: Material, casts_shadow: bool, folder: Path) -> str:
    (folder / f"{name}.obj").write_text(obj)
    colour, albedo_map = material.grey * material.rgb(), ""
    if material.pattern != "plain":
        pattern = pattern_image(material.pattern, material.seed) / 127.5 - 1
        albedo = np.clip(colour[::-1] * (1 + material.contrast * pattern[..., None]), 0, 1)
        image = np.rint(255 * albedo[::-1] ** (1 / GAMMA)).astype(np.uint8)
        (folder / f"{name}.png").write_bytes(cv2.imencode(".png", image)[1].data)
        colour, albedo_map = np.ones(3), f"<albedo_map>{name}.png</albedo_map>"
    return f"""
      <visual name="{name}">
        <cast_shadows>{str(casts_shadow).lower()}</cast_shadows>
        <geometry><mesh><uri>{name}.obj</uri></mesh></geometry>
        <material>
          <ambient>{_colour(colour)}</ambient><diffuse>{_colour(colour)}</diffuse>
          <emissive>{_colour(material.glow * material.rgb())}</emissive>
          <pbr><metal>{albedo_map}<metalness>0</metalness><roughness>1</roughness></metal></pbr>
        </material>
      </visual>"""


def _collision(name: str, lift_m: float = 0.001, group: int = 0) -> str:
    """Return a visual's mesh as its collision. Only the robot collides with other groups."""
    return f"""
      <collision name="{name}_collision">
        <pose>0 0 {lift_m} 0 0 0</pose><geometry><mesh><uri>{name}.obj</uri></mesh></geometry>
        <surface><contact><collide_bitmask>{1 << group}</collide_bitmask></contact></surface>
      </collision>"""


def _mover(mover: Walker | Door, index: int, folder: Path, free_running: bool) -> str:
    """Return a solid on a rail or a hinge. In lockstep, `server.py` sets the joint."""
    name, pose = f"mover_{index}", mover.solid.pose
    if isinstance(mover, Door):
        origin, kind, axis = pose.then(Pose(-mover.solid.length_m / 2)), "revolute", "0 0 1"
        end, speed = mover.swing_rad, abs(mover.swing_rad) / mover.swing_s
    else:
        heading_rad = math.atan2(mover.end_m[1] - pose.y_m, mover.end_m[0] - pose.x_m)
        origin, kind, axis = pose._replace(yaw_rad=heading_rad), "prismatic", "1 0 0"
        end, speed = pose.distance_m(*mover.end_m), mover.speed_m_s
    solid = replace(mover.solid, pose=pose.since(origin))
    visual = _visual(name, solids_obj([solid]), solid.material, solid.casts_shadow, folder)
    controller = f"""
    <plugin filename="gz-sim-joint-position-controller-system"
            name="gz::sim::systems::JointPositionController">
      <joint_name>rail</joint_name><use_velocity_commands>true</use_velocity_commands>
      <cmd_max>{speed}</cmd_max><initial_position>{end}</initial_position>
    </plugin>"""
    return f"""
  <model name="{name}">
    <pose>{origin.x_m} {origin.y_m} 0 0 0 {origin.yaw_rad}</pose>
    <link name="body">{inertial_sdf(20.0, 1.0)}{visual}{_collision(name, group=1 + index % 7)}
    </link>
    <joint name="rail" type="{kind}">
      <parent>world</parent><child>body</child><axis><xyz>{axis}</xyz></axis>
    </joint>{controller * free_running}
  </model>"""
