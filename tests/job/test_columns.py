"""Categories, dates, groups and stated errors."""

import csv
import datetime
import io
import re
import shutil

import h5py
import numpy as np
import pytest

from harness import assert_identical, execute, marlik, refused, run_job, write_config

LINEAR = [{"family": "linear"}]
SITES = np.array(["east", "north", "south", "up", "west", "x-ray"])


def save(table, path="data.csv"):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([table, *zip(*table.values())])
    return path


def job(file="data.csv", models=LINEAR, replicates=0, **data):
    return {"data": {"file": file, "target": "y", **data}, "models": models,
            "replicates": replicates, "calibrate": False, "output": {"keep_data": True}}


def printed(*arguments):
    rows = list(csv.reader(io.StringIO(marlik(*arguments).stdout)))
    return dict(zip(rows[0], map(list, zip(*rows[1:]))))


def numbers(texts):
    return np.array(texts, dtype=float)


def from_r(code):
    if not shutil.which("Rscript"):
        pytest.skip("no R")
    script = f"d <- read.csv('data.csv'); cat(format({{{code}}}, digits = 15))"
    return numbers(execute(["Rscript", "-e", script]).stdout.split())


def plots(n=60):
    random = np.random.default_rng(3)
    x, site = random.uniform(size=n), random.integers(len(SITES), size=n)
    y = 2 * x + random.normal(size=len(SITES))[site] + random.normal(0, 0.3, n)
    return {"x": x, "site": SITES[site], "y": y}


def test_a_category_is_nlmes_random_intercept():
    save(plots())
    sd, noise, *levels = from_r(
        "m <- nlme::lme(y ~ 1, d, ~ 1 | site, control = list(tolerance = 1e-12, msTol = 1e-12));"
        "c(m$sigma * sqrt(as.matrix(m$modelStruct$reStruct$site)), m$sigma, coef(m)[, 1])")
    results = run_job(job(inputs=["site"]))
    np.testing.assert_allclose([results["alpha"][0] ** -0.5, results["beta"][0] ** -0.5],
                               [sd, noise], rtol=1e-4)
    new = printed("predict", results.path, save({"site": [*SITES, "moon"]}, "new.csv"))
    np.testing.assert_allclose(numbers(new["mean"])[:-1], levels, atol=1e-4)
    assert list(results["posterior/linear_1/term"]) == ["1", *(f"site={s}" for s in SITES)]


def test_relevance_gives_a_category_its_own_variance():
    table = plots(240)
    table["y"] += 300 * table["x"]
    save(table)
    levels = from_r("m <- nlme::lme(y ~ x, d, ~ 1 | site); coef(m)[, 1] + coef(m)[, 2] / 2")
    results = run_job(job(models=[{"family": "linear", "shrinkage": "relevance"}]))
    new = printed("predict", results.path, save({"x": [0.5] * 7, "site": [*SITES, "?!"]}, "n.csv"))
    np.testing.assert_allclose(numbers(new["mean"])[:-1], levels, atol=0.005)
    assert 0.7 < float(new["sd_model"][-1]) / np.std(levels, ddof=1) < 1.6  # and the slope is 300


def test_an_unseen_level_is_a_new_draw_of_the_effects():
    table = plots()
    results = run_job(job(save(table), inputs=["site"]))
    alpha, beta = results["alpha"][0], results["beta"][0]
    variances = np.array([1 / alpha + 1 / (beta * np.sum(table["site"] == s)) for s in SITES])
    means = [table["y"][table["site"] == s].mean() for s in SITES]
    new = printed("predict", results.path, save({"site": [" NORTH", "=moon", "NA"]}, "new.csv"))
    assert new["site"] == ["north", "'=moon", ""] and new["extrapolated"] == ["0", "1", ""]
    assert float(new["mean"][1]) == pytest.approx(np.average(means, weights=1 / variances))
    assert float(new["sd_model"][1]) ** 2 == pytest.approx(1 / alpha + 1 / np.sum(1 / variances))


def test_draws_give_each_unseen_level_one_effect_of_the_right_variance():
    table = {**plots(), "site": SITES[np.arange(60) % 3], "wet": np.arange(60) % 2 == 0}
    results = run_job(job(save(table), [{"family": "legendre", "degree": 2}]))
    save({"x": [0.9] * 4, "site": ["a", "b", "a", "a"], "wet": [True, True, True, "?!"]}, "new.csv")
    new = printed("predict", results.path, "new.csv", "--draws", 3000)
    draws = numbers([new[f"draw_{k + 1}"] for k in range(3000)])
    np.testing.assert_allclose(draws.std(axis=0), numbers(new["sd_model"]), rtol=0.05)
    np.testing.assert_allclose(draws[:, 0], draws[:, 2], atol=1e-12)
    assert np.corrcoef(draws.T)[0, 1] < 0.6


@pytest.mark.parametrize("model", [
    {"family": "legendre", "degree": 2, "shrinkage": "sparse"}, {"family": "bspline", "count": 5},
    {"family": "gp"}, {"family": "gp", "centres": 30}])
def test_every_kind_of_model_takes_a_category(model):
    results = run_job(job(save(plots()), [model]))
    assert results["beta"][0] ** -0.5 == pytest.approx(0.3, rel=0.25)
    new = printed("predict", results.path, save({"x": [0.5] * 7, "site": [*SITES, "z"]}, "new.csv"))
    means, sds = numbers(new["mean"]), numbers(new["sd_model"])
    assert sds[-1] > 2 * sds[3]
    if model["family"] != "gp":
        assert means[-1] == pytest.approx(means[:-1].mean())


def test_spelling_format_and_lost_rows_do_not_change_the_levels():
    table = {**plots(), "wet": np.arange(60) % 3 == 0}
    clean = run_job(job(save(table), replicates=4), name="clean")
    assert list(clean["inputs/levels"]) == [*SITES, "False", "True"]
    assert list(clean["inputs/kind"]) == ["number", "category", "category"]
    messy = {name: [values[0], *values] for name, values in table.items()}
    messy["site"][0], messy["y"][0] = "abandoned", ""
    messy["site"][56:] = [f" {site.upper()} " for site in messy["site"][56:]]
    results = run_job(job(save(messy), replicates=4), ranks=2)
    assert_identical(clean, results, ignore=["@notes"])
    assert "differ only in letter case" in results.attrs["notes"]
    codes = np.searchsorted(SITES, table["site"])
    enum = h5py.enum_dtype({site: 9 - i for i, site in enumerate(SITES)}, basetype=">i2")
    for site in (table["site"].astype("S"), table["site"].astype(h5py.string_dtype()),
                 (9 - codes).astype(enum)):
        with h5py.File("data.h5", "w") as file:
            file.update({**table, "site": site})
        results = run_job(job("data.h5", replicates=4, inputs=["x", "site", "wet"]))
        np.testing.assert_array_equal(results["expected_loss"], clean["expected_loss"])


def default_job(table, **data):
    config = {**job(save(table), **data), "folds": 0}
    del config["models"]
    return run_job(config)


def test_the_default_grid_gives_subjects_their_effect_and_not_their_age():
    random = np.random.default_rng(7)
    subject = np.repeat(np.arange(12), 10)
    table = {"subject": [f"s{i}" for i in subject], "age": random.integers(20, 70, 12)[subject],
             "y": random.normal(size=12)[subject] + random.normal(0, 0.4, 120)}
    both, alone = (default_job(table, exclude=names)["log_evidence"].max()
                   for names in ([], ["age"]))
    assert abs(both - alone) < 3


def test_the_default_grid_crosses_categories():
    a, b = np.arange(40) % 2, np.arange(40) // 2 % 2
    y = a + b + 8 * a * b + np.random.default_rng(8).normal(0, 0.3, 40)
    results = default_job({"a": SITES[a], "b": b == 1, "y": y})
    assert results["beta"][results.attrs["best_model"]] ** -0.5 == pytest.approx(0.3, rel=0.3)


def test_a_level_of_one_row_is_named():
    table = plots()
    table["site"][7] = "up."
    assert "only one row each has 'up.'" in run_job(job(save(table))).attrs["notes"]


def test_listed_numbers_are_labels_in_order_of_value():
    table = {**plots(), "site": [10, -1, "9.0", 9] * 15}
    results = run_job(job(save(table), categories=["site"]))
    assert list(results["inputs/levels"]) == ["-1", "9", "10"]
    assert printed("predict", results.path, "data.csv")["site"][:3] == ["10", "-1", "9"]


def test_too_many_levels_are_left_out_or_if_named_refused():
    save({**plots(3003), "site": [f"s{i // 3}" for i in range(3003)]})
    assert "more than 1000 levels: 'site'" in run_job(job()).attrs["notes"]
    assert "limit of 1000 levels" in refused("run", write_config(job(inputs=["site"])))


def test_long_data_has_the_same_categories_and_groups_on_every_rank():
    n = 420_000  # of 20 values, so past 64 MiB
    site = np.arange(n) * 7 % 3
    with h5py.File("data.h5", "w") as file:
        file.update(x=np.int8(np.arange(18 * n).reshape(n, 18) % 11),
                    y=np.float32(site + np.arange(n) % 2),
                    site=np.int8(site).astype(h5py.enum_dtype({"c": 0, "a": 1, "b": 2}, "i1")),
                    batch=np.int16(np.arange(n) // 300))
    models = [{"family": "linear", "inputs": ["x_1", "site"]}]
    config = {**job("data.h5", models, 2, inputs=["x", "site"], group_by="batch"), "output": {},
              "folds": 0}
    results = run_job(config, name="one")
    weights = results[f"posterior/{results.best}/weights"]
    np.testing.assert_allclose(weights[2:], [0, 1, -1], atol=1e-4)
    assert_identical(results, run_job(config, ranks=2))


def test_kernel_and_update_take_levels():
    table = plots()
    raw = [{"family": "linear", "raw": True}]
    results = run_job(job(save(table), raw))
    kernel = printed("kernel", results.path, "data.csv", "--at", "0.5, North")
    at = printed("predict", results.path, save({"x": [0.5], "site": ["north"]}, "new.csv"))
    assert numbers(kernel["kernel"]) @ table["y"] == pytest.approx(float(at["mean"][0]))
    assert "no level 'Nroth' of site" in refused("kernel", results.path, "data.csv", "--at",
                                                 "0.5,Nroth")
    late = {name: values[table["site"] == "west"] for name, values in table.items()}
    marlik("update", results.path, save(late, "late.csv"), "-o", "more.h5")
    both = {name: np.concatenate([table[name], late[name]]) for name in table}
    prior = {"alpha": results["alpha"][0], "beta": results["beta"][0]}
    once = run_job({**job(save(both, "both.csv"), raw, duplicates="keep"), "prior": prior},
                   name="once")
    np.testing.assert_allclose(*(numbers(printed("predict", path, "late.csv")["mean"])
                                 for path in ("more.h5", once.path)), rtol=1e-9)
    save({"x": [1], "site": ["moon"], "y": [0]}, "late.csv")
    assert "no weight" in refused("update", results.path, "late.csv", "-o", "other.h5")


DAYS = [datetime.datetime(2024, 1, 2) + datetime.timedelta(days=2 * i) for i in range(20)]


def dated(form, days=DAYS):
    return {"when": [day.strftime(form) for day in days], "y": np.sqrt(np.arange(len(days)))}


@pytest.mark.parametrize("form", ["%m/%d/%Y", "%Y-%m-%dT02:00:00+02:00"])
def test_dates_are_days_since_1970_and_print_as_dates(form):
    results = run_job(job(save(dated(form))))
    np.testing.assert_array_equal(results["data/x"][:, 0], 19724 + 2 * np.arange(20))
    new = save({"when": ["2024-01-04", "2031-05-06 07:08:09.5"]}, "new.csv")
    new = printed("predict", results.path, new)
    assert new["when"] == ["2024-01-04", "2031-05-06T07:08:09.5"]
    assert new["extrapolated"] == ["0", "1"]


def test_the_default_grid_finds_the_season_of_a_date():
    days = np.arange(0, 2200, 14)
    truth = days / 500 + np.sin(2 * np.pi * days / 365.25)
    when = (np.datetime64("2010-01-01") + days).astype(str)
    y = truth + np.random.default_rng(9).normal(0, 0.1, len(days))
    results = default_job({"when": when[:130], "y": y[:130]})
    new = printed("predict", results.path, save({"when": when[130:]}, "new.csv"))
    np.testing.assert_allclose(numbers(new["mean"]), truth[130:], atol=0.3)


def test_the_order_of_day_and_month_may_be_settled_far_down():
    minutes = [DAYS[0] + datetime.timedelta(minutes=i) for i in range(16000)]
    results = run_job(job(save(dated("%d/%m/%Y %H:%M", minutes))))
    np.testing.assert_allclose(results["data/x"][:, 0], 19724 + np.arange(16000) / 1440, rtol=1e-15)


@pytest.mark.parametrize("cells, cause", [
    (["01/02/2024", "02/02/2024", "03/02/2024"], ":2: column 'when': '01/02/2024' is ambiguous"),
    (["13/02/2024", "02/02/2024", "02/13/2024"], ":4: column 'when': '02/13/2024' has its day"),
    (["1/13/24", "1/14/24", "1/15/24"], "a year of two digits"),
    (["2024-01-01", "2024-02-30", "2024-03-01"], "'2024-02-30' is not a date")])
def test_doubtful_dates_are_refused(cells, cause):
    assert cause in refused("run", write_config(job(save({"when": cells, "y": [1, 2, 4]}))))


@pytest.mark.parametrize("n_groups", [12, 1500])
def test_replicates_take_whole_groups(n_groups):
    random = np.random.default_rng(1)
    subject = random.permutation(np.repeat(np.arange(n_groups), 3))
    table = {"x": random.normal(size=len(subject)), "subject": subject, "y": subject % 5}
    results = run_job(job(save(table), replicates=40, inputs=["x"], group_by="subject"))
    counts = results["data/counts"][:, np.argsort(subject)].reshape(40, n_groups, 3).astype(int)
    assert np.ptp(counts, axis=2).max() == 0
    assert counts.mean() == pytest.approx(1, abs=0.02)
    assert counts.var() == pytest.approx(1 - 1 / n_groups, abs=5 / np.sqrt(20 * n_groups))


def test_a_row_merged_across_groups_is_a_group_of_its_own():
    save({"x": [0, 1, 1, 0, 2, 0, 3], "g": list("aaabbcc"), "y": [0, 2, 2, 0, 3, 0, 7]})
    results = run_job(job(replicates=30, inputs=["x"], group_by="g", duplicates="merge"))
    assert "the 4 groups" in results.attrs["notes"]
    assert np.any(results["data/counts"][:, 0] != results["data/counts"][:, 1])


def test_the_loss_with_groups_is_that_for_a_new_group():
    random = np.random.default_rng(2)
    levels, subject = random.normal(size=30), np.repeat(np.arange(30), 6)
    save({"subject": [f"s{i}" for i in subject], "y": levels[subject] + random.normal(0, 0.1, 180)})
    grouped = run_job(job(replicates=100, group_by="subject"))
    assert grouped["expected_loss"][0] == pytest.approx(levels.var(ddof=1), rel=0.15)
    assert grouped["cv_mse"][0] == pytest.approx(levels.var(ddof=1), rel=0.15)


def test_residuals_that_run_together_are_reported_unless_grouped():
    random = np.random.default_rng(6)
    batch, x = np.repeat(np.arange(20), 10), random.uniform(size=200)
    y = x + random.normal(size=20)[batch] + random.normal(0, 0.5, 200)
    table = {"x": x, "batch": batch, "y": y}

    def is_reported(order, **data):
        save({name: values[order] for name, values in table.items()})
        results = run_job({**job(inputs=["x"], **data), "calibrate": True})
        return "do not look independent" in results.process.stdout
    assert is_reported(np.arange(200))
    assert not is_reported(np.arange(200), group_by="batch")
    assert not is_reported(random.permutation(200))


def line_with_errors(understated):
    random = np.random.default_rng(4)
    x, sigma = np.linspace(0, 1, 20), random.uniform(0.01, 0.03, 20)
    return {"x": x, "y_err": sigma / understated, "y": 1 + 20 * x + random.normal(0, sigma)}


def stated_errors(results):
    return numbers(re.search(r"chi\^2/dof is (\S+) on", results.process.stdout).groups())[0]


def test_understated_errors_grow_as_in_a_weighted_lm():
    save(line_with_errors(10))
    growth, mean, error = from_r("m <- lm(y ~ x, d, weights = y_err^-2);"
                                 "c(sigma(m), unlist(predict(m, list(x = 1), se.fit = TRUE)[1:2]))")
    results = run_job(job(models=[{"family": "legendre", "degree": "0..14"}]), "--sigma", "y_err")
    assert results.best == "legendre_1" and 7 < growth < 13
    assert stated_errors(results) == pytest.approx(growth ** 2, rel=0.01)
    assert f"multiplied by {growth:.3g}" in results.process.stdout
    new = printed("predict", results.path, save({"x": [1], "y_err": [0.5]}, "new.csv"), "--model",
                  "best")
    np.testing.assert_allclose(numbers(new["mean"] + new["sd_model"] + new["sd"]),
                               [mean, error, np.hypot(error, 0.5 * growth)], rtol=1e-5)


@pytest.mark.parametrize("model", [{"family": "legendre", "degree": 2}, {"family": "gp"},
                                   {"family": "legendre", "degree": 3, "shrinkage": "relevance"}])
def test_overstated_errors_are_kept(model):
    config = job(save(line_with_errors(0.1)), [model], replicates=3, sigma="y_err")
    free, held = run_job(config), run_job({**config, "prior": {"beta": 1}}, name="held")
    assert free["beta"][0] == 1 and free["status"][0] == "ok" and stated_errors(free) < 0.03
    if model["family"] == "gp":
        return  # its searches start from each other's ends, so the two jobs take different paths
    np.testing.assert_allclose(free["log_evidence"], held["log_evidence"], rtol=1e-9)
    np.testing.assert_allclose(free["expected_loss"], held["expected_loss"], rtol=1e-6)


def test_a_column_of_errors_is_asked_about_or_refused():
    table = line_with_errors(1)
    for data in ({}, {"weights": "y_err"}):
        assert "was --sigma y_err meant?" in run_job(job(save(table), **data)).process.stdout
    assert "only one" in refused("run", write_config(job(sigma="y_err", weights="x")))
    table["y_err"][3] = 0
    message = refused("run", write_config(job(save(table), sigma="y_err")))
    assert ":5: column 'y_err': the standard error 0" in message
