"""`evenhand adopt`, which gives what was stored without keys to a name."""

import typer

from app.api.access import ANONYMOUS
from app.core.errors import InvalidInput
from app.core.text import quote, quote_all
from app.reports.words import counted
from app.settings import Settings
from app.storage.adoption import transfer
from app.storage.database import Database

_NOUNS = {
    "datasets": ("file",),
    "jobs": ("job",),
    "documents": ("rule, model or dossier", "rules, models and dossiers"),
    "monitors": ("monitor",),
}


def adopt(database: Database, settings: Settings, name: str) -> None:
    # There is no way back, so a mistyped name must not get the data.
    if name not in settings.names:
        raise InvalidInput(
            f"EVENHAND_API_KEYS has no key for {quote(name)}. "
            f"Its names are: {quote_all(sorted(settings.names)) or 'none'}."
        )
    with database.transaction() as connection:
        moved = transfer(connection, ANONYMOUS, name)
    given = "; ".join(counted(moved[table], *nouns) for table, nouns in _NOUNS.items())
    typer.echo(f"Given to {name}: {given}.")
