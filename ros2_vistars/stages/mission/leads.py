"""Things that might be the target, each gathered from the glimpses that point at it."""

import math
from dataclasses import dataclass, field

from ros2_vistars.core.records import Glimpse

_WORTH_A_VISIT = 0.75  # likeness
_SURE_LOOKS = 3  # close looks that are needed to confirm the target
_HALF_WIDTH_M = 0.22  # a glimpse that points within this of a lead belongs to it


@dataclass(eq=False)
class Lead:
    """One thing, and the place of its near face in odometry's frame."""

    place_m: tuple[float, float]
    timed: bool = False  # the place comes from a time to contact
    likenesses: list[float] = field(default_factory=list)  # the best few
    closely: list[float] = field(default_factory=list)  # the same, of close looks
    dismissed: bool = False

    @property
    def promise(self) -> float:
        """The mean likeness of the best two looks."""
        return sum(self.likenesses[:2]) / len(self.likenesses[:2])

    @property
    def confirmed(self) -> bool:
        """Whether several close looks have taken it for the target."""
        return len(self.closely) == _SURE_LOOKS and sum(self.closely) >= _SURE_LOOKS

    def off_by(self, glimpse: Glimpse) -> float:
        """Return how far a glimpse points past it. Up to 1 is a hit."""
        ahead_m, left_m = glimpse.eye.to_body(*self.place_m)
        apart = self.timed and glimpse.timed and abs(ahead_m - glimpse.range_m) > 0.4 + ahead_m / 2
        return math.inf if ahead_m <= 0 or apart else abs(left_m) / (_HALF_WIDTH_M + 0.03 * ahead_m)

    def add(self, glimpse: Glimpse) -> None:
        """Take one more look into account. Only a good one moves the place."""
        if glimpse.likeness > 0.8 * max(self.likenesses, default=0.0):
            range_m = glimpse.eye.distance_m(*self.place_m)
            trust = 0.5 if glimpse.timed else 0.0 if self.timed else 0.3
            self.place_m = glimpse.eye.to_world(range_m + trust * (glimpse.range_m - range_m), 0.0)
            self.timed |= glimpse.timed
        self.likenesses = _best([*self.likenesses, glimpse.likeness])
        self.closely = _best(self.closely + [glimpse.likeness] * glimpse.close)


class Leads:
    """All that one search has come across."""

    def __init__(self) -> None:
        self._leads: list[Lead] = []

    def note(self, glimpse: Glimpse) -> None:
        """Add a glimpse to the lead that it points at, or start one."""
        if glimpse.likeness < _WORTH_A_VISIT:
            return
        lead = min(self._leads, key=lambda each: each.off_by(glimpse), default=None)
        if lead is None or lead.off_by(glimpse) > 1:
            lead = Lead(glimpse.eye.to_world(glimpse.range_m, 0.0))
            self._leads.append(lead)
        lead.add(glimpse)

    def forget(self, lead: Lead) -> None:
        """Drop a lead that was misplaced. Later glimpses may start it afresh."""
        self._leads.remove(lead)

    def best(self) -> Lead | None:
        """Return the most promising that has been seen more than once, and not dismissed."""
        standing = (lead for lead in self._leads if len(lead.likenesses) > 1 and not lead.dismissed)
        return max(standing, key=lambda lead: lead.promise, default=None)


def _best(likenesses: list[float]) -> list[float]:
    return sorted(likenesses, reverse=True)[:_SURE_LOOKS]
