"""The checks that a bag and a live robot share."""

from collections.abc import Iterable, Iterator

from ros2_vistars.calibration.survey import Survey
from ros2_vistars.config import Config
from ros2_vistars.core.records import Sensed
from ros2_vistars.doctor.findings import Finding
from ros2_vistars.doctor.load import check_load
from ros2_vistars.doctor.motion import check_motion
from ros2_vistars.doctor.pictures import Pictures
from ros2_vistars.doctor.timing import Stream, check_clocks, check_stream

_TIMED_FRAMES = 60  # enough for a steady median


def examine(
    camera: Stream, odometry: Stream, steps: Iterable[Sensed], end_s: float, config: Config
) -> Iterator[Finding]:
    """Judge the sensors, which were heard until `end_s`. The caller reports an empty stream."""
    for stream in (camera, odometry):
        if stream.stamps_s:
            yield from check_stream(stream, end_s, config)
    yield from check_clocks(camera, odometry, config)

    pictures, survey = Pictures(config), Survey(config.camera)
    timed: list[Sensed] = []
    for sensed in steps:
        pictures.add(sensed)
        survey.add(sensed)
        if len(timed) < _TIMED_FRAMES:
            timed.append(sensed)
    if timed:
        yield from pictures.findings()
        yield from check_motion(survey)
    if timed and camera.period_s:
        yield from check_load(timed, camera.period_s, config)
