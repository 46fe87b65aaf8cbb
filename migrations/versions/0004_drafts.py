"""Each person's draft of an audit's rules."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "drafts",
        sa.Column("audit_id", Id, nullable=False),
        sa.Column("user_id", Id, nullable=False),
        sa.Column("rules", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(
            ["audit_id"], ["audits.id"], name="fk_drafts_audit_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name="fk_drafts_user_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("audit_id", "user_id", name="pk_drafts"),
    )
