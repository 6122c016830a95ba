"""The standard formats that a network contains, read from its structure.

Records are stated for these, so they reach any network, named or not.
"""

from dataclasses import dataclass
from itertools import pairwise

from shatter.model.network import Network
from shatter.networks.families import Family
from shatter.networks.gauge import fused
from shatter.networks.graph import covering_path, links, spanning_forest, widest_first
from shatter.networks.sizing import family


@dataclass(frozen=True)
class Format:
    """rank-one, cp, tucker, tt or tr, with one rank on every bond. A matrix is cp.

    Inside a network, its mode j is the network's mode `modes[j]`, and Tucker's core is the core `centre`.
    """

    name: str
    shape: tuple[int, ...]
    rank: int = 1
    modes: tuple[int, ...] = ()
    centre: int = 0

    @property
    def family(self) -> Family:
        name = "matrix" if self.name == "cp" and len(self.shape) == 2 else self.name
        return family(name, shape=self.shape, r=None if name == "rank-one" else self.rank)

    def hosts(self, network: Network, modes: list[int]) -> list[int]:
        """The network's core for each core of such a format whose modes are these."""
        factors = [network.layout.carriers[mode] for mode in modes]
        return [self.centre, *factors] if self.name == "tucker" else factors

    def place(self, small: "Format") -> list[int] | None:
        """Modes for a smaller format of the same kind. A chain keeps its ends, since modes that are added in
        its middle bring the most."""
        p = len(small.shape)
        extra = len(self.shape) - p
        if small.name != self.name or small.rank > self.rank or extra < 0:
            return None
        middle = (p + 1) // 2 if self.name in ("tt", "tr") else p
        chosen = [*range(middle), *range(middle + extra, p + extra)]
        fits = all(size <= self.shape[j] for size, j in zip(small.shape, chosen))
        return [self.modes[j] for j in chosen] if fits else None


def _cp_rank(network: Network) -> int:
    """The narrowest bond that is needed to join all cores. Diagonal cores then give any CP tensor."""
    forest = spanning_forest(network, widest_first(network), len(network.cores))
    joined = 1 + sum(len(cores) - 1 for cores in forest.values())
    return min((network.sizes[bond] for bond in forest), default=1) if joined == len(network.cores) else 1


def formats_in(network: Network) -> list[Format]:
    """Formats whose tensors the network can all give. Where order is free, the largest modes are first."""
    network = fused(network)
    shape = network.shape
    by_size = sorted(range(len(shape)), key=lambda mode: -shape[mode])
    mode_on = {core: mode for mode, core in enumerate(network.layout.carriers)}
    widths = links(network)

    def on(name: str, rank: int, modes: list[int], centre: int = 0) -> Format:
        return Format(name, tuple(shape[mode] for mode in modes), rank, tuple(modes), centre)

    found = [on("cp", _cp_rank(network), by_size)]
    if len(mode_on) == len(shape):
        centres = [(c, own) for c, own in enumerate(widths) if mode_on.keys() <= own.keys()]
        found += [on("tucker", min(own[core] for core in mode_on), by_size, c) for c, own in centres]
    if len(mode_on) == len(shape) == len(widths) > 2 and (path := covering_path(network)):
        rank = min(widths[a][b] for a, b in pairwise(path))
        modes = [mode_on[core] for core in path]
        found += [on("tt", rank, modes), on("tr", min(rank, widths[path[0]].get(path[-1], 1)), modes)]
    return [*(each for each in found if each.rank > 1 and len(shape) > 1), on("rank-one", 1, by_size)]
