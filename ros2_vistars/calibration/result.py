"""An estimate as a config file. Deviations and residuals are comments, so any command loads it."""

import json
import logging
import math
from dataclasses import replace
from pathlib import Path

from ros2_vistars.calibration.estimate import Estimate, hfov_deg
from ros2_vistars.calibration.survey import Survey
from ros2_vistars.config import Config
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.settings import Value
from ros2_vistars.io.output import replacing, result_file

_log = logging.getLogger(__name__)
_AGREES = 0.03  # a checkerboard's lens, with its centre and distortion, is kept if it is this near
_MILD_BARREL = 0.1  # less radial distortion (k1) is not worth a lens file

_Entries = dict[str, tuple[Value, str]]  # by dotted name, each with its comment


def write_result(path: Path, found: Estimate, survey: Survey, config: Config, force: bool) -> str:
    """Write the given settings, changed by what was found, and return the text."""
    entries: _Entries = {name: (value, "") for name, value in config.overrides().items()}
    entries |= _mount(found, config)
    if not survey.calibrated or abs(found.zoom - 1) > _AGREES:
        entries.pop("camera.calibration", None)
        entries |= _lens(found, path, force)
        lens_note = "fitted"
    else:
        lens_note = f"within {abs(found.zoom - 1):.1%} of the calibration, which is kept"
    config.updated({name: value for name, (value, _) in entries.items()})  # checks the ranges

    fit, lens = found.fit, found.lens
    lines = [
        f"# From vistars calibrate: {found.pairs} pairs of frames, over "
        f"{found.travelled_m:.2f} m and {found.turned_rad:.1f} rad.",
        f"# Residuals: median {fit.residual_px:.2f} px, {fit.explained:.0%} of matches in 1 px, "
        f"{math.degrees(fit.slip_rad):.2f} deg of turn unexplained a pair.",
        f"# Focal length: {lens.fx:.1f} px at {lens.width}x{lens.height}, {lens_note}.",
        f"# Also found: shutter readout {1000 * fit.best.readout_s:.0f} ms, "
        f"true turn {fit.best.turn_ratio:.3f} of odometry's.",
    ]
    for section in dict.fromkeys(name.partition(".")[0] for name in entries):
        lines.append(f"{section}:")
        for name, (value, comment) in sorted(entries.items()):
            if name.startswith(f"{section}."):
                line = f"  {name.partition('.')[2]}: {json.dumps(value, ensure_ascii=False)}"
                lines.append(f"{line}  # {comment}" if comment else line)
    return _write(path, lines)


def _mount(found: Estimate, config: Config) -> _Entries:
    best, sd = found.fit.best, found.fit.sd
    height_m = best.mount.height_m
    measured = {
        "pitch_rad": (best.pitch_rad, sd.pitch_rad, ""),
        "roll_rad": (best.roll_rad, sd.roll_rad, ""),
        "yaw_rad": (best.yaw_rad, sd.yaw_rad, ""),
        "delay_s": (best.delay_s, sd.delay_s, "" if found.saw_delay else "turn each way"),
        "height_m": (height_m, height_m * sd.log_height, _unless_floor(found)),
        "forward_m": (best.forward_m, sd.forward_m, _unless_floor(found)),
    }
    entries: _Entries = {"camera.upside_down": (found.upside_down, "")}
    for key, (value, deviation, remedy) in measured.items():
        if remedy:
            _log.warning("this drive does not show camera.%s: %s", key, remedy)
            entries[f"camera.{key}"] = (getattr(config.camera, key), f"NOT MEASURED: {remedy}")
        else:
            entries[f"camera.{key}"] = (round(value, 4), f"+- {deviation:.4f}")
    return entries


def _unless_floor(found: Estimate) -> str:
    return "" if found.saw_floor else "use a ruler, or drive on a floor with more texture"


def _lens(found: Estimate, path: Path, force: bool) -> _Entries:
    lens, best = found.lens, found.fit.best
    fisheye = lens.model == "equidistant"
    entries: _Entries = {
        "camera.hfov_deg": (
            round(hfov_deg(lens), 2),
            f"focal length +- {found.fit.sd.log_zoom:.1%}",
        )
    }
    if fisheye:
        entries["camera.fisheye"] = (True, "")
    elif abs(best.barrel) > _MILD_BARREL:
        beside = result_file(path.with_name(f"{path.stem}_lens.yaml"), force)
        _write(beside, _lens_lines(replace(lens, distortion=(best.barrel, 0, 0, 0, 0))))
        entries["camera.calibration"] = (beside.name, "for its distortion; it overrides hfov_deg")
    return entries


def _lens_lines(lens: Lens) -> list[str]:
    matrix = [round(term, 3) for term in (lens.fx, 0, lens.cx, 0, lens.fy, lens.cy, 0, 0, 1)]
    terms = [round(term, 4) for term in lens.distortion]
    return [
        f"image_width: {lens.width}",
        f"image_height: {lens.height}",
        f"camera_matrix: {{rows: 3, cols: 3, data: {matrix}}}",
        "distortion_model: plumb_bob",
        f"distortion_coefficients: {{rows: 1, cols: 5, data: {terms}}}",
    ]


def _write(path: Path, lines: list[str]) -> str:
    text = "\n".join([*lines, ""])
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
    return text
