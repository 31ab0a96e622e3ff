"""Stored results of every format open in every command, and damage to new ones is noticed."""

import csv
import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose

import format_2
from bases import family
from harness import Results, assert_one_message, marlik, run_job
from predictions import fit, sine_rows, table
from reports import Page, report
from test_results_file import GENERATED, assert_valid_netcdf

# marlik 0.1.0 wrote these two files, and gave these answers from them. Never write them again.
FORMAT_1 = Path(__file__).with_name("format_1")
ANSWERS = json.loads((FORMAT_1 / "answers.json").read_text())


@pytest.fixture(params=["listed", "default"])
def old(request):
    Path("rows.csv").write_text(ANSWERS[request.param]["rows"])
    results = Results(FORMAT_1 / f"{request.param}.h5")
    assert results.attrs["format_version"] == 1
    return results, ANSWERS[request.param]


def test_format_1_is_shown(old):
    results, answers = old
    shown = marlik("show", results.path).stdout.splitlines()
    tables = [line for line in answers["show"] if "  " in line]  # the sentences have been reworded
    assert len(tables) > 5 and [line for line in shown if line in tables] == tables
    assert marlik("show", results.path, "--config").stdout == results.attrs["config"]
    models, findings = (list(csv.DictReader(marlik("show", results.path, flag).stdout.splitlines()))
                        for flag in ("--csv", "--findings"))
    assert [float(model["log_evidence"]) for model in models] == list(results["log_evidence"])
    assert len(findings) > 3 and all(finding["text"] in shown for finding in findings)


def assert_answers(found, lines, rtol):
    for row, expected in enumerate(csv.DictReader(lines)):
        assert_allclose([found[name][row] for name in expected],
                        [float(cell) for cell in expected.values()], rtol=rtol)


def test_format_1_predicts(old):
    results, answers = old
    for command, option in ("predict", "--model=best"), ("kernel", f"--at={answers['at']}"):
        assert_answers(table(command, results.path, "rows.csv", option), answers[command], 1e-11)


def test_format_1_is_updated_to_the_newest_format(old):
    results, answers = old
    marlik("update", results.path, "rows.csv", "-o", "new.h5")
    assert Results("new.h5").attrs["format_version"] == 3
    assert_allclose(Results("new.h5")["log_evidence"], answers["update"], rtol=1e-11)
    assert_valid_netcdf("new.h5")


def test_format_1_is_reported(old):
    results, answers = old
    assert report(results.path, "-o", "page.html", "--data", "rows.csv") == 0
    assert answers["show"][-1] in Page("page.html").text


def test_todays_files_have_all_that_format_1_had():
    old, new = Results(FORMAT_1 / "listed.h5"), run_job(GENERATED)
    assert set(old) <= set(new) and set(old.attrs) - {"blas_library"} <= set(new.attrs)
    for name in old:
        assert (old[name].dtype, old[name].ndim) == (new[name].dtype, new[name].ndim)


@pytest.fixture(params=["kinds", "span"])
def second(request):
    """Plain, relevance, sparse, an exact process and one on centres; and a span."""
    answers = format_2.answers(request.param)
    Path("rows.csv").write_text(answers["rows"])
    results = Results(format_2.FOLDER / f"{request.param}.h5")
    assert results.attrs["format_version"] == 2
    return results, answers


def test_format_2_predicts_with_every_kind_of_model(second):
    results, answers = second
    assert set(answers["predict"]) == {"average", *results["label"]}
    for command, *options in ["predict"], ["kernel", "--at=0.3,0.6"]:
        for model, lines in answers[command].items():
            found = table(command, results.path, "rows.csv", "--model", model, *options)
            assert_answers(found, lines, 1e-9)


def test_format_2_is_shown_updated_and_reported(second):
    results, answers = second
    shown = marlik("show", results.path).stdout.splitlines()
    assert set(answers["show"]) <= set(shown)
    marlik("update", results.path, "rows.csv", "-o", "new.h5")
    assert_allclose(Results("new.h5")["log_evidence"], answers["update"], rtol=1e-9)
    assert report(results.path, "-o", "page.html") == 0
    assert results.best in Page("page.html").text


def test_format_2_keeps_its_numbers_and_levels():
    """0.2.0 fitted y = 3 + time / 2 + 10 [g is not 1.1], with CF's "days since 2021-01-05"."""
    with h5py.File("new.nc", "w") as file:
        file.update(time=[4, -9999], g=[b"1.10", b"2"])
        file["time"].attrs["units"] = "days since 2021-01-05"
    path = format_2.FOLDER / "cf_time.h5"
    assert Results(path).attrs["format_version"] == 2
    found = table("predict", path, "new.nc")
    assert list(found["time"]) == [4, -9999] and list(found["g"]) == [1.1, 2]
    assert_allclose(found["mean"], [5, 13 - 9999 / 2], rtol=0.01)
    assert "fitted 'time' as a plain number" in marlik("predict", path, "new.nc").stderr


def test_every_variable_of_numbers_has_a_checksum():
    results = run_job(GENERATED)
    with h5py.File(results.path) as file:
        numeric = [file[name] for name, values in results.items() if values.dtype != object]
        stored = [item for item in numeric if item.id.get_storage_size() > 0]
        assert len(stored) > 50 and all(item.fletcher32 for item in stored)


def flip(path, place, sealed=False):
    """Without its seal, as after an edit, a file has only the checks of each value."""
    contents = bytearray(Path(path).read_bytes()[:None if sealed else -16])
    contents[place] ^= 1
    Path("bad.h5").write_bytes(contents)


def assert_damaged(command, *rest):
    assert_one_message(marlik(command, "bad.h5", *rest, code=2), "bad.h5", "damaged")


@pytest.fixture
def job():
    return fit({**sine_rows(30), "c": np.arange(30) % 3 + 1}, [family("legendre", [3, 4])])


def test_a_flipped_bit_in_a_variable(job):
    posterior = f"posterior/{job.best}"
    predict, show = ["predict", "job.csv"], ["show"]
    for name, command in {f"{posterior}/weights": predict, f"{posterior}/precision_factor": predict,
                          "inputs/max": predict, "loo_mse": show, "n_basis": show,
                          "finding_numbers": show}.items():
        with h5py.File(job.path) as file:
            place = file[name].id.get_chunk_info(0).byte_offset
        flip(job.path, place)
        assert_damaged(*command)
        # In the index of chunks, the position of this one comes just before its address.
        ndim = job[name].ndim
        flip(job.path, job.path.read_bytes().index(place.to_bytes(8, "little") + bytes(8))
             - 8 * (ndim + 1) + 4)
        assert_damaged(*command)


def test_the_seal_finds_damage_to_the_heap_of_text_and_an_edit_removes_it(job):
    heap = job.path.read_bytes().index(b"GCOL")
    for place in range(heap + 8, heap + 48, 5):  # the sizes of the heap and of its first object
        flip(job.path, place, sealed=True)
        assert_damaged("show")
    with h5py.File(job.path, "r+") as file:
        file.attrs["n_rows"] += 0
    marlik("show", job.path)


def test_a_flipped_bit_that_only_the_report_reads(job, capsys):
    with h5py.File(job.path) as file:
        curve = file[f"posterior/{job.best}/evidence_curve"]
        flip(job.path, curve.id.get_chunk_info(0).byte_offset)
    assert report("bad.h5") == 2 and "bad.h5 is damaged" in capsys.readouterr().err


def test_a_flipped_bit_in_an_attribute_or_a_text(job):
    contents, best = job.path.read_bytes(), job.attrs["best_model"]
    flip(job.path, re.search(b"beta\0.{1,60}?(" + re.escape(job["beta"][best].tobytes()) + b")",
                             contents, re.DOTALL).start(1))
    assert_damaged("predict", "job.csv")
    for text, command in (("c", ["predict", "job.csv"]), ("legendre_4", ["predict", "job.csv"]),
                          (job["finding_text"][1], ["show"]), (job.attrs["config"], ["show"])):
        in_heap = len(text).to_bytes(8, "little") + text.encode()
        flip(job.path, contents.index(in_heap) + len(in_heap) - 1)
        assert_damaged(*command)


def test_a_flipped_bit_in_an_attribute_too_large_for_its_header():
    rows = np.random.default_rng(1).random((9000, 4))
    results = fit({"t": rows[0] ** 2, **{f"x{i}": row for i, row in enumerate(rows)}},
                  [family("linear", 1)])
    with h5py.File(results.path) as file:
        means = file[f"posterior/{results.best}"].attrs["scale_mean"]
    flip(results.path, results.path.read_bytes().index(means.tobytes()))
    assert_damaged("predict", "job.csv")
