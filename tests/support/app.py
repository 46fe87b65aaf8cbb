"""The real application on a real database, in the test's own process.

Its jobs run when the test says so, which lets a test look at the moments in between.
"""

from contextlib import ExitStack
from pathlib import Path

from fastapi.testclient import TestClient

from retally.audits import signin
from retally.audits.access import open_audit
from retally.audits.local import run_job
from retally.audits.uploads import files_under
from retally.store import jobs
from retally.web.app import create_app
from retally.web.site import Site

SITE = Site("http://127.0.0.1:8640")


def as_parts(files):
    """Multipart files from paths, or from (name, content) pairs."""
    parts = []
    for file in files:
        if isinstance(file, Path):
            parts += [(name, path.read_bytes()) for name, path in files_under([file])]
        else:
            parts.append(file)
    return [("files", part) for part in parts]


class App(ExitStack):
    def __init__(self, workspace):
        super().__init__()
        self.workspace = workspace
        self.web = create_app(workspace, SITE)
        self.owner = signin.owner(workspace)
        self.client = self.client_of(self.owner)

    def client_of(self, user):
        """Signed in as `user`, or as nobody."""
        client = self.enter_context(TestClient(self.web, base_url=SITE.url))
        if user:
            link = f"/signin/{signin.new_link(self.workspace, user)}"
            assert client.get(link, follow_redirects=False).status_code == 303
        return client

    def finish_jobs(self):
        while True:
            with self.workspace.db.read() as connection:
                waiting = jobs.unfinished(connection)
            if not waiting:
                return
            run_job(self.workspace, waiting[0])

    def upload(self, *files, audit=None, finish=True, **fields):
        """Upload through the API, and return the audit as the API then describes it."""
        address = f"/api/v1/audits/{audit}/uploads" if audit else "/api/v1/audits"
        reply = self.client.post(address, files=as_parts(files), data=fields)
        assert reply.status_code == 202, reply.text
        if finish:
            self.finish_jobs()
        return self.get(f"/audits/{audit or reply.json()['id']}")

    def imported(self, *files, **fields):
        """The id of an audit of these files, whose import must succeed."""
        audit = self.upload(*files, **fields)
        assert audit["job"]["state"] == "done", audit["job"]["error"]
        return audit["id"]

    def get(self, path, **parameters):
        reply = self.client.get(f"/api/v1{path}", params=parameters)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def access(self, audit_id):
        return open_audit(self.workspace, self.owner, audit_id, "owner")
