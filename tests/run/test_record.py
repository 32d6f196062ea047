"""`record` loses nothing, writes the same text for the same content, and never leaves half a store."""

import json
import math
import shutil
import sqlite3
import struct
import subprocess
import threading
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import migrate
from support.awkward import AWKWARD, client_program, contents
from support.lab import FIXTURES, MIGRATE
from support.recording import SERVERS_NIGHTLY, built, manifest_of, record, restored

from harness.engines import get_engine
from harness.engines.mysql.dump import MysqlDumper
from harness.engines.sqlite.dump import SqliteDumper
from harness.errors import HarnessError, InputError

ENGINES = tuple(AWKWARD)
SMALL = "CREATE TABLE t (id integer PRIMARY KEY, v text);\nINSERT INTO t VALUES (1, 'a'), (2, NULL);\n"


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("engine", ENGINES)
def test_an_awkward_database_comes_back_whole_and_records_the_same_again(lab, engine):
    original = built(lab, engine, AWKWARD[engine])
    before = contents(original)
    record(lab, original)
    copy = restored(lab, engine)
    assert contents(copy) == before == contents(original)
    if engine == "mysql":  # what mysqldump does not show
        hidden = "SELECT f * 1e0, hex(s), hex(l), @@collation_database FROM `odd ``name;` ORDER BY id"
        assert lab.run(copy, hidden) == lab.run(original, hidden)
    record(lab, copy, out="again")
    assert files_in(lab.folder / "again") == files_in(lab.folder / "store")
    assert b"\r" not in (lab.folder / "store" / get_engine(engine).dump_name).read_bytes()


@pytest.mark.nightly
@pytest.mark.parametrize("engine", ENGINES)
def test_the_engines_own_client_runs_a_recording(lab, engine):
    original, copy = built(lab, engine, AWKWARD[engine]), lab.database(engine)
    record(lab, original)
    if spec := copy.engine.server_spec:
        environment, (name, *where) = spec.client(copy.url)
        command = [client_program(engine, name), "--no-defaults" if engine == "mysql" else "--no-psqlrc", *where]
    else:
        environment, command = None, [shutil.which("sqlite3") or pytest.skip("needs the sqlite3 shell"), copy.name]
    with (lab.folder / "store" / copy.engine.dump_name).open() as dump:
        subprocess.run(command, env=environment, stdin=dump, check=True)
    assert contents(copy) == contents(original)


def test_sqlite_keeps_its_search_indexes_trigger_order_and_encoding(lab):
    original = built(
        lab, "sqlite", "PRAGMA encoding = 'UTF-16be';\n" + AWKWARD["sqlite"].replace("(CAST(x'ff41' AS TEXT)), ", "")
    )
    record(lab, original)
    copy = restored(lab, "sqlite")
    assert contents(copy) == contents(original)
    assert lab.run(copy, "SELECT line FROM search('needle')") == [("needle",)]
    fire = "INSERT INTO egg VALUES (2, 'a', 1);\nSELECT line FROM log ORDER BY rowid"
    assert lab.run(copy, fire) == lab.run(original, fire)


def test_null_under_not_null_is_recorded_as_libsql_left_it(lab):
    original = lab.database("libsql", SMALL + "ALTER TABLE t ALTER COLUMN v TO v text NOT NULL")
    record(lab, original)
    assert lab.run(restored(lab, "sqlite"), "PRAGMA integrity_check") == [("NULL value in t.v",)]


@pytest.mark.parametrize("engine", ["sqlite", "libsql"])
def test_every_float_and_text_survives_its_sqlite_literal(lab, engine):
    bits = st.binary(min_size=8, max_size=8).map(lambda raw: struct.unpack("d", raw)[0])
    floats = (bits | st.floats() | st.floats(-1e9, 1e9)).filter(lambda value: not math.isnan(value))
    texts = st.tuples(st.text("a'\n\r\0\\0:n", max_size=9), st.sampled_from([1, 300])).map(
        lambda pair: pair[0] * pair[1]
    )
    with lab.database(engine).connect() as session:

        @settings(max_examples=20)
        @given(st.lists(floats | texts, min_size=10, max_size=20))
        def check(values):
            assert repr(list(*session.stream(f"SELECT {', '.join(map(session.literal, values))}"))) == repr(values)

        check()


@pytest.mark.parametrize("engine", SERVERS_NIGHTLY)
def test_a_changed_row_changes_one_line_whatever_order_the_rows_came_in(lab, engine):
    rows = [f"INSERT INTO t VALUES ('k{n}', 'v{n}');\n" for n in range(6)]
    table = "CREATE TABLE t (k varchar(9) PRIMARY KEY, v text);\n"
    record(lab, lab.database(engine, table + "".join(rows)), out="one")
    record(lab, lab.database(engine, table + "".join(rows[::-1]) + "UPDATE t SET v = 'new' WHERE k = 'k2'"), out="two")
    one, two = ((lab.folder / name / get_engine(engine).dump_name).read_text() for name in ("one", "two"))
    assert one.replace("v2", "new") == two


@pytest.mark.parametrize("engine", [*ENGINES, "sqlite wal"])
def test_a_writer_at_work_leaves_the_recording_consistent(lab, engine):
    engine, _, variant = engine.partition(" ")
    tables = "CREATE TABLE a (id SERIAL, n integer);\nCREATE TABLE z (id SERIAL, n integer);\n"
    database = lab.database(engine, "PRAGMA journal_mode = WAL;\n" * (variant == "wal") + tables)
    started, stop = threading.Event(), threading.Event()

    def write():
        with closing(migrate.connect(database.placeholders()["url"])) as connection:
            while not stop.wait(0.002):
                for statement in ("BEGIN", "INSERT INTO a (n) VALUES (1)", "INSERT INTO z (n) VALUES (1)", "COMMIT"):
                    connection.cursor().execute(statement)
                started.set()

    writer = threading.Thread(target=write)
    writer.start()
    try:
        assert started.wait(30)
        record(lab, database)
        assert writer.is_alive()
    finally:
        stop.set()
        writer.join()
    ((first, last),) = lab.run(restored(lab, engine), "SELECT (SELECT count(*) FROM a), (SELECT count(*) FROM z)")
    assert 0 < first == last <= lab.run(database, "SELECT count(*) FROM a")[0][0]


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("'a'", "'A'", "the rows of t differ in v"),
        ("1.0", "1", "the rows of t differ in n"),
        ("CREATE INDEX", "-- CREATE INDEX", "index i is only in the source"),
        ("('t', 9)", "('t', 5)", "the next t.id is 6 in the dump, and 10 in the source"),
        ("user_version = 3", "user_version = 4", "user_version is 4 in the dump, and 3 in the source"),
        ('INSERT INTO "t"', "-- ", "the rows of t differ in id, v, n"),
    ],
)
def test_a_dump_that_loses_something_is_not_written(lab, monkeypatch, old, new, says):
    sql = "PRAGMA user_version = 3;\nCREATE TABLE t (id SERIAL, v, n);\nINSERT INTO t VALUES (1, 'a', 1.0);\nCREATE INDEX i ON t (v);\n"
    text = SqliteDumper.text
    monkeypatch.setattr(SqliteDumper, "text", lambda *given: (piece.replace(old, new) for piece in text(*given)))
    with pytest.raises(HarnessError, match=says):
        record(lab, lab.database("sqlite", sql + "UPDATE sqlite_sequence SET seq = 9"))
    assert not (lab.folder / "store").exists()


def test_a_write_to_a_table_without_snapshots_stops_the_recording(lab, monkeypatch):
    database, text = lab.database("mysql", "CREATE TABLE t (a int) ENGINE = MyISAM"), MysqlDumper.text

    def disturbed(*given):
        yield from text(*given)
        lab.run(database, "INSERT INTO t VALUES (1)")

    monkeypatch.setattr(MysqlDumper, "text", disturbed)
    with pytest.raises(HarnessError, match="no snapshots: stop its writers"):
        record(lab, database)


def test_a_saved_sqlite_file_is_recorded_with_its_wal_and_left_as_it_was(lab):
    with closing(sqlite3.connect(lab.folder / "live", isolation_level=None)) as live:
        live.executescript("PRAGMA journal_mode = WAL;" + SMALL)
        saved = lab.write("saved/old", (lab.folder / "live").read_bytes())
        shutil.copy(lab.folder / "live-wal", lab.folder / "saved/old-wal")
    before = files_in(saved.parent)
    record(lab, saved)
    assert (manifest_of(lab)["dumps"]["sqlite"]["tables"], files_in(saved.parent)) == ({"t": 2}, before)


@pytest.mark.nightly
def test_populate_records_each_engine_and_the_store_runs(lab):
    lab.write("fill.sql", SMALL)
    engines = [word for engine in ENGINES for word in ("--engine", engine)]
    result = lab.cli(
        "record",
        "--populate",
        f"{MIGRATE} {{url}} fill.sql",
        *engines,
        "--out",
        "stores/v1",
        "--release",
        "1.0",
        engines=ENGINES,
    )
    assert result.returncode == 0, result.stderr
    written = manifest_of(lab, "stores/v1")
    assert written["release"] == "1.0"
    assert {
        engine: (entry["source"], entry["tables"]["t"]) for engine, entry in written["dumps"].items()
    } == dict.fromkeys(ENGINES, ("recorded", 2))
    for engine in ENGINES:
        assert lab.run(restored(lab, engine, "stores/v1"), "SELECT * FROM t ORDER BY id") == [(1, "a"), (2, None)]


@pytest.mark.parametrize(
    ("command", "status", "says"),
    [
        (
            "sh -c 'echo broke; exit 4' {url}",
            3,
            "exited with status 4, so nothing was written. Its output ended with:\n  broke",
        ),
        ("true {url}", 2, "left its database empty"),
        ("true", 2, "does not name the database"),
    ],
)
def test_a_populate_command_that_fails_leaves_nothing(lab, command, status, says):
    with pytest.raises(HarnessError, match=says) as error:
        record(lab, "--populate", command, "--engine", "sqlite")
    assert (error.value.exit_status, list(lab.folder.iterdir())) == (status, [])


def test_when_the_second_engine_fails_the_first_is_not_written(lab):
    lab.write("fill.sql", "CREATE TABLE t (no_type)")
    with pytest.raises(HarnessError, match="On postgres"):
        record(
            lab, "--populate", f"{MIGRATE} {{url}} {lab.folder}/fill.sql", "--engine", "sqlite", "--engine", "postgres"
        )
    assert not (lab.folder / "store").exists()


def test_a_folder_gains_an_engine_and_loses_a_dump_only_by_force(lab):
    dump, folder = lab.write("old.sql", SMALL), lab.folder / "store"
    record(lab, dump, "--release", "1")
    lab.write("store/notes.txt", "mine")
    record(lab, dump, "--engine", "postgres")
    before = files_in(folder)
    assert (manifest_of(lab)["release"], list(manifest_of(lab)["dumps"])) == ("1", ["sqlite", "postgres"])
    dump.write_text(SMALL.replace("'a'", "'b'"))
    for flags, says in [([], "Give --force"), (["--force", "--release", "2"], "of the release 1, not 2")]:
        with pytest.raises(InputError, match=says):
            record(lab, dump, *flags)
        assert files_in(folder) == before
    lab.write("store/database.sql.gz", "stale")
    record(lab, dump, "--force")
    assert {name for name, content in files_in(folder).items() if before.get(name) != content} == {
        "database.sql",
        "manifest.json",
    }
    assert [lab.run(restored(lab, e), "SELECT v FROM t WHERE id = 1") for e in ("sqlite", "postgres")] == [
        [("b",)],
        [("a",)],
    ]


def test_a_folder_that_is_no_store_is_left_alone_unless_it_is_empty(lab):
    dump = lab.write("old.sql", SMALL)
    lab.write("store/notes.txt", "mine")
    for out, says in [("store", "is not empty"), ("old.sql", "not a folder"), ("old.sql/below", "not a folder")]:
        with pytest.raises(InputError, match=says):
            record(lab, dump, out=out)
    (lab.folder / "store/notes.txt").unlink()
    record(lab, dump)
    assert set(files_in(lab.folder / "store")) == {"database.sql", "manifest.json"}


def test_only_what_a_release_wrote_is_called_recorded(lab):
    record(lab, lab.write("old.sql", SMALL), out="dump")
    record(lab, FIXTURES / "fixture-18.0-collision", "--engine", "sqlite", out="overlay")
    record(lab, lab.database("sqlite", SMALL), "--as", "reconstructed", "--made", "By us.", out="told")
    sources = [manifest_of(lab, name)["dumps"]["sqlite"]["source"] for name in ("dump", "overlay", "told")]
    assert (sources, manifest_of(lab, "told")["made"]) == (["given", "reconstructed", "reconstructed"], "By us.")


def test_a_mysql_user_that_cannot_see_triggers_is_told_so(lab):
    database, admin = lab.database("mysql", SMALL), lab.shared.host("mysql").admin
    reader = f"reader_{database.name[-8:]}"
    with admin.connect() as session:
        session.execute(f"CREATE USER {reader} IDENTIFIED BY 'a p@ss'")
        try:
            session.execute(f"GRANT SELECT ON {database.name}.* TO {reader}")
            url = database.url.set(username=reader, password="a p@ss").render_as_string(hide_password=False)
            assert "may not see all triggers, events, routines" in record(lab, url).stderr
        finally:
            session.execute(f"DROP USER {reader}")
    assert record(lab, database, out="all").stderr == ""
    assert reader not in json.dumps(manifest_of(lab))


def test_rows_that_a_policy_hides_stop_the_recording(lab):
    database = lab.database("postgres", SMALL + "ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    with pytest.raises(HarnessError, match="row-level security"):
        record(lab, database)


@pytest.mark.nightly
@pytest.mark.parametrize("label", ["postgres@14", "postgres@18", "mysql@8.0"])
def test_a_server_of_another_version_is_recorded_with_programs_of_its_own(lab, label):
    engine = label.partition("@")[0]
    original = built(lab, label, AWKWARD[engine])
    result = lab.cli("record", original.placeholders()["dsn"], "--out", "store", HARNESS_SERVERS="auto")
    assert result.returncode == 0, result.stderr
    assert manifest_of(lab)["dumps"][engine]["engine_version"].startswith(label.partition("@")[2])
