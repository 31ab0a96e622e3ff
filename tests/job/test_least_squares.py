"""Least squares against certified values. With `pytest -s` it prints the digits for the docs."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import oracle
from bases import family, with_constant
from harness import shared_data
from trial import Trial, sine_rows

LEAST_SQUARES = [{"method": "least_squares"}]
NIST_DIGITS = {"Norris": 11.5, "Pontius": 11.5, "NoInt1": 11.5, "NoInt2": 11.5, "Filip": 6.8,
               "Longley": 10, "Wampler1": 8.5, "Wampler2": 12, "Wampler3": 8.5, "Wampler4": 7,
               "Wampler5": 5}


@pytest.mark.parametrize("name", NIST_DIGITS)
def test_nist(name):
    path = shared_data(f"nist/{name}.dat")
    text = path.read_text()
    certified = np.array(re.findall(r"^ +B\d+ +(\S+) +\S+\s*$", text, re.MULTILINE), float)
    sd = float(re.search(r"Residual\s+Standard Deviation +(\S+)", text)[1])
    rows = np.loadtxt(path, skiprows=60)
    first = int(name.startswith("NoInt"))
    model = family("linear" if name == "Longley" else "polynomial", len(certified) - 1 + first,
                   raw=True)
    trial = Trial(rows[:, 1:], rows[:, 0], [model], estimators=LEAST_SQUARES,
                  prior={"intercept": "none" if first else "flat"})
    error = abs(trial["estimators/weights"][0, 0, first:] / certified - 1).max()
    digits = -np.log10(max(error, 1e-15))
    print(f"\n| {name} | {len(certified)} | {digits:.1f} |")
    assert digits >= NIST_DIGITS[name]
    mse = trial["estimators/train_mse"][0, 0]
    assert_allclose(np.sqrt(mse * len(rows) / (len(rows) - len(certified))), sd, rtol=1e-6,
                    atol=1e-14 * abs(rows[:, 0]).max())


def test_table_1_1_of_the_textbook():
    x, t = np.loadtxt(shared_data("prml/curvefitting.txt"))
    trial = Trial(x, t, [family("polynomial", 3, raw=True)], estimators=LEAST_SQUARES)
    assert_allclose(trial["estimators/weights"][0, 0], [0.31, 7.99, -25.43, 17.37], atol=0.005)


def test_more_functions_than_rows_is_no_perfect_fit():
    trial = Trial([0, 0, 1, 1], [0, 2, 1, 3], [family("polynomial", 5)], estimators=LEAST_SQUARES)
    assert_allclose(4 * trial["estimators/train_mse"], 4)
    assert_allclose(trial["estimators/weights"][0, 0], [1.5, 1 / 6, 0, 1 / 6, 0, 1 / 6], atol=1e-14)


def test_dependent_columns_share_their_weight():
    u = np.linspace(-1, 2, 12)
    trial = Trial(np.outer(u, [1, -1, 3]), 2 * u, [family("linear", 3, raw=True)],
                  estimators=LEAST_SQUARES)
    assert_allclose(trial["estimators/weights"][0, 0], np.array([0, 2, -2, 6]) / 11, atol=1e-14)


@pytest.mark.parametrize("intercept", ["flat", "shared", "none"])
def test_least_norm_is_the_pseudo_inverse(intercept):
    """One input depends on the others, and the larger models have more functions than rows."""
    x, t = sine_rows(14, noise=0.3, inputs=2)
    x = np.column_stack([x, x[:, 0] - 3 * x[:, 1]])
    c = np.random.default_rng(1).uniform(0.5, 2, len(t))
    trial = Trial(x, t, [family("legendre", [1, 2, 6]), family("gaussian", 12)], c,
                  {"intercept": intercept}, estimators=LEAST_SQUARES)
    for model in range(len(trial.models)):
        phi = with_constant(trial.phi(model)) if intercept == "shared" else trial.phi(model)
        centre = np.average(phi, axis=0, weights=c) if intercept == "flat" else 0
        expected = np.linalg.pinv((phi - centre) * np.sqrt(c)[:, None], 1e-12) @ (t * np.sqrt(c))
        weights = trial["estimators/weights"][model, 0, intercept != "shared":][:len(expected)]
        assert_allclose(weights, expected, atol=1e-9 * abs(expected).max())


@pytest.mark.parametrize("rows", [30, 3000])
def test_dependent_columns_in_bootstrap_replicates(rows):
    """An input of five levels cannot support degree 6, and one of the levels is in a single row."""
    x, t = sine_rows(rows, noise=0.3, inputs=2)
    x[:, 1] = np.r_[4, np.floor(4 * x[1:, 1])]
    trial = Trial(x, t, [family("legendre", [2, 6]), family("gaussian", 8)], replicates=12,
                  estimators=LEAST_SQUARES)
    counts = trial["data/counts"]
    for model in range(3):
        y = []
        for c in counts.astype(float):
            phi = trial.phi(model) - np.average(trial.phi(model), axis=0, weights=c)
            weights = np.linalg.pinv(phi * np.sqrt(c)[:, None], 1e-12) @ (t * np.sqrt(c))
            y.append(np.average(t, weights=c) + phi @ weights)
        expected = oracle.held_out_terms(np.array(y), t, trial.c, counts == 0)
        assert_allclose(trial["estimators/variance"][model, 0], expected[1], rtol=1e-6)
