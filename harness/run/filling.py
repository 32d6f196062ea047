"""Fill a scratch copy of a source on each engine, and record the copies as a store."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pydantic import ConfigDict

from harness.engines import Database, DatabaseError, Session, get_engine
from harness.engines.databases import MAIN, Databases, qualified
from harness.engines.settings import Settings
from harness.errors import HarnessError, InputError
from harness.generate import Guidance, Rule, as_sql
from harness.generate.applying import misspelling, runnable
from harness.generate.filling import Filled, fill
from harness.run import sources
from harness.run.recording.origins import Origin, of_source
from harness.run.recording.recorder import Recorder
from harness.run.server_pool import ServerPool
from harness.schema import Catalog, Table
from harness.stores.folder import Target
from harness.stores.manifest import Manifest
from harness.stores.store import Store, dump_name, load_store, with_databases
from harness.suite.declarations import Ledger, Tenant
from harness.suite.ledgers import is_known_ledger
from harness.suite.reading import suite_file
from harness.validation import Model, OneOrMore, validate

USUAL_TENANT_COLUMN = "organization_id"


class FillConfig(Model):
    """The keys of a suite file that `fill` reads."""

    model_config = ConfigDict(extra="ignore")

    databases: OneOrMore[str] = []
    generate: list[Rule] = []
    tenant: Tenant | None = None
    ledger: list[Ledger] = []
    subject: object = None  # only whether there is one matters

    def is_ledger(self, table: Table) -> bool:
        return is_known_ledger(table) or any(each.covers(table.name) and not each.where for each in self.ledger)


def read_config(file: Path | None) -> FillConfig:
    if file is None:
        return FillConfig()
    data, _, _ = suite_file({"config": file}, Path())
    return validate(FillConfig, data, file)


@dataclass(frozen=True)
class Filler:
    pool: ServerPool
    warn: Callable[[str], object]
    config: FillConfig
    tenant_column: str | None = None
    seed: int = 0
    superuser: bool = False
    filled: dict[str, Filled] = field(default_factory=dict)  # by the dumps' keys in the manifest, as `logs:sqlite`
    written: dict[str, Path] = field(default_factory=dict)  # by the same

    def write(self, source: str, engines: Sequence[str], target: Target) -> Manifest:
        found = sources.find(source, engines)
        _check_apart(found, target.folder)
        engines = engines or sources.engines_of(found)  # so that a guess at the engine is made, and told, only once
        origins = [self._filling(origin, found) for origin in of_source(source, engines, self.superuser)]
        # The recorder's advice on masks is left out: the values are made up, or in a file already.
        recorder = Recorder(self.pool, self._warn_unless_of_masks, (), self.superuser)
        manifest = recorder.record(origins, target)
        for origin in origins:
            for database, entries in manifest.entries.items():
                if origin.dump_kind in entries:
                    self._list(origin, database, target.folder)
        return manifest

    def _list(self, origin: Origin, database: str, folder: Path) -> None:
        key = qualified(origin.dump_kind, database)
        self.written[key] = folder / dump_name(origin.engine, database)
        listing = folder / f"generated.{key.replace(':', '.')}.sql"
        inserts = as_sql(get_engine(origin.engine), self.filled[key].rows)
        listing.write_text(inserts, encoding="utf-8", errors="surrogateescape", newline="")

    def _warn_unless_of_masks(self, warning: str) -> None:
        if "--mask" not in warning:
            self.warn(warning)

    def _warn_of_live_source(self, warning: str) -> None:
        self.warn(warning.replace("Add --mask", "Fill a store that `record` made with --mask"))

    def _filling(self, origin: Origin, found: Database | Store) -> Origin:
        made = (
            f"{origin.made} Then `upgrade-harness fill` added generated rows, with the seed {self.seed}. "
            "No application wrote those: generated.*.sql lists them for each engine."
        )
        opener = partial(self._filled_copy, origin, found)
        return replace(origin, source="reconstructed", made=made.strip(), open=opener, is_live=False)

    def _filled_copy(self, origin: Origin, found: Database | Store, scratch: ServerPool) -> Databases:
        store = found if isinstance(found, Store) else self._recorded(origin, scratch)
        store = with_databases(store, self.config.databases)
        databases, needs = scratch.restore_all(store, origin.engine, self.superuser)
        settings = Settings(superuser=self.superuser)
        host = scratch.host(origin.engine, settings, needs)
        for name, database in databases.items():
            try:
                with host.login(database, settings).connect() as writer, database.connect(read_only=True) as reader:
                    filled = self.filled[qualified(origin.dump_kind, name)] = self._fill(writer, reader, name)
            except DatabaseError as error:
                raise HarnessError(f"Cannot fill on {origin.engine}, so nothing was written. {error}") from None
            for warning in filled.warnings:
                self.warn(f"on {origin.engine}, {warning}.")
        return databases

    def _fill(self, writer: Session, reader: Session, database: str) -> Filled:
        catalog = reader.catalog()
        rules, problems = runnable(reader, catalog, self.config.generate)
        guidance = self._guidance(rules)
        if database == MAIN:  # the others need not have what the suite names
            self._tell_of_idle_rules(catalog, problems)
            owners = [table.column(guidance.tenant_column or "") for table in catalog.stored_tables]
            if self.tenant_column and not any(owners):
                raise InputError(f"No table has the tenant column {self.tenant_column}. Correct --tenant-column.")
        ledgers = [table.name for table in catalog.tables.values() if self.config.is_ledger(table)]
        return fill(writer, reader, catalog, guidance, ledgers, self.seed)

    def _tell_of_idle_rules(self, catalog: Catalog, problems_of_checks: Sequence[str]) -> None:
        """In a suite that has an upgrade, they may be about what that creates."""
        misspelt = [problem for rule in self.config.generate if (problem := misspelling(rule, catalog))]
        for problem in (*misspelt, *problems_of_checks):
            if self.config.subject is None:
                raise InputError(problem)
            self.warn(f"an entry is left out, as it may be meant for the upgraded store. {problem}")

    def _guidance(self, rules: Sequence[Rule]) -> Guidance:
        tenant = self.config.tenant
        column = self.tenant_column or (tenant.column if tenant else USUAL_TENANT_COLUMN)
        parents: Mapping[str, str] = tenant.parents if tenant else {}
        return Guidance(rules, column, parents)

    def _recorded(self, origin: Origin, scratch: ServerPool) -> Store:
        """A live database is only read, so its copy is made by way of a dump."""
        folder = scratch.folder.path / f"source-{origin.dump_kind}"
        Recorder(scratch.share(), self._warn_of_live_source, (), self.superuser).record([origin], Target(folder))
        return load_store(folder)


def _check_apart(source: Database | Store | None, out: Path) -> None:
    """Not even --force may replace the source, or the store that it is an overlay on."""
    while isinstance(source, Store):
        dumps = [dump.path.resolve() for dump in source.dumps.values()]
        replaced = [out.resolve() / get_engine(engine).dump_name for engine in source.dumps]
        is_replaced = any(str(dump).startswith(str(path)) for dump in dumps for path in replaced)
        if is_replaced or source.path.resolve() == out.resolve():
            raise InputError(f"{out} holds the source, which is only read. Give another --out.")
        source = source.base
