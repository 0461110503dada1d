"""From a survey to the camera's lens, mount and delay, each with whether the drive showed it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ros2_vistars.calibration.adjust import Fit, adjust
from ros2_vistars.calibration.model import Matches, Unknowns
from ros2_vistars.calibration.survey import Pair, Survey
from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import RecordingError

DRIVE = "turn on the spot each way, then drive a metre straight"

_FITTED_RUNS = 8  # stretches of the drive that are fitted, which bounds the time taken
_RUN_PAIRS = 30  # pairs of frames in each stretch
_FEWEST_PAIRS = 10  # of frames; there are ten unknowns
_DELAYS_S = np.arange(-1.0, 1.001, 0.01)
_LEAST_TURN_RAD = 0.3  # that shows the focal length and the roll
_LEAST_TRAVEL_M = 0.2  # that shows the pitch and the yaw
_LEAST_FLOOR = 0.3  # the share of low matches that must be floor, to show the height
_LEAST_EXPLAINED = 0.6  # the share of matches that a sound fit puts within a pixel


class Swing(NamedTuple):
    """How the picture's sideways shift follows odometry's turn."""

    delay_s: float
    px_per_rad: float  # negative if it goes the wrong way
    agreement: float  # the share of the shift that the turn explains


@dataclass(frozen=True)
class Estimate:
    """What one drive says of the camera."""

    fit: Fit
    assumed: Lens  # as the settings or camera_info had it
    upside_down: bool
    turned_rad: float
    travelled_m: float
    gyro_ratio: float  # NaN with no gyro
    pairs: int

    @property
    def zoom(self) -> float:
        """The true focal length over the assumed one."""
        return math.exp(self.fit.best.log_zoom)

    @property
    def lens(self) -> Lens:
        """The assumed lens, with the focal length that was found."""
        return replace(self.assumed, fx=self.assumed.fx * self.zoom, fy=self.assumed.fy * self.zoom)

    @property
    def sound(self) -> bool:
        """Whether one rigid camera on this odometry explains the pictures."""
        return self.fit.explained > _LEAST_EXPLAINED and self.fit.slip_rad < 0.015

    @property
    def saw_turn(self) -> bool:
        """Whether the focal length, the roll and which way is up are known."""
        return self.turned_rad > _LEAST_TURN_RAD

    @property
    def saw_travel(self) -> bool:
        """Whether the pitch and the yaw are known."""
        return self.travelled_m > _LEAST_TRAVEL_M

    @property
    def saw_floor(self) -> bool:
        """Whether the height is known."""
        return self.saw_travel and self.fit.floor > _LEAST_FLOOR

    @property
    def saw_delay(self) -> bool:
        """Whether the turn rate changed enough to time the camera."""
        return self.saw_turn and self.fit.sd.delay_s < 0.015

    def insist(self) -> None:
        """Raise unless the drive was good enough to write a config from."""
        if not self.sound:
            raise RecordingError(
                f"odometry's motion explains only {self.fit.explained:.0%} of the flow, or is out "
                "of step: keep people out of view, tighten the mount, and run vistars doctor"
            )
        if not (self.saw_turn and self.saw_travel):
            raise RecordingError(
                f"the pictures followed only {self.turned_rad:.2f} rad of turning and "
                f"{self.travelled_m:.2f} m of travel: {DRIVE}"
            )


def hfov_deg(lens: Lens) -> float:
    """Return the value of `camera.hfov_deg` that gives a lens's focal length."""
    half = lens.width / 2 / lens.fx
    return 2 * math.degrees(half if lens.model == "equidistant" else math.atan(half))


def timed_pairs(survey: Survey, delay_s: float) -> tuple[list[Pair], Doubles]:
    """Return the pairs that odometry covers, and its steps over them."""
    spans_s = np.array([pair[:2] for pair in survey.pairs]).reshape(-1, 2).T - delay_s
    covered = survey.track.covers(spans_s[0] - 0.1, spans_s[1] + 0.1)
    pairs = [pair for pair, kept in zip(survey.pairs, covered, strict=True) if kept]
    return pairs, survey.track.steps(*spans_s[:, covered]) if pairs else np.zeros((3, 0))


def find_swing(survey: Survey) -> Swing | None:
    """Try every delay, and return the best. There is none if odometry hardly turned."""
    told_s = survey.settings.delay_s
    pairs, steps = timed_pairs(survey, told_s)
    if len(pairs) < _FEWEST_PAIRS or _totals(pairs, steps)[1] < _LEAST_TURN_RAD:
        return None
    spans_s = np.array([pair[:2] for pair in pairs]).T
    shifts_px = np.array([pair.shift_px for pair in pairs])
    swings = []
    for delay_s in _DELAYS_S.tolist():
        turns = survey.track.steps(*(spans_s - delay_s))[2]
        slope = turns @ shifts_px / (turns @ turns + 1e-12)
        agreement = slope * (turns @ shifts_px) / (shifts_px @ shifts_px + 1e-12)
        swings.append(Swing(delay_s, float(slope), float(agreement)))
    # A steady turn fits every delay alike, and a weave fits upside down at half its period.
    return max(swings, key=lambda swing: swing.agreement - 0.03 * abs(swing.delay_s - told_s))


def estimate(survey: Survey) -> Estimate:
    """Fit the camera to a drive. What the drive does not show stays near the settings."""
    told, swing = survey.settings, find_swing(survey)
    swing = swing if swing and swing.agreement > 0.5 else None
    delay_s = swing.delay_s if swing else told.delay_s
    pairs, steps = timed_pairs(survey, delay_s)
    travelled_m, turned_rad = _totals(pairs, steps)
    moving = np.flatnonzero((abs(steps[0]) > 0.003) | (abs(steps[2]) > 0.01))
    if len(moving) < _FEWEST_PAIRS:
        raise RecordingError(_why_too_few(survey, len(pairs)))
    chosen = np.concatenate([run[:_RUN_PAIRS] for run in np.array_split(moving, _FITTED_RUNS)])

    upside_down = swing.px_per_rad < 0 if swing else told.upside_down
    gyro_ratio = survey.track.gyro_ratio()
    has_gyro = 0.2 < gyro_ratio < 5
    ratio = gyro_ratio if has_gyro else 1.0
    zoom = abs(swing.px_per_rad) / ratio / survey.camera.focal_px / 1.1 if swing else 1.0
    height_m, forward_m, *angles_rad = told.mount
    start = Unknowns._make(
        (math.log(zoom), 0.0, *angles_rad, math.log(height_m), forward_m, delay_s, 0.0, ratio)
    )
    prior_sd = Unknowns(
        log_zoom=0.3 if swing else 1e-3,
        barrel=0.1 if swing and not survey.calibrated else 1e-3,
        pitch_rad=0.3,
        roll_rad=0.1,
        yaw_rad=0.2,
        log_height=1.0,
        forward_m=0.03,
        delay_s=0.05,
        readout_s=0.02,
        turn_ratio=0.002 if has_gyro else 0.02,
    )
    matches = Matches([pairs[i] for i in chosen], survey.track, survey.camera, upside_down)
    fit = adjust(matches, start, prior_sd)
    if not swing and turned_rad > _LEAST_TURN_RAD:
        turned_rad = 0.0  # the picture did not follow it
    lens = survey.camera.lens
    return Estimate(fit, lens, upside_down, turned_rad, travelled_m, gyro_ratio, len(chosen))


def _totals(pairs: list[Pair], steps: Doubles) -> tuple[float, float]:
    """Return the distance and the angle that overlapping pairs cover."""
    before_s, after_s = np.array([pair[:2] for pair in pairs]).reshape(-1, 2).T
    fresh = np.minimum(np.diff(after_s, prepend=-np.inf) / (after_s - before_s), 1.0)
    return float(abs(steps[0]) @ fresh), float(abs(steps[2]) @ fresh)


def _why_too_few(survey: Survey, timed: int) -> str:
    if not survey.frames:
        return "there are no frames, and events alone cannot be calibrated: use the camera's frames"
    if not len(survey.track):
        return "there is no odometry: record odom with the camera"
    if survey.frames <= _FEWEST_PAIRS:
        return f"there are only {survey.frames} frames: {DRIVE}"
    if len(survey.pairs) < _FEWEST_PAIRS:
        return "the frames are too dark, plain or far apart to match: face a lit, textured scene"
    if timed < _FEWEST_PAIRS:
        return "odometry's stamps do not cover the camera's: put both on one clock"
    return f"the robot hardly moved: {DRIVE}"
