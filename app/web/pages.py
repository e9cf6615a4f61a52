"""What the workbench's routes share: its templates, redirects and posted forms."""

import html
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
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
from app.schemas.common import Notice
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
    "in_form_words": in_form_words,
    "moment": to_datetime,
    "option": lambda value: quote(value, safe=""),
    "visible": words.visible,
}


class Step(NamedTuple):
    label: str
    address: str


class Outcome(NamedTuple):
    """What a form that starts no job shows above itself. `rows` are its first decisions."""

    finding: str
    details: str
    warnings: Sequence[Notice]
    steps: Sequence[Step] = ()
    rows: Sequence[Sequence[str]] = ()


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


def saved(report: bytes, name: str) -> Response:
    return Response(report, headers=browsers.attachment(name, "html"), media_type="text/html")


def as_code(question: Question, body: bytes, **ids: str | None) -> dict[str, str]:
    """The code that sends a request, by language. Empty where it holds too much data to read."""
    if len(body) > _LONGEST_SHOWN_REQUEST:
        return {}
    request = orjson.loads(body)
    fields = "".join(f"    {name!r}: {value!r},\n" for name, value in request.items())
    return {
        "Python": f"import evenhand\n\nrequest = {{\n{fields}}}\n"
        f"client = evenhand.connect()\nanswer = client.{question.python.format(**ids)}",
        "Shell": f'curl "$EVENHAND_URL{question.path.format(**ids)}" \\\n'
        '  -H "Authorization: Bearer $EVENHAND_API_KEY" \\\n'
        f"  --json @- <<'END'\n{orjson.dumps(request, option=orjson.OPT_INDENT_2).decode()}\nEND",
    }


def embed(report: bytes, question: Question | None = None) -> tuple[str, str]:
    """A report's finding and the rest, with warnings that name fields as the form does."""

    def reword(found: re.Match[str]) -> str:
        scopes = question.scopes if question else ()
        return html.escape(in_form_words(html.unescape(found[0]), scopes))

    finding, rest = (_WARNING.sub(reword, part) for part in reports.sections(report))
    return finding, rest
