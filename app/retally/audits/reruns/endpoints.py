"""The model servers that re-runs may go to. Callers check that an admin asks for a change."""

import os
import re
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct
from sqlalchemy.exc import IntegrityError

from retally.audits.reruns.providers import PROVIDERS
from retally.audits.workspace import Workspace
from retally.errors import ConflictError, InputError, NotFoundError, UnavailableError
from retally.store import endpoints
from retally.store.endpoints import Endpoint

TIMEOUT = 600
MOST_AT_ONCE = 64
LONGEST_TIMEOUT = 7200
_LONGEST_NAME = 80
_URL = re.compile(r"https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/[\w.~/-]*)?", re.I | re.A)
# No pasted key looks like this, and nor does the variable of the database or of a password.
_VARIABLE = re.compile(r"(?=[A-Z0-9_]{1,64}$)([A-Z][A-Z0-9]*_)*(API)?(KEY|TOKEN)(_[A-Z0-9]+)*")
_ROUTES = re.compile(r"(/chat/completions|/api/chat)?/*$")


class EndpointForm(Struct, kw_only=True, forbid_unknown_fields=True):
    name: str
    provider: str
    """ollama, openai, vllm, llama.cpp, openrouter or compatible."""
    url: str = ""
    """By default, the provider's usual address."""
    key_variable: str = ""
    """The name of the environment variable that holds the key. Never the key."""
    concurrency: int | None = None
    timeout: int | None = None
    """In seconds, for one request."""


def list_endpoints(workspace: Workspace) -> list[Endpoint]:
    with workspace.db.read() as connection:
        return endpoints.every(connection)


def find_endpoint(workspace: Workspace, id_or_name: int | str) -> Endpoint:
    known = list_endpoints(workspace)
    for endpoint in known:
        if id_or_name in (endpoint.id, endpoint.name):
            return endpoint
    names = ", ".join(endpoint.name for endpoint in known)
    hint = f"Choose from: {names}." if known else "An admin can add one."
    raise NotFoundError(f"There is no endpoint {id_or_name!r}. {hint}")


def save_endpoint(
    workspace: Workspace, form: EndpointForm, endpoint_id: int | None = None
) -> Endpoint:
    """Add one, or replace the one with that id. Nothing is sent to it."""
    values = _checked(form)
    try:
        with workspace.db.write() as connection:
            if endpoint_id is None:
                return endpoints.add(connection, **values)
            endpoints.change(connection, endpoint_id, **values)
    except IntegrityError as error:
        raise ConflictError(
            f"There is an endpoint named {values['name']!r} already. Choose another name."
        ) from error
    return find_endpoint(workspace, endpoint_id)


def remove_endpoint(workspace: Workspace, id_or_name: int | str) -> None:
    endpoint = find_endpoint(workspace, id_or_name)
    with workspace.db.write() as connection:
        endpoints.remove(connection, endpoint.id)


def has_key(endpoint: Endpoint) -> bool:
    return bool(os.environ.get(endpoint.key_variable or "", "").strip())


def key_of(endpoint: Endpoint) -> str | None:
    if endpoint.key_variable is None:
        return None
    key = os.environ.get(endpoint.key_variable, "").strip()
    if not re.fullmatch(r"[!-~]+", key):
        fault = "holds characters that no key has" if key else "is not set"
        raise UnavailableError(
            f"{endpoint.name} takes its key from {endpoint.key_variable}, which {fault} where "
            "Retally runs its jobs. Set it there, start Retally again, and continue."
        )
    return key


def without_secrets(form: EndpointForm) -> EndpointForm:
    """For showing a refused form again: a value that may be a key is left out."""
    return EndpointForm(
        name=form.name,
        provider=form.provider,
        url="" if re.search(r"[@?#]", form.url) else form.url,
        key_variable=form.key_variable if _VARIABLE.fullmatch(form.key_variable) else "",
        concurrency=form.concurrency,
        timeout=form.timeout,
    )


def _checked(form: EndpointForm) -> dict[str, Any]:
    name, variable = " ".join(form.name.split()), form.key_variable.strip().removeprefix("$")
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(f"Give the endpoint a name of up to {_LONGEST_NAME} characters.")
    if (provider := PROVIDERS.get(form.provider)) is None:
        raise InputError(f"Choose the kind of server from: {', '.join(PROVIDERS)}.")
    if variable and not _VARIABLE.fullmatch(variable):
        raise InputError(
            "Give the name of the variable that holds the key, and never the key: capitals with "
            "the word KEY or TOKEN among them, such as OPENAI_API_KEY."
        )
    concurrency = provider.concurrency if form.concurrency is None else form.concurrency
    timeout = TIMEOUT if form.timeout is None else form.timeout
    if not 1 <= concurrency <= MOST_AT_ONCE or not 1 <= timeout <= LONGEST_TIMEOUT:
        raise InputError(
            f"Allow 1 to {MOST_AT_ONCE} requests at once, and a time-out of 1 to "
            f"{LONGEST_TIMEOUT:,} seconds."
        )
    return {
        "name": name,
        "provider": form.provider,
        "url": _base_url(form.url.strip() or provider.usual_url, form.provider),
        "key_variable": variable or None,
        "concurrency": concurrency,
        "timeout": timeout,
    }


def _base_url(url: str, provider: str) -> str:
    try:
        usable = len(url) <= 500 and _URL.fullmatch(url) and urlsplit(url).port != 0
    except ValueError:
        usable = False
    if not usable:
        raise InputError(
            "Write the address as http://HOST:PORT/PATH or https://HOST/PATH, with no user name, "
            "password or query. A key belongs in an environment variable."
        )
    url = _ROUTES.sub("", url, count=1)
    if provider == "ollama":
        return url.removesuffix("/v1").removesuffix("/api")
    return url if urlsplit(url).path else f"{url}/v1"
