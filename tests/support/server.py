"""`retally serve` as a process of its own, just as users start it."""

import os
import re
import subprocess
import sys
import tempfile
import time

import httpx2

from tests.support.app import as_parts

RETALLY = (sys.executable, "-m", "retally")


def retally(*arguments, **options):
    """Run a command to its end."""
    command = [*RETALLY, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def until(condition, seconds=120):
    """Wait for `condition` to give something true, and return that."""
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "Gave up waiting"
        time.sleep(0.05)
    return value


class Server:
    def __init__(self, data, database=None, *arguments, program=RETALLY, env=None, cwd=None):
        self.data = data
        self._command = [*program, "serve", "--port", "0", "--data", data, *arguments]
        self._command += ["--database", database] if database else []
        self._options = {"env": os.environ | (env or {}), "cwd": cwd}

    def __enter__(self):
        self._log = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            self._command, stdout=self._log, stderr=subprocess.STDOUT, **self._options
        )
        self._client = None
        try:
            self.link, self.url = until(self._link).groups()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._client:
            self._client.close()
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
            self.process.wait()
            self._log.close()

    def _link(self):
        assert self.process.poll() is None, self.log
        return re.search(r"((https?://[^/\s]+)/signin/\S+)\n", self.log)

    @property
    def log(self):
        return os.pread(self._log.fileno(), 10**7, 0).decode()

    @property
    def client(self):
        """Signed in as the owner. It uses up the printed link."""
        if self._client is None:
            self._client = httpx2.Client(base_url=self.url, timeout=120, trust_env=False)
            assert self._client.get(self.link).status_code == 303
        return self._client

    def upload(self, *files, **fields):
        """Start an import into a new audit, and return the audit's id."""
        reply = self.client.post("/api/v1/audits", files=as_parts(files), data=fields)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def job(self, audit_id):
        return self.client.get(f"/api/v1/audits/{audit_id}").json()["job"]

    def finished(self, audit_id, seconds=120):
        """Wait for the audit's latest job to succeed, and return its matrix."""
        until(lambda: self.job(audit_id)["state"] not in ("queued", "running"), seconds)
        assert self.job(audit_id)["state"] == "done", (self.job(audit_id), self.log)
        return self.client.get(f"/api/v1/audits/{audit_id}/matrix").json()
