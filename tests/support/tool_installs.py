"""Install the migration tools that the tests run: npm's into the virtual environment, and Debian's for the machine."""

import fcntl
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

HOME = Path(sys.prefix) / "tools"

# Nothing here is compiled, so it is quick enough for every commit.
FEW = {"knex": "3.3", "pg": "8", "dbmate": "2.36"}
ALL = FEW | {
    "mysql2": "3",
    "better-sqlite3": "12",
    "sqlite3": "5",
    "libsql": "0.5",
    "drizzle-kit": "0.31",
    "drizzle-orm": "0.45",
    "typeorm": "0.3",
    "ts-node": "10",
    "typescript": "5",
    "sequelize": "6",
    "sequelize-cli": "6.6",
    "kysely": "0.28",
    "kysely-ctl": "0.19",
    "node-pg-migrate": "8",
    "prisma": "6.19",
    "@prisma/adapter-better-sqlite3": "6.19",
    "liquibase": "4.28",
}
_COMPILED = {"better-sqlite3", "sqlite3"}


def node_modules(packages):
    folder = HOME / ("all" if packages is ALL else "few")
    manifest = json.dumps({"dependencies": packages, "overrides": {"better-sqlite3": ALL["better-sqlite3"]}})
    with _alone():
        folder.mkdir(exist_ok=True)
        stamp = folder / "installed.json"
        if not stamp.exists() or stamp.read_text() != manifest:
            (folder / "package.json").write_text(manifest)
            _run(["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"], folder)
            if compiled := _COMPILED & packages.keys():
                quickly = {"CFLAGS": "-O0", "CXXFLAGS": "-O0", "npm_config_build_from_source": "true"}
                _run(["npm", "rebuild", *compiled], folder, **quickly)
            stamp.write_text(manifest)
    return folder / "node_modules"


def from_debian(*packages):
    with _alone():
        if subprocess.run(["dpkg", "--status", *packages], capture_output=True).returncode:
            apt = [*(["sudo", "-n"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
            _run([*apt, "update"], HOME)
            _run([*apt, "install", "--no-install-recommends", *packages], HOME)


@contextmanager
def _alone():
    HOME.mkdir(exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _run(command, folder, **variables):
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
