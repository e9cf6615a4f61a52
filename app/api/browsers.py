"""Responses for people: pages, downloads, and addresses that work behind a path prefix."""

import re
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import HTMLResponse
from starlette.datastructures import Headers
from starlette.types import Scope

PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'self'"
)

_NOT_IN_FILE_NAMES = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\u202a-\u202e\u2066-\u2069]+')


def page(content: str | bytes, policy: str = PAGE_POLICY, status: int = 200) -> Response:
    headers = {
        "Content-Security-Policy": f"{policy}; frame-ancestors 'none'",
        # With no-referrer, a form would not say which site it came from.
        "Referrer-Policy": "same-origin",
    }
    return HTMLResponse(content, status, headers)


def wants_page(scope: Scope) -> bool:
    """Whether a person is reading. Some HTTP libraries accept HTML by default, so under /v1 that
    counts only for reports."""
    path = own_path(scope)
    for_programs = path.startswith("/v1/") and not path.endswith("/report")
    return not for_programs and "text/html" in Headers(scope=scope).get("accept", "")


def root(scope: Scope) -> str:
    """The home page's address relative to this request's, so that a proxy may add any prefix."""
    return "../" * (own_path(scope).count("/") - 1) or "./"


def own_path(scope: Scope) -> str:
    return str(scope["path"].removeprefix(scope.get("root_path", "")))


def attachment(name: str, extension: str) -> dict[str, str]:
    """The header that saves a response under a user's name for it, as RFC 6266 says."""
    stem = _NOT_IN_FILE_NAMES.sub(" ", name)[:100].strip(" .") or "download"
    plain = re.sub(r"[^\w .,()-]", "_", stem, flags=re.ASCII)
    value = f'attachment; filename="{plain}.{extension}"'
    if plain != stem:
        value += f"; filename*=UTF-8''{quote(stem, safe='')}.{extension}"
    return {"Content-Disposition": value}
