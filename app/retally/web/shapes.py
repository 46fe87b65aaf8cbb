"""The bodies that several API routes return."""

from datetime import datetime
from typing import Any, Self

from msgspec import Struct

from retally.audits.catalogue import Listed
from retally.store.audits import Role
from retally.store.counts import CountHead
from retally.store.jobs import Job, State


class JobState(Struct):
    """Poll it until its state is done, failed or cancelled."""

    id: int
    audit_id: int
    kind: str
    state: State
    phase: str
    done: int
    total: int
    error: str | None
    result: dict[str, Any]
    created_at: datetime

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(*(getattr(job, name) for name in cls.__struct_fields__))


class AuditState(Struct):
    id: int
    name: str
    synthetic: bool
    created_at: datetime
    role: Role
    count: CountHead | None
    job: JobState | None
    """The latest of each."""

    @classmethod
    def of(cls, listed: Listed) -> Self:
        audit, job = listed.audit, JobState.of(listed.job) if listed.job else None
        return cls(
            audit.id, audit.name, audit.synthetic, audit.created_at, listed.role, listed.count, job
        )
