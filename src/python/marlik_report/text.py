"""Numbers and users' names as text."""

import math
import re

MINUS = "\N{MINUS SIGN}"
NO_VALUE = "\N{EN DASH}"

# Controls, overrides of the writing direction, bytes that were not UTF-8, and what XML forbids.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line that is safe in a terminal and in XML."""
    return UNPRINTABLE.sub("?", re.sub("[\t\r\n]+", " ", text))


def shortened(text: str, length: int) -> str:
    """Cut in the middle, since names tend to differ at their ends."""
    half = (length - 1) // 2
    return text if len(text) <= length else f"{text[:half]}…{text[-half:]}"


def number(value: float, digits: int = 3) -> str:
    """To significant digits, with an exponent only if it is far from 1."""
    if not math.isfinite(value):
        return NO_VALUE if math.isnan(value) else "∞" if value > 0 else MINUS + "∞"
    if value == 0:
        return "0"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if -4 <= int(exponent) < 6:
        return fixed(value, max(0, digits - 1 - int(exponent)))
    return f"{mantissa} × {power_of_ten(int(exponent))}".replace("-", MINUS)


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def fixed(value: float, decimals: int) -> str:
    if not math.isfinite(value):
        return number(value)
    return f"{round(float(value), decimals) + 0.0:.{decimals}f}".replace("-", MINUS)


def percent(share: float) -> str:
    """Never rounded to all or none."""
    if 0.995 <= share < 1:
        return "over 99%"
    return "under 1%" if 0 < share <= 0.005 else f"{round(float(share), 2):.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
