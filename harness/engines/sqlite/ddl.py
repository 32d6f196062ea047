"""What SQLite keeps only in the text of a CREATE statement."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from harness.schema.names import fold_ascii
from harness.schema.tokens import Token, closing, first_list, outermost, text_of, tokenize

_CONSTRAINT_WORDS = ("CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN")
_WORDS_OF_INTEREST = ("CHECK", "COLLATE", "CONFLICT", "DEFERRABLE", "AUTOINCREMENT")


@dataclass
class TableText:
    """Keyed by folded column names."""

    collations: dict[str, str] = field(default_factory=dict)
    generated: dict[str, str] = field(default_factory=dict)
    checks: list[tuple[str, str]] = field(default_factory=list)  # name and expression
    deferred: list[bool] = field(default_factory=list)  # for each foreign key, as declared
    conflicts: list[str] = field(default_factory=list)
    autoincrement: bool = False


def read_table(sql: str, has_generated: bool) -> TableText:
    found, upper = TableText(), sql.upper()
    if has_generated or any(word in upper for word in _WORDS_OF_INTEREST):
        for item in first_list(tokenize(sql, "sqlite"))[0]:
            _read_item(sql, item, found)
    return found


@lru_cache(maxsize=4096)
def read_index(sql: str) -> tuple[list[str], str | None]:
    """The key's expressions, without order and collation, and the predicate."""
    items, rest = first_list(tokenize(sql, "sqlite"))
    parts = []
    for item in items:
        if len(item) > 1 and item[-1].word in ("ASC", "DESC"):
            item = item[:-1]
        if len(item) > 2 and item[-2].word == "COLLATE":
            item = item[:-2]
        parts.append(text_of(sql, item))
    return parts, text_of(sql, rest[1:]) or None


def after_name(sql: str, kind: str) -> str:
    """What follows `CREATE <kind> <name>`. SQLite stores these words in one spelling."""
    tokens = tokenize(sql, "sqlite")
    position = next(position for position, token in enumerate(tokens) if token.word == kind.upper())
    return text_of(sql, tokens[position + 2 :])


def with_not_null(sql: str, column: str, new_name: str) -> str:
    """The same table under another, quoted, name, with NOT NULL on one column."""
    tokens = tokenize(sql, "sqlite")
    item = next(item for item in first_list(tokens)[0] if _column_of(item) == fold_ascii(column))
    body = next(token for token in tokens if token.word == "(").start
    return f"CREATE TABLE {new_name} {sql[body : item[-1].end]} NOT NULL{sql[item[-1].end :]}"


def without_not_null(sql: str, column: str, new_name: str) -> str:
    """The same table under another, quoted, name, with no NOT NULL on one column."""
    tokens = tokenize(sql, "sqlite")
    item = next(item for item in first_list(tokens)[0] if _column_of(item) == fold_ascii(column))
    body = next(token for token in tokens if token.word == "(").start
    for position in reversed(list(outermost(item))):
        if [token.word for token in item[position : position + 2]] == ["NOT", "NULL"]:
            sql = sql[: item[position].start] + sql[item[position + 1].start :]  # a bare NULL can keep its clauses
    return f"CREATE TABLE {new_name} {sql[body:]}"


def _column_of(item: Sequence[Token]) -> str | None:
    return None if item[0].word in _CONSTRAINT_WORDS else fold_ascii(item[0].text)


def _read_item(sql: str, item: Sequence[Token], found: TableText) -> None:
    column = _column_of(item)
    found.autoincrement |= any(token.word == "AUTOINCREMENT" for token in item[1:])
    constraint = ""
    for position in outermost(item):
        word = item[position].word if position or column is None else ""
        following = item[position + 1 :]
        if word in ("CHECK", "AS") and following and following[0].word == "(":
            inside = text_of(sql, following[1 : closing(following, 0)])
            if word == "AS":
                found.generated[column or ""] = inside
            else:
                named = position > 1 and item[position - 2].word == "CONSTRAINT"
                found.checks.append((item[position - 1].text if named else "", inside))
        elif word == "COLLATE" and column:
            found.collations[column] = following[0].text.lower()
        elif word == "REFERENCES":
            found.deferred.append(False)
        elif word == "DEFERRABLE" and found.deferred and item[position - 1].word != "NOT":
            found.deferred[-1] = [token.word for token in following[:2]] == ["INITIALLY", "DEFERRED"]
        elif word in ("PRIMARY", "UNIQUE", "NULL"):
            constraint = word
        elif word == "CONFLICT" and item[position - 1].word == "ON" and following[0].word != "ABORT":
            names = [column] if column else [fold_ascii(part[0].text) for part in first_list(item)[0]]
            found.conflicts.append(f"{constraint} ({', '.join(names)}) {following[0].word}")
