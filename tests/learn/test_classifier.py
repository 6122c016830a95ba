"""The network classifier: its values and gradients against einsum, and what it can learn."""

import math

import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier

from shatter.inputs.features import FEATURE_MAPS
from shatter.learn.classifier import NetworkClassifier
from shatter.learn.rank_one import outer
from shatter.model.errors import InputError, LimitError
from shatter.networks.notation import network
from shatter.networks.variants import with_classes
from shatter.numerics.tape import forward, tape_for
from shatter.numerics.training import Descent, train
from shatter.runtime.stopping import Stop

SHAPE = (2, 3, 2, 2)
NETWORKS = {
    name: network(name, shape=SHAPE, r=2) for name in ("tt", "tr", "cp", "tucker", "ht", "cac", "peps")
}
NETWORKS["rank-one"] = network("rank-one", shape=SHAPE)
NETWORKS["shared mode"] = network("ia,ajb,jk->kij", sizes={"i": 2, "j": 3, "k": 2, "a": 2, "b": 2})
each_network = pytest.mark.parametrize("net", NETWORKS.values(), ids=NETWORKS)


def weight_of(net, theta):
    parts = np.split(theta, net.layout.bounds[1:-1])
    cores = [parts[block].reshape(shape) for block, shape in zip(net.block_numbers, net.core_shapes)]
    return np.einsum(*(item for pair in zip(cores, net.cores) for item in pair), net.output).ravel()


def theta_of(model):
    return np.concatenate([core.ravel() for core in model.cores_])


def tensors_of(net, factors):
    return np.array([outer(np.split(row, np.cumsum(net.shape[:-1]))) for row in factors])


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    return train_test_split(X, y % 2, random_state=0)


@each_network
@pytest.mark.parametrize("dense", [True, False])
def test_one_step_follows_the_gradient_of_the_mean_loss(net, dense):
    rng = np.random.default_rng(0)
    factors, signs = rng.standard_normal((45, sum(net.shape))), rng.choice([-1.0, 1.0], 45)
    tensors, start = tensors_of(net, factors), rng.uniform(-1, 1, net.parameters)

    def loss(theta):
        return np.logaddexp(0, -signs * (tensors @ weight_of(net, theta))).mean()

    theta, descent = start.copy(), Descent(np.ones(len(start)), 1, 45, adam=False)
    losses = train(net, dense, theta, tensors if dense else factors, signs, descent, rng, Stop())
    slopes = [(loss(start + step) - loss(start - step)) / 2e-6 for step in 1e-6 * np.eye(len(start))]
    assert losses == pytest.approx([loss(start)])
    assert start - theta == pytest.approx(slopes, abs=1e-7)


@pytest.mark.parametrize(
    "net", [*NETWORKS.values(), network("born", shape=SHAPE, r=2)], ids=[*NETWORKS, "born"]
)
@pytest.mark.parametrize("dense", [True, False])
def test_one_step_with_a_label_mode_follows_the_gradient(net, dense):
    rng, labelled = np.random.default_rng(0), with_classes(net, 3, 1)
    factors, labels = rng.standard_normal((45, sum(net.shape))), rng.integers(0, 3, 45)
    tensors, start = tensors_of(net, factors), rng.uniform(-1, 1, labelled.parameters)

    def loss(theta):
        scores = tensors @ weight_of(labelled, theta).reshape(-1, 3)
        return -log_softmax(scores, axis=1)[np.arange(45), labels].mean()

    theta, descent = start.copy(), Descent(np.ones(len(start)), 1, 45, adam=False)
    rows = tensors if dense else factors
    losses = train(labelled, dense, theta, rows, labels.astype(float), descent, rng, Stop(), labelled=True)
    slopes = [(loss(start + step) - loss(start - step)) / 2e-6 for step in 1e-6 * np.eye(len(start))]
    assert losses == pytest.approx([loss(start)])
    assert start - theta == pytest.approx(slopes, abs=1e-7)


@pytest.mark.parametrize("feature_map", ["dense", "precomputed"])
@pytest.mark.parametrize("own", [False, True], ids=["label mode added", "the network's own"])
def test_many_classes_have_the_scores_of_the_labelled_network(feature_map, own):
    rng, net, dense = np.random.default_rng(1), NETWORKS["tt"], feature_map == "dense"
    labelled, names = with_classes(net, 3, 2), np.array(["cat", "ant", "bee"])
    X = 30 * rng.standard_normal((900, net.entries if dense else sum(net.shape)))
    truth = weight_of(labelled, rng.standard_normal(labelled.parameters)).reshape(-1, 3)
    y = names[((X if dense else tensors_of(net, X)) @ truth).argmax(axis=1)]
    model = NetworkClassifier(labelled if own else net, feature_map=feature_map).fit(X[:700], y[:700])
    assert (model.network_, model.classes_.tolist()) == (labelled, ["ant", "bee", "cat"])
    assert model.score(X[700:], y[700:]) > 0.85
    inputs = X if dense else tensors_of(net, model.factors(X))
    scores = inputs @ weight_of(labelled, theta_of(model)).reshape(-1, 3)
    assert model.decision_function(X) == pytest.approx(scores)
    assert model.predict_proba(X) == pytest.approx(np.exp(log_softmax(scores, axis=1)))


def test_the_ten_digits():
    X, held_out, y, truth = train_test_split(*load_digits(return_X_y=True), random_state=0)
    model = NetworkClassifier(epochs=20).fit(X, y)
    assert model.network_.core_shapes[32] == (6, 2, 6, 10)
    assert model.score(held_out, truth) > 0.95


def test_a_label_mode_lets_a_born_machine_tell_two_classes_apart():
    X, y = load_digits(n_class=2, return_X_y=True)
    model = NetworkClassifier("born", 2, label_core=30).fit(X[::2], y[::2])
    assert model.decision_function(X).shape == (len(X),)
    assert model.score(X[1::2], y[1::2]) > 0.95


@each_network
@pytest.mark.parametrize("feature_map", ["dense", "precomputed"])
def test_any_network_learns_a_target_of_its_own_kind(net, feature_map):
    rng, dense = np.random.default_rng(1), feature_map == "dense"
    X = 30 * rng.standard_normal((900, net.entries if dense else sum(net.shape)))
    y = (X if dense else tensors_of(net, X)) @ weight_of(net, rng.standard_normal(net.parameters)) > 0
    model = NetworkClassifier(net, feature_map=feature_map).fit(X[:700], y[:700])
    assert model.score(X[700:], y[700:]) > 0.85
    inputs = X if dense else tensors_of(net, model.factors(X))
    assert model.decision_function(X) == pytest.approx(inputs @ weight_of(net, theta_of(model)))


@pytest.mark.parametrize(("name", "least"), [("tt", 0.97), ("cp", 0.95), ("cac", 0.93)])
def test_digits_even_against_odd(digits, name, least):
    X, held_out, y, truth = digits
    model = NetworkClassifier(name).fit(X, y)
    assert model.network_ == network(name, d=2, p=64, r=6)
    assert model.score(held_out, truth) >= least


@pytest.mark.parametrize("copies", [1, 16])
def test_nothing_along_the_chain_nears_overflow_or_underflow(digits, copies):
    X, held_out = (np.tile(images, copies) for images in digits[:2])
    model = NetworkClassifier(rank=3, epochs=3 if copies > 1 else 50).fit(X, digits[2])
    assert model.score(held_out, digits[3]) > 0.9
    extremes = np.outer([0, 8, 1e300], np.ones(X.shape[1]))
    factors, tape = model.factors(np.vstack([held_out[:61], extremes])), tape_for(model.network_)
    w = tape.workspace(64)
    w[: tape.parameters], w[tape.parameters : tape.parameters + tape.inputs] = (
        theta_of(model)[:, None],
        factors.T,
    )
    forward(tape.steps, w)
    partial = np.abs(w[tape.parameters + tape.inputs :])
    assert partial.max() < 1e20
    assert partial[partial > 0].min() > 1e-40
    assert partial[-1].all()


def test_the_feature_maps():
    x = np.linspace(0, 1, 7)
    assert (
        pytest.approx(np.array([np.cos(np.pi * x / 2), np.sin(np.pi * x / 2)]))
        == FEATURE_MAPS["trig"](x, 2).T
    )
    assert pytest.approx(np.array([1 - x, x])) == FEATURE_MAPS["linear"](x, 2).T
    assert np.linalg.norm(FEATURE_MAPS["trig"](x, 5), axis=1) == pytest.approx(1)
    assert FEATURE_MAPS["linear"](x, 5).sum(axis=1) == pytest.approx(1)


def test_a_users_feature_map_and_precomputed_vectors_agree():
    def quadratic(rows):
        return rows[..., None] ** np.arange(3)

    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    y = (X**2).sum(axis=1) < 0.6
    mapped = NetworkClassifier("cp", 3, feature_map=quadratic).fit(X, y)
    given = NetworkClassifier("cp", 3, feature_map="precomputed").fit(quadratic(X), y)
    assert mapped.score(X, y) > 0.95
    assert given.decision_function(quadratic(X)) == pytest.approx(mapped.decision_function(X))


def test_the_data_choose_the_inputs_and_the_grid():
    X, y = np.random.default_rng(0).random((20, 2, 3)), np.arange(20) % 2
    cases = [
        (NetworkClassifier(), X, "dense", network("tt", shape=(2, 3), r=6)),
        (NetworkClassifier(shape=(2, 3)), X.reshape(20, 6), "dense", network("tt", shape=(2, 3), r=6)),
        (NetworkClassifier(local_size=3), X.reshape(20, 6), "trig", network("tt", d=3, p=6, r=6)),
        (
            NetworkClassifier("peps", 2, feature_map="linear"),
            X,
            "linear",
            network("peps", d=2, grid=(2, 3), r=2),
        ),
    ]
    for model, samples, feature_map, expected in cases:
        assert (model.fit(samples, y).feature_map_, model.network_) == (feature_map, expected)
        given = NetworkClassifier(expected, local_size=model.local_size).fit(samples, y)
        assert (given.feature_map_ == "dense") == (feature_map == "dense")


def test_several_classes_go_through_one_against_the_rest():
    X, y = load_digits(n_class=3, return_X_y=True)
    assert (
        OneVsRestClassifier(NetworkClassifier("cp", epochs=20)).fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        > 0.95
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network": "train"}, "unknown network"),
        ({"network": NETWORKS["tt"]}, "network has shape"),
        ({"label_core": 5}, "core 5"),
        ({"label_core": "middle"}, "label_core"),
        ({"network": network("tt", d=2, p=6, r=2), "label_core": 0}, "label mode already"),
        ({"rank": 0}, "at least 1"),
        ({"feature_map": "cosine"}, "feature_map must be"),
        ({"feature_map": "precomputed"}, "two axes"),
        ({"feature_map": lambda rows: rows}, "feature map must return"),
        ({"local_size": 1}, "local_size"),
        ({"epochs": 0}, "epochs"),
        ({"batch_size": 0}, "batch size"),
        ({"learning_rate": math.nan}, "learning rate"),
        ({"learning_rate": 1e200}, "overflowed"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        NetworkClassifier(**settings).fit(np.random.default_rng(0).random((20, 5)), np.arange(20) % 2)


def test_a_huge_network_is_refused_before_it_is_built():
    with pytest.raises(LimitError):
        NetworkClassifier("tucker").fit(np.eye(64), np.arange(64) % 2)


def test_a_block_term_model_takes_more_features_than_an_array_has_axes():
    X, y = load_digits(n_class=3, return_X_y=True)
    model = NetworkClassifier("block-term", rank=(4, 1), epochs=10).fit(X[::2], y[::2])
    assert model.cores_[0].shape == (4, 3)
    assert model.score(X[1::2], y[1::2]) > 0.9
