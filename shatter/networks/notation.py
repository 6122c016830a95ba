"""Networks from users' words, and back: a family's name with sizes, or einsum notation."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from opt_einsum import get_symbol

from shatter.model import limits
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.networks.constraints import Constraints
from shatter.networks.families import Family
from shatter.networks.identifying import frame_of, identify
from shatter.networks.sizing import family
from shatter.networks.variants import unsquared
from shatter.runtime.arguments import positive_integers, wrong_type
from shatter.runtime.wording import plural


def sizes_from_shapes(terms: Sequence[Sequence[Hashable]], shapes: Any) -> dict[Hashable, int]:
    """The size of each label, from a shape or an array for each core. No size is broadcast."""
    if not isinstance(shapes, Iterable) or isinstance(shapes, str | Mapping):
        raise wrong_type("shapes", "a list with a shape or an array for each core", shapes)
    shapes = list(shapes)
    sizes = dict[Hashable, int]()
    if len(shapes) != len(terms):
        raise InputError(f"the equation has {plural(len(terms), 'core')}, but {plural(len(shapes), 'shape')}")
    for core, (term, given) in enumerate(zip(terms, shapes)):
        shape = positive_integers(getattr(given, "shape", given), f"every size of core {core}")
        if len(shape) != len(term):
            raise InputError(f"core {core} has {plural(len(term), 'index', 'indices')}, but shape {shape}")
        for label, size in zip(term, shape):
            if sizes.setdefault(label, size) != size:
                raise InputError(f"index {label!r} has size {size} on core {core}, and {sizes[label]} before")
    return sizes


def labelled(
    terms: Sequence[Sequence[Hashable]], output: Sequence[Hashable], sizes: Mapping[Any, int]
) -> Network:
    """The network whose core c has the indices with the labels `terms[c]`, and whose modes are `output`."""
    labels = list(dict.fromkeys(chain(output, *terms)))
    for term in (*terms, output):
        if len(set(term)) < len(term):
            raise InputError(f"an index appears twice in {term[:40]!r}")
    problems = {
        "is in the output but on no core": set(output).difference(*terms),
        "has no size": set(labels) - set(sizes),
        "has a size but is not in the equation": set(sizes) - set(labels),
    }
    for problem, found in problems.items():
        if found:
            raise InputError(f"index {min(map(str, found))!r} {problem}")
    number = {label: n for n, label in enumerate(labels)}
    return Network(
        tuple(tuple(number[label] for label in term) for term in terms),
        tuple(range(len(output))),
        tuple(positive_integers([sizes[label]], f"the size of {label}")[0] for label in labels),
    )


def _einsum(equation: str, sizes: Mapping[str, int] | None, shapes: Any) -> Network:
    limits.require_within(len(equation), 4 * limits.LEGS, "characters in the equation")
    # After its 52 letters opt_einsum takes every character in turn, be it × or a kind of space.
    beyond = get_symbol(52)
    left, arrow, output = "".join(c for c in equation if c >= beyond or not c.isspace()).partition("->")
    terms = left.split(",")
    if not all(terms) or not all(c.isalpha() or c >= beyond for c in chain(output, *terms)):
        raise InputError("an equation is letters for each core, then the output, such as 'ia,ajb,bk->ijk'")
    if not arrow:
        output = "".join(sorted(symbol for symbol, uses in Counter(chain(*terms)).items() if uses == 1))
    if sizes and shapes is not None:
        raise InputError("an equation takes sizes or shapes, and not both")
    found = labelled(terms, output, (sizes or {}) if shapes is None else sizes_from_shapes(terms, shapes))
    letters = "".join(dict.fromkeys(chain(output, *terms)))
    return replace(found, letters=letters) if letters.isalpha() else found


def network(
    name: str,
    *,
    d: int | None = None,
    r: int | Sequence[int] | None = None,
    p: int | None = None,
    shape: Sequence[int] | None = None,
    grid: Sequence[int] | None = None,
    sizes: Mapping[str, int] | None = None,
    shapes: Sequence[Any] | None = None,
) -> Network:
    """A sized family, or an equation with `sizes` or `shapes`. `shatter.network` adds constraints."""
    if not isinstance(name, str) or not isinstance(sizes, Mapping | None):
        raise InputError("a network is a family's name, or an equation with a dict of sizes")
    if sizes is None and shapes is None and "->" not in name:
        return family(name, d=d, r=r, p=p, shape=shape, grid=grid).network
    if any(value is not None for value in (d, r, p, shape, grid)):
        raise InputError(
            "shapes and sizes go with an einsum equation; d, r, p, shape and grid go with a family"
        )
    return _einsum(name, sizes, shapes)


def describe(net: Network) -> str:
    """The network in the words that would build it, but for the values of any fixed cores.

    Equal networks get the same words, so these go into JSON and the names of files.
    """
    known = identify(net)
    return str(known) if known else _constrained(net, _frame(net))


def title(net: Network) -> str:
    """`describe` for a reader, who may have given an equation and must be able to recognise it.

    >>> title(network("ia,ja->ij", sizes={"i": 4, "j": 3, "a": 2}))
    "einsum 'ia,ja->ij' --sizes i=4,j=3,a=2, which is matrix (shape=4,3, r=2)"
    """
    is_family = identify(net) or _frame(net)
    if len(net.letters) != len(net.sizes):
        return describe(net) if is_family else f"{describe(net)} (indices renamed)"
    own = _constrained(net, None, net.letters)
    return f"{own}, which is {describe(net)}" if is_family else own


def _frame(net: Network) -> Family | None:
    return frame_of(unsquared(net) or net)


def _constrained(net: Network, frame: Family | None, letters: str = "") -> str:
    """The family `frame`, or else an equation, and then the constraints that the network adds to that."""
    root = unsquared(net)
    net = root or net
    readers = dict[int, list[int]]()
    for core, block in enumerate(net.block_numbers):
        readers.setdefault(block, []).append(core)
    given = frame.network.block_numbers if frame else range(len(net.cores))
    ties = tuple(tuple(cores) for cores in readers.values() if len({given[core] for core in cores}) > 1)
    constraints = Constraints(ties, bool(root)).words(net.layout.constant_cores)
    return str(frame or _equation(net, letters)) + constraints


def _equation(net: Network, letters: str) -> str:
    symbols = (symbol for symbol in map(get_symbol, range(4 * limits.LEGS)) if symbol.isalpha())
    letters = letters or "".join(islice(symbols, len(net.sizes)))
    *cores, output = ("".join(letters[index] for index in term) for term in (*net.cores, net.output))
    sizes = ",".join(f"{letter}={size}" for letter, size in zip(letters, net.sizes))
    return f"einsum '{','.join(cores)}->{output}' --sizes {sizes}"


def classes_of(classifier: Network) -> dict[str, int]:
    """How many `classes` the last mode has, and the `core` on which it lies."""
    return {"classes": classifier.shape[-1], "core": classifier.layout.carriers[-1]}


def classes_in_words(classifier: Network) -> str:
    """The same, for a reader."""
    return "{classes:,} classes on core {core}".format_map(classes_of(classifier))
