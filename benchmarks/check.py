"""What `check` takes beyond the subject's own runs, on an Alembic project of ten tables. It starts its own server.

python -m benchmarks.check [ENGINE ...]
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.measuring import HARNESS, Ratio, command, show
from harness import api

ROUNDS, TABLES, ALLOWED_SECONDS = 3, 10, 5

MODELS = f"""
import sqlalchemy as sa

def tables(*more):
    metadata = sa.MetaData()
    for number in range({TABLES}):
        sa.Table(
            f"table_{{number}}",
            metadata,
            sa.Column("id", sa.Integer, primary_key=True),
            sa.Column("parent_id", sa.ForeignKey(f"table_{{max(number - 1, 0)}}.id"), index=True),
            sa.Column("code", sa.String(20), nullable=False, unique=True),
            sa.Column("note", sa.Text),
            sa.Column("price", sa.Numeric(10, 2)),
            sa.Column("created", sa.DateTime, nullable=False),
            *(more if number == 3 else ()),
        )
    return metadata

metadata = tables()
"""
REVISION = """
import sqlalchemy as sa
from alembic import op
import models

revision, down_revision = {revisions}

def upgrade():
    {body}
"""
CITY = 'sa.Column("city", sa.String(40))'


def write_project(folder: Path) -> None:
    """Its one commit has the tables, and its work tree adds a column."""
    command(sys.executable, "-m", "alembic", "init", "migrations", folder=folder)
    env, versions = folder / "migrations/env.py", folder / "migrations/versions"
    env.write_text(env.read_text().replace("target_metadata = None", "from models import metadata as target_metadata"))
    (folder / "models.py").write_text(MODELS)
    first = REVISION.format(revisions='"1", None', body="models.tables().create_all(op.get_bind())")
    (versions / "1.py").write_text(first)
    command("git", "init", folder=folder)
    command("git", "add", ".", folder=folder)
    command("git", "-c", "user.name=benchmark", "-c", "user.email=", "commit", "-m", "Ten tables", folder=folder)
    (versions / "2.py").write_text(REVISION.format(revisions='"2", "1"', body=f'op.add_column("table_3", {CITY})'))
    (folder / "models.py").write_text(f"{MODELS}metadata = tables({CITY})\n")


def own_seconds(folder: Path, engine: str) -> float:
    whole = command(HARNESS, "check", "--base", "HEAD", "--engine", engine, folder=folder)
    (cell,) = api.report(folder / "reports/latest").cells
    assert cell.coverage
    assert cell.coverage.changed == 1
    return float(whole - cell.seconds.subject - cell.trials["check"].data["base_seconds"])


def ratio(engine: str) -> Ratio:
    with tempfile.TemporaryDirectory() as name:
        write_project(Path(name))
        _, *seconds = (own_seconds(Path(name), engine) for _ in range(1 + ROUNDS))  # the first may fetch the server
    return Ratio(f"check on {engine}, beyond the subject's runs", median(seconds), "its allowance", ALLOWED_SECONDS, 1)


if __name__ == "__main__":
    show(map(ratio, sys.argv[1:] or ["postgres"]))
