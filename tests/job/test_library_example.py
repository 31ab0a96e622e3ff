"""The example in docs/library.md compiles, and prints what the page says and NumPy finds."""

import re
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

import oracle
from bases import basis, with_constant
from harness import BUILD, ROOT, SANITIZED, execute


def test_the_example():
    page = (ROOT / "docs/library.md").read_text()
    source, printed = (re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1]
                       for kind in ("c", "text"))
    Path("example.c").write_text(source)
    execute(["cc", "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "example.c",
             *(["-fsanitize=address,undefined"] if SANITIZED else []), "-I", ROOT / "include",
             "-L", BUILD, f"-Wl,-rpath,{BUILD}", "-lmarlik", "-o", "example"])
    assert execute(["./example"]).stdout == printed

    x, t = (np.array(re.search(name + r"\[N\] = {(.*?)}", source)[1].split(","), float)
            for name in "xt")
    phi = basis({"family": "legendre", "degree": 3}, np.r_[x, 2.5][:, None], interval=(0, 9))
    fit = oracle.Evidence(phi[:-1], t).maximum()
    design, ratio = with_constant(phi), fit.alpha / fit.beta
    precision = fit.beta * (design[:-1].T @ design[:-1] + np.diag([0, ratio, ratio, ratio]))
    mean = design[-1] @ oracle.ridge(phi[:-1], t, np.ones(len(t)), ratio)
    sd = np.sqrt(1 / fit.beta + design[-1] @ np.linalg.solve(precision, design[-1]))
    assert_allclose(np.array(re.findall(r"-?\d+\.\d{3}", printed), float),
                    [fit.log_evidence, fit.gamma, mean, sd], atol=5e-4)
