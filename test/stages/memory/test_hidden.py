import numpy as np
import pytest

from ros2_vistars.core.obstacles import Kind
from ros2_vistars.stages.memory.hidden import HiddenSpace
from ros2_vistars.stages.memory.rays import Look, Rays

BEARINGS = np.linspace(-0.5, 0.5, 48, dtype=np.float32)
RANGES_M = np.geomspace(0.08, 1.6, 40, dtype=np.float32)
MIDDLE = slice(18, 30)


def rays(obstacle_m=np.nan, kind=Kind.UPRIGHT, roof_m=np.inf):
    """One look at open floor, but for what is given for the middle rays."""
    ends_m, roofs_m = np.full(48, np.nan, np.float32), np.full(48, np.inf, np.float32)
    kinds = np.zeros(48, np.uint8)
    ends_m[MIDDLE], roofs_m[MIDDLE], kinds[MIDDLE] = obstacle_m, roof_m, kind
    evidence = np.full((40, 4, 48), -2.0, np.float32)
    free_m = np.fmin(ends_m, np.float32(1.6))
    return Rays(BEARINGS, ends_m, free_m, RANGES_M, evidence, (0.25,) * 4, roofs_m, kinds)


def look(x_m=0.0, yaw_rad=0.0, travelled_m=0.0):
    return Look(x_m, 0.0, yaw_rad, 0.0, travelled_m, 1.5, True)


@pytest.mark.parametrize(("kind", "far_m"), [(Kind.UPRIGHT, 1.0), (Kind.DROP, 1.85)])
def test_floor_behind_a_face_is_hidden_and_more_of_it_behind_a_drop(kind, far_m):
    behind_m, roofed_m = HiddenSpace().add(rays(0.5, kind), look())
    assert behind_m[:, 0].min() == pytest.approx(0.55, abs=0.11)
    assert behind_m[:, 0].max() == pytest.approx(far_m, abs=0.11)
    assert not len(roofed_m)


def test_floor_that_was_seen_from_another_side_is_not_hidden():
    space = HiddenSpace()
    space.add(rays(), look(1.9, np.pi))
    assert not len(space.add(rays(0.5), look())[0])


def test_hidden_floor_is_forgotten_before_the_cells_wrap_round():
    space = HiddenSpace()
    space.add(rays(0.5), look())
    assert len(space.add(rays(), look(0.0, np.pi, travelled_m=1.0))[0])
    assert not len(space.add(rays(), look(12.8, np.pi, travelled_m=12.8))[0])


def test_a_roof_is_believed_after_three_looks_and_not_after_a_glimpse():
    space = HiddenSpace()
    seen = [space.add(rays(roof_m=0.8), look())[1] for _ in range(3)]
    assert not len(seen[0]) and not len(seen[1])
    assert seen[2][:, 0].min() == pytest.approx(0.85, abs=0.11)


def test_an_overhang_is_taken_to_go_on_to_each_side():
    space = HiddenSpace()
    for _ in range(3):
        _, roofed_m = space.add(rays(0.9, Kind.OVERHANG), look())
    assert roofed_m[:, 0] == pytest.approx(0.9, abs=0.1)
    assert (
        roofed_m[:, 1].min() < -0.2 and roofed_m[:, 1].max() > 0.2
    )  # what was seen is half as wide
