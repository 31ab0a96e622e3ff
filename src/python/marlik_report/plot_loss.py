"""The figures of bias and variance."""

from typing import Optional

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from . import style
from .results import Results
from .series import families_left_out, families_of, label_size_axis, series_name
from .style import Chart, literal
from .text import MINUS, counted

MOST_SWEEPS = 6
LOG_REACH = 1e3  # how far a logarithmic axis goes each way from the least sum


def bias_name(terms: xr.Dataset) -> str:
    return "bias2" if "bias2" in terms else "bias2_plus_noise"


def terms_of(terms: xr.Dataset) -> np.ndarray:
    """The bias term, the variance and their sum, stacked."""
    bias, variance = terms[bias_name(terms)].values, terms["variance"].values
    return np.array([bias, variance, bias + variance])


def draw_terms(axes: Axes, results: Results, x: np.ndarray, terms: np.ndarray) -> None:
    names = ["bias²" if results.generated else "bias² + noise", "variance", "their sum"]
    for values, name, colour, marker, line in zip(
            terms, names, (style.BLUE, style.RED, style.INK), style.MARKERS, ("--", "-.", "-")):
        axes.plot(x, values, line, color=colour, label=name, linewidth=1.1, markersize=2.4,
                  marker=marker if len(x) <= 25 else "")


def scale_loss_axis(axes: Axes, terms: np.ndarray, linear_within: float) -> None:
    """Linear if the sums span less than that factor. One wild fit must not flatten the rest."""
    usable = np.isfinite(terms) & (terms > 0)
    sums = terms[2][usable[2]]
    if len(sums) == 0 or sums.max() < linear_within * sums.min():
        axes.set_ylim(0, 1.08 * sums.max() if len(sums) else 1)
        return
    axes.set_yscale("log", nonpositive="mask")
    top = min(sums.max(), LOG_REACH * max(sums.min(), np.median(sums)))
    axes.set_ylim(max(terms[usable].min(), sums.min() / LOG_REACH) / 1.5, 1.5 * top)
    style.label_log_axis(axes.yaxis)


def how_measured(results: Results) -> str:
    replicates = counted(results.n_replicates, results.replicate_noun)
    if results.generated:
        return (f"They are measured against the true function, over {replicates}; the expected "
                "loss is their sum plus the noise variance.")
    rows = "the test rows" if "test_file" in results.attrs else "the rows that each leaves out"
    return (f"They are measured over {replicates}, on {rows}. Without the true function, bias² "
            "cannot be told from noise; the sum is the expected loss.")


def has_terms(results: Results) -> bool:
    return "variance" in results and bool(np.isfinite(results["variance"]).any())


def loss_by_size(results: Results) -> Optional[Chart]:
    if not has_terms(results) or len(results.labels) == 1:
        return None
    families, terms = families_of(results), terms_of(results.root)
    figure, grid = style.panels(len(families), 1.9 if len(families) > 3 else 2.5, sharey=True)
    for axes, family in zip(grid, families):
        models = family.series[0]
        draw_terms(axes, results, results["size"][models], terms[:, models])
        label_size_axis(axes, family, results["size"][models])
        if "+" not in family.name and series_name(results, models):
            axes.set_xlabel(literal(f"{axes.get_xlabel()} ({series_name(results, models)})",
                                    style.room(axes)))
    scale_loss_axis(grid[0], terms[:, np.concatenate([each.series[0] for each in families])], 2)
    if terms[2, results.best] > 0:
        style.mark_best(grid[0], results.of_best("size"), terms[2, results.best],
                        label="highest evidence")
    figure.supylabel("mean squared error", fontsize="medium")
    style.legend_above(figure, grid)
    which = " Each family shows the series that holds its best model." * any(
        len(family.series) > 1 for family in families)
    return Chart("bias_variance", "Bias and variance against size",
                 f"Squared bias and variance of the predictions of {results.target}. "
                 f"{how_measured(results)}{which}{families_left_out(results)}", figure)


def sweeps_of(fits: xr.Dataset) -> dict[str, np.ndarray]:
    """The numbers of the fits of each method, by rising λ."""
    sweeps: dict[str, list[int]] = {}
    settings = zip(*(fits[name].values for name in ("method", "q", "rate", "passes")))
    for i, (method, q, rate, passes) in enumerate(settings):
        name = {"lq": f"lq, q = {q:g}",
                "lms": f"lms, rate {'auto' if np.isnan(rate) else f'{rate:g}'}, {passes} passes",
                }.get(method, method.replace("_", " "))
        sweeps.setdefault(name, []).append(i)
    ln_lambda = fits["ln_lambda"].values
    return {name: np.array(fit)[np.argsort(ln_lambda[fit])] for name, fit in sweeps.items()}


def loss_by_lambda(results: Results) -> Optional[Chart]:
    if results.estimators is None or not has_terms(results):
        return None
    fits = results.estimators.isel(model=results.best)
    ln_lambda, status = fits["ln_lambda"].values, fits["status"].values
    sweeps = [(name, sweep) for name, sweep in sweeps_of(fits).items()
              if np.isfinite(ln_lambda[sweep[0]])][:MOST_SWEEPS]
    if not sweeps:
        return None
    terms = np.where(status == "diverged", np.nan, terms_of(fits))
    chosen = np.log(results.of_best("alpha")) - np.log(results.of_best("beta"))
    figure, grid = style.panels(len(sweeps), 2.9 if len(sweeps) == 1 else 2.4, sharey=True)
    for axes, (name, sweep) in zip(grid, sweeps):
        draw_terms(axes, results, ln_lambda[sweep], terms[:, sweep])
        axes.axhline(terms_of(results.root)[2, results.best], color=style.GREEN, linewidth=1,
                     linestyle=":", label="sum of the evidence fit")
        if name == "ridge" and ln_lambda[sweep[0]] <= chosen <= ln_lambda[sweep[-1]]:
            axes.axvline(chosen, color=style.GREEN, linewidth=0.7, label="ln(α/β) of the data")
        doubtful = sweep[status[sweep] == "not_converged"]
        if len(doubtful):
            axes.plot(ln_lambda[doubtful], terms[2, doubtful], "x", color=style.INK, markersize=6,
                      label="not converged")
        axes.set(title=name, xlabel="ln λ")
        if len(sweep) == 1:
            axes.set_xlim(ln_lambda[sweep[0]] + np.array([-1, 1]))
    shown = terms[:, np.concatenate([sweep for _, sweep in sweeps])]
    scale_loss_axis(grid[0], np.column_stack([shown, terms_of(results.root)[:, results.best]]), 5)
    figure.supylabel("mean squared error", fontsize="medium")
    style.legend_above(figure, grid)
    return Chart("lambda", "Bias and variance against the penalty",
                 f"Squared bias and variance of {results.label} under a fixed penalty λ. "
                 f"{how_measured(results)} The evidence fit chooses its own λ = α/β in each "
                 "replicate, with no held-out data.", figure)


def ensemble(results: Results) -> Optional[Chart]:
    """PRML Figure 3.5: a sweep of three, or else the evidence fit between the longest's ends."""
    fits = results.ensemble
    if fits is None or "curves" not in fits or len(results.inputs) > 1:
        return None
    ln_lambda = fits["ln_lambda"].values
    name, sweep = max(sweeps_of(fits).items(), key=lambda item: len(item[1]))
    middle = sweep[1] if len(sweep) == 3 else 0
    shown = [sweep[0], middle, sweep[-1]] if np.ptp(ln_lambda[sweep]) > 0 else [0]
    x, truth = fits["x"].values[:, 0], fits["truth"].values
    figure, grid = style.panels(len(shown), 2.5, sharey=True)
    for axes, fit in zip(grid, shown):
        lines = axes.plot(x, fits["curves"][fit].values.T, color=style.SKY, lw=0.5, alpha=0.7)
        lines[0].set_label("single fits")
        axes.plot(x, fits["mean"][fit].values, color=style.BLUE, linewidth=1.6, label="mean fit")
        axes.plot(x, truth, "--", color=style.RED, label="true function")
        penalty = f"{round(ln_lambda[fit], 2):g}".replace("-", MINUS)
        axes.set(xlabel=results.inputs[0], xlim=(x.min(), x.max()),
                 title=f"{name}, ln λ = {penalty}" if fit else "evidence fit")
    reach = 0.3 * np.ptp(truth) + 2 * results.noise_sd[results.best]
    low, high = grid[0].get_ylim()
    grid[0].set(ylabel=results.target,
                ylim=(max(low, truth.min() - reach), min(high, truth.max() + reach)))
    style.legend_above(figure, grid)
    return Chart("ensemble", "The same model on fresh data",
                 f"{results.label} fitted to the first {fits.sizes['curve']} of "
                 f"{counted(results.n_replicates, results.replicate_noun)}, and the mean of all "
                 "the fits. Their spread is the variance, and the gap between their mean and the "
                 "true function is the bias.", figure)
