#!/usr/bin/python3
"""All of scikit-learn's estimator checks on marlik.Regressor, with the default grid."""

import sys
import warnings
from pathlib import Path
from unittest import SkipTest

import sklearn
from sklearn.utils import estimator_checks

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "src" / "python"))
import marlik  # noqa: E402

DO_NOT_APPLY = {
    "check_sample_weight_equivalence_on_dense_data":
        "a weight is a precision, and three measurements tell more about the noise than one",
}


def main() -> int:
    estimator = marlik.Regressor(replicates=0)
    generate = getattr(estimator_checks, "estimator_checks_generator", None)  # from 1.6
    checks = (generate(estimator) if generate else
              estimator_checks.check_estimator(estimator, generate_only=True))
    outcomes = {"passed": 0, "skipped": 0, "failed": 0}
    for instance, check in checks:
        name = getattr(check, "func", check).__name__
        try:
            if name in DO_NOT_APPLY:
                raise SkipTest(DO_NOT_APPLY[name])
            check(instance)
            outcomes["passed"] += 1
        except Exception as error:
            outcome = "skipped" if isinstance(error, SkipTest) else "failed"
            outcomes[outcome] += 1
            print(f"{name} {outcome}: {error}", flush=True)
    print(f"scikit-learn {sklearn.__version__}:",
          ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()))
    return outcomes["failed"] > 0


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    sys.exit(main())
