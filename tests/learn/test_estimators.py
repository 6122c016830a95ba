"""What all five estimators promise, and the poster's four against plain linear algebra."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from shatter.learn.classifier import NetworkClassifier
from shatter.learn.clustering import LinearClustering, OneClusterWarning, TensorClustering
from shatter.learn.ridge import FlatRidge, TensorRidge
from shatter.learn.synthetic import rank_one_data
from shatter.model.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::shatter.learn.clustering.OneClusterWarning")
each_estimator = pytest.mark.parametrize(
    "estimator",
    [
        FlatRidge(),
        FlatRidge(0),
        FlatRidge(2.0),
        TensorRidge(),
        LinearClustering(),
        TensorClustering(),
        NetworkClassifier(rank=3),
        NetworkClassifier("cp", 3, feature_map="dense"),
    ],
    ids=repr,
)


@each_estimator
def test_scikit_learn_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@each_estimator
def test_cross_validation_on_tensor_samples(estimator):
    X, y, _ = rank_one_data((3, 4, 2), 150, 4)
    scoring = None if is_classifier(estimator) else "adjusted_rand_score"
    assert cross_val_score(estimator, X, y, cv=3, scoring=scoring).min() > 0.9


@each_estimator
@pytest.mark.parametrize("value", [0.0, 1.0, -7.5])
@pytest.mark.parametrize("shape", [(12, 5), (12, 3, 4), (12, 1, 1)])
def test_constant_data_gives_one_answer_for_all(estimator, value, shape):
    X = np.full(shape, value)
    with np.errstate(over="raise", divide="raise", invalid="raise"):
        model = clone(estimator).fit(X, np.arange(12) % 3 == 0)
        assert len(set(model.predict(X))) == 1
        assert np.isfinite(model.decision_function(X) if is_classifier(model) else model.scores_).all()


def test_one_cluster_and_wrong_numbers_of_classes_are_reported():
    with pytest.warns(OneClusterWarning, match="centre"):
        TensorClustering().fit(np.ones((6, 2, 3)))
    with pytest.raises(InputError, match="only one class"):
        TensorRidge().fit(np.eye(3), [1, 1, 1])
    with pytest.raises(InputError, match="OneVsRestClassifier"):
        FlatRidge().fit(np.eye(3), [1, 2, 3])


@pytest.mark.parametrize("samples", [10, 60])
def test_flat_ridge_solves_the_normal_equations_and_tends_to_its_limit(samples):
    X, y, _ = rank_one_data((4, 5), samples, 2)
    rows = X.reshape(samples, -1)
    expected = np.linalg.solve(rows.T @ rows + 3 * np.eye(20), rows.T @ y)
    assert FlatRidge(3).fit(X, y).weight_.ravel() == pytest.approx(expected)
    assert FlatRidge(0).fit(X, y).weight_.ravel() == pytest.approx(np.linalg.pinv(rows) @ y)
    limit = FlatRidge().fit(X, y).weight_
    assert 1e12 * FlatRidge(1e12).fit(X, y).weight_ == pytest.approx(limit * np.sqrt(samples * 9), rel=1e-6)


def test_tensor_ridge_on_matrices_truncates_the_svd():
    X, y, _ = rank_one_data((4, 5), 30, 2)
    left, values, right = np.linalg.svd(FlatRidge().fit(X, y).weight_)
    expected = values[0] * np.outer(left[:, 0], right[0])
    assert TensorRidge().fit(X, y).weight_ == pytest.approx(expected)
    assert TensorRidge((4, 5)).fit(X.reshape(30, 20), y).weight_ == pytest.approx(expected)


def test_linear_clustering_is_the_leading_left_singular_vector():
    X, _, _ = rank_one_data((4, 5), 30, 2)
    vector = np.linalg.svd(X.reshape(30, 20))[0][:, 0]
    model = LinearClustering().fit(X)
    assert abs(model.scores_ @ vector) == pytest.approx(np.sqrt(30))
    assert (model.predict(X) == model.labels_).all()


def test_tensor_clustering_restarts_after_a_failed_start():
    def error(model, y):
        return 0.5 - abs(np.mean(model.labels_ == (y > 0)) - 0.5)

    data = [rank_one_data((10, 12, 8), 60, 2.2, seed=seed) for seed in range(40)]
    once = sum(error(TensorClustering(restarts=0).fit(X), y) > 0.25 for X, y, _ in data)
    again = sum(error(TensorClustering().fit(X), y) > 0.25 for X, y, _ in data)
    assert once >= 4
    assert again <= once / 4


def test_wrong_shapes_and_settings_are_refused():
    X, y, _ = rank_one_data((4, 5), 30, 2)
    with pytest.raises(InputError, match=r"shape \(4, 5\), got \(5, 4\)"):
        TensorRidge().fit(X, y).predict(X.transpose(0, 2, 1))
    for estimator in (TensorRidge((3, 3)), TensorClustering((5, 4)), FlatRidge(-1), TensorRidge(restarts=-1)):
        with pytest.raises(InputError):
            estimator.fit(X, y)


def test_without_the_extra_theory_works_and_estimators_say_what_to_install():
    script = (
        "import sys; sys.modules['sklearn'] = None\n"
        "from shatter.learn import predicted_error; print(predicted_error('flat ridge', (3,), 5, 0).error)\n"
        "from shatter.learn import TensorRidge"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "0.5\n"
    assert "pip install '.[learn]'" in result.stderr.splitlines()[-1]
