"""Advice, small tables, other drivers, SQLite, and what cannot be watched."""

from dataclasses import replace

import pytest
from support.lock_cases import ADD, BATCH, FEW_ROWS, KEY, TABLES, block, together
from support.upgraders import once, story, tried, write_suite

from harness.engines.settings import Settings

OLD = f"{TABLES}{FEW_ROWS}CREATE TABLE schema_migrations (version integer);\n"
TIMEOUT = {"postgres": "SET lock_timeout = '2s'", "mysql": "SET lock_wait_timeout = 2"}
BIGINT = {"postgres": "ALTER TABLE item ALTER n TYPE bigint", "mysql": "ALTER TABLE item MODIFY n bigint"}


def of_script(lab, engine, body, keys="", old=OLD):
    write_suite(lab, engine, old, once(body))
    suite = lab.folder / "upgrade-harness.toml"
    suite.write_text(f"locks = true\n{keys}\n{suite.read_text()}")
    return tried(lab)


def watched(lab, engine, statements, **more):
    return of_script(lab, engine, "".join(f"run({statement!r})\n" for statement in statements), **more)


def found(result):
    assert "locks" in result.trials, story(result)
    ours = [each for each in result.findings if each.code.startswith("locks.")]
    return sorted(f"{each.code} {each.table or ''}".strip() for each in ours)


def test_a_missing_timeout_is_advice_once_a_cell(lab, server_engine):
    changes = [ADD, "ALTER TABLE job ADD COLUMN extra integer"]
    result = watched(lab, server_engine, changes, keys="strict = true")
    assert (found(result), result.verdict) == (["locks.no-timeout"], "pass")
    assert found(watched(lab, server_engine, [TIMEOUT[server_engine], *changes])) == []


def test_one_update_of_a_whole_table_is_advice_and_a_batch_is_not(lab, server_engine):
    start = [TIMEOUT[server_engine], ADD]
    result = watched(lab, server_engine, [*start, "UPDATE item SET extra = n WHERE extra IS NULL"])
    assert (found(result), result.verdict) == (["locks.unbatched item"], "pass")
    assert found(watched(lab, server_engine, [*start, "UPDATE item SET extra = n WHERE id BETWEEN 1 AND 1000"])) == []


@pytest.mark.parametrize("condition", ["m IS NULL", "id > 0"])
@pytest.mark.nightly
def test_an_index_does_not_bound_an_update_whose_condition_has_no_end(lab, server_engine, condition):
    statements = [TIMEOUT[server_engine], ADD, f"UPDATE item SET extra = n WHERE {condition}"]
    assert found(watched(lab, server_engine, statements)) == ["locks.unbatched item"]


@pytest.mark.nightly
def test_a_lost_primary_key_is_a_lost_replica_identity(lab, server_engine):
    drop = {"postgres": "ALTER TABLE job DROP CONSTRAINT job_pkey", "mysql": "ALTER TABLE job DROP PRIMARY KEY"}
    assert "locks.replica-identity job" in found(watched(lab, server_engine, [drop[server_engine]]))
    kept = f"{drop[server_engine]}, ADD PRIMARY KEY (id, state)"
    assert "locks.replica-identity job" not in found(watched(lab, server_engine, [kept]))


def test_a_table_stays_locked_while_another_is_rewritten_until_the_transaction_is_split(lab):
    alter_job, timeout = "ALTER TABLE job ADD COLUMN extra integer", TIMEOUT["postgres"]
    result = watched(lab, "postgres", [timeout, *together(alter_job, BIGINT["postgres"])])
    assert found(result) == ["locks.held job", "locks.rewrite item", "locks.several-tables"]
    assert f"ACCESS EXCLUSIVE is still held from: {alter_job}" in story(result)
    bars = [(span.lane, span.first, span.last, span.tone) for span in result.trials["locks"].timeline.spans]
    assert sorted(bars) == [("item", 1, 1, "fail"), ("job", 0, 0, "unknown"), ("job", 1, 1, "fail")]
    mended = watched(lab, "postgres", [timeout, alter_job, "ALTER TABLE item ADD COLUMN extra bigint", BATCH])
    assert (found(mended), mended.verdict) == ([], "pass")


def test_work_on_a_small_table_is_quiet_but_its_lock_still_counts(lab):
    small, timeout = 'small_tables = ["j*"]', TIMEOUT["postgres"]
    assert found(watched(lab, "postgres", [timeout, "CREATE INDEX ON job (state)"], keys=small)) == []
    result = watched(lab, "postgres", [timeout, KEY], keys=small)
    assert found(result) == ["locks.scan item"]
    assert "Also locked meanwhile: job." in story(result)


@pytest.mark.nightly
def test_a_loop_of_batches_under_one_lock_is_a_backfill(lab):
    batches = [f"UPDATE item SET extra = n WHERE id = {number}" for number in (1, 2, 3)]
    assert found(watched(lab, "postgres", [TIMEOUT["postgres"], *together(ADD, *batches)])) == ["locks.backfill item"]
    assert found(watched(lab, "postgres", [TIMEOUT["postgres"], ADD, *batches])) == []


@pytest.mark.nightly
def test_a_copy_of_an_old_table_grows_with_it(lab):
    copy = ["CREATE TABLE copy AS SELECT * FROM item", "ALTER TABLE copy ADD FOREIGN KEY (job_id) REFERENCES job"]
    assert found(watched(lab, "postgres", [TIMEOUT["postgres"], *copy])) == ["locks.scan copy"]


@pytest.mark.nightly
def test_partitions_go_by_their_table_even_a_new_one(lab):
    old = f"""{OLD}
        CREATE TABLE log (day integer) PARTITION BY LIST (day);
        CREATE TABLE log_1 PARTITION OF log FOR VALUES IN (1);
    """
    quiet = [
        TIMEOUT["postgres"],
        "ALTER TABLE log ADD extra integer",
        "CREATE TABLE log_2 AS SELECT 2 AS day, n AS extra FROM item",
        "ALTER TABLE log ATTACH PARTITION log_2 FOR VALUES IN (2)",
    ]
    assert found(watched(lab, "postgres", quiet, old=old)) == []
    loud = [*quiet, "CREATE INDEX ON log_2 (extra)", "ALTER TABLE log DETACH PARTITION log_1"]
    assert found(watched(lab, "postgres", loud, old=old)) == ["locks.index-build log", "locks.several-tables"]


@pytest.mark.nightly
def test_a_long_comment_hides_no_statement(lab, server_engine):
    comment = "-- Why we do this.\n" * 100
    lock = {"postgres": ["BEGIN", "LOCK item"], "mysql": ["LOCK TABLES item WRITE"]}[server_engine]
    unlock = {"postgres": "COMMIT", "mysql": "UNLOCK TABLES"}[server_engine]
    statements = [TIMEOUT[server_engine], ADD, *lock, "UPDATE item SET extra = n", unlock]
    result = watched(lab, server_engine, [comment + statement for statement in statements])
    assert found(result) == ["locks.backfill item"]
    assert "The statement is: UPDATE item SET extra = n" in story(result)


@pytest.mark.nightly
def test_a_comment_that_mysql_runs_is_watched(lab):
    assert found(watched(lab, "mysql", [TIMEOUT["mysql"], f"/*!50100 {BIGINT['mysql']} */"])) == ["locks.rewrite item"]


def test_the_statement_inside_a_block_is_named_without_its_values(lab):
    result = watched(lab, "postgres", together(block("ALTER TABLE item ADD CHECK (name <> 'hunter2')")))
    assert "The statement is: ALTER TABLE item ADD CHECK (name <> ?)" in story(result)
    assert "hunter2" not in repr(result.trials)


EXTENDED = """
import psycopg
connection.execute("SET lock_timeout = '2s'")
connection.execute("CREATE INDEX CONCURRENTLY ON job (state)", prepare=True)
connection.execute("CREATE TABLE note (id integer UNIQUE DEFERRABLE INITIALLY DEFERRED)", binary=True)
for sql in ("INSERT INTO note VALUES (1), (1)", "INSERT INTO note VALUES (2); SELECT 1 / 0; SELECT 1"):
    try:
        connection.execute(sql)
        sys.exit("the error was lost")
    except psycopg.Error:
        assert connection.info.transaction_status.name == "IDLE"
with connection.cursor().copy("COPY note FROM STDIN") as copy:
    copy.write_row([7])
assert run("SELECT * FROM note") == [(7,)]
connection.execute("DO $$ BEGIN END $$")
assert run("SELECT count(*), current_setting('enable_seqscan') FROM pg_event_trigger") == [(0, "on")]
run("BEGIN")
run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
run("COMMIT")
with connection.pipeline():
    connection.execute("ALTER TABLE item ADD COLUMN extra integer")
    changed = connection.execute("UPDATE item SET extra = %s WHERE {column} = %s", [5, 2])
assert changed.rowcount == 1
"""


@pytest.mark.parametrize(("column", "expected"), [("id", []), ("n", ["locks.backfill item"])])
def test_pipelines_parameters_and_errors_work_as_they_do_unwatched(lab, column, expected):
    assert found(of_script(lab, "postgres", EXTENDED.format(column=column))) == expected


FLUSHED_BIND = """
import socket
line = socket.socket(fileno=os.dup(connection.fileno()))
line.setblocking(True)
messages = {b"P": b"\\0VACUUM FULL item" + bytes(3), b"B": bytes(8), b"H": b"", b"E": bytes(5), b"S": b""}
line.sendall(b"".join(kind + (len(body) + 4).to_bytes(4) + body for kind, body in messages.items()))
heard, file = b"", line.makefile("rb")
while not heard.endswith(b"Z"):
    heard += file.read(1)
    file.read(int.from_bytes(file.read(4)) - 4)
assert heard == b"12CZ", heard
"""


@pytest.mark.nightly
def test_a_statement_that_must_run_alone_may_be_bound_and_flushed_first_as_pg8000_does(lab):
    assert found(of_script(lab, "postgres", FLUSHED_BIND)) == ["locks.no-timeout", "locks.rewrite item"]


MANY_STATEMENTS = """
import pymysql
from urllib.parse import urlsplit
at = urlsplit(url)
cursor = pymysql.connect(
    host=at.hostname, port=at.port, user=at.username, password=at.password, database=at.path[1:], ssl_disabled=True,
    client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
).cursor()
cursor.execute("SET lock_wait_timeout = 2; SELECT 7; ALTER TABLE `item` MODIFY n bigint; SELECT 8; -- done")
answers = [cursor.fetchall()]
while cursor.nextset():
    answers.append(cursor.fetchall())
assert [rows for rows in answers if rows] == [((7,),), ((8,),)]
line = cursor.connection._sock
line.sendall(bytes([1, 0, 0, 0, 1]))  # it quits, and waits for the server to hang up, as Node's mysql2 does
assert line.recv(1) == b""
"""


def test_each_statement_of_a_mysql_request_is_watched_and_answered(lab):
    assert found(of_script(lab, "mysql", MANY_STATEMENTS)) == ["locks.rewrite item"]


def test_a_rebuild_inside_a_mysql_procedure_is_not_passed(lab):
    statements = [f"CREATE PROCEDURE change_it() {BIGINT['mysql']}", "CALL change_it()", "DROP PROCEDURE change_it"]
    assert found(watched(lab, "mysql", statements)) == ["locks.unwatched"]


def test_a_subject_that_is_not_tapped_is_not_passed(lab, engine, monkeypatch):
    monkeypatch.setenv("HARNESS_TAP", "off")
    result = watched(lab, engine, [ADD])
    assert (found(result), result.verdict) == (["locks.unwatched"], "fail")


def test_missing_rights_are_named_and_never_a_pass(lab, server_engine, monkeypatch):
    host = lab.shared.host(server_engine)
    locking = host.admin.engine.locking
    watch = locking.watch

    def as_a_plain_user(database, rows):
        return watch(replace(database, address=host.login(database, Settings()).address), rows)

    monkeypatch.setattr(locking, "watch", as_a_plain_user)
    statement = {"postgres": block(ADD, "COMMIT"), "mysql": BIGINT["mysql"]}[server_engine]
    result = watched(lab, server_engine, [statement])
    assert "locks.unwatched" in found(result)
    assert {"postgres": "superuser", "mysql": "PROCESS"}[server_engine] in story(result)


REBUILD = [
    "CREATE TABLE new_job (id integer PRIMARY KEY, state text NOT NULL)",
    "INSERT INTO new_job SELECT * FROM job",
    "DROP TABLE job",
    "ALTER TABLE new_job RENAME TO job",
]


@pytest.mark.parametrize("engine", ["sqlite", pytest.param("libsql", marks=pytest.mark.nightly)])
@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        (together(*REBUILD), ["locks.long-write job"]),
        (["PRAGMA journal_mode = WAL", *REBUILD], ["locks.long-write job"]),
        (["ALTER TABLE item DROP COLUMN seen"], ["locks.long-write item"]),
        (together(ADD, "UPDATE item SET extra = n"), ["locks.long-write item"]),
        ([f"{ADD} DEFAULT 5", "UPDATE item SET extra = 1 WHERE id = 1", "ALTER TABLE job RENAME state TO s"], []),
    ],
)
def test_sqlite_names_the_transactions_that_rebuild_or_rewrite(lab, engine, statements, expected):
    assert found(watched(lab, engine, statements)) == expected
