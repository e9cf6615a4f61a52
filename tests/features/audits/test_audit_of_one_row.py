from tests.features.audits.cases import assert_reported, data


def test_every_question_of_one_row_has_a_result_and_a_report(run):
    asked = data(g=[1], p=[1], d=["2024-01-01"])
    asked |= {"group_columns": ["g"], "prediction_column": "p", "label_column": "p"}
    asked |= {"control_columns": ["d"], "period": {"column": "d", "every": "day"}}
    asked["limits"] = {"min_impact_ratio": 0.8, "max_gap": {"test_fairness": 0.1}}
    assert_reported(run, "audit", asked)
