"""An approaching object biases heading towards its own focus, but only if it covers the observer's.

People err by 1.9 degrees if it is transparent and 3.4 if opaque (Warren and Saunders 1995).
Run `python examples/moving_object.py`. It writes moving_object.png.
"""

import matplotlib.pyplot as plt
import numpy as np

from ros2_vistars.evaluation.perception.psychophysics import object_bias_deg
from ros2_vistars.models import mt, stimuli
from ros2_vistars.models.mstd import PUBLISHED

figure, (bias, edges) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")

sides_deg = (0.0, 4.0, 8.0, 15.0)
for name, opaque in (("transparent", False), ("opaque", True)):
    biases_deg = [object_bias_deg(PUBLISHED, range(4), opaque, side) for side in sides_deg]
    bias.plot(sides_deg, biases_deg, "o-", label=name)
bias.axhspan(1.9, 3.4, color="grey", alpha=0.2, label="people, with the focus covered")
bias.set(xlabel="the object's first distance from the focus, degrees", ylabel="bias, degrees")
bias.legend()

# MT's differential motion cells find such an object by its edges.
wall = stimuli.depth_grid(np.full((40, 40), 10.0), fov_deg=40.0)
square = stimuli.frontal_plane(200, 6.0, 10.0, azimuth_deg=8.0).moving((0.0, 0.4, -1.0))
flow = stimuli.optic_flow(square.in_front_of(wall), stimuli.heading(0.0, speed_m_s=2.0))
image = edges.imshow(mt.differential_motion(flow).expansion, extent=(20, -20, -20, 20))
figure.colorbar(image, label="expansion beyond the surround's, 1/s")
edges.set(xlabel="degrees left", ylabel="degrees up")
figure.savefig("moving_object.png")
