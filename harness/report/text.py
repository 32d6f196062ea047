"""Make text from stores and subjects safe to show."""

import re

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}
# Line separators, the marks that turn text around, and the two characters that XML cannot hold.
_CONTROLS |= {code: f"\\u{code:04x}" for code in (*range(0x2028, 0x202F), *range(0x2066, 0x206A), 0xFFFE, 0xFFFF)}
_STANDS_FOR_ONE = r"(?!(?:\{password\}|\$\{\w+\}|\$[A-Z_]+)(?:[@\s&;'\"]|$))"  # a placeholder or a variable
_PASSWORDS = re.compile(
    r"(:/+[^\s:/@]{0,200}:)"
    + _STANDS_FOR_ONE
    + r"[^\s/]{1,200}(?=@)|((?i:password)=)"
    + _STANDS_FOR_ONE
    + r"[^\s&;'\"{]+"
)


def printable(text: str) -> str:
    """It cannot move the cursor, or fail to encode."""
    return text.translate(_CONTROLS).encode(errors="backslashreplace").decode()


def without_passwords(text: str) -> str:
    """Those in URLs and connection strings."""
    return _PASSWORDS.sub(r"\1\2***", text)
