"""Every section of settings in one record. Importing it loads neither numba nor OpenCV."""

import dataclasses
import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ros2_vistars.core.contours.settings import ContoursSettings
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.mushroom import MushroomSettings
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.core.settings import Spec, Value
from ros2_vistars.stages.flow.settings import FlowSettings
from ros2_vistars.stages.guard.settings import GuardSettings
from ros2_vistars.stages.heading.settings import HeadingSettings
from ros2_vistars.stages.ingest.settings import CameraSettings, EventsSettings
from ros2_vistars.stages.looming.settings import LoomingSettings
from ros2_vistars.stages.memory.settings import MemorySettings
from ros2_vistars.stages.mission.settings import MissionSettings
from ros2_vistars.stages.published.settings import ModelSettings
from ros2_vistars.stages.recognition.settings import TargetSettings
from ros2_vistars.stages.route.settings import RouteSettings
from ros2_vistars.stages.segmentation.settings import SegmentationSettings
from ros2_vistars.stages.settings import StagesSettings
from ros2_vistars.stages.steering.settings import SteeringSettings


@dataclass(frozen=True)
class Config:
    """All settings, which users name as `section.key`."""

    camera: CameraSettings = CameraSettings()
    events: EventsSettings = EventsSettings()
    robot: RobotSettings = RobotSettings()
    model: ModelSettings = ModelSettings()
    flow: FlowSettings = FlowSettings()
    heading: HeadingSettings = HeadingSettings()
    looming: LoomingSettings = LoomingSettings()
    contours: ContoursSettings = ContoursSettings()
    segmentation: SegmentationSettings = SegmentationSettings()
    memory: MemorySettings = MemorySettings()
    route: RouteSettings = RouteSettings()
    mushroom: MushroomSettings = MushroomSettings()
    target: TargetSettings = TargetSettings()
    mission: MissionSettings = MissionSettings()
    steering: SteeringSettings = SteeringSettings()
    guard: GuardSettings = GuardSettings()
    stages: StagesSettings = StagesSettings()

    def entries(self) -> Iterator[tuple[str, Value, Spec]]:
        """Yield each setting's dotted name, value and description."""
        for field in dataclasses.fields(self):
            section = getattr(self, field.name)
            for key, spec in section.specs():
                yield f"{field.name}.{key}", getattr(section, key), spec

    def overrides(self) -> dict[str, Value]:
        """Return the settings that differ from their defaults."""
        return {name: value for name, value, spec in self.entries() if value != spec.default}

    def updated(self, changes: Mapping[str, object]) -> "Config":
        """Return a copy with values, or the text of them, set by dotted name."""
        known = [name for name, _, _ in self.entries()]
        sections: dict[str, dict[str, Any]] = {}
        for name, value in changes.items():
            if name not in known:
                nearest = difflib.get_close_matches(name, known, n=1, cutoff=0.0)[0]
                raise SettingError(f"there is no setting {name!r}: did you mean {nearest}?")
            section, key = name.split(".")
            sections.setdefault(section, {})[key] = value
        changed = {
            section: dataclasses.replace(getattr(self, section), **values)
            for section, values in sections.items()
        }
        return dataclasses.replace(self, **changed)
