"""The `mission.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class MissionSettings(Settings):
    """When a drive ends."""

    resume_within_s: float = setting(
        3.0, "A drive survives a fault that clears this soon.", (0, 60)
    )
