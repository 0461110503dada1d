"""The `looming.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class LoomingSettings(Settings):
    """The brake that acts on time to contact, whatever the map says."""

    brake: bool = setting(True, "Slow down for what looms in the path.")
    brake_s: float = setting(
        0.6, "The brake keeps the body's time to contact above this.", (0.1, 10.0)
    )
