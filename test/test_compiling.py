"""Compiling ahead, in real worker processes."""

import importlib
import logging
import sys

import numba
import numpy as np
import pytest

from ros2_vistars.compiling import kernel_list
from ros2_vistars.compiling.ahead import compiling_ahead
from ros2_vistars.compiling.kernel_list import Entry, describe, rebuild, to_text
from ros2_vistars.core.pose import Pose

SOURCE = "from ros2_vistars.core.jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"
GRID = np.zeros((2, 3), np.float32)


@pytest.mark.parametrize(
    "value",
    [1, 1.0, True, None, GRID, GRID.T, GRID[:, ::2] > 0, GRID[:, ::2], np.frombuffer(b"12", "u1")],
)
def test_a_type_is_rebuilt_from_its_description(value):
    for whole in (value, (value, value), (value, 1j), Pose(value), ()):
        assert rebuild(describe(numba.typeof(whole))) == numba.typeof(whole)


def test_the_first_miss_compiles_the_wanted_part_and_survives_a_stale_list(
    tmp_path, monkeypatch, caplog
):
    names = ("first_kernel", "wanted_kernel", "other_kernel")
    for name in names:
        (tmp_path / f"{name}.py").write_text(SOURCE)
    entries = [
        Entry("wanted", "wanted_kernel", "double", ["int64"]),
        Entry("wanted", "wanted_kernel", "renamed", ["int64"]),
        Entry("wanted", "deleted_module", "double", ["int64"]),
        Entry("other", "other_kernel", "double", ["int64"]),
    ]
    (tmp_path / "list.json").write_text(to_text(entries))
    monkeypatch.setattr(kernel_list, "PATH", tmp_path / "list.json")
    monkeypatch.syspath_prepend(tmp_path)
    first, wanted, other = (importlib.import_module(name).double for name in names)
    progress = []
    with (
        caplog.at_level(logging.INFO, "ros2_vistars"),
        compiling_ahead(["wanted"], progress.append),
    ):
        assert (first(1), wanted(2), other(3)) == (2, 4, 6)
    assert wanted.stats.cache_hits and not other.stats.cache_hits
    assert progress == [0, 50, 100] and "compiled 100 %" in caplog.text
    for name in names:
        del sys.modules[name]
