"""The suites at 30 Hz on a stack that is eight times slower, as a stand-in for a Raspberry Pi 4.

python benchmarks/slowed.py [SUITE ...] [--drives N] [--first-seed N] [--factor X]
"""

import argparse
import time
from collections import deque

import cv2

from ros2_vistars.config import Config
from ros2_vistars.core.records import Order, Sensed, State, Status
from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.evaluation.drives.drivers import PipelineDriver
from ros2_vistars.evaluation.episode import run_episode
from ros2_vistars.pipeline import warm_up
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import make_scene

RATE_HZ = 30.0


class SlowedDriver:
    """Takes `factor` times its real CPU time over each frame, and drops those that come meanwhile.

    A command takes effect at the first frame that the simulator's own latency does not cover.
    """

    def __init__(self, config: Config, factor: float, latency_s: float) -> None:
        self._driver, self._factor, self._latency_s = PipelineDriver(config), factor, latency_s
        self._answers: deque[tuple[float, tuple[Command, Status]]] = deque()
        self._answer = (STOP, Status(State.STARTING, "no frame yet"))
        self._odometry, self._gyro, self._free_s = [], [], 0.0
        self.frames = self.dropped = 0

    def step(self, sensed: Sensed, order: Order) -> tuple[Command, Status]:
        """Return the latest answer that would be ready by now."""
        now_s = sensed.frame.stamp_s
        self._odometry += sensed.odometry
        self._gyro += sensed.gyro
        self.frames += 1
        if self._free_s < now_s + 1 / RATE_HZ:  # or a newer frame would have replaced this one
            started_s = time.thread_time()
            gathered = Sensed(sensed.frame, tuple(self._odometry), tuple(self._gyro))
            answer = self._driver.step(gathered, order)
            self._odometry, self._gyro = [], []
            self._free_s = max(self._free_s, now_s) + self._factor * (
                time.thread_time() - started_s
            )
            self._answers.append((self._free_s, answer))
        else:
            self.dropped += 1
        while self._answers and self._answers[0][0] <= now_s + self._latency_s:
            self._answer = self._answers.popleft()[1]
        return self._answer


def main() -> None:
    """Print each suite's successes and its share of dropped frames."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="*", default=["textured", "plain", "legs", "sudden"])
    parser.add_argument("--drives", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=10000)
    parser.add_argument("--factor", type=float, default=8.0)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    warm_up(Config(), ("drive",))
    for suite in args.suites:
        successes = contacts = frames = dropped = 0
        for seed in range(args.first_seed, args.first_seed + args.drives):
            rig = Rig.draw(seed, rate_hz=RATE_HZ, harsh=True)
            driver = SlowedDriver(rig.told(Config()), args.factor, rig.flaws.latency_s)
            outcome = run_episode(BuiltinWorld(make_scene(suite, seed, harsh=True), rig), driver)
            successes, contacts = successes + outcome.success, contacts + outcome.contact
            frames, dropped = frames + driver.frames, dropped + driver.dropped
        print(
            f"{suite}: {successes} of {args.drives} end rightly, {contacts} contacts, "
            f"{dropped / frames:.1%} of frames dropped",
            flush=True,
        )


if __name__ == "__main__":
    main()
