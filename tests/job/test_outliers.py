"""Rows are set aside where there is cause. test_false_alarms.py has the rates on clean tables."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from harness import OF_THE_RACE, assert_identical, marlik, run_job, write_config, write_csv
from predictions import predict


def ishigami(u, normal):
    a, b, c = np.pi * (2 * np.array(u[:3]) - 1)
    return *u[:3], np.sin(a) * (1 + 0.1 * c ** 4) + 7 * np.sin(b) ** 2


# From five uniform numbers and a source of Gaussian ones, to one row's inputs and target.
LAWS = {
    "sine": lambda u, normal: (u[0], 3 + np.sin(2 * np.pi * u[0]) + 0.3 * normal()),
    "friedman": lambda u, normal: (*u, 4 + 10 * np.sin(np.pi * u[0] * u[1])
                                   + 20 * (u[2] - 0.5) ** 2 + 10 * u[3] + 5 * u[4] + normal()),
    "squared": lambda u, normal: (u[0], (1 + 9 * u[0] + 0.2 * normal()) ** 2),
    "ishigami": ishigami,
    "corner_peak": lambda u, normal: (*u[:2], (1 + 5 * u[0] + 3 * u[1]) ** -3),
    "narrow_peak": lambda u, normal: (*u[:2],
                                      u[1] + 1 / (0.01 + (u[0] - 0.4) ** 2 + (u[1] - 0.6) ** 2)),
    "claims": lambda u, normal: (*u[:2], (u[2] < 0.07) * np.exp(7 + 1.5 * normal())),
    "events": lambda u, normal: (*u[:2], float(u[2] < 0.03)),
    "cauchy": lambda u, normal: (u[0], u[0] + normal() / normal()),
}


def draw(law, n_rows, seed):
    """With the generator of the unit tests, whose numbers do not depend on NumPy's version."""
    def uniform():
        nonlocal seed
        seed = (seed * 6364136223846793005 + 1442695040888963407) % 2 ** 64
        return ((seed >> 11) + 0.5) / 2 ** 53

    def normal():
        return np.sqrt(-2 * np.log(uniform())) * np.cos(2 * np.pi * uniform())

    *x, t = np.transpose([LAWS[law]([uniform() for _ in range(5)], normal) for _ in range(n_rows)])
    return {**{f"x{d}": column for d, column in enumerate(x)}, "t": t}


def config_of(rows, name="job", **data):
    """The verdicts are those of the default job, at the cost of one listed model."""
    return {"data": {"file": write_csv(rows, f"{name}.csv"), "target": "t", "outliers": "auto",
                     **data},
            "models": [{"family": "linear"}], "replicates": 0, "folds": 0, "calibrate": False,
            "effects": False}


def default_job(rows, name="job", **data):
    return run_job({"data": {"file": write_csv(rows, f"{name}.csv"), "target": "t", **data},
                    "replicates": 0, "calibrate": False, "effects": False}, name=name)


def rows_set_aside(results):
    return [line - 2 for line in results.attrs.get("set_aside", [])]


def count_losing_rows(law, n_rows, n_sets):
    return sum(bool(rows_set_aside(run_job(config_of(draw(law, n_rows, 1 + 7919 * k)))))
               for k in range(n_sets))


@pytest.mark.rate
@pytest.mark.parametrize("law, n_rows, n_sets", [
    ("ishigami", 60, 2), ("corner_peak", 40, 5), ("narrow_peak", 40, 20),
    ("claims", 100, 10), ("claims", 1000, 5), ("events", 100, 5), ("cauchy", 200, 10)])
def test_peaks_without_noise_and_long_tails_keep_their_rows(law, n_rows, n_sets):
    assert count_losing_rows(law, n_rows, n_sets) == 0


@pytest.mark.rate
@pytest.mark.parametrize("law, n_rows, column, values", [
    ("sine", 30, "t", [40]), ("sine", 100, "t", [60] * 3), ("sine", 100, "t", [-998] * 5),
    ("sine", 60, "x0", [1e6]), ("sine", 50000, "t", [-998] * 2), ("sine", 50000, "x0", [500]),
    ("sine", 100, "t", [9999, 25, -998]), ("events", 200, "t", [9999])])
def test_mistyped_values_are_found(law, n_rows, column, values):
    rows, wrong = draw(law, n_rows, 2), [7 + 13 * k for k in range(len(values))]
    rows[column][wrong] = values
    assert rows_set_aside(run_job(config_of(rows))) == wrong


def trees():
    random = np.random.default_rng(1)
    girth, height = random.uniform(8, 21, 31), random.uniform(63, 87, 31)
    return {"girth": girth, "height": height,
            "t": 0.0021 * girth ** 2 * height * np.exp(0.08 * random.standard_normal(31))}


@pytest.mark.parametrize("column, factor", [("t", 10), ("girth", 1000)])
def test_a_mistyped_value_is_set_aside_and_named(column, factor):
    rows = trees()
    clean = default_job({name: np.delete(values, 9) for name, values in rows.items()}, "clean")
    rows[column][9] *= factor
    results = default_job(rows)
    assert "Set aside line 11: " in results.process.stdout
    assert list(results.attrs["set_aside"]) == [11] and "outliers=keep" in results.attrs["notes"]
    assert_array_equal(results["log_evidence"], clean["log_evidence"])
    listed = config_of(rows, "listed")
    del listed["data"]["outliers"]
    assert run_job(listed, name="listed").attrs["n_rows"] == 31

    again = write_config({}, "again.yaml")
    again.write_text(marlik("show", results.path, "--config").stdout)
    assert_identical(results, run_job(again, name="again"), OF_THE_RACE)


def stated_growth(results):
    found = re.search(r"other rows is ([\d.]+) times", results.attrs["notes"])
    return found and float(found[1])


def test_the_verdict_depends_neither_on_the_order_of_the_rows_nor_on_the_ranks():
    rows = draw("sine", 700, 3)
    rows["t"][[5, 600]] = -3000, 2000
    order = np.random.default_rng(1).permutation(700)
    first = run_job(config_of(rows))
    second = run_job(config_of({name: values[order] for name, values in rows.items()}), ranks=2)
    assert rows_set_aside(first) == sorted(order[rows_set_aside(second)]) == [5, 600]


def test_the_copies_of_an_outlier_go_with_it():
    rows = draw("squared", 60, 1)
    wrong = abs(rows["x0"] - 0.2).argmin()
    rows["t"][wrong] = 150
    twice = {name: np.tile(values, 2) for name, values in rows.items()}
    assert rows_set_aside(run_job(config_of(twice))) == [wrong, wrong + 60]


@pytest.mark.rate
@pytest.mark.parametrize("n_rows", [200, 20000])
def test_a_growth_is_stated_only_if_it_is_that_of_the_whole_table(n_rows):
    rows = draw("sine", n_rows, 1)
    rows["t"][7] = -998
    results = run_job(config_of(rows))
    assert rows_set_aside(results) == [7]
    if n_rows > 500:
        assert stated_growth(results) is None
        return
    x = {"x0": np.delete(rows["x0"], 7)}
    errors = [np.linalg.norm(np.delete(rows["t"], 7) - predict(job.path, x)["median"])
              for job in (default_job(rows, "kept", outliers="keep"), default_job(rows, "aside"))]
    assert stated_growth(results) == pytest.approx(errors[0] / errors[1], rel=0.15)
