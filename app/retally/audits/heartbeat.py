"""How the processes that run jobs tell each other that they are alive."""

import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Self

from sqlalchemy.exc import SQLAlchemyError

from retally.audits.settings import whole_number
from retally.audits.workspace import Workspace
from retally.store import jobs

logger = logging.getLogger(__name__)


def takeover_time() -> timedelta:
    return timedelta(seconds=whole_number("RETALLY_TAKEOVER_SECONDS", 15, most=86400))


def beats_on_this_machine(workspace: Workspace) -> bool:
    with workspace.db.read() as connection:
        return any(jobs.workers(connection, takeover_time(), machine=socket.gethostname()).values())


class Heartbeat:
    """Beats in a thread that does nothing else, for as long as it is entered."""

    def __init__(self, workspace: Workspace) -> None:
        self.name = f"retally-{uuid.uuid4().hex}"
        self._db = workspace.db
        self._patience = takeover_time()
        self.interval = self._patience.total_seconds() / 5
        self._last = time.monotonic()
        self._steady_from = 0.0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)

    def __enter__(self) -> Self:
        # Names all later connections to Postgres, the children's too, for `jobs.hang_up_on`.
        os.environ["PGAPPNAME"] = self.name
        self._db.close()
        self._beat()
        self._last = time.monotonic()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(self.interval)
        # Spares the others their wait. If it fails, they take over a little later.
        with suppress(SQLAlchemyError), self._db.write() as connection:
            jobs.forget_workers(connection, [self.name])

    def dismiss_silent(self, holders: Iterable[str]) -> list[str]:
        """Those of `holders`, the workers that hold work, that are to be taken for dead."""
        if self._has_faltered() or time.monotonic() < self._steady_from:
            return []
        with self._db.read() as connection:
            alive = jobs.workers(connection, self._patience)
            # A holder may have no heartbeat at all: it left, or woke from a pause only to die.
            silent = [name for name in {*holders, *alive} - {self.name} if not alive.get(name)]
            if not silent:
                return []
            jobs.hang_up_on(connection, silent)
        with self._db.write() as connection:
            jobs.forget_workers(connection, silent)
        return silent

    def _has_faltered(self) -> bool:
        return time.monotonic() - self._last > 3 * self.interval

    def _beat(self) -> None:
        with self._db.write() as connection:
            jobs.beat(connection, self.name, socket.gethostname())

    def _keep_beating(self) -> None:
        while not self._stop.wait(self.interval):
            try:
                self._beat()
            except SQLAlchemyError as error:
                logger.warning("Cannot reach the database: %s", getattr(error, "orig", error))
                continue
            if self._has_faltered():
                # What held this worker up may have held up the others. They get time to speak.
                self._steady_from = time.monotonic() + self._patience.total_seconds()
            self._last = time.monotonic()
