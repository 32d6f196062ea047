"""Write probes into a copy of the upgraded store."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from harness.checks.secrecy import shown
from harness.engines import DatabaseError, Session
from harness.generate import Generator, Row
from harness.trials.downgrade.probes import Probe
from harness.trials.downgrade.schemas import Schemas

logger = logging.getLogger(__name__)

_MOST_REFUSALS = 60  # of one row. Many a probe is one that the new schema refuses too.
_SHOWN_COLUMNS = 12


@dataclass(frozen=True)
class Written:
    probe: Probe
    rows: Sequence[Row]  # the probe's own
    parents: Sequence[Row]

    def spelt(self, hide_values: bool) -> str:
        """Generated rows borrow the store's values, so they are shown as carefully."""
        return "\n".join(_spelt(row, self.probe, hide_values) for row in self.rows)


class Writer:
    def __init__(self, schemas: Schemas, session: Session) -> None:
        self._schemas, self._session = schemas, session
        self.generator = Generator(session, schemas.catalog(), schemas.guidance(), ledgers=schemas.closed_tables)
        self.refused: dict[Probe, str] = {}

    def write(self, probes: Sequence[Probe]) -> Iterator[Written]:
        """Those that the new schema and the suite admit."""
        for number, probe in enumerate(probes, 1):
            generator = self._generator_for(probe, number)
            for pinned in probe.choices:
                if self._suite_admits(probe.table, pinned) and (written := self._insert(generator, probe, pinned)):
                    yield written
                    break

    def _generator_for(self, probe: Probe, seed: int) -> Generator:
        if not (probe.rules or probe.breaks):
            return self.generator
        catalog, guidance = self._schemas.catalog(probe.breaks), self._schemas.guidance(probe.rules, probe.breaks)
        return Generator(self._session, catalog, guidance, ledgers=self._schemas.closed_tables, seed=seed)

    def _suite_admits(self, table: str, pinned: Mapping[str, object]) -> bool:
        for name, value in pinned.items():
            if not all(rule.admits(value) for rule in self.generator.values_of(table, name).rules):
                return False
        return True

    def _insert(self, generator: Generator, probe: Probe, pinned: Mapping[str, object]) -> Written | None:
        rows: list[Row] = []
        parents: list[Row] = []
        for _ in range(1 if probe.twin is None else 2):
            try:
                insertion = generator.insert(probe.table, pinned, most_refusals=_MOST_REFUSALS)
            except DatabaseError as error:
                self.refused[probe] = str(error)
                return None
            if insertion.row is None:
                logger.debug("The upgraded %s does not take %s: %s", probe.table, probe.what, insertion.reason)
                self.refused[probe] = insertion.reason or ""
                return None
            rows.append(insertion.row)
            parents += insertion.rows[:-1]
            values = insertion.row.values
            pinned = {name: values[name] for name in probe.columns if name in values} | dict(probe.twin or {})
        return Written(probe, rows, parents)


def _spelt(row: Row, probe: Probe, hide_values: bool) -> str:
    key = next(iter(row.table.keys), ())
    wanted = [*key, *probe.choices[0]] if hide_values else [*key, *probe.columns, *row.values]
    names = [name for name in dict.fromkeys(wanted) if name in row.values]
    pairs = [f"{name}={shown(row.values[name], name)}" for name in names[:_SHOWN_COLUMNS]]
    if len(pairs) < len(row.values):
        pairs.append("...")
    return f"The row was: {row.table.name} ({', '.join(pairs)})"
