"""The three experiments: agreement with theory, repeatability, stopping and the command line."""

import json
import signal

import pytest

from shatter.cli.main import main
from shatter.learn.experiments.generalisation import generalisation_experiment
from shatter.learn.experiments.spiked import clustering_experiment, ridge_experiment
from shatter.runtime.stopping import Interrupted

SMALL = {
    "ridge": "--shape 4,5,3 --samples 40 --norms 0,2 --runs 3",
    "clustering": "--shape 4,5,3 --samples 41 --norms 0,2 --runs 3",
    "generalisation": "--ranks 1,2 --samples 20,100 --epochs 2 --runs 3",
}


def agrees(row, slack):
    return abs(row.simulation.mean - row.theory.error) <= 3 * row.simulation.standard_error + slack


def check_poster(shape, samples, norm, runs):
    flat, tensor = ridge_experiment(shape, samples, norm, runs=runs).results
    assert agrees(flat, 0)
    assert agrees(tensor, 0.015 * tensor.theory.error)
    linear, clustered = clustering_experiment(shape, samples, norm, runs=runs).results
    assert agrees(linear, 0.015)
    assert agrees(clustered, 0.015 * clustered.theory.error)
    for row in (flat, tensor, clustered):
        signed = row.scores * row.labels
        assert signed.mean() == pytest.approx(row.theory.score_mean, rel=0.08)
        assert signed.std() == pytest.approx(row.theory.score_deviation, rel=0.08)


@pytest.mark.parametrize(("shape", "samples", "norm"), [((10, 12, 8), 300, 2), ((30, 40), 400, 1.8)])
def test_simulation_agrees_with_theory(shape, samples, norm):
    check_poster(shape, samples, norm, 15)


@pytest.mark.slow
@pytest.mark.parametrize("samples", [200, 500])
def test_simulation_agrees_with_theory_at_the_posters_size(samples):
    check_poster((15, 30, 20), samples, 3, 100)


@pytest.mark.slow
def test_tensor_clustering_rarely_ends_near_chance():
    tensor = clustering_experiment(runs=500).results[1]
    assert tensor.restarted > 3
    assert tensor.undetected < 5
    assert tensor.simulation.mean < 0.005


def check_gaps(result, ranks, samples):
    gap = {(point.rank, point.samples): point.exact_gap.mean for point in result.results}
    for rising in [[gap[r, n] for r in ranks] for n in samples] + [
        [-gap[r, n] for n in samples] for r in ranks
    ]:
        assert rising == sorted(rising)
    assert all(point.gap.mean == pytest.approx(point.exact_gap.mean, abs=0.015) for point in result.results)
    assert "The bound is vacuous at these sizes" in str(result)


def test_the_gap_falls_with_samples_and_rises_with_rank():
    check_gaps(generalisation_experiment((2, 6), (500, 2000), runs=4, epochs=40), (2, 6), (500, 2000))


@pytest.mark.slow
def test_figure_3_3():
    result = generalisation_experiment()
    check_gaps(result, (2, 4, 6, 8), (500, 1000, 2000, 4000))
    gap = {(point.rank, point.samples): point.gap.mean for point in result.results}
    reference = {(2, 2000): 0.014, (2, 4000): 0.009, (4, 2000): 0.025, (4, 4000): 0.016}
    assert {key: gap[key] for key in reference} == pytest.approx(reference, abs=0.009)


def test_the_bound_is_not_called_vacuous_where_it_is_not():
    result = generalisation_experiment(1, (3, 20000), shape=(2, 2), target_rank=1, runs=1, epochs=2)
    assert [point.vacuous for point in result.results] == [True, False]
    assert "vacuous in 1 of 2 rows" in str(result)


def test_figures_depend_on_the_seed_but_not_on_jobs_or_other_settings():
    def last(norms, **keywords):
        return clustering_experiment((4, 5), 30, norms, runs=6, **keywords).results[-1]

    assert last(1, jobs=1) == last([3, 1], jobs=2) != last(1, seed=1)
    gaps = [
        generalisation_experiment(2, n, runs=3, epochs=2, jobs=jobs) for n, jobs in ((60, 1), ((30, 60), 2))
    ]
    assert gaps[0].results[-1] == gaps[1].results[-1]


def test_ctrl_c_keeps_the_whole_rounds():
    shares = []

    def progress(share):
        shares.append(share)
        if len(shares) == 5:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(Interrupted) as caught:
        ridge_experiment((3, 3), 10, [1, 2], runs=10, jobs=1, progress=progress)
    assert shares[:2] == [0.05, 0.1]
    assert caught.value.result == ridge_experiment((3, 3), 10, [1, 2], runs=2)


@pytest.mark.parametrize("name", SMALL)
def test_the_command_prints_the_same_figures_as_text_and_json_and_plots(name, capsys, tmp_path):
    arguments = ["experiment", name, *SMALL[name].split()]
    assert main([*arguments, "--json", "--plot", str(tmp_path / "figure.png")]) == 0
    document = json.loads(capsys.readouterr().out)
    assert (document["experiment"], document["runs"], len(document["results"])) == (name, 3, 4)
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    assert main(arguments) == 0
    row = document["results"][-1]
    theory = f"{row['bound']:.3f}" if name == "generalisation" else f"{100 * row['theory']:#.4g}"
    assert any(theory in line and "±" in line for line in capsys.readouterr().out.splitlines())


@pytest.mark.parametrize(
    "arguments",
    [
        "lasso",
        "ridge --samples 1",
        "ridge --norms x",
        "ridge --norms -1",
        "ridge --shape 1000,1000,1000",
        "ridge --plot figure.gif",
        "ridge --jobs 0",
        "clustering --runs 0",
        "clustering --seed -1",
        "clustering --restarts -1 --shape 2,2",
        "generalisation --delta 1",
        "generalisation --ranks 100000",
        "generalisation --epochs 0",
        "generalisation --learning-rate 1e9 --runs 1",
        "generalisation --timeout 1e-9",
    ],
)
def test_bad_input_is_one_line_and_status_2(arguments, capsys):
    assert main(["experiment", *arguments.split()]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
