"""The figures of the best model: its fit, its residuals and its kernel."""

from statistics import NormalDist
from typing import Optional

import numpy as np
from matplotlib.axes import Axes

from . import style
from .program import Prediction, Program
from .results import Results
from .rows import Rows
from .style import Chart, literal
from .text import number, percent

N_DRAWS = 8
Z_95 = NormalDist().inv_cdf(0.975)
FEWEST_POINTS, MOST_POINTS = 300, 6000  # of a curve
TRIAL_POINTS = 24
MOST_EFFECTS = 12
MOST_TRIED = 64  # inputs, whose effects are computed to find the largest
KERNEL_SHARES = (0.2, 0.5, 0.8)


def label_input_axis(axes: Axes, results: Results, column: int) -> None:
    """Call after drawing."""
    axes.set_xlabel(literal(results.inputs[column], style.room(axes)))
    if results.logged[column]:
        axes.set_xscale("log")
        style.label_log_axis(axes.xaxis)


def draw_rows(axes: Axes, rows: Rows, x: np.ndarray, y: np.ndarray, label: str = "_") -> None:
    """A ring sets apart those that are not in the random sample."""
    if not rows.at_random.all():
        axes.plot(x[~rows.at_random], y[~rows.at_random], "o", markersize=4.5, color=style.RED,
                  markerfacecolor="none", markeredgewidth=0.8)
    style.scatter(axes, x, y, label=label)


def is_wavy(x: np.ndarray) -> bool:
    """Whether a curve on these points has so many waves that thick or broken lines would blur."""
    return len(x) > 2 * FEWEST_POINTS


def curve_points(results: Results, column: int = 0) -> np.ndarray:
    """Along an input, and close enough for the finest basis function."""
    low, high = (np.atleast_1d(results.posterior.attrs[name])[column]
                 for name in ("scale_min", "scale_max"))
    periods = results.of_parts("period")  # 0 where there is none
    season = results.posterior.attrs.get("period", 0)  # of a process
    waves = np.max(results.of_parts("size") * np.where(periods > 0, (high - low) / periods, 1),
                   initial=2 * (high - low) / season if season > 0 else 0)
    count = int(np.clip(12 * waves, FEWEST_POINTS, MOST_POINTS))
    return results.along(column, np.linspace(0, 1, count))


def fit_curve(results: Results, program: Program, rows: Optional[Rows]) -> Chart:
    x = curve_points(results)
    fit = program.predict(results.inputs, x[:, None], N_DRAWS)
    figure, (axes,) = style.panels(1, 3.4)
    axes.fill_between(x, fit.lower, fit.upper, color=style.BLUE, alpha=0.14, linewidth=0,
                      label="95% predictive interval")
    if rows:
        draw_rows(axes, rows, rows.x[:, 0], rows.t, "data")
    axes.plot(x, fit.draws, color=style.SKY, linewidth=0.6)[0].set_label("posterior draws")
    axes.plot(x, fit.mean, color=style.BLUE, linewidth=0.6 if is_wavy(x) else 1.7,
              label="predictive mean")
    if results.ensemble is not None:
        axes.plot(results.ensemble["x"].values[:, 0], results.ensemble["truth"].values, "--",
                  color=style.RED, label="true function")
    axes.margins(x=0.01)
    axes.set_ylabel(literal(results.target))
    label_input_axis(axes, results, 0)
    style.legend_above(figure, [axes])
    caption = (f"The fit of {results.label}: its predictive mean, the central 95% interval for a "
               f"new row{' of the median weight' * ('weights_column' in results.attrs)}, and "
               f"{N_DRAWS} functions drawn from its posterior.")
    if rows:
        caption += (f" Dots are {rows.described}. The interval holds {percent(rows.coverage)} of "
                    "the rows.")
    return Chart("fit", "The fit", caption, figure)


def predicted_against_observed(results: Results, rows: Rows) -> Chart:
    figure, (axes,) = style.panels(1, 3.4)
    figure.set_figwidth(3.7)
    ends = [rows.mean.min(), rows.mean.max()]
    axes.plot(ends, ends, color=style.BLUE, linewidth=1, zorder=3)
    draw_rows(axes, rows, rows.t, rows.mean)
    target = literal(results.target, 36)
    axes.set(xlabel=f"observed {target}", ylabel=f"predicted {target}", box_aspect=1)
    caption = (f"The predictive mean of {results.label} against the observed {results.target}, for "
               f"{rows.described}. The RMSE is {number(rows.rmse)}, and the 95% predictive "
               f"interval holds {percent(rows.coverage)} of the rows.")
    if rows.fitted and np.isfinite(results.of_best("cv_mse")):
        caption += (" A fit flatters its own rows: the RMSE on held-out rows is "
                    f"{number(np.sqrt(results.of_best('cv_mse')))}.")
    return Chart("predicted", "Predicted against observed", caption, figure)


def predict_along(results: Results, program: Program, centre: np.ndarray, column: int,
                  values: np.ndarray) -> Prediction:
    points = np.tile(centre, (len(values), 1))
    points[:, column] = values
    return program.predict(results.inputs, points)


def leading_inputs(results: Results, program: Program, rows: Optional[Rows],
                   centre: np.ndarray) -> np.ndarray:
    """Those along which the prediction ranges most widely."""
    tried = np.arange(len(centre))
    if rows and len(tried) > MOST_TRIED:  # those that go most closely with the prediction
        centred = rows.x - rows.x.mean(axis=0)
        closeness = np.abs((rows.mean - rows.mean.mean()) @ centred / centred.std(axis=0))
        tried = np.argsort(-np.nan_to_num(closeness), kind="stable")
    tried = tried[:MOST_TRIED]
    points = np.tile(centre, (len(tried), TRIAL_POINTS, 1))
    for line, column in zip(points, tried):
        line[:, column] = results.along(column, np.linspace(0, 1, TRIAL_POINTS))
    means = program.predict(results.inputs, points.reshape(-1, len(centre))).mean
    return tried[np.argsort(-np.ptp(means.reshape(len(tried), -1), axis=1), kind="stable")]


def effects(results: Results, program: Program, rows: Optional[Rows]) -> Chart:
    # The lower median is a value that occurs, also of an input that is only 0 or 1.
    typical = np.sort(rows.x[rows.at_random], axis=0) if rows else None
    centre = results.point_at(0.5) if typical is None else typical[(len(typical) - 1) // 2]
    shown = leading_inputs(results, program, rows, centre)[:MOST_EFFECTS]
    figure, grid = style.panels(len(shown), 1.7 if len(shown) > 4 else 2.3,
                                3 if len(shown) == 9 else 4, sharey=True)
    fits = []
    for axes, column in zip(grid, shown):
        x = curve_points(results, column)
        fit = predict_along(results, program, centre, column, x)
        fits.append([fit.mean, fit.sd_model])
        axes.fill_between(x, fit.mean - Z_95 * fit.sd_model, fit.mean + Z_95 * fit.sd_model,
                          color=style.BLUE, alpha=0.18, linewidth=0)
        axes.plot(x, fit.mean, color=style.BLUE)
        if typical is not None:
            rug = np.unique(typical[::max(1, len(typical) // 100), column])
            axes.plot(rug, np.full(len(rug), 0.025), "|", color=style.INK, markersize=4, alpha=0.6,
                      markeredgewidth=0.5, transform=axes.get_xaxis_transform())
        label_input_axis(axes, results, column)
    # A band that flares where there are no rows must not flatten the curves.
    means, sds = np.hstack(fits)
    reach = 0.3 * np.ptp(means) + 2 * Z_95 * np.median(sds)
    low, high = grid[0].get_ylim()
    if reach > 0:
        grid[0].set_ylim(max(low, means.min() - reach), min(high, means.max() + reach))
    figure.supylabel(literal(results.target), fontsize="medium")

    caption = (f"The predictive mean of {results.label} along each input, the largest effect "
               f"first, with the others at {'their medians' if rows else 'mid-range'}. Bands are "
               f"±{Z_95:.2f} posterior standard deviations of the function, without the noise.")
    caption += " Ticks mark where the rows lie." * bool(rows)
    caption += " Where inputs interact, the curves depend on where the others are held."
    if len(shown) < len(centre):
        caption += f" {len(shown)} of the {len(centre):,} inputs are shown."
    return Chart("effects", "The effect of each input", caption, figure)


def residuals(results: Results, rows: Rows) -> Chart:
    diagnosis = results.group("diagnosis")
    uneven = diagnosis.attrs.get("spread_input") if diagnosis is not None else None
    columns: list[Optional[int]] = [0] if len(results.inputs) == 1 else [None]
    if len(results.inputs) > 1 and uneven in results.inputs:
        columns.append(results.inputs.index(uneven))
    figure, grid = style.panels(len(columns) + 1, 2.4, sharey=True)
    for axes, column in zip(grid, columns):
        axes.axhspan(-Z_95, Z_95, color=style.BLUE, alpha=0.1, linewidth=0)
        axes.axhline(0, color=style.BLUE, linewidth=0.8)
        draw_rows(axes, rows, rows.mean if column is None else rows.x[:, column], rows.z)
        if column is None:
            axes.set_xlabel(f"predicted {literal(results.target, style.room(axes) - 10)}")
        else:
            label_input_axis(axes, results, column)
    grid[0].set_ylabel("residual / noise sd")
    ordered = np.sort(rows.z[rows.at_random])
    normal = np.array([NormalDist().inv_cdf((i + 0.5) / len(ordered)) for i in range(len(ordered))])
    grid[-1].plot(normal[[0, -1]], normal[[0, -1]], color=style.BLUE, linewidth=0.8)
    style.scatter(grid[-1], normal, ordered)
    grid[-1].set_xlabel("normal quantile")
    caption = (f"Residuals of {results.label}, in units of each row's noise sd, for "
               f"{rows.described}. Under the model they have no pattern, 95% lie in the band, and "
               "once sorted (right) they follow the line.")
    caption += " This fit is exact, so they are only rounding errors." * results.is_exact
    return Chart("residuals", "Residuals", caption, figure)


def kernel(results: Results, program: Program) -> Chart:
    x = curve_points(results)
    table = program.write_table(results.inputs, [x[:, None]])
    figure, (axes,) = style.panels(1, 2.4)
    axes.axhline(0, color=style.GREY, linewidth=0.6)
    for share, colour, line in zip(KERNEL_SHARES, style.COLOURS, ("-", "--", "-.")):
        at = results.point_at(share)
        axes.plot(x, program.kernel(table, at), color=colour,
                  linestyle="-" if is_wavy(x) else line, linewidth=0.5 if is_wavy(x) else None,
                  label=f"prediction at {number(at[0], digits_to_tell(results))}")
        axes.axvline(at[0], color=colour, linewidth=0.6, linestyle=":")
    axes.margins(x=0.01)
    axes.set_ylabel("equivalent kernel")
    label_input_axis(axes, results, 0)
    style.legend_above(figure, [axes])
    return Chart("kernel", "The equivalent kernel",
                 f"The equivalent kernel of {results.label}: how much a row at each value of "
                 f"{results.inputs[0]} counts in the prediction at a dotted line. The predictive "
                 "mean is the sum over the rows of the kernel times the target.", figure)


def digits_to_tell(results: Results) -> int:
    """Significant digits that tell points of the first input's range apart."""
    low, high = results.input_min[0], results.input_max[0]
    return 3 + int(np.clip(np.log10(max(abs(low), abs(high)) / (high - low)), 0, 12))


def fit_charts(results: Results, program: Program, rows: Optional[Rows]) -> list[Chart]:
    if len(results.inputs) == 1:
        charts = [fit_curve(results, program, rows)]
    else:
        charts = [predicted_against_observed(results, rows)] if rows else []
        charts += [] if results.is_constant else [effects(results, program, rows)]
    return charts + ([residuals(results, rows)] if rows else [])


def kernel_chart(results: Results, program: Program) -> Optional[Chart]:
    varies = results.input_max[0] > results.input_min[0] and not results.is_constant
    return kernel(results, program) if len(results.inputs) == 1 and varies else None
