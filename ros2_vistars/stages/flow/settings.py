"""The `flow.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.settings import Settings, setting

# Paths, so that naming a method does not import it.
DETECTORS = {
    "gradient": "ros2_vistars.stages.flow.detectors:GradientFlow",
    "reichardt": "ros2_vistars.stages.flow.detectors:ReichardtFlow",
    "motion_energy": "ros2_vistars.stages.flow.detectors:MotionEnergyFlow",
    "barlow_levick": "ros2_vistars.stages.flow.detectors:BarlowLevickFlow",
}
METHODS = {
    "patch": "ros2_vistars.stages.flow.patch:PatchFlow",
    "dis": "ros2_vistars.stages.flow.opencv:DisFlow",
    "farneback": "ros2_vistars.stages.flow.opencv:FarnebackFlow",
    **DETECTORS,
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
    centre_px: float = setting(0.6, "Detectors: the blur of a receptor.", (0.3, 2.0))
    surround_px: int = setting(3, "Detectors: the radius of the mean that is taken off.", (1, 12))
    normalisation: float = setting(
        0.5, "Detectors: how fully local contrast is divided out.", (0.0, 0.99)
    )
    span_px: int = setting(1, "Detectors: the distance between two inputs.", (1, 2))
    slow_prior: float = setting(
        0.005, "Detectors: the weight of the belief that flow is as expected.", (0.0, 0.2)
    )
    passes: int = setting(3, "Detectors: rounds of feedback at each scale.", (1, 8))
    off_weight: float = setting(1.0, "`reichardt`: the OFF channel's weight; ON's is 1.", (0, 3))
    crossed_weight: float = setting(1.0, "`reichardt`: the weight of ON with OFF.", (0.0, 2.0))
    third_order: float = setting(0.0, "`reichardt`: the third-order terms' weight.", (-0.5, 0.5))
    veto: float = setting(1.0, "`barlow_levick`: inhibition over excitation.", (0.3, 3.0))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method not in METHODS and ":" not in self.method:
            raise SettingError(
                f"flow.method is {self.method!r}: use one of {', '.join(METHODS)}, "
                "or your own as module:Class"
            )
