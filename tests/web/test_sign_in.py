"""Signing in and out, on several API processes that share a database."""

import time

import pytest
import sqlalchemy as sa

from app.api import sessions
from app.settings import Settings
from app.storage import tables
from app.storage.database import Database
from app.storage.migrate import upgrade
from tests.web.forms import AS_A_BROWSER, Page, visit

KEY = "a-key-of-ana"


@pytest.fixture(scope="module")
def replicas(start_for_module, tmp_path_factory):
    """In the second, Ben's key has been changed."""
    url = f"sqlite:///{tmp_path_factory.mktemp('sessions')}/test.db"
    keys = (f"ana:{KEY},ben:old", f"ana:another,ana:{KEY},ben:new")
    started = [start_for_module(url, workers=0, api_keys=each) for each in keys]
    return [each.ready() for each in started]


def sign_in(client, key=KEY, headers=None, **more):
    return client.post(
        "/sign-in", data={"key": key, **more}, headers=AS_A_BROWSER | (headers or {})
    )


def status_with(cookie, service, **headers):
    sent = {"Cookie": f"{sessions.COOKIE}={cookie}", **headers}
    return service.client().get("/v1/jobs", headers=sent).status_code


def test_a_person_signs_in_comes_back_to_their_page_and_signs_out(replicas):
    client = replicas[0].client()
    form = visit(client, "/jobs?search=%C3%A9t%C3%A9")
    assert form.response.status_code == 401 and "Your key" in form.text
    wrong = Page(client, sign_in(client, "a-wrong-key", then=form.values["then"][0]))
    assert "not known" in wrong.errors["key"] and "a-wrong-key" not in wrong.response.text
    assert not client.cookies

    answer = sign_in(client, f" {KEY} ", then=wrong.values["then"][0])
    page = visit(client, answer.url.join(answer.headers["Location"]))
    assert page.values["search"] == ["été"] and "Signed in as ana" in page.text
    cookie = client.cookies[sessions.COOKIE]
    assert cookie not in page.response.text
    assert [status_with(cookie, each) for each in replicas] == [200, 200]
    assert status_with(cookie, replicas[0], Authorization="Bearer wrong") == 401
    assert status_with(cookie, replicas[0], Authorization="Basic cHJveHk6b3du") == 200

    assert client.post("/sign-out").headers["Location"] == "./sign-in" and not client.cookies
    assert [status_with(cookie, each) for each in replicas] == [401, 401]
    late = Page(client, client.post("/ask/audit", headers=AS_A_BROWSER))
    assert late.response.status_code == 401 and "no longer signed in" in late.text
    assert not any(text in each.log.read_text() for each in replicas for text in (KEY, cookie))


def test_a_session_ends_with_its_key_or_with_the_next_sign_in(replicas):
    client = replicas[0].client()
    cookie = sign_in(client, "old").cookies[sessions.COOKIE]
    assert [status_with(cookie, each) for each in replicas] == [200, 401]
    assert sign_in(client).cookies[sessions.COOKIE] != cookie
    assert status_with(cookie, replicas[0]) == 401


def test_the_cookie_is_kept_from_scripts_other_sites_and_other_paths(replicas):
    def attributes(**headers):
        cookie = sign_in(replicas[0].client(), headers=headers).headers["Set-Cookie"]
        return set(cookie.split("; ")[1:])

    assert attributes() == {"HttpOnly", "SameSite=lax"}
    proxied = {"Origin": "https://proxy.example", "X-Forwarded-Host": "proxy.example"}
    assert attributes(**proxied) == {"HttpOnly", "SameSite=lax", "Secure"}


@pytest.mark.parametrize("path", ["/sign-in", "/sign-out", "/jobs/absent/delete", "/v1/datasets"])
def test_another_site_can_post_nothing(replicas, path):
    sign_in(client := replicas[0].client())
    for headers in ({"Origin": "http://other.example"}, {"Sec-Fetch-Site": "same-site"}):
        assert client.post(path, data={"key": "old"}, headers=headers).status_code == 403
    assert "Signed in as ana" in visit(client, "/").text


def test_signing_in_leads_nowhere_but_to_this_service(replicas):
    outside = ["//other.example", "https://other.example", "/\\other.example", "../other", "\t//x"]
    for then in [*outside, "jobs/../../other", "jobs/%2e%2e/%2e%2e", "jobs?a\r\nb: c", "é"]:
        assert sign_in(replicas[0].client(), then=then).headers["Location"] == "./", then


def test_a_download_asks_for_the_key_and_a_long_form_is_refused(replicas):
    client, link = replicas[0].client(), {"Upgrade-Insecure-Requests": "1"}
    page = Page(client, client.get("/v1/jobs/1/table.xlsx", headers=AS_A_BROWSER | link))
    assert page.values["then"] == ["v1/jobs/1/table.xlsx"]
    assert sign_in(client, "k" * 70_000).status_code == 413


def test_without_keys_nobody_signs_in(client):
    page = visit(client, "/sign-in")
    assert page.url.path == "/" and "Signed in" not in page.text


def test_a_session_runs_out_and_holds_no_key(new_database, monkeypatch):
    settings = Settings(database_url=new_database(), api_keys=f"ana:{KEY}", session_hours=2)
    upgrade(database := Database(settings))
    with database.transaction() as connection:
        cookie, now = sessions.begin(connection, settings, "ana", KEY), time.time()
        row = sessions.find(connection, settings, cookie)
        assert row.caller == "ana" and KEY not in f"{cookie} {row}"
        for damaged in (row.id, f"{row.id}.é.é", cookie[:-8], "\x00"):
            assert sessions.find(connection, settings, damaged) is None
        assert sessions.find(connection, Settings(api_keys=f"ben:{KEY}"), cookie) is None
        monkeypatch.setattr(time, "time", lambda: now + 7_100)
        assert sessions.find(connection, settings, cookie) == row
        monkeypatch.setattr(time, "time", lambda: now + 7_300)
        assert sessions.find(connection, settings, cookie) is None
        sessions.begin(connection, settings, "ana", KEY)
        assert len(connection.execute(sa.select(tables.sessions)).all()) == 1
    database.close()
