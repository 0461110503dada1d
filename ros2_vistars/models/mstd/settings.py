"""The parameters of the MSTd model."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class MstdSettings(Settings):
    """One population of heading cells, and how it is read."""

    scoring: str = setting(
        "residual", "How a template is matched with flow.", choices=("residual", "inner_product")
    )
    widest_azimuth_deg: float = setting(90.0, "The cells cover this much to each side.", (1, 90))
    azimuth_step_deg: float = setting(6.0, "Their spacing across.", (0.25, 30.0))
    widest_elevation_deg: float = setting(30.0, "They cover this much up and down.", (0.0, 80.0))
    elevation_step_deg: float = setting(15.0, "Their spacing up and down.", (0.5, 30.0))
    sharpness: float = setting(12.0, "The higher, the narrower each cell's tuning.", (0.01, 100))
    recurrence: float = setting(0.2, "Gain of the feedback; 0 removes the competition.", (0, 10))
    turn_sd_rad: float = setting(
        0.05, "`residual`: how far the yaw over one span may be from the given one.", (1e-6, 1.0)
    )
    refine: bool = setting(True, "Settle between the templates, and find the rotation.")
    fine_azimuth_step_deg: float = setting(1.0, "Of the sheet that starts that.", (0.25, 4.0))
    fine_elevation_step_deg: float = setting(5.0, "Likewise.", (0.5, 7.0))


# Browning and Raudies (2015): templates about 1 degree apart across and 5 up and down.
PUBLISHED = MstdSettings(
    scoring="inner_product",
    widest_azimuth_deg=45.0,
    azimuth_step_deg=1.0,
    widest_elevation_deg=20.0,
    elevation_step_deg=5.0,
    sharpness=2.0,
    refine=False,
)
