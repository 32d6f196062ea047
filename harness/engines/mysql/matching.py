"""Compare rows on MySQL, where one query can read two databases."""

from harness.engines.abridging import HEAD, LONGEST, MARK
from harness.engines.joining import JoiningMatcher
from harness.engines.matching import is_integer
from harness.schema import Column


class MysqlMatcher(JoiningMatcher):
    def abridged(self, value: str, column: Column) -> str:
        if column.kind.family == "text":  # so that it has one digest in every character set
            value = _in_utf8(value)
        short = f"CONCAT(LEFT({value}, {HEAD}), '{MARK}', SHA2({value}, 256), ' ', LENGTH({value}))"
        return f"IF(LENGTH({value}) > {LONGEST}, {short}, {value})"


def as_bytes(text: str) -> str:
    """Not CAST, for which MariaDB gives NULL when the text is longer than max_allowed_packet."""
    return f"CONVERT({text} USING binary)"


def as_utf8_bytes(text: str) -> str:
    return as_bytes(_in_utf8(text))


def same_value(left: str, right: str, old: Column, new: Column) -> str:
    if old.collation and new.collation:
        if old.kind.charset == new.kind.charset:
            return f"{as_bytes(left)} <=> {as_bytes(right)}"
        return f"{as_utf8_bytes(left)} <=> {as_utf8_bytes(right)}"
    if old.type == new.type or (_is_exact_number(old) and _is_exact_number(new)):
        return f"{left} <=> {right}"
    if is_integer(old) and new.kind.family == "text":  # the sum drops the zeros of ZEROFILL
        return f"{as_utf8_bytes(f'{left} + 0')} <=> {as_utf8_bytes(right)}"
    return f"({left} IS NULL AND {right} IS NULL)"


def _in_utf8(text: str) -> str:
    return f"CONVERT({text} USING utf8mb4)"


def _is_exact_number(column: Column) -> bool:
    return is_integer(column) or column.kind.family == "decimal"
