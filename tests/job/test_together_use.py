"""Using a curve: predict, update, effects, the library and the report."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from curve_rows import JOB, MODELS, NAMES, TIMES, curves, printed, runs, targets_of
from harness import MARLIK, Results, marlik, refused, write_csv
from package import in_process, marlik as package, mpi_settings  # noqa: F401
from reports import Program, report, style
from marlik_report.plot_curves import curve_charts  # reports.py has found the package
from marlik_report.results import CurveResults


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("curve")
    write_csv(runs(40, 1), folder / "data.csv")
    marlik(*JOB, cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def results(finished, own_folder):
    shutil.copytree(finished, ".", dirs_exist_ok=True)
    return Results("results.h5")


def by_row(table, column):
    return table[column].to_numpy().reshape(-1, len(NAMES))


def fit_scores(results, k, table):
    """Component k as a job of its own."""
    scores = (targets_of(table) - results["targets/mean"]) @ results["targets/loadings"][k]
    write_csv({**{name: table[name] for name in "abc"}, "score": scores}, "scores.csv")
    marlik("run", "scores.csv", "--target=score", *MODELS, "--set=replicates=0",
           "--set=effects=false", "-o", f"{k}.h5")
    return f"{k}.h5"


def test_a_curve_is_the_sum_of_its_components(results):
    write_csv(runs(5, 2), "new.csv")
    found = printed("predict", "results.h5", "new.csv", "--slopes")
    assert list(found)[:6] == ["a", "b", "c", "target", "observed", "mean"]
    assert list(found["target"]) == NAMES * 5
    assert_allclose(by_row(found, "observed"), targets_of(runs(5, 2)))
    v = results["targets/loadings"]
    parts = [printed("predict", fit_scores(results, k, runs(40, 1)), "new.csv", "--slopes")
             for k in range(len(v))]

    def of_parts(column):
        return np.transpose([part[column] for part in parts])
    close = dict(rtol=1e-4, atol=1e-6)
    assert_allclose(by_row(found, "mean"), results["targets/mean"] + of_parts("mean") @ v, **close)
    rest, y = results["targets/rest_variance"], targets_of(runs(40, 1))
    noise = rest + results["targets/held_out_rmse"][3:] ** 2 @ v[3:] ** 2
    squares = (((y - y.mean(axis=0)) @ v.T) ** 2).sum(axis=0)
    leverage = 1 / 40 + of_parts("mean") ** 2 @ (1 / squares)
    assert_allclose(by_row(found, "sd") ** 2,
                    of_parts("sd") ** 2 @ v ** 2 + rest + np.outer(leverage, noise), rtol=1e-3)
    assert_allclose(by_row(found, "slope_a"), of_parts("slope_a") @ v, **close)
    assert_allclose(by_row(found, "slope_b_sd") ** 2, of_parts("slope_b_sd") ** 2 @ v ** 2
                    + np.outer(of_parts("slope_b") ** 2 @ (1 / squares), noise), rtol=1e-2)
    constant = found[found["target"] == NAMES[0]]
    assert (constant[["mean", "lower", "upper"]] == 1).all(axis=None)


def test_new_curves_are_found_and_covered(results):
    new = runs(300, 2)
    found = printed("predict", "results.h5", write_csv(new, "new.csv"))
    error = np.sqrt(np.mean((found["mean"] - found["observed"]) ** 2))
    assert error == pytest.approx(results.attrs["held_out_rmse"], rel=0.25)
    assert_allclose(by_row(found, "mean"), curves(new["a"], new["b"], new["c"]), atol=0.06)
    varies = found[found["target"] != NAMES[0]]
    assert 0.92 < varies["observed"].between(varies["lower"], varies["upper"]).mean() < 0.98
    misses = np.abs(by_row(found, "mean") - curves(new["a"], new["b"], new["c"]))
    assert (misses < 1.96 * by_row(found, "sd_model"))[:, 1:].mean() > 0.9
    assert_allclose(varies["log_density"],
                    norm.logpdf(varies["observed"], varies["mean"], varies["sd"]))


def test_draws_are_whole_curves(results):
    Path("new.csv").write_text("a,b,c,y03\n0.9,-0.9,0.9,1.5\n0,,0,\n")
    found = printed("predict", "results.h5", "new.csv", "--draws", 2000)
    first, second = found[:len(NAMES)], found[len(NAMES):]
    assert list(first["observed"].dropna().index) == [3]
    assert second.filter(regex="mean|draw").isna().all(axis=None)
    draws = first.filter(like="draw_").to_numpy().T - first["mean"].to_numpy()
    v = results["targets/loadings"]
    assert_allclose(draws.std(axis=0), first["sd_model"], rtol=0.1, atol=1e-12)
    assert np.abs(np.corrcoef(v[:3] @ draws.T) - np.eye(3)).max() < 0.1


def test_an_update_keeps_the_components(results):
    new = runs(15, 3)
    new["y05"][4] = np.nan
    said = marlik("update", "results.h5", write_csv(new, "new.csv"), "-o", "more.h5").stdout
    assert "54 rows" in said and "line 6" in said and "lack" not in said
    assert sorted(map(str, Path().glob("more*"))) in (["more.h5"], ["more.h5", "more.rows.h5"])
    updated = Results("more.h5")
    np.testing.assert_array_equal(updated["targets/loadings"], results["targets/loadings"])

    scores = (targets_of(new) - results["targets/mean"]) @ results["targets/loadings"][1]
    write_csv({**{name: new[name] for name in "abc"}, "score": scores}, "new_scores.csv")
    marlik("update", fit_scores(results, 1, runs(40, 1)), "new_scores.csv", "-o", "alone.h5")
    assert_allclose(updated["component/2/log_evidence"], Results("alone.h5")["log_evidence"],
                    rtol=1e-5)
    sds = [printed("predict", path, "new.csv")["sd_model"].mean()
           for path in ("results.h5", "more.h5")]
    assert sds[1] < 0.9 * sds[0]
    for table in "data.csv", "new.csv":
        assert "already in" in refused("update", "more.h5", table, "-o", "twice.h5")
    assert not list(Path().glob("twice*"))


def test_an_update_tells_of_a_shape_that_the_components_lack(results):
    v = results["targets/loadings"]
    shape = np.cos(20 * TIMES) - v.T @ v @ np.cos(20 * TIMES)
    new = runs(5, 4)
    write_csv({**new, **{name: new[name] + shape[j] for j, name in enumerate(NAMES)}}, "new.csv")
    assert "components lack" in marlik("update", "results.h5", "new.csv", "-o", "more.h5").stdout


def test_the_shares_are_those_of_the_simulator():
    """y = a (t + c t^4) + b^2 sin 3t, with the inputs spread as in the table."""
    a, b, c = (runs(40, 1)[name] for name in "abc")
    main = np.array([a.var() * (TIMES + c.mean() * TIMES ** 4) ** 2,
                     (b ** 2).var() * np.sin(3 * TIMES) ** 2, a.mean() ** 2 * c.var() * TIMES ** 8])
    joint = a.var() * c.var() * TIMES ** 8
    variance = main.sum(axis=0) + joint
    reach = 0.005 + 4 * 0.01 / np.sqrt(40 * variance[1:])  # of the quadrature, and of the noise
    by_target = printed("effects", "results.h5", "--by-target", "--csv")
    whole = printed("effects", "results.h5", "--csv").set_index("input").sort_index()
    for name, truth in ("main", main), ("total", main + np.outer([1, 0, 1], joint)):
        found = by_target.pivot(index="input", columns="target", values=name).to_numpy()
        assert np.isnan(found[:, 0]).all(), "a constant target has no shares"
        assert (np.abs(found[:, 1:] - truth[:, 1:] / variance[1:]) < reach).all()
        assert_allclose(whole[name], truth.sum(axis=1) / variance.sum(), atol=0.01)
        assert whole[name].between(whole[f"{name}_lower"], whole[f"{name}_upper"]).all()
    assert len(marlik("effects", "results.h5", "--by-target").stdout.splitlines()) == len(NAMES) + 2


def test_the_summary_is_short_and_the_report_draws_it(results):
    summary = marlik("show", "results.h5").stdout
    assert len(summary.splitlines()) < 25 and "5 principal components" in summary
    assert f"within {results.attrs['held_out_rmse']:.2g} (RMS)" in summary
    assert re.search(r"^a +greatest at y11 .* clear", summary, re.MULTILINE)
    assert re.search(r"^b +greatest at y06 ", summary, re.MULTILINE)

    program = Program(str(MARLIK), Path("results.h5"), Path())
    stored = CurveResults(Path("results.h5"), program.findings())
    style.use_style([])
    charts, remark = curve_charts(stored, program, None)
    moves, shares, observed = (chart.figure.axes for chart in charts)
    assert remark is None and len(observed) == 6 and moves[0].get_title("left") == "a"
    low, high = results["inputs/min"], results["inputs/max"]
    point = low + [0.9, 0.5, 0.5] * (high - low)
    assert_allclose(moves[0].lines[2].get_ydata(), curves(*point), atol=0.02)
    assert_allclose(shares[0].lines[0].get_ydata(), 100 * results["targets/total"][0])
    Path("results.rows.h5").unlink(missing_ok=True)
    assert report("results.h5") == 0
    assert "greatest at y11" in Path("results.html").read_text("utf-8")


def test_commands_for_one_target_say_what_to_do():
    for command in (["solve", "data.csv", "--for", "a"], ["next"], ["show", "--formula"],
                    ["show", "--csv"], ["kernel", "data.csv", "--at", "0,0,0"],
                    ["basis", "data.csv"]):
        assert "fitted together" in refused(command[0], "results.h5", *command[1:])
    assert "1 to 5" in refused("show", "results.h5", "--component", 6)
    kernel = printed("kernel", "results.h5", "data.csv", "--at", "0,0,0", "--component", 2)
    assert kernel["kernel"].sum() == pytest.approx(1)
    assert len(printed("basis", "results.h5", "data.csv", "--component", 1)) == 40


@in_process
def test_python_has_the_numbers_of_the_command():
    frame = pd.DataFrame(runs(40, 1))
    models = [{"family": "legendre", "degree": "1..3"}, {"family": "gp"}]
    study = package.run(frame, "y*", together=True, models=models, ranks=1, output="frame.h5")
    new = pd.DataFrame(runs(3, 2), index=list("pqr")).drop(columns="y04")
    found = study.predict(new, draws=2)
    assert list(found.index) == list(np.repeat(list("pqr"), len(NAMES)))
    expected = printed("predict", "results.h5", write_csv(dict(new), "new.csv"), "--draws=2")
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected, check_exact=True,
                                  check_dtype=False)
    assert len(study.effects_by_target) == 3 * len(NAMES) and len(study.effects) == 3
    assert "observed" not in study.predict([0, 0, 0])
    x, answers = np.zeros(3), np.empty(8)  # room for one target, which the library must not overrun
    assert package.library.library().marlik_results_predict_groups(
        study._predictor().handle, x.ctypes.data, 1, 1, None, None, None, answers.ctypes.data) == 2
    apart = package.run(frame, "y1?", inputs=["a"], models=[{"family": "linear"}], ranks=1)
    assert [(name, each.path.name) for name, each in apart.items()] == [
        ("y10", "results.y10.h5"), ("y11", "results.y11.h5")]
