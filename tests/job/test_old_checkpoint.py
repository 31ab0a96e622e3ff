"""A checkpoint of an earlier version, perhaps from another CPU, resumes with all of its tasks."""

import struct
from pathlib import Path
from signal import SIGKILL, SIGUSR1

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import format_2
from harness import Results, assert_identical, marlik, refused, write_csv
from injection import CHECKPOINT, OUTPUT, inject, tasks_found, undisturbed, write_job
from old_checkpoint import (CALIBRATE, DIGEST, FEATURES, FILE_HEADER, FIT, FOLD, REFIT, SAVED,
                            config_record, origin_record, record_ends, record_stages, saved_tasks,
                            split_config, with_format, write_old_job)


# The constant's errors, three models' errors and calibrations, the effects and one input's refit.
N_TASKS_AFTER_RANKING = 9


def test_format_1_has_every_kind_of_record():
    assert set(record_stages(SAVED.read_bytes())) == set(range(DIGEST, 8))


@pytest.mark.parametrize("last_record, n_tasks, ranks", [(-1, 26, None), (8, 8, 3)])
def test_format_1_resumes_with_its_own_blocks(last_record, n_tasks, ranks):
    job, saved = write_old_job(), SAVED.read_bytes()
    end = list(record_ends(saved))[last_record]
    CHECKPOINT.write_bytes(saved[:end])
    # Those after the ranking are new, and may be the only tasks.
    only_new_stages = inject(SIGKILL, 1 + N_TASKS_AFTER_RANKING) if end == len(saved) else None
    process = marlik(*job, ranks=ranks, env=only_new_stages)
    assert tasks_found(process) == n_tasks and "Not using" not in process.stderr
    assert_close_to_undisturbed()


def assert_close_to_undisturbed():
    resumed, fresh = Results(OUTPUT), undisturbed()
    assert set(resumed) == set(fresh)
    for name, values in fresh.items():
        if name.endswith("_factor"):  # its signs depend on the route
            assert_allclose(abs(resumed[name]), abs(values), rtol=1e-6, atol=1e-9, err_msg=name)
        elif values.dtype.kind == "f":  # alpha is at a flat maximum, and so has half the digits
            assert_allclose(resumed[name], values, rtol=1e-6, atol=1e-9, err_msg=name)
        else:
            assert_array_equal(resumed[name], values, err_msg=name)


def stopped(*job, **env):
    """The checkpoint of a run that was stopped, which is taken away."""
    marlik(*job, code=75, env={**inject(SIGUSR1, 3, task_ms=5), **env})
    saved = CHECKPOINT.read_bytes()
    CHECKPOINT.unlink()
    return saved


def test_format_1_can_be_stopped_and_resumed_again():
    job, saved = write_old_job(), SAVED.read_bytes()
    CHECKPOINT.write_bytes(saved[:list(record_ends(saved))[8]])
    CHECKPOINT.write_bytes(stopped(*job))
    assert tasks_found(marlik(*job)) > 8


@pytest.mark.parametrize("offset, settings", [
    (0, []), (1e6, ["--set", "models=[{family: legendre, degree: 1..5}]"])])
def test_format_1_of_a_default_grid_or_a_far_target_is_left_untouched(offset, settings):
    """Each has this job's identity, but this version would not compute the same tasks."""
    x = np.linspace(0, 1, 60)
    write_csv({"x": x, "t": offset + np.sin(6 * x) + 0.1 * np.sin(999 * x)})
    job = "run", "data.csv", "--target", "t", "-o", OUTPUT, *settings
    saved = with_format(stopped(*job), 1)
    CHECKPOINT.write_bytes(saved)
    message = refused(*job)
    assert "finish it with marlik 0.1" in message and "--overwrite" in message
    assert CHECKPOINT.read_bytes() == saved
    marlik(*job, "--overwrite")
    assert Path(f"{CHECKPOINT}.1").read_bytes() == saved


def test_format_1_of_other_data_and_a_newer_format_are_left_untouched():
    job = write_old_job()
    for saved, setting, cause in [(SAVED.read_bytes(), "data.test=data.csv", "marlik 0.1"),
                                  (with_format(SAVED.read_bytes(), 4), "seed=1", "cannot read")]:
        CHECKPOINT.write_bytes(saved)
        assert cause in refused(*job, "--set", setting)
        assert CHECKPOINT.read_bytes() == saved


def stored_format_2(name):
    return (format_2.FOLDER / f"{name}.checkpoint").read_bytes()


def test_format_2_has_the_tasks_of_every_kind_of_model():
    tasks = {(model, stage) for model, stage, _ in saved_tasks(stored_format_2("kinds"))}
    assert tasks > {(model, stage) for model in range(7) for stage in (FIT, REFIT)}
    assert (6, FEATURES) in tasks
    assert set(record_stages(stored_format_2("span"))) > {FEATURES, FIT, REFIT}


def assert_saved_tasks_count(resumed, old, saved):
    tasks = {(model, stage) for model, stage, _ in saved_tasks(saved)}
    for model, label in enumerate(old["label"]):
        names = ["alpha", "beta", "gamma", "train_mse", "loo_mse"]
        if (model, REFIT) in tasks or model == 0:  # which is not tuned
            names += ["replicate_alpha", "replicate_beta", "replicate_log_evidence", "variance"]
        for name in names:
            assert_allclose(resumed[name][model], old[name][model], rtol=1e-6, atol=1e-9,
                            err_msg=f"{name} of {label}")
    for name, values in old.items():
        if saved == stored_format_2("kinds") and values.dtype.kind == "f":
            assert name == "finding_numbers" or np.allclose(
                abs(resumed[name]), abs(values), rtol=1e-6, atol=1e-9, equal_nan=True), name


@pytest.mark.parametrize("name, n_records, ranks", [
    ("kinds", None, None), ("kinds", 11, None), ("kinds", 23, 3), ("span", None, None),
    ("span", 3, None), ("default", None, None), ("default", 12, 2)])
def test_a_stored_format_2_resumes(name, n_records, ranks):
    job, saved = format_2.write_format_2_job(name), stored_format_2(name)
    saved = saved[:list(record_ends(saved))[:n_records][-1]]
    CHECKPOINT.write_bytes(saved)
    process = marlik(*job, ranks=ranks)
    resumed, expected = Results(OUTPUT), format_2.answers(name)["log_evidence"]
    # Only the best model's folds held each row's error, which every calibration now needs.
    usable = [model for model, stage, _ in saved_tasks(saved) if stage != CALIBRATE
              and (stage != FOLD or model == resumed.attrs["best_model"])]
    assert tasks_found(process) == len(usable)
    assert ("Not using" in process.stderr) == (len(usable) < len(saved_tasks(saved)))
    assert list(resumed["label"]) == list(expected)
    assert_allclose(resumed["log_evidence"], list(expected.values()), rtol=0, atol=1e-6)
    if name == "default":  # a new job may have other defaults
        assert resumed.attrs["transform"] == "log" and list(resumed.attrs["set_aside"]) == [9]
    elif name == "span":
        assert_close_to_undisturbed()
    else:  # a search of today may end a little elsewhere, so the reference is what 0.2 wrote
        assert_saved_tasks_count(resumed, Results(format_2.FOLDER / "kinds.h5"), saved)


def test_no_task_of_a_stored_format_2_is_done_again():
    job, saved = format_2.write_format_2_job("kinds"), stored_format_2("kinds")
    saved = saved[:list(record_ends(saved))[31]]  # up to the last FIT
    CHECKPOINT.write_bytes(saved)
    marlik(*job, code=75, env=inject(SIGUSR1, 8, task_ms=20))
    tasks = saved_tasks(CHECKPOINT.read_bytes())
    assert len(set(tasks)) == len(tasks) and set(tasks) > set(saved_tasks(saved))


def test_format_2_resumes_with_the_defaults_of_the_version_that_began_it():
    """Pretends that a version in which the same command meant these models and seed began it."""
    listed = write_job(seed=7)
    expected, saved = undisturbed(), stopped(*listed)
    job = "run", "data.csv", "--target", "t", "-o", OUTPUT
    (text, _, tasks), (_, request, _) = split_config(saved), split_config(stopped(*job))
    CHECKPOINT.write_bytes(saved[:FILE_HEADER] + config_record(text, request) + tasks)
    assert "another job" in refused(*job)  # this version's defaults cannot have changed

    older = "# marlik 0.0.9\n" + text.split("\n", 1)[1]
    saved = saved[:FILE_HEADER] + config_record(older, request) + tasks
    CHECKPOINT.write_bytes(saved)
    assert "another job" in refused(*job, "--set", "replicates=21")
    assert "replicates  20\n" in marlik("plan", *job[1:]).stdout
    Path("data.csv").rename("moved.csv")
    process = marlik("run", "moved.csv", *job[2:], "--set", "resources.time_limit=1000", ranks=2)
    assert "defaults of marlik 0.0.9" in process.stderr and tasks_found(process) >= 2
    assert_identical(OUTPUT, expected, ignore=["@notes"])

    OUTPUT.unlink()
    CHECKPOINT.write_bytes(saved)
    Path("data.csv").write_text(Path("moved.csv").read_text() + "0.5,0.25\n")
    assert "another job" in refused(*job)
    assert "0.0.9" not in marlik(*job, "--overwrite").stderr
    assert len(Results(OUTPUT)["label"]) > len(expected["label"])


def test_generated_data_resumes_where_the_c_library_rounds_differently():
    job = write_job(data={"generate": {"function": "sine", "rows": 5000, "noise": 0.3}})
    other_cpu = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-AVX2,-FMA4"}
    CHECKPOINT.write_bytes(stopped(*job))
    assert tasks_found(marlik(*job, env=other_cpu)) >= 2
    assert "already finished" in marlik(*job).stderr
    assert_allclose(Results(OUTPUT)["log_evidence"], undisturbed()["log_evidence"], rtol=1e-10)


@pytest.mark.parametrize("version", [None, "0.0.9"])
def test_a_resumed_job_takes_the_verdicts_from_its_checkpoint(version):
    x, noise = np.linspace(0, 1, 100), np.random.default_rng(1).standard_normal(100)
    t = np.exp(3 * x + 0.1 * noise)
    t[7] = -998
    job = "run", write_csv({"x": x, "t": t}), "--target", "t", "--set", "replicates=0", "-o", OUTPUT
    saved = stopped(*job)
    text, request, rest = split_config(saved)
    choices = list(struct.unpack_from("<Q6qdQqdqQ8q", rest, 48))
    assert choices[1:3] == [1, 9] and choices[9] == 2  # one line, the ninth; the logarithm
    choices[7], choices[10] = 7.5, 1234  # figures that no heat would find again
    text = f"# marlik {version}\n" + text.split("\n", 1)[1] if version else text
    verdicts = origin_record(-4, struct.pack("<Q6qdQqdqQ8q", *choices), request)
    CHECKPOINT.write_bytes(saved[:FILE_HEADER] + config_record(text, request) + verdicts
                           + rest[len(verdicts):])
    process = marlik(*job)
    assert tasks_found(process) >= 1  # the signal came during the race
    assert "line 9: with it" in process.stdout and "is 7.5 times" in process.stdout
    assert "ln(t), which gains 1234 nats" in process.stdout
