"""A user's own classes, named as `module:Class`: flow methods, stages and benchmark drivers."""

import pkgutil
import traceback
from typing import Any

from ros2_vistars.core.errors import SettingError

_modules: set[str] = set()  # of every plug-in that this process has been asked for


def load_class(path: str, role: str, *needed: str) -> Any:
    """Return the class at a path, if it has the `needed` attributes. `role` names it in errors."""
    if not path.startswith("ros2_vistars."):
        _modules.add(path.partition(":")[0])
    try:
        found = pkgutil.resolve_name(path)
    except Exception as error:  # a user's module can raise anything
        raise SettingError(
            f"{role} {path!r} cannot be loaded ({error}): check it and PYTHONPATH"
        ) from error
    if missing := [name for name in needed if not hasattr(found, name)]:
        raise SettingError(f"{role} {path!r} has no `{missing[0]}`: give the class one")
    return found


def construct(kind: Any, config: object) -> Any:
    """Return an instance of a stage or a driver. A class with no `__init__` gets no config."""
    return kind() if kind.__init__ is object.__init__ else kind(config)


def raised_by_plugin(error: BaseException | None) -> BaseException | None:
    """Return this error or the one behind it, if it passed through a plug-in's code."""
    while error is not None:
        frames = traceback.walk_tb(error.__traceback__)
        if any(frame.f_globals.get("__name__") in _modules for frame, _ in frames):
            return error
        error = error.__context__
    return None
