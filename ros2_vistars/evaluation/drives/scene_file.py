"""A user's own scene, from a YAML file. docs/simulators.md gives the format."""

import difflib
import math
from dataclasses import replace
from pathlib import Path

from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.pose import Pose
from ros2_vistars.io.yaml_file import Entry, by_name, read_entries
from ros2_vistars.sim import furniture
from ros2_vistars.sim.render.textures import PATTERNS
from ros2_vistars.sim.scene import LUMA, Light, Material, Point, Scene, Solid, patch, wall

_KINDS = ("room", "wall", "box", "cylinder", "rug", "drop", "person")
_PLACE_M = (-100.0, 100.0)  # limits, beyond which a number is probably in other units
_SIZE_M = (0.001, 100.0)  # likewise
_MOST_THINGS = 500  # bounds the time to render a frame


def read_scene(path: Path) -> Scene:
    """Return the scene in a file. Every name in it must be known, and every value in range."""
    groups: dict[str, dict[str, Entry]] = {"": {}, "floor": {}, "light": {}}
    for name, entry in by_name(read_entries(path), path).items():
        group, _, key = name.rpartition(".")
        if group.partition(".")[0] not in ("", "floor", "light", "things"):
            group, key = "", name.partition(".")[0]
        groups.setdefault(group, {})[key] = entry
    sections = {name: _Section(path, name, entries) for name, entries in groups.items()}
    top, floor, light, *things = sections.values()
    if not 0 < len(things) <= _MOST_THINGS or "things" in sections:
        raise SettingError(
            f"{path} must list 1 to {_MOST_THINGS} `things:`, each under a name of its own, "
            "as in `bin: {kind: cylinder, at: [1, 0], diameter_m: 0.3}`"
        )
    scene = Scene(
        (),
        floor.material("grain", 0.3),
        top.point("goal") if top.has("goal") else None,
        Pose(*top.numbers("start", (2, 3), _PLACE_M, (0.0, 0.0))),
        light=Light(
            level=light.number("level", (0.01, 2.0), 1.0),
            shadows=light.word("shadows", ("true", "false"), "false") == "true",
        ),
        name=path.name,
    )
    for thing in things:
        scene = _with_thing(scene, thing)
    for section in sections.values():
        section.refuse_unknown()
    return scene


def _with_thing(scene: Scene, thing: "_Section") -> Scene:
    kind, material = thing.word("kind", _KINDS), thing.material("plain", 0.5)
    if kind == "person":
        speed_m_s = thing.number("speed_m_s", (0.01, 3.0), 1.0)
        ends_m = thing.point("from"), thing.point("to")
        return replace(
            scene, movers=scene.movers + furniture.person(*ends_m, speed_m_s, material, material)
        )
    if kind == "rug":
        return replace(scene, rugs=(_footprint(thing, kind, material), *scene.rugs))
    if kind == "drop":
        hole, steps = _footprint(thing, kind, scene.floor), thing.number("steps", (1, 30), 1)
        solids = furniture.drop(hole, thing.number("depth_m", _SIZE_M), round(steps), material)
        scene = replace(scene, holes=(*scene.holes, hole))
    elif kind in ("room", "wall"):
        (x0, y0), (x1, y1) = ends_m = thing.point("from"), thing.point("to")
        corners = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
        sides = [ends_m] if kind == "wall" else [(corners[i - 1], corners[i]) for i in range(4)]
        height_m = thing.number("height_m", _SIZE_M, 2.0)
        solids = [
            replace(wall(*side, height_m, material), casts_shadow=kind == "wall") for side in sides
        ]
    else:
        gap_m, height_m = (
            thing.number("gap_m", (0, 10), 0.0),
            thing.number("height_m", _SIZE_M, 0.4),
        )
        solids = [
            replace(_footprint(thing, kind, material), bottom_m=gap_m, top_m=gap_m + height_m)
        ]
    return replace(scene, solids=(*scene.solids, *solids))


def _footprint(thing: "_Section", kind: str, material: Material) -> Solid:
    pose = Pose(*thing.point("at"), thing.number("yaw_rad", (-math.tau, math.tau), 0.0))
    if kind == "cylinder":
        diameter_m = thing.number("diameter_m", _SIZE_M)
        return replace(patch(pose, diameter_m, diameter_m, material), round=True)
    length_m, width_m = thing.numbers("size_m", (2,), _SIZE_M)
    return patch(pose, length_m, width_m, material)


class _Section:
    """The values under one name. It notes what was asked for, so that the rest can be refused."""

    def __init__(self, path: Path, name: str, entries: dict[str, Entry]) -> None:
        self._path, self._name, self._entries = path, name, entries
        self._known = [] if name else ["floor", "light", "things"]

    def has(self, key: str) -> bool:
        self._known.append(key)
        return key in self._entries

    def word(self, key: str, choices: tuple[str, ...], default: str = "") -> str:
        if not self.has(key) and default:
            return default
        if (word := str(self._entry(key).value).lower()) not in choices:
            raise self._wrong(key, f"use one of {', '.join(choices)}")
        return word

    def numbers(
        self,
        key: str,
        counts: tuple[int, ...],
        limits: tuple[float, float],
        default: tuple[float, ...] = (),
    ) -> tuple[float, ...]:
        if not self.has(key) and default:
            return default
        value = self._entry(key).value
        try:
            found = tuple(map(float, [value] if isinstance(value, str) else value))
        except ValueError:
            found = ()
        if len(found) not in counts or not all(limits[0] <= each <= limits[1] for each in found):
            what = "a number" if counts == (1,) else f"a [list] of {counts[-1]} numbers"
            raise self._wrong(key, f"give {what} from {limits[0]:g} to {limits[1]:g}")
        return found

    def number(self, key: str, limits: tuple[float, float], *default: float) -> float:
        return self.numbers(key, (1,), limits, default)[0]

    def point(self, key: str) -> Point:
        x_m, y_m = self.numbers(key, (2,), _PLACE_M)
        return x_m, y_m

    def material(self, pattern: str, grey: float) -> Material:
        rgb = self.numbers("colour", (3,), (0, 1), (grey,) * 3)
        red, green, blue = (max(channel, 1e-3) for channel in rgb)
        return Material(
            sum(share * channel for share, channel in zip(LUMA, rgb, strict=True)),
            self.word("pattern", ("plain", *PATTERNS), pattern),
            self.number("contrast", (0, 1), 0.5),
            self.number("tile_m", (0.05, 20), 1.5),
            tint=(red, green, blue),
            gloss=self.number("gloss", (0, 1), 0.0),
            glow=self.number("glow", (0, 50), 0.0),
        )

    def refuse_unknown(self) -> None:
        for key in self._entries.keys() - {*self._known} | self._entries.keys() & {
            "floor",
            "light",
        }:
            near = difflib.get_close_matches(key, [k for k in self._known if k != key], 1)
            known = ", ".join(dict.fromkeys(self._known))
            raise SettingError(
                f"{self._path}, line {self._entries[key].line}: `{key}` cannot stand there like "
                f"that: {f'did you mean {near[0]}?' if near else f'the names are {known}'}"
            )

    def _entry(self, key: str) -> Entry:
        if key not in self._entries:
            line = min(entry.line for entry in self._entries.values())
            raise SettingError(f"{self._path}, line {line}: {self._name} has no `{key}`: add it")
        return self._entries[key]

    def _wrong(self, key: str, fix: str) -> SettingError:
        name, value, line = self._entries[key]
        return SettingError(f"{self._path}, line {line}: {name} is {str(value)[:60]}: {fix}")
