"""What `vistars info` says of a route file."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ros2_vistars.core.route import Route
from ros2_vistars.core.route_graph import RouteGraph
from ros2_vistars.io.route_file import stored_version
from ros2_vistars.stages.route.survey import alike_stretches, bland_stretches

_MOST_LISTED = 12  # stretches in one line of the summary


def summarise_route(path: Path, graph: RouteGraph) -> dict[str, Any]:
    """Return the facts. Routes count from 1, and stretches are in their route's `unit`."""
    first, numbered = graph.routes[0], list(enumerate(graph.routes, 1))
    return {
        "kind": "route",
        "version": stored_version(path),
        "frames": graph.compartments,
        "events": 0,
        "on_events": 0,
        "duration_s": round(sum(route.duration_s for route in graph.routes), 6),
        "width": first.camera.lens.width,
        "height": first.camera.lens.height,
        "camera_height_m": first.camera.mount.height_m,
        "unit": "frames" if first.by_frames else "m",
        "length_m": round(graph.length_m, 3),
        "compartments": graph.compartments,
        "file_bytes": path.stat().st_size,
        "memory_bytes": graph.memory_bytes,
        "mushroom": asdict(graph.mushroom),
        "routes": [
            {
                "route": number,
                "length_m": round(route.length_m, 3),
                "unit": "frames" if route.by_frames else "m",
                "outward_compartments": len(route.outward),
                "homeward_compartments": len(route.homeward),
                "joins": sorted({j.there.route + 1 for j in graph.exits[number - 1]} - {number}),
            }
            for number, route in numbered
        ],
        "places": [
            {"name": name, "route": spot.route + 1, "along_m": round(spot.along_m, 2)}
            for name, spot in graph.places
        ],
        "bland": [
            {"route": number, **_span(route, *stretch)}
            for number, route in numbered
            for stretch in bland_stretches(route)
        ],
        "alike": [
            {"route": number, **_span(route, *stretch), "like": _place(route, twin)}
            for number, route in numbered
            for stretch, twin in alike_stretches(route)
        ],
    }


def route_rows(facts: dict[str, Any]) -> dict[str, str]:
    """Return those facts in words."""
    routes, length = facts["routes"], f"{facts['length_m']:.2f} m"
    if facts["unit"] == "frames":
        length = f"{facts['frames']} frames, with no odometry; about {length} by the floor's flow"

    def stretch(each: dict[str, Any]) -> str:
        of = f" of route {each['route']}" if len(routes) > 1 else ""
        return f"{each['from']:g} to {each['to']:g} {routes[each['route'] - 1]['unit']}{of}"

    places = [
        f"{p['name']} ({p['along_m']:.1f} m along route {p['route']})" for p in facts["places"]
    ]
    return {
        "kind": f"route, version {facts['version']}",
        "length": length,
        "compartments": str(facts["compartments"]),
        "camera": f"{facts['width']}x{facts['height']}, {facts['camera_height_m']:.2f} m high",
        "file size": f"{facts['file_bytes'] / 1e3:.1f} kB",
        "memory used": f"{facts['memory_bytes'] / 1e3:.1f} kB",
        **{f"route {route['route']}": _in_words(route) for route in routes},
        "places": "; ".join(places) or "none marked; `home` and `end` are the two ends",
        "bland": _listed(list(map(stretch, facts["bland"]))),
        "look alike": _listed(
            [f"{stretch(each)}, like {each['like']:g}" for each in facts["alike"]]
        ),
    }


def _in_words(route: dict[str, Any]) -> str:
    back = f", {route['homeward_compartments']} on the way back" * bool(
        route["homeward_compartments"]
    )
    joins = f"; joins route {', '.join(map(str, route['joins']))}" * bool(route["joins"])
    return f"{route['length_m']:.2f} m, {route['outward_compartments']} compartments{back}{joins}"


def _place(route: Route, compartment: int) -> float:
    return compartment if route.by_frames else round(float(route.outward.along_m[compartment]), 1)


def _span(route: Route, first: int, last: int) -> dict[str, float]:
    return {"from": _place(route, first), "to": _place(route, last)}


def _listed(stretches: list[str]) -> str:
    more = [f"and {len(stretches) - _MOST_LISTED} more"] * (len(stretches) > _MOST_LISTED)
    return "; ".join([*stretches[:_MOST_LISTED], *more]) or "nowhere"
