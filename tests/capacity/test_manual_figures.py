"""Figures and claims of the manual, and the standing that `bounds` gives a record."""

import pytest

import shatter


def test_warrens_bound_with_81_free_parameters():
    from math import e, log2

    least = next(n for n in range(82, 2000) if 81 * log2(4 * e * 6 * n / 81) < n)
    assert least - 1 == 748 == shatter.bounds(shatter.network("tt", d=3, r=3, p=6)).warren


@pytest.mark.parametrize(
    ("name", "sizes", "standing"),
    [
        ("rank-one", {"d": 2, "p": 3}, "certified"),
        ("rank-one", {"shape": (2, 2, 2, 1)}, "by theorem"),
        ("tt", {"d": 2, "r": 1, "p": 3}, "by theorem"),
        ("tt", {"d": 2, "r": 4, "p": 6}, "certified"),
        ("tt", {"d": 2, "r": 5, "p": 6}, "by theorem"),
    ],
)
def test_only_a_networks_own_record_is_certified(name, sizes, standing):
    assert shatter.bounds(shatter.network(name, **sizes)).vc["dense"].lower_standing == standing
