"""Run pytest in a user's project."""

import subprocess
import sys

OLD = "CREATE TABLE t (id integer PRIMARY KEY);\nINSERT INTO t VALUES (1);\n"
UPGRADE = "ALTER TABLE t ADD COLUMN n integer;\nIF POSTURE bad DELETE FROM t;"


def run_pytest(lab, *arguments, folder=None, **environment):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-p", "no:pytest_alembic", "-v", *arguments]
    result = subprocess.run(
        command, cwd=folder or lab.folder, env=lab.environment(**environment), capture_output=True, text=True
    )
    return result.returncode, result.stdout + result.stderr
