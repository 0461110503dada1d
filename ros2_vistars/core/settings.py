"""Frozen, validated settings. ROS parameters, `--set` and the docs all derive from these."""

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from ros2_vistars.core.errors import SettingError

Value = bool | int | float | str
_Value = TypeVar("_Value", bool, int, float, str)


@dataclass(frozen=True)
class Spec:
    """What one setting means and which values it takes. Its type is its default's."""

    default: Value
    doc: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()

    def parse(self, name: str, given: object) -> Value:
        """Return `given`, or the text of it, as this setting's type."""
        if isinstance(self.default, bool):
            if str(given).lower() not in ("true", "false"):
                raise SettingError(f"{name} is {given!r}: use true or false")
            return str(given).lower() == "true"
        if isinstance(self.default, str):
            if not isinstance(given, str):
                raise SettingError(f"{name} is {given!r}: give it as text, in quotes")
            if self.choices and given not in self.choices:
                raise SettingError(f"{name} is {given!r}: use one of {', '.join(self.choices)}")
            return given
        return self._parse_number(name, given)

    def _parse_number(self, name: str, given: object) -> float:
        low, high = self.limits or (-math.inf, math.inf)
        whole = isinstance(self.default, int)
        try:
            number = float(str(given))
        except ValueError:
            number = math.nan
        if not low <= number <= high or (whole and not number.is_integer()):
            kind = "a whole number" if whole else "a number"
            raise SettingError(f"{name} is {given!r}: use {kind} from {low:g} to {high:g}")
        return int(number) if whole else number


def setting(
    default: _Value,
    doc: str,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> _Value:
    """Declare a field of a `Settings` class."""
    spec = Spec(default, doc, limits, choices)
    field: Any = dataclasses.field(default=default, metadata={"spec": spec})
    return field  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Settings:
    """One section of settings. `FlowSettings` holds those named `flow.*`."""

    def __post_init__(self) -> None:
        section = type(self).__name__.removesuffix("Settings").lower()
        for key, spec in self.specs():
            object.__setattr__(self, key, spec.parse(f"{section}.{key}", getattr(self, key)))

    @classmethod
    def specs(cls) -> Iterator[tuple[str, Spec]]:
        """Yield each key with its description."""
        for field in dataclasses.fields(cls):
            yield field.name, field.metadata["spec"]
