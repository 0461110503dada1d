import shutil
import sqlite3
import tracemalloc
from contextlib import ExitStack, closing

import numpy as np
import pytest
from recordings import START_S, BagMaker, approach

from ros2_vistars.config import Config
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.io.bags import salvage
from ros2_vistars.io.bags.storage import Bag
from ros2_vistars.io.recording import open_recording

FRAMES = approach(30)
FORMATS = [
    *[("ros1", compression) for compression in (None, "LZ4", "BZ2")],
    *[("mcap", compression) for compression in (None, "STORAGE", "MESSAGE", "FILE")],
    *[("sqlite3", compression) for compression in (None, "MESSAGE", "FILE")],
]


def write(folder, storage, compression=None, frames=FRAMES):
    """Return a bag's one file."""
    maker = BagMaker(storage == "ros1").drive(frames)
    path = maker.write(folder / ("a.bag" if maker.ros1 else "a"), storage, compression)
    return path if maker.ros1 else next(path.glob("a*"))


def read_and_check(path):
    """Return how many frames there are, once they have proved to be the drive's first ones."""
    with open_recording(path, Config()) as recording:
        frames = [sensed.frame for sensed in recording]
    assert np.array_equal([frame.image for frame in frames], FRAMES[: len(frames)])
    assert [round((frame.stamp_s - START_S) * 10) for frame in frames] == [*range(len(frames))]
    return len(frames)


@pytest.mark.parametrize(("storage", "compression"), FORMATS)
def test_every_format_as_a_folder_and_as_a_bare_file(tmp_path, storage, compression, caplog):
    file = write(tmp_path, storage, compression)
    assert read_and_check(file.parent) == 30
    bare = tmp_path / "été #1? 100%41" / file.name
    bare.parent.mkdir()
    assert read_and_check(file.rename(bare)) == 30
    assert not caplog.text


@pytest.mark.parametrize(("storage", "compression"), [f for f in FORMATS if f[1] != "BZ2"])
def test_a_cut_bag_is_read_as_far_as_it_goes(tmp_path, storage, compression, caplog):
    file = write(tmp_path, storage, compression)
    (file.parent / "metadata.yaml").unlink(missing_ok=True)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    assert 10 <= read_and_check(file.parent) < 30
    assert caplog.text.count("as far as it goes") == 1


@pytest.mark.parametrize("storage", ["ros1", "mcap", "sqlite3"])
def test_any_cut_gives_frames_or_a_reason(tmp_path, storage):
    file = write(tmp_path, storage, frames=FRAMES[:3])
    content, counts = file.read_bytes(), []
    for size in np.linspace(1, len(content) - 1, 25).astype(int):
        file.write_bytes(content[:size])
        try:
            counts.append(read_and_check(file))
        except RecordingError:
            counts.append(0)
    assert counts == sorted(counts) and counts[0] == 0 and counts[-1] >= 2


@pytest.mark.parametrize(
    "name",
    [
        "bags/ros1_encodings/compressed.bag",
        "bags/stub_images_mcap/test_bag_mcap.mcap",
        "bags/turtlebot3_no_camera/walker_bag_0.db3",
        "events/bag_libcaer_cmp/test_events_2_0.mcap",
    ],
)
def test_scanning_a_real_bag_finds_what_its_index_does(data, name):
    scan = {".bag": salvage.scan_ros1, ".mcap": salvage.scan_mcap, ".db3": salvage.scan_sqlite}
    with ExitStack() as stack:
        bag = Bag(data / name, stack)
        indexed = sorted(bag.messages(bag.topics))
    assert indexed and sorted(scan[(data / name).suffix](data / name)) == indexed


def test_a_ros1_chunk_that_was_still_open(tmp_path):
    file = write(tmp_path, "ros1")
    content = bytearray(file.read_bytes()[:300_000])
    chunk = content.index(b"compression=none")
    size_at = content.index(b"size=", chunk) + 5
    content[size_at : size_at + 8] = bytes(8)
    active = tmp_path / "b.bag.active"
    active.write_bytes(content)
    assert read_and_check(active) >= 12


def test_messages_left_in_a_write_ahead_log(tmp_path):
    file = write(tmp_path, "sqlite3")
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages").fetchall()
        database.execute("DELETE FROM messages")
        database.execute("PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        flat_battery = shutil.copytree(file.parent, tmp_path / "copy")
    before = {path: path.read_bytes() for path in flat_battery.iterdir()}
    assert read_and_check(flat_battery) == 30
    assert {path: path.read_bytes() for path in flat_battery.iterdir()} == before


def test_a_split_bag_whose_last_file_is_empty(tmp_path, caplog):
    whole, bag = BagMaker().drive(FRAMES[:24]).messages, tmp_path / "bag"
    bag.mkdir()
    for index in range(12):
        part = BagMaker()
        part.messages = whole[12 * index : 12 * index + 12]
        next(part.write(tmp_path / f"p{index}").glob("*.mcap")).rename(bag / f"bag_{index}.mcap")
    (bag / "bag_12.mcap").touch()
    (bag / "metadata.yaml").write_text("\n".join(f"- bag_{n}.mcap" for n in range(14)))
    assert read_and_check(bag) == 24
    assert "bag_12.mcap is empty" in caplog.text and "13 of its 14 files" in caplog.text


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_memory_stays_far_below_the_bags_size(tmp_path, storage):
    file = write(tmp_path, storage, frames=approach(1, size=(640, 480)) * 150)
    with open_recording(file, Config()) as recording:
        tracemalloc.start()
        count = sum(1 for _ in recording)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert count == 150 and peak_bytes < file.stat().st_size / 4
