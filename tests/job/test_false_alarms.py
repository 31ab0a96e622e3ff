"""How often the default job transforms a target or sets rows aside, with and without cause."""

from collections import Counter

import numpy as np
import pytest

from harness import run_job, write_csv

pytestmark = pytest.mark.rate


def sine(x, noise):
    return x[:1], 3 + np.sin(2 * np.pi * x[0]) + 0.3 * noise[0]


def friedman(x, noise):
    return x, (4 + 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
               + noise[0])


def skewed_input(x, noise):
    size = np.exp(2 * noise[1])
    return [size], 1 + 3 * size / (1 + size) + 0.1 * noise[0]


def power_law(x, noise):
    size = np.exp(3 * noise[1])
    return [size], size ** 0.75 * np.exp(0.7 * noise[0])


def squared(x, noise):
    return x[:1], (1 + 9 * x[0] + 0.2 * noise[0]) ** 2


def ishigami(x, noise):
    a, b, c = np.pi * (2 * x[:3] - 1)
    return x[:3], np.sin(a) * (1 + 0.1 * c ** 4) + 7 * np.sin(b) ** 2


def corner_peak(x, noise):
    return x[:2], (1 + 5 * x[0] + 3 * x[1]) ** -3


def narrow_peak(x, noise):
    return x[:2], x[1] + 1 / (0.01 + (x[0] - 0.4) ** 2 + (x[1] - 0.6) ** 2)


def count(law, n_rows, n_sets):
    """How many sets end under each transform, and how many lose a row."""
    counts = Counter()
    for seed in range(n_sets):
        random = np.random.default_rng([seed, n_rows])
        x, t = law(random.random((5, n_rows)), random.standard_normal((2, n_rows)))
        path = write_csv({**{f"x{d}": column for d, column in enumerate(x)}, "t": t})
        attributes = run_job({"data": {"file": path, "target": "t"}, "replicates": 0, "folds": 0,
                              "effects": False}).attrs
        counts[attributes["transform"]] += 1
        counts["set aside"] += "set_aside" in attributes
    return counts


@pytest.mark.parametrize("law, n_rows, n_sets", [
    (sine, 25, 200), (sine, 200, 8), (sine, 2000, 3), (friedman, 25, 100), (friedman, 200, 3),
    (skewed_input, 50, 100)])
def test_sets_that_need_nothing(law, n_rows, n_sets):
    counts = count(law, n_rows, n_sets)
    assert counts["set aside"] <= 0.01 * n_sets and counts["none"] >= 0.97 * n_sets, counts


@pytest.mark.parametrize("law, n_rows, n_sets", [(ishigami, 60, 10), (corner_peak, 40, 30),
                                                 (narrow_peak, 40, 30)])
def test_a_function_without_noise_keeps_its_rows(law, n_rows, n_sets):
    assert count(law, n_rows, n_sets)["set aside"] == 0


@pytest.mark.parametrize("law, n_rows, n_sets, transform", [(power_law, 60, 20, "log"),
                                                            (squared, 100, 5, "sqrt")])
def test_skewed_targets_are_transformed_and_keep_their_rows(law, n_rows, n_sets, transform):
    assert +count(law, n_rows, n_sets) == {transform: n_sets}
