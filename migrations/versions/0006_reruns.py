"""Model endpoints, re-runs and their replies."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "endpoints",
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.LargeBinary, nullable=False),
        sa.Column("provider", sa.Text, nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("key_variable", sa.Text, nullable=True),
        sa.Column("concurrency", sa.Integer, nullable=False),
        sa.Column("timeout", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_endpoints"),
        sa.UniqueConstraint("name", name="uq_endpoints_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "reruns",
        sa.Column("id", Id, nullable=False),
        sa.Column("audit_id", Id, nullable=False),
        sa.Column("run_id", Id, nullable=False),
        sa.Column("new_run_id", Id, nullable=True),
        sa.Column("job_id", Id, nullable=True),
        sa.Column("endpoint_id", Id, nullable=True),
        sa.Column("prompts_id", Id, nullable=True),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("author", sa.LargeBinary, nullable=False),
        sa.Column("endpoint_name", sa.LargeBinary, nullable=True),
        sa.Column("settings", sa.LargeBinary, nullable=False),
        sa.Column("contract", sa.LargeBinary, nullable=False),
        sa.Column("chosen", sa.LargeBinary, nullable=False),
        sa.Column("requests", sa.Integer, nullable=False),
        sa.Column("checks", sa.LargeBinary, nullable=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.ForeignKeyConstraint(
            ["audit_id"], ["audits.id"], name="fk_reruns_audit_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["endpoint_id"], ["endpoints.id"], name="fk_reruns_endpoint_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="fk_reruns_job_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["new_run_id"], ["runs.id"], name="fk_reruns_new_run_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["prompts_id"], ["uploads.id"], name="fk_reruns_prompts_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_reruns_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_reruns"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_reruns_audit_id", "reruns", ["audit_id"])
    op.create_index("ix_reruns_endpoint_id", "reruns", ["endpoint_id"])
    op.create_index("ix_reruns_job_id", "reruns", ["job_id"])
    op.create_index("ix_reruns_key", "reruns", ["key"])
    op.create_index("ix_reruns_new_run_id", "reruns", ["new_run_id"])
    op.create_index("ix_reruns_prompts_id", "reruns", ["prompts_id"])
    op.create_index("ix_reruns_run_id", "reruns", ["run_id"])
    op.create_table(
        "rerun_replies",
        sa.Column("rerun_id", Id, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("failed", sa.Boolean, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(
            ["rerun_id"], ["reruns.id"], name="fk_rerun_replies_rerun_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("rerun_id", "position", name="pk_rerun_replies"),
    )
