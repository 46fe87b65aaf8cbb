"""Servers and workers as processes that a test can start side by side, freeze and kill."""

import os
import re
import signal
import subprocess
import tempfile
from contextlib import suppress

from tests.support.server import until


class Process:
    """It leads a process group, which stands for its machine."""

    def __init__(self, command, env):
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.popen = subprocess.Popen(
            command, env=env, stdout=self._log, stderr=subprocess.STDOUT, start_new_session=True
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            self.signal_all(signal.SIGKILL)
        self.popen.wait()
        print(self.log)
        self._log.close()

    @property
    def log(self):
        return os.pread(self._log.fileno(), 10**7, 0).decode()

    def printed(self, pattern):
        """Wait for the pattern to be printed, and give its first group."""

        def found():
            assert self.popen.poll() is None, self.log
            return re.search(pattern, self.log)

        return until(found)[1]

    @property
    def worker_name(self):
        return self.printed(r"Worker (\S+) is waiting")

    @property
    def link(self):
        return self.printed(r"(http\S+/signin/\S+)\n")

    def signal_all(self, number):
        os.killpg(self.popen.pid, number)

    def stop(self):
        """As Docker or systemd would. Gives the exit status."""
        self.popen.terminate()
        return self.popen.wait(60)


def finished(client, audit=1):
    def job():
        return client.get(f"/api/v1/audits/{audit}").json()["job"]

    until(lambda: job()["state"] not in ("queued", "running"))
    assert job()["state"] == "done", job()
    return client.get(f"/api/v1/audits/{audit}/matrix").json()
