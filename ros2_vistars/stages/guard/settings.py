"""The `guard.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class GuardSettings(Settings):
    """When the guard stops the robot."""

    timeout_s: float = setting(0.2, "Silence after which an input is stale.", (0.05, 2.0))
