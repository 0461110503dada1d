"""The report's one HTML file: a template with its style, script and data folded in."""

import base64
import html
import json
import math
from collections.abc import Iterable
from importlib import resources
from string import Template
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ros2_vistars.core.arrays import Bytes
from ros2_vistars.core.route import Burst
from ros2_vistars.viz import palette
from ros2_vistars.viz.history import History, Moment, Sample
from ros2_vistars.viz.plan import Plan
from ros2_vistars.viz.snapshot import caption

_SCRIPTS = ("drawing.js", "panels.js", "plots.js", "raster.js", "player.js")
_COLOURS = {
    name.lower(): value
    for name, value in vars(palette).items()
    if name.isupper() and isinstance(value, str)
}
_PLOTTED = Sample._fields[: Sample._fields.index("pose")]
_JPEG_QUALITY = 70  # about 10 kB a frame
_MAX_BEARINGS = 180  # of the steering field: one for every two degrees


def render_page(title: str, verdict: str, ok: bool, facts: dict[str, str], data: Any) -> str:
    """Return the page. Every text that is given stays text."""
    rows = (f"<div><dt>{_text(k)}</dt><dd>{_text(v)}</dd></div>" for k, v in facts.items())
    colours = "".join(f"--{name}:{value};" for name, value in _COLOURS.items())
    return Template(_asset("report.html")).substitute(
        title=_text(title),
        verdict=_text(verdict),
        outcome="good" if ok else "bad",
        facts="".join(rows),
        style=f":root{{{colours}}}\n{_asset('report.css')}",
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        script="\n".join(map(_asset, _SCRIPTS)),
    )


def page_data(history: History, plan: Plan) -> dict[str, Any]:
    """Return what the page's script draws."""
    samples, moments = history.samples(), history.moments()
    terms = list(dict.fromkeys(name for m in moments for name in m.snapshot.steering.terms))
    top_speed_m_s = max((s.linear_m_s for s in samples if s.linear_m_s > 0), default=0.0)
    return {
        "steps": history.steps,
        "steered": history.has_odometry,
        "onRoute": history.route is not None,
        "series": _series(samples),
        "terms": palette.term_colours(terms),
        "moments": [_moment(moment, top_speed_m_s) for moment in moments],
        "plan": _plan(plan) if history.has_odometry and len(plan.path) else None,
        "closest": _closest(history, moments),
        "bursts": _raster(history.bursts.items),
    }


def _series(samples: list[Sample]) -> dict[str, list[Any]]:
    return {
        **{name: _numbers(getattr(sample, name) for sample in samples) for name in _PLOTTED},
        "clear": [int(sample.ttc_s == math.inf) for sample in samples],
        "state": [sample.state.value for sample in samples],
    }


def _closest(history: History, moments: list[Moment]) -> dict[str, Any] | None:
    if (closest := history.closest_pass) is None:
        return None
    measured = "true clearance" if closest.is_true else "from the axle, as remembered"
    return {
        "index": [moment.sample.frame for moment in moments].index(closest.frame),
        "words": f"Go to the closest pass: {closest.distance_m:.2f} m ({measured})",
    }


def _raster(bursts: list[tuple[float, Burst]]) -> list[dict[str, Any]]:
    """Return each burst's time, and which cell of each cluster fired when."""
    return [
        {"t": round(t_s, 4), "kinds": _encoded(burst.kinds), "steps": _encoded(burst.steps)}
        for t_s, burst in bursts
    ]


def _encoded(cells: Bytes) -> str:
    return base64.b64encode(cells.tobytes()).decode()


def _plan(plan: Plan) -> dict[str, Any]:
    return {
        "path": plan.path.round(3).tolist(),
        "outlines": [np.round(outline, 3).tolist() for outline in plan.outlines],
        "taught": plan.taught_m.round(3).tolist(),
        "goal": plan.goal_m and _numbers(plan.goal_m),
        "bounds": plan.bounds_m().tolist(),
    }


def _moment(moment: Moment, top_speed_m_s: float) -> dict[str, Any]:
    shot, pose = moment.snapshot, moment.sample.pose
    steering = shot.steering
    every = math.ceil(len(steering.bearing_rad) / _MAX_BEARINGS) or 1
    _, jpeg = cv2.imencode(".jpg", shot.image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return {
        "t": round(moment.sample.t_s, 4),
        "frame": moment.sample.frame,
        "why": moment.reasons.sentences(top_speed_m_s),
        "numbers": {name: values[0] for name, values in _series([moment.sample]).items()},
        "status": str(shot.status),
        "jpeg": base64.b64encode(jpeg.tobytes()).decode(),
        "aspect": shot.image.shape[1] / shot.image.shape[0],
        "arrows": _packed(shot.arrows, 1e-4),
        "gain": round(shot.gain, 1),
        "columns": shot.labels.shape[1],
        "labels": _encoded(shot.labels),
        "expansion": _packed(shot.expansion, 1e-3),
        "heading": shot.heading and _numbers(shot.heading),
        "objects": [
            {"box": _numbers(box), "caption": caption(seen), "moving": bool(seen.moving)}
            for seen, box in shot.objects
        ],
        "halfFov": round(shot.half_fov_rad, 3),
        "bearings": _packed(steering.bearing_rad[::every], 1e-3),
        "terms": {name: _packed(term[::every]) for name, term in steering.terms.items()},
        "chosen": _numbers([steering.chosen_rad])[0],
        "pose": _numbers(pose) if math.isfinite(sum(pose)) else None,
        "obstacles": _packed(moment.obstacles_m - pose[:2]),
        "movers": _packed(moment.movers_m - pose[:2]),
        "planned": _packed(moment.planned_m - pose[:2]),
        "aim": _packed(moment.aim_m - pose[:2]),
    }


def _packed(values: ArrayLike, unit: float | None = None) -> tuple[float, str]:
    """Return a unit, and the values as 16-bit counts of it, of which the lowest means unknown."""
    array = np.asarray(values, np.float64)
    unit = unit or float(np.abs(array[np.isfinite(array)]).max(initial=1e-3)) / 32767
    counts = np.nan_to_num(np.clip(array / unit, -32767, 32767), nan=-32768).round().astype("<i2")
    return unit, base64.b64encode(counts.tobytes()).decode()


def _numbers(values: Iterable[float]) -> list[float | None]:
    return [round(float(value), 4) if math.isfinite(value) else None for value in values]


def _text(words: object) -> str:
    return html.escape(str(words))


def _asset(name: str) -> str:
    return resources.files("ros2_vistars.viz").joinpath(name).read_text(encoding="utf-8")
