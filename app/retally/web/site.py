"""The address at which people reach the server."""

import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from retally.errors import InputError

_LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})


@dataclass(frozen=True)
class Site:
    url: str
    """Scheme, host and port, with no slash at the end."""

    @classmethod
    def listening_on(cls, host: str, port: int, url: str | None) -> "Site":
        if url:
            return cls(_checked(url))
        if not _is_loopback(host):
            raise InputError(
                f"Listening on {host} opens Retally to other machines, so it must know the address "
                "that people will use. Add --url https://NAME, or set RETALLY_URL."
            )
        return cls(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")

    @property
    def hosts(self) -> frozenset[str]:
        return _LOOPBACK_NAMES | {urlsplit(self.url).hostname or ""}

    @property
    def is_secure(self) -> bool:
        return self.url.startswith("https:")

    @property
    def cookie(self) -> str:
        # Browsers share cookies between ports, so two servers on one machine need two names.
        return f"retally_{urlsplit(self.url).port or 'session'}"


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.path.strip("/") or parts.query or parts.username:
        raise InputError(f"--url is {url!r}. Give a scheme and host only: https://NAME[:PORT].")
    return f"{parts.scheme}://{parts.netloc.lower()}"
