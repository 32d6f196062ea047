"""What a whole run makes of declarations: their releases, the idle ones, suggestions, and strictness."""

import json

import pytest
from packaging.version import Version
from support.lab import codes
from support.projects import engines
from support.stores import ADD_NOTE, USERS

from harness import api
from harness.errors import InputError
from harness.report.merge import merge
from harness.report.to_paste import to_paste
from harness.suite.releases import version_in

WIPE = "UPDATE users SET email = upper(email);"
FOR_RELEASE_2 = '[[rewrite]]\ntable = "users"\ncolumns = "email"\nrelease = "2.0"'
LOSES_AN_INDEX = USERS + "CREATE INDEX by_age ON users (age);", "DROP INDEX by_age;"


def run(lab, **options):
    return api.run(folder=lab.folder, pool=lab.shared, jobs=1, **options)


def with_stores(lab, path, *names):
    for name in names:
        lab.write(f"stores/{name}.sql", (lab.folder / "old.sql").read_text())
    path.write_text(path.read_text().replace('"old.sql"', json.dumps([f"stores/{name}.sql" for name in names])))


def with_head(path, lines):
    path.write_text(f"{lines}\n{path.read_text()}")


@pytest.mark.parametrize(
    ("name", "version"),
    [("v1.10", "1.10"), ("pg14-shop-1.2", "1.2"), ("fixture_18_0_0", "18.0.0"), ("2.0-rc1", "2.0rc1"), ("app-7", "7")],
)
def test_a_name_gives_its_version(name, version):
    assert version_in(name) == Version(version)


@pytest.mark.parametrize(("columns", "found"), [("age", ["suite.idle-declaration"]), ("email", [])])
def test_merged_shards_find_an_idle_declaration_that_one_of_them_did_not_meet(lab, columns, found):
    declared = f'[[rewrite]]\ntable = "users"\ncolumns = "{columns}"\ncells.posture = ["a", "b"]\n'
    for_all = '[[rewrite]]\ntable = "users"\ncolumns = "email"\n'
    lab.suite("sqlite", USERS, WIPE, more=f"[postures.a]\n[postures.b]\n[postures.c]\n{declared}{for_all}")
    merged = merge([run(lab, shard=shard, strict=True) for shard in ("3/3", "2/3", "1/3")])
    assert [each.code for each in merged.findings] == found
    assert merged.findings == run(lab, strict=True).findings


def test_a_release_limits_a_declaration_to_the_older_stores(lab):
    with_stores(lab, lab.suite("sqlite", USERS, WIPE, more=FOR_RELEASE_2), "v1.9", "v1.10", "v2.0-rc1", "v2.0", "v10.0")
    verdicts = {cell.store: cell.verdict for cell in run(lab).cells}
    assert verdicts == {"v1.9": "pass", "v1.10": "pass", "v2.0-rc1": "pass", "v2.0": "fail", "v10.0": "fail"}


def test_a_store_of_no_known_release_is_named_and_not_excused(lab):
    with_stores(lab, lab.suite("sqlite", USERS, WIPE, more=FOR_RELEASE_2), "v1", "legacy")
    whole = run(lab)
    assert {cell.store: cell.verdict for cell in whole.cells} == {"v1": "pass", "legacy": "fail"}
    assert [found.code for found in whole.findings] == ["suite.release-unknown"]
    assert "legacy" in whole.findings[0].message


@pytest.mark.parametrize(
    ("declaration", "says"),
    [
        ('[[delete]]\ntable = "user"', "names no table. Did you mean 'users'?"),
        ('[[delete]]\ntable = "users"\nwhere = "age > 200"', "it picks no row"),
        ('[[drop]]\ntable = "users"\ncolumns = "agee"', "names no column"),
        ('[[drop]]\ntable = "users"\ncolumns = "age"', "it is still there"),
        ('[[rename]]\ntable = "users"\nto = "people"', "nothing has the new name"),
        ('[[rewrite]]\ntable = "users"\ncolumns = "age"', "no value changed"),
        ('[[ledger]]\ntable = "history"', "names no table"),
        ('[[alter]]\ntable = "users"\nobjects = "age"', "excuses nothing"),
        ('[[backfill]]\ntable = "users"\ncolumns = "age"', "excuses nothing"),
        ('[[insert]]\ntable = "users"', "excuses nothing"),
        ('[[move]]\nfrom = "users"\nto = "users"\nwhere = "age > 200"', "it picks no old row"),
        ('[[move]]\nfrom = "user"\nto = "users"\nhas = "user"', "its `has` or `lacks` rules the store out"),
        ('[[assert]]\nname = "n"\nsql = "SELECT 1"\nhas = "users.agee"', "its `has` or `lacks` rules the store out"),
        ('[[owner]]\ntable = "users"\nto = "1"', "the suite names no tenant column"),
        ('[tenant]\ncolumn = "id"\n[[owner]]\ntable = "user"\nto = "1"', "names no table"),
    ],
)
def test_an_idle_declaration_fails_only_a_strict_run(lab, declaration, says):
    lab.suite("sqlite", USERS, ADD_NOTE, more=declaration)
    whole = run(lab)
    assert [found.code for found in whole.findings] == ["suite.idle-declaration"]
    assert says in whole.findings[0].message
    assert (whole.exit_status, run(lab, strict=True).exit_status) == (0, 1)


def test_a_declaration_that_comes_true_in_one_store_is_not_idle(lab):
    path = lab.suite(
        "sqlite",
        USERS,
        "DELETE FROM users WHERE age < 18;\n" + ADD_NOTE,
        more='[[delete]]\ntable = "users"\nwhere = "age < 18"',
    )
    with_stores(lab, path, "v1", "v2")
    lab.write("stores/v2.sql", USERS.replace(", 7)", ", 70)"))
    assert run(lab, strict=True).exit_status == 0
    assert run(lab, strict=True, stores=["v2"]).exit_status == 0


@pytest.mark.parametrize("engine", engines("sqlite"))
@pytest.mark.parametrize(
    ("upgrade", "first_lines"),
    [
        ("ALTER TABLE users RENAME COLUMN age TO years;", '[[rename]]\ntable = "users"\ncolumn = "age"\nto = "years"'),
        ("ALTER TABLE users RENAME TO people;", '[[rename]]\ntable = "users"\nto = "people"'),
        (
            "ALTER TABLE users ADD years integer;\nALTER TABLE users DROP COLUMN age;",
            '[[drop]]\ntable = "users"\ncolumns = "age"',
        ),
        ("DROP TABLE users;", '[[drop]]\ntable = "users"'),
        ("DELETE FROM users WHERE id = 2;", '[[delete]]\ntable = "users"\nwhere = '),
        (WIPE, '[[rewrite]]\ntable = "users"\ncolumns = "email"'),
        ("UPDATE users SET age = 0 WHERE age IS NULL;", '[[backfill]]\ntable = "users"\ncolumns = "age"'),
        ("INSERT INTO users VALUES (4, 'd', 4);", '[[insert]]\ntable = "users"'),
    ],
)
def test_what_a_failure_suggests_is_narrow_and_makes_it_pass(lab, engine, upgrade, first_lines):
    old = USERS + "CREATE TABLE other (id integer PRIMARY KEY);"
    lab.suite(engine, old, upgrade)
    (suggestion,) = to_paste(run(lab, strict=True).cells)
    assert suggestion.startswith(first_lines)
    path = lab.suite(engine, old, upgrade)
    path.write_text(path.read_text() + suggestion)
    assert run(lab, strict=True).exit_status == 0


@pytest.mark.parametrize("engine", engines("sqlite"))
@pytest.mark.parametrize("value", ["NULL", "'x'"])
def test_a_rewrite_that_flattens_is_offered_its_value(lab, engine, value):
    upgrade = f"UPDATE users SET email = {value} WHERE id < 3;"
    path = lab.suite(engine, USERS, upgrade, more='[[rewrite]]\ntable = "users"\ncolumns = "email"\nwhere = "id < 3"\n')
    (suggestion,) = to_paste(run(lab, strict=True).cells)
    assert suggestion.endswith(f'where = "id < 3"\nto = "{value}"')
    path.write_text(path.read_text() + suggestion)
    assert run(lab, strict=True).exit_status == 0


def test_a_suggested_alteration_hides_no_later_one(lab):
    old, upgrade = LOSES_AN_INDEX
    old += "\nCREATE INDEX by_email ON users (email);"
    lab.suite("sqlite", old, upgrade)
    (suggestion,) = to_paste(run(lab, strict=True).cells)
    lab.suite("sqlite", old, upgrade + "\nDROP INDEX by_email;", more=suggestion)
    (cell,) = run(lab, strict=True).cells
    assert [found.object for found in cell.findings if found.fails] == ["by_email"]


@pytest.mark.parametrize(("column", "more"), [("token", ""), ("name", 'env = { APP_SECRET = "hunter2" }')])
def test_a_suggestion_shows_no_secret(lab, column, more):
    old = f"CREATE TABLE login ({column} text PRIMARY KEY);\nINSERT INTO login VALUES ('hunter2'), ('b');"
    lab.suite("sqlite", old, f"DELETE FROM login WHERE {column} <> 'b';", more=more)
    (offered,) = to_paste(run(lab, out="out").cells)
    assert offered.startswith("[[accept]]")
    assert not [path for path in (lab.folder / "out").rglob("*.*") if "hunter2" in path.read_text()]


@pytest.mark.parametrize(
    ("head", "status"),
    [
        ("", 0),
        ("strict = true", 1),
        ('severity = { "schema.index-lost" = "error" }', 1),
        ('severity = { schema.index-lost = "error" }', 1),
        ('strict = true\nseverity = { "schema.*" = "advice" }', 0),
        ('severity = { "schema.*" = "error", "schema.index-lost" = "warning" }', 0),
    ],
)
def test_strict_and_severity_decide_what_fails(lab, head, status):
    with_head(lab.suite("sqlite", *LOSES_AN_INDEX), head)
    assert run(lab).exit_status == status


@pytest.mark.parametrize(
    ("line", "says"), [('"rows.lost" = "warning"', "always fails"), ('"schema.nope" = "error"', "no finding's code")]
)
def test_a_severity_that_cannot_hold_is_refused(lab, line, says):
    lab.suite("sqlite", *LOSES_AN_INDEX, more=f"[severity]\n{line}")
    with pytest.raises(InputError, match=says):
        run(lab)


def test_the_last_line_says_what_strict_would_fail_on(lab):
    lab.suite("sqlite", *LOSES_AN_INDEX)
    lenient, strict = lab.cli("run"), lab.cli("run", "--strict")
    assert lenient.stdout.splitlines()[-1].endswith("--strict would fail on 1 warning")
    assert (lenient.returncode, strict.returncode) == (0, 1)
    assert 'objects = "by_age"' in strict.stdout


def test_ledgers_are_named_and_not_counted_as_tested(lab):
    old = USERS + "CREATE TABLE alembic_version (version_num text);\nINSERT INTO alembic_version VALUES ('a');"
    lab.suite("sqlite", old, ADD_NOTE + "\nUPDATE alembic_version SET version_num = 'b';")
    assert "alembic_version" in lab.cli("run").stdout
    (cell,) = lab.measurement()["cells"]
    assert cell["ledgers"] == ["alembic_version", "schema_migrations"]
    assert (cell["coverage"]["changed"], cell["coverage"]["with_rows"]) == (1, 1)


@pytest.mark.parametrize(
    ("later", "status"),
    [
        ("UPDATE users SET email = 'x' WHERE id = 1;", 0),
        ("UPDATE users SET email = 'x' WHERE id = 2;", 1),
        ("UPDATE users SET email = 'y' WHERE id = 1;", 1),
    ],
)
def test_a_baseline_hides_no_other_row_or_value(lab, later, status):
    lab.suite("sqlite", USERS, "UPDATE users SET email = 'x' WHERE id = 1;")
    run(lab, out="then")
    lab.suite("sqlite", USERS, later)
    run(lab, out="now")
    now = api.report(lab.folder / "now", baseline=lab.folder / "then")
    assert codes(now.cells[0]) == {"rows.changed users"}
    assert now.exit_status == status
