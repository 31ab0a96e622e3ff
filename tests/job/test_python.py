"""The Python package and libmarlik_results, against the commands that they stand for."""

import io
import os
import pickle
import re
import sys
from pathlib import Path
from signal import SIGINT

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import harness
from harness import BUILD, ROOT, Results, execute, finish, start, write_config
from injection import inject, tasks_found, wait_for
from package import in_process, marlik, mpi_settings  # noqa: F401

QUICK = dict(ranks=1, replicates=0, quiet=True, models=[{"family": "legendre", "degree": "1..3"}])


def table(n=80, seed=1):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"T": random.random(n), "sd": random.random(n), "w": 1 + random.random(n)})
    frame["t"] = np.sin(3 * frame["T"]) + frame["sd"] + 0.1 * random.standard_normal(n)
    return frame


def printed(*command):
    return pd.read_csv(io.StringIO(harness.marlik(*command).stdout), float_precision="round_trip")


def by_command(frame, *options):
    frame.to_csv("new.csv", index=False)
    return printed("predict", "results.h5", "new.csv", *options)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected, check_dtype=False,
                                  rtol=1e-12, atol=0)


def examples(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def test_run_is_the_job_with_those_keys():
    frame = table()
    study = marlik.run(frame, target="t", ranks=2, weights="w", inputs=frame.columns[:2], seed=3,
                       models=[{"family": "legendre", "degree": range(1, 4)}],
                       replicates=np.int64(5), prior={"intercept": "shared"}, test=table(9, 2))
    table(9, 2).to_csv("test.csv", index=False)
    expected = harness.run_job({
        "data": {"file": harness.write_csv(dict(frame)), "target": "t", "weights": "w",
                 "inputs": ["T", "sd"], "test": "test.csv"},
        "models": [{"family": "legendre", "degree": "1..3"}], "replicates": 5, "seed": 3,
        "prior": {"intercept": "shared"}})
    found = Results("results.h5")
    assert found.attrs["identity"] == expected.attrs["identity"] and found.attrs["ranks"] == 2
    assert list(study.ranking["log_evidence"]) == sorted(expected["log_evidence"], reverse=True)
    assert study.ranking["label"][0] == expected.best and expected.best in str(study)
    assert str(marlik.open("results.h5")) == str(study)


@in_process
@pytest.mark.parametrize("model", ["average", "best", "legendre_1"])
def test_predict_is_the_command(model):
    study = marlik.run(table(), "t", weights="w", keep_models="all", **QUICK)
    rows = table(700, 2).set_index(np.arange(700)[::-1] * 2)
    rows.iloc[3, 0], rows.iloc[300, 1], rows.iloc[5, 3], rows.iloc[6, 2] = np.nan, 7, np.nan, np.nan
    rows["note"] = "text"
    for columns in ["t", "w", "note", "sd", "T"], ["T", "sd"], ["T", "sd", "w"]:
        found = study.predict(rows[columns], model)
        assert_same(found, by_command(rows[columns], "--model", model))
        assert found.index.equals(rows.index)
    assert_same(study.predict("new.csv", model), found.reset_index(drop=True))


@in_process
def test_rows_in_every_form():
    study = marlik.run(table(), "t", inputs=["T", "sd"], **QUICK)
    frame = pd.DataFrame({"T": [0.5], "sd": [1]})
    expected = by_command(frame)
    with h5py.File("results.h5"):  # as a notebook that also looks inside would have it
        for rows in (frame, frame.iloc[0], {"T": 0.5, "SD": 1}, {"T": [0.5], "sd": [1]}, [0.5, 1],
                     np.array([[0.5, 1]]), frame.convert_dtypes(), frame.astype("f4")):
            assert_same(study.predict(rows), expected)
    assert list(study.predict(frame[:0])) == list(expected)
    assert_same(pickle.loads(pickle.dumps(study)).predict(frame), expected)


@in_process
def test_an_input_that_no_model_uses_may_be_left_out():
    models = [{"family": "legendre", "degree": 2, "inputs": ["T", "w"]}]
    study = marlik.run(table(), "t", **{**QUICK, "models": models})
    rows = table(5, 2).drop(columns="sd")
    assert_same(study.predict(rows), by_command(rows))


@in_process
def test_a_series_may_be_a_column():
    study, rows = marlik.run(table(), "t", inputs="T", **QUICK), table(5, 2)
    assert_same(study.predict(rows["T"]), by_command(rows[["T"]]))


@in_process
def test_categories_dates_and_stated_errors():
    frame = table(120).assign(
        site=["south", "North, upper", "east"] * 40, block=pd.Categorical([1, 2, 3, 5] * 30),
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(120) * 31, "h"))
    frame["t"] += 2 * (frame["site"] == "east") + (frame["block"] == 2)
    study = marlik.run(frame, "t", sigma="w", **{**QUICK, "models": [{"family": "linear"}]})
    rows = frame[:7].astype({"block": float})
    rows["site"] = ["SOUTH", "west", None, "east", "North, upper", "east", "east"]
    with pytest.warns(UserWarning, match="'west'"):
        found, expected = study.predict(rows), by_command(rows)
    assert list(found) == list(expected) and found["day"].equals(rows["day"])
    assert_same(found.iloc[:, 5:], expected.iloc[:, 5:])
    one = {"T": 0.5, "sd": 0.5, "site": "east", "day": "2024-02-01"}
    means = [study.predict({**one, "block": block})["mean"][0] for block in (1, 2, 3)]
    assert means[1] > max(means[0], means[2]) + 0.2  # block is no number
    with pytest.raises(marlik.BadInput, match="ambiguous"):
        study.predict({**one, "block": 1, "day": "01/02/2024"})


@in_process
def test_errors_carry_marliks_message():
    with pytest.raises(marlik.BadInput, match="did you mean 'replicates'"):
        marlik.run(table(), "t", ranks=2, replicats=3)
    with pytest.raises(marlik.Stopped, match="time limit"):
        marlik.run(table(), "t", resources={"time_limit": 1e-6}, **QUICK)
    study = marlik.run(table(), "t", **QUICK)
    for rows, cause in [({"T": 1, "sd": 1}, "no column 'w'"), ([1, 2], "each input"),
                        ({"T": "hot", "sd": 1, "w": 1}, "'T'"), ([1, np.inf, 1], "'sd'")]:
        with pytest.raises(marlik.BadInput, match=cause):
            study.predict(rows)
    with pytest.raises(marlik.BadInput) as caught:
        study.predict([1, 1, 1], "cubic")
    by_hand = harness.refused("predict", study.path, "x", "--model=cubic")
    assert f"marlik: {caught.value}" == by_hand.replace("--model", "model=")
    with pytest.raises(marlik.BadInput, match="absent.h5"):
        marlik.open("absent.h5")
    with pytest.raises(marlik.BadInput, match="overwrite=True, or .* output="):
        marlik.run(table(seed=2), "t", **QUICK)
    marlik.run(table(seed=2), "t", overwrite=True, **QUICK)
    with pytest.raises(marlik.BadInput, match="has changed"):
        study.ranking


@pytest.mark.parametrize("said, meant", [
    ("; '--transform none' turns that off.", '; transform="none" turns that off.'),
    ("('--set data.outliers=keep' keeps them)", '(outliers="keep" keeps them)'),
    ("run it with --set output.keep_models=all.", 'run it with keep_models="all".'),
    ("'--set prior.beta=1' or '--set check=false'", 'prior={"beta": 1} or check=False'),
    ("--set data.inputs: no; --set prior.beta: no", "inputs: no; prior.beta: no"),
    ("--set data.transform: data.transform must be", "transform must be"),
    ("use --lines 7..120 or --lines 130..", 'use lines="7..120" or lines="130.."'),
    ("list it in data.missing. Not in data.csv", "list it in missing=. Not in data.csv"),
    ("add --target NAME to say", "add target= to say"),
    ("use --group-by; was --sigma 'u (R)' meant?", "use group_by=; was sigma='u (R)' meant?"),
    ("was --sigma sd meant?", "was sigma='sd' meant?"),
    ("'marlik show RESULTS --csv' lists all", "study.ranking lists all"),
    *((same, same) for same in ["column 'a--inputs' of /x/-o", "'marlik show RESULTS --config'"])])
def test_messages_name_pythons_arguments(said, meant):
    assert marlik.keywords.for_python(said) == meant


@in_process
def test_predicting_keeps_pythons_cores():
    marlik.run(table(), "t", **QUICK)
    program = ("import os, marlik; marlik.open('results.h5').predict([1, 1, 1]); "
               "print(len(os.sched_getaffinity(0)))")
    env = {"PYTHONPATH": ROOT / "src" / "python", "OMP_PROC_BIND": "true"}
    assert int(execute([sys.executable, "-c", program], env=env).stdout) == len(
        os.sched_getaffinity(0))


@in_process
def test_slopes_and_draws_are_the_commands():
    frame = table().rename(columns={"w": "draw_1"})
    study, rows = marlik.run(frame, "t", **QUICK), frame[:9].set_axis(list("aabcdefgh"))
    found = study.predict(rows, "best", slopes=True, draws=3, seed=5)
    assert_same(found, by_command(rows, "--model=best", "--slopes", "--draws=3", "--seed=5"))
    assert found.index.equals(rows.index)
    assert_allclose(found["slope_sd"].mean(), 1, atol=0.2)
    with pytest.raises(marlik.BadInput, match="^draws="):
        study.predict(rows, draws=-1)


@in_process
def test_solve_is_the_command_and_keeps_each_rows_label():
    study = marlik.run(table(), "t", inputs=["T", "sd"], **QUICK)
    rows = pd.DataFrame({"t": [1.2, 9], "sd": 0.5, "T": "unknown"}, index=["twice", "never"])
    rows.to_csv("new.csv", index=False)
    found = study.solve(rows, "T")
    assert_same(found, printed("solve", study.path, "new.csv", "--for=T"))
    assert list(found.index) == ["twice", "twice", "never"]
    assert_allclose(np.sin(3 * found["solution"]), [0.7, 0.7, np.nan], atol=0.1)
    for name, cause in ("z", "input= takes"), ("T", "no column 't'"):
        with pytest.raises(marlik.BadInput, match=cause):
            study.solve({"sd": 1}, name)


@in_process
def test_solve_and_next_give_dates_and_levels_their_own_types():
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60),
                          0: pd.Categorical([-1, 5, 7] * 20), "on": [True, False] * 30})
    frame["t"] = frame.index + 9 * (frame[0] == -1) + frame["on"] + table(60)["T"] / 100
    study = marlik.run(frame, "t", **{**QUICK, "models": [{"family": "linear"}]})
    day = study.solve({"t": 10.5, 0: 5, "on": False}, "day")["solution"][0]
    assert abs(day - pd.Timestamp("2024-01-11 12:00")) < pd.Timedelta("1h")
    best = study.next(1, "maximise", candidates=frame[:30])
    assert best.merge(frame)["t"][0] == frame["t"][:30].max()
    with pytest.raises(marlik.BadInput, match="goal must be"):
        study.next(goal="max")


@in_process
def test_next_is_the_command():
    study = marlik.run(table(), "t", **QUICK)
    expected = printed("next", study.path, "-n", 4, "--minimise")
    assert_same(study.next(4, goal="minimise"), expected)
    assert_same(marlik.open(study.path).next(2), printed("next", study.path, "-n", 2))


def test_several_targets_and_exclusions():
    frame = table().assign(**{"a, b": table(seed=2)["t"], "A; b": table(seed=3)["t"]})
    studies = marlik.run(frame, ["t", "a, b", "A; b"], exclude="w", **QUICK)
    assert list(studies) == ["t", "a, b", "A; b"]
    for target, study in studies.items():
        found = Results(study.path)
        assert found.attrs["target"] == target and list(found["inputs/input"]) == ["T", "sd"]
    frame.to_csv("data.csv", index=False)
    for earlier in "w", "[w]":  # the option adds to the config's list
        assert "inputs      3" in harness.marlik("plan", "data.csv", "--target=t", "--exclude=sd",
                                                 f"--set=data.exclude={earlier}").stdout


def test_effects_and_coefficients():
    frame = table(200)
    frame["t"] = 1 + 3 * frame["T"] + 0.01 * np.random.default_rng(0).standard_normal(200)
    study = marlik.run(frame, "t", **{**QUICK, "models": [{"family": "linear"}]})
    assert_allclose(study.effects.set_index("input")["total"][["T", "sd"]], [1, 0], atol=0.01)
    assert_allclose(study.coefficients.set_index("term")["estimate"][["1", "T"]], [1, 3], atol=0.02)


def test_columns_named_by_numbers_are_not_taken_for_a_row():
    marlik.run(table().set_axis(range(4), axis=1), 3, **QUICK)
    found = Results("results.h5")
    assert found.attrs["n_rows"] == 80 and list(found["inputs/input"]) == ["0", "1", "2"]


def test_an_interrupted_run_saves_and_resumes():
    table().to_csv("data.csv", index=False)
    write_config({"data": {"file": "data.csv", "target": "t"}, "replicates": 5,
                  "models": [{"family": "gaussian", "count": "3..8"}]})
    command = [sys.executable, "-c", "import marlik; marlik.run('job.yaml', ranks=2)"]
    env = {"PYTHONPATH": ROOT / "src" / "python"}
    process = start(command, env={**env, **inject("stall", 3, 0, task_ms=20)})
    wait_for(Path("stalled").exists)
    process.send_signal(SIGINT)
    assert "KeyboardInterrupt" in finish(process, code=None).stderr
    assert tasks_found(execute(command, env=env)) >= 2


@in_process
def test_the_examples_in_python_and_c():
    Path("example.c").write_text(examples("library.md", "c")[-1])
    execute(["cc", "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "example.c", "-I",
             ROOT / "include", "-L", BUILD, f"-Wl,-rpath,{BUILD}", "-lmarlik_results", "-o", "c"])
    assert "results.h5" in execute(["./c"], code=1).stderr
    exec("".join(examples("python.md", "python")), {})
    assert "dose" in Path("results.html").read_text(encoding="utf-8")
    expected = by_command(pd.DataFrame({"dose": [0.5, 1.5]}))
    printed = np.array(re.findall(r"\d\.\d+", execute(["./c"]).stdout), float).reshape(2, 3)
    assert_allclose(printed, expected[["mean", "lower", "upper"]], rtol=1e-12)
    assert_allclose(expected["mean"], np.tanh([0.5, 1.5]), atol=0.05)
