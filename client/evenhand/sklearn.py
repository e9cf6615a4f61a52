"""A scikit-learn classifier that decides by a fair rule on another classifier's scores."""

import os
import threading
import warnings
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import _safe_indexing, assert_all_finite, check_random_state, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
)

from evenhand import draw_ids, folds, offline, requests
from evenhand.client import Client, connect
from evenhand.errors import EvenhandError, EvenhandWarning, invalid, warn
from evenhand.folds import LABEL, SCORE, WEIGHT
from evenhand.frames import Frame
from evenhand.records import Origin
from evenhand.results import FitResult

GROUP = "sensitive_feature"

_RULE_FIELDS = (
    *("criterion", "tolerance", "costs", "favorable", "uses_group", "feature_columns"),
    *("randomize", "selection_rate", "min_impact_ratio", "guarantee", "missing", "unknown_values"),
)
_SECONDS_KEPT = 20
_recent: weakref.WeakValueDictionary[int, Client] = weakref.WeakValueDictionary()


class Refused(EvenhandError, ValueError):
    """What the classifier cannot take. scikit-learn's tools expect a ValueError."""


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except EvenhandError as error:
        if error.type.endswith(("invalid-input", "infeasible")):
            raise Refused(error.problem) from None
        raise


class FairClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fits `estimator`, and then the rule on its scores that meets `criterion` at the least cost.

    The arguments from `criterion` to `weights_are` are the fields of a fit. `feature_columns` name
    columns of X. `pos_label` is the class that means yes; by default, the greater one.

    A model flatters the rows that it learned from, so the rule is fitted to other scores. `cv` is a
    number of folds or any splitter, after which the estimator learns from all rows. Where the rule
    would then treat its scores otherwise than the folds', as with tied scores, up to half the rows
    are kept for the rule alone. A fraction as `cv`, or a single split, keeps rows for it from the
    start. With `prefit`, the estimator is used as it is, and all rows are the rule's.
    `random_state` fixes the split and the rule's salt.

    Only `fit` needs a service: the one at `url` or EVENHAND_URL, or else a private one. It sets
    `estimator_`, `result_` and `rule_`, which is the document that `client.rules.upload` takes.
    """

    classes_: NDArray[Any]
    rule_: dict[str, Any]
    _yes: int
    _rows_differ = True

    __metadata_request__fit: ClassVar = {"sensitive_features": True, "sample_weight": True}
    __metadata_request__predict: ClassVar = {"sensitive_features": True, "ids": True}
    __metadata_request__predict_proba: ClassVar = {"sensitive_features": True}
    __metadata_request__score: ClassVar = {"sensitive_features": True, "sample_weight": True}

    def __init__(
        self,
        estimator: Any,
        *,
        criterion: str = "equalized_odds",
        tolerance: float = 0,
        costs: requests.Costs | None = None,
        favorable: str = "yes",
        uses_group: bool = True,
        randomize: bool = True,
        feature_columns: Sequence[str] | None = None,
        selection_rate: requests.Capacity | None = None,
        min_impact_ratio: float | None = None,
        guarantee: float | None = None,
        missing: str = "error",
        unknown_values: Sequence[Any] | None = None,
        weights_are: str | None = None,
        pos_label: Any = None,
        cv: Any = 5,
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
        self.randomize = randomize
        self.feature_columns = feature_columns
        self.selection_rate = selection_rate
        self.min_impact_ratio = min_impact_ratio
        self.guarantee = guarantee
        self.missing = missing
        self.unknown_values = unknown_values
        self.weights_are = weights_are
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
        """`sensitive_features` is one column or several.

        `params` go to the estimator's `fit`, except for the `groups` that a splitter may need.
        """
        if hasattr(self, "rule_"):
            del self.rule_
        with _refusing():
            folds.scoring_method(self.estimator)
            y = self._learn_classes(y)
            (X,), groups = indexable(X), _groups(sensitive_features)
            check_consistent_length(X, y, sensitive_features)
            columns = groups | self._features(X) | {LABEL: y == self.classes_[self._yes]}
            if sample_weight is not None:
                sample_weight = columns[WEIGHT] = _weights(sample_weight, y)
            for_estimator, for_splitter = self._route(params, sample_weight)
            rng = check_random_state(self.random_state)
            splits = [] if self.prefit else folds.splits(self.cv, X, y, rng, for_splitter)
            learner = folds.Learner(self.estimator, X, y, for_estimator)
            self.result_ = self._fit_both(learner, splits, columns, list(groups), rng)
            # A row with a weight may stand for many equal ones.
            self._rows_differ = sample_weight is None and draw_ids.all_differ(X, groups)
        warn(self.result_.to_dict()["warnings"])
        self.rule_ = self.result_.rule.to_dict()
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def predict(self, X: Any, *, sensitive_features: Any = None, ids: Any = None) -> NDArray[Any]:
        """Each person's class. With lasting `ids`, these are the service's own decisions.

        Without them, a row's values stand in for its id, but only if the rows of the fit all
        differed. Otherwise equal rows are different people, who would win or lose together if they
        came in separate calls. So each call then draws afresh, whatever `random_state` is.
        With `randomize=False` nothing is drawn, and ids make no difference.
        """
        with _refusing():
            (X,) = indexable(X)
            people = self._people(X, sensitive_features)
            chances = offline.chances(self.rule_, people)
            yes, drawn = chances == 1, np.flatnonzero((chances > 0) & (chances < 1))
            if ids is None and not self._rows_differ and len(drawn):
                message = "Each call draws afresh. Give ids, so that a person keeps their answer."
                warn([{"code": "no_ids", "message": message}])
                yes[drawn] = np.random.default_rng().random(len(drawn)) < chances[drawn]
            else:
                groups = {name: people.column(name) for name in self.rule_["group_columns"]}
                if ids is None:
                    names = draw_ids.from_values(X, groups, drawn)
                else:
                    names = draw_ids.given(X, ids, drawn)
                pairs = zip(names, chances[drawn].tolist(), strict=True)
                yes[drawn] = [offline.draw(self.rule_, name, chance) for name, chance in pairs]
        return np.asarray(self.classes_[np.where(yes, self._yes, 1 - self._yes)])

    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> NDArray[np.float64]:
        """The chance that `predict` gives each class. It is no estimate of the true label."""
        with _refusing():
            people = self._people(X, sensitive_features)
            chances = offline.chances(self.rule_, people)
        return np.column_stack((1 - chances, chances) if self._yes else (chances, 1 - chances))

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> float:
        """The accuracy of `predict`, on average over its draws."""
        chances = self.predict_proba(X, sensitive_features=sensitive_features)
        check_consistent_length(chances, y, sample_weight)
        right = chances * (column_or_1d(y)[:, None] == self.classes_)
        return float(np.average(right.sum(axis=1), weights=sample_weight))

    def get_metadata_routing(self) -> Any:
        router = MetadataRouter(owner=self).add_self_request(self)
        router.add(
            estimator=self.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit")
        )
        return router.add(
            splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rule_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def _learn_classes(self, y: Any) -> NDArray[Any]:
        """Returns y as an array."""
        labels: NDArray[Any] = column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        if labels.dtype == object:
            offline.texts(Frame({"y": labels}), "y")  # This refuses a missing label.
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        classes = self.classes_.tolist()
        if len(classes) != 2:
            count = "one class" if len(classes) == 1 else f"{len(classes)} classes"
            raise invalid(f"Only binary classification is supported. y has {count}.")
        if self.prefit and list(getattr(self.estimator, "classes_", classes)) != classes:
            raise invalid(f"y has the classes {classes}, and the estimator has others.")
        if self.pos_label is not None and self.pos_label not in classes:
            raise invalid(f"pos_label is {self.pos_label!r}, and y has {classes}.")
        self._yes = 1 if self.pos_label is None else classes.index(self.pos_label)
        if self.pos_label is None and classes not in ([0, 1], [-1, 1]):
            message = f"{classes[1]!r} was taken to mean yes. Set pos_label to say which does."
            warn([{"code": "assumed_pos_label", "message": message}])
        return labels

    def _route(self, params: dict[str, Any], weights: Any) -> tuple[Any, Any]:
        """What goes to the estimator's `fit`, and what to the splitter."""
        if get_config()["enable_metadata_routing"]:
            weighted = {} if weights is None or self.prefit else {"sample_weight": weights}
            routed = process_routing(self, "fit", **params, **weighted)
            return routed.estimator.fit, routed.splitter.split
        for_splitter = {"groups": params.pop("groups")} if "groups" in params else {}
        if weights is not None and not self.prefit:
            if name := folds.weight_parameter(self.estimator):
                params.setdefault(name, weights)
            else:
                message = "The estimator takes no sample_weight, so only the rule uses it."
                warn([{"code": "unweighted_estimator", "message": message}])
        return params, for_splitter

    def _fit_both(
        self,
        learner: folds.Learner,
        splits: list[folds.Split],
        columns: dict[str, Any],
        groups: list[str],
        rng: Any,
    ) -> FitResult:
        """Sets `estimator_`, and fits the rule to scores of rows that their model never saw."""
        X, everyone = learner.X, np.arange(len(learner.y))
        if splits and get_tags(self.estimator).input_tags.pairwise:
            raise invalid("An estimator on precomputed kernels or distances needs prefit=True.")
        if len(splits) < 2:
            train, test = splits[0] if splits else (None, everyone)
            self.estimator_ = self.estimator if train is None else learner.fit(train)
            scores = folds.scores(self.estimator_, _safe_indexing(X, test), self._yes, rounded=True)
            return self._fit_rule(_take(columns, test) | {SCORE: scores}, groups, rng)
        if self.guarantee is not None:
            raise invalid("A guarantee needs rows of its own. Give cv a fraction, or use prefit.")
        self.estimator_ = learner.fit()
        final = folds.scores(self.estimator_, X, self._yes, rounded=True)
        trains, tests = zip(*splits, strict=True)
        by_fold = [folds.scores(learner.fit(train), X, self._yes, rounded=True) for train in trains]
        tested, scores = np.concatenate(tests), np.concatenate(list(map(np.take, by_fold, tests)))
        result = self._fit_rule(_take(columns, tested) | {SCORE: scores}, groups, rng)
        rows = np.intersect1d(tested, folds.complete_rows(columns, groups, result.unknown_values))
        learned = [
            (own[rows], np.isin(rows, train)) for own, train in zip(by_fold, trains, strict=True)
        ]
        if folds.carries_over(
            result.rule.to_dict(), _take(columns, rows), groups, final[rows], learned
        ):
            return result
        _connect(self.url).rules.delete(result.rule_id)
        split = folds.one_split(splits, len(everyone))
        message = (
            "The rule would treat the final model's scores otherwise than the folds'. So the "
            f"estimator learned from {len(split[0]):,} rows, and the rule from the others."
        )
        warn([{"code": "rows_set_aside", "message": message}])
        return self._fit_both(learner, [split], columns, groups, rng)

    def _fit_rule(self, data: dict[str, Any], groups: list[str], rng: Any) -> FitResult:
        fields = {name: getattr(self, name) for name in _RULE_FIELDS}
        fields |= {"group_columns": groups, "score_column": SCORE, "label_column": LABEL}
        if WEIGHT in data:
            # Only a guarantee depends on what weights are, so elsewhere the cautious reading does.
            unsaid = "sampling" if self.guarantee is None else None
            fields |= {"weight_column": WEIGHT, "weights_are": self.weights_are or unsaid}
        client = _connect(self.url)
        # A fit takes its salt only from another rule.
        seeded = self.random_state is not None
        salted = client.rules.upload(_selects_nobody(rng))["id"] if seeded else None
        try:
            # The warnings wait until it is known that this rule is the one to be kept.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", EvenhandWarning)
                result = client.fit(data, **fields, salt_from=salted)
        finally:
            if salted:
                client.rules.delete(salted)
        return FitResult(result.to_dict(), Origin(job_id=result.job_id))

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
        scores = folds.scores(self.estimator_, X, self._yes)
        return Frame({SCORE: scores} | groups | self._features(X))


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


def _weights(given: Any, y: NDArray[Any]) -> NDArray[np.float64]:
    weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != y.shape:
        raise invalid(f"sample_weight has the shape {weights.shape}, and y has {y.shape}.")
    return np.asarray(weights)


def _take(columns: dict[str, Any], rows: folds.Rows) -> dict[str, Any]:
    return {name: _native(_safe_indexing(column, rows)) for name, column in columns.items()}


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
