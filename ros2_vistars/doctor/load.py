"""Each stage's time on this CPU, on the robot's own frames."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.records import Events, Order, Sensed, Task
from ros2_vistars.doctor.findings import Finding, fault, ok, warning
from ros2_vistars.pipeline import Pipeline, warm_up, wiring_for
from ros2_vistars.wiring import Wire

_LIGHTER = "lower camera.working_pixels or the camera's rate, or run the stages on a laptop"


class _Timed:
    def __init__(self, wire: Wire, times_s: list[float], config: Config) -> None:
        self._stage, self._times_s = wire.build(config), times_s

    def step(self, *records: Any) -> Any:
        start_s = time.thread_time()
        record = self._stage.step(*records)
        self._times_s.append(time.thread_time() - start_s)
        return record


def check_load(steps: Sequence[Sensed], period_s: float, config: Config) -> Iterator[Finding]:
    """Wander through some frames, and compare the CPU time of a step with the camera's period."""
    config = config.updated({"camera.hfov_deg": config.camera.hfov_deg or 60})
    warm_up(config, ("drive", "events") if isinstance(steps[0].frame, Events) else ("drive",))
    wires = wiring_for(config)
    times_s: dict[str, list[float]] = {wire.name: [] for wire in wires}
    wiring = [wire._replace(build=partial(_Timed, wire, times_s[wire.name])) for wire in wires]
    pipeline = Pipeline(config, wiring)
    for sensed in steps:
        pipeline.step(sensed, Order(1, Task.WANDER))
    stage_ms = {name: 1000 * float(np.median(each)) for name, each in times_s.items()}
    total_ms = sum(stage_ms.values())
    share = total_ms / 1000 / period_s
    parts = ", ".join(f"{name} {ms:.2f}" for name, ms in stage_ms.items())
    seen = f"{total_ms:.1f} ms a frame, {share:.0%} of a CPU core ({parts})"
    if total_ms / 1000 > config.guard.timeout_s / 2:
        yield fault("stage times", seen, _LIGHTER)
    else:
        yield warning("stage times", seen, _LIGHTER) if share > 0.7 else ok("stage times", seen)
