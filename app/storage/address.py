"""Reading EVENHAND_DATABASE_URL."""

import re

import sqlalchemy as sa

from app.settings import Settings

_SEVERAL_HOSTS = re.compile(r"(postgres[\w+]*://(?:[^@]*@)?+)([^/?]*,[^/?]*)(.*)")
_HOST = re.compile(r"(?:\[(.+)\]|([^:]+))(?::(\d+))?")
_UNREADABLE = (
    "EVENHAND_DATABASE_URL must look like sqlite:///evenhand.db or "
    "postgresql://user:password@host:5432/database"
)


def database_url(settings: Settings) -> sa.URL:
    try:
        url = _parse(settings.database_url.get_secret_value())
    except (ValueError, sa.exc.ArgumentError):
        # The cause may quote a part of the password.
        raise ValueError(_UNREADABLE) from None
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "postgresql":
        # Without it, a database whose encoding is SQL_ASCII gives bytes in place of text.
        return url.update_query_dict({"client_encoding": "utf8"})
    if url.get_backend_name() != "sqlite":
        raise ValueError("EVENHAND_DATABASE_URL must name SQLite or PostgreSQL")
    if url.database in (None, "", ":memory:"):
        raise ValueError("EVENHAND_DATABASE_URL must name a file, which processes can share")
    return url


def _parse(text: str) -> sa.URL:
    """PostgreSQL lists several hosts before the path, and SQLAlchemy takes them only as a query."""
    if not (several := _SEVERAL_HOSTS.fullmatch(text)):
        return sa.make_url(text)
    before, listed, after = several.groups()
    hosts, ports = [], []
    for each in listed.split(","):
        if not (host := _HOST.fullmatch(each)):
            raise ValueError
        hosts.append(host[1] or host[2])
        ports.append(host[3] or "5432")
    url = sa.make_url(before + after)
    # The first host that answers may be a standby.
    query = {"target_session_attrs": "read-write", **url.query}
    return url.set(query=query | {"host": ",".join(hosts), "port": ",".join(ports)})


def libpq_options(url: sa.URL) -> dict[str, str]:
    """A PostgreSQL URL as PostgreSQL's own programs take it."""
    _, options = url.get_dialect()().create_connect_args(url)
    return {name: str(value) for name, value in options.items() if name != "context"}
