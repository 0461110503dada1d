"""The whole chain on events alone."""

import math

import numpy as np
import pytest

from ros2_vistars.config import Config
from ros2_vistars.core.obstacles import Label
from ros2_vistars.core.records import Order
from ros2_vistars.evaluation.drives.trials import Conditions, Trial, run_trial
from ros2_vistars.evaluation.perception import event_error
from ros2_vistars.evaluation.studies import Setup
from ros2_vistars.io.recording import open_recording
from ros2_vistars.pipeline import Pipeline


def test_rotation_is_that_of_contrast_maximisation(data):
    errors = [figure.value for figure in event_error.rotation(Setup(Config(), range(0)))]
    assert len(errors) == 2 and max(errors) < 10


def test_heading_needs_no_odometry():
    *straight, _, _ = event_error.heading(Setup(Config(), range(1, 2)))
    assert len(straight) == 6 and max(figure.value for figure in straight) < 2


def test_noise_shows_no_obstacle_and_no_heading(data):
    pipeline = Pipeline(Config())
    with open_recording(data / "events/bag_libcaer", Config()) as recording:
        steps = [pipeline.step(sensed, Order()) for sensed in recording]
    assert len(steps) == 40
    for step in steps:
        assert math.isnan(step.motion.azimuth_rad) and math.isnan(step.segments.ttc_s)
        assert (step.segments.labels == Label.UNKNOWN).all()
        assert np.isnan(step.segments.scan.obstacle_m).all()


@pytest.mark.parametrize(
    ("suite", "seed"), [("textured", 0), ("plain", 3), ("legs", 3), ("legs", 1011)]
)
def test_a_drive_on_events_arrives(suite, seed):
    outcome = run_trial(Trial(suite, "vistars", seed), Conditions(sensor="events", harsh=False))
    assert outcome.ending == "arrived", outcome
