"""`FairClassifier` among scikit-learn's tools, and beside the service's own decisions."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evenhand
from evenhand import offline
from evenhand.frames import Frame
from evenhand.sklearn import FairClassifier
from tests.service import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::evenhand.EvenhandWarning")


@pytest.fixture(autouse=True)
def shared(service, monkeypatch):
    monkeypatch.setenv("EVENHAND_URL", service.url)


@pytest.fixture
def past(loans):
    X = pd.DataFrame({"score": loans.score.round(1), "young": loans.age_band == "18-29"})
    return X.astype(float), loans.repaid, loans.gender


def test_deciding_with_no_service_follows_the_published_vectors():
    page = (ROOT / "docs/rule-format.md").read_text()
    rules = map(json.loads, re.findall(r"```json\n(.*?)```", page, re.S))
    tables = re.findall(r"^\| id \|.*?\n(?=\n|\Z)", page, re.S | re.M)
    for rule, table in zip(rules, tables, strict=True):
        names, _, *rows = [re.findall(r"[^|`\s][^|`]*?(?=`? ?\|)", r) for r in table.splitlines()]
        columns = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
        chances = offline.chances(rule, Frame(columns)).tolist()
        assert chances == list(map(float, columns["probability"]))
        drawn = [offline.draw(rule, *pair) for pair in zip(columns["id"], chances, strict=True)]
        assert drawn == [text == "1" for text in columns["decision"]]


@pytest.mark.parametrize(
    "fields",
    [{}, {"uses_group": False, "feature_columns": ["young"], "criterion": "demographic_parity"}],
    ids=["by group", "blind"],
)
def test_a_pickled_copy_decides_as_the_service_does(connected, loans, past, monkeypatch, fields):
    X, y, groups = past
    fitted = FairClassifier(LogisticRegression(), cv=0.5, random_state=0, **fields)
    # Rows are matched by position, whatever their index.
    fitted.fit(X, y, sensitive_features=groups.set_axis(groups.index[::-1]))
    people = X.assign(model_score=fitted.estimator_.predict_proba(X)[:, 1], gender=groups)
    served = connected.rules.get(fitted.result_.rule_id).decide(
        people.assign(id=loans.id), id_column="id"
    )
    assert served.probability.between(0, 1, inclusive="neither").sum() > 20

    monkeypatch.delattr(evenhand.transport.Transport, "send")
    copy, given = pickle.loads(pickle.dumps(fitted)), None if fields else groups.to_numpy()
    assert (copy.predict(X, sensitive_features=given, ids=loans.id) == served.decision).all()
    assert (copy.predict_proba(X, sensitive_features=given)[:, 1] == served.probability).all()
    # Without ids, equal rows still draw apart, and the same way in every call.
    guessed = copy.predict(X, sensitive_features=given)
    assert guessed.mean() == pytest.approx(served.probability.mean(), abs=0.02)
    assert (guessed == fitted.predict(X, sensitive_features=given)).all()


def test_a_search_routes_the_groups_through_a_pipeline(past):
    X, y, groups = past
    fair = FairClassifier(LogisticRegression(), criterion="demographic_parity", cv=2)
    pipeline = make_pipeline(StandardScaler(), fair)
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, {"fairclassifier__tolerance": [0.01]}, cv=2)
        search.fit(X, y, sensitive_features=groups)
        with pytest.raises(evenhand.EvenhandError, match="leave scoring out"):
            get_scorer("accuracy")(search.best_estimator_, X, y)
        chances = search.best_estimator_.predict_proba(X, sensitive_features=groups)[:, 1]
    assert search.best_score_ > 0.65
    assert np.ptp(pd.Series(chances).groupby(groups).mean()) < 0.04
    plain = LogisticRegression().fit(X, y).predict(X)
    assert np.ptp(pd.Series(plain).groupby(groups).mean()) > 0.1


def test_a_clone_with_the_same_seed_decides_alike_in_a_plain_pipeline(loans, past):
    X, y, _ = past
    y, groups = y.map({1: "repaid", 0: "unpaid"}), loans[["gender", "age_band"]]
    model, weights = LogisticRegression(), np.arange(len(y)) % 3 + 1
    fair = FairClassifier(model, pos_label="repaid", cv=0.5, random_state=1)
    first = make_pipeline(StandardScaler(), fair)
    given = {"fairclassifier__sensitive_features": groups, "fairclassifier__sample_weight": weights}
    predicted = first.fit(X, y, **given).predict(X, sensitive_features=groups)
    assert (predicted == y).mean() > 0.65 and not hasattr(model, "coef_")

    second = clone(first)
    with pytest.raises(NotFittedError):
        second[-1].predict(X, sensitive_features=groups)
    swapped = groups[["age_band", "gender"]]
    assert (second.fit(X, y, **given).predict(X, sensitive_features=swapped) == predicted).all()
    with pytest.raises(evenhand.EvenhandError, match='row 1: the rule never saw "X"'):
        first.predict(X, sensitive_features=groups.assign(gender="X"))
    with pytest.raises(evenhand.EvenhandError, match="sensitive_features is needed"):
        first.predict(X)
