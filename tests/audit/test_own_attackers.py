"""A user's scikit-learn estimators join the built-in attackers, under the same rules."""

import pickle
from typing import ClassVar

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, KFold, PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from torch import nn

from veilcam import InputError, audit_features, audit_module
from veilcam.audit import ATTACKERS, Audit, own_attackers
from veilcam.audit._targets import find_targets
from veilcam.data import rows_from_columns

PEOPLE = np.arange(120) % 3
LABELS = {"subject": PEOPLE, "group": np.arange(120)}
NOISE = np.random.default_rng(0).normal(size=(120, 3)).astype(np.float32)
BLURRED = NOISE + np.eye(3, dtype=np.float32)[PEOPLE]
# The person is in the fraction of a large number, where no built-in attacker looks.
FRACTIONS = np.round(1000 * NOISE[:, :2]) + 0.1 + PEOPLE[:, None] / 3


@pytest.fixture(autouse=True)
def few_attackers(monkeypatch):
    attackers = {name: ATTACKERS[name] for name in ("centroid", "lookup")}
    monkeypatch.setattr("veilcam.audit._plan.attacker_suite", lambda _: attackers)


def finding(features, attackers, labels=LABELS, **options):
    results = audit_features(features, labels, attackers=attackers, **options)
    return results.leakage["features"]["subject"]


def fraction_reader():
    return make_pipeline(FunctionTransformer(lambda rows: rows % 1), GaussianNB())


class OnlyPredicts:
    """It has no base class either."""

    def fit(self, rows, classes):
        self.means = np.array([rows[classes == person].mean(0) for person in np.unique(classes)])

    def closeness(self, rows):
        return -((rows[:, None] - self.means) ** 2).sum(2)

    def predict(self, rows):
        return self.closeness(rows).argmax(1)


class OnlyScores:
    fit, decision_function = OnlyPredicts.fit, OnlyPredicts.closeness


class Scripted(ClassifierMixin, BaseEstimator):
    def __init__(self, answer=None):
        self.answer = answer

    def fit(self, rows, classes):
        return self

    def predict(self, rows):
        return self.answer(rows)


def test_an_estimator_finds_what_the_built_in_attackers_miss_and_is_named(tmp_path):
    assert finding(FRACTIONS, None).value < 0.5
    results = audit_features(FRACTIONS, LABELS, attackers=[fraction_reader()], out=tmp_path / "out")
    leak, name = results.leakage["features"]["subject"], "FunctionTransformer+GaussianNB"
    assert (leak.verdict, leak.value, leak.attacker) == ("leaks", 1, name)
    assert leak.shuffled.passed
    assert "GaussianNB()" in results.attackers[name]
    assert name in (tmp_path / "out" / "report.html").read_text()


def test_a_module_is_attacked_by_them_too():
    attackers = {"fractions": fraction_reader()}
    found = audit_module(nn.Identity(), FRACTIONS, LABELS, layers="", attackers=attackers)
    assert found.leakage["output"]["subject"].attacker == "fractions"


def test_a_bad_estimator_or_option_is_refused_before_the_module_runs():
    for keywords in ({"attackers": LinearRegression()}, {"protocol": "best"}):
        with pytest.raises(InputError, match=r"regressor|protocol"):
            audit_module(nn.Linear(99, 1), NOISE, LABELS, layers="", **keywords)


@pytest.mark.parametrize("people", [2, 3, 4])
def test_figures_are_those_of_scikit_learns_own_cross_validation(people):
    labels = LABELS | {"subject": np.arange(120) % people}
    values = NOISE + labels["subject"][:, None].astype(np.float32) / 2
    estimators = {
        "probabilities": KNeighborsClassifier(3),
        "margins": RidgeClassifier(),
        "pairs": SVC(decision_function_shape="ovo"),
        "pipeline": make_pipeline(StandardScaler(copy=False), PCA(2), SVC()),
        "after one that works in place": DecisionTreeClassifier(max_depth=2, random_state=0),
    }
    found = finding(values, estimators, labels).ladder
    folds = PredefinedSplit(find_targets(rows_from_columns(labels).rows, 0)[0].problem.folds)
    for name, estimator in estimators.items():
        predicted = cross_val_predict(estimator, values, labels["subject"], cv=folds)
        assert found[name] == pytest.approx(balanced_accuracy_score(labels["subject"], predicted))


def test_predictions_alone_or_scores_alone_will_do():
    found = finding(NOISE + 9 * np.eye(3)[PEOPLE], [OnlyPredicts(), OnlyScores()]).ladder
    assert (found["OnlyPredicts"], found["OnlyScores"]) == (1, 1)


def test_a_classifier_that_has_no_methods_until_it_is_fitted_will_do():
    stack = StackingClassifier([("bayes", GaussianNB())], cv=2)
    assert finding(NOISE + 9 * np.eye(3)[PEOPLE], stack).ladder["StackingClassifier"] == 1


@pytest.mark.parametrize("shape", ["tokens", "words", "sequences", "images"])
def test_every_kind_of_surface_meets_them(shape):
    values = {
        "tokens": PEOPLE,
        "words": np.array(["a", "b", "c"])[PEOPLE],
        "sequences": np.zeros((120, 4, 3)) + np.eye(3)[PEOPLE, None],
        "images": np.zeros((120, 8, 8, 3)) + np.eye(3)[PEOPLE, None, None],
    }[shape]
    assert finding(values, RidgeClassifier()).ladder["RidgeClassifier"] == 1


@pytest.mark.filterwarnings("ignore::veilcam.InputWarning")
def test_a_constant_surface_is_no_error():
    found = finding(np.full((120, 2), 0.5), [LinearDiscriminantAnalysis(), GaussianNB()])
    assert found.ladder["GaussianNB"] == pytest.approx(1 / 3)


def test_each_fit_has_a_fresh_copy_that_never_saw_its_test_groups():
    class Spy(ClassifierMixin, BaseEstimator):
        fits: ClassVar = []

        def fit(self, rows, classes):
            assert not hasattr(self, "groups_")
            self.groups_ = set(rows[:, 0])
            self.fits.append(len(rows))
            return self

        def predict(self, rows):
            assert not self.groups_ & set(rows[:, 0])
            return np.zeros(len(rows), int)

    groups = np.arange(120) // 2
    spy = Spy().fit(np.zeros((1, 1)), None)  # what it learned before is dropped as well
    finding(np.column_stack([groups, NOISE]), spy, {"subject": groups % 3, "group": groups})
    assert len(Spy.fits) > 5
    assert spy.groups_ == {0}


def test_unset_random_states_follow_the_seed_and_the_users_object_is_left_alone():
    seen = set()

    class Spy(DummyClassifier):
        def fit(self, rows, classes):
            seen.add(self.random_state)
            return super().fit(rows, classes)

    nested = make_pipeline(StandardScaler(), Spy(strategy="uniform"))
    finding(NOISE, [nested, Spy(random_state=7)], seed=3)
    assert seen == {3, 7}
    assert nested[1].random_state is None
    assert not hasattr(nested[0], "mean_")


def test_a_shuffling_splitter_is_seeded_too():
    search = GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9]}, cv=KFold(2, shuffle=True))
    before, state = pickle.dumps(search), np.random.get_state()[1:3]
    finding(BLURRED[:30], search, {name: column[:30] for name, column in LABELS.items()})
    np.testing.assert_equal(np.random.get_state()[1:3], state)
    assert pickle.dumps(search) == before


def test_useless_estimators_change_no_built_in_figure(monkeypatch):
    voters = {name: ATTACKERS[name] for name in ("centroid", "gaussian", "nearest", "pca-lda")}
    monkeypatch.setattr("veilcam.audit._plan.attacker_suite", lambda _: voters)
    alone, joined = (finding(BLURRED, own) for own in ([], [DummyClassifier()] * 3))
    assert "committee" in alone.ladder
    assert alone.ladder.items() < joined.ladder.items()
    assert joined.value == alone.value


def test_names_are_readable_and_distinct_and_descriptions_hold_no_path():
    cached = make_pipeline(StandardScaler(), SVC(kernel="poly"), memory="/home/zelda/cache")
    attackers = own_attackers([SVC(), SVC(C=9), cached, OnlyScores()])
    assert list(attackers) == ["SVC", "SVC 2", "StandardScaler+SVC", "OnlyScores"]
    described = " ".join(attacker.description for attacker in attackers.values())
    assert all(words in described for words in ("SVC(C=9)", "kernel='poly'", "OnlyScores"))
    assert "zelda" not in described
    assert "0x" not in described


@pytest.mark.parametrize(
    ("attackers", "cause"),
    [
        (LinearRegression(), "'LinearRegression' is not a classifier but a regressor"),
        ([make_pipeline(PCA(), LinearRegression())], "but a regressor"),
        ([KMeans()], "but a clusterer"),
        ([StandardScaler()], "not a classifier"),
        ([SVC], "'SVC' is not a classifier. Give an instance"),
        ("forest", "'forest' is not a classifier"),
        ([None], "not a classifier"),
        ({"linear": SVC()}, "'linear': the audit has one of that name"),
        ({"committee": SVC()}, "no built-in attacker has"),
        ({1: SVC()}, "give a name"),
        ([SVC(C=-1)], "'SVC' cannot be fitted on 72 rows of 3 values .*'C' parameter"),
        ([Scripted(lambda rows: 1 / 0)], "'Scripted' cannot predict .ZeroDivisionError"),
        ([Scripted(lambda rows: rows[:, 0])], "not among the classes"),
        ([Scripted(lambda rows: [0])], "cannot predict"),
    ],
)
def test_what_is_no_working_classifier_is_an_error(attackers, cause):
    with pytest.raises(InputError, match=cause):
        finding(NOISE, attackers)


@pytest.mark.parametrize(("columns", "cause"), [(3, "gives NaN"), (0, "one score for each class")])
def test_unusable_scores_are_an_error(columns, cause):
    class Broken(OnlyScores):
        def decision_function(self, rows):
            return np.full((len(rows), columns), np.nan)

    with pytest.raises(InputError, match=cause):
        finding(NOISE, Broken())


def test_a_frozen_estimator_that_saw_the_test_rows_is_refused():
    frozen = pytest.importorskip("sklearn.frozen").FrozenEstimator(SVC().fit(NOISE, PEOPLE))
    for estimator in (frozen, make_pipeline(StandardScaler(), frozen)):
        with pytest.raises(InputError, match="may have seen the test rows"):
            finding(NOISE, estimator)


def audit_key(estimator):
    return Audit([], own_attackers({"mine": estimator})).key


def test_the_key_follows_every_parameter():
    def scaled(factor):
        return make_pipeline(FunctionTransformer(lambda rows: factor * rows), SVC())

    weights = np.ones((2, 5000))
    weights[1, 2500] = 2  # where a printed array has dots
    makers = [
        SVC,
        lambda: SVC(C=2),
        lambda: make_pipeline(PCA(2), SVC()),
        lambda: make_pipeline(PCA(3), SVC()),
        *(lambda row=row: Scripted(row.copy()) for row in weights),
        *(lambda factor=factor: scaled(factor) for factor in (2, 3)),
    ]
    keys = [audit_key(make()) for make in makers]
    assert len(set(keys)) == len(keys)
    assert [audit_key(make()) for make in makers] == keys
    assert audit_key(SVC().fit(NOISE, PEOPLE)) == keys[0]


@pytest.mark.parametrize("home", ["module", "notebook"])
def test_the_key_follows_the_source_of_its_class(home, tmp_path, monkeypatch):
    source = "from sklearn.svm import SVC\nclass Mine(SVC):\n    def predict(self, rows): return {}"
    monkeypatch.syspath_prepend(tmp_path)
    keys = set()
    for answer in ("rows", "-rows"):
        namespace = {"__name__": "notebook"}
        if home == "notebook":
            exec(source.format(answer), namespace)
        else:
            (tmp_path / "own_estimator.py").write_text(source.format(answer))
            namespace = vars(__import__("own_estimator"))
        keys.add(audit_key(namespace["Mine"]()))
    assert len(keys) == 2
