"""How far the review has come: by group, by cell and by person."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from retally.audits.review import acts, team
from retally.audits.review.backlog import Group, Indexes
from retally.audits.review.board import Board, Opinions, Progress, how_many
from retally.audits.review.vocabulary import check_choice

PAGE = 50
VIEWS = ("all", "open", "mine", "disputed")


class GroupRow(Struct):
    key: str
    label: str
    status: str
    elsewhere: int
    """Outputs that have this cause too, but are listed under a rarer one."""
    runs: int
    stake: float
    """Its share of each run that it touches, added up: 1 is a whole cell's score."""
    progress: Progress
    assigned: list[str]
    comments: int


class RunRow(Struct):
    """The cells of one run share their outputs, and so their labels."""

    run_id: int
    model: str
    task: str
    variant: str
    stake: float
    progress: Progress
    assigned: list[str]


class PersonRow(Struct):
    name: str
    labelled: int
    """Outputs in the queue that have this person's label."""
    assigned: int
    assigned_done: int
    """Assigned outputs that have their label."""


class Queue:
    def __init__(self, board: Board) -> None:
        self.board = board
        self.backlog = board.backlog
        self.assignments = team.assignments(board.access)

    @cached_property
    def opinions(self) -> Opinions:
        return self.board.at(self.backlog.members)

    def groups(self, view: str = "all") -> list[Group]:
        """Largest stake first."""
        groups = list(self.backlog.groups.values())
        if view == "all" or not groups:
            return groups
        wanted = np.zeros(self.backlog.layout.size, np.bool_)
        wanted[self._in_view(view)] = True
        return [group for group in groups if wanted.take(group.members).any()]

    def runs(self, view: str = "all") -> list[int]:
        """Largest stake first."""
        layout = self.backlog.layout
        stakes = layout.shares(self.backlog.members)
        shown = layout.shares(self._in_view(view)) > 0
        order = np.argsort(-stakes, kind="stable")
        run_ids: list[int] = layout.run_ids[order[shown[order]]].tolist()
        return run_ids

    def _in_view(self, view: str) -> Indexes:
        check_choice("view", view, VIEWS)
        if view == "mine":
            return self.assignments.outputs_of(self.board.access.user.name, self.backlog)
        if view == "all":
            return self.backlog.members
        wanted = ~self.opinions.done if view == "open" else self.opinions.having("disputed")
        return self.backlog.members[wanted]

    def group_rows(self, groups: Sequence[Group]) -> list[GroupRow]:
        comments = Counter(act.group_key for act in acts.standing(self.board.access, "comment"))
        return [
            GroupRow(
                *(group.key, group.label, group.status, group.elsewhere, group.runs, group.stake),
                self.board.at(group.members).progress(),
                self.assignments.people(group.key),
                comments[group.key],
            )
            for group in groups
        ]

    def run_row(self, run_id: int) -> RunRow:
        cell = self.board.count.cell(run_id)
        members = self.backlog.layout.in_run(self.backlog.members, run_id)
        return RunRow(
            *(run_id, cell.model, cell.task, cell.variant),
            len(members) / max(cell.n, 1),
            self.board.at(members).progress(),
            self.assignments.people(run_id),
        )

    def people(self) -> list[PersonRow]:
        """Everyone who may label, and anyone who once did."""
        labelled_by = self.opinions.labelled_by
        rows = []
        for name in dict.fromkeys([*team.reviewers(self.board.access), *sorted(labelled_by)]):
            assigned = self.assignments.outputs_of(name, self.backlog)
            labelled = how_many(labelled_by[name]) if name in labelled_by else 0
            done = self.board.labelled_among(name, assigned)
            rows.append(PersonRow(name, labelled, len(assigned), done))
        return rows

    def next_group(self, key: str | None) -> Group | None:
        """The next unfinished group after one, going round. One's own come first."""
        unfinished = {group.key for group in self.groups("open")} - {key}
        keys = list(self.backlog.groups)
        at = keys.index(key) if key in keys else 0
        following = [key for key in keys[at:] + keys[:at] if key in unfinished]
        me, people = self.board.access.user.name, self.assignments.people
        following.sort(key=lambda key: (me not in people(key), bool(people(key))))
        return self.backlog.groups[following[0]] if following else None
