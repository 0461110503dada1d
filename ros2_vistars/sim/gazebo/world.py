"""Gazebo as a `World`: its physics and its renderer, under the same flaws as the built-in one."""

import math
import struct
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import SettingError, SetupError
from ros2_vistars.core.pose import Pose, wrap
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.sim.base import wheel_speeds_m_s
from ros2_vistars.sim.chassis import WHEEL_RADIUS_M
from ros2_vistars.sim.gazebo.process import INSTALL, GazeboProcess, find_gazebo
from ros2_vistars.sim.gazebo.sdf import GAMMA, PHYSICS_STEP_S, write_world
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.sensor import COARSE, RGB_TO_YCRCB, Picture
from ros2_vistars.sim.world import RiggedWorld

_START_S = 0.5  # of Gazebo's time, in which `server.py` starts the renderer
_MARGIN = (0.04, 0.015)  # in x/z and y/z: for shake, and for turning while the shutter rolls


class GazeboWorld(RiggedWorld):
    """A headless Gazebo of its own, in lockstep. Close it when done."""

    def __init__(self, scene: Scene, rig: Rig) -> None:
        prefix, period_s = find_gazebo(), 1 / rig.rate_hz
        if abs(math.remainder(period_s, PHYSICS_STEP_S)) > 1e-9:
            raise SettingError(
                f"Gazebo cannot make {rig.rate_hz:g} frames a second: use 10, 20 or 25"
            )
        self._rotation, self._pinhole = rig.mount.rotation(), _covering_pinhole(rig)
        # Gazebo's camera fires at whole periods, so its clock runs this far ahead of the scene's.
        first_frame_s = math.ceil(_START_S / period_s) * period_s
        self._lead_s = first_frame_s + rig.flaws.stamp_delay_s
        self._steps = 0
        # Our rooms match the built-in simulator's linear light. Others keep Gazebo's gamma.
        self._light = (np.arange(256, dtype=np.float32) / 255) ** (1.0 if scene.sdf else GAMMA)
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="vistars-")))
            wider = replace(rig, lens=self._pinhole)
            world = write_world(scene, wider, folder, free_running=False)
            self._gazebo = GazeboProcess(prefix, world)
            stack.callback(self._gazebo.close)
            super().__init__(scene, rig, self._locate)
            self._settle(first_frame_s - self._lead_s)
            self._resources = stack.pop_all()

    def close(self) -> None:
        """End Gazebo and delete its files."""
        self._resources.close()

    def _settle(self, frame_s: float) -> None:
        """Check that one frame renders, and run up to the scene's time 0."""
        self._move(STOP, frame_s)
        if not self._picture().grey.any():
            raise SetupError(f"Gazebo renders only black: install it with Mesa, by `{INSTALL}`")
        self._move(STOP, 0.0)

    def _move(self, wheels: Command, to_s: float) -> Pose:
        pose = self.truth.pose
        if (until := round((to_s + self._lead_s) / PHYSICS_STEP_S)) > self._steps:
            radius_m = self.rig.model.wheel_radius_m if self.rig.model else WHEEL_RADIUS_M
            rates = [speed / radius_m for speed in wheel_speeds_m_s(wheels, self.rig)]
            movers = [mover.progress(self._mover_s(to_s)) for mover in self.scene.movers]
            answer = self._gazebo.ask(24, until=until, wheels=rates, movers=movers)
            x_m, y_m, yaw_rad = struct.unpack("3d", answer)
            pose = Pose(x_m, y_m, wrap(yaw_rad))
            self._steps = until
        return pose

    def _rgb(self) -> Bytes:
        width, height = self._pinhole.width, self._pinhole.height
        answer = self._gazebo.ask(3 * width * height, picture=True)
        return np.frombuffer(answer, np.uint8).reshape(height, width, 3)

    def _develop(self) -> tuple[Bytes, Bytes | None]:
        if not self.rig.model:
            return super()._develop()
        rgb = self._rgb()
        return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8), rgb[..., ::-1].copy()

    def _picture(self) -> Picture:
        light = cv2.LUT(self._rgb(), self._light)
        grey = np.asarray(cv2.cvtColor(light, cv2.COLOR_RGB2GRAY), np.float32)
        if not self.rig.colour:
            return Picture(grey)
        coarse = cv2.resize(light, None, fx=1 / COARSE, fy=1 / COARSE, interpolation=cv2.INTER_AREA)
        chroma = np.moveaxis(coarse @ RGB_TO_YCRCB[1:].T, -1, 0)
        return Picture(grey, np.ascontiguousarray(chroma, np.float32))

    def _locate(self, rays: Doubles) -> Doubles:
        optical = rays @ self._rotation
        return self._pinhole.project(optical[..., :2] / optical[..., 2:])


def _covering_pinhole(rig: Rig) -> Lens:
    """Return an ideal lens as sharp as the rig's, and just wide enough for its flaws."""
    if rig.model or rig.lens.model == "equidistant":  # `write_world` refuses the second
        return rig.lens
    optical = (rig.body_rays() @ rig.mount.rotation()).reshape(-1, 3)
    reach = np.abs(optical[:, :2] / optical[:, 2:]).max(axis=0) + _MARGIN
    focal_px = rig.flaws.sharpness * rig.lens.fx
    width, height = (4 * math.ceil(side * focal_px / 2) for side in reach)
    return Lens.ideal(width, height, math.degrees(2 * math.atan(width / 2 / focal_px)))
