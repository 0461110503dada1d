from pathlib import Path

import pytest

from ros2_vistars.core.errors import OutputError
from ros2_vistars.io.output import replacing, results_folder


def test_each_default_folder_is_new(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [results_folder(None, "drive", ["a"]) for _ in range(3)]
    assert folders == [Path("results", name) for name in ("drive", "drive-2", "drive-3")]


def test_only_earlier_results_stand_in_the_way(tmp_path):
    (tmp_path / "notes.txt").touch()
    assert results_folder(tmp_path, "", ["steps.csv"]) == tmp_path
    (tmp_path / "steps.csv").touch()
    with pytest.raises(OutputError, match="--force"):
        results_folder(tmp_path, "", ["steps.csv"])
    assert results_folder(tmp_path, "", ["steps.csv"], force=True) == tmp_path
    with pytest.raises(OutputError, match="a file is in its folder's place"):
        results_folder(tmp_path / "notes.txt", "", ["steps.csv"])


def test_a_failed_write_loses_nothing(tmp_path):
    path = tmp_path / "steps.csv"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
