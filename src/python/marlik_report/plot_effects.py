"""The figures of what each input does."""

from dataclasses import dataclass
from typing import Optional

import numpy as np
from matplotlib.axes import Axes

from . import style
from .plot_fit import Z_95, curve_points, draw_points, draw_rows, label_input_axis, spread_out
from .program import Program
from .results import Results
from .rows import Rows
from .style import Chart, literal
from .text import fixed, percent

MOST_EFFECTS = 12
MOST_TRIED = 64  # inputs, whose slices are computed to find the largest
TRIAL_POINTS = 24
N_SLICES = 14
INTERACTS = 0.05  # of the variance, in an input's total share beyond its main one


@dataclass
class Curve:
    column: int
    x: np.ndarray
    y: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    main: float = np.nan
    total: float = np.nan


def stored_curves(results: Results) -> list[Curve]:
    effects = results.effects
    if effects is None or "curve" not in effects:
        return []
    points = np.array([effects[name].values
                       for name in ("curve_x", "curve", "curve_lower", "curve_upper")])
    curves = []
    for column, main, total in zip(*(effects[name].values for name in ("column", "main", "total"))):
        x, y, lower, upper = points[:, effects["curve_column"].values == column]
        curves.append(Curve(column, x, y, lower, upper, main, total))
    return [curve for curve in curves if len(curve.x)]  # rare levels may have been withheld


def slices(results: Results, program: Program, bases: np.ndarray, columns: np.ndarray,
           values: np.ndarray) -> np.ndarray:
    """[median, sd][slice][point] on the modelled scale. Each slice moves one input of its base."""
    points = np.repeat(bases[:, None], values.shape[1], axis=1)
    points[np.arange(len(bases)), :, columns] = values
    fit = program.predict(results.inputs, points.reshape(-1, bases.shape[1]))
    centre = results.modelled(fit.median)
    sd = results.modelled(fit.median + fit.sd_model) - centre
    return np.array([centre, sd]).reshape(2, *values.shape)


def sliced_curves(results: Results, program: Program, rows: Optional[Rows]) -> list[Curve]:
    """For a file without effects: through a typical row, the widest in range first."""
    # The lower median is a value that occurs, also of an input that is only 0 or 1.
    centre = np.sort(rows.x, axis=0)[(len(rows.x) - 1) // 2] if rows else results.point_at(0.5)
    tried = np.arange(len(centre))
    if rows:  # those that go most closely with the prediction
        centred = rows.x - rows.x.mean(axis=0)
        closeness = np.abs((rows.mean - rows.mean.mean()) @ centred / centred.std(axis=0))
        tried = np.argsort(-np.nan_to_num(closeness), kind="stable")
    tried = tried[:MOST_TRIED]
    trial = np.array([results.along(column, np.linspace(0, 1, TRIAL_POINTS)) for column in tried])
    means, _ = slices(results, program, np.tile(centre, (len(tried), 1)), tried, trial)
    curves = []
    for column in tried[np.argsort(-np.ptp(means, axis=1), kind="stable")][:MOST_EFFECTS]:
        x = curve_points(results, column)
        (y,), (sd,) = slices(results, program, centre[None], column, x[None])
        curves.append(Curve(column, x, y, y - Z_95 * sd, y + Z_95 * sd))
    return curves


def draw_slices(axes: Axes, results: Results, program: Program, rows: Rows, curve: Curve) -> None:
    """Each is shifted to the curve's own mean."""
    bases = rows.x[:N_SLICES]
    means, _ = slices(results, program, bases, np.full(len(bases), curve.column),
                      np.tile(curve.x, (len(bases), 1)))
    axes.plot(curve.x, (means - means.mean(axis=1, keepdims=True)).T + curve.y.mean(),
              color=style.ORANGE, linewidth=0.6)


def draw_curve(axes: Axes, results: Results, curve: Curve) -> None:
    if results.is_discrete(curve.column):
        draw_points(axes, curve.x, curve.y, curve.lower, curve.upper)
    else:
        axes.fill_between(curve.x, curve.lower, curve.upper, color=style.BLUE, alpha=0.25,
                          linewidth=0, zorder=3)
        axes.plot(curve.x, curve.y, color=style.BLUE, zorder=4)
    if np.isfinite(curve.total):
        alone = f", {percent(curve.main)} alone" * bool(curve.total - curve.main > INTERACTS)
        axes.set_title(percent(curve.total) + alone, fontweight="normal")


def limit_bands(axes: Axes, curves: list[Curve], partial: list[np.ndarray]) -> None:
    """A band that flares where there are no rows must not flatten the curves."""
    drawn = np.concatenate([curve.y for curve in curves] + partial)
    widths = np.concatenate([curve.upper - curve.lower for curve in curves])
    reach, (low, high) = 0.3 * np.ptp(drawn) + np.median(widths), axes.get_ylim()
    if reach > 0:
        axes.set_ylim(max(low, drawn.min() - reach), min(high, drawn.max() + reach))


def caption_of(results: Results, rows: Optional[Rows], shown: list[Curve], sliced: bool) -> str:
    if results.effects is None:
        caption = (f"The fit of {results.label} along each input, with the others at "
                   f"{'their medians' if rows else 'mid-range'}.")
    else:
        caption = (f"How {results.modelled_target} changes along each input in {results.label}: "
                   "the accumulated local effect, or each level against the first.")
    caption += " The largest comes first. Bands and bars hold 95%, without the noise."
    if rows:
        caption += f" Dots add the residuals of {rows.described}."
    caption += " Titles give the total share of the variance." * bool(np.isfinite(shown[0].total))
    caption += (" Where an input acts through others, orange lines show its effect at single rows."
                * sliced)
    if len(shown) < len(results.inputs):
        caption += f" {len(shown)} of the {len(results.inputs):,} inputs are shown."
    return caption


def effects(results: Results, program: Program, rows: Optional[Rows]) -> Optional[Chart]:
    if results.is_constant or (results.effects is None and not program.predicts):
        return None
    shown = (sliced_curves(results, program, rows) if results.effects is None
             else stored_curves(results)[:MOST_EFFECTS])
    if not shown:
        return None
    figure, grid = style.panels(len(shown), 1.8 if len(shown) > 4 else 2.4,
                                3 if len(shown) == 9 else 4, sharey=True)
    partial, sliced = [], False
    for axes, curve in zip(grid, shown):
        draw_curve(axes, results, curve)
        if rows:
            x = rows.x[:, curve.column]
            partial.append(np.interp(x, curve.x, curve.y) + rows.residual)
            draw_rows(axes, rows, spread_out(results, curve.column, x), partial[-1], faint=True)
        if rows and curve.total - curve.main > INTERACTS:
            draw_slices(axes, results, program, rows, curve)
            sliced = True
        label_input_axis(axes, results, curve.column)
    if not sliced:
        limit_bands(grid[0], shown, [each[np.isfinite(each)] for each in partial])
    change = "change in " * (results.effects is not None)
    figure.supylabel(change + literal(results.modelled_target, 24), fontsize="medium")
    return Chart("effects", "The effect of each input", caption_of(results, rows, shown, sliced),
                 figure)


def shares(results: Results) -> Optional[Chart]:
    if results.effects is None or len(results.inputs) == 1 or results.is_constant:
        return None
    table = results.effects.isel(input=slice(MOST_EFFECTS))
    places, has_shares = np.arange(table.sizes["input"]), bool(np.isfinite(table["total"][0]))
    figure, grid = style.panels(1 + has_shares, 0.55 + 0.24 * len(places), sharey=True)
    kinds = (("total", "with interactions", -0.2, style.BLUE), ("main", "alone", 0.2, style.SKY))
    for name, label, offset, colour in kinds * has_shares:
        share, lower, upper = (100 * table[name + end].values for end in ("", "_lower", "_upper"))
        grid[0].barh(places + offset, share, 0.4, color=colour, label=label,
                     xerr=[share - lower, upper - share], error_kw={"linewidth": 0.8})
        grid[0].set_xlabel("share of the variance (%)")
    nats = table["evidence"].values
    bars = grid[-1].barh(places, np.maximum(nats, 0), 0.6, color=style.GREY)
    grid[-1].bar_label(bars, [fixed(each, int(each < 100)) for each in nats], padding=3,
                       fontsize="small")
    grid[-1].margins(x=0.15)
    grid[-1].set_xlabel("evidence lost without it (nats)")
    grid[0].set_yticks(places, [literal(str(name), 28) for name in table["input"].values])
    grid[0].invert_yaxis()
    caption = (f"The evidence that {results.label} loses when it is fitted again without each "
               "input; over 3 nats is clear. Inputs that stand in for each other lose little.")
    if has_shares:
        style.legend_above(figure, grid[:1])
        caption = (f"Left: each input's Sobol share of the variance of the fitted "
                   f"{results.modelled_target}, with its 95% interval. Right: t{caption[1:]}")
    return Chart("shares", "Which inputs matter", caption, figure)
