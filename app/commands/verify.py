"""`evenhand verify`. What it needs is imported only when it runs."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

EXIT_STATUS = (
    "Exit status: 0 all agree, 1 something differs, 2 bad input or something was not checked."
)
_MOST_SHOWN = 10


def verify(
    bundle: Annotated[Path, Argument(help="A dossier's bundle.zip.")],
    *,
    data: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="A file that the jobs read, a request that held its own rows, or a rule's file. "
            "Repeat it for each.",
        ),
    ] = None,
    sha256: Annotated[
        str | None, Option(metavar="HASH", help="The dossier's hash, as you noted it.")
    ] = None,
) -> None:
    """Run a dossier's jobs again and compare. It needs no service."""
    from app import temporary
    from app.commands.running import ERROR, plain_messages
    from app.core.errors import EvenhandError
    from app.features.dossiers import differences, verify
    from app.features.dossiers.bundle import unpack

    counts: Counter[str] = Counter()
    with plain_messages(), temporary.own_folder():
        try:
            with bundle.open("rb") as file:
                dossier = unpack(file)
            _say(f"Dossier: {dossier.manifest.name}", f"SHA-256: {dossier.sha256}")
            _say(*verify.other_versions(dossier))
            for check in verify.verify(dossier, data or [], sha256):
                counts[check.status] += 1
                details = [*check.details[:_MOST_SHOWN]]
                if more := len(check.details) - len(details):
                    details.append(f"There are {more:,} more differences.")
                _say(f"{check.status:<11}  {check.subject}")
                _say(*(f"{'':<13}{line}" for line in (*details, *check.notes)))
        except EvenhandError as error:
            raise ValueError(error.detail) from None
    if counts["agrees"] == counts.total():
        _say(
            f"All agree. Numbers were compared to a relative {differences.RELATIVE:g} or an "
            f"absolute {differences.ABSOLUTE:g}, and all else exactly."
        )
        return
    _say(
        f"Not verified. Differing: {counts['differs']}. Not checked: {counts['not checked']}. "
        f"Agreeing: {counts['agrees']}."
    )
    raise typer.Exit(1 if counts["differs"] else ERROR)


def _say(*lines: str) -> None:
    """A bundle's text cannot begin a line of its own, or send codes to the terminal."""
    from app.reports.words import visible

    for line in lines:
        typer.echo(visible(line))
