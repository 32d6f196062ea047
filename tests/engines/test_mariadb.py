"""MariaDB's dumps, recordings, generated rows and servers."""

import re
import subprocess
from pathlib import Path

import pytest
from support.awkward import MYSQL
from support.docker import StandInDaemon
from support.recording import built, record, restored

from harness import api
from harness.engines import get_engine
from harness.engines.host import Charset
from harness.engines.settings import Settings
from harness.errors import InputError, UnavailableError
from harness.servers import local
from harness.servers.needs import Needs
from harness.servers.options import ServerOptions
from harness.servers.providers import provide
from harness.stores.store import find_stores, load_store

PLAIN = "CREATE TABLE a (id int PRIMARY KEY, v varchar(9));\nINSERT INTO a VALUES (1, 'x');\n"
OWN = """
CREATE SEQUENCE ids INCREMENT BY 5;
CREATE TABLE host (id int PRIMARY KEY DEFAULT nextval(ids), token uuid NOT NULL UNIQUE, v6 inet6 NOT NULL, v4 inet4 NOT NULL,
  doc json NOT NULL, note text DEFAULT 'it''s', packed text COMPRESSED, twice int AS (id * 2) PERSISTENT, UNIQUE (note, v6));
INSERT INTO host (token, v6, v4, doc) VALUES ('123e4567-e89b-12d3-a456-426655440000', '::1', '192.0.2.1', '{"k": "hunter2"}');
CREATE TABLE price (id int PRIMARY KEY, label varchar(20)) WITH SYSTEM VERSIONING;
INSERT INTO price VALUES (1, 'hunter2');
UPDATE price SET label = 'new';
CREATE TABLE stay (room int, arrives date, leaves date, PERIOD FOR nights (arrives, leaves), UNIQUE (room, nights WITHOUT OVERLAPS));
CREATE TABLE log (line text) ENGINE = Aria;
CREATE VIEW z AS SELECT id FROM host;
CREATE VIEW a AS SELECT id FROM z;
"""


def client(database, program, *flags, **options):
    spec = database.engine.server_spec
    environment, (_, *where) = spec.client(database.url)
    command = [local.find(spec, "", None).parent / "bin" / program, "--no-defaults", *flags, *where]
    return subprocess.check_output(command, env=environment | {"PATH": "/usr/bin:/bin"}, **options)


def native_dump(database, *flags):
    return client(database, "mariadb-dump", "--dump-history", "--routines", "--events", "--hex-blob", *flags)


def contents(database):
    text = native_dump(database, "--skip-extended-insert", "--skip-comments")
    return sorted(re.sub(rb"DEFINER=\S+|harness_\w+|CHARACTER SET \w+ (?=COLLATE)", b"", text).splitlines())


def load(lab, text, engine):
    return lab.shared.restore(load_store(lab.write("old.sql", text), [engine]), engine, superuser=False)


def test_a_native_dump_and_its_clone_hold_all_that_the_database_did(lab):
    original = built(lab, "mariadb", OWN)
    before = contents(original)
    copy = load(lab, native_dump(original), "mariadb")
    clone = lab.shared.host("mariadb").clone(copy)
    assert contents(clone) == contents(copy) == before
    lab.run(clone, "INSERT INTO host (token, v6, v4, doc) VALUES (uuid(), '::2', '192.0.2.2', '1')")
    assert contents(copy) == contents(original) == before


def test_a_native_dump_of_nothing_special_is_still_for_mysql_and_runs_on_both(lab):
    lab.suite("mariadb", "", "ALTER TABLE a ADD n int;")
    lab.write("old.sql", native_dump(built(lab, "mariadb", PLAIN)))
    suite = lab.folder / "upgrade-harness.toml"
    suite.write_text(suite.read_text().replace('engines = ["mariadb"]\n', ""))
    assert [cell.engine for cell in lab.open_run().cells] == ["mysql"]
    assert [run.result.verdict for run in lab.cells(engines=["mysql", "mariadb"])] == ["pass", "pass"]


@pytest.mark.parametrize(
    ("sql", "says"),
    [
        ("CREATE TABLE a (id int PRIMARY KEY, v text DEFAULT '') ENGINE=InnoDB;", ""),
        ("CREATE TABLE a (v varchar(9)) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_uca1400_ai_ci;", "MariaDB 11"),
        ("CREATE SEQUENCE s ENGINE=InnoDB;\nCREATE TABLE a (id int DEFAULT NEXT VALUE FOR s);", ""),
        ("CREATE TABLE a (id int) WITH SYSTEM VERSIONING;", ""),
        ("CREATE TABLE `a` (`id` uuid) ENGINE=InnoDB;", ""),
    ],
)  # fmt: skip
def test_what_only_mariadb_takes_loads_there_and_mysql_says_so(lab, sql, says):
    assert "a" in lab.catalog(load(lab, sql, "mariadb")).tables
    with pytest.raises(InputError, match=f"line 1: mysql refused.*Give --engine mariadb.*{says}"):
        load(lab, sql, "mysql")


def test_a_mistake_is_not_taken_for_mariadbs(lab):
    with pytest.raises(InputError) as refused:
        load(lab, "CREATE TABLE a (id int COMMENT 'WITH SYSTEM VERSIONING', id int) ENGINE=InnoDB;", "mysql")
    assert "MariaDB" not in str(refused.value)


@pytest.mark.parametrize(
    ("collation", "says"), [("0900_ai_ci", "That collation is MySQL's"), ("uca1400_unheard_of", "too old.*MariaDB 11")]
)
def test_an_unknown_collation_says_where_it_is_from(lab, collation, says):
    with pytest.raises(InputError, match=f"mariadb refused.*{says}"):
        load(lab, f"CREATE TABLE a (v text) ENGINE=InnoDB COLLATE=utf8mb4_{collation};", "mariadb")


def test_its_own_comments_are_run_under_the_usual_rules(lab):
    copy = load(lab, f"/*M!100100 CREATE DATABASE shop */;\n{PLAIN}/*M!100100 DELETE FROM a */;\n", "mariadb")
    assert lab.run(copy, "SELECT count(*) FROM a") == [(0,)]
    with pytest.raises(InputError, match="its own database alone"):
        load(lab, f"{PLAIN}/*M!100100 SELECT * FROM mysql.user */;\n", "mariadb")


def test_a_folder_gives_its_own_dump_or_else_mysqls(lab):
    for name in ("1/mysql.sql", "2/mysql.sql", "2/mariadb.sql", "3/mariadb.sql", "mariadb.sql"):
        lab.write(f"stores/{name}", PLAIN)
    stores = find_stores(lab.folder / "stores", ["mariadb"])
    taken = [store.dump("mariadb").path.relative_to(lab.folder / "stores") for store in stores]
    assert taken == list(map(Path, ["1/mysql.sql", "2/mariadb.sql", "3/mariadb.sql", "mariadb.sql"]))
    assert not stores[2].runs_on("mysql")


@pytest.mark.parametrize("source", ["own", pytest.param("awkward", marks=pytest.mark.nightly)])
def test_a_recording_by_a_mysql_url_comes_back_whole_and_records_the_same_again(lab, source):
    original = built(lab, "mariadb", {"own": OWN, "awkward": MYSQL.replace(", KEY ((concat(l, 'é')))", "")}[source])
    record(lab, original.placeholders()["dsn"])
    copy = restored(lab, "mariadb")
    assert contents(copy) == contents(original)
    record(lab, copy, out="again")
    recording = (lab.folder / "store/mariadb.sql").read_bytes()
    assert (lab.folder / "again/mariadb.sql").read_bytes() == recording
    by_client = lab.database("mariadb")
    client(by_client, "mariadb", input=recording)
    assert contents(by_client) == contents(original)


def test_a_mask_leaves_nothing_in_json_or_in_the_history(lab):
    recorded = record(lab, built(lab, "mariadb", OWN), "--mask", "host.doc", "--mask", "price.label")
    assert "hunter2" not in (lab.folder / "store/mariadb.sql").read_text()
    assert "history of price" in recorded.stderr


def test_its_own_types_are_filled_and_the_sequence_is_left_ahead(lab):
    source = built(lab, "mariadb", OWN)
    api.fill(source.placeholders()["url"], out=lab.folder / "store", pool=lab.shared)
    copy = restored(lab, "mariadb")
    for table in ("host", "price", "stay", "log"):
        assert lab.run(copy, f"SELECT count(*) > 1 FROM {table}") == [(1,)], table
    assert lab.run(copy, "SELECT nextval(ids) > (SELECT max(id) FROM host)") == [(1,)]


@pytest.mark.parametrize("superuser", [False, True])
def test_a_posture_reaches_the_subject_alone(lab, superuser):
    others = (("sql_select_limit", "7"), ("system_versioning_alter_history", "KEEP"))
    settings = Settings(False, "Asia/Tokyo", "ANSI_QUOTES", superuser, others)
    host = lab.shared.host("mariadb", settings, Needs(others))
    database = host.create(Charset())
    query = (
        "SELECT @@foreign_key_checks, @@time_zone, @@sql_mode, @@sql_select_limit, @@system_versioning_alter_history"
    )
    assert lab.run(host.login(database, settings), query) == [(0, "+09:00", "ANSI_QUOTES", 7, "KEEP")]
    assert lab.run(host.login(database, Settings()), query)[0][::4] == (1, "ERROR")


def test_no_root_of_a_new_server_lacks_a_password(lab):
    with lab.shared.host("mariadb").admin.connect() as session:
        assert session.values("SELECT password <> '' FROM mysql.user WHERE user = 'root'") == [1]


def test_a_named_server_serves_and_is_left_as_it_was(lab):
    host = lab.shared.host("mariadb")
    admin, names = (
        host.admin,
        "SELECT user AS name FROM mysql.user UNION SELECT schema_name FROM information_schema.schemata",
    )
    inventory = f"SELECT name FROM ({names}) known WHERE NOT instr(name, '{host.run_id}')"  # other tests' come and go
    lab.suite("mariadb", PLAIN, "ALTER TABLE a ADD n int;", more='[postures.lax]\nsql_mode = ""\n')
    before = set(lab.run(admin.named(""), inventory))
    result = lab.cli("run", engines=["mariadb"])
    assert result.returncode == 0, result.stdout + result.stderr
    assert set(lab.run(admin.named(""), inventory)) == before


@pytest.mark.parametrize(("asked", "named"), [("mysql", "mariadb"), ("mariadb", "mysql")])
def test_a_server_in_the_other_engines_variable_is_refused(lab, monkeypatch, asked, named):
    engine = get_engine(asked)
    monkeypatch.setenv(engine.url_variable, lab.shared.host(named).admin.placeholders()["dsn"])
    with (
        pytest.raises(InputError, match=f"names a {named} server.*--engine {named}"),
        provide(engine, ServerOptions(), ""),
    ):
        pytest.fail("it was taken")


@pytest.mark.nightly
def test_a_container_serves(lab, tmp_path_factory):
    """Against a stand-in daemon. No container has run."""
    lab.suite("mariadb", PLAIN, "ALTER TABLE a ADD n int;")
    socket = tmp_path_factory.mktemp("d") / "socket"
    docker = {"DOCKER_HOST": f"unix://{socket}", "TESTCONTAINERS_CONNECTION_MODE": "docker_host"}
    with StandInDaemon(socket, get_engine("mariadb")) as daemon:
        result = lab.cli("run", HARNESS_SERVERS="container", **docker)
    assert (result.returncode, daemon.created[0]["Image"], daemon.removed) == (0, "mariadb:10.11", True)


def test_conda_is_not_asked_for_what_it_lacks():
    with (
        pytest.raises(UnavailableError, match="conda-forge has no mariadbd"),
        provide(get_engine("mariadb"), ServerOptions("conda"), ""),
    ):
        pytest.fail("it was found")
