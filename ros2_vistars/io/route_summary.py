"""What `vistars info` says of a route file."""

from pathlib import Path
from typing import Any

from ros2_vistars.core.route import Route
from ros2_vistars.io.route_file import VERSION, read_route
from ros2_vistars.stages.route.survey import alike_stretches, bland_stretches

_MOST_LISTED = 12


def summarise_route(path: Path) -> dict[str, Any]:
    """Return the facts. Stretches are in metres, or in frames if there was no odometry."""
    route = read_route(path)
    lens = route.camera.lens
    return {
        "kind": "route",
        "version": VERSION,
        "frames": len(route.poses),
        "events": 0,
        "on_events": 0,
        "duration_s": round(route.duration_s, 6),
        "width": lens.width,
        "height": lens.height,
        "camera_height_m": route.camera.mount.height_m,
        "unit": "frames" if route.by_frames else "m",
        "length_m": round(route.length_m, 3),
        "compartments": len(route.poses),
        "file_bytes": path.stat().st_size,
        "memory_bytes": route.memory_bytes,
        "bland": [_span(route, *stretch) for stretch in bland_stretches(route)],
        "alike": [
            {**_span(route, *stretch), "like": _place(route, twin)}
            for stretch, twin in alike_stretches(route)
        ],
    }


def route_rows(facts: dict[str, Any]) -> dict[str, str]:
    """Return those facts in words."""
    unit, length = facts["unit"], f"{facts['length_m']:.2f} m"
    if unit == "frames":
        length = f"{facts['frames']} frames, with no odometry; about {length} by the floor's flow"
    bland = [f"{each['from']:g} to {each['to']:g} {unit}" for each in facts["bland"]]
    alike = [f"{e['from']:g} to {e['to']:g} {unit}, like {e['like']:g}" for e in facts["alike"]]
    return {
        "kind": f"route, version {facts['version']}",
        "length": length,
        "compartments": str(facts["compartments"]),
        "camera": f"{facts['width']}x{facts['height']}, {facts['camera_height_m']:.2f} m high",
        "file size": f"{facts['file_bytes'] / 1e3:.1f} kB",
        "memory used": f"{facts['memory_bytes'] / 1e3:.1f} kB",
        "bland": _listed(bland),
        "look alike": _listed(alike),
    }


def _place(route: Route, compartment: int) -> float:
    return compartment if route.by_frames else round(float(route.along_m[compartment]), 1)


def _span(route: Route, first: int, last: int) -> dict[str, float]:
    return {"from": _place(route, first), "to": _place(route, last)}


def _listed(stretches: list[str]) -> str:
    more = [f"and {len(stretches) - _MOST_LISTED} more"] * (len(stretches) > _MOST_LISTED)
    return "; ".join([*stretches[:_MOST_LISTED], *more]) or "nowhere"
