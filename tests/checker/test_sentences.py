"""Each sentence about a certificate is held to brute force, in our checker and in the referee's.

The networks have rank one, so that a few cores give every pattern that any cores give.
"""

import contextlib
import itertools
import random
import re
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import shatter
from shatter.certificates.encoding import encode_certificate
from shatter.certificates.partial_tree import claimed_tally
from shatter.checker.certificate import Certificate, Split, Tally, check_leaf, signs_of
from shatter.checker.conclusion import Conclusion
from shatter.checker.evaluator import Evaluator
from shatter.checker.parity import independent_rows
from shatter.checker.rules.box import Box
from shatter.checker.rules.identity import Identity
from shatter.checker.rules.open import Open
from shatter.checker.rules.orders import Orders
from shatter.checker.rules.product import Product
from shatter.checker.rules.square import Square
from shatter.checker.sentences import undecided_lines
from shatter.commands.realisation import Realisation
from shatter.model.network import Network
from shatter.model.vector import Vector
from shatter.referee.program import claims_of
from tests.conftest import CASES

NETWORK = shatter.network("rank-one", d=2, p=2)
CORES = {
    "indices": list(itertools.product((-1, 1), repeat=2)),
    # On the vectors (1, t) with t from 0 to 3, these change sign between any two t, either way.
    "factors": [(sign * (1 - 2 * cut), 2 * sign) for cut in range(4) for sign in (-1, 1)],
}


def random_points(rng):
    if rng.random() < 0.6:
        entries = list(itertools.product(range(2), repeat=2))
        rows = rng.sample(entries, rng.choice([2, 3, 4, 4])) + rng.sample(entries, rng.choice([0, 0, 1]))
        return shatter.points(NETWORK, indices=rows)
    k = rng.randint(2, 4)
    places = zip(rng.sample(range(4), k), rng.sample(range(4), k), rng.choices((-1, 1), k=k))
    return shatter.points(NETWORK, factors=[(c, c * t, 1, u) for t, u, c in places])


def pattern_of(points, left, right):
    if points.kind == "indices":
        values = [left[i] * right[j] for i, j in points.rows]
    else:
        values = [np.dot(left, row[:2]) * np.dot(right, row[2:]) for row in points.rows]
    return "".join("+" if value > 0 else "-" if value < 0 else "0" for value in values)


def random_leaf(rng, points, signs):
    """A guess, which need not pass its check."""
    cores, fixed = CORES[points.kind], np.flatnonzero(signs).tolist()
    rule = rng.choice(["box"] * 12 + ["identity"] * 6 + ["product", "orders"])
    if rule == "product":
        return Product((0, 1), tuple(tuple(rng.sample(cores, rng.randint(1, 2))) for _ in range(2)))
    if rule == "orders":
        return Orders((rng.randint(0, 1), rng.randint(0, 1)))
    if rule == "identity":
        rng.shuffle(fixed)
        half = rng.choice([1, 2])
        return Identity(((1, tuple(fixed[:half])), (1, tuple(fixed[half : 2 * half]))))
    theta = np.array(rng.choice(cores) + rng.choice(cores))
    moves = np.zeros((len(signs) - len(fixed), 4), int)
    for move in moves:
        place = rng.randrange(4)
        move[place], theta[place] = theta[place], 0
    return Box(Vector.of(theta), Vector.of(moves.ravel()))


def random_tree(rng, evaluator, path, tries):
    k = len(evaluator.points)
    free = sorted(set(range(k)).difference(point for point, _ in path))
    if free and rng.random() < 0.7:
        point = rng.choice(free)
        halves = (random_tree(rng, evaluator, (*path, (point, sign)), tries) for sign in (-1, 1))
        return [Split(point), *itertools.chain(*halves)]
    signs = signs_of(path, k)
    for _ in range(rng.choice(tries)):
        leaf = random_leaf(rng, evaluator.points, signs)
        with contextlib.suppress(shatter.InputError):
            check_leaf(evaluator, signs, leaf)
            return [leaf]
    return [Open()]


def with_verdict(points, pinned, tree):
    certificate = Certificate(NETWORK, points, pinned, tuple(tree), "undecided")
    return replace(certificate, verdict=claimed_tally(certificate).verdict)


def completed(certificate):
    """With every other product or orders leaf replaced by a complete product."""
    complete = Product((0, 1), (tuple(CORES[certificate.points.kind]),) * 2, complete=True)
    leaves = itertools.cycle([complete, None])
    tree = [(isinstance(node, Product | Orders) and next(leaves)) or node for node in certificate.tree]
    return with_verdict(certificate.points, certificate.pinned, tree)


def random_certificate(rng):
    points = random_points(rng)
    rows = rng.sample(range(len(points)), rng.choice([0, 0, 1, 2]))
    pinned = tuple((row, rng.choice((-1, 1))) for row in independent_rows(NETWORK, points, rows))
    tree = random_tree(rng, Evaluator(NETWORK, points), pinned, rng.choice([(0, 15), (25,)]))
    claims = [node for node in tree if not isinstance(node, Split | Open)]
    if claims and rng.random() < 0.4:  # as in a proof of one pattern
        kept = rng.choice([leaf for leaf in claims if isinstance(leaf, Identity)] or claims)
        tree = [node if node is kept or isinstance(node, Split) else Open() for node in tree]
    return with_verdict(points, pinned, tree)


def on_rows(patterns, rows):
    return {"".join(pattern[row] for row in rows) for pattern in patterns}


def rows_in(text):
    return list(map(int, text.split(", ")))


def true_sentences(text, truth, k):
    """The kinds of sentence that the text has, each of which must be true of the patterns in `truth`."""

    def matching(wanted):
        every = map("".join, itertools.product("+-", repeat=k))
        return {each for each in every if all(sign in ("*", own) for sign, own in zip(wanted, each))}

    tests = {
        r"Certified: cores give .* the signs ([-+]+)": lambda signs: signs in truth,
        r"Certified: no cores give .* signs ([-+]+)": lambda signs: signs not in truth,
        r"cause is ([-+]+) on rows? ([\d, ]+) \(": lambda signs, rows: (
            signs not in on_rows(truth, rows_in(rows))
        ),
        r"Certified: the network gives .* all 2\^(\d+)": lambda bits: len(truth) == 2 ** int(bits) == 2**k,
        r"Undecided: ([\d.]+)%": lambda share: Fraction(share) <= Fraction(100 * len(truth), 2**k),
        r"shattered: (\d+) points?, rows ([\d, ]+) \(": (
            lambda size, rows: len(on_rows(truth, rows_in(rows))) == 2 ** int(size)
        ),
        r"patterns +(\d+) to (\d+) of": lambda lower, upper: int(lower) <= len(truth) <= int(upper),
        r"patterns +(\d+) of": lambda count: int(count) == len(truth),
        r"give exactly ([-+]+)": lambda signs: signs in truth,
        r"claim: realised.*\n  signs: ([-+*]+)": lambda signs: matching(signs) <= truth,
        r"claim: refuted.*\n  signs: ([-+*]+)": lambda signs: not matching(signs) & truth,
        r"signs:? ([-+*]+).*\n.*sign rank:? at most (\d+)": lambda signs, r: signs in truth and r == "1",
        r"signs:? ([-+*]+).*\n.*sign rank:? at least (\d+)": lambda signs, r: (
            not matching(signs) & truth and r == "2"
        ),
        r"(\d+) are realised and (\d+) are not": lambda yes, no: int(yes) <= len(truth) <= 2**k - int(no),
        r"claim: shattered": lambda: len(truth) == 2**k,
    }
    for sentence, holds in tests.items():
        if found := re.search(sentence, text):
            assert holds(*found.groups()), text
            yield sentence


def test_every_sentence_is_true_of_random_certificates():
    rng, sentences, rules = random.Random(0), Counter(), Counter()
    drawn = [random_certificate(rng) for _ in range(100)]
    with_products = [each for each in drawn if {Product, Orders} & set(map(type, each.tree))]
    for number, certificate in enumerate([*drawn, *map(completed, with_products)]):
        points, k = certificate.points, len(certificate.points)
        cores = itertools.product(CORES[points.kind], repeat=2)
        truth = {pattern_of(points, left, right) for left, right in cores}
        result = shatter.check(certificate)
        referee = "\n".join(map(": ".join, claims_of(encode_certificate(certificate))))
        sentences.update(true_sentences(f"{result}\n{referee}", truth, k))
        rules.update(type(node) for node in certificate.tree)

        verdicts = {
            "".join(signs): result.verdict_on(np.where(np.array(signs) == "+", 1, -1))
            for signs in itertools.product("+-", repeat=k)
        }
        counts = Counter(verdicts.values())
        assert (counts["realised"], 2**k - counts["refuted"]) == result.tally[1:]
        assert all(
            (signs in truth) == (own == "realised") for signs, own in verdicts.items() if own != "undecided"
        )
        assert result.verdict != "undecided" or verdicts[result.pattern] == "undecided"
        for signs in sorted(verdicts)[number % 4 :: 4]:
            shown = Realisation.from_result(result, signs)
            assert shown.verdict == verdicts[signs]
            assert shown.cores is None or pattern_of(points, *shown.cores.fractions) == signs
            sentences.update(true_sentences(str(shown), truth, k))
    assert len(sentences) == 15 and min(rules[rule] for rule in (Box, Identity, Product, Orders)) > 10


def test_the_ends_of_rank_and_the_cause_of_its_refutation_are_true():
    """A matrix of two rows has the sign rank 1 if they are equal or opposite, and otherwise 2."""
    for signs in itertools.product((-1, 1), repeat=3):
        matrix = np.array([(1, -1, 1), signs])
        found = shatter.rank("matrix", signs=matrix, jobs=1)
        rank = np.linalg.matrix_rank(matrix)
        assert f"sign rank: exactly {rank}" in str(found) and f"rank {rank} is enough" in str(found)
        left, right = found.cores.fractions
        assert left.size == 2 * rank and (left.reshape(2, rank) @ right.reshape(3, rank).T * matrix > 0).all()
        if rank > 1:
            rows, columns = map(rows_in, re.search(r"rows (.*) and columns (.*) \(", str(found)).groups())
            assert np.linalg.matrix_rank(matrix[np.ix_(rows, columns)]) == 2


def test_a_product_that_realises_one_pattern_does_not_prove_the_signs_of_its_path(cli):
    done = cli("check", CASES / "false-pattern.json")
    assert done.status == 0 and "Certified" not in done.out and "Undecided: 6.25%" in done.out


def test_a_product_that_realises_nothing_does_not_lend_its_signs_to_a_box():
    points = shatter.points(NETWORK, indices=[(0, 0), (0, 0)])
    nothing = Product((0, 1), (((1, 1),), ((1, 1),)))
    box = Box(Vector.of(np.ones(4, int)), Vector.of(np.zeros(0, int)))
    tree = [Split(0), Split(1), Open(), nothing, Split(1), Open(), box]
    assert "the signs ++." in str(shatter.check(with_verdict(points, (), tree)))


def test_only_the_leaf_of_the_pattern_can_refute_it_at_every_bond():
    points = shatter.points(NETWORK, indices=[(0, 0), (0, 1), (1, 0), (1, 1), (0, 0)])
    repeat, minor = Identity(((1, (0,)), (1, (4,)))), Identity(((1, (0, 3)), (1, (1, 2))))
    square = [Split(1), Open(), Split(2), Open(), Split(3), minor, Open()]
    result = shatter.check(with_verdict(points, (), [Split(0), Open(), Split(4), repeat, *square]))
    assert result.refutes_every_bond() and result.refutes_every_bond(np.array([1, 1, 1, -1, -1]))
    at_rank_one_only = np.array([1, 1, 1, -1, 1])
    assert result.refutation(at_rank_one_only).culprits == (0, 1, 2, 3)
    assert not result.refutes_every_bond(at_rank_one_only)


def test_a_square_on_a_bond_that_cannot_be_widened_says_nothing_of_other_bonds():
    network = Network(((0, 1), (0, 1), (1,)), (0,), (1, 2), (0, 0, 1), ((1, (1, 2)),))
    points = shatter.points(network, indices=[(0,)])
    tree = (Split(0), Square(0, ((0, 1),)), Open())
    result = shatter.check(Certificate(network, points, (), tree, "refuted"))
    assert not result.refutes_every_bond()


@pytest.mark.parametrize(("lower", "share"), [(2**30 - 1, "99.9999%"), (2**31 // 3, "66.6666%"), (0, "0%")])
def test_the_share_that_is_proved_is_rounded_down(lower, share):
    points = shatter.points(NETWORK, indices=[(0, 0)] * 30)
    proved = Conclusion(with_verdict(points, (), [Open()]), Tally(30, lower, 2**30))
    assert undecided_lines(proved)[0].startswith(f"Undecided: {share} of")
