"""The steering field's paths round one obstacle, beside Fajen and Warren's (2003) model of people.

Both walk at 1 m/s to a goal 9 m away.
Run `python examples/paths_round_an_obstacle.py`. It writes paths_round_an_obstacle.png.
"""

import math

import matplotlib.pyplot as plt

from ros2_vistars.config import Config
from ros2_vistars.evaluation.drives.walker import WALKER, paths_m

PLACES = {  # each obstacle's range in metres, and its bearing in degrees
    "by bearing": [(4.0, 1.0), (4.0, 4.0), (4.0, 8.0)],
    "by range": [(3.0, 4.0), (4.0, 4.0), (5.0, 4.0)],
}
config = Config().updated(WALKER)
figure, rows = plt.subplots(2, figsize=(9, 6), sharex=True, layout="constrained")

for axes, (title, places) in zip(rows, PLACES.items(), strict=True):
    for index, (range_m, bearing_deg) in enumerate(places):
        bearing_rad, colour = math.radians(bearing_deg), f"C{index}"
        obstacle_m = range_m * math.cos(bearing_rad), range_m * math.sin(bearing_rad)
        field_m, person_m = paths_m(config, obstacle_m)
        axes.plot(*obstacle_m, "o", color=colour)
        axes.plot(*field_m.T, color=colour, label=f"{range_m:g} m, {bearing_deg:g}°")
        axes.plot(*person_m.T, "--", color=colour)
    axes.set(title=title, ylabel="left, m")
    axes.legend(title="obstacle (dot)", loc="upper right")
rows[1].set_xlabel("ahead, m; solid: the steering field; dashed: the model of people")
figure.savefig("paths_round_an_obstacle.png")
