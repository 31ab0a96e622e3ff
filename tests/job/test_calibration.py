"""Error bars that follow the held-out errors, where those are not as the model assumes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats

from bases import family
from harness import Results, assert_identical, marlik, run_job, write_csv, write_hdf5
from predictions import fit, predict, sine_rows
from test_results_file import assert_valid_netcdf

LEGENDRE = [family("legendre", [5, 7, 9])]
NOISES = {"growing": lambda random, x: (0.05 + 0.5 * x ** 2) * random.standard_normal(len(x)),
          "student": lambda random, x: 0.2 * random.standard_t(3, len(x)),
          "lognormal": lambda random, x: 0.2 * (random.lognormal(size=len(x)) - np.exp(0.5))}


def rows_with(noise, count, seed):
    random = np.random.default_rng(seed)
    x = random.random(count)
    return {"x": x, "t": np.sin(6 * x) + NOISES[noise](random, x)}


def covered(results, rows):
    found = predict(results.path, rows)
    return (found["lower"] <= rows["t"]) & (rows["t"] <= found["upper"])


def calibration_of(results):
    """Its attributes, and its factor on the spread as a function of x."""
    attributes = {name: results.all_attrs[f"calibration@{name}"]
                  for name in ("offset", "nu", "typical_scale", "tested_leverage")}
    low, high = (results[f"calibration/scale_{end}"][0] for end in ("min", "max"))

    def scale(x):
        u = np.clip((x - low) / (high - low), 0, 1)
        g = np.exp(-(5 * u[:, None] - np.arange(6)) ** 2 / 2)
        return np.exp((attributes["offset"] + g @ results["calibration/weights"][0]) / 2)
    return attributes, scale


@pytest.mark.rate
def test_coverage_in_each_quarter_where_the_noise_grows():
    fresh = rows_with("growing", 4000, 99)
    hits = np.mean([covered(fit(rows_with("growing", 400, seed), LEGENDRE, calibrate=True), fresh)
                    for seed in range(10)], axis=0)
    for quarter in range(4):
        assert 0.91 <= hits[(4 * fresh["x"]).astype(int) == quarter].mean() <= 0.98


@pytest.mark.rate
@pytest.mark.parametrize("noise", ["student", "lognormal"])
def test_coverage_under_heavy_tails(noise):
    fresh, shares = rows_with(noise, 4000, 99), []
    for seed in range(5):
        results = fit(rows_with(noise, 400, seed), LEGENDRE, calibrate=True)
        assert "heavy tails" in results.process.stdout
        shares.append(covered(results, fresh).mean())
    assert 0.92 <= np.mean(shares) <= 0.98


@pytest.mark.parametrize("model", [
    {"family": "legendre", "degree": 7, "shrinkage": "relevance"},
    {"family": "legendre", "degree": 9, "shrinkage": "sparse"},
    {"family": "gp"}, {"family": "gp", "centres": 20}, family("gaussian", 500, width=60)],
    ids=["relevance", "sparse", "process", "centres", "spanned"])
def test_every_kind_of_model_is_calibrated(model):
    results = fit(rows_with("growing", 420, 1), [model], calibrate=True)
    x = np.linspace(0.1, 0.9, 5)
    assert_allclose(calibration_of(results)[1](x) * results["beta"][0] ** -0.5,
                    0.05 + 0.5 * x ** 2, rtol=0.25)


def test_only_the_spread_changes():
    rows = rows_with("growing", 300, 1)
    rows["t"] += NOISES["student"](np.random.default_rng(2), rows["x"]) * rows["x"]
    plain, mended = (fit(rows, LEGENDRE, name=str(flag), calibrate=flag) for flag in (False, True))
    assert_array_equal(plain["log_evidence"], mended["log_evidence"])
    assert "far from constant" in plain.process.stdout
    assert "far from constant" not in mended.process.stdout
    assert "-fold with x, and the error bars follow it" in mended.process.stdout
    assert_valid_netcdf(mended.path)

    new = {"x": np.linspace(-0.1, 1.1, 7), "t": np.linspace(-1, 1, 7)}
    before, after = (predict(each.path, new, "--model=best", "--draws=1")
                     for each in (plain, mended))
    attributes, scale = calibration_of(mended)
    tails, beta = (1 - 2 / attributes["nu"]) ** -0.5, plain["beta"][plain.attrs["best_model"]]
    untested = np.maximum(before["sd_model"] ** 2 - attributes["tested_leverage"] / beta, 0)
    assert list(untested > 0) == [True, False, False, False, False, False, True]
    spread = {name: np.sqrt(scale(new["x"]) ** 2 * (before[name] ** 2 - untested)
                            + max(attributes["typical_scale"], 1 / tails) ** 2 * untested)
              for name in ("sd", "sd_model")}
    student = stats.t(min(attributes["nu"], 299), before["mean"], spread["sd"])
    assert_array_equal([after["mean"], after["median"]], [before["mean"]] * 2)
    assert_allclose(student.cdf([after["lower"], after["upper"]]).T, [[0.025, 0.975]] * 7,
                    rtol=1e-9)
    assert_allclose(after["log_density"], student.logpdf(new["t"]), rtol=1e-9)
    for name, scaled in spread.items():
        assert_allclose(after[name], tails * scaled, rtol=1e-9)
    assert_allclose((after["draw_1"] - before["mean"]) / after["sd_model"],
                    (before["draw_1"] - before["mean"]) / before["sd_model"], rtol=1e-9)


def test_targets_cut_off_at_a_bound_do_not_shrink_the_error_bars():
    """Where all of a process's neighbours lie on the bound, its errors are exactly 0."""
    def clipped(count, seed):
        a, b, noise = np.random.default_rng(seed).random((3, count))
        return {"a": a, "b": b, "t": np.clip(8 * (a + b - 1.3) + noise, 0, None)}
    data = {"file": write_csv(clipped(1000, 1)), "target": "t", "bounds": [0, None]}
    results = run_job({"data": data, "models": [{"family": "gp", "neighbours": 20}],
                       "replicates": 0, "effects": False})
    fresh = clipped(2000, 2)
    assert results.all_attrs["calibration@typical_scale"] > 0.3
    assert covered(results, fresh).mean() > 0.92


def test_textbook_data_and_a_fixed_beta_are_left_alone():
    for rows, prior in (sine_rows(200), {}), (rows_with("growing", 400, 1), {"beta": 10}):
        pair = [fit(rows, LEGENDRE, calibrate=flag, prior=prior) for flag in (True, False)]
        assert_identical(*pair, ignore=["@config", "@identity"])


def test_an_update_keeps_it_and_expects_the_noise_that_it_found():
    first = fit(rows_with("growing", 400, 1), LEGENDRE, calibrate=True)
    more = rows_with("growing", 2000, 2)
    noisiest = {name: values[more["x"] > 0.9] for name, values in more.items()}
    marlik("update", first.path, write_csv(noisiest, "more.csv"), "-o", "new.h5")
    assert_array_equal(Results("new.h5")["calibration/weights"], first["calibration/weights"])


def test_long_data_gives_the_same_bits_on_any_ranks():
    config = {"data": {"file": write_csv(rows_with("growing", 30000, 1)), "target": "t"},
              "models": LEGENDRE, "replicates": 0}
    alone = run_job(config)
    assert_allclose(alone["calibration/ratio"], 11, rtol=0.1)
    assert_identical(alone, run_job(config, name="three", ranks=3))


def test_a_group_finds_nearly_the_same_from_the_mean_leverage():
    rows = rows_with("growing", 2000, 1)
    rows["t"] += 1e6
    alone = fit(rows, [family("legendre", 9)], calibrate=True)
    grouped = run_job("job.yaml", "--set", "resources.group_size=2", name="grouped", ranks=2)
    assert grouped.attrs["group_size"] == 2
    x = np.linspace(0, 1, 11)
    assert_allclose(calibration_of(grouped)[1](x), calibration_of(alone)[1](x), rtol=0.03)


def test_a_row_is_extreme_only_against_its_own_noise():
    rows = rows_with("growing", 400, 1)
    noisiest, middling = np.argmax(rows["x"]), np.argmin(np.abs(rows["x"] - 0.4))
    rows["t"][noisiest] = np.sin(6 * rows["x"][noisiest]) + 1.8
    assert f"line {noisiest + 2}:" in fit(rows, LEGENDRE).process.stdout
    assert "wrong value" not in fit(rows, LEGENDRE, calibrate=True).process.stdout
    rows["t"][middling] += 3
    assert f"line {middling + 2}:" in fit(rows, LEGENDRE, calibrate=True).process.stdout


def test_the_rounding_errors_of_an_exact_fit_are_not_calibrated():
    x = np.linspace(0, 1, 50)
    results = fit({"x": x, "t": 1 + x ** 2}, [{**family("legendre", 6), "shrinkage": "sparse"}],
                  calibrate=True)
    assert results["status"][0] == "exact_fit" and "calibration@gain" not in results.all_attrs


def test_a_named_model_has_its_own_calibration_also_after_an_update():
    rows, fresh = rows_with("growing", 400, 1), rows_with("growing", 4000, 99)
    results = fit(rows, [family("legendre", [1, 7])], calibrate=True, output={"keep_models": "all"})
    assert results.best == "legendre_7"
    alone = fit(rows, [family("legendre", 1)], name="alone", calibrate=True)
    named = predict(results.path, fresh, "--model", "legendre_1")
    assert_allclose(named["sd"], predict(alone.path, fresh)["sd"], rtol=1e-6)
    assert np.mean((named["lower"] <= fresh["t"]) & (fresh["t"] <= named["upper"])) >= 0.93
    more = write_csv(rows_with("growing", 5, 2), "more.csv")
    marlik("update", results.path, more, "-o", "new.h5")
    assert_allclose(predict("new.h5", fresh, "--model", "legendre_1")["sd"], named["sd"], rtol=0.03)


def test_the_spread_is_reported_whether_or_not_it_is_followed():
    rows = {"idle": np.random.default_rng(0).random(400), **rows_with("growing", 400, 1)}
    for flag in False, True:
        found = fit(rows, LEGENDRE, calibrate=flag).all_attrs
        assert found["diagnosis@spread_input"] == "x"
        assert found["diagnosis@spread_ratio"] == pytest.approx(11, rel=0.3)


@pytest.mark.parametrize("count, degree", [(20_000, 1), (200_000, 1), (30_000, 500)])
def test_residuals_that_run_together_are_found_at_any_size(count, degree):
    random = np.random.default_rng(0)
    x, noise = random.random(count), signal.lfilter([1], [1, -0.8], random.standard_normal(count))
    data = {"file": write_hdf5({"x": x, "t": x + noise}), "target": "t"}
    results = run_job({"data": data, "models": [family("legendre", degree)], "replicates": 0,
                       "effects": False})
    assert "do not look independent" in results.process.stdout
    assert results.attrs["serial_correlation"] == pytest.approx(0.8, abs=0.03)
