"""Take out of a CREATE TABLE the tablespaces that another database cannot use."""

from collections.abc import Iterator, Sequence

from harness.engines.mysql.qualifiers import Lexeme, tokens_of


def without_tablespaces(definition: str) -> str:
    """Those that someone created, and the system's on a partitioned table: the server shows that, then refuses it."""
    upper = definition.upper()
    if "PARTITION" not in upper:
        upper = upper.replace("TABLESPACE `INNODB_SYSTEM`", "")
    if "TABLESPACE" not in upper:
        return definition
    options = [token for token in _options(tokens_of(definition)) if token.word != "="]
    usable = {"innodb_file_per_table", "innodb_temporary"}
    if not any(token.word == "PARTITION" for token in options):
        usable.add("innodb_system")
    for position in reversed(range(1, len(options) - 1)):
        before, keyword, name = options[position - 1 : position + 2]
        if keyword.word == "TABLESPACE" and before.word != "(" and name.name and name.name not in usable:
            definition = definition[: keyword.start] + definition[name.end :]
    return definition


def _options(tokens: Sequence[Lexeme]) -> Iterator[Lexeme]:
    """From the parenthesis that ends the columns, up to any query."""
    depth, has_started = 0, False
    for token in tokens:
        if token.word == "SELECT":
            return
        depth += {"(": 1, ")": -1}.get(token.word, 0)
        if token.word == ")" and depth == 0:
            has_started = True
        if has_started:
            yield token
