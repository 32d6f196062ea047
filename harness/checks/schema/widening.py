"""Whether a type or a collation takes all that another took, and treats it alike."""

from dataclasses import replace

from harness.schema import Column, ColumnType

_BYTES_A_CHARACTER = {"ascii": 1, "latin1": 1, "latin2": 1, "cp1250": 1, "cp1251": 1, "utf8": 3, "utf8mb3": 3}
# Every other character set has only characters of Unicode's first plane.
_ALL_OF_UNICODE = ("utf8mb4", "utf16", "utf16le", "utf32", "gb18030")


def is_widened(was: Column, now: Column) -> bool:
    if not now.kind.enforced:
        # Only the affinity does anything, and these two store every value alike.
        return {was.type, now.type} == {"integer", "numeric"} and was.kind.family != "decimal"
    if was.kind == now.kind:  # they differ in something that we do not read, such as ZEROFILL
        return False
    return _holds(now.kind, was.kind)


def is_wider_collation(was: str, now: str) -> bool:
    """Of a wider character set, and as blind to case. Its name starts with that of the character set."""
    old, new = was.partition("_")[0], now.partition("_")[0]
    if old in (new, "binary", "") or was.endswith("_ci") != now.endswith("_ci"):
        return False
    if new in ("utf8", "utf8mb3"):
        return old not in _ALL_OF_UNICODE
    return new == "utf8mb4" or (old == "ascii" and new in _BYTES_A_CHARACTER)


def _holds(new: ColumnType, old: ColumnType) -> bool:
    if old.domain not in (None, new.domain):  # the domain's constraints go with it
        return False
    if replace(new, domain=old.domain) == old:
        return True
    match old.family, new.family:
        case "integer", "integer":
            return _not_above(new.minimum, old.minimum) and _not_below(new.maximum, old.maximum)
        case "integer", "decimal":
            return _holds_digits(new, replace(old, precision=len(str(old.maximum)), scale=0))
        case "integer", "float":
            is_exact = (old.maximum or 0).bit_length() <= (new.precision or 0)
            return is_exact and new.scale is None and _holds_signs(new, old)
        case "decimal", "decimal":
            return new.name == old.name and _holds_digits(new, old)
        case "float", "float":
            return new.scale is None and _not_below(new.precision, old.precision) and _holds_signs(new, old)
        case "text", "text":
            return _holds_text(new, old)
        case ("bytes", "bytes") | ("bit", "bit"):
            return not new.padded and _not_below(new.length, old.length)
        case ("time", "time") | ("timestamp", "timestamp") | ("interval", "interval"):
            return new.name == old.name and _not_below(new.fraction_digits, old.fraction_digits)
        case ("enum", "enum") | ("set", "set"):
            return new.labels[: len(old.labels)] == old.labels
        case "array", "array":
            return new.element is not None and old.element is not None and _holds(new.element, old.element)
    return False


def _holds_digits(new: ColumnType, old: ColumnType) -> bool:
    if new.precision is None:
        return True
    if old.precision is None or not _holds_signs(new, old):
        return False
    new_scale, old_scale = new.scale or 0, old.scale or 0
    return new_scale >= old_scale and new.precision - new_scale >= old.precision - old_scale


def _holds_signs(new: ColumnType, old: ColumnType) -> bool:
    return _not_above(new.minimum, old.minimum)


def _holds_text(new: ColumnType, old: ColumnType) -> bool:
    if (new.name == "citext") != (old.name == "citext") or (new.padded and not old.padded):
        return False
    needed = old.length
    if needed is not None and new.length_in_bytes and not old.length_in_bytes:
        needed *= min(_BYTES_A_CHARACTER.get(new.charset or "", 4), 3 if old.charset in _BYTES_A_CHARACTER else 4)
    return _not_below(new.length, needed)


def _not_below(new: int | None, old: int | None) -> bool:
    """Of upper limits, where None is no limit."""
    return new is None or (old is not None and new >= old)


def _not_above(new: int | None, old: int | None) -> bool:
    return new is None or (old is not None and new <= old)
