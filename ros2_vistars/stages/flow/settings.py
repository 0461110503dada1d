"""The `flow.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class FlowSettings(Settings):
    """How image motion is measured."""

    method: str = setting("patch", "`patch`, `dis`, `farneback`, or your own `module:Class`.")
