"""The ranking that `run` and `show` print, and each of its sentences."""

import csv
import io
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bases import family
from harness import marlik, run_job
from predictions import fit, sine_rows

SENTENCES = ["within 3 nats", "beats a constant", "poorly known", "largest of its family",
             "fits the rows exactly", "extreme leave-one-out", "far from constant"]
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


def test_wild_and_missing_rows_are_named_by_line():
    t = X + 0.01 * NOISE
    t[[5, 40]] = np.nan, -999
    results = fit({"x": X, "t": t}, [family("legendre", 1)])
    text = marlik("show", results.path).stdout
    assert "extreme leave-one-out" in text and re.search(r"line 42: t is 999\.\d below", text)
    assert "far from constant" not in text
    assert results.attrs["notes"] in text and "line 7" in text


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
    assert "lms diverged on gaussian_9." in text
