"""Results of format version 1 open in every later release. Never regenerate `stored_batch`."""

import shutil

import shatter
from tests.conftest import ROOT


def test_a_released_results_folder_opens_whole(tmp_path):
    shutil.copytree(ROOT / "tests" / "stored_batch", tmp_path, dirs_exist_ok=True)
    result = shatter.batch(tmp_path / "jobs.toml", jobs=1)
    assert (result.ran, result.counts["done"], result.ok) == (0, 4, True)
    assert sorted(shatter.check(path).k for path in tmp_path.glob("*/certificates/*")) == [4, 4, 8]
