"""Restore a store into a scratch database, and check it against its manifest."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from harness.engines import Database, DatabaseError, Engine, database_at
from harness.engines.host import Charset, Host
from harness.engines.script import Script
from harness.engines.settings import Settings
from harness.errors import HarnessError, InputError
from harness.stores import dumps
from harness.stores.store import Dump, Store
from harness.wording import counted

logger = logging.getLogger(__name__)

_LARGE_OBJECTS = "pg_largeobject"


def restore(
    store: Store,
    engine: Engine,
    host: Host,
    settings: Settings,
    charset: str | None = None,
    notify: Callable[[str], object] = logger.info,
) -> Database:
    """A `charset` overrides the one that the manifest gives. `notify` gets a sentence for what was left out."""
    dump = store.dump(engine.name)
    if store.base:
        database = restore(store.base, engine, host, settings, charset, notify)
    elif dumps.is_sqlite_file(dump.path):
        return _from_sqlite_file(store, dump, host)
    else:
        database = host.create(Charset(charset)) if charset else _created_for(dump, host)
    digest = hashlib.sha256()

    def hashed(pieces: Iterable[str]) -> Iterator[str]:
        for piece in pieces:
            digest.update(piece.encode(errors="surrogateescape"))
            yield piece

    def run(path: Path, is_hashed: bool) -> None:
        name = f"{path}, as SQL from pg_restore" if dumps.is_archive(path) else str(path)
        with closing(dumps.text_of(path)) as text:
            try:
                host.restore(database, Script(name, hashed(text) if is_hashed else text, notify=notify), settings)
            except InputError as error:
                raise InputError(f"{error}\n{store.hint}".strip()) from None

    run(dump.path, bool(dump.entry.sha256))
    if store.base and (own := dump.path.with_suffix(f".{store.kind_for(engine.name)}.sql")).exists():
        run(own, is_hashed=False)
    _check(database, dump, store.may_be_empty)
    if dump.entry.sha256 and dump.entry.sha256 != digest.hexdigest():
        raise InputError(
            f"{dump.path} has the rows that its manifest counts, but not its checksum: it was edited. Restore the "
            f"file, or if the edit is meant, set sha256 to {digest.hexdigest()}."
        )
    return database


def _created_for(dump: Dump, host: Host) -> Database:
    charset = Charset(dump.entry.character_set, dump.entry.collation)
    try:
        return host.create(charset)
    except DatabaseError as error:
        if charset == Charset():
            raise
        raise DatabaseError(
            f"Cannot create a database for {dump.path}: {error}. If this server lacks the manifest's `character_set` "
            "or `collation`, use one that has it, or remove the key."
        ) from None


def _from_sqlite_file(store: Store, dump: Dump, host: Host) -> Database:
    if dumps.is_sqlite_file(dump.path, packed=False):
        try:
            database = host.clone(database_at(f"file:{dump.path.resolve()}"))
        except (DatabaseError, OSError) as error:
            raise InputError(f"{dump.path} cannot be read as a database: {error}") from None
    else:
        database = host.create(Charset())
        with dumps.unpacked(dump.path) as stream, Path(database.name).open("wb") as file:
            shutil.copyfileobj(stream, file)
    _check(database, dump, store.may_be_empty)
    return database


def _check(database: Database, dump: Dump, may_be_empty: bool) -> None:
    try:
        with database.connect(read_only=True) as session:
            tables = session.catalog().base_tables
            found = session.counts(tables if dump.entry.tables is not None else [])
            counts = {name: rows for name, (rows, _) in found.items()}
    except DatabaseError as error:
        if remedy := database.engine.remedy(error):
            raise HarnessError(f"The server failed after restoring {dump.path}: {error}. {remedy}") from None
        raise InputError(f"{dump.path} cannot be read as a database: {error}") from None
    if not (tables or may_be_empty):
        raise InputError(f"{dump.path} creates no table. Give a dump of the schema and the rows.")
    expected = dump.entry.tables or {}
    if _LARGE_OBJECTS not in expected:  # they are compared as a table, which a manifest need not list
        counts.pop(_LARGE_OBJECTS, None)
    wrong = [
        f"the table {name} {_described(counts.get(name))}, and the manifest says it {_described(expected.get(name))}"
        for name in sorted(counts.keys() | expected.keys())
        if counts.get(name) != expected.get(name)
    ]
    if wrong:
        more = f", and {len(wrong) - 5} more tables differ" if len(wrong) > 5 else ""
        raise InputError(f"{dump.path} fails its manifest: {'; '.join(wrong[:5])}{more}. Make the store again.")


def _described(rows: int | None) -> str:
    return "is absent" if rows is None else f"has {counted(rows, 'row')}"
