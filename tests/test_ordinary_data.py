"""Small, ordinary inputs on which a correct sum could mislead, over HTTP. Answers are by hand."""

import io
import re
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from tests.reports.cases import Page

AUDITS, TABLES, FITS = (f"/v1/classifier/{name}" for name in ("audits", "impact-ratios", "fits"))
SELECTION = "/v1/selection"


def job(client, path, request):
    response = client.post(path, json=request)
    assert response.status_code == 200, response.text
    return response.json()["result"] | {"id": response.json()["id"]}


def upload(client, content, **options):
    response = client.post("/v1/datasets", content=content, params=options)
    assert response.status_code == 201, response.text
    return response.json() | {"data": {"dataset_id": response.json()["id"]}}


def codes(answer):
    return {warning["code"] for warning in answer["warnings"]}


def ratios(result):
    return {"".join(each["group"].values()): each["impact_ratio"] for each in result["groups"]}


def people(group, output, **fields):
    columns = {"g": list(group), "p": output} | fields.pop("columns", {})
    kind = "score_column" if fields.pop("score", False) else "prediction_column"
    return {"data": {"columns": columns}, "group_columns": ["g"], kind: "p"} | fields


def test_labels_that_only_the_approved_have(client):
    repaid = {"y": [1, 1, 1, 0, 1, 0, None, None]}
    request = people("AAAABBBB", [1] * 6 + [0] * 2, columns=repaid, label_column="y")
    kept = job(client, AUDITS, request | {"missing": "drop"})
    assert "selective_labels" in codes(kept)
    assert (ratios(kept)["B"], kept["unlabelled_rows"], kept["rows"]) == (0.5, 2, 8)
    assert kept["groups"][1]["rates"]["precision"]["value"] == 0.5
    assert kept["groups"][1]["rates"]["false_omission_rate"]["value"] is None


@pytest.mark.parametrize("path", [AUDITS, TABLES])
def test_a_low_score_is_good(client, path):
    request = people("aaaabbbb", [1, 2, 3, 8, 4, 6, 7, 9], score=True, threshold=5)
    result = job(client, path, request | {"score_direction": "lower"})
    assert ratios(result) == {"a": 1, "b": pytest.approx(1 / 3)}


def test_a_yes_is_a_harm(client, shared_data):
    request = {
        "data": upload(client, shared_data("compas.csv").read_bytes())["data"],
        "group_columns": ["race"],
        "score_column": "decile_score",
        "threshold": 5,
        "label_column": "two_year_recid",
        "favorable": "no",
    }
    against = job(client, AUDITS, request | {"reference_group": {"race": "Caucasian"}})
    assert ratios(against)["African-American"] == pytest.approx(0.631593, abs=1e-6)
    page = Page(client.get(f"/v1/jobs/{job(client, AUDITS, request)['id']}/report").text)
    assert page.lead.startswith("People in the group “African-American” scored at least 5")
    # ProPublica's false positive rates: 805 of 1,795 and 349 of 1,488.
    errors = (
        "44.8% in the group “African-American” scored at least 5 on “decile_score”, against 23.5%"
    )
    assert errors in page.sections["finding"] and "Native" not in page.lead
    assert "21.4 percentage points" in page.sections["finding"]


@pytest.mark.parametrize("path", [AUDITS, TABLES])
@pytest.mark.parametrize("name", ["Unknown", "N/A", "?", "Sex Not Available", "Prefer not to say"])
def test_a_placeholder_is_no_group(client, path, name):
    hired = [1, 0] * 60 + [1, 1, 1, 0] * 10
    request = people(["F"] * 60 + ["M"] * 60 + [name] * 40, hired)
    unsaid = job(client, path, request)
    assert "placeholder_group" in codes(unsaid) and ratios(unsaid) == {"F": 1, "M": 1}
    assert ratios(job(client, path, request | {"unknown_values": []}))[name] == 1
    result = job(client, path, request | {"unknown_values": [name]})
    assert (ratios(result), result["unknown_rows"], codes(result)) == ({"F": 1, "M": 1}, 40, set())


@pytest.mark.parametrize("path", [AUDITS, TABLES])
def test_several_codes_mean_approved(client, path):
    result = job(client, path, people("FFFMMM", [1, 3, 3, 1, 2, 3], positive_prediction=[1, 2]))
    assert (ratios(result)["F"], result["negative_predictions"]) == (0.5, ["3"])


def test_a_named_value_that_nobody_has(client):
    outcomes = ["Hired", "Rejected", "Rejected", "Rejected"]
    request = people("FMFM", outcomes, columns={"job": [1, 1, 2, 2]}, positive_prediction="Hired")
    request["data"]["where"] = {"job": [2]}
    result = job(client, AUDITS, request)
    assert [each["rates"]["selection_rate"]["value"] for each in result["groups"]] == [0, 0]
    assert "absent_value" in codes(result)
    choice = {
        "data": {"columns": {"v": [1, 2], "region": ["north", "south"]}},
        "utility": {"kind": "additive", "value_column": "v"},
        "constraints": {"quotas": [{"column": "region", "value": "west", "min": 0}]},
    }
    result = job(client, f"{SELECTION}/optimizations", choice)
    assert (result["selected"], codes(result)) == (["1", "2"], {"absent_value"})


def test_ids_and_groups_stay_as_written_beside_decimal_commas(client):
    rows = [(f"4.{101 + i}", ["1,2", "3,4"][i % 2], 7.5 + i) for i in range(40)]
    lines = [f"{id_};{sex};{str(mark).replace('.', ',')}" for id_, sex, mark in rows]
    stored = upload(client, "\n".join(["id;sex;mark", *lines]))["data"]
    inline = {"rows": [dict(zip(["id", "sex", "mark"], row, strict=True)) for row in rows]}
    steps = [{"at_least": None, "probability": 0}, {"at_least": 8.5, "probability": 0.5}]
    rule = {
        "format_version": 1,
        "criterion": "none",
        "tolerance": 0,
        "costs": {},
        "score_column": "mark",
        "group_columns": ["sex"],
        "salt": "0" * 64,
        "groups": [{"group": {"sex": sex}, "steps": steps} for sex in ("1,2", "3,4")],
    }
    decide = client.post("/v1/classifier/rules", json=rule).headers["Location"] + "/decisions"
    first, second = (
        client.post(decide, json={"data": data, "id_column": "id"}).json()
        for data in (stored, inline)
    )
    assert first == second and first["decisions"][0]["id"] == "4.101"
    assert [each["step"] for each in first["decisions"][:3]] == [0, 1, 1]
    request = {"data": stored, "id_column": "id", "group_columns": ["sex"]}
    best = {"policy": {"kind": "ranking", "column": "mark", "size": 1}}
    drawn = job(client, f"{SELECTION}/draws", request | best)
    assert (drawn["selected"], drawn["groups"][0]["group"]) == (["4.140"], {"sex": "1,2"})


@pytest.mark.parametrize("name", ["1.0", "1", 1])
def test_a_code_as_a_data_frame_writes_it(client, name):
    lines = ["1.0,1.0,1,1", "2.0,1.0,0,0", "3.0,2.0,1,1", "4.0,2.0,0,0", "5.0,9.0,0,0"]
    data = upload(client, "\n".join(["id,sex,p,y", *lines]))["data"]
    request = {"data": data, "group_columns": ["sex"], "prediction_column": "p"}
    audit = job(client, AUDITS, request | {"reference_group": {"sex": name}})
    assert audit["reference_group"] == {"sex": "1.0"}
    assert job(client, TABLES, request | {"unknown_values": [name]})["unknown_rows"] == 2
    fit = job(client, FITS, request | {"label_column": "y", "criterion": "none"})
    person = {"data": {"rows": [{"id": 1, "sex": name, "p": 1}]}, "id_column": "id"}
    decided = client.post(f"/v1/classifier/rules/{fit['rule_id']}/decisions", json=person).json()
    assert (decided["decisions"][0]["decision"], decided["warnings"]) == (1, [])
    members = {"data": data, "id_column": "id", "policy": {"kind": "set", "members": [name]}}
    assert job(client, f"{SELECTION}/draws", members)["selected"] == ["1.0"]


def workbook(write):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        write(book, book.add_worksheet())
    return buffer.getvalue()


def edited(content, pattern, replacement):
    source = zipfile.ZipFile(io.BytesIO(content))
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            archive.writestr(name, re.sub(pattern, replacement, source.read(name)))
    return buffer.getvalue()


@pytest.mark.parametrize("saved", [b"<v>0</v>", b"<v/>"])
def test_formulas_that_were_never_calculated(client, saved):
    def write(book, sheet):
        sheet.write_column(0, 0, ["id", "A", "B"])
        sheet.write_column(0, 1, ["score", "=1*10", "=2*10"])

    dataset = upload(client, edited(workbook(write), b"</f><v>0</v>", b"</f>" + saved))
    assert [row["score"] for row in dataset["preview"]] == [None, None]
    assert "uncalculated_formulas" in codes(dataset)


def test_a_person_named_like_a_total(client):
    dataset = upload(client, "name,sex,score\nAnn,F,3\nBo,M,4\nCy,M,5\nSuma,F,\n")
    assert (dataset["rows"], dataset["warnings"]) == (4, [])


def test_two_columns_of_one_name(client):
    dataset = upload(client, "g,decile_score,p,decile_score\na,1,1,9\nb,2,0,8\n")
    assert codes(dataset) == {"duplicate_column"}
    request = {"data": dataset["data"], "group_columns": ["g"]}
    assert job(client, AUDITS, request | {"prediction_column": "p"})["rows"] == 2
    asked = client.post(TABLES, json=request | {"score_column": "decile_score"})
    assert asked.status_code == 422
    assert '"decile_score (column 2)", "decile_score (column 4)"' in asked.json()["detail"]
    chosen = job(client, TABLES, request | {"score_column": "decile_score (column 4)"})
    assert chosen["median_score"] == 8.5


def test_columns_separated_by_spaces(client):
    content = "A11 6 A34 1169\nA12 48 A32 5951\n  A14  12 A34   2096\n"
    assert "`separator=space`" in str(upload(client, content, header_row=0)["warnings"])
    dataset = upload(client, content, header_row=0, separator="space")
    assert list(dataset["preview"][2].values()) == ["A14", "12", "A34", "2096"]
    assert not upload(client, "name\nAnn Lee\nBo Kim\nCy Ng\n")["warnings"]


def test_a_long_table_below_the_one_wanted(client):
    content = "id;cost\nA;5\nB;7\n" + "voter,age,sex,vote\n" + "v,30,F,A\n" * 4_999
    dataset = upload(client, content, skip_footer=5_000)
    assert dataset["preview"] == [{"id": "A", "cost": "5"}, {"id": "B", "cost": "7"}]


def test_a_very_long_cell(client):
    assert upload(client, f"id,essay\nA,{'x' * 140_000}\nB,y\n")["rows"] == 2


@pytest.mark.parametrize("columns_again", [True, False])
def test_a_draw_keeps_its_optimizations_quota(client, columns_again):
    columns = {"id": list("ABCD"), "sex": list("FFMM"), "v": [1] * 4, "cost": [1, 3, 1, 3]}
    population = {"data": {"columns": columns}, "id_column": "id"}
    constraints = {
        "size": {"min": 2, "max": 2},
        "quotas": [{"column": "sex", "value": "F", "min": 1, "max": 1}],
        "budget": {"column": "cost", "max": 4},
    }
    utility = {"kind": "additive", "value_column": "v"}
    request = population | {"utility": utility, "family": "linear", "constraints": constraints}
    policy = {
        "kind": "optimized",
        "job_id": job(client, f"{SELECTION}/optimizations", request)["id"],
    }
    again = population if columns_again else {"candidates": list("DCBA")}
    drawn = {}
    for seed in range(12):
        result = job(client, f"{SELECTION}/draws", again | {"policy": policy, "seed": seed})
        drawn["".join(sorted(result["selected"]))] = [v["constraint"] for v in result["violations"]]
    assert drawn == {"AC": [], "AD": [], "BC": [], "BD": ["budget"]}


def test_a_rule_that_differs_by_group_says_so_under_any_criterion(client):
    request = people("aabb", [1, 2, 5, 6], columns={"y": [0, 1, 0, 1]}, score=True)
    request |= {"label_column": "y", "criterion": "none"}
    (warning,) = (w for w in job(client, FITS, request)["warnings"] if "protected" in w["code"])
    assert warning["code"] == "uses_protected_group" and "12 CFR 1002.6(b)(1)" in warning["message"]
    request["data"]["columns"]["p"] = [1, 2, 1, 2]
    assert "uses_protected_group" not in codes(job(client, FITS, request))


def test_a_field_that_has_no_effect(client):
    request = people("aabb", [1, 0, 1, 0], columns={"y": [1, 0, 1, 0]}, label_column="y")
    warnings = job(client, FITS, request | {"min_selection_rate": 0.3})["warnings"]
    assert warnings[0]["code"] == "unused_field" and "min_selection_rate" in warnings[0]["message"]


def test_parquet_from_other_programs(client):
    def first_row(columns, **options):
        pq.write_table(
            pa.table(columns), buffer := io.BytesIO(), store_schema=not options, **options
        )
        return upload(client, buffer.getvalue())["preview"][0]

    columns = {
        "zoned": pa.array([datetime(2024, 5, 1, 4)], pa.timestamp("us", "+05:30")),
        "wide": pa.array([Decimal("1.50")], pa.decimal256(50, 2)),
        "day": pa.array([date(9999, 12, 31)], pa.date64()),
    }
    expected = {"zoned": "2024-05-01 09:30:00+05:30", "wide": "1.5", "day": "9999-12-31"}
    assert first_row(columns) == expected
    old = first_row({"end": [datetime(9999, 12, 31)]}, use_deprecated_int96_timestamps=True)
    assert old == {"end": "9999-12-31"}


def test_workbooks_from_other_editions(client):
    def write(book, sheet):
        sheet.write_row(0, 0, ["id", "chinese", "japanese"])
        sheet.write_number(1, 0, 12345678901234500)
        for column, number in ((1, 31), (2, 57)):
            sheet.write_number(1, column, 45413, book.add_format({"num_format": number}))

    content = edited(workbook(write), b"<numFmts.*</numFmts>", b"")
    expected = {"id": "12345678901234500", "chinese": "2024-05-01", "japanese": "2024-05-01"}
    assert upload(client, content)["preview"] == [expected]
    usual = b"schemas.openxmlformats.org/spreadsheetml/2006/main"
    strict = edited(content, usual, b"purl.oclc.org/ooxml/spreadsheetml/main")
    assert "Strict Open XML" in client.post("/v1/datasets", content=strict).json()["detail"]
