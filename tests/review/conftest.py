import pytest

from tests.review.cast import Reviewer, join, study
from tests.support.studies import FILL_TICKET


class Team:
    """An audit with its owner and a member."""

    def __init__(self, app, files):
        self.app = app
        self.audit_id = app.imported(*files)
        self.owner = Reviewer(app.client, self.audit_id)
        self.member = self.add("mia", "member")

    def add(self, name, role):
        user = join(self.app.workspace, self.audit_id, name, role)
        return Reviewer(self.app.client_of(user), self.audit_id)

    def amend(self):
        """Fill the missing ticket, which recovers eight of the triage outputs."""
        reply = self.app.client.post(f"/api/v1{self.owner.audit}/amendments", content=FILL_TICKET)
        assert reply.status_code == 202, reply.text
        self.app.finish_jobs()
        return reply.json()["entry"]["number"]


@pytest.fixture
def team_on(app):
    return lambda *files: Team(app, files)


@pytest.fixture
def team(team_on):
    return team_on(*study())
