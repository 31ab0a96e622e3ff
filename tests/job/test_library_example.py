"""The example in docs/library.md prints what the page says, and what NumPy and the job find."""

import re
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

import oracle
from bases import basis, family, with_constant
from harness import BUILD, ROOT, SANITIZED, execute
from predictions import fit as fit_job, predict


def example():
    page = (ROOT / "docs/library.md").read_text()
    return (re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("c", "text"))


def output_of(source):
    Path("example.c").write_text(source)
    execute(["cc", "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "example.c",
             *(["-fsanitize=address,undefined"] if SANITIZED else []), "-I", ROOT / "include",
             "-L", BUILD, f"-Wl,-rpath,{BUILD}", "-lmarlik", "-o", "example"])
    return execute(["./example"]).stdout


def test_the_example():
    source, printed = example()
    assert output_of(source) == printed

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


def test_an_exact_fit_with_more_weights_than_rows_is_the_jobs():
    x = np.linspace(0, 1, 9)
    t = np.sin(2 * np.pi * x)
    source, _ = example()
    for name, values in ("x", x), ("t", t):
        source = re.sub(name + r"\[N\] = {.*?}", f"{name}[N] = {{{str(values.tolist())[1:-1]}}}",
                        source)
    for old, new in (("N = 10, M = 3", "N = 9, M = 70"), ("MARLIK_LEGENDRE", "MARLIK_GAUSSIAN"),
                     (".size = M", ".size = M, .width = 7"), (".max = 9", ".max = 1"),
                     ("{2.5}", "{0.05}"), ("%.3f +- %.3f", "%.17g %.17g")):
        source = source.replace(old, new)
    job = fit_job({"x": x, "t": t}, [family("gaussian", 70, width=7)])
    assert job["status"][0] == "exact_fit"
    expected = predict(job.path, {"x": [0.05]})
    assert_allclose(np.array(output_of(source).split()[-2:], float),
                    [expected["mean"][0], expected["sd"][0]], rtol=1e-8)
