"""Who is calling, and whether they may."""

import base64
import hashlib
import hmac
import ipaddress
from collections.abc import Callable, Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from anyio import to_thread
from fastapi import Request, Response
from starlette.types import Scope

from app.api import browsers, sessions
from app.api.problems import problem, respond
from app.settings import Settings
from app.storage.database import Database
from app.storage.owned import Row

ANONYMOUS = ""
"""The owner of everything while there are no keys. No key can have this name."""

CHALLENGE = {"WWW-Authenticate": 'Bearer realm="Evenhand"'}

_FOLLOWS_LINK = "upgrade-insecure-requests"
_OPEN_PREFIXES = ("/health/", "/static/")
_OPEN_PATHS = ("/docs", "/openapi.json", "/sign-in", "/sign-out")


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
    """`sign_in_page` is what a person gets in place of a page that needs a key."""

    def __init__(
        self, settings: Settings, database: Database, sign_in_page: Callable[[Request], Response]
    ) -> None:
        self._settings, self._database, self._sign_in_page = settings, database, sign_in_page
        self._digests = [(name, _digest(key.encode())) for name, key in settings.keys]

    async def identify(self, scope: Scope, headers: Mapping[bytes, bytes]) -> str | Response:
        """The caller's name, or the refusal to send. Puts any `session_id` into the scope."""
        # Any site can make a browser send a request here, also one that signs it in as another.
        if scope["method"] != "GET" and _from_other_site(headers):
            detail = "Pages of other sites may not call this service."
            return respond(problem("forbidden", detail), scope=scope)
        if is_open(scope["path"]):
            return ANONYMOUS
        if self._digests:
            authorization = headers.get(b"authorization", b"")
            if name := self.name_of(_key(authorization)):
                return name
            request = Request(scope)
            # A wrong bearer key is an error, while a password may be meant for a proxy.
            is_bearer = authorization.lower().startswith(b"bearer")
            cookie = None if is_bearer else request.cookies.get(sessions.COOKIE)
            if cookie and (session := await to_thread.run_sync(self._session, cookie)):
                scope["session_id"] = session.id
                return str(session.caller)
            return self._challenge(request)
        if self._settings.allow_anonymous or _is_local(scope, headers.get(b"host", b"localhost")):
            return ANONYMOUS
        detail = (
            "Without API keys the service answers only to localhost or a loopback address. "
            "Set EVENHAND_API_KEYS, or EVENHAND_ALLOW_ANONYMOUS=true."
        )
        return respond(problem("forbidden", detail), scope=scope)

    def name_of(self, key: bytes) -> str | None:
        """Every digest is compared, so that timing reveals nothing of a key."""
        offered, found = _digest(key), None
        for name, digest in self._digests:
            if hmac.compare_digest(offered, digest):
                found = name
        return found

    def _session(self, cookie: str) -> Row | None:
        with self._database.transaction() as connection:
            return sessions.find(connection, self._settings, cookie)

    def _challenge(self, request: Request) -> Response:
        """The status is 401 for people too, so that no program takes the page for its answer."""
        # Browsers send this header when they follow a link, as to a download under /v1.
        is_person = browsers.wants_page(request.scope) or _FOLLOWS_LINK in request.headers
        if is_person and request.method == "GET":
            return self._sign_in_page(request)
        detail = (
            "You are no longer signed in. Sign in again in another tab, and then try once more."
            if is_person
            else "Send `Authorization: Bearer <key>`."
        )
        return respond(problem("unauthorized", detail), CHALLENGE, scope=request.scope)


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
    """A bearer token, or a Basic password, which is all that some tools can send."""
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
