"""Write the few lines of TOML that a user is to paste."""

import json
from collections.abc import Sequence

WIDTH = 100


def table_of(header: str, **keys: str | Sequence[str] | None) -> str:
    """One entry of an array of tables. Keys that are None are left out."""
    return "\n".join([f"[[{header}]]", *(assignment(key, value) for key, value in keys.items() if value is not None)])


def assignment(key: str, value: str | Sequence[str]) -> str:
    line = f"{key} = {value_of(value)}"
    if len(line) <= WIDTH or isinstance(value, str) or len(value) == 1:
        return line
    return "\n".join([f"{key} = [", *(f"  {value_of(name)}," for name in value), "]"])


def value_of(value: str | Sequence[str]) -> str:
    """A list of one is written as that one."""
    text = json.dumps(value if isinstance(value, str) or len(value) > 1 else value[0], ensure_ascii=False)
    return "".join(char if char.isprintable() else _escaped(char) for char in text)


def _escaped(char: str) -> str:
    return f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}"
