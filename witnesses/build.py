"""Keeps this folder, its table and the package's index of records in step.

`python -m witnesses.build [CERTIFICATE…]` first checks and files each certificate from `shatter grow`
that beats what is known. `--thesis` also rebuilds the certificates of the thesis's constructions, and
`--exact` stores what exhaustion finds for the networks of runs/exact.toml.
"""

import argparse
import contextlib
import gzip
import json
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import shatter
from shatter.batches.plan import read_plan
from shatter.capacity.stored_records import INDEX, PROOFS, exhausted_path, exhausted_steps, records
from shatter.capacity.thesis_table import thesis_bounds
from shatter.certificates.derivation_encoding import encode_derivation
from shatter.certificates.encoding import encode_certificate, stored_bytes
from shatter.checker.certificate import Certificate
from shatter.checker.lemmas.derivation import Derivation
from shatter.checker.reading import read_certificate
from shatter.constructions.catalogue import construct, witnesses_of
from shatter.model.errors import ConditionFails
from shatter.model.points import KINDS, Points
from shatter.networks.families import FAMILIES, Family
from shatter.networks.identifying import identify
from shatter.networks.notation import describe
from shatter.networks.sizing import family
from shatter.numerics.dimension import dimension

FOLDER = Path(__file__).parent
RECORDS, THESIS, TABLE = FOLDER / "records", FOLDER / "thesis", FOLDER / "README.md"
EXACT_JOBS = FOLDER.parent / "runs" / "exact.toml"
MOST_BYTES = 10**6

GRID = {
    "rank-one": [(2, 1, 3), (2, 1, 8), (3, 1, 4), (5, 1, 6)],
    "matrix": [(4, 2, 2), (8, 3, 2)],
    "cp": [(2, 4, 3), (3, 3, 4), (3, 4, 3), (4, 2, 5)],
    "tucker": [(3, 3, 3), (4, 2, 3), (4, 3, 4)],
    "tt": [(2, 2, 3), (2, 2, 9), (2, 4, 6), (3, 2, 5), (3, 3, 3), (3, 3, 6), (4, 4, 6)],
    "tr": [(2, 2, 4), (2, 2, 6), (3, 2, 4), (3, 3, 6)],
}
"""The (d, r, p) whose constructions are kept."""

_HEAD = """# Witnesses

Every set here is shattered at zero thresholds. `python -m witnesses.build` writes this page and the package's
index of records from the files. `python -m witnesses.build FILE` adds a record that `shatter grow` has found.

A `.json.gz` file is a certificate. Where one would pass 1 MB unpacked, a `.csv` file holds the points, and
`shatter verify` proves them again and writes the certificate. Run the table's commands in this folder.
"""


@dataclass(frozen=True)
class Witness:
    """A file of `records`: a certificate, or the points alone."""

    path: Path
    family: Family
    points: Points

    @property
    def command(self) -> list[str]:
        """The arguments of `shatter` that prove the record from the `witnesses` folder."""
        file = f"records/{self.path.name}"
        if self.path.suffix != ".csv":
            return ["check", file]
        d, r, p = _sizes(self.family)
        sizes = f"--d {d} --r {r} --p {p}"
        option = "points" if self.points.kind == "dense" else self.points.kind
        out = f"{self.path.stem}.json.gz"
        return f"verify {self.family.name} {sizes} --{option} {file} --seed 0 --out {out}".split()


def _sizes(named: Family) -> tuple[int, int, int]:
    return named.shape[0], max(named.ranks, default=1), len(named.shape)


def _family(name: str, d: int, r: int, p: int) -> Family:
    return family(name, d=d, r=None if name == "rank-one" else r, p=p)


def _stem(named: Family) -> str:
    d, r, p = _sizes(named)
    if len(set(named.shape)) > 1:
        return f"{named.name}-{'x'.join(map(str, named.shape))}"
    return f"rank-one-{d}-{p}" if named.name == "rank-one" else f"{named.name}-{d}-{r}-{p}"


def _named(certificate: Certificate) -> Family:
    named = identify(certificate.network)
    if named is None or named.name not in GRID:
        raise shatter.InputError(f"a record must be for one of {', '.join(GRID)}")
    if named.name == "rank-one" and list(named.shape) != sorted(named.shape, reverse=True):
        raise shatter.InputError("a rank-one record must have its largest modes first")
    if named.name != "rank-one" and named != _family(named.name, *_sizes(named)):
        raise shatter.InputError(f"a record of {named.name} must have one d and one r")
    if certificate.verdict != "shattered" or certificate.points.has_thresholds:
        raise shatter.InputError("a record must shatter its points at zero thresholds")
    if not all(isinstance(number, int | np.integer) for number in certificate.points.rows.flat):
        raise shatter.InputError("a record's points must be integers")
    return named


def _read(path: Path) -> Witness:
    if path.suffix != ".csv":
        certificate = read_certificate(path)
        return Witness(path, _named(certificate), certificate.points)
    name, d, r, p, kind = re.findall(r"^(\D+)-(\d+)-(\d+)-(\d+)-k\d+\.(\w+)", path.name)[0]
    named = _family(name, int(d), int(r), int(p))
    return Witness(path, named, shatter.points(named.network, **{kind: path}))


def witnesses() -> list[Witness]:
    def place(each: Witness) -> tuple[object, ...]:
        named = each.family
        return FAMILIES.index(named.name), _sizes(named), named.shape, KINDS.index(each.points.kind)

    return sorted(map(_read, RECORDS.iterdir()), key=place)


def index_text(found: list[Witness]) -> str:
    entries = (
        {
            "file": each.path.name,
            "format": "cp" if each.family.name == "matrix" else each.family.name,
            "shape": each.family.shape,
            "rank": _sizes(each.family)[1],
            "inputs": each.points.kind,
            "rows": [list(map(int, row)) for row in each.points.rows],
        }
        for each in found
    )
    return "[\n" + ",\n".join(json.dumps(entry, separators=(",", ":")) for entry in entries) + "\n]\n"


def _start_of_row(named: Family) -> str:
    return f"| {named} | {thesis_bounds(named.network).lower or 'none'} | {dimension(named.network)} |"


def _thesis_rows() -> Iterator[str]:
    for name, grid in GRID.items():
        for named in (_family(name, *sizes) for sizes in grid):
            paths = sorted(THESIS.glob(f"{_stem(named)}.*"))
            links = (
                f"[{path.name.split('.')[1]}](thesis/{path.name}) {len(read_certificate(path).points)}"
                for path in paths
            )
            yield f"{_start_of_row(named)} {', '.join(links)} |"


def table_text(found: list[Witness]) -> str:
    lines = [
        _HEAD,
        "## Records\n",
        "| Network | Thesis | dim | Record | Inputs | Proof |",
        "|---|--:|--:|--:|---|---|",
    ]
    lines += [
        f"{_start_of_row(each.family)} {len(each.points)} | {each.points.kind} "
        f"| `shatter {' '.join(each.command)}` |"
        for each in found
    ]
    lines += [
        "\n## Constructions\n",
        "| Network | Thesis | dim | Certificates, and their entries |",
        "|---|--:|--:|---|",
    ]
    return "\n".join([*lines, *_thesis_rows()]) + "\n"


def _write_thesis() -> None:
    for name, grid in GRID.items():
        for named in (_family(name, *sizes) for sizes in grid):
            for witness in witnesses_of(named.network):
                with contextlib.suppress(ConditionFails):
                    path = THESIS / f"{_stem(named)}.{witness}.json.gz"
                    proved = shatter.check(construct(named.network, witness))
                    path.write_bytes(stored_bytes(proved.certificate, packed=True))


def _add(source: str) -> None:
    certificate = read_certificate(source)
    named, points = _named(certificate), certificate.points
    known = shatter.bounds(named.network).vc[points.kind].lower
    print(f"{source}: {len(points)} points, where {known} are known")
    if len(points) <= known:
        return
    name, text = f"{_stem(named)}-k{len(points)}.{points.kind}", encode_certificate(certificate)
    kept = len(text) <= MOST_BYTES
    if not kept and named.name == "rank-one":
        print("not filed: a rank-one record is kept as a certificate, and this one is too large")
        return
    if (shatter.check(certificate) if kept else shatter.verify(named.network, points)).verdict != "shattered":
        print("not filed: its certificate is too large to keep, and `shatter verify` does not rebuild it")
        return
    for old in RECORDS.glob(f"{_stem(named)}-k*.{points.kind}.*"):
        old.unlink()
    if kept:
        (RECORDS / f"{name}.json.gz").write_bytes(gzip.compress(text, mtime=0))
    else:
        np.savetxt(RECORDS / f"{name}.csv", points.rows, fmt="%d", delimiter=",")
    INDEX.write_text(index_text(witnesses()))
    records.cache_clear()


def _write_exhausted() -> None:
    """For each network of the job file, keep the ends of vc-indices that `bounds --exact` improves."""
    for network in (job.network for job in read_plan(EXACT_JOBS)):
        before, after = (shatter.bounds(network, exact=exact).derivation for exact in (False, True))
        old, new = (
            [each.best("vc-indices", side) for side in ("lower", "upper")] for each in (before, after)
        )
        print(f"{describe(network)}: {new[0].value} to {new[1].value}", flush=True)
        kept = [
            end for end, was in zip(new, old) if end.value != was.value or end in exhausted_steps(network)
        ]
        if kept:
            text = encode_derivation(Derivation.of(network, kept))
            exhausted_path(network).write_bytes(gzip.compress(text, mtime=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("certificates", nargs="*")
    parser.add_argument("--thesis", action="store_true")
    parser.add_argument("--exact", action="store_true")
    args = parser.parse_args()
    if args.thesis:
        _write_thesis()
    if args.exact:
        _write_exhausted()
    for source in args.certificates:
        _add(source)
    found = witnesses()
    INDEX.write_text(index_text(found))
    TABLE.write_text(table_text(found))
    shutil.rmtree(PROOFS, ignore_errors=True)
    shutil.copytree(RECORDS, PROOFS, ignore=shutil.ignore_patterns("*.csv"))


if __name__ == "__main__":
    main()
