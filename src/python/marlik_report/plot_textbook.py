"""Figures of PRML's chapter 3 that explain a fit, for jobs on generated data with one input."""

from typing import Optional

import numpy as np
from matplotlib.axes import Axes

from . import style
from .program import Program
from .results import Results
from .style import Chart
from .text import counted, fixed

CURVE_POINTS = 300
DENSITY_POINTS = 201
N_DRAWS = 6
MOST_FAMILIES = 3
MOST_NAMED_WEIGHTS = 12
LN_ALPHA_MARGIN = 3  # past the eigenvalues, where γ is within 5% a weight of its limits
LN_ALPHA_REACH = 25  # from the fit; farther out, the covariance has no digits to go by


def basis_functions(results: Results, program: Program) -> Optional[Chart]:
    """Figure 3.1, for the best stored model of each family."""
    leaders: dict[str, str] = {}
    for model in results.ranking:
        label, family = results.labels[model], results["family"][model]
        if (family not in leaders and results["n_basis"][model] > 0
                and len(leaders) < MOST_FAMILIES and results.has(f"posterior/{label}/term")):
            leaders[family] = label
    if not leaders:
        return None
    x = results.along(0, np.linspace(0, 1, CURVE_POINTS))
    table = program.write_table(results.inputs, [x[:, None]])
    figure, grid = style.panels(len(leaders), 2.3)
    for axes, label in zip(grid, leaders.values()):
        axes.set_prop_cycle(color=style.COLOURS)
        axes.plot(x, program.basis(table, 1, label), linewidth=1)
        axes.set(title=style.literal(label, style.room(axes)), xlabel=results.inputs[0],
                 xlim=x[[0, -1]])
    return Chart("basis", "The basis functions",
                 "A fit is a weighted sum of these functions and a constant.", figure)


def draw_ellipses(axes: Axes, mean: np.ndarray, covariance: np.ndarray, colour: str,
                  label: str) -> None:
    """At one and two standard deviations."""
    angles = np.linspace(0, 2 * np.pi, CURVE_POINTS)
    variances, directions = np.linalg.eigh(covariance)
    offsets = directions * np.sqrt(np.maximum(variances, 0)) @ [np.cos(angles), np.sin(angles)]
    for radius in 2, 1:
        outline = mean[:, None] + radius * offsets
        axes.fill(*outline, color=colour, alpha=0.15, linewidth=0)
        axes.plot(*outline, color=colour, linewidth=0.9, label=label if radius == 1 else "_")


def weight_space(results: Results) -> Optional[Chart]:
    """The last posterior of Figure 3.7, under any intercept."""
    posterior, intercept = results.posterior, results.attrs["intercept"]
    if posterior.sizes["weight"] != 2 or intercept == "none":
        return None
    figure, (axes,) = style.panels(1, 3.4)
    figure.set_figwidth(3.7)
    if intercept == "shared":
        draw_ellipses(axes, np.zeros(2), np.eye(2) / results.of_best("alpha"), style.GREY, "prior")
        axes.set_aspect("equal")
    draw_ellipses(axes, posterior["weights"].values, posterior["covariance"].values, style.BLUE,
                  "posterior")
    axes.set(xlabel="w₀", ylabel=f"w₁, of {posterior['term'].values[1]}")
    style.legend_above(figure, [axes])
    return Chart("weights", "The posterior of the weights",
                 f"The two weights of {results.label}, at one and two standard deviations. Each "
                 "point is a function, and more rows leave fewer of them plausible.", figure)


def draw_density(axes: Axes, weights: np.ndarray, log_density: np.ndarray,
                 truth: Optional[np.ndarray]) -> None:
    axes.imshow(np.exp(log_density - log_density.max()), origin="lower", cmap="viridis",
                extent=(weights.min(), weights.max()) * 2, aspect="auto")
    if truth is not None:
        axes.plot(*truth, "+", color="white", markersize=7)
    axes.set(xlabel="w₀", ylabel="w₁")


def sequential_learning(results: Results, program: Program) -> Optional[Chart]:
    """All of Figure 3.7: the posterior [3.53, 3.54] after none, one, two and all of the rows."""
    if (results.posterior.sizes["weight"] != 2 or results.attrs["intercept"] != "shared"
            or results.ensemble is None):
        return None
    alpha, beta = results.of_best("alpha"), results.of_best("beta")
    x, t, points, true_t = (results.ensemble[name].values.ravel()
                            for name in ("data_x", "data_t", "x", "truth"))
    order = np.argsort(points)
    table = program.write_table(results.inputs, [np.r_[x, points[order]][:, None]])
    basis = program.basis(table, 1, results.label)
    phi, along = np.split(np.column_stack([np.ones(len(basis)), basis]), [len(x)])
    closest = np.linalg.lstsq(along, true_t[order], rcond=None)[0]
    truth = closest if np.allclose(along @ closest, true_t[order]) else None
    reach = max(np.sqrt(2 / alpha), 1.5 * np.abs(closest).max())
    weights = np.stack(np.meshgrid(*[np.linspace(-reach, reach, DENSITY_POINTS)] * 2), axis=-1)

    counts = sorted({0, 1, min(2, len(x)), len(x)})
    figure, grid = style.panels(3 * len(counts), 2.1)
    random = np.random.default_rng(0)
    for row, n in enumerate(counts):
        likelihood, posterior, data = grid[3 * row:3 * row + 3]
        precision = alpha * np.eye(2) + beta * phi[:n].T @ phi[:n]
        mean = np.linalg.solve(precision, beta * phi[:n].T @ t[:n])
        if n == 0:
            likelihood.set_axis_off()
        else:
            draw_density(likelihood, weights, -beta / 2 * (t[n - 1] - weights @ phi[n - 1]) ** 2,
                         truth)
            likelihood.set_title(f"likelihood of row {n}")
        offsets = weights - mean
        draw_density(posterior, weights, -np.sum(offsets @ precision * offsets, axis=-1) / 2, truth)
        posterior.set_title(f"posterior after {counted(n, 'row')}" if n else "prior")
        draws = random.multivariate_normal(mean, np.linalg.inv(precision), N_DRAWS)
        data.plot(points[order], along @ draws.T, color=style.RED, linewidth=0.8)
        data.plot(x[:n], t[:n], "o", color=style.BLUE, markerfacecolor="none", markersize=4)
        data.set(xlabel=results.inputs[0], ylabel=results.target, title="data space",
                 xlim=(points.min(), points.max()),
                 ylim=np.array([-1, 1]) * max(reach, 1.1 * np.abs(t).max()))
    return Chart("sequential", "Learning one row at a time",
                 "Each row's likelihood (left) multiplies the posterior before it, to give the "
                 f"next (middle). On the right are {N_DRAWS} functions drawn from that, and the "
                 "rows so far." + " The cross marks the true weights." * (truth is not None),
                 figure)


def shrinkage_path(results: Results) -> Optional[Chart]:
    """Figures 3.16 and 3.17. The data alone give the precision λᵢ along each eigenvector of the
    covariance. There γᵢ = λᵢ/(α + λᵢ) [3.91], and the posterior mean is in proportion to it."""
    first = int(results.attrs["intercept"] != "shared")
    alpha, mean = results.of_best("alpha"), results.posterior["weights"].values[first:]
    variances, directions = np.linalg.eigh(results.posterior["covariance"].values[first:, first:])
    if len(mean) < 2 or variances[0] < np.exp(-LN_ALPHA_REACH) / alpha:
        return None
    precisions = np.maximum(1 / variances - alpha, 0)
    seen = np.log(np.r_[alpha, precisions[precisions > np.exp(-LN_ALPHA_REACH) * alpha]])
    ln_alpha = np.linspace(seen.min() - LN_ALPHA_MARGIN, seen.max() + LN_ALPHA_MARGIN, CURVE_POINTS)
    totals = np.exp(ln_alpha)[:, None] + precisions
    gamma = (precisions / totals).sum(axis=1)
    weights = (mean @ directions / variances / totals) @ directions.T

    figure, (left, right) = style.panels(2, 2.7)
    left.plot(ln_alpha, gamma, color=style.RED, label="γ")
    left.plot(ln_alpha, np.exp(ln_alpha) * (weights ** 2).sum(axis=1), "--", color=style.BLUE,
              label="α‖m‖²")
    left.axvline(np.log(alpha), color=style.GREY, linewidth=0.7, linestyle=":", label="the fit")
    left.set(xlabel="ln α", xlim=ln_alpha[[0, -1]], ylim=(0, 1.5 * gamma[0]))
    right.set_prop_cycle(color=style.COLOURS)
    lines = right.plot(gamma, weights, linewidth=1)
    for number, line in enumerate(lines if len(lines) <= MOST_NAMED_WEIGHTS else [], first):
        right.annotate(str(number), line.get_xydata()[0], (3, 0), textcoords="offset points",
                       color=line.get_color(), va="center", fontsize="small")
    right.axvline(results.of_best("gamma"), color=style.GREY, linewidth=0.7, linestyle=":")
    right.set(xlabel="γ", ylabel="posterior mean of each weight")
    style.legend_above(figure, [left])
    return Chart("gamma", "How α decides what the data determine",
                 f"For {results.label} at the β of the fit, the evidence is highest where the "
                 "well-determined weights γ equal α‖m‖² (left). As α falls and γ grows, the "
                 f"weights leave 0 (right). The fit has γ = {fixed(results.of_best('gamma'), 1)}.",
                 figure)


def textbook_charts(results: Results, program: Program) -> list[Optional[Chart]]:
    if not results.generated or len(results.inputs) > 1:
        return []
    is_textbook = ("covariance" in results.posterior and "theta" not in results.posterior
                   and results.posterior.sizes["weight"] == results.of_best("n_basis") + 1
                   and not results.is_constant)
    of_weights = ([weight_space(results), sequential_learning(results, program),
                   shrinkage_path(results)] if is_textbook else [])
    return [basis_functions(results, program), *of_weights]
