"""Review: labels, comments, assignments and the states of findings."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "review_acts",
        sa.Column("audit_id", Id, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("author", sa.LargeBinary, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("undone", sa.Boolean, nullable=False),
        sa.Column("value", sa.Text, nullable=True),
        sa.Column("text", sa.LargeBinary, nullable=True),
        sa.Column("run_id", Id, nullable=True),
        sa.Column("position", sa.Integer, nullable=True),
        sa.Column("group_key", sa.LargeBinary, nullable=True),
        sa.Column("finding", sa.LargeBinary, nullable=True),
        sa.Column("count_number", sa.Integer, nullable=True),
        sa.Column("check_number", sa.Integer, nullable=True),
        sa.Column("refers_to", sa.Integer, nullable=True),
        sa.Column("n", sa.Integer, nullable=True),
        sa.Column("start", sa.Integer, nullable=True),
        sa.Column("stop", sa.Integer, nullable=True),
        sa.ForeignKeyConstraint(
            ["audit_id"], ["audits.id"], name=op.f("fk_review_acts_audit_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_review_acts_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("audit_id", "number", name=op.f("pk_review_acts")),
    )
    op.create_index(
        op.f("ix_review_acts_audit_id_kind_number"),
        "review_acts",
        ["audit_id", "kind", "number"],
        unique=False,
    )
    op.create_index(
        op.f("ix_review_acts_run_id_position"), "review_acts", ["run_id", "position"], unique=False
    )
    op.create_table(
        "review_outputs",
        sa.Column("audit_id", Id, nullable=False),
        sa.Column("act", sa.BigInteger, nullable=False),
        sa.Column("place", sa.BigInteger, nullable=False),
        sa.Column("run_id", Id, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.ForeignKeyConstraint(
            ["audit_id"], ["audits.id"], name=op.f("fk_review_outputs_audit_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_review_outputs_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("audit_id", "act", "place", name=op.f("pk_review_outputs")),
    )
    op.create_index(op.f("ix_review_outputs_run_id"), "review_outputs", ["run_id"], unique=False)
