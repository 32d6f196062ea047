"""Create triggers and functions on a server whose binary log is on, where an ordinary user may not."""

import logging

from harness.engines.base import Session
from harness.engines.mysql.qualifiers import Lexeme, tokens_of
from harness.engines.session import DatabaseError

logger = logging.getLogger(__name__)

UNDECLARED, NEEDS_SUPER = "1418", "1419"
_READS = " READS SQL DATA "
_STARTS_A_BODY = {"BEGIN", "RETURN", "IF", "CASE", "LOOP", "WHILE", "REPEAT"}


def with_definer(text: str, definer: str, session: Session) -> str | None:
    """The same trigger or function, in the session's database and with the rights of `definer`.

    Creating one runs none of its body. We write all that says where it goes and as whom it runs.
    """
    tokens = tokens_of(text)
    if len(tokens) < 6 or tokens[0].word != "CREATE" or tokens[1].word not in ("TRIGGER", "FUNCTION"):
        return None
    kind, rest = tokens[1].word, tokens[2:]
    if [token.word for token in rest[:3]] == ["IF", "NOT", "EXISTS"]:
        kind, rest = f"{kind} IF NOT EXISTS", rest[3:]
    name, rest = _own_name(rest, session)
    head = f"CREATE DEFINER = {definer} {kind} {name}"
    words = [token.word for token in rest[:3]]
    if kind.startswith("TRIGGER"):
        if len(rest) < 5 or words[0] not in ("BEFORE", "AFTER") or words[1] not in ("INSERT", "UPDATE", "DELETE"):
            return None
        table, rest = _own_name(rest[3:], session)
        head += f" {words[0]} {words[1]} ON {table}"
    if not name or not rest or rest[0].word not in ("FOR", "("):
        return None
    before = text[: rest[0].start]
    is_in_versioned_comment = before.rfind("/*!") > before.rfind("*/")
    return f"{head} {'/*!50003 ' if is_in_versioned_comment else ''}{text[rest[0].start :]}"


def _own_name(tokens: list[Lexeme], session: Session) -> tuple[str, list[Lexeme]]:
    """The name at the start, and the tokens after it. Nothing, if it is in another database."""
    if len(tokens) > 2 and tokens[1].word == ".":
        if tokens[0].name != session.database.name:
            return "", []
        tokens = tokens[2:]
    if not tokens:
        return "", []
    return f"{session.quote(session.database.name)}.{session.quote(tokens[0].name)}", tokens[1:]


def declared_as_reading(text: str) -> str | None:
    """The binary log refuses a function without such a declaration. The server never checks that it is true."""
    tokens = tokens_of(text)
    words = [token.word for token in tokens]
    if "RETURNS" in words:
        for position in range(words.index("RETURNS"), len(words) - 1):
            if words[position] in _STARTS_A_BODY or words[position + 1] == ":":
                start = tokens[position].start
                if text[:start].endswith(_READS):  # already tried
                    return None
                return text[:start] + _READS + text[start:]
    return None


def allow_keyless_tables(session: Session) -> None:
    """An old store may be older than the server's rules. Only this session is freed of them."""
    rules = "('sql_require_primary_key', 'sql_generate_invisible_primary_key')"
    for name, _ in session.rows(f"SHOW VARIABLES WHERE variable_name IN {rules} AND value = 'ON'"):
        try:
            session.execute(f"SET SESSION {name} = OFF")
        except DatabaseError as error:  # it matters only to a table without a key, whose error names the setting
            logger.debug("Cannot turn off %s: %s", name, error)
