import numpy as np
import pytest

from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.event_camera import IDEAL_PIXELS, EventCamera, PixelFlaws
from ros2_vistars.sim.event_world import EventWorld, fitted
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import make_scene

DARK = np.zeros((40, 50), np.float32)


def per_pixel(spikes):
    return np.bincount(spikes.y.astype(int) * 50 + spikes.x, minlength=DARK.size)


def test_a_ramp_fires_at_interpolated_times():
    spikes = EventCamera(DARK, 0.0, IDEAL_PIXELS, 0).look(DARK + 1.1, 0.11)
    assert spikes.on.all() and (per_pixel(spikes) == 5).all()
    assert (np.diff(spikes.t_us) >= 0).all()
    assert np.diff(spikes.t_us[(spikes.x == 3) & (spikes.y == 7)]) == pytest.approx(20_000, abs=130)


def test_each_flaw_has_its_size():
    def look(change, span_s, **flaws):
        flawed = PixelFlaws(**vars(IDEAL_PIXELS) | flaws)
        return per_pixel(EventCamera(DARK, 0.0, flawed, 0).look(DARK + change, span_s))

    assert look(1.2, 1.0, mismatch=0.03).std() == pytest.approx(1.0, abs=0.15)
    assert look(-1.1, 0.0011, refractory_s=0.0005).max() == 2
    assert look(0.0, 10.0, noise_hz=0.1).mean() == pytest.approx(1.0, abs=0.1)
    assert np.count_nonzero(look(0.0, 1.0, hot_pixels=5) > 200) == 5


def test_a_turn_fires_as_it_does_when_rendered_ten_times_as_often():
    def counts(rate_hz):
        rig = fitted(Rig.draw(0, flaws=False, rate_hz=rate_hz), "events")
        world = EventWorld(BuiltinWorld(make_scene("textured", 0), rig))
        assert not len(world.step(STOP).frame.spikes.x)
        total = np.zeros((26, 35))
        for _ in range(rate_hz // 5):
            spikes = world.step(Command(0.0, 0.8)).frame.spikes
            np.add.at(total, (spikes.y // 10, spikes.x // 10), 1)
        return total.ravel()

    blended, rendered = counts(20), counts(200)
    assert np.corrcoef(blended, rendered)[0, 1] > 0.95
    assert 0.6 < blended.sum() / rendered.sum() < 1.1
