"""The parameters of the published network, and its presets. Change them with `replace`."""

import math
from dataclasses import dataclass

from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.settings import Settings, setting
from ros2_vistars.models.mushroom_body.spikes import STEP_MS

_MOST_LINKS = 500_000_000  # KC-KC synapses, at four bytes each


@dataclass(frozen=True)
class Neuron(Settings):
    """A leaky integrate-and-fire cell with a current synapse. The defaults are a Kenyon cell's."""

    rest_mv: float = setting(-80.0, "Resting potential.", (-200, 0))
    reset_mv: float = setting(-90.0, "Potential after a spike.", (-200, 0))
    threshold_mv: float = setting(-40.0, "The cell fires above this.", (-200, 100))
    capacitance_pf: float = setting(6.0, "Of the membrane.", (0.1, 1e4))
    membrane_ms: float = setting(10.0, "The membrane's time constant.", (0.1, 1e4))
    refractory_ms: int = setting(20, "Time at the reset potential after a spike.", (0, 1000))
    synapse_ms: float = setting(1.5, "Time constant of the input current.", (0.01, 1e4))
    adaptation_na: float = setting(0.0, "Outward current that each spike adds.", (0, 100))
    adaptation_ms: float = setting(20.0, "Its time constant.", (0.1, 1e5))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threshold_mv <= max(self.rest_mv, self.reset_mv):
            raise SettingError(
                f"neuron.threshold_mv is {self.threshold_mv:g}: use a value above the rest and "
                f"the reset, {max(self.rest_mv, self.reset_mv):g}"
            )

    @property
    def mv_per_na(self) -> float:
        """How far a current that starts a step at 1 nA, and decays, moves the potential."""
        rate = 1 / self.synapse_ms - 1 / self.membrane_ms
        charge_pc = -math.expm1(-rate * STEP_MS) / rate if rate else STEP_MS
        return 1000 * charge_pc / self.capacitance_pf * math.exp(-STEP_MS / self.membrane_ms)


@dataclass(frozen=True)
class Wiring(Settings):
    """The sizes of the layers, and their fixed synapses."""

    pns: int = setting(840, "Projection neurons, one for each input train.", (1, 100_000))
    kcs: int = setting(4000, "Kenyon cells.", (1, 1_000_000))
    lobe: int = setting(886, "KCs in a lobe, within which each contacts all others.", (1, 20_000))
    fan_in: int = setting(5, "PNs that each KC listens to, drawn at random.", (1, 100))
    input_na: float = setting(2.0, "From an input spike to its PN.", (0, 100))
    pn_kc_na: float = setting(0.3, "From a PN to a KC, on average.", (0, 100))
    pn_kc_spread: float = setting(0.5, "Its standard deviation, as a share of it.", (0, 2))
    kc_mbon_na: float = setting(0.01, "From a KC to the output neuron.", (0, 100))
    seed: int = setting(0, "Of the random wiring.", (0, 2**31))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fan_in > self.pns:
            raise SettingError(f"wiring.fan_in is {self.fan_in}: use at most pns, {self.pns}")
        if self.kcs * min(self.lobe, self.kcs) > _MOST_LINKS:
            raise SettingError(
                f"wiring.lobe is {self.lobe}: with {self.kcs} KCs, "
                f"use at most {_MOST_LINKS // self.kcs}"
            )


@dataclass(frozen=True)
class Stdp(Settings):
    """Multiplicative spike-timing-dependent plasticity of the KC-KC synapses, which start at 0."""

    potentiation: float = setting(0.3, "Share of the way to `most_na`, pre before post.", (0, 1))
    potentiation_ms: float = setting(1.25, "Its time constant.", (0.01, 200))
    depression: float = setting(0.015, "Share of the way to 0, post before pre.", (0, 1))
    depression_ms: float = setting(0.1, "Its time constant.", (0.01, 200))
    most_na: float = setting(0.3, "The largest weight.", (0, 100))
    inhibition_ms: float = setting(0.5, "Time constant of the inhibition of an axon.", (0.01, 200))
    cutting_na: float = setting(0.04, "Inhibition that cuts a KC's output wholly.", (1e-6, 100))


@dataclass(frozen=True)
class Parameters:
    """A whole network. The defaults are the values that the authors released in 2023."""

    wiring: Wiring = Wiring()
    stdp: Stdp = Stdp()
    pn: Neuron = Neuron(-60.0, -70.0, -40.0, 15.0, 20.0, 20, 5.0, adaptation_na=0.1)
    kc: Neuron = Neuron()
    mbon: Neuron = Neuron(-56.7, -70.0, -35.0, 16.06, 16.0, 4, 1.0)


ZHU_2023 = Parameters()
# The 2020 paper's sizes, with the cells of 2023. At the released PN-KC weights one PN spike fires
# a KC, and a short stretch makes everything familiar, so they are scaled down. The weights
# were chosen on a replay of the first of the authors' recordings.
ZHU_2020 = Parameters(Wiring(pns=210, kcs=10_000, lobe=5000, pn_kc_na=0.05, kc_mbon_na=0.02))
