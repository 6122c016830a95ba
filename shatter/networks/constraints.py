"""Tying cores, fixing them, and making them non-negative. Each only changes which blocks the cores read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shatter.model.arithmetic import Rational
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.networks.graph import Components
from shatter.networks.variants import nonnegative_form
from shatter.runtime.arguments import whole_number, wrong_type
from shatter.runtime.options import require_option


def core_number(network: Network, core: Any) -> int:
    """A user's number for a core, which must exist."""
    if (number := whole_number("a core's number", core, 0)) >= len(network.cores):
        raise InputError(f"there is no core {number}: this network has cores 0 to {len(network.cores) - 1}")
    return number


def _is_listing(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


@dataclass(frozen=True)
class Constraints:
    """Each of the `ties` is some cores that must be equal. `nonnegative` is about all that are not fixed."""

    ties: tuple[tuple[int, ...], ...] = ()
    nonnegative: bool = False

    @staticmethod
    def of(tie: Any, nonnegative: bool) -> "Constraints":
        """From a user's arguments. `tie` is None, one list of cores, or several."""
        require_option("nonnegative", nonnegative)
        if tie is not None and not _is_listing(tie):
            raise wrong_type("tie", "lists of cores, such as [[0, 2], [1, 3]]", tie)
        groups = [] if tie is None else list(tie)
        groups = groups if all(map(_is_listing, groups)) else [groups]
        ties = tuple(tuple(whole_number("a core's number", core, 0) for core in group) for group in groups)
        if any(len(set(group)) < 2 for group in ties):
            raise InputError("a tie needs two or more different cores, such as 0,2")
        return Constraints(ties, bool(nonnegative))

    def on(self, network: Network, fixed: Mapping[int, Sequence[Rational]] | None = None) -> Network:
        """The network with these constraints too. `fixed` has the entries, in C order, of some of its cores.
        They hold for every core that is tied to one of those."""
        if not (self.ties or self.nonnegative or fixed):
            return network
        joined = Components()
        before = network.block_numbers
        numbers = dict[int, int]()
        for group in self.ties:
            joined.merge([before[core_number(network, core)] for core in group])
        blocks = tuple(numbers.setdefault(joined.root(block), len(numbers)) for block in before)
        given = {before.index(block): values for block, values in network.constants}
        constants: dict[int, tuple[Rational, ...]] = {}
        for core, values in (*given.items(), *(fixed or {}).items()):
            if constants.setdefault(blocks[core], tuple(values)) != tuple(values):
                raise InputError(f"core {core} is tied or fixed already, and cannot be fixed to other values")
        found = replace(network, blocks=blocks, constants=tuple(sorted(constants.items())))
        return nonnegative_form(found) if self.nonnegative else found

    def words(self, fixed: Sequence[int] = ()) -> str:
        """What follows a network's name, if these cores are fixed too."""
        found = [f"cores {_runs(group)} tied" for group in self.ties]
        if fixed:
            found.append(f"{'cores' if len(fixed) > 1 else 'core'} {_runs(fixed)} fixed")
        if self.nonnegative:
            found.append("non-negative")
        return "".join(f", {each}" for each in found)


def _runs(cores: Sequence[int]) -> str:
    whole = len(cores) > 4 and list(cores) == list(range(cores[0], cores[-1] + 1))
    return f"{cores[0]} to {cores[-1]}" if whole else ",".join(map(str, cores))
