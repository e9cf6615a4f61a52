"""Who is calling, and whether they may."""

import base64
import hashlib
import hmac
import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

from fastapi import Response

from app.api.problems import problem, respond
from app.settings import Settings

ANONYMOUS = ""
"""The owner of everything while there are no keys. No key can have this name."""

_OPEN_PREFIXES = ("/health/", "/static/")
_OPEN_PATHS = ("/docs", "/openapi.json")


def is_open(path: str) -> bool:
    """Whether a path needs no key."""
    return path in _OPEN_PATHS or path.startswith(_OPEN_PREFIXES)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class AccessControl:
    def __init__(self, settings: Settings) -> None:
        self._digests = [(name, _digest(key.encode())) for name, key in settings.keys]
        self._any_host = settings.allow_anonymous
        self._loopback_host = b"localhost"

    def identify(self, method: str, headers: Mapping[bytes, bytes]) -> str | Response:
        """The caller's name, or the refusal to send."""
        # A browser attaches a remembered key, or reaches loopback, for any site that asks it to.
        if method != "GET" and headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
            return respond(problem("forbidden", "Pages of other sites may not call this service."))
        if self._digests:
            name = self._name(headers.get(b"authorization", b""))
            return _challenge(headers.get(b"accept", b"")) if name is None else name
        if self._any_host or self._names_loopback(headers.get(b"host", b"localhost")):
            return ANONYMOUS
        detail = (
            "Without API keys the service answers only to localhost or a loopback address. "
            "Set EVENHAND_API_KEYS, or EVENHAND_ALLOW_ANONYMOUS=true."
        )
        return respond(problem("forbidden", detail))

    def _names_loopback(self, host: bytes) -> bool:
        """Another site's name can be made to resolve to loopback, and must not be served."""
        if host == self._loopback_host:
            return True
        try:
            name = urlsplit(f"//{host.decode('latin-1')}").hostname
        except ValueError:
            return False
        if is_loopback(name or ""):
            self._loopback_host = host
        return host == self._loopback_host

    def _name(self, authorization: bytes) -> str | None:
        """Compares digests, all of them, so that timing shows neither a key nor its length."""
        offered, found = _digest(_key(authorization)), None
        for name, digest in self._digests:
            if hmac.compare_digest(offered, digest):
                found = name
        return found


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


def _challenge(accept: bytes) -> Response:
    detail = "Send `Authorization: Bearer <key>`. In a browser, give the key as the password."
    scheme = "Basic" if b"text/html" in accept else "Bearer"
    return respond(
        problem("unauthorized", detail), {"WWW-Authenticate": f'{scheme} realm="Evenhand"'}
    )
