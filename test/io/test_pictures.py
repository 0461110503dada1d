import numpy as np
import pytest
from recordings import approach, write_folder

from ros2_vistars.core.errors import VistarsError
from ros2_vistars.io.pictures import read_pictures

(WALL,) = approach(1, size=(1200, 900))
NOISY_BLANK = np.random.default_rng(0).integers(120, 130, (240, 320), np.uint8)


def test_photographs_are_shrunk_and_other_files_ignored(tmp_path):
    write_folder(tmp_path, [np.kron(WALL[:90, :120], np.ones((10, 10), np.uint8))] * 2, "é {}.JPG")
    (tmp_path / "notes.txt").write_text("the red box")
    assert [each.shape for each in read_pictures(str(tmp_path))] == [(360, 480)] * 2


@pytest.mark.parametrize(
    ("second", "words"), [(NOISY_BLANK, "is blank"), (WALL[:32], "small"), (None, "damaged")]
)
def test_one_bad_picture_is_named(tmp_path, second, words):
    write_folder(tmp_path, [WALL[:99, :99], WALL if second is None else second])
    if second is None:
        (tmp_path / "frame1.png").write_bytes(b"not a picture")
    with pytest.raises(VistarsError, match=f"frame1.png.*{words}"):
        read_pictures(str(tmp_path))


def test_a_folder_that_is_unset_missing_or_empty_is_refused(tmp_path):
    for folder, words in (
        ("", "not set"),
        (tmp_path / "no", "not a folder"),
        (tmp_path, "holds 0"),
    ):
        with pytest.raises(VistarsError, match=words):
            read_pictures(str(folder))
