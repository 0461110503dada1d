"""The insect mushroom body, as two spiking networks. docs/mushroom_body.md is the guide.

`MushroomBody` is Zhu, Mangan and Webb's (2020), which takes spike trains, events or images.
`KenyonCells`, `learn` and `Axons` are the retinotopic network with which the robot learns routes.
"""

from ros2_vistars.core.mushroom import MushroomSettings
from ros2_vistars.models.mushroom_body.parameters import (
    ZHU_2020,
    ZHU_2023,
    Neuron,
    Parameters,
    Stdp,
    Wiring,
)
from ros2_vistars.models.mushroom_body.plasticity import Synapses, learn
from ros2_vistars.models.mushroom_body.published import MushroomBody, familiarity
from ros2_vistars.models.mushroom_body.retinotopic import Axons, KenyonCells, Response
from ros2_vistars.models.mushroom_body.spikes import Activity, Layer, SpikeTrains

__all__ = [
    "ZHU_2020",
    "ZHU_2023",
    "Activity",
    "Axons",
    "KenyonCells",
    "Layer",
    "MushroomBody",
    "MushroomSettings",
    "Neuron",
    "Parameters",
    "Response",
    "SpikeTrains",
    "Stdp",
    "Synapses",
    "Wiring",
    "familiarity",
    "learn",
]
