"""The command: read each file, check it, and print what it proves."""

import argparse
import hashlib
import json
import math
import os
import string
import sys
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from shatter.referee.certificate import Certificate
from shatter.referee.derivation import Derivation
from shatter.referee.estimate import certificate_seconds, derivation_seconds
from shatter.referee.fields import Clock, Invalid, NotConfirmed, TooLarge, afford, need, parse
from shatter.referee.lemmas.networks import root_of, under_classes
from shatter.referee.lemmas.step import CAPACITIES, NATARAJAN, Step
from shatter.referee.lemmas.variants import holds_for_born
from shatter.referee.problem import Network, Problem

SECONDS = 300  # of processor time for one file, unless --no-limit is given
INPUTS = {"indices": "tensor entries", "factors": "product inputs", "dense": "dense inputs"}
MEASURES = {
    "vc": "VC-dimension",
    "pseudo": "pseudo-dimension",
    "natarajan": "Natarajan dimension",
    "dim": "dimension",
}
LEGEND = {
    "cores": "for each core, the index on each axis",
    "output": "the index on each axis of W",
    "sizes": "of index 0, 1, 2 and so on",
}
DETAILS = ("rules", "lemmas")  # the lines that only --explain prints


def figure(n: int) -> str:
    return f"{n:,}" if n.bit_length() < 10_000 else f"a number of {n.bit_length():,} bits"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def network_lines(network: Network) -> Iterator[tuple[str, str]]:
    """The whole structure, since a name for it would be one more thing to trust."""
    yield "network", f"{counted(len(network.cores), 'core')}, {figure(network.N)} parameters"
    if len(network.sizes) <= len(string.ascii_letters):
        *terms, output = (
            "".join(string.ascii_letters[n] for n in term) for term in (*network.cores, network.output)
        )
        yield "  equation", f"W = einsum('{','.join(terms)}->{output}', *cores), in letters chosen here"
        yield "  shapes of cores", ", ".join(str(tuple(network.block_shape[b])) for b in network.blocks)
    else:
        yield "  legend", "W is the product of the cores, summed over each index that is not in the output"
        for name, meaning in LEGEND.items():
            yield f"  {name}", f"{json.dumps(getattr(network, name), separators=(',', ':'))} ({meaning})"
    yield "  shape of W", str(tuple(network.shape))
    for block, cores in network.readers.items():
        which = f"{'cores' if len(cores) > 1 else 'core'} {', '.join(map(str, cores))} (the first is 0)"
        if block in network.constants:
            yield "  fixed", f"{which}, to the entries that the file gives"
        elif len(cores) > 1:
            yield "  equal", which


def function_lines(network: Network, as_born: bool) -> Iterator[tuple[str, str]]:
    """Which function the claims are about. `as_born` says whether they hold for a square's Born machine."""
    yield "function", "<W, X>, where W is the network's tensor"
    if root_of(network)[1] > 1:
        outcome = "the claims hold" if as_born else "NOTHING IS CLAIMED"
        yield "  Born machine", f"W squares each entry of a tensor psi; {outcome} for <psi, X>^2"


def matrix_rank(problem: Problem) -> int | None:
    """r, if the points are entries of W, and W ranges over all the matrices of rank at most r."""
    network = problem.network
    if problem.kind != "indices" or any(problem.thresholds) or not network.plain or len(network.cores) != 2:
        return None
    if sorted(network.holders[n] for n in network.output) != [[0], [1]]:
        return None
    return network.size(n for n in network.bonds if network.holders[n] == [0, 1])


def only_signs(certificate: Certificate) -> str | None:
    """The signs that the only evidence is about, with * for either, if it settles all such patterns alike."""
    k = certificate.problem.k
    leaves = [(leaf["rule"], fixed) for _, leaf, fixed in certificate.leaves() if leaf["rule"] != "open"]
    if len(leaves) != 1:
        return None
    rule, fixed = leaves[0]
    if not fixed or (rule in ("product", "orders") and len(fixed) < k):
        return None
    return "".join({1: "+", -1: "-", 0: "*"}[fixed.get(i, 0)] for i in range(k))


def as_differences(problem: Problem, i: int, sign: int) -> Iterator[tuple[object, int, int]]:
    """Each (X, y, z) such that point i, times the sign, is X (x) (e_y - e_z) on the last mode."""
    classes = problem.network.shape[-1]
    *others, (numerators, denominator) = problem.rows[i]
    slices = [tuple(sign * x for x in numerators[y::classes]) for y in range(classes)]
    used = [y for y in range(classes) if any(slices[y])]
    if len(used) == 2 and slices[used[0]] == tuple(-x for x in slices[used[1]]):
        for y, z in (used, used[::-1]):
            if problem.kind == "dense" or slices[y] == (denominator,):
                yield (*others, slices[y], denominator), y, z


def labelled_inputs(problem: Problem, signs: str) -> int:
    """How many inputs X there are, if these signs say just that each gets a class y with no tie, or else 0.

    The last mode then lists the classes, and the signed points come in runs X (x) (e_y - e_z), one for each
    other class z. With two classes every dense point could be read so, and none is.
    """
    run = problem.network.shape[-1] - 1
    if problem.kind == "indices" or any(problem.thresholds) or not under_classes(problem.network):
        return 0
    if "*" in signs or problem.k % run or (problem.kind == "dense" and run == 1):
        return 0
    for start in range(0, problem.k, run):
        beaten = defaultdict(set)
        for i in range(start, start + run):
            for x, y, z in as_differences(problem, i, 1 if signs[i] == "+" else -1):
                beaten[x, y].add(z)
        if run not in map(len, beaten.values()):
            return 0
    return problem.k // run


def class_lines(problem: Problem, verdict: str, signs: str) -> list[tuple[str, str]]:
    """What the claim says of classes, if the points are differences between them."""
    if not (n := labelled_inputs(problem, signs)):
        return []
    classes = problem.network.shape[-1]
    if verdict == "shattered":
        text = (
            f"the network fits all {classes}^{n} labellings of {counted(n, 'input')} with {classes} classes"
        )
    else:
        text = (
            f"there are {'no ' if verdict == 'refuted' else ''}cores with which these {counted(n, 'input')} "
            f"each get their label among {classes} classes"
        )
    return [("  classes", f"{text}, with no ties (W's last axis has the scores)")]


def claim_lines(certificate: Certificate, lower: int, upper: int) -> Iterator[tuple[str, str]]:
    problem = certificate.problem
    k = problem.k
    rank = matrix_rank(problem)
    signs = only_signs(certificate)
    if certificate.verdict == "shattered":
        yield "claim", f"shattered: all 2^{k} sign patterns are realised"
        # If the points X (x) (e_z - e_y) are shattered, X gets any class: that of its one + point, or else y.
        # Negating every point keeps a set shattered.
        yield from class_lines(problem, "shattered", "-" * k) or class_lines(problem, "shattered", "+" * k)
    elif signs and lower and "*" not in signs:
        yield "claim", "realised: some cores give the points these signs; a complete proof of the fit"
        yield from class_lines(problem, "realised", signs)
        yield "  signs", signs
        if rank is not None:
            yield "  sign rank", f"at most {figure(rank)}, for the matrix with these signs at these entries"
    elif signs and upper < 2**k:
        yield "claim", "refuted: no cores give the points these signs, so they are not shattered"
        yield from class_lines(problem, "refuted", signs)
        yield "  signs", f"{signs} (* is either sign)" if "*" in signs else signs
        if rank is not None:
            yield (
                "  sign rank",
                f"at least {figure(rank + 1)}, for any matrix with these signs at these entries",
            )
    else:
        counts = f"of 2^{k} sign patterns, {figure(lower)} are realised and {figure(2**k - upper)} are not"
        yield "claim", f"{certificate.verdict}: {counts}"
        yield "  left open", figure(upper - lower)


def certificate_lines(certificate: Certificate, lower: int, upper: int) -> Iterator[tuple[str, str]]:
    problem = certificate.problem
    yield from network_lines(problem.network)
    yield from function_lines(problem.network, problem.kind == "indices")
    thresholds = "some" if any(problem.thresholds) else "no"
    yield "points", f"{problem.k:,} {INPUTS[problem.kind]}, with {thresholds} thresholds"
    yield from claim_lines(certificate, lower, upper)
    counts = Counter(leaf["rule"] for _, leaf, _ in certificate.leaves() if leaf["rule"] != "open")
    yield "evidence", f"{counted(counts.total(), 'piece')}, all checked here"
    yield from assumed_lines(counts, "rules", "certificate.md")


def assumed_lines(counts: Counter[str], kind: str, page: str) -> Iterator[tuple[str, str]]:
    """What no program checks: that the rules or lemmas are true. Then how often each was used."""
    yield "assumed", f"the {kind} that it applies, which are proved in shatter's docs/reference/{page}"
    yield kind, ", ".join(f"{n:,} {name}" for name, n in counts.items()) or "none"


def bound_lines(steps: list[Step], quantities: Sequence[str]) -> Iterator[tuple[str, str]]:
    for quantity in quantities:
        lower, upper = ([step.value for step in steps if step.gives(quantity, side)] for side in (">=", "<="))
        sides = [f"at least {figure(max(lower))}"] if lower else []
        if sides := sides + ([f"at most {figure(min(upper))}"] if upper else []):
            measure, _, kind = quantity.partition("-")
            where = f"on {INPUTS[kind]}" if kind else "of the set of tensors"
            yield MEASURES[measure], ", ".join([*sides, where])


def derivation_lines(derivation: Derivation) -> Iterator[tuple[str, str]]:
    network = derivation.networks[0]
    own = [step for step in derivation.steps if step.network == network]
    yield from network_lines(network)
    yield from function_lines(network, all(map(holds_for_born, derivation.steps)))
    yield from bound_lines(own, (*CAPACITIES, "dim"))
    for step in own:
        if step.quantity == "log2-patterns":
            points = figure(step.given["points"])
            yield "sign patterns", f"at most 2^{figure(step.value)}, on any {points} points"
    for n, form in enumerate(derivation.networks):
        steps = [step for step in derivation.steps if step.network is form and step.quantity in NATARAJAN]
        if steps and (inner := under_classes(form)) and inner == network:
            yield f"network {n}", f"the same, with {form.shape[-1]:,} classes on the cores {form.holders[-1]}"
            yield from bound_lines(steps, NATARAJAN)
    counts = Counter(step.given["lemma"] for step in derivation.steps)
    yield "evidence", f"{counted(counts.total(), 'step')}, whose conditions are all checked here"
    yield from assumed_lines(counts, "lemmas", "lemmas.md")


def announce(seconds: Fraction) -> None:
    afford(seconds)
    if seconds > 20:
        print(
            f"The next file will take about {min(round(seconds), 10**99):,} s.", file=sys.stderr, flush=True
        )


def claims_of(data: bytes) -> list[tuple[str, str]]:
    """What the file proves, as labelled lines. Raises Invalid or TooLarge otherwise."""
    document = parse(data)
    need(type(document) is dict, "it is neither a certificate nor a derivation")
    if document.get("format") == "shatter-derivation":
        derivation = Derivation(document)
        announce(derivation_seconds(derivation))
        derivation.check()
        return list(derivation_lines(derivation))
    need(document.get("format") == "shatter-certificate", "it is neither a certificate nor a derivation")
    certificate = Certificate(document)
    announce(certificate_seconds(certificate))
    return list(certificate_lines(certificate, *certificate.check()))


def say(line: str) -> None:
    """File names and keys come from strangers, so all but printable ASCII is escaped."""
    print("".join(c if " " <= c <= "~" else ascii(c)[1:-1] for c in line), flush=True)


def check_file(name: str, seconds: float, explain: bool = False) -> int:
    """Print the outcome, and return the exit status."""
    try:
        data = Path(name).read_bytes()
    except (OSError, MemoryError) as error:
        say(f"{name}: NOT CHECKED: cannot read it ({getattr(error, 'strerror', 'out of memory')})")
        return 2
    try:
        Clock.deadline = time.process_time() + seconds
        lines = claims_of(data)
    except Invalid as error:
        say(f"{name}: REJECTED: {error}")
        return 1
    except TooLarge as error:
        say(f"{name}: NOT CHECKED: too large for {seconds} s ({error}). Add --no-limit to go on.")
        return 2
    except NotConfirmed as error:
        say(f"{name}: NOT CHECKED: {error}")
        return 2
    except (MemoryError, OverflowError):
        say(f"{name}: NOT CHECKED: too large for this computer's memory")
        return 2
    finally:
        Clock.deadline = math.inf
    say(f"{name}: valid")
    for label, text in [("sha256", hashlib.sha256(data).hexdigest()), *lines]:
        if explain or label not in DETAILS:
            say(f"  {label:<19} {text}")
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description="Check shatter's certificates and derivations, and print what each proves.",
        epilog="Exit status: 0 if each file proves the claim printed for it, be that shattered, realised, "
        "refuted or undecided; 1 if one does not; else 2 for bad usage or an unchecked file.",
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="JSON, plain or gzipped")
    parser.add_argument(
        "--no-limit", action="store_true", help=f"go on even if a file needs over {SECONDS} s"
    )
    parser.add_argument("--explain", action="store_true", help="also list the rules or lemmas that were used")
    options = parser.parse_args(arguments)
    seconds = math.inf if options.no_limit else SECONDS
    statuses = [check_file(name, seconds, options.explain) for name in options.files]
    return 1 if 1 in statuses else max(statuses)


def exit_status() -> int:
    """As `main`. Python would exit with 1 after any error, and that means a false claim."""
    try:
        return main()
    except OSError as error:  # from printing, since `check_file` deals with reading
        for stream in (1, 2):  # Python flushes them again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        return 141 if isinstance(error, BrokenPipeError) else 2
    except Exception:
        traceback.print_exc()
        return 70


if __name__ == "__main__":
    sys.exit(exit_status())
