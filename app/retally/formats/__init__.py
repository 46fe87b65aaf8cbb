"""Files to outputs."""

from retally.formats.archives import PassedOver, Source
from retally.formats.parts import Draft, Part
from retally.formats.proposals import Proposal, propose
from retally.formats.spec import Spec, UnclearMappingError
from retally.formats.surveying import Survey, survey

__all__ = [
    "Draft",
    "Part",
    "PassedOver",
    "Proposal",
    "Source",
    "Spec",
    "Survey",
    "UnclearMappingError",
    "propose",
    "survey",
]
