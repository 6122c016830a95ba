"""A short file cannot take much memory, whatever it asks for."""

import gzip
import subprocess
import sys

import numpy as np
import pytest

import shatter
from shatter.checker.rules import box as box_rule
from shatter.model import memory, threads
from shatter.model.errors import LimitError
from shatter.model.polling import poll
from tests.checker.test_checker_limits import on_entry, packed, text, vectors, with_tables
from tests.conftest import STORED
from tests.support import certificates
from tests.support.certificates import OPEN, accepted, ball, box, document, identity, rank, split

PRIME = 4_194_287


def with_values(values):
    return gzip.compress(text(on_entry(vectors(1, 10**9), box([777]))).replace(b"777", values), 1)


def copies(k, vector, tree, network=None):
    """k dense points that are all this vector of doubles."""
    table = certificates.packed(vector, "<f8")
    return packed(with_tables(network or vectors(1, len(vector)), "dense", k, table, tree))


def all_positive(k):
    """A tree that ends in a linear identity on all k points."""
    return [*(node for i in range(k) for node in (split(i), OPEN)), identity([[1, [i]] for i in range(k)])]


def cp(p, r):
    return {"cores": [[n, p] for n in range(p)], "output": [*range(p)], "sizes": [1] * p + [r]}


def on_unit_vectors(k, n):
    leaf = rank([], [*range(n)], prime=PRIME)
    content = document(vectors(1, n), "indices", [[i] for i in range(k)], [leaf], verdict="shattered")
    return packed(content | {"version": 2})


def generic_rank(size, rows):
    step = {"lemma": "jacobian-rank", "rows": rows, "quantity": "dim", "relation": ">=", "value": 1}
    head = {"format": "shatter-derivation", "version": 1, "names_points": False}
    return text(head | {"networks": [vectors(1, size)], "steps": [step | {"network": 0, "cites": []}]})


def one_core(axes, modes):
    return {"cores": [[*range(axes)]], "output": [*range(modes)], "sizes": [2] * axes}


GREEDY = {
    "many integers": lambda: with_values(b"257," * 49_000_000 + b"1"),
    "many strings": lambda: gzip.compress(b"[" + b'"ab",' * 31_000_000 + b"0]"),
    "wide characters": lambda: gzip.compress(b'["' + b"a" * 250_000_000 + b'\\ud83d\\ude00"]'),
    "points that are copied": lambda: copies(999, [0.3] * 10**5, all_positive(999)),
    "points as long integers": lambda: copies(19, [1e-300, 1e300] * 500_000, [box([1])]),
    "points with many axes": lambda: copies(76, [0.3] * 2**18, [box([1])], one_core(18, 18)),
    "points as balls": lambda: copies(99, [0.3] * 10**6, [ball([1], dict.fromkeys(range(99), 1))]),
    "a core with many axes": lambda: packed(on_entry(one_core(24, 1), box([1] * 2**24))),
    "many products": lambda: packed(on_entry(cp(20, 10**4), box([1] * 20 * 10**4), k=1000)),
    "long first order": lambda: packed(
        document(vectors(1, 1), "indices", [[0]] * 4400, [box([10**100], [10**120] * 4400)])
    ),
    "long inner products": lambda: packed(
        with_tables(vectors(1), "dense", 4400, [[10**100, 1]], all_positive(4400))
    ),
    "a wide rank": lambda: on_unit_vectors(2000, 250_000),
    "a rank in a derivation": lambda: generic_rank(2**14, 2**14),
}
PEAK = """
import resource, subprocess, sys
run = subprocess.run(["sh", "-c", 'ulimit -v 6000000; exec "$0" -m shatter check "$1"', *sys.argv[1:]])
print(run.returncode, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read in the units of Linux")
@pytest.mark.parametrize("name", GREEDY)
def test_a_short_file_is_refused_before_it_takes_much_memory(name, tmp_path):
    (path := tmp_path / "file").write_bytes(GREEDY[name]())
    command = [sys.executable, "-c", PEAK, sys.executable, path]
    run = subprocess.run(command, capture_output=True, text=True, timeout=300)
    status, peak = map(int, run.stdout.split())
    assert status == 2 and "memory for" in run.stderr and "--memory" in run.stderr
    assert peak < 1.6e9


@pytest.mark.parametrize(
    "build",
    [
        lambda: on_unit_vectors(3000, 3000),
        lambda: generic_rank(3000, 3000),
        lambda: with_values(b"1," * 10**7 + b"1"),
    ],
)
def test_a_want_of_memory_says_nothing_about_the_claim(build, tmp_path):
    (path := tmp_path / "file").write_bytes(build())
    with pytest.raises(LimitError, match=r"memory for .* limit of 20 MB; memory= allows more"):
        shatter.check(path, memory=0.02)


def test_the_allowance_grows_with_the_file_and_can_be_raised(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "FOR_ANY_FILE", 10**7)
    content = gzip.decompress(copies(300, [0.3] * 10**4, [OPEN]))
    (path := tmp_path / "file").write_bytes(gzip.compress(content))
    with pytest.raises(LimitError, match="memory for the points"):
        shatter.check(path)
    assert shatter.check(path, memory=1).verdict == "undecided"
    path.write_bytes(content.ljust(10**6))
    assert shatter.check(path).verdict == "undecided"


def test_memory_that_adds_up_is_seen_at_a_poll(monkeypatch):
    monkeypatch.setattr(memory, "_INTERVAL", 0)
    monkeypatch.setattr(memory, "in_use", iter(range(0, 10**9, 10**6)).__next__)
    with memory.allowing(3 * 10**6):
        for _ in range(3):
            poll()
        with pytest.raises(LimitError, match="4 MB or more"):
            poll()
    poll()


def test_tasks_on_other_threads_share_the_allowance(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    with memory.allowing(10**9):
        assert threads.run_tasks(abs, range(-20, 0), 10**9) == [*range(20, 0, -1)]
        with pytest.raises(LimitError, match="memory for a task"):
            threads.run_tasks(lambda size: memory.require(size, "a task"), [0, 2 * 10**9, 0], 10**9)


def test_a_box_in_pieces_has_the_verdict_of_the_whole(monkeypatch):
    monkeypatch.setattr(box_rule, "beyond_doubt", lambda _, claims: [False] * len(claims))
    rng = np.random.default_rng(0)
    cases = []
    for _ in range(200):
        # Points 1 and 3 are fixed. The box is tight only if both of the others are zero.
        theta = rng.integers([0, 3, 0, 3, 4], [2, 9, 2, 9, 9]).tolist()
        moves = rng.integers(-1, 2, (2, 5)) + 3 * np.eye(5, dtype=int)[[0, 2]]
        tree = [split(1), OPEN, split(3), OPEN, box(theta, moves.ravel().tolist())]
        network = vectors(2) | {"sizes": [4, 1]}
        cases.append(document(network, "indices", [[i, 0] for i in range(4)], tree))
    whole = list(map(accepted, cases))
    monkeypatch.setattr(box_rule, "_PIECE", 4)
    assert list(map(accepted, cases)) == whole == list(map(certificates.accepted_by_referee, cases))
    assert 20 < whole.count(None) < 180


def test_a_true_proof_that_is_refused_is_not_reported_as_invalid(cli):
    done = cli("check --json --memory 0.000001", STORED / "rank.json")
    (entry,) = done.json["results"]
    assert done.status == 2 and entry["valid"] is None and "memory for" in entry["error"]
