"""Signing in with a key, and signing out."""

import re
from urllib.parse import parse_qs, quote

from fastapi import APIRouter, Request, Response

from app.api import sessions
from app.api.access import CHALLENGE
from app.api.browsers import own_path
from app.api.caller import Caller, Calling
from app.core.errors import TooLarge
from app.web.pages import redirect, render_page

router = APIRouter(include_in_schema=False)

_MOST_BYTES = 64 * 1024
"""Anyone may send this form, so it gets far less room than other bodies."""
_is_own_address = re.compile(r"[\w-]+(/[\w-][\w.-]*)*(\?[!-~]*)?", re.ASCII).fullmatch


def ask_for_key(request: Request) -> Response:
    """The sign-in page, in place of one that needs a key. Signing in leads back to that one."""
    path, query = quote(own_path(request.scope)[1:]), request.scope["query_string"]
    return _page(request, 401, f"{path}?{query.decode('latin-1')}" if query else path)


def _page(request: Request, status: int, then: str, *, refused: bool = False) -> Response:
    response = render_page(request, "sign_in.html", status, then=then, refused=refused)
    if status == 401:
        response.headers.update(CHALLENGE)
    return response


@router.get("/sign-in")
async def show_sign_in(caller: Calling) -> Response:
    return _page(caller.request, 200, "") if caller.runtime.settings.keys else redirect(caller, "")


@router.post("/sign-in")
async def sign_in(caller: Calling) -> Response:
    body = b""
    async for chunk in caller.stream("max_json_bytes"):
        if len(body := body + chunk) > _MOST_BYTES:
            raise TooLarge(f"The form exceeds {_MOST_BYTES:,} bytes.")
    posted = parse_qs(body.decode(errors="replace"))
    key, then = posted.get("key", [""])[0].strip(), posted.get("then", [""])[0]
    if (name := caller.runtime.access.name_of(key.encode())) is None:
        return _page(caller.request, 401, then, refused=True)
    await _end_session(caller)
    settings = caller.runtime.settings
    cookie = await caller.query(
        lambda connection, _: sessions.begin(connection, settings, name, key)
    )
    response = redirect(caller, then if _is_own_address(then) else "")
    # Without a path, a browser keeps the cookie for this page's folder, which is a proxy's prefix.
    response.set_cookie(
        sessions.COOKIE, cookie, path=None, httponly=True, secure=_has_tls(caller.request)
    )
    return response


@router.post("/sign-out")
async def sign_out(caller: Calling) -> Response:
    await _end_session(caller)
    response = redirect(caller, "sign-in")
    response.set_cookie(sessions.COOKIE, max_age=0, path=None)
    return response


async def _end_session(caller: Caller) -> None:
    settings, cookie = caller.runtime.settings, caller.request.cookies.get(sessions.COOKIE, "")
    await caller.query(lambda connection, _: sessions.end(connection, settings, cookie))


def _has_tls(request: Request) -> bool:
    """TLS ends at a proxy, but a browser says in `Origin` how it reached the form."""
    return request.headers.get("origin", "").startswith("https://")
