"""Scratch databases and users on a MariaDB server."""

from harness.engines.base import Session
from harness.engines.mariadb import history, sequences
from harness.engines.mariadb.settings import MariadbSettingRules
from harness.engines.mysql.clone import TableCopier, named
from harness.engines.mysql.host import MysqlHost


class MariadbTableCopier(TableCopier):
    def copy_tables(self) -> None:
        for sequence in named(self.reader, "SEQUENCE"):
            for statement in sequences.recreation(self.reader, sequence):
                self.writer.execute(statement)
        # MariaDB lets a sequence go from under a default, but will not create that default again.
        dropped = sequences.missing(self.reader)
        for source in dropped:
            self.writer.execute(f"CREATE SEQUENCE {source}")
        super().copy_tables()
        self._copy_versioned_tables()
        for source in dropped:
            self.writer.execute(f"DROP SEQUENCE {source}")

    def _copy_versioned_tables(self) -> None:
        for table in named(self.reader, "SYSTEM VERSIONED"):
            if period := history.period_of(self.reader, table):
                self.writer.execute(history.KEEP_GIVEN_TIMES)
                self.copy_table(table, period, history.ALL_VERSIONS)
            else:
                self.copy_table(table)

    def definition(self, name: str) -> bytes:
        """As bytes, for a binary column's default is no text. A default names its sequence with the database."""
        shown = self.reader.rows(f"SET STATEMENT character_set_results = binary FOR SHOW CREATE TABLE {name}")[0][1]
        return bytes(shown).replace(f"`{self.reader.database.name}`.".encode(), b"")


class MariadbHost(MysqlHost):
    table_copier = MariadbTableCopier
    setting_rules = MariadbSettingRules()
    rights_that_skip_init_connect = "SUPER, CONNECTION ADMIN"

    def roles(self, session: Session) -> list[str]:
        return session.values("SELECT user FROM mysql.user")
