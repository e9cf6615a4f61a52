"""Who is calling, and whether they may."""

import base64
import hashlib
import hmac
import ipaddress
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from fastapi import Response
from starlette.types import Scope

from app.api.problems import problem, respond
from app.settings import Settings

ANONYMOUS = ""
"""The owner of everything while there are no keys. No key can have this name."""

_OPEN_PREFIXES = ("/health/", "/static/")
_OPEN_PATHS = ("/docs", "/openapi.json")


def is_open(path: str) -> bool:
    """Whether a path needs no key."""
    return path in _OPEN_PATHS or path.startswith(_OPEN_PREFIXES)


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class AccessControl:
    def __init__(self, settings: Settings) -> None:
        self._digests = [(name, _digest(key.encode())) for name, key in settings.keys]
        self._any_host = settings.allow_anonymous

    def identify(self, scope: Scope, headers: Mapping[bytes, bytes]) -> str | Response:
        """The caller's name, or the refusal to send."""
        # Any site can make a browser send a request here, with the key that the browser remembers.
        if scope["method"] != "GET" and _from_other_site(headers):
            detail = "Pages of other sites may not call this service."
            return respond(problem("forbidden", detail), scope=scope)
        if self._digests:
            name = self._name(headers.get(b"authorization", b""))
            return _challenge(scope, headers.get(b"accept", b"")) if name is None else name
        if self._any_host or _is_local(scope, headers.get(b"host", b"localhost")):
            return ANONYMOUS
        detail = (
            "Without API keys the service answers only to localhost or a loopback address. "
            "Set EVENHAND_API_KEYS, or EVENHAND_ALLOW_ANONYMOUS=true."
        )
        return respond(problem("forbidden", detail), scope=scope)

    def _name(self, authorization: bytes) -> str | None:
        """The key's name. Every digest is compared, so that timing reveals nothing of a key."""
        offered, found = _digest(_key(authorization)), None
        for name, digest in self._digests:
            if hmac.compare_digest(offered, digest):
                found = name
        return found


def _from_other_site(headers: Mapping[bytes, bytes]) -> bool:
    """Browsers send `Sec-Fetch-Site` only over TLS or to loopback, and `Origin` everywhere."""
    if site := headers.get(b"sec-fetch-site"):
        return site in (b"cross-site", b"same-site")
    if (origin := headers.get(b"origin")) is None:
        return False
    host = origin.partition(b"://")[2]
    return not host or host not in (headers.get(b"host"), headers.get(b"x-forwarded-host"))


def _is_local(scope: Scope, host: bytes) -> bool:
    """Whether a request both arrived at a loopback address and names one in its `Host` header.

    The header matters because another site can make its own name resolve to loopback.
    """
    try:
        name = urlsplit(f"//{host.decode('latin-1')}").hostname
    except ValueError:
        return False
    address, port = scope.get("server") or ("", None)
    # Without a port, the request came through a Unix socket or from inside this process.
    return is_loopback(name or "") and (port is None or is_loopback(address))


def _key(authorization: bytes) -> bytes:
    """Programs send the key as a bearer token; browsers send it as a Basic password."""
    scheme, _, credentials = authorization.partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials.strip()
    try:
        pair = base64.b64decode(credentials) if scheme.lower() == b"basic" else b""
    except ValueError:
        return b""
    return pair.partition(b":")[2]


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()


def _challenge(scope: Scope, accept: bytes) -> Response:
    detail = "Send `Authorization: Bearer <key>`. In a browser, give the key as the password."
    scheme = "Basic" if b"text/html" in accept else "Bearer"
    return respond(
        problem("unauthorized", detail),
        {"WWW-Authenticate": f'{scheme} realm="Evenhand"'},
        scope=scope,
    )
