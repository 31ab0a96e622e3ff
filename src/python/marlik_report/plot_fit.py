"""The figures of the best model: its fit, its residuals and its kernel."""

from statistics import NormalDist
from typing import Optional

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from . import style
from .program import Program
from .results import Results
from .rows import Rows
from .style import Chart, literal
from .text import number, percent

N_DRAWS = 8
Z_95 = NormalDist().inv_cdf(0.975)
FEWEST_POINTS, MOST_POINTS = 300, 6000  # of a curve
MOST_NAMED_LEVELS = 16
KERNEL_SHARES = (0.2, 0.5, 0.8)


def label_input_axis(axes: Axes, results: Results, column: int, upright: bool = False) -> None:
    """Call after drawing. Only a number or a date may be upright."""
    axis, set_scale = (axes.yaxis, axes.set_yscale) if upright else (axes.xaxis, axes.set_xscale)
    axis.set_label_text(literal(results.inputs[column], style.room(axes)))
    values, levels = results.few_values(column), results.columns.levels[column]
    if results.columns.is_date[column]:  # matplotlib also counts days from 1970
        locator = dates.AutoDateLocator(minticks=2, maxticks=max(4, style.room(axes) // 8))
        shows_day = not results.columns.is_clock[column]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=shows_day))
    elif levels:
        names = [literal(level, 14) for level in levels] * (len(levels) <= MOST_NAMED_LEVELS)
        crowded = len(names) * max(map(len, names), default=0) > style.room(axes)
        axes.set_xticks(range(len(names)), names, rotation=90 * crowded)
        axes.set_xlim(-0.6, len(levels) - 0.4)
    elif values is not None:
        axis.set_ticks(values, [style.plain_tick(value) for value in values])
    elif results.log_unit[column]:
        set_scale("symlog", linthresh=results.log_unit[column], linscale=0.5)
        axis.get_major_locator().set_params(numticks=max(3, style.room(axes) // 8))
        axis.set_major_formatter(style.plain_tick)
    elif results.logged[column]:
        set_scale("log")
        style.label_log_axis(axis)


def draw_rows(axes: Axes, rows: Rows, x: np.ndarray, y: np.ndarray, label: str = "_",
              faint: bool = False) -> None:
    """A ring sets apart those that are not in the random sample."""
    if not rows.at_random.all():
        axes.plot(x[~rows.at_random], y[~rows.at_random], "o", markersize=4.5, color=style.RED,
                  markerfacecolor="none", markeredgewidth=0.8)
    style.scatter(axes, x, y, faint, label=label)


def draw_points(axes: Axes, x: np.ndarray, y: np.ndarray, lower: np.ndarray, upper: np.ndarray,
                label: str = "_") -> None:
    axes.vlines(x, lower, upper, color=style.BLUE, linewidth=1.6, zorder=4)
    axes.plot(x, y, "o", color=style.BLUE, markersize=5 if len(x) < 30 else 2.5, zorder=4,
              label=label)


def spread_out(results: Results, column: int, x: np.ndarray) -> np.ndarray:
    """Rows of an input with few values go to either side of their point."""
    values = results.few_values(column)
    if values is None or len(values) == 1:
        return x
    random = np.random.default_rng(1)
    sides = random.choice([-1, 1], len(x)) * random.uniform(0.08, 0.25, len(x))
    return x + sides * np.min(np.diff(values))


def is_wavy(x: np.ndarray) -> bool:
    """Whether a curve on these points has so many waves that thick or broken lines would blur."""
    return len(x) > 2 * FEWEST_POINTS


def curve_points(results: Results, column: int = 0) -> np.ndarray:
    """Along an input, and close enough for the finest basis function."""
    values = results.few_values(column)
    if values is not None:
        return values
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
    if rows and "sigma_column" in results.attrs:
        axes.vlines(rows.x[:, 0], rows.t - rows.weights ** -0.5, rows.t + rows.weights ** -0.5,
                    color=style.GREY, linewidth=0.6, label="stated errors")
    if rows:
        draw_rows(axes, rows, spread_out(results, 0, rows.x[:, 0]), rows.t, "data")
    if results.is_discrete(0):
        draw_points(axes, x, fit.mean, fit.lower, fit.upper, "predictive mean and 95% interval")
    else:
        axes.fill_between(x, fit.lower, fit.upper, color=style.BLUE, alpha=0.14, linewidth=0,
                          label="95% predictive interval")
        axes.plot(x, fit.draws, color=style.SKY, linewidth=0.6)[0].set_label("posterior draws")
        axes.plot(x, fit.mean, color=style.BLUE, linewidth=0.6 if is_wavy(x) else 1.7,
                  label="predictive mean")
    if results.ensemble is not None:
        axes.plot(results.ensemble["x"].values[:, 0], results.ensemble["truth"].values, "--",
                  color=style.RED, label="true function")
    axes.margins(x=0.1 if results.is_discrete(0) else 0.01)
    axes.set_ylabel(literal(results.target))
    label_input_axis(axes, results, 0)
    style.legend_above(figure, [axes])
    weighted = "weights_column" in results.attrs or "sigma_column" in results.attrs
    caption = (f"The fit of {results.label}: its predictive mean, and the central 95% interval for "
               f"a new row{' of the median weight' * weighted}.")
    caption += f" {N_DRAWS} functions are drawn from its posterior." * (not results.is_discrete(0))
    if rows:
        caption += (f" Dots are {rows.described}. The interval holds {percent(rows.coverage)} of "
                    "the rows.")
    return Chart("fit", "The fit", caption, figure)


def predicted_against_observed(results: Results, rows: Rows) -> Chart:
    observed = results.modelled(rows.t)
    held_out = rows.fitted and bool(np.isfinite(rows.held_out_coverage))
    predicted = observed - rows.residual / (rows.slack if held_out else 1)
    figure, (axes,) = style.panels(1, 3.4)
    figure.set_figwidth(3.7)
    ends = [predicted.min(), predicted.max()]
    axes.plot(ends, ends, color=style.BLUE, linewidth=1, zorder=3)
    draw_rows(axes, rows, observed, predicted)
    target = literal(results.modelled_target, 28)
    axes.set(xlabel=f"observed {target}", box_aspect=1,
             ylabel=f"{target} from the other rows" if held_out else f"predicted {target}")
    if held_out:
        caption = (f"What {results.label} predicts for each of {rows.described} when that row is "
                   "left out and the prior is held. The 95% interval of such a prediction holds "
                   f"{percent(rows.held_out_coverage)} of the rows.")
    else:
        caption = (f"What {results.label} predicts for {rows.described}. The RMSE is "
                   f"{number(rows.rmse)}, and the 95% predictive interval holds "
                   f"{percent(rows.coverage)} of the rows.")
        caption += " A fit flatters its own rows." * rows.fitted
    if rows.fitted and "cv_mse" in results and np.isfinite(results.of_best("cv_mse")):
        caption += f" The cross-validated RMSE is {number(np.sqrt(results.of_best('cv_mse')))}."
    return Chart("predicted", "Predicted against observed", caption, figure)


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
        draw_rows(axes, rows, rows.mean if column is None
                  else spread_out(results, column, rows.x[:, column]), rows.z)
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
    if len(results.inputs) == 1 and rows.fitted and np.isfinite(rows.held_out_coverage):
        caption += (" When each row is predicted from the others, the 95% interval holds "
                    f"{percent(rows.held_out_coverage)} of them.")
    caption += " This fit is exact, so they are only rounding errors." * results.is_exact
    return Chart("residuals", "Residuals", caption, figure)


def kernel(results: Results, program: Program) -> Chart:
    x = curve_points(results)
    table = program.write_table(results.inputs, [x[:, None]])
    figure, (axes,) = style.panels(1, 2.4)
    axes.axhline(0, color=style.GREY, linewidth=0.6)
    for share, colour, line in zip(KERNEL_SHARES, style.COLOURS, ("-", "--", "-.")):
        at = results.point_at(share)
        shown = slice(11, 16) if results.columns.is_clock[0] else slice(10)  # the time, or the day
        place = (results.columns.texts(0, at)[0][shown] if results.columns.is_date[0]
                 else number(at[0], digits_to_tell(results)))
        axes.plot(x, program.kernel(table, at), color=colour,
                  linestyle="-" if is_wavy(x) else line, linewidth=0.5 if is_wavy(x) else None,
                  label=f"prediction at {place}")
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


def kernel_chart(results: Results, program: Program) -> Optional[Chart]:
    varies = results.input_max[0] > results.input_min[0] and not results.is_constant
    is_curve = len(results.inputs) == 1 and varies and not results.is_discrete(0)
    return kernel(results, program) if is_curve else None
