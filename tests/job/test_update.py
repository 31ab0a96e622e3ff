"""`marlik update` equals the batch fit at the same alpha, beta and basis."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bases import basis, expand, family
from harness import Results, marlik, refused, run_job, write_csv, write_hdf5
from oracle import Evidence, best_model
from predictions import Posterior, fit, predict, sine_rows, table

GRID = [family("polynomial", [0, 3, 5]), family("gaussian", 16)]


def part(rows, span):
    return {name: values[span] for name, values in rows.items()}


def update(results, rows, name="updated"):
    process = marlik("update", results.path, write_csv(rows, f"{name}.csv"), "-o", f"{name}.h5")
    updated = Results(f"{name}.h5")
    updated.process = process
    return updated


@pytest.mark.parametrize("intercept", ["flat", "shared", "none"])
def test_two_updates_equal_the_batch_fit(intercept):
    rows = {**sine_rows(300), "c": np.random.default_rng(2).uniform(0.5, 4, 300)}
    first = fit(part(rows, slice(12)), GRID, prior={"intercept": intercept},
                output={"keep_models": "all"})
    updated = update(update(first, part(rows, slice(12, 13)), "once"), part(rows, slice(13, None)))
    x, evidence, median = rows["x"][:, None], [], np.median(rows["c"][:12])
    for model, label, alpha, beta in zip(expand(GRID), first["label"], first["alpha"],
                                         first["beta"]):
        phi = basis(model, x, x[:12])
        batch = Posterior(phi, rows["t"], alpha, beta, rows["c"], intercept)
        for name, expected in ("weights", batch.weights), ("covariance", batch.covariance):
            assert_allclose(updated[f"posterior/{label}/{name}"], expected.astype(float),
                            rtol=1e-8, atol=1e-12)
        found = predict(updated.path, {"x": x[:5, 0]}, "--model", label)
        assert_allclose(found["sd"] ** 2, batch.variance(phi[:5]) + 1 / beta / median)
        evidence.append(Evidence(phi, rows["t"], rows["c"], {"intercept": intercept})
                        .at(alpha, beta))
    evidence = np.array(evidence)
    assert_allclose(updated["log_evidence"], evidence, rtol=0, atol=1e-8)
    odds = np.exp(evidence - evidence.max())
    assert_allclose(updated["probability"], odds / odds.sum(), atol=1e-8)
    assert updated.attrs["best_model"] == best_model(evidence, first["n_basis"])
    assert (updated.attrs["n_rows"], updated.attrs["n_rows_added"]) == (300, 288)
    assert_array_equal([updated["alpha"], updated["beta"]], [first["alpha"], first["beta"]])


def test_nothing_stale_is_kept_and_every_command_reads_the_rest():
    rows = sine_rows(60)
    rows["x"][50] = 1.5
    first = fit(part(rows, slice(40)), GRID, replicates=5, output={"keep_data": True},
                estimators=[{"method": "least_squares"}])
    updated = update(first, part(rows, slice(40, None)))
    assert {name for name in updated if "/" not in name} == {
        "model", "label", "family", "size", "width", "n_basis", "series", "alpha", "beta",
        "log_evidence", "probability", "finding", "finding_number", "finding_topic",
        "finding_code", "finding_numbers", "finding_text", "shrinkage", "passed_over"}
    assert {name.split("/")[0] for name in updated if "/" in name} == {"inputs", "posterior"}
    assert not [name for name in updated if name.endswith("evidence_curve")]
    assert not {"identity", "input_hash", "constant_log_evidence"} & set(updated.attrs)
    assert "polynomial_0" not in updated["label"]

    assert "An update added 20" in updated.process.stdout
    assert marlik("show", updated.path).stdout == updated.process.stdout
    assert_array_equal(predict(updated.path, {"x": [1.4, 1.6]})["extrapolated"], [0, 1])
    kernel = table("kernel", updated.path, write_csv(rows), "--at", 0.4)["kernel"]
    assert_allclose([kernel.sum(), kernel @ rows["t"]],
                    [1, *predict(updated.path, {"x": [0.4]}, "--model", "best")["mean"]])
    assert "--overwrite" in refused("run", "job.yaml", "-o", updated.path)


def test_unusable_rows_are_left_out_and_named():
    rows = {**sine_rows(30), "c": np.full(30, 2.0)}
    first = fit(part(rows, slice(20)), GRID)
    clean = update(first, part(rows, slice(20, None)), "clean")
    extra = {"x": [np.nan, 9, 9, 9], "t": [1, np.nan, 1, 1], "c": [1, 1, np.nan, 0]}
    messy = update(first, {name: np.insert(rows[name][20:], 2, extra[name]) for name in rows})
    assert "3 rows of" in messy.attrs["notes"] and "line 4" in messy.process.stdout
    unweighted = update(first, {name: rows[name][20:] for name in "xt"}, "unweighted")
    assert "median weight" in unweighted.attrs["notes"]
    for name in "log_evidence", "inputs/max", f"posterior/{clean.best}/weights":
        assert_allclose(messy[name], clean[name], rtol=1e-12)
        assert_allclose(unweighted[name], clean[name], rtol=1e-12)


def test_an_outlier_is_named():
    first, rows = fit(sine_rows(50), GRID), sine_rows(200, seed=2)
    assert "notes" not in update(first, rows, "clean").attrs
    rows["t"][30] += 3.5
    assert "wrong values: 1 row of" in update(first, rows).process.stdout
    assert "at line 32." in Results("updated.h5").attrs["notes"]
    rows["t"][30] = -998
    assert "at line 32" in refused("update", first.path, write_csv(rows), "-o", "new.h5")


def growing_sine(low, high, seed, count=200, noise=0.1):
    random = np.random.default_rng(seed)
    x = random.uniform(low, high, count)
    return {"x": x, "t": (1 + x) * np.sin(2 * np.pi * x) + noise * random.standard_normal(count)}


def test_rows_that_the_models_cannot_fit_are_refused():
    first = fit(growing_sine(0, 1, 1), [family("polynomial", [5, 7]), family("gaussian", [6, 9])])
    for rows in growing_sine(1, 3, 2), growing_sine(0, 1, 2, noise=0.2):
        assert "run a new job" in refused("update", first.path, write_csv(rows), "-o", "new.h5")
        assert not list(Path().glob("new.h5*"))
    update(first, growing_sine(0, 1.05, 2, count=2000))


@pytest.mark.rate
def test_rows_of_the_same_law_are_taken_however_few_came_first():
    for seed in range(15):
        first = fit(sine_rows(8 + 2 * seed, seed), GRID, name=f"job{seed}")
        assert update(first, sine_rows(300, 100 + seed), f"all{seed}").attrs["n_rows_added"] == 300


def test_refusals_leave_every_file_as_it_was():
    first = fit(sine_rows(20), [family("polynomial", 5)])
    write_csv(sine_rows(5), "more.csv")
    write_csv({"x": [0.5]}, "no_target.csv")
    write_csv({"x": [0.5], "t": [np.nan]}, "empty.csv")
    write_csv({"x": [1e99], "t": [1]}, "far.csv")
    Path("taken.h5").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for words, *arguments in (("-o FILE", "more.csv"),
                              ("'t'", "no_target.csv", "-o", "new.h5"),
                              ("no usable rows", "empty.csv", "-o", "new.h5"),
                              ("overflows", "far.csv", "-o", "new.h5"),
                              ("--overwrite", "more.csv", "-o", "taken.h5"),
                              ("nowhere", "more.csv", "-o", "nowhere/new.h5"),
                              ("input", "more.csv", "-o", "job.h5", "--overwrite"),
                              ("input", "more.csv", "-o", "./more.csv", "--overwrite")):
        assert words in refused("update", first.path, *arguments)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    marlik("update", first.path, "more.csv", "-o", "taken.h5", "--overwrite")
    assert Results("taken.h5").attrs["n_rows"] == 25


def repeated(results, path):
    message = refused("update", results.path, path, "-o", "twice.h5")
    assert "already in" in message and not list(Path().glob("twice.h5*"))
    return message


@pytest.mark.parametrize("count", [20, 1024, 1500])
def test_a_file_that_is_in_the_fit_is_refused(count):
    rows = {**sine_rows(count + 30), "c": np.random.default_rng(2).uniform(0.5, 4, count + 30)}
    first = fit(part(rows, slice(count)), GRID)
    for path in "job.csv", write_csv(rows), write_hdf5(rows):
        assert f"row {count} " in repeated(first, path).replace(f"line {count + 1}", f"row {count}")
    second = update(update(first, part(rows, slice(count, -9)), "once"), part(rows, slice(-9, -1)))
    for path in "job.csv", "once.csv", "updated.csv", write_csv(part(rows, slice(-9, None))):
        repeated(second, path)
    marlik("update", first.path, "job.csv", "-o", "twice.h5", "--again")
    assert Results("twice.h5").attrs["n_rows"] == 2 * count
    rows["t"][count - 1] += 0.01
    assert update(first, rows, "other").attrs["n_rows_added"] == count + 30


def test_it_is_known_whatever_the_job_did_to_its_rows():
    x = np.random.default_rng(0).random(60)
    t = np.exp(5 * x + np.cos(np.arange(60) ** 2) / 10)
    t[7] *= 1000
    lines = [f"{x[i]},{'wvu'[i % 3]},7,{t[i]}" for i in [*range(60), *range(20, 40)]]
    Path("data.csv").write_text("\n".join(["x,site,same,t", "0.5,lost,7,", *lines]))
    results = run_job({"data": {"file": "data.csv", "target": "t", "test": "data.csv",
                                "duplicates": "merge", "transform": "log"}, "replicates": 0})
    assert results.attrs["n_rows"] <= 60
    repeated(results, "data.csv")


@pytest.mark.parametrize("inputs", [["x"], ["x", "site"]])
def test_it_is_known_with_groups_that_are_new_or_missing(inputs):
    def write(name, seed, groups):
        rows = zip(*sine_rows(48, seed).values(), groups * 12)
        Path(name).write_text("\n".join(["x,t,site", *(",".join(map(str, row)) for row in rows)]))
    write("data.csv", 1, ["c", "a", "", "b"])
    write("more.csv", 2, ["e", "a", "", "d"])
    results = run_job({"data": {"file": "data.csv", "target": "t", "group_by": "site",
                                "inputs": inputs}, "replicates": 0})
    marlik("update", results.path, "more.csv", "-o", "more.h5")
    for path in "data.csv", "more.csv":
        repeated(Results("more.h5"), path)
