"""A throwaway MariaDB server: nothing that it writes needs to survive a crash."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from harness.engines.mariadb.settings import MariadbSettingRules
from harness.engines.mysql.server import MysqlServerSpec
from harness.engines.server_spec import Command
from harness.engines.settings import SettingPairs

if TYPE_CHECKING:
    from sqlalchemy import URL

_STORAGE = [
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-doublewrite=OFF",
    "--innodb-log-file-size=32M",
    "--innodb-stats-persistent=0",
    "--debug-no-sync",
]
_FLAGS = [
    *_STORAGE,
    "--skip-log-bin",
    "--event-scheduler=OFF",
    "--character-set-server=utf8mb4",
    "--default-time-zone=+00:00",
    "--max-allowed-packet=1G",
    "--table-definition-cache=8000",
    "--max-connections=1000",
    f"--init-connect={MariadbSettingRules.init_connect}",
]


class MariadbServerSpec(MysqlServerSpec):
    default_version = "10.11"
    oldest_major = 10
    program = "mariadbd"
    usual_folders = ("/usr/sbin", "/usr/libexec", "/opt/homebrew/opt/mariadb*/bin", "/usr/local/opt/mariadb*/bin")
    packages = ()
    image = "mariadb"
    setting_rules = MariadbSettingRules()

    def settings_lacked(self, error: str) -> SettingPairs:
        return ()

    def version_in(self, banner: str) -> str | None:
        found = re.search(r"Ver ([\d.]+)-MariaDB", banner)
        return found[1] if found else None

    def admin_url(self, host: str, port: int, password: str) -> str:
        return f"mariadb://root:{password}@{host}:{port}"

    def secret(self, password: str) -> str:
        """A new data directory has a root without a password for each name of this machine."""
        return (
            "DELETE FROM mysql.global_priv WHERE user = 'root' AND host <> 'localhost';\n"
            f"FLUSH PRIVILEGES;\n{super().secret(password)}"
        )

    def initialise(self, programs: Path, folder: Path) -> Command:
        installer = programs.parent / "bin" / "mariadb-install-db"
        accounts = ["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"]
        return [installer, *_places(programs, folder), *accounts, *_STORAGE]

    def _mysqld(self, programs: Path, folder: Path) -> Command:
        return [programs / self.program, *_places(programs, folder), "--secure-file-priv=/dev/null", *_FLAGS]

    def container(self, password: str) -> tuple[dict[str, str], list[str]]:
        return {"MARIADB_ROOT_PASSWORD": password}, _FLAGS

    def client(self, url: URL) -> tuple[dict[str, str], list[str]]:
        environment, (_, *arguments) = super().client(url)
        return environment, ["mariadb", *arguments]


def _places(programs: Path, folder: Path) -> list[str]:
    return ["--no-defaults", f"--basedir={programs.parent}", f"--datadir={folder / 'data'}"]
