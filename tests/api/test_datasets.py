import hashlib

FILE = "Applicants\n\nid;région;score\n007;NA;0,5\n008;nord;?\n".encode("windows-1252")
OPTIONS = {"encoding": "windows-1252", "missing_values": ["?", "-"]}


def test_the_answer_shows_how_the_file_was_read(client):
    response = client.post("/v1/datasets", content=FILE, params=OPTIONS)
    assert response.status_code == 201, response.text
    dataset = response.json()
    assert dataset["sha256"] == hashlib.sha256(FILE).hexdigest()
    assert dataset["columns"][2] == {"name": "score", "type": "number", "missing": 1}
    assert dataset["preview"] == [
        {"id": "007", "région": "NA", "score": "0,5"},
        {"id": "008", "région": "nord", "score": None},
    ]
    used = {"format": "csv", "separator": "semicolon", "decimal": "comma", "header_row": 3}
    assert dataset["options"] == dataset["options"] | used | OPTIONS
    assert [warning["code"] for warning in dataset["warnings"]] == ["title_skipped"]

    assert client.get(response.headers["location"]).json() == dataset
    listed = next(d for d in client.get("/v1/datasets").json()["items"] if d["id"] == dataset["id"])
    assert set(dataset) - set(listed) == {"preview", "options", "warnings"}


def test_a_files_name_and_content_type_are_only_labels(client):
    name = "../[a]*.xlsx"
    files = {"file": (name, b"a\tb\n1\t2\n", "application/vnd.ms-excel")}
    dataset = client.post("/v1/datasets", files=files).json()
    assert (dataset["name"], dataset["preview"]) == (name, [{"a": "1", "b": "2"}])


def test_refusals_name_the_parameter(client):
    for parameters, word in [
        ({}, "`encoding`"),
        ({"sheets": "1"}, "sheets"),
        ({"decimal": "x"}, "decimal"),
    ]:
        response = client.post("/v1/datasets", content=FILE, params=parameters)
        assert response.status_code == 422
        assert word in response.json()["detail"]
