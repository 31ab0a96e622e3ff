"""`predict --slopes`, `solve` and `next`, against closed forms, dense algebra and `predict`."""

import ctypes
import io
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from harness import BUILD, MARLIK, ROOT, SANITIZED, marlik, refused, run_job
from tuned_oracle import Dense, process_covariance, stored_theta

sys.path.append(str(ROOT / "tests" / "bench"))
from using import (KINDS, LEAST_RATE, MOST_RATE, NEAR_ENOUGH, OPTIMA, coverage,  # noqa: E402
                   shortfall)

GP = {"family": "gp", "form": "radial", "smoothness": 2.5}
SEVERAL = [{"family": "polynomial", "degree": [3, 4]}, {"family": "gp"},
           {"family": "gp", "centres": 10}, {"family": "legendre", "degree": 5, "log": ["b"],
                                             "shrinkage": "relevance"}]


def fit(rows, models, data=(), **config):
    pd.DataFrame(rows).to_csv("data.csv", index=False)
    return run_job({"data": {"file": "data.csv", "target": "y", **dict(data)}, "models": models,
                    "replicates": 0, "effects": False, "calibrate": False, **config})


def save(rows):
    pd.DataFrame(rows).to_csv("new.csv", index=False, na_rep="NA")
    return "new.csv"


def printed(command, *arguments):
    """The table, with standard error as its attribute "said"."""
    process = marlik(command, "job.h5", *arguments)
    table = pd.read_csv(io.StringIO(process.stdout), float_precision="round_trip")
    table.attrs["said"] = process.stderr
    return table


def predict(rows, *options):
    return printed("predict", save(rows), *options)


def solve(rows, name, *options):
    return printed("solve", save(rows), "--for", name, *options)


def field(count, seed=1):
    random = np.random.default_rng(seed)
    a, b, site = random.uniform(0, 2, count), random.uniform(1, 9, count), np.arange(count) % 2
    return pd.DataFrame({"a": a, "b": b, "site": np.take(["=east", "west, far"], site), "y": np.exp(
        np.sin(2 * a) + 0.2 * np.log(b) + 0.3 * site + 0.1 * random.normal(size=count))})


def line(count=20, noise=0.1):
    x = np.linspace(0, 10, count)
    return {"x": x, "y": 1 + 2 * x + noise * np.random.default_rng(0).normal(size=count)}


def dense_process():
    """A job's only model in NumPy, on inputs from 0 to 1, and its noise variance."""
    random = np.random.default_rng(3)
    x = np.r_[[[0, 0], [1, 1]], random.random((23, 2))]
    y = np.sin(4 * x[:, 0]) * x[:, 1] + 0.02 * random.normal(size=25)
    results = fit({"x_1": x[:, 0], "x_2": x[:, 1], "y": y}, [GP])
    theta, beta = stored_theta(results, results.best), results["beta"][0]
    return Dense(lambda a, b: process_covariance(GP, theta, a, b), x, y, results["alpha"][0],
                 beta), 1 / beta


# ---- Slopes ----

def test_the_slope_of_a_line_is_its_coefficient():
    fit(line(), [{"family": "linear"}])
    found, term = predict({"x": [-3, 5]}, "--slopes"), printed("show", "--coefficients", "--csv")
    assert_allclose(found["slope_x"], term["estimate"][1], rtol=1e-8)
    assert_allclose(found["slope_x_sd"], term["sd"][1], rtol=1e-4)


def test_the_slopes_of_a_process():
    dense, _ = dense_process()
    points = np.random.default_rng(0).random((300, 2))  # more than a block
    found = predict({"x_1": points[:, 0], "x_2": points[:, 1]}, "--slopes")
    for row in 0, 40, 299:
        for d, step in enumerate(np.eye(2) * 5e-4):
            ends, signs = points[row] + np.array([-step, step]), np.array([-1e3, 1e3])
            assert_allclose(found[f"slope_x_{d + 1}"][row], signs @ dense.mean(ends), atol=1e-4)
            assert_allclose(found[f"slope_x_{d + 1}_sd"][row] ** 2,
                            signs @ dense.between(ends) @ signs, rtol=5e-3)


@pytest.mark.parametrize("data", [{"transform": "log"}, {"bounds": [0.9, 3]}, {"bounds": "auto"}],
                         ids=str)
def test_a_slope_is_that_of_the_mean_and_its_sd_that_of_the_draws(data):
    rows, new = field(60), field(8, 2).drop(columns="y")
    rows["y"] = (rows["y"] > 2) * 1 if data.get("bounds") == "auto" else rows["y"].clip(0.9, 3)
    fit(rows, SEVERAL, data, calibrate=True)
    found, best = predict(new, "--slopes"), predict(new, "--slopes", "--model", "best")
    assert list(found)[-4:] == ["slope_a", "slope_a_sd", "slope_b", "slope_b_sd"]
    for name in "ab":
        ends = pd.concat([new.assign(**{name: new[name] + step}) for step in (-1e-4, 1e-4)])
        low, high = np.split(predict(ends)["mean"].values, 2)
        assert_allclose(found[f"slope_{name}"], (high - low) / 2e-4, rtol=1e-3, atol=1e-5)
        draws = predict(ends, "--draws", 200, "--model", "best").filter(like="draw").values
        low, high = np.split(draws, 2)
        ratios = best[f"slope_{name}_sd"] / ((high - low) / 2e-4).std(axis=1).clip(1e-9)
        assert np.median(ratios) == pytest.approx(1, abs=0.2)


def test_the_sd_of_the_averages_slope_tempers_the_probabilities():
    results = fit(line(), [{"family": "polynomial", "degree": [1, 2, 3]}])
    average, *each = (predict({"x": [0, 4]}, "--slopes", "--model", label)
                      for label in ["average", *results["label"]])
    assert 1e-3 < results["probability"].min() < 0.05
    squares = [own["slope_x_sd"] ** 2 + (own["slope_x"] - average["slope_x"]) ** 2 for own in each]
    assert_allclose(average["slope_x_sd"] ** 2,
                    np.average(squares, axis=0, weights=np.cbrt(results["probability"])), rtol=1e-4)


def test_a_rough_process_steps_by_a_hundredth_of_the_range():
    x = np.linspace(0, 10, 80)
    fit({"x": x, "y": np.random.default_rng(0).normal(size=80).cumsum()},
        [{"family": "gp", "form": "rough"}])
    low, high = (predict({"x": x[5:9] + step})["mean"] for step in (-0.05, 0.05))
    assert_allclose(predict({"x": x[5:9]}, "--slopes")["slope_x"], (high - low) / 0.1, atol=1e-7)


def test_a_process_on_neighbours_answers_as_an_exact_one_does():
    rows, new, found = field(200).drop(columns="site"), field(30, 2), []
    for model in GP, {**GP, "neighbours": 64}:
        fit(rows, [model])
        found.append((predict(new, "--slopes"), solve(new[:3], "a"),
                      printed("next", "-n", 2, "--maximise")))
    (slopes, solved, runs), (own_slopes, own_solved, own_runs) = found
    assert (abs(own_slopes["slope_a"] - slopes["slope_a"]) < 2 * slopes["slope_a_sd"]).all()
    assert (own_slopes["slope_a_sd"] / slopes["slope_a_sd"]).between(1, np.sqrt(200 / 64)).all()
    assert_allclose(own_solved, solved, atol=0.1)
    assert own_runs["mean"][0] == pytest.approx(runs["mean"][0], abs=runs["sd"][0])
    assert "has no formula" in refused("show", "job.h5", "--formula")


def test_a_slope_in_an_input_that_spans_decades():
    dose = np.logspace(-6, 2, 40)
    fit({"dose": dose, "y": np.log(dose) + 1e-3 * np.cos(977 * np.arange(40))},
        [{"family": "linear", "log": ["dose"]}])
    found = predict({"dose": [1e-6, 0.01, 100, -1, np.nan]}, "--slopes")
    assert_allclose(found["slope_dose"], [1e6, 100, 0.01, np.nan, np.nan], rtol=1e-3)


def test_the_columns_of_slopes():
    rows = pd.DataFrame({**line(), "x_sd": np.cos(range(20)), "slope_x": np.sin(range(20))})
    rows["=day"] = pd.Timestamp("2024") + pd.to_timedelta(np.arange(20) * 7 % 20, "D")
    rows["y"] += 3 * (np.arange(20) * 7 % 20)
    fit(rows, [{"family": "linear", "inputs": ["x", "=day"]}])
    found = predict(rows, "--slopes").iloc[0]
    assert found["slope_=day"] == pytest.approx(3, abs=0.02) and found["slope_x_sd"] > 0
    assert found[["slope_x_sd_", "slope_x_sd_sd", "data_slope_x"]].tolist() == [0, 0, 0]

    fit(line(), [{"family": "custom", "terms": ["sqrt(x)"]}])
    found = predict({"x": [0, 1]}, "--slopes")
    assert list(found["slope_x"].isna()) == [True, False] and "No slope" in found.attrs["said"]
    fit(field(20)[["site", "y"]], [{"family": "linear"}])
    assert "only categories" in refused("predict", "job.h5", "data.csv", "--slopes")


@pytest.mark.skipif(SANITIZED, reason="Python cannot load the library")
def test_the_library_gives_the_same_slopes():
    fit(field(40), SEVERAL)
    new, library = field(300, 2), ctypes.CDLL(str(BUILD / "libmarlik_results.so"))
    x = np.pad([new["a"], new["b"], np.arange(300) % 2], [(0, 0), (0, 5)])
    handle, found = ctypes.c_void_p(), np.zeros((2, *x.shape))
    assert library.marlik_results_open(b"job.h5", None, ctypes.byref(handle)) == 0
    assert library.marlik_results_slopes(handle, x.ctypes, ctypes.c_int64(305), ctypes.c_int64(300),
                                         None, None, found[0].ctypes, found[1].ctypes) == 0
    library.marlik_results_close(handle)
    expected = predict(new, "--slopes")[["slope_a", "slope_b", "slope_a_sd", "slope_b_sd"]]
    assert_allclose(found[:, :2, :300].reshape(4, -1).T, expected, rtol=1e-12)
    assert np.isnan(found[:, 2, :300]).all() and not found[:, :, 300:].any()


# ---- Solve ----

def test_a_line_gives_the_classical_calibration_interval():
    x, y = line().values()
    fit({"x": x, "y": y}, [{"family": "linear"}])
    found = solve({"y": [4, 17.5]}, "X")
    assert list(found) == ["row", "solution", "lower", "upper"] and list(found["row"]) == [1, 2]
    slope, intercept = np.polyfit(x, y, 1)
    reach = stats.t.ppf(0.975, 19) ** 2 * np.sum((y - intercept - slope * x) ** 2) / 18
    for row, reading in enumerate([4, 17.5]):
        miss = np.poly1d([slope, intercept - reading])
        spread = 1 + 1 / 20 + np.poly1d([1, -5]) ** 2 / np.sum((x - 5) ** 2)
        assert_allclose(found.iloc[row, 1:], [*miss.roots, *sorted((miss ** 2 - reach * spread).r)],
                        atol=5e-4)


@pytest.mark.parametrize("transform", ["none", "log"])
def test_solutions_are_all_the_crossings_of_what_predict_gives(transform):
    rows, new = field(60), field(270, 2)
    rows["w"], new["w"] = 1 + np.arange(60) % 3, 1 + np.arange(270) % 4
    fit(rows, SEVERAL, {"transform": transform, "weights": "w"}, calibrate=True, restrain=True)
    found = solve(new, "a")
    assert list(found["row"].unique()) == list(range(1, 271))
    assert found["solution"].isna().any() and "Several solutions" in found.attrs["said"]
    found = found.dropna()
    asked, ends = new.iloc[found["row"] - 1], (rows["a"].min(), rows["a"].max())
    assert_allclose(predict(asked.assign(a=found["solution"].values))["median"], asked["y"], 1e-7)
    for end in "lower", "upper":
        there, is_cut = predict(asked.assign(a=found[end].values)), found[end].isin(ends).values
        misses = np.abs(there[["lower", "upper"]].values / there[["y"]].values - 1).min(axis=1)
        assert is_cut.any() and misses[~is_cut].max() < 1e-6

    grid = np.linspace(*ends, 400)
    for row in 0, 1, 2, 269:
        along = predict(new.iloc[[row] * 400].assign(a=grid))
        own = found[found["row"] == row + 1]
        assert len(own) == np.count_nonzero(np.diff(along["median"] > along["y"]))
        for _, each in own.iterrows():
            inside = along[(each["lower"] < grid) & (grid < each["upper"])]
            assert ((inside["lower"] <= inside["y"]) & (inside["y"] <= inside["upper"])).all()


def test_rows_without_a_solution_are_empty_and_explained():
    fit(line(noise=0), [{"family": "linear"}])
    found = solve({"y": [1, 21, 30, np.nan], "x": "to be found"}, "x")
    assert_allclose(found.iloc[:, 1:], np.repeat([[0], [10], [np.nan], [np.nan]], 3, 1), atol=1e-9)
    for words in ("no x in the fitted range, 0 to 10, gives that y: 1 row of new.csv, at line 4",
                  "runs only from 1 to 21", "is missing: 1 row of new.csv, at line 5"):
        assert words in found.attrs["said"]


def test_what_cannot_be_solved_for_is_refused():
    fit(field(30), [{"family": "linear", "inputs": ["a", "site"]}])
    for name, words in [("site", "site is a category"), ("y", "'y' is the target"),
                        ("c", "one of these inputs: a, b"), ("b", "does not depend on b")]:
        assert words in refused("solve", "job.h5", "data.csv", "--for", name)
    assert "needs --for" in refused("solve", "job.h5", "data.csv")
    assert "'y'" in refused("solve", "job.h5", save(field(3)[["site"]]), "--for", "a")
    assert "'site'" in refused("solve", "job.h5", save(field(3)[["y"]]), "--for", "a")


def test_a_date_a_bound_and_a_probability():
    days = pd.Timestamp("2024") + pd.to_timedelta(np.arange(0, 100, 5), "D")
    fit({"day": days, "y": np.arange(20) + 1e-3 * np.cos(977 * np.arange(20))},
        [{"family": "linear"}])
    assert solve({"y": [2.1]}, "day")["solution"][0].startswith("2024-01-11T1")

    x, y = line(60, noise=1).values()
    fit({"x": x, "y": (y - 6).clip(0)}, [{"family": "linear"}], {"bounds": [0, None]})
    found = solve({"y": [0, -1]}, "x")
    around = predict({"x": found["solution"][0] + np.array([-1e-6, 1e-6])})["median"]
    assert around[0] == 0 < around[1] and found["lower"][0] == 0 and np.isnan(found["solution"][1])

    fit({"x": x, "y": (line(60, noise=4)["y"] > 11) * 1}, [{"family": "linear"}],
        {"bounds": "auto"}, calibrate=True)
    found = solve({"y": [0.5, 0.8, 1]}, "x")
    assert_allclose(predict({"x": found["solution"]})["mean"], [0.5, 0.8, np.nan], rtol=1e-7)
    assert 3 < found["lower"][0] < 5 < found["upper"][0] < 7


# ---- Next ----

@pytest.mark.parametrize("option, sign", [(None, 0), ("--minimise", 1), ("--maximise", -1)])
def test_runs_are_chosen_as_by_dense_algebra(option, sign):
    dense, noise = dense_process()
    points = np.stack(np.meshgrid(*[np.linspace(0, 1, 19)] * 2), axis=-1).reshape(-1, 2)
    found = printed("next", "-n", 2, "--candidates",
                    save({"x_1": points[:, 0], "x_2": points[:, 1]}), *[option] * bool(option))
    mean, covariance, chosen = sign * dense.mean(points), dense.between(points), []
    spacing = min((noise ** 0.5 / np.ptp(mean)) ** 0.5, 0.25) if sign else 0.25
    for _ in range(2):  # the next two would be left to chance
        s = np.diag(covariance) ** 0.5
        z = ((mean + s).min() - mean) / s
        score = (s * (z * stats.norm.cdf(z) + stats.norm.pdf(z))
                 * (1 - np.sqrt(noise / (s * s + noise))) if sign else
                 (covariance ** 2).sum(axis=0) / (s * s + noise))
        score[(abs(points[:, None] - points[chosen]).max(axis=2) < spacing).any(axis=1)] = -1
        chosen.append(score.argmax())
        column = covariance[chosen[-1]]
        covariance = covariance - np.outer(column, column) / (column[chosen[-1]] + noise)
    assert_allclose(found[["x_1", "x_2"]], points[chosen])
    assert_allclose(found[["mean", "sd"]], predict(found[["x_1", "x_2"]])[["mean", "sd"]])


@pytest.mark.parametrize("options", [[], ["--maximise"]], ids=str)
def test_generated_runs_are_distinct_rows_inside_the_ranges(options):
    rows = field(60).rename(columns={"a": "mean"})
    rows["day"] = pd.Timestamp("2024") + pd.to_timedelta(np.arange(60) * 7 % 60, "D")
    rows["plot"] = [f"p{k % 7}" for k in range(60)]
    fit(rows, [{"family": "gp"}], {"transform": "log", "group_by": "plot", "random_intercept": True,
                                   "inputs": ["mean", "b", "site", "day"]})
    found = printed("next", "-n", 12, *options)
    assert list(found) == ["data_mean", "b", "site", "day", "mean", "sd"]
    assert len(found.drop_duplicates()) == 12 and set(found["site"]) <= {"'=east", "west, far"}
    again = predict(found.drop(columns="mean").rename(columns={"data_mean": "mean"})
                    .replace("'=east", "=east"))
    assert not again["extrapolated"].any()
    assert_allclose(found[["mean", "sd"]], again[["mean", "sd"]], rtol=1e-7)
    assert not options or found["mean"][0] > rows["y"].quantile(0.8)


def test_few_or_useless_candidates():
    fit(line(), [{"family": "linear"}])
    for count, words in (1, "no choice to make"), (3, "Only 1 of the 3 runs is listed"):
        found = printed("next", "-n", count, "--minimise", "--candidates", save({"x": [12]}))
        assert list(found["x"]) == [12] and words in found.attrs["said"]
    found = printed("next", "-n", 4, "--candidates", save({"x": [5, np.nan, 0, 5]}))
    assert list(found["x"]) == [0, 5] and "missing input: 1 row" in found.attrs["said"]
    many = save({"x": np.r_[np.linspace(2, 10, 5000), 0]})
    assert list(printed("next", "--minimise", "--candidates", many)["x"]) == [0]
    assert "no candidate in" in refused("next", "job.h5", "--candidates", save({"x": [np.nan]}))
    assert "no rows" in refused("next", "job.h5", "--candidates", save({"x": []}))
    assert "not both" in refused("next", "job.h5", "--minimise", "--maximise")
    assert "-n" in refused("next", "job.h5", "-n", 0)
    assert "input of this job" in refused("next", "job.h5", "-o", "data.csv")


# ---- The quick part of bench/using.py ----

@pytest.mark.rate
def test_slopes_and_solutions_hold_the_truth():
    """The rows of one set hit or miss together, so twenty sets leave an error of their own."""
    rates = np.array([coverage(KINDS[kind], seed, program=MARLIK)
                      for kind in ("100 rows", "positive") for seed in range(10)])
    mean, error = rates.mean(axis=0), 2 * stats.sem(rates)
    assert (LEAST_RATE - error <= mean).all() and (mean <= MOST_RATE + error).all(), (mean, error)


@pytest.mark.rate
@pytest.mark.parametrize("name", OPTIMA)
def test_six_batches_find_the_minimum(name):
    assert shortfall(name, 0, program=MARLIK) <= NEAR_ENOUGH
