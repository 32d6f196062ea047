"""The old release. It brings its own rows, so that both tools have data to see."""

import sqlalchemy as sa
from alembic import op
from models import tables

revision, down_revision = "one", None


def upgrade():
    tables(sa.MetaData(), is_new=False).create_all(op.get_bind())
    op.execute("INSERT INTO account (org, email) VALUES ('a', 'ann@example.com'), ('b', 'bob@example.com'), ('b', 'x')")
    op.execute("DELETE FROM account WHERE id = 3")
    op.execute("INSERT INTO invoice (account_id) VALUES (1), (2)")


def downgrade():
    tables(sa.MetaData(), is_new=False).drop_all(op.get_bind())
