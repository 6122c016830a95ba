"""A whole certificate (certificate.md, "Pins", "Tree" and "Result")."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from shatter.referee.fields import afford, integer, integers, items, keys, need, one_of, place, within
from shatter.referee.problem import Problem, read_network, read_problem
from shatter.referee.rules.multiplying import orders_rule, product_rule
from shatter.referee.rules.realising import Signs, ball_rule, box_rule, rank_rule
from shatter.referee.rules.refuting import (
    identity_rule,
    orientation_rule,
    span_rule,
    square_rule,
    subdivision_rule,
)


def open_rule(problem: Problem, leaf: Any, fixed: Signs) -> int:
    keys(leaf, "rule")
    return 0


class Rule(NamedTuple):
    check: Callable[[Problem, Any, Signs], int]
    realises: bool  # or else it rules out the patterns that it settles
    since: int  # the first version of the format that has it


RULES = {
    "open": Rule(open_rule, True, 1),
    "box": Rule(box_rule, True, 1),
    "rank": Rule(rank_rule, True, 2),
    "ball": Rule(ball_rule, True, 2),
    "product": Rule(product_rule, True, 1),
    "orders": Rule(orders_rule, True, 2),
    "identity": Rule(identity_rule, False, 1),
    "span": Rule(span_rule, False, 2),
    "orientation": Rule(orientation_rule, False, 3),
    "subdivision": Rule(subdivision_rule, False, 3),
    "square": Rule(square_rule, False, 2),
}


def flips_of(problem: Problem, i: int) -> set[Hashable]:
    """The flips that negate F_i. A flip negates one block, or one slice of a block."""
    network = problem.network
    row = problem.rows[i]
    if network.plain:
        return set(enumerate(row)) if problem.kind == "indices" else {"any core"}
    negations: Counter[Hashable] = Counter()
    for block in network.free:
        cores = [network.cores[c] for c in network.readers[block]]
        negations[block] = len(cores)
        for axis, indices in enumerate(zip(*cores)):
            if problem.kind == "indices" and all(n in network.mode for n in indices):
                negations.update((block, axis, row[network.mode[n]]) for n in indices)
    return {flip for flip, times in negations.items() if times % 2}


def read_pins(problem: Problem, pinned: Any) -> Signs:
    """Flips can give the pinned points any signs, so one choice of their signs stands for all."""
    need(not (items(pinned) and any(problem.thresholds)), "pins need zero thresholds")
    signs: Signs = {}
    bit: dict[Hashable, int] = {}
    basis: dict[int, int] = {}  # vectors over GF(2), each under its highest bit
    for pin in pinned:
        afford(0)
        i, sign = integers(pin, 2)
        need(sign in (-1, 1), "a pin's sign must be -1 or 1")
        vector = sum(1 << bit.setdefault(flip, len(bit)) for flip in flips_of(problem, place(i, problem.k)))
        while vector.bit_length() in basis:
            vector ^= basis[vector.bit_length()]
        need(vector, "the pinned points' flip vectors are dependent")
        basis[vector.bit_length()] = vector
        signs[i] = sign
    return signs


def leaves_of(problem: Problem, tree: Any, pins: Signs) -> Iterator[tuple[int, Any, Signs]]:
    """Each leaf, with its number in the tree and its fixed signs."""
    if items(tree) and type(tree[0]) is dict and tree[0].get("rule") == "pattern":
        (root, leaf) = items(tree, 2)
        k = problem.k
        keys(root, "rule signs")
        signs = root["signs"]
        need(type(signs) is str and len(signs) == k and set(signs) <= {"+", "-"}, "a pattern needs k signs")
        need(not pins and type(leaf) is dict, "a pattern goes with one leaf and no pins")
        one_of(leaf.get("rule"), list(RULES), "a rule")
        yield 1, leaf, {i: 1 if sign == "+" else -1 for i, sign in enumerate(signs)}
        return
    waiting = [pins]  # the fixed signs of the subtrees still to come, with the next one last
    for number, node in enumerate(items(tree)):
        afford(0)
        need(waiting, "the tree has too many nodes")
        need(type(node) is dict, "a node must be an object")
        fixed = waiting.pop()
        if one_of(node.get("rule"), ["split", *RULES], "a rule") == "split":
            keys(node, "rule point")
            need(place(node["point"], problem.k) not in fixed, "a split is on a fixed point")
            waiting += [fixed | {node["point"]: 1}, fixed | {node["point"]: -1}]
        else:
            yield number, node, fixed
    need(not waiting, "the tree is not complete")


class Certificate:
    """One that has been read. Its claim is proved only once `check` has returned."""

    def __init__(self, document: Any) -> None:
        keys(document, "format version verdict network points pinned tree")
        one_of(document["format"], ["shatter-certificate"], "the format")
        self.version = integer(document["version"], 1)
        self.tree = document["tree"]
        need(self.version <= 3, "this program knows versions 1 to 3")
        self.verdict = one_of(document["verdict"], ("shattered", "refuted", "undecided"), "the verdict")
        with within("network"):
            network = read_network(document["network"])
        with within("points"):
            self.problem = read_problem(network, document["points"])
        later = {"blocks", "constants", "vectors"} & {*document["network"], *document["points"]}
        need(self.version >= 2 or not later, "blocks and tables need version 2")
        with within("pinned"):
            self.pins = read_pins(self.problem, document["pinned"])

    def leaves(self) -> Iterator[tuple[int, Any, Signs]]:
        return leaves_of(self.problem, self.tree, self.pins)

    def check(self) -> tuple[int, int]:
        """The least and the most patterns that are realised."""
        everything = 2**self.problem.k
        lower = 0
        upper = everything
        for number, leaf, fixed in self.leaves():
            rule = RULES[leaf["rule"]]
            need(self.version >= 3 or self.tree[0]["rule"] != "pattern", "a pattern needs version 3")
            with within(f"node {number}, {leaf['rule']}"):
                need(self.version >= rule.since, "it needs a later version")
                later = {"complete", "row_blocks", "column_blocks"} & set(leaf)
                need(self.version >= 3 or not later, f"{' and '.join(sorted(later))} came with version 3")
                settled = rule.check(self.problem, leaf, fixed) << len(self.pins)
            if rule.realises:
                lower += settled
            else:
                upper -= settled
            if "complete" in leaf:  # It rules out those of its patterns that it does not realise.
                upper -= (everything >> len(fixed) << len(self.pins)) - settled
        proved = "shattered" if lower == everything else "refuted" if upper < everything else "undecided"
        need(proved == self.verdict, f"it claims {self.verdict}, but its leaves give {proved}")
        return lower, upper
