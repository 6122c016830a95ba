"""The command: read each file, check it, and print what it proves."""

import argparse
import hashlib
import json
import math
import os
import sys
import time
import traceback
from collections import Counter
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
from shatter.referee.problem import Network

SECONDS = 300  # of processor time for one file, unless --no-limit is given


def figure(n: int) -> str:
    return f"{n:,}" if n.bit_length() < 10_000 else f"a number of {n.bit_length():,} bits"


def network_lines(network: Network, title: str = "network") -> Iterator[tuple[str, str]]:
    """The whole structure, since a name for it would be one more thing to trust."""
    yield title, f"{len(network.cores):,} cores, {figure(network.N)} parameters"
    for name in ("cores", "output", "sizes", *(() if network.plain else ("blocks",))):
        yield f"  {name}", json.dumps(getattr(network, name), separators=(",", ":"))
    if network.constants:
        yield "  constant", f"blocks {list(network.constants)}, with the entries that the file gives"


def function_lines(network: Network, as_born: bool) -> Iterator[tuple[str, str]]:
    """Which function the claims are about. `as_born` says whether they hold for a square's Born machine."""
    yield "function", "<W, X>, where W is the network's tensor"
    if root_of(network)[1] > 1:
        outcome = "the claims hold" if as_born else "NOTHING IS CLAIMED"
        yield "  Born machine", f"W squares each entry of a tensor psi; {outcome} for <psi, X>^2"


def certificate_lines(certificate: Certificate, lower: int, upper: int) -> Iterator[tuple[str, str]]:
    problem, k = certificate.problem, certificate.problem.k
    yield from network_lines(problem.network)
    yield from function_lines(problem.network, problem.kind == "indices")
    yield (
        "points",
        f"{k:,} of kind {problem.kind}, with {'some' if any(problem.thresholds) else 'no'} thresholds",
    )
    if certificate.verdict == "shattered":
        yield "claim", f"shattered: all 2^{k} sign patterns are realised"
    else:
        least, missed = figure(lower), figure(2**k - upper)
        yield (
            "claim",
            f"{certificate.verdict}: of 2^{k} sign patterns, {least} are realised and {missed} are not",
        )
        yield "  left open", figure(upper - lower)
    leaves = [(leaf["rule"], fixed) for _, leaf, fixed in certificate.leaves() if leaf["rule"] != "open"]
    if len(leaves) == 1 and leaves[0][1] and leaves[0][0] not in ("product", "orders"):
        signs = "".join({1: "+", -1: "-", 0: "*"}[leaves[0][1].get(i, 0)] for i in range(k))
        if certificate.verdict != "shattered":
            yield "  ruled out" if upper < 2**k else "  realised", signs
    counts = Counter(rule for rule, _ in leaves)
    yield "leaves", ", ".join(f"{n:,} {rule}" for rule, n in counts.items()) or "all open"


def bound_lines(steps: list[Step], quantities: Sequence[str]) -> Iterator[tuple[str, str]]:
    for quantity in quantities:
        lower, upper = ([step.value for step in steps if step.gives(quantity, side)] for side in (">=", "<="))
        sides = [f"at least {figure(max(lower))}"] if lower else []
        if sides := sides + ([f"at most {figure(min(upper))}"] if upper else []):
            yield quantity, ", ".join(sides)


def derivation_lines(derivation: Derivation) -> Iterator[tuple[str, str]]:
    network = derivation.networks[0]
    own = [step for step in derivation.steps if step.network == network]
    yield from network_lines(network)
    yield from function_lines(network, all(map(holds_for_born, derivation.steps)))
    yield from bound_lines(own, (*CAPACITIES, "dim"))
    for step in own:
        if step.quantity == "log2-patterns":
            yield step.quantity, f"at most {figure(step.value)}, on any {figure(step.given['points'])} points"
    for n, form in enumerate(derivation.networks):
        steps = [step for step in derivation.steps if step.network is form and step.quantity in NATARAJAN]
        if steps and (inner := under_classes(form)) and inner == network:
            yield f"network {n}", f"the same, with {form.shape[-1]:,} classes on the cores {form.holders[-1]}"
            yield from bound_lines(steps, NATARAJAN)
    counts = Counter(step.given["lemma"] for step in derivation.steps)
    yield "steps", ", ".join(f"{n:,} {lemma}" for lemma, n in counts.items())
    yield "assumed", "no record: only the lemmas above"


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


def check_file(name: str, seconds: float) -> int:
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
        say(f"  {label:<18} {text}")
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description="Check shatter's certificates and derivations, and print what each proves.",
        epilog="Exit status: 0 if all are valid; 1 if one is not; else 2 for bad usage or an unchecked file.",
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="JSON, plain or gzipped")
    parser.add_argument(
        "--no-limit", action="store_true", help=f"go on even if a file needs over {SECONDS} s"
    )
    options = parser.parse_args(arguments)
    statuses = [check_file(name, math.inf if options.no_limit else SECONDS) for name in options.files]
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
