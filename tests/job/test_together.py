"""Targets that form a curve: one job, whose components are ordinary jobs."""

import re
import signal
from pathlib import Path

import numpy as np
import pytest

from curve_rows import JOB, MODELS, NAMES, TIMES, runs, targets_of
from harness import (PROVENANCE, SOURCES, Results, assert_identical, marlik, refused, write_csv,
                     write_hdf5)
from injection import CHECKPOINT, inject, tasks_found

OF_COMPONENTS = [f"component/{k}{name}" for k in range(1, 21) for name in PROVENANCE | SOURCES]


@pytest.fixture(autouse=True)
def table():
    columns = runs(40, 1)
    write_csv(columns)
    return columns


def test_each_component_is_the_ordinary_job_of_its_scores(table):
    marlik(*JOB)
    assert sorted(map(str, Path().glob("results*"))) == ["results.h5", "results.rows.h5"]
    results = Results("results.h5")
    y = targets_of(table)
    _, values, shapes = np.linalg.svd(y - y.mean(axis=0), full_matrices=False)
    loadings = results["targets/loadings"]
    count = len(loadings)
    assert count == 5, "three with a signal, and two without"
    assert list(results["targets/target"]) == NAMES
    assert results["targets/mean"] == pytest.approx(y.mean(axis=0), rel=1e-13)
    assert np.abs(loadings @ shapes[:count].T) == pytest.approx(np.eye(count), abs=1e-8)
    assert results["targets/captured"] == pytest.approx(values[:count] ** 2 / (values ** 2).sum())
    scores = (y - y.mean(axis=0)) @ loadings.T
    rest = y - y.mean(axis=0) - scores @ loadings
    assert results["targets/rest_variance"] == pytest.approx((rest ** 2).sum(axis=0) / (39 - count))

    write_csv({**{name: table[name] for name in "abc"}, "score": scores[:, 1]}, "second.csv")
    marlik("run", "second.csv", "--target", "score", *MODELS, "--set", "replicates=0", "-o", "2.h5")
    assert results["component/2/log_evidence"] == pytest.approx(Results("2.h5")["log_evidence"])
    assert "component 2 from" in marlik("show", "results.h5", "--component", 2).stdout


def test_a_list_and_a_dataset_give_the_same_bits_on_any_ranks(table):
    marlik(*JOB, "-o", "pattern.h5")
    marlik("run", "data.csv", "--target", ",".join(NAMES), "--together", *MODELS, ranks=3)
    assert_identical("results.h5", "pattern.h5", OF_COMPONENTS)
    assert "already finished" in marlik(*JOB).stderr
    Path("again.yaml").write_text(marlik("show", "pattern.h5", "--config").stdout)
    assert "already finished" in marlik("run", "again.yaml", "-o", "results.h5").stderr

    write_hdf5({**{name: table[name] for name in "abc"}, "y": targets_of(table)})
    marlik("run", "data.h5", "--target", "y", "--together", *MODELS, "-o", "dataset.h5")
    found, expected = Results("dataset.h5"), Results("pattern.h5")
    assert list(found["targets/target"]) == [f"y_{j}" for j in range(1, 13)]
    for name in "targets/loadings", "targets/total", "component/3/log_evidence":
        np.testing.assert_array_equal(found[name], expected[name])


def test_a_job_that_is_stopped_and_killed_resumes_to_the_same_bits():
    job = *JOB, "--set", "resources.checkpoint_every=0"
    marlik(*job, "-o", "undisturbed.h5")
    stopped = marlik(*job, env=inject(signal.SIGUSR1, 40), code=75)
    assert "of component 1" not in stopped.stderr
    assert list(Path().glob("results*")) == [CHECKPOINT]
    marlik(*job, env=inject(signal.SIGKILL, 30), code=-signal.SIGKILL)
    CHECKPOINT.write_bytes(CHECKPOINT.read_bytes()[:-20])
    resumed = marlik(*job, ranks=2)
    assert tasks_found(resumed) > 0 and resumed.stderr.count("Resuming") > 2
    assert_identical("results.h5", "undisturbed.h5", OF_COMPONENTS)
    assert sorted(map(str, Path().glob("results*"))) == ["results.h5", "results.rows.h5"]


def test_a_checkpoint_knows_every_target(table):
    marlik(*JOB, env=inject(signal.SIGUSR1, 10), code=75)
    table[NAMES[-1]][7] += 1e-9
    write_csv(table)
    assert "another job" in refused(*JOB)


def test_rows_that_lack_a_target_an_input_or_a_weight_leave_no_trace(table):
    write_csv({**table, "w": np.ones(40)})
    job = *JOB, "--set=data.weights=w", "--set=models=[{family: linear}]"
    marlik(*job, "-o", "clean.h5")
    more = {name: np.append(values, [5., 6., 7.]) for name, values in table.items()}
    more["y07"][40] = more["b"][41] = np.nan
    write_csv({**more, "w": np.append(np.ones(42), 0)})
    printed = marlik(*job).stdout
    assert "lines 42, 43" in printed and "line 44" in printed
    assert_identical("results.h5", "clean.h5", [*OF_COMPONENTS, "@notes", "component/1@notes"])


def test_a_pattern_without_together_is_a_job_for_each():
    printed = marlik("run", "data.csv", "--target", "y1?", "--inputs", "a,b,c", "--set",
                     "models=[{family: linear}]", "--set", "replicates=0").stdout
    assert sorted(map(str, Path().glob("results*"))) == ["results.y10.h5", "results.y11.h5"]
    assert [line[:3] for line in printed.splitlines()[-2:]] == ["y10", "y11"]


def test_mixed_units_are_noticed_and_a_steep_rise_is_not(table):
    def notes(factors):
        write_csv({**table, **{name: table[name] * f for name, f in zip(NAMES, factors)}})
        return marlik("plan", *JOB[1:]).stderr
    assert "separate job" in notes([1] * 6 + [1000] * 6)
    assert "'y11' varies" in notes([1] * 11 + [100])
    assert "units" not in notes(np.exp(-25 / (1 + np.arange(12))))


def test_what_cannot_be_fitted_together_is_refused(table):
    assert "'transform'" in refused(*JOB, "--transform", "log")
    assert "'bounds'" in refused(*JOB, "--set", "data.bounds=[0, null]")
    assert "'test'" in refused(*JOB, "--set", "data.test=data.csv")
    assert "no column 'z*'" in refused("run", "data.csv", "--target", "z*", "--together")
    assert "twice" in refused("run", "data.csv", "--target", "y*,Y03", "--together")
    assert "constant" in refused("run", "data.csv", "--target", "y00", "--together")
    assert "pipe" in refused("run", "/dev/stdin", "--target", "a,x", "--together", input="a,x\n")
    write_csv({**table, "y05": np.full(40, np.nan)})
    assert "'y05' is missing in 40" in refused(*JOB)
    assert not list(Path().glob("results*"))


def test_noisy_loadings_are_smoothed_only_where_that_helps():
    """Two shapes and noise, on a long curve. Shuffled, the same targets have no order to use."""
    random = np.random.default_rng(3)
    x, along = random.uniform(-1, 1, (40, 2)), np.linspace(0, 1, 80)
    shapes = np.linalg.qr(np.column_stack([np.sin(3 * along), np.sin(7 * along)]))[0].T
    y = x * [8, 4] @ shapes + 0.2 * random.standard_normal((40, 80))
    y[:, 0] = 0

    def miss(loadings, order):
        return np.linalg.norm(shapes[:, order] - shapes[:, order] @ loadings[:2].T @ loadings[:2])
    for order, most in (np.arange(80), 0.6), (random.permutation(80), 1.02):
        write_hdf5({"x": x, "y": y[:, order]})
        marlik("run", "data.h5", "--target=y", "--together", "--overwrite",
               "--set=models=[{family: linear}]", "--set=effects=false")
        results = Results("results.h5")
        loadings, constant = results["targets/loadings"], list(order).index(0)
        raw = np.linalg.svd((y - y.mean(axis=0))[:, order])[2]
        assert miss(loadings, order) < most * miss(raw, order)
        assert loadings @ loadings.T == pytest.approx(np.eye(len(loadings)), abs=1e-12)
        assert not loadings[:, constant].any() and results["targets/mean"][constant] == 0


def test_a_constant_target_changes_no_other(table):
    marlik(*JOB)
    plain = Results("results.h5")
    write_csv({**table, NAMES[-1] + "0": np.full(40, -7.0)})
    marlik(*JOB, "--overwrite")
    longer = Results("results.h5")
    assert longer["targets/mean"] == pytest.approx([*plain["targets/mean"], -7])


LINES = "--set=models=[{family: linear}]", "--set=data.outliers=auto"


def test_a_wrong_cell_and_a_failed_run_are_set_aside(table):
    table[NAMES[3]][7] = 1e30
    for name in NAMES:
        table[name][20] = 0
    write_csv(table)
    job = *JOB, *LINES, "--set=resources.checkpoint_every=0"
    marlik(*job, env=inject(signal.SIGUSR1, 2), code=75)
    said = " ".join(marlik(*job).stdout.split())
    assert "line 9: it jumps to 1e+30 at 'y03'" in said and "line 22: it stays at 0" in said
    marlik(*job, "-o", "ranks.h5", ranks=2)
    assert_identical("results.h5", "ranks.h5", OF_COMPONENTS)
    assert "already in" in refused("update", "results.h5", "data.csv", "-o", "twice.h5")
    kept = marlik(*job, "--set=data.outliers=keep", "-o", "kept.h5").stdout
    assert "40 rows" in kept and "Check line 9 for a wrong value" in kept
    write_csv({name: np.delete(values, [7, 20]) for name, values in table.items()})
    marlik(*job, "-o", "clean.h5")
    for name in "targets/mean", "targets/loadings", "targets/total", "component/2/log_evidence":
        np.testing.assert_array_equal(Results("results.h5")[name], Results("clean.h5")[name])


def test_the_default_job_finds_a_wrong_cell_of_a_constant_target(table):
    write_csv({"a": table["a"], "y0": np.eye(40)[5] * 9, "y1": table["a"], "y2": -table["a"]})
    assert "Set aside line 7" in marlik("run", "data.csv", "--target=y*", "--together").stdout


def test_true_extreme_runs_stay(table):
    """One run is ten times any other, and in another table two are exactly 0."""
    a, peak = np.append(table["a"][:-1], 1.5), np.exp(-((TIMES - TIMES[5]) / 0.05) ** 2)
    for sizes in np.exp(5 * a + 0.1 * table["b"]), np.maximum(a - np.sort(a)[1], 0):
        write_csv({"a": a, "b": table["b"], **dict(zip(NAMES, np.outer(peak, sizes)))})
        assert "40 rows" in marlik(*JOB, *LINES, "--overwrite").stdout


def test_noisy_targets_hide_no_input_and_are_not_where_it_acts():
    random = np.random.default_rng(0)
    x, along = random.uniform(-1, 1, (60, 2)), np.arange(1, 101)
    y = x * [1, 0.7] @ np.exp(-((along - [[30], [70]]) / 10) ** 2)
    y += np.where(along % 45 == 5, 1.7, 0.02) * random.standard_normal(y.shape)
    write_hdf5({"x": x, "y": y})
    said = marlik("run", "data.h5", "--target=y", "--together", *LINES).stdout
    places = dict(re.findall(r"(x_\d) +greatest at y_(\d+)", said))
    assert [int(places["x_1"]), int(places["x_2"])] == pytest.approx([30, 70], abs=2)


def test_shares_by_target_say_why_there_are_none(table):
    write_csv({**table, "d": table["a"] + 0.05 * table["c"] ** 2})
    marlik(*JOB, *LINES)
    assert "no shares, since" in marlik("effects", "results.h5", "--by-target").stdout
    assert "no shares, since" in marlik("effects", "results.h5", "--by-target", "--csv").stderr
