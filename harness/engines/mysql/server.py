"""A throwaway MySQL server: nothing that it writes needs to survive a crash."""

from __future__ import annotations

import re
import signal
from pathlib import Path
from typing import TYPE_CHECKING

from harness.engines.mysql.settings import INIT_CONNECT, MysqlSettingRules
from harness.engines.server_spec import Command, LocalServerSpec
from harness.engines.settings import SettingPairs

if TYPE_CHECKING:
    from sqlalchemy import URL


_FLAGS = [
    "--mysqlx=OFF",
    "--skip-log-bin",
    "--sync-binlog=0",  # for a posture that turns the log on
    "--performance-schema=OFF",
    "--event-scheduler=OFF",
    "--character-set-server=utf8mb4",
    "--collation-server=utf8mb4_0900_ai_ci",
    "--default-time-zone=+00:00",
    "--max-allowed-packet=1G",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-doublewrite=OFF",
    "--innodb-file-per-table=0",
    "--innodb-redo-log-capacity=32M",
    "--innodb-flush-method=nosync",
    "--innodb-stats-persistent=0",
    # These threads spin while they wait, on a core that another cell needs.
    "--loose-innodb-log-writer-threads=OFF",
    "--loose-innodb-parallel-read-threads=1",
    # Room for a few copies of a thousand tables. The dictionary caches as many tables as there may be connections.
    "--table-open-cache=8000",
    "--table-open-cache-instances=1",
    "--table-definition-cache=8000",
    "--max-connections=4000",
    f"--init-connect={INIT_CONNECT}",
]
_NEEDS_ITS_OWN_FILE = re.compile(
    r"shared tablespace|innodb_file_per_table|file.per.table|system tablespace|innodb_system|doesn't have this option",
    re.I,
)


class MysqlServerSpec(LocalServerSpec):
    default_version = "8.4"
    oldest_major = 8
    program = "mysqld"
    usual_folders = ("/usr/sbin", "/usr/local/mysql/bin", "/opt/homebrew/opt/mysql*/bin", "/usr/local/opt/mysql*/bin")
    packages: tuple[str, ...] = ("mysql-server", "mysql-client")
    image = "mysql"
    setting_rules = MysqlSettingRules()
    stop_at_once = signal.SIGKILL
    stop_cleanly = signal.SIGTERM
    is_blank_until_served = True

    def settings_lacked(self, error: str) -> SettingPairs:
        """With a file for each table, an upgrade takes nearly three times as long. Few need one."""
        return (("innodb_file_per_table", "ON"),) if _NEEDS_ITS_OWN_FILE.search(error) else ()

    def version_in(self, banner: str) -> str | None:
        found = re.search(r"Ver ([\d.]+)", banner)
        return found[1] if found and "MariaDB" not in banner else None

    def admin_url(self, host: str, port: int, password: str) -> str:
        return f"mysql://root:{password}@{host}:{port}"

    def secret(self, password: str) -> str:
        return f"ALTER USER root@localhost IDENTIFIED BY '{password}';\n"

    def initialise(self, programs: Path, folder: Path) -> Command:
        return [*self._mysqld(programs, folder), "--initialize-insecure"]

    def serve(self, programs: Path, folder: Path, port: int) -> Command:
        where = ["--bind-address=127.0.0.1", f"--port={port}", "--socket=socket", f"--tmpdir={folder}"]
        return [*self._mysqld(programs, folder), *where, f"--init-file={folder / 'secret'}"]

    def _mysqld(self, programs: Path, folder: Path) -> Command:
        return [
            programs / "mysqld",
            "--no-defaults",
            f"--datadir={folder / 'data'}",
            "--secure-file-priv=NULL",
            *_FLAGS,
        ]

    def container(self, password: str) -> tuple[dict[str, str], list[str]]:
        return {"MYSQL_ROOT_PASSWORD": password}, _FLAGS

    def client(self, url: URL) -> tuple[dict[str, str], list[str]]:
        where = ["-h", url.host or "localhost", "-P", str(url.port or 3306), "-u", url.username or "root"]
        return {"MYSQL_PWD": url.password or ""}, ["mysql", *where, url.database or ""]
