"""The `memory.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class MemorySettings(Settings):
    """Which obstacles are kept, and for how long."""

    reach_m: float = setting(
        1.5, "Obstacles count within this, or 11 camera heights if less.", (0.5, 20)
    )
    fade_m: float = setting(25.0, "Travel after which an unseen obstacle is forgotten.", (0.5, 500))
    coast_s: float = setting(4.0, "How long a mover is followed once out of sight.", (0.1, 10.0))
