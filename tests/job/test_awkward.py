"""The quick part of bench/awkward.py: the first small tables of every kind, judged together."""

import itertools
import sys

import numpy as np
import pytest
from scipy.stats import binom

from harness import MARLIK, ROOT

sys.path.append(str(ROOT / "tests" / "bench"))
from awkward import (CONFIDENCE, FEW_ROWS, LEAST_COVERAGE, MOST_ERROR, MOST_NAMED,  # noqa: E402
                     judge)
from awkward_tables import KINDS, draw, size_of  # noqa: E402

TABLES_OF_EACH, MOST_ROWS = 4, 150


@pytest.mark.rate
def test_the_default_job_is_not_confidently_wrong():
    verdicts = {}
    for kind in KINDS:
        small = (number for number in itertools.count()
                 if FEW_ROWS <= size_of(kind, number) <= MOST_ROWS)
        for number in itertools.islice(small, TABLES_OF_EACH):
            verdicts[kind, number] = judge(draw(kind, number), program=MARLIK)
    errors, coverages, named = np.array([each[:3] for each in verdicts.values()]).T
    assert np.isfinite(errors).all(), verdicts
    assert np.median(errors) <= MOST_ERROR and coverages.mean() >= LEAST_COVERAGE, verdicts
    assert named.sum() <= binom.ppf(CONFIDENCE, len(named), MOST_NAMED), verdicts
