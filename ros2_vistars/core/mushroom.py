"""The `mushroom.*` settings: the parameters of the mushroom body that learns routes."""

from dataclasses import dataclass

from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class MushroomSettings(Settings):
    """The network that a new route file is taught with. A file keeps its own from then on."""

    cells_per_cluster: int = setting(
        14, "Kenyon cells in each of the 600 clusters; even.", (2, 128)
    )
    fan_in: int = setting(12, "Projection neurons that each Kenyon cell hears; even.", (4, 24))
    seed: int = setting(0, "Of the random wiring.", (0, 2**31))
    pn_tau_ms: float = setting(20.0, "A projection neuron's time constant.", (1.0, 200.0))
    pn_adaptation: float = setting(0.5, "Current that its spike adds against it.", (0.0, 20.0))
    kc_tau_ms: float = setting(10.0, "A Kenyon cell's time constant.", (1.0, 200.0))
    kc_threshold: float = setting(2.4, "Its threshold, where a PN's is 1.", (0.1, 50.0))
    mbon_threshold: float = setting(1.0, "An output neuron's threshold.", (0.05, 50.0))
    stdp_span_m: float = setting(0.2, "Travel over which a Kenyon cell's trace fades.", (0.01, 2.0))
    least_link: float = setting(0.25, "Weaker KC-KC links are pruned.", (0.0, 1.0))
    cutting_trace: float = setting(0.15, "A trace above this cuts a linked output.", (0.0, 1.0))
    spiking: bool = setting(
        True, "If false, the cell with the highest input rate is the active one."
    )
    order: bool = setting(False, "Kenyon cells learn to inhibit each other; `published` sets it.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for key in ("cells_per_cluster", "fan_in"):
            if getattr(self, key) % 2:
                raise SettingError(
                    f"mushroom.{key} is {getattr(self, key)}: use an even number, "
                    "because ON and OFF come in pairs"
                )
