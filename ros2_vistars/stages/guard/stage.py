"""What reaches the wheels. A base holds its last command for ever, so every stop is spoken."""

import math

from ros2_vistars.core.robot import STOP, Command, RobotSettings
from ros2_vistars.stages.guard.settings import GuardSettings
from ros2_vistars.stages.guard.watchdog import Instant, Watchdog

BURST_ZEROS = 6
BURST_GAP_S = 0.04


class Guard:
    """Tell it what arrives, then ask `step` what to publish. Time is always passed in."""

    def __init__(self, settings: GuardSettings, robot: RobotSettings) -> None:
        self._settings = settings
        self._robot = robot
        self.odometry = Watchdog(settings)
        self.clock = Watchdog(settings)
        self._requests = Watchdog(settings)
        self._teleop = Watchdog(settings)
        self._request: Command | None = None
        self._by_hand: Command | None = None
        self._hands_on_until_s = -math.inf
        self._news = False
        self._sent: Command | None = None
        self._zeros_left = BURST_ZEROS
        self._next_zero_s = -math.inf

    @property
    def busy(self) -> bool:
        """Whether the wheels may be turning, or zeros are still to be sent."""
        return self._zeros_left > 0

    def hear_request(self, command: Command, now: Instant) -> None:
        """Take steering's request. One that is not finite is a stop."""
        if self._settings.shadow:
            return
        self._requests.hear(now)
        self._request = self._limited(command)
        self._news |= self._by_hand is None

    def hear_teleop(self, command: Command, now: Instant) -> None:
        """Take a person's command. Zero hands back control: a keyboard sends it while idle."""
        if command == STOP:
            self._by_hand, self._hands_on_until_s = None, -math.inf
            return
        self._teleop.hear(now)
        self._by_hand = self._limited(command)
        self._hands_on_until_s = now.steady_s + self._settings.teleop_hold_s
        self._news = True

    def greet(self) -> None:
        """Repeat the zeros for a new listener, which an earlier guard may have left rolling."""
        self._zeros_left = BURST_ZEROS

    def step(self, now: Instant) -> Command | None:
        """Return the command to publish now, or None to stay silent."""
        wanted = self._wanted(now)
        news, self._news = self._news, False
        if wanted is None or self._sent is None:
            return self._next_zero(now)
        if not news and wanted == self._sent:
            return None
        self._sent, self._zeros_left, self._next_zero_s = wanted, BURST_ZEROS, -math.inf
        return wanted

    def patience_s(self, now: Instant) -> float:
        """Return how long until the next input goes stale."""
        dogs = (self.odometry, self.clock, self._requests, self._teleop)
        return min((left for dog in dogs if (left := dog.left_s(now)) > 0), default=math.inf)

    def _wanted(self, now: Instant) -> Command | None:
        if self._teleop.stale(now):
            self._by_hand = None
        paused = now.sim_s is not None and self.clock.stale(now)
        if paused or self._requests.stale(now) or self.odometry.stale(now):
            self._request = None
        if self._by_hand is not None or now.steady_s < self._hands_on_until_s:
            return self._by_hand
        return self._request

    def _next_zero(self, now: Instant) -> Command | None:
        if not self._zeros_left or now.steady_s < self._next_zero_s:
            return None
        self._zeros_left -= 1
        self._sent, self._next_zero_s = STOP, now.steady_s + BURST_GAP_S
        return STOP

    def _limited(self, command: Command) -> Command | None:
        finite = all(map(math.isfinite, command))
        return self._robot.within_wheel_limit(command) if finite else None
