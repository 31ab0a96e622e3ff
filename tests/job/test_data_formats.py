"""Files as other programs write them: read as the plain table is, or refused with a way out."""

import gzip
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import Results, assert_identical, execute, marlik, refused, run_job, write_config

X = np.arange(12) / 8
Y = (1 + 2 * X + np.random.default_rng(1).normal(0, 0.1, 12)).round(3)
ROWS = [f"{x},{y}" for x, y in zip(X, Y)]
SPACED = [row.replace(",", "  ") for row in ROWS]
PLAIN = "\n".join(["x,y", *ROWS, ""])


def job(file, target="y", **data):
    return {"data": {"file": file, "target": target, **data}, "models": [{"family": "linear"}],
            "replicates": 0, "output": {"keep_data": True}}


def assert_plain(results):
    np.testing.assert_array_equal(results["data/x"].T, [X])
    np.testing.assert_array_equal(results["data/t"], Y)


@pytest.mark.parametrize("lines, target, note", [
    (['"x" "y"', *(f'"{i * 37 % 101}" {row}' for i, row in enumerate(SPACED))], "y", "row numbers"),
    (["x,y", *ROWS, "", "x: load (kN)"], "y", "text below the rows, from line 15"),
    (["TOA5,site,CR1000", "x,y", "m,kg", ",Avg", *ROWS], "y", "lines 3 to 4"),
    (["x,y", "?,1", *ROWS, "1,***", "NULL,2", "-,3"], "y", "3 in 'x', 1 in 'y'"),
])
def test_text_of_other_programs_is_the_plain_table(lines, target, note):
    Path("data.txt").write_text("\n".join(lines))
    results = run_job(job("data.txt", target))
    assert_plain(results)
    assert note in results.attrs.get("notes", "")
    predicted = marlik("predict", results.path, "data.txt").stdout.splitlines()
    assert len(predicted) == 1 + 12 + 4 * ("?,1" in lines)


def test_gzip_is_read_unless_any_of_it_is_damaged():
    Path("plain.csv").write_text(PLAIN)
    packed = gzip.compress(PLAIN.encode())
    Path("data.gz").write_bytes(packed)
    assert_identical(run_job(job("plain.csv"), name="plain"), run_job(job("data.gz")))
    first, second = (gzip.compress(part.encode()) for part in (PLAIN[:60], PLAIN[60:]))
    Path("data.gz").write_bytes(first + second)
    assert_plain(run_job(job("data.gz")))
    for damaged in packed[:-12], first + b"?" + second[1:], packed + b"\n":
        Path("data.gz").write_bytes(damaged)
        assert "truncated, damaged or" in refused("run", write_config(job("data.gz")))


def test_arff_declares_its_categories():
    head = ["@relation r", "@attribute g {1,2,a,A}", "@attribute 'x'\tnumeric", "@attribute y real"]
    labels = "1 2 1 2 1 2 1 2 a a A ?".split()
    Path("data.arff").write_text("\n".join([*head, "@data", *map(",".join, zip(labels, ROWS))]))
    results = run_job(job("data.arff"))
    assert list(results["inputs/kind"]) == ["category", "number"]
    assert list(results["inputs/levels"]) == ["1", "2", "A", "a"]


def test_each_command_reads_the_lines_that_a_doubt_offers():
    Path("data.txt").write_text("\n".join(["x y", *SPACED[:5], "x y", *SPACED, "Done in 3 s"]))
    message = refused("run", write_config(job("data.txt")))
    assert "--lines 1..6 or --lines 7.." in message
    assert len(run_job(job("data.txt", lines="..6"))["data/t"]) == 5
    results = run_job(job("data.txt", target=2), "--lines", "7..")
    assert_plain(results)
    assert results.attrs["target"] == "y" and "from line 20" in results.attrs["notes"]
    for command in ["predict"], ["basis"], ["kernel", "--at=1"]:
        found = marlik(*command, results.path, "data.txt", "--lines", "7..10")
        assert len(found.stdout.splitlines()) == 1 + 3
    marlik("update", results.path, "data.txt", "--lines=1..6", "-o", "more.h5")
    assert Results("more.h5").attrs["n_rows"] == 17
    for lines, cause in ("9..3", "a rising range"), ("50..", "has only 20 lines"):
        assert cause in refused("predict", results.path, "data.txt", "--lines", lines)
        assert cause in refused("run", "job.yaml", "--lines", lines)


def test_endless_blank_lines_are_refused():
    Path("data.gz").write_bytes(gzip.compress(b" " * ((1 << 20) - 1) + b"\n") * 200)
    assert "no rows in 128 MiB" in refused("run", write_config(job("data.gz")))


@pytest.mark.parametrize("arrays, inputs", [
    ({"x": np.array([X, X ** 2]), "y": Y[None, :]}, 2),
    ({"x": np.array([X, X ** 2]).T, "y": Y[:, None]}, 2),
])
def test_matlab_arrays_are_read_either_way_round(arrays, inputs):
    with h5py.File("data.mat", "w", userblock_size=512) as file:
        for name, values in arrays.items():
            file[name] = values
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    results = run_job(job("data.mat"))
    np.testing.assert_array_equal(results["data/x"].T, [X, X ** 2][:inputs])


def save_foreign(kind, path):
    if kind == "npy":
        with open(path, "wb") as file:
            np.save(file, np.array([X, Y]).T)
    elif kind == "mat":
        pytest.importorskip("scipy.io").savemat(path, {"x": X, "y": Y}, appendmat=False)
    elif kind == "jsonl":
        Path(path).write_text("".join(f'{{"x": {x}, "y": {y}}}\n' for x, y in zip(X, Y)))
        pytest.importorskip("pandas")
    elif kind == "dta":
        pytest.importorskip("pandas").DataFrame({"x": X, "y": Y}).to_stata(path, write_index=False)
    elif kind == "parquet":
        pytest.importorskip("pyarrow")
        pytest.importorskip("pandas").DataFrame({"x": X, "y": Y}).set_index("x").to_parquet(path)
    elif kind == "xlsx":
        pytest.importorskip("openpyxl")
        with open(path, "wb") as file:
            pytest.importorskip("pandas").DataFrame({"x": X, "y": Y}).to_excel(file, index=False)
    else:
        if not shutil.which("nccopy"):
            pytest.skip("no nccopy")
        with pytest.importorskip("netCDF4").Dataset(path, "w", format="NETCDF3_CLASSIC") as file:
            file.createDimension("n", 12)
            for name, values in {"x": X, "y": Y}.items():
                file.createVariable(name, "f8", "n")[:] = values


@pytest.mark.parametrize("kind, name, converted, target", [
    ("npy", "NumPy", "csv", "2"), ("mat", "MATLAB", "h5", "y"), ("xlsx", "sheet", "csv", "y"),
    ("nc", "netCDF", "nc", "y"), ("dta", "Stata", "csv", "y"), ("parquet", "Parquet", "csv", "y"),
    ("jsonl", "JSON", "csv", "y")])
def test_the_command_that_a_refusal_gives_converts_the_file(kind, name, converted, target):
    save_foreign(kind, "Bob's $data")
    message = refused("run", write_config(job("Bob's $data")))
    assert name in message
    execute(["sh", "-c", message.split("convert it with: ")[1].replace("python3", sys.executable)])
    assert_plain(run_job(job(f"converted.{converted}", target)))


def test_parquet_and_pandas_stores_are_named():
    Path("data.parquet").write_bytes(b"PAR1\x15\x04\0")
    assert "read_parquet" in refused("run", write_config(job("data.parquet")))
    with h5py.File("data.h5", "w") as file:
        file["df/block0_values"] = np.array([X, Y]).T
        file["df"].attrs["pandas_type"] = np.bytes_("frame")
    assert "read_hdf" in refused("run", write_config(job("data.h5")))


CODINGS = [
    ("f8", [np.ma.masked], {}), ("f4", [np.ma.masked], {}), ("u1", [255], {}),
    ("i2", [-32767], {"scale_factor": 0.5, "add_offset": 3.0}),
    ("i8", [np.ma.masked], {}), ("u4", [np.ma.masked], {}),
    ("f8", [-1, -2], {"missing_value": [-1.0, -2.0]}),
    ("i4", [-1, 99], {"valid_range": np.int32([0, 50])}),
    ("f4", [-1, 99], {"valid_min": np.float32(0), "valid_max": np.float32(50)}),
    ("i1", [-100, -2], {"_Unsigned": "true", "missing_value": np.int8(-2)}),
    ("i2", [-100, -2], {"_Unsigned": "true", "valid_range": np.int16([0, -50])}),
]


def test_netcdf_is_read_as_netcdf4_python_reads_it():
    netcdf = pytest.importorskip("netCDF4")
    names = [f"x{k:02}" for k in range(len(CODINGS))]
    with netcdf.Dataset("data.nc", "w") as file:
        file.createDimension("n", 40)
        file.createVariable("y", "f8", "n")[:] = np.arange(40)
        for k, (stored, gaps, attributes) in enumerate(CODINGS):
            x = file.createVariable(names[k], stored, "n")
            x[:] = np.arange(40)
            for i, gap in enumerate(gaps):
                x[2 * k + i] = gap
            x.setncatts(attributes)
    with netcdf.Dataset("data.nc") as file:
        expected = np.ma.column_stack([file[name][:] for name in names])
    assert np.all(expected.count(axis=0) < 40)
    np.testing.assert_array_equal(run_job(job("data.nc"))["data/x"], np.ma.compress_rows(expected))


def test_netcdfs_integer_fill_is_data_in_plain_hdf5():
    with h5py.File("data.h5", "w") as file:
        file.update(x=np.uint16([65535, *range(11)]), y=Y)
    assert run_job(job("data.h5"))["data/x"][0, 0] == 65535


def test_no_dataset_beside_the_target_vanishes():
    with h5py.File("data.h5", "w") as file:
        file.update(x=X, y=Y, cube=np.ones((12, 2, 2)), b=h5py.ExternalLink("gone.h5", "b"))
    message = refused("run", write_config(job("data.h5")))
    assert "cannot open /b" in message and "HDF5 " in message
    results = run_job(job("data.h5", exclude=["b"]))
    assert_plain(results)
    assert "not read: 'cube'" in results.attrs["notes"]
