"""The Fortran module, against `marlik predict`."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from harness import BUILD, ROOT, SANITIZED, execute, marlik, run_job

pytestmark = pytest.mark.skipif(not shutil.which("gfortran"), reason="no gfortran")

EVERY_CALL = """
program every_call
    use marlik
    implicit none
    type(marlik_results) :: results
    type(marlik_prediction) :: answers(2)
    double precision :: table(3, 6), ignored
    character(40) :: path = "job.h5"
    integer :: status, d

    call results%open("absent.h5", status=status)
    print *, status, marlik_message()
    call results%open(path, model="best")
    print *, (results%input_name(d) // ";", d = 1, results%n_inputs())
    ignored = results%value_of(3, "soon", status)
    print *, status, marlik_message()

    table(1, :) = [0.5d0, results%value_of(2, "south  "), results%value_of(3, "2024-01-09"), &
                   1d0, 2d0, results%value_of(4, "g1")]
    table(3, :) = [2.5d0, results%value_of(2, "north"), results%value_of(3, "2024-02-01"), &
                   3d0, 1d0, results%value_of(4, "g4")]
    call results%predict(table(::2, :3), answers, t=table(::2, 4), weights=table(::2, 5), &
                         groups=table(::2, 6))
    print *, answers
    call results%predict(table(:0, :3), answers(:0))
    call results%predict(table(::2, :2), answers)
end program
"""


def compiled(source):
    Path("program.f90").write_text(source)
    execute(["gfortran", "-std=f2008", "-Wall", "-Wextra", "-Werror", "-fcheck=all",
             *["-fsanitize=address,undefined"] * SANITIZED, ROOT / "include/marlik/marlik.f90",
             "program.f90", "-L", BUILD, f"-Wl,-rpath,{BUILD}", "-lmarlik_results"])
    return ["./a.out"]


def fit(frame, name, **data):
    frame.to_csv("data.csv", index=False)
    return run_job({"data": {"file": "data.csv", "target": "y", **data}, "replicates": 0,
                    "effects": False, "models": [{"family": "linear"}]}, name=name).path


def by_command(results, text):
    Path("new.csv").write_text(text)
    return pd.read_csv(io.StringIO(marlik("predict", results, "new.csv").stdout)).loc[:, "mean":]


def test_the_example():
    program = compiled(re.search("```fortran\n(.*?)```", (ROOT / "docs/library.md").read_text(),
                                 re.DOTALL)[1])
    assert "marlik: " in execute(program, code=2).stderr
    results = fit(pd.DataFrame({"dose": range(9), "y": np.sqrt(range(9))}), "results")
    assert_allclose(np.array(execute(program).stdout.split(), float).reshape(2, 3),
                    by_command(results, "dose\n0.5\n1.5\n")[["mean", "lower", "upper"]], rtol=1e-12)


def test_every_call():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"x": random.random(60), "site": random.choice(["north", "south"], 60),
                          "day": pd.date_range("2024-01-01", periods=60),
                          "w": 1 + random.random(60), "g": [f"g{i % 6}" for i in range(60)]})
    frame["y"] = frame["x"] + (frame["site"] == "south") + frame.index % 6 + random.random(60)
    results = fit(frame, "job", inputs=["x", "site", "day"], weights="w", group_by="g",
                  random_intercept=True)
    process = execute(compiled(EVERY_CALL), code=2)
    absent, names, undated, numbers = process.stdout.split("\n", 3)
    assert re.match(" *2 .*absent.h5", absent) and re.match(" *2 .*'soon' is not a date", undated)
    assert names.strip() == "x;site;day;" and "x needs a column for each input" in process.stderr
    expected = by_command(results, "x,site,day,y,w,g\n0.5,south,2024-01-09,1,2,g1\n"
                                   "2.5,north,2024-02-01,3,1,g4\n")
    assert_allclose(np.array(numbers.split(), float).reshape(2, 8), expected, rtol=1e-12)
