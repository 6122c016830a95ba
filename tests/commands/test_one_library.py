"""Ids, and the conveniences that Python's functions share."""

from fractions import Fraction

import numpy as np
import pytest

import shatter

TRAIN = shatter.network("tt", d=2, r=2, p=3)
DATA = [(1, 20, 3), (4, 90, 1), (2, 55, 8), (9, 10, 2)]
POINTS = shatter.points(TRAIN, data=DATA)


@pytest.mark.parametrize(
    ("text", "ids", "rows"),
    [
        ("user,film\n10,Up\n9,NA\n10,NA\n", (("9", "10"), ("NA", "Up")), [[1, 1], [0, 0], [1, 0]]),
        ("007,5\n7,5\n1e3,6\n", (("007", "7", "1e3"), ("5", "6")), [[0, 0], [1, 0], [2, 1]]),
        ('userId,movieId\n1,"Up, Up"\n2,Jaws\n', (("1", "2"), ("Jaws", "Up, Up")), [[0, 1], [1, 0]]),
        ("ann,Up\nbo,Up\nann,Jaws\n", (("ann", "bo"), ("Jaws", "Up")), [[0, 1], [1, 1], [0, 0]]),
    ],
)
def test_ids_are_numbered_in_order_and_give_the_shape(text, ids, rows, tmp_path):
    (tmp_path / "ids.csv").write_text(text)
    found = shatter.points(indices=tmp_path / "ids.csv", ids=True)
    assert (found.ids, found.rows.tolist(), found.shape) == (ids, rows, tuple(map(len, ids)))
    assert found[1:].ids == ids


def test_ids_from_arrays():
    assert shatter.points(indices=np.array([[70, 2**60], [5, 2**60 + 1]]), ids=True).rows.tolist() == [
        [1, 0],
        [0, 1],
    ]
    assert shatter.points(indices=[("b", 3), ("a", 3)], ids=True).ids == (("a", "b"), (3,))
    with pytest.raises(shatter.InputError, match="row 2, column 1: the id is missing"):
        shatter.points(indices=np.array([[1, 2], [np.nan, 2]]), ids=True)
    with pytest.raises(shatter.InputError, match="3 × 1 distinct ids"):
        shatter.points(shatter.network("matrix", d=2, r=1), indices=[(1, 1), (2, 1), (3, 1)], ids=True)


def test_features_may_be_a_function():
    own = shatter.points(TRAIN, data=DATA, features=lambda x: [1 - x, x])
    assert (own.numbers == shatter.points(TRAIN, data=DATA, features="linear").numbers).all()
    with pytest.raises(shatter.InputError, match=r"each mode's size \(2\)"):
        shatter.points(TRAIN, data=DATA, features=lambda x: [1, x, x * x])


def test_each_column_may_have_its_range():
    found = shatter.points(TRAIN, data=DATA, features="linear", data_range=[(0, 10), (0, 100), (1, 9)])
    assert found.numbers[0, 1::2].tolist() == [0.1, 0.2, 0.25]
    with pytest.raises(shatter.InputError, match="column 2: 90 is outside the range 0 to 60"):
        shatter.points(TRAIN, data=DATA, data_range=[(0, 10), (0, 60), (1, 9)])
    with pytest.raises(shatter.InputError, match="two for each of the 3 columns"):
        shatter.points(TRAIN, data=DATA, data_range=[(0, 5, 6), (70, 80, 90)])


@pytest.mark.parametrize("number", [0.25, Fraction(1, 3), np.float32(2), np.int64(-1), 0])
def test_one_threshold_serves_every_point(number):
    assert shatter.points(TRAIN, data=DATA, thresholds=number).thresholds == (number,) * 4


@pytest.mark.parametrize("rows", [slice(1, 3), slice(None, None, -2), [3, 0], -1, np.arange(4) > 1])
def test_points_can_be_sliced(rows):
    assert type(POINTS[rows]) is type(POINTS)
    assert (POINTS[rows].numbers == POINTS.numbers[rows]).all()


@pytest.mark.parametrize("more", [{}, {"tie": [0, 1]}, {"nonnegative": True}])
def test_rank_takes_a_network(more):
    network = shatter.network("cp", d=2, r=5, p=3, **more)
    points = shatter.points(network, indices=[(0, 0, 0), (1, 1, 1)], thresholds=1)
    found, named = shatter.rank(network, points, labels="+-"), shatter.rank("cp", points, labels="+-", **more)
    assert repr(found) == repr(named) and found.certificate.network == named.certificate.network


def test_rank_refuses_a_network_with_no_one_bond():
    with pytest.raises(shatter.InputError, match="a family with bonds"):
        shatter.rank(shatter.network("rank-one", d=2, p=3), POINTS)


def test_progress_is_called_during_a_rank():
    shares = []
    assert shatter.rank(TRAIN, POINTS, progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == 1


def test_results_offer_their_certificate_and_cores_alike_and_have_short_reprs():
    square = shatter.network("matrix", d=2, r=1)
    fitted = [
        shatter.realise(TRAIN, "+-+-", POINTS),
        shatter.rank(TRAIN, POINTS, labels="+-+-"),
        shatter.realise_halfspaces(DATA[:2], "+-"),
    ]
    shattered = shatter.verify(TRAIN, POINTS)
    results = [
        *fitted,
        shattered,
        shattered.best,
        shatter.count(square),
        shatter.grow(square, "indices", budget=100),
    ]
    for result in results:
        assert shatter.check(result.certificate).settled
    cores = [*(result.cores for result in fitted), shattered.best.exact_cores("+-+-")]
    assert all(each(dtype=np.float32)[0].dtype == np.float32 for each in cores)
    others = [TRAIN, POINTS, shattered.certificate, shatter.bounds(square), shatter.count_halfspaces(DATA)]
    for each in (*results, *cores, *others):
        assert "\n" not in repr(each) and len(repr(each)) < 200


def test_advice_names_the_argument_in_python_and_the_flag_on_the_command_line(cli):
    network = shatter.network("matrix", d=4, r=2)
    advice = str(shatter.count(network, budget=1))
    assert "budget=" in advice and "--" not in advice
    assert "Raise --budget" in cli("count matrix --d 4 --r 2 --budget 1").out
