"""Rates, gaps, frame age and clocks, from when each message was stamped and when it arrived."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.doctor.findings import Finding, fault, ok, skipped, warning

_OLD_S = 0.15  # the robot goes 3 cm in this time
_TOO_OLD_S = 0.25  # ingest finds no pose for a frame that is so far from odometry
_OTHER_CLOCK_S = 2.0  # no camera is this late
_MISSING = 0.15  # the share of dropped messages that is worth a warning
_ONE_CLOCK = "stamp both from one clock: synchronise the hosts with chrony, and check use_sim_time"
_QUICKER = "use a smaller or compressed image, a queue depth of 1 and a better link"


@dataclass
class Stream:
    """One sensor's messages."""

    role: str
    topic: str
    stamps_s: list[float] = field(default_factory=list)
    arrivals_s: list[float] = field(default_factory=list)

    def add(self, stamp_s: float, arrival_s: float) -> None:
        """Note one message."""
        self.stamps_s.append(stamp_s)
        self.arrivals_s.append(arrival_s)

    @property
    def period_s(self) -> float:
        """The usual time between stamps, or 0 if they never advance."""
        gaps_s = np.diff(self.stamps_s)
        return float(np.median(gaps_s[gaps_s > 0])) if (gaps_s > 0).any() else 0.0

    @property
    def age_s(self) -> float:
        """The usual time from a stamp to its arrival."""
        return float(np.median(np.subtract(self.arrivals_s, self.stamps_s)))


def check_stream(stream: Stream, end_s: float, config: Config) -> Iterator[Finding]:
    """Judge the stamps and the rate of a stream that should have lasted until `end_s`."""
    name, gaps_s = f"{stream.role} rate", np.diff(stream.stamps_s)
    if not len(gaps_s):
        yield fault(name, f"{stream.topic} has one message", "check its driver, or record longer")
        return
    if (gaps_s == 0).mean() > 0.5:
        seen = f"the stamps on {stream.topic} do not advance"
        yield fault(f"{stream.role} stamps", seen, "make its driver stamp each message")
        return
    if (gaps_s < 0).any():
        seen = f"the clock on {stream.topic} jumps back, by up to {-gaps_s.min():.2f} s"
        fix = "keep to one publisher, do not loop a bag, and set the clock before the drivers start"
        judge = fault if gaps_s.min() < -config.guard.timeout_s else warning
        yield judge(f"{stream.role} stamps", seen, fix)
    if stream.period_s:
        yield _rate(stream, max(gaps_s.max(), end_s - stream.arrivals_s[-1]), config)


def _rate(stream: Stream, longest_s: float, config: Config) -> Finding:
    name, period_s, timeout_s = f"{stream.role} rate", stream.period_s, config.guard.timeout_s
    seen = f"{1 / period_s:.1f} Hz on {stream.topic}"
    if 2 * period_s > timeout_s * 1.01:
        fix = f"raise its rate to {2.5 / timeout_s:g} Hz or more; 20 Hz is best"
        return fault(name, f"{seen} is too slow: one lost message would stop the robot", fix)
    mend = _QUICKER if stream.role == "camera" else "check the base's cable, its load and the link"
    if longest_s > timeout_s:
        seen += f", with a gap of {longest_s:.2f} s, which would stop the robot"
        return (fault if longest_s > 2 * timeout_s else warning)(name, seen, mend)
    gaps_s = np.diff(stream.stamps_s)
    shortest_s = np.percentile(gaps_s[gaps_s > 0], 25)
    dropped = np.maximum(np.floor(gaps_s / shortest_s + 0.2) - 1, 0).sum()
    if (share := dropped / (dropped + len(gaps_s))) > _MISSING:
        return warning(name, f"{seen}, with {share:.0%} of its messages dropped", mend)
    return ok(name, seen)


def check_clocks(camera: Stream, odometry: Stream, config: Config) -> Iterator[Finding]:
    """Compare the camera's lateness with odometry's, in which the listener's own clock cancels."""
    if not (camera.period_s and odometry.period_s):
        yield skipped("frame age", "it needs stamps from both the camera and odometry")
        return
    late_s = camera.age_s - odometry.age_s + config.camera.delay_s
    if late_s > _OTHER_CLOCK_S or late_s < -_TOO_OLD_S:
        side = "behind" if late_s > 0 else "ahead of"
        seen = f"the camera's stamps are {abs(late_s):.2f} s {side} odometry's"
        yield fault("clock offset", seen, _ONE_CLOCK)
    elif late_s > _OLD_S:
        seen = f"frames arrive {late_s:.2f} s late, going by odometry, or their clock is offset"
        judge = fault if late_s > _TOO_OLD_S else warning
        yield judge("frame age", seen, f"{_QUICKER}; or {_ONE_CLOCK}")
    else:
        yield ok("frame age", f"{1000 * late_s:.0f} ms more than odometry's")
        yield ok("clock offset", "the camera and odometry share a clock")


def check_host_clock(stream: Stream) -> Iterator[Finding]:
    """Warn if a live robot's clock is not this host's. The stages do not mind, but RViz does."""
    if stream.period_s and abs(stream.age_s) > 1.0:
        side = "behind" if stream.age_s > 0 else "ahead of"
        seen = (
            f"the stamps on {stream.topic} are {abs(stream.age_s):.1f} s {side} this host's clock"
        )
        yield warning("host clock", seen, "synchronise with chrony, or TF and RViz will be offset")
