"""Declarations that are fitted to the store, and the owners that rows must get."""

from support.cases import TENANT, Case, each, judge_correct, judge_fault
from support.stores import SQLITE, USERS

NOTES = """
    CREATE TABLE doc (id varchar(9) PRIMARY KEY, org varchar(9));
    INSERT INTO doc VALUES ('d1', 'b'), ('d2', NULL);
    CREATE TABLE note (id integer PRIMARY KEY, org varchar(9), about varchar(9), about_id varchar(9), reply_to integer);
    INSERT INTO note VALUES (1, NULL, 'doc', 'd1', NULL), (2, NULL, NULL, NULL, 1), (3, NULL, 'doc', 'd2', NULL);
"""
OWNERS = f"""{TENANT}
[[define]]
name = "fallback"
sql = "'a'"
[[owner]]
table = "note"
subject = ["about", "about_id"]
to = "SELECT p.org FROM note p WHERE p.id = this.reply_to"
otherwise = "{{fallback}}"
[[owner]]
table = "*"
otherwise = "{{fallback}}"
[[accept]]
code = "tenant.nullable"
table = "*"
reason = "Later."
"""
GIVE = "UPDATE doc SET org = 'a' WHERE org IS NULL;\nUPDATE note SET org = CASE id WHEN 3 THEN 'a' ELSE 'b' END;\n"
LOSE_AGES = "ALTER TABLE users DROP COLUMN age;"
DROP_AGES = '[[drop]]\ntable = "users"\ncolumns = "age"\n'
IDENTIFY = '[[identify]]\nhas = "users.{}"\nversion = "1.0"\n[[identify]]\nversion = "2.0"\n'
OWN_TABLE = USERS + "    CREATE TABLE mine (id integer PRIMARY KEY);"
ADD = "CREATE TABLE added (id integer PRIMARY KEY);"
FRESH = "".join(f"{line}\n" for line in USERS.splitlines() if "INSERT" not in line)
UNMANAGED = '[[unmanaged]]\ntable = "*"\nexcept = "users"'


def misgiven(name, table, key, owner):
    spoil = f"UPDATE {table} SET org = '{owner}' WHERE id = {key};"
    return Case(name, NOTES, GIVE + spoil, {f"tenant.wrong-owner {table}"}, suite=OWNERS, says=f"id={key}")


def still_lost(name, suite):
    return Case(name, USERS, LOSE_AGES, {"rows.column-dropped users"}, SQLITE, suite=suite)


FAULTS = [
    misgiven("a reply does not follow its parent", "note", 2, "a"),
    misgiven("a row does not follow a subject that got its owner in the upgrade", "note", 3, "b"),
    Case(
        "rows do not follow their subject",
        NOTES,
        GIVE + "UPDATE note SET org = 'a';",
        {"tenant.wrong-owner note"},
        suite=OWNERS,
    ),
    Case(
        "a row with no anchor gets a stranger",
        NOTES,
        GIVE.replace("'a'", "'z'"),
        {"tenant.wrong-owner doc"},
        SQLITE,
        suite=OWNERS,
    ),
    still_lost("the store lacks what a declaration needs", DROP_AGES + 'has = ["users", "users.born"]'),
    still_lost("the store has what a declaration excludes", DROP_AGES + 'lacks = ["other", "user*"]'),
    still_lost("the store is told to be new", DROP_AGES + 'release = "2.0"\n' + IDENTIFY.format("born")),
    Case("the upgrade makes an unmanaged table", OWN_TABLE, ADD, {"drift.table-extra added"}, SQLITE, FRESH, UNMANAGED),
]

CORRECT = [
    Case("each row gets its owner", NOTES, GIVE, suite=OWNERS),
    Case("the store fits", USERS, LOSE_AGES, engines=SQLITE, suite=DROP_AGES + 'has = "users.age"\nlacks = "other"'),
    Case(
        "the store is told to be old",
        USERS,
        LOSE_AGES,
        engines=SQLITE,
        suite=DROP_AGES + 'release = "2.0"\n' + IDENTIFY.format("age"),
    ),
    Case("an unmanaged table was there before", OWN_TABLE, ADD, engines=SQLITE, fresh=FRESH + ADD, suite=UNMANAGED),
]


@each(FAULTS)
def test_fault(lab, case, engine):
    judge_fault(lab, case, engine)


@each(CORRECT)
def test_correct_upgrade(lab, case, engine):
    judge_correct(lab, case, engine)


def test_a_step_that_explains_its_failure_is_quoted_from_there(lab):
    lab.write("old.sql", USERS)
    lab.write("app.py", "def main(url):\n    print('Noise', 'Blocked:', *range(9), sep='\\n')\n    return 1")
    step = '{ call = "app:main", explains_from = "Blocked:" }'
    lab.write("upgrade-harness.toml", f'stores = "old.sql"\nengines = ["sqlite"]\n[subject]\nupgrade = {step}')
    (found,) = lab.cells()[0].result.findings
    assert found.message.endswith("It said:\nBlocked:\n0\n1\n2\n3\n4\n5\n6\n7\n8")
    assert "Noise" not in found.message
