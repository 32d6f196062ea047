"""Write a MariaDB database as a script, with its sequences and the history of its rows."""

from collections.abc import Iterator
from dataclasses import replace

from harness.engines.dumping import Masks
from harness.engines.mariadb import history, sequences
from harness.engines.mysql.dump import MysqlDumper
from harness.engines.mysql.qualifiers import qualified_objects
from harness.engines.session import Row
from harness.schema import Column, Table

_VIEWS = "SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = DATABASE() ORDER BY 1"


class MariadbDumper(MysqlDumper):
    time_limit = "max_statement_time"

    def before_tables(self) -> Iterator[str]:
        for sequence in self.catalog.of_kind("sequence"):
            for statement in sequences.recreation(self.session, sequence.name):
                yield f"{statement};\n"

    def definitions(self) -> dict[str, str]:
        """A default names its sequence with the database."""
        own = f"val({self.session.quote(self.session.database.name)}."
        return {name: text.replace(own, "val(") for name, text in super().definitions().items()}

    def rows(self, table: Table, masks: Masks) -> Iterator[str]:
        if period := self._period_to_keep(table, masks):
            yield f"{history.KEEP_GIVEN_TIMES};\n"
            times = [Column(name, "timestamp(6)", "timestamp(6)", nullable=False) for name in period]
            table = replace(table, columns=(*table.columns, *times), options={"period": history.ALL_VERSIONS})
        yield from super().rows(table, masks)

    def warnings(self, masks: Masks) -> Iterator[str]:
        yield from super().warnings(masks)
        for table in self.catalog.tables.values():
            if history.OPTION in table.options and not self._period_to_keep(table, masks):
                yield f"the history of {table.name} is not recorded, because it is masked or kept by transaction ids"

    def _period_to_keep(self, table: Table, masks: Masks) -> tuple[str, ...]:
        """A past version may hold a value that no current row has, so a masked table loses its history."""
        if history.OPTION not in table.options or masks.columns.get(table.name):
            return ()
        return history.period_of(self.session, table.name)

    def all_rows_of(self, table: Table) -> str:
        return f"{table.source} {table.options.get('period', '')}"

    def used_by_views(self) -> list[Row]:
        used = []
        for view, query in self.session.rows(_VIEWS):
            used += [(view, name) for _, name in qualified_objects(query)]
        return used
