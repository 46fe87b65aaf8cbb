"""Audits with their uploads, runs, outputs, counts and ledger; users; jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")

UNCHANGING = ("outputs", "images", "uploads", "readings", "tally_chunks", "counts", "ledger")
AUDIT_IS_ALIVE = "EXISTS (SELECT 1 FROM audits WHERE id = OLD.audit_id AND NOT deleted)"


def upgrade() -> None:
    _create_tables()
    if op.get_bind().dialect.name == "sqlite":
        _protect_on_sqlite()
    else:
        _protect_on_postgres()


def _protect_on_sqlite() -> None:
    for table in UNCHANGING:
        op.execute(
            f"CREATE TRIGGER {table}_never_change BEFORE UPDATE ON {table} "
            f"BEGIN SELECT RAISE(ABORT, 'rows of {table} never change'); END"
        )
    op.execute(
        f"CREATE TRIGGER ledger_stays BEFORE DELETE ON ledger WHEN {AUDIT_IS_ALIVE} "
        "BEGIN SELECT RAISE(ABORT, 'a ledger goes only with its audit'); END"
    )


def _protect_on_postgres() -> None:
    op.execute(
        "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        "RAISE integrity_constraint_violation "
        "USING MESSAGE = 'rows of ' || TG_TABLE_NAME || ' never change'; END $$"
    )
    for table in UNCHANGING:
        op.execute(
            f"CREATE TRIGGER {table}_never_change BEFORE UPDATE OR TRUNCATE ON {table} "
            "EXECUTE FUNCTION refuse_change()"
        )
    op.execute(
        "CREATE FUNCTION keep_ledger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        f"IF {AUDIT_IS_ALIVE} THEN RAISE integrity_constraint_violation "
        "USING MESSAGE = 'a ledger goes only with its audit'; END IF; RETURN OLD; END $$"
    )
    op.execute(
        "CREATE TRIGGER ledger_stays BEFORE DELETE ON ledger "
        "FOR EACH ROW EXECUTE FUNCTION keep_ledger()"
    )


def _create_tables() -> None:
    op.create_table(
        "audits",
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.LargeBinary, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("synthetic", sa.Boolean, nullable=False),
        sa.Column("deleted", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_audits"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "heartbeats",
        sa.Column("worker", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("worker", name="pk_heartbeats"),
    )
    op.create_table(
        "outputs",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("item", sa.BigInteger, nullable=False),
        sa.Column("sha256", sa.LargeBinary, nullable=False),
        sa.Column("seal", sa.LargeBinary, nullable=False),
        sa.Column("origin", sa.LargeBinary, nullable=False),
        sa.Column("record", sa.LargeBinary, nullable=False),
        sa.Column("text", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_outputs"),
    )
    op.create_index("ix_outputs_item", "outputs", ["item"], unique=False)
    op.create_table(
        "readings",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("status", sa.Text, nullable=True),
        sa.Column("score", sa.Double, nullable=True),
        sa.Column("detail", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_readings"),
    )
    op.create_table(
        "users",
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.LargeBinary, nullable=False),
        sa.Column("is_admin", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_users"),
        sa.UniqueConstraint("name", name="uq_users_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "vectors",
        sa.Column("model", sa.LargeBinary, nullable=False),
        sa.Column("key", sa.LargeBinary, nullable=False),
        sa.Column("vector", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("model", "key", name="pk_vectors"),
    )
    op.create_table(
        "counts",
        sa.Column("audit_id", Id, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("outline", sa.LargeBinary, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(
            ["audit_id"], ["audits.id"], name="fk_counts_audit_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("audit_id", "number", name="pk_counts"),
    )
    op.create_table(
        "credentials",
        sa.Column("id", Id, nullable=False),
        sa.Column("user_id", Id, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("sha256", sa.LargeBinary, nullable=False),
        sa.Column("expires_at", sa.DateTime, nullable=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name="fk_credentials_user_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_credentials"),
        sa.UniqueConstraint("sha256", name="uq_credentials_sha256"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_credentials_user_id", "credentials", ["user_id"], unique=False)
    op.create_table(
        "images",
        sa.Column("audit_id", Id, nullable=False),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(
            ["audit_id"], ["audits.id"], name="fk_images_audit_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("audit_id", "sha256", name="pk_images"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", Id, nullable=False),
        sa.Column("audit_id", Id, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("author", sa.LargeBinary, nullable=False),
        sa.Column("ledger_number", sa.Integer, nullable=False),
        sa.Column("params", sa.LargeBinary, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("phase", sa.Text, nullable=False),
        sa.Column("done", sa.BigInteger, nullable=False),
        sa.Column("total", sa.BigInteger, nullable=False),
        sa.Column("error", sa.LargeBinary, nullable=True),
        sa.Column("result", sa.LargeBinary, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("finished_at", sa.DateTime, nullable=True),
        sa.ForeignKeyConstraint(
            ["audit_id"], ["audits.id"], name="fk_jobs_audit_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_jobs_audit_id", "jobs", ["audit_id"], unique=False)
    op.create_index("ix_jobs_finished_at", "jobs", ["finished_at"], unique=False)
    op.create_table(
        "ledger",
        sa.Column("audit_id", Id, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["audit_id"], ["audits.id"], name="fk_ledger_audit_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("audit_id", "number", name="pk_ledger"),
    )
    op.create_table(
        "memberships",
        sa.Column("audit_id", Id, nullable=False),
        sa.Column("user_id", Id, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["audit_id"], ["audits.id"], name="fk_memberships_audit_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name="fk_memberships_user_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("audit_id", "user_id", name="pk_memberships"),
    )
    op.create_index("ix_memberships_user_id", "memberships", ["user_id"], unique=False)
    op.create_table(
        "runs",
        sa.Column("id", Id, nullable=False),
        sa.Column("audit_id", Id, nullable=False),
        sa.Column("job_id", Id, nullable=False),
        sa.Column("part", sa.Integer, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("run", sa.LargeBinary, nullable=True),
        sa.Column("contract", sa.LargeBinary, nullable=True),
        sa.Column("n", sa.Integer, nullable=True),
        sa.Column("sha256", sa.Text, nullable=True),
        sa.ForeignKeyConstraint(
            ["audit_id"], ["audits.id"], name="fk_runs_audit_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_runs_audit_id", "runs", ["audit_id"], unique=False)
    op.create_index("ix_runs_job_id", "runs", ["job_id"], unique=False)
    op.create_table(
        "uploads",
        sa.Column("id", Id, nullable=False),
        sa.Column("audit_id", Id, nullable=False),
        sa.Column("name", sa.LargeBinary, nullable=False),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.ForeignKeyConstraint(
            ["audit_id"], ["audits.id"], name="fk_uploads_audit_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_uploads"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_uploads_audit_id", "uploads", ["audit_id"], unique=False)
    op.create_table(
        "tallies",
        sa.Column("id", Id, nullable=False),
        sa.Column("run_id", Id, nullable=False),
        sa.Column("basis", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_tallies_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_tallies"),
        sa.UniqueConstraint("run_id", "basis", name="uq_tallies_run_id_basis"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tally_chunks",
        sa.Column("tally_id", Id, nullable=False),
        sa.Column("start", sa.Integer, nullable=False),
        sa.Column("stop", sa.Integer, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(
            ["tally_id"], ["tallies.id"], name="fk_tally_chunks_tally_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("tally_id", "start", name="pk_tally_chunks"),
    )
