"""The command line, the files that commands read and write, and how they refuse."""

import csv
import io
import os
import re
import resource
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bases import family
from harness import (ROOT, assert_one_message, command_line, finish, marlik, refused, run_job,
                     start, write_csv, write_hdf5)
from predictions import fit, predict, sine_rows, table

STORED = Path(__file__).parent / "format_1" / "listed.h5"  # t on x, over [0, 1]
READERS = [["show"], ["predict", "data.csv"], ["kernel", "data.csv", "--at", 0.5],
           ["update", "data.csv", "-o", "new.h5"]]


@pytest.mark.parametrize("command", ["run", "plan", "show", "predict", "solve", "next", "kernel",
                                     "basis", "update"])
def test_help(command):
    assert f"\n  {command} " in marlik("--help").stdout
    text = marlik(command, "--help").stdout
    assert text.startswith("usage: ") and f"marlik {command} " in text
    assert marlik("help", command).stdout == text
    options = set(re.findall(r"^  (?:-\w, )?(--\w+)", text, re.MULTILINE))
    assert options
    for manual in "docs/commands.md", "src/cli/marlik.1.in":
        assert options <= set(re.findall(r"--\w+", (ROOT / manual).read_text().replace("\\-", "-")))


def test_version():
    assert re.fullmatch(r"marlik \d+\.\d+\.\d+ \(commit \S+\)\n", marlik("--version").stdout)


@pytest.mark.parametrize("words, arguments", [
    ("no command", []),
    ("'frobnicate'", ["frobnicate"]),
    ("a results file", ["show"]),
    ("'extra'", ["show", STORED, "extra"]),
    ("'--tsv'", ["show", STORED, "--tsv"]),
    ("'-x'", ["show", STORED, "-x"]),
    ("takes no value", ["show", STORED, "--csv=1"]),
    ("not both", ["show", STORED, "--csv", "--config"]),
    ("a data file", ["predict", STORED]),
    ("absent.csv", ["predict", STORED, "absent.csv"]),
    ("--model needs a value", ["predict", STORED, "data.csv", "--model"]),
    ("twice", ["predict", STORED, "data.csv", "-o", "a", "-o", "b"]),
    ("no model 'cubic'", ["predict", STORED, "data.csv", "--model", "cubic"]),
    ("'1.5'", ["predict", STORED, "data.csv", "--draws", "1.5"]),
    ("10000", ["predict", STORED, "data.csv", "--draws", 10001]),
    ("no basis", ["basis", STORED, "data.csv", "--model", "average"]),
    ("--at", ["kernel", STORED, "data.csv"]),
    ("one number", ["kernel", STORED, "data.csv", "--at", "1,2"]),
    ("'nan'", ["kernel", STORED, "data.csv", "--at", "nan"]),
    ("'1x'", ["kernel", STORED, "data.csv", "--at", "1x"]),
    ("?[2J", ["show", "\x1b[2J"])])
def test_bad_command_lines(words, arguments):
    write_csv(sine_rows(3))
    assert words in refused(*arguments)


def test_a_bad_command_line_is_reported_by_one_rank():
    assert "--tagret" in refused("run", "data.csv", "--tagret", "t", ranks=2)


def test_rows_keep_their_places_and_their_digits():
    Path("new.csv").write_bytes("\ufeffnote;T;X\r\na;1;0,1\r\nb;;0,5\r\nc;2;NA\r\nd;3;7".encode())
    process = marlik("predict", STORED, "new.csv")
    rows = list(csv.reader(io.StringIO(process.stdout)))
    assert [row[:2] + row[7:8] for row in rows] == [
        ["x", "t", "extrapolated"], ["0.1", "1", "0"], ["0.5", "", "0"], ["", "2", ""],
        ["7", "3", "1"]]
    assert rows[3][2:] == [""] * 8 and "line 4" in process.stderr


def test_long_files_pipes_and_hdf5_agree():
    x = np.random.default_rng(1).random(1024)
    found = predict(STORED, {"x": x})
    assert_array_equal(found["x"], x)
    assert_allclose(predict(STORED, {"x": x[::-1]})["upper"][::-1], found["upper"], atol=1e-12)
    assert_array_equal(table("predict", STORED, write_hdf5({"x": x}))["sd"], found["sd"])
    piped = table("predict", STORED, "/dev/stdin", input=Path(write_csv({"x": x})).read_text())
    assert_array_equal(piped["mean"], found["mean"])
    assert len(table("predict", STORED, "/dev/stdin", input="x\n")["mean"]) == 0


def test_column_names_stay_text_and_stay_apart():
    rows, names = sine_rows(20), ["=1+1", 'a,"b"', "mean", "T"]
    values = np.column_stack([np.random.default_rng(1).random((20, 4)), rows["t"]])
    with open("job.csv", "w", newline="") as file:
        csv.writer(file).writerows([names + ["t"], *values])
    results = run_job({"data": {"file": "job.csv", "target": "t"}, "replicates": 0,
                       "models": [family("linear", 4)]})
    with open("new.csv", "w", newline="") as file:
        csv.writer(file).writerows([names, *values[:, :4]])
    assert list(table("predict", results.path, "new.csv"))[:5] == [
        "'=1+1", 'a,"b"', "data_mean", "T", "mean"]
    assert "'t'" in refused("update", results.path, "new.csv", "-o", "new.h5")
    assert "'=1+1'" in refused("predict", results.path, write_csv(rows))


def test_an_output_file_is_whole_or_untouched():
    data = write_csv({"x": np.linspace(0, 1, 2000)})
    marlik("predict", STORED, data, "-o", "out.csv")
    whole = Path("out.csv").read_text()
    assert whole == marlik("predict", STORED, data).stdout
    process = marlik("predict", STORED, data, "-o", "out.csv", code=1,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))
    assert_one_message(process, "out.csv", "too large", code=1)
    data.write_text(data.read_text() + "oops\n")
    assert "oops" in refused("predict", STORED, data, "-o", "out.csv")
    assert Path("out.csv").read_text() == whole
    assert sorted(os.listdir()) == ["data.csv", "out.csv"]


def test_an_output_never_replaces_an_input():
    results = fit(sine_rows(9), [family("linear", 1)])
    os.symlink(write_csv(sine_rows(3)), "link.csv")
    for output in results.path, "data.csv", "link.csv", "job.csv":
        assert "would replace" in refused("predict", results.path, "data.csv", "-o", output)
    assert "nowhere" in refused("predict", results.path, "data.csv", "-o", "nowhere/out.csv")


@pytest.mark.parametrize("command", [["predict"], ["kernel", "--at", "0.5"]])
def test_csv_never_replaces_the_results_of_another_job(command):
    other = Path(shutil.copy(STORED, "other.h5"))
    assert "would replace" in refused(*command, STORED, write_csv(sine_rows(3)), "-o", other)
    assert other.read_bytes() == STORED.read_bytes()


@pytest.mark.parametrize("arguments", [["show", STORED], ["show", STORED, "--csv"], ["--help"],
                                       ["predict", STORED, "data.csv"]])
def test_lost_output_is_an_error(arguments):
    write_csv(sine_rows(3))
    with open("out", "w") as file:
        process = marlik(*arguments, stdout=file, code=1,
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9)))
    assert_one_message(process, "standard output", code=1)


@pytest.mark.parametrize("default_signals, code", [(True, -signal.SIGPIPE), (False, 1)])
def test_a_closed_pipe_ends_the_command(default_signals, code):
    process = start(command_line("predict", STORED, write_csv(sine_rows(5000))),
                    restore_signals=default_signals)
    process.stdout.close()
    finish(process, code)


def assert_unreadable(words, readers=READERS):
    write_csv(sine_rows(3))
    for command, *rest in readers:
        process = marlik(command, "bad.h5", *rest, code=2)
        assert assert_one_message(process, "bad.h5", words) + "\n" == process.stderr


def test_files_that_are_not_results():
    assert_unreadable("No such file")
    whole = STORED.read_bytes()
    for words, contents in (("not HDF5", b""), ("not HDF5", b"x,t\n1,2\n"),
                            ("truncated", whole[:20]), ("truncated", whole[:-1])):
        Path("bad.h5").write_bytes(contents)
        assert_unreadable(words)
    write_hdf5({"label": np.arange(3)}, "bad.h5")
    assert_unreadable("not a marlik results file")


def spoil(group, name, value):
    """Copies the stored results with one attribute or variable replaced, or with None removed."""
    shutil.copyfile(STORED, "bad.h5")
    with h5py.File("bad.h5", "r+") as file:
        holder = file[group] if name in file[group] else file[group].attrs
        del holder[name]
        if value is not None:
            holder[name] = value


@pytest.mark.parametrize("name, value, words", [
    ("format_version", 4, "newer"), ("best_model", 3, "best_model"), ("config", 5, "config"),
    ("label", None, "label"), ("inputs", None, "inputs"), ("posterior", None, "posterior")])
def test_a_root_that_is_newer_or_inconsistent(name, value, words):
    spoil("/", name, value)
    assert_unreadable(words)


@pytest.mark.parametrize("name, value", [
    ("weights", np.zeros(5)), ("weights", np.full(4, np.nan)), ("precision_factor", np.eye(5)),
    ("precision_factor", np.zeros((4, 4))), ("part_size", [2 ** 30]), ("part_size", [-1]),
    ("part_family", ["wavelet"]), ("part_n_inputs", [2]), ("scale_max", [0.0]),
    ("scale_min", [0.0, 0.0]), ("beta", -1.0), ("alpha", np.nan), ("intercept", "odd"),
    ("degrees_of_freedom", 0.0), ("probability", None)])
def test_a_posterior_that_is_inconsistent(name, value):
    spoil("posterior/polynomial_3", name, value)
    assert_unreadable("damaged", [["predict", "data.csv"]])
