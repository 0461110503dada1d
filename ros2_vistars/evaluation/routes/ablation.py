"""What spiking and KC-KC order are worth: the same flats and recordings, with each turned off."""

from collections.abc import Iterator
from dataclasses import replace

from ros2_vistars.evaluation.routes import errands, recall
from ros2_vistars.evaluation.routes.driving import OURS
from ros2_vistars.evaluation.studies import Figure, Setup

PARTS = ("mushroom.spiking", "mushroom.order")


def study(setup: Setup) -> Iterator[Figure]:
    """Teach and test with both parts, and then without each. Real routes need VISTARS_DATA."""
    studies = [errands.errands, errands.waking, *[recall.study] * bool(setup.data("routes"))]
    for left_out in (None, *PARTS):
        config = setup.config.updated({part: part != left_out for part in PARTS})
        method = f"{left_out}=false" if left_out else "both parts"
        for each in studies:
            figures = each(replace(setup, config=config))
            yield from (f._replace(method=method) for f in figures if f.method == OURS)
