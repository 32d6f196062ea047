"""Where servers come from, and that nothing outlives its run."""

import json
import logging
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile

import pytest
from support.docker import StandInDaemon
from support.lab import MIGRATE
from support.processes import eventually, processes_under

from harness.engines import get_engine
from harness.engines.host import Charset
from harness.engines.settings import Settings
from harness.errors import HarnessError, InputError, UnavailableError
from harness.run.server_pool import ServerPool
from harness.servers import blank, conda, local
from harness.servers.folder import RunFolder, new_run_id
from harness.servers.options import ServerOptions
from harness.servers.providers import provide

OLD = "CREATE TABLE t (a integer);\nINSERT INTO t VALUES (1);\n"
MYSQL_NIGHTLY = pytest.mark.parametrize("server_engine", ["postgres", pytest.param("mysql", marks=pytest.mark.nightly)])
WAITER = "import os, sys, time; print(os.getpid(), sys.argv[2], file=open('started', 'a'), flush=True); time.sleep(99)"


@pytest.fixture
def temp():
    """One that the server's user can enter, which pytest's own is not."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


def waiting_run(lab, engine, environment, command=None, postures=2):
    """A run whose subjects have started and hang. Returns it, and the port that they were given."""
    lab.write("old.sql", OLD)
    lab.write("wait.py", WAITER)
    lab.write("fresh.sql", OLD)
    head = f'stores = "old.sql"\n[subject]\nupgrade = "{sys.executable} wait.py {{url}} {{port}}"\n'
    fresh = f"fresh = {json.dumps(f'{MIGRATE} {{dsn}} fresh.sql')}\n"
    lab.write("upgrade-harness.toml", head + fresh + "".join(f"[postures.p{n}]\n" for n in range(postures)))
    command = command or lab.command("run", "--engine", engine, "--jobs", "2")
    environment = environment | {"HARNESS_TAP": "off"}  # so that the port is the server's own
    run = subprocess.Popen(
        command,
        cwd=lab.folder,
        env=environment,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    )
    lab.callback(run.kill)
    started = lab.folder / "started"
    eventually(
        lambda: run.poll() is not None or (started.exists() and len(started.read_text().splitlines()) == postures)
    )
    return run, {line.split()[1] for line in started.read_text().splitlines()}


def listeners_on(port):
    rows = (
        line.split()
        for name in ("tcp", "tcp6")
        if (f := Path("/proc/net", name)).exists()
        for line in f.read_text().splitlines()[1:]
    )
    return {
        row[1].partition(":")[0] for row in rows if row[3] == "0A" and int(row[1].partition(":")[2], 16) == int(port)
    }


def test_workers_share_one_server_on_loopback_and_ctrl_c_leaves_nothing(lab, server_engine, temp):
    run, ports = waiting_run(lab, server_engine, lab.environment(TMPDIR=str(temp), HARNESS_SERVERS="conda"))
    (port,) = ports
    assert listeners_on(port) == {"0100007F"}
    os.killpg(run.pid, signal.SIGINT)
    assert (run.wait(), run.stderr.read().strip()) == (130, b"Interrupted.")
    assert (list(temp.iterdir()), listeners_on(port)) == ([], set())
    eventually(lambda: not processes_under(temp))


@pytest.mark.nightly
def test_a_killed_run_leaves_no_process_and_the_next_run_removes_its_folder(lab, temp):
    run, (port,) = waiting_run(lab, "postgres", lab.environment(TMPDIR=str(temp), HARNESS_SERVERS="conda"))
    run.kill()
    run.wait()
    eventually(lambda: not processes_under(temp))
    assert not listeners_on(port)
    assert len(list(temp.iterdir())) == 1
    lab.cli("measure", "old.sql", TMPDIR=str(temp))
    assert list(temp.iterdir()) == []


def test_a_named_server_is_left_as_it_was_found(lab, server_engine):
    host, environment = lab.shared.host(server_engine), lab.environment(server_engine)
    run, _ = waiting_run(lab, server_engine, environment)
    (folder,) = (lab.folder / "temp").iterdir()

    def leftovers():
        with host.admin.connect() as session:
            return [name for name in host.databases(session) + host.roles(session) if folder.name[-12:] in name]

    assert len(leftovers()) > 3
    run.terminate()
    assert run.wait() == 130
    assert leftovers() == []


def test_a_run_clears_dead_runs_and_spares_live_kept_and_foreign_databases(lab, server_engine):
    shared = lab.shared.host(server_engine)

    def host():
        return get_engine(server_engine).host(new_run_id(), lab.folder, shared.admin.url, "secret")

    dead, keeper, live = host(), host(), shared.create(Charset())
    with dead.claimed(disposable=True), keeper.claimed(disposable=True):
        abandoned, kept = dead.create(Charset()), keeper.create(Charset(), keep=True)
    with shared.admin.connect() as session:
        foreign = f"harness_{dead.run_id}_of_mine"
        session.execute(f"CREATE DATABASE {foreign}")
        lab.callback(shared.drop, shared.admin.named(foreign))
        eventually(lambda: not shared.is_live(session, dead.run_id) and not shared.is_live(session, keeper.run_id))
        with host().claimed(disposable=False):
            names = shared.databases(session)
        assert dead.owner not in shared.roles(session)
    assert [name in names for name in (abandoned.name, kept.name, live.name, foreign)] == [False, True, True, True]


@pytest.mark.nightly
@MYSQL_NIGHTLY
def test_keep_stops_the_server_and_open_brings_it_back(lab, server_engine, temp):
    lab.suite(server_engine, OLD, "INSERT INTO t VALUES (41);")
    assert lab.cli("run", "--keep", TMPDIR=str(temp), HARNESS_SERVERS="conda").returncode == 0
    eventually(lambda: not processes_under(temp))
    _, *way = shlex.split(lab.measurement()["cells"][0]["kept"])
    assert "42" in lab.cli(*way, "--", {"postgres": "-c", "mysql": "-e"}[server_engine], "SELECT SUM(a) FROM t").stdout
    assert not processes_under(temp)


def test_binaries_on_path_serve_only_in_the_version_asked_for(monkeypatch):
    spec = get_engine("postgres").server_spec
    programs = conda.install(spec.packages, "17")
    monkeypatch.setenv("PATH", str(programs))
    assert local.find(spec, "17", None) == programs
    with pytest.raises(UnavailableError, match=r"no postgres 1 on PATH or in the cache \(found 17"):
        local.find(spec, "1", None)


def test_when_no_source_serves_each_is_named(lab, monkeypatch):
    def no_such_version(packages, version, additions):
        raise UnavailableError("there is no such package")

    monkeypatch.delenv("HARNESS_MYSQL_URL", raising=False)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{lab.folder}/no-daemon")
    monkeypatch.setattr(conda, "install", no_such_version)
    with (
        pytest.raises(UnavailableError) as error,
        provide(get_engine("mysql"), ServerOptions(versions={"mysql": "1"}), "x"),
    ):
        pytest.fail("a server started")
    assert [line.split(":")[0].strip() for line in str(error.value).splitlines()[1:]] == [
        "url",
        "container",
        "local",
        "conda",
    ]


def test_an_install_that_died_halfway_is_made_again_with_a_progress_line(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(conda, "cache_folder", lambda: tmp_path)
    (tmp_path / "servers/bzip2-1/bin").mkdir(parents=True)
    assert conda.installed(["bzip2"], "1") is None
    usual = os.umask(0o077)
    programs = conda.install(["bzip2"], "1")
    assert os.umask(usual) == 0o077
    assert ((programs / "bzip2").exists(), programs.stat().st_mode & 0o777) == (True, 0o755)
    assert "Installing bzip2 1.* from conda-forge" in capfd.readouterr().err
    conda.install(["bzip2"], "1")
    assert capfd.readouterr().err == ""


@pytest.mark.nightly
def test_a_new_data_directory_is_kept_without_the_password_and_made_again_when_damaged(temp, monkeypatch):
    monkeypatch.setattr(blank, "cache_folder", lambda: temp)

    def identity():
        """MySQL draws it when it makes a data directory."""
        with provide(get_engine("mysql"), ServerOptions("conda"), f"blank-{new_run_id()}") as running:
            (archive,) = temp.glob("data/*.zip")
            with running.admin.connect() as session, ZipFile(archive) as kept:
                assert not any(running.admin.url.password.encode() in kept.read(name) for name in kept.namelist())
                return session.value("SELECT @@server_uuid"), archive

    first, archive = identity()
    assert archive.parent.stat().st_mode & 0o077 == 0
    assert identity()[0] == first
    whole = archive.read_bytes()
    archive.write_bytes(whole[:1000] + bytes(len(whole) // 2) + whole[1000 + len(whole) // 2 :])
    assert identity()[0] != first


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    (tmp_path / "cache").touch()
    monkeypatch.setattr(blank, "cache_folder", lambda: tmp_path / "cache")
    data = blank.BlankData(get_engine("mysql").server_spec, tmp_path, "Ver 8.4.2")
    data.keep(tmp_path)
    assert not data.unpack(tmp_path / "data")


def test_a_posture_that_a_named_mysql_server_ignores_is_an_error(lab, temp, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(temp))
    engine = get_engine("mysql")
    with provide(engine, ServerOptions("conda"), "plain") as running, running.admin.connect() as session:
        session.execute("SET GLOBAL init_connect = ''")
        host = engine.host(new_run_id(), temp, running.admin.url, "secret")
        with pytest.raises(HarnessError, match="does not pass it on"):
            host.prepare(Settings(sql_mode=""), running.admin.named("information_schema"))


@pytest.mark.nightly
@MYSQL_NIGHTLY
def test_a_container_is_bound_to_loopback_and_removed(lab, server_engine, temp):
    """The real testcontainers and Docker client, against a stand-in daemon. No container has run."""
    lab.suite(server_engine, OLD, "INSERT INTO t VALUES (2);")
    with StandInDaemon(temp / "docker.sock", get_engine(server_engine)) as daemon:
        result = lab.cli(
            "run",
            DOCKER_HOST=f"unix://{temp}/docker.sock",
            HARNESS_SERVERS="container",
            TESTCONTAINERS_CONNECTION_MODE="docker_host",
        )
    assert result.returncode == 0, result.stdout
    (created,) = daemon.created
    assert created["Image"] == {"postgres": "postgres:17", "mysql": "mysql:8.4"}[server_engine]
    assert list(created["HostConfig"]["PortBindings"].values()) == [[{"HostIp": "127.0.0.1", "HostPort": ""}]]
    assert created["Cmd"] == get_engine(server_engine).server_spec.container("")[1]
    assert created["HostConfig"]["ShmSize"] == 2**30
    assert f"Pulling the image {created['Image']}" in result.stderr
    assert daemon.removed


@pytest.mark.nightly
def test_a_suite_names_its_image_which_may_not_hold_another_version_than_a_cell_names(lab, temp):
    suite = lab.suite("postgres", OLD, "INSERT INTO t VALUES (2);")
    suite.write_text('images = { postgres = "postgis/postgis:17-3.5" }\n' + suite.read_text())
    with StandInDaemon(temp / "docker.sock", get_engine("postgres")) as daemon:
        daemon.pulled = True
        docker = {"DOCKER_HOST": f"unix://{temp}/docker.sock", "TESTCONTAINERS_CONNECTION_MODE": "docker_host"}
        result = lab.cli("run", "--server-version", "postgres=16", HARNESS_SERVERS="container", **docker)
    assert [created["Image"] for created in daemon.created] == ["postgis/postgis:17-3.5"]
    assert (result.returncode, result.stderr, daemon.removed) == (3, "", True)
    assert "holds version 17" in lab.measurement()["cells"][0]["findings"][0]["message"]


@pytest.mark.parametrize("mode", ["bridge_ip", "gateway_ip"])
def test_no_container_starts_where_dockers_loopback_may_not_be_ours(temp, monkeypatch, mode):
    from testcontainers.core.config import ConnectionMode, testcontainers_config

    monkeypatch.setattr(testcontainers_config, "connection_mode_override", ConnectionMode(mode))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{temp}/docker.sock")
    engine = get_engine("postgres")
    with (
        StandInDaemon(temp / "docker.sock", engine) as daemon,
        pytest.raises(UnavailableError, match="set TESTCONTAINERS_CONNECTION_MODE=docker_host"),
        provide(engine, ServerOptions("container"), "x"),
    ):
        pytest.fail("a server started")
    assert daemon.created == []


def test_sqld_is_asked_for_by_its_image_tag():
    label = "libsql-remote@v0.24.32"
    assert get_engine(label).name == "libsql-remote"
    assert ServerOptions().of(label) == ServerOptions.parse("auto", ["libsql-remote=v0.24.32"])
    for wrong in ("postgres@v17", "libsql-remote@v", "libsql-remote@../x"):
        with pytest.raises(InputError, match="names no server version"):
            get_engine(wrong)


def test_a_server_that_dies_is_reported_without_a_traceback(temp, monkeypatch, capfd):
    monkeypatch.setattr(tempfile, "tempdir", str(temp))
    monkeypatch.setenv("TMPDIR", str(temp))
    with ServerPool("conda", progress=2) as scratch:
        server = scratch.server("postgres")
        postmaster = int((server.folder / "data/postmaster.pid").read_text().split()[0])
        os.kill(postmaster, signal.SIGQUIT)
        eventually(lambda: not server.folder.exists())
    said = capfd.readouterr().err
    assert ("The postgres server died during the run" in said, "immediate shutdown" in said) == (True, True)
    assert ("Traceback" in said, list(temp.iterdir())) == (False, [])


def test_the_keeper_logs_the_providers_that_it_tries_if_we_log(lab, monkeypatch, caplog, capfd):
    url = lab.shared.host("postgres").admin.url
    monkeypatch.setenv("HARNESS_POSTGRES_URL", url.render_as_string(hide_password=False))
    with caplog.at_level(logging.DEBUG, "harness"), ServerPool(progress=2) as scratch:
        scratch.server("postgres")
    said = capfd.readouterr().err
    assert ("The provider url serves postgres at" in said, url.password in said) == (True, False)


def test_work_is_done_once_for_all_who_share_a_run(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    first, second = (RunFolder("0" * 12) for _ in range(2))
    first.join()
    second.join()
    assert first.once("key", lambda: "first") == second.once("key", lambda: "second") == "first"
    first.leave()
    assert not second.is_over()
    second.leave()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.nightly
def test_ctrl_c_under_xdist_leaves_nothing(lab, temp):
    environment = lab.environment(TMPDIR=str(temp), HARNESS_SERVERS="conda")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-n",
        "2",
        "--harness-engine",
        "postgres",
        f"--basetemp={lab.folder}/base",
    ]
    run, (port,) = waiting_run(lab, "postgres", environment, command)
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait() == pytest.ExitCode.INTERRUPTED
    assert (list(temp.iterdir()), listeners_on(port)) == ([], set())
    eventually(lambda: not processes_under(temp))


@pytest.mark.nightly
def test_a_postgres_user_that_is_no_superuser_is_enough(lab):
    admin, name = lab.shared.host("postgres").admin, f"modest_{new_run_id()}"
    lab.suite("postgres", OLD, "ALTER TABLE t ADD COLUMN n integer;", more='[postures.tokyo]\ntime_zone = "Asia/Tokyo"')
    with admin.connect() as session:
        session.execute(f"CREATE ROLE {name} LOGIN CREATEDB CREATEROLE PASSWORD 'secret'")
        url = admin.url.set(username=name, password="secret").render_as_string(hide_password=False)
        result = lab.cli("run", HARNESS_POSTGRES_URL=url)
        session.execute(f"DROP ROLE {name}")
    assert (result.returncode, result.stderr) == (0, ""), result.stdout


def test_what_a_restore_skips_on_a_named_server_is_said(lab):
    lab.write("old.sql", f"{OLD}GRANT SELECT ON t TO absent_{new_run_id()};\n")
    result = lab.cli("measure", "old.sql", "--engine", "postgres", engines=["postgres"])
    assert (result.returncode, "names roles that the server lacks" in result.stderr) == (0, True), result.stderr
