"""A process on neighbours: its numbers against NumPy, and all that a whole model must do."""

import csv
import re
from signal import SIGKILL

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import (BUILD, Results, assert_identical, execute, marlik, refused, run_job,
                     write_config, write_csv, write_hdf5)
from injection import OUTPUT, inject, tasks_found
from predictions import fit, predict, table
from tuned_oracle import Dense, by_input, evidence_at_theta, process_covariance, stored_theta

ROUGH = {"family": "gp", "form": "rough", "smoothness": 2.5}
COUNT, N = 40, 600
MODEL, LABEL = {**ROUGH, "neighbours": COUNT}, f"gp_rough_2.5_nn{COUNT}"


def truth(a, b):
    return np.sin(6 * a) + np.abs(np.sin(9 * b + 3 * a)) / 2


def rows(count=N, seed=0, noise=0.05):
    random = np.random.default_rng(seed)
    a, b = random.random((2, count))
    c = random.uniform(0.5, 2, count)
    errors = noise * random.normal(size=count) / c ** 0.5
    return {"x_1": a, "x_2": b, "c": c, "t": truth(a, b) + errors}


def order_keys(count):
    bits = np.arange(count, dtype=np.uint32)
    for factor in 0x85ebca6b, 0xc2b2ae35:
        bits = (bits ^ bits >> 16) * np.uint32(factor)
    return bits ^ bits >> 16


class Oracle:
    """The job's model at its theta, alpha and beta, with neighbours found by brute force."""

    def __init__(self, results, columns):
        self.theta = stored_theta(results, LABEL)
        self.alpha, self.beta = (results.all_attrs[f"posterior/{LABEL}@{name}"]
                                 for name in ("alpha", "beta"))
        x = np.c_[columns["x_1"], columns["x_2"]]
        self.low, self.range = x[:N].min(axis=0), np.ptp(x[:N], axis=0)
        self.u, self.t, self.c = self.mapped(columns), columns["t"], columns["c"]
        coarse, fine = (np.exp(-2 * by_input(self.theta, name, 2))
                        for name in ("ln_length", "ln_fine_length"))
        self.stretch = np.sqrt(5 / 3 * coarse + 10 * np.exp(self.theta["ln_fine_weight"]) * fine)

    def mapped(self, columns):
        return (np.c_[columns["x_1"], columns["x_2"]] - self.low) / self.range

    def prior(self, u, other):
        return process_covariance(ROUGH, self.theta, u, other)

    def nearest(self, point, among, count=COUNT):
        distances = np.linalg.norm((self.u[among] - point) * self.stretch, axis=1)
        return among[np.argsort(distances)[:count]]

    def exact(self, near):
        return Dense(self.prior, self.u[near], self.t[near], self.alpha, self.beta, self.c[near],
                     "flat")

    def predict(self, point, among):
        dense = self.exact(self.nearest(point, among))
        return dense.mean(point[None])[0], dense.between(point[None])[0, 0]

    def log_evidence(self):
        order, terms = np.argsort(order_keys(N)), []
        for place, row in enumerate(order):
            listed = np.r_[self.nearest(self.u[row], order[:place], 30), row]
            root = np.linalg.cholesky(self.prior(self.u[listed], self.u[listed]) / self.alpha
                                      + np.diag(1 / (self.beta * self.c[listed])))
            whitened = np.linalg.solve(root, np.c_[self.t[listed], np.ones(len(listed))])
            terms.append([*whitened[-1], root[-1, -1]])
        z, ones, sds = np.transpose(terms)
        return -(z @ z - (z @ ones) ** 2 / (ones @ ones) + np.log(ones @ ones)
                 + (N - 1) * np.log(2 * np.pi)) / 2 - np.log(sds).sum()


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("fitted"))
        results = fit(rows(), [MODEL], effects=False)
    return results, Oracle(results, rows())


def test_the_evidence_is_vecchias(fitted):
    results, oracle = fitted
    assert results.best == LABEL and results["n_basis"][0] == COUNT
    assert_allclose(evidence_at_theta(results, LABEL), oracle.log_evidence(), rtol=1e-9)
    assert_allclose(results["beta"][0] ** -0.5, 0.05, rtol=0.25)


def test_predictions_and_errors_are_those_of_the_nearest_rows(fitted):
    results, oracle = fitted
    new, everyone = rows(20, seed=1), np.arange(N)
    means, variances = np.transpose([oracle.predict(each, everyone) for each in oracle.mapped(new)])
    found = predict(results.path, new)
    assert_allclose(found["mean"], means, rtol=0, atol=1e-8)
    assert_allclose(found["sd_model"] ** 2, variances, rtol=1e-7)
    left_out = [oracle.predict(oracle.u[i], everyone[everyone != i])[0] for i in everyone]
    assert_allclose(results["loo_mse"][0], np.average((oracle.t - left_out) ** 2, weights=oracle.c),
                    rtol=1e-7)


def test_the_kernel_is_the_neighbours_weights(fitted):
    results, oracle = fitted
    point = oracle.mapped({"x_1": 0.4, "x_2": 0.7})
    near, expected = oracle.nearest(point[0], np.arange(N)), np.zeros(N)
    expected[near] = oracle.exact(near).kernel(point)[0]
    found = table("kernel", results.path, write_csv(rows()), "--at", "0.4,0.7")["kernel"]
    assert_allclose(found, expected, rtol=0, atol=1e-8)


def test_nearby_points_share_their_neighbours_and_draws_vary_with_them(fitted):
    results, oracle = fitted
    new = {"x_1": np.array([0.5, 0.505, 0.53, 0.56]), "x_2": np.array([0.5, 0.5, 0.51, 0.55])}
    points = oracle.mapped(new)
    near = np.unique([oracle.nearest(point, np.arange(N)) for point in points])
    expected = oracle.exact(near).between(points)
    probe = execute([BUILD / "tests" / "covariance_probe", results.path,
                     *np.c_[new["x_1"], new["x_2"]].ravel().tolist()])
    assert_allclose(np.loadtxt(probe.stdout.splitlines()), expected, rtol=0,
                    atol=1e-7 * expected.max())
    found = predict(results.path, new, "--draws", 2000)
    draws = np.array([values for name, values in found.items() if name.startswith("draw")])
    assert_allclose(draws.mean(axis=0), found["mean"], rtol=0, atol=0.1 * found["sd_model"].max())
    assert_allclose(np.cov(draws.T), expected, rtol=0, atol=0.15 * expected.max())


def test_update_appends_rows(fitted):
    results, _ = fitted
    more = rows(30, seed=2)
    marlik("update", results.path, write_csv(more), "-o", "more.h5")
    oracle = Oracle(results, {name: np.r_[column, more[name]] for name, column in rows().items()})
    means, variances = np.transpose([oracle.predict(oracle.u[i], np.arange(i))
                                     for i in range(N, N + 30)])
    variances += 1 / (oracle.beta * more["c"])
    gains = -((more["t"] - means) ** 2 / variances + np.log(2 * np.pi * variances)) / 2
    assert_allclose(Results("more.h5")["log_evidence"][0] - results["log_evidence"][0], gains.sum(),
                    rtol=1e-7)
    assert_allclose(predict("more.h5", more)["mean"],
                    [oracle.predict(point, np.arange(N + 30))[0] for point in oracle.u[N:]],
                    rtol=0, atol=1e-8)


def test_as_many_neighbours_as_rows_make_the_exact_process():
    results = fit(rows(50), [ROUGH, {**ROUGH, "neighbours": [50, "auto"]}], effects=False, folds=0)
    assert list(results["label"]) == [f"gp_rough_2.5{tag}" for tag in ("", "_nn50", "_nn")]
    assert_allclose(results["log_evidence"], results["log_evidence"][0], rtol=1e-12)


def test_replicates_agree_with_those_of_the_exact_process():
    """They draw the same rows. The exact process also tunes theta again."""
    results = fit(rows(300), [ROUGH, {**ROUGH, "neighbours": 100}], replicates=6, effects=False,
                  folds=0)
    exact, local = results["expected_loss"]
    assert_allclose(local, exact, rtol=0.1)
    assert_allclose(*results["train_mse"], rtol=0.3)
    assert_allclose(*results["gamma"], rtol=0.15)
    assert_allclose(*results["replicate_log_evidence"], rtol=0, atol=12)


def long_job():
    """Past the sample that is scored, and with all that a table may bring."""
    columns, random = rows(21_000, noise=0.1), np.random.default_rng(3)
    site, soil = random.integers(0, 12, (2, 21_000))
    cells = {"day": np.datetime64("2001-01-01") + (3000 * columns["x_1"]).astype(int),
             "x_2": columns["x_2"], "soil": np.array(["clay", "sand", "loam"])[soil % 3],
             "site": [f"s{each}" for each in site], "c": columns["c"],
             "t": np.exp(columns["t"] + 0.3 * (soil % 3))}
    for path, part in ("long.csv", slice(None, -300)), ("test.csv", slice(-300, None)):
        with open(path, "w", newline="") as file:
            csv.writer(file).writerows([cells, *zip(*(each[part] for each in cells.values()))])
    return {"data": {"file": "long.csv", "target": "t", "weights": "c", "group_by": "site",
                     "transform": "log", "outliers": "keep"},
            "models": [{**ROUGH, "neighbours": 12}], "replicates": 2, "folds": 2, "effects": False}


def test_a_long_table_gives_the_same_bits_on_any_ranks_and_after_kills():
    config = long_job()
    alone = run_job(config, name="alone")
    assert_allclose([alone["cv_mse"][0], alone["expected_loss"][0]], 0.1 ** 2, rtol=0.35)
    found = csv.DictReader(marlik("predict", alone.path, "test.csv").stdout.splitlines())
    assert 0.91 < np.mean([float(row["lower"]) < float(row["t"]) < float(row["upper"])
                           for row in found]) < 0.99
    job = ("run", write_config(config), "-o", OUTPUT, "--set", "resources.checkpoint_every=1e-6")
    assert marlik(*job, code=None, env=inject(SIGKILL, 5, task_ms=10)).returncode == -SIGKILL
    assert tasks_found(marlik(*job, ranks=3)) > 1
    assert_identical(alone, Results(OUTPUT))
    assert_identical("alone.rows.h5", OUTPUT.with_suffix(".rows.h5"), {"@rows_of"})


def test_effects_name_the_inputs_that_matter():
    columns = {"idle": np.random.default_rng(4).random(N), **rows()}
    results = fit(columns, [{**ROUGH, "neighbours": 20}])
    evidence = dict(zip(results["effects/input"], results["effects/evidence"]))
    assert min(evidence["x_1"], evidence["x_2"]) > 100 and evidence["idle"] < 3


def test_generated_rows_and_test_rows_are_scored():
    generate = {"function": "sine", "rows": 300, "noise": 0.3}
    results = run_job({"data": {"generate": generate}, "models": [MODEL], "replicates": 4,
                       "effects": False})
    assert 0.3 ** 2 < results["expected_loss"][0] < 0.32 ** 2
    data = {"file": write_csv(rows(300)), "test": write_csv(rows(200, seed=1), "test.csv"),
            "target": "t", "weights": "c"}
    results = run_job({"data": data, "models": [MODEL], "replicates": 3, "effects": False})
    assert 0.04 ** 2 < results["expected_loss"][0] < 0.12 ** 2


def test_stated_errors_bound_the_noise():
    columns = rows(300)
    columns["sigma"] = 0.2 / columns.pop("c") ** 0.5
    results = run_job({"data": {"file": write_csv(columns), "target": "t", "sigma": "sigma"},
                       "models": [MODEL], "replicates": 0, "effects": False})
    assert results["beta"][0] == 1


AWKWARD = {
    "copied rows": lambda columns: {name: np.tile(each[:100], 3) for name, each in columns.items()},
    "ten points": lambda columns: {**columns, "x_1": np.arange(300) % 5, "x_2": np.arange(300) % 2},
    "twin inputs": lambda columns: {**columns, "twin": columns["x_1"]},
    "a nearly constant input": lambda columns: {**columns, "rare": np.arange(300) == 7},
    "a constant target": lambda columns: {**columns, "t": np.full(300, 7.0)},
    "no noise": lambda columns: {**columns, "t": columns["x_1"] - 2 * columns["x_2"]},
    "huge targets": lambda columns: {**columns, "t": 1e60 * columns["t"]},
    "one far row": lambda columns: {**columns, "x_1": np.r_[1e4, columns["x_1"][1:]]}}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_rows_are_fitted_as_well_as_by_the_exact_process(name):
    columns = AWKWARD[name](rows(300))
    results = fit(columns, [{**ROUGH, "neighbours": 64}, ROUGH], effects=False, folds=0,
                  output={"keep_models": "all"})
    local, exact = results["loo_mse"] ** 0.5
    assert local <= 1.15 * exact + 1e-4 * np.std(columns["t"])
    found = predict(results.path, columns, "--model", results["label"][0], "--draws", 1)
    assert all(np.isfinite(found[name]).all() for name in ("mean", "sd", "draw_1"))


def test_repeats_do_not_crowd_out_the_rows_around_them():
    """At 25 points, so every term and every prediction can see all the rows."""
    columns = {name: np.tile(each[:25], N // 25) for name, each in rows().items()}
    columns["t"] += 0.1 * np.random.default_rng(5).normal(size=N)
    results = fit(columns, [MODEL], effects=False)
    oracle, between = Oracle(results, columns), rows(20, seed=1)
    dense = oracle.exact(np.arange(N))
    assert_allclose(evidence_at_theta(results, LABEL), dense.log_evidence, rtol=1e-8)
    assert_allclose(predict(results.path, between)["mean"], dense.mean(oracle.mapped(between)),
                    rtol=0, atol=1e-7)


def test_a_levels_own_rows_come_first_among_its_neighbours():
    random = np.random.default_rng(6)
    level, x = random.integers(0, 40, N), random.random(N)
    t = random.normal(0, 0.7, 40)[level] + 3 * np.sin(12 * x) + 0.1 * random.normal(size=N)
    with open("levels.csv", "w", newline="") as file:
        csv.writer(file).writerows([("site", "x", "t"), *zip((f"s{k}" for k in level), x, t)])
    results = run_job({"data": {"file": "levels.csv", "target": "t"}, "replicates": 0,
                       "models": [{**ROUGH, "neighbours": 128}], "effects": False})
    assert results["loo_mse"][0] < 0.3 ** 2


def test_centres_and_neighbours_do_not_go_together():
    config = {"data": {"file": write_csv(rows(20)), "target": "t"},
              "models": [{**MODEL, "centres": 10}]}
    assert "centres or neighbours, not both" in refused("run", write_config(config))


def test_past_the_memory_a_listed_model_is_refused_and_the_default_grid_goes_on():
    """Other models read so long a file in slabs."""
    x = np.random.default_rng(0).random(5_000_000, "f4")
    job = ("plan", write_hdf5({"x": x, "t": np.sin(9 * x) + x[::-1]}), "--target", "/t",
           "--ranks", 1, "--set", "replicates=0", "--set", "data.transform=none", "--set")
    listed = refused(*job, "resources.memory=150M", "--set=models=[{family: gp, neighbours: 40}]")
    assert "of memory" in listed and "on centres" in listed
    needed = int(re.search(r"needs (\d+) MB", refused(*job, "resources.memory=150M"))[1])
    tight, ample = (marlik(*job, f"resources.memory={size}M") for size in (needed, 10 * needed))
    assert "No gp on neighbours was tried" in tight.stderr and not ample.stderr
    counts = [int(re.search(r"^models +(\d+)", each.stdout, re.MULTILINE)[1])
              for each in (tight, ample)]
    assert counts[1] == counts[0] + 1


def test_held_out_rows_overrule_an_evidence_that_sees_fewer_neighbours():
    x = np.random.default_rng(0).random((6, 1200))
    columns = {**{f"x{d}": each for d, each in enumerate(x)}, "t": np.sin(1.5 * x.sum(axis=0))}
    smooth = {"family": "gp", "smoothness": "infinite"}
    results = fit(columns, [{**smooth, "centres": 200}, {**smooth, "neighbours": 200}], check=True,
                  effects=False)
    assert results["log_evidence"][0] > results["log_evidence"][1]
    assert list(results["passed_over"]) == [1, 0] and results.attrs["best_model"] == 1
