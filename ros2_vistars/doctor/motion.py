"""Whether odometry, the lens and the mount agree with how the picture moves."""

import math
from collections.abc import Iterator

import numpy as np

from ros2_vistars.calibration.estimate import (
    DRIVE,
    Estimate,
    estimate,
    hfov_deg,
    timed_pairs,
)
from ros2_vistars.calibration.survey import Survey
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.doctor.findings import Finding, Verdict, fault, ok, skipped, warning
from ros2_vistars.doctor.pictures import FULL_SENSOR, NARROW_DEG
from ros2_vistars.stages.ingest.settings import CameraSettings

_AGREES = "odometry and image"
_WHEELS = "check the wheels' radius, separation and wiring in the base's settings"
_CALIBRATE = "run vistars calibrate"
_RECALIBRATE = (
    "use camera_calibration on this camera, or set camera.hfov_deg and run vistars calibrate"
)
_GYRO = "odometry and gyro"
_SEVERAL = 10  # pairs of frames, which are enough to judge by
_SURE = 3.0  # an error is reported only beyond this many standard deviations
_OFF_CENTRE = 0.1  # of the picture's side; a real lens is centred to within a few hundredths
_TURNING_RAD_S = 0.1  # a slower turn is lost in odometry's noise
_TOO_QUICK = 8.0  # times the other sensor's rate; degrees for radians give 57


def check_motion(survey: Survey) -> Iterator[Finding]:
    """Yield the plain contradictions, or if there are none, what a calibration would change."""
    yield from _gyro_units(survey)
    if contradiction := _contradiction(survey):
        yield contradiction
        return
    findings = list(_fitted(survey))
    agrees = any(each.check == _AGREES and each.verdict is Verdict.OK for each in findings)
    # A wrong lens bends every other estimate, so none of those is reported beside it.
    if not agrees and (off_centre := _off_centre(survey)):
        findings = [off_centre, skipped(_AGREES, "the calibration must be mended first")]
    yield from findings


def _gyro_units(survey: Survey) -> Iterator[Finding]:
    gyro_rad_s, wheels_rad_s = survey.track.peak_rates()
    if wheels_rad_s > _TURNING_RAD_S and gyro_rad_s > _TOO_QUICK * wheels_rad_s:
        seen = f"the gyro turns {gyro_rad_s / wheels_rad_s:.0f} times as fast as odometry"
        yield fault(_GYRO, seen, "make the IMU's driver report radians a second, not degrees")
    elif wheels_rad_s > _TURNING_RAD_S and 0 < gyro_rad_s < wheels_rad_s / _TOO_QUICK:
        seen = "the gyro hardly turns while odometry does"
        yield fault(_GYRO, seen, "check that the IMU's z points up, and that it reports radians")


def _off_centre(survey: Survey) -> Finding | None:
    if not survey.frames:
        return None
    lens = survey.camera.lens
    offset = max(abs(lens.cx / lens.width - 0.5), abs(lens.cy / lens.height - 0.5))
    if offset < _OFF_CENTRE:
        return None
    seen = (
        f"its principal point ({lens.cx:.0f}, {lens.cy:.0f}) is far from the middle of the "
        f"{lens.width}x{lens.height} picture, as if it were for another camera or resolution"
    )
    return fault("calibration", seen, _RECALIBRATE)


def _fitted(survey: Survey) -> Iterator[Finding]:
    try:
        found = estimate(survey)
    except RecordingError as error:
        yield skipped(_AGREES, str(error))
        return
    if not found.sound:
        seen = f"they disagree: odometry's motion explains {found.fit.explained:.0%} of the flow"
        yield warning(_AGREES, seen, f"tighten the mount, {_WHEELS}, and try with nobody in view")
        return
    findings = [*_turning(found, survey), *_mount(found, survey.settings)]
    yield from findings
    if all(each.verdict is Verdict.OK for each in findings):
        yield ok(
            _AGREES, f"they agree over {found.travelled_m:.1f} m and {found.turned_rad:.1f} rad"
        )


def _contradiction(survey: Survey) -> Finding | None:
    pairs, (forward_m, _, turn_rad) = timed_pairs(survey, survey.settings.delay_s)
    if len(pairs) < _SEVERAL:
        return None
    shift_px, growth, moved_px = np.array([pair[-3:] for pair in pairs]).T
    rolling, turning = abs(forward_m) > 0.015, abs(turn_rad) > 0.015
    resting = (abs(forward_m) < 5e-4) & (abs(turn_rad) < 1e-3)
    swept = (abs(shift_px) > 3) | (abs(growth) > 0.004)
    straight = (abs(forward_m) > 0.005) & (abs(turn_rad) < abs(forward_m))
    if _mostly(moved_px[rolling | turning] < 0.3, 0.4):
        seen = "they disagree: the wheels turn while the picture stands still"
        return fault(
            _AGREES, seen, "free the robot if it is stuck or lifted, or restart the camera"
        )
    if _mostly(resting[swept], 0.7):
        seen = "they disagree: the picture moves while odometry stands still"
        return fault(_AGREES, seen, "check the encoders, and that odom is this robot's")
    if _mostly((growth * forward_m)[straight] < 0, 0.8):
        seen = "they disagree: odometry goes forward while the picture goes backward"
        return fault(_AGREES, seen, f"face the camera forward, or {_WHEELS}")
    if _mostly(abs(shift_px[abs(turn_rad) > 0.04]) < 2, 0.8):
        return fault(_AGREES, "they disagree: odometry turns and the picture does not", _WHEELS)
    ratio = survey.track.gyro_ratio()
    if ratio < -0.5:
        seen = "they disagree: the gyro turns one way and odometry the other"
        return fault(_GYRO, seen, f"{_WHEELS}, and that the IMU's z points up")
    return None


def _mostly(flags: np.ndarray, share: float) -> bool:
    return bool(flags.sum() >= _SEVERAL and flags.mean() > share)


def _turning(found: Estimate, survey: Survey) -> Iterator[Finding]:
    told, best, sd = survey.settings, found.fit.best, found.fit.sd
    if not found.saw_turn:
        yield skipped("field of view", f"measuring it takes a turn: {DRIVE}")
        return
    has_gyro = not math.isnan(found.gyro_ratio)
    if found.upside_down != told.upside_down:
        seen = "the picture turns against odometry"
        fix = f"set camera.upside_down={str(found.upside_down).lower()}"
        yield fault("upside down", seen, fix if has_gyro else f"{fix}, or {_WHEELS}")
    wide_deg, off = hfov_deg(found.lens), abs(best.log_zoom) - _SURE * sd.log_zoom
    # With no gyro, a wrong focal length and wrong wheels look much alike.
    if abs(math.log(best.turn_ratio)) > 0.1 and (has_gyro or off <= 0.1):
        seen = f"they disagree: odometry turns {1 / best.turn_ratio:.2f} times as far as the robot"
        yield fault(_AGREES, seen, _WHEELS)

    seen = f"turning shows {wide_deg:.0f} deg"
    if off > 0.05:
        seen += f", against the {hfov_deg(found.assumed):.0f} deg of the calibration"
        cropped = wide_deg < NARROW_DEG or found.zoom > 1.5
        fix = FULL_SENSOR if cropped else _CALIBRATE
        yield (fault if off > 0.1 else warning)(
            "field of view",
            f"{seen}: the picture is cropped" if cropped else seen,
            fix if has_gyro else f"{fix}; or, if odometry's turns are wrong, {_WHEELS}",
        )
    else:
        yield ok("field of view", seen)

    if found.saw_delay:
        seen, off = f"{1000 * best.delay_s:.0f} ms", abs(best.delay_s - told.delay_s)
        if off > 0.04:
            seen = f"frames are stamped {seen} after their exposure, by odometry's clock"
            fix = f"set camera.delay_s={best.delay_s:.3f}"
            yield (fault if off > 0.1 else warning)("camera delay", seen, fix)
        else:
            yield ok("camera delay", seen)


def _mount(found: Estimate, told: CameraSettings) -> Iterator[Finding]:
    """The heading stage tracks small errors of the mount by itself, so those pass."""
    if not found.saw_travel:
        return
    mount, sd = found.fit.best.mount, found.fit.sd
    for name in ("pitch_rad", "roll_rad", "yaw_rad") if found.saw_turn else ("yaw_rad",):
        angle_rad, told_rad = getattr(mount, name), getattr(told, name)
        if abs(angle_rad - told_rad) - _SURE * getattr(sd, name) > 0.06:
            seen = f"camera.{name} is {told_rad:.2f}, but the drive shows {angle_rad:.2f}"
            yield warning("mount", seen, _CALIBRATE)
    off = abs(math.log(mount.height_m / told.height_m))
    if found.saw_floor and off > 0.2:
        seen = (
            f"they disagree: going by odometry's distance the camera is {mount.height_m:.3f} m up, "
            f"but camera.height_m is {told.height_m:g}"
        )
        fix = f"measure the height and set it; if it is right, {_WHEELS}"
        yield (fault if off > 0.6 else warning)(_AGREES, seen, fix)
