"""The application as another ASGI server runs it."""

import asyncio

import httpx
import pytest

from app import logs
from app.main import create_app


@pytest.fixture
def app(tmp_path, monkeypatch):
    monkeypatch.setenv("EVENHAND_DATABASE_URL", f"sqlite:///{tmp_path}/bare.db")
    # Logging belongs to the whole process, which here is pytest's.
    monkeypatch.setattr(logs, "configure", lambda level: None)
    return create_app()


def client_of(app, url="http://127.0.0.1:8000"):
    """Calls `app` inside this process, and opens no socket."""
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url=url)


@pytest.mark.slow
def test_a_bare_application_serves_with_access_control(app):
    async def calls():
        async with app.router.lifespan_context(app):
            upload = await client_of(app).post("/v1/datasets", content="a,b\n1,2\n")
            listing = await client_of(app).get("/v1/datasets")
            exposed = client_of(app, "http://public.invalid:8000")
            return upload, listing, await exposed.get("/v1/datasets", headers={"Host": "localhost"})

    upload, listing, from_outside = asyncio.run(calls())
    assert (upload.status_code, from_outside.status_code) == (201, 403)
    assert [item["id"] for item in listing.json()["items"]] == [upload.json()["id"]]


def test_an_application_that_was_never_started_says_so(app):
    response = asyncio.run(client_of(app).get("/v1/jobs"))
    assert response.status_code == 503
    assert "has not been started" in response.json()["detail"]
