"""A job keeps its ID, so that its stored result is found again."""

from shatter.batches.keys import COMMAND_OF
from shatter.batches.plan import read_plan
from tests.conftest import CASES


def test_jobs_have_the_ids_that_release_0_2_0_gave_them():
    jobs = list(read_plan(CASES / "job-ids" / "jobs.toml"))
    assert [f"{job.id} {job.kind}" for job in jobs] == (
        CASES / "job-ids" / "ids.txt"
    ).read_text().splitlines()
    assert {job.kind for job in jobs} == set(COMMAND_OF)
