"""What is known about one set of points."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from shatter.checker.certificate import Certificate, Path, Tally, signs_of
from shatter.checker.conclusion import Conclusion
from shatter.checker.rules.ball import Ball
from shatter.checker.rules.box import Box
from shatter.checker.rules.leaf import Realising
from shatter.checker.rules.open import Open
from shatter.checker.rules.rank import Rank
from shatter.checker.rules.span import Span
from shatter.checker.rules.table import name_of as rule_name
from shatter.checker.sentences import (
    COMPLETE_PROOF,
    INPUT_WORDS,
    every_labelling_lines,
    one_labelling_lines,
    pattern_text,
    refuted_lines,
    rows_text,
    shattered_lines,
    sign_rank_lines,
    span_in_matrix,
    undecided_lines,
)
from shatter.inputs.classes import Classes, labels_behind
from shatter.inputs.core_values import Cores
from shatter.inputs.patterns import Pattern, parse_pattern
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.born import name_of
from shatter.networks.notation import classes_in_words, classes_of, describe, title
from shatter.networks.variants import without_classes
from shatter.runtime.atomic import PathLike
from shatter.runtime.report import JSON, Aside, Report
from shatter.runtime.stopping import Stop
from shatter.runtime.wording import big_span, decimal_text, plural, table
from shatter.search.obstacle import Obstacle
from shatter.search.rounding.screens import NO_CAVEAT, Caveat

_ARGUMENTS = {
    "box": "independent gradients",
    "rank": "independent gradients",
    "ball": "independent gradients",
    "product": "the patterns of independent parts, multiplied",
    "orders": "the changes of sign that each mode allows",
    "identity": "an algebraic relation among the values",
    "span": "too many patterns for the size of a bond",
    "orientation": "the signs of determinants contradict each other",
    "subdivision": "a case analysis over all cores",
    "square": "the values are never negative",
}
"""What one leaf of each rule shows, for a reader who does not know the rules."""

_OF_A_FIT = f'This is {COMPLETE_PROOF}. The "verdict" in the file is about shattering, which is not claimed.'


@dataclass(frozen=True)
class Enumeration:
    """What `enumerate` keeps in place of a tree: a path that it left open, and its widest finished one."""

    open_path: Path | None
    widest: Path | None


@dataclass(frozen=True, eq=False, repr=False)
class Result(Conclusion, Report):
    """The verdict on one set of points. `tally` is what exact arithmetic accepted; rows count from 0.

    `largest_of` is the kind of inputs among which `grow` sought the largest set, if it found these points.
    `obstacle` is what kept a search from finishing.
    """

    seconds: float
    witness: str | None = None
    method: str = "search"
    enumeration: Enumeration | None = None
    largest_of: str | None = None
    obstacle: Obstacle | None = None

    topic = "Shattering"
    columns = ("verdict", "k")
    json_keys = ("witness", "k", "verdict", "leaves", "seconds", "method")

    @staticmethod
    def of(found: Conclusion, seconds: float = 0.0, **more: Any) -> "Result":
        """What a search found, with its obstacle if it has one."""
        return Result(
            found.certificate, found.tally, seconds, obstacle=getattr(found, "obstacle", None), **more
        )

    @property
    def inputs(self) -> int:
        """How many inputs the user asked about. Only with classes are they fewer than the points."""
        return self.k

    @property
    def outcome(self) -> str:
        """The verdict in print. That of a checked proof of one fit is `realised`, as `realise` said."""
        is_fit = self.method == "check" and self.verdict == "undecided" and self.only_pattern is not None
        return "realised" if is_fit else self.verdict

    @cached_property
    def labels(self) -> np.ndarray | None:
        """If a checked file is about classes, a class for each input, read off its network and points.

        If those are shattered, it is the class that an input's others are compared with. Any one of them can
        then be made to win, so every labelling is fitted.
        """
        # A last mode on a core of its own is that of an ordinary rank-one network.
        if self.method != "check" or (self.network.output[-1],) in self.network.cores:
            return None
        if self.verdict == "shattered":
            patterns = [np.full(self.k, sign) for sign in (1, -1)]
        else:
            patterns = [] if self.only_pattern is None else [self.only_pattern]
        found = (labels_behind(self.network, self.points, pattern) for pattern in patterns)
        return next((labels for labels in found if labels is not None), None)

    @property
    def share(self) -> float:
        """The share of the 2^k patterns that is proved realised."""
        return self.tally.lower / (1 << self.k)

    @property
    def leaves(self) -> int:
        """The leaves of the tree; for `enumerate`, the patterns that were confirmed."""
        return self.tally.lower if self.enumeration else self.certificate.leaves

    @cached_property
    def pattern(self) -> str | None:
        """If refuted, a pattern that no cores give. If undecided, a pattern that is still open."""
        if self.verdict == "shattered":
            return None
        refutation = self.refutation()
        return pattern_text(refutation.signs if refutation else self.open_pattern())

    @cached_property
    def culprits(self) -> tuple[int, ...]:
        """If refuted, the rows whose signs in `pattern` are already impossible together."""
        refutation = self.refutation()
        return refutation.culprits if refutation else ()

    def open_pattern(self) -> np.ndarray:
        if self.enumeration:
            return signs_of(self.enumeration.open_path or (), self.k)
        return super().open_pattern()

    def _widest_path(self) -> Path | None:
        return self.enumeration.widest if self.enumeration else super()._widest_path()

    def exact_cores(self, pattern: Pattern) -> Cores:
        """Cores that give the points these signs, as exact numbers."""
        from shatter.certificates.realiser import Realiser  # `check` starts sooner without these
        from shatter.search.doubles import with_signs

        signs = parse_pattern(pattern, self.k)
        if self.enumeration and self.verdict != "refuted":
            raise InputError("enumerate keeps no cores; use realise for one pattern")
        cores = Realiser(self.certificate).cores(signs)
        if cores is None:
            reason = "refutes" if self.refutation(signs) else "does not cover"
            raise InputError(f"the certificate {reason} this pattern")
        return with_signs(cores, self.points, signs)

    def cores(self, pattern: Pattern, *, like: object = None, dtype: DTypeLike = float) -> Any:
        """Balanced cores in tensorly's shapes, that give these signs when contracted in the type `dtype`.

        They are a list of arrays, or an object of the same kind as `like`, the quimb or tensorly object that
        the network was built from. Raises `InputError` if none are found; `exact_cores` still has an answer.
        """
        return self.exact_cores(pattern)(dtype=dtype, like=like)

    def centre(self) -> Cores:
        """The θ of the first box, rank or ball, with the signs that it fixes: a construction's cores."""
        from shatter.search.doubles import with_signs

        for path, leaf in self.certificate.walk():
            if isinstance(leaf, Box | Rank | Ball):
                cores = Cores(self.network, leaf.theta, leaf.denominator)
                return with_signs(cores, self.points, signs_of(path, self.k))
        raise InputError("this proof does not start from any one set of cores; ask for those of a pattern")

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the certificate atomically, gzipped if the name ends in `.gz`.

        Unless `force`, raises `InputError` if the file is about another question or proves more.
        """
        from shatter.commands import output, questions  # `check` starts sooner without them

        if self.enumeration and self.verdict != "refuted":
            raise InputError("enumerate streams its patterns, so it has no certificate to save")
        if self.largest_of:
            subject = questions.largest_set(self.network, self.largest_of)
        elif self.witness:
            subject = questions.largest_construction(self.network, 0, None, Stop(), self.points)
        elif self.method == "count":
            subject = questions.patterns(self.network, self.points)
        else:
            subject = questions.shattering(self.network, self.points)
        output.proof_file(path, subject, Stop(), force).save(self)

    @cached_property
    def kinds(self) -> dict[str, int]:
        """The leaves of each rule. A search's refutation needs none that only realise, or are open."""
        if self.enumeration and self.verdict != "refuted":
            return {}
        leaves = [leaf for _, leaf in self.certificate.walk()]
        if self.verdict == "refuted" and self.method in ("search", "enumerate"):
            leaves = [leaf for leaf in leaves if not isinstance(leaf, Realising | Open)]
        return Counter(map(rule_name, leaves))

    def evidence_json(self) -> JSON:
        return {"rules": dict(sorted(self.kinds.items())), "pinned": len(self.certificate.pinned)}

    @property
    def grounds(self) -> str:
        """What the verdict rests on: the argument if there is just one, and otherwise how many there are."""
        if self.enumeration and self.verdict != "refuted":
            return f"{plural(self.tally.lower, 'pattern')} confirmed"
        rules = [rule for rule in self.kinds if rule != "open"]
        pieces = sum(self.kinds[rule] for rule in rules)
        if not pieces:
            return "nothing proved"
        if self.only_pattern is not None and self.verdict != "refuted":
            return "cores that give the signs"
        if pieces == 1 and (self.verdict != "undecided") and self.method != "count":
            spans = (leaf for _, leaf in self.certificate.walk() if isinstance(leaf, Span))
            span = next(spans) if rules == ["span"] else None
            return (span and span_in_matrix(self.points, span)) or _ARGUMENTS[rules[0]]
        evidence = f"{plural(pieces, 'piece')} of evidence"
        left_open = self.kinds.get("open") if self.verdict == "undecided" or self.method == "count" else 0
        return f"{evidence}, and {plural(left_open, 'case')} left open" if left_open else evidence

    @property
    def proof(self) -> str:
        """How the verdict was reached, in a few words."""
        if self.method == "construction" and self.witness and self.verdict == "shattered":
            from shatter.constructions.thesis import THEOREMS

            if self.witness in THEOREMS:
                return f"construction after Khavari (2022), {THEOREMS[self.witness].source}"
        return f"{self.method}: {self.grounds}"

    @cached_property
    def caveat(self) -> Caveat:
        """What an answer on a user's own doubles rests on. A certificate does not say that they are that."""
        if self.method == "check" or self.witness or self.largest_of or not self.settled:
            return NO_CAVEAT
        return Caveat.of(self.points)

    @property
    def _asides(self) -> tuple[Aside | None, ...]:
        return (self.obstacle if self.verdict == "undecided" else None), self.caveat

    def _verdict_lines(self) -> list[str]:
        if self.labels is not None:
            inputs, classes = len(self.labels), self.network.shape[-1]
            if self.verdict == "shattered":
                return every_labelling_lines(inputs, classes, True)
            return one_labelling_lines(inputs, classes, Classes(classes).inputs_of(self.culprits))
        if self.verdict == "shattered":
            return shattered_lines(self, "Confirmed one by one" if self.enumeration else "Certified")
        return refuted_lines(self) if self.verdict == "refuted" else undecided_lines(self)

    def explanation(self) -> list[str]:
        """What follows, in plain words."""
        return [*self._verdict_lines(), *self._aside_lines()]

    def name_in(self, words: Callable[[Network], str]) -> str:
        """The network's name: by `title` for a reader, or by `describe` for JSON."""
        return name_of(self.network, self.points.kind == "indices", words)

    def as_json(self) -> JSON:
        keys = super().as_json() | self.evidence_json()
        if self.verdict == "refuted":
            keys |= {"pattern": self.pattern, "culprits": self.culprits}
        if self.verdict == "undecided":
            keys |= {"share": self.share, "open_pattern": self.pattern, "shattered_rows": self.shattered_rows}
        if self.method == "check":
            keys |= {
                "network": self.name_in(describe),
                "kind": self.points.kind,
                "lower": decimal_text(self.tally.lower),
                "upper": decimal_text(self.tally.upper),
                "thresholds": self.points.has_thresholds,
            }
        if self.labels is not None:
            keys |= {"inputs": len(self.labels), **class_keys(self.network)}
            keys |= {} if self.verdict == "shattered" else {"labels": self.labels.tolist()}
        return keys

    def summary(self) -> str:
        answer = self.headline({"k": self.inputs, "verdict": self.outcome})
        return f"{self.name_in(title)}: {answer} ({self.proof})"

    def _class_rows(self, labels: np.ndarray) -> list[tuple[str, str]]:
        inner = without_classes(self.network)
        assert inner is not None
        network = f"{name_of(inner, False, title)} with a last mode for {classes_in_words(self.network)}"
        rows = [
            ("network", f"{network}, {self.network.parameters:,} parameters"),
            ("inputs", f"{len(labels):,} {INPUT_WORDS[self.points.kind]}"),
            ("points", f"{self.k:,}: each input times the difference of two classes' unit vectors"),
        ]
        if self.verdict != "shattered":
            sizes = np.bincount(labels, minlength=self.network.shape[-1])
            rows.append(("class sizes", rows_text(tuple(sizes.tolist()))))
        return rows

    def _claim(self) -> str:
        """All that a file is about, which its reader may not know."""
        if self.labels is not None:
            rows = self._class_rows(self.labels)
        else:
            rows = [
                ("network", f"{self.name_in(title)}, {self.network.parameters:,} parameters"),
                ("points", f"{self.k:,} {INPUT_WORDS[self.points.kind]}"),
                ("thresholds", "not all zero" if self.points.has_thresholds else "all zero"),
            ]
        rows.append(("verdict", self.outcome))
        if self.verdict == "shattered":
            rows.append(("patterns", f"all 2^{self.k}"))
        elif self.only_pattern is None:
            rows.append(("patterns", f"{big_span(self.tally.lower, self.tally.upper)} of 2^{self.k}"))
        return table([*rows, ("proof", self.grounds)], "<<")

    def lines(self) -> list[str]:
        if self.method == "check":
            first, *rest = self.explanation()
            of_a_fit = [_OF_A_FIT] if self.outcome == "realised" else []
            return [self._claim(), first, *sign_rank_lines(self), *rest, *of_a_fit]
        return [f"{self.name_in(title)}: {self.verdict} ({self.proof})", *self.explanation()]


def class_keys(classifier: Network) -> JSON:
    """How many classes the network's last mode has, and the core on which it lies."""
    found = classes_of(classifier)
    return {"classes": found["classes"], "label_core": found["core"]}


def nothing_known(network: Network, points: Points | None = None) -> Result:
    """The undecided result of a run that was stopped at once. With no points yet, it is about one entry."""
    if points is None:
        points = Points("indices", network.shape, np.zeros((1, len(network.shape)), np.int64), (0,))
    k = len(points)
    certificate = Certificate(network, points, (), (Open(),), "undecided")
    return Result(certificate, Tally(k, 0, 1 << k), 0.0, obstacle=Obstacle("time"))
