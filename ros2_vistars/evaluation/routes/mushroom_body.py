"""Experiment 1 of Zhu, Mangan and Webb (2020): learn a stretch of a 4 m run, then replay the run.

The network is clocked by time, as published: one burst a frame, back to back, with no odometry
and no scan. Each frame of the stretch is a compartment, and the one whose place MBON hears least
is read. The KCs fire throughout the first run, so the stretch has a past to link from.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Doubles, Floats, Mask
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import Command
from ros2_vistars.core.route import Burst, Field
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.models.mushroom_body import (
    Axons,
    KenyonCells,
    MushroomSettings,
    Response,
    Synapses,
    learn,
)
from ros2_vistars.models.mushroom_body.circuit import STEPS
from ros2_vistars.models.mushroom_body.retinotopic import CONTROL, PLACE, SEQUENCE
from ros2_vistars.models.mushroom_body.spikes import STEP_MS
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.routes import Leg, furnished, rig_for
from ros2_vistars.stages.ingest.stage import IngestStage
from ros2_vistars.stages.route.retina import Retina, field_of, floor_row
from ros2_vistars.viz.chart import can_draw
from ros2_vistars.viz.mushroom_plot import Panel, mbon_figure

RUN_M = 4.0  # the length of the straight run
SPEED_M_S = 0.2  # a Burger's cruising speed
BURST_S = STEPS * STEP_MS / 1000
STRETCHES_M = [(start, length) for start in (0.0, 2.0) for length in (0.4, 1.0, 2.0)]
PLOT = "mushroom-body.svg"

_ASIDE_M = 0.01  # between the two traversals


class _Run(NamedTuple):
    bursts: list[Burst]
    along_m: Doubles
    field: Field


def study(setup: Setup) -> Iterator[Figure]:
    """Yield how well each reading tells the learnt stretch from the rest, and draw the plot."""
    scores: dict[tuple[str, str], list[float]] = {}
    for seed in setup.seeds:
        first, second = (_traverse(seed, day, setup.config) for day in (0, 1))
        plays = {
            "second traversal": second,
            "reversed": _Run(second.bursts[::-1], second.along_m[::-1], second.field),
        }
        kinds, panels = np.array([burst.kinds for burst in first.bursts]), []
        settings = replace(setup.config.mushroom, order=True)
        learnable = [learn(kinds, i, SPEED_M_S * BURST_S, settings) for i in range(len(kinds))]
        for start_m, length_m in STRETCHES_M:
            synapses = list(compress(learnable, _within(first, start_m, length_m)))
            for name, run in plays.items():
                responses = _replay(run, synapses, settings)
                for reading, values in _readings(responses).items():
                    area = auc(values, _within(run, start_m, length_m))
                    scores.setdefault((name, reading), []).append(area)
                if run is second:
                    panels.append(_panel(run, responses, start_m, length_m))
        if setup.folder and seed == setup.seeds[0] and can_draw():
            (setup.folder / PLOT).write_text(mbon_figure(panels), encoding="utf-8")
    for (name, reading), areas in scores.items():
        yield Figure(f"Experiment 1, {name}", reading, float(np.mean(areas)), "AUC")


def auc(values: Doubles, positive: Mask) -> float:
    """Return the chance that a positive scores above a negative, with a tie as half."""
    return float((np.sign(values[positive, None] - values[~positive]).mean() + 1) / 2)


def retinal_run(seed: int, day: int, config: Config) -> tuple[list[Floats], Doubles, Field]:
    """Return the run's retinal images, how far along each was taken, and their field."""
    rig = rig_for(seed, day, rate_hz=1 / BURST_S)
    scene = furnished(seed, (Leg(RUN_M),))
    world = BuiltinWorld(replace(scene, start=Pose(0.0, _ASIDE_M * day)), rig)
    told = rig.told(config)
    ingest = IngestStage(told.camera, told.events)
    images, along_m, retina = [], [], None
    while world.truth.pose.x_m < RUN_M:
        view = ingest.step(world.step(Command(SPEED_M_S, 0.0)))
        retina = retina or Retina(view.camera, field_of(view.camera))
        images.append(retina(view.image))
        along_m.append(world.truth.pose.x_m)
    return images, np.array(along_m), field_of(view.camera)


def _traverse(seed: int, day: int, config: Config) -> _Run:
    images, along_m, field = retinal_run(seed, day, config)
    return _Run(list(map(KenyonCells(config.mushroom).fire, images)), along_m, field)


def _within(run: _Run, start_m: float, length_m: float) -> Mask:
    return (run.along_m >= start_m) & (run.along_m < start_m + length_m + 0.01)


def _replay(run: _Run, synapses: list[Synapses], settings: MushroomSettings) -> list[Response]:
    depressed = np.array([each.depressed.ravel() for each in synapses])
    depressed[depressed == 0] = 255  # so that a silent cluster matches nothing
    axons, responses = Axons(settings, floor_row(run.field)), []
    for burst in run.bursts:
        quietest = (depressed == burst.kinds.ravel()).sum(axis=1, dtype=np.uint16).argmax()
        responses.append(axons.respond(burst, synapses[quietest]))
        axons.remember(burst, SPEED_M_S * BURST_S)
    return responses


def _readings(responses: list[Response]) -> dict[str, Doubles]:
    heard = np.array([response.heard.sum(axis=0) for response in responses])
    control = np.maximum(heard[:, CONTROL], 1)
    return {
        "order (KC-KC inhibition)": np.array([response.order for response in responses]),
        "sequence MBON against its control": 1 - heard[:, SEQUENCE] / control,
        "no KC-KC inhibition (place MBON)": 1 - heard[:, PLACE] / control,
    }


def _panel(run: _Run, responses: list[Response], start_m: float, length_m: float) -> Panel:
    potential = np.array([response.potential[:, SEQUENCE].mean() for response in responses])
    rates_hz = np.array([response.spikes.mean(axis=0) / BURST_S for response in responses])
    stretch_s = (start_m / SPEED_M_S, (start_m + length_m) / SPEED_M_S)
    title = f"{length_m:g} m learnt from {start_m:g} m"
    return Panel(
        title, run.along_m / SPEED_M_S, stretch_s, potential, rates_hz[:, [SEQUENCE, CONTROL]]
    )
