"""Cells, intervals, findings and failure groups, worked out from tallies. Pure: no I/O."""

from retally.analysis.breakdown import breakdown
from retally.analysis.cells import cells_of, kind_disproved
from retally.analysis.comparison import Difference, DifferingItem, compare
from retally.analysis.counted import CountedRun
from retally.analysis.diagnosis import diagnose
from retally.analysis.findings.kinds import FINDING_KINDS
from retally.analysis.groups import ending_of, group_leftovers, leftovers
from retally.analysis.marks import MARKS, chips, select
from retally.analysis.plots import (
    CapPoint,
    LengthBar,
    LengthPlot,
    ScoreMark,
    SliceBar,
    length_plot,
    lower_caps,
    score_marks,
    slice_bars,
)
from retally.analysis.results import (
    SEVERITIES,
    Breakdown,
    Cause,
    Cell,
    Diagnosis,
    Finding,
    Group,
    Severity,
    SliceRow,
    Suggestion,
)
from retally.analysis.selection import Selection
from retally.analysis.tally import NO_READING, STATUSES, Tally

__all__ = [
    "FINDING_KINDS",
    "MARKS",
    "NO_READING",
    "SEVERITIES",
    "STATUSES",
    "Breakdown",
    "CapPoint",
    "Cause",
    "Cell",
    "CountedRun",
    "Diagnosis",
    "Difference",
    "DifferingItem",
    "Finding",
    "Group",
    "LengthBar",
    "LengthPlot",
    "ScoreMark",
    "Selection",
    "Severity",
    "SliceBar",
    "SliceRow",
    "Suggestion",
    "Tally",
    "breakdown",
    "cells_of",
    "chips",
    "compare",
    "diagnose",
    "ending_of",
    "group_leftovers",
    "kind_disproved",
    "leftovers",
    "length_plot",
    "lower_caps",
    "score_marks",
    "select",
    "slice_bars",
]
