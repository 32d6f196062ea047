"""A posture's settings reach the subject, and neither the harness's own work nor a named server."""

import secrets

import pytest
from support.lab import codes

from harness.engines.host import Charset
from harness.engines.settings import Settings
from harness.errors import HarnessError, InputError
from harness.run.server_pool import ServerPool
from harness.servers.needs import Needs
from harness.suite.loading import load

OLD = "CREATE TABLE note (id integer, body text);\nINSERT INTO note VALUES (1, 'a'), (2, 'b'), (3, 'c');"
ADD = "CREATE TABLE extra (id integer PRIMARY KEY);"


def posture(engine, settings, name="tuned"):
    return f"[postures.{name}]\nsettings.{engine} = {{ {settings} }}\n"


def messages(run):
    return " ".join(found.message for found in run.result.findings)


def seen_by_the_subject(lab, scratch, engine, query, **settings):
    pairs = tuple(sorted(settings.items()))
    host = scratch.host(engine, Settings(others=pairs), Needs(pairs))
    return lab.run(host.login(host.create(Charset()), Settings(others=pairs)), query)


@pytest.fixture
def name_server(lab, monkeypatch):
    """Gives a run whose server is one of the shared ones, named by its URL."""

    def name_server(admin, **parts):
        url = admin.url.set(**parts).render_as_string(hide_password=False)
        monkeypatch.setenv(admin.engine.url_variable, url)
        return ServerPool()

    return name_server


def test_a_table_without_a_key_fails_only_where_one_is_required(lab):
    """The store's own table has none, and is restored and cloned all the same."""
    postures = "[postures.plain]\n" + posture("mysql", "sql_require_primary_key = true")
    lab.suite("mysql", OLD, "CREATE TABLE tag (name varchar(9));", more=postures, ledger=False)
    plain, tuned = lab.cells()
    assert (plain.result.outcome, codes(tuned.result)) == ("upgraded", {"upgrade.failed"})
    assert "3750" in messages(tuned)


def test_the_subject_gets_no_right_to_set_a_restricted_setting_back(lab):
    with pytest.raises(Exception, match="1227"):
        seen_by_the_subject(lab, lab.shared, "mysql", "SET sql_require_primary_key = 0", sql_require_primary_key="on")


@pytest.mark.parametrize(
    ("engine", "query", "settings", "seen"),
    [
        (
            "postgres",
            "SELECT current_setting('lock_timeout'), current_setting('transaction_isolation'), "
            "current_schemas(false)::text, current_setting('app.note')",
            {
                "lock_timeout": "1000",
                "default_transaction_isolation": "repeatable read",
                "search_path": "pg_catalog, public",
                "app.note": "it's $$; \\",
            },
            ("1s", "repeatable read", "{pg_catalog,public}", "it's $$; \\"),
        ),
        (
            "mysql",
            "SELECT @@lock_wait_timeout, @@transaction_isolation, @@sql_mode, @@tmp_table_size, @@sql_select_limit",
            {
                "lock_wait_timeout": "7",
                "transaction_isolation": "READ-COMMITTED",
                "sql_mode": "ANSI_QUOTES",
                "tmp_table_size": "2M",
                "sql_select_limit": "5",
            },
            (7, "READ-COMMITTED", "ANSI_QUOTES", 2 * 2**20, 5),
        ),
    ],
)
def test_session_settings_reach_the_subject_on_the_usual_server(lab, engine, query, settings, seen):
    assert seen_by_the_subject(lab, lab.shared, engine, query, **settings) == [seen]
    assert lab.shared.server(engine, Needs(tuple(settings.items()))).admin == lab.shared.server(engine).admin


@pytest.mark.parametrize(
    ("engine", "settings"),
    [
        ("mysql", "sql_select_limit = 1, group_concat_max_len = 4, sql_quote_show_create = false"),
        ("postgres", "extra_float_digits = -10, datestyle = 'German', quote_all_identifiers = true"),
    ],
)
def test_the_harness_reads_as_ever_under_them(lab, engine, settings):
    lab.suite(engine, OLD, f"{ADD}\nDELETE FROM note WHERE id = 3;", more="[postures.a]\n" + posture(engine, settings))
    plain, tuned = lab.cells()
    assert (tuned.result.verdict, tuned.result.findings) == ("fail", plain.result.findings)


@pytest.mark.nightly
def test_a_server_wide_setting_gets_a_server_of_its_own():
    with ServerPool("conda") as scratch:
        needs = Needs((("shared_buffers", "20480kB"), ("wal_level", "logical")))
        with scratch.server("postgres", needs).admin.connect() as session:
            assert (session.value("SHOW wal_level"), session.value("SHOW shared_buffers")) == ("logical", "20MB")
        with pytest.raises(InputError, match=r'(?s)wal_level = much.*invalid value for parameter "wal_level"'):
            scratch.server("postgres", Needs((("wal_level", "much"),)))


@pytest.mark.nightly
def test_a_trigger_fails_under_the_binary_log_unless_its_creators_are_trusted(lab):
    trigger = "CREATE TRIGGER {} BEFORE {} ON note FOR EACH ROW SET NEW.body = 'x';"
    postures = posture("mysql", "log_bin = true") + posture(
        "mysql", "log_bin = true, log_bin_trust_function_creators = true, lower_case_table_names = 1", "trusting"
    )
    old = f"{OLD}\n{trigger.format('first', 'INSERT')}"
    lab.suite("mysql", old, trigger.format("second", "UPDATE"), more=postures)
    result = lab.cli("run", HARNESS_SERVERS="conda")
    tuned, trusting = lab.measurement()["cells"]
    assert (result.returncode, tuned["outcome"], trusting["verdict"]) == (1, "failed", "pass"), result.stdout
    assert "1419" in tuned["findings"][0]["message"]


@pytest.mark.nightly
def test_a_value_that_mysql_quietly_changes_is_refused():
    with ServerPool("conda") as scratch, pytest.raises(InputError, match="back_log = 65535, not 99999"):
        scratch.server("mysql", Needs((("back_log", "99999"),)))


@pytest.mark.parametrize(
    ("engine", "same", "other", "says"),
    [
        ("postgres", ("shared_buffers", "131072kB"), ("wal_level", "logical"), "wal_level = minimal, not logical"),
        ("mysql", ("max_allowed_packet", "1G"), ("log_bin", "on"), "log_bin = OFF, not on"),
    ],
)
def test_a_named_server_is_checked_and_not_changed(lab, name_server, engine, same, other, says):
    admin = lab.shared.server(engine).admin
    with name_server(admin) as scratch:
        assert scratch.server(engine, Needs((same,))).admin.url.port == admin.url.port
        with pytest.raises(HarnessError, match=says) as raised:
            scratch.server(engine, Needs((other,)))
    assert type(raised.value) is HarnessError  # a run may pass over an engine that is only unavailable


@pytest.mark.nightly
def test_a_named_mysql_server_must_have_a_session_setting_itself(lab, name_server):
    own = lab.enter_context(ServerPool("conda"))
    admin = own.server("mysql").admin
    with admin.connect() as session:
        session.execute("SET GLOBAL init_connect = '', GLOBAL lock_wait_timeout = 9")
    with name_server(admin) as scratch:
        settings = Settings(others=(("lock_wait_timeout", "9"),))
        assert scratch.host("mysql", settings, Needs(settings.others)).is_ours is False
        settings = Settings(others=(("sql_require_primary_key", "on"),))
        with pytest.raises(HarnessError, match=r"sql_require_primary_key = 'on', and the server .* does not"):
            scratch.host("mysql", settings, Needs(settings.others))
    with admin.connect() as session:
        assert [name for name in session.values("SHOW DATABASES") if name.startswith("harness")] == []


@pytest.mark.parametrize("settings", [Settings(foreign_keys=False), Settings(others=(("log_statement", "ddl"),))])
def test_what_needs_a_postgres_superuser_names_the_way_out(lab, name_server, settings):
    admin, user = lab.shared.server("postgres").admin, f"modest_{secrets.token_hex(4)}"
    session = lab.enter_context(admin.connect())
    session.execute(f"CREATE ROLE {user} LOGIN CREATEDB CREATEROLE PASSWORD 'secret'")
    lab.callback(session.execute, f"DROP ROLE {user}")
    with (
        name_server(admin, username=user, password="secret") as scratch,
        pytest.raises(HarnessError, match=r"GRANT SET ON PARAMETER .* or unset HARNESS_POSTGRES_URL"),
    ):
        scratch.host("postgres", settings, Needs(settings.others))


@pytest.mark.parametrize(
    ("engine", "settings", "says"),
    [
        ("postgres", "lock_timout = 1", "Did you mean 'lock_timeout'?"),
        ("postgres", "lock_timeout = 'soon'", "lock_timeout to 'soon'"),
        ("postgres", "default_transaction_isolation = 'high'", "Available values: serializable"),
        ("mysql", "sql_require_primarykey = true", "Did you mean 'sql_require_primary_key'?"),
        ("mysql", "sql_require_primary_key = 'maybe'", "sql_require_primary_key to 'maybe'"),
        ("mysql", "lock_wait_timeout = 0", "lock_wait_timeout to '0'"),
        ("mysql", "loose_bind_addres = '::'", "no such setting"),
    ],
)
def test_a_server_says_what_is_wrong_with_a_setting(lab, engine, settings, says):
    lab.suite(engine, OLD, ADD, more=posture(engine, settings))
    (run,) = lab.cells()
    assert (codes(run.result), says in messages(run)) == ({"run.bad-input"}, True), messages(run)


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ("postgres.listen_addresses = '*'", "where its servers listen"),
        ("postgres.Data-Directory = 'elsewhere'", "where a server's files are"),
        ("postgres.transaction_isolation = 'serializable'", "Put default_ before"),
        ("postgres.app.tenant = 1", "in quotes"),
        ("postgres.search_path = ['a']", "one line of text"),
        ("mysql.bind-address = '*'", "where its servers listen"),
        ("mysql.datadir = 'elsewhere'", "where a server's files are"),
        ("mysql.log_bin = 'elsewhere'", "true or false"),
        ("mysql.'a = 1; b' = 1", "no setting's name"),
        ("sqlite.journal_mode = 'wal'", "sqlite takes no settings"),
        ("lock_timeout = '1s'", "under their engine"),
    ],
)
def test_the_suite_is_refused_for_a_setting_that_no_server_may_have(lab, settings, says):
    lab.suite("sqlite", OLD, ADD, more=f"[postures.tuned]\nsettings.{settings}")
    with pytest.raises(InputError, match=says):
        load({}, lab.folder)
