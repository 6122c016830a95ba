"""What is known about one set of points, and how it is put into words."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shatter.certificates.realiser import Realiser
from shatter.checker.certificate import Certificate, Path, Tally, signs_of
from shatter.checker.parity import independent_rows
from shatter.checker.rules.ball import Ball
from shatter.checker.rules.box import Box
from shatter.checker.rules.leaf import Leaf, Realising, Refuting
from shatter.checker.rules.open import Open
from shatter.checker.rules.rank import Rank
from shatter.checker.rules.square import Square
from shatter.checker.rules.table import RULES
from shatter.commands.obstacle import Obstacle
from shatter.commands.output import ProofFile
from shatter.commands.questions import LargestConstruction, LargestSet, Patterns, Proof, Question, Shattering
from shatter.commands.signed_cores import SignedCores
from shatter.inputs.core_values import Cores
from shatter.inputs.patterns import Pattern, parse_pattern, pattern_text
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import KIND_WORDS, Points
from shatter.networks.born import squared_inputs
from shatter.networks.notation import describe
from shatter.runtime.atomic import PathLike
from shatter.runtime.stopping import Stop
from shatter.runtime.wording import plural

_LONGEST_SHOWN = 500  # signs

_AND_WIDER_KINDS = {"indices": "indices, factors and dense", "factors": "factors and dense", "dense": "dense"}
_LISTED = 100


@dataclass(frozen=True)
class Enumeration:
    """What `enumerate` keeps in place of a tree: a path that it left open, and its widest finished one."""

    open_path: Path | None
    widest: Path | None


def rows_text(rows: tuple[int, ...]) -> str:
    return ", ".join(map(str, rows[:_LISTED])) + (", …" if len(rows) > _LISTED else "")


def shown_pattern(pattern: str) -> str:
    """For a line of a report, which thousands of signs would bury."""
    if len(pattern) <= _LONGEST_SHOWN:
        return pattern
    return f"{pattern[:40]}... ({len(pattern):,} signs, all given by --json)"


def refutation_lines(pattern: str, culprits: tuple[int, ...], certificate: Certificate) -> list[str]:
    signs = "".join(pattern[row] for row in culprits)
    repeated = len(culprits) == 2 and np.array_equal(*certificate.points.take(culprits).rows)
    squares = {(node.point,) for node in certificate.tree if isinstance(node, Square)}
    return [
        f"Certified: no cores give these points the strict signs {shown_pattern(pattern)}",
        f"The cause is {signs} on row{'s' * (len(signs) > 1)} {rows_text(culprits)} (counted from 0).",
        *["Those two rows are the same input."] * repeated,
        *["The network is never negative there, so give positive thresholds."] * (culprits in squares),
        "That is about these very points, and bounds no dimension.",
    ]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The verdict on one set of points. `tally` is what exact arithmetic accepted; rows count from 0.

    `largest_of` is the kind of inputs among which `grow` sought the largest set, if it found these points.
    `obstacle` is what kept a search from finishing.
    """

    certificate: Certificate
    tally: Tally
    seconds: float
    witness: str | None = None
    method: str = "search"
    enumeration: Enumeration | None = None
    largest_of: str | None = None
    obstacle: Obstacle | None = None

    @property
    def network(self) -> Network:
        return self.certificate.network

    @property
    def points(self) -> Points:
        return self.certificate.points

    @property
    def k(self) -> int:
        return self.tally.k

    @property
    def verdict(self) -> str:
        """`shattered`, `refuted` or `undecided`."""
        return self.tally.verdict

    @property
    def share(self) -> float:
        """The share of the 2^k patterns that is proved realised."""
        return self.tally.lower / (1 << self.k)

    @property
    def leaves(self) -> int:
        """The leaves of the tree; for `enumerate`, the patterns that were confirmed."""
        return self.tally.lower if self.enumeration else self.certificate.leaves

    def _refutation(self) -> tuple[Path, Refuting]:
        leaves = self.certificate.walk()
        return next((tuple(path), leaf) for path, leaf in leaves if isinstance(leaf, Refuting))

    @cached_property
    def pattern(self) -> str | None:
        """If refuted, a pattern that no cores give. If undecided, a pattern that is still open."""
        if self.verdict == "shattered":
            return None
        if self.verdict == "refuted":
            return pattern_text(signs_of(self._refutation()[0], self.k))
        if self.enumeration:
            return pattern_text(signs_of(self.enumeration.open_path or (), self.k))
        return pattern_text(Realiser(self.certificate).open_pattern())

    @cached_property
    def culprits(self) -> tuple[int, ...]:
        """If refuted, the rows whose signs in `pattern` are already impossible together."""
        return tuple(self._refutation()[1].points) if self.verdict == "refuted" else ()

    def _widest_path(self) -> Path | None:
        """The highest node below which every pattern is realised."""
        if self.enumeration:
            return self.enumeration.widest
        best, finished = None, list[Path]()
        for steps, leaf in self.certificate.walk():
            if isinstance(leaf, Realising):
                path = tuple(steps)
                while finished and finished[-1][:-1] == path[:-1]:
                    path = finished.pop()[:-1]
                finished.append(path)
                best = path if best is None or len(path) < len(best) else best
        return best

    @cached_property
    def shattered_rows(self) -> tuple[int, ...]:
        """The largest subset that is proved shattered: the free points of a finished subtree, and fixed
        ones with independent flips."""
        path = () if self.verdict == "shattered" else self._widest_path()
        if path is None:
            return ()
        free = np.flatnonzero(signs_of(path, self.k) == 0).tolist()
        return tuple(sorted(free + independent_rows(self.network, self.points, (point for point, _ in path))))

    def exact_cores(self, pattern: Pattern) -> SignedCores:
        """Cores that give the points these signs, as exact numbers."""
        signs = parse_pattern(pattern, self.k)
        if self.enumeration and self.verdict != "refuted":
            raise InputError("enumerate keeps no cores; use realise for one pattern")
        if (cores := (realiser := Realiser(self.certificate)).cores(signs)) is None:
            reason = "refutes" if isinstance(realiser.leaf(signs), Refuting) else "does not cover"
            raise InputError(f"the certificate {reason} this pattern")
        return SignedCores.of(cores, self.points, signs)

    def cores(self, pattern: Pattern, *, like: object = None) -> Any:
        """Balanced cores in doubles, in tensorly's shapes, that give these signs when contracted in doubles.

        They are a list of arrays, or an object of the same kind as `like`, the quimb or tensorly object that
        the network was built from. Raises `InputError` if none are found; `exact_cores` still has an answer.
        """
        found = self.exact_cores(pattern)
        return found.floats if like is None else found.like(like)

    def centre(self) -> SignedCores:
        """The θ of the first box, rank or ball, with the signs that it fixes: a construction's cores."""
        for path, leaf in self.certificate.walk():
            if isinstance(leaf, Box | Rank | Ball):
                cores = Cores(self.network, leaf.theta, leaf.denominator)
                return SignedCores.of(cores, self.points, signs_of(path, self.k))
        raise InputError("the certificate has no box, and so no cores at its centre; ask for a pattern")

    def as_proof(self) -> Proof:
        """The certificate and its tally, as an output file takes them."""
        return Proof(self.certificate, self.tally)

    def _question(self) -> Question:
        if self.largest_of:
            return LargestSet(self.network, self.largest_of)
        if self.witness:
            return LargestConstruction(self.network, 0, None, Stop(), self.points)
        return (Patterns if self.method == "count" else Shattering)(self.network, self.points)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the certificate atomically, gzipped if the name ends in `.gz`.

        Unless `force`, raises `InputError` if the file is about another question or proves more.
        """
        if self.enumeration and self.verdict != "refuted":
            raise InputError("enumerate streams its patterns, so it has no certificate to save")
        ProofFile(path, self._question(), Stop(), force).save(self.as_proof())

    @property
    def proof(self) -> str:
        """How the verdict was reached, in a few words."""
        if self.enumeration and self.verdict != "refuted":
            return f"enumerate: {plural(self.tally.lower, 'pattern')} confirmed"
        counts = Counter(type(leaf) for _, leaf in self.certificate.walk())
        only = Refuting if self.verdict == "refuted" and self.method in ("search", "enumerate") else Leaf
        rules = (rule for rule in RULES.values() if counts[rule] and issubclass(rule, only))
        leaves = ", ".join(plural(counts[rule], *rule.nouns) for rule in rules)
        pins = f", {len(self.certificate.pinned):,} pinned" if self.certificate.pinned else ""
        return f"{self.method}: {leaves}{pins}"

    def explanation(self) -> list[str]:
        """What follows, in plain words."""
        k, points = self.k, self.points
        what = f"these {k:,} {KIND_WORDS[points.kind]}" if k > 1 else "this point"
        if self.verdict == "refuted":
            assert self.pattern is not None
            return refutation_lines(self.pattern, self.culprits, self.certificate)
        if self.tally.lower == 1 and (only := self.as_proof().only_pattern) is not None:
            return [
                f"Certified: cores give {what} the signs {pattern_text(only)}.",
                "The other patterns are left open.",
            ]
        if self.verdict == "undecided":
            subset = self.shattered_rows
            share = f"{min(100 * self.share, 99.9999):.6g}%"
            return [
                f"Undecided: {share} of the 2^{k} patterns on {what} are proved realised.",
                f"One open pattern: {shown_pattern(self.pattern or '')}",
                f"Largest subset proved shattered: {plural(len(subset), 'point')}"
                + (f", rows {rows_text(subset)} (counted from 0)." if subset else "."),
                *(self.obstacle.lines() if self.obstacle else ()),
            ]
        dimensions = (
            "pseudo-dimension is" if points.has_thresholds else "VC-dimension and pseudo-dimension are"
        )
        about = " about their thresholds" * points.has_thresholds
        standing = "Confirmed one by one" if self.enumeration else "Certified"
        subject, kinds = "the network", _AND_WIDER_KINDS[points.kind]
        if squared_inputs(self.network, points):
            subject, kinds = "the Born machine", "product"
        return [
            f"{standing}: {subject} gives {what} all 2^{k} sign patterns{about}.",
            f"So its {dimensions} at least {k:,}, on {kinds} inputs.",
        ]

    def as_json(self) -> dict[str, Any]:
        keys = {
            name: getattr(self, name) for name in ("witness", "k", "verdict", "leaves", "seconds", "method")
        }
        if self.verdict == "refuted":
            return keys | {"pattern": self.pattern, "culprits": self.culprits}
        if self.verdict == "undecided":
            keys |= {"share": self.share, "open_pattern": self.pattern, "shattered_rows": self.shattered_rows}
            keys |= self.obstacle.as_json() if self.obstacle else {}
        return keys

    def __repr__(self) -> str:
        return f"<{describe(self.network)}: {plural(self.k, 'point')} {self.verdict} ({self.proof})>"

    def __str__(self) -> str:
        return "\n".join([f"{describe(self.network)}: {self.verdict} ({self.proof})", *self.explanation()])


def nothing_known(network: Network, points: Points | None = None) -> Result:
    """The undecided result of a run that was stopped at once. With no points yet, it is about one entry."""
    if points is None:
        points = Points("indices", network.shape, np.zeros((1, len(network.shape)), np.int64), (0,))
    k = len(points)
    certificate = Certificate(network, points, (), (Open(),), "undecided")
    return Result(certificate, Tally(k, 0, 1 << k), 0.0, obstacle=Obstacle("time"))
