"""Networks from users' words, and back: a family's name with sizes, or einsum notation."""

from collections.abc import Mapping, Sequence

from opt_einsum import get_symbol

from shatter.model import limits
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.structure.constraints import Constraints, unsquared
from shatter.structure.families import family, frame_of, identify, positive_integers


def _einsum(equation: str, sizes: Mapping[str, int]) -> Network:
    limits.require_within(len(equation), 4 * limits.LEGS, "characters in the equation")
    left, arrow, output = "".join(equation.split()).partition("->")
    cores = left.split(",")
    letters = list(dict.fromkeys(output + "".join(cores)))
    if not arrow or not all(cores) or not all(letter.isalpha() for letter in letters):
        raise InputError("an equation is letters for each core, then the output, such as 'ia,ajb,bk->ijk'")
    for term in (*cores, output):
        if len(set(term)) < len(term):
            raise InputError(f"an index appears twice in {term[:40]!r}")
    problems = {
        "is in the output but on no core": set(output) - set(left),
        "has no size": set(letters) - set(sizes),
        "has a size but is not in the equation": set(sizes) - set(letters),
    }
    for problem, found in problems.items():
        if found:
            raise InputError(f"index {min(map(str, found))!r} {problem}")
    number = {letter: n for n, letter in enumerate(letters)}
    return Network(
        tuple(tuple(number[letter] for letter in core) for core in cores),
        tuple(range(len(output))),
        tuple(positive_integers([sizes[letter]], f"the size of {letter}")[0] for letter in letters),
    )


def network(
    name: str,
    *,
    d: int | None = None,
    r: int | Sequence[int] | None = None,
    p: int | None = None,
    shape: Sequence[int] | None = None,
    grid: Sequence[int] | None = None,
    sizes: Mapping[str, int] | None = None,
) -> Network:
    """A family with its sizes, or an einsum equation with `sizes`. `shatter.network` adds constraints."""
    if not isinstance(name, str) or not isinstance(sizes, Mapping | None):
        raise InputError("a network is a family's name, or an equation with a dict of sizes")
    if sizes is None and "->" not in name:
        return family(name, d=d, r=r, p=p, shape=shape, grid=grid).network
    if any(value is not None for value in (d, r, p, shape, grid)):
        raise InputError("sizes go with an einsum equation; d, r, p, shape and grid go with a family")
    return _einsum(name, sizes or {})


def describe(net: Network) -> str:
    """The network in the words that would build it, but for the values of any fixed cores."""
    if known := identify(net):
        return str(known)
    root = unsquared(net)
    net, readers = root or net, dict[int, list[int]]()
    for core, block in enumerate(net.block_numbers):
        readers.setdefault(block, []).append(core)
    frame = frame_of(net)
    given = frame.network.block_numbers if frame else range(len(net.cores))
    ties = tuple(tuple(cores) for cores in readers.values() if len({given[core] for core in cores}) > 1)
    return str(frame or _equation(net)) + Constraints(ties, bool(root)).words(net.layout.constant_cores)


def _equation(net: Network) -> str:
    symbols = (symbol for symbol in map(get_symbol, range(4 * limits.LEGS)) if symbol.isalpha())
    letters = [symbol for symbol, _ in zip(symbols, net.sizes)]
    *cores, output = ("".join(letters[index] for index in term) for term in (*net.cores, net.output))
    sizes = ",".join(f"{letter}={size}" for letter, size in zip(letters, net.sizes))
    return f"einsum '{','.join(cores)}->{output}' --sizes {sizes}"
