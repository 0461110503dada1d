"""Each flow method's heading with no odometry and its flow error, against its cost."""

import time
from collections.abc import Iterator

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.robot import Command
from ros2_vistars.evaluation.perception import heading_error
from ros2_vistars.evaluation.perception.flow_error import rendered_pairs
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.sim.suites import make_scene
from ros2_vistars.stages.flow.method import FlowMethod, load_method
from ros2_vistars.stages.flow.opencv import DisFlow
from ros2_vistars.stages.flow.settings import METHODS

_TURNS_RAD_S = (0.0, 0.3, 0.0, -0.3)  # seed by seed


def study(setup: Setup) -> Iterator[Figure]:
    """Yield three figures for each method. Half of the drives are curved."""
    clips = [
        heading_error.rendered_clip(
            setup.config, make_scene("textured", seed), seed, Command(0.18, _TURNS_RAD_S[seed % 4])
        )
        for seed in setup.seeds
    ]
    pairs, peer = list(rendered_pairs(setup.seeds)), DisFlow(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    for name in METHODS:
        errors_deg = [
            error
            for clip in clips
            for error in heading_error.errors_deg(
                clip._replace(config=clip.config.updated({"flow.method": name})), "mstd"
            )
        ]
        yield Figure("Median heading error", name, float(np.median(errors_deg)), "deg")
        method, errors_px, spent_s = load_method(name, setup.config.flow), [], np.zeros(2)
        method.dense(*pairs[0][:2])
        for first, second, true in pairs:
            (flow_px, own_s), (_, peer_s) = (_timed(each, first, second) for each in (method, peer))
            errors_px.append(np.nanmean(np.linalg.norm(flow_px - true, axis=2)))
            spent_s += (own_s, peer_s)
        yield Figure("Mean flow error", name, float(np.mean(errors_px)), "px")
        yield Figure("Time for a pair, over DIS medium", name, spent_s[0] / spent_s[1], "x")


def _timed(method: FlowMethod, first: Bytes, second: Bytes) -> tuple[Floats, float]:
    start_s = time.thread_time()
    return method.dense(first, second), time.thread_time() - start_s
