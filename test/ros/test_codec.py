import dataclasses
import math
import pickle
from enum import Enum
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from ros2_vistars.config import Config
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.obstacles import Label
from ros2_vistars.core.records import Order, State, Status, Task
from ros2_vistars.core.requests import Progress
from ros2_vistars.core.robot import Command
from ros2_vistars.pipeline import Pipeline
from ros2_vistars.ros.codec import decode, encode, take_records, to_string
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import make_scene


def assert_same(got, sent):
    assert type(got) is type(sent)
    if isinstance(sent, np.ndarray | np.generic):
        assert (got.dtype, got.shape, got.tobytes()) == (sent.dtype, sent.shape, sent.tobytes())
    elif dataclasses.is_dataclass(sent):
        for field in dataclasses.fields(sent):
            assert_same(getattr(got, field.name), getattr(sent, field.name))
    elif isinstance(sent, dict):
        assert_same(list(got.items()), list(sent.items()))
    elif isinstance(sent, tuple | list):
        for pair in zip(got, sent, strict=True):
            assert_same(*pair)
    else:
        assert got is sent if isinstance(sent, Enum) else repr(got) == repr(sent)


def test_every_record_of_a_drive_survives_to_the_bit():
    world, pipeline = BuiltinWorld(make_scene("movers", 0), Rig.draw(0)), Pipeline(Config())
    for _ in range(40):
        step = pipeline.step(world.step(Command(0.2, 0.1)), Order(1, Task.WANDER))
        assert_same(decode(encode(vars(step))), vars(step))


NUMBERS = arrays.arrays(
    arrays.floating_dtypes() | arrays.integer_dtypes() | arrays.boolean_dtypes(),
    arrays.array_shapes(min_dims=0, min_side=0),
)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | NUMBERS


@given(st.recursive(LEAVES, lambda c: st.lists(c) | st.tuples(c) | st.dictionaries(st.text(), c)))
def test_any_nesting_survives(value):
    assert_same(decode(encode(value)), value)


def test_odd_values_keep_their_types():
    odd = (np.float32(0.1), np.float64(math.nan), -0.0, Label.MOVER, np.eye(4)[::2, 1:].T)
    assert_same(decode(encode(odd)), odd)


def test_arrays_come_back_as_the_kernels_need_them():
    flags = decode(encode((np.ones(1, np.uint8), np.ones((3, 2), np.float32))))[1].flags
    assert flags.writeable and flags.aligned and flags.c_contiguous


@pytest.mark.parametrize(
    "data",
    [
        b"",
        pickle.dumps(Order()),
        encode(np.ones(9))[:-1],
        encode(Order()).replace(b"Order", b"Other"),
        encode(np.ones(1)).replace(b"<f8", b"|O8"),
    ],
)
def test_what_it_did_not_write_is_refused(data):
    with pytest.raises(RecordingError, match="one version"):
        decode(data)


def test_a_numpy_number_survives_as_text():
    progress = Progress("id", Status(State.DRIVING, "on"), np.float32(1.5))
    inbox = SimpleNamespace(name="progress", take=lambda: [to_string(progress)])
    assert take_records(inbox, Progress) == [progress]
