"""What events cost, in CPU time on one thread: decoding, the whole chain, and a flood."""

import resource
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.records import Order, Task
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.io.bags.storage import Bag
from ros2_vistars.io.events.codecs import Decoder
from ros2_vistars.io.events.messages import MessageDecoder
from ros2_vistars.io.events.raw_file import read_raw
from ros2_vistars.io.recording import open_recording
from ros2_vistars.pipeline import Pipeline

_TRIES = 7  # the quickest is reported, as the least disturbed
_FLOOD_EV_S = 25_000_000  # events a second: more than the chain can take, so it must shed some
_FLOOD_S = 2.0  # long enough to show whether memory grows
_FLOOD_SIZE = (1280, 720)  # an IMX636
_FLOOD_HEADER = b"% evt 3.0\n% geometry 1280x720\n% end\n"
_PIECE = 1 << 16  # bytes


def study(setup: Setup) -> Iterator[Figure]:
    """Yield the best of several tries. The `evt3` package is the peer."""
    config = setup.config.updated({"camera.hfov_deg": 67.0})
    yield from _flood(config)
    for encoding in ("evt3", "libcaer_cmp", "libcaer"):
        if folder := setup.data(f"events/bag_{encoding}"):
            yield from _decoding(folder, encoding)
    if file := setup.data("events/gen3_evt2.raw"):
        rate = _rate(lambda: sum(len(packet.spikes.x) for packet in read_raw(file)))
        yield Figure("Reading an evt2 file", "vistars", rate, "Mev/s")
    if folder := setup.data("events/bag_libcaer_cmp"):
        cpu_s, span_s, _ = min(_replay(folder, config) for _ in range(_TRIES))
        yield Figure(
            "bag_libcaer_cmp, from file to wheels", "vistars", span_s / cpu_s, "x real time"
        )


def _rate(count_events: Callable[[], int]) -> float:
    rates = []
    for _ in range(_TRIES):
        started_s = time.process_time()
        rates.append(count_events() / (time.process_time() - started_s) / 1e6)
    return max(rates)


def _decoding(folder: Path, encoding: str) -> Iterator[Figure]:
    with ExitStack() as stack:
        bag = Bag(folder, stack)
        messages = [raw.data for raw in bag.messages(bag.topics)]

    def decode() -> int:
        decoder = MessageDecoder(bag.topics[0].msgtype)
        return sum(len(decoder(message).spikes.x) for message in messages)

    yield Figure(f"Decoding {encoding} messages", "vistars", _rate(decode), "Mev/s")
    if encoding == "evt3":
        payloads = [message.partition(b"evt3\0")[2][7:] for message in messages]
        yield from _against_peer("the words of those messages", payloads)


def _against_peer(what: str, pieces: list[bytes]) -> Iterator[Figure]:
    import evt3

    def ours() -> int:
        return sum(len(spikes.x) for spikes in map(Decoder("evt3"), pieces))

    def theirs() -> int:
        return sum(len(events.x) for events in map(evt3.Decoder().feed, pieces))

    for method, decode in (("vistars", ours), ("evt3 package", theirs)):
        yield Figure(f"Decoding {what}", method, _rate(decode), "Mev/s")


def _replay(path: Path, config: Config) -> tuple[float, float, list[tuple[int, int, float]]]:
    """Return CPU time and the recording's span, and each step's events, shed and peak MB."""
    pipeline, span_s, steps = Pipeline(config), 0.0, []
    with open_recording(path, config) as recording:
        started_s = time.process_time()
        for sensed in recording:
            tally = pipeline.step(sensed, Order(1, Task.WANDER)).view.tally
            span_s += getattr(sensed.frame, "span_s", 0.0)
            peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            steps.append((tally["events"], tally["shed"], peak_mb))
        return time.process_time() - started_s, span_s, steps


def _flood(config: Config) -> Iterator[Figure]:
    what = "25 Mev/s at 1280x720"
    with TemporaryDirectory(prefix="vistars-") as folder:
        path = Path(folder, "flood.raw")
        with path.open("wb") as file:
            file.write(_FLOOD_HEADER)
            file.writelines(map(_flood_words, range(0, round(_FLOOD_S * 1e6), 4096)))
        cpu_s, span_s, steps = min(_replay(path, config) for _ in range(2))
        with path.open("rb") as file:
            file.seek(len(_FLOOD_HEADER))
            pieces = [file.read(_PIECE) for _ in range(100)]
    events, shed, peaks_mb = np.transpose(steps)
    yield Figure(f"{what}, from file to wheels", "vistars", span_s / cpu_s, "x real time")
    yield Figure(f"{what}: shed", "vistars", 100 * shed.sum() / events.sum(), "%")
    yield Figure(f"{what}: peak memory", "vistars", peaks_mb[-1], "MB")
    yield Figure(f"{what}: its growth in the last half", "vistars", np.ptp(peaks_mb[20:]), "MB")
    yield from _against_peer("the flood's words", pieces)


def _flood_words(start_us: int) -> bytes:
    """Return 4096 us of evt3 from bars that sweep sideways: a time, a row and a column an event."""
    (width, height), count = _FLOOD_SIZE, _FLOOD_EV_S * 4096 // 10**6
    rng, low = np.random.default_rng(start_us), np.arange(count) * 4096 // count
    bar = rng.integers(width // 40, size=count)
    x = (bar * 40 + (start_us + low) // 2500 + rng.integers(4, size=count)) % width
    words = [0x6000 | low, rng.integers(height, size=count), 0x2000 | bar % 2 << 11 | x]
    return np.append(0x8000 | start_us >> 12, np.transpose(words)).astype("<u2").tobytes()
