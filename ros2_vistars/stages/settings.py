"""The `stages.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.settings import Settings, setting


def _replacement(gives: str) -> str:
    return setting("", f"Your class in place of this stage. It gives `{gives}`.")


@dataclass(frozen=True)
class StagesSettings(Settings):
    """Stages of your own, each as `module:Class`: see [Plug-ins](plugins.md)."""

    ingest: str = _replacement("view")
    flow: str = _replacement("flow")
    heading: str = _replacement("motion")
    looming: str = _replacement("looming")
    segmentation: str = _replacement("segments")
    memory: str = _replacement("surroundings")
    route: str = _replacement("cue")
    recognition: str = _replacement("sighting")
    mission: str = _replacement("intent")
    steering: str = _replacement("steering")
    extra: str = setting("", "Further stages, separated by commas.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, _ in self.specs():
            given = getattr(self, name)
            if given and not all(":" in path for path in given.replace(",", " ").split()):
                raise SettingError(f"stages.{name} is {given!r}: give your class as module:Class")

    @property
    def extra_paths(self) -> list[str]:
        """The further stages, one by one."""
        return self.extra.replace(",", " ").split()
