"""pytest-mrt's verdict on each case that comes as a line of JSON. It runs in an environment of its own."""

import json
import sys
import tempfile
import warnings
from pathlib import Path

from pytest_mrt.core.runner import MigrationRunner  # type: ignore[import-not-found]
from pytest_mrt.core.verifier import RollbackVerifier  # type: ignore[import-not-found]

ENV = """
from alembic import context
from sqlalchemy import create_engine, pool

url = context.config.get_main_option("sqlalchemy.url")
with create_engine(url, poolclass=pool.NullPool).connect() as connection:
    context.configure(connection=connection)
    with context.begin_transaction():
        context.run_migrations()
"""
REVISION = """
from alembic import op

revision, down_revision = {revision!r}, {parent!r}

def run(statements):
    for statement in statements:
        op.get_bind().exec_driver_sql(statement)

def upgrade():
    run({up!r})

def downgrade():
    run({down!r})
"""


def failures(url: str, old: list[str], up: list[str], down: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "versions").mkdir()
        (folder / "alembic.ini").write_text(f"[alembic]\nscript_location = {folder}\n")
        (folder / "env.py").write_text(ENV)
        (folder / "versions/one.py").write_text(REVISION.format(revision="one", parent=None, up=old, down=[]))
        (folder / "versions/two.py").write_text(REVISION.format(revision="two", parent="one", up=up, down=down))
        runner = MigrationRunner(str(folder / "alembic.ini"), url)
        runner.upgrade("one")
        found: list[str] = RollbackVerifier(runner).check_revision("two").failures
        runner.engine.dispose()
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        print(json.dumps(failures(**json.loads(line))), flush=True)
