import os

import numpy as np
import pytest
from recordings import CALIBRATION, approach, write_folder, write_video

from ros2_vistars.cli.main import main
from ros2_vistars.config import Config
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.io.recording import open_recording

FRAMES = approach(12)


def read(path, fps=None, **camera):
    config = Config().updated({f"camera.{key}": value for key, value in camera.items()})
    with open_recording(path, config, fps=fps) as recording:
        return [sensed.frame for sensed in recording]


@pytest.mark.parametrize("name", ["frame{}.png", "{}.PGM"])
def test_a_folder_in_natural_order_among_stray_files(tmp_path, name):
    folder = write_folder(tmp_path / "mes vidéos", FRAMES, name)
    write_folder(folder, [FRAMES[0][:50]], "preview.jpg")
    for stray in ("Thumbs.db", "notes.txt", "._frame3.png", "odd.yaml"):
        (folder / stray).write_bytes(b"\0\5\26\7")
    frames = read(folder, fps=4)
    assert np.array_equal([frame.image for frame in frames], FRAMES)
    assert [frame.stamp_s for frame in frames] == [index / 4 for index in range(12)]


@pytest.mark.parametrize(
    "names",
    [
        "0.95 1 1.05 1.1 1.15 2.0 10.5",
        "0.25 0.5 0.75 1.0 1.25",
        "t_0,5 t_0,75 t_1",
        "1305031102.075304 1305031102.175304 1305031103.011",
        "take1.8 take1.9 take1.10 take1.11 take2.1",
    ],
)
def test_pictures_named_by_seconds_are_read_in_order(tmp_path, names):
    for name, frame in zip(names.split(), FRAMES, strict=False):
        write_folder(tmp_path, [frame], f"{name}.png")
    assert np.array_equal([f.image for f in read(tmp_path)], FRAMES[: len(names.split())])


def test_a_damaged_picture_leaves_a_gap(tmp_path, caplog):
    write_folder(tmp_path, FRAMES[:4])
    (tmp_path / "frame1.png").write_bytes(b"")
    assert [frame.stamp_s for frame in read(tmp_path, fps=1)] == [0, 2, 3]
    assert "left out 1 frame" in caplog.text and "frame1.png" in caplog.text


@pytest.mark.parametrize("given", ["set", "set/images"])
def test_a_dataset_brings_its_calibration_unless_a_setting_overrides_it(tmp_path, given, caplog):
    caplog.set_level("INFO", "ros2_vistars")
    write_folder(tmp_path / "set/images", FRAMES[:2])
    (tmp_path / "set/camera.yaml").write_text(CALIBRATION)
    (tmp_path / "own.yaml").write_text(CALIBRATION.replace("140.5", "99"))
    assert read(tmp_path / given, hfov_deg=90)[0].lens is None
    assert read(tmp_path / given, calibration=str(tmp_path / "own.yaml"))[0].lens.fx == 99
    assert "camera.yaml" not in caplog.text
    assert read(tmp_path / given)[0].lens.fx == 140.5
    assert "camera.yaml" in caplog.text


def test_no_calibration_means_the_pi_camera_and_one_warning(tmp_path, caplog):
    frames = read(write_folder(tmp_path / "a/b", FRAMES[:3]))
    assert {frame.lens for frame in frames} == {Lens.ideal(160, 120, 62.2)}
    assert caplog.text.count("62.2") == 1


@pytest.mark.parametrize(("name", "codec"), [("é 1.avi", "MJPG"), ("a.mp4", "mp4v")])
def test_a_video_keeps_its_own_rate_unless_told(tmp_path, name, codec, caplog):
    video = write_video(tmp_path / name, FRAMES, 15, codec)
    frames = read(video)
    assert [frame.stamp_s for frame in frames] == [index / 15 for index in range(12)]
    assert np.abs(frames[-1].image.astype(int) - FRAMES[-1]).mean() < 8
    assert read(video, fps=5)[-1].stamp_s == 11 / 5
    assert "cut off" not in caplog.text


@pytest.mark.parametrize("fps", [None, 30])
def test_a_cut_video_is_read_as_far_as_it_goes(tmp_path, caplog, fps):
    video = write_video(tmp_path / "a.avi", FRAMES, 15)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert 3 <= len(read(video, fps)) < 9
    assert "cut off" in caplog.text


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "MJPG"), ("a.mov", "MJPG"), ("a.mkv", "MJPG")]
)
def test_frames_after_damage_keep_their_times(tmp_path, caplog, name, codec):
    video = write_video(tmp_path / name, approach(40, 20.0), 20, codec)
    whole, content = {round(f.stamp_s, 3): f.image for f in read(video)}, video.read_bytes()
    start, length = len(content) // 2, len(content) // 12
    video.write_bytes(content[:start] + bytes(length) + content[start + length :])
    frames = read(video)
    assert 20 < len(frames) < 40 and frames[-1].stamp_s == pytest.approx(39 / 20)
    assert np.array_equal(frames[-2].image, whole[round(frames[-2].stamp_s, 3)])
    assert f"frames: {len(frames)} of its 40 frames" in caplog.text


def test_a_video_whose_name_is_not_utf8(tmp_path, capfdbinary):
    video = write_video(tmp_path / "a.avi", FRAMES, 15).rename(
        tmp_path / os.fsdecode(b"\xe9%d.avi")
    )
    assert main(["info", str(video)]) == 0
    assert main(["replay", str(video), "--out", str(video.with_suffix(""))]) == 0
    assert b"Replayed 12 frames" in capfdbinary.readouterr().out


@pytest.mark.parametrize(
    ("files", "given", "cause"),
    [
        ({}, "gone", "does not exist"),
        ({}, ".", "holds no bag and no PNG"),
        ({"a.mp4": b""}, "a.mp4", "is empty"),
        ({"a.bag": b""}, "a.bag", "is empty"),
        ({"a.mp4": b"text" * 99}, "a.mp4", "not a video"),
        ({"a.mcap": b"text" * 99}, "a.mcap", "not a ROS bag"),
        ({"a.mcap.zstd": b"\x28\xb5\x2f\xfd\1\2"}, "a.mcap.zstd", "not a ROS bag"),
        ({"a.bag": b"#ROSBAG V2.0\n\x45"}, "a.bag", "cut off"),
        ({"a.txt": b"text"}, "a.txt", "not a recording"),
        ({"1.png": b"text"}, "1.png", "give its folder"),
        ({"1.png": b"text", "2.png": b""}, ".", "1.png.*damaged"),
        ({"left/1.png": b"", "right/1.png": b""}, ".", "left, right"),
    ],
)
def test_bad_recordings_name_their_cause(tmp_path, files, given, cause):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with pytest.raises(RecordingError, match=cause):
        read(tmp_path / given)


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf")])
def test_a_bad_rate_is_refused(tmp_path, fps):
    with pytest.raises(RecordingError, match="--fps"):
        read(write_folder(tmp_path, FRAMES[:2]), fps)
