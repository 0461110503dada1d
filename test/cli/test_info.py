import json

import pytest
from recordings import BagMaker, approach, write_folder, write_video

from ros2_vistars.cli.main import main

MAKERS = {
    "bag": lambda folder, frames: [BagMaker().drive(frames).write(folder / "a")],
    "video": lambda folder, frames: [write_video(folder / "a.avi", frames, 10)],
    "pictures": lambda folder, frames: [write_folder(folder, frames), "--fps", 10],
}


@pytest.mark.parametrize("kind", MAKERS)
def test_json(tmp_path, kind, capsys):
    assert main(["info", *map(str, MAKERS[kind](tmp_path, approach(6))), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    names = ("frames", "events", "on_events", "duration_s", "width", "height")
    assert [found[name] for name in names] == [6, 0, 0, 0.5, 160, 120]


@pytest.mark.parametrize(
    ("bag", "listed"),
    [
        ("bags/turtlebot3_no_camera", ["543 /odom", "3688 /imu", "no camera"]),
        ("bags/turtlebot3_no_camera/walker_bag_0.db3", ["543 /odom"]),
        ("bags/zstd_file_mcap", ["6 /rosout"]),
        ("bags/zstd_file_sqlite3", ["6 /rosout"]),
        ("events/bag_libcaer_cmp", ["100 /event_camera/events"]),  # an empty storage identifier
    ],
)
def test_real_bags_with_no_camera_are_listed(data, bag, listed, capsys):
    assert main(["info", str(data / bag)]) == 0
    out, err = capsys.readouterr()
    assert all(text in " ".join(out.split()) for text in listed) and not err
