"""Templates to HTML, and the security policy that goes with a report."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from app import __version__

STATIC = Path(__file__).with_name("static")

_STYLE = "".join((STATIC / name).read_text("utf-8") for name in ("base.css", "report.css"))
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()

REPORT_POLICY = (
    f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; img-src data:; "
    "base-uri 'none'; form-action 'none'"
)
"""A report runs no script and loads nothing. It carries this itself, to keep it once saved."""

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"version": __version__, "report_style": _STYLE, "policy": REPORT_POLICY}
# Compiled now, while the process starts, so that the first reader does not wait for it.
_templates.get_template("report.html")


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values)
