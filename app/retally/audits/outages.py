"""A full disk or an absent database, told apart from a fault of Retally's and put into words."""

import errno

from sqlalchemy.exc import DBAPIError, OperationalError

_FULL_CODES = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "53100")
# The drivers file a wrong or oversized statement under the same type as a lost connection.
_LASTING_CODES = ("SQLITE_ERROR", "54")


def _code(error: DBAPIError) -> str:
    return getattr(error.orig, "sqlite_errorname", "") or getattr(error.orig, "sqlstate", "") or ""


def may_pass(error: BaseException) -> bool:
    """Whether the database could take the same statement later."""
    return isinstance(error, OperationalError) and not _code(error).startswith(_LASTING_CODES)


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, DBAPIError):
        return _code(error) in _FULL_CODES
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def outage_message(error: BaseException) -> str | None:
    """None if the error is no outage."""
    if is_disk_full(error):
        disk = "The database's disk" if isinstance(error, DBAPIError) else "The disk"
        return f"{disk} is full. Free some space and try again. Nothing was lost."
    if may_pass(error):
        return "The database is not answering. Try again shortly. Nothing was lost."
    return None
