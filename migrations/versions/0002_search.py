"""How far each run is indexed for search. The job that builds an audit's index creates it."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "search_progress",
        sa.Column("run_id", Id, nullable=False),
        sa.Column("done", sa.Integer, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_search_progress_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name="pk_search_progress"),
    )
