"""How the figures look: the width of a journal's page, and colours that survive colour blindness.

No text uses matplotlib's mathematics, so all of it stays text in an SVG or PDF file.
"""

import math
from dataclasses import dataclass
from typing import Any, Iterable, Optional

import matplotlib
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from .text import MINUS, power_of_ten, printable, shortened

BLUE, RED, GREEN, ORANGE, PINK, SKY = COLOURS = (  # of Okabe and Ito
    "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9")
INK, GREY, PALE = "#222222", "#777777", "#cccccc"
MARKERS = "os^Dv<"
WIDTH = 7.0  # inches
LETTERS_ACROSS = 90
MAIN_FONT = "DejaVu Sans"  # it comes with matplotlib
MOST_VECTOR_POINTS = 1000

SETTINGS = {
    "font.size": 8.5, "axes.titlesize": 9, "axes.titlelocation": "left", "axes.titleweight": "bold",
    "legend.fontsize": 7.5, "legend.frameon": False, "xtick.labelsize": 7.5, "ytick.labelsize": 7.5,
    "axes.spines.top": False, "axes.spines.right": False, "axes.linewidth": 0.6,
    "xtick.major.width": 0.6, "ytick.major.width": 0.6, "lines.linewidth": 1.3,
    "lines.markersize": 2.8, "axes.formatter.limits": (-4, 6), "savefig.dpi": 300,
    "svg.fonttype": "none", "svg.hashsalt": "marlik",
}


@dataclass
class Chart:
    name: str  # of its file, and its anchor in the page
    title: str
    caption: str
    figure: Figure


def use_style(names: Iterable[str]) -> str:
    """Sets the style, with fonts for the letters of `names`. Returns those that no font has."""
    matplotlib.rcdefaults()
    lacking, families = set(printable("".join(names))), []
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda f: (f.name != MAIN_FONT, f.name))
    for family in dict.fromkeys(font.name for font in fonts if "Last Resort" not in font.name):
        font = font_manager.get_font(
            font_manager.findfont(font_manager.FontProperties(family=[family])))
        found = {letter for letter in lacking if font.get_char_index(ord(letter))}
        if found or family == MAIN_FONT:
            families.append(family)
        lacking -= found
        if not lacking:
            break
    # Journals ask for TrueType in a PDF, but another font need not be one.
    matplotlib.rcParams.update({**SETTINGS, "font.family": [*families, "sans-serif"],
                                "pdf.fonttype": 42 if len(families) == 1 else 3})
    return "".join(sorted(lacking))


def literal(name: str, length: int = 40) -> str:
    """A user's name, which matplotlib must not take for mathematics."""
    return shortened(printable(name), length).replace("$", r"\$")


def panels(count: int, height: float, most_columns: int = 3,
           sharey: bool = False) -> tuple[Figure, list[Axes]]:
    """`count` axes in rows that are `height` inches high."""
    n_rows = math.ceil(count / most_columns)
    n_columns = math.ceil(count / n_rows)
    figure = Figure(figsize=(WIDTH, n_rows * height + 0.3), constrained_layout=True)
    grid = list(figure.subplots(n_rows, n_columns, sharey=sharey, squeeze=False).flat)
    for spare in grid[count:]:
        spare.remove()
    return figure, grid[:count]


def room(axes: Axes) -> int:
    """How many letters fit in a label below it."""
    return LETTERS_ACROSS // axes.get_gridspec().ncols


def legend_above(figure: Figure, axes: Iterable[Axes]) -> None:
    """Every label in `axes`, in a strip that is added to the figure."""
    entries = {label: handle for each in axes
               for handle, label in zip(*each.get_legend_handles_labels())}
    lengths = sorted((len(label) + 7 for label in entries), reverse=True)
    n_columns = int(np.sum(np.cumsum(lengths) <= 1.4 * LETTERS_ACROSS))
    strip = 0.08 + 0.16 * math.ceil(len(entries) / n_columns)
    figure.set_figheight(figure.get_figheight() + strip)
    figure.get_layout_engine().set(rect=(0, 0, 1, 1 - strip / figure.get_figheight()))
    figure.legend(entries.values(), entries.keys(), loc="upper center", ncol=n_columns,
                  borderaxespad=0.2, columnspacing=1.4)


def plain_tick(value: float, _: Optional[int] = None) -> str:
    if value == 0 or 1e-3 <= abs(value) < 1e5:
        return f"{value:g}".replace("-", MINUS)
    mantissa, exponent = f"{abs(value):e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):g}×"
    return (MINUS if value < 0 else "") + factor + power_of_ten(int(exponent))


def label_log_axis(axis: Axis) -> None:
    """Call once its limits are set."""
    low, high = axis.get_view_interval()
    if high / low < 8:
        axis.set_major_locator(ticker.MaxNLocator(4))
    elif high / low < 100:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 3)))
    axis.set_major_formatter(plain_tick)
    axis.set_minor_formatter(ticker.NullFormatter())


def scatter(axes: Axes, x: np.ndarray, y: np.ndarray, faint: bool = False,
            **options: Any) -> None:
    """Rows as dots, which are smaller and fainter the more there are."""
    crowd = float(np.clip(math.log10(len(x) / 50) / 2, 0.7 * faint, 1))
    axes.plot(x, y, "o", color=INK, markersize=3.4 - 1.7 * crowd, alpha=0.8 - 0.45 * crowd,
              markeredgewidth=0, rasterized=len(x) > MOST_VECTOR_POINTS, **options)


def mark_best(axes: Axes, x: float, y: float, **options: Any) -> None:
    axes.plot(x, y, "*", markersize=10, color="white", markeredgecolor=INK, markeredgewidth=0.9,
              zorder=10, clip_on=False, **options)
