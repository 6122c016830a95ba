"""Files past the limits are refused for the stated reason, and honest large ones are not."""

import base64
import gzip
import json
import subprocess
import sys
import tracemalloc
import zlib

import numpy as np
import pytest

import shatter
from shatter.checker.certificate import check_certificate
from shatter.checker.modular_rank import generic_rank
from shatter.checker.reading import decode_certificate
from shatter.model import limits
from shatter.model.errors import InputError, InvalidCertificate, LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from tests.support.certificates import OPEN, accepted, ball, box, document, identity, product, split

HUGE = 10**3999


def text(content):
    return json.dumps(content, separators=(",", ":")).encode()


def packed(content):
    return gzip.compress(text(content))


def vectors(p, d=2):
    return {"cores": [[n] for n in range(p)], "output": list(range(p)), "sizes": [d] * p}


def ring(p, r):
    cores = [[p + n, n, p + (n + 1) % p] for n in range(p)]
    return {"cores": cores, "output": list(range(p)), "sizes": [1] * p + [r] * p}


def clique(v, r):
    """A bond between every two cores, and one mode of size 1."""
    edges = [(a, b) for a in range(v) for b in range(a)]
    cores = [[0] * (c == 0) + [n for n, edge in enumerate(edges, 1) if c in edge] for c in range(v)]
    return {"cores": cores, "output": [0], "sizes": [1] + [r] * len(edges)}


def full_tree(depth, leaf, first=0):
    return [leaf] if first == depth else [split(first), *2 * full_tree(depth, leaf, first + 1)]


def on_entry(network, leaf, k=1, **more):
    """The leaf below one pin, on k copies of the first entry."""
    return document(network, "indices", [[0] * len(network["output"])] * k, [leaf], [[0, 1]], **more)


def spaces(megabytes):
    stream = zlib.compressobj(wbits=31)
    return b"".join(stream.compress(b" " * 2**20) for _ in range(megabytes)) + stream.flush()


def costly_identities(leaves):
    """Each leaf cancels a large expansion, with a coefficient of its own."""
    rows = [[1] * 12] * 2 + [[n] * 12 for n in range(leaves)]
    tree = [split(0), split(1), OPEN]
    for n in range(leaves):
        tree += [split(2 + n), identity([[n + 1, [0] * 11], [n + 1, [0] * 10 + [1]]])]
    return document(vectors(1, 12), "factors", rows, [*tree, OPEN, OPEN], verdict="refuted")


def tree_of_boxes(k, leaf, signs=()):
    if len(signs) == k:
        return [leaf(signs)]
    return [split(len(signs)), *(node for sign in (-1, 1) for node in tree_of_boxes(k, leaf, (*signs, sign)))]


def costly_boxes(k, loose):
    """A true proof, each of whose boxes picks its own place in a long sum."""

    def leaf(signs):
        place = sum(1 << n for n, sign in enumerate(signs) if sign > 0)
        return box({"at": [n * loose + place for n in range(k)], "values": signs})

    network, rows = LOOSE | {"sizes": [k, loose]}, [[n] for n in range(k)]
    return document(network, "indices", rows, tree_of_boxes(k, leaf), verdict="shattered")


def product_on(k, p, tree):
    realisers = [[[2 * j - 1, -2] for j in range(k)]] * p
    rows = [[x for mode in range(p) for x in (1, i * (mode + 1) % k)] for i in range(k)]
    return document(vectors(p), "factors", rows, tree(product(list(range(p)), realisers)))


def escaped_digits():
    content = text(document(vectors(1), "dense", [["1/2", 1]], [OPEN]))
    return content.replace(b"1/2", b"\\u0031" * 5000 + b"/2")


def dead_expansion():
    """The polynomials are huge until a zero vector in the last mode wipes them out."""
    return document(vectors(40), "factors", [[1] * 78 + [0, 0]], [identity([[1, [0, 0]]])], [[0, 1]])


def wide_core(p):
    return {"cores": [[*range(p)]], "output": [*range(p)], "sizes": [1] * p}


def star(v):
    """A ring of cores that all share one more index."""
    cores = [[0], *([1, 2 + n, 2 + (n + 1) % v] for n in range(v))]
    return {"cores": cores, "output": [0], "sizes": [2] * (v + 2)}


def many_denominators(k):
    thresholds = [f"1/{HUGE + 2 * n + 1}" for n in range(k)]
    tree = [node for n in range(k) for node in (split(n), OPEN)] + [identity([[1, [n, n]] for n in range(k)])]
    return document(vectors(1), "indices", [[0]] * k, tree, thresholds=thresholds)


def with_tables(network, kind, k, table, tree, **more):
    """k points that all have the table's first vector in each block."""
    row = base64.b64encode(bytes(len(network["output"]) if kind == "factors" else 1)).decode()
    content = document(network, kind, [row] * k, tree, **more) | {"version": 2}
    content["points"]["vectors"] = [table]
    return content


def long_constants(blocks, size):
    network = {"cores": [[0]] + [[1]] * blocks, "output": [0], "sizes": [1, size]}
    network["constants"] = [[1 + n, FRACTIONS + [1] * (size - len(FRACTIONS))] for n in range(blocks)]
    return on_entry(network, box([1])) | {"version": 2}


def wide_ball(r, precision):
    leaf = ball([1], {n * r * r - 1: 1 for n in (1, 2, 3)}, precision=precision)
    return on_entry(ring(3, r), leaf, k=4) | {"version": 2}


def repeated_span():
    network = {"cores": [[0, 2], [1, 2]], "output": [0, 1], "sizes": [10**4, 10**4, 12]}
    leaf = {"rule": "span", "groups": [0, 1], "lines": [[0] * 13] * 2**12}
    return with_tables(network, "factors", 1, [[1] * 10**4], [leaf], pinned=[[0, 1]])


def long_thresholds(k):
    return document(vectors(19, 1), "indices", [[0] * 19] * k, [box([], q=HUGE)], thresholds=[1] * k)


FRACTIONS = [f"1/{HUGE + 2 * n + 1}" for n in range(19)]
SQUARED = identity([[1, [0, 0]]])
LOOSE = {"cores": [[0, 1]], "output": [0], "sizes": [1, 10**7]}
PAST = {
    "nested lists": (lambda: b"[" * 10**6, "nested"),
    "nested objects": (lambda: b'{"a":' * 10**5, "nested"),
    "long number": (lambda: b"9" * 4001, "digits"),
    "escaped digits": (escaped_digits, "digits"),
    "digits in UTF-16": (lambda: ("9" * 4001).encode("utf-16"), "not a certificate"),
    "many lists": (lambda: gzip.compress(b"[" + b"[]," * 4_000_000 + b"0]", 1), "lists and objects"),
    "many cores": (lambda: packed(on_entry(vectors(4097), OPEN)), "cores"),
    "many indices": (lambda: packed(on_entry(wide_core(20_001), OPEN)), "indices"),
    "many axes": (lambda: packed(on_entry(wide_core(20_000), OPEN)), "axes"),
    "huge size": (lambda: text(on_entry(vectors(1, HUGE), OPEN)), "size of an index"),
    "many parameters": (lambda: text(on_entry(ring(3, 10**9), OPEN)), "parameters"),
    "loose index": (lambda: text(on_entry(LOOSE | {"sizes": [1, 10**9]}, box([1]))), "one core only"),
    "many pairs": (lambda: packed(on_entry(star(2000), OPEN)), "pairs"),
    "costly contraction": (
        lambda: packed(on_entry(clique(12, 2), box([1] * 12 * 2**11))),
        "work|contraction",
    ),
    "long values": (lambda: packed(on_entry(vectors(100, 1), box([HUGE] * 100))), "bits"),
    "huge denominator": (
        lambda: packed(document(vectors(100), "indices", [[0] * 100], [box([], q=HUGE)], thresholds=[1])),
        "bits",
    ),
    "many denominators": (lambda: packed(many_denominators(300)), "bits|work"),
    "long thresholds": (lambda: packed(long_thresholds(10_000)), "held together"),
    "wide ball": (lambda: text(wide_ball(2500, 4096)), "held together"),
    "huge degree": (lambda: packed(on_entry(vectors(2), identity([[1, [0] * 10_001]]))), "degree"),
    "many variables": (lambda: text(on_entry(vectors(1, 10**9), SQUARED)), "variables"),
    "high power": (lambda: packed(on_entry(ring(4, 3), identity([[1, [0] * 5000]]))), "work"),
    "long expansion": (lambda: text(on_entry(ring(30, 2), SQUARED)), "work"),
    "dead expansion": (lambda: text(dead_expansion()), "work"),
    "long square": (
        lambda: packed(on_entry(vectors(1, 3000), identity([[1, [0]]], [[[1, [n]] for n in range(3000)]]))),
        "work",
    ),
    "wide product": (lambda: text(product_on(34, 2, lambda leaf: [leaf])), "points of a product"),
    "long product": (lambda: packed(product_on(33, 40, lambda leaf: [leaf])), "product's patterns"),
    "many products": (
        lambda: packed(product_on(33, 4, lambda leaf: full_tree(6, leaf))),
        "product's patterns",
    ),
}
SLOW_TO_REFUSE = {
    "highly compressed": (lambda: spaces(1024), "bytes"),
    "many values": (lambda: gzip.compress(b"[" + b"0," * 50_000_001 + b"0]", 1), "values"),
    "many points": (lambda: packed(on_entry(vectors(1), OPEN, k=10**6 + 1)), "points"),
    "deep tree": (
        lambda: packed(document(vectors(1), "indices", [[0]] * 50_001, [*map(split, range(50_001))])),
        "depth",
    ),
    "long constants": (lambda: packed(long_constants(30, 10_000)), "constant blocks"),
}


@pytest.mark.parametrize("name", PAST)
def test_a_file_past_a_limit_is_refused_for_that_reason(name):
    build, reason = PAST[name]
    with pytest.raises(InputError, match=reason) as refusal:
        shatter.check(decode_certificate(build()))
    assert isinstance(refusal.value, LimitError) or "nested" in name or "UTF" in name


def check_in_two_gigabytes(*arguments):
    script = 'ulimit -v 2000000; exec "$0" -m shatter check "$@"'
    return subprocess.run(["sh", "-c", script, sys.executable, *arguments], capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", PAST | SLOW_TO_REFUSE)
def test_the_command_refuses_in_one_line_under_a_memory_cap(name, tmp_path):
    build, reason = (PAST | SLOW_TO_REFUSE)[name]
    (path := tmp_path / "file").write_bytes(build())
    run = check_in_two_gigabytes(path)
    (line,) = (run.stdout + run.stderr).splitlines()
    assert run.returncode in (1, 2)
    assert any(word in line.replace(str(path), "") for word in reason.split("|"))


ENDLESS = {
    "costly plan": lambda: on_entry(star(1400), OPEN),
    "costly boxes": lambda: costly_boxes(11, 5 * 10**6),
    "costly ball": lambda: wide_ball(350, 4096),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ENDLESS)
def test_a_timeout_ends_a_long_check_of_a_small_file(name, tmp_path):
    (path := tmp_path / "file").write_bytes(packed(ENDLESS[name]()))
    run = check_in_two_gigabytes(path, "--timeout", "1")
    assert run.returncode == 3 and "nothing was checked" in run.stdout


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_is_limited_before_and_after_unpacking(pack, tmp_path, monkeypatch):
    content = text(on_entry(vectors(2), OPEN))
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    (path := tmp_path / "file").write_bytes(pack(content.ljust(1000)))
    assert shatter.check(path).verdict == "undecided"
    path.write_bytes(pack(content.ljust(1001)))
    with pytest.raises(LimitError, match="bytes"):
        shatter.check(path)


def test_the_points_are_limited_once_scaled_to_integers(monkeypatch):
    monkeypatch.setattr(limits, "HELD_BITS", 2**22)
    table = [FRACTIONS[:2] + [1] * 8]
    assert accepted(with_tables(vectors(1, 10), "dense", 2, table, [box([1])])) is None
    with pytest.raises(LimitError, match="held together"):
        accepted(with_tables(vectors(1, 10), "dense", 100, table, [box([1])]))


def test_a_point_that_a_span_repeats_is_held_only_once():
    with pytest.raises(InvalidCertificate, match="the same pattern"):
        check_certificate(decode_certificate(packed(repeated_span())))


def test_a_padded_file_opens(tmp_path):
    content = text(costly_boxes(2, 5))
    stream = gzip.compress(content)
    with_comment = stream[:3] + b"\x10" + stream[4:10] + b" " * 5000 + b"\0" + stream[10:]
    for data in (content.ljust(5000), with_comment):
        (path := tmp_path / "file").write_bytes(data)
        assert shatter.check(path).verdict == "shattered"


def test_inner_products_may_be_longer_than_the_values_of_an_evaluation():
    rows, tree = [[HUGE, 1] * 12] * 2, [split(1), identity([[1, [0]], [1, [1]]]), OPEN]
    assert accepted(document(vectors(12), "factors", rows, tree, [[0, 1]], "refuted")) == ("refuted", 0, 2)


def test_a_box_is_not_charged_for_inputs_that_it_never_reads():
    k, loose = 8, 10**6

    def leaf(signs):
        return box({"at": [n * loose for n in range(k)], "values": signs})

    content = costly_boxes(k, loose) | {"tree": tree_of_boxes(k, leaf)}
    assert check_certificate(decode_certificate(packed(content))).verdict == "shattered"


def test_an_evaluation_that_is_past_the_limit_has_held_few_bytes_for_each_product(monkeypatch):
    monkeypatch.setattr(limits, "PRODUCTS", 10**6)
    p, r, k = 20, 1000, 100
    network = {"cores": [[n, p] for n in range(p)], "output": [*range(p)], "sizes": [1] * p + [r]}
    certificate = decode_certificate(text(on_entry(network, box([1] * p * r), k)))
    tracemalloc.start()
    with pytest.raises(LimitError, match="multiplications in one evaluation"):
        check_certificate(certificate)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25 * limits.PRODUCTS


def test_the_tally_keeps_no_long_number_for_each_depth():
    k, depth = 40_000, 500
    tree = [node for n in range(depth) for node in (split(n), box([1]))] + [OPEN]
    certificate = decode_certificate(text(document(vectors(1), "indices", [[0]] * k, tree)))
    tracemalloc.start()
    certificate.add_up(lambda signs, leaf: leaf.tally(None, signs))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < depth * k // 8 // 4


def test_verify_certifies_nothing_on_a_network_that_check_refuses():
    network = shatter.network("tt", d=2, r=10**6, p=4)
    with pytest.raises(LimitError, match="parameters"):
        shatter.verify(network, Points("indices", network.shape, np.zeros((2, 4), np.int64), (0, 0)))


def test_numbers_of_4000_digits_are_read():
    largest = 10**4000 - 1
    content = document(
        vectors(1), "dense", [[largest, f"-1/{largest}"]], [box([largest])], [[0, 1]], "shattered"
    )
    assert accepted(content) == ("shattered", 2, 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "sizes", "witness"),
    [("tt", {"d": 2, "r": 10, "p": 196}, "tangent"), ("rank-one", {"d": 2, "p": 1000}, "star")],
)
def test_large_constructions_pass_though_they_compress_well(family, sizes, witness, tmp_path):
    shatter.verify(shatter.network(family, **sizes), witness=witness, out=tmp_path / "proof.json.gz")
    assert check_in_two_gigabytes(tmp_path / "proof.json.gz").returncode == 0


@pytest.mark.slow
def test_a_tree_of_many_plain_boxes_passes_though_it_compresses_well():
    rows = [[n] for n in range(15)]
    content = document(vectors(1, 15), "indices", rows, tree_of_boxes(15, box), verdict="shattered")
    assert shatter.check(decode_certificate(packed(content))).leaves == 2**15


@pytest.mark.slow
def test_a_product_on_31_points_passes_in_a_small_file(tmp_path):
    (tmp_path / "file").write_bytes(packed(product_on(31, 9, lambda leaf: [leaf]) | {"verdict": "shattered"}))
    assert check_in_two_gigabytes(tmp_path / "file").returncode == 0


def test_axes_of_size_one_add_nothing_to_the_memory_of_a_rank():
    def peak(bonds):
        network = Network((tuple(range(1 + bonds)),), (0,), (20_000, *[1] * bonds))
        tracemalloc.start()
        assert generic_rank(network, 2) == 2
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(200) < 2 * peak(0)
