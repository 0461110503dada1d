"""The `heading.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class HeadingSettings(Settings):
    """The MSTd templates, and how far odometry is trusted."""

    method: str = setting(
        "mstd",
        "Our MSTd; the published templates and scoring rule; or the least-squares baseline.",
        choices=("mstd", "inner_product", "least_squares"),
    )
    templates: bool = setting(True, "Off, `mstd` has no population, and only refines a guess.")
    measure_rotation: bool = setting(
        True, "`inner_product`: take rotation from the flow (18.4), and not from odometry alone."
    )
    correct_pose: bool = setting(True, "Correct odometry's slip and drift by camera and gyro.")
    azimuth_step_deg: float = setting(1.0, "Spacing of the templates across.", (0.25, 4.0))
    elevation_step_deg: float = setting(5.0, "Spacing of the templates up and down.", (0.5, 7.0))
    recurrence: float = setting(
        0.0, "Gain of the competition, which steadies the winner; 0.2 is usual.", (0.0, 10.0)
    )
    shake_rad: float = setting(
        0.005, "Rotation between two views that odometry misses.", (1e-4, 0.1)
    )
    timing_s: float = setting(0.035, "Likely error in the stamps of frames.", (0.0, 0.5))
