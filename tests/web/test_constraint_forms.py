"""The form of a lottery takes a file of quotas, households on several columns, and ranges."""

from tests.web.forms import visit

PEOPLE = "id,age,street,number\nA,18,Elm,1\nB,25,Elm,1\nC,40,Elm,2\nD,70,Oak,1\nE,9,Oak,2\n"
QUOTAS = "feature,value,min,max\nage,18-29,1,1\nage,30+,1,2\n"
WAIT = {"Prefer": "wait=100"}


def test_a_panel_s_form_makes_its_request_and_keeps_it_for_a_second_run(client):
    people, quotas = (client.post("/v1/datasets", content=t).json()["id"] for t in (PEOPLE, QUOTAS))
    sent = (
        visit(client, f"/ask/lottery?file={people}")
        .choose(
            "add /data/where",
            *["add /constraints/limits"] * 2,
            "add /constraints/limits/1/where",
            {"/data/where/0/source": "range", "/constraints/limits/1/where/0/source": "range"},
        )
        .send(
            {
                "/data/where/0/key": "age",
                "/data/where/0/range/min": "18",
                "/constraints/size/max": "2",
                "/constraints/quota_table/dataset_id": quotas,
                "/constraints/limits/0/each": ["street", "number"],
                "/constraints/limits/0/max": "1",
                "/constraints/limits/0/name": "Homes",
                "/constraints/limits/0/fixed": "on",
                "/constraints/limits/1/where/0/key": "age",
                "/constraints/limits/1/where/0/range/min": "60",
                "/constraints/limits/1/where/0/range/max": "79",
                "/constraints/limits/1/min": "1",
            }
        )
    )
    result = client.get(sent.job, headers=WAIT).json()["result"]
    assert [row["probability"] for row in result["candidates"]] == [0.5, 0.5, 0, 1]
    request = client.get(f"{sent.job}/request").json()
    assert request["data"]["where"] == {"age": {"min": 18}}
    assert request["constraints"] == {
        "size": {"max": 2},
        "quota_table": {"dataset_id": quotas},
        "limits": [
            {"each": ["street", "number"], "max": 1, "name": "Homes", "fixed": True},
            {"where": {"age": {"min": 60, "max": 79}}, "min": 1},
        ],
    }
    again = visit(client, sent.job.removeprefix("/v1")).follow("Run it again with a change").send()
    assert client.get(f"{again.job}/request").json() == request
