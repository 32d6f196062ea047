"""`doctor` says what a run would find, and leaves everything as it was."""

import sqlite3
import sys
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.docker import StandInDaemon

from harness.cli.doctor import doctor
from harness.engines import get_engine
from harness.servers import conda, local
from harness.servers.folder import new_run_id
from harness.servers.options import ServerOptions
from harness.servers.providers import provide


@pytest.fixture
def ask(lab, monkeypatch):
    """With no server named, and no Docker."""

    def ask(*arguments, **environment):
        for name in ("POSTGRES_URL", "MYSQL_URL", "LIBSQL_URL", "SERVERS"):
            monkeypatch.delenv(f"HARNESS_{name}", raising=False)
        for name, value in {"DOCKER_HOST": f"unix://{lab.folder}/no-daemon", **environment}.items():
            monkeypatch.setenv(name, str(value))
        result = CliRunner().invoke(doctor, arguments, standalone_mode=False, catch_exceptions=False)
        return result.return_value, " ".join(result.output.split())

    return ask


def url_of(database, **parts):
    return database.url.set(**parts).render_as_string(hide_password=False)


def test_it_lists_every_engine_and_installs_and_leaves_nothing(lab):
    cache = lab.folder / "cache"
    docker = f"unix://{lab.folder}/no-daemon"
    result = lab.cli("doctor", HARNESS_SERVERS="conda", HARNESS_CACHE_DIR=str(cache), DOCKER_HOST=docker)
    rows = [line.split() for line in result.stdout.splitlines() if not line.startswith(" ")]
    assert [row[0] for row in rows] == ["sqlite", "postgres", "mysql", "mariadb", "libsql", "libsql-remote"]
    assert (result.returncode, rows[0][1:4], rows[-1][1]) == (
        0,
        ["ready", "version", f"{sqlite3.sqlite_version},"],
        "unavailable",
    )
    assert [path.name for path in lab.folder.rglob("*")] == ["temp"]


def test_it_names_the_binaries_that_a_run_starts(ask, monkeypatch):
    engine, started = get_engine("postgres"), []
    conda.install(engine.server_spec.packages, "17")
    status, said = ask("--engine", "postgres")
    start = local.started
    monkeypatch.setattr(local, "started", lambda *arguments: started.append(arguments[1]) or start(*arguments))
    with provide(engine, ServerOptions(), f"doctor-{new_run_id()}"):
        assert (status, said.split()[:4]) == (0, ["postgres", "ready", "local:", str(started[0] / "postgres")])
    assert "url: HARNESS_POSTGRES_URL is not set. container:" in said


def test_what_is_not_in_the_cache_is_a_download_if_it_can_be(ask, lab, monkeypatch):
    monkeypatch.setattr(conda, "cache_folder", lambda: lab.folder / "cache")
    status, said = ask("--engine", "postgres@99")
    assert (status, list(lab.folder.iterdir())) == (0, [])
    assert said.startswith("postgres@99 download conda: postgresql 99 will be installed")
    lab.write("cache", "a file")
    assert "Set HARNESS_CACHE_DIR" in ask("--engine", "postgres@99")[1]
    monkeypatch.setitem(sys.modules, "rattler", None)
    status, said = ask("--engine", "postgres", "--server-version", "postgres=99")
    assert (status, "unavailable Set HARNESS_POSTGRES_URL" in said, "pip install '.[servers]'" in said) == (
        3,
        True,
        True,
    )


def test_a_missing_driver_gets_its_install_command(ask, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    status, said = ask("--engine", "sqlite", "--engine", "mysql")
    assert (status, "mysql unavailable" in said, "pip install '.[mysql]'" in said) == (3, True, True)


def test_a_named_server_is_the_only_one_tried_and_its_password_is_not_shown(ask, lab, server_engine):
    host, variable = lab.shared.host(server_engine), get_engine(server_engine).url_variable
    status, said = ask("--engine", server_engine, **{variable: url_of(host.admin)})
    assert (status, f"ready url: version {host.version()} at" in said, host.admin.url.password in said) == (
        0,
        True,
        False,
    )
    for label, url, says in [
        (f"{server_engine}@1", url_of(host.admin), "not 1."),
        (server_engine, url_of(host.admin, password="hunter2"), "Cannot connect"),
        (server_engine, "hunter2", "not a database URL"),
    ]:
        status, said = ask("--engine", label, **{variable: url})
        assert (status, says in said, "or unset it" in said) == (3, True, True), said
        assert [word for word in ("hunter2", "local:") if word in said] == []


def test_a_user_that_cannot_make_roles_is_unavailable_as_in_a_run(ask, lab, server_engine):
    modest, variable = lab.database(server_engine), get_engine(server_engine).url_variable
    status, said = ask("--engine", server_engine, **{variable: url_of(modest)})
    assert (status, f"{variable}: Its user lacks CREATE" in said) == (3, True), said
    suite = lab.suite(server_engine, "CREATE TABLE t (a integer);", "INSERT INTO t VALUES (1);")
    suite.write_text(
        suite.read_text().replace(f'engines = ["{server_engine}"]', f'default_engines = ["sqlite", "{server_engine}"]')
    )
    lab.write("both/database.sql", "CREATE TABLE t (a integer);")
    lab.write(f"both/{get_engine(server_engine).dump_name}", "CREATE TABLE t (a integer);")
    result = lab.cli("run", "--store", "both", **{variable: url_of(modest)})
    assert [cell["verdict"] for cell in lab.measurement()["cells"]] == ["pass", "error"]
    assert (result.returncode, f"{variable}: Its user lacks CREATE" in " ".join(result.stdout.split())) == (3, True)


def test_docker_is_asked_and_starts_nothing(ask, monkeypatch):
    """Against a stand-in daemon. No container has run."""
    from testcontainers.core.config import ConnectionMode, testcontainers_config

    monkeypatch.setattr(testcontainers_config, "connection_mode_override", ConnectionMode.docker_host)
    # A socket's path is short.
    with tempfile.TemporaryDirectory() as temp, StandInDaemon(Path(temp, "socket"), get_engine("mysql")) as daemon:
        asked = ("--engine", "mysql", "--servers", "container")
        assert ask(*asked, DOCKER_HOST=f"unix://{temp}/socket") == (
            0,
            "mysql download container: Docker will pull the image mysql:8.4",
        )
        daemon.pulled = True
        assert ask(*asked, DOCKER_HOST=f"unix://{temp}/socket") == (0, "mysql ready container: the image mysql:8.4")
    assert daemon.created == []
    assert ask(*asked)[0] == 3


def test_it_says_what_a_user_who_is_no_superuser_cannot_do(ask, lab):
    admin, user = lab.shared.host("postgres").admin, f"modest_{new_run_id()}"
    session = lab.enter_context(admin.connect())
    session.execute(f"CREATE ROLE {user} LOGIN CREATEDB CREATEROLE PASSWORD 'secret'")
    lab.callback(session.execute, f"DROP ROLE {user}")
    status, said = ask("--engine", "postgres", HARNESS_POSTGRES_URL=url_of(admin, username=user, password="secret"))
    assert (status, "postgres ready" in said, "is no superuser" in said) == (0, True, True)
    assert "superuser" not in ask("--engine", "postgres", HARNESS_POSTGRES_URL=url_of(admin))[1]
