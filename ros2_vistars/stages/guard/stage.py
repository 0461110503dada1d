"""What reaches the wheels. A base holds its last command for ever, so every stop is sent as zeros.

A person's teleop comes first, then our own steering, then another planner such as Nav2.
"""

import math

from ros2_vistars.core.guarding import Directive, Verb
from ros2_vistars.core.robot import STOP, Command, RobotSettings
from ros2_vistars.stages.guard.settings import GuardSettings
from ros2_vistars.stages.guard.watchdog import Instant, Watchdog

BURST_ZEROS = 6  # a stop is sent this many times, in case some are lost
BURST_GAP_S = 0.04  # between them
_STOP_KEY_AFTER_S = 1.0  # an idle keyboard sends zeros at 10 Hz; a zero after this gap is meant
_IN_FLIGHT_S = 2.0  # after a stop, a request this soon was made before it
_PLANNER_BUSY_S = 10.0  # Nav2's recoveries fall silent for 5 s in the middle of a drive


class _Input:
    """The latest command on one topic, for as long as it is fresh."""

    def __init__(self, settings: GuardSettings) -> None:
        self.watchdog = Watchdog(settings)
        self.command: Command | None = None

    def hear(self, command: Command | None, now: Instant) -> None:
        self.watchdog.hear(now)
        self.command = command

    def latest(self, now: Instant) -> Command | None:
        if self.command and self.watchdog.stale(now):
            self.command = None
        return self.command


class Guard:
    """Tell it what arrives, then ask `step` what to publish. Time is always passed in."""

    def __init__(self, settings: GuardSettings, robot: RobotSettings) -> None:
        self._settings = settings
        self._robot = robot
        self.odometry = Watchdog(settings)
        self.clock = Watchdog(settings)
        self.takeover_s: float | None = None  # when a person took over, until that is released
        self.planner_held = False
        self._request, self._teleop, self._planner = (_Input(settings) for _ in range(3))
        self._camera = Watchdog(settings)
        self._speed_limit_m_s = 0.0
        self._teleop_heard_s: float | None = None
        self._planner_heard_s = self._hands_on_until_s = self._halted_until_s = -math.inf
        self._fresh: Command | None = None  # what has arrived since the last step
        self._sent: Command | None = None
        self._zeros_left = BURST_ZEROS
        self._next_zero_s = -math.inf

    @property
    def busy(self) -> bool:
        """Whether the wheels may be turning, or zeros are still to be sent."""
        return self._zeros_left > 0

    def hear_request(self, command: Command, now: Instant) -> None:
        """Take steering's request. One that is not finite is a stop."""
        self._request.hear(self._limited(command), now)
        self._fresh = self._fresh or self._request.command

    def hear_planner(self, command: Command, now: Instant) -> None:
        """Take another planner's command, which passes only while the camera sees."""
        self._planner.hear(self._limited(command), now)
        if command != STOP:
            self._planner_heard_s = now.steady_s
        self._fresh = self._fresh or self._planner.command

    def hear_speed_limit(self, limit_m_s: float, now: Instant) -> None:
        """Take the forward speed that the latest frame shows to be safe."""
        self._camera.hear(now)
        self._speed_limit_m_s = limit_m_s if limit_m_s > 0 else 0.0

    def hear_teleop(self, command: Command, now: Instant) -> None:
        """Take a person's command. Any but an idle keyboard's zeros takes over from a drive."""
        before_s, self._teleop_heard_s = self._teleop_heard_s, now.steady_s
        after_silence = before_s is not None and now.steady_s - before_s > _STOP_KEY_AFTER_S
        if command != STOP or after_silence:
            self.takeover_s = now.steady_s if self.takeover_s is None else self.takeover_s
            self._hold_planner(now)
        if command == STOP:
            self._teleop.command, self._hands_on_until_s = None, -math.inf
            return
        self._teleop.hear(self._limited(command), now)
        self._hands_on_until_s = now.steady_s + self._settings.teleop_hold_s
        self._fresh = self._teleop.command

    def hear_directive(self, directive: Directive, now: Instant) -> None:
        """Take word of a stop, a pause, a resume or a new drive."""
        verb = directive.verb
        if verb in (Verb.STOP, Verb.PAUSE):
            self._halted_until_s = math.inf if verb is Verb.PAUSE else now.steady_s + _IN_FLIGHT_S
            self._hold_planner(now)
        else:
            self._halted_until_s = -math.inf
        if verb is not Verb.PAUSE and directive.takeover_s == self.takeover_s:
            self.takeover_s = None
        if verb is Verb.RESUME and self.takeover_s is None:
            self.planner_held = False

    def greet(self) -> None:
        """Repeat the zeros for a new listener, which an earlier guard may have left rolling."""
        self._zeros_left = BURST_ZEROS

    def step(self, now: Instant) -> Command | None:
        """Return the command to publish now, or None to stay silent."""
        if self._teleop_heard_s is None:
            self._teleop_heard_s = now.steady_s  # the teleop's silence counts from our start
        source = self._source(now)
        fresh, self._fresh = self._fresh, None
        if source is None or source.command is None or self._sent is None:
            return self._next_zero(now)
        wanted = self._braked(source.command) if source is self._planner else source.command
        if source.command is not fresh and wanted == self._sent:
            return None
        self._sent, self._zeros_left, self._next_zero_s = wanted, BURST_ZEROS, -math.inf
        return wanted

    def patience_s(self, now: Instant) -> float:
        """Return how long until the next input goes stale."""
        inputs = (self._request, self._teleop, self._planner)
        dogs = (self.odometry, self.clock, self._camera, *(each.watchdog for each in inputs))
        return min((left for dog in dogs if (left := dog.left_s(now)) > 0), default=math.inf)

    def _source(self, now: Instant) -> _Input | None:
        """Return the input that has the wheels, and forget any command that is being refused."""
        clock_stopped = now.sim_s is not None and self.clock.stale(now)
        halted = self._settings.shadow or now.steady_s < self._halted_until_s
        if halted or clock_stopped or self.odometry.stale(now):
            self._request.command = self._planner.command = None
        if self.takeover_s is not None:
            self._request.command = None
        if self._teleop.latest(now) or now.steady_s < self._hands_on_until_s:
            return self._teleop
        if self._request.latest(now):
            return self._request
        if self._planner.latest(now) and not (self.planner_held or self._camera.stale(now)):
            return self._planner
        return None

    def _hold_planner(self, now: Instant) -> None:
        self.planner_held |= now.steady_s - self._planner_heard_s < _PLANNER_BUSY_S

    def _braked(self, command: Command) -> Command:
        """Slow both speeds alike, which keeps the planner's curve."""
        if command.linear_m_s <= self._speed_limit_m_s:
            return command
        share = self._speed_limit_m_s / command.linear_m_s
        return Command(self._speed_limit_m_s, command.angular_rad_s * share)

    def _next_zero(self, now: Instant) -> Command | None:
        if not self._zeros_left or now.steady_s < self._next_zero_s:
            return None
        self._zeros_left -= 1
        self._sent, self._next_zero_s = STOP, now.steady_s + BURST_GAP_S
        return STOP

    def _limited(self, command: Command) -> Command | None:
        finite = all(map(math.isfinite, command))
        return self._robot.within_wheel_limit(command) if finite else None
