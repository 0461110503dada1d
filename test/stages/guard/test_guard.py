import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_vistars.core.guarding import Directive, Verb
from ros2_vistars.core.robot import STOP, Command, RobotSettings
from ros2_vistars.stages.guard.settings import GuardSettings
from ros2_vistars.stages.guard.stage import BURST_ZEROS, Guard
from ros2_vistars.stages.guard.watchdog import Instant

AHEAD, BY_HAND = Command(0.1, 0.2), Command(-0.05, 0.0)


class Bench:
    """A guard on a made-up clock of 1 ms ticks, and a base that holds its last command."""

    def __init__(self, sim_pace=None, sim_step_ms=1):
        self.guard = Guard(GuardSettings(), RobotSettings())
        self.ms, self.sim_ms, self.sent, self.wheels = 0, 0.0, [], STOP
        self.sim_pace, self.sim_step_ms, self._sim_s = sim_pace, sim_step_ms, 0.0
        self.run(500)
        self.sent.clear()

    def run(
        self,
        ms,
        request=None,
        odometry=False,
        teleop=None,
        every_ms=50,
        planner=None,
        limit_m_s=None,
    ):
        for _ in range(ms):
            self.ms += 1
            now = self._now()
            if self.ms % every_ms == 0:
                if odometry:
                    self.guard.odometry.hear(now)
                if request:
                    self.guard.hear_request(request, now)
                if teleop:
                    self.guard.hear_teleop(teleop, now)
                if limit_m_s is not None:
                    self.guard.hear_speed_limit(limit_m_s, now)
                if planner:
                    self.guard.hear_planner(planner, now)
            if (command := self.guard.step(now)) is not None:
                self.sent.append(command)
                self.wheels = command

    def direct(self, verb, knowing=True):
        takeover_s = self.guard.takeover_s if knowing else None
        self.guard.hear_directive(Directive(0, verb, takeover_s), Instant(self.ms / 1000))

    def _now(self):
        if self.sim_pace is None:
            return Instant(self.ms / 1000)
        self.sim_ms += self.sim_pace
        sim_s = self.sim_ms // self.sim_step_ms * self.sim_step_ms / 1000
        now = Instant(self.ms / 1000, sim_s)
        if sim_s != self._sim_s:
            self.guard.clock.hear(now)
        self._sim_s = sim_s
        return now


def driving(every_ms=50, **options):
    bench = Bench(**options)
    bench.run(3500, AHEAD, odometry=True, every_ms=every_ms)
    assert bench.wheels == AHEAD
    bench.sent.clear()
    return bench


def test_its_first_word_is_zero_even_in_mid_drive():
    guard, now = Guard(GuardSettings(), RobotSettings()), Instant(5.0)
    guard.odometry.hear(now)
    guard.hear_request(AHEAD, now)
    assert [guard.step(now), guard.step(now), guard.step(now)] == [STOP, AHEAD, None]


def test_each_request_is_passed_on_once_as_it_arrives():
    bench = driving()
    bench.run(500, AHEAD, odometry=True)
    assert bench.sent == [AHEAD] * 10


@pytest.mark.parametrize("every_ms", [20, 50, 100, 200])
@pytest.mark.parametrize("left", [{"odometry": True}, {"request": AHEAD}, {}])
def test_a_silent_input_gives_a_burst_of_zeros_and_then_silence(left, every_ms):
    bench = driving(every_ms)
    bench.run(251, every_ms=every_ms, **left)
    assert bench.wheels == STOP
    bench.run(5000, every_ms=every_ms, **left)
    assert bench.sent[bench.sent.index(STOP) :] == [STOP] * BURST_ZEROS


def test_one_dropped_frame_of_a_10_hz_camera_stops_nothing():
    bench = driving(every_ms=100)
    bench.run(100, odometry=True)
    bench.run(500, AHEAD, odometry=True, every_ms=100)
    assert set(bench.sent) == {AHEAD}


def test_a_request_is_not_revived_when_odometry_returns():
    bench = driving()
    bench.run(300, AHEAD)
    bench.run(100, odometry=True)
    assert bench.wheels == STOP


@pytest.mark.parametrize("source", ["request", "teleop"])
@pytest.mark.parametrize("bad", [Command(math.nan, 0.1), Command(0.1, math.inf)])
def test_a_number_that_is_not_finite_stops_at_once(source, bad):
    bench = driving()
    bench.run(50, odometry=True, **{"request": AHEAD, source: bad})
    assert bench.sent == [STOP]


@given(st.floats(), st.floats(), st.sampled_from(["request", "teleop"]))
def test_nothing_passes_the_wheel_limit(linear, angular, source):
    bench = Bench()
    bench.run(50, odometry=True, **{source: Command(linear, angular)})
    assert abs(bench.wheels.linear_m_s) + 0.08 * abs(bench.wheels.angular_rad_s) <= 0.2 + 1e-12


def test_the_limit_keeps_the_curve():
    bench = Bench()
    bench.run(50, teleop=Command(0.22, 1.0))
    assert bench.wheels == pytest.approx((0.22 * 2 / 3, 2 / 3))


def test_teleop_wins_and_needs_no_sensors():
    bench = driving()
    bench.run(500, AHEAD, odometry=True, teleop=BY_HAND)
    bench.run(500, teleop=BY_HAND)
    assert set(bench.sent) == {BY_HAND}


def test_an_idle_keyboard_neither_stops_a_drive_nor_breaks_the_silence():
    bench = Bench()
    bench.run(3000, teleop=STOP, every_ms=100)
    bench.run(3000, AHEAD, odometry=True, teleop=STOP, every_ms=100)
    assert set(bench.sent) == {AHEAD}
    idle = Bench()
    idle.run(500, teleop=STOP)
    assert not idle.sent


@pytest.mark.parametrize("key", [BY_HAND, STOP])
def test_a_takeover_holds_whatever_is_requested_until_a_resume_that_knows_of_it(key):
    bench = driving()
    bench.run(50, AHEAD, odometry=True, teleop=key)
    assert bench.wheels == key
    bench.run(500, AHEAD, odometry=True, teleop=STOP)
    bench.direct(Verb.DRIVE, knowing=False)
    bench.run(9000, AHEAD, odometry=True)
    assert bench.wheels == STOP and AHEAD not in bench.sent
    bench.direct(Verb.RESUME)
    bench.run(50, AHEAD, odometry=True)
    assert bench.wheels == AHEAD


@pytest.mark.parametrize(("verb", "span_ms"), [(Verb.STOP, 1900), (Verb.PAUSE, 9000)])
def test_a_stop_or_a_pause_is_a_zero_at_once_and_refuses_requests_in_flight(verb, span_ms):
    bench = driving()
    bench.direct(verb)
    bench.run(1)
    assert bench.wheels == STOP
    bench.run(span_ms, AHEAD, odometry=True)
    assert set(bench.sent) == {STOP}
    bench.direct(Verb.DRIVE)
    bench.run(50, AHEAD, odometry=True)
    assert bench.wheels == AHEAD


def test_a_planner_is_braked_on_its_curve_and_stopped_by_a_blind_camera():
    bench = Bench()
    for limit_m_s, wheels in ((None, STOP), (0.2, AHEAD), (0.05, (0.05, 0.1)), (math.nan, STOP)):
        bench.run(100, odometry=True, planner=AHEAD, limit_m_s=limit_m_s)
        assert bench.wheels == pytest.approx(wheels)
    bench.run(100, odometry=True, planner=AHEAD, limit_m_s=0.2)
    bench.run(251, odometry=True, planner=AHEAD)
    assert bench.wheels == STOP


@pytest.mark.parametrize("by_key", [True, False])
def test_a_planner_that_was_stopped_waits_for_a_resume(by_key):
    bench, planning = Bench(), {"odometry": True, "planner": AHEAD, "limit_m_s": 0.2}
    bench.run(1500, **planning)
    bench.run(50, teleop=STOP, **planning) if by_key else bench.direct(Verb.STOP)
    bench.run(30_000, **planning)
    assert bench.wheels == STOP
    bench.direct(Verb.RESUME)
    bench.run(50, **planning)
    assert bench.wheels == AHEAD


def test_a_new_listener_is_sent_zeros_but_never_in_mid_drive():
    idle, busy = Bench(), driving()
    idle.guard.greet()
    busy.guard.greet()
    idle.run(1000)
    busy.run(1000, AHEAD, odometry=True)
    assert (idle.sent, set(busy.sent)) == ([STOP] * BURST_ZEROS, {AHEAD})


@pytest.mark.parametrize("sim_step_ms", [1, 50])
def test_a_simulator_at_a_tenth_of_real_time_drives_smoothly(sim_step_ms):
    bench = driving(every_ms=500, sim_pace=0.1, sim_step_ms=sim_step_ms)
    bench.run(5000, AHEAD, odometry=True, every_ms=500)
    assert set(bench.sent) == {AHEAD}


def test_a_fast_simulator_is_timed_by_its_own_clock():
    bench = driving(every_ms=10, sim_pace=5)
    bench.run(52, odometry=True, every_ms=10)
    assert bench.wheels == STOP


def test_a_paused_clock_stops_the_robot_though_requests_go_on():
    bench = driving(sim_pace=1)
    bench.sim_pace = 0
    bench.run(251, AHEAD, odometry=True)
    assert bench.wheels == STOP


def test_a_clock_that_loops_does_not_keep_a_request_fresh():
    bench = driving(sim_pace=1)
    bench.sim_ms = 0
    bench.run(251, odometry=True)
    assert bench.wheels == STOP
