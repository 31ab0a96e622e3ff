"""The numbers of `marlik predict` and `marlik kernel`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from bases import basis, expand, family
from harness import marlik, refused, run_job, write_csv
from oracle import exact
from predictions import Posterior, fit, predict, sine_rows, table

GRID = [family("polynomial", [0, 3, 4]), family("gaussian", [4, 6]), family("sigmoid", 5)]
POINTS = np.linspace(-0.2, 1.2, 15)
KEEP_ALL = {"keep_models": "all"}


def references(results, rows, entries, points, intercept="flat"):
    """For each model: its posterior, and its basis at the points."""
    x = exact(rows["x"][:, None])
    return [(Posterior(basis(model, x), rows["t"], alpha, beta, rows.get("c"), intercept),
             basis(model, exact(points[:, None]), x))
            for model, alpha, beta in zip(expand(entries), results["alpha"], results["beta"])]


def mixture_quantile(law, shares, means, scales, level):
    low, high = (means - 9 * scales).min(axis=0), (means + 9 * scales).max(axis=0)
    for _ in range(100):
        middle = (low + high) / 2
        below = shares @ law.cdf((middle - means) / scales) < level
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return middle


def assert_mixture(found, parts, shares, degrees, weight=1):
    means = np.array([posterior.mean(phi) for posterior, phi in parts])
    own = np.array([posterior.variance(phi) for posterior, phi in parts])
    total = own + np.array([[1 / posterior.beta] for posterior, _ in parts]) / weight
    shares = np.asarray(shares) / np.sum(shares)
    law = stats.t(degrees) if degrees else stats.norm()
    first, third = (mixture_quantile(law, shares, means, np.sqrt(total), level)
                    for level in (0.25, 0.75))
    clipped = np.clip(means, first - 3 * (third - first), third + 3 * (third - first))
    spread = shares @ (clipped - shares @ clipped) ** 2
    assert_allclose(found["mean"], shares @ clipped, rtol=1e-9, atol=1e-11)
    counted = np.minimum(1, (3 * (third - first)) ** 2 / total)
    assert_allclose(found["sd_model"], np.sqrt(shares @ (counted * own) + spread), rtol=1e-9)
    assert_allclose(found["sd"], np.sqrt(shares @ (counted * total) + spread), rtol=1e-9)
    for name, level in ("lower", 0.025), ("upper", 0.975):
        assert_allclose(shares @ law.cdf((found[name] - means) / np.sqrt(total)), level, atol=1e-9)


@pytest.mark.parametrize("prior, degrees", [
    ({}, 11), ({"intercept": "shared"}, 12), ({"intercept": "none", "beta": 9}, None)])
def test_average_best_and_named_models(prior, degrees):
    rows = sine_rows(12)
    results = fit(rows, GRID, prior=prior, output=KEEP_ALL)
    parts = references(results, rows, GRID, POINTS, prior.get("intercept", "flat"))
    found = predict(results.path, {"x": POINTS})
    assert list(found) == ["x", "mean", "sd", "sd_model", "lower", "upper", "extrapolated",
                           "median"]
    assert_array_equal(found["x"], POINTS)
    assert_array_equal(found["extrapolated"], (POINTS < min(rows["x"])) | (POINTS > max(rows["x"])))
    assert_mixture(found, parts, results["probability"], degrees)
    for choice, index in ("best", results.attrs["best_model"]), ("polynomial_0", 0):
        found = predict(results.path, {"x": POINTS}, "--model", choice)
        assert_mixture(found, [parts[index]], [1], degrees)


def test_the_average_is_over_the_kept_models():
    rows = sine_rows(40)
    results = fit(rows, GRID)
    kept = [f"posterior/{label}/weights" in results for label in results["label"]]
    assert not kept[0]
    assert_mixture(predict(results.path, {"x": POINTS}), references(results, rows, GRID, POINTS),
                   results["probability"] * kept, 39)
    assert "keep_models=all" in refused("predict", results.path, "new.csv", "--model",
                                        "polynomial_0")


def test_an_improbable_model_cannot_run_away_with_the_mean():
    rows, points = sine_rows(25), np.array([-30, -3, 0.5, 2, 100])
    grid = [family("gaussian", 5), family("polynomial", [0, 14])]
    results = fit(rows, grid, output=KEEP_ALL)
    parts = references(results, rows, grid, points)
    assert 0 < results["probability"][2] < 0.2 and abs(parts[2][0].mean(parts[2][1])[0]) > 1e9
    found = predict(results.path, {"x": points})
    assert_allclose(found["mean"][[0, -1]], 0, atol=3)
    assert np.all(found["sd"] < 5)


def test_nor_can_its_variance_under_a_logarithm():
    rows = sine_rows(25)
    grid = [family("gaussian", 5), family("polynomial", [0, 14])]
    write_csv({"x": rows["x"], "t": np.exp(rows["t"])})
    results = run_job({"data": {"file": "data.csv", "target": "t", "transform": "log"},
                       "models": grid, "replicates": 0, "output": KEEP_ALL})
    found = predict(results.path, {"x": [-0.2, 1.2]})
    assert np.all((found["lower"] < found["mean"]) & (found["mean"] < 20))


@pytest.mark.rate
def test_the_average_holds_on_a_skewed_input():
    for seed in range(12):
        random = np.random.default_rng(seed)
        x = random.lognormal(size=600)
        t = 3 * x / (1 + x) + 0.1 * random.standard_normal(len(x))
        results = fit({"x": x[:100], "t": t[:100]}, None, name=f"job{seed}")
        found = predict(results.path, {"x": x[100:]})
        assert np.all((found["lower"] < found["mean"]) & (found["mean"] < found["upper"]))
        assert np.sqrt(np.mean((found["mean"] - t[100:]) ** 2)) < 0.2


def test_a_restrained_average_follows_its_formula():
    rows, points = sine_rows(25), np.array([-3, -0.3, 0.5, 1.001, 1.3, 50])
    results = fit(rows, [family("polynomial", 7)], restrain=True)
    edges = points.clip(rows["x"].min(), rows["x"].max())
    free, inside = (predict(results.path, {"x": x}, "--model", "best") for x in (points, edges))
    limit = results.attrs["restraint_sd"] * (0.25 + 2 * abs(points - edges) / np.ptp(rows["x"]))
    assert results.attrs["restraint_sd"] == pytest.approx(rows["t"].std(), rel=0.03)
    kept, change = np.minimum(limit / free["sd_model"], 1) ** 2, free["mean"] - inside["mean"]
    assert kept.min() < 1e-6 and kept[2] == 1
    found = predict(results.path, {"x": points}, "--draws", 2000)
    assert_allclose(found["mean"], inside["mean"] + kept * change, rtol=1e-9)
    assert_allclose(found["sd_model"], np.minimum(np.hypot(free["sd_model"], (1 - kept) * change),
                                                  np.hypot(inside["sd_model"], 10 * limit)))
    draws = np.array([found[f"draw_{k + 1}"] for k in range(2000)])
    assert_allclose(((draws - found["mean"]) / found["sd_model"]).std(axis=0), 1, atol=0.06)
    assert_allclose(((draws - found["mean"]) / found["sd_model"]).mean(axis=0), 0, atol=0.08)


def test_restrained_results_do_not_pass_for_unrestrained_ones():
    fit(sine_rows(25), [family("polynomial", 3)], restrain=True)
    assert "--overwrite" in refused("run", "job.yaml", "-o", "job.h5", "--set", "restrain=false")


def test_after_an_update_the_average_is_restrained_at_the_new_edge():
    x = np.linspace(0, 9, 300)
    t = x + np.sin(x) / 2 + 0.05 * np.random.default_rng(0).standard_normal(len(x))
    results = fit({"x": x[:200], "t": t[:200]}, [family("polynomial", 9)], restrain=True)
    marlik("update", results.path, write_csv({"x": x[200:], "t": t[200:]}), "-o", "updated.h5")
    edge, far = predict("updated.h5", {"x": [9, 100]})["mean"]
    assert far == pytest.approx(edge, abs=0.01) and edge == pytest.approx(t[-1], abs=0.2)


def test_a_restrained_forecast_keeps_its_season():
    random, days = np.random.default_rng(0), np.arange(168)
    t = 2 * (days % 7 > 4) + 0.3 * random.standard_normal(len(days)).cumsum()
    results = fit({"x": days[:140], "t": t[:140]}, None, folds=0)
    forecast = predict(results.path, {"x": days[161:]})["mean"]
    assert forecast[5:].mean() - forecast[:5].mean() == pytest.approx(2, abs=0.4)


def test_the_default_grid_follows_a_line_far_outside():
    x, far = np.linspace(0, 1, 40), np.array([-5, 2, 20])
    t = 3 * x + 0.01 * np.random.default_rng(0).standard_normal(len(x))
    assert_allclose(predict(fit({"x": x, "t": t}, None).path, {"x": far})["mean"], 3 * far, 0.02)


@pytest.mark.parametrize("seed", range(3))
def test_the_default_grid_stays_sane_past_a_tail_that_no_logarithm_shortens(seed):
    random = np.random.default_rng(seed)
    a, b = random.lognormal(size=(2, 1100))
    t = a * np.sqrt(b) * random.lognormal(0, 0.5, len(a))
    results = fit({"a": a[:100] + 10, "b": b[:100] + 10, "t": t[:100]}, None, folds=0)
    found = predict(results.path, {"a": a[100:] + 10, "b": b[100:] + 10})
    assert results.attrs["transform"] == "log" and np.isfinite(found["upper"]).all()
    assert np.sqrt(np.mean((found["mean"] - t[100:]) ** 2)) < 1.5 * t.std()


def test_a_row_has_its_own_weight_or_else_the_median():
    rows = {**sine_rows(20), "c": np.random.default_rng(2).uniform(1, 9, 20)}
    results = fit(rows, GRID, output=KEEP_ALL)
    parts, median = references(results, rows, GRID, POINTS), np.median(rows["c"])
    assert_mixture(predict(results.path, {"x": POINTS}), parts, results["probability"], 19, median)
    own = np.r_[0, np.nan, np.linspace(0.1, 30, len(POINTS) - 2)]
    assert_mixture(predict(results.path, {"x": POINTS, "c": own}), parts, results["probability"],
                   19, np.r_[median, median, own[2:]])
    write_csv({"x": [0.1, 0.2], "c": [1, -1]}, "new.csv")
    assert "line 3" in refused("predict", results.path, "new.csv")


def covered(found):
    return np.mean((found["lower"] < found["t"]) & (found["t"] < found["upper"]))


@pytest.mark.rate
def test_merged_copies_leave_the_interval_whole():
    shares = []
    for seed in range(6):
        rows = {name: np.r_[values, np.zeros(200)] for name, values in sine_rows(60, seed).items()}
        data = {"file": write_csv(rows), "target": "t"}
        results = run_job({"data": data, "replicates": 0}, name=f"job{seed}")
        assert (results.attrs["n_rows"], results.attrs["median_weight"]) == (61, 1)
        shares.append(covered(predict(results.path, sine_rows(1000, seed=99))))
    assert np.mean(shares) >= 0.92


def test_a_pinned_row_leaves_the_interval_whole_or_is_refused():
    def line(x, seed):
        return {"x": x, "t": 2 * x + 0.1 * np.random.default_rng(seed).standard_normal(len(x))}

    shares = []
    for seed in range(12):
        rows = {**line(np.linspace(0, 1, 20), seed), "c": np.r_[1e8, np.full(19, 100)]}
        rows["t"][0] = 0
        results = fit(rows, [family("polynomial", [1, 2])], name=f"job{seed}")
        noise = (100 * results["beta"][results.attrs["best_model"]]) ** -0.5
        assert f"has an sd of {noise:.4g}" in results.process.stdout
        shares.append(covered(predict(results.path, line(np.linspace(0, 1, 1000), 99))))
    assert np.mean(shares) >= 0.92
    rows["c"][3] = 1e32
    assert "line 5" in refused("run", write_csv(rows), "--target", "t", "--set", "data.weights=c")


def test_uniform_weights_leave_the_error_bars_alone():
    rows = sine_rows(20)
    plain = predict(fit(rows, GRID).path, {"x": POINTS})
    weighted = predict(fit({**rows, "c": np.full(20, 20)}, GRID).path, {"x": POINTS})
    for name in plain:
        assert_allclose(weighted[name], plain[name], rtol=1e-6, atol=1e-7)


def test_error_bars_on_an_ill_conditioned_basis():
    rows = sine_rows(40, noise=1e-7)
    entries, points = [family("gaussian", 16, width=4)], np.linspace(0.1, 0.9, 9)
    results = fit(rows, entries)
    [(posterior, phi)] = references(results, rows, entries, points)
    assert np.linalg.cond(results[f"posterior/{results.best}/precision_factor"]) > 1e8
    found = predict(results.path, {"x": points})
    assert_allclose(found["sd_model"], np.sqrt(posterior.variance(phi)), rtol=1e-5)
    assert_allclose(found["mean"], posterior.mean(phi), atol=1e-10)


@pytest.mark.parametrize("value", [7, 0])
def test_a_constant_target_is_predicted(value):
    found = predict(fit({**sine_rows(20), "t": np.full(20, value)}, GRID).path, {"x": POINTS})
    for name, expected in ("mean", value), ("lower", value), ("upper", value), ("sd", 0):
        assert_allclose(found[name], expected, atol=1e-11)


def test_dependent_columns_predict_exactly():
    u = np.linspace(-1, 2, 12)
    results = fit({"a": u, "b": -u, "d": 3 * u, "t": 2 * u}, [family("linear", 3)])
    found = predict(results.path, {"d": 3 * POINTS, "a": POINTS, "b": -POINTS})
    assert list(found)[:3] == ["a", "b", "d"]
    assert_allclose(found["mean"], 2 * POINTS, atol=1e-12)


def test_error_bars_are_narrowest_at_the_mean_of_x():
    rows = sine_rows(30)
    x = 80 + 20 * rows["x"]
    results = fit({"x": x, "t": x + rows["t"]}, [family("polynomial", 1, raw=True)])
    found = predict(results.path, {"x": np.r_[0, x.mean() + np.array([-0.01, 0, 0.01])]})
    assert np.argmin(found["sd_model"]) == 2


def test_more_weights_than_rows():
    results = fit({"a": [1], "b": [1], "t": [1]}, [family("linear", 2, raw=True)],
                  prior={"intercept": "none", "alpha": 1, "beta": 1},
                  data={"file": "job.csv", "target": "t", "inputs": ["a", "b"]})
    assert_allclose(results[f"posterior/{results.best}/covariance"],
                    np.array([[0, 0, 0], [0, 2, -1], [0, -1, 2]]) / 3, atol=1e-15)
    assert_allclose(predict(results.path, {"a": [1], "b": [-1]})["sd"] ** 2, 3)


def test_sums_and_logarithms_are_rebuilt_from_the_file():
    random = np.random.default_rng(3)
    a, b = np.exp(random.normal(size=(2, 60)))
    rows = {"a": a, "b": b, "t": np.log(a) + np.sin(2 * b) + 0.1 * random.normal(size=60)}
    models = [{"sum": [{"family": "bspline", "count": 5, "inputs": ["a"]},
                       {"family": "fourier", "harmonics": 2, "period": np.pi, "inputs": ["b"]}],
               "log": ["a"]},
              family("gaussian", 3, layout="tensor", width=1.5),
              family("legendre", 3, interactions=1)]
    results = fit(rows, models, output=KEEP_ALL)
    for label, error in zip(results["label"], results["train_mse"]):
        found = predict(results.path, rows, "--model", label)
        assert_allclose(np.mean((found["mean"] - found["t"]) ** 2), error, rtol=1e-9)


def test_rows_that_a_logarithm_cannot_take():
    rows = sine_rows(15)
    results = fit({**rows, "x": rows["x"] + 1}, output=KEEP_ALL,
                  models=[family("legendre", 3, log=["x"]), family("legendre", 3)])
    logged, plain = results["label"]
    points = {"x": [1.5, 0, -1]}
    average, alone = predict(results.path, points), predict(results.path, points, "--model", plain)
    for name in "mean", "sd", "lower":
        assert_allclose(average[name][1:], alone[name][1:])
        assert average[name][0] != alone[name][0]
    assert "2 rows of new.csv, the first at line 3" in marlik("predict", results.path,
                                                              "new.csv").stderr
    found = predict(results.path, points, "--model", logged, "--draws", 1)
    assert_array_equal(np.isnan([found["mean"], found["draw_1"]]), [[False, True, True]] * 2)
    assert_array_equal(found["extrapolated"], [0, 1, 1])
    assert "logarithm" in refused("kernel", results.path, "job.csv", "--at", 0, "--model", logged)
    write_csv({**points, "t": [1, 2, 3]}, "more.csv")
    assert "line 3" in refused("update", results.path, "more.csv", "-o", "updated.h5")


def draws(found):
    return np.array([values for name, values in found.items() if name.startswith("draw_")])


def test_draws_follow_the_posterior():
    rows, points, count = sine_rows(12), np.array([0.1, 0.15, 0.6, 1.05]), 10000
    results = fit(rows, GRID, output=KEEP_ALL)
    posterior, phi = references(results, rows, GRID, points)[4]
    found = draws(predict(results.path, {"x": points}, "--draws", count, "--model", "gaussian_6"))
    white = np.linalg.solve(np.linalg.cholesky(posterior.between(phi)),
                            (found - posterior.mean(phi)).T)
    assert_allclose(white.mean(axis=1), 0, atol=4 / np.sqrt(count))
    assert_allclose(np.cov(white), np.eye(4), atol=6 / np.sqrt(count))
    average = predict(results.path, {"x": points}, "--draws", count)
    assert_allclose((draws(average).mean(axis=0) - average["mean"]) / average["sd_model"], 0,
                    atol=4 / np.sqrt(count))
    assert_allclose(draws(average).std(axis=0), average["sd_model"], rtol=0.05)


def test_a_draw_is_one_function_on_every_row():
    path = fit(sine_rows(30), [family("polynomial", [2, 3])]).path
    x = np.linspace(0, 1, 700)
    first = draws(predict(path, {"x": x}, "--draws", 3))
    for curve in first:
        assert_allclose(np.polyval(np.polyfit(x, curve, 3), x), curve, atol=1e-10)
    assert_allclose(draws(predict(path, {"x": x[:5]}, "--draws", 9))[:3], first[:, :5])
    assert not np.allclose(draws(predict(path, {"x": x}, "--draws", 3, "--seed", 2)), first)


@pytest.mark.parametrize("intercept", ["flat", "shared", "none"])
def test_the_kernel_weighs_the_targets_into_the_mean(intercept):
    rows = {**sine_rows(25), "c": np.random.default_rng(2).uniform(1, 9, 25)}
    results = fit(rows, GRID, prior={"intercept": intercept}, output=KEEP_ALL)
    parts = references(results, rows, GRID, np.array([0.3]), intercept)
    kernels = np.vstack([posterior.kernel(phi) for posterior, phi in parts])
    for arguments, choice, expected in (
            ([], "best", kernels[results.attrs["best_model"]]),
            (["--model", "average"], "average", results["probability"] @ kernels)):
        found = table("kernel", results.path, "job.csv", "--at", 0.3, *arguments)
        assert list(found) == ["x", "kernel"]
        assert_allclose(found["kernel"], expected, atol=1e-11)
        assert_allclose(found["kernel"] @ rows["t"],
                        predict(results.path, {"x": [0.3]}, "--model", choice)["mean"], atol=1e-11)
        assert (abs(found["kernel"].sum() - 1) < 1e-11) == (intercept == "flat")


def test_the_kernel_leaves_out_the_rows_that_the_fit_did():
    random = np.random.default_rng(4)
    rows = {**sine_rows(300), "y": random.random(300), "c": random.integers(0, 3, 300) * 1.0}
    rows["t"][3] = rows["y"][270] = rows["c"][8] = np.nan
    results = fit(rows, [family("legendre", 4)])
    kernel = table("kernel", results.path, "job.csv", "--at", "-0.1, 0.5")["kernel"]
    assert list(np.flatnonzero(np.isnan(kernel))) == [3, 8, 270]
    assert_allclose(np.nansum(kernel), 1)
    assert_allclose(np.nansum(kernel * rows["t"]),
                    predict(results.path, {"x": [-0.1], "y": [0.5]})["mean"])
    assert "2 numbers" in refused("kernel", results.path, "job.csv", "--at", 1)


def test_each_model_of_the_average_has_its_own_degrees_of_freedom():
    """The stated errors suffice for the line, which is Gaussian, but not for the constant."""
    x = np.linspace(0, 1, 5)
    rows = {"x": x, "u": np.full(5, 0.1), "t": 10 * x + [0.05, -0.04, 0.02, -0.06, 0.03]}
    data = {"file": write_csv(rows), "target": "t", "sigma": "u"}
    for keep in "all", "plausible":
        results = fit(rows, [family("polynomial", [0, 1])], data=data, output={"keep_models": keep})
        found = predict(results.path, {"x": [0.5]})
        assert_allclose((found["upper"] - found["lower"]) / 2,
                        stats.norm.ppf(0.975) * 0.1 * np.sqrt(1 + 1 / 5), rtol=0.01)


def test_a_mixture_of_a_gaussian_and_a_student():
    x = np.linspace(0, 1, 5)
    rows = {"x": x, "u": np.full(5, 0.1), "t": 0.45 * x + [0.05, -0.04, 0.02, -0.06, 0.03]}
    data = {"file": write_csv(rows), "target": "t", "sigma": "u"}
    results = fit(rows, [family("polynomial", [0, 1])], data=data, output=KEEP_ALL)
    shares, new = results["probability"], {"x": [0.9], "t": [0.1]}
    assert shares.min() > 0.05 and results["beta"][0] < results["beta"][1] == 1
    flat, line = (predict(results.path, new, "--model", label) for label in results["label"])
    laws = stats.t(4, flat["mean"], flat["sd"]), stats.norm(line["mean"], line["sd"])
    found = predict(results.path, new)
    for name, level in ("lower", 0.025), ("median", 0.5), ("upper", 0.975):
        assert_allclose(shares @ [law.cdf(found[name]) for law in laws], level, atol=1e-9)
    assert_allclose(np.exp(found["log_density"]), shares @ [law.pdf(0.1) for law in laws])
