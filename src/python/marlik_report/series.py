"""The grid as families, each made of series: models that differ only in size."""

import re
from dataclasses import dataclass

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from .families import SIZE_NAMES
from .results import Results
from .style import literal, plain_tick, room

MOST_FAMILIES = 9
# What follows the size in a label.
OPTIONS = re.compile(r"(?:_w(?P<width>[^_]+))?(?:_p(?P<period>[^_]+))?(?:_i(?P<most>\d+))?"
                     r"(?P<raw>_raw)?(?P<tensor>_tensor)?(?P<columns>_.*)?")


@dataclass
class Family:
    name: str
    series: list[np.ndarray]  # the best first; each holds model numbers by rising size


def families_of(results: Results) -> list[Family]:
    """Those with the best models, the best first."""
    names, numbers, sizes = results["family"], results["series"], results["size"]
    grouped: dict[str, dict[int, list[int]]] = {}
    for model in results.ranking:
        grouped.setdefault(names[model], {}).setdefault(numbers[model], []).append(model)
    return [Family(name, [np.array(sorted(models, key=lambda model: sizes[model]))
                          for models in series.values()])
            for name, series in list(grouped.items())[:MOST_FAMILIES]]


def families_left_out(results: Results) -> str:
    count = len(set(results["family"]))
    return f" The best {MOST_FAMILIES} of {count} families are shown." * (count > MOST_FAMILIES)


def series_name(results: Results, models: np.ndarray) -> str:
    """What sets it apart in its family, read from the labels; "" if it has no options."""
    label, family = results.labels[models[0]], results["family"][models[0]]
    found = OPTIONS.fullmatch(label.removeprefix(f"{family}_{results['size'][models[0]]}"))
    if not found:  # a sum, where * stands for the sizes that vary
        words = zip(*(re.split(r"([_+])", results.labels[model]) for model in models))
        return "".join(same[0] if len(set(same)) == 1 else "*" for same in words)
    most = found["most"] and ("additive" if found["most"] == "1" else f"{found['most']}-way")
    options = [found["width"] and f"width {found['width']}",
               found["period"] and f"period {found['period']}", most,
               found["raw"] and "raw", found["tensor"] and "tensor",
               found["columns"] and re.sub(r"^_(log|of)(\d+)$", r"\1 (\2 inputs)",
                                           found["columns"]).replace("_", " ").strip()]
    return ", ".join(filter(None, options)).replace("(1 inputs)", "(1 input)")


def label_size_axis(axes: Axes, family: Family, sizes: np.ndarray) -> None:
    """Logarithmic if the sizes climb a long ladder."""
    low, high = int(sizes.min()), int(sizes.max())
    if high >= 20 and high >= 8 * low and len(set(sizes)) < (high - low) * 0.7:
        axes.set_xscale("function", functions=(np.arcsinh, np.sinh))
        margin = 0.06 * (np.arcsinh(high) - np.arcsinh(low))
        axes.set_xlim(np.sinh(np.arcsinh(low) - margin), np.sinh(np.arcsinh(high) + margin))
        step = 1 + int(np.log2(high / max(low, 1)) // 7)
        axes.xaxis.set_major_locator(ticker.FixedLocator([0, *2 ** np.arange(0, 31, step)]))
        axes.xaxis.set_major_formatter(plain_tick)
    else:
        margin = max(0.5, 0.05 * (high - low))
        axes.set_xlim(low - margin, high + margin)
        axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, min_n_ticks=1,
                                                        steps=[1, 2, 5, 10]))
    is_sum = "+" in family.name
    axes.set_xlabel("basis functions" if is_sum else SIZE_NAMES.get(family.name, "count"))
    axes.set_title(literal(family.name, room(axes) - 6))
