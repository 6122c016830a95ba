"""A derivation as JSON text, with one network or step per line. `checker/lemmas/derivation.py` reads it."""

from shatter.certificates.encoding import dump, encode_certificate, plain_network
from shatter.checker.certificate import Certificate
from shatter.checker.lemmas.derivation import DERIVATION_VERSION, RELATIONS, Derivation
from shatter.checker.lemmas.table import lemma_name
from shatter.checker.reading import DERIVATION_FORMAT


def _value(value: object) -> str:
    return (
        encode_certificate(value).decode().replace("\n", "")
        if isinstance(value, Certificate)
        else dump(value)
    )


def encode_derivation(derivation: Derivation) -> bytes:
    """The file's bytes. Each network is listed once, and steps name it and their premises by number."""
    networks, numbers, lines = (
        {derivation.network: 0},
        {step: n for n, step in enumerate(derivation.steps)},
        [],
    )
    for step in derivation.steps:
        fields = {
            "network": networks.setdefault(step.network, len(networks)),
            "quantity": step.quantity,
            "relation": RELATIONS[step.lemma.side],
            "value": step.value,
            "lemma": lemma_name(step.lemma),
            "cites": [numbers[premise] for premise in step.premises],
        } | {key: getattr(step.lemma, key) for key in step.lemma.keys}
        lines.append("{" + ",".join(f'"{key}":{_value(value)}' for key, value in fields.items()) + "}")
    head = dump(
        {"format": DERIVATION_FORMAT, "version": DERIVATION_VERSION, "names_points": derivation.names_points}
    )
    listed, steps = ",\n".join(dump(plain_network(network)) for network in networks), ",\n".join(lines)
    return f'{head[:-1]},\n"networks":[\n{listed}\n],\n"steps":[\n{steps}\n]}}\n'.encode()
