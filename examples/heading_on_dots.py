"""Heading on random dots: MSTd's activity, and its error under noise and under rotation.

Run `python examples/heading_on_dots.py`. It writes heading_on_dots.png.
"""

import matplotlib.pyplot as plt
import numpy as np

from ros2_vistars.evaluation.perception.psychophysics import MODELS, heading_error_deg
from ros2_vistars.models import stimuli
from ros2_vistars.models.mstd import PUBLISHED, Mstd

SEEDS = range(8)
figure, (tuning, noise, rotation) = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")

# The activity of the level row of cells, for three headings.
for azimuth_deg in (-12, 0, 6):
    model = Mstd(PUBLISHED)
    flow = stimuli.optic_flow(stimuli.dot_cloud(), stimuli.heading(azimuth_deg), noise_px=0.1)
    response = model.respond(flow)
    found = f"true {azimuth_deg}°, found {np.degrees(response.azimuth_rad):.1f}°"
    preferred_deg = np.degrees(model.population.azimuth_rad)
    tuning.plot(preferred_deg, response.activity[len(response.activity) // 2], label=found)
tuning.set(xlabel="preferred heading, degrees left", ylabel="activity", xlim=(-25, 25))

noises_px, rates_deg_s = (0.0, 0.1, 0.3, 0.6), (0.0, 0.5, 1.0, 2.0, 5.0)
for name, settings in MODELS.items():
    cloud = (settings, stimuli.dot_cloud, SEEDS)
    errors = [heading_error_deg(*cloud, noise_px=px) for px in noises_px]
    noise.plot(noises_px, errors, "o-", label=name)
    errors = [heading_error_deg(*cloud, rotation_deg_s=rate) for rate in rates_deg_s]
    rotation.plot(rates_deg_s, errors, "o-", label=name)
noise.set(xlabel="noise in the flow, px", ylabel="heading error, degrees")
rotation.set(xlabel="rotation that the model is not told of, degrees/s")
for axes in (noise, rotation):
    axes.axhline(1.5, color="grey", linestyle=":", label="reported for ViSTARS")
for axes in figure.axes:
    axes.legend()
figure.savefig("heading_on_dots.png")
