"""Experiment 1 of Zhu, Mangan and Webb (2020): learn a stretch of a 4 m run, then replay the run.

Run `python examples/mushroom_body_experiment_1.py`. It writes mushroom_body_experiment_1.png.

A simulated Burger drives straight at 0.2 m/s, and its frames are turned into events. The output
neuron (MBON) falls quiet on the stretch that was learnt, while its uninhibited control does not.
"""

import numpy as np
from matplotlib.figure import Figure

from ros2_vistars.core.robot import Command
from ros2_vistars.models.mushroom_body import ZHU_2020, MushroomBody, SpikeTrains, familiarity
from ros2_vistars.models.mushroom_body.published import CONTROL, LEARNER
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.routes import Leg, furnished

RUN_M, SPEED_M_S, RATE_HZ = 4.0, 0.2, 10.0
STRETCHES_M = ((0.0, 0.4), (2.0, 3.0), (0.0, 2.0))
GRID = (21, 10)  # the paper's 210 projection neurons
WINDOW_MS = 500
MS_PER_M = 1000 / SPEED_M_S

world = BuiltinWorld(furnished(2, (Leg(RUN_M),)), Rig.draw(2, flaws=False, rate_hz=RATE_HZ))
frames = round(RUN_M / SPEED_M_S * RATE_HZ) + 1
images = [world.step(Command(SPEED_M_S, 0.0)).frame.image for _ in range(frames)]
run = SpikeTrains.from_images(images, RATE_HZ, GRID, contrast=0.008)

figure = Figure((11, 7), layout="constrained")
rows = figure.subplots(len(STRETCHES_M), 2, sharex=True)
for (start_m, end_m), (potential, rate) in zip(STRETCHES_M, rows, strict=True):
    body = MushroomBody(ZHU_2020)
    body.run(run, learn=(round(start_m * MS_PER_M), round(end_m * MS_PER_M)))
    activity = body.run(run)

    rates_hz = activity.mbon.spikes.rates_hz(WINDOW_MS)
    along_m = (np.arange(len(rates_hz)) + 0.5) * WINDOW_MS / MS_PER_M
    learnt, familiar = (along_m > start_m) & (along_m < end_m), familiarity(activity, WINDOW_MS)
    print(
        f"learnt {start_m:g} to {end_m:g} m: familiarity {familiar[learnt].mean():.2f} there, "
        f"and {familiar[~learnt].mean():.2f} elsewhere"
    )
    potential.plot(
        np.arange(run.duration_ms) / MS_PER_M, activity.mbon.potential[:, LEARNER], lw=0.2
    )
    potential.set_ylabel("MBON potential, mV")
    rate.plot(along_m, rates_hz[:, LEARNER], label="MBON")
    rate.plot(along_m, rates_hz[:, CONTROL], label="control")
    rate.set_ylabel("rate, Hz")
    for axes in (potential, rate):
        axes.axvspan(start_m, end_m, color="0.88", zorder=0, label="learnt")
rows[0, 1].legend()
figure.supxlabel("distance along the run, m")
figure.savefig("mushroom_body_experiment_1.png")
