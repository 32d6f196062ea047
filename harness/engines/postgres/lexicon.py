"""How a PostgreSQL dump is split into statements."""

from itertools import pairwise

from harness.engines.postgres.statements import words_of
from harness.engines.script import Lexicon


def _is_complete(text: str) -> bool:
    """A rule's actions and a BEGIN ATOMIC body hold semicolons outside any quote."""
    if text[:6].upper() != "CREATE":
        return True
    upper = text.upper()
    if "ATOMIC" not in upper and "RULE" not in upper:
        return True
    words = words_of(text)
    if "RULE" in words[1:4]:
        return words.count("(") <= words.count(")")
    return ("BEGIN", "ATOMIC") not in pairwise(words) or words.count("CASE") < words.count("END")


HEADER = "-- PostgreSQL database dump"
LEXICON = Lexicon(
    quotes={
        r"(?<=(?<![\w$])[eE])'": r"[^'\\]*(?:(?:\\.|'')[^'\\]*)*'(?!')",
        r"(?<!(?<![\w$])[eE])'": "[^']*'",
        '"': '[^"]*"',
        r"(?<![\w$])(\$(?:[^\W\d]\w*)?\$)": r".*?\1",
    },
    signs="'\"$-/\\",
    command=r"\\",
    stray_command=r"\\",
    nested_comments=True,
    is_complete=_is_complete,
    headers=(HEADER,),
    footer="-- PostgreSQL database dump complete",
)
