"""Recognising places on a real route, from event-count images that come at an uneven speed."""

from collections.abc import Iterator, Sequence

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

_TOLERANCE_PLACES = 3
_SEQUENCES = (5, 10, 20)


def study(setup: Setup) -> Iterator[Figure]:
    """Teach LENS's reference traversal, and replay its query. No answer counts as a wrong one."""
    folder = setup.data("routes/indoor_events")
    if folder is None:
        raise SetupError("route-recall needs routes/indoor_events under VISTARS_DATA")
    with np.load(folder / "frames.npz") as stored:
        taught, query = stored["reference"], stored["query"]
    place, taught_frame, query_frame = np.loadtxt(folder / "pairs.csv", delimiter=",", skiprows=1).T
    pipeline = Pipeline(setup.config)
    _play(pipeline, taught, Order(1, Task.TEACH))
    order, difference = Order(1, Task.REPEAT, route=pipeline.taught()), differences(taught, query)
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
            yield Figure(f"recall {pace}", method, 100 * float(np.mean(right)), "%")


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
