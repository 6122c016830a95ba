"""`bounds` as a whole: the sweep, known figures, and its outputs."""

import itertools
import shutil
import subprocess

import pytest

import shatter
from shatter.capacity import plot
from shatter.capacity.ends import quick_ends
from shatter.capacity.plot import plot_bounds
from shatter.capacity.proving.upper import warren_bound
from shatter.checker.lemmas.step import VC
from shatter.counting.formulas import warren
from shatter.numerics.dimension import dimension
from shatter.runtime.latex import latex_text
from shatter.runtime.stopping import current_stop, stopping
from tests.support.oracles import FAMILIES


def sweep(name, ds, rs, ps):
    ps = {"matrix": [2], "peps": [4]}.get(name, ps)
    for d, r, p in itertools.product(ds, [None] if name == "rank-one" else rs, ps):
        if p > 1 or name != "tr":
            yield shatter.network(name, d=d, r=r, p=p)


def assert_consistent(found):
    six, thesis = found.intervals, found.thesis
    for name, interval in six.items():
        assert (thesis.lower or 1) <= interval.lower <= interval.upper <= thesis.upper, found
        assert name == "vc-indices" or interval.lower >= found.dim, found
    for thresholds, kinds in itertools.product(
        ("vc", "pseudo"), [("indices", "factors"), ("factors", "dense")]
    ):
        small, large = (six[f"{thresholds}-{kind}"] for kind in kinds)
        assert small.lower <= large.lower and small.upper <= large.upper, found
    for kind, small in found.vc.items():
        assert small.lower <= found.pseudo[kind].lower and small.upper <= found.pseudo[kind].upper, found
    assert thesis.table_upper is None or thesis.upper <= thesis.table_upper


@pytest.mark.parametrize("name", FAMILIES)
def test_the_intervals_are_ordered_and_inside_the_thesis(name):
    for network in sweep(name, (1, 2, 3), (1, 2, 3), (1, 2, 3, 4)):
        found = shatter.bounds(network, budget=20)
        assert_consistent(found)
        assert found.dim == dimension(network)


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_a_wider_sweep(name):
    for network in sweep(name, (2, 3, 4, 7), (1, 2, 3, 5), (2, 3, 5, 6, 9, 30)):
        assert_consistent(shatter.bounds(network))


@pytest.mark.parametrize(
    "sizes",
    [
        {"name": "tt", "shape": (2, 5, 1, 3), "r": (2, 4, 3)},
        {"name": "tr", "shape": (2, 3, 2), "r": (1, 3, 2)},
        {"name": "tucker", "shape": (2, 5, 3), "r": (3, 2, 2)},
        {"name": "cp", "shape": (2, 4, 4), "r": 3},
        {"name": "peps", "d": 2, "r": 2, "grid": (2, 3)},
        {"name": "ia,ja,ik->ijk", "sizes": {"i": 3, "j": 2, "k": 2, "a": 2}},
        {"name": "iab,jab,c->ij", "sizes": {"i": 5, "j": 5, "a": 2, "b": 2, "c": 3}},
        {"name": "ijk->ijk", "sizes": {"i": 2, "j": 3, "k": 4}},
    ],
    ids=lambda sizes: sizes["name"],
)
def test_verify_proves_no_more(sizes):
    network = shatter.network(**sizes)
    found = shatter.bounds(network)
    assert_consistent(found)
    assert found.dim == dimension(network)
    assert found.vc["indices"].lower >= shatter.verify(network).best.k


@pytest.mark.parametrize(
    ("name", "d", "r", "p", "lower", "upper"),
    [
        ("tt", 2, 4, 64, 2_487, 10_353),
        ("tt", 2, 10, 196, 62_931, 241_210),
        ("tr", 2, 3, 200, 8_069, 22_531),
        ("cp", 3, 3, 4, 51, 81),
        ("cp", 16, 16, 8, 6_256, 14_329),
        ("rank-one", 2, None, 64, 439, 604),
        ("rank-one", 2, None, 784, 9_384, 10_529),
        ("matrix", 768, 8, 2, 12_224, 59_435),
        pytest.param("ht", 2, 8, 256, 97_891, 526_393, marks=pytest.mark.slow),
        pytest.param("tt", 2, 20, 784, 1_553_301, 4_650_822, marks=pytest.mark.slow),
        pytest.param("peps", 2, 2, 196, 9_362, 69_237, marks=pytest.mark.slow),
    ],
)
def test_figures_that_must_not_get_worse_and_their_files(name, d, r, p, lower, upper, tmp_path, small_atoms):
    found = shatter.bounds(shatter.network(name, d=d, r=r, p=p), out=tmp_path / "a.json")
    assert lower <= found.vc["dense"].lower <= found.vc["dense"].upper <= upper
    replayed = shatter.check(tmp_path / "a.json").intervals
    assert all(replayed[name] == (each.lower, each.upper) for name, each in found.intervals.items())


@pytest.mark.slow
def test_a_large_tied_network_gets_its_whole_dim():
    assert shatter.bounds(shatter.network("symmetric-cp", d=100, r=50, p=3)).dim == 100 * 50


def assert_never_falls(name, **sizes):
    """One of the sizes is an increasing sequence."""
    (key,) = (key for key, value in sizes.items() if not isinstance(value, int))
    ends = (quick_ends(shatter.network(name, **(sizes | {key: value}))) for value in sizes[key])
    lower = [[each[quantity][0].value for quantity in VC] for each in ends]
    for column in zip(*lower):
        assert list(column) == sorted(column)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("ht", {"d": 2, "r": 3, "p": range(65, 67)}),
        ("ht", {"d": 2, "r": 3, "p": range(125, 127)}),
        ("cac", {"d": 2, "r": 3, "p": range(21, 23)}),
        ("mera", {"d": 2, "r": 2, "p": range(12, 16)}),
        ("umps", {"d": 2, "r": [4, 26, 38, 3000], "p": 40}),
        ("umps", {"d": 2, "r": 3, "p": [4, 30, 3000]}),
        ("symmetric-cp", {"d": [20, 1000, 10**6], "r": 5, "p": 4}),
        ("symmetric-cp", {"d": 2, "r": [50, 100], "p": 200}),
        ("tr", {"d": 2, "r": [16, 17], "p": 12}),
        ("born-pair", {"d": 2, "r": [10, 40], "p": 14}),
        ("rank-one", {"d": range(62, 66), "p": 20}),
        ("matrix", {"d": range(2, 40), "r": 3}),
        ("matrix", {"d": 30, "r": range(1, 32)}),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ("ht", {"d": 2, "r": 3, "p": range(2, 105)}),
                ("tt", {"d": 2, "r": 6, "p": range(85, 110)}),
                ("cp", {"d": 30, "r": range(1, 34), "p": 3}),
            ]
        ),
    ],
)
def test_a_lower_bound_does_not_fall_as_the_network_grows(name, sizes):
    assert_never_falls(name, **sizes)


def test_a_sum_of_tucker_terms_gets_its_dim():
    sizes = {"t": 2, "a": 2, "b": 2, "c": 2, "i": 30, "j": 30, "k": 30}
    found = shatter.bounds(shatter.network("tabc,tia,tjb,tkc->ijk", sizes=sizes))
    assert found.dim_exact and found.dim == 2 * (8 + 3 * (60 - 4)) <= found.vc["factors"].lower


def test_a_tie_goes_to_the_shorter_proof_and_no_step_is_kept_twice():
    sizes = {"t": 2, "a": 2, "b": 2, "c": 2, "i": 5, "j": 6, "k": 7}
    steps = shatter.bounds(shatter.network("tabc,tia,tjb,tkc->ijk", sizes=sizes)).derivation.steps
    claims = [(step.network, step.quantity, step.value, step.lemma) for step in steps]
    assert len(set(claims)) == len(claims)
    assert not any(step.premises for step in steps)


def test_the_headline_network():
    found = shatter.bounds(shatter.network("tt", d=3, r=3, p=6))
    assert (found.parameters, found.dim, found.dim_exact) == (126, 81, True)
    assert found.vc["dense"].lower >= 119 and found.vc["dense"].upper == 480
    assert (found.thesis.lower, found.thesis.upper, found.thesis.table_upper) == (52, 1554, 1999)


def test_rank_one_records_and_their_products():
    def lower(p):
        return shatter.bounds(shatter.network("rank-one", d=2, p=p)).vc["factors"].lower

    assert all(lower(p) >= k for p, k in zip(range(2, 9), (4, 8, 12, 15, 20, 25, 29)))
    assert lower(64) >= 8 * (lower(8) - 1) + 1 >= 225
    settled = shatter.bounds(shatter.network("rank-one", d=2, p=3))
    assert (settled.vc["factors"].upper, settled.thesis.lower, settled.thesis.upper) == (8, 3, 62)


@pytest.mark.parametrize(
    ("name", "d", "r", "p", "least"),
    [
        ("tt", 2, 10, 196, 19_020),
        ("tr", 2, 3, 200, 200 * 9 + 1),
        ("tr", 2, 10, 200, 19_420),
        ("tr", 90, 3, 2, 9 * (180 - 9)),
        ("cp", 100, 50, 40, 50 * (40 * 99 + 1)),
        ("tucker", 3, 2, 64, 2**64 + 64 * 2),
        pytest.param("peps", 2, 2, 400, 18 * 18 * 16, marks=pytest.mark.slow),
    ],
)
def test_networks_whose_tensor_could_never_be_built(name, d, r, p, least):
    found = shatter.bounds(shatter.network(name, d=d, r=r, p=p))
    assert_consistent(found)
    assert min(found.dim, found.vc["indices"].lower) >= least


@pytest.mark.parametrize(
    ("equation", "name", "p"),
    [
        ("ck,ia,blc,ajb->ijlk", "tt", 4),
        ("aib,cka,bjc->ijk", "tr", 3),
        ("ia,jb,abc,kc->ijk", "tucker", 3),
        ("ai,aj,ak->ijk", "cp", 3),
    ],
)
def test_an_einsum_network_gets_the_records_of_its_family(equation, name, p):
    sizes = {letter: 3 if letter >= "i" else 2 for letter in equation if letter.isalpha()}
    own, named = shatter.network(equation, sizes=sizes), shatter.network(name, d=3, r=2, p=p)
    assert shatter.bounds(own).vc["dense"].lower == shatter.bounds(named).vc["dense"].lower > dimension(own)


@pytest.mark.parametrize(("d", "p", "free"), [(3, 1, 3), (2, 8, 9), (5, 40, 161)])
def test_warrens_bound_is_one_before_the_count_falls_under_all_patterns(d, p, free):
    n = warren_bound(shatter.network("rank-one", d=d, p=p)).value
    assert warren(n + 1, free, p) < 2 ** (n + 1)
    assert warren(n, free, p) >= 2**n


def test_json_has_every_interval(cli):
    found = cli("bounds tt --d 3 --r 3 --p 6 --samples 2000 --delta 0.01 --json").json
    assert (found["parameters"], found["dim"]) == (126, 81)
    for thresholds, kind in itertools.product(("vc", "pseudo"), ("indices", "factors", "dense")):
        assert 81 <= found[thresholds][kind]["lower"] <= found[thresholds][kind]["upper"] == 480
    assert found["generalisation"]["vacuous"] and found["generalisation"]["delta"] == 0.01


def test_the_text_says_when_theorem_10_is_vacuous(cli):
    assert "vacuous" in cli("bounds tt --d 3 --r 3 --p 6 --samples 10").out
    assert "vacuous" not in cli("bounds tt --d 3 --r 3 --p 6 --samples 1000000").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("tt --d 2 --r 2 --p 3 --delta 0.1", "samples"),
        ("tt --d 2 --r 2 --p 3 --samples 0", "samples"),
        ("tt --d 2 --r 2 --p 3 --samples 9 --delta 1", "delta"),
        ("tt --d 2 --r 2 --p 3 --latex --json", "not both"),
        ("tt --d 2 --r 2 --p 3 --vary p", "--plot"),
        ("tt --d 2 --r 2 --p 3 --plot a.txt", ".png"),
        ("rank-one --d 2 --p 3 --plot a.png --vary r", "can vary"),
        ("einsum ia,ja->ij --sizes i=2,j=2,a=1 --plot a.png", "named family"),
        ("tucker --d 3 --r 3 --p 4000", "limit"),
    ],
)
def test_bad_input(cli, arguments, cause):
    done = cli(f"bounds {arguments}")
    assert (done.status, done.out) == (2, "") and cause in done.err


def test_latex_escapes_text():
    assert (
        latex_text(r"a_b & 5% {\x} ->--一") == r"a\_b \& 5\% \{\textbackslash{}x\} -\textgreater{}-{}-U+4E00"
    )
    assert latex_text("é e\u0301 Č ü й") == r"\'{e} \'{e} \v{C} \"{u} U+0439"


@pytest.mark.parametrize(
    "options", ["tt --d 2 --r 2 --p 9 --samples 99", "born --d 2 --r 2 --p 3 --classes 3"]
)
def test_our_own_words_need_no_code_points(options, cli):
    done = cli(f"bounds {options} --latex --explain")
    assert "Step 0" in done.out and "U+" not in done.out


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(cli, tmp_path):
    letters = [chr(0x4E00 + n) for n in range(60)]
    wide = shatter.network(f"{','.join(letters)}->{''.join(letters[::-1])}", sizes=dict.fromkeys(letters, 2))
    tables = cli("bounds tt --d 3 --r 3 --p 6 --samples 9 --latex").out + shatter.bounds(wide).latex()
    (tmp_path / "a.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{tables}\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, capture_output=True)
    assert "1,554" in tables and (tmp_path / "a.pdf").exists()


def test_the_plot_shows_the_bounds_of_each_value(tmp_path):
    drawn = plot_bounds(tmp_path / "a.svg", "tt", d=3, r=2, p=4, vary="r", values=[3, 1])
    assert list(drawn) == [1, 3]
    assert drawn[3].intervals == shatter.bounds(shatter.network("tt", d=3, r=3, p=4)).intervals
    assert "lower bound of Khavari (2022)" in (tmp_path / "a.svg").read_text()


def test_bounds_that_were_cut_short_say_so_in_every_form(cli):
    for form in ("", "--json", "--latex"):
        assert "stopped early" in cli(f"bounds tr --d 2 --r 2 --p 5 --timeout 1e-9 {form}").out
    assert not shatter.bounds(shatter.network("tt", d=2, r=1, p=2), timeout=600).notes


def test_a_stop_during_the_plot_draws_no_weak_bound_and_loses_no_report(cli, tmp_path, monkeypatch):
    def stopping_at_the_third(how):
        def stopped(network, **keywords):
            if len(network.shape) == 4:
                vars(current_stop()).update(how)
            return shatter.bounds(network, **keywords)

        monkeypatch.setattr(plot, "bounds", stopped)

    stopping_at_the_third({"deadline": 0})
    with stopping():
        assert list(plot_bounds(tmp_path / "a.svg", "rank-one", d=2, p=5)) == [2, 3]
    assert "stopped early" in (tmp_path / "a.svg").read_text()
    stopping_at_the_third({"interrupted": True})
    done = cli("bounds rank-one --d 2 --p 5 --json --plot", tmp_path / "b.svg")
    assert (done.status, done.json["parameters"]) == (130, 10)
