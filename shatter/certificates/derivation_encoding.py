"""A derivation as JSON text, with one network or step per line. `checker/lemmas/derivation.py` reads it."""

from shatter.certificates.encoding import dump, encode_certificate, plain_network
from shatter.checker.certificate import Certificate
from shatter.checker.lemmas.derivation import RELATIONS, Derivation
from shatter.checker.lemmas.table import lemma_name
from shatter.checker.reading import DERIVATION_FORMAT


def _value(value: object) -> str:
    if isinstance(value, Certificate):
        return encode_certificate(value).decode().replace("\n", "")
    if isinstance(value, tuple) and value and isinstance(value[0], Certificate):
        return f"[{','.join(map(_value, value))}]"
    return dump(value)


def encode_derivation(derivation: Derivation) -> bytes:
    """The file's bytes. Each network is listed once, and steps name it and their premises by number."""
    networks = {derivation.network: 0}
    numbers = {step: n for n, step in enumerate(derivation.steps)}
    lines = []
    for step in derivation.steps:
        lemma = step.lemma
        keys = [*lemma.keys, *(key for key in lemma.optional_keys if getattr(lemma, key) is not None)]
        fields = {
            "network": networks.setdefault(step.network, len(networks)),
            "quantity": step.quantity,
            "relation": RELATIONS[lemma.side],
            "value": step.value,
            "lemma": lemma_name(lemma),
            "cites": [numbers[premise] for premise in step.premises],
        } | {key: getattr(lemma, key) for key in keys}
        lines.append("{" + ",".join(f'"{key}":{_value(value)}' for key, value in fields.items()) + "}")
    head = {
        "format": DERIVATION_FORMAT,
        "version": derivation.version,
        "names_points": derivation.names_points,
    }
    listed = ",\n".join(dump(plain_network(network)) for network in networks)
    steps = ",\n".join(lines)
    return f'{dump(head)[:-1]},\n"networks":[\n{listed}\n],\n"steps":[\n{steps}\n]}}\n'.encode()
