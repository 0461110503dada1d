"""Finding the models, meshes and textures that an SDF file names. Nothing is downloaded."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree.ElementTree import Element

_PATH_VARIABLES = ("GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH")


class Resources:
    """Looks where Gazebo would, and in the folders round the world's file."""

    def __init__(self, world: Path) -> None:
        given = [part for name in _PATH_VARIABLES for part in os.getenv(name, "").split(os.pathsep)]
        near = [folder / sub for folder in world.resolve().parents[:3] for sub in ("", "models")]
        self._folders = [*map(Path, filter(None, given)), *near, Path.home() / ".gazebo" / "models"]

    def find(self, uri: str, named_in: Path) -> Path | None:
        """Return the file or folder that a URI in a file stands for, if it is on this machine."""
        scheme, _, name = uri.strip().rpartition("://")
        if scheme.startswith("http"):
            places = self._fuel(uri.strip())
        else:
            places = [folder / name for folder in (named_in.parent, *self._folders)]
        return next((place.resolve() for place in places if os.path.exists(place)), None)

    def resolve(self, element: Element, named_in: Path) -> set[str]:
        """Make every file name inside an element absolute. Remove and return those not found."""
        missing = set()
        for holder in element.iter():
            for child in [c for c in holder if c.tag == "uri" or c.tag.endswith("_map")]:
                if found := self.find(child.text or "?", named_in):
                    child.text = str(found)
                elif holder.tag != "script":  # Gazebo knows its own materials by name
                    missing.add((child.text or "").strip())
                    holder.remove(child)
        return missing

    def _fuel(self, uri: str) -> list[Path]:
        """Return where a download of /VERSION/OWNER/models/NAME[/NUMBER/files/...] would lie."""
        address = urlsplit(uri)
        parts = unquote(address.path).strip("/").split("/")
        if len(parts) < 4:
            return []
        cache = Path(os.getenv("GZ_FUEL_CACHE_PATH") or Path.home() / ".gz" / "fuel")
        cached = cache / address.netloc / "/".join(parts[1:4]).lower()
        versions = sorted(cached.glob("[0-9]*"), key=lambda path: path.name.zfill(9), reverse=True)
        models = [*versions, *(folder / parts[3] for folder in self._folders)]
        return [model.joinpath(*parts[6:]) for model in models]
