"""What marlik-report draws, against NumPy and the results file."""

import csv
import os

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import SANITIZED, marlik, run_job, write_csv, write_hdf5
from reports import POLYNOMIALS, Drawn, file_job, sine_columns

pytestmark = pytest.mark.skipif(SANITIZED, reason="the report is Python")


def band(axes, x):
    """The lower and upper edge of the first filled band, at each x."""
    corners = axes.collections[0].get_paths()[0].vertices
    return np.array([[f(corners[corners[:, 0] == at, 1]) for at in x] for f in (min, max)])


def test_the_ranking_figures_hold_the_numbers_of_the_file():
    results = file_job(sine_columns(), replicates=30)
    drawn, best = Drawn(), results.attrs["best_model"]
    sizes, evidence = drawn.line("evidence", "plain")
    assert_allclose([sizes, evidence],
                    [range(5), results["log_evidence"] - results["log_evidence"].max()])
    each = results["replicate_log_evidence"]
    assert_allclose(band(drawn.axes("evidence")[0], sizes),
                    np.percentile(each - each.max(axis=0), [5, 95], axis=1))
    assert_allclose(drawn.line("bias_variance", "their sum")[1], results["expected_loss"])
    assert_allclose(drawn.line("bias_variance", "variance")[1], results["variance"])
    for bars, name in zip(drawn.axes("selection")[0].containers,
                          ("probability", "selection_frequency")):
        assert bars.datavalues[0] == results[name][best]
        assert sum(bars.datavalues) == pytest.approx(1)
    shown = np.argsort(-results["log_evidence"])[:len(drawn.axes("occam")[0].get_yticks())]
    for bars, name in zip(drawn.axes("occam")[0].containers, ("log_likelihood", "occam_factor")):
        assert_allclose(bars.datavalues, results[name][shown] - results[name][best])
    assert f"to within {results.attrs['held_out_rmse']:.2g} (RMS)" in drawn.answer
    assert "Figure 3.14" not in drawn.charts["evidence"].caption


def test_the_fit_and_its_kernel_are_those_of_the_closed_form():
    x, t = sine_columns().values()
    file_job({"x": x, "t": t}, [{"family": "polynomial", "degree": 3, "raw": True}],
             prior={"intercept": "shared", "alpha": 0.01, "beta": 25})
    drawn = Drawn()
    assert list(drawn.charts) == ["fit", "residuals", "alpha", "kernel"]
    assert "The noise in t has an sd of 0.2." in drawn.words
    covariance = np.linalg.inv(0.01 * np.eye(4) + 25 * np.vander(x, 4).T @ np.vander(x, 4))
    weights = 25 * covariance @ np.vander(x, 4).T @ t
    grid, mean = drawn.line("fit", "predictive mean")
    phi = np.vander(grid, 4)
    assert_allclose(mean, phi @ weights, atol=1e-9)
    half = 1.959964 * np.sqrt(1 / 25 + np.sum(phi @ covariance * phi, axis=1))
    assert_allclose(band(drawn.axes("fit")[0], grid), [mean - half, mean + half], atol=1e-5)
    shown_x, z = drawn.axes("residuals")[0].lines[-1].get_xydata().T
    assert_allclose(z[np.argsort(shown_x)], 5 * (t - np.polyval(weights, x))[np.argsort(x)])
    middle = (x.min() + x.max()) / 2
    assert_allclose(drawn.line("kernel", f"prediction at {middle:.3f}")[1],
                    25 * phi @ covariance @ np.vander([middle], 4)[0], atol=1e-9)


def test_effects_are_the_slopes_of_a_plane_with_the_steepest_first():
    x = np.random.default_rng(1).random((300, 70))
    t = 3 * x[:, 68] - 8 * x[:, 2] + 1e-4 * np.random.default_rng(2).normal(size=300)
    source = write_hdf5({"run/x": x, "run/t": t})
    run_job({"data": {"file": source, "target": "/run/t"}, "models": [{"family": "linear"}],
             "replicates": 0})
    drawn = Drawn()
    assert "12 of the 70 inputs" in drawn.charts["effects"].caption
    for axes, name, slope in zip(drawn.axes("effects"), ("run/x_3", "run/x_69"), (-8, 3)):
        assert axes.get_xlabel() == name
        assert np.polyfit(*axes.lines[0].get_xydata().T, 1)[0] == pytest.approx(slope, abs=1e-3)
    assert_allclose(*drawn.axes("predicted")[0].lines[-1].get_xydata().T, atol=1e-3)


def test_an_input_that_acts_only_through_another_is_not_drawn_flat():
    x = np.random.default_rng(1).uniform(-1, 1, (200, 3))
    x[:, 2] = x[:, 2] > 0
    results = file_job({"a": x[:, 0], "b": x[:, 1], "on": x[:, 2],
                        "t": x[:, 0] * (1 + 2 * x[:, 1]) + 0.2 * x[:, 2]},
                       [{"family": "legendre", "degree": 3}])
    drawn = Drawn()
    a, b, on = drawn.axes("effects")
    assert "alone" in b.get_title("left")
    assert max(np.ptp(line.get_ydata()) for line in b.lines[2:]) > 2
    assert on.lines[0].get_linestyle() == "None"
    assert np.diff(on.lines[0].get_ydata()) == pytest.approx(0.2, abs=1e-3)
    totals = drawn.axes("shares")[0].containers[1].datavalues
    assert_allclose(totals, 100 * results["effects/total"])


def test_predictions_are_from_the_other_rows():
    random = np.random.default_rng(1)
    x = random.random((25, 2))
    t = x @ [1, 2] + 0.3 * random.normal(size=25)
    results = file_job({"a": x[:, 0], "b": x[:, 1], "t": t}, [{"family": "legendre", "degree": 3}])
    observed, predicted = Drawn().axes("predicted")[0].lines[-1].get_xydata().T
    assert np.mean((observed - predicted) ** 2) == pytest.approx(results["loo_mse"][0])


@pytest.mark.parametrize("keep_data", [False, True])
@pytest.mark.parametrize("inputs", [["site"], ["day"], ["site", "day"]], ids="+".join)
def test_categories_dates_and_stated_errors(inputs, keep_data):
    random = np.random.default_rng(1)
    levels, days = random.integers(3, size=60), random.integers(19000, 19400, 60)
    names = np.array(["=east", "north, far", "south"])
    t = levels + days / 100 + 0.1 * random.normal(size=60)
    with open("data.csv", "w", newline="") as file:
        csv.writer(file).writerows([["site", "day", "error", "t"], *zip(
            names[levels], days.astype("datetime64[D]"), np.full(60, 0.1), t)])
    run_job({"data": {"file": "data.csv", "target": "t", "inputs": inputs, "sigma": "error"},
             "models": [{"family": "linear"}], "replicates": 0, "output": {"keep_data": keep_data}})
    drawn = Drawn()
    assert drawn.remark is None and drawn.rows.fitted
    panels = {axes.get_xlabel(): axes for axes in drawn.axes("effects" if inputs[1:] else "fit")}
    for name, x in zip(inputs, drawn.rows.x.T):
        assert sorted(x) == sorted(levels if name == "site" else days)
        panels[name].figure.canvas.draw()
        ticks = [label.get_text() for label in panels[name].get_xticklabels()]
        assert ticks == list(names) if name == "site" else "2023" in ticks
    if len(inputs) == 1:
        bars = np.array(panels[inputs[0]].collections[0].get_segments())
        assert_allclose(np.ptp(bars[:, :, 1], axis=1), 0.2)


def test_a_short_period_is_drawn_finely_enough():
    x = np.random.default_rng(1).uniform(0, 100, 200)
    file_job({"x": x, "t": np.sin(2 * np.pi * x)},
             [{"family": "fourier", "harmonics": 1, "period": 1}])
    assert_allclose(np.interp(x, *Drawn().line("fit", "predictive mean")), np.sin(2 * np.pi * x),
                    atol=0.04)


def test_estimators_on_generated_data():
    results = run_job({
        "data": {"generate": {"function": "sine", "rows": 25, "noise": 0.3}},
        "models": [{"family": "gaussian", "count": 9}], "replicates": 25,
        "estimators": [{"method": "ridge", "ln_lambda": [2, -4, -1]}, {"method": "least_squares"},
                       {"method": "lasso", "ln_lambda": [-2]}, {"method": "lms", "rate": 1000}]})
    drawn = Drawn()
    ridge = np.argsort(results["estimators/ln_lambda"][:3])
    assert [axes.get_title("left") for axes in drawn.axes("lambda")] == ["ridge", "lasso"]
    assert_allclose(drawn.line("lambda", "bias²"),
                    [[-4, -1, 2], results["estimators/bias2"][0, ridge]])
    assert_allclose(drawn.line("ensemble", "mean fit", 2)[1],
                    results["ensemble/mean"][1 + ridge[-1]])
    assert_allclose(np.sort(drawn.line("fit", "data")[1]), np.sort(results["ensemble/data_t"]))
    x, truth = drawn.line("fit", "true function")
    assert_allclose(truth, np.sin(2 * np.pi * x), atol=1e-12)
    assert drawn.estimators.columns["method"][-1].startswith("lms, rate 1000, ")
    assert drawn.estimators.columns["status"][-1] == "diverged"


@pytest.mark.parametrize("keep_data", [False, True])
def test_rows_of_no_weight_or_with_gaps_are_not_drawn(keep_data):
    x, t = sine_columns().values()
    weights = np.r_[0, np.linspace(0.5, 3, 39)]
    t[0], x[1] = -999, np.nan
    results = file_job({"x": x, "w": weights, "t": t}, [{"family": "linear"}], {"weights": "w"},
                       output={"keep_data": keep_data})
    if keep_data:
        os.remove("data.csv")
    drawn = Drawn()
    order, own = np.argsort(drawn.rows.t), 2 + np.argsort(t[2:])
    assert drawn.remark is None and drawn.rows.count == 38
    assert_allclose(drawn.rows.z[order],
                    (t[own] - drawn.rows.mean[order]) * np.sqrt(results["beta"] * weights[own]))


def test_merged_copies_are_still_the_fitted_rows():
    columns = {name: np.r_[values, values[:3]] for name, values in sine_columns().items()}
    file_job(columns, [{"family": "linear"}], {"duplicates": "merge"})
    drawn = Drawn()
    assert drawn.remark is None and drawn.rows.fitted and drawn.rows.count == 43


def test_dropped_copies_are_drawn_once():
    columns = {name: np.r_[values, values[:30]] for name, values in sine_columns().items()}
    file_job(columns, [{"family": "linear"}], {"duplicates": "drop"})
    drawn = Drawn()
    assert drawn.remark is None and drawn.rows.fitted and drawn.rows.count == 40


def test_a_group_that_is_no_input_is_drawn_and_may_be_absent():
    columns = {"site": np.arange(40) % 5, **sine_columns()}
    file_job(columns, [{"family": "linear"}],
             {"inputs": ["x"], "group_by": "site", "random_intercept": True})
    assert Drawn().rows.fitted
    assert Drawn(data=write_csv(sine_columns(25), "other.csv")).rows.count == 25


def test_rows_that_have_changed_or_gone_are_left_out():
    columns = sine_columns()
    file_job(columns, [{"family": "linear"}])
    write_csv({**columns, "t": -columns["t"]})
    drawn = Drawn()
    assert "no longer holds" in drawn.remark and "residuals" not in drawn.charts
    os.rename("data.csv", "other.csv")
    drawn = Drawn()
    assert "there is no file" in drawn.remark and list(drawn.charts) == ["fit", "alpha", "kernel"]
    drawn = Drawn(data="other.csv")
    assert "not the fitted ones" in drawn.remark and "residuals" in drawn.charts


def test_long_data_is_sampled_but_summed_whole_and_keeps_its_wrong_value():
    columns = sine_columns(160_000)  # more than one block
    columns["t"][150_000] = -99
    results = run_job({"data": {"file": write_hdf5(columns), "target": "t"},
                       "models": [{"family": "linear"}], "replicates": 0})
    rows = Drawn().rows
    assert rows.count == 160_000 and 5000 < len(rows.t) <= 5010 and rows.t.min() == -99
    assert rows.rmse ** 2 == pytest.approx(results["train_mse"][0])


def test_thousands_of_models_make_few_lines():
    x = sine_columns()["x"]  # with no noise, few of the models are worth storing
    models = [{"family": "gaussian", "count": "2..6", "width": np.linspace(0.5, 3, 400).round(4)}]
    results = file_job({"x": x, "t": np.sin(6 * x)}, models, replicates=2)
    drawn = Drawn()
    axes, = drawn.axes("evidence")
    assert len(axes.lines) < 12
    assert sum(len(line.get_xdata()) for line in axes.lines if line.get_label()[0] != "_") == 2000
    assert drawn.axes("selection")[0].get_yticklabels()[0].get_text() == results.best


def test_clock_times_in_some_lines_of_a_file():
    rows = "".join(f"{hour}:30,{np.sin(hour / 4)}\n" for hour in range(12))
    with open("data.csv", "w") as file:
        file.write(f"time,t\n{rows}" * 2)
    run_job({"data": {"file": "data.csv", "target": "t", "lines": "14.."}, "replicates": 0,
             "models": [{"family": "linear"}]})
    drawn = Drawn()
    assert drawn.remark is None and drawn.rows.fitted
    assert_allclose(np.sort(drawn.rows.x[:, 0]) * 24, np.arange(12) + 0.5)


def test_an_updated_file():
    file_job(sine_columns(), replicates=3)
    marlik("update", "job.h5", write_csv(sine_columns(9), "more.csv"), "-o", "updated.h5")
    drawn = Drawn("updated.h5")
    assert list(drawn.charts) == ["fit", "residuals", "evidence", "selection", "kernel"]
    assert "without those that the update added" in drawn.remark


def test_a_file_without_effects_gets_slices():
    x = np.random.default_rng(1).random((30, 2))
    file_job({"a": x[:, 0], "b": x[:, 1], "t": x @ [1, 3]}, [{"family": "linear"}], effects=False)
    drawn = Drawn()
    assert "shares" not in drawn.charts
    for axes, slope in zip(drawn.axes("effects"), (3, 1)):
        assert np.polyfit(*axes.lines[0].get_xydata().T, 1)[0] == pytest.approx(slope)


@pytest.mark.parametrize("target, models, words", [
    ([1, -1, -1, 1] * 3, POLYNOMIALS, "no model clearly beats a constant"),
    ([1, -1, -1, 1] * 3, [{"family": "linear"}], "shrinks to a constant"),
    ([7] * 12, POLYNOMIALS, "is a constant (polynomial_0)"),
    (np.arange(12) ** 2, POLYNOMIALS, "fits the rows exactly"),
], ids=["noise", "no_signal", "constant", "exact_fit"])
def test_the_answer_at_the_limits(target, models, words):
    file_job({"x": np.arange(12), "t": target}, models)
    drawn = Drawn()
    assert words in drawn.words and drawn.remark is None
    assert np.isfinite(drawn.line("fit", "predictive mean")).all()


def test_a_process_without_its_rows_file_keeps_its_curve():
    file_job(sine_columns(), [{"family": "gp"}], folds=0)
    os.remove("job.rows.h5")
    drawn = Drawn()
    assert "job.rows.h5" in drawn.remark and list(drawn.charts) == ["effects"]


def test_a_transformed_fit_without_its_outlier():
    random = np.random.default_rng(1)
    x = random.uniform(0, 3, 60)
    t = np.exp(x + 0.1 * random.normal(size=60))
    t[7] *= 50
    results = file_job({"x": x, "t": t}, [{"family": "linear"}],
                       {"transform": "log", "outliers": "auto"})
    rows = Drawn().rows
    assert rows.fitted and rows.count == 59
    assert_allclose(rows.z, rows.residual * np.sqrt(results["beta"]), rtol=0.02)


def test_coordinates_get_a_map_and_neighbours_show_the_rows_that_they_keep():
    lat, depth, lon, noise = np.random.default_rng(3).uniform(1, 2, (4, 300))
    columns = {"Lat (deg)": 50 + lat, "depth": depth, "site_lon": lon,
               "t": np.exp(np.sin(4 * lon) + lat + 0.05 * noise)}
    file_job(columns, [{"family": "gp", "neighbours": 20, "log": ["depth"]}], {"transform": "log"},
             effects=False)
    os.remove("data.csv")
    drawn = Drawn()
    assert_allclose(np.c_[drawn.rows.x, drawn.rows.t][np.argsort(drawn.rows.t)],
                    np.transpose([*columns.values()])[np.argsort(columns["t"])])
    mean, sd = (axes.collections[0] for axes in drawn.axes("map")[:2])
    corners = mean.get_coordinates()
    across, up = ((corners[1:, 1:] + corners[:-1, :-1]) / 2).reshape(-1, 2).T
    errors = np.log(mean.get_array().ravel()) - (np.sin(4 * across) + up - 50 + 0.075)
    assert np.sqrt(np.mean(errors ** 2)) < 0.02
    assert 0 < np.ma.median(sd.get_array() / mean.get_array()) < 0.02
    assert (drawn.axes("map")[0].get_xlabel(), drawn.axes("map")[0].get_ylabel()) == (
        "site_lon", "Lat (deg)")


@pytest.mark.parametrize("names, has_map", [("ab", True), ("abc", False), ("xyz", True)])
def test_two_inputs_get_a_map(names, has_map):
    x = np.random.default_rng(3).random((len(names), 30))
    file_job({**dict(zip(names, x)), "t": x.sum(axis=0)}, [{"family": "linear"}])
    assert ("map" in Drawn().charts) == has_map
