"""A whole derivation (derivation.md, "The file")."""

from collections.abc import Callable
from typing import Any, NamedTuple

from shatter.referee.fields import afford, integer, items, keys, need, one_of, place, places, within
from shatter.referee.lemmas.exhaustion import exhaustion
from shatter.referee.lemmas.lower import (
    blocks_lemma,
    containment,
    counters,
    cross_interpolation,
    diagonal_cores,
    dominant_terms,
    empty_set,
    inclusion,
    jacobian_rank,
    outer_product,
    packing,
    point_set,
    random_orders,
    slices,
    tangent,
    terms_lemma,
)
from shatter.referee.lemmas.step import CAPACITIES, NATARAJAN, VC, Step
from shatter.referee.lemmas.upper import (
    cover,
    entries_lemma,
    gauge,
    nearest_points,
    parity,
    theorem_8,
    warren,
)
from shatter.referee.lemmas.variants import (
    class_differences,
    free_part,
    label_slices,
    no_negative_entry,
    restriction,
    square_root,
    two_classes,
    untying,
)
from shatter.referee.problem import read_network


class Lemma(NamedTuple):
    bound: Callable[[Step], int]
    relation: str
    quantities: tuple[str, ...]
    cites: int | None = 0  # how many steps, or None if the lemma itself sees to that
    keys: str = ""
    needs_plain: bool = True


DIM = ("dim",)
LEMMAS = {
    "empty-set": Lemma(empty_set, ">=", CAPACITIES + NATARAJAN + DIM, needs_plain=False),
    "point-set": Lemma(point_set, ">=", CAPACITIES, 0, "certificate", needs_plain=False),
    "cross-interpolation": Lemma(cross_interpolation, ">=", ("vc-indices", "dim")),
    "diagonal-cores": Lemma(diagonal_cores, ">=", ("vc-indices", "dim")),
    "jacobian-rank": Lemma(jacobian_rank, ">=", DIM, 0, "rows", needs_plain=False),
    "tangent": Lemma(tangent, ">=", ("vc-factors", "pseudo-indices"), 1, needs_plain=False),
    "inclusion": Lemma(inclusion, ">=", CAPACITIES, 1, needs_plain=False),
    "containment": Lemma(containment, ">=", CAPACITIES + DIM, 1, "hosts modes routes"),
    "slices": Lemma(slices, ">=", VC + DIM, 1, "moves"),
    "blocks": Lemma(blocks_lemma, ">=", VC + DIM, 1, "copies"),
    "terms": Lemma(terms_lemma, ">=", VC + DIM, 1, "bond selectors"),
    "outer-product": Lemma(outer_product, ">=", VC + DIM, None, "groups"),
    "packing": Lemma(packing, ">=", ("vc-factors", "vc-dense"), None, "groups placements", needs_plain=False),
    "counters": Lemma(counters, ">=", ("vc-indices",), None, "groups junctions placements"),
    "dominant-terms": Lemma(dominant_terms, ">=", ("vc-factors",), None, "placements extra"),
    "random-orders": Lemma(random_orders, ">=", ("vc-factors",), 0, "points flips"),
    "entries": Lemma(entries_lemma, "<=", ("pseudo-dense", "dim"), needs_plain=False),
    "gauge": Lemma(gauge, "<=", DIM, 0, "edges", needs_plain=False),
    "nearest-points": Lemma(
        nearest_points, "<=", ("pseudo-dense", "log2-patterns"), 0, "edges points", needs_plain=False
    ),
    "warren": Lemma(warren, "<=", ("pseudo-dense",), 0, "edges points", needs_plain=False),
    "theorem-8": Lemma(theorem_8, "<=", ("pseudo-dense",)),
    "parity": Lemma(parity, "<=", ("vc-indices",)),
    "cover": Lemma(cover, "<=", ("vc-factors",), 0, "points"),
    "exhaustion": Lemma(exhaustion, "<=", ("vc-indices",), 0, "symmetries refuted", needs_plain=False),
    "free-part": Lemma(free_part, ">=", CAPACITIES + DIM, 1, needs_plain=False),
    "restriction": Lemma(restriction, ">=", CAPACITIES + DIM, 1, "sizes chain", needs_plain=False),
    "square-root": Lemma(square_root, ">=", DIM, 1, needs_plain=False),
    "untying": Lemma(untying, "<=", CAPACITIES + DIM, 1, needs_plain=False),
    "no-negative-entry": Lemma(no_negative_entry, "<=", ("vc-indices",), needs_plain=False),
    "two-classes": Lemma(two_classes, ">=", NATARAJAN, 1, needs_plain=False),
    "label-slices": Lemma(label_slices, ">=", ("natarajan-indices",), 0, "spelling", needs_plain=False),
    "class-differences": Lemma(class_differences, "<=", ("natarajan-dense",), 1, needs_plain=False),
}


class Derivation:
    """One that has been read. Its steps are proved only once `check` has returned."""

    def __init__(self, document: Any) -> None:
        keys(document, "format version names_points networks steps")
        one_of(document["format"], ["shatter-derivation"], "the format")
        self.version = integer(document["version"], 1)
        need(self.version <= 2, "this program knows versions 1 and 2")
        need(items(document["networks"]) and items(document["steps"]), "it needs a network and a step")
        with within("networks"):
            self.networks = list(map(read_network, document["networks"]))
        self.steps: list[Step] = []
        for number, given in enumerate(document["steps"]):
            with within(f"step {number}"):
                self.steps.append(self.read_step(given))
        last = self.steps[-1]
        need(type(document["names_points"]) is bool, "names_points must be true or false")
        if document["names_points"]:
            with within("the last step must be a set of points"):
                last.at_least("vc-dense", self.networks[0])

    def read_step(self, given: Any) -> Step:
        need(type(given) is dict, "a step must be an object")
        lemma = LEMMAS[one_of(given.get("lemma"), LEMMAS, "its lemma")]
        has_cuts = given["lemma"] == "random-orders" and "cuts" in given
        keys(
            given,
            f"network quantity relation value lemma cites {lemma.keys} {'cuts blocks' if has_cuts else ''}",
        )
        network = self.networks[place(given["network"], len(self.networks))]
        cited = [
            self.steps[n] for n in places(given["cites"], len(self.steps))
        ]  # only earlier steps exist yet
        need(lemma.cites in (None, len(cited)), f"it must cite {lemma.cites} steps")
        plain = network.plain and all(step.network.plain for step in cited)
        need(plain or not lemma.needs_plain, "its lemma needs plain networks")
        later = given["lemma"] in ("dominant-terms", "label-slices", "exhaustion", "restriction") or has_cuts
        later = later or (given["lemma"] == "packing" and not network.plain)
        need(self.version == 2 or not later, "it needs version 2")
        quantity = one_of(given["quantity"], lemma.quantities, "its quantity")
        relation = one_of(given["relation"], [lemma.relation], "its relation")
        return Step(network, quantity, relation, integer(given["value"], 0), cited, given)

    def check(self) -> None:
        """Nothing is taken on trust: a record counts only through its certificate, in a `point-set` step."""
        for number, step in enumerate(self.steps):
            afford(0)
            with within(f"step {number}, {step.given['lemma']}"):
                bound = LEMMAS[step.given["lemma"]].bound(step)
                holds = step.value <= bound if step.relation == ">=" else step.value >= bound
                need(holds, "it claims more than its lemma gives")
