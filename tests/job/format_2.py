"""The jobs of the files in format_2/, which marlik 0.2.0 wrote. Never write them again.

Each job was stopped after every task, and NAME.checkpoint is the last of its checkpoints.
answers.json has what that version printed for the finished job, whose results are NAME.h5.
"""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np

from harness import write_config, write_csv
from injection import OUTPUT

FOLDER = Path(__file__).resolve().with_name("format_2")
SHRUNK = ["relevance", "sparse"]
JOBS = {  # rows, and the config
    "kinds": (36, {"replicates": 2, "folds": 2, "output": {"keep_models": "all"}, "models": [
        {"family": "legendre", "degree": 3, "shrinkage": ["uniform", *SHRUNK]},
        {"family": "legendre", "degree": 8, "shrinkage": SHRUNK},  # M > N
        {"family": "gp", "form": "product"}, {"family": "gp", "centres": 12}]}),
    "span": (5, {"replicates": 2, "prior": {"beta": 50},
                 "models": [{"family": "gaussian", "count": 1001, "width": 300}]}),
    "default": (24, {"replicates": 0, "folds": 2})}


def answers(name):
    return json.loads((FOLDER / "answers.json").read_text())[name]


def rows(first, count):
    """Exact binary fractions, so they are the same on every machine."""
    i = np.arange(first, first + count)
    x, y = (i * 37 % 64) / 64, (i * 23 % 128) / 128
    return {"x": x, "y": y, "t": 8 * x * (1 - x) * (x - y) + y * (i * i * 11 % 61 - 30) / 256}


def write_format_2_job(name):
    n_rows, config = JOBS[name]
    train, data = rows(0, n_rows), {"file": "data.csv", "target": "t"}
    if name == "default":  # the logarithm is taken, and a row set aside
        # NumPy's power rounds differently under AVX-512.
        power = np.array([float(Fraction(1 + x) ** 8) for x in train["x"]])
        train = {"x": train["x"], "t": power * (32 + np.arange(n_rows) % 5) / 32}
        train["t"][7] = -999
    else:
        data["test"] = write_csv(rows(40, 6), "test.csv").name
    write_csv(train)
    return "run", write_config({"data": data, **config}).name, "-o", OUTPUT
