"""`assert result` passes only if the result's command would exit with 0."""

import pytest

import shatter
from tests.conftest import CASES

MATRIX = shatter.network("matrix", d=2, r=1)
SQUARE = shatter.points(MATRIX, indices=[(0, 0), (0, 1), (1, 0), (1, 1)])
CORNER = SQUARE.take(range(3))
TRAIN = shatter.network("tt", d=3, r=2, p=4)
HARD = shatter.points(TRAIN, factors=CASES / "tt-3-2-4-k30.factors.csv")
XOR = [[0, 0], [0, 1], [1, 0], [1, 1]]

RESULTS = {
    "shattered": (0, lambda: shatter.verify(MATRIX, CORNER)),
    "refuted": (1, lambda: shatter.verify(MATRIX, SQUARE)),
    "undecided": (3, lambda: shatter.verify(TRAIN, HARD, budget=1, jobs=1)),
    "best, shattered": (0, lambda: shatter.verify(MATRIX, CORNER).best),
    "best, refuted": (1, lambda: shatter.verify(MATRIX, SQUARE).best),
    "checked, refuted": (1, lambda: shatter.check(shatter.verify(MATRIX, SQUARE).best.certificate)),
    "checked, undecided": (3, lambda: shatter.check(CASES / "false-pattern.json")),
    "realised": (0, lambda: shatter.realise(MATRIX, "+--+", SQUARE)),
    "not realised": (1, lambda: shatter.realise(MATRIX, "+++-", SQUARE)),
    "separable": (0, lambda: shatter.realise_halfspaces(XOR, "---+", affine=True)),
    "not separable": (1, lambda: shatter.realise_halfspaces(XOR, "-++-", affine=True)),
    "exact count": (0, lambda: shatter.count(MATRIX)),
    "bounds on a count": (3, lambda: shatter.count(shatter.network("tt", d=3, r=3, p=12))),
    "half-spaces": (0, lambda: shatter.count_halfspaces(XOR, affine=True)),
    "exact rank": (0, lambda: shatter.rank("matrix", signs=["++", "+-"])),
    "no bond": (1, lambda: shatter.rank("matrix", SQUARE.take([0, 0]), labels="+-")),
    "general position": (0, lambda: shatter.position(XOR, affine=True)),
    "special position": (1, lambda: shatter.position(XOR)),
    "bounds": (0, lambda: shatter.bounds(MATRIX)),
}


@pytest.mark.parametrize("case", RESULTS)
def test_a_result_is_true_only_if_its_answer_is_yes(case):
    status, ask = RESULTS[case]
    result = ask()
    assert (bool(result), result.exit_status) == (status == 0, status)
    assert repr(result).startswith("<") and "\n" not in repr(result)
