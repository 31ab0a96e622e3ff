"""marlik-report as a command: its page, its files, and bad input."""

import csv
import os
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import SANITIZED, run_job, write_csv
from reports import Page, file_job, launch, report, sine_columns

pytestmark = pytest.mark.skipif(SANITIZED, reason="the report is Python")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    os.chdir(folder)
    file_job(sine_columns(), [{"family": "polynomial", "degree": 0}])
    return folder


@pytest.fixture
def job(finished, own_folder):
    shutil.copy(finished / "job.h5", "job.h5")
    return finished


def test_the_page_has_every_part_and_loads_nothing():
    columns = sine_columns()
    columns["t"][3] = 9
    results = file_job(columns, replicates=10,
                       estimators=[{"method": "ridge", "ln_lambda": [0, 1]}])
    done = launch("job.h5", env={"LC_ALL": "C"})
    assert (done.stdout, done.stderr) == ("", "Wrote job.html.\n")
    page = Page("job.html")
    assert page.sections == ["fit", "formula", "trust", "residuals", "ranking", "evidence",
                             "occam", "selection", "bias_variance", "lambda", "alpha", "kernel",
                             "provenance"]
    assert {"degree", "ln λ", "ln α", "posterior draws"} <= page.figure_texts()
    for words in (f"({results.best}).", "line 5: t is", results.attrs["input_hash"],
                  results.attrs["config"].strip()):
        assert words in page.text
    findings = page.text.partition("Ranking")[0]
    assert findings.index("New rows are predicted") < findings.index("best model is")
    assert findings.count("best model is") == 1
    assert "least expected loss is" in findings and "bias^2" not in findings


def test_names_stay_text_in_the_page_and_the_figures():
    names = ['<img src="x" onerror=a>', "$\\frac$; 温度 'θ'", "2", "mean", "цена &amp; $"]
    x = np.random.default_rng(1).random((30, 5))
    x[:, 4] += x[:, :4] @ [4, 3, 2, 1]
    folder = Path("café <b>")
    folder.mkdir()
    with open(folder / "data.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([names, *x])
    run_job(folder / "data.csv", "--target", names[4], "--set", "models={family: linear}",
            "--set", "replicates=0")
    assert report("job.h5") == 0
    page = Page("job.html")
    assert f"{names[4]} from {', '.join(names[:3])} and mean" in page.text and "<b>" in page.text
    assert "residuals" in page.sections
    assert {*names[1:4], f"observed {names[4]}",
            "<img src=\"…onerror=a>"} <= page.figure_texts()


def test_figures_for_a_paper(job):
    assert report("job.h5", "--figures", "a/b", "--format", "pdf", "--format=png") == 0
    assert {path.name for path in Path("a/b").iterdir()} == {
        "fit.pdf", "fit.png", "residuals.pdf", "residuals.png"}
    assert int.from_bytes(Path("a/b/fit.png").read_bytes()[16:20], "big") == 7 * 300
    pdf = Path("a/b/fit.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf


def test_a_missing_data_file_is_named_on_the_page(capsys):
    file_job(sine_columns(), [{"family": "polynomial", "degree": 0}])
    os.remove("data.csv")
    assert report("job.h5") == 0
    page = Page("job.html")
    assert "--data FILE" in capsys.readouterr().err and "there is no file" in page.text
    assert page.sections == ["fit", "trust", "ranking", "provenance"]


@pytest.mark.parametrize("arguments, words", [
    ([], "RESULTS"),
    (["job.h5", "--figure", "x"], "unrecognized"),
    (["job.h5", "--format", "png"], "needs --figures"),
    (["absent.h5"], "absent.h5"),
    (["inputs.csv"], "inputs.csv"),
    (["cut.h5"], "cut.h5"),
    (["newer.h5"], "a newer marlik"),
    (["damaged.h5"], "damaged.h5"),
    (["job.h5", "--data", "absent.csv"], "no file absent.csv"),
    (["job.h5", "--data", "inputs.csv"], "no column 't'"),
    (["job.h5", "--data", "word.csv"], "word.csv:5"),
    (["job.h5", "-o", "job.h5"], "would replace the input"),
    (["job.h5", "-o", "link.html"], "would replace the input"),
    (["job.h5", "--data", "word.csv", "-o", "word.csv"], "would replace the input"),
    (["job.h5", "--figures", "."], "would replace the input"),
    (["job.h5", "-o", "inputs.csv"], "must end in .html"),
    (["job.h5", "-o", "absent/page.html"], "no folder"),
    (["job.h5", "--figures", "inputs.csv"], "cannot make the folder"),
])
def test_bad_input_gets_one_message_and_changes_nothing(job, capsys, arguments, words):
    write_csv({"x": [1, 2]}, "inputs.csv")
    Path("word.csv").write_text("x,t\n1,2\n2,3\n3,4\n4,five\n")
    Path("cut.h5").write_bytes(Path("job.h5").read_bytes()[:3000])
    with h5py.File(shutil.copy("job.h5", "newer.h5"), "r+") as file:
        file.attrs["format_version"] = 4
    with h5py.File(shutil.copy("job.h5", "damaged.h5"), "r+") as file:
        del file["posterior"]
    Path("link.html").symlink_to(job / "data.csv")
    Path("fit.pdf").symlink_to("job.h5")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert report(*arguments) == 2
    message, = capsys.readouterr().err.splitlines()
    assert message.startswith("marlik-report: ") and words in message
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_a_python_without_the_packages_is_named(job):
    Path("bare").write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
    os.chmod("bare", 0o755)
    settings = {"MARLIK_PYTHON": Path("bare").resolve()}
    assert "--figures" in launch("--help", env=settings).stdout
    message, = launch("job.h5", env=settings, code=1).stderr.splitlines()
    assert "set MARLIK_PYTHON" in message


def test_a_link_does_not_lead_the_page_to_another_kind_of_file(job, capsys):
    Path("other.yaml").write_text("seed: 1\n")
    Path("page.html").symlink_to("other.yaml")
    assert report("job.h5", "-o", "page.html") == 2
    assert "another kind" in capsys.readouterr().err
    assert Path("other.yaml").read_text() == "seed: 1\n"
