"""The two guarded files of `rank`, one for each end of its interval."""

import math
import os
import re
from dataclasses import dataclass

from shatter.certificates.realiser import Realiser
from shatter.checker.rules.leaf import Realising, Refuting
from shatter.commands.output import ProofFile
from shatter.commands.questions import Proof, Question, same_points
from shatter.model.network import Network
from shatter.runtime.atomic import PathLike
from shatter.runtime.guard import Keep
from shatter.runtime.stopping import Stop
from shatter.search.bonds import BondQuestion, refutes_every_bond

ENDS = ("lower", "upper")


@dataclass
class _End(Question):
    """How large a bond is refuted, if this is the `lower` end; or else how small a bond is proved?"""

    asked: BondQuestion
    lower: bool

    def is_for(self, network: Network) -> bool:
        return self.asked.bond_of(network) is not None

    def objection(self, old: Proof) -> str | None:
        if not same_points(old.certificate.points, self.asked.points):
            return "it is for other points"
        if self.asked.pattern is None:
            answers = old.tally.verdict == ("refuted" if self.lower else "shattered")
        else:
            leaf = Realiser(old.certificate).leaf(self.asked.pattern)
            answers = isinstance(leaf, Refuting if self.lower else Realising)
        return None if answers else "it is about other patterns, or the other end"

    def _strength(self, proof: Proof) -> float:
        bond = self.asked.bond_of(proof.certificate.network) or 0
        return -bond if not self.lower else math.inf if refutes_every_bond(proof.certificate) else bond

    def compare(self, old: Proof, new: Proof) -> Keep:
        """A better bond does not make up for covering fewer patterns, or another one."""
        pattern = old.only_pattern
        covers = new.tally.lower >= old.tally.lower or self.lower
        covers = covers and (pattern is None or new.settles(pattern))
        if covers and self._strength(new) >= self._strength(old):
            return Keep.NEW
        return Keep.OLD if self._strength(old) >= self._strength(new) else Keep.BOTH


def end_files(out: PathLike, question: BondQuestion, stop: Stop, force: bool) -> dict[str, ProofFile]:
    """`proof.json` stands for `proof.lower.json` and `proof.upper.json`, and `.json.gz` likewise. Any other
    name is a folder, for `lower.json` and `upper.json`."""
    named = None if os.path.isdir(out) else re.fullmatch(r"(.*)(\.json(?:\.gz)?)", os.fspath(out), re.DOTALL)
    paths = (f"{named[1]}.{end}{named[2]}" if named else os.path.join(out, f"{end}.json") for end in ENDS)
    return {
        end: ProofFile(path, _End(question, end == "lower"), stop, force, parents=not named)
        for end, path in zip(ENDS, paths)
    }
