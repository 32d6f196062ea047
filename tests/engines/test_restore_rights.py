"""What a dump may do on a server, what is done for it, and what it leaves behind."""

import copy
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support.awkward import client_program, native_dump

from harness.engines import DatabaseError, get_engine
from harness.engines.mysql.qualifiers import requalified
from harness.engines.settings import Settings
from harness.errors import HarnessError, InputError
from harness.schema.diff import diff
from harness.servers.folder import new_run_id
from harness.servers.needs import Needs
from harness.stores.restore import restore
from harness.stores.store import load_store


def restored(lab, engine, dump, *, superuser=False, is_ours=True, notices=None):
    settings = Settings(superuser=superuser)
    host = copy.copy(lab.shared.host(engine, settings))
    host.is_ours = is_ours
    store = load_store(lab.write(f"{new_run_id()}.sql", dump), [engine])
    return restore(store, get_engine(engine), host, settings, notify=([] if notices is None else notices).append)


def subjects_copy(lab, database):
    host = lab.shared.host(database.engine_name)
    return host.login(host.clone(database), Settings())


def values(database, sql):
    with database.connect() as session:
        return session.values(sql)


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM LIVE.item",
        "PREPARE p FROM 'DROP TABLE LIVE.item';\nEXECUTE p",
        "CREATE DEFINER=root@localhost PROCEDURE p() DELETE FROM LIVE.item;\nCALL p()",
        "CREATE DEFINER=root@localhost VIEW v AS SELECT * FROM LIVE.item;\nDELETE FROM v",
        "CREATE TRIGGER g AFTER INSERT ON t FOR EACH ROW DELETE FROM LIVE.item;\nINSERT INTO t VALUES (1)",
        "RENAME TABLE LIVE.item TO mine",
    ],
)
def test_a_superusers_mysql_dump_has_no_rights_on_another_database(lab, statement):
    live = lab.database("mysql", "CREATE TABLE item (id int);\nINSERT INTO item VALUES (7)")
    dump = f"USE shop;\nCREATE TABLE t (a int);\n{statement.replace('LIVE', live.name)};"
    with pytest.raises(InputError, match=r"denied.*its own database alone"):
        restored(lab, "mysql", dump, superuser=True)
    assert lab.run(live, "SELECT id FROM item") == [(7,)]


@pytest.mark.parametrize("start", ["USE `LIVE`;\n", ""])
def test_a_mysql_dump_of_a_database_that_the_server_has_lands_in_the_scratch_one(lab, start):
    live = lab.database("mysql", "CREATE TABLE item (id int);\nINSERT INTO item VALUES (7)")
    dump = start + "DROP TABLE IF EXISTS `LIVE`.`item`;\nCREATE TABLE LIVE.item (id int);"
    database = restored(lab, "mysql", dump.replace("LIVE", live.name), superuser=True)
    assert [lab.run(each, "SELECT id FROM item") for each in (live, database)] == [[(7,)], []]


@pytest.mark.parametrize(
    "statement",
    [
        "COPY t TO PROGRAM 'true'",
        "DO $$ BEGIN DELETE FROM t; ALTER DATABASE postgres SET work_mem = '5MB'; END $$",
        "DO $$ BEGIN DELETE FROM t; EXECUTE format('ALTER ROLE %I SUPERUSER', current_user); END $$",
        "CREATE EXTENSION dblink;\nSELECT dblink_exec('dbname=LIVE host=HOST port=PORT user=USER password=WORD',"
        "'DELETE FROM item')",
        "CREATE EXTENSION postgres_fdw;\n"
        "CREATE SERVER s FOREIGN DATA WRAPPER postgres_fdw OPTIONS (dbname 'LIVE', host 'HOST', port 'PORT');\n"
        "DO $$ BEGIN DELETE FROM t; CREATE USER MAPPING FOR PUBLIC SERVER s OPTIONS (user 'USER', password 'WORD');"
        "END $$;\nCREATE FOREIGN TABLE item (id int) SERVER s;\nDELETE FROM item",
    ],
)
def test_a_superusers_postgres_dump_has_no_rights_on_another_database(lab, statement):
    live = lab.database("postgres", "CREATE TABLE item (id int);\nINSERT INTO item VALUES (7)")
    url = live.url
    for name, value in {"LIVE": live.name, "HOST": url.host, "PORT": url.port, "WORD": url.password}.items():
        statement = statement.replace(name, str(value))
    statement = statement.replace("=USER", f"={url.username}").replace("'USER'", f"'{url.username}'")
    with pytest.raises(InputError, match=r"permission denied|must be|has no handler"):
        restored(lab, "postgres", f"CREATE TABLE t (a int);\n{statement};", superuser=True)
    assert lab.run(live, "SELECT id FROM item") == [(7,)]


@pytest.mark.parametrize(
    "text",
    [
        "CREATE TABLE @.a (b int REFERENCES @.b (id))",
        "CREATE TABLE IF NOT EXISTS @.shop LIKE @.a",
        "INSERT INTO @.a VALUES ('shop.a', \"shop.a\", 'it''s shop.a', 'x\\' shop.a') -- shop.a",
        "SELECT shop.id, @.shop.id, @.f(shop.id) FROM @.shop, @.b JOIN @.c ON shop.id = c.id, @.d ORDER BY 1, shop.id",
        "SELECT EXTRACT(YEAR FROM shop.day) FROM (@.a shop JOIN (SELECT 1, shop.x FROM @.shop) b) WHERE a LIKE shop.b",
        "/*!50001 VIEW `v` AS select `shop`.`id` from (@.`shop` join @.`b` on((`shop`.`id` = 1))) */",
        "CREATE TRIGGER @.g AFTER UPDATE ON @.shop FOR EACH ROW UPDATE @.shop, @.b SET shop.a = 1, shop.b = 2",
        "INSERT INTO @.shop SELECT * FROM @.b ON DUPLICATE KEY UPDATE shop.a = 1, shop.b = 2",
        "BEGIN DELETE FROM @.shop WHERE shop.a = other.shop.a; CALL @.p; END",
    ],
)
def test_only_the_databases_name_is_rewritten(text):
    for written in ("shop", "`shop`", "SHOP"):
        assert requalified(text.replace("@", written), "shop", "`new`") == text.replace("@", "`new`")


QUALIFIED = """
    CREATE TABLE shop (id int PRIMARY KEY, note text);
    CREATE TABLE log (id int, FOREIGN KEY (id) REFERENCES shop.shop (id));
    INSERT INTO shop VALUES (1, 'shop.log');
    CREATE VIEW notes AS SELECT shop.note FROM `shop`.`shop`;
    CREATE PROCEDURE wipe() UPDATE shop.shop SET shop.note = 'wiped';
    CREATE TRIGGER logged AFTER INSERT ON shop.shop FOR EACH ROW INSERT INTO shop.log VALUES (NEW.id);
    """


@pytest.mark.parametrize("start", ["USE shop;", "-- Host: db    Database: shop", ""])
def test_a_clones_programs_write_to_the_clone(lab, start):
    template = restored(lab, "mysql", start + QUALIFIED)
    clone = subjects_copy(lab, template)
    lab.run(clone, "INSERT INTO shop VALUES (2, '');\nCALL wipe()")
    assert [values(each, "SELECT note FROM notes") for each in (template, clone)] == [["shop.log"], ["wiped"] * 2]
    assert [values(each, "SELECT id FROM log") for each in (template, clone)] == [[], [2]]
    assert diff(lab.catalog(template), lab.catalog(clone)) == []
    lab.run(clone, "CREATE OR REPLACE VIEW notes AS SELECT 1 a;\nDROP PROCEDURE wipe")


def test_a_mysql_dump_sets_session_variables_and_its_routines_keep_no_such_right(lab):
    dump = "SET innodb_strict_mode = 0;\nCREATE TABLE t (a int);\nCREATE PROCEDURE p() SET innodb_strict_mode = 0;"
    template = restored(lab, "mysql", dump)
    for database in (template, subjects_copy(lab, template)):
        with pytest.raises(DatabaseError, match="SESSION_VARIABLES_ADMIN"):
            values(database, "CALL p()")


PARTITIONS = [
    "RANGE (id) (PARTITION a VALUES LESS THAN (2), PARTITION b VALUES LESS THAN MAXVALUE)",
    "RANGE COLUMNS (id, day) (PARTITION a VALUES LESS THAN (9, '2030-01-01'))",
    "LIST (id) (PARTITION a VALUES IN (1), PARTITION b VALUES IN (2, 3) COMMENT 'TABLESPACE')",
    "LIST COLUMNS (day) (PARTITION a VALUES IN ('2020-01-01'))",
    "HASH (id) PARTITIONS 2",
    "LINEAR KEY (id) PARTITIONS 2",
    "RANGE (YEAR(day)) SUBPARTITION BY HASH (id) SUBPARTITIONS 2 (PARTITION a VALUES LESS THAN MAXVALUE)",
    "LIST (id) SUBPARTITION BY KEY (day) (PARTITION a VALUES IN (1, 2) (SUBPARTITION x, SUBPARTITION y))",
]


def test_every_kind_of_partition_is_cloned_and_recorded(lab):
    dump = "".join(
        f"CREATE TABLE t{n} (id int, day date) ENGINE=InnoDB PARTITION BY {how};\n"
        f"INSERT INTO t{n} VALUES (1, '2020-01-01');\n"
        for n, how in enumerate(PARTITIONS)
    )
    template = restored(lab, "mysql", dump)
    clone = subjects_copy(lab, template)
    result = lab.cli("record", clone.placeholders()["url"], "--out", "store", engines=["mysql"])
    assert result.returncode == 0, result.stderr
    recorded = lab.shared.restore(load_store(lab.folder / "store"), "mysql", False)
    for database in (clone, recorded):
        assert diff(lab.catalog(template), lab.catalog(database)) == []
        assert [values(database, f"SELECT id FROM t{n}") for n in range(len(PARTITIONS))] == [[1]] * len(PARTITIONS)
    lab.run(clone, "ALTER TABLE t0 ADD x int;\nALTER TABLE t4 ADD PARTITION PARTITIONS 1")


@pytest.mark.parametrize(
    ("off", "on"),
    [
        ("ALTER TABLE b DISABLE TRIGGER ALL", 'ALTER TABLE ONLY public."b" ENABLE TRIGGER ALL'),
        ("SET session_replication_role = replica", "RESET session_replication_role"),
        ("SELECT pg_catalog.set_config('session_replication_role', 'replica', false)", "RESET ALL"),
    ],
)
@pytest.mark.parametrize("wrapped", ["{}", "BEGIN;\n{}COMMIT;"])
def test_a_dump_may_switch_foreign_keys_off_and_the_subject_may_not(lab, off, on, wrapped):
    tables = "CREATE TABLE a (id int PRIMARY KEY);\nCREATE TABLE b (a int REFERENCES a);\n"
    dump = wrapped.format(f"{tables}{off};\nINSERT INTO b VALUES (1);\n{on};\n")
    clone = subjects_copy(lab, restored(lab, "postgres", dump))
    assert values(clone, "SELECT a FROM b") == [1]
    assert values(clone, "SELECT proname FROM pg_proc WHERE prosecdef") == []
    for refused, says in [(off, "permission denied"), ("INSERT INTO b VALUES (2)", "violates foreign key")]:
        with pytest.raises(DatabaseError, match=says):
            values(clone, refused)


def test_what_only_a_superuser_can_create_comes_back_from_pg_dump(lab):
    host = lab.shared.host("postgres")
    original = host.admin.named(lab.database("postgres").name)
    with original.connect() as session:
        session.execute(
            """
            CREATE SCHEMA extra;
            CREATE EXTENSION pg_stat_statements SCHEMA extra;
            CREATE EXTENSION earthdistance CASCADE;
            CREATE EXTENSION postgres_fdw;
            CREATE SERVER s FOREIGN DATA WRAPPER postgres_fdw;
            CREATE USER MAPPING FOR PUBLIC SERVER s;
            CREATE FOREIGN TABLE far (a int) SERVER s;
            CREATE TABLE t AS SELECT lo_from_bytea(0, 'large') AS file;
            CREATE FUNCTION who() RETURNS text LANGUAGE sql SECURITY DEFINER RETURN current_user;
            CREATE FUNCTION noted() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
            CREATE EVENT TRIGGER noted ON sql_drop WHEN TAG IN ('DROP TABLE') EXECUTE FUNCTION noted();
            ALTER EVENT TRIGGER noted DISABLE;
            CREATE OPERATOR CLASS mine FOR TYPE int USING btree AS OPERATOR 2 <=, FUNCTION 1 btint4cmp(int, int);
            """
        )
    for flags in ([], ["--clean"]):
        clone = subjects_copy(lab, restored(lab, "postgres", native_dump(original, *flags)))
        assert values(clone, "SELECT lo_get(file) FROM t") == [b"large"]
        assert values(clone, "SELECT who()") == [host.owner]
        for query in ("SELECT extname FROM pg_extension", "SELECT (evtenabled, evttags)::text FROM pg_event_trigger"):
            assert sorted(values(clone, query)) == sorted(values(original, query))
        assert values(clone, "SELECT has_foreign_data_wrapper_privilege('postgres_fdw', 'USAGE')") == [False]


def test_an_extension_that_is_not_known_needs_the_flag_on_a_named_server(lab):
    dump = "CREATE EXTENSION pg_surgery SCHEMA absent;\nCREATE TABLE t (a int);"
    with pytest.raises(InputError, match="give --superuser"):
        restored(lab, "postgres", dump, is_ours=False)
    database = restored(lab, "postgres", dump, is_ours=False, superuser=True)
    assert "pg_surgery" in values(database, "SELECT extname FROM pg_extension")


def test_a_missing_extension_is_the_servers_fault(lab):
    with pytest.raises(HarnessError, match=r"lacks the extension absent.*HARNESS_POSTGRES_URL.*`images`") as error:
        restored(lab, "postgres", "CREATE EXTENSION IF NOT EXISTS absent;")
    assert error.value.exit_status == 3


ROLES = """
    CREATE ROLE NAME_a LOGIN SUPERUSER;
    DO $$ BEGIN CREATE ROLE NAME_c; EXCEPTION WHEN duplicate_object THEN NULL; END $$;
    CREATE SCHEMA s AUTHORIZATION NAME_a;
    BEGIN;
    CREATE TABLE t (a int);
    CREATE POLICY p ON t TO NAME_a, "NAME_B" USING (true);
    COMMENT ON POLICY p ON t IS 'x';
    GRANT SELECT ON t TO NAME_c;
    GRANT SELECT ON absent TO PUBLIC;
    GRANT pg_read_all_data TO NAME_a;
    ALTER DEFAULT PRIVILEGES FOR ROLE postgres IN SCHEMA s GRANT SELECT ON TABLES TO NAME_c;
    COMMIT;
    """


def test_a_dumps_roles_exist_without_powers_on_our_server(lab):
    name = f"app_{new_run_id()}"
    lab.shared.host("postgres")
    with ThreadPoolExecutor() as pool:
        databases = list(pool.map(lambda _: restored(lab, "postgres", ROLES.replace("NAME", name)), range(3)))
    clone = subjects_copy(lab, databases[0])
    powers = f"SELECT rolsuper OR rolcanlogin OR pg_has_role(oid, 'MEMBER') FROM pg_roles WHERE rolname ~ '{name}'"
    assert values(clone, powers) == [False] * 3
    assert values(clone, "SELECT cardinality(roles) FROM pg_policies") == [2]
    lab.run(clone, f"CREATE TABLE s.u (a int);\nGRANT INSERT ON t TO {name}_a")
    held = "SELECT has_table_privilege('{}', '{}', 'SELECT')"
    assert [values(clone, held.format(f"{name}_{r}", t))[0] for r in "ac" for t in ("t", "s.u")] == [0, 0, 1, 1]


def test_a_named_server_gets_no_role_and_the_restore_says_so(lab):
    name, notices = f"app_{new_run_id()}", []
    database = restored(lab, "postgres", ROLES.replace("NAME", name), is_ours=False, notices=notices)
    assert values(database, f"SELECT rolname FROM pg_roles WHERE rolname ~ '{name}'") == []
    assert f"{name}_B, {name}_a, {name}_c" in notices[0]
    assert "policies that name a missing role: p." in notices[1]


def test_a_lost_connection_is_not_blamed_on_the_dump(lab, server_engine):
    ends = {"postgres": "SELECT pg_terminate_backend(pg_backend_pid())", "mysql": "KILL CONNECTION_ID()"}
    with pytest.raises(HarnessError, match="The server cannot restore") as error:
        restored(lab, server_engine, f"CREATE TABLE t (a int);\n{ends[server_engine]};\nDROP TABLE t;")
    assert error.value.exit_status == 3


def test_a_subject_is_told_that_postgres_has_no_tls(lab):
    assert lab.shared.host("postgres").client_defaults() == {"PGSSLMODE": "disable"}


def test_a_typed_schema_may_start_by_dropping_its_tables(lab, server_engine):
    database = restored(lab, server_engine, "DROP TABLE t;\nCREATE TABLE t (a int);")
    assert list(lab.catalog(database).tables) == ["t"]
    with pytest.raises(InputError, match="line 2"):
        restored(lab, server_engine, "CREATE TABLE t (a int);\nDROP TABLE u;")


def test_a_postgres_user_that_is_no_superuser_is_told_what_needs_one(lab):
    host, name = copy.copy(lab.shared.host("postgres")), f"modest_{new_run_id()}"
    with host.admin.connect() as session:
        session.execute(f"CREATE ROLE {name} LOGIN CREATEDB CREATEROLE PASSWORD 'secret'")
        host.admin = replace(host.admin, address=host.admin.url.set(username=name, password="secret"))
        with pytest.raises(HarnessError, match=r"is no superuser.*unset HARNESS_POSTGRES_URL"):
            host.prepare(Settings(superuser=True, time_zone="Asia/Tokyo"), host.admin)
        with host.admin.connect() as modest:
            assert modest.engine.faults(modest) == []
        session.execute(f"ALTER ROLE {name} SET default_transaction_read_only = on")
        with host.admin.connect() as modest:
            assert "default_transaction_read_only" in modest.engine.faults(modest)[0]
        session.execute(f"DROP ROLE {name}")


@pytest.mark.nightly
def test_a_function_in_an_untrusted_language_restores_and_the_dump_cannot_call_it(lab):
    def load(sql, superuser):
        store = load_store(lab.write("dump", sql), ["postgres"])
        return lab.shared.restore_on(Needs(extensions=("plpython3u",)), store, "postgres", superuser).main

    dump = "CREATE EXTENSION plpython3u;\nCREATE TABLE t (a int);\n"
    dump += "CREATE FUNCTION f() RETURNS int LANGUAGE plpython3u AS 'return len([7])';\n"
    assert values(load(dump, superuser=True), "SELECT f()") == [1]
    with pytest.raises(InputError, match=r"line 3.*give --superuser"):
        load(dump, superuser=False)
    with pytest.raises(InputError, match=r"line 4.*syntax error"):
        load(dump + "SELECT f();", superuser=True)


def test_a_new_mysql_user_logs_in_without_tls_or_the_servers_key(lab):
    host, settings = lab.shared.host("mysql"), Settings(sql_mode="ANSI,NO_DIR_IN_CREATE")
    with host.admin.connect() as session:
        host.create_role(session, host.role(settings), settings)
    login = host.login(lab.database("mysql"), settings)
    environment, (_, *where) = login.engine.server_spec.client(login.url)
    command = [client_program("mysql", "mysql"), "--no-defaults", "--ssl-mode=DISABLED", "-Ne", "SELECT 7", *where]
    assert subprocess.check_output(command, env=environment) == b"7\n"


@pytest.mark.nightly
def test_a_mysql_user_with_rights_on_scratch_databases_alone_is_enough(lab):
    admin, name = lab.shared.host("mysql").admin, f"modest_{new_run_id()}"
    lab.suite("mysql", "", "ALTER TABLE shop ADD x int;")
    lab.write("old.sql", QUALIFIED)
    with admin.connect() as session:
        session.execute(f"CREATE USER {name} IDENTIFIED BY 'secret'")
        session.execute(f"GRANT CREATE USER ON *.* TO {name}")
        url = admin.url.set(username=name, password="secret").render_as_string(hide_password=False)
        refused = lab.cli("run", HARNESS_MYSQL_URL=url)
        session.execute(rf"GRANT ALL ON `harness\_%`.* TO {name} WITH GRANT OPTION")
        hidden = lab.cli("run", HARNESS_MYSQL_URL=url)
        session.execute(f"GRANT SHOW_ROUTINE ON *.* TO {name}")
        result = lab.cli("run", HARNESS_MYSQL_URL=url)
        session.execute(f"DROP USER {name}")
    assert (refused.returncode, "GRANT OPTION" in refused.stdout + refused.stderr) == (3, True)
    assert (hidden.returncode, "SHOW_ROUTINE" in hidden.stdout) == (3, True)
    assert result.returncode == 0, result.stdout + result.stderr
