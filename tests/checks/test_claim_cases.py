"""A declaration excuses what it says, and no more. Each fault has its correct twin beside it."""

from support.cases import Case, judge_correct, judge_fault
from support.nights import each_by_night
from support.stores import ADD_NOTE, MYSQL, POSTGRES, SQLITE, USERS, rebuild

VOTES = "CREATE TABLE vote (poll integer, voter integer);\nINSERT INTO vote VALUES (7, 1), (7, 1), (7, 1), (8, 2);"
ONE_OF_EACH = '[[delete]]\ntable = "vote"\nwhere = "rowid NOT IN (SELECT max(rowid) FROM vote GROUP BY poll, voter)"'
PINS = "CREATE TABLE pin (id integer PRIMARY KEY, colour varchar(9));\nINSERT INTO pin VALUES (1, 'red'), (2, 'red'), (3, 'red');"
FIRST_PIN_AND_KEY = """
    [[delete]]
    table = "pin"
    where = "id = 1"
    [[drop]]
    table = "pin"
    columns = "id"
    [[alter]]
    table = "pin"
    objects = "*"
"""
EMAILS = '[[rewrite]]\ntable = "users"\ncolumns = "email"\n'
IN_CAPITALS = EMAILS + 'to = "upper(email)"'
ARCHIVE = "CREATE TABLE archive (id integer PRIMARY KEY, email varchar(50), age integer);\n"
CHILDREN_LEAVE = "DELETE FROM users WHERE age < 18;"
CHILDREN_GO = '[[delete]]\ntable = "users"\nwhere = "age < 18"\n'
WHOLE_ROWS = CHILDREN_GO + '[[move]]\nfrom = "users"\nto = "archive"\nwhere = "age < 18"\n'
SOME_COLUMNS = (
    CHILDREN_GO
    + '[[move]]\nname = "children"\nold = "SELECT id, email FROM users WHERE age < 18"\nnew = "SELECT id, email FROM archive"\n'
)
NOTES = "CREATE VIRTUAL TABLE note USING fts5(body);\nINSERT INTO note (rowid, body) VALUES (5, 'tea'), (9, 'jam');"
NEW_NOTES = """
    CREATE VIRTUAL TABLE copy USING fts5(body, tokenize = 'porter');
    INSERT INTO copy ({0}) SELECT {0} FROM note;
    DROP TABLE note;
    ALTER TABLE copy RENAME TO note;
"""
NOTES_ALTERED = '[[alter]]\ntable = "note"\nobjects = "*"'
SCHEMAS = "".join(
    f"CREATE SCHEMA {name};\nCREATE TABLE {name}.item (id integer PRIMARY KEY, title text);\nINSERT INTO {name}.item VALUES (1, 'a');\n"
    for name in ("north", "south")
)
RETITLED = '[[rename]]\ntable = "*.item"\ncolumn = "title"\nto = "label"'
FILL_AGES = "UPDATE users SET age = 0 WHERE age IS NULL;"
ADD_USER = "INSERT INTO users VALUES (4, 'di@example.com', 1);"

FAULTS = [
    Case(
        "removing duplicates removes every copy",
        VOTES,
        "DELETE FROM vote WHERE poll = 7;",
        {"rows.lost vote"},
        SQLITE,
        suite=ONE_OF_EACH,
        says="1 row lost",
    ),
    Case(
        "removing duplicates leaves one too many",
        VOTES,
        "DELETE FROM vote WHERE rowid = 1;",
        {"rows.not-deleted vote"},
        SQLITE,
        suite=ONE_OF_EACH,
    ),
    Case(
        "rows that look alike go with the one that was to go",
        PINS,
        rebuild("pin", "colour varchar(9)", "DISTINCT colour"),
        {"rows.lost pin"},
        suite=FIRST_PIN_AND_KEY,
    ),
    Case(
        "an application's table has a ledger's name",
        "CREATE TABLE schema_version (id integer PRIMARY KEY, topic text, definition text);\nINSERT INTO schema_version VALUES (1, 'a', 'b');",
        "DELETE FROM schema_version;",
        {"rows.lost schema_version"},
    ),
    Case(
        "every table is called a ledger",
        USERS,
        "DELETE FROM users;",
        {"rows.all-ledgers", "coverage.none"},
        suite='[[ledger]]\ntable = "*"',
    ),
    Case(
        "a rewrite empties its column", USERS, "UPDATE users SET email = NULL;", {"rows.flattened users"}, suite=EMAILS
    ),
    Case("a rewrite leaves one value", USERS, "UPDATE users SET email = 'x';", {"rows.flattened users"}, suite=EMAILS),
    Case(
        "a rewrite gives other values than it says",
        USERS,
        "UPDATE users SET email = upper(substr(email, 1, 14));",
        {"rows.rewrite-differs users"},
        suite=IN_CAPITALS,
        says="in 2 rows",
    ),
    Case(
        "a rewrite skips a row",
        USERS,
        "UPDATE users SET email = upper(email) WHERE id < 3;",
        {"rows.rewrite-differs users"},
        suite=IN_CAPITALS,
        says="id=3 should have 'CY@EXAMPLE.COM'",
    ),
    Case(
        "a moved row loses a value",
        USERS,
        ARCHIVE + "INSERT INTO archive SELECT id, email, NULL FROM users WHERE age < 18;\n" + CHILDREN_LEAVE,
        {"rows.move-differs archive"},
        suite=WHOLE_ROWS,
    ),
    Case(
        "a move compares only some columns of the deleted rows",
        USERS,
        ARCHIVE + "INSERT INTO archive SELECT id, email, NULL FROM users WHERE age < 18;\n" + CHILDREN_LEAVE,
        {"rows.move-partial users"},
        suite=SOME_COLUMNS,
        says="no move compares their age",
    ),
    Case(
        "a join repeats a row",
        USERS + "CREATE TABLE hat (owner integer);\nINSERT INTO hat VALUES (1), (1), (2), (3);",
        "CREATE TABLE copy AS SELECT users.* FROM users JOIN hat ON owner = id;\nDROP TABLE users;\nALTER TABLE copy RENAME TO users;",
        {"rows.duplicated users"},
        suite='[[alter]]\ntable = "users"\nobjects = "*"',
    ),
    Case(
        "a search table's rows are numbered again",
        NOTES,
        NEW_NOTES.format("body"),
        {"rows.lost note", "rows.inserted note"},
        SQLITE,
        suite=NOTES_ALTERED,
    ),
    Case("NULLs are filled", USERS, FILL_AGES, {"rows.backfilled users"}),
    Case(
        "a backfill names another column",
        USERS,
        FILL_AGES,
        {"rows.backfilled users"},
        suite='[[backfill]]\ntable = "users"\ncolumns = "email"',
    ),
    Case(
        "NULLs become the time of the run",
        "CREATE TABLE post (id integer PRIMARY KEY, hidden_at timestamp NULL);\nINSERT INTO post VALUES (1, NULL), (2, '2021-03-04');",
        "SET sql_mode = '';\nALTER TABLE post MODIFY hidden_at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP;",
        {"rows.backfilled post"},
        MYSQL,
        says="the time of the run",
    ),
    Case(
        "NULLs are set to the time of the run, and then forbidden",
        "CREATE TABLE post (id integer PRIMARY KEY, hidden_at timestamp);\nINSERT INTO post VALUES (1, NULL), (2, '2021-03-04');",
        rebuild(
            "post", "id integer PRIMARY KEY, hidden_at timestamp NOT NULL", "id, COALESCE(hidden_at, CURRENT_TIMESTAMP)"
        ),
        {"rows.backfilled post"},
        (*SQLITE, *POSTGRES),
        says="the time of the run",
    ),
    Case("a row is added", USERS, ADD_USER, {"rows.inserted users"}),
    Case(
        "an alteration names another index",
        USERS + "CREATE INDEX by_age ON users (age);\nCREATE INDEX by_email ON users (email);",
        "DROP INDEX by_age;\nDROP INDEX by_email;",
        {"schema.index-lost users"},
        (*SQLITE, *POSTGRES),
        suite='[[alter]]\ntable = "users"\nobjects = "by_age"',
    ),
    Case(
        "an acceptance names another column",
        USERS,
        "ALTER TABLE users DROP COLUMN age;\nALTER TABLE users DROP COLUMN email;",
        {"rows.column-dropped users"},
        suite='[[accept]]\ncode = "rows.column-dropped"\ntable = "users"\nobject = "age"\nreason = "Unused."',
    ),
    Case(
        "one schema's column is emptied, where all are to be renamed",
        SCHEMAS,
        "ALTER TABLE north.item RENAME title TO label;\nALTER TABLE south.item DROP title, ADD label text;",
        {"rows.changed south.item"},
        POSTGRES,
        suite=RETITLED,
    ),
    Case(
        "a name in another case is another table",
        'CREATE TABLE "Pin" (id integer);\nCREATE TABLE pin (id integer);\nINSERT INTO "Pin" VALUES (1);\nINSERT INTO pin VALUES (1);',
        'DELETE FROM "Pin";\nDELETE FROM pin;',
        {"rows.lost Pin"},
        POSTGRES,
        suite='[[delete]]\ntable = "pin"',
    ),
]
CORRECT = [
    Case(
        "one of each duplicate stays",
        VOTES,
        "DELETE FROM vote WHERE rowid < 3;",
        engines=SQLITE,
        suite=ONE_OF_EACH,
    ),
    Case(
        "one row goes of several that look alike",
        PINS,
        "DELETE FROM pin WHERE id = 1;" + rebuild("pin", "colour varchar(9)", "colour"),
        suite=FIRST_PIN_AND_KEY,
    ),
    Case(
        "a tool's ledger moves on",
        USERS + "CREATE TABLE alembic_version (version_num varchar(32));\nINSERT INTO alembic_version VALUES ('a');",
        "UPDATE alembic_version SET version_num = 'b';\n" + ADD_NOTE,
    ),
    Case("a rewrite keeps its values apart", USERS, "UPDATE users SET email = upper(email);", suite=EMAILS),
    Case("a rewrite gives what it says", USERS, "UPDATE users SET email = upper(email);", suite=IN_CAPITALS),
    Case("a column is emptied as declared", USERS, "UPDATE users SET email = NULL;", suite=EMAILS + 'to = "NULL"'),
    Case(
        "a star stands for columns",
        USERS,
        "UPDATE users SET email = upper(email);",
        suite='[[rewrite]]\ntable = "us*"\ncolumns = "e*"\nto = "upper({column})"',
    ),
    Case(
        "names are matched as the engine matches them",
        USERS,
        "ALTER TABLE users DROP COLUMN age;",
        engines=(*SQLITE, *POSTGRES),
        suite='[[drop]]\ntable = "Users"\ncolumns = "AGE"',
    ),
    Case(
        "whole rows move",
        USERS,
        ARCHIVE + "INSERT INTO archive SELECT * FROM users WHERE age < 18;\n" + CHILDREN_LEAVE,
        suite=WHOLE_ROWS,
    ),
    Case(
        "rows move under other names, and leave a column behind",
        USERS,
        "CREATE TABLE archive AS SELECT id, email AS address FROM users WHERE age < 18;\n" + CHILDREN_LEAVE,
        suite=WHOLE_ROWS + 'renamed = { email = "address" }\nwithout = "age"',
    ),
    Case(
        "a move leaves out a column that has one value in its rows",
        USERS,
        "CREATE TABLE archive AS SELECT id, email FROM users WHERE age = 7;\n" + CHILDREN_LEAVE,
        suite=SOME_COLUMNS.replace("age < 18", "age = 7"),
    ),
    Case(
        "a search table keeps its rowids", NOTES, NEW_NOTES.format("rowid, body"), engines=SQLITE, suite=NOTES_ALTERED
    ),
    Case("NULLs are filled as declared", USERS, FILL_AGES, suite='[[backfill]]\ntable = "users"\ncolumns = "age"'),
    Case(
        "NULLs are filled, and then forbidden",
        USERS,
        rebuild(
            "users", "id integer PRIMARY KEY, email varchar(50), age integer NOT NULL", "id, email, COALESCE(age, 0)"
        ),
    ),
    Case("a row is added as declared", USERS, ADD_USER, suite='[[insert]]\ntable = "users"'),
    Case(
        "every schema's column is renamed",
        SCHEMAS,
        "ALTER TABLE north.item RENAME title TO label;\nALTER TABLE south.item RENAME title TO label;",
        engines=POSTGRES,
        suite=RETITLED,
    ),
    Case(
        "every schema's table is renamed",
        SCHEMAS,
        "ALTER TABLE north.item RENAME TO product;\nALTER TABLE south.item RENAME TO product;",
        engines=POSTGRES,
        suite='[[rename]]\ntable = "*.item"\nto = "*.product"',
    ),
]


@each_by_night(FAULTS)
def test_fault(lab, case, engine):
    judge_fault(lab, case, engine)


@each_by_night(CORRECT)
def test_correct_upgrade(lab, case, engine):
    judge_correct(lab, case, engine)
