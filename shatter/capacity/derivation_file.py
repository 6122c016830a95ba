"""The file that `bounds --out` writes, which holds the certificate of every record that it rests on."""

import os
from dataclasses import replace
from functools import cache

from shatter.capacity.stored_records import Record
from shatter.certificates.derivation_encoding import encode_derivation
from shatter.certificates.encoding import stored_text
from shatter.checker.lemmas.derivation import Derivation, check_derivation, derivation_of
from shatter.checker.lemmas.foundations import PointSet
from shatter.checker.lemmas.step import CAPACITIES, DIM, NATARAJAN, Step
from shatter.checker.reading import DERIVATION_FORMAT, document_of
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.networks.notation import classes_in_words, title
from shatter.runtime.atomic import PathLike
from shatter.runtime.guard import Output


def unshipped(step: Step) -> list[Record]:
    """The records under this step whose certificates are too large to keep."""
    below = (each.lemma for each in Derivation.of(step.network, [step]).steps)
    return [lemma for lemma in below if isinstance(lemma, Record) and not lemma.is_shipped]


def with_certificates(derivation: Derivation) -> Derivation:
    """The same steps, with each record replaced by its certificate."""

    @cache
    def whole(step: Step) -> Step:
        lemma = PointSet(step.lemma.certificate()) if isinstance(step.lemma, Record) else step.lemma
        return replace(step, lemma=lemma, premises=tuple(map(whole, step.premises)))

    return replace(derivation, steps=tuple(map(whole, derivation.steps)))


def _includes(a: Derivation, b: Derivation) -> bool:
    """Whether `a` has every bound of `b`, or a better one."""
    for quantity in (*CAPACITIES, *NATARAJAN, DIM):
        for side, sign in (("lower", 1), ("upper", -1)):
            ours = a.best(quantity, side)
            theirs = b.best(quantity, side)
            if theirs and not (ours and sign * ours.value >= sign * theirs.value):
                return False
    return True


def _names_as_many(a: Derivation, b: Derivation) -> bool:
    return a.steps[-1].value >= b.steps[-1].value


def _passes(old: Derivation) -> bool:
    check_derivation(old)
    return True


def derivation_file(
    path: PathLike, network: Network, inputs: str | None, classifier: Network | None, force: bool
) -> Output[Derivation]:
    """The file for the bounds on `network`, or with `inputs` for its largest named set of that kind."""

    def encode(new: Derivation) -> bytes:
        return stored_text(encode_derivation(new), os.fspath(path).endswith(".gz"))

    def read(data: bytes) -> Derivation:
        try:
            document = document_of(data)
            if type(document) is not dict or document.get("format") != DERIVATION_FORMAT:
                raise InputError
            old = derivation_of(document)
        except InputError:
            raise InputError("it is not a derivation that can be read") from None
        if old.network != network:
            raise InputError(f"it is for {title(old.network)}")
        if (old.steps[-1].quantity.removeprefix("vc-") if old.names_points else None) != inputs:
            raise InputError(
                "it names another kind of points" if old.names_points else "it holds all the bounds"
            )
        if old.classifier not in (None, classifier):
            raise InputError(f"it has bounds for {classes_in_words(old.classifier)}")
        return old

    return Output(path, encode, read, _names_as_many if inputs else _includes, check=_passes, force=force)
