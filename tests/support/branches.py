"""A project in a git repository, with its old release on main and a branch to change it in."""

import os
import subprocess

from harness import api
from support.lab import Lab
from support.projects import SECOND_MIGRATION, SECOND_REVISION, alembic_project, django_project

_WHO = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


class Branch(Lab):
    def git(self, *words):
        environment = os.environ | _WHO | {"GIT_CONFIG_GLOBAL": os.devnull}
        ended = subprocess.run(
            ["git", *map(str, words)], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert ended.returncode == 0, ended.stderr
        return ended.stdout.strip()

    def ship(self):
        """Commit all to main, and start the branch there."""
        self.git("init", "-q")
        self.git("checkout", "-qB", "main")
        self.commit()
        self.git("checkout", "-qB", "feature")

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "A change", "--allow-empty")

    def edit(self, name, old, new):
        file = self.folder / name
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def append(self, name, text):
        with (self.folder / name).open("a") as file:
            file.write(f"\n{text}\n")

    def alembic(self, url="sqlite:///app.db"):
        alembic_project(self, url)
        (self.folder / "alembic/versions/0002.py").unlink()

    def revision(self, upgrade, downgrade="pass"):
        text = SECOND_REVISION.format(body=upgrade) + f"\ndef downgrade():\n    {downgrade}\n"
        self.write("alembic/versions/0002.py", text)

    def django(self, databases=None, apps=()):
        django_project(
            self, databases or {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}}, apps
        )

    def migration(self, operation):
        self.write("shop/migrations/0002.py", SECOND_MIGRATION.format(operation=operation))

    def scripts(self, *scripts):
        """A project of no known tool: numbered SQL files, and a program that runs each once."""
        self.write("migrate.py", _MIGRATE)
        self.write("upgrade-harness.toml", SCRIPTS_SUITE)
        for number, sql in enumerate(scripts, 1):
            self.write(f"migrations/{number}.sql", sql)

    def check(self, **options):
        return api.check(folder=self.folder, pool=self.shared, **options)

    def environment(self, *engines, **more):
        """Its temporary folder is outside the work tree."""
        environment = super().environment(*engines, **more)
        (self.folder / "temp").rmdir()
        return environment | {"TMPDIR": str(self.folder.parent)}


SCRIPTS_SUITE = '[subject]\nupgrade = { call = "migrate:main", args = ["{path}"] }\n'
_MIGRATE = """
import sqlite3
from pathlib import Path

def main(path):
    database = sqlite3.connect(path)
    database.execute("CREATE TABLE IF NOT EXISTS schema_migrations (version text PRIMARY KEY)")
    for file in sorted(Path(__file__).with_name("migrations").glob("*.sql")):
        if not database.execute("SELECT 1 FROM schema_migrations WHERE version = ?", [file.stem]).fetchone():
            database.executescript(f"BEGIN; {file.read_text()}; INSERT INTO schema_migrations VALUES ('{file.stem}'); COMMIT")
"""


def failures(measurement):
    """Each as "code table.object"."""
    findings = [*measurement.findings, *(found for cell in measurement.cells for found in cell.findings)]
    assert measurement.exit_status == int(any(found.fails for found in findings)), findings
    return {
        f"{each.code} {'.'.join(filter(None, [each.table, each.object]))}".strip() for each in findings if each.fails
    }
