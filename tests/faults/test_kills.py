"""kill -9 at 20 seeded moments on each database: five in each of four phases."""

import random
import signal

import pytest

from retally.store import jobs
from tests.faults.ordeal import STUDY, api, opened, outcome, uploading
from tests.support.fuzzing import SCALE

ROUNDS = 5 * SCALE
# What the job's own row may say in each phase. It still names the last one until the first write.
JOB_PHASES = {
    "import": {"Waiting to start", "Looking through the files", "Storing outputs"},
    "count": {"Storing outputs", "Reading and scoring outputs", "Looking for findings"},
}


@pytest.mark.parametrize("turn", range(ROUNDS))
def test_a_killed_server_ends_up_where_an_undisturbed_one_does(victim, undisturbed, turn):
    dice = random.Random(turn)

    def aim_at(phase):
        """Each turn draws from its own stretch of the phase, so together they cover all of it."""
        victim.stop_at(phase, 1 + int((turn + dice.random()) / ROUNDS * undisturbed.writes[phase]))

    def kill():
        print("Killed before:", victim.stopped()[:100])
        assert victim.kill() == -signal.SIGKILL

    aim_at("migration")
    victim.launch()
    kill()
    victim.start()

    aim_at("upload")
    with uploading(victim) as reply:
        kill()
    assert reply.result() is None
    victim.start()
    assert api(victim, "/audits") == []
    assert outcome(victim, victim.upload(STUDY)) == undisturbed.outcome

    for phase, says in JOB_PHASES.items():
        aim_at(phase)
        audit = victim.upload(STUDY)
        kill()
        with opened(victim) as workspace, workspace.db.read() as connection:
            (job,) = jobs.of_audit(connection, audit, ("import",))
        assert job.phase in says
        assert job.finished_at is None
        victim.start()
        assert outcome(victim, audit) == undisturbed.outcome
    assert "Traceback" not in victim.log
