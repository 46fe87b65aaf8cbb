"""A task's JSON Schema, compiled once."""

from typing import Any

from retally.errors import InputError


def check_schema(schema: Any) -> None:
    """Raise InputError unless this is a usable JSON Schema that refers to nothing outside it."""
    import jsonschema_rs

    try:
        jsonschema_rs.validator_for(schema, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise InputError(f"The schema is not a usable JSON Schema: {error}") from None
