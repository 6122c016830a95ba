"""Every field of good certificates is corrupted. A mutant is refused, or else is still true."""

import numpy as np
import pytest

import shatter
from tests.support.certificates import TRUE, VERSION_1, accepted, claims
from tests.support.mutations import as_content, check_mutants, stored


@pytest.mark.parametrize("name", VERSION_1)
def test_mutants_of_stored_certificates(name):
    check_mutants(stored(name), 3 if name.endswith(".gz") else 8)


@pytest.mark.parametrize("name", TRUE)
def test_mutants_of_hand_built_certificates(name):
    check_mutants(next(filter(accepted, claims(TRUE[name][0]))), 10)


def fresh_certificates():
    rng = np.random.default_rng(0)
    for family in ("tr", "tucker", "cac"):
        yield shatter.verify(shatter.network(family, d=2, r=2, p=3), witness="tangent").best.certificate
    shared = shatter.network("ia,iaj,jb->ij", sizes={"i": 2, "j": 2, "a": 1, "b": 2})
    yield shatter.count(shared, jobs=1).evidence.certificate
    network = shatter.network("rank-one", d=2, p=2)
    points = shatter.points(network, factors=rng.integers(-5, 6, (5, 4)), thresholds=[1, 0, -2, 3, 1])
    yield shatter.count(network, points, jobs=1).evidence.certificate


@pytest.mark.slow
def test_many_mutants_of_stored_and_fresh_certificates():
    for content in (*map(stored, VERSION_1), *map(as_content, fresh_certificates())):
        check_mutants(content, 60)
