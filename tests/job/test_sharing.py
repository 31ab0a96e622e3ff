"""Who can read a job's files, and what a file for sharing holds."""

import os
from pathlib import Path
from signal import SIGUSR1

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness import SANITIZED, marlik, refused, run_job, write_config, write_table
from injection import CHECKPOINT, inject, write_job
from reports import Page, report

NONE = {"keep_models": "none"}


@pytest.fixture(autouse=True)
def open_umask():
    old = os.umask(0o002)
    yield
    os.umask(old)


def mode(path):
    return os.stat(path).st_mode & 0o777


def salaries(director="director"):
    random = np.random.default_rng(1)
    role = np.r_[[director], random.choice(["dev", "ops", "sales"], 59)]
    age = random.uniform(25, 60, 60)
    pay = 400 * age + 5000 * (role == "sales") + 30000 * (role == director)
    return {"age": age, "role": role, "y": pay + 500 * random.normal(size=60)}


def job(path, family="gp", **config):
    return {"data": {"file": path, "target": "y"}, "models": [{"family": family}], "replicates": 0,
            "folds": 0, **config}


@pytest.mark.parametrize("of_data, of_results", [(0o600, 0o600), (0o440, 0o660), (0o644, 0o664)])
def test_results_are_no_more_readable_than_the_data(of_data, of_results):
    data = write_table(salaries())
    data.chmod(of_data)
    run_job(job(data))
    assert mode("job.h5") == mode("job.rows.h5") == of_results


def test_files_that_are_replaced_or_updated_are_narrowed_too():
    data = write_table(salaries())
    run_job(job(data))
    more = write_table({name: column[5:9] for name, column in salaries().items()}, "more.csv")
    more.chmod(0o600)
    marlik("update", "job.h5", more, "-o", "updated.h5")
    assert mode("job.h5") == 0o664 and mode("updated.h5") == mode("updated.rows.h5") == 0o600
    data.chmod(0o600)
    run_job(job(data))
    assert mode("job.h5") == mode("job.rows.h5") == 0o600


def test_a_closed_folder_guards_the_data_and_so_the_results_outside_it():
    Path("private").mkdir(0o700)
    config = job(write_table(salaries(), "private/data.csv"), "linear")
    run_job(config)
    run_job(config, name="private/job")
    assert (mode("job.h5"), mode("private/job.h5")) == (0o600, 0o664)


def test_the_results_group_may_not_be_that_of_the_data():
    data = write_table(salaries())
    others = [group for group in ([1] if os.geteuid() == 0 else os.getgroups())
              if group != os.getegid()]
    if not others:
        pytest.skip("this user has only one group")
    os.chown(data, -1, others[0])
    data.chmod(0o640)
    run_job(job(data, "linear"))
    assert mode("job.h5") == 0o600


def test_a_checkpoint_is_no_more_readable_than_the_data():
    arguments = write_job()
    os.chmod("data.csv", 0o600)
    marlik(*arguments, code=75, env=inject(SIGUSR1, 3, task_ms=5))
    assert mode(CHECKPOINT) == 0o600


@pytest.mark.parametrize("director", ["director", "boss"], ids=["later", "the first level"])
def test_a_file_for_sharing_has_the_answer_but_no_model_and_no_rare_level(director):
    data = write_table(salaries(director))
    config = job(data, models=[{"family": "gp"}, {"family": "linear"}], folds=3,
                 estimators=[{"method": "least_squares"}])
    whole, shared = run_job(config, name="whole"), run_job({**config, "output": NONE})
    assert director.encode() in whole.path.read_bytes()
    assert director.encode() not in shared.path.read_bytes() and not Path("job.rows.h5").exists()
    assert not [name for name in shared if name.startswith(
        ("posterior", "coefficients", "rows", "data", "estimators/weights", "diagnosis/"))]
    for name in "log_evidence", "probability", "cv_mse", "effects/evidence", "effects/total":
        assert_array_equal(shared[name], whole[name])
    levels = shared["effects/curve"][shared["effects/curve_column"] == 1]
    assert_allclose(levels, [0, 0, 5000], atol=600)
    assert ("sales is" if director > "dev" else "differs between") in shared.process.stdout
    assert "role" in marlik("effects", "job.h5").stdout
    for command in (["predict", "job.h5", data], ["show", "job.h5", "--coefficients"],
                    ["update", "job.h5", data, "-o", "new.h5"]):
        assert "keep_models: none" in refused(*command)


@pytest.mark.skipif(SANITIZED, reason="the report is Python")
def test_its_report_shows_no_rows_and_keeps_the_permissions():
    data = write_table(salaries())
    data.chmod(0o600)
    run_job(job(data, "linear", output=NONE))
    assert report("job.h5") == 0 and mode("job.html") == 0o600
    page = Page("job.html")
    assert page.sections == ["effects", "shares", "trust", "ranking", "provenance"]
    assert "director" not in page.text + " ".join(filter(None, page.figure_texts()))


def test_a_season_and_a_lone_input_of_rare_levels_survive():
    x = np.arange(100.0)
    y = np.sin(2 * np.pi * x / 12.5) + 0.1 * np.random.default_rng(2).normal(size=100)
    models = [{"family": "gp", "period": 12.5}]
    config = job(write_table({"x": x, "y": y}), models=models, output=NONE)
    assert "with a period of 12.5." in run_job(config).process.stdout
    names = [f"person{k}" for k in (x // 2).astype(int)]
    results = run_job(job(write_table({"who": names, "y": y}), "linear", output=NONE))
    assert b"person" not in results.path.read_bytes()
    assert "differs between its levels" in results.process.stdout


def test_a_file_for_sharing_cannot_keep_the_data():
    config = job(write_table(salaries()), output={**NONE, "keep_data": True})
    assert "keep_data" in refused("run", write_config(config))
