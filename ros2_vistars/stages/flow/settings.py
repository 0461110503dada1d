"""The `flow.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.settings import Settings, setting

# Paths, so that naming a method does not import it.
METHODS = {
    "patch": "ros2_vistars.stages.flow.patch:PatchFlow",
    "dis": "ros2_vistars.stages.flow.opencv:DisFlow",
    "farneback": "ros2_vistars.stages.flow.opencv:FarnebackFlow",
}


@dataclass(frozen=True)
class FlowSettings(Settings):
    """How image motion is measured."""

    method: str = setting("patch", f"One of {', '.join(METHODS)}, or your own `module:Class`.")
    baseline_heights: float = setting(
        0.4, "How far back the reference view is taken, in camera heights.", (0.0, 2.0)
    )
    longest_span_s: float = setting(0.42, "The oldest that the reference may be.", (0.0, 2.0))
    largest_turn_rad: float = setting(0.14, "The most that it may be turned.", (0.0, 0.5))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method not in METHODS and ":" not in self.method:
            raise SettingError(
                f"flow.method is {self.method!r}: use one of {', '.join(METHODS)}, "
                "or your own as module:Class"
            )
