"""The built-in simulator: exact kinematics and our own renderer."""

from ros2_vistars.core.arrays import Floats
from ros2_vistars.core.pose import Pose, arc
from ros2_vistars.core.robot import Command
from ros2_vistars.sim.renderer import Renderer
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Scene
from ros2_vistars.sim.world import RiggedWorld


class BuiltinWorld(RiggedWorld):
    """The same scene, rig and commands give the same frames. At contact the body stops."""

    def __init__(self, scene: Scene, rig: Rig) -> None:
        self._renderer = Renderer(scene, rig)
        super().__init__(scene, rig, self._renderer.locate)

    def close(self) -> None:
        """Do nothing: this world holds only memory."""

    def _move(self, wheels: Command, to_s: float) -> tuple[Pose, float]:
        span_s = to_s - self.truth.time_s
        pose = self.truth.pose.then(arc(wheels.linear_m_s * span_s, wheels.angular_rad_s * span_s))
        clearance_m = self._body.clearance_m(pose, to_s)
        return pose if clearance_m > 0 else self.truth.pose, clearance_m

    def _picture(self) -> Floats:
        return self._renderer.render(self.truth.pose, self.truth.time_s)
