"""MSTd: heading, rotation and time to contact from optic flow. docs/heading.md is the guide."""

from ros2_vistars.models.mstd.model import Mstd, Response
from ros2_vistars.models.mstd.population import Population
from ros2_vistars.models.mstd.settings import PUBLISHED, MstdSettings

__all__ = ["PUBLISHED", "Mstd", "MstdSettings", "Population", "Response"]
