"""docs/tutorial.md: its commands run, print what it quotes, and find what made its tables."""

import io
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness import BUILD, ROOT, SANITIZED, execute, marlik

pytestmark = pytest.mark.skipif(SANITIZED, reason="other tests take these paths")
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"


def blocks(kind, text):
    return "".join(re.findall(rf"^```{kind}\n(.*?)^```", text, re.M | re.S))


def assert_quotes(text, printed):
    """Each line of output that the text quotes was printed, with its numbers to a tenth."""
    def parts(line):
        return re.sub(NUMBER, "#", line).split(), list(map(float, re.findall(NUMBER, line)))
    for line in blocks("text", text).splitlines():
        words, numbers = parts(line)
        assert (words, pytest.approx(numbers, rel=0.1)) in map(parts, printed.splitlines()), (
            f"{line}\nis not in\n{printed}")


def follow(heading):
    """Runs a section's commands, checks what it quotes, and returns what they print."""
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    section = page.split(f"## {heading}\n")[1].split("\n## ")[0]
    shutil.copytree(ROOT / "docs/tutorial", ".", dirs_exist_ok=True)
    printed = execute(["sh", "-ec", blocks("sh", section)],
                      env={"PATH": f"{BUILD}:{os.environ['PATH']}"}).stdout
    assert_quotes(section, printed)
    return printed


def table(*command):
    return pd.read_csv(io.StringIO(marlik(*command).stdout), index_col=0)


def test_the_field_table():
    """yield = 2 + 3 (1 - exp(-nitrogen/70)) + 0.004 rain + 0.8 in the south + 0.3 noise"""
    assert_quotes((ROOT / "README.md").read_text(encoding="utf-8"), follow("A field table"))
    found = table("predict", "plots.h5", "new.csv").iloc[0]
    assert list(found[["mean", "lower", "upper"]]) == pytest.approx([7.2, 6.7, 7.8], abs=0.07)
    assert found["mean"] == pytest.approx(7.26, abs=2 * found["sd_model"])
    assert "nitrogen" in Path("plots.html").read_text(encoding="utf-8")


def test_the_simulator():
    """y = sin a + 7 sin^2 b + 0.1 c^4 sin a, whose shares have a closed form."""
    follow("A simulator")
    effects = table("effects", "runs.h5", "--csv").sort_index()
    assert list(effects["main"]) == pytest.approx([0.314, 0.442, 0], abs=0.01)
    assert list(effects["total"]) == pytest.approx([0.558, 0.442, 0.244], abs=0.01)


def test_the_calibration_curve():
    follow("A calibration curve")
    terms = table("show", "gauge.h5", "--coefficients", "--csv")
    truth = [0.1, 2.5e-3, 1e-8]
    assert ((terms["lower"] < truth) & (truth < terms["upper"])).all()


def test_reading_the_curve_backwards():
    """volts = 0.1 + 2.5e-3 load + 1e-8 load^2"""
    follow("Reading a calibration curve backwards")
    found = table("solve", "gauge.h5", "readings.csv", "--for", "load")
    for row, volts in (1, 2.5), (2, 7.25):
        load = ((2.5e-3 ** 2 + 4e-8 * (volts - 0.1)) ** 0.5 - 2.5e-3) / 2e-8
        assert found["lower"][row] < load < found["upper"][row]
    slopes = table("predict", "gauge.h5", "ends.csv", "--slopes")["slope_load"]
    assert list(slopes) == pytest.approx([0.00250, 0.00258], abs=5e-6)


def test_the_simulators_optimum():
    follow("Finding a simulator's optimum")
    runs = pd.read_csv("reactor.csv")
    assert len(runs) == 34 and runs["yield"].max() == pytest.approx(80, abs=0.01)


def test_the_map():
    follow("A map")
    spots, k = table("predict", "survey.h5", "spots.csv").reset_index(), np.arange(1, 13)
    along = np.outer(spots["east"], np.cos(2.4 * k)) + np.outer(spots["north"], np.sin(2.4 * k))
    truth = 20 + np.sin(1.4 ** k / 3 * along + k) @ (5 / 1.4 ** k)
    assert (abs(spots["mean"] - truth) < 2.5 * spots["sd_model"]).all()
    assert list(spots["sd_model"]) == pytest.approx([0.13, 1.4], rel=0.1)
    assert 'id="map"' in Path("survey.html").read_text(encoding="utf-8")


def test_the_simulator_of_a_curve():
    """One compartment, of half a litre for each kilogram."""
    follow("A simulator that gives a curve")
    hours, rate = np.arange(1, 25), 4 / 35
    truth = 250 / 35 / (1 - rate) * (np.exp(-rate * hours) - np.exp(-hours))
    found = table("predict", "doses.h5", "patient.csv")
    assert list(found["mean"]) == pytest.approx(truth, abs=0.03)
    shares = table("effects", "doses.h5", "--by-target", "--csv").query("input == 'clearance'")
    assert list(shares["total"][["h01", "h24"]]) == pytest.approx([0, 0.84], abs=0.03)


def test_the_manual_has_no_broken_link():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / (name or page.name)
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-")
                                  for each in headings], f"{page.name}: {name}#{anchor}"
