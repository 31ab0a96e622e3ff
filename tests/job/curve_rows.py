"""A table of curves whose parts are known, for the tests of `--together`."""

import io

import numpy as np
import pandas as pd

from harness import marlik

TIMES = np.linspace(0, 1, 12)
NAMES = [f"y{j:02}" for j in range(len(TIMES))]
MODELS = "--set", "models=[{family: legendre, degree: 1..3}, {family: gp}]"
JOB = "run", "data.csv", "--target", "y*", "--together", *MODELS


def curves(a, b, c):
    """Three shapes, and so three components. The first target is always 1."""
    return 1 + np.transpose([a, b ** 2, a * c]) @ [TIMES, np.sin(3 * TIMES), TIMES ** 4]


def runs(count, seed, noise=0.01):
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (3, count))
    y = curves(*x) + noise * random.standard_normal((count, len(TIMES))) * (TIMES > 0)
    return {**dict(zip("abc", x)), **dict(zip(NAMES, y.T))}


def targets_of(table):
    return np.column_stack([table[name] for name in NAMES])


def printed(*command):
    return pd.read_csv(io.StringIO(marlik(*command).stdout), float_precision="round_trip")
