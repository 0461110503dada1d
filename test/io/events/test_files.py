import json

import numpy as np
import pytest
from event_recordings import CLOUD, PACKET, SIZE, Messages, encoded, rows, scattered
from recordings import BagMaker
from rosbags import rosbag1, rosbag2

from ros2_vistars.cli.main import main
from ros2_vistars.config import Config
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.spikes import joined, part
from ros2_vistars.io.events.aedat_file import check_whole
from ros2_vistars.io.recording import open_recording
from ros2_vistars.io.summary import summarise

SPIKES = scattered(400)
PUBLIC = {
    "bag_evt3": (640, 480, 343474, 125183, 116731888, 80879209, 2.078178),
    "bag_libcaer": (640, 480, 334331, 181908, 111651612, 82801007, 1.999986),
    "bag_libcaer_cmp": (346, 260, 571266, 211043, 118469679, 78763572, 0.999996),
    "bag_mono": (640, 480, 100, 50, 34450, 26450, 0.000099),
    "gen3_evt2.raw": (640, 480, 521252, 185861, 128979953, 216346680, 0.095871),
    "dvxplorer.aedat4": (320, 240, 111954, 55023, 18342405, 15105898, 0.589917),
    "boxes_rotation": (240, 180, 30000, 13540, 3945726, 2879457, 0.013279),
    "shapes_rotation": (240, 180, 20000, 8560, 2415079, 2219157, 0.098595),
    "slider": (240, 180, 50000, 21147, 5741863, 5095686, 0.170345),
}


def read(path, topic=None, **events):
    config = Config().updated({f"events.{key}": value for key, value in events.items()})
    with open_recording(path, config, topic) as recording:
        return rows(joined([sensed.frame.spikes for sensed in recording]))


def text(line, heading="", end="\n"):
    lines = (
        line.format(s=t / 1e6, us=t, x=x, y=y, p=p, sign=2 * p - 1, b=bool(p))
        for t, x, y, p in rows(SPIKES)
    )
    return heading + end.join(lines) + end


@pytest.mark.parametrize("name", PUBLIC)
def test_public_recordings_have_their_checksums(name, data, capsys):
    assert main(["info", str(data / "events" / name), "--json"]) == 0
    info = json.loads(capsys.readouterr().out)
    keys = ("width", "height", "events", "on_events", "sum_x", "sum_y", "duration_s")
    assert tuple(map(info.get, keys)) == PUBLIC[name]


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (text("{s:.9f} {x} {y} {p}"), "ascii"),
        (text("{s:.6f} {x} {y} {p}").rstrip(), "ascii"),
        (text("{s:.6f},{x},{y},{sign}", "t,x,y,p\r\n", "\r\n") + "\r\n", "utf-8-sig"),
        (text("{s:.6f}\t{x}\t{y}\t{sign}", end="\r\n"), "utf-16"),
        (text("{s:.18e} {x:.18e} {y:.18e} {p:.18e}", "# saved by numpy\n"), "ascii"),
        (text("{s:.6f};{x};{y};{p}").replace(".", ","), "ascii"),
        (text('"{x}", "{y}", "{b}", "{us}"', '"X","Y","Polarity","Timestamp [µs]"\n'), "utf-8"),
        (text("{s:.6f} {x} {y} {p}", "346 260\n", "\r"), "ascii"),
        (text("{s:.6f} {x} {y} {p} 7"), "ascii"),
        (text("{s:.6f},{x},{y},{p},left camera,", "Run 3 of 5\n") + ",,,,,\n", "ascii"),
        (text("7,{x},{y},{us},{p}", ",x,y,t (us),p\n"), "ascii"),
        (text("cam0 {s:.6f} {x} {y} {p}", "camera t x y p\n"), "ascii"),
        (text("{x} {y} {p} {s:.6f}", "# columns: x y p t\n"), "ascii"),
        (text("{s:.6f} {x} {y} {p}").replace(".", ","), "ascii"),
        (text("{s:.6f} {x} {y} {p}") + "0.3 1" + "\0" * 9000, "ascii"),
    ],
    ids=range(15),
)
def test_text_reads_the_same_however_it_was_saved(content, encoding, tmp_path):
    (tmp_path / "e.txt").write_bytes(content.encode(encoding))
    assert read(tmp_path / "e.txt") == rows(SPIKES)


@pytest.mark.parametrize(
    ("line", "question", "answer"),
    [
        ("{us} {x} {y} {p}", "events.time_unit", {"time_unit": "us"}),
        ("{x} {y} {p} {s:.6f}", "events.columns", {"columns": "x y p t"}),
        ("{x} {y} {s:.6f} {p}", "events.columns", {"columns": "x,y,t,p"}),
    ],
)
def test_what_is_unclear_is_asked_for(line, question, answer, tmp_path):
    (tmp_path / "e.csv").write_text(text(line))
    with pytest.raises(RecordingError, match=question):
        read(tmp_path / "e.csv")
    assert read(tmp_path / "e.csv", **answer) == rows(SPIKES)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"0.000001 1 2 1\n0.000002 1 oops 1\n", "line 2 is '0.000002 1 oops 1'"),
        ("a.txt", b"0.000001 1 2 1\n1e999 1 2 1\n", "not finite"),
        ("a.csv", b"t,x,y,p\n0.000001,1,2\n0.000002,1,2,1\n", "line 2 is '0.000001,1,2'"),
        ("a.csv", b"O.OO1,1,2,1\n0.000002,1,2,1\n", "line 1 is 'O.OO1"),
        ("a.csv", b"0.000001,1,2,1,5\n0.000002,,2,1,5\n", "line 2 is"),
        ("a.csv", b"0.000001,1,2,1\n#REF!,1,2,1\n", "line 2 is"),
        ("a.txt", b"", "no events"),
        ("a.txt", b"x" * 10_000, "not lines of text"),
        ("a.raw", b"% evt 4.0\n\0\0\0\0", "encoding is 'evt4'"),
        ("a.raw", b"\0" * 100, "names no encoding"),
        ("a.raw", b"% evt 3.0\n", "no events"),
        ("a.raw", b"% evt 3.0\n% geometry 99999x2\n", "99999x2"),
        ("a.aedat4", b"#!AER-DAT2.0\r\n", "not an AEDAT 4"),
    ],
    ids=range(13),
)
def test_a_bad_file_gets_one_line(name, content, cause, tmp_path, capsys):
    (tmp_path / name).write_bytes(content)
    assert main(["replay", str(tmp_path / name), "--out", str(tmp_path / "out")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and name in line


def test_a_cut_file_is_read_as_far_as_it_goes_and_says_so(tmp_path, caplog):
    (tmp_path / "a.raw").write_bytes(
        b"% format EVT3;height=260;width=346\n% end\n" + encoded("evt3", SPIKES)[:-1]
    )
    (tmp_path / "a.txt").write_text(text("{s:.6f} {x} {y} {p}")[:-4])
    for name in ("a.raw", "a.txt"):
        caplog.clear()
        assert read(tmp_path / name) == rows(SPIKES)[:-1]
        assert caplog.text.count("is cut off") == 1


@pytest.mark.parametrize("compression", ["NONE", "LZ4", "ZSTD_HIGH"])
def test_aedat4_as_dv_processing_writes_it(tmp_path, compression):
    dv = pytest.importorskip("dv_processing")
    writing = dv.io.MonoCameraWriter
    settings = writing.DAVISConfig("camera", SIZE, getattr(dv.CompressionType, compression))
    writer, store = writing(str(tmp_path / "a.aedat4"), settings), dv.EventStore()
    for t_us, x, y, on in rows(SPIKES):
        store.push_back(t_us, x, y, bool(on))
    writer.writeEventPacket(store.toPacket())
    writer.writeFrame(dv.Frame(6000, np.zeros(SIZE[::-1], np.uint8)))
    del writer
    check_whole(tmp_path / "a.aedat4")
    assert read(tmp_path / "a.aedat4") == rows(SPIKES)
    assert summarise(tmp_path / "a.aedat4").frames == 1


def test_a_damaged_aedat4_file_is_read_as_far_as_it_goes(data, tmp_path, caplog):
    whole, file = (data / "events/dvxplorer.aedat4").read_bytes(), tmp_path / "a.aedat4"
    file.write_bytes(whole[: len(whole) // 2])
    assert 50_000 < summarise(file).events < 60_000 and "cut off" in caplog.text
    damaged = data / "cases/damaged_middle.aedat4"
    assert 108_000 < summarise(damaged).events < 111_954 and "left out 1 packet" in caplog.text
    for unfit in (file, damaged):
        with pytest.raises(RecordingError, match="damaged"):
            check_whole(unfit)
    rng = np.random.default_rng(0)
    for at in (20, 40, 500, *rng.integers(2400, 200_000, 20)):
        file.write_bytes(whole[:at] + rng.bytes(40) + whole[at + 40 : 200_000])
        try:
            assert summarise(file).duration_s < 0.6
        except RecordingError as error:
            assert at <= 500 and "header" in str(error)


def test_evt21_in_both_orders(data, tmp_path):
    summary = summarise(data / "cases/evt21.raw")
    assert (summary.events, summary.width, summary.height) == (2000, 320, 320)
    words = np.array([0, 8 << 28 | 2, 0x80000005, 1 << 28 | 3 << 22 | 64 << 11 | 7], "<u4")
    for header, content in (("", words), (";endianness=legacy", words[[1, 0, 3, 2]])):
        text = f"% format EVT21;height=320;width=320{header}\n% end\n"
        (tmp_path / "a.raw").write_bytes(text.encode() + content.tobytes())
        assert read(tmp_path / "a.raw") == [(131, x, 7, 1) for x in (64, 66, 95)]


def test_strays_are_dropped_and_counted(tmp_path, capsys):
    strays = "0.300001 -1 5 1\n0.300002 70000 5 1\n0.300003 5 260 0\n0.300004 nan 5 0\n"
    (tmp_path / "events.txt").write_text(text("{s:.6f} {x} {y} {p}") + strays)
    summary = summarise(tmp_path)
    assert (summary.width, summary.height, summary.outside_events) == (*SIZE, 4)
    assert main(["replay", str(tmp_path), "--out", str(tmp_path / "out"), "--maps"]) == 0
    assert "events: 404, outside: 4" in capsys.readouterr().out
    ends_s = np.genfromtxt(tmp_path / "out/steps.csv", delimiter=",", names=True)["t_s"]
    assert ends_s.tolist() == [0.05, 0.1, 0.15, 0.2, 0.25, round(summary.duration_s, 6)]


def write_bag(path, ros1, messages):
    make = Messages(ros1)
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=8) as writer:
        connections = {}
        for index, (topic, msgtype, data) in enumerate(messages):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, msgtype, typestore=make.store)
            writer.write(connections[topic], 10**9 + index, data)
    return path


@pytest.mark.parametrize("ros1", [False, True])
def test_bags_of_each_type_hold_the_same_events(ros1, tmp_path):
    make, messages = Messages(ros1), []
    for seq in range(8):
        some = part(SPIKES, slice(50 * seq, 50 * seq + 50))
        first, last = some.t_us[[0, -1]].tolist()
        messages += [
            ("/packets", PACKET, make.packet(last + 10**9, "evt3", encoded("evt3", some), seq)),
            ("/arrays", "dvs_msgs/msg/EventArray", make.array(last, some)),
            ("/cloud", CLOUD, make.cloud(first, some)),
            ("/lidar", CLOUD, make.cloud(first, some, names="xyzi")),
        ]
    bag = write_bag(tmp_path / ("a.bag" if ros1 else "a"), ros1, messages)
    for topic in ("packets", "arrays", "cloud"):
        assert read(bag, topic) == rows(SPIKES)
    with pytest.raises(RecordingError, match=r"one of /arrays, /cloud, /packets$"):
        read(bag)


def test_a_bag_with_frames_too_replays_those_and_counts_both(tmp_path):
    maker = BagMaker()
    maker.image(1.0, np.zeros((120, 160), np.uint8))
    maker.write(tmp_path / "frames")
    events = [("/events", CLOUD, Messages().cloud(0, SPIKES))]
    (next(write_bag(tmp_path / "e", False, events).glob("*.db3"))).rename(tmp_path / "frames/e.db3")
    summary = summarise(tmp_path / "frames")
    assert (summary.frames, summary.events, summary.uses) == (
        1,
        400,
        {"camera": "/camera/image_raw"},
    )
    assert read(tmp_path / "frames", "events") == rows(SPIKES)
