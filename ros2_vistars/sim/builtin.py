"""The built-in simulator: exact kinematics and our own renderer."""

from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.pose import Pose, arc
from ros2_vistars.core.robot import Command
from ros2_vistars.sim.render.renderer import Renderer
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.sensor import Picture
from ros2_vistars.sim.world import RiggedWorld


class BuiltinWorld(RiggedWorld):
    """The same scene, rig and commands give the same frames. At contact the body stops."""

    _has_physics = False

    def __init__(self, scene: Scene, rig: Rig) -> None:
        if scene.sdf or rig.model:
            raise SettingError("the built-in simulator cannot show SDF: use --simulator gazebo")
        self._renderer = Renderer(scene, rig)
        self._last: tuple[object, Picture] | None = None
        super().__init__(scene, rig, self._renderer.locate)

    def close(self) -> None:
        """Do nothing: this world holds only memory."""

    def _move(self, wheels: Command, to_s: float) -> Pose:
        span_s = to_s - self.truth.time_s
        return self.truth.pose.then(arc(wheels.linear_m_s * span_s, wheels.angular_rad_s * span_s))

    def _picture(self) -> Picture:
        pose, mover_s = self.exposure.pose, self.exposure.mover_s
        smear_m = abs(self._wheels.linear_m_s) * self.rig.flaws.exposure_s
        view = (pose, mover_s if self.scene.movers else 0.0, smear_m)
        if not self._last or self._last[0] != view:
            self._last = view, self._renderer.render(*view)
        return self._last[1]
