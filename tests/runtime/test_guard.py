"""The order in which an `Output` takes results, on sets of facts whose size is the answer."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shatter.runtime.files_used import one_command
from shatter.runtime.guard import Output

FACTS = st.frozensets(st.sampled_from(b"abcd"), min_size=1)


def output(path):
    return Output(path, bytes, frozenset, frozenset.issuperset, as_good=lambda a, b: len(a) >= len(b))


@pytest.mark.parametrize(("before", "after"), [(b"", b"bcd"), (b"b", b"bcd"), (b"a", b"ab")])
def test_a_run_s_own_result_gives_way_unless_it_took_over_an_earlier_one(tmp_path, before, after):
    (tmp_path / "facts").write_bytes(before)
    file = output(tmp_path / "facts")
    for facts in (b"ab", b"bcd"):
        file.offer(frozenset(facts), final=False)
    assert set((tmp_path / "facts").read_bytes()) == set(after)


@given(FACTS, st.lists(FACTS, min_size=1, max_size=4))
def test_neither_the_file_s_facts_nor_the_best_answer_is_ever_lost(before, offers):
    with tempfile.TemporaryDirectory() as folder, one_command() as failures:
        path = Path(folder, "facts")
        path.write_bytes(bytes(before))
        file = output(path)
        *checkpoints, best = sorted(offers, key=len)
        for facts in checkpoints:
            file.offer(facts, final=False)
        file.offer(best)
        stored = [set(each.read_bytes()) for each in Path(folder).iterdir()]
        assert before <= set(path.read_bytes())
        assert max(map(len, stored)) >= len(best)
        assert len(failures) == len(stored) - 1
