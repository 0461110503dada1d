"""The `memory.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class MemorySettings(Settings):
    """How long obstacles are kept."""

    fade_m: float = setting(15.0, "Travel after which an unseen obstacle is forgotten.", (0.5, 100))
