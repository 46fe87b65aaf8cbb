"""Numbers as people write them."""

from decimal import Decimal, InvalidOperation


def canonical_number(text: str) -> str | None:
    """The canonical form ("1234.5", "-7/3") of a bare value, or None if it is not one number."""
    try:
        return format(Decimal(text.replace(",", "")).normalize(), "f")
    except InvalidOperation:
        return None
