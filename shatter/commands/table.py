"""The table of commands: the options of `runtime/options.py` that each takes, and the function that runs it.

It imports none of those functions, so that `--help` is quick and a command loads only what it needs.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from shatter.runtime import kinds
from shatter.runtime.kinds import FLAG, INPUT, SIZE, SIZES, choice
from shatter.runtime.options import OPTIONS, Option

Values = Mapping[str, Any]
"""The options that were given, by name."""

_NONE: Mapping[str, Any] = MappingProxyType({})

SIZE_OPTIONS = ("d", "r", "p", "shape", "grid", "sizes", "shapes")
NETWORK_KEYWORDS = (*SIZE_OPTIONS, "tie", "fix", "nonnegative")
NETWORK = ("network", *NETWORK_KEYWORDS)
SOURCES = ("indices", "factors", "points", "data")
CELLS = ("columns", "label_column", "header", "skip_rows")
POINTS = (*SOURCES, "features", "range", "thresholds", "threshold", "one_based", "ids", *CELLS)
LABELS = ("labels", "positive")
CLASSES = ("classes", "label_core")
SHOWN_PARTS = ("points", "thresholds", "cores", "pattern", "explain", "labels")

_HALFSPACES = ("network", "points", "data", "thresholds", *CELLS, "affine")
_BOND_FREE = ("network", "tie", "nonnegative")
_SIZES_OF_MODES = ("d", "p", "shape", "grid")
_BROKEN_TRAIN = ("construction", "d", "r", "p", "as_printed")
_BOUNDS = ("inputs", "samples", "delta", *CLASSES, "exact", "explain")
_EFFORT = ("seed", "jobs", "budget", "timeout")
_CHECKING = ("timeout", "memory", "json")
_OUT = ("out", "force", "json")
_ARRAYS = ("save_cores", "dtype")
_PLOT = ("plot", "force", "json")


class Form(NamedTuple):
    """One way to use a command. `function` is "module:name" within the package, and takes a `Request`.

    It applies if the options in `when` have those values, where True stands for any value. `kind` is its
    name in a batch, and part of a job's ID. Options that it `ignores` are accepted, but cannot matter.
    Lines on what was read go among the `results`, or there as `comments`, or always to `stderr`.
    """

    function: str
    options: tuple[str, ...]
    kind: str = ""
    when: Values = _NONE
    ignores: tuple[str, ...] = ()
    needs_points: bool = False
    notes: Literal["results", "comments", "stderr"] = "results"


class Command(NamedTuple):
    """The first of the `forms` that applies is run. `own` has the options that are not as in the table,
    and `refuses` says why it lacks some that a user may expect."""

    summary: str
    examples: tuple[str, ...]
    forms: tuple[Form, ...] = ()
    own: Mapping[str, Option] = _NONE
    required: tuple[str, ...] = ()
    subcommands: Mapping[str, "Command"] = _NONE
    refuses: Mapping[str, str] = _NONE

    def option(self, name: str) -> Option:
        return self.own.get(name) or OPTIONS[name]

    @property
    def options(self) -> list[str]:
        """Those of all its forms, in the table's order."""
        taken = {name for form in self.forms for name in (*form.options, *form.ignores)}
        return [
            name for name in (*(name for name in self.own if name not in OPTIONS), *OPTIONS) if name in taken
        ]

    def without_false_flags(self, values: Values) -> Values:
        def counts(option: Option, value: Any) -> bool:
            return option.kind is not FLAG or option.negatable or bool(value)

        return {name: value for name, value in values.items() if counts(self.option(name), value)}

    def form_for(self, values: Values) -> Form:
        def holds(name: str, wanted: Any) -> bool:
            return name in values if wanted is True else values.get(name) == wanted

        return next(form for form in self.forms if all(holds(*pair) for pair in form.when.items()))


def _meaning(name: str, help: str, metavar: str | None = None) -> dict[str, Option]:
    """An option of the table, with the help that it has in one command."""
    return {name: OPTIONS[name]._replace(help=help, metavar=metavar or OPTIONS[name].metavar)}


def _experiment(name: str, summary: str, example: str, settings: dict[str, Option]) -> dict[str, Command]:
    form = Form("commands.experiment:run", (*settings, *_PLOT, "seed", "jobs", "timeout"))
    return {name: Command(summary, (example,), (form,), settings)}


_FAMILIES = (
    "matrix, cp, tucker, tt or mps (tensor train), tr (ring), ht (hierarchical Tucker), cac (deep "
    "convolutional circuit), peps, umps (uniform MPS), symmetric-cp, born, mpo, mera, block-term"
)
_SAVED_TYPE = "the type of --save-cores: float64 (default), float32 or float16"
_ANY_NETWORK = _meaning("network", f"rank-one, {_FAMILIES}, or einsum")
_OR_HALFSPACES = _meaning("network", f"rank-one, {_FAMILIES}, or einsum; or halfspaces, with --points")

_POSTER = {
    "shape": Option(SIZES, "the shape of one sample (default 15,30,20)"),
    "samples": Option(SIZE, "the number of samples n (default 200)"),
    "norms": Option(kinds.NUMBERS, "the norm of the signal, or a list (default 3)"),
    "runs": Option(SIZE, "runs for each norm (default 100)"),
    "restarts": Option(
        kinds.integer(0), "further starts for a rank-one fit that ends under the noise edge (default 8)"
    ),
}
_GENERALISATION = {
    "ranks": Option(SIZES, "the ranks of the fitted trains (default 2,4,6,8)"),
    "samples": Option(SIZES, "the sizes of the training set (default 500,1000,2000,4000)"),
    "shape": Option(SIZES, "the shape of one sample (default 4,4,4,4)"),
    "target_rank": Option(SIZE, "the rank of the train that gives the labels (default 8)"),
    "test_samples": Option(SIZE, "the size of the test set (default 4000)"),
    "epochs": Option(SIZE, "passes over the training set (default 100)"),
    "batch_size": Option(SIZE, "samples in each step (default 20)"),
    "learning_rate": Option(kinds.NUMBER, "the step of SGD (default 0.01)"),
    "delta": Option(kinds.CHANCE, "the chance that the bound may fail (default 0.05)"),
    "runs": Option(SIZE, "runs for each rank and size (default 20)"),
}

COMMANDS = {
    "verify": Command(
        "decide whether a network shatters a set of points, with a proof either way",
        ("tt --d 3 --r 3 --p 6 --out proof.json", "cp --shape 3,4,5 --r 2 --factors points.csv"),
        (
            Form(
                "commands.verify:run",
                (*NETWORK, *POINTS, *CLASSES, "witness", "cores", "method", *_EFFORT, *_OUT, "resume"),
                kind="verify",
            ),
        ),
        own=_ANY_NETWORK
        | _meaning("witness", OPTIONS["witness"].help + " (default: every one that applies)")
        | _meaning("classes", "ask for every labelling with C classes; this can prove, but never refutes")
        | _meaning("out", "a JSON file for the largest proof, or a folder/ for every one", "PATH"),
    ),
    "realise": Command(
        "find cores that give one sign pattern, or prove that none do",
        (
            "rank-one --d 2 --p 3 --witness star --pattern=+-+",
            "tt --r 4 --data digits.csv --features trig --label-column digit --positive 0,2,4,6,8",
            "halfspaces --points wine.csv --labels classes.csv --positive 1 --affine",
        ),
        (
            Form(
                "commands.realise_halfspaces:run",
                (*_HALFSPACES, "pattern", *LABELS, "save_cores", "timeout", *_OUT),
                kind="separate",
                when={"network": "halfspaces"},
                ignores=("seed", "jobs"),
                needs_points=True,
                notes="comments",
            ),
            Form(
                "commands.realise:run",
                (
                    *NETWORK,
                    *POINTS,
                    "witness",
                    "pattern",
                    *LABELS,
                    "cores",
                    *CLASSES,
                    "margin",
                    *_ARRAYS,
                    *_EFFORT,
                    *_OUT,
                ),
                kind="realise",
                notes="comments",  # The output is a file of cores that `verify --cores` reads.
            ),
        ),
        own=_OR_HALFSPACES
        | _meaning("classes", "the labels have up to C classes")
        | _meaning("witness", OPTIONS["witness"].help + " (default: tangent)")
        | _meaning("cores", "your own model: certify it, or name its wrong rows and start from it"),
    ),
    "count": Command(
        "count the sign patterns of a network, or of half-spaces",
        (
            "matrix --shape 4,3 --r 2",
            "tt --r 2 --data iris.csv --label-column species --sample 200 --plot share.png",
            "halfspaces --points points.csv --affine",
            "halfspaces --points normals.csv --thresholds offsets.csv --polynomial",
        ),
        (
            Form(
                "commands.count_halfspaces:run_list",
                (*_HALFSPACES, "list", "jobs", "timeout", *_PLOT),
                when={"network": "halfspaces", "list": True},
                ignores=("seed",),
                needs_points=True,
                notes="stderr",
            ),
            Form(
                "commands.count_halfspaces:run",
                (*_HALFSPACES, "polynomial", "jobs", "timeout", *_OUT, "resume", "plot"),
                kind="halfspaces",
                when={"network": "halfspaces"},
                ignores=("seed",),
                needs_points=True,
            ),
            Form(
                "commands.count_sample:run",
                (*NETWORK, *POINTS, "sample", "confidence", "margin", *_EFFORT, *_PLOT),
                kind="sample",
                when={"sample": True},
            ),
            Form(
                "commands.count:run",
                (*NETWORK, *POINTS, *_EFFORT, *_OUT, "resume", "plot"),
                kind="count",
            ),
        ),
        own=_OR_HALFSPACES | _meaning("out", "write a network's certificate, or a checkpoint for halfspaces"),
    ),
    "rank": Command(
        "find the smallest bond that shatters points or fits labels, or a matrix's sign rank",
        ("matrix --signs signs.csv --out proofs/", "tt --data digits.csv --label-column digit --positive 3"),
        (
            Form(
                "commands.rank:run_on_signs",
                (*_BOND_FREE, "signs", "positive", "header", "skip_rows", *_ARRAYS, *_EFFORT, *_OUT),
                kind="rank",
                when={"signs": True},
            ),
            Form(
                "commands.rank:run",
                (*_BOND_FREE, *_SIZES_OF_MODES, *POINTS, *LABELS, *CLASSES, *_ARRAYS, *_EFFORT, *_OUT),
                kind="rank",
                needs_points=True,
            ),
        ),
        own=_meaning("network", _FAMILIES)
        | _meaning("classes", "the labels have up to C classes; with no labels, fit every such labelling")
        | _meaning(
            "out", "a folder for both JSON proofs, or X.json for X.lower.json and X.upper.json", "PATH"
        )
        | _meaning("dtype", _SAVED_TYPE),
        refuses={"r": "it looks for the bond", "fix": "a core's shape changes with the bond"},
    ),
    "position": Command(
        "test exactly whether points are in general position",
        (
            "--points points.csv --affine",
            "moment-curve --d 3 --r 4 --p 6",
            "rotation --d 2 --p 4 --as-printed",
        ),
        (
            Form(
                "commands.position:run",
                ("points", "data", *CELLS, "affine", *_BROKEN_TRAIN, "jobs", "timeout", "json"),
            ),
        ),
        own={
            "construction": Option(
                choice("moment-curve", "rotation"),
                "in place of points, those that a tensor train gives without its first core: "
                "Proposition D.2.2 or Theorem 22 of Khavari (2022)",
                "{moment-curve,rotation}",
                positional=True,
                optional=True,
            ),
            "r": Option(SIZE, "the rank, for moment-curve"),
        }
        | _meaning("p", "the number of modes, the missing first one included")
        | _meaning("points", "text with one point per row, or .npy")
        | _meaning("data", "the same as --points")
        | _meaning("affine", "test affine rather than linear independence"),
    ),
    "bounds": Command(
        "give the best known bounds on a network's VC- and pseudo-dimension",
        (
            "tt --d 3 --r 3 --p 6 --samples 100000",
            "tt --d 2 --r 10 --p 196 --out bounds.json --explain",
            "tt --d 2 --r 4 --p 64 --inputs factors --out set.json",
            "rank-one --d 2 --p 16 --plot bounds.png --vary p",
            "tt --d 2 --r 10 --p 196 --classes 10",
            "matrix --shape 5,4 --r 2 --exact",
        ),
        (
            Form(
                "commands.bounds:run",
                (*NETWORK, *_BOUNDS, "budget", "timeout", *_OUT, "latex", "plot", "vary", "values"),
                kind="bounds",
            ),
        ),
        own=_ANY_NETWORK
        | _meaning(
            "inputs", "find the largest shattered set of this kind that can be listed; --out then gets it"
        )
        | _meaning("out", "write the proof of each bound, as a JSON derivation for check")
        | _meaning("latex", "print the table, and any proof, for a paper"),
    ),
    "grow": Command(
        "search for larger shattered sets",
        (
            "rank-one --d 2 --p 5 --inputs factors --timeout 10",
            "tt --d 3 --r 2 --p 5 --inputs dense --out best.json.gz",
        ),
        (Form("commands.grow:run", (*NETWORK, "inputs", *_EFFORT, *_OUT), kind="grow"),),
        own=_ANY_NETWORK
        | _meaning(
            "out",
            "keeps the best certificate; one that is there is the start (default: a name from the network)",
        ),
        required=("inputs",),
    ),
    "check": Command(
        "re-check saved proofs in exact arithmetic",
        ("proof.json --expect shattered",),
        (Form("commands.check:run", ("files", "expect", *_CHECKING)),),
        own={
            "files": Option(
                kinds.INPUTS, "certificates or derivations, plain or gzipped", "FILE", positional=True
            )
        },
    ),
    "checker": Command(
        "print a second checker, as one file that needs only Python, for a referee",
        ("> check.py",),
        (Form("commands.checker:run", ()),),
    ),
    "show": Command(
        "print a certificate's claim, points or cores",
        ("proof.json --points > points.csv", "proof.json --pattern=+-+", "fit.json --save-cores cores.npz"),
        (
            Form(
                "commands.show:run",
                ("file", *SHOWN_PARTS, "positive", "label_column", "header", *_ARRAYS, "force", *_CHECKING),
                notes="comments",
            ),
        ),
        own={
            "file": Option(
                INPUT, "a certificate or a derivation, which is checked first", "FILE", positional=True
            ),
            "points": Option(FLAG, "the points, as --indices, --factors or --points reads"),
            "thresholds": Option(FLAG, "the thresholds, as --thresholds reads"),
            "cores": Option(FLAG, "the cores that the proof starts from, as --cores reads"),
        }
        | _meaning("pattern", "cores that give these signs; write --pattern=-+- with the =")
        | _meaning("dtype", _SAVED_TYPE)
        | _meaning("explain", "a derivation's proof, step by step")
        | _meaning("label_column", "the column of --labels, by name or number"),
    ),
    "batch": Command(
        "run a file of jobs, on this machine or a cluster",
        (
            "jobs.toml --dry-run",
            "jobs.toml --plot networks.png --latex > table.tex",
            "jobs.toml --scheduler tcp://head-node:8786",
        ),
        (
            Form(
                "batches.batch:run",
                ("path", "backend", "scheduler", "dry_run", "jobs", *_OUT, "latex", "plot"),
                notes="stderr",
            ),
        ),
        own={
            "path": Option(
                INPUT, "[[job]] tables, each with a command and its options", "FILE.toml", positional=True
            )
        }
        | _meaning("out", "where results go (default: FILE.results)", "FOLDER")
        | _meaning("plot", "draw the results against the number of parameters (.png, .pdf or .svg)"),
    ),
    "experiment": Command(
        "rerun a learning experiment beside its theory",
        (),
        subcommands=_experiment(
            "generalisation",
            "the generalisation gap of tensor trains, and its bound (Khavari, 2022, Figure 3.3)",
            "--plot gap.png",
            _GENERALISATION,
        )
        | _experiment(
            "ridge",
            "flat and tensor ridge on rank-one data (Seddik et al., 2023)",
            "--shape 15,30,20 --samples 200 --norms 1,2,3",
            _POSTER,
        )
        | _experiment(
            "clustering",
            "linear and tensor clustering of rank-one data (Seddik et al., 2023)",
            "--samples 500 --plot clusters.png",
            _POSTER,
        ),
    ),
}


def command_named(name: str) -> Command:
    """A verb, or a verb and its subcommand, as "experiment ridge"."""
    verb, _, subcommand = name.partition(" ")
    return COMMANDS[verb].subcommands[subcommand] if subcommand else COMMANDS[verb]
