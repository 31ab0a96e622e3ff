"""Rows that are not independent: copies, joins, groups and sweeps."""

import io
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom, multivariate_normal

from harness import (ROOT, SANITIZED, Results, assert_identical, marlik, refused, run_job,
                     write_config, write_hdf5)

LINEAR = [{"family": "linear"}]
ANY_SIZE = [{"family": "gp"}]  # can interpolate, so copies matter


def save(frame, path="data.csv"):
    pd.DataFrame(frame).to_csv(path, index=False)
    return Path(path).resolve()


def job(frame, models=None, data=None, **more):
    return {"data": {"file": save(frame), "target": "y", **(data or {})}, "replicates": 0,
            **({"models": models} if models else {}), **more}


def output_of(command, results, frame, *options):
    text = marlik(command, results.path, save(frame, "new.csv"), *options).stdout
    return pd.read_csv(io.StringIO(text), float_precision="round_trip")


def predict(results, frame, *options):
    return output_of("predict", results, frame, *options)


def coverage(rows):
    return np.mean((rows["lower"] <= rows["y"]) & (rows["y"] <= rows["upper"]))


def plan_of(frame, models, data=None, **more):
    return marlik("plan", write_config(job(frame, models, data, **more))).stderr


def again(results):
    """The job that `show --config` describes."""
    Path("again.yaml").write_text(marlik("show", results.path, "--config").stdout)
    return run_job(Path("again.yaml"), name="again")


# ---- Copies ----

def people(random, n=100):
    """The first two share their inputs."""
    age, height = random.integers(20, 80, n), random.normal(172, 9, n).round()
    age[1], height[1] = age[0], height[0]
    y = (0.2 * age + 0.7 * height - 60 + random.normal(0, 8, n)).round(1)
    return pd.DataFrame({"age": age, "height": height, "y": y})


@pytest.mark.parametrize("data", [{}, {"sigma": "u"}])
def test_a_pasted_table_gives_what_it_gives_once(data):
    random = np.random.default_rng(1)
    once, new = people(random, 40), people(random)
    once = pd.concat([once, once.iloc[[5]].assign(y=once["y"][5] + 0.1)], ignore_index=True)
    if data:
        once["u"], new["u"] = random.uniform(4, 8, len(once)), random.uniform(4, 8, len(new))
    expected = run_job(job(once, data=data), name="once")
    results = run_job(job(pd.concat([once, once[:-1]]), data=data))
    assert "Merged 40 copied rows" in results.attrs["notes"]
    assert_allclose(results["log_evidence"], expected["log_evidence"], rtol=1e-9)
    assert_allclose(predict(results, new), predict(expected, new), rtol=1e-7)
    assert_identical(results, again(results))


@pytest.mark.rate
def test_pasted_tables_are_merged():
    for seed in range(20):
        random = np.random.default_rng(seed)
        once = people(random, int(random.integers(15, 300))).drop_duplicates()
        part = once.sample(frac=random.choice([0.6, 1]), random_state=seed)
        assert f"Merged {len(part)} copied" in plan_of(pd.concat([once, part]), ANY_SIZE)


def replicates(random):
    x = np.repeat(random.random(random.integers(5, 60)), random.integers(2, 5))
    step = 10 ** random.uniform(-1.5, 0.3)  # in sds of the noise
    return {"x": x, "y": step * np.round((random.choice([3, 100]) * x
                                          + random.normal(size=len(x))) / step)}


def coarse(random, target):
    a, b = random.integers(random.integers(3, 12), size=(2, random.integers(60, 400)))
    return {"a": a, "b": b, "y": target(a + b, random)}


CHANCE = {
    "replicates": replicates,
    "counts": lambda random: coarse(random, lambda x, r: r.poisson(1 + x)),
    "rare events": lambda random: coarse(random, lambda x, r: 1 * (r.random(len(x)) < 0.06)),
    "zeros": lambda random: coarse(
        random, lambda x, r: (r.random(len(x)) < 0.3) * r.gamma(2, 1 + x).round(2)),
}


@pytest.mark.rate
@pytest.mark.parametrize("kind", CHANCE)
def test_rows_that_are_equal_by_chance_are_neither_merged_nor_joined(kind):
    plans = [plan_of(CHANCE[kind](np.random.default_rng(seed)), ANY_SIZE, check=True)
             for seed in range(30)]
    assert sum("Merged" in plan or "as after a join" in plan for plan in plans) <= 1


# ---- Joins ----

def visits(random, n_patients, each=4):
    a, b, c = random.uniform(0, 10, (3, n_patients)).round(2)
    patients = pd.DataFrame({"a": a, "b": b, "c": c, "patient": range(n_patients),
                             "y": (a - 0.3 * b + random.normal(size=n_patients)).round(3)})
    return patients.merge(pd.DataFrame({"visit": range(1, each + 1)}), how="cross")


@pytest.mark.parametrize("n_patients, decimals", [(8, 3), (60, 3), (400, 1)])
def test_replicates_take_joined_rows_together(n_patients, decimals):
    frame = visits(np.random.default_rng(2), n_patients).sample(frac=1, random_state=1)
    frame["y"] = frame["y"].round(decimals)
    results = run_job(job(frame, LINEAR, {"exclude": ["patient"]}, check=True, replicates=20,
                          output={"keep_data": True}))
    counts = pd.DataFrame(results["data/counts"].T).groupby(frame["patient"].values)
    assert np.mean(counts.nunique().max(axis=1) == 1) >= (1 if decimals == 3 else 0.95)
    n_groups = int(re.search(r"together, in (\d+) groups", results.attrs["notes"])[1])
    assert n_groups == pytest.approx(n_patients, rel=0 if decimals == 3 else 0.1)


def test_a_few_joined_rows_make_no_groups():
    random = np.random.default_rng(3)
    frame = pd.concat([visits(random, 300, 1), visits(random, 5)])
    assert "as after a join" not in plan_of(frame, LINEAR, {"exclude": ["patient"]}, check=True)


@pytest.mark.rate
@pytest.mark.parametrize("data", [{}, {"inputs": ["a", "b", "c", "visit"]},
                                  {"group_by": "patient"}], ids=["alone", "named", "grouped"])
def test_a_join_is_predicted_to_its_noise(data):
    errors, shares = [], []
    for seed in range(3):
        random = np.random.default_rng(seed)
        results = run_job(job(visits(random, 40), data={"exclude": ["patient"], **data}))
        rows = predict(results, visits(random, 500, 1).drop(columns="patient"))
        errors.append(np.sqrt(np.mean((rows["mean"] - rows["y"]) ** 2)))
        shares.append(coverage(rows))
    assert np.mean(errors) < 1.4 and np.mean(shares) >= 0.88


def test_a_column_that_only_counts_joined_rows_off_is_left_out():
    frame = visits(np.random.default_rng(14), 12).drop(columns="patient")
    once = run_job(job(frame[frame["visit"] == 1].drop(columns="visit")), name="once")
    results = run_job(job(frame))
    assert "only tell apart rows with the same target and other inputs: 'visit'" in (
        results.attrs["notes"])
    assert_allclose(results["log_evidence"], once["log_evidence"], rtol=1e-9)


def test_a_column_that_varies_among_joined_rows_stays_if_it_may_matter():
    random = np.random.default_rng(15)
    measured = visits(random, 20).drop(columns=["patient", "visit"])
    measured["pulse"] = measured["y"] + random.normal(size=80)
    a, k = (each.ravel() for each in np.meshgrid(random.random(12), [-2, -1, 1, 2]))
    for frame in (measured, {"a": a, "k": k, "y": a + k ** 2}):
        notes = plan_of(frame, None)
        assert "as after a join" in notes and "Left out" not in notes


# ---- Groups ----

GROUPED = {"group_by": "site", "inputs": ["z", "x"]}
INTERCEPTS = {**GROUPED, "random_intercept": True}


def sites(random, n_sites=15, each=6, prefix="s"):
    """z is an idle number for each site."""
    site = np.repeat(np.arange(n_sites), each)
    (z, level), x = random.normal(size=(2, n_sites))[:, site], random.random(len(site))
    return pd.DataFrame({"site": [f"{prefix}{i}" for i in site], "z": z, "x": x,
                         "y": 2 * x + 2 * level + random.normal(0, 0.3, len(site))})


@pytest.mark.rate
def test_an_idle_input_of_the_sites_is_not_named_and_new_sites_are_covered():
    named, shares = [], []
    for seed in range(12):
        random = np.random.default_rng(seed)
        results = run_job(job(sites(random), data=GROUPED))
        texts = results["finding_text"][results["finding_code"] == "inputs_that_matter"]
        named.append(any(re.search(r"\bz\b", text) for text in texts))
        shares.append(coverage(predict(results, sites(random, 300, 1).drop(columns="site"))))
    assert sum(named) <= binom.ppf(0.99, len(named), 0.05) and np.mean(shares) >= 0.88


@pytest.mark.rate
def test_groups_do_not_excuse_a_model_that_interpolates_rare_claims():
    named = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame({"site": [f"s{i % 12}" for i in range(120)],
                              **dict(zip("abc", random.random((3, 120)))),
                              "y": (random.random(120) < 0.08) * random.lognormal(4, 1, 120)})
        named += "inputs_that_matter" in run_job(job(frame, data={"group_by": "site"}))[
            "finding_code"]
    assert named <= binom.ppf(0.99, 10, 0.05)


@pytest.mark.rate
def test_a_few_alike_groups_do_not_narrow_the_bars_of_a_known_one():
    for seed in range(6):
        random = np.random.default_rng(seed)
        x = random.random(36)
        frame = pd.DataFrame({"site": list("abc") * 12, "x": x,
                              "y": np.sin(6 * x) + random.normal(0, 0.3, 36)})
        results = run_job(job(frame, data={"group_by": "site", "inputs": ["x", "site"]}))
        noise = results["beta"][results.attrs["best_model"]] ** -0.5
        assert predict(results, frame, "--model=best")["sd"].mean() > 0.9 * noise


@pytest.mark.parametrize("model", [
    {"family": "linear"}, {"family": "linear", "shrinkage": "relevance"},
    {"family": "linear", "shrinkage": "sparse"}, {"family": "gp"}, {"family": "gp", "centres": 50},
], ids=["plain", "relevance", "sparse", "gp", "centres"])
def test_every_kind_of_model_gives_new_groups_their_spread_and_takes_them(model):
    random = np.random.default_rng(4)
    results = run_job(job(sites(random, 30), [model], INTERCEPTS))
    new = sites(random, 30, prefix="new")
    before = predict(results, new)["sd"]
    assert before.mean() == pytest.approx(2, rel=0.3)
    for name in ("first.h5", "second.h5"):  # the new groups of two tables must stay apart
        marlik("update", results.path, save(sites(random, 10, prefix=name), "more.csv"), "-o", name)
        results = Results(name)
        assert_allclose(predict(results, new)["sd"], before, rtol=0.25)


def test_a_hidden_group_is_fitted_as_one_that_is_an_input():
    random = np.random.default_rng(5)
    frame, test = sites(random), pd.concat([sites(random, 3), sites(random, 3, prefix="new")])
    test_file = {"test": save(test, "test.csv")}
    named = run_job(job(frame, data={**GROUPED, "inputs": ["z", "x", "site"], **test_file},
                        replicates=3), name="named")
    hidden = run_job(job(frame, data={**GROUPED, **test_file}, replicates=3), ranks=2)
    assert_identical(named, hidden, ignore=["@identity", "@rows_identity", "@notes",
                                            "inputs@group_is_hidden"])
    assert_identical(hidden, again(hidden))
    assert_allclose(predict(hidden, test)["sd"], predict(named, test)["sd"])


def test_a_row_with_no_group_is_in_a_new_one():
    frame = sites(np.random.default_rng(6))
    frame.loc[[3, 40], "site"] = None
    test = save(frame.drop(columns="site"), "test.csv")
    results = run_job(job(frame, LINEAR, {**INTERCEPTS, "test": test}))
    assert results.attrs["n_rows"] == len(frame) and results["inputs/n_levels"][-1] == 17
    new = pd.DataFrame({"site": ["s1", "elsewhere", None], "z": frame["z"][6], "x": 0.5})
    rows, absent = predict(results, new), predict(results, new.drop(columns="site"))
    assert rows["sd"][0] < 0.5 < 1 < rows["sd"][1] and not rows["extrapolated"].any()
    assert_allclose(rows.iloc[1:, 3:], absent.iloc[1:, 2:])
    assert rows["site"].isna().tolist() == [False, False, True]


def test_the_kernel_is_for_a_new_group():
    frame = sites(np.random.default_rng(7))
    results = run_job(job(frame, LINEAR, INTERCEPTS))
    kernel = output_of("kernel", results, frame, "--at", "0.2,0.7")["kernel"]
    expected = predict(results, {"z": [0.2], "x": [0.7]})["mean"][0]
    assert kernel @ frame["y"] == pytest.approx(expected)


def test_an_update_integrates_out_the_levels_of_new_groups():
    random = np.random.default_rng(8)
    results = run_job(job(sites(random), LINEAR, INTERCEPTS, calibrate=False))
    new = sites(random, 4, 3, "new")
    marlik("update", results.path, save(new, "more.csv"), "-o", "updated.h5")
    posterior, alpha, beta = f"posterior/{results.best}", results["alpha"][0], results["beta"][0]
    phi = np.c_[np.ones(12), output_of("basis", results, new).iloc[:, 3:]]
    # A new level differs from the mean of the 15 known ones by their error too.
    levels = np.kron(np.eye(4), np.ones((3, 3))) + 1 / 15
    covariance = phi @ results[f"{posterior}/covariance"] @ phi.T + levels / alpha
    expected = multivariate_normal(phi @ results[f"{posterior}/weights"],
                                   covariance + np.eye(12) / beta).logpdf(new["y"])
    gain = Results("updated.h5")["log_evidence"][0] - results["log_evidence"][0]
    assert gain == pytest.approx(expected, rel=1e-8)


@pytest.mark.skipif(SANITIZED, reason="Python cannot load a sanitized library")
def test_the_library_takes_groups_apart_from_the_inputs():
    sys.path.insert(0, str(ROOT / "src" / "python"))
    from marlik.predictor import Predictor
    frame = sites(np.random.default_rng(9))
    results = run_job(job(frame, LINEAR, INTERCEPTS))
    predictor, new = Predictor(results.path, "average"), frame[["z", "x"]]
    frame.loc[0, "site"], frame.loc[1, "site"] = None, "elsewhere"
    for given, same in ((frame, frame), (new, new), (new.values, new)):
        assert_allclose(predictor(given)[["mean", "sd"]], predict(results, same)[["mean", "sd"]])


def test_listed_models_stay_as_written_with_a_caution():
    results = run_job(job(sites(np.random.default_rng(10)), LINEAR, GROUPED))
    assert list(results["inputs/input"]) == ["z", "x"]
    assert "'z' is constant within each group of 'site'" in results.process.stdout
    config = job(sites(np.random.default_rng(10)), LINEAR, {"random_intercept": True})
    assert "needs group_by" in refused("run", write_config(config))


def test_past_the_limit_on_levels_groups_have_no_intercept():
    results = run_job(job(sites(np.random.default_rng(11), 1001, 2), LINEAR, INTERCEPTS))
    assert results["n_basis"][0] == 2 and "constant within" in results.attrs["notes"]


@pytest.mark.parametrize("is_hdf5", [False, True])
@pytest.mark.parametrize("step, categories, kind", [
    (0.25, [], "number"), (1, [], "category"), (0.25, ["k"], "category")])
def test_a_group_that_is_an_input_stays_a_number_unless_whole(is_hdf5, step, categories, kind):
    k, x = np.repeat(step * np.arange(5, 0, -1), 4), np.random.default_rng(12).random(20)
    columns = {"k": k, "x": x, "y": 3 * k + x}
    config = job(columns, LINEAR, {"group_by": "k", "inputs": ["k", "x"], "categories": categories})
    if is_hdf5:
        config["data"]["file"] = write_hdf5(columns)
    results = run_job(config)
    assert results["inputs/kind"][0] == kind and "the 5 groups" in results.attrs["notes"]
    assert_allclose(predict(results, columns)["mean"], columns["y"], atol=1e-6)


# ---- Sweeps ----

def oscillator(k, t):
    return pd.DataFrame({"k": k, "t": t, "y": np.exp(-k * t) * np.cos((1 + 2 * k) * t)})


def sweep(runs, n_times=25):
    return oscillator(*(each.ravel() for each in np.meshgrid(runs, np.linspace(0, 4, n_times))))


@pytest.mark.rate
@pytest.mark.parametrize("data", [{}, {"group_by": "k"}], ids=["alone", "grouped"])
def test_a_sweep_is_covered_between_its_runs(data):
    shares, overstated = [], []
    for seed in range(6):
        random = np.random.default_rng(seed)
        runs = np.linspace(0.3, random.uniform(1, 2), 4 + seed % 4)
        results = run_job(job(sweep(runs), data=data))
        rows = predict(results, oscillator(random.uniform(runs[0], runs[-1], 300),
                                           random.uniform(0, 4, 300)))
        shares.append(coverage(rows))
        stated = results["finding_numbers"][results["finding_code"] == "sweep_gaps"][0, 0]
        overstated.append(stated / np.sqrt(np.mean((rows["mean"] - rows["y"]) ** 2)))
    assert np.mean(shares) >= 0.85 and min(overstated) > 1 / 5
    assert np.median(overstated) < 5


def test_gaps_widen_to_the_errors_of_values_that_are_held_out():
    runs, random = np.array([0, 1, 2.5, 3, 4]), np.random.default_rng(13)
    k, x = np.repeat(runs, 30), random.random(150)
    frame = pd.DataFrame({"k": k, "x": x, "y": np.sin(2 * k) + x})
    config = job(frame, LINEAR, check=True, folds=150, prior={"alpha": 1e-9, "beta": 100})
    results, plain = run_job(config, ranks=2), run_job({**config, "check": False}, name="plain")

    def errors(out):
        phi = np.c_[np.ones(150), k, x]
        return (frame["y"] - phi @ np.linalg.lstsq(phi[~out], frame["y"][~out], None)[0])[out]
    by_row = np.concatenate([errors(np.arange(150) == i) for i in range(150)])
    excess = [np.mean(errors(k == run) ** 2 - by_row[k == run] ** 2) for run in runs[1:-1]]
    variances = np.convolve(np.pad(excess, 1, "edge"), [1 / 8, 1 / 8], "valid")
    assert_allclose(results["sweeps/gap_variance"][:-1], variances, rtol=1e-6)
    assert_identical(results, run_job(config, name="alone"))

    between = {"k": runs[:-1] + np.diff(runs) / 4, "x": 0.5}
    rows = predict(results, between, "--draws", "2000")
    assert_allclose(rows["sd_model"], np.sqrt(0.75 * variances), rtol=1e-6)
    assert_allclose(rows.filter(like="draw_").std(axis=1), rows["sd_model"], rtol=0.08)
    elsewhere = {"k": [-1, *runs, 5], "x": 0.5}
    assert_allclose(predict(results, elsewhere), predict(plain, elsewhere))
    marlik("update", results.path, save(frame[:1].assign(y=plain["posterior/linear_2/weights"][0],
                                                         k=k.mean(), x=x.mean())), "-o", "more.h5")
    assert_allclose(predict(Results("more.h5"), between)["sd_model"], rows["sd_model"])


def test_noise_on_a_few_values_is_no_gap():
    found = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        k = np.repeat(np.arange(6) / 2, 10)
        results = run_job(job({"k": k, "y": k + random.normal(size=60)}, LINEAR, check=True))
        found.append("sweep_gaps" in results["finding_code"])
        assert predict(results, {"k": [1.25]})["sd_model"][0] < 0.5
    assert not any(found)
