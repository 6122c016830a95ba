"""The two guarded files of `rank`, one for each end of its interval."""

import os
import re

from shatter.commands.output import ProofFile, proof_file
from shatter.commands.questions import end_of_bonds
from shatter.runtime.atomic import PathLike
from shatter.runtime.stopping import Stop
from shatter.search.bonds import BondQuestion

ENDS = ("lower", "upper")


def end_files(out: PathLike, question: BondQuestion, stop: Stop, force: bool) -> dict[str, ProofFile]:
    """`proof.json` stands for `proof.lower.json` and `proof.upper.json`, and `.json.gz` likewise. Any other
    name is a folder, for `lower.json` and `upper.json`."""
    named = None if os.path.isdir(out) else re.fullmatch(r"(.*)(\.json(?:\.gz)?)", os.fspath(out), re.DOTALL)
    files = {}
    for end in ENDS:
        path = f"{named[1]}.{end}{named[2]}" if named else os.path.join(out, f"{end}.json")
        asked = end_of_bonds(end, question.bond_of, question.points, question.pattern)
        files[end] = proof_file(path, asked, stop, force, parents=not named)
    return files
