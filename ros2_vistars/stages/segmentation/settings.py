"""The `segmentation.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class SegmentationSettings(Settings):
    """What counts as an obstacle, and as a mover."""

    period_s: float = setting(0.1, "Time between looks; 0 looks at every frame.", (0.0, 0.3))
    differential_motion: bool = setting(True, "Use how each cell's flow differs from the floor's.")
    sigmas: float = setting(3.5, "Flow this many sigmas from a surface's does not fit it.", (1, 10))
    lowest_heights: float = setting(
        0.15, "Lower things, in camera heights, are floor.", (0.02, 0.9)
    )
    headroom_m: float = setting(0.025, "Room that the robot needs above itself.", (0.0, 1.0))
    faintest_contour: float = setting(
        3.0, "A step of this many grey levels counts as half a contour.", (1.0, 64.0)
    )
    slowest_mover_m_s: float = setting(0.06, "Slower things are taken to stand still.", (0.01, 5.0))
