"""Small stores and upgrades that the tables of cases share."""

SQLITE, POSTGRES, MYSQL = ("sqlite", "libsql"), ("postgres",), ("mysql",)

USERS = """
    CREATE TABLE users (id integer PRIMARY KEY, email varchar(50), age integer);
    INSERT INTO users VALUES (1, 'ann@example.com', 30), (2, 'bob@example.com', NULL), (3, 'cy@example.com', 7);
"""
FAMILY = """
    CREATE TABLE parent (id integer PRIMARY KEY, name varchar(20));
    CREATE TABLE child (id integer PRIMARY KEY, parent_id integer, FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE CASCADE);
    INSERT INTO parent VALUES (1, 'a'), (2, 'b');
    INSERT INTO child VALUES (10, 1), (20, 2);
"""
OWNED = """
    CREATE TABLE orders (id integer PRIMARY KEY, org varchar(9) NOT NULL);
    CREATE TABLE line (id integer PRIMARY KEY, order_id integer);
    INSERT INTO orders VALUES (1, 'a'), (2, 'b');
    INSERT INTO line VALUES (10, 1), (20, 2);
"""


def rebuild(table, columns, copied="*"):
    return f"""
    CREATE TABLE copy ({columns});
    INSERT INTO copy SELECT {copied} FROM {table};
    DROP TABLE {table};
    ALTER TABLE copy RENAME TO {table};
"""


REBUILD_USERS = rebuild("users", "id integer PRIMARY KEY, email varchar(50), age integer, note text", "*, NULL")
TRIGGER = "    CREATE TRIGGER lower_email AFTER INSERT ON users BEGIN UPDATE users SET email = lower(email); END;\n"
NEW_USERS = "CREATE TABLE users (id integer PRIMARY KEY, email varchar(50), age integer, note text);\n"

ADD_NOTE = "ALTER TABLE users ADD COLUMN note text;"
