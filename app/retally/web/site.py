"""The address at which people reach the server, and the provider that may sign them in."""

import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from retally.audits.accounts.provider import Provider
from retally.errors import InputError

_LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})


@dataclass(frozen=True)
class Site:
    url: str
    """Scheme, host and port, with no slash at the end."""
    provider: Provider | None = None

    @classmethod
    def listening_on(cls, host: str, port: int, url: str | None) -> "Site":
        provider = Provider.from_environment()
        if url:
            return cls(checked_url(url), provider)
        if not _is_loopback(host):
            raise InputError(
                f"Listening on {host} opens Retally to other machines, so it must know the address "
                "that people will use. Add --url https://NAME, or set RETALLY_URL."
            )
        return cls(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}", provider)

    @property
    def hosts(self) -> frozenset[str]:
        return _LOOPBACK_NAMES | {urlsplit(self.url).hostname or ""}

    @property
    def is_secure(self) -> bool:
        return self.url.startswith("https:")

    @property
    def cookie(self) -> str:
        # Browsers share cookies between ports, so two servers on one machine need two names.
        name = f"retally_{urlsplit(self.url).port or 'session'}"
        # The prefix keeps a neighbouring host from planting a cookie of this name.
        return f"__Host-{name}" if self.is_secure else name


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def checked_url(url: str, option: str = "--url") -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.path.strip("/") or parts.query or parts.username:
        raise InputError(f"{option} is {url!r}. Give a scheme and host only: https://NAME[:PORT].")
    # Browsers leave the usual port out of an origin.
    usual = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(usual)}"
