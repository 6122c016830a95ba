"""Bounds through a related network (derivation.md, "Tied and constant blocks, and classes")."""

from shatter.referee.fields import Invalid, need
from shatter.referee.lemmas.networks import (
    entries_shown,
    free_part_of,
    plain_base,
    resized,
    root_of,
    under_classes,
    under_non_negative_form,
)
from shatter.referee.lemmas.step import Step
from shatter.referee.problem import Network


def free_part(step: Step) -> int:
    """Tied blocks are filled with ones, and one non-zero entry is picked from each constant core."""
    return step.cited[0].at_least(step.quantity, free_part_of(step.network))


def square_root(step: Step) -> int:
    """At a generic theta, squaring only scales the columns or the rows of J."""
    return step.cited[0].at_least("dim", root_of(step.network)[0])


def untying(step: Step) -> int:
    """Free and independent cores give all our tensors, and two with the same indices give no more than
    one."""
    network = step.network
    cores = [list(core) for core in dict.fromkeys(map(tuple, network.cores))]
    untied = network if network.plain else Network(cores, network.output, network.sizes)
    return step.cited[0].at_most(step.quantity, untied)


def no_negative_entry(step: Step) -> int:
    signed = any(min(vector.numerators) < 0 for vector in step.network.constants.values())
    is_square = root_of(step.network)[1] > 1
    need(is_square or (under_non_negative_form(step.network) and not signed), "an entry may be negative")
    return 0


def holds_for_born(step: Step) -> bool:
    """Whether the claim is also true of <psi, X>^2, if W is the entrywise square of psi (lemmas.md, "Born
    machines")."""
    if root_of(step.network)[1] == 1 or step.quantity.rpartition("-")[2] in ("dim", "indices"):
        return True
    if step.given["lemma"] in ("inclusion", "class-differences"):
        return holds_for_born(step.cited[0])
    return step.given["lemma"] in ("empty-set", "nearest-points", "warren")


def without_classes(step: Step) -> Network:
    network = under_classes(step.network)
    if network is None:
        raise Invalid("the network is not a form with classes")
    return network


def two_classes(step: Step) -> int:
    """With the classes' slices as positive multiples of one, the sign of W picks the first class or the
    last."""
    return step.cited[0].at_least(step.quantity.replace("natarajan", "vc"), without_classes(step))


def label_slices(step: Step) -> int:
    """Some entries of W are entries of the label core, where either of two classes can be the largest."""
    without_classes(step)
    root = root_of(step.network)[0]
    need(len(root.holders[root.output[-1]]) == 1, "the classes lie on tied cores of the root")
    base = plain_base(step.network)
    return entries_shown(base, base.sizes, base.output[-1], step.given["spelling"])


def class_differences(step: Step) -> int:
    """The choice between two classes is the sign of a difference of outputs. If W is linear in the classes'
    block, the first class's slice can be taken from all the others."""
    without_classes(step)
    network = step.network
    sizes = [*network.sizes[:-1], network.sizes[-1] - (len(network.holders[-1]) == 1)]
    return step.cited[0].at_most("pseudo-dense", resized(network, sizes))
