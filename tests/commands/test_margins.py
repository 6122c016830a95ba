"""Margins, cores in short floating-point types, and a user's own cores, against plain NumPy."""

import functools
import math
from fractions import Fraction

import numpy as np
import pytest
import tensorly
from scipy.optimize import nnls
from sklearn.datasets import load_iris, load_wine

import shatter
from shatter.learn import NetworkClassifier
from shatter.search.margins import measuring, programme
from shatter.search.margins.model import Labelled

TRAIN = shatter.network("tt", d=2, r=2, p=4)
NETWORKS = {
    "tt": TRAIN,
    "tr": shatter.network("tr", d=2, r=2, p=3),
    "cp": shatter.network("cp", shape=(2, 3, 2), r=2),
    "tucker": shatter.network("tucker", d=3, r=2, p=3),
    "ht": shatter.network("ht", d=2, r=2, p=4),
    "peps": shatter.network("peps", d=2, r=2, grid=(2, 2)),
    "umps": shatter.network("umps", d=2, r=3, p=4),
    "symmetric": shatter.network("symmetric-cp", d=3, r=2, p=3),
    "fixed": shatter.network("matrix", d=3, r=2, fix={0: [[1, "1/3"], [0, 1], [2, -1]]}),
    "loose bond": shatter.network("iab,ja->ij", sizes={"i": 3, "j": 3, "a": 2, "b": 2}),
    "non-negative": shatter.network("cp", d=3, r=2, p=2, nonnegative=True),
}
CASES = [
    *((name, "factors", False) for name in NETWORKS),
    ("tt", "indices", False),
    ("tt", "dense", False),
    ("cp", "dense", True),
    ("umps", "factors", True),
    ("non-negative", "indices", True),
]


def tensor_of(network, cores):
    operands = [each for core, legs in zip(cores, network.cores) for each in (core, list(legs))]
    return np.einsum(*operands, list(network.output)).ravel()


def written_out(points):
    if points.kind == "indices":
        return np.eye(math.prod(points.shape))[np.ravel_multi_index(points.numbers.T, points.shape)]
    blocks = [points.numbers[:, span].astype(float) for span in points.spans]
    return functools.reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1), blocks)


def margin_of(found, signs):
    points = found.evidence.points
    tensor = tensor_of(found.evidence.network, [core.astype(float) for core in found.cores.fractions])
    inputs, levels = written_out(points), np.array(points.thresholds, float)
    sizes = np.linalg.norm(tensor) * np.linalg.norm(inputs, axis=1) + np.abs(levels)
    return (signs * (inputs @ tensor - levels) / sizes).min()


def planted(network, kind="factors", thresholds=False, k=10):
    """Points, cores, and the signs that those give them."""
    rng = np.random.default_rng(1)
    if kind == "indices":
        rows = np.transpose(np.unravel_index(rng.permutation(network.entries)[:k], network.shape))
    else:
        rows = rng.normal(size=(k, sum(network.shape) if kind == "factors" else network.entries))
    levels = rng.uniform(0.5, 2, len(rows)) if thresholds else None
    points = shatter.points(network, thresholds=levels, **{kind: rows})
    cores = network.layout.cores(rng.normal(size=network.parameters))
    values = written_out(points) @ tensor_of(network, cores)
    return points, cores, np.where(values > np.array(points.thresholds, float), 1, -1)


@pytest.fixture
def few_steps(monkeypatch):
    from shatter.search.margins import sweeps

    monkeypatch.setattr(sweeps, "ever_wider", functools.partial(sweeps.ever_wider, steps=12))


@pytest.mark.parametrize(("name", "kind", "thresholds"), CASES)
def test_a_margin_is_measured_and_widened_and_certified(name, kind, thresholds, tmp_path, few_steps):
    points, cores, signs = planted(network := NETWORKS[name], kind, thresholds)
    plain = shatter.realise(network, signs, points, cores=cores, out=tmp_path / "proof.json")
    wide = shatter.realise(network, signs, points, cores=cores, out=tmp_path / "proof.json", margin=True)
    assert plain.certified_as_given and plain.wrong_rows == () and plain.margin_ceiling is None
    for found in (plain, wide):
        assert found.margin == pytest.approx(margin_of(found, signs), rel=1e-6)
    assert 1.2 * plain.margin < wide.margin <= wide.margin_ceiling <= 1
    assert str(shatter.check(tmp_path / "proof.json").exact_cores(signs)) == str(wide.cores)


def test_a_network_with_every_tensor_reaches_the_ceiling_which_is_the_linear_margin():
    points, cores, signs = planted(full := shatter.network("matrix", d=3, r=3), "dense")
    rows = written_out(points) * signs[:, None]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    weights, _ = nnls(np.vstack([rows.T, np.ones(len(rows))]), np.append(np.zeros(9), 1))
    linear = np.linalg.norm(weights @ rows) / weights.sum()
    found = shatter.realise(full, signs, points, cores=cores, margin=True)
    assert 0.97 * linear < found.margin <= linear <= found.margin_ceiling < 1.001 * linear


def test_the_ceiling_holds_when_its_solver_fails(monkeypatch, few_steps):
    points, cores, signs = planted(TRAIN)
    best = shatter.realise(TRAIN, signs, points, cores=cores, margin=True).margin_ceiling
    monkeypatch.setattr(programme, "solve_with_cvxpy", lambda *_: None)
    assert shatter.realise(TRAIN, signs, points, cores=cores, margin=True).margin_ceiling > best


def test_a_margin_past_the_range_of_doubles_has_its_logarithm():
    chain = shatter.network("rank-one", d=2, p=300)
    points = shatter.points(chain, factors=[[1000, 0] * 300])
    found = shatter.realise(chain, "+", points, cores=[[7, 24000]] * 300)
    assert found.log10_margin == pytest.approx(300 * math.log10(7 / math.hypot(7, 24000)))
    assert "e-1061" in str(found)


@pytest.mark.parametrize(("name", "kind"), [("fixed", "factors"), ("umps", "dense"), ("tt", "indices")])
def test_exact_values_give_the_same_margins_as_doubles(name, kind):
    points, cores, signs = planted(NETWORKS[name], kind, thresholds=True)
    found = shatter.realise(NETWORKS[name], signs, points, cores=cores)
    log_norm = np.log2(np.linalg.norm(tensor_of(NETWORKS[name], cores)))
    sizes = measuring._exact_sizes(found.cores, Labelled(points, signs), log_norm)
    assert 2 ** sizes.min() == pytest.approx(found.margin)


def test_a_margin_that_doubles_cannot_resolve_is_worked_out_exactly():
    line = shatter.network("matrix", shape=(2, 1), r=1)
    points = shatter.points(line, factors=[[Fraction(1, 3), Fraction(-1, 7), 5]])
    found = shatter.realise(line, "+", points, cores=[[3 + Fraction(1, 10**30), 7], ["1/3"]])
    assert found.margin == pytest.approx(1e-30 / 3 / math.hypot(3, 7) / math.hypot(1 / 3, 1 / 7), 1e-6, 0)


@pytest.mark.slow
def test_random_labels_on_wine_get_a_wide_margin_and_hold_in_single_precision():
    train = shatter.network("tt", d=2, r=8, p=13)
    points = shatter.points(train, data=load_wine().data)
    signs = np.random.default_rng(7).choice([-1, 1], len(points))
    found = shatter.realise(train, signs, points, margin=True)
    assert 0.003 < margin_of(found, signs) < found.margin_ceiling < 0.03
    tensor = tensorly.tt_to_tensor(found.cores(dtype=np.float32)).ravel()
    assert (np.sign(written_out(points).astype(np.float32) @ tensor) == signs).all()


def test_a_sample_has_the_spread_of_its_margins(tmp_path, few_steps):
    points, _, _ = planted(TRAIN, k=5)
    found = shatter.count_sample(TRAIN, points, sample=3, margin=True, plot=tmp_path / "m.svg", jobs=1)
    assert len(set(found.margins)) == found.realised == 3 and found.shattered
    assert list(found.margins) == sorted(found.as_json()["margins"])
    assert all(0.05 < margin <= most for margin, most in zip(found.margins, found.margin_ceilings))
    assert "widest margin found" in (tmp_path / "m.svg").read_text() and "quartiles" in str(found)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("name", ["tt", "cp", "umps"])
def test_fragile_cores_are_widened_until_they_hold_in_a_short_type(name, dtype, few_steps):
    network = NETWORKS[name]
    points, cores, signs = planted(network, "dense", k=6)
    tensor, rows = tensor_of(network, cores), written_out(points)
    rows[0] -= (1 - 1e-10) * (rows[0] @ tensor) / (tensor @ tensor) * tensor
    found = shatter.realise(network, signs, shatter.points(network, dense=rows), cores=cores)
    assert found.certified_as_given and found.margin < 1e-9
    short = found.evidence.cores(signs, dtype=dtype)
    values = rows.astype(dtype) @ tensor_of(network, short)
    assert values.dtype == dtype and (np.sign(values) == signs).all()


def test_points_that_a_short_type_cannot_tell_apart_are_refused(cli, tmp_path):
    np.save(tmp_path / "close.npy", rows := np.array([[1, 1, 1, 0], [1, 1 + 1e-9, 1, 0]]))
    matrix = shatter.network("matrix", d=2, r=1)
    found = shatter.realise(matrix, "+-", shatter.points(matrix, factors=rows))
    assert len(found.cores()) == 2
    with pytest.raises(shatter.InputError, match="found no cores in float32"):
        found.cores(dtype=np.float32)
    with pytest.raises(shatter.InputError, match="dtype must be"):
        found.cores(dtype=int)
    done = cli(f"realise matrix --d 2 --r 1 --factors {tmp_path / 'close.npy'} --pattern=+- --dtype float32")
    assert done.status == 3 and "No cores were found whose signs hold in float32" in done.out


def test_wrong_rows_are_named_and_the_search_starts_from_the_given_cores():
    points, cores, signs = planted(TRAIN, k=12)
    tensor = tensor_of(TRAIN, cores)
    rows = written_out(points)
    weakest = int(np.argmin(np.abs(rows @ tensor) / np.linalg.norm(rows, axis=1)))
    signs[weakest] *= -1
    found = shatter.realise(TRAIN, signs, points, cores=cores)
    assert found.wrong_rows == (weakest,) and not found.certified_as_given and margin_of(found, signs) > 0
    assert f"on 1 row, counted from 0: {weakest}" in str(found)
    mended = tensor_of(TRAIN, found.cores)
    assert mended @ tensor > 0.5 * np.linalg.norm(mended) * np.linalg.norm(tensor)


def test_a_value_of_zero_is_wrong_and_a_refutation_still_names_the_rows():
    matrix = shatter.network("matrix", d=2, r=1)
    square = shatter.points(matrix, indices=[(0, 0), (0, 1), (1, 0), (1, 1)])
    assert shatter.realise(matrix, "+-+-", square, cores=[[1, 1], [1, 0]]).wrong_rows == (1, 3)
    found = shatter.realise(matrix, "+++-", square, cores=[[1, 1], [1, 1]])
    assert (found.verdict, found.wrong_rows) == ("refuted", (3,))


def test_a_classifier_is_certified_only_on_its_own_features():
    data, species = load_iris(return_X_y=True)
    model = NetworkClassifier("tt", rank=2, epochs=10).fit(data, species == 0)
    network, signs = model.network_, np.where(model.predict(data), 1, -1)
    for given in (model, model.cores_):
        found = shatter.realise(network, signs, shatter.points(network, data=data), cores=given)
        assert found.certified_as_given and all(map(np.array_equal, found.cores.fractions, model.cores_))
    with pytest.raises(shatter.InputError, match=r"factors=model\.factors"):
        shatter.realise(network, signs[:60], shatter.points(network, data=data[:60]), cores=model)


def test_a_classifier_of_three_classes_has_its_own_mistakes_named():
    data, species = load_iris(return_X_y=True)
    model = NetworkClassifier("tt", rank=2, epochs=10).fit(data, species)
    points, predicted = shatter.points(TRAIN, data=data), model.predict(data)
    assert shatter.realise(TRAIN, predicted, points, classes=3, cores=model).certified_as_given
    predicted[70] = 0
    assert shatter.realise(TRAIN, predicted, points, classes=3, cores=model, timeout=1).wrong_rows == (70,)


def library_objects():
    import quimb.tensor as qtn

    state = qtn.MPS_rand_state(3, 2, seed=1)
    state.exponent = 2.0
    yield state, np.asarray(state.to_dense())
    operator = qtn.MPO_rand(2, 2, seed=1)
    yield operator, np.asarray(operator.to_dense())
    weighted = tensorly.cp_tensor.CPTensor((np.array([0.3, -2.0]), planted(NETWORKS["cp"])[1]))
    yield weighted, weighted.to_tensor()
    for made in (
        tensorly.random.random_tucker((3, 2, 2), [2] * 3, random_state=0),
        tensorly.random.random_tt_matrix((2, 3, 3, 2), [1, 2, 1], random_state=0),
    ):
        yield made, made.to_tensor()


def test_a_librarys_object_is_certified_with_its_weights():
    for model, tensor in library_objects():
        network = shatter.network(model)
        rows = np.transpose(np.unravel_index(range(network.entries), network.shape))
        level = float(tensor.mean())
        points = shatter.points(network, indices=rows, thresholds=[level] * len(rows))
        found = shatter.realise(network, np.where(tensor.ravel() > level, 1, -1), points, cores=model)
        assert found.certified_as_given
        assert np.allclose(tensor_of(network, found.cores.fractions).astype(float), tensor.ravel())
