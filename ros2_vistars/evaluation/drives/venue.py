"""Where a drive takes place: in a suite's room or a user's own world, from where and to where."""

from dataclasses import dataclass, replace
from pathlib import Path

from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.evaluation.drives.scene_file import read_scene
from ros2_vistars.io.calibration import read_calibration
from ros2_vistars.sim.chassis import chassis_of
from ros2_vistars.sim.errands import with_errand
from ros2_vistars.sim.imported.robot import read_robot
from ros2_vistars.sim.rig import Flaws, Rig
from ros2_vistars.sim.scene import Point, Scene
from ros2_vistars.sim.suites import make_scene
from ros2_vistars.stages.ingest.settings import CameraSettings

_SDF = (".sdf", ".world")
_YAML = (".yaml", ".yml")


@dataclass(frozen=True)
class Venue:
    """A user's choices. With none, a suite's scene is left as it is."""

    world: Path | None = None
    start: Pose | None = None
    goal_m: Point | None = None
    barn: Path | None = None
    model: Path | None = None  # a robot's SDF, in place of ours

    @property
    def simulator(self) -> str:
        """The simulator to use unless another is asked for."""
        in_sdf = self.model or (self.world and self.world.suffix.lower() in _SDF)
        return "gazebo" if in_sdf else "builtin"

    def rig(self, drawn: Rig, camera: CameraSettings) -> Rig:
        """Return the drawn robot, or else the user's model with that one's odometry.

        A model's mount is the settings'. So is its lens, if they name a calibration.
        """
        if self.model is None:
            return drawn
        model = read_robot(self.model, drawn.rate_hz)
        flaws = replace(drawn.flaws, mount_error=Flaws.mount_error, shake_rad=0.0)
        lens = model.lens
        if camera.calibration:
            lens = read_calibration(camera.calibration).resized(lens.width, lens.height)
        return replace(drawn, mount=camera.mount, lens=lens, flaws=flaws, model=model)

    def scene(self, suite: str, seed: int, robot: RobotSettings, harsh: bool) -> Scene:
        """Return the scene. In an SDF world, the seed draws a start or goal that is not given."""
        if self.world is None:
            scene = make_scene(suite, seed, self.barn, harsh, robot)
            if self.start is None and self.goal_m is None:
                return scene
        elif self.world.suffix.lower() in _YAML:
            scene = read_scene(self.world)
        elif self.world.suffix.lower() in _SDF:
            from ros2_vistars.sim.imported.scene import sdf_scene  # needs optional packages

            scene = sdf_scene(self.world, chassis_of(robot).height_m)
            return with_errand(scene, robot, seed, self.start, self.goal_m)
        else:
            raise SettingError(f"the world is {self.world}: give a {', '.join(_SDF + _YAML)} file")
        return with_errand(
            scene, robot, seed, self.start or scene.start, self.goal_m or scene.goal_m
        )
