"""What the workbench's routes share: its templates, redirects and posted forms."""

import html
import re
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, urlencode

import orjson
from fastapi import Response
from fastapi.responses import RedirectResponse
from jinja2 import ChoiceLoader, FileSystemLoader

from app.api import browsers
from app.api.caller import Caller
from app.api.resources import to_datetime
from app.reports import html as reports
from app.reports import words
from app.web.controls import Posted
from app.web.questions import Question
from app.web.wording import in_form_words

_LONGEST_SHOWN_REQUEST = 20_000
_WARNING = re.compile(r'(?<=<p class="caution">)[^<]*')

assert reports.templates.loader is not None
_own = FileSystemLoader(Path(__file__).with_name("templates"))
_templates = reports.templates.overlay(loader=ChoiceLoader([_own, reports.templates.loader]))
_templates.filters |= {
    "counted": words.counted,
    "moment": to_datetime,
    "option": lambda value: quote(value, safe=""),
    "visible": words.visible,
}


def show(caller: Caller, template: str, status: int = 200, /, **values: Any) -> Response:
    root = browsers.root(caller.request.scope)
    content = _templates.get_template(template).render(root=root, address=address, **values)
    return browsers.page(content, status=status)


def address(path: str, **query: str | None) -> str:
    """A path from the home page, with the parts of a query that have a value."""
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def redirect(caller: Caller, path: str) -> Response:
    """After a POST, so that reloading the page that follows sends nothing again."""
    return RedirectResponse(browsers.root(caller.request.scope) + path, 303)


async def read_posted(caller: Caller) -> Posted:
    return parse_qs((await caller.json_body()).decode(errors="replace"), keep_blank_values=True)


def as_code(path: str, body: bytes) -> str | None:
    """The shell command that sends a request. None where it holds too much data to read."""
    if len(body) > _LONGEST_SHOWN_REQUEST:
        return None
    indented = orjson.dumps(orjson.loads(body), option=orjson.OPT_INDENT_2).decode()
    return (
        f'curl "$EVENHAND_URL{path}" \\\n  -H "Authorization: Bearer $EVENHAND_API_KEY" \\\n'
        f"  --json @- <<'END'\n{indented}\nEND"
    )


def embed(report: bytes, question: Question | None = None) -> tuple[str, str]:
    """A report's finding and the rest, with warnings that name fields as the form does."""

    def reword(found: re.Match[str]) -> str:
        scopes = question.scopes if question else ()
        return html.escape(in_form_words(html.unescape(found[0]), scopes))

    finding, rest = (_WARNING.sub(reword, part) for part in reports.sections(report))
    return finding, rest
