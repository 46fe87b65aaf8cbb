"""The errors that Retally shows to users. Each message says what failed, where, and what to do.

RetallyError
├── InputError          a file, spec, rule or form value that cannot be used
│   └── LimitError      an input past a stated limit
├── NotFoundError       no such thing, or none that this person may see
├── ForbiddenError      the person may see the thing, but not do this to it
├── ConflictError       the action does not fit the present state
└── UnavailableError    something outside Retally is missing: a model, an extra, a server
"""


class RetallyError(Exception):
    """Caught once, at the web and command-line edges, and shown as it is."""


class InputError(RetallyError, ValueError):
    pass


class LimitError(InputError):
    pass


class NotFoundError(RetallyError):
    pass


class ForbiddenError(RetallyError):
    pass


class ConflictError(RetallyError):
    pass


class UnavailableError(RetallyError):
    pass
