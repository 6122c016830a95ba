"""A derivation, how it is read, and `check_derivation`. The format is in `docs/reference/derivation.md`."""

import itertools
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from shatter.checker import fields
from shatter.checker.lemmas.born import holds_for_born
from shatter.checker.lemmas.foundations import PointSet
from shatter.checker.lemmas.step import NATARAJAN, VC, Step
from shatter.checker.lemmas.table import LEMMAS, lemma_name
from shatter.checker.reading import network_of
from shatter.model import limits
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.polling import nth_stage, reporting
from shatter.networks.variants import without_classes

VERSIONS = (1, 2)
RELATIONS = {"lower": ">=", "upper": "<="}


@dataclass(frozen=True, eq=False)
class Derivation:
    """Steps, each after those that it cites. Those about `network` are what it claims.

    If it `names_points`, its last step is a set that `shatter show` can write out.
    """

    network: Network
    steps: tuple[Step, ...]
    names_points: bool = False

    @staticmethod
    def of(network: Network, claims: Iterable[Step], names_points: bool = False) -> "Derivation":
        """These claims, and every step that they rest on. Of steps that are alike in all, one is kept."""
        distinct: dict[tuple[object, ...], Step] = {}

        @cache
        def kept(step: Step) -> Step:
            premises = tuple(map(kept, step.premises))
            own = step if premises == step.premises else replace(step, premises=premises)
            return distinct.setdefault((step.network, step.quantity, step.value, step.lemma, premises), own)

        for claim in claims:
            kept(claim)
        return Derivation(network, tuple(distinct.values()), names_points)

    @cached_property
    def classifier(self) -> Network | None:
        """The form of `network` with classes, if a step bounds the Natarajan dimension of one: the first."""
        about = dict.fromkeys(step.network for step in self.steps if step.quantity in NATARAJAN)
        return next((each for each in about if without_classes(each) == self.network), None)

    @property
    def version(self) -> int:
        """The first version of the file that can hold these steps."""
        return max(step.lemma.version(step.network) for step in self.steps)

    @cached_property
    def holds_for_born(self) -> bool:
        """Whether every step about a square holds for its Born machine too."""
        return all(map(holds_for_born, self.steps))

    def best(self, quantity: str, side: str) -> Step | None:
        """The first of the strongest steps that bound this quantity of the network from this side."""
        about = self.classifier if quantity in NATARAJAN else self.network
        usable = (step for step in self.steps if step.gives(quantity, side) and step.network == about)
        return (max if side == "lower" else min)(usable, key=lambda step: step.value, default=None)


def _check_step(step: Step, proved: set[Step]) -> None:
    if step.value < 0:
        raise InvalidCertificate("its value must not be negative")
    if not proved.issuperset(step.premises):
        raise InvalidCertificate("it may cite only earlier steps")
    bound = step.lemma.apply(step.network, step.quantity, *step.premises).value
    if not (step.value <= bound if step.lemma.side == "lower" else step.value >= bound):
        raise InvalidCertificate("it claims more than its lemma gives")


def check_derivation(
    derivation: Derivation, progress: Callable[[float], None] | None = None, granted: Collection[Step] = ()
) -> None:
    """Raise `InvalidCertificate` unless each step follows from its lemma and the steps before it.

    The steps in `granted` are taken as true. Nothing that is read from a file is ever among them.
    """
    last = derivation.steps[-1]
    proved = set(granted)
    is_set = last.network == derivation.network and last.gives(VC[-1]) and last.value >= 1
    if derivation.names_points and not is_set:
        raise InvalidCertificate(
            "a set of points must be the last step, and show the network's VC-dimension to be at least 1"
        )
    with reporting(progress):
        for number, step in enumerate(derivation.steps):
            if step in proved:
                continue
            name = lemma_name(step.lemma)
            try:
                with nth_stage(number, len(derivation.steps)):
                    _check_step(step, proved)
            except InvalidCertificate as error:
                raise InvalidCertificate(f"step {number} ({name}): {error}") from None
            proved.add(step)


def _step(value: Any, networks: list[Network], earlier: list[Step]) -> Step:
    name = value.get("lemma") if type(value) is dict else None
    if type(name) is not str or name not in LEMMAS:
        raise InvalidCertificate(f"a step's lemma must be one of {', '.join(LEMMAS)}")
    kind = LEMMAS[name]
    common = ("network", "quantity", "relation", "value", "cites", "lemma")
    keys = kind.keys if kind.optional_keys.keys().isdisjoint(value) else kind.keys | kind.optional_keys
    network, quantity, relation, bound, cites, *_ = fields.keyed(value, f"a step of {name}", (*common, *keys))
    if relation != RELATIONS[kind.side] or type(quantity) is not str:
        raise InvalidCertificate(
            f"a step of {name} needs a quantity, and the relation {RELATIONS[kind.side]}"
        )
    cited = fields.integers(cites, "cites")
    if not 0 <= fields.integer(network, "network") < len(networks) or not all(
        0 <= n < len(earlier) for n in cited
    ):
        raise InvalidCertificate("a step must name a network that is listed, and cite only earlier steps")
    lemma = kind(**{key: read(value[key], key) for key, read in keys.items()})
    return Step(
        networks[network], quantity, fields.integer(bound, "value"), lemma, tuple(earlier[n] for n in cited)
    )


def _steps(written: list[Any], networks: list[Network]) -> tuple[Step, ...]:
    """Each limit is applied as soon as it is passed, since a few bytes can stand for many points."""
    steps: list[Step] = []
    depths: dict[Step, int] = {}
    coordinates = []
    for value in written:
        steps.append(step := _step(value, networks, steps))
        depths[step] = 1 + max((depths[premise] for premise in step.premises), default=0)
        limits.require_within(depths[step], limits.CITATION_DEPTH, "steps in a chain of citations")
        if isinstance(step.lemma, PointSet):
            coordinates.append(step.lemma.certificate.points.numbers.size)
            limits.require_within(len(coordinates), limits.CERTIFICATES, "certificates in a derivation")
            limits.require_within(sum(coordinates), limits.DOUBLES, "coordinates in all the certificates")
    return tuple(steps)


def _network(value: Any) -> Network:
    network = network_of(value)
    bits = network.parameters.bit_length()
    limits.require_within(bits, limits.PARAMETER_BITS, "bits in the number of parameters")
    return network


def derivation_of(document: Any) -> Derivation:
    """The derivation in a file's JSON. Only its form is checked here."""
    if type(document.get("version")) is not int or document["version"] not in VERSIONS:
        raise InvalidCertificate(f"this release reads derivations of versions 1 to {VERSIONS[-1]} only")
    keys = ("format", "version", "names_points", "networks", "steps")
    _, version, names_points, listed, written = fields.keyed(document, "a derivation", keys)
    if (
        type(names_points) is not bool
        or not fields.listed(listed, "networks")
        or not fields.listed(written, "steps")
    ):
        raise InvalidCertificate("a derivation needs a network, a step, and true or false for names_points")
    limits.require_within(max(len(listed), len(written)), limits.STEPS, "steps or networks in a derivation")
    networks = list(map(_network, listed))
    steps = _steps(written, networks)
    # A network keeps its constants over their common denominator, which a few bytes can make long.
    inside = [step.lemma.certificate.network for step in steps if isinstance(step.lemma, PointSet)]
    for held in itertools.accumulate(
        each.layout.bits_held for each in (*networks, *inside) if each.constants
    ):
        limits.require_held(held)
    derivation = Derivation(networks[0], steps, names_points)
    if version < derivation.version:
        raise InvalidCertificate(f"these steps need a derivation of version {derivation.version}")
    return derivation
