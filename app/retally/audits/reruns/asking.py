"""The job that sends a re-run's requests, and stores each reply as it arrives."""

import random
import threading
from collections.abc import Sequence

from retally.audits.figures import plural
from retally.audits.jobs import Steps, StoppedError, Work, patiently
from retally.audits.reruns.calling import Caller, Failure, Gate
from retally.audits.reruns.checks import is_cut_while_thinking
from retally.audits.reruns.endpoints import find_endpoint, key_of
from retally.audits.reruns.providers import PROVIDERS
from retally.audits.reruns.providers.wire import Wire
from retally.audits.reruns.questions import Question, Recipe, failure
from retally.audits.reruns.standing import ENDPOINT_GONE, missing_of, queue, rerun_of
from retally.errors import UnavailableError
from retally.store import endpoints, jobs, reruns
from retally.store.endpoints import Endpoint
from retally.store.reruns import Reply, Rerun

FIRST_FAILURES = 3
FAILURES_IN_A_ROW = 10
FIRST_THOUGHTS = 3
_POLL_SECONDS = 0.2


def flow(steps: Steps) -> None:
    steps.one(ask)


def ask(work: Work) -> None:
    workspace, rerun = work.workspace, rerun_of(work)
    if rerun.endpoint_id is None:
        raise UnavailableError(ENDPOINT_GONE)
    endpoint = find_endpoint(workspace, rerun.endpoint_id)
    with workspace.db.write() as connection:
        missing = missing_of(connection, rerun)
        done, total = rerun.requests - len(missing), rerun.requests
        work.change(connection, state="running", phase="Asking the model", done=done, total=total)
    # Items that fail often lie together, where they would look like a server that is down.
    random.Random(work.job.id).shuffle(missing)
    _Round(work, rerun, endpoint, missing).run()
    with workspace.db.write() as connection:
        work.note(connection, next_job=queue(workspace, connection, rerun, "rerun").id)
        work.change(connection, state="done")


class _Round:
    """A failure is held back until a later reply shows that it was the item's, not the server's.

    One that may pass is never stored: the request stays open.
    """

    def __init__(self, work: Work, rerun: Rerun, endpoint: Endpoint, missing: Sequence[int]):
        self._work, self._rerun, self._endpoint = work, rerun, endpoint
        self._db, self._key = work.workspace.db, key_of(endpoint)
        self._recipe = Recipe.of(work.workspace, rerun)
        self._questions = self._recipe.questions(missing)
        self._threads = min(endpoint.concurrency, len(missing))
        self._gate, self._lock = Gate(), threading.Lock()
        self._held: list[tuple[int, Failure]] = []
        self._open: list[Failure] = []
        self._faults: list[Exception] = []
        with self._db.read() as connection:
            stored, failed = reruns.tally(connection, rerun.id)
        self._proven = stored > failed
        # Whoever continues has been told, and a few last requests are not worth a stop.
        many = len(missing) >= FIRST_THOUGHTS + self._threads
        self._watching = rerun.settings.thinking == "off" and many and not self._proven
        self._thoughts = 0

    def run(self) -> None:
        # They outlive a cancelled job, so that a reply which is on its way is still stored.
        threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(self._threads)]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                while thread.is_alive():
                    thread.join(_POLL_SECONDS)
                    self._check_wanted()
        finally:
            self._gate.closed.set()
        if self._faults:
            raise self._faults[0]
        if self._held and not self._proven:
            raise self._giving_up()
        self._store(self._release())
        if self._open:
            raise UnavailableError(
                f"{plural(len(self._open), 'request')} got no reply from {self._endpoint.name}, "
                "for a reason that may pass. Continue to ask again, or count the re-run as it is. "
                f"The last failure: {self._open[-1].message}"
            )

    def _check_wanted(self) -> None:
        if self._work.workspace.leaving.is_set():
            raise SystemExit
        with self._db.read() as connection:
            job = jobs.get(connection, self._work.job.id)
            allowed = [endpoint.id for endpoint in endpoints.every(connection)]
        if job is None or not job.active:
            raise StoppedError
        if self._endpoint.id not in allowed:
            raise UnavailableError(ENDPOINT_GONE)

    def _serve(self) -> None:
        provider, line = PROVIDERS[self._endpoint.provider], Wire(self._endpoint, self._key)
        try:
            with provider.connect(line) as send:
                caller = Caller(line, send, self._gate, self._work.workspace.limits)
                while question := self._next():
                    if question.obstacle:
                        self._store([failure(question.position, question.obstacle)])
                        continue
                    whole = self._recipe.with_pictures(question)
                    outcome = caller.call(provider.request(whole, self._rerun.settings))
                    if isinstance(outcome, Failure):
                        self._hold(question.position, outcome)
                    elif outcome is not None:
                        self._accept(Reply(question.position, False, outcome))
                        self._watch(outcome)
        except Exception as error:
            self._faults.append(error)
            self._gate.closed.set()

    def _next(self) -> Question | None:
        with self._lock:
            return None if self._gate.closed.is_set() else next(self._questions, None)

    def _hold(self, position: int, outcome: Failure) -> None:
        with self._lock:
            self._held.append((position, outcome))
            if len(self._held) >= (FAILURES_IN_A_ROW if self._proven else FIRST_FAILURES):
                raise self._giving_up()

    def _accept(self, reply: Reply) -> None:
        with self._lock:
            failures, self._proven = self._release(), True
        self._store([reply, *failures])

    def _release(self) -> list[Reply]:
        """The held failures that are for good."""
        held, self._held = self._held, []
        self._open += [outcome for _, outcome in held if outcome.passing]
        return [failure(at, outcome.message) for at, outcome in held if not outcome.passing]

    def _watch(self, body: bytes) -> None:
        with self._lock:
            self._watching = self._watching and is_cut_while_thinking(body)
            self._thoughts += self._watching
            if self._watching and self._thoughts == FIRST_THOUGHTS:
                raise UnavailableError(
                    f"{self._endpoint.name} did not turn thinking off: the first {FIRST_THOUGHTS} "
                    "replies all thought, and were cut off. Plan it again with thinking as the "
                    "server has it and a higher cap, or continue all the same."
                )

    def _store(self, replies: Sequence[Reply]) -> None:
        def write() -> None:
            with self._db.write() as connection:
                jobs.advance_if_active(connection, self._work.job.id, len(replies))
                reruns.add_replies(connection, self._rerun.id, replies)

        patiently(write)

    def _giving_up(self) -> UnavailableError:
        which = f"{len(self._held)} requests in a row" if self._proven else "Every request so far"
        return UnavailableError(
            f"{which} failed, so the rest were not sent to {self._endpoint.name}. "
            f"The last failure: {self._held[-1][1].message}"
        )
