"""Passwords, invitations, single sign-on, failed sign-ins, and the machine of each worker."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _reference(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [f"{target}.id"], name=name, ondelete="CASCADE")


def upgrade() -> None:
    op.add_column("users", sa.Column("password_hash", sa.Text))
    op.add_column(
        "users", sa.Column("disabled", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("credentials", sa.Column("label", sa.LargeBinary))
    op.add_column("credentials", sa.Column("used_at", sa.DateTime))
    op.add_column("heartbeats", sa.Column("machine", sa.Text))
    op.create_table(
        "user_names",
        sa.Column("folded", sa.LargeBinary, nullable=False),
        sa.Column("user_id", Id, nullable=False),
        sa.PrimaryKeyConstraint("folded", name="pk_user_names"),
        _reference("user_names", "user_id", "users"),
    )
    op.execute("INSERT INTO user_names (folded, user_id) SELECT name, id FROM users")
    op.create_table(
        "identities",
        sa.Column("issuer", sa.LargeBinary, nullable=False),
        sa.Column("subject", sa.LargeBinary, nullable=False),
        sa.Column("user_id", Id, nullable=False),
        sa.PrimaryKeyConstraint("issuer", "subject", name="pk_identities"),
        _reference("identities", "user_id", "users"),
    )
    op.create_table(
        "handshakes",
        sa.Column("sha256", sa.LargeBinary, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.Column("expires_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("sha256", name="pk_handshakes"),
    )
    op.create_index("ix_handshakes_expires_at", "handshakes", ["expires_at"])
    op.create_table(
        "invitations",
        sa.Column("id", Id, nullable=False),
        sa.Column("sha256", sa.LargeBinary, nullable=False),
        sa.Column("note", sa.LargeBinary, nullable=False),
        sa.Column("inviter_id", Id),
        sa.Column("as_admin", sa.Boolean, nullable=False),
        sa.Column("into_audit", Id),
        sa.Column("role", sa.Text),
        sa.Column("expires_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_invitations"),
        sa.UniqueConstraint("sha256", name="uq_invitations_sha256"),
        _reference("invitations", "inviter_id", "users"),
        _reference("invitations", "into_audit", "audits"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "attempts",
        sa.Column("name", sa.LargeBinary, nullable=False),
        sa.Column("address", sa.LargeBinary, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
    )
    for column in ("name", "address", "at"):
        op.create_index(f"ix_attempts_{column}", "attempts", [column])
