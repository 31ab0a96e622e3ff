#!/usr/bin/python3
"""CPU seconds of each call of the Python package, beside its command on a CSV file."""

import io
import os
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any, Callable

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from measure import MARLIK, MPI_SETTINGS, hardware, print_table

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "src" / "python"))
import marlik  # noqa: E402

# One plain model, so that the fit does not hide the cost of the interface.
KEYWORDS: dict[str, Any] = dict(models=[{"family": "legendre", "degree": 2}], replicates=0,
                                ranks=1, quiet=True)
OPTIONS = ["--set=models=[{family: legendre, degree: 2}]", "--set=replicates=0"]
N_ASKED = 20_000  # the most rows given to slopes, solve and next


def table(n_rows: int) -> pd.DataFrame:
    """Eight numbers, a category and a date, and the target."""
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.random((n_rows, 8))).add_prefix("x").assign(
        site=random.choice(["north", "south", "valley"], n_rows),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 1000, n_rows), "D"))
    return frame.assign(y=3 * frame["x0"] + frame["x1"] ** 2 + (frame["site"] == "south")
                        + 0.1 * random.standard_normal(n_rows))


def seconds(call: Callable[[], Any], repeats: int) -> float:
    """Of this process and its children."""
    before = sum(os.times()[:4])
    for _ in range(repeats):
        call()
    return (sum(os.times()[:4]) - before) / repeats


def command(*words: str) -> Callable[[], Any]:
    return lambda: subprocess.run([MARLIK, *words], check=True, stdout=subprocess.DEVNULL,
                                  stderr=subprocess.DEVNULL)


def measure(n_rows: int, repeats: int) -> dict[str, list[float]]:
    frame = table(n_rows)
    frame.to_csv("data.csv", index=False)
    frame[:N_ASKED].to_csv("asked.csv", index=False)
    X, y = frame.drop(columns="y"), frame["y"]
    model = marlik.Regressor(**KEYWORDS)
    run = command("run", "data.csv", "--target=y", "-o", "command.h5", "--overwrite", *OPTIONS)
    predict = command("predict", "command.h5", "data.csv")
    calls = {
        "run": (lambda: marlik.run(frame, "y", overwrite=True, **KEYWORDS), run),
        "Regressor.fit": (lambda: model.fit(X, y), run),
        "Study.predict": (lambda: model.study_.predict(frame), predict),
        "Regressor.predict": (lambda: model.predict(X, return_std=True), predict),
        "Study.predict, with slopes and 8 draws": (
            lambda: model.study_.predict(frame[:N_ASKED], slopes=True, draws=8),
            command("predict", "command.h5", "asked.csv", "--slopes", "--draws=8")),
        "Study.solve": (lambda: model.study_.solve(frame[:N_ASKED], "x0"),
                        command("solve", "command.h5", "asked.csv", "--for=x0")),
        "Study.next": (lambda: model.study_.next(4, "minimise", candidates=frame[:N_ASKED]),
                       command("next", "command.h5", "-n", "4", "--minimise",
                               "--candidates=asked.csv")),
    }
    by_command: dict[Any, float] = {}
    for _, same in calls.values():
        by_command[same] = by_command.get(same) or seconds(same, repeats)
    return {name: [seconds(call, repeats), by_command[same]]
            for name, (call, same) in calls.items()}


def main() -> None:
    os.environ.update(MPI_SETTINGS)
    print(hardware())
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()):
        os.chdir(folder)
        small, large = measure(1000, 20), measure(1_000_000, 1)
    print_table(["call", "1,000 rows", "the command", "1,000,000 rows", "the command"],
                ([name, *small[name], *large[name]] for name in small))
    print(f"The last three calls are given at most {N_ASKED:,} of the rows.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
