"""`FairClassifier` among scikit-learn's tools, and beside the service's own decisions."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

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
    guessed = [copy.predict(X, sensitive_features=given) for _ in range(5)]
    assert np.mean(guessed) == pytest.approx(served.probability.mean(), abs=0.02)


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
    predicted = first.fit(X, y, **given).predict(X, sensitive_features=groups, ids=loans.id)
    assert (predicted == y).mean() > 0.65 and not hasattr(model, "coef_")

    second = clone(first)
    with pytest.raises(NotFittedError):
        second[-1].predict(X, sensitive_features=groups)
    swapped = groups[["age_band", "gender"]]
    second.fit(X, y, **given)
    assert (second.predict(X, sensitive_features=swapped, ids=loans.id) == predicted).all()
    with pytest.raises(evenhand.EvenhandError, match='row 1: the rule never saw "X"'):
        first.predict(X, sensitive_features=groups.assign(gender="X"))
    with pytest.raises(evenhand.EvenhandError, match="sensitive_features is needed"):
        first.predict(X)


PARITY = {"criterion": "demographic_parity"}


def one_feature(rows, seed, noise=0.0):
    """A yes/no feature that 70% of one group and 30% of the other have."""
    rng = np.random.default_rng(seed)
    groups = rng.choice(["a", "b"], rows, p=[0.3, 0.7])
    has = rng.random(rows) < np.where(groups == "a", 0.7, 0.3)
    y = (rng.random(rows) < np.where(has, 0.8, 0.2)).astype(int)
    return (has + noise * rng.normal(size=rows))[:, None], y, groups


def rates(chances, groups):
    return pd.Series(chances).groupby(np.asarray(groups)).mean().to_numpy()


def test_equal_rows_that_are_asked_one_at_a_time_keep_the_rates():
    X, y, groups = one_feature(4_000, 0)
    fitted = FairClassifier(LogisticRegression(), **PARITY, random_state=0)
    stored = pickle.dumps(fitted.fit(X, y, sensitive_features=groups))
    assert rates(fitted.predict_proba(X, sensitive_features=groups)[:, 1], groups) == pytest.approx(
        [0.3, 0.3], abs=0.04
    )
    # Each call has a fresh copy, as in a service that loads the model for every request.
    rows = np.flatnonzero(groups == "a")[:800]
    with pytest.warns(evenhand.EvenhandWarning, match="no_ids"):
        asked = [pickle.loads(stored).predict(X[[k]], sensitive_features=["a"]) for k in rows]
    # These draws take no seed. The margin is six of their standard errors.
    assert np.mean(asked) == pytest.approx(0.3, abs=0.12)


def test_rows_that_all_differ_get_one_answer_in_any_batch():
    X, y, groups = one_feature(600, 0, noise=0.5)
    fitted = FairClassifier(LogisticRegression(), **PARITY, uses_group=False, random_state=0)
    together = fitted.fit(X, y, sensitive_features=groups).predict(X)
    assert (fitted.predict_proba(X)[:, 1] % 1 > 0).sum() > 100
    assert [fitted.predict(row[None])[0] for row in X] == together.tolist()


@pytest.mark.parametrize(
    ("model", "noise"),
    [(LogisticRegression(), 0), (LogisticRegression(), 1e-4), (DecisionTreeClassifier(), 0)],
    ids=["tied", "nearly tied", "tree"],
)
def test_the_final_model_meets_the_criterion_on_tied_scores(model, noise):
    new, _, new_groups = one_feature(20_000, 99, noise)
    for seed in range(3):
        X, y, groups = one_feature(4_000, seed, noise)
        fitted = FairClassifier(model, **PARITY, random_state=seed)
        fitted.fit(X, y, sensitive_features=groups)
        chances = fitted.predict_proba(new, sensitive_features=new_groups)[:, 1]
        assert np.ptp(rates(chances, new_groups)) < 0.05


def test_the_final_model_meets_the_criterion_on_compas(shared_data):
    people = pd.read_csv(shared_data("compas.csv"))
    people = people[people.race.isin(["African-American", "Caucasian"])]
    X, groups = (people[["decile_score"]] >= 5).astype(float), people.race
    for seed in range(4):
        fitted = FairClassifier(LogisticRegression(), **PARITY, random_state=seed)
        fitted.fit(X, people.two_year_recid, sensitive_features=groups)
        assert (
            np.ptp(rates(fitted.predict_proba(X, sensitive_features=groups)[:, 1], groups)) < 0.03
        )


@pytest.mark.parametrize(
    ("cv", "rule_rows"),
    [(5, 900), (KFold(3), 900), (TimeSeriesSplit(2), 600), (ShuffleSplit(2, random_state=0), 180)],
    ids=str,
)
def test_any_splitter_serves_and_a_smooth_model_learns_from_every_row(cv, rule_rows):
    X, y, groups = one_feature(900, 0, noise=0.5)
    fitted = FairClassifier(LogisticRegression(), **PARITY, cv=cv, random_state=0)
    fitted.fit(sparse.coo_array(X), y, sensitive_features=groups)
    assert fitted.result_.rows == rule_rows
    assert fitted.estimator_.coef_ == pytest.approx(LogisticRegression().fit(X, y).coef_)
    assert (fitted.predict(sparse.coo_array(X), sensitive_features=groups) == y).mean() > 0.6


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_a_pipeline_s_last_step_and_groups_reach_the_splitter(routing):
    X, y, groups = one_feature(900, 0, noise=0.5)
    weights, homes = 1 + 4 * y, np.arange(900) // 3
    with sklearn.config_context(enable_metadata_routing=routing):
        scaler, model = StandardScaler(), LogisticRegression()
        if routing:
            scaler.set_fit_request(sample_weight=False), model.set_fit_request(sample_weight=True)
        fair = FairClassifier(make_pipeline(scaler, model), **PARITY, cv=GroupKFold(3))
        outer = make_pipeline("passthrough", fair) if routing else fair
        outer.fit(X, y, sensitive_features=groups, sample_weight=weights, groups=homes)
    weighted = LogisticRegression().fit(StandardScaler().fit_transform(X), y, weights)
    assert fair.estimator_[-1].intercept_ == pytest.approx(weighted.intercept_)
    assert fair.result_.weights_are == "sampling"


def test_people_of_no_known_group_are_decided_as_the_service_decides_them(connected):
    X, y, groups = one_feature(900, 0, noise=0.5)
    groups = np.array(["Unknown", None, "9", *groups[3:]], dtype=object)
    fair = FairClassifier(KNeighborsClassifier(30), **PARITY, unknown_values=[9], missing="drop")
    # With other folds, rows can be set aside, and the one "Unknown" may then never reach the rule.
    fair.set_params(random_state=0).fit(X, y, sensitive_features=groups, sample_weight=np.ones(900))
    with pytest.raises(ValueError, match="row 2: the value is missing"):
        fair.predict(X, sensitive_features=groups)

    fair.set_params(unknown_values=[9, None]).fit(X, y, sensitive_features=groups)
    groups[:300] = ["UNKNOWN", None, 9.0] * 100
    people = {"model_score": fair.estimator_.predict_proba(X)[:, 1], "sensitive_feature": groups}
    rule = connected.rules.get(fair.result_.rule_id)
    served = rule.decide(pd.DataFrame(people | {"id": range(900)}), id_column="id")
    assert (fair.predict(X, sensitive_features=groups, ids=range(900)) == served.decision).all()
    assert 0 < served.decision[:300].mean() < 1


class OneColumn(DummyClassifier):
    def predict_proba(self, X):
        return super().predict_proba(X)[:, 1:]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"estimator": LinearRegression()}, "LinearRegression has neither"),
        ({"estimator": OneColumn()}, "must give a column for each of two classes"),
        ({"estimator": KNeighborsClassifier(metric="precomputed")}, "needs prefit"),
        ({"cv": 1}, "n_splits=2 or more"),
        ({"cv": 1.5}, "test_size"),
        ({"cv": "five"}, "Expected `?cv"),
        ({"criterion": "kindness"}, "criterion"),
        ({"guarantee": 0.9, "tolerance": 0.1}, "rows of its own"),
        ({"feature_columns": ["age"], "uses_group": False}, "data frame"),
    ],
    ids=str,
)
def test_what_it_cannot_take_is_a_value_error(fields, message):
    X, y, groups = one_feature(60, 0)
    with pytest.raises(ValueError, match=message):
        FairClassifier(**{"estimator": LogisticRegression()} | fields).fit(
            X, y, sensitive_features=groups
        )


class InOneGroup(FairClassifier):
    """scikit-learn's checks pass no groups, so this puts everyone in one."""

    def fit(self, X, y, sample_weight=None):
        groups = None if y is None else ["all"] * len(np.asarray(y))
        return super().fit(X, y, sensitive_features=groups, sample_weight=sample_weight)


def test_it_passes_scikit_learn_s_estimator_checks():
    model = InOneGroup(LogisticRegression(), criterion="none", uses_group=False, cv=2)
    results = check_estimator(model, on_fail=None, on_skip=None)
    assert len(results) > 55
    assert {
        r["check_name"]: str(r["exception"])[:300] for r in results if r["status"] == "failed"
    } == {}


def test_a_rule_without_chance_decides_alike_with_no_ids_here_and_in_the_service(connected, past):
    X, y, groups = past
    fields = {"criterion": "demographic_parity", "tolerance": 0.05, "randomize": False}
    fitted = FairClassifier(LogisticRegression(), cv=0.5, **fields)
    fitted.fit(X, y, sensitive_features=groups)
    people = X.assign(model_score=fitted.estimator_.predict_proba(X)[:, 1], gender=groups)[::-1]
    served = connected.rules.get(fitted.result_.rule_id).decide(people)
    assert served.index.equals(people.index) and set(served.probability) == {0, 1}
    assert (fitted.predict(X, sensitive_features=groups) == served.decision.sort_index()).all()
