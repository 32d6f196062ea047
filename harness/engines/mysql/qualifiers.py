"""Find where a MySQL statement qualifies a name by its database, and put another database there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

# sqlglot takes a versioned comment for a comment. To the server it is code, and mysqldump writes views in them.
_TOKEN = re.compile(
    r"""
    /\*M?!\d* | \*/ | /\*.*?\*/ | (?:\#|--(?!\S))[^\n]*
    | (?P<text>'[^'\\]*(?:\\.[^'\\]*)*' | @+[\w$.]*)
    | (?P<quoted>`(?:[^`]|``)*` | "[^"\\]*(?:(?:\\.|"")[^"\\]*)*")
    | (?P<bare>[\w$]+)
    | (?P<sign>\S)
    """,
    re.S | re.X,
)
_STARTS_TABLES = {"FROM", "JOIN", "UPDATE", "TABLE", "TABLES", "VIEW"}
_ENDS_TABLES = {"SELECT", "WHERE", "SET", "GROUP", "ORDER", "HAVING", "LIMIT", "VALUES", "WINDOW", "INTO", ";"}
_BEFORE_AN_OBJECT = {
    *("INTO", "INSERT", "REPLACE", "TRUNCATE", "REFERENCES", "RENAME", "TO", "CALL", "USING", "STRAIGHT_JOIN"),
    *("TRIGGER", "PROCEDURE", "FUNCTION", "EVENT", "SEQUENCE"),
}
_MODIFIERS = {"IF", "NOT", "EXISTS", "IGNORE", "LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED"}
_FUNCTIONS_WITH_FROM = {"EXTRACT", "TRIM", "SUBSTRING", "SUBSTR", "MID"}
_TAKE_A_SEQUENCE = {"NEXTVAL", "LASTVAL", "SETVAL"}
_BEFORE_ANOTHER_UPDATE = {"KEY", "ON", "FOR", "BEFORE", "AFTER"}


@dataclass(frozen=True, slots=True)
class Lexeme:
    word: str  # a bare word in upper case, or a sign; else empty
    name: str  # what it names, if it can be a name
    start: int
    end: int


@dataclass
class _Parentheses:
    function: str = ""
    lists_tables: bool = False


def tokens_of(text: str) -> list[Lexeme]:
    tokens = []
    for found in _TOKEN.finditer(text):
        written, word, name = found[0], "", ""
        if found.lastgroup is None:
            continue
        if found.lastgroup == "quoted":
            name = written[1:-1].replace(written[0] * 2, written[0])
        elif found.lastgroup == "bare":
            word, name = written.upper(), written
        elif found.lastgroup == "sign":
            word = written
        tokens.append(Lexeme(word, name, found.start(), found.end()))
    return tokens


def qualified_objects(text: str) -> Iterator[tuple[str, str]]:
    """The database and the name of each table, view or routine that is written with both."""
    tokens = tokens_of(text)
    for position in _object_positions(tokens):
        if _qualifies(tokens, position):
            yield tokens[position].name, tokens[position + 2].name


def is_first_object(text: str, database: str) -> bool:
    """Whether what the statement creates or drops is qualified by this database."""
    tokens = tokens_of(text)
    first = next(_object_positions(tokens), None)
    return first is not None and _qualifies(tokens, first) and tokens[first].name == database


def requalified(text: str, database: str, replacement: str) -> str:
    """Strings stay as they are, and so does a table or an alias that has the database's name."""
    if not re.search(rf"""{re.escape(database)}(?<!@{re.escape(database)})[`"]?\s*\.""", text, re.I):
        return text
    tokens = tokens_of(text)
    positions = [position for position, token in enumerate(tokens) if token.name.lower() == database.lower()]
    qualifying = [position for position in positions if _qualifies(tokens, position)]
    if qualifying != positions or database.upper() in ("NEW", "OLD"):  # `name.x` may then be a table's column
        objects = set(_object_positions(tokens))
        qualifying = [
            position for position in qualifying if position in objects or _word_at(tokens, position + 3) in (".", "(")
        ]
    pieces, end = [], 0
    for position in qualifying:
        pieces += [text[end : tokens[position].start], replacement]
        end = tokens[position].end
    return "".join(pieces) + text[end:]


def _word_at(tokens: Sequence[Lexeme], position: int) -> str:
    return tokens[position].word if 0 <= position < len(tokens) else ""


def _qualifies(tokens: Sequence[Lexeme], position: int) -> bool:
    """Whether the token is the first part of a dotted name."""
    if _word_at(tokens, position - 1) == "." or _word_at(tokens, position + 1) != "." or position + 2 >= len(tokens):
        return False
    name, following = tokens[position].name, tokens[position + 2]
    return bool(name and following.name) and not tokens[position].word.isdigit()


def _object_positions(tokens: Sequence[Lexeme]) -> Iterator[int]:
    """Where the name of a table, view or routine starts, as opposed to a column's."""
    nesting, expects_object = [_Parentheses()], False
    creates_table = "TABLE" in (_word_at(tokens, 1), _word_at(tokens, 2))
    for position, token in enumerate(tokens):
        previous, inside = _word_at(tokens, position - 1), nesting[-1]
        is_name = previous == "." or _word_at(tokens, position + 1) == "."
        word = "" if is_name else token.word
        if word == "(":
            expects_object = expects_object and previous in ("FROM", "JOIN", "UPDATE", ",", "(")
            nesting.append(_Parentheses(previous, expects_object))
            expects_object = expects_object or previous in _TAKE_A_SEQUENCE
        elif word == ")":
            nesting, expects_object = nesting[:-1] or nesting, False
        elif word == ",":
            expects_object = inside.lists_tables
        elif word == "FROM" and inside.function in _FUNCTIONS_WITH_FROM:
            expects_object = False
        elif word == "UPDATE" and previous in _BEFORE_ANOTHER_UPDATE:
            inside.lists_tables = expects_object = False
        elif word in _STARTS_TABLES:
            inside.lists_tables = expects_object = True
        elif word in _ENDS_TABLES:
            inside.lists_tables, expects_object = False, word == "INTO"
        elif word == "ON":  # a trigger's or an index's table, unless this is a join
            expects_object = not inside.lists_tables
        elif word == "LIKE":
            expects_object = creates_table and position < 10
        elif word in _BEFORE_AN_OBJECT:
            expects_object = previous != "SELECT"
        elif word not in _MODIFIERS:
            if expects_object:
                yield position
            expects_object = False
