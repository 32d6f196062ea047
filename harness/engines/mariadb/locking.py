"""Watch MariaDB's locks. Its own forms of a statement are judged as the form that MySQL has too."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from harness.engines.database import Database
from harness.engines.locking import LockWatch
from harness.engines.mariadb.plans import plan_of
from harness.engines.mysql.inspector import MysqlInspector, MysqlWatch
from harness.engines.mysql.locking import MysqlLocking
from harness.engines.mysql.qualifiers import Lexeme, tokens_of
from harness.engines.mysql.stepping import Answer, MysqlStepper
from harness.engines.session import DatabaseError
from harness.engines.tap import statements
from harness.engines.tap.watcher import Watcher
from harness.engines.tap.wire import End
from harness.schema.tokens import Token

logger = logging.getLogger(__name__)

_CHANGING = ("ALTER", "CREATE", "DROP", "RENAME", "TRUNCATE", "OPTIMIZE", "LOCK")
_COMPOUND = ("IF", "CASE", "FOR", "LOOP", "WHILE", "REPEAT")
_COMMENT_THAT_RUNS = re.compile(r"/\*M!\d*(.*?)\*/", re.S)


class MariadbLocking(MysqlLocking):
    @contextmanager
    def watch(self, database: Database, rows: Mapping[str, int]) -> Iterator[LockWatch]:
        with database.connect() as admin:
            yield _MariadbWatch(admin, rows)


class _MariadbWatch(MysqlWatch):
    storage_query = MysqlWatch.storage_query.replace(".innodb_", ".innodb_sys_")

    def conversation(self, client: End, server: End, watcher: Watcher) -> MysqlStepper:
        return MysqlStepper(client, server, watcher, lambda session: _MariadbInspector(self, session))


class _MariadbInspector(MysqlInspector):
    no_timeout = 86400  # the default: a day
    isolation_query = """
        SELECT variable_value FROM information_schema.session_variables
        WHERE variable_name IN ('tx_isolation', 'transaction_isolation')"""
    plan_of = staticmethod(plan_of)

    def __init__(self, watch: MysqlWatch, session: MysqlStepper) -> None:
        super().__init__(watch, session)
        self._prefix = ""  # the SET STATEMENT ... FOR of the statement at hand
        self._written = ""  # that statement, as the subject wrote it

    def inspect(self, text: str, run: Callable[[], Answer]) -> Answer:
        if not statements.verb(text, "mysql"):
            text = _COMMENT_THAT_RUNS.sub(r"\1", text)
        verb, second, *_ = [*statements.head(text, "mysql"), "", ""]
        if (verb, second) == ("SET", "STATEMENT"):
            return self._inspect_with_settings(text, run)
        if (verb, second) == ("EXECUTE", "IMMEDIATE"):
            return self._inspect_immediate(text, run)
        if (verb, second) == ("BEGIN", "NOT") or verb in _COMPOUND:
            return self._inspect_call(text, run)
        self._written = text
        return super().inspect(_plainly(text) if verb in _CHANGING else text, run)

    def _inspect_with_settings(self, text: str, run: Callable[[], Answer]) -> Answer:
        end = next((token.end for token in tokens_of(text) if token.word == "FOR"), len(text))
        self._prefix = f"{text[:end]} "
        try:
            return self.inspect(text[end:], run)
        finally:
            self._prefix = ""

    def _inspect_immediate(self, text: str, run: Callable[[], Answer]) -> Answer:
        tokens = tokens_of(text)
        end = next((token.start for token in tokens if token.word in ("USING", ";")), len(text))
        try:
            statement = self._session.ask(f"SELECT {text[tokens[1].end : end]}")[0][0]
        except DatabaseError as error:
            logger.debug("A statement cannot be put together, so it will fail too: %s", error)
            return run()
        return self.inspect(statement, run)

    def _try_online(self, text: str, tokens: Sequence[Token], name_end: int | None) -> Answer | None:
        """ALTER ONLINE is the same as LOCK=NONE."""
        written = self._written
        first, second, *rest = (token for token in tokens_of(written) if token.word != ";")
        if first.word != "ALTER":
            written = f"{written[: rest[-1].end]} LOCK=NONE"
        elif second.word != "ONLINE":
            written = f"{written[: first.end]} ONLINE{written[first.end :]}"
        answer = self._session.query(self._prefix + written)
        return None if answer.error else answer

    def _has_timeout(self) -> bool:
        is_set_for_it = re.search(r"\block_wait_timeout\b", self._prefix, re.I)
        return bool(is_set_for_it or _waits(tokens_of(self._written))) or super()._has_timeout()


def _plainly(text: str) -> str:
    tokens = tokens_of(text)
    words = [token.word for token in tokens]
    dropped = _waits(tokens)
    if words[:3] == ["CREATE", "OR", "REPLACE"]:
        dropped += tokens[1:3]
    if words[0] == "ALTER" and "TABLE" in words[:4]:
        table = words.index("TABLE")
        dropped += tokens[1:table]  # ONLINE and IGNORE
        if words[table + 1 : table + 3] == ["IF", "EXISTS"]:
            dropped += tokens[table + 1 : table + 3]
    for token in sorted(dropped, key=lambda token: token.start, reverse=True):
        text = text[: token.start] + text[token.end :]
    return text


def _waits(tokens: Sequence[Lexeme]) -> list[Lexeme]:
    """The tokens of WAIT 2 or of NOWAIT."""
    for position, token in enumerate(tokens):
        clause = list(tokens[position : position + 2])
        if token.word == "WAIT" and clause[-1].word.isdigit():
            return clause
        if token.word == "NOWAIT":
            return [token]
    return []
