import tarfile

import pytest


@pytest.fixture
def unpacked(data, tmp_path):
    """Unpack one of the published worlds, and return its world file."""

    def unpack(name):
        with tarfile.open(data / "worlds" / f"{name}.tar.xz") as archive:
            archive.extractall(tmp_path, filter="data")
        return next((tmp_path / name / "worlds").iterdir())

    return unpack
