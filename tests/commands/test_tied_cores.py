"""Networks with tied, fixed and non-negative cores on real data, and in rank, grow and batches."""

import csv
import itertools
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits

import shatter
from shatter.certificates.encoding import encode_certificate
from shatter.checker.rules.table import RULES, rule_of
from shatter.commands.count import _by_theorem
from shatter.constructions.catalogue import witnesses_of
from shatter.model.errors import InvalidCertificate
from shatter.networks import gauge
from shatter.networks.families import FAMILIES
from shatter.networks.identifying import identify
from shatter.runtime.stopping import Stop
from shatter.search.product_leaf import product_leaf
from shatter.search.separation import is_linear
from shatter.testing import assert_construction
from tests.support.digits import digits
from tests.support.oracles import contract_in_doubles

FROZEN = {20: np.random.default_rng(0).normal(size=(6, 2, 6))}


@pytest.mark.parametrize(
    ("name", "options", "k", "threshold", "rule"),
    [
        ("umps", {"r": 30}, 100, 0, "rank"),
        ("umps", {"r": 10}, 40, 0, "ball"),
        ("tt", {"r": 6, "fix": FROZEN}, 100, 5, "rank"),
        ("tt", {"r": 30, "tie": range(1, 63)}, 100, 0, "rank"),
        ("born", {"r": 2}, 40, 1, "ball"),
        ("tt", {"r": 3, "nonnegative": True}, 40, 1000, "ball"),
    ],
)
def test_digits_are_shattered_with_one_leaf(name, options, k, threshold, rule):
    network, rows = shatter.network(name, d=2, p=64, **options), digits()[:k].reshape(k, -1)
    result = shatter.verify(network, shatter.points(network, factors=rows, thresholds=[threshold] * k)).best
    assert (result.verdict, result.kinds) == ("shattered", {rule: 1})
    signs = np.random.default_rng(1).choice([-1, 1], k)
    values = contract_in_doubles(result.network, result.cores(signs), result.points.numbers, "factors")
    assert (np.sign(values - threshold) == signs).all()


@pytest.mark.parametrize("options", [{"name": "born"}, {"name": "tt", "nonnegative": True}])
def test_a_narrow_network_of_squares_fits_real_labels(options):
    network, rows = shatter.network(d=2, r=2, p=64, **options), digits()[:150].reshape(150, -1)
    signs = np.where(load_digits().target[:150] % 2, 1, -1)
    found = shatter.realise(
        network, signs, shatter.points(network, factors=rows, thresholds=[1] * 150), jobs=1
    )
    values = contract_in_doubles(found.cores.network, found.cores, found.evidence.points.numbers, "factors")
    assert (np.sign(values - 1) == signs).all()


def test_a_polynomial_network_shatters_raw_pixels():
    network = shatter.network("symmetric-cp", d=64, r=8, p=3)
    result = shatter.verify(
        network, shatter.points(network, factors=np.tile(load_digits().data[:100], 3))
    ).best
    assert (result.verdict, result.kinds) == ("shattered", {"rank": 1})


def constrained_members():
    """Small members of every family, with each tie, with each core fixed, and non-negative."""
    for name, r in itertools.product(FAMILIES, (1, 2)):
        sizes = {
            "p": {"peps": 4, "mera": 3, "mpo": 1, "born-pair": 1}.get(name, 2),
            "r": None if name == "rank-one" else r,
        }
        own = shatter.network(name, d=2, **sizes)
        shapes, blocks = own.core_shapes, own.block_numbers
        ties = [
            {"tie": x} for x in itertools.combinations(range(len(shapes)), 2) if shapes[x[0]] == shapes[x[1]]
        ]
        fixes = [{"fix": {core: np.ones(shape)}} for core, shape in enumerate(shapes) if max(blocks)]
        for options in ({}, {"nonnegative": True}, *ties[:2], *fixes[:2]):
            if not (network := shatter.network(own, **options)).is_plain:
                yield network


def test_nothing_that_is_proved_for_plain_networks_is_used_on_another():
    networks, rng = set(constrained_members()), np.random.default_rng(0)
    assert len(networks) > 80
    for network in networks:
        assert list(witnesses_of(network)) == ["tangent"]
        assert identify(network) is None or identify(network).blocks
        assert gauge.reduced(network) == network
        assert not gauge.is_rank_one(network) and gauge.tree_dimension(network) is None
        curve = np.tile(np.arange(1, 13)[:, None] ** np.arange(2), len(network.shape))
        assert product_leaf(network, shatter.points(network, factors=curve), 1.0) is None
        assert not is_linear(network, shatter.points(network, dense=rng.normal(size=(2, network.entries))))
        for rule in (rule for rule in RULES.values() if rule.needs_plain):
            with pytest.raises(InvalidCertificate, match="no tied or constant"):
                rule_of(object.__new__(rule), network)


def test_counts_by_theorem_agree_with_certified_ones():
    smaller = 0
    for network in dict.fromkeys(x for x in constrained_members() if x.entries == 4):
        tally = shatter.count(network, budget=5000, jobs=1).evidence.tally
        lower, upper = _by_theorem(network, None, Stop())
        assert max(lower)[0] <= tally.upper and tally.lower <= min(upper)[0]
        smaller += tally.upper < 8  # what the theorem on plain networks would give
    assert smaller > 20


def test_a_plain_proof_does_not_hold_once_its_cores_are_tied():
    plain = shatter.network("matrix", d=2, r=2)
    result = shatter.verify(plain, shatter.points(plain, indices=list(np.ndindex(2, 2)))).best
    with pytest.raises(InvalidCertificate):
        shatter.check(replace(result.certificate, network=shatter.network(plain, tie=[0, 1])))
    assert b"blocks" not in encode_certificate(result.certificate)


ENTRIES = [(0, 0, 0, 1), (0, 1, 0, 0), (1, 1, 0, 1), (1, 1, 1, 1)]


def entries(**options):
    return shatter.points(shatter.network("mps", d=2, r=1, p=4), indices=ENTRIES, **options)


def test_tying_raises_the_smallest_bond():
    bonds = [shatter.rank("tr", entries(), tie=tie, jobs=1) for tie in (None, [1, 3])]
    assert [(each.lower, each.upper) for each in bonds] == [(1, 1), (2, 2)]
    assert "cores 1,3 tied" in str(bonds[1])
    assert shatter.rank("umps", entries(), labels="+-++", jobs=1).lower == 2


@pytest.mark.parametrize(("family", "nonnegative"), [("born", False), ("mps", True)])
def test_no_bond_gives_a_square_a_negative_sign(family, nonnegative):
    assert shatter.rank(family, entries(), nonnegative=nonnegative, jobs=1).verdict == "refuted"
    assert shatter.rank(family, entries(thresholds=[1] * 4), nonnegative=nonnegative, jobs=1).upper


def test_a_square_that_needs_bond_one_refutes_no_other():
    """The trace of A² is a square for a 1 × 1 matrix only."""
    point = shatter.points(shatter.network("tr", d=2, r=1, p=2), indices=[(0, 0)])
    found = shatter.rank("tr", point, tie=[0, 1], jobs=1)
    assert (found.lower, found.upper) == (2, 2)


def test_the_sign_rank_of_a_gram_matrix_heeds_its_tie():
    assert shatter.rank("matrix", signs=["-+", "+-"], jobs=1).upper == 1
    assert shatter.rank("matrix", signs=["-+", "+-"], tie=[0, 1], jobs=1).verdict == "refuted"


def test_rank_refuses_what_depends_on_the_bond(cli, tmp_path):
    np.savetxt(path := tmp_path / "entries.txt", ENTRIES, "%d")
    for option, cause in (("--tie 0,1", "one shape"), ("--fix 0=x.npy", "changes with the bond")):
        outcome = cli(f"rank tt --d 2 --p 4 {option} --indices", path)
        assert outcome.status == 2 and cause in outcome.err


def test_grow_starts_where_the_first_entry_has_one_sign():
    gram = shatter.network("matrix", d=2, r=1, tie=[0, 1])
    assert shatter.grow(gram, "indices", budget=2000, jobs=1).k == 1
    with pytest.raises(shatter.InputError, match="both signs"):
        shatter.grow(shatter.network("tt", d=2, r=1, p=2, nonnegative=True), "indices", budget=2000, jobs=1)


def test_grow_reaches_dim_on_a_uniform_train():
    grown = shatter.grow(shatter.network("umps", d=2, r=2, p=5), "factors", budget=20_000, jobs=1)
    assert grown.k >= grown.dim == 7


def test_a_construction_is_tested_with_its_ties():
    def corners(d, r, p):
        return [(0, 1), (1, 0)]

    assert assert_construction("matrix", corners, d=2, r=2, p=2)
    with pytest.raises(AssertionError, match="refuted"):
        assert_construction("matrix", corners, d=2, r=2, p=2, tie=[0, 1])


JOBS = """
[[job]]
command = "count"
network = "matrix"
d = 2
r = 1
tie = [[], [0, 1]]
nonnegative = [false, true]

[[job]]
command = "count"
network = "matrix"
d = 2
r = 1
fix = { 0 = "core.txt" }
"""


def test_a_batch_ties_cores_and_follows_a_fixed_cores_values(cli, tmp_path):
    (path := tmp_path / "jobs.toml").write_text(JOBS)
    for core, patterns in (("1\n-2\n", "4"), ("1\n0\n", "0")):
        (tmp_path / "core.txt").write_text(core)
        assert cli("batch --jobs 1", path).status == 0
        with open(tmp_path / "jobs.results" / "results.csv", encoding="utf-8") as table:
            assert [row["upper"] for row in csv.DictReader(table)] == ["8", "1", "2", "1", patterns]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("{ 0 =", "{ 2 =", "no core 2"),
        ("core.txt", "none.txt", "none.txt"),
        ("[0, 1]]", '"0,1"]', "lists of cores"),
    ],
)
def test_a_job_file_with_bad_constraints_is_refused(cli, tmp_path, old, new, cause):
    (path := tmp_path / "jobs.toml").write_text(JOBS.replace(old, new))
    (tmp_path / "core.txt").write_text("1\n2\n")
    outcome = cli("batch", path)
    assert outcome.status == 2 and cause in outcome.err
