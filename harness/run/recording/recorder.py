"""Dump each database, restore the dump and compare the two. Only then is anything written."""

import hashlib
import logging
import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from harness.checks.snapshot import snapshot
from harness.engines import Database, DatabaseError, get_engine
from harness.engines.databases import MAIN
from harness.engines.dumping import Dumper, Masks
from harness.engines.host import Charset
from harness.errors import HarnessError, InputError, UnavailableError
from harness.run.recording.leftovers import LeftoverSearch
from harness.run.recording.likeness import differences
from harness.run.recording.origins import Origin
from harness.run.recording.secrets import suspects
from harness.run.server_pool import ServerPool
from harness.stores.folder import Target
from harness.stores.manifest import DumpEntry, Manifest
from harness.stores.masks import masked_columns, rules_by_database, widths
from harness.stores.programs import postgres_program
from harness.stores.stand_ins import StandIns
from harness.stores.store import Dump, Store, dump_name

KEY_VARIABLE = "HARNESS_MASK_KEY"

_SHOWN = 5  # differences

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recorder:
    pool: ServerPool
    warn: Callable[[str], object]
    rules: Sequence[str] = ()
    superuser: bool = False

    def record(self, origins: Sequence[Origin], target: Target) -> Manifest:
        kinds = [origin.dump_kind for origin in origins]
        for origin in origins:
            if kinds.count(origin.dump_kind) > 1:
                name = get_engine(origin.engine).dump_name
                raise InputError(f"Two of these engines would both write {name}. Record them into two folders.")
        target = replace(target, release=target.release or origins[0].release)
        target.kept(kinds)
        with self.pool as scratch:
            dumps = {origin.dump_kind: self._dumps(origin, scratch) for origin in origins}
            return target.write(dumps, origins[0].made)

    def _dumps(self, origin: Origin, scratch: ServerPool) -> dict[str, Dump]:
        databases = origin.open(scratch)
        try:
            with ExitStack() as stack:
                originals = {
                    name: stack.enter_context(database.engine.open_dumper(database, postgres_program))
                    for name, database in databases.items()
                }
                if not originals[MAIN].catalog.tables:
                    raise InputError(f"{databases.main.label} has no table, so there is nothing to record.")
                rules = rules_by_database(self.rules, {name: each.catalog for name, each in originals.items()})
                return {
                    name: self._for(name, rules[name])._dump(origin, original, name, scratch)
                    for name, original in originals.items()
                }
        except DatabaseError as error:
            raise HarnessError(f"Cannot record on {origin.engine}, so nothing was written. {error}") from None

    def _for(self, database: str, rules: Sequence[str]) -> "Recorder":
        if database == MAIN:
            return replace(self, rules=rules)
        return replace(self, rules=rules, warn=lambda warning: self.warn(f"in the database {database}, {warning}"))

    def _dump(self, origin: Origin, original: Dumper, database: str, scratch: ServerPool) -> Dump:
        columns = masked_columns(self.rules, original.catalog)
        with closing(StandIns(os.environ.get(KEY_VARIABLE, ""), widths(columns, original.catalog))) as stand_ins:
            masks = Masks(columns, stand_ins)
            with closing(LeftoverSearch(original, masks)) as search:
                return self._verified(origin, original, database, masks, search, scratch)

    def _verified(
        self, origin: Origin, original: Dumper, database: str, masks: Masks, search: LeftoverSearch, scratch: ServerPool
    ) -> Dump:
        session, tables = original.session, original.catalog.base_tables
        version, counters = session.engine.version(session), session.engine.counters(session, original.catalog)
        path = scratch.folder.path / dump_name(origin.engine, database)
        sha256 = _write(search.searching(original.text(masks)), path)
        engine = self._like(origin, version, scratch)
        charset = original.charset()
        if origin.is_live:  # any other origin is on one of this run's servers already
            charset = self._available(charset, engine, scratch)
        masked: set[str] = set()
        masked_before = origin.masked.get(database, ())
        for table in tables:
            masked.update(f"{table.name}.{name}" for name in masks.columns.get(table.name, ()))
        entry = DumpEntry(
            source=origin.source,
            engine_version=version,
            character_set=charset.name,
            collation=charset.collation,
            sha256=sha256,
            masked=sorted(masked.union(masked_before)),
        )
        with snapshot(self._restored(Dump(path, entry), engine, scratch), None) as copy:
            skipped = []
            for definition, reason in original.not_restorable(copy.session):
                skipped.append(definition)
                self.warn(f"the {definition.kind} {definition.name} is recorded, but was not checked: {reason}.")
            if found := list(differences(original, copy, masks, counters, skipped)):
                lines = [f"On {origin.engine}, the dump does not restore to what was read, so nothing was written:"]
                lines += found[:_SHOWN]
                if len(found) > _SHOWN:
                    lines.append(f"and {len(found) - _SHOWN} more")
                error_class = InputError if masked else HarnessError
                raise error_class("\n  ".join(lines))
            for warning in original.warnings(masks):
                self.warn(f"on {origin.engine}, {warning}.")
            for column, reason in suspects(original, masks):
                if column not in masked_before:
                    self.warn(f"{column} {reason}, and is not masked. Add --mask {shlex.quote(column)}")
            for warning in search.warnings(copy.session):
                self.warn(warning)
        counts = {name: table.rows for name, table in sorted(copy.census.by_table.items())}
        return Dump(path, entry.model_copy(update={"tables": counts}))

    def _restored(self, dump: Dump, engine: str, scratch: ServerPool) -> Database:
        store = Store("recording", dump.path.parent, "", {get_engine(engine).dump_kind: dump}, may_be_empty=True)
        try:
            return scratch.restore(store, engine, self.superuser)
        except InputError as error:
            cause = str(error).replace(f"{dump.path.parent}{os.sep}", "")
            sentences = [f"On {engine}, the dump does not restore, so nothing was written.", cause]
            if dump.entry.masked:
                sentences.append("A stand-in may not suit its column's type or checks.")
            raise InputError(" ".join(sentences)) from None

    def _like(self, origin: Origin, version: str, scratch: ServerPool) -> str:
        """A live database is checked on a server of its own version, if one can be had: another spells things anew."""
        engine = get_engine(origin.engine)
        if (
            origin.is_live
            and engine.server_spec
            and origin.engine == engine.name
            and engine.name not in self.pool.options.versions
        ):
            parts = engine.server_spec.default_version.count(".") + 1
            if (series := ".".join(version.split(".")[:parts])) != engine.server_spec.default_version:
                label = f"{engine.name}@{series}"
                try:
                    scratch.server(label)
                except UnavailableError as error:
                    logger.debug("The dump is checked on the default version, since %s cannot be had: %s", label, error)
                else:
                    return label
        return origin.engine

    def _available(self, charset: Charset, engine: str, scratch: ServerPool) -> Charset:
        host = scratch.host(engine)
        try:
            host.drop(host.create(charset))
        except DatabaseError as error:
            logger.debug("No database can be created with the collation %s: %s", charset.collation, error)
            self.warn(
                f"the {engine} server here lacks the collation {charset.collation}, so the store has the default."
            )
            return Charset(charset.name)
        return charset


def _write(pieces: Iterable[str], path: Path) -> str:
    """Returns the checksum."""
    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        file.writelines(pieces)
    with path.open("rb") as written:
        return hashlib.file_digest(written, "sha256").hexdigest()
