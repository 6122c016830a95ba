"""Small networks with tied cores."""

from tests.support.certificates import OPEN, ball, box, document, identity, product, rank, under


def net(cores, output, sizes, blocks=None, constants=None):
    optional = {"blocks": blocks, "constants": constants}
    return {"cores": cores, "output": output, "sizes": sizes} | {k: v for k, v in optional.items() if v}


def claim(network, rows, leaf, signs="", kind="indices", **more):
    return document(network, kind, rows, under(signs, leaf), **more) | {"version": 2}


def square(pairs, point=0):
    return {"rule": "square", "point": point, "pairs": pairs}


def scaled(constant):
    """F = constant × θ."""
    return net([[0], []], [0], [1], constants=[[1, [constant]]])


def pins(network, rows, **more):
    return claim(network, rows, OPEN, pinned=[[row, 1] for row in range(len(rows))], **more)


OUTER = net([[0], [1]], [0, 1], [2, 2], [0, 0])  # a aᵀ
CUBE = net([[0], [1], [2]], [0, 1, 2], [2, 2, 2], [0, 0, 0])
SQUARED = net([[0], [0]], [0], [1], [0, 0])  # a²
GRAM = net([[0, 2], [1, 2]], [0, 1], [2, 2, 2], [0, 0])  # A Aᵀ
CHAIN = net([[0, 2], [2, 1]], [0, 1], [2, 2, 2], [0, 0])  # A A
BORN = net([[0, 2], [1, 2], [0, 3], [1, 3]], [0, 1], [2, 2, 2, 2], [0, 1, 0, 1])
WEIGHTED = net([[0, 2], [1, 2], [2]], [0, 1], [2, 2, 2], [0, 0, 1])
CURVED = net([[0, 1], [0, 1], [1]], [0], [1, 2], [0, 0, 1], [[1, [1, -1]]])  # a² − b²
REFUTED, SHATTERED = {"verdict": "refuted"}, {"verdict": "shattered"}
SYMMETRY = identity([[1, [0]], [1, [1]]])
PARTS = product([0, 1], [[[1, 1], [1, -1]], [[1, 1], [1, -1]]])


def weights(*values):
    return WEIGHTED | {"constants": [[1, list(values)]]}


PAIRS = {
    "a pin on a square": (pins(OUTER, [[0, 1]]), pins(OUTER, [[0, 0]])),
    "pins on equal entries": (pins(CUBE, [[0, 0, 1], [0, 1, 1]]), pins(CUBE, [[0, 0, 1], [0, 1, 0]])),
    "pins with equal parities": (pins(CUBE, [[0, 0, 0], [1, 1, 1]]), pins(CUBE, [[0, 0, 0], [0, 1, 1]])),
    "a pin by an axis that is a bond once": (pins(GRAM, [[0, 1]]), pins(CHAIN, [[0, 1]])),
    "a pin at even degree": (
        pins(CUBE, [[1, 2, 3, 4, 5, 6]], kind="factors"),
        pins(OUTER, [[1, 2, 3, 4]], kind="factors"),
    ),
    "a pin by a constant's axis": (
        pins(net([[0], [1]], [0, 1], [2, 2], constants=[[1, [1, 1]]]), [[0, 0], [1, 0]]),
        pins(net([[0], [1]], [0, 1], [2, 2], constants=[[1, [1, 1]]]), [[0, 0], [0, 1]]),
    ),
    "a pin on a Born machine": (pins(BORN | {"blocks": [0, 1, 0, 2]}, [[0, 1]]), pins(BORN, [[0, 1]])),
    "a product over a shared block": tuple(
        claim(OUTER | {"blocks": blocks}, [[0, 1], [1, 0]], PARTS, **SHATTERED) for blocks in ([0, 1], [0, 0])
    ),
    "orders over a shared block": tuple(
        claim(
            OUTER | {"blocks": blocks},
            [[1, 0, 1, 1], [1, 1, 1, 0]],
            {"rule": "orders", "degrees": [1, 1]},
            kind="factors",
            **SHATTERED,
        )
        for blocks in ([0, 1], [0, 0])
    ),
    # F = a₀a₁ ∓ a₁a₀, where each use alone has a derivative that is not zero.
    "a box that takes one use": tuple(
        claim(OUTER, [[0, 1, sign, 0]], box([1, 0], [0, 1]), kind="dense", **SHATTERED) for sign in (1, -1)
    ),
    "a rank that takes one use": tuple(
        claim(OUTER, [[0, 1, sign, 0]], rank([1, 0], [1]), kind="dense", **SHATTERED) for sign in (1, -1)
    ),
    "a ball that takes one use": tuple(
        claim(OUTER, [[0, 1, sign, 0]], ball([8, 0], {1: 1}), kind="dense", **SHATTERED) for sign in (1, -1)
    ),
    "a ball around a threshold that a square cannot reach": tuple(
        claim(SQUARED, [[0]], ball([141], {0: 3}, 100), thresholds=[t], **SHATTERED) for t in (2, -2)
    ),
    "a ball around the zero of a square": tuple(
        claim(network, [[0]], ball([0], {0: 1}), thresholds=[1], **SHATTERED)
        for network in (scaled(1), SQUARED)
    ),
    # The first value is at its threshold, and the second is at that or at 0.
    "a ball that mixes thresholds with zeros": tuple(
        claim(net([[0]], [0], [2]), [[0], [1]], ball([40, x], {0: 1, 1: 1}), thresholds=[40, 30], **SHATTERED)
        for x in (30, 0)
    ),
    "a ball that leaves out a constant": tuple(
        claim(scaled("1/3"), [[0]], ball([x], {0: 1}), thresholds=[10], **SHATTERED) for x in (30, 10)
    ),
    "a block listed for each use": tuple(claim(OUTER, [[0, 1]], box(x), "+") for x in ([1, 1], [1, 1, 1, 1])),
    "the degree counted in blocks": tuple(
        claim(SQUARED, [[0]], box([3], q=2), sign, thresholds=[3]) for sign in "-+"
    ),
    "the degree counting a constant": tuple(
        claim(scaled(1), [[0]], box([3], q=2), sign, thresholds=[1]) for sign in "+-"
    ),
    "a constant's denominator lost": tuple(
        claim(scaled("1/3"), [[0]], box([2]), sign, thresholds=[1]) for sign in "-+"
    ),
    "a constant's sign lost": tuple(claim(scaled(-1), [[0]], box([1]), sign) for sign in "-+"),
    # From (a, b) = (3, 2), b moves to 2 ± 1/8, or to 2 ± 10, where both values are negative.
    "a remainder in which a constant cancels": tuple(
        claim(CURVED, [[0]], box([24, 16], [0, -step], q=8), thresholds=["49/10"], **SHATTERED)
        for step in (1, 80)
    ),
    "a rank through a zero constant": tuple(
        claim(scaled(c), [[0]], rank([], [0]), **SHATTERED) for c in (1, 0)
    ),
    "a rank whose pairs a constant unbalances": tuple(
        claim(CURVED | {"constants": [[1, c]]}, [[0]], rank([1, 1], [0]), **SHATTERED)
        for c in ([1, -1], [1, 1])
    ),
    "a symmetry that is not there": tuple(
        claim(network, [[0, 1], [1, 0]], SYMMETRY, "+-", **REFUTED) for network in (GRAM, CHAIN)
    ),
    "a tie kept by merged cores": tuple(
        claim(GRAM, [[0, 1], [1, 0]], SYMMETRY | more, "+-", **REFUTED) for more in ({}, {"groups": [0, 1]})
    ),
    "an identity without the constant's denominator": tuple(
        claim(
            net([[0], [0], []], [0], [1], [0, 0, 1], [[1, ["1/4"]]]),
            [[0]],
            identity([[c, [0]]], [[[1, [0]]]]),
            "-",
            **REFUTED,
        )
        for c in (4, 1)
    ),
    "a square off the diagonal": tuple(
        claim(GRAM, [row], square([[0, 1]]), "-", **REFUTED) for row in ([1, 1], [0, 1])
    ),
    "a square of different blocks": tuple(
        claim(GRAM | {"blocks": b}, [[0, 0]], square([[0, 1]]), "-", **REFUTED) for b in ([0, 0], [0, 1])
    ),
    "a square with a positive sign": tuple(
        claim(GRAM, [[0, 0]], square([[0, 1]]), s, **REFUTED) for s in "-+"
    ),
    "a square at a free point": tuple(
        claim(GRAM, [[0, 0]], square([[0, 1]]), s, **REFUTED) for s in ("-", "")
    ),
    "a square below a threshold": tuple(
        claim(GRAM, [[0, 0]], square([[0, 1]]), "-", thresholds=[t], **REFUTED) for t in (-1, 1)
    ),
    "a square whose copies meet": tuple(
        claim(network, [[0, 0]], square([[0, 1]]), "-", **REFUTED) for network in (GRAM, CHAIN)
    ),
    "a square with crossed pairs": tuple(
        claim(BORN, [[0, 1]], square([[0, 2], x]), "-", **REFUTED) for x in ([1, 3], [3, 1])
    ),
    "a square with a core twice": tuple(
        claim(network, [[0]], square(pairs), "-", **REFUTED)
        for network, pairs in ((SQUARED, [[0, 1]]), (net([[0]], [0], [1]), [[0, 0]]))
    ),
    "a square with a free weight": tuple(
        claim(x, [[0, 0]], square([[0, 1]]), "-", **REFUTED) for x in (weights(1, 0), WEIGHTED)
    ),
    "a square with a negative weight": tuple(
        claim(weights(1, c), [[0, 0]], square([[0, 1]]), "-", **REFUTED) for c in (2, -2)
    ),
    "a square with two vectors": tuple(
        claim(GRAM, [[1, -2, 1, x]], square([[0, 1]]), "-", kind="factors", **REFUTED) for x in (-2, 2)
    ),
    "a square with a negative factor": tuple(
        claim(BORN, [[1, 2, 1, x]], square([[0, 2], [1, 3]]), "-", kind="factors", **REFUTED) for x in (2, -2)
    ),
    "a square with a negative dense entry": tuple(
        claim(BORN, [[1, 2, 1, x]], square([[0, 2], [1, 3]]), "-", kind="dense", **REFUTED) for x in (2, -2)
    ),
    "a square of two modes on a dense point": tuple(
        claim(network, [[0, 1, 0, 0]], square(pairs), "-", kind="dense", **REFUTED)
        for network, pairs in ((BORN, [[0, 2], [1, 3]]), (GRAM, [[0, 1]]))
    ),
    "a square of a mode and a bond": tuple(
        claim(net([[0], [1]], output, [2, 2], [0, 0]), [[0] * len(output)], square([[0, 1]]), "-", **REFUTED)
        for output in ([0, 1], [0])
    ),
    "blocks in version 1": tuple(claim(OUTER, [[0, 0]], OPEN) | {"version": n} for n in (2, 1)),
}
