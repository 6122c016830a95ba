"""A job keeps its ID, so that its stored result is found again."""

import pytest

import shatter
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


def test_a_default_for_bounds_does_not_change_what_verify_is_asked(tmp_path):
    path = tmp_path / "jobs.toml"
    defaults = '[defaults]\nnetwork = "matrix"\nd = 2\nr = 1\nclasses = 3\n'
    verify = '[[job]]\ncommand = "verify"\nwitness = "tangent"\n'
    path.write_text(f'{defaults}{verify}[[job]]\ncommand = "bounds"\n')
    assert [job.values.get("classes") for job in read_plan(path)] == [None, 3]
    path.write_text(defaults + verify)
    with pytest.raises(shatter.InputError, match="write it in each job"):
        read_plan(path)
