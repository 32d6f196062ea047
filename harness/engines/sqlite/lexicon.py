"""How a SQLite dump is split into statements."""

import sqlite3

from harness.engines.script import Lexicon


def _is_complete(text: str) -> bool:
    """A trigger's body holds semicolons outside any quote."""
    if text.startswith("INSERT"):
        return True
    printable = text.encode(errors="replace").decode().replace("\0", " ")
    return sqlite3.complete_statement(f"{printable}\n;")


HEADER = "-- SQLite dump, written by upgrade-harness"
LEXICON = Lexicon(
    quotes={"'": "[^']*'", '"': '[^"]*"', "`": "[^`]*`", r"\[": r"[^\]]*\]"},
    signs="'\"`[-/",
    command=r"\.[a-z]",
    is_complete=_is_complete,
    headers=(HEADER,),
    footer="-- SQLite dump complete",
)
