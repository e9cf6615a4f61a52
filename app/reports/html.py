"""Templates to HTML, and the security policy that goes with a report."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from app import __version__
from app.reports import words
from app.reports.parts import Report
from app.reports.wording import reworded
from app.schemas.common import Finding, Notice

_MOST_BESIDE = 3
"""How many warnings of one code stand beside the finding."""

STATIC = Path(__file__).with_name("static")

_STYLE = "".join((STATIC / name).read_text("utf-8") for name in ("base.css", "report.css"))
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()

REPORT_POLICY = (
    f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; img-src data:; "
    "base-uri 'none'; form-action 'none'"
)
"""A report runs no script and loads nothing. It carries this itself, to keep it once saved."""

templates = Environment(
    loader=FileSystemLoader([Path(__file__).with_name("templates"), Path(__file__).parents[1]]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals |= {"version": __version__, "report_style": _STYLE, "policy": REPORT_POLICY}
# Compiled now, while the process starts, so that the first reader does not wait for it.
templates.get_template("report.html")


def render(template: str, **values: Any) -> str:
    """`template` is one of this package's own, or a path such as features/x/page.html."""
    return templates.get_template(template).render(values)


def place_warnings(warnings: Sequence[Notice]) -> tuple[list[Notice], list[Notice]]:
    """The cautions that stand beside the finding, and the warnings that come further down."""
    beside: list[Notice] = []
    below: list[Notice] = []
    seen: Counter[str] = Counter()
    for notice in warnings:
        seen[notice.code] += 1
        leads = notice.severity == "caution" and seen[notice.code] <= _MOST_BESIDE
        shown = notice.model_copy(update={"message": words.visible(notice.message)})
        (beside if leads else below).append(shown)
    return beside, below


def report_page(
    report: Report,
    finding: Finding,
    warnings: Sequence[Notice],
    *,
    name: str | None = None,
    date: datetime,
    source: str,
    settings: Sequence[tuple[str, str]],
    provenance: Sequence[tuple[str, str]],
    scopes: Sequence[str] = (),
) -> bytes:
    """A page that needs nothing else."""
    report, finding, warnings = reworded((report, finding, warnings), scopes)
    beside, below = place_warnings(warnings)
    return render(
        "report.html",
        report=report,
        finding=finding,
        name=name and words.name(name),
        date=words.day(date),
        source=source,
        warnings_beside=beside,
        warnings_below=below,
        settings=settings,
        provenance=provenance,
    ).encode()


def with_links(report: bytes, links: dict[str, str]) -> bytes:
    """A report with links back to the service, which a copy that is meant for keeping lacks."""
    return report.replace(b"<main>", render("links.html", links=links).encode() + b"<main>", 1)


def split_report(report: bytes) -> tuple[str, str]:
    """A report's first screen and the sections after it, for a page that shows more around them."""
    content = report.decode().partition("<main>")[2].rpartition("</main>")[0]
    finding, end, rest = content.partition("</section>")
    return finding + end, rest
