import numpy as np
import pytest
from recordings import approach, write_folder

from ros2_vistars.cli.main import main
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.io.flo import read_flo, write_flo

(WALL,) = approach(1, size=(200, 160))


def flow(folder, second, *options):
    write_folder(folder, [WALL[10:131, 10:171], second])
    pair = [str(folder / f"frame{index}.png") for index in (0, 1)]
    return main(["flow", *pair, "--out", str(folder / "new/é.flo"), *options])


def test_a_shift_is_written_at_the_pictures_own_size(tmp_path, capsys):
    moved = WALL[12:133, 7:168]
    assert flow(tmp_path, moved) == 0
    found = read_flo(tmp_path / "new/é.flo")
    assert found.shape == (121, 161, 2)
    assert np.median(found, axis=(0, 1)) == pytest.approx([3, -2], abs=0.1)
    assert flow(tmp_path, moved) == 1 and "--force" in capsys.readouterr().err
    assert flow(tmp_path, moved, "--force") == 0


def test_pictures_of_two_sizes_are_refused(tmp_path, capsys):
    assert flow(tmp_path, WALL) == 1
    assert "161x121" in capsys.readouterr().err and not (tmp_path / "new").exists()


def test_unknown_flow_survives_the_file(tmp_path):
    field = np.array([[[1, 2], [np.nan, np.nan], [-3, 4.5]]], np.float32)
    write_flo(tmp_path / "a.flo", field)
    assert (tmp_path / "a.flo").read_bytes()[:12] == b"PIEH\3\0\0\0\1\0\0\0"
    assert np.array_equal(read_flo(tmp_path / "a.flo"), field, equal_nan=True)
    with pytest.raises(RecordingError, match="missing"):
        read_flo(tmp_path / "b.flo")
