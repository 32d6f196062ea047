"""How a dump shows its engine."""

from collections.abc import Mapping
from dataclasses import dataclass

REFUSED = -100  # the weight of what an engine does not accept

NAME = r"""(?:\w+|"_"|`_`|\[_\])"""


@dataclass(frozen=True)
class Marks:
    """Regular expressions, which match in any letter case.

    All but `headers` see only code. In it a semicolon comes before each statement, the first too. Each string is
    empty, and each quoted name is an underscore in its quotes.
    """

    headers: tuple[str, ...]  # the first comment of a dump tool
    sure: tuple[str, ...]  # what every other engine refuses
    weights: Mapping[str, int]  # what speaks for this engine or against it, and proves nothing


def statement(start: str) -> str:
    return rf";[\s#]*(?=\w)(?:{start})"


def column_of(types: str) -> str:
    """A column's definition, so that a column which is only named like the type does not count."""
    return rf"(?:[(,]\s*|\badd\s+(?:column\s+)?)(?!(?:select|distinct|not|case)\s){NAME}\s+(?:{types})(?!\w)"


# What two engines accept and the third refuses.
NOT_SQLITE = (
    statement(r"(?:create|drop)\s+(?:database|schema|function|procedure|or\s+replace)\b|set\s|grant\s|truncate\s"),
    statement(r"start\s+transaction\b|drop\s+table\s[^;]{1,200}\bcascade\s*;"),
    r"\bdefault\s+\w+\s*\(",
    r"\badd\s+(?:constraint\s+\S+\s+)?(?:primary|foreign)\s+key\b",
)
NOT_POSTGRES = (
    "`",
    column_of(r"datetime|(?:tiny|medium|long)?blob|(?:tiny|medium)int|(?:medium|long)text|nvarchar"),
    column_of(r"(?:big|small)?int(?:eger)?\s*\(\d+\)|\w+\s+unsigned|double(?!\s+precision)"),
)
NOT_MYSQL = (
    r'\btable\s+(?:if\s+not\s+exists\s+)?"',
    r"\bindex\s+if\s+not\s+exists\b",
    r"\bon\s+conflict\b",
    column_of(r"jsonb|bytea|timestamptz|timestamp\s+with(?:out)?\s+time|text\s+(?:primary\s+key|unique)"),
)
