"""Tying a sensor's own clock to ROS's."""

from ros2_vistars.io.events.packet import Packet

_DRIFT = 2e-4  # the most that two crystals disagree by
_LEAP_S = 0.25  # a delay that grows by more is a jump of the clock, or congestion
_LEAP_PACKETS = 10  # so many late packets in a row show that it is the clock
_ONE_CLOCK_S = (-0.12, 0.03)  # a packet may be stamped at its start, or a little after its end


class SensorClock:
    """Finds the clocks' offset as the shortest delay from a packet's last event to its arrival."""

    def __init__(self) -> None:
        self.offset_s = 0.0  # ROS's time less the sensor's
        self._least_s: float | None = None
        self._stamp_s = 0.0
        self._late = 0

    def see(self, packet: Packet) -> None:
        """Learn from one packet."""
        if not packet.own_clock or not len(packet.spikes.t_us):
            return
        delay_s = packet.stamp_s - int(packet.spikes.t_us[-1]) / 1e6
        since_s, self._stamp_s = packet.stamp_s - self._stamp_s, packet.stamp_s
        least_s = delay_s if self._least_s is None else self._least_s + _DRIFT * max(since_s, 0.0)
        self._late = self._late + 1 if delay_s > least_s + _LEAP_S else 0
        self._least_s = delay_s if self._late >= _LEAP_PACKETS else min(least_s, delay_s)
        self.offset_s = 0.0 if _ONE_CLOCK_S[0] < self._least_s < _ONE_CLOCK_S[1] else self._least_s

    def forget(self) -> None:
        """Start afresh, since the sensor's time has jumped."""
        self._least_s = None
