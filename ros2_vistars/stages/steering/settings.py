"""The `steering.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class SteeringSettings(Settings):
    """The steering field and the drive law."""

    speed_m_s: float = setting(0.2, "Cruising speed.", (0.02, 3.0))
