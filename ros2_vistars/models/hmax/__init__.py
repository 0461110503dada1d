"""HMAX, a model of object recognition in the ventral stream. docs/targets.md is the guide.

`layers` has S1 to C2 as functions. `sparse.SparseHmax` learns its filters, and needs scikit-learn.
"""

from ros2_vistars.models.hmax.model import Hmax, Match

__all__ = ["Hmax", "Match"]
