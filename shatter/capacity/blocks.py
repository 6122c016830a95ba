"""The block lemma: copies of a record on disjoint slices of every mode share no parameter, so they add up."""

from dataclasses import replace

from shatter.capacity.bound import Bound
from shatter.capacity.formats import Format
from shatter.capacity.slices import lifted
from shatter.capacity.stored_records import Record


def record_bounds(record: Record, large: Format) -> list[Bound]:
    """What a record says about `large`, taken once and as many times as it fits."""
    small, once = record.format, record.bound
    found = lifted(once, small, large)
    # Tucker's blocks would share its core.
    if not found or small.name == "tucker":
        return found
    sizes = sorted(large.shape)
    for copies in {size // max(small.shape) for size in (sizes[0], sizes[-len(small.shape)])} - {0, 1}:
        bound = Bound(once.capacity, copies * once.value, f"{copies:,} blocks of {once.reason}")
        found += lifted(bound, replace(small, shape=tuple(copies * size for size in small.shape)), large)
    return found
