"""The `heading.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class HeadingSettings(Settings):
    """The MSTd templates."""

    method: str = setting("mstd", "The model, or its baseline.", choices=("mstd", "least_squares"))
