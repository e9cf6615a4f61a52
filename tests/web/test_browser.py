"""The main paths in headless Chromium, on a service with API keys behind a path prefix.

Every step waits for what it needs to see, and never for a time, so a busy machine only slows it.
"""

import re
import shutil

import openpyxl
import pytest
from playwright.sync_api import expect, sync_playwright

from app.catalog import job_kinds
from tests.props.jobs import Prop
from tests.reports.cases import hostile
from tests.service import ROOT
from tests.web.proxy import behind_a_prefix

KEY = "key-ana"
PATIENCE_MS = 40_000
PHONE = {"width": 360, "height": 740}
UNLABELLED = """[...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
    .filter((control) => !control.labels.length && !control.ariaLabel).map((c) => c.outerHTML)"""


@pytest.fixture(scope="module")
def keyed(keyed_service):
    return keyed_service("sqlite")


@pytest.fixture(scope="module")
def home(keyed):
    with behind_a_prefix(keyed.port) as address:
        yield address


@pytest.fixture(scope="module")
def browser(require, home):
    program = require(
        shutil.which("chromium") or shutil.which("chromium-browser"), "chromium is not on PATH"
    )
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        context = chromium.new_context(base_url=home, viewport=PHONE)
        context.set_default_timeout(PATIENCE_MS)
        context.request.post("sign-in", form={"key": KEY})
        yield context


@pytest.fixture
def page(browser, home):
    """Any script error, policy violation or request beyond the prefix is a failure."""
    page, faults = browser.new_page(), []
    ours = (home, "data:", "blob:", "file:")
    page.on("request", lambda sent: sent.url.startswith(ours) or faults.append(sent.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def api(keyed):
    with keyed.client(KEY) as client:
        yield client


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name).click()
    page.wait_for_load_state()


def tick(page, question, answer):
    page.get_by_role("group", name=question).get_by_label(answer, exact=True).check()


def assert_usable(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.evaluate(UNLABELLED) == []


def as_excel_saves_it(path):
    """The synthetic loans in French, with a row of totals."""
    lines = ["Réf;Sexe;Décision;Remboursé"]
    for line in (ROOT / "app/examples/loans.csv").read_text().splitlines()[1:]:
        id_, gender, _, _, approved, repaid = line.split(",")
        lines.append(f"{id_};{gender};{'Accordé' if approved == '1' else 'Refusé'};{repaid}")
    path.write_text("\r\n".join([*lines, "Total;;;1100"]), "windows-1252")
    return path


def test_from_a_file_to_a_report_a_rule_and_its_decisions(page, api, tmp_path):
    page.goto("")
    assert_usable(page)
    follow(page, "Do our decisions treat groups alike?")
    follow(page, "Upload a file")
    page.get_by_label("File", exact=True).set_input_files(as_excel_saves_it(tmp_path / "prêts.csv"))
    press(page, "Read the file")
    tick(page, "Encoding", "Réf, Décision, Remboursé, Accordé (Western European)")
    press(page, "Read the file")
    expect(page.locator(".caution")).to_contain_text(re.compile("Row 2001.*“Rows to skip at"))
    page.get_by_label("Rows to skip at the end").fill("1")
    press(page, "Read it again")
    expect(page.locator(".lead")).to_contain_text("2,000 rows")
    assert_usable(page)
    assert len(api.get("/v1/datasets?name=prêts").json()["items"]) == 1

    follow(page, "Continue with this file")
    tick(page, "Group columns", "Sexe")
    page.get_by_label("Decision column").select_option(label="Décision")
    tick(page, "Accordé", "Yes")
    tick(page, "Refusé", "No")
    page.get_by_label("Outcome column").select_option(label="Remboursé")
    expect(page.get_by_role("group", name="1", exact=True).get_by_label("Yes")).to_be_checked()
    page.get_by_label("Name").fill("Prêts")
    page.keyboard.press("Enter")
    expect(page.locator(".errors")).to_be_focused()
    assert_usable(page)
    for key in ("Tab", "Enter", "Space"):
        page.keyboard.press(key)
    expect(page.get_by_label("Good, as in")).to_be_checked()
    page.keyboard.press("Enter")
    expect(page.locator("#finding .lead")).to_contain_text("43.9% against 60.1%")
    page.reload()
    assert len(api.get("/v1/jobs?name=Prêts").json()["items"]) == 1
    assert_usable(page)
    flag = page.locator(".flagged").first.bounding_box()
    assert flag["x"] + flag["width"] <= PHONE["width"]

    follow(page, "Find a rule that closes the gap")
    page.get_by_label("Yes: each group").check()
    page.get_by_label("Yes: some people may be decided by lot").check()
    press(page, "Find the rule")
    follow(page, "Decide on a new file")
    press(page, "Use this file")
    page.get_by_label("Id column").select_option(label="Réf")
    press(page, "Decide")
    expect(page.locator("#outcome")).to_contain_text("of 2,000 people")
    with page.expect_download() as download:
        press(page, "Download for Excel")
    download.value.save_as(tmp_path / "decisions.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "decisions.xlsx").active.values)
    selected = sum(row[1] == "yes" for row in rows[1:])
    expect(page.locator("#outcome")).to_contain_text(f"yes to {selected:,} of {len(rows) - 1:,}")


def test_a_job_waits_is_cancelled_and_runs_again_with_a_change(page, api, tmp_path):
    page.goto("")
    page.route("**/examples/*", lambda route: route.abort(), times=1)
    press(page, "Admit 15 of 60 applicants")
    expect(page.get_by_role("alert")).to_contain_text("The service cannot be reached")
    ahead = Prop(tmp_path).submit(api).started()
    try:
        press(page, "Admit 15 of 60 applicants")
        expect(page.get_by_role("progressbar")).to_be_visible()
        press(page, "Cancel the job")
        follow(page, "Go back to the form")
        press(page, "Add a quota")
        column = page.get_by_label("Column", exact=True)
        expect(column).to_be_focused()
        column.select_option("region")
        page.get_by_label("Value that counts").select_option("north")
        expect(column).to_be_focused()
        page.get_by_role("group", name="Quota 1").get_by_label("At least").fill("9")
        assert_usable(page)
        press(page, "Find the best selection")
        expect(page.locator(".lead")).to_have_text("Waiting for its turn.")
    finally:
        ahead.release()
    expect(page.locator("#finding .lead")).to_contain_text("15 of 60 candidates")
    expect(page.locator("#method")).to_contain_text("At least 9")
    follow(page, "Jobs")
    expect(page.locator(".status.cancelled")).to_be_visible()
    assert_usable(page)


def answers(page):
    """What the form would send, once it is ready, but for its token and its file."""
    expect(page.locator("main:not([inert]) #question")).to_be_visible()
    sent = page.evaluate("[...new FormData(document.forms.question)]")
    return [(k, value) for k, value in sent if value and k not in ("token", "/data/dataset_id")]


def test_answers_survive_a_reload_another_upload_and_back(page, api, tmp_path):
    rows = ["F,Hired", "F,Out", "M,Hired", "M,Out", "F,Withdrew", "U,Out"] * 5
    text = "\n".join(["sex,result,site", *(f"{row},north" for row in rows)])
    file = api.post("/v1/datasets", content=text).json()["id"]
    page.goto(f"ask/audit?file={file}")
    tick(page, "Group columns", "sex")
    tick(page, "Values that mean “not known”", "U")
    page.get_by_label("Decision column").select_option("result")
    for value, mark in (("Hired", "Yes"), ("Out", "No"), ("Withdrew", "Leave out")):
        tick(page, value, mark)
    page.get_by_label("Good, as in").check()
    page.get_by_text("More options").click()
    tick(page, "Compare only people who are alike in", "site")
    page.get_by_label("Name").fill("Spring round")
    given = answers(page)
    assert ("/unknown_values", "U") in given and ("/name", "Spring round") in given
    page.reload()
    assert answers(page) == given
    assert_usable(page)

    follow(page, "Upload another file")
    (tmp_path / "summer.csv").write_text("\n".join(["sex,result", *rows, "M,Hired"]))
    page.get_by_label("File", exact=True).set_input_files(tmp_path / "summer.csv")
    press(page, "Read the file")
    follow(page, "Continue with this file")
    expect(page.locator(".errors")).to_contain_text('"site" can no longer be chosen')
    given.remove(("/control_columns", "site"))
    assert answers(page) == given
    press(page, "Run the audit")
    expect(page.locator("main")).to_contain_text("leaves out 5 of the 31 rows")
    page.go_back()
    assert answers(page) == given
    assert "Spring" not in page.evaluate("JSON.stringify([localStorage, history.state, location])")
    assert "Spring" not in page.evaluate("document.cookie")


def test_a_reload_while_working_shows_the_job_and_back_has_its_answers(page, api):
    loans = (ROOT / "app/examples/loans.csv").read_bytes()
    page.goto(f"ask/frontier?file={api.post('/v1/datasets', content=loans).json()['id']}")
    tick(page, "Group columns", "gender")
    page.get_by_label("As a score").check()
    page.get_by_label("Score column").select_option("score")
    page.get_by_label("Good, as in").check()
    page.get_by_label("Outcome column").select_option("repaid")
    page.get_by_label("No: it must not see the group").check()
    page.get_by_label("Yes: some people may be decided by lot").check()
    tick(page, "Other columns that the rule may use", "age_band")
    page.get_by_label("Tolerances to try").fill("20")
    page.get_by_label("Name").fill("Reloaded")
    page.keyboard.press("Tab")
    given, held = answers(page), []
    # The service gets the form, and the page never gets the answer.
    page.route("**/ask/*", lambda route: held.append(route.fetch(max_redirects=0)), times=1)
    press(page, "Work out the costs")
    while not held:
        expect(page.locator("#activity")).to_have_text("Working…")
    page.reload()
    page.wait_for_url("**/jobs/*")
    [job] = api.get("/v1/jobs?name=Reloaded").json()["items"]
    assert page.url.endswith(job["id"])
    page.go_back()
    assert answers(page) == given and ("/feature_columns", "age_band") in given

    api.get(f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=100"})
    page.goto(f"dossiers/new?job={job['id']}")
    page.get_by_label("Summary").fill("For the board")
    page.reload()
    expect(page.get_by_label("Summary")).to_have_value("For the board")


def test_a_saved_report_keeps_its_style_and_fits_the_paper(page, api, tmp_path):
    job = api.post(job_kinds()["evaluation"].path, json=hostile("evaluation")).json()
    api.get(job["links"]["self"], headers={"Prefer": "wait=100"})
    (tmp_path / "saved.html").write_bytes(api.get(job["links"]["report"]).content)
    page.goto((tmp_path / "saved.html").as_uri())
    expect(page.locator("h1")).to_have_css("text-transform", "uppercase")
    expect(page.locator("svg text:visible", has_text="$5 to $10").first).to_be_visible()
    assert_usable(page)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})  # A4 within the margins.
    assert page.evaluate("document.documentElement.scrollWidth") <= 680


def test_the_reference_works_offline_with_a_key(page):
    page.set_viewport_size({"width": 1000, "height": 800})
    page.goto("docs")
    page.locator(".auth-wrapper .authorize").click()
    page.locator(".auth-container input").fill(KEY)
    page.locator(".auth-container .authorize").click()
    page.locator(".auth-container .btn-done").click()
    operation = page.locator("[id$='-list_monitors']")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    answer = operation.locator(".live-responses-table tbody .response-col_status")
    expect(answer).to_have_text("200")


def test_pages_have_a_strict_policy_and_only_the_reference_is_open(keyed, api):
    kind = job_kinds()["evaluation"]
    job = api.post(kind.path, json=kind.example, headers={"Prefer": "wait=100"}).json()
    own = [job["links"]["report"], f"/jobs/{job['id']}", f"/ask/evaluation?job={job['id']}"]
    with keyed.client("key-ben") as ben, keyed.client() as anyone:
        for path in ("/", "/docs", *own):
            policy = api.get(path).raise_for_status().headers["content-security-policy"]
            assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
            assert not re.search(r"unsafe|\*|https?:", policy)
        for path in ("/", *own):
            challenge = anyone.get(path, headers={"Accept": "text/html"})
            assert challenge.status_code == 401 and "Your key" in challenge.text
        assert [ben.get(path).status_code for path in own] == [404] * 3
        assert job["id"] in api.get("/jobs").text and job["id"] not in ben.get("/jobs").text
        assert anyone.get("/static/swagger-ui-bundle.js").status_code == 200
        assert anyone.get("/static/absent.js").status_code == 404


def test_signing_in_and_out_keeps_to_the_prefix(browser, home):
    with browser.browser.new_context(base_url=home, viewport=PHONE) as context:
        (page := context.new_page()).set_default_timeout(PATIENCE_MS)
        page.goto("ask/audit")
        assert_usable(page)
        page.get_by_label("Your key").fill(KEY)
        press(page, "Sign in")
        expect(page.get_by_text("Signed in as ana")).to_be_visible()
        assert page.url == f"{home}ask/audit"
        assert [cookie["path"] for cookie in context.cookies()] == ["/tools/evenhand"]
        press(page, "Sign out")
        expect(page.get_by_label("Your key")).to_be_visible()
        page.go_back()
        expect(page).to_have_url(f"{home}ask/audit")
        expect(page.get_by_label("Your key")).to_be_visible()
        assert context.cookies() == []
