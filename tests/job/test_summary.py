"""The ranking that `run` and `show` print, and each of its sentences."""

import csv
import io
import re

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bases import family
from harness import marlik, run_job, write_csv
from predictions import fit, sine_rows

SENTENCES = ["within 3 nats", "beats a constant", "poorly known", "largest of its family",
             "fits the rows exactly", "extreme leave-one-out", "far from constant", "Check '"]
X, NOISE = np.linspace(0, 1, 300), np.random.default_rng(1).standard_normal(300)


@pytest.mark.parametrize("sentence, t, models, prior", [
    (None, X + 0.01 * NOISE, family("legendre", [0, 1, 6]), {}),
    ("within 3 nats", X + 0.01 * NOISE, family("gaussian", 6, width=[2, 2.01]), {}),
    ("beats a constant", NOISE, family("legendre", 2), {}),
    ("poorly known", np.sin(25 * X[:12] * 9) + 0.01 * NOISE[:12], family("legendre", 10), {}),
    (None, np.sin(25 * X[:12] * 9) + 0.01 * NOISE[:12], family("legendre", 10), {"beta": 1e3}),
    ("largest of its family", X ** 2 + 0.01 * NOISE, family("legendre", [1, 2]), {}),
    ("fits the rows exactly", X ** 2, family("legendre", 2), {}),
    ("far from constant", X + 0.05 * (0.3 + X) * NOISE, family("legendre", 1), {})])
def test_each_sentence_appears_alone(sentence, t, models, prior):
    text = fit({"x": X[:len(t)], "t": t}, [models], prior=prior).process.stdout
    assert [each for each in SENTENCES if each in text] == [sentence] * bool(sentence)


def test_outliers_and_missing_rows_are_named_by_line():
    t = X + 0.01 * NOISE
    t[[5, 40]] = np.nan, -998
    results = fit({"x": X, "t": t}, [family("legendre", 1)])
    text = marlik("show", results.path).stdout
    assert "extreme leave-one-out" in text and re.search(r"line 42: t is 998\.\d below", text)
    assert "far from constant" not in text
    assert results.attrs["notes"] in text and "line 7" in text


def test_several_outliers_do_not_hide_each_other():
    t = X + 0.01 * NOISE
    t[[10, 20, 30]] = 70, 80, 90
    text = fit({"x": X, "t": t}, [family("legendre", 1)]).process.stdout
    assert re.findall(r"line (\d+): t is", text) == ["32", "22", "12"]
    assert "steer the fit" in text and "far from constant" not in text


@pytest.mark.parametrize("column, code, rows, words", [
    ("x", 999, [7], "'x': it is 999 in 1 row, at line 9,"),
    ("t", -9.9, range(3, 300, 5), "'t': it is -9.9 in 60 rows, the first at line 5,"),
    ("t", 9999, [0, 299], "'t': it is 9999 in 2 rows, the first at line 2,"),
    ("x", 99, [7], None)])
def test_codes_for_a_missing_value_are_named(column, code, rows, words):
    columns = {"x": 90 * X, "t": X + 0.01 * NOISE}
    columns[column][list(rows)] = code
    results = fit(columns, [family("legendre", 3)])
    assert results.attrs["n_rows"] == 300
    assert words in results.process.stdout if words else "notes" not in results.attrs


def test_a_spread_that_grows_with_a_skewed_input():
    x = np.exp(1.5 * np.random.default_rng(2).standard_normal(300))
    text = fit({"x": x, "t": x + 0.1 * np.sqrt(x) * NOISE}, [family("legendre", 1)]).process.stdout
    assert "far from constant" in text


def test_column_names_cannot_drive_the_terminal():
    t = X + 0.05 * (0.3 + X) * NOISE
    results = fit({"x\x1b[2J\x9b": X, "t": t}, [family("legendre", 1)])
    texts = [results.process.stdout, results.process.stderr,
             marlik("show", results.path, "--config").stdout,
             marlik("predict", results.path, "job.csv").stdout]
    assert "[2J" in texts[0] and not re.search("[\x1b\x9b]", "".join(texts))


def test_the_table_and_the_csv_hold_the_figures_of_the_file():
    results = fit({**sine_rows(50), "c": np.full(50, 4)}, [family("legendre", range(12))],
                  replicates=9)
    text = marlik("show", results.path).stdout
    assert text == results.process.stdout and "all 12 models" in text
    shown = [line.split() for line in text.splitlines() if re.match(r"legendre_\d+  ", line)]
    order = np.argsort(-results["log_evidence"])[:10]
    assert [row[0] for row in shown] == list(results["label"][order])
    figures = np.array([row[1:] for row in shown], float).T
    for found, expected, tolerance in zip(figures, [
            results["log_evidence"] - results["log_evidence"].max(), results["probability"],
            results["selection_frequency"], results["gamma"], (4 * results["beta"]) ** -0.5,
            results["loo_mse"] ** 0.5, results["bias2_plus_noise"], results["variance"]],
            [0.005, 0.0005, 0.0005, 0.05, 0, 0, 0, 0], strict=True):
        assert_allclose(found, expected[order], atol=tolerance, rtol=5e-4)

    names, *rows = csv.reader(io.StringIO(marlik("show", results.path, "--csv").stdout))
    assert set(names) == {name for name, values in results.items()
                          if "/" not in name and values.shape == (12,)} - {"model"}
    for name, cells in zip(names, zip(*rows)):
        is_text = results[name].dtype == object
        assert_array_equal(cells if is_text else [float(cell or "nan") for cell in cells],
                           results[name])


def test_estimators_are_compared_with_the_evidence_fit():
    results = run_job({"data": {"generate": {"function": "sine"}}, "replicates": 30,
                       "models": [family("gaussian", 9)],
                       "estimators": [{"method": "lms", "rate": 50},
                                      {"method": "ridge", "ln_lambda": [-9, -2, 5]},
                                      {"method": "least_squares"}]})
    text, loss = results.process.stdout, results["estimators/expected_loss"][0]
    assert np.nanargmin(loss) == 2 and "least expected loss is ridge at ln lambda = -2." in text
    excess = 100 * (results["expected_loss"][0] / loss[2] - 1)
    assert f"has {abs(excess):.1f}% {'more' if excess > 0 else 'less'}" in text
    assert "lms (rate 50) diverged on gaussian_9." in text and "end of its sweep" not in text
    assert_array_equal(results["estimators/rate"], [50] + [np.nan] * 4)
    assert_array_equal(results["estimators/passes"], [20, 0, 0, 0, 0])


@pytest.mark.parametrize("sweep, advice", [([3, 5], "smaller"), ([-20, -15], "larger")])
def test_a_best_lambda_at_the_end_of_its_sweep(sweep, advice):
    results = run_job({"data": {"generate": {"function": "sine"}}, "replicates": 30,
                       "models": [family("gaussian", 9)],
                       "estimators": [{"method": "ridge", "ln_lambda": sweep}]})
    assert f"a {advice} lambda may do better" in results.process.stdout


def test_a_sweep_that_has_levelled_off_needs_no_other_lambda():
    results = run_job({"data": {"generate": {"function": "sine"}}, "replicates": 5,
                       "models": [family("gaussian", 9)],
                       "estimators": [{"method": "lasso", "ln_lambda": [9, 10, 11]}]})
    assert not results["estimators/n_nonzero"].any()
    assert "end of its sweep" not in results.process.stdout


@pytest.mark.parametrize("seed", range(8))
def test_few_clean_rows_have_no_outliers(seed):
    random = np.random.default_rng(seed)
    x = random.random(8)
    results = fit({"x": x, "t": np.sin(6 * x) + random.normal(0, 0.2, 8)}, [family("gaussian", 5)])
    assert "extreme leave-one-out" not in results.process.stdout


@pytest.mark.parametrize("scale", [2.0**-300, 2.0**300])
def test_the_error_of_the_loss_scales_with_the_target(scale):
    errors = [run_job({"data": {"file": write_csv({"x": X, "t": factor * (X + NOISE)}),
                                "target": "t"},
                       "models": [family("legendre", 2)], "replicates": 20})["expected_loss_se"][0]
              for factor in (1, scale)]
    assert errors[1] / scale**2 == pytest.approx(errors[0], rel=1e-6)


def test_an_outlier_among_ten_is_named():
    t = np.r_[-500, NOISE[:9]]
    text = fit({"x": np.arange(10) * 7 % 10, "t": t}, [family("legendre", 0)]).process.stdout
    assert re.findall(r"line (\d+): t is", text) == ["2"]


def test_findings_are_stored_and_derived_again_for_a_file_without_them():
    t = X ** 2 + 0.01 * NOISE
    t[40] += 0.15
    results = fit({"x": X, "t": t}, [family("legendre", [1, 2])])
    codes, numbers = list(results["finding_code"]), results["finding_numbers"]
    assert codes == ["accuracy", "effect", "best_model", "trade", "lead", "at_edge", "at_edge",
                     "noise", "outliers", "outliers"]
    assert_allclose(numbers[7], [results["beta"][1] ** -0.5, results["loo_mse"][1] ** 0.5, np.nan])
    assert_array_equal(numbers[4], [np.diff(results["log_evidence"])[0], 0, 3])
    places = [results.process.stdout.index(text) for text in results["finding_text"]]
    assert places == sorted(places)
    stored = marlik("show", results.path, "--findings").stdout
    assert [row["code"] for row in csv.DictReader(io.StringIO(stored))] == codes
    with h5py.File(results.path, "r+") as file:
        for name in [name for name in file if name.startswith("finding")]:
            del file[name]
    assert marlik("show", results.path, "--findings").stdout == stored


def test_a_constant_target_is_fitted_exactly():
    results = fit({"x": X, "t": np.full(300, 7.0)}, [family("legendre", [0, 1])])
    assert "fits the rows exactly" in results.process.stdout


def test_a_simulators_rows_are_not_called_wrong_and_its_rows_file_is_named():
    x, y = np.random.default_rng(1).random((2, 100))
    results = fit({"x": x, "y": y, "t": np.sqrt(np.hypot(x - 0.5, y - 0.5))}, [{"family": "gp"}])
    assert "diagnosis/place" in results and "wrong value" not in results.process.stdout
    assert "They are in job.rows.h5" in results.process.stdout
    assert f"to within {results['cv_mse'][0] ** 0.5:.2g} (RMS)" in results.process.stdout


def test_a_season_is_named_with_its_period():
    t = X + np.sin(2 * np.pi * 100 * X / 12.5) + 0.1 * NOISE
    text = fit({"month": 100 * X, "t": t}, [{"family": "gp", "period": "auto"}]).process.stdout
    period = re.search(r"season in month, with a period of ([\d.]+)\.", text)[1]
    assert float(period) == pytest.approx(12.5, rel=0.005)


def test_a_process_with_no_signal_does_not_make_a_rows_file():
    results = fit({"x": X[:40], "t": np.full(40, 7.0)}, [family("legendre", 0), {"family": "gp"}])
    assert results["probability"][1] > 0.01 and "rows_file" not in results.attrs
