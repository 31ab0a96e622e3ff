"""The results file: its layout, that outside tools read it, and that a failed write is harmless."""

import re
import resource
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from bases import family
from harness import (ROOT, Results, assert_identical, assert_one_message, execute, marlik, run_job,
                     write_csv)
from predictions import fit, sine_rows

GRID = [family("polynomial", [0, 3]), family("gaussian", 5, width=2)]
ESTIMATORS = [{"method": "least_squares"}, {"method": "lasso", "ln_lambda": [-3, 9]}]
EVERYTHING = {"replicates": 3, "estimators": ESTIMATORS,
              "output": {"keep_data": True, "keep_models": "all"}}
GENERATED = {"data": {"generate": {"function": "sine", "rows": 12}}, "models": GRID, **EVERYTHING}

# The results of GENERATED with a single estimator, as format 1 first wrote them. Never rewrite it.
FORMAT_1 = Path(__file__).parent / "format_1" / "listed.h5"


def groups_of(file):
    names = ["/"]
    file.visititems(lambda name, item: names.append(name) if isinstance(item, h5py.Group) else None)
    return names


def assert_valid_netcdf(path):
    """Both of xarray's engines and ncdump see what h5py does, under named dimensions."""
    dump = execute(["ncdump", path]).stdout
    assert "phony" not in dump and "UNLIMITED" not in dump
    plain = Results(path)
    with h5py.File(path) as file:
        groups = groups_of(file)
        for name in plain:
            item, text = file[name], h5py.check_string_dtype(file[name].dtype)
            assert item.attrs["long_name"]
            assert text == ("utf-8", None) or item.dtype == "f8" or item.dtype.kind in "iu"
            assert h5py.h5ds.is_scale(item.id) or all(len(axis) == 1 for axis in item.dims)
    for engine in "netcdf4", "h5netcdf":
        seen = set()
        for group in groups:
            with xr.open_dataset(path, group=group, engine=engine) as dataset:
                seen |= {f"{group}/{name}".lstrip("/") for name in [*dataset.variables,
                                                                    *dataset.dims]}
                for name, variable in dataset.variables.items():
                    assert_array_equal(variable, plain[f"{group}/{name}".lstrip("/")])
                assert group != "/" or dataset.config == plain.attrs["config"]
        assert seen == set(plain)


def messy_rows():
    rows = {**sine_rows(40, noise=0.05), "é y": np.arange(40) % 7.0, "c": np.arange(40) % 3 + 1.0}
    rows["t"][[4, 9]] = np.nan, -998
    return rows


def test_generated_data():
    results = run_job(GENERATED, env={"SLURM_JOB_ID": 77})
    assert_valid_netcdf(results.path)
    assert_array_equal(results["noise"], [0.09] * 3)
    assert "bias2_plus_noise" not in results and "data_file" not in results.attrs
    assert_allclose(results["ensemble/truth"], np.sin(2 * np.pi * results["ensemble/x"][:, 0]),
                    atol=1e-14)
    assert_array_equal(results["ensemble/data_t"], results["data/t"])
    assert list(results["ensemble/method"]) == ["evidence", "least_squares", "lasso", "lasso"]
    assert_allclose(results["ensemble/curves"].mean(axis=1), results["ensemble/mean"], atol=1e-12)
    assert results["data/replicate_x"].shape == (3, 12, 1)

    assert_array_equal(results["estimators/ln_lambda"], [np.nan, -3, 9])
    assert_array_equal(results["estimators/n_nonzero"][:, [0, 2]], [[0, 0], [3, 0], [5, 0]])
    assert_array_equal(np.isfinite(results["estimators/weights"]).sum(axis=2),
                       [[1] * 3, [4] * 3, [6] * 3])
    attributes = results.attrs
    assert (attributes["job_id"], attributes["ranks"], attributes["group_size"]) == ("77", 1, 1)
    assert attributes["version"] in marlik("--version").stdout
    assert attributes["command"].startswith("marlik run ")
    assert 0 < attributes["writing_seconds"] < attributes["elapsed_seconds"]


def test_a_file_and_its_update():
    rows = messy_rows()
    results = fit(rows, GRID, **EVERYTHING)
    assert_valid_netcdf(results.path)
    used = ~np.isnan(rows["t"])
    assert_array_equal(results["data/x"], np.column_stack([rows["x"], rows["é y"]])[used])
    assert_array_equal([results["data/t"], results["data/weights"]],
                       [rows["t"][used], rows["c"][used]])
    assert_array_equal(results["data/counts"].sum(axis=1), [39] * 3)
    assert list(results["inputs/input"]) == ["x", "é y"]
    assert results["diagnosis/place"][0] == "line 11"
    assert results.attrs["data_file"] == str(Path("job.csv").resolve())
    assert "bias2" not in results and "noise" not in results
    marlik("update", results.path, "job.csv", "-o", "updated.h5", "--again")
    assert_valid_netcdf("updated.h5")


def test_the_least_file_holds_no_rows_and_no_empty_dimension():
    results = fit(sine_rows(10), [family("polynomial", 0)], prior={"intercept": "none"})
    assert_valid_netcdf(results.path)
    assert {name.split("/")[0] for name in results if "/" in name} == {
        "inputs", "posterior", "effects", "coefficients"}
    assert "replicate" not in results and "variance" not in results


def test_matrices_and_rows_larger_than_one_slab():
    random = np.random.default_rng(1)
    x, t = random.normal(size=(95, 730)), random.normal(size=95)
    names = [f"a_rather_long_name_{'_' * 80}{i}" for i in range(730)]
    results = fit({**dict(zip(names, x.T)), "t": t}, [family("linear", 730, raw=True)],
                  prior={"intercept": "none", "alpha": 2, "beta": 3}, output={"keep_data": True})
    assert len(results.attrs["config"]) > 1 << 16
    assert names[-1] in execute(["ncdump", "-h", results.path]).stdout
    assert_array_equal(results["data/x"], x)
    precision = np.pad(2 * np.eye(730) + 3 * x.T @ x, (1, 0))
    factor = results[f"posterior/{results.best}/precision_factor"]
    assert_array_equal(factor, np.tril(factor))
    assert_allclose(3 * factor @ factor.T, precision, atol=1e-9)
    assert_allclose(results[f"posterior/{results.best}/covariance"] @ precision,
                    np.pad(np.eye(730), (1, 0)), atol=1e-9)


def test_the_stored_config_runs_again_from_elsewhere():
    results = fit(messy_rows(), GRID, replicates=2)
    Path("elsewhere").mkdir()
    Path("elsewhere/again.yaml").write_text(marlik("show", results.path, "--config").stdout)
    marlik("run", "again.yaml", "-o", "again.h5", cwd="elsewhere")
    assert_identical(results, "elsewhere/again.h5")


def test_every_name_is_documented():
    manual = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "results.md").read_text()))
    for results in run_job(GENERATED), fit(messy_rows(), GRID, name="file", **EVERYTHING):
        with h5py.File(results.path) as file:
            attributes = {name for group in groups_of(file) for name in file[group].attrs}
        assert attributes | {name.split("/")[-1] for name in results} <= manual


@pytest.mark.parametrize("share", [0.01, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 0.9999])
def test_a_write_that_runs_out_of_room(share):
    shutil.copy(FORMAT_1, "old.h5")
    command = "update", "old.h5", write_csv(sine_rows(5)), "-o", "new.h5", "--overwrite"
    marlik(*command)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    limit = int(share * len(before[Path("new.h5")]))
    process = marlik(*command, code=1,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert assert_one_message(process, "new.h5", "too large", code=1) + "\n" == process.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
