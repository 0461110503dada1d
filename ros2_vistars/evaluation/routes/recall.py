"""Recognising places on real routes, with no odometry: event counts, and sparse pictures."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Bytes, Doubles, Ints
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.errors import SetupError
from ros2_vistars.core.records import Frame, Order, Sensed, Task
from ros2_vistars.evaluation.routes.baselines import differences, seqslam
from ros2_vistars.evaluation.routes.driving import OURS
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.pipeline import Pipeline, Step
from ros2_vistars.stages.ingest.settings import PI_CAMERA_HFOV_DEG

_TOLERANCE_PLACES = 3  # a match this near counts as right, as the data set says
_SEQUENCES = (5, 10, 20)
_LAP = 40  # pictures of the corridor


def study(setup: Setup) -> Iterator[Figure]:
    """Teach one traversal of each data set, and replay another. No answer counts as a wrong one."""
    folder = setup.data("routes")
    if folder is None:
        raise SetupError("route-recall needs the folder routes under VISTARS_DATA")
    yield from _events(setup, folder / "indoor_events")
    yield from _corridor(setup, folder / "rtabmap_corridor")


def _corridor(setup: Setup, folder: Path) -> Iterator[Figure]:
    """RTAB-Map's two laps of a building, and then a hallway in another."""
    files = sorted((folder / "images").glob("*.jpg"), key=lambda path: int(path.stem))
    taught, query = (_grey(files[first : first + _LAP]) for first in (0, _LAP))
    same = np.loadtxt(folder / "same_place.csv", int, delimiter=",", skiprows=1) - (_LAP + 1, 1)
    order, difference = _taught(setup.config, taught), differences(taught, query)
    answers = {
        OURS: np.rint(_progress(setup.config, query, order) * (_LAP - 1)),
        "Perfect Memory": difference.argmin(axis=1),
        **{f"SeqSLAM over {n} frames": seqslam(difference, n) for n in _SEQUENCES},
    }
    for method, answer in answers.items():
        right = set(enumerate(answer.tolist())) & set(map(tuple, same.tolist()))
        yield Figure("corridor", method, len(right), f"of {_LAP}")
    if hallway := setup.data("heading/hallway"):
        files = sorted(path for path in hallway.rglob("*") if path.suffix in (".jpg", ".png"))
        yield _strangers("corridor", setup.config, _grey(files), order)


def _events(setup: Setup, folder: Path) -> Iterator[Figure]:
    """LENS's two indoor traversals, and then its office."""
    with np.load(folder / "frames.npz") as stored:
        taught, query = stored["reference"], stored["query"]
    place, taught_frame, query_frame = np.loadtxt(folder / "pairs.csv", delimiter=",", skiprows=1).T
    order, difference = _taught(setup.config, taught), differences(taught, query)
    paces: dict[str, list[np.ndarray]] = {
        "as recorded": [np.arange(len(query))],
        "at uneven speed": [uneven(len(query), seed) for seed in setup.seeds],
    }
    for pace, playings in paces.items():
        hits: dict[str, list[bool]] = {}
        for frames in playings:
            answers = {
                OURS: _progress(setup.config, query[frames], order) * (len(taught) - 1),
                "Perfect Memory": difference[frames].argmin(axis=1),
                **{f"SeqSLAM over {n} frames": seqslam(difference[frames], n) for n in _SEQUENCES},
            }
            known = (frames >= query_frame[0]) & (frames <= query_frame[-1])
            for method, answer in answers.items():
                off = np.interp(answer, taught_frame, place) - np.interp(frames, query_frame, place)
                hits.setdefault(method, []).extend(np.abs(off[known]) <= _TOLERANCE_PLACES)
        for method, right in hits.items():
            yield Figure(f"events {pace}", method, 100 * float(np.mean(right)), "%")
    with np.load(folder.parent / "office_events/test002_part1.npz") as stored:
        yield _strangers("events", setup.config, stored["frames"][::10], order)


def _strangers(what: str, config: Config, images: Sequence[Bytes], order: Order) -> Figure:
    placed = int(np.isfinite(_progress(config, images, order)).sum())
    return Figure(f"{what}: frames of another building placed", OURS, placed, f"of {len(images)}")


def _grey(files: list[Path]) -> list[Bytes]:
    return [np.asarray(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE), np.uint8) for file in files]


def _taught(config: Config, images: Sequence[Bytes]) -> Order:
    pipeline = Pipeline(config)
    _play(pipeline, images, Order(1, Task.TEACH))
    return Order(1, Task.REPEAT, route=pipeline.taught())


def uneven(count: int, seed: int) -> Ints:
    """Return frame numbers that run at 0.4 to 2.5 times the recorded speed, changing every 15."""
    speeds = np.exp(np.random.default_rng(seed).uniform(np.log(0.4), np.log(2.5), count))
    frames = np.repeat(speeds, 15).cumsum()
    return frames[frames < count].astype(np.int32)


def _progress(config: Config, images: Sequence[Bytes], order: Order) -> Doubles:
    return np.array([step.cue.progress for step in _play(Pipeline(config), images, order)])


def _play(pipeline: Pipeline, images: Sequence[Bytes], order: Order) -> list[Step]:
    lens = Lens.ideal(images[0].shape[1], images[0].shape[0], PI_CAMERA_HFOV_DEG)
    frames = (Frame(index / 30, image, lens) for index, image in enumerate(images))
    return [pipeline.step(Sensed(frame), order) for frame in frames]
