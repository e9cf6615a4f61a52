"""A scikit-learn classifier that decides by a fair rule on another classifier's scores."""

import os
import threading
import weakref
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.metrics import accuracy_score
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit, cross_val_predict
from sklearn.utils import _safe_indexing, check_random_state, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from evenhand import offline, requests
from evenhand.client import Client, connect
from evenhand.errors import invalid, warn
from evenhand.frames import Frame, as_text, cells
from evenhand.records import Origin
from evenhand.results import FitResult

SCORE, LABEL, WEIGHT, GROUP = "model_score", "true_label", "sample_weight", "sensitive_feature"

_RULE_FIELDS = (
    *("criterion", "tolerance", "costs", "favorable", "uses_group", "feature_columns"),
    *("selection_rate", "min_impact_ratio", "guarantee"),
)
_SECONDS_KEPT = 20
_recent: weakref.WeakValueDictionary[int, Client] = weakref.WeakValueDictionary()


class FairClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fits `estimator`, and then the rule on its scores that meets `criterion` at the least cost.

    The arguments from `criterion` to `guarantee` are the fields of a fit. `feature_columns` name
    columns of X. `pos_label` is the class that means yes; by default, the greater one.

    A model flatters the rows that it learned from, so the rule is fitted to other scores. A whole
    `cv` is a number of folds, after which the estimator learns from all rows. A fraction is the
    share of rows kept for the rule alone. With `prefit`, the estimator is used as it is, and all
    rows are the rule's. `random_state` fixes the split and the rule's draws.

    Only `fit` needs a service: the one at `url` or EVENHAND_URL, or else a private one. It sets
    `estimator_`, `result_` and `rule_`, which is the document that `client.rules.upload` takes.
    """

    classes_: NDArray[Any]
    _yes: int

    __metadata_request__fit: ClassVar = {"sensitive_features": True}
    __metadata_request__predict: ClassVar = {"sensitive_features": True, "ids": True}
    __metadata_request__predict_proba: ClassVar = {"sensitive_features": True}
    __metadata_request__score: ClassVar = {"sensitive_features": True}

    def __init__(
        self,
        estimator: Any,
        *,
        criterion: str = "equalized_odds",
        tolerance: float = 0,
        costs: requests.Costs | None = None,
        favorable: str = "yes",
        uses_group: bool = True,
        feature_columns: Sequence[str] | None = None,
        selection_rate: requests.Capacity | None = None,
        min_impact_ratio: float | None = None,
        guarantee: float | None = None,
        pos_label: Any = None,
        cv: int | float = 5,
        prefit: bool = False,
        random_state: Any = None,
        url: str | None = None,
    ) -> None:
        self.estimator = estimator
        self.criterion = criterion
        self.tolerance = tolerance
        self.costs = costs
        self.favorable = favorable
        self.uses_group = uses_group
        self.feature_columns = feature_columns
        self.selection_rate = selection_rate
        self.min_impact_ratio = min_impact_ratio
        self.guarantee = guarantee
        self.pos_label = pos_label
        self.cv = cv
        self.prefit = prefit
        self.random_state = random_state
        self.url = url

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any = None,
        sample_weight: Any = None,
        **params: Any,
    ) -> Self:
        """`sensitive_features` is one column or several. `params` go to the estimator's `fit`."""
        y, groups = column_or_1d(y), _groups(sensitive_features)
        check_consistent_length(X, y, sensitive_features, sample_weight)
        self._learn_classes(y)
        columns = groups | self._features(X) | {LABEL: y == self.classes_[self._yes]}
        if sample_weight is not None:
            columns[WEIGHT] = params["sample_weight"] = np.asarray(sample_weight)
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", **params).estimator.fit
        rng = check_random_state(self.random_state)
        rows, scores = self._fit_estimator(X, y, params, rng)
        data = {name: _safe_indexing(column, rows) for name, column in columns.items()}
        fields = {name: getattr(self, name) for name in _RULE_FIELDS}
        fields |= {"group_columns": list(groups), "score_column": SCORE, "label_column": LABEL}
        fields["weight_column"] = None if sample_weight is None else WEIGHT
        client = _connect(self.url)
        # A fit takes its salt only from another rule.
        seeded = self.random_state is not None
        salted = client.rules.upload(_selects_nobody(rng))["id"] if seeded else None
        try:
            result = client.fit(data | {SCORE: scores}, **fields, salt_from=salted)
        finally:
            if salted:
                client.rules.delete(salted)
        self.result_ = FitResult(result.to_dict(), Origin(job_id=result.job_id))
        self.rule_ = result.rule.to_dict()
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def predict(self, X: Any, *, sensitive_features: Any = None, ids: Any = None) -> NDArray[Any]:
        """Each person's class. With lasting `ids`, these are the service's own decisions.

        Without them, a row's values stand in for its id, and equal rows draw apart only when they
        are in the same call.
        """
        people = self._people(X, sensitive_features)
        chances = offline.chances(self.rule_, people)
        yes, drawn = chances == 1, np.flatnonzero((chances > 0) & (chances < 1))
        if ids is None:
            names = _stand_ins(X, people, self.rule_["group_columns"], drawn)
        else:
            check_consistent_length(X, ids)
            everyone = offline.texts(Frame({"ids": ids}), "ids")
            if len(set(names := [everyone[row] for row in drawn])) < len(drawn):
                message = "Rows that repeat an id share its draw. Give each person their own."
                warn([{"code": "repeated_ids", "message": message}])
        pairs = zip(names, chances[drawn].tolist(), strict=True)
        yes[drawn] = [offline.draw(self.rule_, name, chance) for name, chance in pairs]
        return np.asarray(self.classes_[np.where(yes, self._yes, 1 - self._yes)])

    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> NDArray[np.float64]:
        """The chance that `predict` gives each class. It is no estimate of the true label."""
        people = self._people(X, sensitive_features)
        chances = offline.chances(self.rule_, people)
        return np.column_stack((1 - chances, chances) if self._yes else (chances, 1 - chances))

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> float:
        """The accuracy of `predict`."""
        predicted = self.predict(X, sensitive_features=sensitive_features)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def get_metadata_routing(self) -> Any:
        mapping = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rule_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def _learn_classes(self, y: NDArray[Any]) -> None:
        if hasattr(self, "rule_"):
            del self.rule_
        self.classes_ = np.unique(y)
        classes = self.classes_.tolist()
        if len(classes) != 2:
            raise invalid(f"y must have two classes, and has {len(classes)}.")
        if self.prefit and list(getattr(self.estimator, "classes_", classes)) != classes:
            raise invalid(f"y has the classes {classes}, and the estimator has others.")
        if self.pos_label is not None and self.pos_label not in classes:
            raise invalid(f"pos_label is {self.pos_label!r}, and y has {classes}.")
        self._yes = 1 if self.pos_label is None else classes.index(self.pos_label)
        if self.pos_label is None and classes not in ([0, 1], [-1, 1]):
            message = f"{classes[1]!r} was taken to mean yes. Set pos_label to say which does."
            warn([{"code": "assumed_pos_label", "message": message}])

    def _fit_estimator(
        self, X: Any, y: NDArray[Any], params: Mapping[str, Any], rng: Any
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The rows for the rule, and scores that no model gave after it had learned from them."""
        rows = np.arange(len(y))
        if self.prefit:
            self.estimator_ = self.estimator
            return rows, self._scores(X)
        if 0 < self.cv < 1:
            split = StratifiedShuffleSplit(1, test_size=self.cv, random_state=rng)
            train, rows = next(split.split(rows, y))
            own = {name: _take(value, train, len(y)) for name, value in params.items()}
            self.estimator_ = clone(self.estimator).fit(_safe_indexing(X, train), y[train], **own)
            return rows, self._scores(_safe_indexing(X, rows))
        if self.guarantee is not None:
            raise invalid("A guarantee needs rows of its own. Give cv a fraction, or use prefit.")
        self.estimator_ = clone(self.estimator).fit(X, y, **params)
        folds = StratifiedKFold(self.cv, shuffle=True, random_state=rng)
        held = cross_val_predict(self.estimator, X, y, cv=folds, method=self._method, params=params)
        scores = self._of_yes(held)
        values, counts = np.unique(self._scores(X), return_counts=True)
        if ((counts > max(0.02 * len(y), 10)) & ~np.isin(values, scores)).any():
            message = (
                "Many people share one score, which differs from fold to fold, so the rule may "
                "miss its criterion on the final model. Give cv a fraction, or use prefit."
            )
            warn([{"code": "tied_scores", "message": message}])
        return rows, scores

    @property
    def _method(self) -> str:
        return "predict_proba" if hasattr(self.estimator, "predict_proba") else "decision_function"

    def _scores(self, X: Any) -> NDArray[np.float64]:
        return self._of_yes(getattr(self.estimator_, self._method)(X))

    def _of_yes(self, output: Any) -> NDArray[np.float64]:
        scores = np.asarray(output, dtype=np.float64)
        return scores[:, self._yes] if scores.ndim == 2 else scores if self._yes else -scores

    def _features(self, X: Any) -> dict[str, Any]:
        if not self.feature_columns:
            return {}
        frame = Frame(X)
        if absent := [name for name in self.feature_columns if frame.column(name) is None]:
            raise invalid(f'X has no column "{absent[0]}", which feature_columns names.')
        return {name: _native(frame.column(name)) for name in self.feature_columns}

    def _people(self, X: Any, sensitive_features: Any) -> Frame:
        check_is_fitted(self)
        groups, names = {}, self.rule_["group_columns"]
        if names:
            groups = _groups(sensitive_features)
            if len(groups) != len(names):
                raise invalid(f"sensitive_features must have the columns {', '.join(names)}.")
            # Columns go by their names where both sides have them, and otherwise by position.
            if len(names) == 1 or GROUP in next(iter(groups)) or GROUP in names[0]:
                groups = dict(zip(names, groups.values(), strict=True))
        return Frame({SCORE: self._scores(X)} | groups | self._features(X))


def _native(column: Any) -> Any:
    """Without its index, because scikit-learn matches rows by position."""
    column = nw.to_native(column, pass_through=True)
    return column.reset_index(drop=True) if nw.dependencies.is_pandas_series(column) else column


def _groups(given: Any) -> dict[str, Any]:
    if given is None:
        raise invalid(
            "sensitive_features is needed. In a Pipeline or a search, first call "
            "sklearn.set_config(enable_metadata_routing=True). A scorer such as "
            'scoring="accuracy" never passes it to predict: leave scoring out, which gives the '
            "accuracy, or give a function of (model, X, y) that calls "
            "model.predict(X, sensitive_features=groups.loc[X.index])."
        )
    if hasattr(given, "columns"):
        frame = Frame(given)
        return {str(name): _native(frame.column(str(name))) for name in given.columns}
    given = given if hasattr(given, "shape") else np.asarray(given, dtype=object)
    if len(given.shape) == 1:
        return {str(getattr(given, "name", None) or GROUP): _native(given)}
    return {f"{GROUP}_{position}": column for position, column in enumerate(given.T)}


def _take(value: Any, rows: NDArray[np.intp], length: int) -> Any:
    return _safe_indexing(value, rows) if np.shape(value)[:1] == (length,) else value


def _stand_ins(X: Any, people: Frame, groups: list[str], rows: NDArray[np.intp]) -> list[str]:
    """For each row: its values, its group, and how many equal rows came before it."""
    if not len(rows):
        return []
    part, seen, names = _safe_indexing(X, rows), Counter[str](), []
    if hasattr(part, "tolil"):
        values = [
            [*row, *data] for row, data in zip(part.tolil().rows, part.tolil().data, strict=True)
        ]
    else:
        values = np.asarray(part, dtype=object).reshape(len(rows), -1).tolist()
    columns = [offline.texts(people, name) for name in groups]
    for row, own in zip(rows, values, strict=True):
        name = repr([*map(as_text, cells(own)), *(column[row] for column in columns)])
        seen[name] += 1
        names.append(f"{name} {seen[name]}")
    return names


def _selects_nobody(rng: Any) -> dict[str, Any]:
    rule = {"format_version": 2, "criterion": "none", "tolerance": 0, "costs": {}, "groups": []}
    steps = [{"at_least": None, "probability": 0}]
    salt = rng.bytes(32).hex()
    return rule | {"score_column": SCORE, "group_columns": [], "steps": steps, "salt": salt}


def _connect(url: str | None) -> Client:
    """A private service is kept for a little while, so that the fits of a search share it."""
    if url or os.environ.get("EVENHAND_URL"):
        return connect(url)
    client = _recent[os.getpid()] = _recent.get(os.getpid()) or connect()
    keeper = threading.Timer(_SECONDS_KEPT, lambda: client)
    keeper.daemon = True
    keeper.start()
    return client
