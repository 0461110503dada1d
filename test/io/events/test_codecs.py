import os
import struct
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from event_recordings import CLOUD, PACKET, SIZE, Messages, encoded, rows, scattered
from hypothesis import given, settings
from hypothesis import strategies as st

from ros2_vistars.core.errors import RecordingError
from ros2_vistars.core.spikes import joined
from ros2_vistars.io.events.codecs import Decoder
from ros2_vistars.io.events.messages import MessageDecoder

ENCODINGS = ("evt3", "evt2", "evt21", "libcaer_cmp", "libcaer", "mono")
ARRAY = "dvs_msgs/msg/EventArray"


def words(*values):
    return struct.pack(f"<{len(values)}H", *values)


@pytest.mark.parametrize(
    ("encoding", "wrap_us"),
    [
        ("evt3", 2**24),
        ("evt2", 2**34),
        ("evt21", 2**34),
        ("libcaer", 2**31),
        ("mono", 2**32 // 1000),
        ("libcaer_cmp", 2**20),
    ],
)
def test_time_runs_on_across_a_wrap(encoding, wrap_us):
    spikes = scattered(300, start_us=wrap_us - 100_000)
    assert rows(Decoder(encoding)(encoded(encoding, spikes))) == rows(spikes)


@pytest.mark.parametrize("encoding", ["evt3", "evt2", "evt21"])
def test_state_crosses_pieces_that_are_cut_anywhere(encoding):
    spikes, decoder = scattered(100), Decoder(encoding)
    data = encoded(encoding, spikes)
    pieces = [decoder(data[at : at + 7]) for at in range(0, len(data), 7)]
    assert rows(joined(pieces)) == rows(spikes)


def test_evt3_waits_for_a_time_and_forgives_a_small_slip():
    data = words(0x0005, 0x2001, 0x8020, 0x2002, 0x6007, 0x2003, 0x801F, 0x6001, 0x2804)
    assert rows(Decoder("evt3")(data)) == [(0x20007, 3, 5, 0), (0x1F001, 4, 5, 1)]


def test_libcaer_cmp_vectors_run_along_y():
    data = words(0x1009, 0x2807, 0x4810, 0x5081, 0x5002, 0x4001, 0x5001)
    expected = [(9, 7, 16, 1), (9, 7, 23, 1), (9, 7, 25, 1), (9, 7, 1, 0)]
    assert rows(Decoder("libcaer_cmp")(data)) == expected


def test_evt3_agrees_with_the_evt3_package():
    evt3, rng, values = pytest.importorskip("evt3"), np.random.default_rng(0), []
    for step in range(400):
        x, y, twelve, eight = rng.integers((1200, 720, 4096, 256)).tolist()
        values += [0x8000 | step // 3, 0x6000 | step % 3 * 999, y, 0x2000 | x]
        values += [0x3000 | step % 2 << 11 | x, 0x4000 | twelve, 0x5000 | eight, 0x4000 | eight]
    theirs = evt3.Decoder().feed(words(*values))
    expected = rows((theirs.timestamp, theirs.x, theirs.y, theirs.polarity))
    assert len(expected) > 4000
    assert rows(Decoder("evt3")(words(*values))) == expected


@pytest.mark.parametrize("ros1", [False, True])
@pytest.mark.parametrize("frame", ["", "c", "camera", "event_camera_optical"])
@pytest.mark.parametrize("count", [0, 1, 50])
def test_every_message_type_gives_the_same_events(ros1, frame, count):
    start_us, make = 1_700_000_000_000_000, Messages(ros1)
    spikes = scattered(count, start_us)
    for msgtype, data in (
        (
            PACKET,
            make.packet(start_us, "mono", encoded("mono", spikes, start_us), 0, start_us, frame),
        ),
        (ARRAY, make.array(start_us, spikes, frame)),
        (CLOUD, make.cloud(start_us, spikes, frame)),
        (CLOUD, make.cloud(start_us, spikes, frame, align=True)),
    ):
        packet = MessageDecoder(msgtype, ros1)(data)
        assert rows(packet.spikes) == rows(spikes)
        assert (packet.size, packet.stamp_s) == (None if msgtype == CLOUD else SIZE, 1.7e9)


def test_gaps_in_seq_are_counted_but_a_restart_is_not():
    decoder, make = MessageDecoder(PACKET), Messages()
    lost = [decoder(make.packet(0, "evt3", b"", seq)).lost for seq in (7, 8, 12, 0, 1)]
    assert lost == [0, 0, 3, 0, 0]


def test_what_cannot_be_read_is_named():
    make = Messages()
    with pytest.raises(RecordingError, match=r"encoding is 'evt9'.*libcaer_cmp"):
        MessageDecoder(PACKET)(make.packet(0, "evt9", b""))
    with pytest.raises(RecordingError, match="fields are 'x y z i'"):
        MessageDecoder(CLOUD)(make.cloud(0, scattered(3), names="xyzi"))
    with pytest.raises(RecordingError, match="not a sound"):
        MessageDecoder(ARRAY)(make.array(0, scattered(3))[:-2])


def _samples():
    spikes = scattered(6)
    for ros1 in (False, True):
        make = Messages(ros1)
        yield from ((PACKET, ros1, make.packet(0, e, encoded(e, spikes))) for e in ENCODINGS)
        yield from ((ARRAY, ros1, make.array(0, spikes)), (CLOUD, ros1, make.cloud(0, spikes)))


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(list(_samples())),
    st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), max_size=6),
    st.integers(0, 400),
)
def test_a_damaged_message_gives_events_or_one_line(sample, changes, length):
    msgtype, ros1, sound = sample
    data = bytearray(sound)
    for at, value in changes:
        data[at % len(data)] = value
    with suppress(RecordingError):
        spikes = MessageDecoder(msgtype, ros1)(bytes(data[:length])).spikes
        assert len({len(column) for column in spikes}) == 1
        assert len(spikes.x) <= 6 * len(data)


FUZZ = """
import numpy as np
from ros2_vistars.io.events.codecs import Decoder
from ros2_vistars.stages.ingest.event_filter import EventFilter
rng, counter = np.random.default_rng(0), EventFilter(640, 480, 1)
for encoding in %r:
    decoder = Decoder(encoding)
    for _ in range(300):
        noise = rng.integers(256, size=rng.integers(2000), dtype=np.uint8)
        full = b"\\x00\\x80\\x00\\x60" + bytes([255, rng.integers(256) | 15]) * 500
        for data in (noise.tobytes(), full):
            counter.count(decoder(data, int(rng.integers(2**63))), 500)
"""


def test_no_bytes_take_a_kernel_out_of_bounds(tmp_path):
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", FUZZ % (ENCODINGS,)]
    done = subprocess.run(command, env=os.environ | checked, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr.decode()
