"""Tell what each statement of one MySQL session locked and did.

The server refuses LOCK=NONE exactly where writers would wait, so a change of a table is first tried in that form.
"""

import logging
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

from harness.engines.locking import Blocks, Lock, LockWatch, Watched, Work
from harness.engines.mysql.plans import plan_of, read_whole
from harness.engines.mysql.stepping import Answer, MysqlStepper
from harness.engines.session import DatabaseError, Session
from harness.engines.tap import statements
from harness.engines.tap.watcher import Watcher
from harness.engines.tap.wire import Conversing, End
from harness.schema.tokens import Token, UnreadableError, tokenize

logger = logging.getLogger(__name__)

Storage = dict[str, set[tuple[int, int]]]  # for each table, InnoDB's ids of the table and of each index

_BRIEF = Lock("a brief exclusive metadata lock", Blocks.READERS_AND_WRITERS, is_brief=True)
_SHARED = Lock("LOCK=SHARED", Blocks.WRITERS)
_EXCLUSIVE = Lock("LOCK=EXCLUSIVE", Blocks.READERS_AND_WRITERS)
_READ = Lock("LOCK TABLES READ", Blocks.WRITERS)
_WRITE = Lock("LOCK TABLES WRITE", Blocks.READERS_AND_WRITERS)
_ROWS = Lock("row locks", Blocks.NOBODY)
_SOURCE_ROWS = Lock("shared row locks", Blocks.WRITERS)
_QUERIES = ("SELECT", "INSERT", "REPLACE", "UPDATE", "DELETE", "WITH", "TABLE")
_WATCHED = (*_QUERIES, "ALTER", "CREATE", "DROP", "RENAME", "TRUNCATE", "OPTIMIZE", "CHECK", "CHECKSUM", "CALL")
_OF_THE_SESSION = ("LOCK", "UNLOCK", "BEGIN", "START", "PREPARE", "EXECUTE", ";")
_BEFORE_A_TARGET = (
    *("INSERT", "REPLACE", "CREATE", "TEMPORARY", "TABLE", "TABLES", "IF", "NOT", "EXISTS"),
    *("LOW_PRIORITY", "HIGH_PRIORITY", "IGNORE", "INTO"),
)
_COMMENT_THAT_RUNS = re.compile(r"/\*!\d*(.*?)\*/", re.S)
_SYNTAX_ERROR = 1064


class MysqlWatch(LockWatch, Conversing):
    storage_query = """
        SELECT substring_index(substring_index(t.name, '/', -1), '#', 1), t.table_id, i.index_id
        FROM information_schema.innodb_tables t JOIN information_schema.innodb_indexes i USING (table_id)
        WHERE substring_index(t.name, '/', 1) = database()"""

    def __init__(self, admin: Session, rows: Mapping[str, int]) -> None:
        super().__init__(rows)
        self._admin, self._turn = admin, threading.Lock()
        self._is_case_blind = bool(admin.value("SELECT @@lower_case_table_names"))
        tables = self._values("SELECT table_name FROM information_schema.tables WHERE table_schema = database()")
        self._old_names = {self.fold(name): name for name in tables}
        self.served = dict(self._old_names)  # by its present name, the old table that each is, or took the place of
        self.large = {self.fold(name): name for name in rows}  # likewise, with new ones that were filled from them

    def conversation(self, client: End, server: End, watcher: Watcher) -> MysqlStepper:
        return MysqlStepper(client, server, watcher, lambda session: MysqlInspector(self, session))

    def fold(self, name: str) -> str:
        return name.lower() if self._is_case_blind else name

    def rename(self, old: str, new: str) -> None:
        for names in (self.served, self.large):
            if old in names:
                names[new] = names.pop(old)
        if new in self._old_names:
            self.served[new] = self._old_names[new]

    def has_primary_key(self, table: str) -> bool:
        keys = "information_schema.statistics WHERE table_schema = database() AND index_name = 'PRIMARY'"
        return bool(self._values(f"SELECT 1 FROM {keys} AND table_name = {self._admin.literal(table)}"))

    def storage(self, text: str) -> Storage:
        found: Storage = {}
        try:
            with self._turn:
                rows = self._admin.rows(self.storage_query)
        except DatabaseError as error:
            self.unseen.append((text, f"{error}. Grant PROCESS to the user in the server's URL"))
            return found
        for name, table, index in rows:
            found.setdefault(self.fold(name), set()).add((table, index))
        return found

    def _values(self, sql: str) -> list[str]:
        with self._turn:
            return self._admin.values(sql)


class MysqlInspector:
    no_timeout = 31536000  # the default: a year
    isolation_query = "SELECT @@transaction_isolation"
    plan_of = staticmethod(plan_of)

    def __init__(self, watch: MysqlWatch, session: MysqlStepper) -> None:
        self._watch, self._session = watch, session
        self._held: dict[str, Lock] = {}  # by LOCK TABLES
        self._holding = object()
        self._prepared: dict[str, str] = {}

    def inspect(self, text: str, run: Callable[[], Answer]) -> Answer:
        if not statements.verb(text, "mysql"):
            text = _COMMENT_THAT_RUNS.sub(r"\1", text)
        if statements.verb(text, "mysql") not in (*_WATCHED, *_OF_THE_SESSION):
            return run()
        try:
            tokens = [token for token in tokenize(text, "mysql") if token.word != ";"]
        except UnreadableError:
            self._watch.unseen.append((text, "it cannot be read as SQL"))
            return run()
        words = [token.word for token in tokens if token.word != "("] or [""]
        if words[0] in _OF_THE_SESSION:
            return self._inspect_session(text, tokens, run)
        if words[:2] == ["ALTER", "TABLE"] or (words[0] in ("CREATE", "DROP") and "INDEX" in words[1:3]):
            return self._inspect_change(text, tokens, run)
        if words[0] in _QUERIES or (words[0] == "CREATE" and "TABLE" in words[1:3] and "SELECT" in words):
            return self._inspect_query(text, tokens, run)
        if words[0] == "CALL":
            return self._inspect_call(text, run)
        if words[0] == "TRUNCATE" or (words[0] != "CREATE" and words[1:2] in (["TABLE"], ["TABLES"])):
            return self._inspect_tables(text, tokens, run)
        if words[0] in ("CREATE", "DROP") and "TRIGGER" in words[:8] and "ON" in words:
            table = self._name_at(tokens, [token.word for token in tokens].index("ON") + 1)[0]
            self._note(text, {table: _BRIEF}, {}, has_timeout=self._has_timeout())
        return run()

    def _inspect_session(self, text: str, tokens: Sequence[Token], run: Callable[[], Answer]) -> Answer:
        verb = tokens[0].word
        if verb == "EXECUTE":
            return self.inspect(self._prepared.get(tokens[1].text.lower(), ""), run)
        if verb == "PREPARE" and len(tokens) > 3:
            source = self._session.ask(f"SELECT {text[tokens[2].end :]}")
            self._prepared[tokens[1].text.lower()] = source[0][0]
            return run()
        self._held, self._holding = {}, object()
        if verb == "LOCK":
            has_timeout = self._has_timeout()
            for part in _between_commas(tokens[2:]):
                self._held[self._name_at(part, 0)[0]] = _WRITE if part[-1].word == "WRITE" else _READ
            self._note(text, {}, {}, has_timeout=has_timeout)
        answer = run()
        if answer.error:
            self._held = {}
        return answer

    def _inspect_change(self, text: str, tokens: Sequence[Token], run: Callable[[], Answer]) -> Answer:
        watch, words = self._watch, [token.word for token in tokens]
        is_alter = words[0] == "ALTER"
        table, rest = self._name_at(tokens, words.index("ON") + 1 if not is_alter and "ON" in words else 2)
        has_timeout, asked = self._has_timeout(), _lock_asked_for(words)
        lock, work, answer = _BRIEF, None, None
        if table in watch.large and not asked and not self._held:
            answer = self._try_online(text, tokens, tokens[rest - 1].end if is_alter else None)
        had_key = answer is None and table in watch.large and watch.has_primary_key(table)
        if answer is None and table in watch.large and (asked != "NONE" or self._held):
            before = watch.storage(text)
            answer = run()
            work = _work_done(before.get(table), watch.storage(text), self._new_name(tokens[rest:]) or table)
            if work and asked != "NONE":
                lock = _EXCLUSIVE if asked == "EXCLUSIVE" else _SHARED
        answer = answer or run()
        if answer.error:
            return answer
        new_name = self._new_name(tokens[rest:])
        lost = {watch.large[table]} if had_key and not watch.has_primary_key(new_name or table) else set()
        self._note(text, {table: lock}, {table: work} if work else {}, has_timeout=has_timeout, without_identity=lost)
        if new_name:
            watch.rename(table, new_name)
        return answer

    def _try_online(self, text: str, tokens: Sequence[Token], name_end: int | None) -> Answer | None:
        """The answer, if the server made the change while writers could go on."""
        forms = [f"{text[: tokens[-1].end]} LOCK=NONE"]
        if name_end:  # PARTITION BY takes no comma before it
            forms = [f"{text[:name_end]} LOCK=NONE{comma} {text[name_end:]}" for comma in (",", "")]
        for form in forms:
            answer = self._session.query(form)
            if answer.error != _SYNTAX_ERROR:
                break
        return None if answer.error else answer

    def _inspect_query(self, text: str, tokens: Sequence[Token], run: Callable[[], Answer]) -> Answer:
        watch, verb = self._watch, tokens[0].word
        names = [watch.fold(token.text) for token in tokens if token.kind != "literal"]
        only_reads = statements.only_reads(text, "mysql", set())
        is_plain_insert = verb in ("INSERT", "REPLACE") and all(token.word != "SELECT" for token in tokens)
        if watch.large.keys().isdisjoint(names) or is_plain_insert or (only_reads and not self._held):
            return run()
        try:
            plan = self.plan_of(text, tokens, self._session)
        except DatabaseError as error:
            logger.debug("A statement has no plan, so it will probably fail too: %s", error)
            answer = run()
            if not answer.error:
                watch.unseen.append((text, "the server gives no plan for it"))
            return answer
        scanned, changed = read_whole(plan, tokens, watch.large.keys(), watch.fold)
        work: dict[str, Work] = dict.fromkeys(scanned, "scan")
        locks = dict.fromkeys(changed, _ROWS)
        if scanned:
            work |= dict.fromkeys(changed, "backfill")
        copies_rows = bool(scanned) and verb in ("INSERT", "REPLACE", "CREATE")
        if copies_rows and not self._session.ask(self.isolation_query)[0][0].startswith("READ"):
            locks = dict.fromkeys(scanned, _SOURCE_ROWS)
        answer = run()
        if not answer.error:
            self._note(text, locks, work, rows_changed=dict.fromkeys(changed, answer.affected))
        if not answer.error and copies_rows:
            start = next(at for at, token in enumerate(tokens) if token.word not in _BEFORE_A_TARGET)
            target = self._name_at(tokens, start)[0]
            if target not in watch.served:
                watch.large[target] = target
        return answer

    def _inspect_call(self, text: str, run: Callable[[], Answer]) -> Answer:
        watch = self._watch
        before = watch.storage(text)
        answer = run()
        after = watch.storage(text)
        for table, name in watch.large.items():
            if table in before and table in after and _work_done(before[table], after, table) == "rewrite":
                why = f"it rebuilt {name}, and no one can see whether writers waited. Run the ALTER outside a procedure"
                watch.unseen.append((text, why))
        self._note(text, {}, {})
        return answer

    def _inspect_tables(self, text: str, tokens: Sequence[Token], run: Callable[[], Answer]) -> Answer:
        """Those that take a list of tables: DROP, RENAME, TRUNCATE, OPTIMIZE, CHECK and CHECKSUM."""
        watch, verb = self._watch, tokens[0].word
        parts = list(_between_commas([token for token in tokens[1:] if token.word not in _BEFORE_A_TARGET]))
        tables = [self._name_at(part, 0)[0] for part in parts]
        has_timeout = self._has_timeout()
        answer = run()
        if answer.error:
            return answer
        locks, work = dict.fromkeys(tables, _BRIEF), dict[str, Work]()
        if verb == "OPTIMIZE":
            work = dict.fromkeys(tables, "rewrite")
            locks |= {table: _SHARED for table in tables if not self._can_rebuild_online(table)}
        elif verb in ("CHECK", "CHECKSUM"):
            locks, work = {}, dict.fromkeys(tables, "scan")
        self._note(text, locks, work, has_timeout=has_timeout)
        for table, part in zip(tables, parts, strict=True):
            if verb == "RENAME":
                watch.rename(table, watch.fold(part[-1].text))
            elif verb in ("DROP", "TRUNCATE"):
                watch.large.pop(table, None)
        return answer

    def _can_rebuild_online(self, table: str) -> bool:
        return not self._session.query(f"ALTER TABLE `{table.replace('`', '``')}` FORCE, LOCK=NONE").error

    def _name_at(self, tokens: Sequence[Token], start: int) -> tuple[str, int]:
        """A table's name without its database, and where it ends."""
        if [token.word for token in tokens[start + 1 : start + 2]] == ["."]:
            start += 2
        name = tokens[start].text if start < len(tokens) else ""
        return self._watch.fold(name), min(start + 1, len(tokens))

    def _new_name(self, changes: Sequence[Token]) -> str | None:
        for part in _between_commas(changes):
            if len(part) > 1 and part[0].word == "RENAME" and part[1].word not in ("COLUMN", "INDEX", "KEY"):
                return self._watch.fold(part[-1].text)
        return None

    def _has_timeout(self) -> bool:
        return int(self._session.ask("SELECT @@lock_wait_timeout")[0][0]) < self.no_timeout

    def _note(
        self,
        text: str,
        locks: Mapping[str, Lock],
        work: Mapping[str, Work],
        *,
        has_timeout: bool = True,
        rows_changed: Mapping[str, int] | None = None,
        without_identity: set[str] | None = None,
    ) -> None:
        served, large = self._watch.served, self._watch.large
        watched = Watched(
            text,
            self._holding if self._held else object(),
            {served[table]: lock for table, lock in {**locks, **self._held}.items() if table in served},
            {large[table]: kind for table, kind in work.items() if table in large},
            has_timeout,
            {large[table]: count for table, count in (rows_changed or {}).items()},
            without_identity or set(),
        )
        self._watch.statements.append(watched)


def _between_commas(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    commas = [position for position, token in enumerate(tokens) if token.word == ","]
    for start, end in pairwise([-1, *commas, len(tokens)]):
        if end > start + 1:
            yield tokens[start + 1 : end]


def _lock_asked_for(words: Sequence[str]) -> str | None:
    pairs = pairwise(word for word in words if word != "=")
    return next((mode for word, mode in pairs if word == "LOCK" and mode in ("NONE", "SHARED", "EXCLUSIVE")), None)


def _work_done(before: set[tuple[int, int]] | None, storage: Storage, table: str) -> Work | None:
    after = storage.get(table)
    if not (before and after):  # it is no table of InnoDB's, and the other engines copy
        return "rewrite"
    old_tables, new_tables = ({table_id for table_id, _ in ids} for ids in (before, after))
    if old_tables - new_tables and new_tables - old_tables:
        return "rewrite"
    return "index-build" if any(table_id in old_tables for table_id, _ in after - before) else None
