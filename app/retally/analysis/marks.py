"""Named tests of an output. Findings count with them and lists filter by them, so the two agree."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from retally.analysis import signs
from retally.analysis.columns import Array, Mask
from retally.analysis.counted import CellView, CountedRun
from retally.analysis.groups import group_key, group_label
from retally.analysis.selection import Selection
from retally.analysis.suggestions import fixable
from retally.analysis.tally import CODES, NO_READING
from retally.errors import InputError

CLOSE = 1e-6
"""Scores nearer than this are the same score."""
WIDE_GAP = 0.5
"""Two scorers disagree on an output when they are this share of the maximum apart."""


def _right(view: CellView) -> Mask:
    return np.logical_and(view.scores >= 1 - CLOSE, view.has_maximum)


def _wrong(view: CellView) -> Mask:
    return np.logical_and(view.scores <= 0, ~view.unanswered)


def _rescored(view: CellView) -> Mask:
    same: Mask = np.abs(view.tally.score - view.reported) <= CLOSE
    return ~same & ~np.isnan(view.tally.score) & view.is_comparable


def _unscored(view: CellView) -> Mask:
    read: Mask = view.tally.status != NO_READING
    return read & np.isnan(view.tally.score) & view.has_recount


def _fixable(view: CellView) -> Mask:
    return fixable(view.tally)


def _marked_wrong(view: CellView) -> Mask:
    right = (view.tally.score >= 1 - CLOSE) & (view.reported <= 0)
    # The harness scored against the reference that it had.
    right &= ~view.tally.having(signs.CORRECTED)
    return right & ~view.change(signs.CHANGED) & ~view.change(signs.RECOVERED)


def _missed(view: CellView) -> Mask:
    unread = view.verdict(signs.UNREAD) | (~view.change(signs.LOST) & (view.reported <= 0))
    return view.change(signs.RECOVERED) | _marked_wrong(view) | (_fixable(view) & unread)


def _misread(view: CellView) -> Mask:
    # Where a rule would make the text readable, the harness merely knew the format better.
    lost = view.change(signs.LOST) & ~_fixable(view)
    return (view.change(signs.CHANGED) | lost) & ~view.verdict(signs.GUESSED)


def _unearned(view: CellView) -> Mask:
    hollow = view.verdict(signs.GUESSED) & ~(view.tally.score > 0)
    # Under scoring that Retally cannot follow, a refusal or half a reply may well earn credit.
    if view.has_recount:
        hollow |= view.missing | view.tally.in_status("refused")
    return np.logical_and(hollow, view.reported > 0)


def _cut_short(view: CellView) -> Mask:
    tally = view.tally
    cut = tally.in_status("truncated") | tally.having(signs.TINY_CAP)
    if view.counted.pile:
        cut |= (tally.tokens == view.counted.pile) & tally.in_status("no_answer", "empty")
    # A cut that happens to fall on a full stop shows only in its length.
    if "no_answer" in tally.status_counts and (length := view.counted.cut_length):
        as_long = tally.in_status("no_answer") & (view.counted.lengths() >= 0.95 * length)
        cut |= as_long & ~tally.having(signs.FINISH_KNOWN)
    return cut & ~tally.having(signs.DEGENERATE | signs.STOP_STRING)


def _failed(view: CellView) -> Mask:
    failed = view.tally.in_status("error", "empty") & ~view.tally.having(signs.STOP_STRING)
    return failed & ~_cut_short(view)


_TESTS: dict[str, tuple[str, Callable[[CellView], Mask]]] = {
    "right": ("right", _right),
    "wrong": ("answered wrongly", _wrong),
    "partial": ("partly right", lambda v: (v.scores > 0) & (v.scores < 1 - CLOSE)),
    "unanswered": ("no valid answer", lambda v: v.unanswered),
    "recovered": ("recovered", lambda v: v.change(signs.RECOVERED)),
    "lost": ("lost", lambda v: v.change(signs.LOST)),
    "changed": ("changed", lambda v: v.change(signs.CHANGED)),
    "rescored": ("score differs", _rescored),
    "unread": ("unread by the harness", lambda v: v.verdict(signs.UNREAD)),
    "credited": ("credited by the harness", lambda v: v.reported > 0),
    "guessed": ("guessed by the harness", lambda v: v.verdict(signs.GUESSED)),
    "left-out": ("left out of the reported mean", lambda v: np.isnan(v.reported) & v.has_reported),
    "unscored": ("left out of the recount", _unscored),
    "marked-wrong": ("right, but marked wrong", _marked_wrong),
    "fixable": ("readable with a suggested rule", _fixable),
    "missed": ("answer missed by the harness", _missed),
    "misread": ("misread by the harness", _misread),
    "unearned": ("credited without an answer", _unearned),
    "cut": ("cut off", lambda v: v.tally.having(signs.CUT) | _cut_short(v)),
    "cut-short": ("ran out of tokens before an answer", _cut_short),
    "hidden-reasoning": ("cut while reasoning", lambda v: v.tally.having(signs.HIDDEN_REASONING)),
    "stop-string": ("cut by a stop string", lambda v: v.tally.having(signs.STOP_STRING)),
    "degenerate": ("loops or junk", lambda v: v.tally.having(signs.DEGENERATE)),
    "failed": ("failed or empty", _failed),
    "duplicate": ("duplicate", lambda v: v.tally.duplicates),
}

MARKS = {name: label for name, (label, _) in _TESTS.items()}


def marked(view: CellView, mark: str) -> Mask:
    if mark not in _TESTS:
        raise InputError(f"There is no mark {mark!r}. Choose from: {', '.join(MARKS)}.")
    return _TESTS[mark][1](view)


def disputed(view: CellView, other: CellView) -> Mask:
    gaps: Array = np.abs(view.reported - other.reported)
    return gaps >= WIDE_GAP


def mask_of(view: CellView, selection: Selection) -> Mask:
    tally = view.tally
    mask = np.ones(view.n, np.bool_)
    if unknown := [status for status in selection.status if status not in CODES]:
        raise InputError(f"There is no status {unknown[0]!r}. Choose from: {', '.join(CODES)}.")
    if selection.status:
        mask &= tally.in_status(*selection.status)
    for mark in selection.mark:
        mask &= marked(view, mark)
    if (key := selection.group) is not None:
        mask &= tally.causes.where(lambda causes: key in map(group_key, causes))
    if selection.repair is not None:
        mask &= tally.repairs.having(selection.repair)
    for pair in selection.slice:
        mask &= _in_slice(view, pair)
    if selection.versus is not None:
        mask &= disputed(view, CellView(view.counted, selection.versus))
    if selection.min_length is not None or selection.max_length is not None:
        lengths = view.counted.lengths(selection.part)
        mask &= (lengths >= max(selection.min_length or 0, 0)) & (tally.status != NO_READING)
        if selection.max_length is not None:
            mask &= lengths <= selection.max_length
    if selection.positions:
        listed = np.zeros(view.n, np.bool_)
        listed[[position for position in selection.positions if 0 <= position < view.n]] = True
        mask &= listed
    return mask


def _in_slice(view: CellView, pair: str) -> Mask:
    if "=" not in pair:
        raise InputError(f"The slice {pair!r} has no '='. Write it as field=value.")
    mask = np.zeros(view.n, np.bool_)
    # A field's name may itself hold "=".
    for field, column in view.tally.slices.items():
        if pair.startswith(f"{field}="):
            mask |= column.having(pair[len(field) + 1 :])
    return mask


def select(counted: CountedRun, scorer: str, selection: Selection) -> Array:
    """The positions of the chosen outputs, in order."""
    return np.flatnonzero(mask_of(CellView(counted, scorer), selection))


def chips(counted: CountedRun, selection: Selection) -> list[tuple[str, Selection]]:
    """Each filter in force: its label, and the selection without it."""
    labels: dict[str, Callable[[str], str]] = {
        "status": lambda status: status.replace("_", " "),
        "mark": lambda mark: MARKS.get(mark, mark),
        "slice": lambda pair: pair.replace("=", ": ", 1),
    }
    found = []
    for field, label in labels.items():
        values = getattr(selection, field)
        for value in dict.fromkeys(values):
            others = tuple(other for other in values if other != value)
            found.append((label(value), replace(selection, **{field: others})))
    if selection.group is not None:
        found.append((group_label(counted.tally, selection.group), replace(selection, group=None)))
    if selection.repair is not None:
        found.append((f"repair: {selection.repair}", replace(selection, repair=None)))
    if selection.versus is not None:
        found.append((f"disagrees with {selection.versus}", replace(selection, versus=None)))
    for field, words in (("min_length", "at least"), ("max_length", "at most")):
        if (length := getattr(selection, field)) is not None:
            text = f"{words} {length:,} {counted.length_unit}"
            text = f"{selection.part}: {text}" if selection.part else text
            found.append((text, replace(selection, **{field: None})))
    if selection.positions:
        text = f"{len(set(selection.positions)):,} picked"
        found.append((text, replace(selection, positions=())))
    return found
