"""The new release makes `email` NOT NULL, which on SQLite rebuilds the table."""

import sqlalchemy as sa
from alembic import op
from story import FAULT, IS_FAULTY, TRIGGER

revision, down_revision = "two", "one"


def upgrade():
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    with op.batch_alter_table("account", table_kwargs={"sqlite_autoincrement": FAULT == "sequence"}) as table:
        table.alter_column("email", nullable=False)
    if FAULT == "expression index":
        op.execute("DROP INDEX IF EXISTS by_email")
        op.execute(f"CREATE UNIQUE INDEX by_email ON account ({'email' if IS_FAULTY else 'lower(email)'})")
    if FAULT == "predicate" and IS_FAULTY:
        op.drop_index("by_email")
        op.create_index("by_email", "account", ["email"], unique=True)
    if FAULT == "trigger" and not IS_FAULTY:
        op.execute(TRIGGER)
    if FAULT == "truncation" and IS_FAULTY:
        op.alter_column("account", "email", type_=sa.String(12), postgresql_using="email::varchar(12)")
    if FAULT == "sequence" and is_sqlite and not IS_FAULTY:
        op.execute("UPDATE sqlite_sequence SET seq = 3 WHERE name = 'account'")
    if FAULT == "sequence" and not is_sqlite and IS_FAULTY:
        op.execute("ALTER SEQUENCE account_id_seq RESTART")
    if FAULT == "tenant":
        owner = "'a'" if IS_FAULTY else "(SELECT org FROM account WHERE account.id = account_id)"
        op.add_column("invoice", sa.Column("org", sa.String(9)))
        op.execute(f"UPDATE invoice SET org = {owner}")
        with op.batch_alter_table("invoice") as table:
            table.alter_column("org", nullable=False)


def downgrade():
    with op.batch_alter_table("account") as table:
        table.alter_column("email", nullable=True)
    if FAULT == "tenant":
        op.drop_column("invoice", "org")
