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


def test_a_default_for_labels_leaves_a_matrix_of_signs_alone(tmp_path):
    (tmp_path / "signs.csv").write_text("1,-1\n-1,1\n")
    job = '[[job]]\ncommand = "rank"\nnetwork = "matrix"\nsigns = "signs.csv"\n'
    (tmp_path / "jobs.toml").write_text(f"[defaults]\npositive = 1\np = 5\n{job}{job}positive = 1\n")
    inherited, own = read_plan(tmp_path / "jobs.toml")
    assert inherited.values.keys() == {"network", "signs", "seed"}
    assert own.values["positive"] == 1 and own.id != inherited.id
