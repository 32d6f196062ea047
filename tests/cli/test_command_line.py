"""`run` from the outside: its table, its files and its exit status."""

import os
import pty
import re
import shlex
import socket
import subprocess
import sys
from contextlib import suppress

import pytest
from support.lab import MIGRATE

OLD = "CREATE TABLE t (id integer PRIMARY KEY, name varchar(40));\nINSERT INTO t VALUES (1, 'Ann');\n"
GOOD, LOSSY = "ALTER TABLE t ADD COLUMN n integer;", "UPDATE t SET name = 'Bob';"


def one_line(lab, upgrade, *more, engine="sqlite", **environment):
    lab.write("old.sql", OLD)
    lab.write("upgrade.sql", upgrade)
    lab.write("fresh.sql", OLD.splitlines()[0] + "\n" + upgrade)
    commands = ["--upgrade", f"{MIGRATE} {{url}} upgrade.sql", "--fresh", f"{MIGRATE} {{url}} fresh.sql"]
    return lab.cli("run", "--store", "old.sql", *commands, "--engine", engine, *more, engines=[engine], **environment)


def test_one_line_gives_the_whole_verdict(lab, engine):
    result = one_line(lab, GOOD, engine=engine)
    assert result.returncode == 0
    assert result.stdout.split("-\n")[-1].split() == f"old {engine} 1 > 2 1 > 2 pass PASS. 1 cell: 1 pass".split()
    measurement = lab.measurement()
    (cell,) = measurement["cells"]
    assert (measurement["format"], cell["source"], cell["drift"], cell["before"]["rows"]) == (1, "given", None, 1)
    assert set(cell["seconds"]) == {"subject", "harness"}
    assert "| old " in (lab.folder / "reports/latest/measurement.md").read_text()
    assert list((lab.folder / "temp").iterdir()) == []


def test_a_failure_prints_the_command_that_runs_just_that_cell(lab):
    result = one_line(lab, LOSSY)
    assert result.returncode == 1
    assert "error rows.changed t: column name changed in 1 row: id=1 was 'Ann', is 'Bob'" in result.stdout
    (line,) = [line for line in result.stdout.splitlines() if "Run just this cell" in line]
    assert lab.cli(*shlex.split(line.partition(": ")[2])[1:]).stdout == result.stdout


def test_the_command_for_one_cell_leaves_the_shard_behind(lab):
    lab.suite("sqlite", OLD, LOSSY, more="[postures.a]\n[postures.b]")
    assert "upgrade-harness run --store old --posture b --engine sqlite\n" in lab.cli("run", "--shard=2/2").stdout


def on_a_terminal(lab, *arguments, **environment):
    ours, theirs = pty.openpty()
    environment = lab.environment(**{"TERM": "xterm", "NO_COLOR": ""} | environment)
    with subprocess.Popen(lab.command(*arguments), cwd=lab.folder, env=environment, stdout=theirs, stderr=theirs):
        os.close(theirs)
        printed = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error
            while chunk := os.read(ours, 4096):
                printed += chunk
    os.close(ours)
    return printed.decode()


@pytest.mark.nightly
def test_a_terminal_gets_a_bar_and_colour_and_a_pipe_gets_plain_lines(lab):
    lab.suite("sqlite", OLD, LOSSY, more="[postures.a]\n[postures.b]")
    printed = on_a_terminal(lab, "run")
    assert re.search(r"\r 50%.* 1/2 .*1 did not pass", printed)
    assert "\x1b[1;31mFAIL\x1b[0m old-a-sqlite" in printed
    assert "\x1b" not in on_a_terminal(lab, "report", NO_COLOR="1")
    piped = lab.cli("run", "--jobs", "1")
    assert piped.stderr == "[1/2] fail old-a-sqlite\n[2/2] fail old-b-sqlite\n"
    assert "\x1b" not in piped.stdout


def test_a_flag_hides_the_values(lab):
    result = one_line(lab, LOSSY, "--hide-values")
    written = "".join(path.read_text() for path in (lab.folder / "reports/latest").glob("*.*"))
    assert "changed in 1 row: id=1" in result.stdout
    assert "Ann" not in result.stdout + written


def test_the_lines_to_paste_make_the_run_pass_and_go_stale_with_the_finding(lab):
    suite = lab.suite("sqlite", OLD, LOSSY)
    printed = lab.cli("run").stdout
    pasted = printed[printed.index("[[rewrite]]") :].partition("\n\n")[0]
    accepted = '[[accept]]\ncode = "rows.changed"\ntable = "t"\nreason = "Ann is Bob now."'
    plain = suite.read_text()
    for lines, code in {pasted: "suite.idle-declaration", accepted: "suite.stale-acceptance"}.items():
        suite.write_text(plain + lines)
        lab.write("upgrade.sql", LOSSY)
        assert lab.cli("run").returncode == 0
        lab.write("upgrade.sql", GOOD)
        stale = lab.cli("run", "--strict")
        assert (stale.returncode, f"error {code} t: " in stale.stdout) == (1, True)


def test_an_acceptance_is_not_stale_in_a_run_that_leaves_out_its_cells(lab):
    accept = '[postures.a]\n[postures.b]\n[[accept]]\ncode = "rows.lost"\ntable = "t"\nreason = "Why."'
    lab.suite("sqlite", OLD, GOOD, more=accept)
    assert lab.cli("run", "--posture", "a").returncode == 0
    assert lab.cli("run", "--jobs", "2").returncode == 1


def test_an_acceptance_covers_only_its_table_and_its_cells(lab):
    accept = '[[accept]]\ncode = "rows.changed"\ntable = "{}"\ncells = {{ posture = "{}" }}\nreason = "Why."\n'
    lab.suite(
        "sqlite", OLD, LOSSY, more="[postures.a]\n[postures.b]\n" + accept.format("t", "a") + accept.format("u", "b")
    )
    assert [run.result.verdict for run in lab.cells()] == ["pass", "fail"]


@pytest.mark.nightly
def test_an_engine_that_cannot_be_had_is_3_only_if_it_was_asked_for(lab):
    for name in ("database", "postgres"):
        lab.write(f"old/{name}.sql", OLD)
    lab.write("upgrade.sql", GOOD)
    arguments = ["run", "--store", "old", "--upgrade", f"{MIGRATE} {{dsn}} upgrade.sql"]
    assert lab.cli(*arguments).returncode == 0
    assert [cell["verdict"] for cell in lab.measurement()["cells"]] == ["pass", "unavailable"]
    assert lab.cli(*arguments, "--engine", "sqlite", "--engine", "postgres").returncode == 3
    (lab.folder / "old/database.sql").unlink()
    assert lab.cli(*arguments).returncode == 3


def test_an_unreachable_server_says_what_was_tried_and_keeps_its_password(lab, server_engine):
    lab.write("old.sql", OLD)
    with socket.socket() as closed:  # bound and not listening, so the port is ours and refuses
        closed.bind(("127.0.0.1", 0))
        address = f"{server_engine}://ann:hunter22@127.0.0.1:{closed.getsockname()[1]}/db"
        variable = f"HARNESS_{server_engine.upper()}_URL"
        arguments = ["run", "--store", "old.sql", "--upgrade", "true {url}", "--engine", server_engine]
        result = lab.cli(*arguments, **{variable: address, "HARNESS_SERVERS": "auto"})
    assert result.returncode == 3
    assert f"url: {variable}: Cannot connect to" in result.stdout
    assert "hunter22" not in result.stdout + result.stderr + str(lab.measurement())


def test_passwords_reach_no_log_or_report(lab, server_engine):
    lab.write("old.sql", OLD)
    tell = f'{sys.executable} -c \'import sys, os; open("secret", "w").write(sys.argv[2]); sys.exit(str([sys.argv, os.environ["API_TOKEN"]]))\' {{url}} {{password}}'
    arguments = ["run", "--store", "old.sql", "--upgrade", tell, "--engine", server_engine]
    result = lab.cli(*arguments, engines=[server_engine], API_TOKEN="a-token-of-mine")
    written = "".join(path.read_text() for path in (lab.folder / "reports").rglob("*.*"))
    assert ":***@127.0.0.1" in written
    for secret in ((lab.folder / "secret").read_text(), "a-token-of-mine"):
        assert secret not in written + result.stdout + result.stderr


def test_users_text_stays_text_in_the_terminal_and_in_markdown(lab):
    name = '"<b>|[x](y)\x1b[2J"'
    lab.suite("sqlite", f"CREATE TABLE {name} (a);\nINSERT INTO {name} VALUES (1);", f"DELETE FROM {name};")
    assert "<b>|[x](y)\\x1b[2J: 1 row lost" in lab.cli("run").stdout
    assert r"| \<b>\|\[x\](y)\\x1b\[2J |" in (lab.folder / "reports/latest/measurement.md").read_text()


def test_an_empty_store_is_called_untested(lab):
    lab.suite("sqlite", OLD.splitlines()[0], GOOD)
    printed = lab.cli("run").stdout
    assert "warning coverage.none" in printed
    assert "0 of 1 changed tables held rows. Untested: t" in printed


def test_keep_leaves_a_sqlite_file_and_the_way_to_open_it(lab):
    one_line(lab, LOSSY, "--keep")
    lab.cli("measure", "old.sql")  # a later run sweeps, and must leave it
    client, path = shlex.split(lab.measurement()["cells"][0]["kept"])
    assert client == "sqlite3"
    assert "rows: 2" in lab.cli("measure", path).stdout


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("run", "There is no upgrade-harness.toml here"),
        ("run --store old.sql --upgrade migrate", "--reads-database-url"),
        ("run --store missing.sql --upgrade {url}", "The store missing.sql does not exist"),
        ("run --store old.sql --upgrade {url} --out old.sql/x", "Cannot write reports to"),
        ("run --suite ownership --store fixture-18", "Did you mean 'fixture-18.0'? Valid: fixture-17."),
        ("run --suite ownership --server-version postgres=new", "Write postgres=16"),
        ("measure oracle://ann:hunter22@db/x", "Unknown URL scheme 'oracle'"),
        ("measure postgresql://ann:hunter22@db:port/x", "That is not a database URL"),
        ("measure missing.db", "missing.db does not exist"),
        ("open . x", "is not a server that --keep left"),
        ("report", "Cannot read reports/latest: No such file or directory. Give a measurement.json"),
        ("rnu", "No such command"),
    ],
)
def test_bad_usage_is_2(lab, arguments, says):
    lab.write("old.sql", OLD)
    result = lab.cli(*arguments.split())
    assert result.returncode == 2
    assert says in result.stderr
    assert "hunter22" not in result.stderr


def test_the_help_lists_a_command_that_a_package_adds(lab):
    lab.write("extra.py", "import click\nmore = click.Command('more', help='From elsewhere.')")
    lab.write("extra-1.dist-info/METADATA", "Name: extra\nVersion: 1\n")
    lab.write("extra-1.dist-info/entry_points.txt", "[upgrade_harness.commands]\nmore = extra:more\n")
    assert "From elsewhere." in lab.cli("--help").stdout


def test_a_run_on_sqlite_imports_no_sqlalchemy(lab):
    lab.suite("sqlite", OLD, GOOD)
    result = lab.cli("run", PYTHONPROFILEIMPORTTIME="1")
    assert (result.returncode, "pydantic" in result.stderr, "sqlalchemy" in result.stderr) == (0, True, False)


def test_help_imports_nothing_heavy():
    listing = "import sys; from harness.cli import cli; cli(['--help'], standalone_mode=False); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())
    assert "ownership" in modules  # the subcommand, in the help
    assert not modules & {"sqlalchemy", "sqlglot", "pydantic", "pytest", "jinja2", "tqdm"}
