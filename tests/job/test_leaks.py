"""Each command frees all that it takes. Under the sanitizers a leak makes it exit with 1."""

from pathlib import Path

import pytest

from harness import SANITIZED, marlik, refused, run_job, write_csv, write_hdf5
from trial import sine_rows

pytestmark = pytest.mark.skipif(not SANITIZED, reason="only a sanitized build finds leaks")

# Open MPI has no frame pointers, so only the slow unwinder finds it in a leak's stack.
CHECKED = {"ASAN_OPTIONS": "detect_leaks=1:fast_unwind_on_malloc=0",
           "LSAN_OPTIONS": f"suppressions='{Path(__file__).with_name('leaks.supp')}'"}
MODELS = [{"family": "polynomial", "degree": "0..7", "raw": True},
          {"family": "gaussian", "count": [4, 70]}]
LINEAR = [{"method": "least_squares"}, {"method": "ridge", "ln_lambda": [0, 1]}, {"method": "lms"}]
SPARSE = [{"method": "lasso", "ln_lambda": [0, 1]}, {"method": "lq", "q": 1.5, "ln_lambda": 0}]


@pytest.fixture
def columns():
    x, t = sine_rows(40, 0.2)
    return {"x": 30 * x[:, 0], "t": t}


def test_a_text_file_and_the_commands_that_read_its_results(columns):
    data = write_csv(columns)
    marlik("plan", data, "--target", "t", env=CHECKED)
    for _ in ("computed", "found finished"):
        marlik("run", data, "--target", "t", "--set", "replicates=9", env=CHECKED)
    for command in (["show", "results.h5"], ["show", "results.h5", "--csv"],
                    ["predict", "results.h5", data, "--draws", 2],
                    ["kernel", "results.h5", data, "--at", 3],
                    ["update", "results.h5", data, "-o", "updated.h5", "--again"]):
        assert marlik(*command, env=CHECKED).stdout


@pytest.mark.parametrize("group_size, estimators", [(1, LINEAR + SPARSE), (2, LINEAR)])
def test_hdf5_on_two_ranks(columns, group_size, estimators):
    data = {"file": write_hdf5(columns), "target": "/t", "test": write_hdf5(columns, "test.h5")}
    results = run_job({"data": data, "models": MODELS, "replicates": 2, "estimators": estimators,
                       "resources": {"group_size": group_size}, "output": {"keep_data": True}},
                      ranks=2, env=CHECKED)
    assert results.attrs["group_size"] == group_size


def test_generated_data():
    results = run_job({"data": {"generate": {"function": "sine"}}, "models": MODELS,
                       "replicates": 9, "estimators": LINEAR}, env=CHECKED)
    assert "ensemble/mean" in results


def test_bad_input(columns):
    data = write_csv(columns)
    assert "sede" in refused("run", data, "--target", "t", "--set", "sede=1", env=CHECKED)
    assert "nope" in refused("run", data, "--target", "nope", env=CHECKED)
    assert "data.csv" in refused("predict", data, data, env=CHECKED)
