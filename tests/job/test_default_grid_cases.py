"""Ordinary tables on which a default grid can go wrong. Slow ones are in bench/grid_cases.py."""

import itertools
import re
import shutil
import sys

import numpy as np
import pytest
import scipy.linalg

from harness import (ROOT, SANITIZED, environment, execute, marlik, run_job, shared_data, write_csv,
                     write_hdf5)
from predictions import predict, table

sys.path.append(str(ROOT / "tests" / "bench"))
from grid_cases import (RIDGE, calibration_rows, friedman_rows, rough_rows,  # noqa: E402
                        spectra_rows)
from held_out import score  # noqa: E402
from noise import CLEAR_LEAD, pure_noise  # noqa: E402
from simulators import SIMULATORS  # noqa: E402

NO_FOLDS = "--set", "folds=0"
slow = pytest.mark.skipif(SANITIZED, reason="too slow under the sanitizers")


def run_default(columns, *arguments):
    """The last column is the target."""
    return run_job(write_csv(columns), "--target", list(columns)[-1], "--set", "replicates=0",
                   *arguments)


def noise_sd(results):
    return results["beta"][results.attrs["best_model"]] ** -0.5


def check_design(design, effects):
    """Rows repeat the design, so the noise is known from the spread within each of its runs."""
    random = np.random.default_rng(0)
    t = effects + 0.3 * random.standard_normal((max(4, 32 // len(design)), len(design)))
    inputs = {f"x{d}": column for d, column in enumerate(design.T)}
    results = run_default({**{name: np.tile(column, len(t)) for name, column in inputs.items()},
                           "t": t.ravel()})
    assert noise_sd(results) == pytest.approx(t.var(axis=0, ddof=1).mean() ** 0.5, rel=0.15)
    assert predict(results.path, inputs)["mean"] == pytest.approx(effects, abs=0.45)
    assert not re.search("too few rows|no clear dependence", results.process.stdout)


def test_groups_given_as_indicator_columns():
    check_design(np.eye(4)[:, 1:], np.array([10, 11, 12, 20]))


def test_seven_factors_in_eight_runs():
    design = scipy.linalg.hadamard(8)[:, 1:]
    check_design(design, design @ [1, -2, 1, 3, -1, 2, 4])


def test_the_interaction_of_two_factors():
    check_design(np.array(list(itertools.product([0, 1], repeat=2))), np.array([10, 11, 11, 20]))


@pytest.fixture
def mpi_settings(monkeypatch):
    """`score` starts marlik by itself."""
    for name, value in environment().items():
        monkeypatch.setenv(name, value)


def test_spectra_with_more_points_than_rows(mpi_settings):
    train, test = spectra_rows(100, 500, 0), spectra_rows(300, 500, 1)
    assert score(train, test).rmse <= 1.05 * score(train, test, [RIDGE]).rmse < 0.2


@slow
def test_friedmans_function_among_idle_inputs(mpi_settings):
    found = score(friedman_rows(3000, 10, 1), friedman_rows(2000, 10, 0), ["folds=0"])
    assert np.hypot(1, found.rmse) <= 1.1


@pytest.mark.rate
@pytest.mark.parametrize("bend, sets, least, most", [(2e-9, 120, 0, 0.15), (0, 20, 0.9, 1)])
def test_a_slight_bend_is_seen_beside_a_large_slope(bend, sets, least, most):
    """The share of the sets in which the straight line wins."""
    jobs = [run_default(calibration_rows(bend, seed), *NO_FOLDS) for seed in range(sets)]
    assert least <= np.mean([job["n_basis"][job.attrs["best_model"]] == 1 for job in jobs]) <= most


@slow
def test_more_runs_of_a_simulator_keep_the_highest_degree():
    ishigami = SIMULATORS["ishigami"]
    results = run_default(ishigami.latin_hypercube(800, 0), *NO_FOLDS)
    fresh = ishigami.fresh_points()
    errors = predict(results.path, {name: fresh[name] for name in "abc"})["mean"] - fresh["output"]
    assert np.sqrt(np.mean(errors ** 2)) < 1e-6 * fresh["output"].std()


@slow
def test_more_rows_keep_the_products_that_only_a_sparse_series_finds():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (15, 700))
    t = sum(x[random.choice(15, 3, replace=False)].prod(axis=0) for _ in range(12))
    noise = 0.03 * random.standard_normal(len(t))
    results = run_default({**{f"x{d}": column for d, column in enumerate(x)}, "t": t + noise},
                          *NO_FOLDS)
    assert noise_sd(results) == pytest.approx(0.03, rel=0.15)


@slow
def test_long_data_get_fewer_centres_only_if_they_are_smooth():
    def largest(columns):
        job = write_hdf5(columns), "--target", "t", "--set", "replicates=0"
        marlik("run", *job, "--overwrite", "--set", "resources.time_limit=1", code=75)
        plan = marlik("plan", *job).stdout  # which takes the race's verdicts from the checkpoint
        return int(re.search(r"M from 0 to (\d+)", plan)[1])
    assert largest(friedman_rows(250_000, 5, 1)) == 1000
    assert largest(rough_rows(250_000, 0.2)) == 2000


def test_chicks_grow_from_day_to_day():
    """R's ChickWeight (Crowder and Hand 1990), which has 12 distinct days."""
    if not shutil.which("Rscript"):
        pytest.skip("no R")
    execute(["Rscript", "--vanilla", "-e",
             'write.csv(ChickWeight, "chicks.csv", row.names = FALSE, quote = FALSE)'])
    results = run_job("chicks.csv", "--target", "weight", "--set", "replicates=0",
                      "--set", "output.keep_models=all")
    chicks = np.genfromtxt("chicks.csv", delimiter=",", names=True)
    diets = dict(zip(chicks["Chick"], chicks["Diet"]))
    days = np.arange(22)
    new = {"Time": np.tile(days, len(diets)), "Chick": np.repeat(list(diets), len(days)),
           "Diet": np.repeat(list(diets.values()), len(days))}
    curve = predict(results.path, new)["mean"].reshape(-1, len(days)).mean(axis=0)
    assert (np.diff(curve) > 0).all() and curve[0] == pytest.approx(41, abs=3)
    for label, name in itertools.product(results["label"], ["Time", "Diet"]):
        terms = " ".join(results.get(f"posterior/{label}/term", []))
        functions = set(re.findall(rf"\w+\({name}\)(?:\^\d+)?", terms))
        assert len(functions) <= len(set(chicks[name])), label


@slow
def test_the_forecast_of_co2_finds_its_season():
    record = np.loadtxt([line for line in shared_data("real/co2_mm_mlo.csv").open()
                         if line[0].isdigit()], delimiter=",")
    date, co2 = record[:, 2], record[:, 3]
    results = run_default({"date": date[:-60], "co2": co2[:-60]})
    forecast, later = table("predict", results.path, write_csv({"date": date[-60:]})), co2[-60:]
    assert np.sqrt(np.mean((forecast["mean"] - later) ** 2)) < 1
    assert np.mean((forecast["lower"] <= later) & (later <= forecast["upper"])) >= 0.9


@pytest.mark.rate
@pytest.mark.parametrize("n_rows, n_inputs", [(30, 1), (30, 15), (30, 500), (100, 15)])
def test_nothing_is_found_in_pure_noise(n_rows, n_inputs):
    """By the evidence alone, with no held-out rows to check it."""
    fooled = 0
    for seed in range(20):
        x, t = pure_noise(n_rows, n_inputs, seed).values()
        results = run_default({**{f"x{d}": column for d, column in enumerate(x.T)}, "t": t},
                              *NO_FOLDS, "--set", "effects=false")
        lead = results["log_evidence"].max() - results.attrs["constant_log_evidence"]
        fooled += lead >= CLEAR_LEAD
    assert fooled <= 1
