"""HMAX's layers, the recognisers, and whole searches."""

import threading

import numpy as np
import pytest
from rooms import room, watch

from ros2_vistars.config import Config
from ros2_vistars.core.records import Order, Sighting, Task
from ros2_vistars.evaluation.drives.target_trials import seek_in_room
from ros2_vistars.models.hmax import layers
from ros2_vistars.models.hmax.model import Hmax
from ros2_vistars.models.hmax.units import unit_length
from ros2_vistars.sim.targets import make_hunt, photograph
from ros2_vistars.stages.recognition.framing import framed
from ros2_vistars.stages.recognition.recogniser import learn
from ros2_vistars.stages.recognition.settings import RECOGNISERS, TargetSettings
from ros2_vistars.stages.recognition.stage import RecognitionStage

HUNT = make_hunt(7)


@pytest.fixture(scope="module")
def pictures():
    return photograph(HUNT.target, 7, cropped=False)


@pytest.mark.parametrize("columns", [5, 12, 13, 21])
def test_s2_is_the_correlation_of_each_field_with_each_prototype(columns):
    rng = np.random.default_rng(columns)
    maps = 10 * rng.random((layers.CHANNELS, 7, columns), np.float32)
    prototypes, fields = unit_length(rng.random((11, 200))), layers.patches(maps)
    expected = (fields / np.linalg.norm(fields, axis=2, keepdims=True)) @ prototypes.T
    assert layers.s2(maps, prototypes) == pytest.approx(expected.transpose(2, 0, 1), abs=1e-3)


def test_c2_pools_each_prototype_alone():
    responses = np.zeros((2, 4, 9), np.float32)
    responses[0, 3, 4] = 1
    expected = np.zeros_like(responses)
    expected[0, 2:, 2:7] = 1
    assert (layers.c2(responses, 2) == expected).all()


def test_the_object_is_cut_from_whole_frames_and_crops_are_left_alone(pictures):
    crops = photograph(HUNT.target, 7, cropped=True)
    size = np.median([each.shape for each in framed(pictures)], axis=0)
    assert size == pytest.approx(np.median([each.shape for each in crops], axis=0), rel=0.2)
    assert [each.shape for each in framed(crops)] == [each.shape for each in crops]


@pytest.mark.parametrize("method", RECOGNISERS)
def test_a_new_view_is_recognised_and_a_distractor_and_a_blank_are_not(method, pictures):
    recogniser = learn(method, pictures)
    best = recogniser.look(photograph(HUNT.target, 8, cropped=False)[2], 120.0)[0]
    assert best.likeness > 1 and best.close and best.x_px == pytest.approx(160, abs=25)
    for other in (photograph(HUNT.distractors[1], 8, False)[0], np.full((240, 320), 99, np.uint8)):
        assert all(match.likeness < 1 for match in recogniser.look(other, 120.0))


def test_on_a_robot_no_step_waits_for_a_look(pictures, monkeypatch):
    begun, released = threading.Event(), threading.Event()

    def slow_look(*_):
        begun.set()
        released.wait(20)
        return []

    monkeypatch.setattr(Hmax, "look", slow_look)
    step, _ = watch(room(), frames=3)
    stage, order = RecognitionStage(TargetSettings()), Order(1, Task.SEEK, pictures=tuple(pictures))
    stage.waits = False
    while not begun.wait(0.01):
        stage.step(order, step.view, step.motion)
    assert stage.step(order, step.view, step.motion) == Sighting()
    assert not stage._look.done()
    released.set()


def test_a_search_stops_short_of_the_target_and_repeats_to_the_bit():
    outcome = seek_in_room(Config(), 7)
    assert outcome.success and outcome.clearance_m > 0.1, outcome
    assert seek_in_room(Config(), 7) == outcome


def test_a_target_that_is_not_there_ends_as_lost():
    outcome = seek_in_room(Config().updated({"mission.seek_s": 12}), 2, present=False)
    assert outcome.ending == "lost" and "not found" in outcome.reason


def test_a_floor_that_looks_striped_is_not_taken_for_a_striped_target():
    outcome = seek_in_room(Config().updated({"mission.seek_s": 27}), 3004, present=False)
    assert outcome.ending == "lost"
