"""How near `vistars calibrate` comes to the truth, on flawed Burgers with random cameras."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ros2_vistars.calibration.estimate import Estimate, estimate
from ros2_vistars.calibration.manoeuvre import Manoeuvre
from ros2_vistars.calibration.survey import Survey
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.records import Frame, Sensed
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import make_scene
from ros2_vistars.stages.ingest.settings import CameraSettings

_MOUNTS = 20  # at most, since each takes several seconds
_DISTANCE_M = 1.0  # of the manoeuvre's straight leg


class Specimen:
    """A seed's Burger with a crooked, late and perhaps inverted camera, and no calibration."""

    def __init__(self, seed: int, suite: str = "textured") -> None:
        rng = np.random.default_rng([seed, 7])
        rig = Rig.draw(seed, lens=Lens.ideal(320, 240, rng.uniform(45, 85)))
        roll_rad, yaw_rad = rng.uniform(-0.08, 0.08, 2).tolist()
        self.rig = replace(rig, mount=rig.mount._replace(roll_rad=roll_rad, yaw_rad=yaw_rad))
        self.upside_down = bool(rng.random() < 0.5)
        self._later_s = rng.uniform(-0.02, 0.15)
        self.delay_s = rig.flaws.stamp_delay_s + self._later_s
        self._scene = make_scene(suite, seed)

    def drive(self) -> Iterator[Sensed]:
        """Yield what it senses during the manoeuvre."""
        world, manoeuvre = BuiltinWorld(self._scene, self.rig), Manoeuvre(_DISTANCE_M)
        command: Command | None = STOP
        while command is not None:
            sensed = world.step(command)
            assert isinstance(sensed.frame, Frame)
            stamp_s, image = sensed.frame.stamp_s, sensed.frame.image
            image = image[::-1, ::-1].copy() if self.upside_down else image
            yield replace(sensed, frame=Frame(stamp_s + self._later_s, image))
            command = manoeuvre.step(stamp_s, sensed.odometry[-1].pose)

    def errors(self, found: Estimate) -> dict[tuple[str, str], float]:
        """Return what was found less the truth, by name and unit."""
        true, mount = self.rig.mount, found.fit.best.mount
        return {
            ("focal length", "%"): 100 * (found.lens.fx / self.rig.lens.fx - 1),
            ("pitch", "deg"): math.degrees(mount.pitch_rad - true.pitch_rad),
            ("roll", "deg"): math.degrees(mount.roll_rad - true.roll_rad),
            ("yaw", "deg"): math.degrees(mount.yaw_rad - true.yaw_rad),
            ("delay", "ms"): 1000 * (found.fit.best.delay_s - self.delay_s),
            ("height", "%"): 100 * (mount.height_m / true.height_m - 1),
            ("forward", "mm"): 1000 * (mount.forward_m - true.forward_m),
        }


def study(setup: Setup) -> Iterator[Figure]:
    """Yield the median and the worst error over twenty mounts, starting from default settings."""
    errors, right_way_up, complete = [], 0, 0
    for seed in setup.seeds[:_MOUNTS]:
        specimen, survey = Specimen(seed), Survey(CameraSettings())
        for sensed in specimen.drive():
            survey.add(sensed)
        found = estimate(survey)
        errors.append(specimen.errors(found))
        right_way_up += found.upside_down == specimen.upside_down
        complete += found.sound and found.saw_floor and found.saw_delay
    for name, unit in errors[0]:
        sizes = np.abs([each[name, unit] for each in errors])
        yield Figure(f"Error in {name}", "median", float(np.median(sizes)), unit)
        yield Figure(f"Error in {name}", "worst", float(sizes.max()), unit)
    yield Figure("Upside down or not", "right", right_way_up, f"of {len(errors)}")
    yield Figure("Every value found", "calibrate", complete, f"of {len(errors)}")
