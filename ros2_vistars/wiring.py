"""How stages are wired together, and how a user's own take their places or join them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol, cast

from ros2_vistars.config import Config
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.plugins import construct, load_class
from ros2_vistars.stages.published.settings import PUBLISHED_DEFAULTS

_FROM_OUTSIDE = ("sensed", "order")


class Stage(Protocol):
    """Records in, one record out, at every step."""

    @property
    def step(self) -> Callable[..., Any]:
        """The stage's one method."""


class Wire(NamedTuple):
    """One stage. Its `step` is called with the records in `takes`, then those in `takes_late`."""

    name: str
    build: Callable[[Config], Stage]
    takes: tuple[str, ...]
    gives: str
    takes_late: tuple[str, ...] = ()  # from the step before; None at first


class _PublishedDefaults:
    """Stands in for a `Config`. A setting that the user has changed still holds."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def __getattr__(self, name: str) -> Any:
        section, defaults = getattr(self._config, name), PUBLISHED_DEFAULTS.get(name, {})
        unset = (key for key, spec in section.specs() if getattr(section, key) == spec.default)
        return replace(section, **{key: defaults[key] for key in unset if key in defaults})


def as_published(wiring: Sequence[Wire], replacements: Sequence[Wire]) -> tuple[Wire, ...]:
    """Return the published profile's wiring."""

    def build(wire: Wire, config: Config) -> Stage:
        return wire.build(cast(Config, _PublishedDefaults(config)))

    by_name = {wire.name: wire for wire in (*wiring, *replacements)}
    return tuple(wire._replace(build=partial(build, wire)) for wire in by_name.values())


def with_plugins(wiring: Sequence[Wire], config: Config) -> tuple[Wire, ...]:
    """Return the wiring as the `stages.*` settings change it."""
    wires = [_replaced(wire, getattr(config.stages, wire.name, "")) for wire in wiring]
    for path in config.stages.extra_paths:
        kind = load_class(path, "stages.extra", "step", "takes", "gives")
        extra = _wire_of(kind, Wire(kind.__name__.lower(), kind, (), kind.gives))
        # It runs as early as it can, so that later stages get a record that it has changed.
        needs = {*extra.takes, extra.gives}
        place = max((i + 1 for i, wire in enumerate(wires) if wire.gives in needs), default=0)
        wires.insert(place, extra)
    _check(wires)
    return tuple(wires)


def _replaced(wire: Wire, path: str) -> Wire:
    return _wire_of(load_class(path, f"stages.{wire.name}", "step"), wire) if path else wire


def _wire_of(kind: Any, usual: Wire) -> Wire:
    """A class may name the records that it takes, in place of the usual ones."""
    wire = usual._replace(build=partial(construct, kind))
    if hasattr(kind, "takes"):
        late = _names(getattr(kind, "takes_late", ()))
        return wire._replace(takes=_names(kind.takes), takes_late=late)
    return wire


def _names(given: str | Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _check(wires: Sequence[Wire]) -> None:
    ready, every = list(_FROM_OUTSIDE), {*_FROM_OUTSIDE, *(wire.gives for wire in wires)}
    for wire in wires:
        for name in (*(set(wire.takes) - set(ready)), *(set(wire.takes_late) - every)):
            raise SettingError(
                f"the stage {wire.name} takes {name!r}, which no earlier stage gives: "
                f"use any of {', '.join(dict.fromkeys(ready))}"
            )
        ready.append(wire.gives)
