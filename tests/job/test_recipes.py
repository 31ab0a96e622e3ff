"""The recipes of docs/recipes.md, taken from the page and run."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import BUILD, ROOT, SANITIZED, Results, execute

pytestmark = pytest.mark.skipif(SANITIZED, reason="the recipes are not C")


def recipe(heading, language):
    """The code of one section, in order."""
    page = (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
    section, = (each for each in re.split(r"^##? ", page, flags=re.M)
                if each.startswith(heading + "\n"))
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", section, re.M | re.S))


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    (folder / "configs").symlink_to(ROOT / "configs")
    execute(["sh", "-ec", recipe("Recipes", "sh")], cwd=folder,
            env={"PATH": f"{BUILD}:{os.environ['PATH']}"})
    return folder


@pytest.fixture
def results(started, own_folder, monkeypatch):
    monkeypatch.chdir(started)
    monkeypatch.setenv("PATH", str(BUILD), prepend=":")
    return Results("results.h5")


def check(results, best, weights, sd, predicted, wins=None):
    assert best == results.best
    assert_allclose(weights, results[f"posterior/{best}/weights"])
    assert_allclose(np.square(sd), np.diag(results[f"posterior/{best}/covariance"]))
    assert_allclose(predicted, [1, 0, -1], atol=0.3)  # the sine that made the data
    if wins is not None:
        one, other = (results["replicate_log_evidence"][results.index(label)]
                      for label in ("gaussian_9", "polynomial_3"))
        assert wins == pytest.approx(np.mean(one > other))


def test_xarray(results):
    made = {}
    exec(recipe("xarray", "python"), made)
    check(results, made["best"], made["weights"]["weights"], made["weights"]["sd"],
          made["predictions"]["mean"], made["wins"])
    assert made["table"]["log_evidence"].idxmax() == results.best
    assert made["by_family"].sel(family="sigmoid") == pytest.approx(
        results["probability"][results["family"] == "sigmoid"].sum())


def test_h5py(results):
    made = {}
    exec(recipe("h5py", "python"), made)
    assert made["noise_sd"] == pytest.approx(0.3, rel=0.2)
    root = np.linalg.cholesky(results[f"posterior/{results.best}/covariance"])
    white = np.linalg.solve(root, (made["draws"] - results[f"posterior/{results.best}/weights"]).T)
    assert_allclose(white @ white.T / 1000, np.eye(len(root)), atol=0.2)


def test_r(results):
    if not shutil.which("Rscript"):
        pytest.skip("no R")
    Path("recipe.R").write_text(recipe("R", "r") + """
numbers <- list(weights$mean, weights$sd, predictions$mean, wins)
writeLines(c(best, sapply(numbers, paste, collapse = " ")), "r.txt")
""")
    execute(["Rscript", "--vanilla", "recipe.R"])
    best, *numbers = Path("r.txt").read_text().splitlines()
    check(results, best, *(np.array(line.split(), float) for line in numbers))


def test_octave(results):
    if not shutil.which("octave-cli") or execute(
            ["octave-cli", "--norc", "--eval", "pkg load netcdf"], code=None).returncode:
        pytest.skip("no Octave with its netcdf package")
    code = recipe("Octave", "octave") + "disp(jsonencode({best, weights, sd, predictions(:, 2)}))"
    check(results, *json.loads(execute(["octave-cli", "--norc", "--eval", code]).stdout))
