"""Text and numbers as SQL that gives them back exactly, on one line."""

import math
from fractions import Fraction
from itertools import count

_BREAKS = {"\n": "n", "\r": "r", "\0": "0"}
_SPLICED = {ord(char): f"'||char({ord(char)})||'" for char in _BREAKS}
_MOST_SPLICES = 200  # each deepens the expression, and SQLite stops at 1,000
_STEP = 62  # the greatest power of two that is an integer to SQLite


def text(value: str) -> str:
    if value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    raw = value.encode(errors="surrogateescape")
    if raw.decode(errors="replace") != value:
        return f"CAST(X'{raw.hex()}' AS TEXT)"
    quoted = "'" + value.replace("'", "''") + "'"
    if sum(map(value.count, _BREAKS)) <= _MOST_SPLICES:
        return quoted.translate(_SPLICED)
    escape = next(mark for number in count() if (mark := f"\\{number}:") not in value)
    quoted = quoted.translate({ord(char): escape + letter for char, letter in _BREAKS.items()})
    for char, letter in _BREAKS.items():
        if char in value:
            quoted = f"replace({quoted},'{escape}{letter}',char({ord(char)}))"
    return quoted


def real(value: float) -> str:
    """SQLite does not round decimals correctly, and each version errs in its own way."""
    shortest = repr(value)
    if value.is_integer() and abs(value) < 2**53:
        return shortest
    if 1e-50 < abs(value) < 1e50:
        a, b = Fraction(shortest).as_integer_ratio()
        c, d = value.as_integer_ratio()
        is_clear = abs(a * d - c * b) / (b * d) < 0.49 * math.ulp(math.nextafter(value, 0))
        return shortest if is_clear else f"{value:.18e}"
    fraction, exponent = math.frexp(value)
    steps, rest = divmod(abs(exponent - 53), _STEP)
    factors = [f"CAST({int(fraction * 2**53)} AS REAL)", f"(1<<{rest})"]
    factors += [f"(1<<{_STEP})" for _ in range(steps)]
    operator = "*" if exponent > 53 else "/"
    return f"({operator.join(factors)})"
