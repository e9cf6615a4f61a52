"""The pages, in headless Chromium, on a service with API keys."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from app.services.catalog import job_kinds
from tests.reports.cases import MARKUP, hostile

KEYS = {"ana": "key-ana", "ben": "key-ben"}
PATIENCE_MS = 120_000
EVALUATION = job_kinds()["evaluation"]


@pytest.fixture(scope="module")
def browser(require):
    program = require(
        shutil.which("chromium") or shutil.which("chromium-browser"), "chromium is not on PATH"
    )
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def keyed(keyed_service):
    return keyed_service("sqlite")


@pytest.fixture
def visit(browser, keyed):
    """Opens a page. Any script error, policy violation or request to another host is a failure."""
    contexts, faults = [], []

    def note_request(request):
        if not request.url.startswith((contexts[-1][1], "data:", "blob:")):
            faults.append(request.url)

    def open_page(path, caller=None, url=keyed.url):
        credentials = {"username": "", "password": KEYS[caller]} if caller else None
        context = browser.new_context(base_url=url, http_credentials=credentials)
        context.set_default_timeout(PATIENCE_MS)
        contexts.append((context, url))
        page = context.new_page()
        page.on("request", note_request)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.goto(path)
        return page

    yield open_page
    for context, _ in contexts:
        context.close()
    assert not faults


def submit(service, caller, kind=EVALUATION, request=EVALUATION.example):
    with service.client(KEYS[caller]) as client:
        return client.post(kind.path, json=request).raise_for_status().json()


@pytest.mark.parametrize(
    ("half", "finding"),
    [("selection", "15 of 60 candidates"), ("classifier", "43.9% against 60.1%")],
)
def test_one_click_leads_to_a_report(visit, half, finding):
    page = visit("/", "ana")
    page.get_by_role("button", name=f"Run the {half} example").click()
    page.wait_for_url("**/report")
    expect(page.locator(".lead")).to_contain_text(finding)
    expect(page.locator("header")).to_contain_text("synthetic")
    page.go_back()
    expect(page.get_by_role("button").first).to_be_enabled()


def test_the_home_page_needs_no_key_where_there_are_none(visit, service, client):
    job = client.post(EVALUATION.path, json=EVALUATION.example).json()
    expect(visit("/", url=service.url).locator("#jobs")).to_contain_text(job["id"])


def test_the_list_follows_the_callers_own_jobs(visit, keyed):
    theirs = submit(keyed, "ana")
    page = visit("/", "ben")
    expect(page.locator("#jobs-status")).to_contain_text("none yet")
    mine = submit(keyed, "ben")
    expect(page.locator("#jobs")).to_contain_text(mine["id"])
    expect(page.locator("#jobs")).not_to_contain_text(theirs["id"])
    page.get_by_role("link", name="Report").click()
    expect(page.locator("#provenance")).to_contain_text(mine["id"])


def test_progress_and_failure_show_without_a_reload(visit, keyed):
    job = submit(keyed, "ana") | {"status": "running", "progress": 0.4}
    page = visit("/", "ana")
    page.route("**/v1/jobs?*", lambda route: route.fulfill(json={"items": [job]}))
    row = page.locator("#jobs tbody tr").first
    expect(row).to_contain_text("running, 40%")
    expect(row.get_by_role("progressbar")).to_have_js_property("value", 0.4)
    job |= {"status": "failed", "error": {"detail": MARKUP}}
    expect(row).to_contain_text(MARKUP)
    expect(row.get_by_role("link", name="Report")).to_be_hidden()


def test_a_saved_report_keeps_its_style_and_fits_the_paper(visit, keyed, tmp_path):
    job = submit(keyed, "ana", job_kinds()["evaluation"], hostile("evaluation"))
    with keyed.client(KEYS["ana"]) as client:
        (tmp_path / "saved.html").write_bytes(client.get(job["links"]["report"]).content)
    page = visit((tmp_path / "saved.html").as_uri(), url=tmp_path.as_uri())
    expect(page.locator("h1")).to_have_css("text-transform", "uppercase")
    expect(page.locator("svg text", has_text="$5 to $10").first).to_be_visible()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})  # A4 within the margins.
    assert page.evaluate("document.documentElement.scrollWidth") <= 680


def test_the_reference_works_offline_with_a_key(visit):
    page = visit("/docs")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".auth-container input").fill(KEYS["ana"])
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").last.click()
    for name, status in (("submit_audit", "200"), ("upload_dataset", "201")):
        operation = page.locator(f"[id$='-{name}']")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        operation.get_by_role("button", name="Execute").click()
        answer = operation.locator(".live-responses-table tbody .response-col_status")
        expect(answer).to_have_text(status)


def test_pages_have_a_strict_policy_and_only_the_reference_is_open(keyed):
    report = submit(keyed, "ana")["links"]["report"]
    with (
        keyed.client(KEYS["ana"]) as ana,
        keyed.client(KEYS["ben"]) as ben,
        keyed.client() as anyone,
    ):
        for path in ("/", "/docs", report):
            policy = ana.get(path).raise_for_status().headers["content-security-policy"]
            assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
            assert not re.search(r"unsafe|\*|https?:", policy)
        for path in ("/", report):
            challenge = anyone.get(path, headers={"Accept": "text/html"})
            assert challenge.headers["www-authenticate"].startswith("Basic")
        assert ben.get(report).status_code == 404
        assert anyone.get("/static/swagger-ui-bundle.js").status_code == 200
        assert anyone.get("/static/absent.js").status_code == 404


def test_a_job_that_failed_has_no_report(client):
    request = EVALUATION.example | {"policy": {"kind": "set", "members": ["nobody"]}}
    job_id = client.post(EVALUATION.path, json=request).json()["job_id"]
    assert client.get(f"/v1/jobs/{job_id}/report").status_code == 409
