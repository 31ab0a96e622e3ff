"""HDF5 data files, and rows that are shared between ranks or read in slabs."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import (assert_identical, assert_one_message, command_line, execute, finish, refused,
                     run_job, start, write_config, write_csv, write_hdf5)

RANDOM = np.random.default_rng(2)
X = RANDOM.integers(0, 100, (30, 3))
T = RANDOM.integers(0, 100, 30)


def job(file="data.h5", **data):
    return {"data": {"file": file, "target": "/t", **data}, "replicates": 0,
            "models": [{"family": "linear", "raw": True}], "output": {"keep_data": True}}


def test_every_numeric_type_is_read_exactly():
    types = ["i1", "u1", ">i2", "u4", "i8", ">u8", "f2", ">f4", "f8", np.longdouble, bool]
    columns = [RANDOM.integers(0, 2 if kind is bool else 100, 30).astype(kind) for kind in types]
    columns[4] *= -2**40
    columns[5][0] = 2**63 + 2**11
    write_hdf5({**{f"c{i:02}": column for i, column in enumerate(columns)}, "t": T})
    expected = np.column_stack([column.astype(float) for column in columns])
    np.testing.assert_array_equal(run_job(job())["data/x"], expected)


def test_a_matrix_gives_the_results_of_the_same_columns_in_text():
    text = write_csv({"x_1": X[:, 0], "x_2": X[:, 1], "x_3": X[:, 2], "t": T})
    expected = run_job(job(text, target="t"), name="text")
    with h5py.File("data.h5", "w", userblock_size=512) as file:
        file.create_dataset("x", data=X, chunks=(7, 2), compression="gzip", shuffle=True)
        file.update({"t": T[:, None], "short": [1, 2], "elsewhere/y": T, "words": [b"a"] * 30})
    assert_identical(expected, run_job(job(inputs=["/x"]), ranks=2), ignore=["@identity"])
    results = run_job(job())
    assert_identical(expected, results, ignore=["@identity", "@notes"])
    assert "of another length than the target: 'short'" in results.attrs["notes"]
    results = run_job(job(target="x_2", inputs=["x_3", "X_1"]))
    np.testing.assert_array_equal(results["data/x"], X[:, [2, 0]])
    np.testing.assert_array_equal(results["data/t"], X[:, 1])


def test_netcdf_fill_values_and_packing_are_decoded():
    with h5py.File("data.h5", "w") as file:
        file.update({"x": np.where(np.arange(30) == 4, -999, X[:, 0]).astype("i2"), "t": T})
        file["x"].attrs.update(_FillValue=np.int16(-999), scale_factor=0.5, add_offset=10.0)
    results = run_job(job())
    np.testing.assert_array_equal(results["data/x"][:, 0], np.delete(X[:, 0], 4) / 2 + 10)
    assert "1 row with a missing value: row 5." in results.attrs["notes"]


@pytest.mark.parametrize("datasets, data, cause", [
    ({"x": 2**60 + T}, {}, "cannot hold exactly"),
    ({"x": np.where(np.arange(30) == 6, np.inf, T)}, {}, "row 7: column 'x': inf is infinite"),
    ({"x": T[:5]}, {"inputs": ["x"]}, "/x has 5 rows, but /t has 30"),
    ({"x": X}, {"weights": "/x"}, "has 3 columns; name one, such as 'x_1'"),
    ({"x": np.zeros((30, 2, 2))}, {"inputs": ["x"]}, "in one or two dimensions"),
])
def test_bad_datasets_are_refused(datasets, data, cause):
    write_hdf5({**datasets, "t": T})
    assert cause in refused("run", write_config(job(**data)))


def test_a_truncated_file_is_refused_without_the_librarys_trace():
    path = write_hdf5({"x": X, "t": T})
    path.write_bytes(path.read_bytes()[:-100])
    assert "truncated" in refused("run", write_config(job()))


def test_a_file_that_another_program_has_locked_is_read():
    with h5py.File("data.h5", "w") as file:
        file.update({"x": X, "t": T})
        file.flush()
        np.testing.assert_array_equal(run_job(job())["data/x"], X)


def test_held_rows_reach_every_rank_in_small_messages():
    write_hdf5({"x": X, "t": T, "w": 1 + T % 3})
    write_hdf5({"x": X[:9] + 1, "t": T[:9]}, "test.h5")
    config = {**job(weights="w", test="test.h5"), "replicates": 40,
              "models": [{"family": "gaussian", "count": "2..9"}]}
    assert_identical(run_job(config, name="one"),
                     run_job(config, ranks=3, env={"MARLIK_MESSAGE_BYTES": 200}))


def test_a_rank_that_cannot_share_memory_gets_a_copy():
    if execute(["unshare", "--ipc", "true"], code=None).returncode != 0:
        pytest.skip("cannot make an IPC namespace")
    write_hdf5({"x": X, "t": T})
    config = {**job(), "replicates": 40, "models": [{"family": "gaussian", "count": "2..9"}]}
    expected = run_job(config)
    rank = command_line("run", "job.yaml", "-o", "apart.h5")
    execute(["mpirun", "-n", 2, *rank, ":", "-n", 1, "unshare", "--ipc", *rank])
    assert_identical(expected, "apart.h5")


def test_long_data_with_gaps_is_read_in_slabs_to_the_same_bits_on_any_ranks():
    n = 3_000_000  # of 3 columns: past the 64 MiB that are held
    x = RANDOM.random(n, dtype="f4")
    t, w = 2 * x + RANDOM.standard_normal(n, dtype="f4"), RANDOM.integers(1, 4, n, dtype="i1")
    x[::1001], w[5000:70000], t[-1], t[1_234_567] = np.nan, 0, np.nan, 99
    usable = ~np.isnan(x + t) & (w > 0)
    write_hdf5({"x": np.nan_to_num(x, nan=-9999), "t": t, "w": w})
    write_hdf5({"x": x[usable], "t": t[usable], "w": w[usable]}, "dense.h5")
    config = {**job(weights="w"), "output": {}}
    results = run_job(config, ranks=2)
    assert_identical(results, run_job({**config, "data": job("dense.h5", weights="w")["data"]},
                                      name="other"),
                     ignore=["diagnosis/place", "finding_text", "@notes", "@missing_codes"])
    slope = np.polyfit(x[usable].astype(float), t[usable].astype(float), 1,
                       w=np.sqrt(w[usable].astype(float)))[0]
    assert results[f"posterior/{results.best}/weights"][1] == pytest.approx(slope, rel=1e-5)
    assert "row 1234568" in results.process.stdout
    for name in ["data.h5", "dense.h5"]:
        Path(name).unlink()


def test_long_data_that_changes_under_the_job_ends_it():
    """The job waits for its test rows, which come through a pipe, after it has indexed the file."""
    x = np.arange(4_500_000, dtype="i4").astype("i1")
    path = write_hdf5({"x": x, "t": x[::-1]})
    os.mkfifo("test.csv")
    process = start(command_line("run", write_config({**job(test="test.csv"), "output": {}})))
    with open("test.csv", "w") as test:
        with h5py.File(path, "r+") as file:
            file["t"][4_000_000] += 1
        test.write("x,t\n1,2\n")
    assert_one_message(finish(process, code=1), "data.h5 changed while", code=1)
    assert not Path("results.h5").exists()
