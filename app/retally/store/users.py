"""People, and the secrets by which they sign in. Only a secret's hash is stored."""

import unicodedata
from datetime import datetime
from typing import Literal

from msgspec import Struct
from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    LargeBinary,
    Table,
    Text,
    delete,
    exists,
    false,
    func,
    insert,
    or_,
    select,
    update,
)

from retally.store.columns import (
    Moment,
    Verbatim,
    created_at,
    metadata,
    now,
    numbered_table,
    parent,
    required,
)
from retally.store.database import upsert

users = numbered_table(
    "users",
    required("name", Verbatim, unique=True),
    required("is_admin", Boolean),
    created_at(),
    Column("password_hash", Text),
    required("disabled", Boolean, server_default=false()),
)

# Every name that someone has had. Records name their authors, so a name never passes to another.
user_names = Table(
    "user_names", metadata, Column("folded", Verbatim, primary_key=True), parent("user_id", "users")
)

credentials = numbered_table(
    "credentials",
    parent("user_id", "users", index=True),
    required("kind", Text),
    required("sha256", LargeBinary, unique=True),
    Column("expires_at", Moment),
    created_at(),
    Column("label", Verbatim),
    Column("used_at", Moment),
)

identities = Table(
    "identities",
    metadata,
    Column("issuer", Verbatim, primary_key=True),
    Column("subject", Verbatim, primary_key=True),
    parent("user_id", "users"),
)

CredentialKind = Literal["link", "reset", "session", "token"]

_LOCK = 0x7573_6572_73


class User(Struct, frozen=True):
    id: int
    name: str
    is_admin: bool


class Account(User, frozen=True):
    disabled: bool
    has_password: bool
    has_identity: bool
    """Whether it is linked to an OpenID Connect provider."""
    created_at: datetime

    @property
    def can_sign_in(self) -> bool:
        """Without being given a link."""
        return not self.disabled and (self.has_password or self.has_identity)


class Token(Struct, frozen=True):
    id: int
    label: str
    created_at: datetime
    expires_at: datetime | None
    used_at: datetime | None


_ENABLED = select(users.c.id, users.c.name, users.c.is_admin).where(~users.c.disabled)
_ACCOUNTS = select(
    users.c.id,
    users.c.name,
    users.c.is_admin,
    users.c.disabled,
    users.c.password_hash.is_not(None),
    exists().where(identities.c.user_id == users.c.id),
    users.c.created_at,
)


def fold(name: str) -> str:
    """Names are the same if they differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def lock(connection: Connection) -> None:
    """Make other changes to accounts wait for this transaction, as they always do on SQLite."""
    if connection.dialect.name != "sqlite":
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))


def add(connection: Connection, name: str, *, is_admin: bool) -> User:
    statement = insert(users).values(name=name, is_admin=is_admin).returning(users.c.id)
    user = User(connection.execute(statement).scalar_one(), name, is_admin)
    connection.execute(insert(user_names).values(folded=fold(name), user_id=user.id))
    return user


def rename(connection: Connection, user_id: int, name: str) -> None:
    reserve = upsert(connection, user_names).values(folded=fold(name), user_id=user_id)
    connection.execute(reserve.on_conflict_do_nothing())
    change(connection, user_id, name=name)


def change(connection: Connection, user_id: int, **values: object) -> None:
    connection.execute(update(users).where(users.c.id == user_id).values(**values))


def get(connection: Connection, user_id: int) -> Account | None:
    row = connection.execute(_ACCOUNTS.where(users.c.id == user_id)).first()
    return Account(*row) if row else None


def ever_named(connection: Connection, name: str) -> Account | None:
    query = _ACCOUNTS.join_from(users, user_names).where(user_names.c.folded == fold(name))
    row = connection.execute(query).first()
    return Account(*row) if row else None


def everyone(connection: Connection) -> list[Account]:
    found = [Account(*row) for row in connection.execute(_ACCOUNTS)]
    return sorted(found, key=lambda account: (account.disabled, fold(account.name)))


def first_admin(connection: Connection) -> User | None:
    row = connection.execute(_ENABLED.where(users.c.is_admin).order_by(users.c.id).limit(1)).first()
    return User(*row) if row else None


def password_hash(connection: Connection, user_id: int) -> str | None:
    query = select(users.c.password_hash).where(users.c.id == user_id, ~users.c.disabled)
    found: str | None = connection.scalar(query)
    return found


def add_credential(
    connection: Connection,
    user_id: int,
    kind: CredentialKind,
    sha256: bytes,
    expires_at: datetime | None,
    label: str | None = None,
) -> None:
    connection.execute(delete(credentials).where(credentials.c.expires_at < now()))
    connection.execute(
        insert(credentials).values(
            user_id=user_id, kind=kind, sha256=sha256, expires_at=expires_at, label=label
        )
    )


def holder(connection: Connection, kind: CredentialKind, sha256: bytes) -> User | None:
    row = connection.execute(
        _ENABLED.join(credentials).where(
            credentials.c.kind == kind,
            credentials.c.sha256 == sha256,
            or_(credentials.c.expires_at.is_(None), credentials.c.expires_at > now()),
        )
    ).first()
    return User(*row) if row else None


def last_use(connection: Connection, sha256: bytes) -> datetime | None:
    query = select(credentials.c.used_at).where(credentials.c.sha256 == sha256)
    moment: datetime | None = connection.scalar(query)
    return moment


def note_use(connection: Connection, sha256: bytes) -> None:
    connection.execute(
        update(credentials).where(credentials.c.sha256 == sha256).values(used_at=now())
    )


def tokens_of(connection: Connection, user_id: int) -> list[Token]:
    """Newest first."""
    query = select(*(credentials.c[name] for name in Token.__struct_fields__)).where(
        credentials.c.user_id == user_id,
        credentials.c.kind == "token",
        or_(credentials.c.expires_at.is_(None), credentials.c.expires_at > now()),
    )
    return [Token(*row) for row in connection.execute(query.order_by(credentials.c.id.desc()))]


def remove_credential(connection: Connection, **which: object) -> bool:
    return bool(connection.execute(delete(credentials).filter_by(**which)).rowcount)


def remove_credentials(connection: Connection, user_id: int, *kinds: CredentialKind) -> None:
    connection.execute(
        delete(credentials).where(credentials.c.user_id == user_id, credentials.c.kind.in_(kinds))
    )


def identified_as(connection: Connection, issuer: str, subject: str) -> Account | None:
    query = select(identities.c.user_id).filter_by(issuer=issuer, subject=subject)
    user_id = connection.scalar(query)
    return None if user_id is None else get(connection, user_id)


def set_identity(connection: Connection, user_id: int, issuer: str, subject: str) -> None:
    remove_identity(connection, user_id)
    connection.execute(insert(identities).values(issuer=issuer, subject=subject, user_id=user_id))


def remove_identity(connection: Connection, user_id: int) -> None:
    connection.execute(delete(identities).where(identities.c.user_id == user_id))
