"""The `evenhand` command.

Imports are made inside the commands, because every computing process imports this module again
and must not load the web server with it.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from app import logs, startup
from app.commands import jobs, verify
from app.commands.cores import usable_cores
from app.commands.streams import escape_lacking_letters

if TYPE_CHECKING:
    from app.settings import Settings
    from app.storage.database import Database

cli = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

_DEFAULT_WORKERS = "one for each available core"


@cli.callback()
def main() -> None:
    """Decisions about people that can be defended. Settings are EVENHAND_* variables."""
    escape_lacking_letters()


cli.command(epilog=jobs.EXIT_STATUS)(jobs.audit)
cli.command(epilog=jobs.EXIT_STATUS)(jobs.run)
cli.command(epilog=verify.EXIT_STATUS)(verify.verify)


@cli.command()
def serve(
    *,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[
        int,
        typer.Option(
            min=0,
            default_factory=usable_cores,
            show_default=_DEFAULT_WORKERS,
            help="Computing processes; 0 is API only.",
        ),
    ],
) -> None:
    """Migrate, then run the API with its computing processes."""
    with startup.importing():
        from app.api.access import is_loopback

    settings = _settings()
    if not (settings.keys or settings.allow_anonymous or is_loopback(host)):
        _fail(
            f"without API keys, anyone who reaches {host} could read every dataset. "
            "Set EVENHAND_API_KEYS, or EVENHAND_ALLOW_ANONYMOUS=true."
        )
    with startup.importing():
        from app import main

    database = _migrated(settings, wait=True)
    _run_and_exit(lambda: main.serve(settings, database, host=host, port=port, processes=workers))


@cli.command()
def worker(
    workers: Annotated[
        int,
        typer.Option(
            min=1,
            default_factory=usable_cores,
            show_default=_DEFAULT_WORKERS,
            help="Computing processes.",
        ),
    ],
) -> None:
    """Migrate, then compute jobs. Start any number, on any machine that reaches the database."""
    with startup.importing():
        from app.jobs.worker import work

    settings = _settings()
    _migrated(settings, wait=True).close()
    _run_and_exit(lambda: work(settings, workers))


@cli.command()
def migrate() -> None:
    """Bring the schema up to date and exit."""
    _migrated(_settings()).close()


@cli.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The file to write.")],
    *,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the file if it exists.")
    ] = False,
) -> None:
    """Copy the database as it is at one moment. The service may keep running."""
    from app.commands.running import plain_messages
    from app.storage.address import database_url
    from app.storage.backup import back_up

    settings = _settings()
    with plain_messages():
        back_up(database_url(settings), file, overwrite=overwrite)
        typer.echo(f"Wrote {file} ({file.stat().st_size:,} bytes).")


@cli.command()
def adopt(name: Annotated[str, typer.Argument(help="A name in EVENHAND_API_KEYS.")]) -> None:
    """Give everything that was stored without keys to a name."""
    from app.commands.adopt import adopt
    from app.core.errors import EvenhandError

    settings = _settings()
    database = _migrated(settings)
    try:
        adopt(database, settings, name)
    except EvenhandError as error:
        _fail(error.detail)
    finally:
        database.close()


@cli.command(hidden=True)
def private(folder: Path, descriptor: int, client: int) -> None:
    """Serve one client, on the listening socket that it passes."""
    from app import private

    private.begin(folder, client)
    try:
        with startup.importing():
            settings = _settings(is_private=True)
            # The computing process starts first, so that its imports run beside those of the API.
            pool = private.start_pool(settings)
            from app import main
        main.serve_privately(settings, pool, descriptor)
    except typer.Exit:
        private.fail()
    except Exception as error:
        typer.echo(repr(error), err=True)
        private.fail()
    private.end(folder)


def _settings(*, is_private: bool = False) -> "Settings":
    from pydantic import ValidationError

    from app.settings import PrivateSettings, Settings

    try:
        settings = PrivateSettings() if is_private else Settings()
    except ValidationError as error:
        faults = [
            "".join(f"EVENHAND_{str(name).upper()}: " for name in fault["loc"]) + fault["msg"]
            for fault in error.errors()
        ]
        _fail("; ".join(faults))
    logs.configure(settings.log_level)
    return settings


def _migrated(settings: "Settings", *, wait: bool = False) -> "Database":
    import sqlalchemy as sa

    from app.jobs import queue
    from app.storage.database import Database
    from app.storage.errors import DatabaseRefused, DatabaseUnavailable
    from app.storage.migrate import NewerDatabase

    try:
        database = Database(settings)
        if wait:
            database.wait_until_up()
        queue.migrate(database)
    except (ValueError, NewerDatabase) as error:
        _fail(str(error))
    except (DatabaseRefused, DatabaseUnavailable) as error:
        _fail_on_database(error.__cause__)
    except (sa.exc.ArgumentError, sa.exc.DatabaseError, OSError) as error:
        _fail_on_database(error)
    return database


def _fail_on_database(error: BaseException | None) -> NoReturn:
    _fail(f"cannot use the database of EVENHAND_DATABASE_URL: {getattr(error, 'orig', error)}")


def _run_and_exit(service: Callable[[], None]) -> NoReturn:
    """Exit without joining DBOS's threads, which wait out any database outage.

    Jobs have been handed back by then, and computing processes exit with their parent.
    """
    from app import temporary

    status = 1
    try:
        with temporary.own_folder():
            service()
        status = 0
    except Exception as error:
        logs.event("service_crashed", level="ERROR", **logs.describe(error))
    finally:
        os._exit(status)


def _fail(message: str) -> NoReturn:
    typer.echo(f"evenhand: {message}", err=True)
    raise typer.Exit(2)


if __name__ == "__main__":
    cli()
