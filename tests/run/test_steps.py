"""How a subject is launched, and what becomes of one that misbehaves."""

import json
import sys
from pathlib import Path

import pytest
from support.lab import codes

OLD = "CREATE TABLE t (a integer);\nINSERT INTO t VALUES (1);\n"
CHANGE = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('CREATE TABLE IF NOT EXISTS u (a)')\n"


def run(lab, upgrade, more="", **files):
    """`upgrade` is the TOML of the steps. Each of `files` becomes a Python file."""
    lab.write("old.sql", OLD)
    for name, text in files.items():
        lab.write(f"{name}.py", text)
    lab.write("upgrade-harness.toml", f'stores = "old.sql"\n[subject]\nupgrade = {upgrade}\n{more}')
    return [each.result for each in lab.cells()]


def python(script, arguments="{path}"):
    return json.dumps(f"{sys.executable} {script}.py {arguments}")


def is_running(pid):
    return Path(f"/proc/{pid}").exists()


def test_placeholders_are_filled_inside_words_and_no_shell_runs(lab):
    words = "{path} --url={url} '{posture} {engine}' {work} {other} ${path} '$(touch made)' ; *"
    (cell,) = run(lab, python("show", words), show=CHANGE + "import os; print(sys.argv[2:], os.listdir(sys.argv[4]))")
    assert cell.step("upgrade").output.strip() == (
        "['--url=sqlite:///{path}', 'default sqlite', '{work}', '{other}', '${path}', '$(touch made)', ';', '*'] []"
    )
    assert not (lab.folder / "made").exists()


def test_a_subject_inherits_no_other_database(lab, monkeypatch):
    for name in ("PGHOST", "PGSSLMODE", "MYSQL_HOST", "OS_DATABASE_URL", "DATABASE_URL", "HARNESS_LIBSQL_URL", "KEPT"):
        monkeypatch.setenv(name, "elsewhere")
    show = (
        CHANGE
        + "import os; print(sorted(k for k, v in os.environ.items() if v == 'elsewhere'), os.environ['DATABASE_URL'], os.environ['MINE'])"
    )
    (cell,) = run(lab, python("show"), 'inherit = ["PGSSL*"]\nenv = { MINE = "{engine}" }', show=show)
    assert cell.step("upgrade").output == "['KEPT', 'PGSSLMODE'] sqlite:///{path} sqlite\n"


def test_steps_share_their_work_folder_and_stop_at_a_failure(lab):
    steps = [
        f"{{ run = {python('write', '{path} {work}')}, exits = [0, 3] }}",
        f"{{ run = {python('read', '{path} {work}')}, name = 'read' }}",
        f"{{ run = {python('write', '{path} {work}')}, name = 'never' }}",
    ]
    write = "import sys; open(sys.argv[2] + '/note', 'x').write('left'); sys.exit(3)"
    (cell,) = run(
        lab, f"[{', '.join(steps)}]", write=write, read="import sys; sys.exit(open(sys.argv[2] + '/note').read())"
    )
    assert [(step.name, step.status) for step in cell.steps] == [("upgrade-1", 3), ("read", 1)]
    assert cell.findings[0].message == "the step read exited with status 1. Its output ended with:\nleft"


@pytest.mark.parametrize(
    ("body", "status"),
    [("pass", 0), ("return True", 0), ("return False", 1), ("return 256", 1), ("raise SystemExit(4)", 4), ("1 / 0", 1)],
)
@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_callable_gets_the_url_and_gives_a_status(lab, kind, body, status):
    app = f"{kind} upgrade(url):\n    print(url)\n    {body}\n"
    (cell,) = run(lab, '{ call = "app:upgrade" }', app=app)
    assert cell.step("upgrade").status == status
    assert cell.step("upgrade").output.startswith("sqlite:///{path}\n")


def test_a_callable_reads_its_posture_when_it_is_imported(lab):
    app = "import os\nMODE = os.environ['MODE']\ndef upgrade(url):\n    raise SystemExit(MODE)\n"
    postures = "[postures.a]\nenv = { MODE = 1 }\n[postures.b]\nenv = { MODE = true }"
    cells = run(lab, '{ call = "app:upgrade" }', postures, app=app)
    assert [cell.step("upgrade").output for cell in cells] == ["1\n", "true\n"]


MISBEHAVIOUR = {
    "hang": ("import time; time.sleep(99)", "upgrade.timed-out", "after its limit of 3 s"),
    "crash": ("import os; os.abort()", "upgrade.failed", "killed by signal 6"),
    "flood": ("while True: print('x' * 99999)", "upgrade.failed", "after printing over 64 MB"),
    "garbage": ("import sys; sys.stdout.buffer.write(b'\\xff\\x1b[2J'); sys.exit(1)", "upgrade.failed", "status 1"),
}


@pytest.mark.parametrize("how", MISBEHAVIOUR)
def test_misbehaviour_is_that_cells_result_and_its_children_end(lab, how):
    script, code, says = MISBEHAVIOUR[how]
    app = CHANGE + (
        "import os, subprocess\n"
        "if os.environ.get('BAD'):\n"
        "    for own in (False, True):\n"
        "        print(subprocess.Popen(['sleep', '99'], start_new_session=own).pid, file=open('pids', 'a'), flush=True)\n"
        f"    exec({script!r})\n"
    )
    limit = 3 if how == "hang" else 60
    bad, good = run(
        lab, python("app"), f"timeout = {limit}\n[postures.bad]\nenv = {{ BAD = 1 }}\n[postures.good]", app=app
    )
    assert (codes(bad), bad.outcome, good.verdict) == ({code}, "failed", "pass")
    assert says in bad.findings[0].message
    assert len(bad.step("upgrade").output) < 70_000
    pids = (lab.folder / "pids").read_text().split()
    assert len(pids) == 2
    assert not any(map(is_running, pids))


@pytest.mark.parametrize(
    ("upgrade", "more", "says"),
    [
        ('"no-such-program {url}"', "", "could not start no-such-program: No such file or directory"),
        ('{ call = "no_such_module:main" }', "", "No module named 'no_such_module'"),
        ('{ call = "os:getcwd" }', 'preload = ["no_such_module"]', "No module named 'no_such_module'"),
    ],
)
def test_a_missing_command_fails_its_cell(lab, upgrade, more, says):
    (cell,) = run(lab, upgrade, more)
    assert codes(cell) == {"upgrade.failed"}
    assert says in cell.findings[0].message


def test_an_upgrade_that_ignores_the_url_stops_the_run(lab):
    first, second = run(lab, '"true {url}"', "[postures.a]\n[postures.b]")
    assert (codes(first), first.verdict) == ({"upgrade.no-change"}, "fail")
    assert (second.outcome, second.verdict, second.steps) == ("not-run", "error", ())
    assert [step.name for step in first.steps] == ["upgrade"]


def test_unless_the_suite_expects_no_change(lab):
    accept = '[[accept]]\ncode = "upgrade.no-change"\nreason = "This release has no migration."'
    assert [cell.verdict for cell in run(lab, '"true {url}"', f"[postures.a]\n[postures.b]\n{accept}")] == ["pass"] * 2


def test_a_fresh_install_that_ignores_the_url_stops_the_run_before_any_upgrade(lab):
    first, second = run(lab, '"touch made {work}/{engine} {path}"', 'fresh = "true {url}"\n[postures.a]\n[postures.b]')
    assert (codes(first), first.outcome, second.verdict) == ({"upgrade.fresh-empty"}, "not-run", "error")
    assert not (lab.folder / "made").exists()


def test_a_failed_upgrade_cannot_be_accepted(lab):
    (cell,) = run(lab, '"false {url}"', '[[accept]]\ncode = "upgrade.failed"\nreason = "No."')
    assert cell.verdict == "fail"


@pytest.mark.parametrize(
    ("upgrade", "more", "found"),
    [
        ("APP", 'boot = "false {url}"', {"upgrade.boot-refused"}),
        (
            '"ls {path} no-such-file"',
            'boot = "true {url}"\n[[refusal]]\nexit = 2\nsays = "no-such-file"\nboots = false',
            {"upgrade.boot-served"},
        ),
        (
            '"ls {path} no-such-file"',
            'boot = "false {url}"\n[[refusal]]\nexit = 2\nsays = "no-such-file"\nboots = true',
            {"upgrade.boot-refused"},
        ),
        ('"ls {path} no-such-file"', '[[refusal]]\nexit = 1\nsays = "no-such-file"', {"upgrade.failed"}),
        ("APP", 'plan = "echo {url}"', {"upgrade.plan-failed"}),
        (
            "APP",
            """plan = { run = ["echo", '{"changes": [{"category": "odd"}]}', "{url}"] }""",
            {"upgrade.plan-failed"},
        ),
    ],
)
def test_boot_refusal_and_plan(lab, upgrade, more, found):
    (cell,) = run(lab, upgrade.replace("APP", python("app")), more, app=CHANGE)
    assert codes(cell) == found


def test_the_subjects_plan_is_counted_and_decides_nothing(lab):
    plan = 'print(\'connecting\\n{"changes": [{"category": "safe"}, {"category": "destructive"}]}\')'
    (cell,) = run(lab, python("app"), f"plan = {python('plan')}", app=CHANGE, plan=plan)
    assert (cell.drift.safe, cell.drift.needs_confirm, cell.drift.destructive, cell.verdict) == (1, 0, 1, "pass")


@pytest.mark.parametrize(("flags", "found"), [("", set()), ("-I", {"upgrade.posture-ignored"})])
def test_foreign_keys_reach_a_python_command_or_the_cell_says_that_they_did_not(lab, flags, found):
    app = CHANGE + "print(sqlite3.connect(sys.argv[1]).execute('PRAGMA foreign_keys').fetchone())"
    (cell,) = run(lab, python(f"{flags} app"), "[postures.on]\nforeign_keys = true", app=app)
    assert (codes(cell), cell.step("upgrade").output) == (found, "(0,)\n" if found else "(1,)\n")


def test_a_subject_that_destroys_its_database_does_not_pass(lab):
    (cell,) = run(lab, '"cp old.sql {path}"')
    assert cell.verdict == "error"
    assert "not a database" in cell.findings[0].message


def test_a_subject_has_rights_on_its_scratch_database_alone(lab, server_engine):
    lab.suite(server_engine, OLD, "CREATE USER intruder;")
    (only,) = lab.cells()
    assert codes(only.result) == {"upgrade.failed"}
    assert "denied" in only.result.step("upgrade").output
