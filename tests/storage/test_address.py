"""EVENHAND_DATABASE_URL, against what PostgreSQL's own library reads from it."""

import pytest
from psycopg.conninfo import conninfo_to_dict

from app.settings import Settings
from app.storage.address import database_url, libpq_options


def read(url):
    return libpq_options(database_url(Settings(database_url=url)))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://host1:5432,host2:5433/db",
        "postgres://me:a,b%40c@[::1]:1,10.0.0.2:2,c:3/db?sslmode=require",
        "postgresql://me@a:1,b:2?target_session_attrs=primary",
    ],
)
def test_several_hosts_are_read_as_libpq_reads_them(url):
    ours = {"client_encoding": "utf8", "target_session_attrs": "read-write"}
    assert read(url) == ours | conninfo_to_dict(url)


def test_a_comma_in_a_password_lists_no_hosts():
    assert read("postgresql://me:a,b/c@host/db")["password"] == "a,b/c"
    assert read("postgresql://a,b:1/db")["port"] == "5432,1"


@pytest.mark.parametrize(
    "url", ["postgresql://me:Zq81/db", "postgresql://a:Zq81,b/db", "postgresql://a,/db", "Zq81"]
)
def test_an_unreadable_address_is_refused_and_not_quoted(url):
    with pytest.raises(ValueError, match="must look like") as caught:
        read(url)
    assert "Zq81" not in str(caught.value)
