"""The `segmentation.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class SegmentationSettings(Settings):
    """What counts as an obstacle."""

    sigmas: float = setting(3.0, "How far an obstacle must exceed the floor in expansion.", (1, 10))
