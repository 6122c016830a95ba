"""Users' text in results.csv stays text, whichever separators a spreadsheet splits on."""

import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import shatter
from shatter.batches.rows import columns_of, encode_table

HOSTILE = st.text("a1;,|\t\r\n \"'=+-@＝", max_size=12)


def formulas(data, separator):
    """The cells that would be evaluated, by a reader that honours quotes and by one that strips them."""
    lines = data.decode().splitlines()
    cells = [cell for row in csv.reader(lines, delimiter=separator) for cell in row]
    if separator != ",":
        cells += [cell.strip('"') for line in lines for cell in line.split(separator)]
    return [cell for cell in cells if re.match(r"\s*[-=+@＝]", cell)]


@pytest.mark.parametrize("column", ["name", "network", "input", "options", "note"])
@given(HOSTILE)
def test_no_part_of_a_cell_is_a_formula(column, text):
    data = encode_table(columns_of([]), [{"command": "verify", column: text}])
    assert len(data.splitlines()) == 2
    assert not [cell for separator in ",;|\t" for cell in formulas(data, separator)]


def test_a_job_s_name_is_guarded_in_the_table_and_whole_in_its_row(tmp_path):
    job = '[[job]]\nname = "a;=1+1;b"\ncommand = "bounds"\nnetwork = "matrix"\nd = 2\nr = 1'
    (tmp_path / "jobs.toml").write_text(job)
    (row,) = shatter.batch(tmp_path / "jobs.toml", jobs=1).rows()
    assert row["name"] == "a;=1+1;b" and "headline" not in row
    assert (tmp_path / "jobs.results" / "results.csv").read_text().splitlines()[1].startswith("a;'=1+1;b,")
