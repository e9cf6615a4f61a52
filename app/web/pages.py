"""What the workbench's routes share: its templates, redirects and posted forms."""

from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote

import orjson
from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from jinja2 import ChoiceLoader, FileSystemLoader

from app.api import browsers
from app.api.caller import Caller
from app.api.resources import to_datetime
from app.kinds import address
from app.reports import html as reports
from app.reports import words
from app.reports.wording import in_form_words
from app.web.controls import Posted
from app.web.sections import Form, collections

_LONGEST_SHOWN_REQUEST = 20_000

assert reports.templates.loader is not None
_own = FileSystemLoader([Path(__file__).with_name("templates"), Path(__file__).parents[1]])
_templates = reports.templates.overlay(loader=ChoiceLoader([_own, reports.templates.loader]))
_templates.filters |= {
    "counted": words.counted,
    "in_form_words": in_form_words,
    "moment": to_datetime,
    "option": lambda value: quote(value, safe=""),
    "visible": words.visible,
}


def show(caller: Caller, template: str, status: int = 200, /, **values: Any) -> Response:
    """`template` is one of the workbench's own, or a path such as features/x/page.html."""
    return render_page(caller.request, template, status, **values)


def render_page(request: Request, template: str, status: int, /, **values: Any) -> Response:
    content = _templates.get_template(template).render(
        root=browsers.root(request.scope),
        signed_in_as=request.scope.get("owner"),
        session_id=request.scope.get("session_id"),
        address=address,
        collections=collections().values(),
        **values,
    )
    return browsers.page(content, status=status)


def redirect(caller: Caller, path: str) -> Response:
    """After a POST, so that reloading the page that follows sends nothing again."""
    return RedirectResponse(browsers.root(caller.request.scope) + path, 303)


async def read_posted(caller: Caller) -> Posted:
    return parse_qs((await caller.json_body()).decode(errors="replace"), keep_blank_values=True)


def saved(report: bytes, name: str) -> Response:
    return Response(report, headers=browsers.attachment(name, "html"), media_type="text/html")


def as_code(form: Form, body: bytes, **ids: str | None) -> dict[str, str]:
    """The code that sends a request, by language. Empty where it holds too much data to read."""
    if len(body) > _LONGEST_SHOWN_REQUEST:
        return {}
    request = orjson.loads(body)
    fields = "".join(f"    {name!r}: {value!r},\n" for name, value in request.items())
    return {
        "Python": f"import evenhand\n\nrequest = {{\n{fields}}}\n"
        f"client = evenhand.connect()\nanswer = client.{form.python.format(**ids)}",
        "Shell": f'curl "$EVENHAND_URL{form.path.format(**ids)}" \\\n'
        '  -H "Authorization: Bearer $EVENHAND_API_KEY" \\\n'
        f"  --json @- <<'END'\n{orjson.dumps(request, option=orjson.OPT_INDENT_2).decode()}\nEND",
    }
